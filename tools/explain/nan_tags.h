// Small numbers kept in the payloads of a tensor's NaNs. Ops that move data
// carry them along, and so does most arithmetic.

#ifndef GRAFT_TOOLS_EXPLAIN_NAN_TAGS_H_
#define GRAFT_TOOLS_EXPLAIN_NAN_TAGS_H_

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "graft/ir/tensor.h"

namespace graft::explain {

class NanTags {
 public:
  // Six bits, which is all that a quiet bf16 NaN has. A fresh NaN has tag 0.
  static constexpr int kLargest = 63;
  // What stands for a number. It is greater than every tag.
  static constexpr int kNoNan = kLargest + 1;

  // Of any element type.
  explicit NanTags(Tensor tensor);

  const Tensor& tensor() const { return tensor_; }
  // The lesser, if both parts of a complex number are NaN.
  int operator[](int64_t i) const;
  int Least() const;
  int64_t CountNans() const;
  // -1 if there is none.
  int64_t FirstNan() const;

  // Tags a NaN, in a copy of the tensor that was given.
  absl::Status Set(int64_t i, int tag);

 private:
  uint64_t BitsOf(int64_t part) const;
  bool IsNan(uint64_t bits) const { return (bits & magnitude_) > infinity_; }

  Tensor tensor_;
  bool is_own_ = false;
  int parts_ = 0;  // Floats in one element.
  int part_bytes_ = 0;
  int shift_ = 0;
  uint64_t magnitude_ = 0;
  uint64_t infinity_ = 0;
};

}  // namespace graft::explain

#endif  // GRAFT_TOOLS_EXPLAIN_NAN_TAGS_H_
