#include "graft/ir/formats/file.h"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <random>

#include "graft/ir/out_of_memory.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// Of what is read whole: a program, or data from a pipe.
constexpr int64_t kMaxFileBytes = int64_t{16} << 30;

absl::Status CheckLength(int64_t bytes, absl::string_view name) {
  if (bytes <= kMaxFileBytes) return absl::OkStatus();
  return WithContext(
      Invalid("the file is over the limit of ", kMaxFileBytes >> 30,
              " GiB; pass large tensors as inputs, in files of their own"),
      name);
}

using Writer = absl::FunctionRef<absl::Status(std::FILE*)>;

absl::Status OpenAndWrite(const std::string& path, const char* mode,
                          Writer write) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return FileError("write");
  absl::Status status = write(file);
  if (std::fclose(file) != 0) status.Update(FileError("write"));
  return status;
}

// Renaming over a symbolic link would replace the link, not its file.
std::string WithoutLinks(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(
      realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

absl::Status Replace(const std::string& path, Writer write) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return OpenAndWrite(path, "wbe", write);
  const std::string target = WithoutLinks(path);
  const std::string draft =
      absl::StrCat(target.substr(0, target.rfind('/') + 1), ".graft-",
                   std::random_device()());
  absl::Status status = OpenAndWrite(draft, "wbxe", [&](std::FILE* file) {
    if (exists) fchmod(fileno(file), old.st_mode & ACCESSPERMS);
    return write(file);
  });
  if (status.ok() && std::rename(draft.c_str(), target.c_str()) != 0) {
    status = FileError("write");
  }
  if (!status.ok()) std::remove(draft.c_str());
  return status;
}

}  // namespace

absl::Status FileError(absl::string_view action) {
  const int cause = errno;
  return absl::ErrnoToStatus(cause, absl::StrCat("cannot ", action));
}

absl::StatusOr<OpenFile> OpenForReading(const std::string& path) {
  OpenFile file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (file == nullptr) return WithContext(FileError("read"), path);
  return file;
}

absl::StatusOr<std::string> ReadStream(std::FILE* stream,
                                       absl::string_view name,
                                       StartCheck check) try {
  struct stat info {};
  const bool has_size =
      fstat(fileno(stream), &info) == 0 && S_ISREG(info.st_mode);
  const int64_t size = has_size ? info.st_size : 0;
  GRAFT_RETURN_IF_ERROR(CheckLength(size, name));
  std::string text;
  std::array<char, 1 << 16> chunk;
  while (const size_t count =
             std::fread(chunk.data(), 1, chunk.size(), stream)) {
    if (text.empty()) {
      if (check != nullptr && count == chunk.size()) {
        GRAFT_RETURN_IF_ERROR(WithContext(check({chunk.data(), count}), name));
      }
      text.reserve(size);
    }
    GRAFT_RETURN_IF_ERROR(
        CheckLength(std::ssize(text) + static_cast<int64_t>(count), name));
    text.append(chunk.data(), count);
  }
  if (std::ferror(stream)) return WithContext(FileError("read"), name);
  return text;
} catch (const std::bad_alloc&) {
  return OutOfMemory(name);
}

absl::StatusOr<std::string> ReadFile(const std::string& path,
                                     StartCheck check) {
  GRAFT_ASSIGN_OR_RETURN(const OpenFile file, OpenForReading(path));
  return ReadStream(file.get(), path, check);
}

absl::Status WriteBytes(std::FILE* stream, absl::string_view bytes) {
  if (bytes.empty() ||
      std::fwrite(bytes.data(), bytes.size(), 1, stream) == 1) {
    return absl::OkStatus();
  }
  return FileError("write");
}

absl::Status WriteFile(const std::string& path, Writer write) {
  return WithContext(Replace(path, write), path);
}

absl::Status WriteFile(const std::string& path, absl::string_view bytes) {
  return WriteFile(path,
                   [&](std::FILE* file) { return WriteBytes(file, bytes); });
}

}  // namespace graft
