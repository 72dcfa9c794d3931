#include "graft/ir/formats/common/literal.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/formats/common/number.h"
#include "graft/ir/type_parser.h"

namespace graft::formats {
namespace {

// Longer tensors are printed as one element if they can be, and else as bytes.
constexpr int64_t kMaxListedEqualElements = 16;
constexpr int64_t kMaxListedElements = 256;
// So that a few characters can't ask for all of the machine's memory.
constexpr int64_t kMaxFilledBytes = int64_t{1} << 28;

// The real and imaginary parts, one after the other, in the same memory.
Tensor PartsOf(const Tensor& complex) {
  return complex.Reinterpret(RealPartOf(complex.element()),
                             {2 * complex.size()});
}

std::string PrintElement(const Tensor& tensor, int64_t i, Syntax syntax) {
  const bool json = syntax == Syntax::kJson;
  if (IsComplex(tensor.element())) {
    const Tensor parts = PartsOf(tensor);
    return absl::StrCat(json ? "[" : "(", PrintElement(parts, 2 * i, syntax),
                        ", ", PrintElement(parts, 2 * i + 1, syntax),
                        json ? "]" : ")");
  }
  const std::string number = PrintNumber(tensor, i);
  // JSON has no inf, nan or 0x.
  const bool quoted = json && number.find_first_of("nx") != std::string::npos;
  return quoted ? Quote(number) : number;
}

std::string PrintLists(const Tensor& tensor, int axis, int64_t& next,
                       Syntax syntax) {
  if (axis == tensor.rank()) return PrintElement(tensor, next++, syntax);
  std::string text = "[";
  for (int64_t i = 0; i < tensor.dims()[axis]; ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ",
                    PrintLists(tensor, axis + 1, next, syntax));
  }
  return text + "]";
}

bool PrintsAsOneElement(const Tensor& tensor) {
  const int width = ByteWidth(tensor.element());
  return tensor.size() > kMaxListedEqualElements &&
         tensor.bytes() <= kMaxFilledBytes && !IsComplex(tensor.element()) &&
         std::memcmp(tensor.data(), tensor.data() + width,
                     tensor.bytes() - width) == 0;
}

std::string WithType(const Tensor& tensor, absl::string_view key,
                     absl::string_view body, Syntax syntax) {
  const std::string type = tensor.type().ToString();
  if (syntax == Syntax::kText) {
    return absl::StrCat(type, key == "base64" ? " base64 " : " ", body);
  }
  return absl::StrCat("{\"type\": \"", type, "\", \"", key, "\": ", body, "}");
}

// The lengths of the first lists at each depth.
std::vector<int64_t> DimsOfLists(const Tree& literal, const Type& type) {
  std::vector<int64_t> dims;
  const Tree* tree = &literal;
  for (; tree->kind == Tree::kList; tree = &tree->items.front()) {
    dims.push_back(static_cast<int64_t>(tree->items.size()));
    if (tree->items.empty()) return dims;
  }
  const bool ends_in_pairs =
      IsComplex(type.element) && !absl::StartsWith(tree->text, "(") &&
      std::ssize(dims) > (type.shape.is_ranked() ? type.rank() : 0);
  if (ends_in_pairs) dims.pop_back();
  return dims;
}

bool Fits(const std::vector<int64_t>& dims, const Shape& shape) {
  return !shape.is_ranked() ||
         std::equal(dims.begin(), dims.end(), shape.dims().begin(),
                    shape.dims().end(), [](int64_t size, const Index& dim) {
                      return !dim.is_constant() || dim.constant() == size;
                    });
}

// Gathers the elements, and checks that the lists are not ragged.
absl::Status Gather(const Location& within, const Tree& tree,
                    absl::Span<const int64_t> dims,
                    std::vector<const Tree*>& elements) {
  if (dims.empty()) {
    elements.push_back(&tree);
    return absl::OkStatus();
  }
  if (tree.kind != Tree::kList || std::ssize(tree.items) != dims.front()) {
    return Fault(within, tree, "the data is ragged: expected a list of ",
                 dims.front(), " items, like the first at this depth");
  }
  for (const Tree& item : tree.items) {
    GRAFT_RETURN_IF_ERROR(Gather(within, item, dims.subspan(1), elements));
  }
  return absl::OkStatus();
}

// Of "(re, im)", [re, im] or a real number.
std::vector<absl::string_view> ComplexParts(const Tree& tree) {
  std::vector<absl::string_view> parts;
  absl::string_view text = tree.text;
  if (tree.kind == Tree::kList) {
    for (const Tree& item : tree.items) parts.emplace_back(item.text);
  } else if (absl::ConsumePrefix(&text, "(") &&
             absl::ConsumeSuffix(&text, ")")) {
    parts = absl::StrSplit(text, ',');
  } else if (tree.is_leaf()) {
    parts = {tree.text, "0"};
  }
  return parts;
}

absl::Status ReadElement(const Tree& tree, Tensor& tensor, int64_t i) {
  if (!IsComplex(tensor.element())) {
    if (tree.is_leaf()) return ReadNumber(tree.text, tensor, i);
    return Invalid("expected a number, not ", tree.Describe());
  }
  const std::vector<absl::string_view> texts = ComplexParts(tree);
  if (texts.size() != 2) {
    return Invalid("a complex number has two parts, real and imaginary");
  }
  Tensor parts = PartsOf(tensor);
  GRAFT_RETURN_IF_ERROR(
      ReadNumber(absl::StripAsciiWhitespace(texts[0]), parts, 2 * i));
  return ReadNumber(absl::StripAsciiWhitespace(texts[1]), parts, 2 * i + 1);
}

absl::StatusOr<Tensor> Fill(const Tree& element, ElementType type,
                            const std::vector<int64_t>& dims) {
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes, CheckedBytes(type, dims));
  if (bytes > kMaxFilledBytes) {
    return Invalid("one number can fill at most ", kMaxFilledBytes,
                   " bytes; broadcast a scalar instead");
  }
  Tensor scalar = Tensor::IntegerScalar(type, 0);
  GRAFT_RETURN_IF_ERROR(ReadElement(element, scalar, 0));
  GRAFT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(type, dims));
  for (int64_t at = 0; at < bytes; at += scalar.bytes()) {
    std::memcpy(tensor.data() + at, scalar.data(), scalar.bytes());
  }
  return tensor;
}

absl::StatusOr<Tensor> Decode(const Tree& base64, const Type& type) {
  std::string bytes;
  if (base64.kind != Tree::kString ||
      !absl::Base64Unescape(base64.text, &bytes)) {
    return Invalid("the data is not a base64 string");
  }
  if (type.Bytes() != Index(std::ssize(bytes))) {
    return Invalid(type.ToString(), " takes ", type.Bytes().ToString(),
                   " bytes, but the data has ", bytes.size());
  }
  if (type.element == ElementType::kBool &&
      bytes.find_first_not_of(std::string{0, 1}) != std::string::npos) {
    return Invalid("each byte of a bool tensor must be 0 or 1");
  }
  const std::vector<int64_t> dims = *type.shape.StaticDims();
  return Tensor::CopyOf({type.element, dims, bytes.data()});
}

absl::StatusOr<Tensor> Located(const Location& within, const Tree& at,
                               absl::StatusOr<Tensor> tensor) {
  if (tensor.ok()) return tensor;
  return Locate(within, at, tensor.status());
}

absl::StatusOr<Tensor> ReadData(const Location& within, const Tree& data,
                                const Type& type) {
  const auto static_dims = type.shape.StaticDims();
  if (data.is_leaf() && static_dims) {
    return Located(within, data, Fill(data, type.element, *static_dims));
  }
  std::vector<int64_t> dims = DimsOfLists(data, type);
  std::vector<const Tree*> elements;
  GRAFT_RETURN_IF_ERROR(Gather(within, data, dims, elements));
  if (static_dims && type.rank() > 1 && dims.size() == 1 &&
      type.shape.NumElements() == Index(dims.front())) {
    dims = *static_dims;
  }
  if (!Fits(dims, type.shape)) {
    return Fault(within, data, "the data has the shape ",
                 Shape::Static(dims).ToString(), ", but its type is ",
                 type.ToString());
  }
  GRAFT_ASSIGN_OR_RETURN(
      Tensor tensor,
      Located(within, data, Tensor::Allocate(type.element, dims)));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Tree& element = *elements[i];
    GRAFT_RETURN_IF_ERROR(
        Locate(within, element, ReadElement(element, tensor, i)));
  }
  return tensor;
}

}  // namespace

std::string PrintLiteral(const Tensor& tensor, const Type* known,
                         Syntax syntax) {
  if (PrintsAsOneElement(tensor)) {
    return WithType(tensor, "value", PrintElement(tensor, 0, syntax), syntax);
  }
  if (tensor.size() > kMaxListedElements) {
    const absl::string_view bytes(reinterpret_cast<char*>(tensor.data()),
                                  tensor.bytes());
    return WithType(tensor, "base64", Quote(absl::Base64Escape(bytes)), syntax);
  }
  if (tensor.size() == 0) return WithType(tensor, "value", "[]", syntax);
  int64_t next = 0;
  const std::string lists = PrintLists(tensor, 0, next, syntax);
  return known != nullptr ? lists : WithType(tensor, "value", lists, syntax);
}

absl::StatusOr<Tensor> ReadLiteral(const Location& within, const Tree& literal,
                                   const Type* known) {
  if (literal.kind != Tree::kObject) {
    if (known != nullptr) return ReadData(within, literal, *known);
    return Fault(within, literal, "the data needs a type, such as f32[]");
  }
  GRAFT_RETURN_IF_ERROR(
      CheckKeys(within, literal, {"type", "value", "base64"}));
  const Tree* type_text = literal.Find("type");
  if (type_text == nullptr || literal.items.size() != 2) {
    return Fault(within, literal, "expected 'type', with 'value' or 'base64'");
  }
  GRAFT_ASSIGN_OR_RETURN(const Type type, ReadStaticType(within, *type_text));
  if (known != nullptr && (known->element != type.element ||
                           !Fits(*type.shape.StaticDims(), known->shape))) {
    return Fault(within, literal, "the data is ", type.ToString(),
                 ", but its type is ", known->ToString());
  }
  if (const Tree* value = literal.Find("value")) {
    return ReadData(within, *value, type);
  }
  return Located(within, literal, Decode(*literal.Find("base64"), type));
}

absl::StatusOr<Type> ReadStaticType(const Location& within, const Tree& type) {
  if (!type.is_leaf()) return Expected(within, type, "a type, such as f32[2]");
  absl::StatusOr<Type> result =
      ParseType(type.text, [](absl::string_view) -> absl::StatusOr<Index> {
        return Invalid("the sizes of constant data must be numbers");
      });
  if (!result.ok()) return Locate(within, type, result.status());
  if (result->is_buffer || !result->shape.StaticDims()) {
    return Expected(within, type, "a tensor type with fixed sizes");
  }
  return result;
}

}  // namespace graft::formats
