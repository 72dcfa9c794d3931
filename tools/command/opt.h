// `graft opt`.

#ifndef GRAFT_TOOLS_COMMAND_OPT_H_
#define GRAFT_TOOLS_COMMAND_OPT_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "graft/backends/executable.h"
#include "graft/rewrite/pass.h"

namespace graft::command {

inline constexpr char kOptExamples[] = R"(Examples:
  graft opt graph.json --pass flatten-unranked,simplify
  graft opt model.mlir --pass none --to dot | dot -Tsvg >model.svg
  graft opt graph.json --target cuda --print-after-all)";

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

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_OPT_H_
