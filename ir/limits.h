// Sizes past which Graft refuses a program.

#ifndef GRAFT_IR_LIMITS_H_
#define GRAFT_IR_LIMITS_H_

#include <cstdint>

namespace graft {

inline constexpr int kMaxRank = 64;
// Of regions, calls, brackets and index expressions.
inline constexpr int kMaxNesting = 200;
// Of an index expression that a chain of ops derives, when it is written out.
inline constexpr int kMaxDerivedIndexNesting = 2'000;
inline constexpr int kMaxIndexOperations = 250'000;
inline constexpr int64_t kMaxOpsAfterInlining = 5'000'000;
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 46;
// bind_index saturates at plus or minus this. It is beyond every tensor, and
// leaves index arithmetic room not to overflow.
inline constexpr int64_t kLargestRuntimeIndex = 2 * kMaxTensorBytes;

}  // namespace graft

#endif  // GRAFT_IR_LIMITS_H_
