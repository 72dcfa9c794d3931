// The values of a program's inputs, from what the command line says.

#ifndef GRAFT_TOOLS_COMMAND_INPUTS_H_
#define GRAFT_TOOLS_COMMAND_INPUTS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/ir/signature.h"
#include "graft/ir/tensor.h"
#include "tools/command/random_inputs.h"

namespace graft::command {

struct InputArguments {
  std::vector<std::string> files;  // Each NAME=FILE or FILE.
  bool random = false;
  std::vector<DimArgument> dims;
  uint64_t seed = 0;
};

// One tensor for each input: the given one, or else a random one if those are
// asked for, or else the input's default.
absl::StatusOr<std::vector<Tensor>> GatherInputs(
    const Signature& signature, const InputArguments& arguments);

template <typename T>
std::vector<TensorView> ViewsOf(const std::vector<T>& tensors) {
  std::vector<TensorView> views;
  views.reserve(tensors.size());
  for (const T& tensor : tensors) views.push_back(tensor.view());
  return views;
}

}  // namespace graft::command

#endif  // GRAFT_TOOLS_COMMAND_INPUTS_H_
