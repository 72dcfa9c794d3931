// `graft check`.

#ifndef GRAFT_TOOLS_CHECK_CHECK_H_
#define GRAFT_TOOLS_CHECK_CHECK_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/backends/executable.h"

namespace graft::command {

inline constexpr char kCheckExamples[] = R"(Examples:
  graft check model.mlir graph.json --backend cpu
  graft check testdata --explain-rounding

A program with arguments and no checks is compared with the interpreter.)";

struct CheckArguments {
  std::vector<std::string> paths;
  Backend backend = Backend::kAuto;
  int threads = 0;  // Files at once; 0 means as many as the process may use.
  bool explain_rounding = false;
};

// Returns whether nothing failed.
absl::StatusOr<bool> CheckFiles(const CheckArguments& arguments);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_CHECK_CHECK_H_
