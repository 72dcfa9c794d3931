// Sizes and inputs that meet a program's requirements.

#ifndef GRAFT_TOOLS_CHECK_TEST_INPUTS_H_
#define GRAFT_TOOLS_CHECK_TEST_INPUTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/signature.h"
#include "graft/ir/tensor.h"
#include "tools/command/random_inputs.h"

namespace graft::command {

// Sizes for the symbols that meet the requirements, each as near to `size` as a
// short search finds.
std::optional<std::vector<DimArgument>> SizesNear(const Signature& signature,
                                                  int64_t size);

// Random inputs that meet the requirements: two sets, of different sizes if the
// signature allows that. Leading integer scalars hold the sizes of the symbols.
absl::StatusOr<std::vector<std::vector<Tensor>>> MakeUpInputs(
    const Signature& signature);

}  // namespace graft::command

#endif  // GRAFT_TOOLS_CHECK_TEST_INPUTS_H_
