// Dense row-major data: owned by a Tensor, or borrowed by a TensorView.

#ifndef GRAFT_IR_TENSOR_H_
#define GRAFT_IR_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/element_type.h"
#include "graft/ir/type.h"

namespace graft {

// Where data lies: in the process's memory, or in a GPU's.
enum class MemoryKind : uint8_t { kHost, kDevice };

// The caller's memory. Both `dims` and `data` must outlive the view.
struct TensorView {
  ElementType element;
  absl::Span<const int64_t> dims;
  void* data;
  MemoryKind memory = MemoryKind::kHost;
};

// The size of such a tensor, or an error if a dimension is negative or a limit
// is passed.
absl::StatusOr<int64_t> CheckedBytes(ElementType element,
                                     absl::Span<const int64_t> dims);

// Uninitialised host memory, aligned to 64 bytes.
absl::StatusOr<std::shared_ptr<std::byte>> AllocateHostMemory(int64_t bytes);

// Host data. Copies of a Tensor share their elements.
class Tensor {
 public:
  // An f32[0].
  Tensor() = default;
  // The elements are not initialised.
  static absl::StatusOr<Tensor> Allocate(ElementType element,
                                         absl::Span<const int64_t> dims);
  // The elements are 0.
  static absl::StatusOr<Tensor> Zeros(ElementType element,
                                      absl::Span<const int64_t> dims);
  // The elements are copies of the view's.
  static absl::StatusOr<Tensor> CopyOf(const TensorView& host_data);
  // These convert as SetReal and SetInteger do.
  static Tensor RealScalar(ElementType element, double real, double imag = 0);
  static Tensor IntegerScalar(ElementType element, absl::int128 value);

  // Its type, and its size in elements and in bytes.
  ElementType element() const { return element_; }
  const std::vector<int64_t>& dims() const { return dims_; }
  int rank() const { return static_cast<int>(dims_.size()); }
  int64_t size() const { return size_; }
  int64_t bytes() const { return size_ * ByteWidth(element_); }
  Type type() const { return {element_, Shape::Static(dims_)}; }
  // Valid while this object is neither changed nor destroyed.
  TensorView view() const { return {element_, dims_, data_.get()}; }

  // The elements, as bytes or as a span of T. Nothing checks T against the
  // element type.
  std::byte* data() const { return data_.get(); }
  template <typename T>
  absl::Span<T> As() const {
    return {reinterpret_cast<T*>(data()),
            static_cast<size_t>(bytes()) / sizeof(T)};
  }
  // The front of the same memory, which must be large enough, as another type.
  Tensor Reinterpret(ElementType element, absl::Span<const int64_t> dims) const;

  // Elements by row-major position, for any element type. Floats round to
  // nearest even. Integers wrap, but from a real they saturate, NaN giving 0.
  double GetReal(int64_t i) const;
  double GetImag(int64_t i) const;
  absl::int128 GetInteger(int64_t i) const;
  void SetReal(int64_t i, double real, double imag = 0);
  void SetInteger(int64_t i, absl::int128 value);

  // Equal in type and in every bit.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  Tensor(ElementType element, absl::Span<const int64_t> dims,
         std::shared_ptr<std::byte> data);

  ElementType element_ = ElementType::kF32;
  std::vector<int64_t> dims_ = {0};
  int64_t size_ = 0;
  std::shared_ptr<std::byte> data_;
};

// A member of an archive.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace graft

#endif  // GRAFT_IR_TENSOR_H_
