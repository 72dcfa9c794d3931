#include "graft/backends/shared_library.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

#include "graft/backends/file_descriptor.h"

namespace graft {
namespace {

// dlopen takes a path that it has seen for the library that it loaded then, and
// descriptor numbers are reused. So each path spells a serial number in steps
// that lead nowhere, and no descriptor need stay open.
std::string UnusedPathTo(const FileDescriptor& file) {
  static std::atomic<uint64_t> serial = 1;
  std::string path = "/proc/self/fd/";
  for (uint64_t bits = serial++; bits != 0; bits /= 2) {
    path += bits % 2 == 1 ? "./" : "/";
  }
  return absl::StrCat(path, file.number());
}

}  // namespace

SharedLibrary::SharedLibrary(void* handle) : handle_(handle, dlclose) {}

absl::StatusOr<SharedLibrary> SharedLibrary::Open(
    const std::string& name_or_path) {
  void* handle = dlopen(name_or_path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return absl::NotFoundError(dlerror());
  return SharedLibrary(handle);
}

absl::StatusOr<SharedLibrary> SharedLibrary::FromBytes(
    absl::string_view bytes) {
  const FileDescriptor file(memfd_create("graft-kernels", MFD_CLOEXEC));
  if (!file || !file.WriteAll(bytes)) {
    return absl::ErrnoToStatus(errno, "can't put compiled code in memory");
  }
  return Open(UnusedPathTo(file));
}

absl::StatusOr<void*> SharedLibrary::AddressOf(const char* symbol) const {
  void* address = dlsym(handle_.get(), symbol);
  if (address != nullptr) return address;
  const char* cause = dlerror();
  return absl::NotFoundError(cause != nullptr ? cause : symbol);
}

}  // namespace graft
