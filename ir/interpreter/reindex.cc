// The meaning of reindex.

#include <algorithm>
#include <optional>

#include "graft/ir/interpreter/frame.h"
#include "graft/ir/interpreter/movement.h"

namespace graft::interpreter {
namespace {

// Binds the op's variables for element i. False if an index has no range.
absl::StatusOr<bool> BindElement(const Op& op, const Tensor& result, int64_t i,
                                 Frame& frame) {
  const std::vector<Index>& variables = op.attributes().GetIndexes("variables");
  int64_t rest = i;
  for (int d = result.rank() - 1; d >= 0; --d) {
    frame.Binding(variables[d]) = rest % result.dims()[d];
    rest /= result.dims()[d];
  }
  for (int k = 2; k < op.num_operands(); ++k) {
    const Index& variable = variables[result.rank() + k - 2];
    GRAFT_ASSIGN_OR_RETURN(const int64_t lower,
                           frame.Evaluate(variable.AsAtom()->a));
    GRAFT_ASSIGN_OR_RETURN(const int64_t upper,
                           frame.Evaluate(variable.AsAtom()->b));
    if (upper <= lower) return false;
    const Tensor& values = frame.Operand(op, k);
    frame.Binding(variable) = static_cast<int64_t>(std::clamp<absl::int128>(
        values.GetInteger(values.rank() == 0 ? 0 : i), lower, upper - 1));
  }
  return true;
}

// Whether the index has a divisor that is not positive.
bool IsUndefined(const Index& index, const Frame& frame) {
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->is_named()) continue;
      if (IsUndefined(atom->a, frame) || IsUndefined(atom->b, frame))
        return true;
      if ((atom->kind == Atom::kFloorDiv || atom->kind == Atom::kMod) &&
          frame.Evaluate(atom->b).value_or(1) < 1)
        return true;
    }
  }
  return false;
}

// The position in the operand, or none for the fill.
absl::StatusOr<std::optional<int64_t>> SourceOf(const Op& op,
                                                const Tensor& result, int64_t i,
                                                Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const bool has_indices,
                         BindElement(op, result, i, frame));
  if (!has_indices) return std::nullopt;
  for (const char* name : {"at", "where"}) {
    for (const Index& index : op.attributes().GetIndexes(name)) {
      if (IsUndefined(index, frame)) return std::nullopt;
    }
  }
  GRAFT_ASSIGN_OR_RETURN(const bool holds,
                         frame.Holds(op.attributes().GetIndexes("where")));
  if (!holds) return std::nullopt;
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> at,
                         frame.Evaluate(op.attributes().GetIndexes("at")));
  return OffsetIn(frame.Operand(op), at);
}

}  // namespace

absl::Status run::Reindex(const Op& op, Frame& frame) {
  GRAFT_ASSIGN_OR_RETURN(const std::vector<int64_t> dims, frame.ResultDims(op));
  GRAFT_ASSIGN_OR_RETURN(Tensor result,
                         Tensor::Allocate(op.result().element(), dims));
  for (int64_t i = 0; i < result.size(); ++i) {
    GRAFT_ASSIGN_OR_RETURN(const std::optional<int64_t> source,
                           SourceOf(op, result, i, frame));
    CopyElement(frame.Operand(op, source ? 0 : 1), source.value_or(0), result,
                i);
  }
  return frame.Yield(op, std::move(result));
}

}  // namespace graft::interpreter
