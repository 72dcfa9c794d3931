// An open POSIX file or folder.

#ifndef GRAFT_BACKENDS_FILE_DESCRIPTOR_H_
#define GRAFT_BACKENDS_FILE_DESCRIPTOR_H_

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace graft {

class FileDescriptor {
 public:
  // Takes what open() returned, which may be -1.
  explicit FileDescriptor(int number = -1) : number_(number) {}
  FileDescriptor(FileDescriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  ~FileDescriptor();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  // These start at the file's front, and leave the cause of a failure in errno.
  std::optional<std::string> ReadAll() const;
  bool WriteAll(absl::string_view bytes) const;

 private:
  int number_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_FILE_DESCRIPTOR_H_
