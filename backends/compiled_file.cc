#include "graft/backends/compiled_file.h"

#include <algorithm>
#include <utility>

#include "graft/backends/compiled_file_codec.h"
#include "graft/backends/cpu/levels.h"
#include "graft/backends/cpu/threads.h"
#include "graft/backends/cuda/archs.h"
#include "graft/backends/cuda/device.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/digest.h"
#include "graft/backends/toolchain.h"
#include "graft/ir/cloner.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/formats/file.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/out_of_memory.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"

namespace graft {
namespace {

std::string BestCpuLevel() {
  absl::string_view best;
  for (const CpuLevel& level : CpuLevels()) {
    if (level.runs_here) best = level.name;
  }
  return std::string(best);
}

absl::StatusOr<std::vector<std::string>> ArchsOfThisMachine(Backend target) {
  std::vector<std::string> archs;
  if (target != Backend::kCuda) archs.push_back(BestCpuLevel());
  if (target == Backend::kCpu) return archs;
  if (const auto gpu = OpenCudaDevice(); gpu.ok()) {
    GRAFT_ASSIGN_OR_RETURN(archs.emplace_back(),
                           NearestCudaArch((*gpu)->arch()));
  } else if (target == Backend::kCuda) {
    archs.push_back(EmitOptions().arch);
  }
  return archs;
}

absl::StatusOr<std::vector<std::string>> ArchsOf(const SaveOptions& options) {
  if (options.target == Backend::kReference) {
    return TargetOf(options.target).status();
  }
  if (options.archs.empty()) return ArchsOfThisMachine(options.target);
  std::vector<std::string> archs;
  for (std::string arch : options.archs) {
    if (arch == kThisCpu) arch = BestCpuLevel();
    if (options.target == Backend::kCuda && FindCpuLevel(arch) != nullptr) {
      return Invalid("'", arch, "' is a CPU's, but the target is cuda");
    }
    if (options.target == Backend::kCpu &&
        CudaArch::Parse(arch).capability > 0) {
      return Invalid("'", arch, "' is a GPU's, but the target is cpu");
    }
    if (std::count(archs.begin(), archs.end(), arch) == 0) {
      archs.push_back(std::move(arch));
    }
  }
  return archs;
}

}  // namespace

absl::StatusOr<std::string> CompileToBytes(const Module& module,
                                           const SaveOptions& options) try {
  const DefaultFloatMode float_mode;
  GRAFT_RETURN_IF_ERROR(Verify(module));
  GRAFT_ASSIGN_OR_RETURN(const auto archs, ArchsOf(options));
  GRAFT_ASSIGN_OR_RETURN(const std::string graph, PrintJson(module));
  // A file that could not be opened must fail now, not on another machine.
  GRAFT_RETURN_IF_ERROR(ParseJson(graph, "the graph as JSON").status());
  std::vector<CompiledFile::Code> code;
  const Fingerprint fingerprint = Fingerprint::Of(module);
  for (const std::string& arch : archs) {
    GRAFT_ASSIGN_OR_RETURN(const Toolchain toolchain, Toolchain::For(arch));
    GRAFT_ASSIGN_OR_RETURN(Module copy, CloneModule(module));
    GRAFT_ASSIGN_OR_RETURN(std::string plan,
                           BuildEncodedPlan(std::move(copy), fingerprint,
                                            toolchain, AvailableThreads()));
    code.push_back({arch, std::string(SourceDigest()), std::move(plan)});
  }
  return EncodeCompiledFile(graph, code);
} catch (const std::bad_alloc&) {
  return OutOfMemory("compiling");
}

absl::Status SaveCompiled(const Module& module, const std::string& path,
                          const SaveOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(const std::string bytes,
                         CompileToBytes(module, options));
  return WriteFile(path, bytes);
}

absl::StatusOr<Executable> LoadCompiled(const std::string& path,
                                        const CompileOptions& options) {
  GRAFT_ASSIGN_OR_RETURN(std::string bytes,
                         ReadFile(path, CheckCompiledFileStart));
  GRAFT_ASSIGN_OR_RETURN(CompiledFile file,
                         CompiledFile::Parse(std::exchange(bytes, {}), path));
  return Compile(std::move(file), options);
}

}  // namespace graft
