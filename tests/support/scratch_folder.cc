#include "tests/support/scratch_folder.h"

#include <cstdlib>
#include <filesystem>

#include "graft/ir/formats/file.h"
#include "tests/support/testing.h"

namespace graft {

ScratchFolder::ScratchFolder() : path_(testing::TempDir() + "graft-XXXXXX") {
  EXPECT_NE(mkdtemp(path_.data()), nullptr) << path_;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ScratchFolder::Path(absl::string_view name) const {
  return absl::StrCat(path_, "/", name);
}

std::string ScratchFolder::Write(absl::string_view name,
                                 absl::string_view bytes) const {
  std::string path = Path(name);
  EXPECT_OK(WriteFile(path, bytes));
  return path;
}

}  // namespace graft
