#include "graft/ir/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "absl/strings/str_join.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/half.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

template <typename T>
T Read(const std::byte* data, int64_t i) {
  T value;
  std::memcpy(&value, data + i * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void Write(std::byte* data, int64_t i, T value) {
  std::memcpy(data + i * sizeof(T), &value, sizeof(T));
}

absl::int128 Saturate(ElementType type, double value) {
  if (type == ElementType::kBool) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const int bits = 8 * ByteWidth(type) - (IsSigned(type) ? 1 : 0);
  const absl::int128 highest = absl::Int128Max() >> (127 - bits);
  const absl::int128 lowest = IsSigned(type) ? -highest - 1 : 0;
  if (value >= std::ldexp(1.0, bits)) return highest;
  return value <= static_cast<double>(lowest) ? lowest : absl::int128(value);
}

// Rounds to odd, so that rounding again to a narrower float is still exact.
double ToDoubleForNarrowing(absl::int128 value) {
  absl::uint128 magnitude =
      value < 0 ? -absl::uint128(value) : absl::uint128(value);
  int exponent = 0;
  for (; magnitude >> 53 != 0; ++exponent)
    magnitude = magnitude >> 1 | (magnitude & 1);
  const double result = std::ldexp(static_cast<double>(magnitude), exponent);
  return value < 0 ? -result : result;
}

}  // namespace

absl::StatusOr<int64_t> CheckedBytes(ElementType element,
                                     absl::Span<const int64_t> dims) {
  if (dims.size() > kMaxRank)
    return Invalid("the rank ", dims.size(), " is over the limit of ",
                   kMaxRank);
  // Zeros are left out of the product, so that strides can't overflow either.
  int64_t bytes = ByteWidth(element);
  bool is_empty = false;
  for (const int64_t dim : dims) {
    if (dim < 0)
      return Invalid("the shape [", absl::StrJoin(dims, ", "),
                     "] has a negative size");
    is_empty |= dim == 0;
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(dim, 1), &bytes) ||
        bytes > kMaxTensorBytes) {
      return Invalid(NameOf(element), "[", absl::StrJoin(dims, ", "),
                     "] is over the limit of ", kMaxTensorBytes >> 40,
                     " TiB for a tensor");
    }
  }
  return is_empty ? 0 : bytes;
}

absl::StatusOr<std::shared_ptr<std::byte>> AllocateHostMemory(int64_t bytes) {
  constexpr int64_t kHugePage = 2 << 20;
  const int64_t alignment = bytes >= 2 * kHugePage ? kHugePage : 64;
  const int64_t rounded =
      (std::max<int64_t>(bytes, 1) + alignment - 1) / alignment * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (memory == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("out of memory: could not allocate ", bytes, " bytes"));
  }
#ifdef MADV_HUGEPAGE
  // Fewer page faults and TLB misses. It is only a hint.
  if (alignment == kHugePage) madvise(memory, rounded, MADV_HUGEPAGE);
#endif
  return std::shared_ptr<std::byte>(static_cast<std::byte*>(memory), std::free);
}

Tensor::Tensor(ElementType element, absl::Span<const int64_t> dims,
               std::shared_ptr<std::byte> data)
    : element_(element),
      dims_(dims.begin(), dims.end()),
      size_(1),
      data_(std::move(data)) {
  for (const int64_t dim : dims) size_ *= dim;
}

absl::StatusOr<Tensor> Tensor::Allocate(ElementType element,
                                        absl::Span<const int64_t> dims) {
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes, CheckedBytes(element, dims));
  GRAFT_ASSIGN_OR_RETURN(auto data, AllocateHostMemory(bytes));
  return Tensor(element, dims, std::move(data));
}

absl::StatusOr<Tensor> Tensor::Zeros(ElementType element,
                                     absl::Span<const int64_t> dims) {
  GRAFT_ASSIGN_OR_RETURN(Tensor tensor, Allocate(element, dims));
  std::fill_n(tensor.data(), tensor.bytes(), std::byte{0});
  return tensor;
}

absl::StatusOr<Tensor> Tensor::CopyOf(const TensorView& host_data) {
  GRAFT_ASSIGN_OR_RETURN(Tensor tensor,
                         Allocate(host_data.element, host_data.dims));
  std::copy_n(static_cast<const std::byte*>(host_data.data), tensor.bytes(),
              tensor.data());
  return tensor;
}

Tensor Tensor::RealScalar(ElementType element, double real, double imag) {
  const DefaultFloatMode float_mode;
  Tensor tensor = *Allocate(element, {});
  tensor.SetReal(0, real, imag);
  return tensor;
}

Tensor Tensor::IntegerScalar(ElementType element, absl::int128 value) {
  const DefaultFloatMode float_mode;
  Tensor tensor = *Allocate(element, {});
  tensor.SetInteger(0, value);
  return tensor;
}

Tensor Tensor::Reinterpret(ElementType element,
                           absl::Span<const int64_t> dims) const {
  return {element, dims, data_};
}

double Tensor::GetReal(int64_t i) const {
  switch (element_) {
    case ElementType::kF16:
    case ElementType::kBF16:
      return HalfToDouble(element_, Read<uint16_t>(data(), i));
    case ElementType::kF32:
      return Read<float>(data(), i);
    case ElementType::kF64:
      return Read<double>(data(), i);
    case ElementType::kC64:
      return Read<float>(data(), 2 * i);
    case ElementType::kC128:
      return Read<double>(data(), 2 * i);
    default:
      return static_cast<double>(GetInteger(i));
  }
}

double Tensor::GetImag(int64_t i) const {
  if (element_ == ElementType::kC64) return Read<float>(data(), 2 * i + 1);
  return element_ == ElementType::kC128 ? Read<double>(data(), 2 * i + 1) : 0;
}

absl::int128 Tensor::GetInteger(int64_t i) const {
  switch (element_) {
    case ElementType::kBool:
      return Read<uint8_t>(data(), i) != 0 ? 1 : 0;
    case ElementType::kI8:
      return Read<int8_t>(data(), i);
    case ElementType::kI16:
      return Read<int16_t>(data(), i);
    case ElementType::kI32:
      return Read<int32_t>(data(), i);
    case ElementType::kI64:
      return Read<int64_t>(data(), i);
    case ElementType::kI128:
      return Read<absl::int128>(data(), i);
    case ElementType::kU8:
      return Read<uint8_t>(data(), i);
    case ElementType::kU16:
      return Read<uint16_t>(data(), i);
    case ElementType::kU32:
      return Read<uint32_t>(data(), i);
    case ElementType::kU64:
      return Read<uint64_t>(data(), i);
    default:
      return Saturate(ElementType::kI128, GetReal(i));
  }
}

void Tensor::SetReal(int64_t i, double real, double imag) {
  switch (element_) {
    case ElementType::kF16:
    case ElementType::kBF16:
      return Write(data(), i, HalfFromDouble(element_, real));
    case ElementType::kF32:
      return Write(data(), i, static_cast<float>(real));
    case ElementType::kF64:
      return Write(data(), i, real);
    case ElementType::kC64:
      Write(data(), 2 * i, static_cast<float>(real));
      return Write(data(), 2 * i + 1, static_cast<float>(imag));
    case ElementType::kC128:
      Write(data(), 2 * i, real);
      return Write(data(), 2 * i + 1, imag);
    default:
      return SetInteger(i, Saturate(element_, real));
  }
}

void Tensor::SetInteger(int64_t i, absl::int128 value) {
  if (element_ == ElementType::kBool)
    return Write<uint8_t>(data(), i, value != 0 ? 1 : 0);
  if (RealPartOf(element_) == ElementType::kF64)
    return SetReal(i, static_cast<double>(value));
  if (!IsInteger(element_)) return SetReal(i, ToDoubleForNarrowing(value));
  // Graft runs on little-endian machines only.
  std::memcpy(data() + i * ByteWidth(element_), &value, ByteWidth(element_));
}

bool operator==(const Tensor& a, const Tensor& b) {
  return a.element_ == b.element_ && a.dims_ == b.dims_ &&
         (a.data_ == b.data_ || a.size_ == 0 ||
          std::memcmp(a.data(), b.data(), a.bytes()) == 0);
}

}  // namespace graft
