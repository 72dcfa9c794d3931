#include <utility>

#include "absl/strings/str_join.h"
#include "graft/ir/float_mode.h"
#include "graft/ir/spelling.h"
#include "graft/ir/status.h"
#include "graft/ir/verifier.h"
#include "graft/rewrite/bufferization/bufferize_loops.h"
#include "graft/rewrite/fusion/epilogues.h"
#include "graft/rewrite/fusion/fuse.h"
#include "graft/rewrite/fusion/prologues.h"
#include "graft/rewrite/lowerings/expand_composites.h"
#include "graft/rewrite/lowerings/flatten_unranked.h"
#include "graft/rewrite/lowerings/inline.h"
#include "graft/rewrite/lowerings/lower_loops.h"
#include "graft/rewrite/lowerings/products/lower_dots.h"
#include "graft/rewrite/lowerings/random/lower_rng_state.h"
#include "graft/rewrite/lowerings/solves/lower_factorizations.h"
#include "graft/rewrite/lowerings/solves/lower_triangular_solve.h"
#include "graft/rewrite/lowerings/split_complex.h"
#include "graft/rewrite/lowerings/unify_sizes.h"
#include "graft/rewrite/lowerings/widen_halves.h"
#include "graft/rewrite/merging/merge_kernels.h"
#include "graft/rewrite/pass.h"
#include "graft/rewrite/plan_buffers.h"
#include "graft/rewrite/rules/simplify.h"
#include "graft/rewrite/schedule/schedule_kernels.h"

namespace graft {

Pipeline DefaultPipeline() {
  return {
      {"inline", Inline},
      {"flatten-unranked", FlattenUnranked},
      {"unify-sizes", UnifySizes},
      {"expand-composites", ExpandComposites},
      {"lower-rng-state", LowerRngState},
      {"simplify", Simplify},
      {"lower-dots", LowerDots},
      {"lower-factorizations", LowerFactorizations},
      {"lower-triangular-solve", LowerTriangularSolve},
      {"bufferize-loops", BufferizeLoops},
      {"fuse", Fuse},
      {"fuse-epilogues", FuseEpilogues},
      {"fuse-prologues", FusePrologues},
      {"merge-kernels", MergeKernels},
      {"split-complex", SplitComplex},
      {"widen-halves", WidenHalves},
      {"schedule", ScheduleKernels},
      {"lower-loops", LowerLoops},
      {"plan-buffers", PlanBuffers},
  };
}

namespace {

absl::StatusOr<Pipeline::iterator> Find(Pipeline& pipeline,
                                        absl::string_view name) {
  std::vector<absl::string_view> names;
  for (auto pass = pipeline.begin(); pass != pipeline.end(); ++pass) {
    if (pass->name == name) return pass;
    names.push_back(pass->name);
  }
  const std::string suggestion = DidYouMean(name, names);
  if (!suggestion.empty()) return Invalid("no pass '", name, "'", suggestion);
  return Invalid("no pass '", name, "'; the passes are ",
                 absl::StrJoin(names, ", "));
}

}  // namespace

absl::StatusOr<Pass> FindPass(absl::string_view name) {
  Pipeline pipeline = DefaultPipeline();
  GRAFT_ASSIGN_OR_RETURN(const auto pass, Find(pipeline, name));
  return *pass;
}

absl::Status InsertBefore(Pipeline& pipeline, absl::string_view name,
                          Pass pass) {
  GRAFT_ASSIGN_OR_RETURN(const auto place, Find(pipeline, name));
  pipeline.insert(place, std::move(pass));
  return absl::OkStatus();
}

absl::Status RunPasses(absl::Span<const Pass> passes, const Target& target,
                       Module& module, const PassObserver& observer) {
  const DefaultFloatMode float_mode;
  for (const Pass& pass : passes) {
    const absl::Status status = pass.run(module, target);
    // A fault in the program has its own location, and the pass is no help.
    if (absl::IsInternal(status)) {
      return WithContext(status, absl::StrCat("pass '", pass.name, "'"));
    }
    GRAFT_RETURN_IF_ERROR(status);
    if (observer) GRAFT_RETURN_IF_ERROR(observer(pass, module));
  }
  absl::Status verified = Verify(module);
  if (verified.ok() || passes.empty()) return verified;
  return Internal("the program is malformed after pass '", passes.back().name,
                  "': ", verified.message());
}

}  // namespace graft
