// Runs programs that are written by hand in the form that the last pass leaves.

#ifndef GRAFT_TESTS_BACKENDS_SCHEDULED_TEXT_H_
#define GRAFT_TESTS_BACKENDS_SCHEDULED_TEXT_H_

#include <vector>

#include "graft/backends/executable.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/interpreter/interpreter.h"
#include "tests/support/testing.h"

namespace graft {

inline absl::StatusOr<Executable> CompileScheduled(absl::string_view text,
                                                   CompileOptions options = {
                                                       Backend::kCpu}) {
  GRAFT_ASSIGN_OR_RETURN(Module module, ParseText(text, "test.ir"));
  options.pipeline = Pipeline();
  return Compile(std::move(module), options);
}

// `executable` was compiled from `text`.
inline void ExpectAsInterpreted(const Executable& executable,
                                absl::string_view text,
                                const std::vector<Tensor>& inputs,
                                double tolerance = 0) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseText(text));
  ASSERT_OK_AND_ASSIGN(const auto expected, Interpret(module, inputs));
  ASSERT_OK_AND_ASSIGN(const auto actual, executable.Run(ViewsOf(inputs)));
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(TensorsMatch(actual[i], expected[i], tolerance))
        << "output " << i;
  }
}

}  // namespace graft

#endif  // GRAFT_TESTS_BACKENDS_SCHEDULED_TEXT_H_
