// From a module or a compiled file to an executable.

#include <algorithm>
#include <utility>

#include "graft/backends/compiled_file.h"
#include "graft/backends/cpu/device.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/cpu/schedule.h"
#include "graft/backends/cpu/threads.h"
#include "graft/backends/cuda/archs.h"
#include "graft/backends/cuda/device.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/digest.h"
#include "graft/backends/executable_impl.h"
#include "graft/backends/toolchain.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/out_of_memory.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"
#include "graft/rewrite/lowerings/inline.h"

namespace graft {
namespace {

// The RNG's two globals are there even if the program draws nothing.
absl::StatusOr<GlobalValues> InitialGlobals(absl::Span<const Global> globals,
                                            uint64_t seed) {
  GlobalValues values;
  values.emplace(kRngStateName,
                 Tensor::IntegerScalar(ElementType::kI128, kInitialRngState));
  values.emplace(kRngSeedName, Tensor::IntegerScalar(ElementType::kU64, seed));
  for (const Global& global : globals) {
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

// 0 if the code can't run on a device of that arch; more is better.
int Fitness(const CompiledFile::Code& code, absl::string_view device) {
  if (code.made_by != SourceDigest()) return 0;
  if (const CpuLevel* level = FindCpuLevel(code.arch)) {
    if (device != kThisCpu || !level->runs_here) return 0;
    return 1 + static_cast<int>(level - CpuLevels().data());
  }
  const CudaArch arch = CudaArch::Parse(code.arch);
  if (!arch.RunsOn(CudaArch::Parse(device))) return 0;
  // Any cubin beats PTX, which the driver must compile.
  return arch.capability * (arch.is_virtual ? 1 : 100);
}

// Null if none can run there.
const CompiledFile::Code* BestCode(const CompiledFile& file,
                                   absl::string_view device) {
  const CompiledFile::Code* best = nullptr;
  for (const CompiledFile::Code& code : file.code) {
    if (Fitness(code, device) > (best ? Fitness(*best, device) : 0)) {
      best = &code;
    }
  }
  return best;
}

bool IsForCpuAlone(const CompiledFile& file) {
  return BestCode(file, kThisCpu) != nullptr &&
         std::all_of(file.code.begin(), file.code.end(), [](const auto& code) {
           return FindCpuLevel(code.arch) != nullptr;
         });
}

std::string WhyCompileAgain(const CompiledFile& file) {
  std::string reason;
  for (const CompiledFile::Code& code : file.code) {
    absl::StrAppend(
        &reason, reason.empty() ? "the file's code is for " : ", ", code.arch,
        code.made_by == SourceDigest() ? "" : " from another version of Graft");
  }
  return reason.empty() ? "" : reason + ", so its graph must be compiled again";
}

absl::StatusOr<Toolchain> ToolchainOf(const Device& device) {
  if (device.arch() == kThisCpu) return Toolchain::For(kThisCpu);
  GRAFT_ASSIGN_OR_RETURN(const std::string arch,
                         NearestCudaArch(device.arch()));
  return Toolchain::For(arch);
}

absl::StatusOr<Plan> PlanFor(CompiledFile file, const CompileOptions& options,
                             const Device& device) {
  if (const CompiledFile::Code* code = BestCode(file, device.arch())) {
    return DecodePlan(code->plan, Fingerprint::Of(file.graph));
  }
  const absl::StatusOr<Toolchain> toolchain = ToolchainOf(device);
  GRAFT_RETURN_IF_ERROR(WithContext(toolchain.status(), WhyCompileAgain(file)));
  const int threads =
      std::min(AvailableThreads(),
               options.threads > 0 ? options.threads : kMaxCpuThreads);
  // No key can stand for a user's passes, so only their kernels are cached.
  if (options.pipeline) {
    GRAFT_ASSIGN_OR_RETURN(
        Plan plan, Lower(file.graph, toolchain->target, toolchain->dialect,
                         options.pipeline));
    GRAFT_RETURN_IF_ERROR(CompileKernels(plan, *toolchain, threads));
    return plan;
  }
  const Fingerprint fingerprint = Fingerprint::Of(file.graph);
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes,
                         BuildEncodedPlan(std::move(file.graph), fingerprint,
                                          *toolchain, threads));
  return DecodePlan(bytes, fingerprint);
}

absl::StatusOr<Executable> CompileForDevice(
    CompiledFile file, const CompileOptions& options, Backend backend,
    absl::StatusOr<std::unique_ptr<Device>> device) {
  GRAFT_RETURN_IF_ERROR(device.status());
  GRAFT_ASSIGN_OR_RETURN(Plan plan,
                         PlanFor(std::move(file), options, **device));
  GRAFT_ASSIGN_OR_RETURN(const GlobalValues globals,
                         InitialGlobals(plan.globals, options.seed));
  return MakeExecutor(std::move(plan), globals, backend, *std::move(device));
}

// The interpreter takes a module at any stage, so it needs no passes.
absl::StatusOr<Executable> CompileForReference(Module module,
                                               const CompileOptions& options) {
  GRAFT_RETURN_IF_ERROR(CheckCalls(module));
  if (options.pipeline) {
    GRAFT_RETURN_IF_ERROR(RunPasses(*options.pipeline, CpuTarget(), module));
  }
  GRAFT_ASSIGN_OR_RETURN(GlobalValues globals,
                         InitialGlobals(module.globals(), options.seed));
  return MakeReference(std::move(module), std::move(globals));
}

}  // namespace

absl::StatusOr<Executable> Compile(CompiledFile file,
                                   const CompileOptions& options) try {
  const DefaultFloatMode float_mode;
  if (options.threads < 0 || options.threads > kMaxCpuThreads) {
    return Invalid("the number of threads must be from 1 to ", kMaxCpuThreads,
                   ", or 0 for all, but is ", options.threads);
  }
  GRAFT_RETURN_IF_ERROR(Verify(file.graph));
  if (options.backend == Backend::kReference) {
    return CompileForReference(std::move(file.graph), options);
  }
  if (options.pipeline) file.code.clear();
  if (options.backend == Backend::kCuda ||
      (options.backend == Backend::kAuto && !IsForCpuAlone(file))) {
    absl::StatusOr<std::unique_ptr<Device>> gpu = OpenCudaDevice();
    if (gpu.ok() || options.backend == Backend::kCuda) {
      return CompileForDevice(std::move(file), options, Backend::kCuda,
                              std::move(gpu));
    }
  }
  return CompileForDevice(std::move(file), options, Backend::kCpu,
                          OpenCpuDevice(options.threads));
} catch (const std::bad_alloc&) {
  return OutOfMemory("compiling");
}

absl::StatusOr<Executable> Compile(Module module,
                                   const CompileOptions& options) {
  return Compile(CompiledFile{std::move(module)}, options);
}

absl::StatusOr<Executable> Compile(Builder&& builder,
                                   const CompileOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(Module module, std::move(builder).Finish());
  return Compile(std::move(module), options);
}

}  // namespace graft
