// One element of a tensor as text, with every bit kept.

#ifndef GRAFT_IR_FORMATS_COMMON_NUMBER_H_
#define GRAFT_IR_FORMATS_COMMON_NUMBER_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "graft/ir/tensor.h"

namespace graft::formats {

// These take any element type but the complex ones. A float has the fewest
// digits that read back to it, or is inf, -inf, nan or -nan. Any other NaN is
// its bits in hexadecimal, as in 0x7FC00001.
std::string PrintNumber(const Tensor& tensor, int64_t i);
// A number that the type can't hold is an error.
absl::Status ReadNumber(absl::string_view text, Tensor& tensor, int64_t i);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_NUMBER_H_
