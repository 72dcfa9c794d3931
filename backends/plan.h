// What is left of a module after compilation: kernels, buffers, and a flat
// list of instructions whose sizes are still symbolic.

#ifndef GRAFT_BACKENDS_PLAN_H_
#define GRAFT_BACKENDS_PLAN_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/backends/device.h"
#include "graft/backends/printer/dialect.h"
#include "graft/ir/module.h"
#include "graft/ir/signature.h"

namespace graft {

struct Plan {
  // Instructions name a buffer by its position in `buffers`.
  struct Buffer {
    enum Kind : uint8_t {
      kInput,
      kOutput,
      kConstant,
      kGlobal,
      kScratch,
      kStopFlag,  // Not 0 once the call is cancelled. There is at most one.
    };

    Kind kind;
    Type type;
    Location location = {};
    Tensor constant = {};
    std::string global = {};
  };

  struct KernelCall {
    int kernel = 0;
    Index blocks;
    Index work;
    std::vector<int> buffers;
    std::vector<Index> sizes;
    // The call's error for each code that the kernel can leave in its error
    // word. If there are any, that word is its last buffer.
    std::vector<absl::Status> failures;
    Location location;
  };

  // An op with the trait kLibraryCall.
  struct LibraryCall {
    Opcode opcode;
    ElementType element;
    Attributes attributes;
    std::vector<int> buffers;
    Location location;
  };

  // Goes on if each of `where` is at least 0, and otherwise jumps.
  struct Branch {
    std::vector<Index> where;
    size_t otherwise = 0;
  };

  // A while, repeat, case or swap. The instructions of its regions follow it.
  struct Control {
    Opcode opcode;
    Index count;
    // The condition, the index, or the two that change places.
    std::vector<int> buffers = {};
    std::vector<size_t> region_ends = {};
    Location location;
  };

  using Instruction = std::variant<KernelCall, LibraryCall, Branch, Control>;

  Signature signature;
  // The inputs, then the outputs, then the rest.
  std::vector<Buffer> buffers;
  std::vector<Instruction> instructions;
  bool writes_globals = false;
  std::vector<Global> globals;
  std::vector<KernelInfo> kernels;
  // Empty until CompileKernels.
  std::vector<std::string> binaries;
};

// `module` is verified, and as the pass plan-buffers leaves it.
absl::StatusOr<Plan> MakePlan(const Module& module, const Dialect& dialect);

// One of a plan's sizes, for a call. An error names `location`.
absl::StatusOr<int64_t> EvaluateSize(const Index& size, const Bindings& symbols,
                                     const Location& location);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PLAN_H_
