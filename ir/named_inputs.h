// The inputs of a call, given by name instead of by position.

#ifndef GRAFT_IR_NAMED_INPUTS_H_
#define GRAFT_IR_NAMED_INPUTS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "graft/ir/signature.h"

namespace graft {

// Finds inputs. A name that no input has is compared by its keys, so that
// `params.dense.0` and `params/dense/0` both find JAX's `params['dense'][0]`.
class InputNames {
 public:
  explicit InputNames(absl::Span<const Port> inputs);

  // The input's position.
  std::optional<size_t> Find(absl::string_view name) const;
  // Whether it names a pytree, whose leaves are inputs.
  bool IsTree(absl::string_view name) const;
  // The name of a pytree that has this leaf, or else "".
  std::string TreeOf(absl::string_view leaf) const;
  // The error for a name that Find does not know.
  absl::Status Unknown(absl::string_view name) const;

  const std::vector<Port>& ports() const { return ports_; }

 private:
  std::vector<Port> ports_;
  std::map<std::string, size_t, std::less<>> positions_;
  std::map<std::string, std::vector<size_t>> key_paths_;
};

// For messages: the names and types of the first few.
std::string ListPorts(absl::Span<const Port> ports);

// Gathers the views for a call. Each input starts as its default, if it has
// one, and keeps its latest value. No data is copied.
class NamedInputs {
 public:
  explicit NamedInputs(const Signature& signature);

  // The view's data must last until the call, but its list of sizes need not.
  absl::Status Set(absl::string_view name, const TensorView& view);
  // Shares the tensors. With `tree`, they are the leaves of that pytree.
  absl::Status SetAll(absl::Span<const NamedTensor> members,
                      absl::string_view tree = "");

  // For Executable::Run, until the next change. Fails if an input has no value.
  absl::StatusOr<std::vector<TensorView>> Views() const;

 private:
  struct Given {
    TensorView view;  // But for its sizes.
    std::vector<int64_t> dims;
    Tensor owner;
  };

  absl::Status Set(absl::string_view name, const TensorView& view,
                   const Tensor& owner);

  InputNames names_;
  std::vector<std::optional<Given>> given_;
};

}  // namespace graft

#endif  // GRAFT_IR_NAMED_INPUTS_H_
