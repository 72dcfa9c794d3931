#include "graft/backends/kernel_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graft/backends/file_descriptor.h"
#include "graft/ir/status.h"

// An entry is a file named by its key's digest. It holds the digest of that
// name and the binary, then the binary. All access goes through one descriptor
// of the folder, so that the folder that was checked is the one that is used.

namespace graft {
namespace {

constexpr size_t kDigestLength = 32;
// Entries with one first digit are trimmed together, to keep the scan short.
constexpr int64_t kMaxShardBytes = kMaxKernelCacheBytes / 16;

std::string Digest(absl::Span<const absl::string_view> parts) {
  // Hashing the hashes keeps the boundaries between parts.
  std::vector<XXH128_hash_t> hashes;
  for (absl::string_view part : parts) {
    hashes.push_back(XXH3_128bits(part.data(), part.size()));
  }
  const XXH128_hash_t hash =
      XXH3_128bits(hashes.data(), hashes.size() * sizeof(XXH128_hash_t));
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

std::filesystem::path CacheRoot() {
  auto variable = [](const char* name) -> std::filesystem::path {
    const char* value = secure_getenv(name);
    return value != nullptr ? value : "";
  };
  if (auto own = variable("GRAFT_CACHE_DIR"); !own.empty()) return own;
  if (auto xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) {
    return xdg / "graft";
  }
  const auto home = variable("HOME");
  return home.empty() ? home : home / ".cache" / "graft";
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
  const std::filesystem::path root = CacheRoot();
  if (root.empty()) return FileDescriptor();
  std::error_code ignored;
  std::filesystem::create_directories(root, ignored);
  const std::filesystem::path folder = root / "kernels";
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

// Drafts that a killed process left behind age out with the entries.
void TrimShard(int folder, char first_digit) {
  struct Entry {
    std::string name;
    time_t used;
    int64_t bytes;
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(
      fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC)), closedir);
  if (listing == nullptr) return;
  std::vector<Entry> entries;
  while (const dirent* item = readdir(listing.get())) {
    const std::string name = item->d_name;
    struct stat info = {};
    if (name[0] == first_digit &&
        name.substr(0, name.find_first_not_of("0123456789abcdef")).size() ==
            kDigestLength &&
        fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) {
      entries.push_back({name, info.st_mtime, info.st_size});
    }
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.used > b.used; });
  int64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > kMaxShardBytes) unlinkat(folder, entry.name.c_str(), 0);
  }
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
  WriteEntry(folder.number(), name, binary);
  TrimShard(folder.number(), name[0]);
  return binary;
}

}  // namespace graft
