#include "graft/ir/formats/safetensors.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "graft/ir/formats/common/names.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json/document.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

using formats::Excerpt;
using formats::Tree;

// Enough for 100,000 tensors. A parsed header can take 50 times its size.
constexpr uint64_t kMaxHeaderBytes = 16 << 20;
constexpr absl::string_view kMetadataKey = "__metadata__";

// Empty for the types that the format lacks.
std::string DtypeOf(ElementType element) {
  return ByteWidth(element) > 8 ? "" : absl::AsciiStrToUpper(NameOf(element));
}

// The positions 0 to count - 1, in a stable order by `key`.
template <typename Key>
std::vector<size_t> SortedPositions(size_t count, const Key& key) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return key(a) < key(b); });
  return order;
}

std::string Describe(absl::string_view name) {
  return absl::StrCat("tensor '", Excerpt(name), "'");
}

// ---- Reading.

struct Entry {
  std::string name;
  ElementType element = ElementType::kF32;
  std::vector<int64_t> dims = {};
  int64_t begin = 0;
  int64_t end = 0;
};

absl::StatusOr<ElementType> ElementOf(const Tree& entry) {
  const Tree* dtype = entry.Find("dtype");
  if (dtype == nullptr || dtype->text.empty()) {
    return Invalid("it has no 'dtype'");
  }
  for (int i = 0; i < kNumElementTypes; ++i) {
    const auto element = static_cast<ElementType>(i);
    if (DtypeOf(element) == dtype->text) return element;
  }
  return Invalid("the dtype '", Excerpt(dtype->text),
                 "' is not supported; convert it to BF16, F16 or F32");
}

absl::StatusOr<std::vector<int64_t>> Counts(const Tree& entry,
                                            absl::string_view key) {
  const Tree* list = entry.Find(key);
  bool is_valid = list != nullptr && list->kind == Tree::kList;
  std::vector<int64_t> counts;
  for (size_t i = 0; is_valid && i < list->items.size(); ++i) {
    is_valid = list->items[i].kind == Tree::kWord &&
               absl::SimpleAtoi(list->items[i].text, &counts.emplace_back()) &&
               counts.back() >= 0;
  }
  if (is_valid) return counts;
  return Invalid("its '", key, "' is not a list of sizes");
}

absl::Status ParseEntry(const Tree& tree, Entry& entry) {
  GRAFT_ASSIGN_OR_RETURN(entry.element, ElementOf(tree));
  GRAFT_ASSIGN_OR_RETURN(entry.dims, Counts(tree, "shape"));
  GRAFT_ASSIGN_OR_RETURN(const auto offsets, Counts(tree, "data_offsets"));
  GRAFT_ASSIGN_OR_RETURN(const int64_t bytes,
                         CheckedBytes(entry.element, entry.dims));
  if (offsets.size() != 2 || offsets[1] - offsets[0] != bytes) {
    return Invalid("its 'data_offsets' do not span the ", bytes,
                   " bytes of its shape");
  }
  entry.begin = offsets[0];
  entry.end = offsets[1];
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Entry>> ParseHeader(absl::string_view text) {
  GRAFT_ASSIGN_OR_RETURN(const Tree header,
                         formats::ParseJsonDocument(text, "its header"));
  if (header.kind != Tree::kObject) {
    return Invalid("its header is not a JSON object");
  }
  std::vector<Entry> entries;
  absl::flat_hash_set<absl::string_view> names;
  for (const Tree& item : header.items) {
    if (item.key == kMetadataKey) continue;
    GRAFT_RETURN_IF_ERROR(WithContext(
        names.insert(item.key).second
            ? ParseEntry(item, entries.emplace_back(Entry{item.key}))
            : Invalid("the name is used twice"),
        Describe(item.key)));
  }
  return entries;
}

absl::Status ReadBytes(std::FILE* file, void* to, size_t size) {
  if (size == 0 || std::fread(to, size, 1, file) == 1) return absl::OkStatus();
  return std::ferror(file) ? FileError("read")
                           : Invalid("the file is truncated");
}

// The format allows no gaps and no overlaps, so a file never takes more memory
// than its size. `order` sorts the entries by their offsets.
absl::Status CheckLayout(const std::vector<Entry>& entries,
                         const std::vector<size_t>& order, int64_t data_bytes) {
  int64_t reached = 0;
  for (const size_t i : order) {
    if (entries[i].begin != reached) {
      return Invalid(Describe(entries[i].name), " starts at byte ",
                     entries[i].begin, ", but the data before it ends at ",
                     reached);
    }
    reached = entries[i].end;
  }
  if (reached == data_bytes) return absl::OkStatus();
  return Invalid(reached > data_bytes ? "the file is truncated: " : "",
                 "its header lists ", reached, " bytes of data, but it has ",
                 data_bytes);
}

absl::StatusOr<std::vector<NamedTensor>> Decode(std::FILE* file) {
  if (fseeko(file, 0, SEEK_END) != 0) return FileError("seek");
  const int64_t file_bytes = ftello(file);
  if (fseeko(file, 0, SEEK_SET) != 0) return FileError("seek");
  uint64_t length = 0;
  GRAFT_RETURN_IF_ERROR(ReadBytes(file, &length, sizeof length));
  const int64_t rest = file_bytes - static_cast<int64_t>(sizeof length);
  if (std::cmp_greater(length, rest)) {
    return Invalid("not a .safetensors file, or a truncated one");
  }
  if (length > kMaxHeaderBytes) {
    return Invalid("its header has over ", kMaxHeaderBytes >> 20, " MiB");
  }
  std::string text(length, '\0');
  GRAFT_RETURN_IF_ERROR(ReadBytes(file, text.data(), length));
  GRAFT_ASSIGN_OR_RETURN(const std::vector<Entry> entries, ParseHeader(text));
  const std::vector<size_t> order = SortedPositions(
      entries.size(),
      [&](size_t i) { return std::pair(entries[i].begin, entries[i].end); });
  GRAFT_RETURN_IF_ERROR(CheckLayout(entries, order, rest - std::ssize(text)));

  std::vector<NamedTensor> members(entries.size());
  for (const size_t i : order) {
    GRAFT_ASSIGN_OR_RETURN(
        const Tensor tensor,
        Tensor::Allocate(entries[i].element, entries[i].dims));
    GRAFT_RETURN_IF_ERROR(ReadBytes(file, tensor.data(), tensor.bytes()));
    if (tensor.element() == ElementType::kBool) {
      for (uint8_t& byte : tensor.As<uint8_t>()) byte = byte != 0;
    }
    members[i] = {entries[i].name, tensor};
  }
  return members;
}

// ---- Writing.

// With its length before it. `order` is that of the members' data.
absl::StatusOr<std::string> EncodeHeader(absl::Span<const NamedTensor> members,
                                         const std::vector<size_t>& order) {
  std::vector<std::string> items(members.size());
  absl::flat_hash_set<absl::string_view> names = {kMetadataKey};
  int64_t offset = 0;
  for (const size_t i : order) {
    const auto& [name, tensor] = members[i];
    const std::string dtype = DtypeOf(tensor.element());
    if (dtype.empty()) {
      return Invalid(Describe(name), ": the format has no type for ",
                     NameOf(tensor.element()), "; write an .npz file");
    }
    if (!names.insert(name).second) {
      return Invalid(Describe(name), ": the name is taken");
    }
    items[i] = absl::StrCat(formats::Quote(name), R"(:{"dtype":")", dtype,
                            R"(","shape":[)", absl::StrJoin(tensor.dims(), ","),
                            R"(],"data_offsets":[)", offset, ",",
                            offset + tensor.bytes(), "]}");
    offset += tensor.bytes();
  }
  std::string text = absl::StrCat("{", absl::StrJoin(items, ","), "}");
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();
  return text.insert(0, reinterpret_cast<const char*>(&length), sizeof length);
}

absl::Status Encode(absl::Span<const NamedTensor> members, std::FILE* file) {
  // With the widest first, each tensor is aligned for a reader that maps it.
  const std::vector<size_t> order = SortedPositions(
      members.size(),
      [&](size_t i) { return -ByteWidth(members[i].tensor.element()); });
  GRAFT_ASSIGN_OR_RETURN(const std::string header,
                         EncodeHeader(members, order));
  GRAFT_RETURN_IF_ERROR(WriteBytes(file, header));
  for (const size_t i : order) {
    const absl::Span<char> bytes = members[i].tensor.As<char>();
    GRAFT_RETURN_IF_ERROR(WriteBytes(file, {bytes.data(), bytes.size()}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<NamedTensor>> ReadSafetensors(
    const std::string& path) {
  GRAFT_ASSIGN_OR_RETURN(const OpenFile file, OpenForReading(path));
  absl::StatusOr<std::vector<NamedTensor>> members = Decode(file.get());
  if (!members.ok()) return WithContext(members.status(), path);
  return members;
}

absl::Status WriteSafetensors(const std::string& path,
                              absl::Span<const NamedTensor> members) {
  return WriteFile(path,
                   [&](std::FILE* file) { return Encode(members, file); });
}

}  // namespace graft
