#include "graft/ir/formats/stablehlo/types.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/stablehlo/attribute_syntax.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor.h"

namespace graft::stablehlo {
namespace {

constexpr std::pair<absl::string_view, ElementType> kElements[] = {
    {"f32", ElementType::kF32},          {"f64", ElementType::kF64},
    {"f16", ElementType::kF16},          {"bf16", ElementType::kBF16},
    {"i1", ElementType::kBool},          {"i8", ElementType::kI8},
    {"i16", ElementType::kI16},          {"i32", ElementType::kI32},
    {"i64", ElementType::kI64},          {"index", ElementType::kI64},
    {"ui8", ElementType::kU8},           {"ui16", ElementType::kU16},
    {"ui32", ElementType::kU32},         {"ui64", ElementType::kU64},
    {"complex<f32>", ElementType::kC64}, {"complex<f64>", ElementType::kC128},
};

std::optional<ElementType> FindElement(absl::string_view name) {
  for (const auto& [spelling, element] : kElements) {
    if (spelling == name) return element;
  }
  return std::nullopt;
}

struct TensorParts {
  absl::string_view dims;  // "2x?x"
  absl::string_view element;
};

// An encoding after the element type only bounds the sizes, and is dropped.
std::optional<TensorParts> SplitTensor(TypeText text) {
  if (!absl::ConsumePrefix(&text, "tensor<") ||
      !absl::ConsumeSuffix(&text, ">")) {
    return std::nullopt;
  }
  const size_t end =
      std::min(text.find_first_not_of("0123456789?*x "), text.size());
  return TensorParts{
      text.substr(0, end),
      absl::StripAsciiWhitespace(text.substr(end, text.find(',', end) - end))};
}

}  // namespace

bool TensorType::IsStatic() const {
  return is_ranked && std::count(dims.begin(), dims.end(), kDynamic) == 0;
}

bool TensorType::Admits(const Type& type) const {
  if (element != type.element) return false;
  if (!is_ranked || !type.shape.is_ranked()) return true;
  return std::equal(dims.begin(), dims.end(), type.dims().begin(),
                    type.dims().end(), [](int64_t size, const Index& dim) {
                      return size == kDynamic || !dim.is_constant() ||
                             size == dim.constant();
                    });
}

std::optional<std::vector<TypeText>> MembersOf(TypeText text) {
  if (!absl::ConsumePrefix(&text, "tuple")) return std::nullopt;
  Scanner in(text);
  std::vector<TypeText> members;
  in.Expect("<");
  in.List(">", [&] { members.push_back(ScanType(in)); });
  if (!in.ok()) return std::nullopt;
  return members;
}

std::vector<TypeText> LeavesOf(TypeText text) {
  if (!absl::StartsWith(text, "tuple")) return {text};
  std::vector<TypeText> leaves;
  for (Scanner in(text); !in.AtEnd();) {
    if (!in.TryWord("tuple") && !in.Try("<") && !in.Try(">") && !in.Try(",")) {
      leaves.push_back(ScanType(in));
    }
  }
  return leaves;
}

std::optional<absl::string_view> UnsupportedPartOf(TypeText text) {
  const std::optional<TensorParts> parts = SplitTensor(text);
  if (parts && FindElement(parts->element)) return std::nullopt;
  if (parts) text = parts->element;
  return text.substr(0, text.find('<'));
}

absl::StatusOr<TensorType> ReadTensorType(TypeText text) {
  const std::optional<TensorParts> parts = SplitTensor(text);
  const std::optional<ElementType> element =
      parts ? FindElement(parts->element) : std::nullopt;
  if (!element) return Invalid("the type ", text, " is not supported");
  TensorType type{*element, parts->dims != "*x"};
  if (!type.is_ranked) return type;
  for (absl::string_view dim :
       absl::StrSplit(parts->dims, 'x', absl::SkipWhitespace())) {
    int64_t size = kDynamic;
    if (absl::StripAsciiWhitespace(dim) != "?" &&
        !absl::SimpleAtoi(dim, &size)) {
      return Invalid("'", dim, "' in ", text, " is not a size");
    }
    type.dims.push_back(size);
  }
  if (type.dims.size() > kMaxRank) {
    return Invalid("a tensor has at most ", kMaxRank, " dimensions");
  }
  if (type.IsStatic()) {
    GRAFT_RETURN_IF_ERROR(CheckedBytes(type.element, type.dims).status());
  }
  return type;
}

absl::StatusOr<TensorType> ReadStaticType(TypeText text) {
  GRAFT_ASSIGN_OR_RETURN(TensorType type, ReadTensorType(text));
  if (!type.IsStatic()) return Invalid("expected a static shape, not ", text);
  return type;
}

}  // namespace graft::stablehlo
