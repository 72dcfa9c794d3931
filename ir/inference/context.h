// What the type inference of each op works with.

#ifndef GRAFT_IR_INFERENCE_CONTEXT_H_
#define GRAFT_IR_INFERENCE_CONTEXT_H_

#include <utility>
#include <vector>

#include "graft/ir/inference.h"
#include "graft/ir/status.h"

namespace graft {

namespace infer {

// Each check records the first error and returns whether it held.
class Context {
 public:
  Context(const OpParts& op, absl::FunctionRef<void(Requirement)> require)
      : op_(op), require_(require) {}

  const OpParts& op() const { return op_; }
  const Attributes& attributes() const { return op_.attributes; }
  int num_operands() const { return static_cast<int>(op_.operands.size()); }
  const Type& type(int operand) const { return op_.operands[operand].type(); }
  // Only for an op with the trait kNeedsType.
  const Type& declared() const { return op_.declared_types[0]; }

  void Result(Type type) { results_.push_back(std::move(type)); }
  std::vector<Type>& results() { return results_; }
  const absl::Status& status() const { return status_; }

  template <typename... Parts>
  bool Fail(const Parts&... parts) {
    status_.Update(Invalid(parts...));
    return false;
  }

  bool Tensors(int first, int end);
  bool RankedTensors();
  bool RankedBuffer(int operand);
  bool Scalar(int operand);
  bool SameElement(const Type& a, const Type& b);
  bool SameTypes(absl::Span<const Value> values, absl::Span<const Type> types,
                 absl::string_view what);
  bool Length(size_t length, size_t expected, absl::string_view attribute);
  // That the axes are distinct, and below `rank`.
  bool Axes(absl::Span<const int64_t> axes, int rank,
            absl::string_view attribute);
  // That the region has no effects and no regions. `what` is as in "a
  // combiner".
  bool ScalarRegion(const Block& region, absl::string_view what);
  // That the region maps (accumulators..., contributions...) to accumulators.
  bool Combiner(const Block& region, absl::Span<const Type> accumulators);

  // These become requirements if they can be neither proved nor disproved.
  bool Equal(const Index& a, const Index& b, absl::string_view complaint);
  bool AtMost(const Index& a, const Index& b, absl::string_view complaint);
  bool SameShape(const Shape& a, const Shape& b, absl::string_view complaint);

 private:
  bool Require(Requirement requirement, bool is_false,
               absl::string_view complaint);

  const OpParts& op_;
  absl::FunctionRef<void(Requirement)> require_;
  std::vector<Type> results_;
  absl::Status status_;
};

bool Elementwise(Context& c);

#define GRAFT_OP(Name, ...) bool Name(Context& c);
#include "graft/ir/ops.inc"
#undef GRAFT_OP

}  // namespace infer

}  // namespace graft

#endif  // GRAFT_IR_INFERENCE_CONTEXT_H_
