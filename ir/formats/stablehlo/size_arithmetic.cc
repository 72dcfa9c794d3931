#include "graft/ir/formats/stablehlo/size_arithmetic.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/limits.h"
#include "graft/ir/status.h"

namespace graft::stablehlo {
namespace {

// The largest list of sizes is a padding.
constexpr int64_t kMostElements = int64_t{2} * kMaxRank;
constexpr int kMostAtoms = 400;

std::optional<int64_t> CountIfSmall(const Type& type) {
  const Index count = type.shape.NumElements();
  if ((ClassOf(type.element) & (kIntegers | kBools)) == 0 ||
      !type.shape.StaticDims() || count.constant() > kMostElements) {
    return std::nullopt;
  }
  return count.constant();
}

// Spends one of `budget` on each atom, and says whether it lasted.
bool IsShort(const Index& index, int& budget) {
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (--budget < 0 || !IsShort(atom->a, budget) ||
          !IsShort(atom->b, budget)) {
        return false;
      }
    }
  }
  return true;
}

// False if the op that computed it might wrap around.
bool Fits(const Index& index, ElementType element) {
  int budget = kMostAtoms;
  if (!IsShort(index, budget) || index.Overflowed()) return false;
  if (index.is_constant()) {
    return Tensor::IntegerScalar(element, index.constant()).GetInteger(0) ==
           index.constant();
  }
  return element == ElementType::kBool ||
         (ByteWidth(element) >= 4 &&
          (IsSigned(element) || ProveNonNegative(index)));
}

// True if it is hardly further from 0 than the sizes in it, which fit any type
// that they are computed in.
bool StaysNearSizes(const Index& index, const SizeFacts& facts) {
  if (index.is_constant()) return true;
  absl::flat_hash_set<const Atom*> seen;
  Index limit = 1 << 24;
  index.ForEachName([&](const AtomPtr& symbol) {
    if (seen.insert(symbol.get()).second) limit = limit + Index::Of(symbol);
  });
  return facts.ProveAtMost(index, limit) && facts.ProveAtMost(-limit, index);
}

// Those whose elements the op reads.
absl::Span<const Value> SourcesOf(Value value) {
  const Op* op = value.op();
  if (op == nullptr || !op->Has(kElementwise | kMovesData) ||
      !CountIfSmall(value.type())) {
    return {};
  }
  return op->operands();
}

const Op* Comparison(Value value, absl::string_view direction) {
  const Op* op = value.DefinedBy(Opcode::kCompare);
  const bool matches =
      op && op->attributes().GetString("comparison_direction") == direction;
  return matches ? op : nullptr;
}

// Rounds towards zero. Where the divisor may be 0, so that the quotient would
// be no size, the function requires that it is not.
std::optional<Index> Quotient(const Op& op, const Index& a, const Index& b,
                              const SizeFacts& facts, bool may_require) {
  const int sign = facts.ProveAtMost(b, -1) ? -1 : 1;
  const Index divisor = b * sign;
  if (divisor == 0 || !facts.ProveAtMost(0, divisor)) return std::nullopt;
  if (!facts.ProveAtMost(1, divisor)) {
    if (!may_require) return std::nullopt;
    op.block()->function().Require({.kind = Requirement::kAtMost,
                                    .a = 1,
                                    .b = divisor,
                                    .message = "a size is divided by zero",
                                    .location = op.location()});
  }
  return (FloorDiv(facts.Max(a, 0), divisor) -
          FloorDiv(facts.Max(-a, 0), divisor)) *
         sign;
}

}  // namespace

std::optional<SizeArithmetic::Elements> SizeArithmetic::Find(Value value) {
  for (std::vector<Value> pending = {value}; !pending.empty();) {
    const Value next = pending.back();
    const size_t waiting = pending.size();
    if (!known_.contains(next)) {
      for (const Value source : SourcesOf(next)) {
        if (!known_.contains(source)) pending.push_back(source);
      }
      if (pending.size() > waiting) continue;
      std::optional<Elements> elements = Compute(next);
      const auto fits = [&](const Index& x) {
        return Fits(x, next.element()) &&
               (!needs_certainty_ || StaysNearSizes(x, facts_));
      };
      if (elements && !std::all_of(elements->begin(), elements->end(), fits)) {
        elements.reset();
      }
      known_[next] = std::move(elements);
    }
    pending.pop_back();
  }
  return known_[value];
}

std::optional<SizeArithmetic::Elements> SizeArithmetic::FindIfCertain(
    Value value) {
  known_.swap(set_aside_);
  needs_certainty_ = true;
  std::optional<Elements> elements = Find(value);
  needs_certainty_ = false;
  known_.swap(set_aside_);
  return elements;
}

absl::StatusOr<SizeArithmetic::Elements> SizeArithmetic::Of(Value value) {
  if (std::optional<Elements> elements = Find(value))
    return *std::move(elements);
  while (true) {
    const absl::Span<const Value> sources = SourcesOf(value);
    const Value* unknown = std::find_if(sources.begin(), sources.end(),
                                        [&](Value v) { return !known_[v]; });
    if (unknown == sources.end()) break;
    value = *unknown;
  }
  const std::string cause =
      value.op() != nullptr
          ? absl::StrCat("the ", value.op()->info().name, " on line ",
                         value.op()->location().line())
      : value.block() == &value.block()->function().body()
          ? absl::StrCat("the data in the input '", value.name(), "'")
          : "a value that a loop carries";
  return Invalid("a size depends on ", cause,
                 ", but sizes must follow from the inputs' shapes; use a "
                 "symbolic size, or the largest size and a mask");
}

std::optional<SizeArithmetic::Elements> SizeArithmetic::Compute(Value value) {
  const std::optional<int64_t> count = CountIfSmall(value.type());
  if (!count) return std::nullopt;
  if (value.op() == nullptr) return OfArgument(value);
  const Op& op = *value.op();
  if (op.Has(kMovesData)) return OfMovement(op);
  Elements elements;
  for (int64_t i = 0; i < *count; ++i) {
    const std::optional<Index> element = OfElement(op, i);
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

std::optional<SizeArithmetic::Elements> SizeArithmetic::OfArgument(
    Value argument) {
  const Function& function = argument.block()->function();
  if (needs_certainty_ || argument.block() != &function.body())
    return std::nullopt;
  int to_skip = argument.position();
  for (const Value input : function.inputs()) {
    if (input.position() <= argument.position() &&
        (!input.type().is_scalar() || !IsSigned(input.element()))) {
      break;
    }
    for (const Index& dim : input.dims()) {
      if (dim.is_constant() || to_skip-- > 0) continue;
      size_arguments_.push_back({argument, dim});
      return Elements{dim};
    }
  }
  return std::nullopt;
}

// The interpreter moves the elements' positions in one list of them all.
std::optional<SizeArithmetic::Elements> SizeArithmetic::OfMovement(
    const Op& op) const {
  Elements all;
  std::vector<Tensor> positions;
  for (const Value operand : op.operands()) {
    const std::optional<Elements>& elements = known_.find(operand)->second;
    if (!elements) return std::nullopt;
    absl::StatusOr<Tensor> tensor =
        Tensor::Allocate(operand.element(), *operand.shape().StaticDims());
    if (!tensor.ok()) return std::nullopt;
    for (int64_t i = 0; i < tensor->size(); ++i) {
      if (!Fits(std::ssize(all), operand.element())) return std::nullopt;
      tensor->SetInteger(i, all.size());
      all.push_back((*elements)[i]);
    }
    positions.push_back(*std::move(tensor));
  }
  const absl::StatusOr<std::vector<Tensor>> moved = Evaluate(op, positions);
  if (!moved.ok()) return std::nullopt;
  Elements elements;
  for (int64_t i = 0; i < moved->front().size(); ++i) {
    elements.push_back(all[static_cast<size_t>(moved->front().GetInteger(i))]);
  }
  return elements;
}

const Index* SizeArithmetic::ElementOf(Value value, int64_t i) const {
  const auto found = known_.find(value);
  if (found == known_.end() || !found->second) return nullptr;
  return &(*found->second)[value.rank() == 0 ? 0 : i];
}

std::optional<Index> SizeArithmetic::OfElement(const Op& op, int64_t i) const {
  const Attributes& attributes = op.attributes();
  if (op.Is(Opcode::kConstant)) {
    const absl::int128 value = attributes.GetTensor("value").GetInteger(i);
    if (value > INT64_MAX) return std::nullopt;
    return static_cast<int64_t>(value);
  }
  if (op.Is(Opcode::kGetDimensionSize)) {
    return op.operand(0).dims()[attributes.GetInt("dimension")];
  }
  if (op.Is(Opcode::kIota)) {
    return Delinearize(i,
                       op.result().dims())[attributes.GetInt("iota_dimension")];
  }
  if (!op.Has(kElementwise)) return std::nullopt;
  if (op.Is(Opcode::kSelect)) {
    if (std::optional<Index> floored = OfFloorDivision(op, i)) return floored;
  }
  Elements x;
  for (const Value operand : op.operands()) {
    if (ElementOf(operand, i) == nullptr) return std::nullopt;
    x.push_back(*ElementOf(operand, i));
  }
  const bool is_bool = op.result().element() == ElementType::kBool;
  switch (op.opcode()) {
    case Opcode::kAbs:
      return facts_.Max(x[0], -x[0]);
    case Opcode::kAdd:
      return is_bool ? facts_.Max(x[0], x[1]) : x[0] + x[1];
    case Opcode::kAnd:
      return is_bool ? std::optional(x[0] * x[1]) : std::nullopt;
    case Opcode::kClamp:
      return facts_.Min(facts_.Max(x[1], x[0]), x[2]);
    case Opcode::kCompare:
      return facts_.Compare(attributes.GetString("comparison_direction"), x[0],
                            x[1]);
    case Opcode::kConvert:
      return is_bool ? facts_.Compare("NE", x[0], 0) : x[0];
    case Opcode::kDivide:
      return Quotient(op, x[0], x[1], facts_, !needs_certainty_);
    case Opcode::kMaximum:
      return facts_.Max(x[0], x[1]);
    case Opcode::kMinimum:
      return facts_.Min(x[0], x[1]);
    case Opcode::kMultiply:
      return x[0] * x[1];
    case Opcode::kNegate:
      return -x[0];
    case Opcode::kNot:
      return (is_bool ? 1 : -1) - x[0];
    case Opcode::kOr:
      return is_bool ? std::optional(facts_.Max(x[0], x[1])) : std::nullopt;
    case Opcode::kRemainder:
      if (const auto quotient =
              Quotient(op, x[0], x[1], facts_, !needs_certainty_)) {
        return x[0] - *quotient * x[1];
      }
      return std::nullopt;
    case Opcode::kSelect:
      return x[2] + x[0] * (x[1] - x[2]);
    case Opcode::kSign:
      return facts_.Min(facts_.Max(x[0], -1), 1);
    case Opcode::kSquare:
      return x[0] * x[0];
    case Opcode::kSubtract:
      return x[0] - x[1];
    default:
      return std::nullopt;
  }
}

// Python's // and %, which JAX writes as corrections of q = a / d, r = a % d:
//   select(sign(a) != sign(d) and r != 0, q - 1, q)
//   select((r < 0) != (d < 0) and r != 0, r + d, r)
// Recognising them only gives shorter expressions than the general rules do.
std::optional<Index> SizeArithmetic::OfFloorDivision(const Op& select,
                                                     int64_t i) const {
  const Op* both = select.operand(0).DefinedBy(Opcode::kAnd);
  const Op* truncated = select.operand(2).op();
  if (both == nullptr || truncated == nullptr) return std::nullopt;
  const bool is_quotient = truncated->Is(Opcode::kDivide);
  const Op* signs = Comparison(both->operand(0), "NE");
  const Op* inexact = Comparison(both->operand(1), "NE");
  if (!signs || !inexact ||
      (!is_quotient && !truncated->Is(Opcode::kRemainder))) {
    return std::nullopt;
  }
  const auto is = [&](Value value, const Index& expected) {
    return ElementOf(value, i) != nullptr && *ElementOf(value, i) == expected;
  };
  const Index* a = ElementOf(truncated->operand(0), i);
  const Index* d = ElementOf(truncated->operand(1), i);
  const Index* rough = ElementOf(truncated->result(), i);
  if (!a || !d || !rough || !facts_.ProveAtMost(0, *d)) return std::nullopt;
  const Index r = is_quotient ? *a - *rough * *d : *rough;
  const auto sign = [&](const Index& x) {
    return is_quotient ? facts_.Min(facts_.Max(x, -1), 1)
                       : facts_.Compare("LT", x, 0);
  };
  if (!is(inexact->operand(0), r) || !is(inexact->operand(1), 0) ||
      !is(signs->operand(0), sign(is_quotient ? *a : r)) ||
      !is(signs->operand(1), sign(*d)) ||
      !is(select.operand(1), is_quotient ? *rough - 1 : r + *d)) {
    return std::nullopt;
  }
  return is_quotient ? FloorDiv(*a, *d) : Mod(*a, *d);
}

}  // namespace graft::stablehlo
