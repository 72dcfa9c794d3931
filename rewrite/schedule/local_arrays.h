// The arrays that a kernel allocates for itself, and what becomes of them when
// the threads of a CUDA block work together.

#ifndef GRAFT_REWRITE_SCHEDULE_LOCAL_ARRAYS_H_
#define GRAFT_REWRITE_SCHEDULE_LOCAL_ARRAYS_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "graft/ir/op.h"
#include "graft/rewrite/schedule/schedule.h"

namespace graft {

// "shared" or "register" for such an array of a kernel, and otherwise empty.
absl::string_view SpaceOf(Value buffer);

// True for a kernel's own array with no `space`: each iteration of the loops
// around its alloc has a new one.
bool IsLocalArray(Value buffer);
// The dimensions of those loops; none for any other buffer.
std::vector<std::string> DimsThatOwn(Value buffer);

// The local arrays that can't live in a GPU thread's registers: they are not
// tiny, and their indices are not constants.
std::vector<Value> IndexedArrays(const Op& kernel);

// For a flattened kernel, ahead of its splits. Moves to shared memory the local
// arrays that a group's threads share, and those that the schedule asks for.
// Adds a barrier wherever a thread may touch what another has.
absl::Status ShareMemory(Op& kernel, const Schedule& schedule);

}  // namespace graft

#endif  // GRAFT_REWRITE_SCHEDULE_LOCAL_ARRAYS_H_
