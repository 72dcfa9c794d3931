#include "graft/backends/printer/polling.h"

#include <algorithm>
#include <vector>

#include "graft/ir/loop.h"
#include "graft/rewrite/merging/trips.h"

namespace graft {
namespace {

// A look takes a GPU about as long as a thousand of a thread's ops.
constexpr int64_t kOpsBetweenLooks = 1 << 18;

std::vector<LoopDim> DimsOf(const Op& op) {
  return op.Has(kLoop) ? LoopView(op).dims() : std::vector<LoopDim>();
}

// For one thread, up to kOpsBetweenLooks. Unknown trips count as one.
int64_t Times(int64_t ops, const LoopDim& dim) {
  const Index trips = CeilDiv(dim.upper() - dim.lower(), Max(dim.step, 1));
  if (!trips.is_constant() || dim.tag == LoopTag::kGroup ||
      dim.tag == LoopTag::kThread)
    return ops;
  return std::min(
      ops * std::clamp<int64_t>(trips.constant(), 1, kOpsBetweenLooks),
      kOpsBetweenLooks);
}

int64_t OpsOfOneTrip(const Op& loop) {
  int64_t total = 1;
  for (int i = 0; i < loop.num_regions(); ++i) {
    for (const Op& op : loop.region(i)) {
      int64_t ops = OpsOfOneTrip(op);
      for (const LoopDim& dim : DimsOf(op)) ops = Times(ops, dim);
      total += ops;
    }
  }
  return std::min(total, kOpsBetweenLooks);
}

Poll::Voters VotersOf(const Op& loop) {
  if (loop.Contains(Opcode::kBarrier)) return Poll::kBlock;
  Poll::Voters voters = Poll::kBlock;
  for (const Op* op = loop.parent(); op != nullptr; op = op->parent()) {
    for (const LoopDim& dim : DimsOf(*op)) {
      if (dim.tag == LoopTag::kThread) return Poll::kThread;
      if (dim.tag == LoopTag::kGroup) voters = Poll::kGroup;
    }
  }
  return voters;
}

}  // namespace

std::optional<Poll> PollOf(const Op& loop) {
  const std::vector<LoopDim> dims = DimsOf(loop);
  if (!dims.empty() && !merging::CountsTrips(dims.back())) return std::nullopt;
  const int64_t ops = OpsOfOneTrip(loop);
  // Around a `while` that polls, a short loop ends as soon as that does.
  if (!dims.empty() && dims.back().upper().is_constant() &&
      Times(ops, dims.back()) < kOpsBetweenLooks)
    return std::nullopt;
  return Poll{VotersOf(loop), kOpsBetweenLooks / ops};
}

}  // namespace graft
