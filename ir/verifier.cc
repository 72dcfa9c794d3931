#include "graft/ir/verifier.h"

#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/ir/limits.h"
#include "graft/ir/loop.h"
#include "graft/ir/status.h"
#include "graft/ir/type_parser.h"

namespace graft {
namespace {

absl::Status CheckUnique(absl::Span<const std::string> names,
                         absl::string_view what) {
  std::set<absl::string_view> seen;
  for (const std::string& name : names) {
    if (!name.empty() && !seen.insert(name).second)
      return Invalid("there are two ", what, " named '", name, "'");
  }
  return absl::OkStatus();
}

bool IsInputAround(const Op& op, Value root) {
  for (const Op* loop = &op; loop != nullptr; loop = loop->parent()) {
    if (!loop->Has(kLoop)) continue;
    for (const Value input : LoopView(*loop).inputs()) {
      if (RootBuffer(input) == root) return true;
    }
  }
  return false;
}

// True if a host loop that `root` outlives holds both ops.
bool ShareLoop(const Op& a, const Op& b, Value root) {
  for (const Op* loop = &a; loop->block() != root.block();) {
    loop = loop->parent();
    for (const Op* outer = &b; IsHostLoop(*loop) && outer != nullptr;
         outer = outer->parent()) {
      if (outer == loop) return true;
    }
  }
  return false;
}

class FunctionVerifier {
 public:
  explicit FunctionVerifier(const Function& function) : function_(function) {}

  absl::Status Run() {
    GRAFT_RETURN_IF_ERROR(Inputs());
    GRAFT_RETURN_IF_ERROR(VerifyBlock(function_.body(), 0));
    for (const Requirement& requirement : function_.requirements()) {
      if (requirement.a.Overflowed() || requirement.b.Overflowed()) {
        return requirement.location.Annotate(
            Invalid(requirement.message, ": a size overflows 64 bits"));
      }
      for (const Shape& shape : {Shape({requirement.a, requirement.b}),
                                 requirement.first, requirement.second}) {
        GRAFT_RETURN_IF_ERROR(requirement.location.Annotate(InScope(shape)));
      }
    }
    if (function_.output_names().size() != function_.outputs().size()) {
      return Invalid("'", function_.name(), "' returns ",
                     function_.outputs().size(), " values, but names ",
                     function_.output_names().size());
    }
    for (const Value output : function_.outputs()) {
      if (output.type().is_buffer)
        return Invalid("an output must be a tensor; use to_tensor on it");
    }
    return CheckUnique(function_.output_names(), "outputs");
  }

 private:
  absl::Status Inputs() {
    std::vector<std::string> input_names;
    for (const Value input : function_.inputs()) {
      input_names.push_back(input.name());
      if (input.type().is_buffer)
        return Invalid("input '", input.name(),
                       "' must be a tensor; use to_buffer on it");
      if (!input.shape().is_ranked())
        unranked_.insert(input.shape().unranked_name());
      for (const Index& dim : input.shape().is_ranked()
                                  ? input.dims()
                                  : std::vector{input.shape().NumElements()}) {
        if (const Atom* atom = dim.AsAtom();
            atom != nullptr && atom->kind == Atom::kSymbol)
          names_[atom->name] = dim;
      }
    }
    for (const Value input : function_.inputs()) {
      GRAFT_RETURN_IF_ERROR(WithContext(
          InScope(input.shape()), absl::StrCat("input '", input.name(), "'")));
    }
    for (const auto& [position, value] : function_.defaults()) {
      if (position < 0 || position >= std::ssize(input_names) ||
          value.element() != function_.inputs()[position].element()) {
        return Invalid("the default value of input ", position,
                       " does not have its type");
      }
    }
    return CheckUnique(input_names, "inputs");
  }

  absl::Status InScope(const Index& index) const {
    absl::Status status;
    index.ForEachName([&](const AtomPtr& atom) {
      const auto found = names_.find(atom->name);
      if (found == names_.end()) {
        status.Update(
            atom->kind == Atom::kSymbol
                ? Invalid("the size '", atom->name,
                          "' is not a dimension of any input")
                : Invalid("'", atom->name, "' is used outside its scope"));
      } else if (found->second.AsAtom() != atom.get()) {
        status.Update(
            Invalid("'", atom->name, "' does not match its declaration"));
      }
    });
    return status;
  }

  absl::Status InScope(const Shape& shape) const {
    if (!shape.is_ranked() && !unranked_.contains(shape.unranked_name())) {
      return Invalid("the shape ", shape.ToString(),
                     " is not that of any input");
    }
    for (const Index& dim : shape.dims()) GRAFT_RETURN_IF_ERROR(InScope(dim));
    return absl::OkStatus();
  }

  absl::Status VerifyBlock(const Block& block, int depth) {
    if (depth > kMaxNesting)
      return Invalid("regions nest more than ", kMaxNesting, " deep");
    if (block.back() == nullptr || !block.back()->Has(kTerminator))
      return Invalid("a block must end with a return");
    visible_.insert(block.arguments().begin(), block.arguments().end());
    for (const Op& op : block) {
      const absl::Status status = VerifyOp(op);
      if (!status.ok())
        return op.location().Annotate(WithContext(status, op.info().name));
      for (int i = 0; i < op.num_regions(); ++i) {
        GRAFT_RETURN_IF_ERROR(VerifyBlock(op.region(i), depth + 1));
        // A combiner does not see the loop's variables.
        if (i == 0) Undeclare(op);
      }
      if (!op.Is(Opcode::kBindIndex)) Undeclare(op);
      for (int i = 0; i < op.num_results(); ++i) visible_.insert(op.result(i));
    }
    if (depth == 0) return absl::OkStatus();
    for (const Value argument : block.arguments()) visible_.erase(argument);
    for (const Op& op : block) {
      if (op.Is(Opcode::kBindIndex)) Undeclare(op);
      for (int i = 0; i < op.num_results(); ++i) visible_.erase(op.result(i));
    }
    return absl::OkStatus();
  }

  absl::Status VerifyOp(const Op& op) {
    if (op.Has(kTerminator) && op.next() != nullptr)
      return Invalid("it must be the last op of its block");
    for (const Value operand : op.operands()) {
      if (!visible_.contains(operand))
        return Invalid(
            "an operand is used outside its scope, or before it is defined");
    }
    GRAFT_RETURN_IF_ERROR(VerifyTypes(op));
    GRAFT_RETURN_IF_ERROR(Declare(op));
    absl::Status status;
    op.attributes().ForEachIndex(
        [&](const Index& index) { status.Update(InScope(index)); });
    GRAFT_RETURN_IF_ERROR(status);
    return VerifyBuffers(op);
  }

  absl::Status VerifyTypes(const Op& op) const {
    const std::vector<Type> types = TypesOf(op.results());
    std::vector<Block*> regions(op.num_regions());
    for (int i = 0; i < op.num_regions(); ++i) regions[i] = &op.region(i);
    absl::Status unchecked;
    const auto require = [&](const Requirement& requirement) {
      if (!function_.Requires(requirement))
        unchecked.Update(Invalid("it needs ", requirement.ToString(),
                                 ", which the function does not require"));
    };
    GRAFT_ASSIGN_OR_RETURN(
        const std::vector<Type> inferred,
        InferTypes({op.opcode(), op.operands(), op.attributes(), types, regions,
                    function_.module()},
                   require));
    if (inferred.size() != types.size())
      return Invalid("it must have ", inferred.size(), " results");
    for (const Type& type : types) {
      GRAFT_RETURN_IF_ERROR(InScope(type.shape));
    }
    return unchecked;
  }

  absl::Status Declare(const Op& op) {
    const std::vector<Index> variables = DeclaredVariables(op);
    std::vector<Index> bounds = op.attributes().GetIndexes("steps");
    for (const Index& variable : variables)
      bounds.insert(bounds.end(), {variable.AsAtom()->a, variable.AsAtom()->b});
    for (const Index& bound : bounds) {
      if (bound.Overflowed()) return Invalid("a bound overflows 64 bits");
      if (absl::Status status = InScope(bound); !status.ok()) {
        return Invalid(status.message(),
                       "; a bound may use the variables of outer loops only");
      }
    }
    for (const Index& variable : variables) {
      const std::string& name = variable.AsAtom()->name;
      if (!IsIdentifier(name))
        return Invalid("'", name, "' can't name a variable");
      if (!names_.emplace(name, variable).second)
        return Invalid("the name '", name, "' is already in use here");
    }
    return absl::OkStatus();
  }

  void Undeclare(const Op& op) {
    for (const Index& variable : DeclaredVariables(op))
      names_.erase(variable.AsAtom()->name);
  }

  absl::Status VerifyBuffers(const Op& op) {
    for (const Value buffer : WrittenBuffers(op)) {
      if (IsReadOnly(buffer))
        return Invalid(
            "it writes to a read-only buffer; make that an output of the loop, "
            "or a copy");
      if (IsInputAround(op, RootBuffer(buffer)))
        return Invalid(
            "it writes to a buffer that is also an input of the loop");
      if (frozen_.contains(RootBuffer(buffer)))
        return Invalid("it writes to a buffer after its to_tensor");
      last_writers_[RootBuffer(buffer)] = &op;
    }
    if (op.Is(Opcode::kToTensor)) {
      const Value root = RootBuffer(op.operand(0));
      if (root.DefinedBy(Opcode::kGlobal) != nullptr)
        return Invalid("a global can only be read with load");
      if (last_writers_.contains(root) &&
          ShareLoop(op, *last_writers_[root], root))
        return Invalid(
            "the loop's next trip writes to this buffer again; make the buffer "
            "inside the loop");
      frozen_.insert(root);
    }
    return absl::OkStatus();
  }

  const Function& function_;
  absl::flat_hash_set<Value> visible_;
  absl::flat_hash_set<Value> frozen_;
  absl::flat_hash_map<Value, const Op*> last_writers_;
  absl::flat_hash_map<std::string, Index> names_;
  absl::flat_hash_set<std::string> unranked_;
};

}  // namespace

absl::Status Verify(const Module& module) {
  if (module.functions().empty()) return Invalid("the program has no function");
  std::vector<std::string> names;
  for (const Global& global : module.globals()) names.push_back(global.name);
  for (const auto& function : module.functions())
    names.push_back(function->name());
  GRAFT_RETURN_IF_ERROR(CheckUnique(names, "functions or globals"));
  for (const auto& function : module.functions())
    GRAFT_RETURN_IF_ERROR(FunctionVerifier(*function).Run());
  return absl::OkStatus();
}

}  // namespace graft
