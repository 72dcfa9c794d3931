#include "graft/rewrite/bufferization/kernel_wrapping.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

class KernelWrapper {
 public:
  absl::Status Run(Block& body) {
    for (Op& op : body) {
      if (op.Is(Opcode::kBindIndex)) {
        bindings_[NameBoundBy(op)] = &op;
        continue;
      }
      if (op.Has(kControl)) {
        for (int i = 0; i < op.num_regions(); ++i)
          GRAFT_RETURN_IF_ERROR(Run(op.region(i)));
        continue;
      }
      const std::vector<Op*> bindings = BindingsUsedBy(op);
      if (op.Has(kLoop) || op.Is(Opcode::kLoad) || op.Is(Opcode::kStore) ||
          op.Is(Opcode::kCheck) || op.Is(Opcode::kWhen) ||
          (op.Is(Opcode::kIndexValue) && !bindings.empty())) {
        GRAFT_RETURN_IF_ERROR(Wrap(op, bindings));
      } else if (!bindings.empty()) {
        return op.location().Annotate(Invalid(
            op.info().name, ": its indices may only use the inputs' sizes"));
      }
    }
    for (Op& op : body) {
      if (!op.Is(Opcode::kBindIndex)) continue;
      bindings_.erase(NameBoundBy(op));
      op.Erase();
    }
    return absl::OkStatus();
  }

 private:
  static const std::string& NameBoundBy(const Op& binding) {
    return binding.attributes().GetIndex("variable").AsAtom()->name;
  }

  std::vector<Op*> BindingsUsedBy(Op& root) const {
    if (bindings_.empty()) return {};
    std::vector<Op*> used;
    const auto note = [&](const Index& index) {
      index.ForEachName([&](const AtomPtr& atom) {
        const auto found = bindings_.find(atom->name);
        if (found != bindings_.end() &&
            std::find(used.begin(), used.end(), found->second) == used.end())
          used.push_back(found->second);
      });
    };
    root.Walk([&](Op& op) {
      op.attributes().ForEachIndex(note);
      for (const Index& variable : DeclaredVariables(op)) {
        note(variable.AsAtom()->a);
        note(variable.AsAtom()->b);
      }
    });
    return used;
  }

  // The host-level scalars that the ops use, each with the buffer to load it
  // from.
  static std::vector<std::pair<Value, Value>> Captures(
      absl::Span<Op* const> roots, Builder& b) {
    std::vector<std::pair<Value, Value>> captures;
    absl::flat_hash_set<Value> seen;
    for (Op* root : roots) {
      root->Walk([&](Op& op) {
        for (const Value operand : op.operands()) {
          if (operand.type().is_buffer || !IsHostLevel(*operand.block()) ||
              !seen.insert(operand).second)
            continue;
          const bool is_constant =
              operand.DefinedBy(Opcode::kConstant) != nullptr;
          captures.emplace_back(
              operand,
              is_constant ? Value() : b.Make({Opcode::kToBuffer, {operand}}));
        }
      });
    }
    return captures;
  }

  // Narrows the loop's first parallel dimension to the part that `part` counts.
  static void KeepOnePart(Op& op, const LoopDim& part, Cloner& cloner) {
    std::vector<LoopDim> dims = LoopView(op).dims();
    LoopDim& dim = *std::find_if(dims.begin(), dims.end(),
                                 std::mem_fn(&LoopDim::is_parallel));
    const Index span =
        Max(CeilDiv(dim.upper() - dim.lower(), dim.step * kRuntimeLoopParts),
            0) *
        dim.step;
    const Index lower = dim.lower() + part.variable * span;
    const std::string name = dim.name();
    dim.variable = Index::Variable(cloner.builder().function().NewName(name),
                                   lower, Min(lower + span, dim.upper()));
    cloner.substitution()[name] = dim.variable;
    const Attributes narrowed = LoopAttributes(op.opcode(), dims);
    op.SetAttribute("variables", narrowed.GetIndexes("variables"));
  }

  static absl::Status Wrap(Op& op, std::vector<Op*> bindings) {
    Builder b(op);
    std::vector<Op*> roots = bindings;
    roots.push_back(&op);
    const std::vector<std::pair<Value, Value>> captures = Captures(roots, b);
    std::vector<Value> results;
    for (const Value result : op.results())
      results.push_back(b.Alloc(result.type(), {{"uninitialized", true}}));

    Cloner cloner(b);
    const auto bring_in = [&] {
      for (const auto& [value, buffer] : captures) {
        cloner.Map(
            value,
            buffer ? b.Load(buffer, {})
                   : b.Constant(value.op()->attributes().GetTensor("value")));
      }
      for (Op* binding : bindings) cloner.Clone(*binding);
    };
    const std::vector<LoopDim> dims =
        op.Has(kLoop) ? LoopView(op).dims() : std::vector<LoopDim>();
    std::vector<LoopDim> parts;
    if (!bindings.empty() && std::any_of(dims.begin(), dims.end(),
                                         std::mem_fn(&LoopDim::is_parallel))) {
      parts = {b.Dim(Iterator::kParallel, "part", 0, kRuntimeLoopParts)};
      KeepOnePart(op, parts[0], cloner);
    }
    if (op.Has(kLoop) && results.empty() && bindings.empty()) {
      // Already a kernel; only the scalars that it captures must move in.
      b.SetInsertionPoint(op.region(), op.region().front());
      bring_in();
      op.region().Walk([&](Op& inner) {
        for (int i = 0; i < inner.num_operands() && b.ok(); ++i)
          inner.SetOperand(i, cloner(inner.operand(i)));
      });
      return b.status();
    }
    b.Loop({parts}, [&](auto) {
      bring_in();
      cloner.Clone(op);
      for (int i = 0; i < op.num_results(); ++i)
        b.Store(cloner(op.result(i)), results[i], {});
      return std::vector<Value>();
    });
    for (int i = 0; i < op.num_results(); ++i) {
      const Value contents = b.Make({Opcode::kToTensor, {results[i]}});
      if (contents) op.result(i).ReplaceAllUsesWith(contents);
    }
    if (b.ok()) op.Erase();
    return b.status();
  }

  std::map<std::string, Op*> bindings_;
};

}  // namespace

absl::Status WrapInKernels(Block& body) { return KernelWrapper().Run(body); }

}  // namespace graft
