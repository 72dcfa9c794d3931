// Made-up inputs, for --random-inputs and --dim.

#ifndef GRAFT_TOOLS_COMMAND_RANDOM_INPUTS_H_
#define GRAFT_TOOLS_COMMAND_RANDOM_INPUTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graft/ir/signature.h"
#include "graft/ir/tensor.h"

namespace graft::command {

// The size of a symbol (N=128), or the shape of an input (x=2x3).
struct DimArgument {
  std::string name;
  std::vector<int64_t> sizes;
};

absl::StatusOr<DimArgument> ParseDimArgument(absl::string_view text);

// Returns `given` with its gaps filled. Floats lie in [0, 1) and integers in
// [0, 128). Sizes come from `dims` and the given inputs, then from sizes that
// must equal those, and last from the inputs' defaults. An integer scalar that
// is named as a symbol gets that size.
absl::StatusOr<std::vector<Tensor>> FillAtRandom(
    const Signature& signature, absl::Span<const std::optional<Tensor>> given,
    absl::Span<const DimArgument> dims, uint64_t seed);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_RANDOM_INPUTS_H_
