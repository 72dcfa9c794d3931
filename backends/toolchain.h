// From a module to a plan with machine code, for a processor that need not be
// present.

#ifndef GRAFT_BACKENDS_TOOLCHAIN_H_
#define GRAFT_BACKENDS_TOOLCHAIN_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/plan.h"
#include "graft/backends/plan_codec.h"
#include "graft/rewrite/target.h"

namespace graft {

// What the printer is told of kCpu or kCuda.
Dialect DialectOf(Backend backend);

// Rewrites a verified module with `pipeline`, or the default one, and plans the
// result. The kernels are still source.
absl::StatusOr<Plan> Lower(Module& module, const Target& target,
                           const Dialect& dialect,
                           const std::optional<Pipeline>& pipeline);

struct Toolchain {
  // `arch` is kThisCpu, a CpuLevel's name or a CudaArch's.
  static absl::StatusOr<Toolchain> For(absl::string_view arch);

  Target target;
  Dialect dialect;
  // All that the code depends on, but for the program and Graft itself.
  std::string identity;
  // From whole source to a binary. Safe to call from many threads.
  std::function<absl::StatusOr<std::string>(const std::string&)> compile;
};

// Fills plan.binaries. If there is enough source, up to `threads` compilers
// share it.
absl::Status CompileKernels(Plan& plan, const Toolchain& toolchain,
                            int threads);

// Lowers and compiles a verified module, whose fingerprint is given, and
// encodes the plan. A hit in the cache runs no pass and no compiler.
absl::StatusOr<std::string> BuildEncodedPlan(Module module,
                                             const Fingerprint& fingerprint,
                                             const Toolchain& toolchain,
                                             int threads);

}  // namespace graft

#endif  // GRAFT_BACKENDS_TOOLCHAIN_H_
