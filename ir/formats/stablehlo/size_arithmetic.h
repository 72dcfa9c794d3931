// A program with symbolic sizes computes its shapes with ordinary ops on small
// integer tensors. This evaluates those ops to index expressions.

#ifndef GRAFT_IR_FORMATS_STABLEHLO_SIZE_ARITHMETIC_H_
#define GRAFT_IR_FORMATS_STABLEHLO_SIZE_ARITHMETIC_H_

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graft/ir/formats/stablehlo/size_facts.h"
#include "graft/ir/op.h"

namespace graft::stablehlo {

// Sizes are taken to fit the integer types that they are computed in.
class SizeArithmetic {
 public:
  // In row-major order, with 0 and 1 for bools.
  using Elements = std::vector<Index>;

  // Empty if the value does not follow from the inputs' shapes alone.
  std::optional<Elements> Find(Value value);
  // The same, with an error that says what the value depends on.
  absl::StatusOr<Elements> Of(Value value);

  // Find, for a value that is data and only may be a size. It assumes and
  // requires nothing, and gives up on arithmetic that could wrap.
  std::optional<Elements> FindIfCertain(Value value);

  SizeFacts& facts() { return facts_; }

  // Older exports pass sizes as leading integer scalars: the first is the value
  // of the first `?`, and so on. These are the ones that shapes turned out to
  // need, each with its symbol.
  struct SizeArgument {
    Value input;
    Index symbol;
  };
  const std::vector<SizeArgument>& size_arguments() const {
    return size_arguments_;
  }

 private:
  // The operands are already evaluated.
  std::optional<Elements> Compute(Value value);
  std::optional<Elements> OfArgument(Value argument);
  std::optional<Elements> OfMovement(const Op& op) const;
  std::optional<Index> OfElement(const Op& op, int64_t i) const;
  std::optional<Index> OfFloorDivision(const Op& select, int64_t i) const;
  // Null if unknown. A scalar stands for every element.
  const Index* ElementOf(Value value, int64_t i) const;

  absl::flat_hash_map<Value, std::optional<Elements>> known_;
  // The results of the kind of search that is not under way.
  absl::flat_hash_map<Value, std::optional<Elements>> set_aside_;
  bool needs_certainty_ = false;
  SizeFacts facts_;
  std::vector<SizeArgument> size_arguments_;
};

}  // namespace graft::stablehlo

#endif  // GRAFT_IR_FORMATS_STABLEHLO_SIZE_ARITHMETIC_H_
