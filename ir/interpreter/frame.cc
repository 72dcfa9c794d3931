#include "graft/ir/interpreter/frame.h"

#include <optional>

#include "graft/ir/limits.h"

namespace graft::interpreter {
namespace {

absl::Status Dispatch(const Op& op, Frame& frame) {
  switch (op.opcode()) {
#define GRAFT_OP(Name, ...) \
  case Opcode::k##Name:     \
    return run::Name(op, frame);
#include "graft/ir/ops.inc"
#undef GRAFT_OP
    default:
      return run::Elementwise(op, frame);
  }
}

// These hand a tensor on in a buffer, whose loads are checked one by one.
bool TakesUninitializedTensors(const Op& op) {
  return op.Is(Opcode::kLoop) || op.Is(Opcode::kCopy) ||
         op.Is(Opcode::kToBuffer) || op.Is(Opcode::kStore);
}

std::optional<Tensor> InitialValue(const Module& module,
                                   absl::string_view name) {
  if (const Global* global = module.FindGlobal(name)) {
    return global->initial_value;
  }
  if (name == kRngStateName) {
    return Tensor::IntegerScalar(ElementType::kI128, kInitialRngState);
  }
  if (name == kRngSeedName) return Tensor::IntegerScalar(ElementType::kU64, 0);
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Data> Machine::Call(const Function& function,
                                   const Data& arguments) {
  std::vector<TensorView> views;
  for (const Datum& datum : arguments) views.push_back(datum.tensor.view());
  GRAFT_ASSIGN_OR_RETURN(Sizes sizes, Signature::Of(function).Bind(views));
  return Frame(*this, std::move(sizes)).Run(function.body(), arguments);
}

absl::StatusOr<Datum> Machine::GlobalBuffer(absl::string_view name,
                                            const Type& type) {
  const std::string key(name);
  if (!globals_.contains(key)) {
    const std::optional<Tensor> value =
        saved_.contains(key) ? saved_.at(key) : InitialValue(*module_, name);
    if (!value) return Invalid("there is no global '", name, "'");
    GRAFT_ASSIGN_OR_RETURN(globals_[key], Datum{*value}.WritableCopy());
  }
  const Datum& buffer = globals_.at(key);
  if (buffer.tensor.type() != type) {
    return Invalid("the global '", name, "' must be ", type.ToString(),
                   ", but is ", buffer.tensor.type().ToString());
  }
  return buffer;
}

GlobalValues Machine::SaveGlobals() const {
  GlobalValues values = saved_;
  for (const auto& [name, buffer] : globals_) values[name] = buffer.tensor;
  return values;
}

absl::Status Frame::Run(const Op& op) {
  absl::Status status = CheckOperands(op);
  Observer* const observer = machine_->observer;
  if (observer != nullptr) observer->Before(op);
  if (status.ok()) status = Dispatch(op, *this);
  if (status.ok() && observer != nullptr) status = observer->After(op, *this);
  return status.ok() ? status : Locate(op, status);
}

absl::StatusOr<Data> Frame::Run(const Block& block, const Data& arguments) {
  // Regions and calls may each nest to the limit.
  if (++machine_->depth > 2 * kMaxNesting + 2) {
    return Invalid("calls and regions nest too deeply");
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    values_[block.arguments()[i]] = arguments[i];
  }
  for (const Op& op : block) {
    GRAFT_RETURN_IF_ERROR(Run(op));
    if (machine_->depth == 1 && !op.Has(kTerminator)) ForgetOperands(op);
  }
  --machine_->depth;
  return (*this)[block.returned()];
}

absl::Status Frame::CheckOperands(const Op& op) {
  for (Value operand : op.operands()) {
    const auto found = values_.find(operand);
    if (found == values_.end()) {
      // Only Evaluate gets here: a region uses a value from outside its op.
      const Op* constant = operand.DefinedBy(Opcode::kConstant);
      if (constant == nullptr) return Invalid("an operand is not a constant");
      GRAFT_RETURN_IF_ERROR(Run(*constant));
    } else if (!operand.type().is_buffer && !TakesUninitializedTensors(op)) {
      GRAFT_RETURN_IF_ERROR(found->second.CheckInitialized());
    }
  }
  return absl::OkStatus();
}

absl::Status Frame::Locate(const Op& op, const absl::Status& status) {
  if (std::exchange(error_is_located_, true)) return status;
  // A check's message is the same as in compiled code.
  return op.location().Annotate(
      op.Is(Opcode::kCheck) ? status : WithContext(status, op.info().name));
}

// Keeps a long chain of ops from holding all its tensors at once.
void Frame::ForgetOperands(const Op& op) {
  for (Value operand : op.operands()) {
    if (operand.HasOneUse() && operand.block() == op.block()) {
      values_.erase(operand);
    }
  }
}

Data Frame::operator[](absl::Span<const Value> values) const {
  Data data;
  data.reserve(values.size());
  for (Value value : values) data.push_back((*this)[value]);
  return data;
}

absl::Status Frame::Yield(const Op& op, absl::StatusOr<Tensor> result) {
  GRAFT_RETURN_IF_ERROR(result.status());
  Set(op.result(), {*std::move(result)});
  return absl::OkStatus();
}

absl::Status Frame::Yield(const Op& op, absl::StatusOr<Datum> result) {
  GRAFT_RETURN_IF_ERROR(result.status());
  Set(op.result(), *std::move(result));
  return absl::OkStatus();
}

absl::Status Frame::Yield(const Op& op, absl::StatusOr<Data> results) {
  GRAFT_RETURN_IF_ERROR(results.status());
  for (int i = 0; i < op.num_results(); ++i) {
    Set(op.result(i), std::move((*results)[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Frame::Evaluate(const Index& index) const {
  if (index.is_constant()) return index.constant();
  const auto place_of = [&](const AtomPtr& name) {
    const int64_t*& place = places_[name];
    if (place == nullptr && sizes_.symbols.contains(name->name))
      place = &sizes_.symbols.at(name->name);
    return place;
  };
  if (std::optional<int64_t> value = index.EvaluateWith(place_of))
    return *value;
  return Invalid("the index ", index.ToString(),
                 " overflows, or divides by a number that is not positive");
}

absl::StatusOr<std::vector<int64_t>> Frame::Evaluate(
    const std::vector<Index>& indices) const {
  std::vector<int64_t> values(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    GRAFT_ASSIGN_OR_RETURN(values[i], Evaluate(indices[i]));
  }
  return values;
}

absl::StatusOr<bool> Frame::Holds(const std::vector<Index>& conditions) const {
  absl::Status undefined;
  for (const Index& condition : conditions) {
    const absl::StatusOr<int64_t> value = Evaluate(condition);
    if (value.ok() && *value < 0) return false;
    undefined.Update(value.status());
    // A schedule puts its mask last, so an idle thread may divide by zero.
    if (!undefined.ok() && !machine_->in_kernel) break;
  }
  GRAFT_RETURN_IF_ERROR(undefined);
  return true;
}

absl::Status Frame::ForEachLane(
    const Op& op, absl::FunctionRef<absl::Status(int64_t)> visit) {
  if (!op.attributes().Has("lane")) return visit(0);
  const Index& variable = op.attributes().GetIndex("lane");
  int64_t& lane = Binding(variable);
  for (lane = 0; lane < variable.AsAtom()->b.constant(); ++lane) {
    GRAFT_RETURN_IF_ERROR(visit(lane));
  }
  return absl::OkStatus();
}

}  // namespace graft::interpreter
