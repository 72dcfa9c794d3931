// MLIR's tensor types.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_TYPES_H_
#define GRAFT_IR_FORMATS_STABLEHLO_TYPES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/element_type.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/type.h"

namespace graft::stablehlo {

// A dimension written `?`.
inline constexpr int64_t kDynamic = -1;

struct TensorType {
  bool IsStatic() const;
  // Only if it is static.
  Type ToType() const { return {element, Shape::Static(dims)}; }
  // False if `type` is known to differ from this.
  bool Admits(const Type& type) const;

  ElementType element = ElementType::kF32;
  bool is_ranked = true;
  std::vector<int64_t> dims;
};

// The members of a tuple; empty for any other type.
std::optional<std::vector<TypeText>> MembersOf(TypeText text);
// The types in a tuple, at any depth, or else the type itself.
std::vector<TypeText> LeavesOf(TypeText text);

// The part of a type that Graft has no counterpart of, such as "f8E5M2".
std::optional<absl::string_view> UnsupportedPartOf(TypeText text);

absl::StatusOr<TensorType> ReadTensorType(TypeText text);
// An error if the type has a `?`.
absl::StatusOr<TensorType> ReadStaticType(TypeText text);

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_TYPES_H_
