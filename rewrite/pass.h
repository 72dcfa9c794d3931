// Passes, and the pipeline that every program takes.

#ifndef GRAFT_REWRITE_PASS_H_
#define GRAFT_REWRITE_PASS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graft/ir/module.h"

namespace graft {

struct Target;  // See rewrite/target.h.

// One step of compilation, which changes the module in place.
struct Pass {
  std::string name;
  std::function<absl::Status(Module&, const Target&)> run;
};

// Passes, in the order in which they run.
using Pipeline = std::vector<Pass>;

// From a verified graph to kernels and library calls on planned buffers.
Pipeline DefaultPipeline();
// One of the default passes.
absl::StatusOr<Pass> FindPass(absl::string_view name);
// Adds `pass` before the first pass with that name.
absl::Status InsertBefore(Pipeline& pipeline, absl::string_view name,
                          Pass pass);

// Called after each pass. An error stops the pipeline.
using PassObserver = std::function<absl::Status(const Pass&, const Module&)>;

// Runs the passes in order, then verifies the module.
absl::Status RunPasses(absl::Span<const Pass> passes, const Target& target,
                       Module& module, const PassObserver& observer = {});

}  // namespace graft

#endif  // GRAFT_REWRITE_PASS_H_
