#include "tools/explain/nan_tags.h"

#include <algorithm>
#include <cstring>

#include "graft/ir/status.h"

namespace graft::explain {

NanTags::NanTags(Tensor tensor) : tensor_(std::move(tensor)) {
  const ElementType real = RealPartOf(tensor_.element());
  if (!IsFloat(real)) return;
  parts_ = IsComplex(tensor_.element()) ? 2 : 1;
  part_bytes_ = ByteWidth(real);
  const auto mantissa_bits = static_cast<int>(FormatOf(real).mantissa_bits);
  // Just below the quiet bit, where a change of width leaves it.
  shift_ = mantissa_bits - 7;
  magnitude_ = (uint64_t{1} << (BitWidth(real) - 1)) - 1;
  infinity_ = magnitude_ >> mantissa_bits << mantissa_bits;
}

uint64_t NanTags::BitsOf(int64_t part) const {
  if (part_bytes_ == 4) return tensor_.As<uint32_t>()[part];
  if (part_bytes_ == 8) return tensor_.As<uint64_t>()[part];
  return tensor_.As<uint16_t>()[part];
}

int NanTags::operator[](int64_t i) const {
  int tag = kNoNan;
  for (int64_t part = i * parts_; part < (i + 1) * parts_; ++part) {
    const uint64_t bits = BitsOf(part);
    if (IsNan(bits)) tag = std::min<int>(tag, bits >> shift_ & kLargest);
  }
  return tag;
}

int NanTags::Least() const {
  int tag = kNoNan;
  for (int64_t i = 0; i < tensor_.size(); ++i) tag = std::min(tag, (*this)[i]);
  return tag;
}

int64_t NanTags::CountNans() const {
  int64_t count = 0;
  for (int64_t i = 0; i < tensor_.size(); ++i) count += (*this)[i] != kNoNan;
  return count;
}

int64_t NanTags::FirstNan() const {
  for (int64_t part = 0; part < tensor_.size() * parts_; ++part) {
    if (IsNan(BitsOf(part))) return part / parts_;
  }
  return -1;
}

absl::Status NanTags::Set(int64_t i, int tag) {
  if (!std::exchange(is_own_, true)) {
    GRAFT_ASSIGN_OR_RETURN(tensor_, Tensor::CopyOf(tensor_.view()));
  }
  const auto quiet_and_tag = static_cast<uint64_t>(kNoNan | tag);
  for (int64_t part = i * parts_; part < (i + 1) * parts_; ++part) {
    uint64_t bits = BitsOf(part);
    if (!IsNan(bits)) continue;
    bits = (bits & ~(uint64_t{kLargest} << shift_)) | quiet_and_tag << shift_;
    // Memory is little-endian.
    std::memcpy(tensor_.data() + part * part_bytes_, &bits, part_bytes_);
  }
  return absl::OkStatus();
}

}  // namespace graft::explain
