#include "graft/backends/cpu/stack.h"

#include <pthread.h>

#include "absl/strings/str_cat.h"

namespace graft {
namespace {

// For spilled registers, and the functions that a kernel calls.
constexpr int64_t kMargin = 32 << 10;

// Stacks grow down to this. 0 if it is not known.
uintptr_t EndOfStack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* end = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &end, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(end);
}

}  // namespace

bool StackHolds(int64_t bytes) {
  thread_local const uintptr_t end = EndOfStack();
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  // Below the end, the difference wraps round to a huge number.
  return here - end >= static_cast<uintptr_t>(bytes + kMargin);
}

absl::Status StackTooSmall(int64_t bytes) {
  return absl::ResourceExhaustedError(absl::StrCat(
      "a kernel needs ", (bytes + kMargin + 1023) >> 10,
      " KiB of stack, which is more than its thread has left; call from a "
      "thread with a larger stack, or raise `ulimit -s` or OMP_STACKSIZE"));
}

}  // namespace graft
