// The container of a compiled file. docs/shipping.md gives its format, which
// every later release must still read.

#include "graft/backends/compiled_file.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/cpu/threads.h"
#include "graft/backends/cuda/archs.h"
#include "graft/backends/cuda/device.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/digest.h"
#include "graft/backends/toolchain.h"
#include "graft/ir/cloner.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"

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
  if (!IsCompiledFile(bytes)) {
    return Invalid("not a compiled file; `graft compile` makes one");
  }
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
    const std::vector<std::string> words = absl::StrSplit(*name, ' ');
    if (words.size() == 3 && words[0] == kCodeSection) {
      code.push_back({words[1], words[2], std::string(*contents)});
    }
  }
  return graph;
}

std::string BestCpuLevel() {
  absl::string_view best;
  for (const CpuLevel& level : CpuLevels()) {
    if (level.runs_here) best = level.name;
  }
  return std::string(best);
}

absl::StatusOr<std::vector<std::string>> ArchsOfThisMachine(Backend target) {
  std::vector<std::string> archs;
  if (target != Backend::kCuda) archs.push_back(BestCpuLevel());
  if (target == Backend::kCpu) return archs;
  if (const auto gpu = OpenCudaDevice(); gpu.ok()) {
    GRAFT_ASSIGN_OR_RETURN(archs.emplace_back(),
                           NearestCudaArch((*gpu)->arch()));
  } else if (target == Backend::kCuda) {
    archs.push_back(EmitOptions().arch);
  }
  return archs;
}

absl::StatusOr<std::vector<std::string>> ArchsOf(const SaveOptions& options) {
  if (options.target == Backend::kReference) {
    return TargetOf(options.target).status();
  }
  if (options.archs.empty()) return ArchsOfThisMachine(options.target);
  std::vector<std::string> archs;
  for (std::string arch : options.archs) {
    if (arch == kThisCpu) arch = BestCpuLevel();
    if (options.target == Backend::kCuda && FindCpuLevel(arch) != nullptr) {
      return Invalid("'", arch, "' is a CPU's, but the target is cuda");
    }
    if (options.target == Backend::kCpu &&
        CudaArch::Parse(arch).capability > 0) {
      return Invalid("'", arch, "' is a GPU's, but the target is cpu");
    }
    if (std::count(archs.begin(), archs.end(), arch) == 0) {
      archs.push_back(std::move(arch));
    }
  }
  return archs;
}

}  // namespace

absl::StatusOr<CompiledFile> CompiledFile::Parse(absl::string_view bytes,
                                                 absl::string_view name) {
  CompiledFile file;
  const absl::StatusOr<absl::string_view> graph =
      ReadSections(bytes, file.code);
  if (!graph.ok()) return WithContext(graph.status(), name);
  GRAFT_ASSIGN_OR_RETURN(file.graph, ParseEmbeddedJson(*graph, name));
  return file;
}

absl::StatusOr<std::string> CompileToBytes(const Module& module,
                                           const SaveOptions& options) {
  const DefaultFloatMode float_mode;
  GRAFT_RETURN_IF_ERROR(Verify(module));
  GRAFT_ASSIGN_OR_RETURN(const auto archs, ArchsOf(options));
  GRAFT_ASSIGN_OR_RETURN(const std::string graph, PrintJson(module));
  // A file that could not be opened must fail now, not on another machine.
  GRAFT_RETURN_IF_ERROR(ParseJson(graph, "the graph as JSON").status());
  std::string bytes(kCompiledFileStart);
  AppendNumber(kFormatVersion, bytes);
  AppendSection(kGraphSection, graph, bytes);
  const Fingerprint fingerprint = Fingerprint::Of(module);
  for (const std::string& arch : archs) {
    GRAFT_ASSIGN_OR_RETURN(const Toolchain toolchain, Toolchain::For(arch));
    GRAFT_ASSIGN_OR_RETURN(Module copy, CloneModule(module));
    GRAFT_ASSIGN_OR_RETURN(const std::string plan,
                           BuildEncodedPlan(std::move(copy), fingerprint,
                                            toolchain, AvailableThreads()));
    AppendSection(absl::StrCat(kCodeSection, " ", arch, " ", SourceDigest()),
                  plan, bytes);
  }
  bytes += Digest({bytes});
  return bytes;
}

absl::Status SaveCompiled(const Module& module, const std::string& path,
                          const SaveOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes,
                         CompileToBytes(module, options));
  return WriteFile(path, bytes);
}

absl::StatusOr<Executable> LoadCompiled(const std::string& path,
                                        const CompileOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path));
  GRAFT_ASSIGN_OR_RETURN(CompiledFile file,
                         CompiledFile::Parse(std::exchange(bytes, {}), path));
  return Compile(std::move(file), options);
}

}  // namespace graft
