#include "graft/backends/emit.h"

#include "graft/backends/cpu/schedule.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/cuda/schedule.h"
#include "graft/backends/printer/source_file.h"
#include "graft/backends/toolchain.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/out_of_memory.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"

namespace graft {

absl::StatusOr<Target> TargetOf(Backend backend) {
  if (backend == Backend::kCpu) return CpuTarget();
  if (backend == Backend::kCuda) return CudaTarget();
  return Invalid("code is generated only for the targets cpu and cuda");
}

absl::StatusOr<std::string> Emit(Module module,
                                 const EmitOptions& options) try {
  const DefaultFloatMode float_mode;
  if (options.form != CodeForm::kSource && options.target != Backend::kCuda) {
    return Invalid("only the target cuda has PTX and cubins");
  }
  GRAFT_ASSIGN_OR_RETURN(const Target target, TargetOf(options.target));
  GRAFT_RETURN_IF_ERROR(Verify(module));
  const Dialect dialect = DialectOf(options.target);
  GRAFT_ASSIGN_OR_RETURN(const Plan plan,
                         Lower(module, target, dialect, options.pipeline));
  std::string source = SourceOf(plan.kernels, dialect);
  if (options.form == CodeForm::kSource) return source;
  return CompileCuda(source, options.arch, options.form);
} catch (const std::bad_alloc&) {
  return OutOfMemory("compiling");
}

}  // namespace graft
