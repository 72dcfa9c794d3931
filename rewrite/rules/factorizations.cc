// JAX guards against what LAPACK may leave in a factor, and each guard would
// cost a pass over the matrix. Graft's factors need none.

#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/rules/algebra.h"
#include "graft/rewrite/rules/simplify.h"

namespace graft {
namespace {

// What `value` broadcasts, and the axis of `value` that each of its own
// becomes.
struct Unbroadcast {
  explicit Unbroadcast(Value value) : source(value), axes(value.rank()) {
    std::iota(axes.begin(), axes.end(), 0);
    if (const Op* op = value.DefinedBy(Opcode::kBroadcastInDim)) {
      source = op->operand(0);
      axes = op->attributes().GetInts("broadcast_dimensions");
    }
    for (int i = 0; i < source.rank(); ++i)
      stretches |= source.dims()[i] != value.dims()[axes[i]];
  }

  Value source;
  std::vector<int64_t> axes;
  bool stretches = false;  // An axis of size 1 becomes a longer one.
};

// True for row >= column in each matrix of `like`.
bool IsLowerMask(Value mask, Value like) {
  if (mask.shape() != like.shape()) return false;
  const Unbroadcast found(mask);
  const Op* compare = found.source.DefinedBy(Opcode::kCompare);
  if (compare == nullptr ||
      compare->attributes().GetString("comparison_direction") != "GE")
    return false;
  const auto counts = [&](Value places, int axis) {
    const Op* iota = places.DefinedBy(Opcode::kIota);
    if (iota == nullptr || !IsInteger(places.element()) ||
        ByteWidth(places.element()) < 4)
      return false;
    const int64_t own = iota->attributes().GetInt("iota_dimension");
    return found.axes[own] == axis && places.dims()[own] == like.dims()[axis];
  };
  return counts(compare->operand(0), like.rank() - 2) &&
         counts(compare->operand(1), like.rank() - 1);
}

// True if `corners` holds the first element of each of the matrices.
bool AreCorners(Value corners, Value matrices) {
  const Op* op = corners.DefinedBy(Opcode::kReindex);
  if (op == nullptr || op->operands().size() != 2 ||
      op->operand(0) != matrices ||
      !op->attributes().GetIndexes("where").empty())
    return false;
  std::vector<Index> at = op->attributes().GetIndexes("variables");
  at.resize(at.size() + 2, 0);
  return at == op->attributes().GetIndexes("at");
}

// True if `condition` holds for all of each factor that has not failed.
bool HoldsUnlessFailed(Value condition, Value factor) {
  const Unbroadcast found(condition);
  for (int i = 0; i < std::ssize(found.axes); ++i) {
    if (found.axes[i] != i) return false;
  }
  const Pattern corner = Pattern::Any("corner");
  return !found.stretches && found.source.op() != nullptr &&
         Match::Find(Compare(Convert(Compare(corner, corner, "NE")), 0, "EQ"),
                     *found.source.op(), [&](const Match& match) {
                       return AreCorners(match[corner], factor);
                     });
}

bool IsNan(Value value) {
  const std::optional<Tensor> splat = SplatOf(value);
  return splat && std::isnan(splat->GetReal(0)) &&
         (!IsComplex(value.element()) || std::isnan(splat->GetImag(0)));
}

}  // namespace

std::vector<Rule> FactorizationRules() {
  const Pattern x = Pattern::Any("x");
  const Pattern mask = Pattern::Any("mask");
  const Pattern sound = Pattern::Any("sound");
  const Pattern factor = Pattern(Opcode::kCholesky).With("lower", true);
  const Condition is_lower = {
      "the mask is the lower triangle",
      [=](const Match& m) { return IsLowerMask(m[mask], m[factor]); }};
  const Condition marks_failures = {
      "only a failed factor, which is all NaN, becomes NaN",
      [=](const Match& m) {
        return IsNan(m[x]) && HoldsUnlessFailed(m[sound], m[factor]);
      }};
  return {
      Rule("triangle-of-cholesky", Select(mask, factor, 0), factor)
          .If(is_lower),
      Rule("triangle-of-checked-cholesky",
           Select(mask, Select(sound, factor, x), 0), factor)
          .If(is_lower)
          .If(marks_failures),
      Rule("maximum-with-zero-is-not-negative", Compare(Maximum(x, 0), 0, "GE"),
           [](const Match&, Builder& b) {
             return b.Constant(ElementType::kBool, true);
           })
          .If(IsInteger(x)),
  };
}

}  // namespace graft
