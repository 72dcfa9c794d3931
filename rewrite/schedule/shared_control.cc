#include "graft/rewrite/schedule/shared_control.h"

#include <utility>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/op_queries.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

// An iteration past the end of its dimension has no say.
Value HoldsForAny(Value condition, absl::Span<const Instance> instances,
                  const Placement& placement, const Dependence& dependence,
                  Builder& b) {
  Value any;
  for (const Instance& instance : instances) {
    Value own = instance(condition);
    for (const Instance::Guard& guard : instance.guards) {
      if (dependence.Varies(condition, guard.name))
        own = own & Holds(guard, placement, b);
    }
    any = any && any != own ? any | own : own;
  }
  return any.type().is_scalar() ? any : ReduceWith(Opcode::kOr, any, {0});
}

}  // namespace

void ReplicateControl(const Op& op, absl::Span<Instance> instances,
                      const Placement& placement, const Dependence& dependence,
                      Builder& builder,
                      absl::FunctionRef<void(const Block&)> emit) {
  const auto gather = [&](absl::Span<const Value> originals) {
    Values all;
    for (const Instance& instance : instances) {
      for (int i = 0; i < op.num_results(); ++i) {
        const bool is_vector =
            dependence.Varies(op.result(i), placement.lane_dim);
        all.push_back(
            Widen(instance(originals[i]), is_vector ? placement.lanes() : 1));
      }
    }
    return all;
  };
  const auto scatter = [&](absl::Span<const Value> originals,
                           absl::Span<const Value> all) {
    const Value* next = all.begin();
    for (Instance& instance : instances) {
      for (const Value original : originals)
        instance.values[original] = *next++;
    }
  };
  const auto test = [&] {
    return HoldsForAny(SelectorOf(op), instances, placement, dependence,
                       builder);
  };

  const bool is_while = op.Is(Opcode::kWhile);
  OpSpec spec = {op.opcode()};
  if (is_while) {
    spec.operands = gather(op.operands());
  } else {
    spec.operands = {op.Is(Opcode::kIf) ? test() : instances[0](op.operand(0))};
  }
  for (int i = 0; i < op.num_regions(); ++i) {
    const Block& region = op.region(i);
    spec.regions.push_back(
        builder.Region(is_while ? TypesOf(spec.operands) : std::vector<Type>(),
                       [&](absl::Span<const Value> carried) {
                         scatter(region.arguments(), carried);
                         emit(region);
                         return is_while && i == 0 ? Values{test()}
                                                   : gather(region.returned());
                       }));
  }
  builder.set_location(op.location());
  if (const Op* made = builder.Create(std::move(spec)))
    scatter(op.results(), made->results());
}

}  // namespace graft
