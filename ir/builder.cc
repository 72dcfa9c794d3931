#include "graft/ir/builder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graft/ir/inference.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/ir/type_parser.h"
#include "graft/ir/verifier.h"

namespace graft {
namespace {

// The shape that NumPy's rules give the ranked operands. Where two sizes
// differ and neither is 1, the op's inference complains or adds a requirement.
Shape BroadcastShape(absl::Span<const Value> values) {
  std::vector<Index> dims;
  for (const Value value : values) {
    if (std::ssize(dims) < value.rank())
      dims.insert(dims.begin(), value.rank() - dims.size(), 1);
    for (int i = 0; i < value.rank(); ++i) {
      Index& dim = dims[dims.size() - value.rank() + i];
      if (dim == 1) dim = value.dims()[i];
    }
  }
  return Shape(std::move(dims));
}

// Stretches only what NumPy would, and leaves other sizes as they are.
Value Stretch(Value value, const Shape& shape) {
  if (value.rank() == 0 || value.shape() == shape) return value;
  std::vector<Index> dims = shape.dims();
  for (int i = 0; i < value.rank(); ++i) {
    if (value.dims()[i] != 1)
      dims[dims.size() - value.rank() + i] = value.dims()[i];
  }
  return BroadcastTo(value, Shape(std::move(dims)));
}

ElementType NaturalType(absl::Span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::kValue) return operand.value.element();
  }
  const auto is_real = [](const Operand& operand) {
    return operand.kind == Operand::kReal;
  };
  return std::any_of(operands.begin(), operands.end(), is_real)
             ? ElementType::kF32
             : ElementType::kI32;
}

Value Draw(Builder& builder, const Type& type, const Operand& a,
           const Operand& b, const char* distribution) {
  builder.At(a.caller);
  return builder.Make(
      {Opcode::kRng,
       {builder.Constant(type.element, a), builder.Constant(type.element, b)},
       {{"rng_distribution", distribution}},
       {type}});
}

}  // namespace

Builder::Builder() : own_module_(std::make_unique<Module>()) {
  Attach(own_module_->AddFunction("main"));
}

Builder::Builder(Function& function) { Attach(function); }

Builder::Builder(Op& op) : location_(op.location()) {
  Attach(op.block()->function());
  SetInsertionPoint(*op.block(), &op);
}

Builder::~Builder() { Detach(); }

void Builder::Attach(Function& function) {
  function_ = &function;
  block_ = &function.body();
  outer_ = std::exchange(function.builder_, this);
}

void Builder::Detach() {
  if (function_ == nullptr) return;
  Builder** link = &function_->builder_;
  while (*link != this) link = &(*link)->outer_;
  *link = outer_;
  function_ = nullptr;
}

void Builder::Fail(const absl::Status& error) {
  if (ok()) status_ = location_.Annotate(error);
}

void Builder::SetInsertionPoint(Block& block, Op* before) {
  block_ = &block;
  before_ = before;
}

Builder& Builder::At(Caller caller) {
  // Calls that Graft itself makes on the user's behalf keep the user's line.
  const absl::string_view file = caller.file;
  constexpr absl::string_view kThisFile = __FILE__;
  const absl::string_view folder =
      kThisFile.substr(0, kThisFile.rfind('/') + 1);
  if (own_module_ != nullptr && file.substr(0, file.rfind('/') + 1) != folder &&
      (caller.line != location_.line() || file != location_.file())) {
    location_ = Location(file, caller.line);
  }
  return *this;
}

Type Builder::ParseType(absl::string_view text, Caller caller) {
  if (!At(caller).ok()) return {};
  absl::StatusOr<Type> type = graft::ParseType(
      text, [&](absl::string_view name) -> absl::StatusOr<Index> {
        // The underscore keeps clear of names that later inputs may bring.
        return Index::Symbol(name.empty() ? function_->NewName("_d")
                                          : std::string(name));
      });
  Fail(type.status());
  return std::move(type).value_or(Type());
}

Value Builder::Input(absl::string_view name, absl::string_view type,
                     Caller caller) {
  return Input(name, ParseType(type, caller), caller);
}

Value Builder::Input(absl::string_view name, const Type& type, Caller caller) {
  At(caller).Fail(CheckType(type));
  if (!ok()) return {};
  const auto reserve = [&](const AtomPtr& atom) {
    function_->ReserveName(atom->name);
  };
  if (!type.shape.is_ranked())
    function_->ReserveName(type.shape.unranked_name());
  for (const Index& dim : type.dims()) dim.ForEachName(reserve);
  const Value input = function_->body().AddArgument(type);
  input.set_name(name);
  return input;
}

void Builder::Output(absl::string_view name, Value value, Caller caller) {
  if (!value) At(caller).Fail(Invalid("the output '", name, "' has no value"));
  if (!At(caller).ok()) return;
  outputs_.push_back(value);
  function_->output_names().emplace_back(name);
}

absl::Status Builder::FinishFunction() {
  if (ok()) {
    SetInsertionPoint(function_->body());
    Create({Opcode::kReturn, std::move(outputs_)});
  }
  return status_;
}

absl::StatusOr<Module> Builder::Finish() && {
  if (own_module_ == nullptr)
    Fail(Invalid("this builder has no program to finish"));
  GRAFT_RETURN_IF_ERROR(FinishFunction());
  Detach();
  status_ = Invalid("the builder has already finished its program");
  GRAFT_RETURN_IF_ERROR(Verify(*own_module_));
  return std::move(*own_module_);
}

Op* Builder::Create(OpSpec spec) {
  if (!ok()) return nullptr;
  const OpInfo& info = InfoOf(spec.opcode);
  const auto infer = [&]() -> absl::Status {
    for (const Value operand : spec.operands) {
      if (!operand) return Invalid("an operand has no value");
      if (&operand.block()->function() != function_)
        return Invalid("an operand comes from another function or builder");
    }
    std::vector<Block*> regions;
    regions.reserve(spec.regions.size());
    for (const auto& region : spec.regions) regions.push_back(region.get());
    GRAFT_RETURN_IF_ERROR(NormalizeAttributes(info, spec.attributes));
    const auto require = [&](Requirement requirement) {
      requirement.location = location_;
      function_->Require(std::move(requirement));
    };
    GRAFT_ASSIGN_OR_RETURN(
        spec.types, InferTypes({spec.opcode, spec.operands, spec.attributes,
                                spec.types, regions, function_->module()},
                               require));
    return absl::OkStatus();
  };
  if (const absl::Status status = infer(); !status.ok()) {
    Fail(WithContext(status, info.name));
    return nullptr;
  }
  Op* op = block_->Insert(before_, std::move(spec), location_);
  for (const Index& variable : DeclaredVariables(*op))
    function_->ReserveName(variable.AsAtom()->name);
  if (listener_) listener_(*op);
  return op;
}

Value Builder::Make(OpSpec spec) {
  const Op* op = Create(std::move(spec));
  return op != nullptr && op->num_results() > 0 ? op->result() : Value();
}

Value Builder::Elementwise(Opcode opcode, absl::Span<const Operand> operands,
                           Attributes attributes) {
  if (!operands.empty()) At(operands[0].caller);
  const size_t first_alike =
      opcode == Opcode::kSelect && !operands.empty() ? 1 : 0;
  const ElementType element = NaturalType(operands.subspan(first_alike));
  std::vector<Value> values;
  for (const Operand& operand : operands) {
    values.push_back(Constant(
        values.size() < first_alike ? ElementType::kBool : element, operand));
  }
  const Shape shape = BroadcastShape(values);
  for (Value& value : values) value = Stretch(value, shape);
  return Make({opcode, std::move(values), std::move(attributes)});
}

std::unique_ptr<Block> Builder::Region(absl::Span<const Type> arguments,
                                       RegionBody body) {
  if (function_ == nullptr) return nullptr;
  auto region = std::make_unique<Block>(*function_);
  for (const Type& type : arguments) region->AddArgument(type);
  Block* const outer_block = std::exchange(block_, region.get());
  Op* const outer_before = std::exchange(before_, nullptr);
  const Location outer_location = location_;
  std::vector<Value> returned = body(region->arguments());
  location_ = outer_location;
  SetInsertionPoint(*region);
  Create({Opcode::kReturn, std::move(returned)});
  SetInsertionPoint(*outer_block, outer_before);
  return region;
}

Value Builder::Constant(Tensor value) {
  return Make({Opcode::kConstant, {}, {{"value", std::move(value)}}});
}

Value Builder::Constant(ElementType element, const Operand& number) {
  if (number.kind == Operand::kValue) return number.value;
  const bool is_real = number.kind == Operand::kReal;
  Tensor value = is_real ? Tensor::RealScalar(element, number.real)
                         : Tensor::IntegerScalar(element, number.integer);
  if (!IsFloat(RealPartOf(element)) &&
      (is_real ? value.GetReal(0) != number.real
               : value.GetInteger(0) != number.integer)) {
    At(number.caller)
        .Fail(
            Invalid("the number ",
                    is_real ? number.real : static_cast<double>(number.integer),
                    " is not a value of ", NameOf(element),
                    "; convert the other operand first"));
  }
  return At(number.caller).Constant(std::move(value));
}

Value Builder::Full(const Type& type, const Operand& scalar) {
  const Value value = At(scalar.caller).Constant(type.element, scalar);
  if (value.type() == type) return value;
  const Type ranked =
      type.shape.is_ranked()
          ? type
          : Type::Ranked(type.element, {type.shape.NumElements()});
  return Reshape(Make({Opcode::kBroadcastInDim, {value}, {}, {ranked}}),
                 type.shape);
}

Value Builder::Iota(const Type& type, int dimension, Caller caller) {
  return At(caller).Make(
      {Opcode::kIota, {}, {{"iota_dimension", dimension}}, {type}});
}

Value Builder::IndexValue(const Index& index, ElementType element,
                          Caller caller) {
  return At(caller).Make(
      {Opcode::kIndexValue, {}, {{"value", index}}, {Type::Scalar(element)}});
}

Value Builder::Uniform(const Type& type, const Operand& low,
                       const Operand& high) {
  return Draw(*this, type, low, high, "UNIFORM");
}

Value Builder::Normal(const Type& type, const Operand& mean,
                      const Operand& deviation) {
  return Draw(*this, type, mean, deviation, "NORMAL");
}

Value Builder::RngGetAndUpdateState(const Type& type, int64_t delta,
                                    Caller caller) {
  return At(caller).Make(
      {Opcode::kRngGetAndUpdateState, {}, {{"delta", delta}}, {type}});
}

LoopDim Builder::Dim(Iterator iterator, absl::string_view stem,
                     const Index& lower, const Index& upper,
                     const Index& step) {
  const std::string name = function_ != nullptr ? function_->NewName(stem) : "";
  return {Index::Variable(name, lower, upper), iterator, step};
}

std::vector<Value> Builder::Loop(const LoopSpec& spec, RegionBody body,
                                 Caller caller) {
  At(caller);
  OpSpec loop = {Opcode::kLoop, spec.inputs,
                 LoopAttributes(Opcode::kLoop, spec.dims)};
  loop.attributes.Set("inputs", std::ssize(spec.inputs));
  loop.attributes.Set("outputs", std::ssize(spec.outputs));
  loop.operands.insert(loop.operands.end(), spec.outputs.begin(),
                       spec.outputs.end());
  std::vector<Type> arguments = TypesOf(loop.operands);
  for (Type& type : arguments) type.is_buffer = true;
  loop.operands.insert(loop.operands.end(), spec.initial_values.begin(),
                       spec.initial_values.end());

  const std::vector<Type> carried = TypesOf(spec.initial_values);
  if (!spec.combiner)
    arguments.insert(arguments.end(), carried.begin(), carried.end());
  loop.regions.push_back(Region(arguments, body));
  if (spec.combiner) {
    std::vector<Type> pairs = carried;
    pairs.insert(pairs.end(), carried.begin(), carried.end());
    loop.regions.push_back(Region(pairs, spec.combiner));
  }
  const Op* op = Create(std::move(loop));
  return op != nullptr
             ? op->results()
             : std::vector<Value>(spec.outputs.size() + carried.size());
}

Index Builder::ToIndex(Value scalar, Caller caller) {
  if (!At(caller).ok()) return 0;
  Index variable = Index::Runtime(function_->NewName("v"));
  Create({Opcode::kBindIndex, {scalar}, {{"variable", variable}}});
  return variable;
}

Value Builder::Alloc(const Type& type, Attributes attributes, Caller caller) {
  return At(caller).Make(
      {Opcode::kAlloc, {}, std::move(attributes), {type.AsBuffer()}});
}

Value Builder::Load(Value buffer, std::vector<Index> at, Caller caller) {
  return At(caller).Make({Opcode::kLoad, {buffer}, {{"at", std::move(at)}}});
}

void Builder::Store(const Operand& value, Value buffer, std::vector<Index> at) {
  At(value.caller)
      .Create({Opcode::kStore,
               {Constant(buffer.element(), value), buffer},
               {{"at", std::move(at)}}});
}

}  // namespace graft
