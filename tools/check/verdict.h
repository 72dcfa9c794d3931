// Runs one test program.

#ifndef GRAFT_TOOLS_CHECK_VERDICT_H_
#define GRAFT_TOOLS_CHECK_VERDICT_H_

#include <cstdint>
#include <string>

#include "graft/ir/formats/stablehlo.h"
#include "tools/check/check.h"

namespace graft::command {

struct Verdict {
  enum Kind : uint8_t { kPassed, kFailed, kFailedInRounding, kSkipped };

  Kind kind = kPassed;
  std::string reason = {};
};

// A program with checks runs with its data constants as inputs. One with inputs
// and no checks is compiled once, and compared with the interpreter at two
// sizes. One with neither is run, and then skipped.
Verdict Judge(TestProgram test, const CheckArguments& arguments);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_CHECK_VERDICT_H_
