// The subcommands of `graft`, with their arguments already parsed. They print
// their results, and return their errors.

#ifndef GRAFT_TOOLS_COMMAND_COMMANDS_H_
#define GRAFT_TOOLS_COMMAND_COMMANDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "graft/backends/emit.h"
#include "graft/backends/executable.h"
#include "graft/rewrite/pass.h"
#include "tools/command/inputs.h"

namespace graft::command {

struct CallArguments {
  std::string file;
  InputArguments inputs;
  std::string output;
  CompileOptions compile;
  int64_t repeat = 0;      // 0 leaves the number of calls to the command.
  bool json = false;       // For bench.
  bool profile = false;    // For bench.
  bool check_nan = false;  // For run.
  // For run; see rng_file.h.
  std::string load_rng;
  std::string save_rng;
};

absl::Status Run(CallArguments arguments);
absl::Status Bench(const CallArguments& arguments);

struct CheckArguments {
  std::vector<std::string> paths;
  Backend backend = Backend::kAuto;
  int threads = 0;  // Files at once; 0 means as many as the process may use.
  bool explain_rounding = false;
};

// Returns whether nothing failed.
absl::StatusOr<bool> CheckFiles(const CheckArguments& arguments);

enum class GraphForm : uint8_t { kText, kJson, kDot };

struct OptArguments {
  std::string file;
  std::string output;
  Pipeline passes = DefaultPipeline();
  Backend target = Backend::kCpu;
  GraphForm form = GraphForm::kText;
  bool print_after_all = false;
};

absl::Status Opt(const OptArguments& arguments);

struct EmitArguments {
  std::string file;
  std::string output;
  EmitOptions options;
};

absl::Status EmitCode(const EmitArguments& arguments);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_COMMANDS_H_
