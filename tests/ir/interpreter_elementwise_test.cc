#include <cmath>
#include <vector>

#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using enum Opcode;
using Numbers = std::vector<double>;

// The one result of an op on constants.
Tensor Apply(Opcode opcode, const std::vector<Tensor>& operands,
             Attributes attributes = {}, std::vector<Type> types = {}) {
  Builder builder;
  OpSpec spec = {opcode, {}, std::move(attributes), std::move(types)};
  for (const Tensor& x : operands) spec.operands.push_back(builder.Constant(x));
  const Op* op = builder.Create(std::move(spec));
  const auto results = op ? Evaluate(*op, operands) : builder.status();
  EXPECT_OK(results);
  return results.ok() ? results->front() : Tensor();
}

Tensor Converted(const Tensor& x, ElementType to, Opcode how = kConvert) {
  return Apply(how, {x}, {}, {x.type().WithElement(to)});
}

struct Row {
  Opcode opcode;
  ElementType element;
  std::vector<Numbers> operands;
  Numbers expected;
};

TEST(InterpreterElementwise, EdgeCases) {
  // clang-format off
  const Row rows[] = {
      {kMultiply, kF32, {{4, kInf, kNan, -7}, {0, 0, 0, 0}}, {0, kNan, kNan, -0.0}},
      {kAdd, kF32, {{-0.0, 0x1p24, 0x1p-149}, {0, 1, 0x1p-149}}, {0, 0x1p24, 0x1p-148}},
      {kAdd, kF16, {{2048, 2048, 65504}, {1, 3, 16}}, {2048, 2052, kInf}},
      {kMaximum, kF32, {{kNan, 1, -0.0, 0}, {1, kNan, 0, -0.0}}, {kNan, kNan, 0, 0}},
      {kMinimum, kF32, {{kNan, 1, -0.0, 0}, {1, kNan, 0, -0.0}}, {kNan, kNan, -0.0, -0.0}},
      {kClamp, kF32, {{0, 0, 0}, {-1, kNan, 5}, {1, 1, 1}}, {0, kNan, 1}},
      {kRemainder, kF32, {{-7, 7, 1}, {2, -2, 0}}, {-1, 1, kNan}},
      {kSign, kF32, {{-3, -0.0, kNan, kInf}}, {-1, -0.0, kNan, 1}},
      {kRoundNearestAfz, kF32, {{0.5, -2.5, -0.25}}, {1, -3, -0.0}},
      {kRoundNearestEven, kF32, {{0.5, -2.5, 3.5}}, {0, -2, 4}},
      {kLogistic, kF64, {{0, -kInf, kInf, -745}}, {0.5, 0, 1, 0x1p-1074}},
      {kRsqrt, kF32, {{4, -0.0, -1}}, {0.5, -kInf, kNan}},
      {kIsFinite, kF16, {{1, kInf, kNan}}, {1, 0, 0}},
      // The product is a tie, which only the tiny addend breaks.
      {kMultiplyAdd, kF32, {{4097, 4097}, {4097, 4097}, {0x1p-60, -0x1p-60}}, {16785410, 16785408}},
      {kMultiplyAdd, kBF16, {{17}, {17}, {0x1p-80}}, {290}},
      {kMultiplyAdd, kF64, {{1 + 0x1p-30}, {1 - 0x1p-30}, {-1}}, {-0x1p-60}},

      {kAdd, kU8, {{200}, {100}}, {44}},
      {kAdd, kBool, {{0, 0, 1}, {0, 1, 1}}, {0, 1, 1}},
      {kMultiply, kBool, {{0, 0, 1}, {0, 1, 1}}, {0, 0, 1}},
      {kNot, kBool, {{0, 1}}, {1, 0}},
      {kNot, kI8, {{0, -128}}, {-1, 127}},
      {kDivide, kI32, {{9, -0x1p31, -7}, {0, -1, 2}}, {-1, -0x1p31, -3}},
      {kDivide, kU8, {{9, 254}, {0, 255}}, {255, 0}},
      {kRemainder, kI64, {{9, -0x1p63, -7}, {0, -1, 2}}, {9, 0, -1}},
      {kAbs, kI8, {{-128, -3}}, {-128, 3}},
      {kSign, kI8, {{-128, 0, 9}}, {-1, 0, 1}},
      {kPower, kI8, {{3, 2, -1, -1, 1, 0}, {5, -1, -3, -2, -9, 0}}, {-13, 0, -1, 1, 1, 1}},
      {kShiftLeft, kI8, {{1, 1, 1}, {7, 8, -1}}, {-128, 0, 0}},
      {kShiftRightLogical, kI8, {{-1, -1}, {1, 8}}, {127, 0}},
      {kShiftRightArithmetic, kI8, {{-8, -8, 8}, {1, -1, 9}}, {-4, -1, 0}},
      {kShiftRightArithmetic, kU8, {{128, 128}, {1, 200}}, {192, 255}},
      {kCountLeadingZeros, kI16, {{0, 1, -1}}, {16, 15, 0}},
      {kPopcnt, kI64, {{0, 5, -1}}, {0, 2, 64}},
      {kMultiplyHigh, kU64, {{0x1p63, 3}, {6, 5}}, {3, 0}},
      {kMaximum, kU64, {{0x1p63}, {1}}, {0x1p63}},
  };
  // clang-format on
  for (const Row& row : rows) {
    std::vector<Tensor> operands;
    for (const Numbers& x : row.operands) {
      operands.push_back(MakeVector(row.element, x));
    }
    const ElementType result = row.opcode == kIsFinite ? kBool : row.element;
    EXPECT_TRUE(TensorsMatch(Apply(row.opcode, operands),
                             MakeVector(result, row.expected)))
        << InfoOf(row.opcode).name << " on " << NameOf(row.element);
  }
}

TEST(InterpreterElementwise, WideIntegers) {
  const auto i128 = [](absl::int128 x) {
    return Tensor::IntegerScalar(kI128, x);
  };
  const absl::int128 carry = absl::int128(1) << 64;
  EXPECT_EQ(Apply(kAdd, {i128(carry - 1), i128(1)}), i128(carry));
  EXPECT_EQ(Apply(kShiftRightLogical, {i128(-1), i128(64)}), i128(carry - 1));
  EXPECT_EQ(Apply(kDivide, {i128(absl::Int128Min()), i128(-1)}),
            i128(absl::Int128Min()));
}

TEST(InterpreterElementwise, Conversions) {
  const auto expect = [](const Tensor& x, ElementType to, const Numbers& y) {
    EXPECT_EQ(ValuesOf(Converted(x, to)), y) << NameOf(to);
  };
  expect(MakeVector(kF32, {2049, 70000}), kF16, {2048, kInf});
  expect(MakeVector(kF64, {2049 + 0x1p-30}), kF16, {2050});
  expect(MakeVector(kF32, {-1.9, 300, -kInf, kNan}), kI8, {-1, 127, -128, 0});
  expect(MakeVector(kF32, {-1, 0x1p64}), kU32, {0, 0x1p32 - 1});
  expect(MakeVector(kF32, {-0.0, 0.5, kNan}), kBool, {0, 1, 1});
  expect(MakeVector(kI32, {256, -1}), kU8, {0, 255});
  expect(MakeVector(kI32, {256, 0}), kBool, {1, 0});
  expect(Tensor::RealScalar(kC64, 2.5, 7), kI32, {2});
  // Through a double, this would become a tie, and round down.
  const absl::int128 above_tie = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
  expect(Tensor::IntegerScalar(kI64, -above_tie), kF32, {-0x1p60 - 0x1p37});
  expect(Tensor::IntegerScalar(kU64, above_tie), kF64, {0x1p60 + 0x1p36});
  EXPECT_EQ(Converted(MakeVector(kF32, {1}), kU32, kBitcastConvert),
            MakeVector(kU32, {0x3F800000}));
}

TEST(InterpreterElementwise, Comparisons) {
  Tensor a = MakeVector(kF16, {0, -kInf, -0.0, 1, kInf, 1});
  a.As<uint16_t>()[0] = 0xFE00;  // A negative NaN.
  const Tensor b = MakeVector(kF16, {-kInf, -1, 0, 1, kNan, 0.5});
  const auto compare = [&](std::string direction, std::string type) {
    return ValuesOf(
        Apply(kCompare, {a, b},
              {{"comparison_direction", direction}, {"compare_type", type}}));
  };
  EXPECT_EQ(compare("LT", "TOTALORDER"), (Numbers{1, 1, 1, 0, 1, 0}));
  EXPECT_EQ(compare("LT", "FLOAT"), (Numbers{0, 1, 0, 0, 0, 0}));
  EXPECT_EQ(compare("LE", "FLOAT"), (Numbers{0, 1, 1, 1, 0, 0}));
  EXPECT_EQ(compare("GT", "FLOAT"), (Numbers{0, 0, 0, 0, 0, 1}));
  EXPECT_EQ(compare("GE", "FLOAT"), (Numbers{0, 0, 1, 1, 0, 1}));
  EXPECT_EQ(compare("EQ", "FLOAT"), (Numbers{0, 0, 1, 1, 0, 0}));
  EXPECT_EQ(compare("NE", "FLOAT"), (Numbers{1, 1, 0, 0, 1, 1}));
}

TEST(InterpreterElementwise, ComplexNumbersDoNotOverflowEarly) {
  const auto c64 = [](double real, double imag) {
    return Tensor::RealScalar(kC64, real, imag);
  };
  constexpr double kBig = 0x1p100;
  EXPECT_EQ(Apply(kMultiply, {c64(1, 2), c64(3, 4)}), c64(-5, 10));
  EXPECT_EQ(Apply(kDivide, {c64(-5, 10), c64(3, 4)}), c64(1, 2));
  EXPECT_EQ(Apply(kDivide, {c64(kBig, 3 * kBig), c64(kBig, kBig)}), c64(2, 1));
  EXPECT_EQ(ValuesOf(Apply(kAbs, {c64(3 * kBig, -4 * kBig)})),
            Numbers{5 * kBig});
  EXPECT_EQ(ValuesOf(Apply(kAbs, {c64(0, 0)})), Numbers{0});
  EXPECT_EQ(ValuesOf(Apply(kAbs, {c64(kNan, -kInf)})), Numbers{kInf});
}

}  // namespace
}  // namespace graft
