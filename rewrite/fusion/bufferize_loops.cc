#include "graft/rewrite/fusion/bufferize_loops.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/cloner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/fusion/bounds_checks.h"
#include "graft/rewrite/fusion/loop_rules.h"
#include "graft/rewrite/lowerings/loop_parts.h"

namespace graft {
namespace {

// A loop whose size only the device knows is cut into this many parts.
constexpr int64_t kRuntimeLoopParts = 256;

bool IsOnHost(const Op& op) { return IsHostLevel(*op.block()); }
bool IsOnHost(Value value) { return IsHostLevel(*value.block()); }

Op& HostAncestor(Op& op) {
  return IsOnHost(op) ? op : HostAncestor(*op.parent());
}

void Replace(Op& op, absl::Span<const Value> values) {
  for (int i = 0; i < op.num_results(); ++i)
    op.result(i).ReplaceAllUsesWith(values[i]);
  op.Erase();
}

bool IsInCombiner(const Op& op) {
  return op.parent() != nullptr && op.parent()->Has(kLoop) &&
         op.block() == LoopView(*op.parent()).combiner();
}

absl::Status ZeroExplicitly(Op& alloc) {
  Builder b(alloc);
  const Type type = alloc.result().type();
  if (IsOnHost(alloc)) {
    const Value zeros = b.Make({Opcode::kCopy, {b.Full(type.AsTensor(), 0)}});
    if (b.ok()) Replace(alloc, {zeros});
    return b.status();
  }
  alloc.SetAttribute("uninitialized", true);
  b.SetInsertionPoint(*alloc.block(), alloc.next());
  FillWithZeros(b, alloc.result());
  return b.status();
}

absl::Status MoveOntoBuffers(Op& op) {
  const LoopView loop(op);
  const auto is_buffer = [](Value value) { return value.type().is_buffer; };
  if (std::all_of(loop.buffers().begin(), loop.buffers().end(), is_buffer))
    return absl::OkStatus();
  Builder b(HostAncestor(op));
  b.set_location(op.location());
  OpSpec spec = {Opcode::kLoop, op.operands(), op.attributes()};
  std::vector<Value> written;
  for (size_t i = 0; i < loop.buffers().size(); ++i) {
    Value& operand = spec.operands[i];
    if (is_buffer(operand)) continue;
    const bool is_output = i >= loop.inputs().size();
    if (!IsOnHost(operand) || (is_output && !IsOnHost(op))) {
      return op.location().Annotate(Invalid(
          "loop: an inner loop works on the buffers of the loop around it"));
    }
    operand =
        b.Make({is_output ? Opcode::kCopy : Opcode::kToBuffer, {operand}});
    if (is_output) written.push_back(operand);
  }
  b.SetInsertionPoint(*op.block(), &op);
  for (int i = 0; i < op.num_regions(); ++i)
    spec.regions.push_back(Cloner(b).CloneRegion(op.region(i)));
  b.set_location(op.location());
  const Op* on_buffers = b.Create(std::move(spec));
  std::vector<Value> results;
  results.reserve(op.num_results());
  for (const Value buffer : written)
    results.push_back(b.Make({Opcode::kToTensor, {buffer}}));
  GRAFT_RETURN_IF_ERROR(b.status());
  for (const Value accumulator : on_buffers->results())
    results.push_back(accumulator);
  Replace(op, results);
  return absl::OkStatus();
}

// Makes each host-level op that must run on the device a self-contained loop.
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
    absl::flat_hash_map<Value, bool> seen;
    for (Op* root : roots) {
      root->Walk([&](Op& op) {
        for (const Value operand : op.operands()) {
          if (operand.type().is_buffer || !IsOnHost(operand) ||
              std::exchange(seen[operand], true))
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
    for (Value& result : results)
      result = b.Make({Opcode::kToTensor, {result}});
    if (b.ok()) Replace(op, results);
    return b.status();
  }

  std::map<std::string, Op*> bindings_;
};

}  // namespace

absl::Status BufferizeLoops(Module& module, const Target& /*target*/) {
  for (const auto& function : module.functions()) {
    GRAFT_RETURN_IF_ERROR(CheckLoopBodies(*function));
    std::vector<Op*> ops;
    function->body().Walk([&](Op& op) { ops.push_back(&op); });
    // Inner ops come first, since rewriting a loop copies its body.
    std::reverse(ops.begin(), ops.end());
    for (Op* op : ops) {
      if (op->Is(Opcode::kLoop)) {
        GRAFT_RETURN_IF_ERROR(MoveOntoBuffers(*op));
      } else if (op->Is(Opcode::kAlloc) &&
                 !op->attributes().GetBool("uninitialized")) {
        GRAFT_RETURN_IF_ERROR(ZeroExplicitly(*op));
      } else if (op->Is(Opcode::kToBuffer) && !IsOnHost(*op)) {
        op->MoveBefore(HostAncestor(*op));
      } else if (op->Is(Opcode::kIndexValue) && IsInCombiner(*op)) {
        op->MoveBefore(*op->parent());
      }
    }
    GRAFT_RETURN_IF_ERROR(AddBoundsChecks(*function));
    GRAFT_RETURN_IF_ERROR(CheckWhilesEnd(*function));
    GRAFT_RETURN_IF_ERROR(KernelWrapper().Run(function->body()));
  }
  return absl::OkStatus();
}

}  // namespace graft
