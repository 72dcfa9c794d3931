// A temporary folder for one test's files.

#ifndef GRAFT_TESTS_SUPPORT_SCRATCH_FOLDER_H_
#define GRAFT_TESTS_SUPPORT_SCRATCH_FOLDER_H_

#include <string>

#include "absl/strings/string_view.h"

namespace graft {

// Removed, with all that it holds, when the object is destroyed.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string Path(absl::string_view name) const;
  // Returns the file's path.
  std::string Write(absl::string_view name, absl::string_view bytes) const;

 private:
  std::string path_;
};

}  // namespace graft

#endif  // GRAFT_TESTS_SUPPORT_SCRATCH_FOLDER_H_
