#include "graft/backends/kernel_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "graft/backends/digest.h"
#include "graft/backends/file_descriptor.h"
#include "graft/ir/status.h"

// An entry is a file named by its key's digest. It holds the digest of that
// name and the binary, then the binary. All access goes through one descriptor
// of the folder, so that the folder that was checked is the one that is used.

namespace graft {
namespace {

// Entries with one first digit are trimmed together, to keep the scan short.
constexpr int64_t kMaxShardBytes = kMaxKernelCacheBytes / 16;

// Empty if no variable says where it is.
std::filesystem::path CacheFolder() {
  auto variable = [](const char* name) -> std::filesystem::path {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
  };
  if (auto own = variable("GRAFT_CACHE_DIR"); !own.empty()) {
    return own / "kernels";
  }
  if (auto xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) {
    return xdg / "graft/kernels";
  }
  const auto home = variable("HOME");
  return home.empty() ? home : home / ".cache/graft/kernels";
}

// Opens it only if it is of that kind and no other user can write to it.
FileDescriptor OpenPrivate(int folder, const char* name, mode_t kind) {
  FileDescriptor file(
      openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat info = {};
  if (fstat(file.number(), &info) == 0 && (info.st_mode & S_IFMT) == kind &&
      info.st_uid == geteuid() && (info.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    return file;
  }
  return FileDescriptor();
}

FileDescriptor OpenCacheFolder() {
  const std::filesystem::path folder = CacheFolder();
  if (folder.empty()) return FileDescriptor();
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  return OpenPrivate(AT_FDCWD, folder.c_str(), S_IFDIR);
}

std::optional<std::string> ReadEntry(int folder, const std::string& name) {
  const FileDescriptor file = OpenPrivate(folder, name.c_str(), S_IFREG);
  const std::optional<std::string> entry = file.ReadAll();
  if (!entry || entry->size() < kDigestLength) return std::nullopt;
  std::string binary = entry->substr(kDigestLength);
  if (!entry->starts_with(Digest({name, binary}))) return std::nullopt;
  futimens(file.number(), nullptr);  // Marks it as lately used.
  return binary;
}

// Readers see the whole entry or none of it.
void WriteEntry(int folder, const std::string& name, absl::string_view binary) {
  const std::string draft = absl::StrCat(name, ".", std::random_device()());
  const FileDescriptor file(openat(folder, draft.c_str(),
                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                   S_IRUSR | S_IWUSR));
  if (!file) return;
  if (!file.WriteAll(absl::StrCat(Digest({name, binary}), binary)) ||
      renameat(folder, draft.c_str(), folder, name.c_str()) != 0) {
    unlinkat(folder, draft.c_str(), 0);
  }
}

struct Entry {
  std::string name;
  time_t used;
  int64_t bytes;
};

// Drafts that a killed process left behind count too, and so age out.
std::vector<Entry> ListEntries(int folder, absl::string_view prefix = "") {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC)), closedir);
  std::vector<Entry> entries;
  if (listing == nullptr) return entries;
  while (const dirent* item = readdir(listing.get())) {
    const absl::string_view name = item->d_name;
    struct stat info = {};
    if (absl::StartsWith(name, prefix) &&
        name.substr(0, name.find_first_not_of("0123456789abcdef")).size() ==
            kDigestLength &&
        fstatat(folder, item->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({std::string(name), info.st_mtime, info.st_size});
    }
  }
  return entries;
}

void TrimShard(int folder, absl::string_view first_digit) {
  std::vector<Entry> entries = ListEntries(folder, first_digit);
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.used > b.used; });
  int64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > kMaxShardBytes) unlinkat(folder, entry.name.c_str(), 0);
  }
}

absl::Status Unusable() {
  if (CacheFolder().empty()) {
    return absl::FailedPreconditionError(
        "nothing is cached, for want of a home folder; set GRAFT_CACHE_DIR");
  }
  return absl::FailedPreconditionError(absl::StrCat(
      CacheFolder().string(),
      ": nothing is cached, because this must be a folder, not a link, that "
      "you own and no one else can write to; mend it or set GRAFT_CACHE_DIR"));
}

}  // namespace

absl::StatusOr<std::string> CachedCompile(
    absl::Span<const absl::string_view> key_parts,
    absl::FunctionRef<absl::StatusOr<std::string>()> compile) {
  const FileDescriptor folder = OpenCacheFolder();
  if (!folder) return compile();
  const std::string name = Digest(key_parts);
  if (std::optional<std::string> binary = ReadEntry(folder.number(), name)) {
    return *std::move(binary);
  }
  GRAFT_ASSIGN_OR_RETURN(std::string binary, compile());
  // A larger one would push out its whole shard, and then itself.
  if (std::ssize(binary) + int64_t{kDigestLength} <= kMaxShardBytes) {
    WriteEntry(folder.number(), name, binary);
    TrimShard(folder.number(), name.substr(0, 1));
  }
  return binary;
}

absl::StatusOr<CacheUsage> MeasureKernelCache() {
  const FileDescriptor folder = OpenCacheFolder();
  if (!folder) return Unusable();
  CacheUsage usage = {.folder = CacheFolder()};
  for (const Entry& entry : ListEntries(folder.number())) {
    ++usage.entries;
    usage.bytes += entry.bytes;
  }
  return usage;
}

absl::Status ClearKernelCache() {
  const FileDescriptor folder = OpenCacheFolder();
  if (!folder) return Unusable();
  for (const Entry& entry : ListEntries(folder.number())) {
    // Another process may have been quicker.
    if (unlinkat(folder.number(), entry.name.c_str(), 0) != 0 &&
        errno != ENOENT) {
      const absl::Status cause = absl::ErrnoToStatus(errno, "cannot remove");
      return WithContext(cause, (CacheFolder() / entry.name).string());
    }
  }
  return absl::OkStatus();
}

}  // namespace graft
