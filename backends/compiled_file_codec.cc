#include "graft/backends/compiled_file_codec.h"

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "graft/backends/digest.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/out_of_memory.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

constexpr uint64_t kFormatVersion = 1;
constexpr size_t kNumberBytes = 8;
constexpr absl::string_view kGraphSection = "graph";
constexpr absl::string_view kCodeSection = "code";

void AppendNumber(uint64_t number, std::string& bytes) {
  for (size_t i = 0; i < kNumberBytes; ++i) {
    bytes += static_cast<char>(number >> 8 * i);
  }
}

void AppendSection(absl::string_view name, absl::string_view contents,
                   std::string& bytes) {
  for (const absl::string_view part : {name, contents}) {
    AppendNumber(part.size(), bytes);
    absl::StrAppend(&bytes, part);
  }
}

std::optional<uint64_t> TakeNumber(absl::string_view& bytes) {
  if (bytes.size() < kNumberBytes) return std::nullopt;
  uint64_t number = 0;
  for (size_t i = 0; i < kNumberBytes; ++i) {
    number |= uint64_t{static_cast<uint8_t>(bytes[i])} << 8 * i;
  }
  bytes.remove_prefix(kNumberBytes);
  return number;
}

std::optional<absl::string_view> TakePart(absl::string_view& bytes) {
  const std::optional<uint64_t> length = TakeNumber(bytes);
  if (!length || *length > bytes.size()) return std::nullopt;
  const absl::string_view part = bytes.substr(0, *length);
  bytes.remove_prefix(*length);
  return part;
}

absl::Status Damaged() {
  return absl::DataLossError(
      "the compiled file is damaged or cut short; copy it again, or compile "
      "the program again");
}

// Checks what is around the sections, and returns them.
absl::StatusOr<absl::string_view> SectionsOf(absl::string_view bytes) {
  GRAFT_RETURN_IF_ERROR(CheckCompiledFileStart(bytes));
  if (bytes.size() < kCompiledFileStart.size() + kDigestLength) {
    return Damaged();
  }
  absl::string_view body = bytes.substr(0, bytes.size() - kDigestLength);
  if (!absl::EndsWith(bytes, Digest({body}))) return Damaged();
  body.remove_prefix(kCompiledFileStart.size());
  const std::optional<uint64_t> version = TakeNumber(body);
  if (!version) return Damaged();
  if (*version == kFormatVersion) return body;
  return absl::FailedPreconditionError(absl::StrCat(
      "the compiled file has format ", *version, ", but this Graft reads only ",
      kFormatVersion, "; use a later Graft"));
}

// Returns the graph's text.
absl::StatusOr<absl::string_view> ReadSections(
    absl::string_view bytes, std::vector<CompiledFile::Code>& code) {
  GRAFT_ASSIGN_OR_RETURN(absl::string_view rest, SectionsOf(bytes));
  absl::StatusOr<absl::string_view> graph = Damaged();
  while (!rest.empty()) {
    const std::optional<absl::string_view> name = TakePart(rest);
    const std::optional<absl::string_view> contents = TakePart(rest);
    if (!name || !contents) return Damaged();
    if (*name == kGraphSection) graph = *contents;
    const std::vector<std::string> words =
        absl::StrSplit(*name, absl::MaxSplits(' ', 3));
    if (words.size() == 3 && words[0] == kCodeSection) {
      code.push_back({words[1], words[2], std::string(*contents)});
    }
  }
  return graph;
}

}  // namespace

std::string EncodeCompiledFile(absl::string_view graph,
                               absl::Span<const CompiledFile::Code> code) {
  std::string bytes(kCompiledFileStart);
  AppendNumber(kFormatVersion, bytes);
  AppendSection(kGraphSection, graph, bytes);
  for (const auto& [arch, made_by, plan] : code) {
    AppendSection(absl::StrCat(kCodeSection, " ", arch, " ", made_by), plan,
                  bytes);
  }
  bytes += Digest({bytes});
  return bytes;
}

absl::Status CheckCompiledFileStart(absl::string_view start) {
  if (IsCompiledFile(start)) return absl::OkStatus();
  return Invalid("not a compiled file; `graft compile` makes one");
}

absl::StatusOr<CompiledFile> CompiledFile::Parse(absl::string_view bytes,
                                                 absl::string_view name) try {
  CompiledFile file;
  const absl::StatusOr<absl::string_view> graph =
      ReadSections(bytes, file.code);
  if (!graph.ok()) return WithContext(graph.status(), name);
  GRAFT_ASSIGN_OR_RETURN(file.graph, ParseEmbeddedJson(*graph, name));
  return file;
} catch (const std::bad_alloc&) {
  return OutOfMemory(name);
}

}  // namespace graft
