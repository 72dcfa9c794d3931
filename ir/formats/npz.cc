#include "graft/ir/formats/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/npy.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;
using Member = std::unique_ptr<zip_file_t, int (*)(zip_file_t*)>;
using Source = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;

absl::Status ZipError(zip_error_t* error) {
  return Invalid(zip_error_strerror(error));
}

// ---- Reading.

absl::StatusOr<Archive> Open(const std::string& path) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP) {
    return Invalid(path, ": not an .npz archive, or a truncated one");
  }
  // The system says best why a file can't be opened.
  GRAFT_RETURN_IF_ERROR(OpenForReading(path).status());
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const absl::Status status = ZipError(&error);
  zip_error_fini(&error);
  return WithContext(status, path);
}

absl::StatusOr<int64_t> Read(zip_file_t* member, void* to, int64_t size) {
  // libzip and zlib count a single read in 32 bits.
  constexpr int64_t kMostAtOnce = 1 << 20;
  int64_t done = 0;
  while (done < size) {
    const int64_t count = zip_fread(member, static_cast<char*>(to) + done,
                                    std::min(size - done, kMostAtOnce));
    if (count < 0) return ZipError(zip_file_get_error(member));
    if (count == 0) break;
    done += count;
  }
  return done;
}

absl::StatusOr<Tensor> ReadMember(zip_t* archive, int64_t position) {
  const Member member(zip_fopen_index(archive, position, 0), zip_fclose);
  if (!member) return ZipError(zip_get_error(archive));
  GRAFT_ASSIGN_OR_RETURN(Tensor tensor, DecodeNpy([&](void* to, int64_t size) {
                           return Read(member.get(), to, size);
                         }));
  // The checksum is compared when a read meets the end.
  char beyond = 0;
  GRAFT_RETURN_IF_ERROR(Read(member.get(), &beyond, 1).status());
  return tensor;
}

// ---- Writing.

// `header` and the tensor are read when the archive is closed.
absl::Status AddMember(zip_t* archive, const NamedTensor& member,
                       std::string& header) {
  GRAFT_RETURN_IF_ERROR(CheckNpzName(member.name));
  GRAFT_ASSIGN_OR_RETURN(header, EncodeNpyHeader(member.tensor));
  const absl::Span<uint8_t> bytes = member.tensor.As<uint8_t>();
  const zip_buffer_fragment_t parts[] = {
      {reinterpret_cast<uint8_t*>(header.data()), header.size()},
      {bytes.data(), bytes.size()}};
  zip_source_t* source =
      zip_source_buffer_fragment(archive, parts, bytes.empty() ? 1 : 2, 0);
  const std::string name = member.name + ".npy";
  const int64_t position = zip_file_add(archive, name.c_str(), source, 0);
  if (position < 0) zip_source_free(source);
  // A fixed date, so that equal results give equal files.
  constexpr uint16_t kFirstOfJanuary1980 = 1 << 5 | 1;
  if (position < 0 ||
      zip_set_file_compression(archive, position, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, position, 0, kFirstOfJanuary1980, 0) != 0) {
    return ZipError(zip_get_error(archive));
  }
  return absl::OkStatus();
}

absl::StatusOr<Source> Pack(absl::Span<const NamedTensor> members) {
  Source memory(zip_source_buffer_create(nullptr, 0, 0, nullptr),
                zip_source_free);
  Archive archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr),
                  zip_discard);
  if (!archive) return absl::ResourceExhaustedError("out of memory");
  zip_source_keep(memory.get());
  std::vector<std::string> headers(members.size());
  for (size_t i = 0; i < members.size(); ++i) {
    GRAFT_RETURN_IF_ERROR(
        WithContext(AddMember(archive.get(), members[i], headers[i]),
                    absl::StrCat("member '", members[i].name, "'")));
  }
  zip_t* const closing = archive.release();
  if (zip_close(closing) == 0) return memory;
  archive.reset(closing);
  return ZipError(zip_get_error(closing));
}

absl::Status WriteArchive(absl::Span<const NamedTensor> members,
                          std::FILE* file) {
  // libzip won't write an empty archive, which is a lone end record.
  if (members.empty()) {
    return WriteBytes(file, std::string("PK\x05\x06").append(18, '\0'));
  }
  GRAFT_ASSIGN_OR_RETURN(const Source packed, Pack(members));
  zip_source_open(packed.get());
  std::array<char, 1 << 16> chunk;
  while (const int64_t count =
             zip_source_read(packed.get(), chunk.data(), chunk.size())) {
    if (count < 0) return ZipError(zip_source_error(packed.get()));
    GRAFT_RETURN_IF_ERROR(
        WriteBytes(file, {chunk.data(), static_cast<size_t>(count)}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<NamedTensor>> ReadNpz(const std::string& path) {
  GRAFT_ASSIGN_OR_RETURN(const Archive archive, Open(path));
  std::vector<NamedTensor> members;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const absl::string_view name =
        absl::NullSafeStringView(zip_get_name(archive.get(), i, 0));
    // What general archivers add.
    if (absl::EndsWith(name, "/") || absl::StartsWith(name, "__MACOSX/")) {
      continue;
    }
    const absl::StatusOr<Tensor> tensor = ReadMember(archive.get(), i);
    if (!tensor.ok()) {
      return WithContext(tensor.status(),
                         absl::StrCat(path, ": member '", name, "'"));
    }
    members.push_back({std::string(absl::StripSuffix(name, ".npy")), *tensor});
  }
  return members;
}

absl::Status CheckNpzName(absl::string_view name) {
  std::string path = absl::StrCat("/", name);
  std::replace(path.begin(), path.end(), '\\', '/');
  if (absl::StartsWith(path, "//") || absl::StrContains(path, "/../") ||
      absl::StrContains(path, '\0')) {
    return Invalid(
        "a name in an .npz archive may not start with '/', or hold '../' or "
        "NUL; rename it, or write a .safetensors file");
  }
  return absl::OkStatus();
}

absl::Status WriteNpz(const std::string& path,
                      absl::Span<const NamedTensor> members) {
  return WriteFile(
      path, [&](std::FILE* file) { return WriteArchive(members, file); });
}

}  // namespace graft
