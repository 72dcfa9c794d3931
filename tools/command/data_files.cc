#include "tools/command/data_files.h"

#include <cstdio>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/npy.h"
#include "graft/ir/formats/npz.h"
#include "graft/ir/formats/safetensors.h"
#include "graft/ir/status.h"
#include "tools/command/io.h"

namespace graft::command {
namespace {

enum class Format : uint8_t { kNpy, kNpz, kSafetensors };

Format FormatOfPath(absl::string_view path, Format otherwise = Format::kNpz) {
  if (absl::EndsWithIgnoreCase(path, ".npy")) return Format::kNpy;
  if (absl::EndsWithIgnoreCase(path, ".npz")) return Format::kNpz;
  return absl::EndsWithIgnoreCase(path, ".safetensors") ? Format::kSafetensors
                                                        : otherwise;
}

absl::StatusOr<Format> FormatOfContent(absl::string_view bytes) {
  if (absl::StartsWith(bytes, "\x93NUMPY")) return Format::kNpy;
  if (bytes.size() > 8 && bytes[8] == '{') return Format::kSafetensors;
  if (absl::StartsWith(bytes, "PK")) return Format::kNpz;
  return Invalid("this is not .npy, .npz or .safetensors data");
}

absl::Status CheckDataStart(absl::string_view start) {
  return FormatOfContent(start).status();
}

absl::StatusOr<Data> Read(const std::string& path, Format format) {
  if (format == Format::kNpy) return ReadNpy(path);
  return format == Format::kNpz ? ReadNpz(path) : ReadSafetensors(path);
}

// The readers of archives seek, so they get a temporary file.
absl::StatusOr<Data> ReadPipe(const std::string& pipe) {
  const std::string name = pipe == "-" ? "<stdin>" : pipe;
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes,
                         ReadWhole(pipe, CheckDataStart));
  const absl::StatusOr<Format> format = FormatOfContent(bytes);
  if (!format.ok()) return WithContext(format.status(), name);
  const OpenFile copy(std::tmpfile(), std::fclose);
  if (!copy || !WriteBytes(copy.get(), bytes).ok() ||
      std::fflush(copy.get()) != 0) {
    return WithContext(FileError("copy it to a temporary file"), name);
  }
  const std::string path = absl::StrCat("/proc/self/fd/", fileno(copy.get()));
  absl::StatusOr<Data> data = Read(path, *format);
  if (data.ok()) return data;
  return Invalid(absl::StrReplaceAll(data.status().message(), {{path, name}}));
}

}  // namespace

absl::StatusOr<Data> ReadData(const std::string& path, bool expects_array) {
  const Format format =
      FormatOfPath(path, expects_array ? Format::kNpy : Format::kNpz);
  std::error_code ignored;
  const bool must_copy =
      path == "-" ||
      (format != Format::kNpy && std::filesystem::is_fifo(path, ignored));
  return must_copy ? ReadPipe(path) : Read(path, format);
}

absl::Status CheckDataPath(const std::string& path,
                           absl::Span<const Port> outputs) {
  if (path == "-") {
    return Invalid("standard output carries text; give --output a file");
  }
  if (FormatOfPath(path) == Format::kNpy && outputs.size() != 1) {
    return Invalid(path, ": an .npy file holds one array, but there are ",
                   outputs.size(), " results; write an .npz file");
  }
  if (path.empty() || FormatOfPath(path) != Format::kNpz)
    return absl::OkStatus();
  for (const Port& output : outputs) {
    GRAFT_RETURN_IF_ERROR(
        WithContext(CheckNpzName(output.name),
                    absl::StrCat(path, ": the result '", output.name, "'")));
  }
  return absl::OkStatus();
}

absl::Status WriteData(const std::string& path, absl::Span<const Port> outputs,
                       absl::Span<const Tensor> results) {
  if (FormatOfPath(path) == Format::kNpy) return WriteNpy(path, results[0]);
  std::vector<NamedTensor> members;
  members.reserve(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    members.push_back({outputs[i].name, results[i]});
  }
  return WriteArchive(path, members);
}

absl::Status CheckArchivePath(const std::string& path) {
  if (path != "-" && FormatOfPath(path) != Format::kNpy)
    return absl::OkStatus();
  return Invalid("'", path,
                 "' can't hold an archive; name an .npz or .safetensors file");
}

absl::Status WriteArchive(const std::string& path,
                          absl::Span<const NamedTensor> members) {
  return FormatOfPath(path) == Format::kNpz ? WriteNpz(path, members)
                                            : WriteSafetensors(path, members);
}

}  // namespace graft::command
