#include "graft/backends/toolchain.h"

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

#include "graft/backends/cpu/compiler.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/cpu/prelude.h"
#include "graft/backends/cpu/schedule.h"
#include "graft/backends/cuda/archs.h"
#include "graft/backends/cuda/library_kernels.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/cuda/prelude.h"
#include "graft/backends/cuda/schedule.h"
#include "graft/backends/digest.h"
#include "graft/backends/kernel_cache.h"
#include "graft/backends/printer/source_file.h"
#include "graft/ir/status.h"

namespace graft {
namespace {

// About as much source as a compiler gets through in the time that it takes to
// start. Less is not worth another compiler.
constexpr size_t kLeastShareBytes = 3000;

absl::StatusOr<Toolchain> CpuToolchain(absl::string_view arch, Target target) {
  GRAFT_ASSIGN_OR_RETURN(const CpuCompiler compiler, CpuCompiler::Find(arch));
  return Toolchain{std::move(target), DialectOf(Backend::kCpu),
                   compiler.identity(), [compiler](const std::string& source) {
                     return compiler.Compile(source);
                   }};
}

absl::StatusOr<Toolchain> CudaToolchain(const std::string& arch) {
  GRAFT_ASSIGN_OR_RETURN(const std::string nvrtc, NvrtcIdentity());
  const CodeForm form =
      CudaArch::Parse(arch).is_virtual ? CodeForm::kPtx : CodeForm::kCubin;
  return Toolchain{CudaTarget(), DialectOf(Backend::kCuda),
                   absl::StrCat(nvrtc, " ", arch),
                   [arch, form](const std::string& source) {
                     return CompileCuda(source, arch, form);
                   }};
}

bool CallsALibrary(const Plan& plan) {
  return std::any_of(
      plan.instructions.begin(), plan.instructions.end(),
      [](const Plan::Instruction& instruction) {
        return std::holds_alternative<Plan::LibraryCall>(instruction);
      });
}

// Sets each kernel's binary, and returns how many there are. The longest kernel
// goes first, to the binary with the least source so far.
int ShareOut(std::vector<KernelInfo>& kernels, int threads) {
  std::vector<KernelInfo*> order;
  size_t total = 0;
  for (KernelInfo& kernel : kernels) {
    order.push_back(&kernel);
    total += kernel.source.size();
  }
  if (order.empty()) return 0;
  std::stable_sort(order.begin(), order.end(), [](auto* a, auto* b) {
    return a->source.size() > b->source.size();
  });
  // No share need be smaller than the longest kernel, which all wait for.
  const size_t share = std::max(order[0]->source.size(), kLeastShareBytes);
  const size_t useful = 1 + (total - std::min(total, kLeastShareBytes)) / share;
  std::vector<size_t> loads(
      std::min({useful, kernels.size(), static_cast<size_t>(threads)}));
  for (KernelInfo* kernel : order) {
    const auto least = std::min_element(loads.begin(), loads.end());
    *least += kernel->source.size();
    kernel->binary = static_cast<int>(least - loads.begin());
  }
  return static_cast<int>(loads.size());
}

}  // namespace

Dialect DialectOf(Backend backend) {
  if (backend == Backend::kCuda) {
    return {.prelude = CudaPrelude(), .has_grid = true, .array_alignment = 16};
  }
  return {.prelude = CpuPrelude(),
          .has_grid = false,
          .array_alignment = 64,
          .has_operators = true};
}

absl::StatusOr<Plan> Lower(Module& module, const Target& target,
                           const Dialect& dialect,
                           const std::optional<Pipeline>& pipeline) {
  GRAFT_RETURN_IF_ERROR(
      RunPasses(pipeline ? *pipeline : DefaultPipeline(), target, module));
  return MakePlan(module, dialect);
}

absl::StatusOr<Toolchain> Toolchain::For(absl::string_view arch) {
  if (arch == kThisCpu) return CpuToolchain(arch, CpuTarget());
  if (const CpuLevel* level = FindCpuLevel(arch);
      level != nullptr && level->compiles_here) {
    return CpuToolchain(arch, CpuTarget(level->register_bytes));
  }
  if (CudaArch::Parse(arch).capability > 0) {
    return CudaToolchain(std::string(arch));
  }
  std::string levels;
  for (const CpuLevel& level : CpuLevels()) {
    if (level.compiles_here) absl::StrAppend(&levels, level.name, ", ");
  }
  return Invalid("this machine can't compile for '", arch, "'; name one of ",
                 levels, "or a GPU's, such as sm_90 or compute_90");
}

absl::Status CompileKernels(Plan& plan, const Toolchain& toolchain,
                            int threads) {
  if (toolchain.dialect.has_grid && CallsALibrary(plan)) {
    for (const KernelInfo& kernel : LibraryKernels())
      plan.kernels.push_back(kernel);
  }
  std::vector<std::vector<KernelInfo>> shares(ShareOut(plan.kernels, threads));
  for (KernelInfo& kernel : plan.kernels) {
    shares[kernel.binary].push_back(
        {.source = std::exchange(kernel.source, {})});
  }
  // This thread takes the first share, and any whose own thread can't start.
  std::vector<std::future<absl::StatusOr<std::string>>> binaries;
  for (const std::vector<KernelInfo>& share : shares) {
    const std::launch when = binaries.empty()
                                 ? std::launch::deferred
                                 : std::launch::async | std::launch::deferred;
    binaries.push_back(std::async(when, [&] {
      return toolchain.compile(SourceOf(share, toolchain.dialect));
    }));
  }
  for (auto& binary : binaries) {
    GRAFT_ASSIGN_OR_RETURN(plan.binaries.emplace_back(), binary.get());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> BuildEncodedPlan(Module module,
                                             const Fingerprint& fingerprint,
                                             const Toolchain& toolchain,
                                             int threads) {
  return CachedCompile(
      {fingerprint.digest, SourceDigest(), toolchain.identity},
      [&]() -> absl::StatusOr<std::string> {
        GRAFT_ASSIGN_OR_RETURN(
            Plan plan, Lower(module, toolchain.target, toolchain.dialect, {}));
        GRAFT_RETURN_IF_ERROR(CompileKernels(plan, toolchain, threads));
        return EncodePlan(plan, fingerprint);
      });
}

}  // namespace graft
