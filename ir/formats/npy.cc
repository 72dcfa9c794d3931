#include "graft/ir/formats/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr uint32_t kMaxHeaderBytes = 1 << 20;

struct Dtype {
  ElementType element;
  absl::string_view descr;
  absl::string_view python_name;
};

constexpr Dtype kDtypes[] = {
    {ElementType::kBool, "|b1", "np.bool_"},
    {ElementType::kI8, "|i1", "np.int8"},
    {ElementType::kI16, "<i2", "np.int16"},
    {ElementType::kI32, "<i4", "np.int32"},
    {ElementType::kI64, "<i8", "np.int64"},
    {ElementType::kU8, "|u1", "np.uint8"},
    {ElementType::kU16, "<u2", "np.uint16"},
    {ElementType::kU32, "<u4", "np.uint32"},
    {ElementType::kU64, "<u8", "np.uint64"},
    {ElementType::kF16, "<f2", "np.float16"},
    {ElementType::kBF16, "<V2", "ml_dtypes.bfloat16"},
    {ElementType::kF32, "<f4", "np.float32"},
    {ElementType::kF64, "<f8", "np.float64"},
    {ElementType::kC64, "<c8", "np.complex64"},
    {ElementType::kC128, "<c16", "np.complex128"},
};

const Dtype* FindDtype(ElementType element) {
  for (const Dtype& dtype : kDtypes) {
    if (dtype.element == element) return &dtype;
  }
  return nullptr;
}

// ---- The header, a Python dictionary.

struct Header {
  ElementType element = ElementType::kF32;
  bool is_big_endian = false;
  bool is_fortran_order = false;
  std::vector<int64_t> dims;
};

absl::Status BadEntry(absl::string_view key) {
  return Invalid("the .npy header has no valid '", key, "'");
}

// The text from the value of `key` on; empty if there is none.
absl::string_view ValueOf(absl::string_view header, absl::string_view key) {
  const size_t colon = header.find(':', header.find(absl::StrCat(key, "'")));
  if (colon == absl::string_view::npos) return "";
  return absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
}

std::optional<absl::string_view> Enclosed(absl::string_view text, char open,
                                          char close) {
  const size_t end = text.find(close, 1);
  if (end == absl::string_view::npos || text[0] != open) return std::nullopt;
  return text.substr(1, end - 1);
}

absl::Status ParseDescr(absl::string_view value, Header& header) {
  if (absl::StartsWith(value, "[")) {
    return Invalid(
        "structured arrays are not supported; save each field alone");
  }
  const std::optional<absl::string_view> descr = Enclosed(value, '\'', '\'');
  if (!descr || descr->empty()) return BadEntry("descr");
  header.is_big_endian = descr->front() == '>';
  const absl::string_view code =
      descr->substr(absl::StrContains("<>|=", descr->front()) ? 1 : 0);
  for (const Dtype& dtype : kDtypes) {
    if (dtype.descr.substr(1) != code) continue;
    header.element = dtype.element;
    return absl::OkStatus();
  }
  return Invalid("the dtype '", absl::CHexEscape(*descr), "'",
                 code == "O" ? " (Python objects)" : "",
                 " is not supported; convert the array to a numeric type, as "
                 "with astype(np.float32)");
}

absl::Status ParseShape(absl::string_view value, Header& header) {
  const std::optional<absl::string_view> tuple = Enclosed(value, '(', ')');
  if (!tuple) return BadEntry("shape");
  for (absl::string_view dim :
       absl::StrSplit(*tuple, ',', absl::SkipWhitespace())) {
    // Python 2 wrote long integers as 3L.
    if (!absl::SimpleAtoi(absl::StripSuffix(dim, "L"),
                          &header.dims.emplace_back())) {
      return BadEntry("shape");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Header> ParseHeader(std::string text) {
  std::replace(text.begin(), text.end(), '"', '\'');
  Header header;
  GRAFT_RETURN_IF_ERROR(ParseDescr(ValueOf(text, "descr"), header));
  GRAFT_RETURN_IF_ERROR(ParseShape(ValueOf(text, "shape"), header));
  const absl::string_view order = ValueOf(text, "fortran_order");
  header.is_fortran_order = absl::StartsWith(order, "True");
  if (!header.is_fortran_order && !absl::StartsWith(order, "False")) {
    return BadEntry("fortran_order");
  }
  return header;
}

absl::Status ReadPart(ByteSource source, absl::string_view part, void* to,
                      int64_t size) {
  if (size == 0) return absl::OkStatus();
  GRAFT_ASSIGN_OR_RETURN(const int64_t count, source(to, size));
  if (count == size) return absl::OkStatus();
  return Invalid("the file is truncated: its ", part, " has ", count, " of ",
                 size, " bytes");
}

absl::StatusOr<Header> ReadHeader(ByteSource source) {
  std::string magic(kMagic.size(), '\0');
  GRAFT_RETURN_IF_ERROR(source(magic.data(), std::ssize(magic)).status());
  if (absl::StartsWith(magic, "PK")) {
    return Invalid("this is an .npz archive, not an .npy file");
  }
  if (magic != kMagic) {
    return Invalid("not an .npy file; write it with np.save");
  }
  uint8_t version[2];
  GRAFT_RETURN_IF_ERROR(ReadPart(source, "version", version, 2));
  if (version[0] < 1 || version[0] > 3) {
    return Invalid("version ", int{version[0]},
                   " of the .npy format is unknown");
  }
  uint32_t length = 0;
  GRAFT_RETURN_IF_ERROR(
      ReadPart(source, "header length", &length, version[0] == 1 ? 2 : 4));
  if (length > kMaxHeaderBytes) return Invalid("the .npy header is too long");
  std::string text(length, '\0');
  GRAFT_RETURN_IF_ERROR(ReadPart(source, "header", text.data(), length));
  return ParseHeader(std::move(text));
}

// ---- The elements.

void SwapBytes(const Tensor& tensor) {
  const int width = ByteWidth(RealPartOf(tensor.element()));
  std::byte* const end = tensor.data() + tensor.bytes();
  for (std::byte* part = tensor.data(); part != end; part += width) {
    std::reverse(part, part + width);
  }
}

// Takes the last axis a few columns at a time, so that both sides stay cached.
absl::StatusOr<Tensor> FromFortranOrder(const Tensor& from) {
  constexpr int64_t kTile = 16;
  const std::vector<int64_t>& dims = from.dims();
  GRAFT_ASSIGN_OR_RETURN(Tensor to, Tensor::Allocate(from.element(), dims));
  const int64_t width = ByteWidth(from.element());
  const int64_t columns = dims.back();
  const int64_t rows = from.size() / columns;
  for (int64_t first = 0; first < columns; first += kTile) {
    const int64_t end = std::min(first + kTile, columns);
    for (int64_t from_row = 0; from_row < rows; ++from_row) {
      int64_t to_row = 0;
      int64_t rest = from_row;
      for (size_t axis = 0; axis + 1 < dims.size(); ++axis) {
        to_row = to_row * dims[axis] + rest % dims[axis];
        rest /= dims[axis];
      }
      for (int64_t column = first; column < end; ++column) {
        std::memcpy(to.data() + (to_row * columns + column) * width,
                    from.data() + (column * rows + from_row) * width, width);
      }
    }
  }
  return to;
}

}  // namespace

absl::string_view NumPyNameOf(ElementType element) {
  const Dtype* dtype = FindDtype(element);
  return dtype ? dtype->python_name : "";
}

absl::StatusOr<Tensor> DecodeNpy(ByteSource source) {
  GRAFT_ASSIGN_OR_RETURN(const Header header, ReadHeader(source));
  GRAFT_ASSIGN_OR_RETURN(Tensor tensor,
                         Tensor::Allocate(header.element, header.dims));
  GRAFT_RETURN_IF_ERROR(
      ReadPart(source, "data", tensor.data(), tensor.bytes()));
  if (header.is_big_endian) SwapBytes(tensor);
  if (header.element == ElementType::kBool) {
    for (uint8_t& byte : tensor.As<uint8_t>()) byte = byte != 0;
  }
  if (header.is_fortran_order && tensor.rank() > 1 && tensor.size() > 1) {
    return FromFortranOrder(tensor);
  }
  return tensor;
}

// Version 1 is enough, since the rank is limited.
absl::StatusOr<std::string> EncodeNpyHeader(const Tensor& tensor) {
  const Dtype* dtype = FindDtype(tensor.element());
  if (dtype == nullptr) {
    return Invalid("NumPy has no type for ", NameOf(tensor.element()));
  }
  std::string text = absl::StrCat("{'descr': '", dtype->descr,
                                  "', 'fortran_order': False, 'shape': (",
                                  absl::StrJoin(tensor.dims(), ", "),
                                  tensor.rank() == 1 ? "," : "", "), }");
  constexpr size_t kAlignment = 64;
  const size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ');
  text += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()),
                                          static_cast<char>(text.size() >> 8)};
  return absl::StrCat(kMagic, version_and_length, text);
}

absl::StatusOr<Tensor> ReadNpy(const std::string& path) {
  GRAFT_ASSIGN_OR_RETURN(const OpenFile file, OpenForReading(path));
  absl::StatusOr<Tensor> tensor =
      DecodeNpy([&](void* to, int64_t size) -> absl::StatusOr<int64_t> {
        const size_t count = std::fread(to, 1, size, file.get());
        if (std::ferror(file.get())) return FileError("read");
        return static_cast<int64_t>(count);
      });
  if (!tensor.ok()) return WithContext(tensor.status(), path);
  return tensor;
}

absl::Status WriteNpy(const std::string& path, const Tensor& tensor) {
  return WriteFile(path, [&](std::FILE* file) -> absl::Status {
    GRAFT_ASSIGN_OR_RETURN(const std::string header, EncodeNpyHeader(tensor));
    GRAFT_RETURN_IF_ERROR(WriteBytes(file, header));
    const absl::Span<char> bytes = tensor.As<char>();
    return WriteBytes(file, {bytes.data(), bytes.size()});
  });
}

}  // namespace graft
