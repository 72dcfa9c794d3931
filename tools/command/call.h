// `graft run` and `graft bench`.

#ifndef GRAFT_TOOLS_COMMAND_CALL_H_
#define GRAFT_TOOLS_COMMAND_CALL_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "graft/backends/executable.h"
#include "tools/command/inputs.h"

namespace graft::command {

inline constexpr char kRunExamples[] = R"(Examples:
  graft run graph.json --input x=x.npy
  graft run model.mlir --input inputs.npz --output results.npz
  graft run model.mlir --input params=weights.safetensors --input x=x.npy
  graft run graph.json --random-inputs --dim x=2x3 --backend reference)";

inline constexpr char kBenchExamples[] = R"(Examples:
  graft bench model.mlir --input inputs.npz --json
  graft bench graph.json --random-inputs --dim N=4096 --threads 1)";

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

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_CALL_H_
