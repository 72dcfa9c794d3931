#include "tools/command/check_nan.h"

#include "graft/ir/status.h"
#include "tools/command/printable.h"
#include "tools/command/progress.h"
#include "tools/explain/nan_origin.h"
#include "tools/explain/nan_tags.h"

namespace graft::command {

absl::StatusOr<std::string> CheckNan(const Module& module,
                                     absl::Span<const Tensor> inputs,
                                     absl::Span<const Tensor> results,
                                     const RngCheckpoint& rng, int64_t calls) {
  const Progress progress("interpreting, to look for NaNs");
  const GlobalValues globals = {
      {std::string(kRngSeedName),
       Tensor::IntegerScalar(ElementType::kU64, rng.seed)},
      {std::string(kRngStateName),
       Tensor::IntegerScalar(ElementType::kI128,
                             static_cast<absl::int128>(rng.counter))}};
  GRAFT_ASSIGN_OR_RETURN(
      const explain::NanOrigin origin,
      explain::FindNanOrigin(module, inputs, globals, calls));
  std::string story = origin.location.ToString();
  absl::StrAppend(&story, story.empty() ? "" : ": ", origin.what);
  for (const std::string& line : origin.context) story += "\n  " + line;

  for (size_t i = 0; i < results.size(); ++i) {
    if (explain::NanTags(results[i]).FirstNan() < 0) continue;
    const std::string held =
        absl::StrCat("the result '", module.main().output_names()[i],
                     "' holds NaN in ", explain::DescribeNans(results[i]));
    if (origin.reaches_outputs) return Invalid(story, "\n  ", held);
    return Invalid(held,
                   ", but the interpreter's results hold none; it rounds and "
                   "sums differently, so look for a value near overflow or "
                   "near the edge of an op's domain",
                   story.empty() ? "" : "\n  its first NaN: ", story);
  }
  if (story.empty()) return story;
  return absl::StrCat(
      "graft: note: ", PrintableMessage(story), "\n  no result holds a NaN",
      origin.reaches_outputs ? ", though one of the interpreter's does\n"
                             : "\n");
}

}  // namespace graft::command
