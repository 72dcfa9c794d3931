// The views of a call, and the checks that they must pass on any backend.

#ifndef GRAFT_BACKENDS_ARGUMENTS_H_
#define GRAFT_BACKENDS_ARGUMENTS_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "graft/ir/signature.h"
#include "graft/ir/tensor.h"

namespace graft {

// The inputs, then the outputs.
struct Views {
  size_t size() const { return inputs.size() + outputs.size(); }
  const TensorView& operator[](size_t i) const {
    return i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
  }

  absl::Span<const TensorView> inputs;
  absl::Span<const TensorView> outputs;
};

// Fails unless a backend with that memory can reach the view's `bytes`.
absl::Status CheckData(const TensorView& view, int64_t bytes,
                       MemoryKind memory);

// The types and shapes of a call that passed the signature's checks.
class Arguments {
 public:
  // `signature` must outlive the result.
  static absl::StatusOr<Arguments> Bind(const Signature& signature,
                                        const Views& views);

  const Sizes& sizes() const { return sizes_; }
  int64_t bytes(size_t view) const { return bound_[view].bytes; }

  // These two allocate nothing unless they fail.
  bool HaveShapesOf(const Views& views) const;
  // Checks the data of views that have these shapes, and that no output
  // overlaps another view.
  absl::Status CheckMemory(const Views& views, MemoryKind memory);

 private:
  struct Bound {
    ElementType element;
    std::vector<int64_t> dims;
    int64_t bytes;
  };

  std::string Describe(size_t view) const;
  absl::Status CheckOverlap(const Views& views, MemoryKind memory);

  const Signature* signature_ = nullptr;
  Sizes sizes_;
  std::vector<Bound> bound_;
  // Room for CheckOverlap to sort the views by address.
  std::vector<std::pair<uintptr_t, size_t>> starts_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_ARGUMENTS_H_
