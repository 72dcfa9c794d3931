// The error that stands for std::bad_alloc, where a user's input sets how much
// is allocated.

#ifndef GRAFT_IR_OUT_OF_MEMORY_H_
#define GRAFT_IR_OUT_OF_MEMORY_H_

#include <new>  // IWYU pragma: export

#include "graft/ir/status.h"

namespace graft {

// `subject` is a file's name, or what was being done.
inline absl::Status OutOfMemory(absl::string_view subject) {
  return WithContext(absl::ResourceExhaustedError("out of memory"), subject);
}

}  // namespace graft

#endif  // GRAFT_IR_OUT_OF_MEMORY_H_
