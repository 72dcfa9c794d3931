// Random ops on single elements, and random draws.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "graft/ir/element_ops.h"
#include "tests/backends/fuzz/generator.h"

namespace graft::fuzz {
namespace {

using enum ElementType;
using enum Opcode;

bool IsAmong(Opcode opcode, std::initializer_list<Opcode> list) {
  return std::find(list.begin(), list.end(), opcode) != list.end();
}

// For which operands an op's result is the same on every backend.
enum class Exact : uint8_t { kAlways, kIfSmall, kNever };

Exact ExactnessOf(const OpInfo& op, ElementType element) {
  if (IsComplex(element)) {
    if (op.Has(kCostly) || IsAmong(op.opcode, {kAbs, kSign}))
      return Exact::kNever;
    return IsAmong(op.opcode, {kMultiply, kSquare}) ? Exact::kIfSmall
                                                    : Exact::kAlways;
  }
  if (op.opcode == kMultiplyAdd) return Exact::kIfSmall;
  return IsFloat(element) && op.Has(kCostly) &&
                 !IsAmong(op.opcode, {kDivide, kRemainder, kSqrt})
             ? Exact::kNever
             : Exact::kAlways;
}

// The operands take a few values, at none of which a result lies near a step of
// the rounding. maths_test and functions_test measure the last bits.
Value Rounded(Generator& g, Opcode opcode, Values operands) {
  const double middle =
      IsComplex(operands[0].element()) ? 0.5625 : g.Pick({0.5, 2.375});
  for (Value& x : operands) x = g.Small(x) * 0.125 + middle;
  Value y = g.b().Make({opcode, operands});
  if (IsComplex(y.element())) y = g.OneIn(2) ? Real(y) : Imag(y);
  return Convert(Convert(y, kF32) * 8 + 0.3, kI32);
}

// Its operands are of one type, and it needs nothing else.
bool IsPlain(const OpInfo& op) {
  return op.Has(kElementwise) && !op.Has(kNeedsType) && op.attributes.empty() &&
         op.opcode != kSelect;
}

const OpInfo& ElementwiseRow(Generator& g, ElementType element) {
  // Simplification has the most rules for these.
  const bool is_common = g.OneIn(2);
  const bool may_convert = g.OneIn(4);
  while (true) {
    const OpInfo& op =
        is_common ? InfoOf(g.Pick({kAdd, kAdd, kSubtract, kMultiply, kDivide,
                                   kMaximum, kMinimum, kAnd, kNegate}))
                  : AllOps()[g.Below(std::ssize(AllOps()))];
    const TypeClasses wanted = may_convert ? kAnyType : ClassOf(element);
    if (IsPlain(op) && (op.operand_types & wanted) != 0) return op;
  }
}

Value Other(Generator& g, Value x) {
  return g.OneIn(3) ? g.Constant(x.element()) : g.Partner(x.type());
}

Values Choice(Generator& g, Value x) {
  Values sides = {x, Other(g, x)};
  Attributes how = {
      {"comparison_direction",
       std::string(g.Pick({"EQ", "NE", "GE", "GT", "LE", "LT"}))}};
  if (IsFloat(x.element()) && g.OneIn(4)) {
    for (Value& side : sides) side = Generator::WithoutNan(side);
    how.Set("compare_type", std::string("TOTALORDER"));
  }
  const Value holds = g.b().Make({kCompare, sides, how});
  if (g.OneIn(6)) return {holds};
  return {Select(holds, x, g.OneIn(2) ? sides[1] : Other(g, x))};
}

Values Conversion(Generator& g, Value x) {
  const Value other = Convert(x, g.Element(kAnyType));
  return {g.OneIn(2) ? other : Convert(other, x.element())};
}

Values Bits(Generator& g, Value x) {
  x = Generator::WithoutNan(g.As(kReals, x));
  const int bytes = ByteWidth(x.element());
  if (g.OneIn(2)) {
    const TypeClasses to = g.Pick({kSigned, kUnsigned, kFloats});
    return {BitcastConvert(x, TypeOfWidth(to, bytes).value_or(kU8))};
  }
  const Value pieces = Reinterpret(x, bytes > 2 && g.OneIn(2) ? kI16 : kU8);
  if (g.OneIn(2)) return {pieces};
  return {Reinterpret(Reverse(pieces, {pieces.rank() - 1}), x.element())};
}

Values Precision(Generator& g, Value x) {
  return {ReducePrecision(g.As(kFloats, x), {2 + g.Below(8), g.Below(12)})};
}

Values Mapped(Generator& g, Value x) {
  x = g.As(kReals, x);
  return {MapRegion({x, g.Partner(x.type())}, [&](Arguments v) {
    return Values{Maximum(v[0] * 3, v[1])};
  })};
}

// Rules reason about the ranges of such values.
Values Counting(Generator& g, Value x) {
  const Type type = x.type().WithElement(g.OneIn(2) ? kI32 : g.Element(kReals));
  const int axis = g.Axis(x);
  const Value size =
      g.b().Make({kGetDimensionSize, {x}, {{"dimension", int64_t{axis}}}});
  const Value count = g.b().Iota(type, axis) * (1 + g.Below(3)) - g.Below(4);
  const Value limit =
      Convert(g.Pick({size, g.counter(), g.b().Constant(kI32, g.Below(9))}),
              type.element);
  const Value y = g.Pick({count, count % 3, count / 2, Minimum(count, limit)});
  return {Select(g.OneIn(2) ? Lt(y, limit) : Eq(y, limit), x,
                 Convert(y, x.element()))};
}

Values Draw(Generator& g, Value x) {
  if (g.OneIn(6))
    return {g.b().RngGetAndUpdateState(Type::Ranked(kU32, {4}), g.Below(9))};
  // Only the sign of a normal draw is the same everywhere.
  if (g.OneIn(6)) {
    const Type type = x.type().WithElement(g.Pick({kF32, kF64}));
    return {Gt(g.b().Normal(type, 0, 1), 0)};
  }
  x = g.As(kReals, x);
  const Value drawn = g.b().Uniform(x.type(), 1, 9);
  return {g.OneIn(2) ? drawn : x + drawn};
}

Values KeyedDraw(Generator& g, Value x) {
  const bool is_philox = g.OneIn(2);
  const RandomBits drawn = RngBitGenerator(
      g.Partner(Type::Ranked(kU64, {is_philox ? 2 + g.Below(2) : 2})),
      x.type().WithElement(g.Element(kIntegers)),
      is_philox ? RngAlgorithm::kPhilox : RngAlgorithm::kThreefry);
  return {drawn.state, drawn.bits};
}

Values Called(Generator& g, Value x) {
  Module& module = g.b().function().module();
  const std::string name = absl::StrCat("f", module.functions().size());
  Dims dims;
  for (int d = 0; d < x.rank(); ++d)
    dims.push_back(Index::Symbol(absl::StrCat("N", d)));
  Builder callee(module.AddFunction(name));
  const Value input = callee.Input("x", Type::Ranked(x.element(), dims));
  callee.Output("y", input + Reverse(input, {g.Axis(x)}));
  if (!callee.FinishFunction().ok()) g.b().Fail(callee.status());
  return {g.b().Make({kCall, {x}, {{"callee", name}}})};
}

}  // namespace

Value RandomElementwise(Generator& g, Value x) {
  const OpInfo& op = ElementwiseRow(g, x.element());
  x = g.As(op.operand_types, x);
  if (op.opcode == kComplex && IsHalf(x.element())) x = Convert(x, kF32);
  Values operands = {x};
  while (std::ssize(operands) < op.operands.least)
    operands.push_back(Other(g, x));
  std::swap(operands[0], operands[g.Below(op.operands.least)]);
  const Exact exact = ExactnessOf(op, x.element());
  if (exact == Exact::kNever) return Rounded(g, op.opcode, operands);
  if (exact == Exact::kIfSmall) {
    for (Value& operand : operands) operand = g.Small(operand);
  }
  return g.b().Make({op.opcode, operands});
}

std::vector<Recipe> AnyRankRecipes() {
  return {{36, [](Generator& g,
                  Value x) { return Values{RandomElementwise(g, x)}; }},
          {6, Choice},
          {4, Conversion}};
}

std::vector<Recipe> ElementRecipes() {
  return {{2, Bits}, {1, Precision}, {1, Mapped}, {4, Counting},
          {2, Draw}, {1, KeyedDraw}, {1, Called}};
}

}  // namespace graft::fuzz
