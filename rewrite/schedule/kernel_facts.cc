#include "graft/rewrite/schedule/kernel_facts.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/inference.h"
#include "graft/ir/loop.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/period.h"
#include "graft/rewrite/schedule/dependence.h"
#include "graft/rewrite/schedule/index_width.h"
#include "graft/rewrite/schedule/local_arrays.h"

namespace graft {
namespace {

constexpr int kCostlyCycles = 8;
constexpr int64_t kTypicalSize = 1000;

// True if no iteration sees or overwrites what another stores.
bool StoresAreIndependent(const LoopFacts& loop) {
  const std::vector<AccessFacts> accesses = loop.AllAccesses();
  absl::flat_hash_map<Value, int> counts;
  for (const AccessFacts& access : accesses)
    ++counts[RootBuffer(access.buffer)];
  for (const AccessFacts& store : accesses) {
    if (!store.is_store) continue;
    const std::optional<Index> stride =
        store.offset.StrideOf(loop.dims[0].name);
    if (loop.dims.size() > 1 || !store.gathers_along.empty() ||
        !loop.inner.empty() || !stride || !stride->is_constant() ||
        *stride == 0 || counts[RootBuffer(store.buffer)] > 1) {
      return false;
    }
  }
  return true;
}

// No vector holds such values, but the RNG's counter is the same in all lanes.
bool HasVaryingI128(const Op& loop) {
  absl::flat_hash_set<Value> fixed;
  bool has = false;
  loop.region().Walk([&](Op& op) {
    bool is_fixed = op.num_regions() == 0 && !op.Has(kAllocates);
    op.attributes().ForEachIndex(
        [&](const Index& index) { is_fixed &= index.IsSize(); });
    for (const Value operand : op.operands())
      is_fixed &= fixed.contains(operand) || IsHostLevel(*operand.block());
    for (const Value result : op.results()) {
      if (is_fixed) fixed.insert(result);
      has |= !is_fixed && result.element() == ElementType::kI128;
    }
  });
  return has;
}

// True if the op's only effects are on what each iteration of `loop` has for
// itself.
bool CanBeMasked(Op& control, const Op& loop) {
  bool can = true;
  control.Walk([&](Op& op) {
    can &= op.Is(Opcode::kStore)
               ? IsDefinedIn(loop.region(), RootBuffer(op.operand(1)))
               : !op.Has(kHasEffects) || op.Is(Opcode::kBindIndex);
  });
  return can;
}

// Iterations can share a body only if they take one path through it, or if
// masks can make it so.
bool CanInterleave(const Op& loop, const std::string& name,
                   const Dependence& dependence) {
  bool can = !HasVaryingI128(loop);
  loop.region().Walk([&](Op& op) {
    // Each lane can have a local array, but not see it as another type.
    if (op.Has(kAllocates)) can &= IsLocalArray(op.result());
    if (op.Is(Opcode::kView)) can &= !IsLocalArray(op.result());
    if (op.Has(kControl) && dependence.Varies(SelectorOf(op), name))
      can &= CanBeMasked(op, loop);
    if (op.Is(Opcode::kWhen))
      op.attributes().ForEachIndex([&](const Index& condition) {
        can &= !dependence.Varies(condition, name);
      });
    for (const Index& variable : DeclaredVariables(op))
      can &= !dependence.Varies(variable.AsAtom()->b, name);
  });
  return can;
}

int PeriodAlong(const Op& loop, const std::string& name) {
  int period = 1;
  loop.region().Walk([&](Op& op) {
    op.attributes().ForEachIndex([&](const Index& index) {
      period = std::max(period, PeriodOf(index, name));
    });
  });
  return period;
}

int CyclesOf(const Op& op) { return op.Has(kCostly) ? kCostlyCycles : 1; }

int LongestChain(const Block& block) {
  absl::flat_hash_map<Value, int> ready;
  int longest = 0;
  for (const Op& op : block) {
    if (!op.Has(kElementwise)) continue;
    int start = 0;
    for (const Value operand : op.operands())
      start = std::max(start, ready[operand]);
    longest = std::max(longest, ready[op.result()] = start + CyclesOf(op));
  }
  return longest;
}

LoopFacts LoopFactsOf(const Op& op, const Dependence& dependence);

void AddBlock(const Block& block, const Dependence& dependence,
              LoopFacts& facts) {
  for (const Op& op : block) {
    if (op.Has(kLoop)) {
      facts.inner.push_back(LoopFactsOf(op, dependence));
    } else if (IsAccess(op)) {
      const Index& offset = op.attributes().GetIndexes("at")[0];
      const Value buffer = op.operands().back();
      facts.accesses.push_back({buffer, offset, op.Is(Opcode::kStore),
                                dependence.ThroughData(op),
                                IsLocalArray(buffer), DimsThatOwn(buffer)});
      ++facts.ops;
    } else if (op.Is(Opcode::kAlloc) && IsLocalArray(op.result())) {
      facts.local_bytes += op.result().type().Bytes().constant();
    } else if (op.num_operands() > 0 && op.Has(kElementwise)) {
      facts.cycles += CyclesOf(op);
      ++facts.ops;
    }
    for (int i = 0; !op.Has(kLoop) && i < op.num_regions(); ++i)
      AddBlock(op.region(i), dependence, facts);
  }
}

LoopFacts LoopFactsOf(const Op& op, const Dependence& dependence) {
  const LoopView loop(op);
  const std::vector<LoopDim> dims = loop.dims();
  LoopFacts facts;
  facts.accumulators = op.num_results();
  facts.chain = LongestChain(loop.body());
  loop.body().Walk(
      [&](Op& inner) { facts.holds_ordered_op |= RunsInOrder(inner); });
  for (const LoopDim& dim : dims)
    facts.dims.push_back({.name = dim.name(),
                          .extent = dim.upper(),
                          .period = PeriodAlong(op, dim.name())});
  AddBlock(loop.body(), dependence, facts);
  if (loop.combiner() != nullptr) AddBlock(*loop.combiner(), dependence, facts);
  facts.is_reorderable =
      dims.empty() || dims[0].is_parallel() ||
      (loop.combiner() != nullptr && StoresAreIndependent(facts));
  const std::vector<Value> results = op.results();
  const bool carries_i128 =
      std::any_of(results.begin(), results.end(),
                  [](Value v) { return v.element() == ElementType::kI128; });
  if (carries_i128) facts.is_reorderable = false;
  for (DimFacts& dim : facts.dims)
    dim.can_interleave =
        facts.is_reorderable && CanInterleave(op, dim.name, dependence);
  return facts;
}

bool CanShareRows(const Op& kernel) {
  bool can = true;
  for (const Op& op : kernel.region()) {
    if (op.Is(Opcode::kWhen) || op.Has(kControl) ||
        (op.Has(kAllocates) && SpaceOf(op.result()) != "shared"))
      can = false;
  }
  // For each buffer that outlives an iteration, the block that stores to it.
  absl::flat_hash_map<Value, const Block*> writers;
  absl::flat_hash_set<Value> loaded;
  kernel.region().Walk([&](Op& op) {
    if (!IsAccess(op) || SpaceOf(op.operands().back()) == "shared") return;
    const Value root = AccessedRoot(op);
    if (root.block()->parent() != nullptr && root.block()->parent()->Has(kLoop))
      return;
    if (op.Is(Opcode::kLoad)) {
      loaded.insert(root);
    } else {
      can &= writers.try_emplace(root, op.block()).first->second == op.block();
    }
  });
  for (const auto& [root, block] : writers) can &= !loaded.contains(root);
  return can;
}

// Values that are the same in all lanes stay scalars, whatever their type.
int WidestVaryingBytes(const Op& kernel) {
  absl::flat_hash_set<Value> varying;
  int widest = 1;
  kernel.region().Walk([&](Op& op) {
    bool varies = op.Has(kLoop | kControl) ||
                  (IsAccess(op) && IsLocalArray(op.operands().back()));
    op.attributes().ForEachIndex(
        [&](const Index& index) { varies |= !index.IsSize(); });
    for (const Value operand : op.operands())
      varies |= varying.contains(operand) || operand.op() == nullptr;
    if (!varies) return;
    if (op.Is(Opcode::kStore))
      widest = std::max(widest, ByteWidth(op.operand(0).element()));
    for (const Value result : op.results()) {
      if (result.type().is_buffer) continue;
      varying.insert(result);
      widest = std::max(widest, ByteWidth(result.element()));
    }
  });
  return widest;
}

// Guesses multiply with each loop of a nest, and would overflow. Beyond about a
// second's work, no schedule depends on how much more there is.
Index Saturated(const Index& cycles) {
  constexpr int64_t kMost = int64_t{1} << 32;
  bool is_more = cycles.Overflowed() || cycles.constant() > kMost;
  for (const Term& term : cycles.terms()) is_more |= term.coefficient > kMost;
  return is_more ? kMost : cycles;
}

Index SizeOrGuess(const Index& extent) {
  return extent.IsSize() ? extent : Guess(extent);
}

}  // namespace

int64_t Guess(const Index& size) {
  return std::max<int64_t>(ConstantUpperBound(size).value_or(kTypicalSize), 1);
}

Index LoopFacts::Iterations() const {
  Index iterations = 1;
  for (const DimFacts& dim : dims) iterations = iterations * dim.extent;
  return iterations;
}

double LoopFacts::TypicalIterations() const {
  double iterations = 1;
  for (const DimFacts& dim : dims)
    iterations *= static_cast<double>(Guess(dim.extent));
  return iterations;
}

Index LoopFacts::CyclesPerIteration() const {
  Index total = 1 + cycles + std::ssize(accesses);
  for (const LoopFacts& loop : inner) total = total + Saturated(loop.Cycles());
  return total;
}

Index LoopFacts::Cycles() const {
  return SizeOrGuess(Iterations()) * CyclesPerIteration();
}

std::vector<AccessFacts> LoopFacts::AllAccesses() const {
  std::vector<AccessFacts> all = accesses;
  for (const LoopFacts& loop : inner) {
    for (AccessFacts& access : loop.AllAccesses())
      all.push_back(std::move(access));
  }
  return all;
}

int LoopFacts::AllOps() const {
  int total = ops;
  for (const LoopFacts& loop : inner) total += loop.AllOps();
  return total;
}

int64_t LoopFacts::AllLocalBytes() const {
  int64_t total = local_bytes;
  for (const LoopFacts& loop : inner) total += loop.AllLocalBytes();
  return total;
}

Index KernelFacts::LongestRow() const {
  Index longest;
  for (const LoopFacts& loop : root.inner) {
    const Index iterations = loop.Iterations();
    // A length that only the device knows is taken to be long.
    longest =
        Max(longest,
            iterations.IsSize()
                ? iterations
                : ConstantUpperBound(iterations).value_or(int64_t{1} << 40));
  }
  return longest;
}

Index KernelFacts::StoredBytes() const {
  absl::flat_hash_set<Value> seen;
  Index bytes;
  for (const AccessFacts& access : root.AllAccesses()) {
    if (access.is_store && seen.insert(access.buffer).second)
      bytes = bytes + access.buffer.type().Bytes();
  }
  return bytes;
}

KernelFacts FactsOf(const Op& kernel) {
  KernelFacts facts = {LoopFactsOf(kernel, Dependence(kernel)),
                       WidestVaryingBytes(kernel), CanShareRows(kernel)};
  for (const LoopFacts& loop : facts.root.inner)
    facts.can_share_rows &= loop.is_reorderable || loop.AllLocalBytes() == 0;
  facts.can_cut = facts.can_share_rows && !facts.root.inner.empty();
  for (const LoopFacts& loop : facts.root.inner)
    facts.can_cut &= loop.is_reorderable && loop.Iterations().IsSize();
  for (const Op& op : kernel.region()) facts.can_cut &= !op.Has(kAllocates);
  facts.has_one_path = !kernel.Contains(kControl);
  for (const DimFacts& dim : facts.root.dims)
    facts.has_one_path &= dim.can_interleave;
  for (const Value array : IndexedArrays(kernel))
    facts.indexed_bytes += array.type().Bytes().constant();
  facts.narrow_if = NarrowConditions(kernel);
  return facts;
}

}  // namespace graft
