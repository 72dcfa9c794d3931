// Which loops of a kernel look whether the call has been cancelled, and how.

#ifndef GRAFT_BACKENDS_PRINTER_POLLING_H_
#define GRAFT_BACKENDS_PRINTER_POLLING_H_

#include <cstdint>
#include <optional>

#include "graft/ir/op.h"

namespace graft {

// Both matter only on a grid, where a look crosses the bus to host memory.
struct Poll {
  // The threads that run the loop in step, and so must leave it in one trip:
  // else they would later disagree on a branch around a barrier or a shuffle.
  enum Voters : uint8_t { kThread, kGroup, kBlock };

  Voters voters;
  int64_t trips_between_looks;
};

// Each `while` polls, and each loop that was a `repeat` unless it is short.
// Other loops take a time that the sizes of tensors bound.
std::optional<Poll> PollOf(const Op& loop);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_POLLING_H_
