// Building and running a program in one expression.

#ifndef GRAFT_TESTS_BACKENDS_RUN_PROGRAM_H_
#define GRAFT_TESTS_BACKENDS_RUN_PROGRAM_H_

#include <functional>
#include <string>
#include <vector>

#include "graft/backends/executable.h"
#include "graft/ir/status.h"
#include "graft/rewrite/pass.h"
#include "tests/support/testing.h"

namespace graft {

using Values = std::vector<Value>;

// Maps a program's inputs to its outputs.
using ProgramBody = std::function<Values(Builder&, const Values&)>;

inline absl::StatusOr<Module> BuildProgram(
    const std::vector<std::string>& input_types, const ProgramBody& body) {
  Builder b;
  std::vector<Value> inputs;
  inputs.reserve(input_types.size());
  for (const std::string& type : input_types)
    inputs.push_back(b.Input(absl::StrCat("x", inputs.size()), type));
  int count = 0;
  for (const Value output : body(b, inputs))
    b.Output(absl::StrCat("y", count++), output);
  return std::move(b).Finish();
}

// The program as the pass `last` leaves it.
inline Module BuildThrough(absl::string_view last, const Target& target,
                           const std::vector<std::string>& input_types,
                           const ProgramBody& body) {
  absl::StatusOr<Module> module = BuildProgram(input_types, body);
  EXPECT_OK(module);
  Pipeline passes = DefaultPipeline();
  while (passes.back().name != last) passes.pop_back();
  EXPECT_OK(RunPasses(passes, target, *module));
  return *std::move(module);
}

inline absl::StatusOr<Executable> CompileProgram(
    const std::vector<std::string>& input_types, const ProgramBody& body,
    const CompileOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(Module module, BuildProgram(input_types, body));
  return Compile(std::move(module), options);
}

inline absl::StatusOr<std::vector<Tensor>> Call(
    const Executable& executable, const std::vector<Tensor>& inputs) {
  return executable.Run(ViewsOf(inputs));
}

// Compiles for the inputs' own static types.
inline absl::StatusOr<std::vector<Tensor>> RunProgram(
    const std::vector<Tensor>& inputs, const ProgramBody& body,
    const CompileOptions& options) {
  std::vector<std::string> types;
  types.reserve(inputs.size());
  for (const Tensor& input : inputs) types.push_back(input.type().ToString());
  GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                         CompileProgram(types, body, options));
  return Call(executable, inputs);
}

}  // namespace graft

#endif  // GRAFT_TESTS_BACKENDS_RUN_PROGRAM_H_
