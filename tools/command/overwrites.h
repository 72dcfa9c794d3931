// Keeps a command from writing over a file that it was given.

#ifndef GRAFT_TOOLS_COMMAND_OVERWRITES_H_
#define GRAFT_TOOLS_COMMAND_OVERWRITES_H_

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace graft::command {

// As the command line names them. Any may be empty.
struct NamedFiles {
  std::string program;
  std::string output;
  std::vector<std::string> inputs = {};  // Each NAME=FILE or FILE.
  std::string load_rng = {};
  std::string save_rng = {};
};

// Refuses an output that is another of the files, under any of its names. Only
// `save_rng` may be `load_rng`.
absl::Status CheckOverwrites(const NamedFiles& files);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_OVERWRITES_H_
