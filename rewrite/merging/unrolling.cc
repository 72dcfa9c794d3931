#include "graft/rewrite/merging/unrolling.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "graft/ir/cloner.h"
#include "graft/rewrite/loop_cloning.h"
#include "graft/rewrite/op_queries.h"

namespace graft {

namespace merging {
namespace {

constexpr int64_t kMostCounted = int64_t{1} << 30;

using Values = std::vector<Value>;

// These make no code.
bool IsFree(const Op& op) {
  return op.Has(kTerminator) || op.Is(Opcode::kConstant);
}

std::optional<int64_t> MostIterations(absl::Span<const LoopDim> dims) {
  int64_t iterations = 1;
  for (const LoopDim& dim : dims) {
    const std::optional<int64_t> trips =
        ConstantUpperBound(CeilDiv(dim.upper() - dim.lower(), dim.step));
    if (!trips) return std::nullopt;
    iterations =
        std::min(iterations * std::clamp<int64_t>(*trips, 0, kMostCounted),
                 kMostCounted);
  }
  return iterations;
}

class Unroller {
 public:
  Unroller(Op& kernel, const UnrollLimits& limits, Builder& b)
      : kernel_(kernel), limits_(limits), b_(b), cloner_(b) {
    cloner_.set_renames_variables(true);
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  void Run() { cloner_.Clone(kernel_); }

 private:
  bool Visit(Op& op) {
    if (op.Has(kLoop)) return &op != &kernel_ && VisitLoop(op);
    if (op.Is(Opcode::kWhen)) return VisitWhen(op);
    if (IsAccess(op)) VisitAccess(op);
    return IsAccess(op);
  }

  bool VisitLoop(const Op& op) {
    const LoopView loop(op);
    std::vector<LoopDim> dims = loop.dims();
    for (LoopDim& dim : dims) {
      dim.variable = Index::Variable(dim.name(), cloner_(dim.lower()),
                                     cloner_(dim.upper()));
      dim.step = cloner_(dim.step);
      if (!dim.lower().is_constant() || !dim.upper().is_constant() ||
          !dim.step.is_constant() || dim.step.constant() < 1)
        return false;
    }
    // Only a loop's sum of halves is kept in f32.
    for (const Value result : op.results()) {
      if (IsHalf(result.element()) && loop.combiner() != nullptr) return false;
    }
    // An iteration counts even if its body has no ops: its combiner has some.
    const int64_t iterations = MostIterations(dims).value_or(kMostCounted);
    const int64_t ops = UnrolledOps(dims, loop.body()).value_or(kMostCounted);
    if (iterations > limits_.iterations &&
        std::max(ops, iterations) > limits_.ops)
      return false;
    const Values first = cloner_(loop.initial_values());
    cloner_.Map(op.results(),
                iterations > 0 ? Iterate(loop, dims, first) : first);
    return true;
  }

  Values Iterate(const LoopView& loop, absl::Span<const LoopDim> dims,
                 Values accumulators) {
    if (dims.empty()) return CloneIteration(loop, accumulators, cloner_);
    const LoopDim& dim = dims[0];
    const int64_t trips = MostIterations({dim}).value_or(0);
    for (int64_t i = 0; i < trips && b_.ok(); ++i) {
      cloner_.substitution()[dim.name()] = dim.lower() + i * dim.step;
      accumulators = Iterate(loop, dims.subspan(1), std::move(accumulators));
    }
    return accumulators;
  }

  std::vector<Index> OpenConditions(const Op& op) const {
    std::vector<Index> conditions = op.attributes().GetIndexes("where");
    for (Index& condition : conditions) condition = cloner_(condition);
    std::erase_if(conditions, ProveNonNegative);
    return conditions;
  }

  bool VisitWhen(const Op& op) {
    const std::vector<Index> conditions = OpenConditions(op);
    if (!conditions.empty() && !AnyIsNegative(conditions)) return false;
    const int taken = conditions.empty() ? 0 : 1;
    if (taken < op.num_regions()) cloner_.Inline(op.region(taken));
    return true;
  }

  void VisitAccess(const Op& op) {
    std::vector<Index> conditions = OpenConditions(op);
    if (AnyIsNegative(conditions)) {
      if (op.Is(Opcode::kLoad))
        cloner_.Map(op.result(), b_.Constant(op.result().element(), 0));
      return;
    }
    OpSpec spec = {op.opcode(), cloner_(op.operands()),
                   op.attributes().Substitute(cloner_.substitution())};
    spec.attributes.Set("where", std::move(conditions));
    cloner_.Map(op.results(), {b_.Make(std::move(spec))});
  }

  Op& kernel_;
  const UnrollLimits limits_;
  Builder& b_;
  Cloner cloner_;
};

}  // namespace

int64_t RolledOps(const Block& block) {
  int64_t ops = 0;
  block.Walk([&](Op& op) { ops += IsFree(op) ? 0 : 1; });
  return ops;
}

std::optional<int64_t> UnrolledOps(absl::Span<const LoopDim> dims,
                                   const Block& body) {
  const std::optional<int64_t> iterations = MostIterations(dims);
  if (!iterations) return std::nullopt;
  int64_t ops = 0;
  for (const Op& op : body) {
    ops += IsFree(op) ? 0 : 1;
    for (int i = 0; i < op.num_regions(); ++i) {
      const std::optional<int64_t> inner = UnrolledOps(
          op.Has(kLoop) ? LoopView(op).dims() : std::vector<LoopDim>(),
          op.region(i));
      if (!inner) return std::nullopt;
      ops = std::min(ops + *inner, kMostCounted);
    }
  }
  return std::min(ops * *iterations, kMostCounted);
}

Op* UnrollInnerLoops(Op& kernel, const UnrollLimits& limits, Builder& b) {
  Unroller(kernel, limits, b).Run();
  return b.previous();
}

}  // namespace merging

}  // namespace graft
