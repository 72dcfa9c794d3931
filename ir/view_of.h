// Views of the caller's arrays, with the element type taken from the pointer.

#ifndef GRAFT_IR_VIEW_OF_H_
#define GRAFT_IR_VIEW_OF_H_

#include <bit>
#include <cstdint>
#include <type_traits>

#include "absl/types/span.h"
#include "graft/ir/tensor.h"

namespace graft {

// For bool, an integer type, float, double, or std::complex of those two.
template <typename T>
constexpr ElementType ElementTypeOf() {
  using enum ElementType;
  if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr ElementType kTypes[2][4] = {{kU8, kU16, kU32, kU64},
                                          {kI8, kI16, kI32, kI64}};
    return kTypes[std::is_signed_v<T>][std::countr_zero(sizeof(T))];
  } else if constexpr (requires(T z) { z.imag(); }) {
    return ElementTypeOf<typename T::value_type>() == kF32 ? kC64 : kC128;
  } else {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                  "for f16 and bf16, write TensorView{element, dims, data}");
    return std::is_same_v<T, float> ? kF32 : kF64;
  }
}

// Dense row-major data, which may be const if it is an input. `dims` is not
// copied, so write it in braces only inside the call that takes the view.
template <typename T>
TensorView ViewOf(T* data, absl::Span<const int64_t> dims,
                  MemoryKind memory = MemoryKind::kHost) {
  using Element = std::remove_const_t<T>;
  return {ElementTypeOf<Element>(), dims, const_cast<Element*>(data), memory};
}

}  // namespace graft

#endif  // GRAFT_IR_VIEW_OF_H_
