// A function as its caller sees it, and the checks that a call must pass.

#ifndef GRAFT_IR_SIGNATURE_H_
#define GRAFT_IR_SIGNATURE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/module.h"
#include "graft/ir/tensor.h"

namespace graft {

// The sizes of one call.
struct Sizes {
  // An error if a dimension is negative or overflows.
  absl::StatusOr<std::vector<int64_t>> DimsOf(const Shape& shape) const;

  Bindings symbols;
  std::map<std::string, std::vector<int64_t>, std::less<>> unranked_shapes;
};

// An input or an output. Its shape may have symbols.
struct Port {
  std::string name;
  Type type;
  std::optional<Tensor> default_value = {};  // Only for an input.
};

// A function's inputs and outputs, in order, and what it needs of their sizes.
struct Signature {
  static Signature Of(const Function& function);

  // Finds the symbols' values, and checks the inputs' types and shapes and the
  // requirements. Reads no data.
  absl::StatusOr<Sizes> Bind(absl::Span<const TensorView> given) const;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Requirement> requirements;
};

}  // namespace graft

#endif  // GRAFT_IR_SIGNATURE_H_
