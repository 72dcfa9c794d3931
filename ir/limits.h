// Sizes past which Graft refuses a program.

#ifndef GRAFT_IR_LIMITS_H_
#define GRAFT_IR_LIMITS_H_

#include <cstdint>

namespace graft {

inline constexpr int kMaxRank = 64;
// Of regions, calls, brackets and index expressions.
inline constexpr int kMaxNesting = 200;
inline constexpr int64_t kMaxOpsAfterInlining = 5'000'000;
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 46;
// bind_index saturates at plus or minus this. It is beyond every tensor, and
// leaves index arithmetic room not to overflow.
inline constexpr int64_t kLargestRuntimeIndex = 2 * kMaxTensorBytes;

}  // namespace graft

#endif  // GRAFT_IR_LIMITS_H_
