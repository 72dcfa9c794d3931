// Shapes, and the types of values.

#ifndef GRAFT_IR_TYPE_H_
#define GRAFT_IR_TYPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/element_type.h"
#include "graft/ir/index.h"

namespace graft {

class Shape {
 public:
  // A scalar's shape.
  Shape() = default;
  explicit Shape(std::vector<Index> dims) : dims_(std::move(dims)) {}
  static Shape Static(absl::Span<const int64_t> dims);
  // A shape of any rank, written [*name]. Shapes with one name are equal, and
  // the symbol of that name is their number of elements.
  static Shape Unranked(absl::string_view name);

  bool is_ranked() const { return name_.empty(); }
  bool is_scalar() const { return is_ranked() && dims_.empty(); }
  const std::string& unranked_name() const { return name_; }
  // Empty if unranked.
  const std::vector<Index>& dims() const { return dims_; }
  int rank() const { return static_cast<int>(dims_.size()); }
  Index NumElements() const;
  std::optional<std::vector<int64_t>> StaticDims() const;

  Shape Substitute(const Substitution& substitution) const;
  std::string ToString() const;
  bool operator==(const Shape&) const = default;

 private:
  std::vector<Index> dims_;
  std::string name_;
};

// A tensor is an immutable value. Inside a kernel, a tensor of rank 0 is a
// scalar and one of rank 1 a vector. A buffer is row-major memory.
struct Type {
  static Type Scalar(ElementType element) { return {element, Shape()}; }
  static Type Ranked(ElementType element, std::vector<Index> dims) {
    return {element, Shape(std::move(dims))};
  }

  const std::vector<Index>& dims() const { return shape.dims(); }
  int rank() const { return shape.rank(); }
  bool is_scalar() const { return !is_buffer && shape.is_scalar(); }
  Index Bytes() const { return shape.NumElements() * ByteWidth(element); }

  Type WithElement(ElementType other) const {
    return {other, shape, is_buffer};
  }
  Type WithShape(Shape other) const {
    return {element, std::move(other), is_buffer};
  }
  Type AsBuffer() const { return {element, shape, true}; }
  Type AsTensor() const { return {element, shape, false}; }

  // "f32[N, 3]", "f32[]", "f32[*s]" or "buffer<f32[N]>".
  std::string ToString() const;
  bool operator==(const Type&) const = default;

  ElementType element = ElementType::kF32;
  Shape shape;
  bool is_buffer = false;
};

// As in "(f32[N], i32[])".
std::string ListTypes(absl::Span<const Type> types);

}  // namespace graft

#endif  // GRAFT_IR_TYPE_H_
