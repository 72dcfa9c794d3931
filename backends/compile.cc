// From a module to an executable or to source: the one place that names each
// backend's parts.

#include <utility>

#include "graft/backends/cpu/device.h"
#include "graft/backends/cpu/prelude.h"
#include "graft/backends/cpu/schedule.h"
#include "graft/backends/cuda/device.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/cuda/prelude.h"
#include "graft/backends/cuda/schedule.h"
#include "graft/backends/emit.h"
#include "graft/backends/executable_impl.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"

namespace graft {
namespace {

Dialect DialectOf(Backend backend) {
  if (backend == Backend::kCuda) {
    return {.prelude = CudaPrelude(), .has_grid = true, .array_alignment = 16};
  }
  return {.prelude = CpuPrelude(), .has_grid = false, .array_alignment = 64};
}

// Rewrites `module` for the backend, and plans the result.
absl::StatusOr<Plan> Lower(Module& module, Backend backend,
                           const std::optional<Pipeline>& pipeline) {
  GRAFT_ASSIGN_OR_RETURN(const Target target, TargetOf(backend));
  GRAFT_RETURN_IF_ERROR(Verify(module));
  GRAFT_RETURN_IF_ERROR(
      RunPasses(pipeline ? *pipeline : DefaultPipeline(), target, module));
  return MakePlan(module, DialectOf(backend));
}

// The RNG's two globals are there even if the program draws nothing.
absl::StatusOr<GlobalValues> InitialGlobals(const Module& module,
                                            uint64_t seed) {
  GlobalValues values;
  values.emplace(kRngStateName,
                 Tensor::IntegerScalar(ElementType::kI128, kInitialRngState));
  values.emplace(kRngSeedName, Tensor::IntegerScalar(ElementType::kU64, seed));
  for (const Global& global : module.globals()) {
    Tensor& value =
        values.try_emplace(global.name, global.initial_value).first->second;
    if (value.type() != global.initial_value.type()) {
      return Invalid("the global '", global.name,
                     "' belongs to the RNG, and must be ",
                     value.type().ToString(), "; rename it");
    }
    if (global.name != kRngSeedName) value = global.initial_value;
  }
  return values;
}

absl::StatusOr<Executable> CompileForDevice(
    Module module, const CompileOptions& options, Backend backend,
    absl::StatusOr<std::unique_ptr<Device>> device) {
  GRAFT_RETURN_IF_ERROR(device.status());
  GRAFT_ASSIGN_OR_RETURN(Plan plan, Lower(module, backend, options.pipeline));
  GRAFT_ASSIGN_OR_RETURN(const GlobalValues globals,
                         InitialGlobals(module, options.seed));
  return MakeExecutor(std::move(plan), globals, backend, *std::move(device));
}

// The interpreter takes a module at any stage, so it needs no passes.
absl::StatusOr<Executable> CompileForReference(Module module,
                                               const CompileOptions& options) {
  GRAFT_RETURN_IF_ERROR(Verify(module));
  if (options.pipeline) {
    GRAFT_RETURN_IF_ERROR(RunPasses(*options.pipeline, CpuTarget(), module));
  }
  GRAFT_ASSIGN_OR_RETURN(GlobalValues globals,
                         InitialGlobals(module, options.seed));
  return MakeReference(std::move(module), std::move(globals));
}

}  // namespace

absl::StatusOr<Target> TargetOf(Backend backend) {
  if (backend == Backend::kCpu) return CpuTarget();
  if (backend == Backend::kCuda) return CudaTarget();
  return Invalid("code is generated only for the targets cpu and cuda");
}

absl::StatusOr<std::string> Emit(Module module, const EmitOptions& options) {
  if (options.form != CodeForm::kSource && options.target != Backend::kCuda) {
    return Invalid("only the target cuda has PTX and cubins");
  }
  GRAFT_ASSIGN_OR_RETURN(Plan plan,
                         Lower(module, options.target, options.pipeline));
  if (options.form == CodeForm::kSource) return std::move(plan.source);
  return CompileCuda(plan.source, options.arch, options.form);
}

absl::StatusOr<Executable> Compile(Module module,
                                   const CompileOptions& options) {
  if (options.threads < 0 || options.threads > kMaxCpuThreads) {
    return Invalid("the number of threads must be from 1 to ", kMaxCpuThreads,
                   ", or 0 for all, but is ", options.threads);
  }
  if (options.backend == Backend::kReference) {
    return CompileForReference(std::move(module), options);
  }
  if (options.backend != Backend::kCpu) {
    absl::StatusOr<std::unique_ptr<Device>> gpu = OpenCudaDevice();
    if (gpu.ok() || options.backend == Backend::kCuda) {
      return CompileForDevice(std::move(module), options, Backend::kCuda,
                              std::move(gpu));
    }
  }
  return CompileForDevice(std::move(module), options, Backend::kCpu,
                          OpenCpuDevice(options.threads));
}

absl::StatusOr<Executable> Compile(Builder&& builder,
                                   const CompileOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(Module module, std::move(builder).Finish());
  return Compile(std::move(module), options);
}

}  // namespace graft
