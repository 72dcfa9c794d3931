#include "graft/backends/file_descriptor.h"

#include <unistd.h>

#include <array>
#include <cerrno>

namespace graft {

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<std::string> FileDescriptor::ReadAll() const {
  std::string bytes;
  std::array<char, 1 << 14> chunk;
  while (true) {
    const ssize_t count = pread(number_, chunk.data(), chunk.size(),
                                static_cast<off_t>(bytes.size()));
    if (count == 0) return bytes;
    if (count > 0) {
      bytes.append(chunk.data(), count);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
}

bool FileDescriptor::WriteAll(absl::string_view bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(number_, bytes.data() + done,
                                 bytes.size() - done, static_cast<off_t>(done));
    if (count > 0) {
      done += count;
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace graft
