// Generated code as an artefact, with no device needed.

#ifndef GRAFT_BACKENDS_EMIT_H_
#define GRAFT_BACKENDS_EMIT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "graft/backends/executable.h"
#include "graft/ir/module.h"
#include "graft/rewrite/target.h"

namespace graft {

// C++ or CUDA source, or what NVRTC makes of the latter.
enum class CodeForm : uint8_t { kSource, kPtx, kCubin };

// What Emit generates.
struct EmitOptions {
  Backend target = Backend::kCpu;  // kCpu or kCuda.
  std::string arch = "sm_90";      // For CUDA.
  CodeForm form = CodeForm::kSource;
  // DefaultPipeline() if absent.
  std::optional<Pipeline> pipeline = {};
};

// What the passes are told of kCpu (this processor) or kCuda.
absl::StatusOr<Target> TargetOf(Backend backend);

// The code of all the module's kernels.
absl::StatusOr<std::string> Emit(Module module, const EmitOptions& options);

}  // namespace graft

#endif  // GRAFT_BACKENDS_EMIT_H_
