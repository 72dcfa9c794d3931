#include "graft/rewrite/merging/lookahead.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/rewrite/engine/dead_code.h"
#include "graft/rewrite/loop_cloning.h"
#include "graft/rewrite/merging/cost.h"
#include "graft/rewrite/merging/trips.h"
#include "graft/rewrite/op_queries.h"
#include "graft/rewrite/schedule/dependence.h"

namespace graft {

namespace merging {
namespace {

constexpr int64_t kChunk = 128;
constexpr int64_t kFewTrips = 12;
constexpr int64_t kMaxArrayBytes = 16 << 10;
// What a value costs to store and to load again, and a chunk to set up.
constexpr int kCostOfValue = 4;
constexpr int kLeastSaving = 16;

using Values = std::vector<Value>;

// The ops of a loop's body that need nothing from earlier trips.
class Prefix {
 public:
  Prefix(const Block& body, const absl::flat_hash_set<Value>& written) {
    for (const Op& op : body) {
      const auto is_known = [&](Value value) {
        return value.block() != &body || Has(value);
      };
      const bool is_plain = op.Has(kElementwise) || op.Is(Opcode::kConstant) ||
                            op.Is(Opcode::kIndexValue) ||
                            (op.Is(Opcode::kLoad) &&
                             !written.contains(RootBuffer(op.operand(0))));
      if (is_plain && !UsesRuntimeValue(op) &&
          op.result().element() != ElementType::kI128 &&
          std::all_of(op.operands().begin(), op.operands().end(), is_known))
        ops_.insert(&op);
    }
    for (const Op& op : body) {
      if (!ops_.contains(&op) || !op.Has(kElementwise)) continue;
      saving_ += CostOf(op);
      const std::vector<Op*> users = op.result().Users();
      if (std::all_of(users.begin(), users.end(),
                      [&](Op* user) { return ops_.contains(user); }))
        continue;
      results_.push_back(op.result());
      saving_ -= kCostOfValue;
      bytes_ += ByteWidth(op.result().element());
    }
  }

  bool Pays() const {
    return saving_ >= kLeastSaving && bytes_ * kChunk <= kMaxArrayBytes;
  }
  bool Has(Value value) const { return ops_.contains(value.op()); }
  // What the rest of the body takes from it.
  const Values& results() const { return results_; }

 private:
  absl::flat_hash_set<const Op*> ops_;
  Values results_;
  int saving_ = 0;
  int64_t bytes_ = 0;
};

class Chunker {
 public:
  Chunker(Op& kernel, Builder& b) : kernel_(kernel), b_(b), cloner_(b) {
    cloner_.set_hook([this](Op& op) { return Visit(op); });
  }

  void Run() { cloner_.Clone(kernel_); }

 private:
  bool Visit(const Op& op) {
    if (op.num_results() == 1 && arrays_.contains(op.result())) {
      cloner_.Map(op.result(), b_.Load(arrays_[op.result()], {position_}));
      return true;
    }
    if (!op.Is(Opcode::kLoop) || op.parent() != &kernel_ ||
        op.num_regions() > 1)
      return false;
    const std::vector<LoopDim> dims = LoopView(op).dims();
    if (dims.size() != 1 || dims[0].is_parallel() || dims[0].lower() != 0 ||
        dims[0].step != 1 || !LoopView(op).buffers().empty() ||
        ProveAtMost(dims[0].upper(), kFewTrips))
      return false;
    const Prefix prefix(op.region(), written_);
    if (prefix.Pays()) RunByChunks(op, dims[0], prefix);
    return prefix.Pays();
  }

  void RunByChunks(const Op& op, const LoopDim& trip, const Prefix& prefix) {
    const LoopDim chunk = b_.Dim(Iterator::kReduction, kTripName, 0,
                                 CeilDiv(trip.upper(), kChunk));
    const Index first = chunk.variable * kChunk;
    const Index count = Min(kChunk, trip.upper() - first);
    CloneWithDims(op, {chunk}, cloner_, [&] {
      for (const Value result : prefix.results())
        arrays_[result] = b_.Alloc(Type::Ranked(result.element(), {kChunk}),
                                   {{"uninitialized", true}});
      const LoopDim ahead = b_.Dim(Iterator::kParallel, "ahead", 0, count);
      b_.Loop({{ahead}}, [&](auto) {
        Cloner cloner = cloner_;
        cloner.set_hook({});
        cloner.substitution()[trip.name()] = first + ahead.variable;
        for (Op& inner : op.region()) {
          if (inner.num_results() == 1 && prefix.Has(inner.result()))
            cloner.Clone(inner);
        }
        for (const Value result : prefix.results())
          b_.Store(cloner(result), arrays_[result], {ahead.variable});
        return Values();
      });
      const LoopDim step = b_.Dim(Iterator::kReduction, "step", 0, count);
      position_ = step.variable;
      cloner_.substitution()[trip.name()] = first + step.variable;
      return b_.Loop(
          {.dims = {step}, .initial_values = cloner_(op.region().arguments())},
          [&](absl::Span<const Value> carried) {
            return cloner_.Inline(op.region(), carried);
          });
    });
  }

  Op& kernel_;
  Builder& b_;
  Cloner cloner_;
  const absl::flat_hash_set<Value> written_ = ChangingBuffers(kernel_);
  absl::flat_hash_map<Value, Value> arrays_;
  Index position_;  // In the chunk.
};

}  // namespace

Op* LookAhead(Op& kernel, Builder& b) {
  Chunker(kernel, b).Run();
  Op* made = b.previous();
  if (made != nullptr) RemoveDeadCode(made->region());
  return made;
}

}  // namespace merging

}  // namespace graft
