#include "graft/ir/element_ops.h"

#include <cstdint>
#include <vector>

#include "graft/ir/formats/stablehlo.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

Tensor State(const std::vector<uint64_t>& words) {
  Tensor state = *Tensor::Allocate(kU64, {std::ssize(words)});
  for (int i = 0; i < std::ssize(words); ++i) state.SetInteger(i, words[i]);
  return state;
}

// Gathers expectations into one program, whose vectors have symbolic sizes.
class ElementOpsTest : public BackendTest {
 protected:
  Value In(const Tensor& x) {
    inputs_.push_back(x);
    const bool is_symbolic = x.rank() == 1 && x.element() != kU64;
    const Index size = Index::Symbol(absl::StrCat("N", x.size()));
    return b_.Input(absl::StrCat("x", inputs_.size()),
                    is_symbolic ? Type::Ranked(x.element(), {size}) : x.type());
  }
  Value In(ElementType type, const std::vector<double>& values) {
    return In(MakeVector(type, values));
  }

  void Expect(Value value, const Tensor& expected) {
    b_.Output(absl::StrCat("y", expected_.size()), value);
    expected_.push_back(expected);
  }
  void Expect(Value value, const std::vector<double>& expected) {
    Expect(Flatten(value), MakeVector(value.element(), expected));
  }

  void Check() {
    ASSERT_OK_AND_ASSIGN(const Executable program,
                         Compile(std::move(b_), options()));
    ASSERT_OK_AND_ASSIGN(const Tensors results, program.Run(ViewsOf(inputs_)));
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(results[i], expected_[i]))
          << "expectation " << i;
    }
  }

  Builder& builder() { return b_; }

 private:
  Builder b_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> expected_;
};
GRAFT_TEST_ON_ALL_BACKENDS(ElementOpsTest);

TEST_P(ElementOpsTest, NextAfter) {
  const Value from = In(kF16, {1, 1, 0, 0x1p-24, 65504, -kInf, 0, 1});
  const Value to = In(kF16, {2, 0, -1, -1, kInf, 0, -0.0, kNan});
  Expect(NextAfter(from, to),
         {1 + 0x1p-10, 1 - 0x1p-11, -0x1p-24, 0, kInf, -65504, -0.0, kNan});
  Expect(NextAfter(In(kF32, {1, -0.0}), kInf), {1 + 0x1p-23, 0x1p-149});
  Check();
}

TEST_P(ElementOpsTest, ReducePrecision) {
  const Value x =
      In(kF32, {2049, 2051, 65519, -65520, 0x1p-14, -0x1p-15, kNan});
  Expect(ReducePrecision(x, {5, 10}),
         {2048, 2052, 65504, -kInf, 0x1p-14, -0.0, kNan});
  Expect(ReducePrecision(In(kF64, {1.5, 3, 1.4, kNan}), {11, 0}),
         {2, 2, 1, kInf});
  Check();
}

TEST_P(ElementOpsTest, SignedMulhiAndInfinities) {
  Expect(Mulhi(In(kI8, {-128, -1, 100}), In(kI8, {-128, 1, -100})),
         {64, -1, -40});
  const Value x = In(kBF16, {kInf, -kInf, kNan, 1});
  Expect(IsInf(x), {1, 1, 0, 0});
  Expect(IsPosInf(x), {1, 0, 0, 0});
  Expect(IsNegInf(x), {0, 1, 0, 0});
  Check();
}

TEST_P(ElementOpsTest, ComplexNumbersAreOrderedByTheirRealPartsFirst) {
  const Value a = Complex(In(kF32, {1, 2, 2}), In(kF32, {9, 3, 5}));
  const Value b = Complex(In(kF32, {2, 2, 2}), In(kF32, {0, 4, 5}));
  Expect(Lt(a, b), {1, 1, 0});
  Expect(Ge(a, b), {0, 0, 1});
  Expect(Imag(Maximum(a, b)), {0, 4, 5});
  Expect(Imag(Minimum(a, b)), {9, 3, 5});
  Expect(Imag(Max(Reshape(Conj(a), {3}), {0})), {-3});
  Check();
}

TEST_P(ElementOpsTest, ReinterpretPutsTheLowBitsFirst) {
  const Value x = In(kU32, {0x04030201, 0x3F800000});
  Expect(Reinterpret(x, kU8), {1, 2, 3, 4, 0, 0, 0x80, 0x3F});
  Expect(Reinterpret(Reinterpret(x, kF16), kI32), {0x04030201, 0x3F800000});
  Expect(Reinterpret(In(kU8, {6}), kBool), {0, 1, 1, 0, 0, 0, 0, 0});
  Expect(
      Reinterpret(In(MakeTensor(kBool, {1, 8}, {1, 0, 0, 0, 0, 0, 0, 1})), kI8),
      {-127});
  Expect(Imag(Reinterpret(In(MakeTensor(kF32, {2, 2}, {1, 2, 3, 4})), kC64)),
         {2, 4});
  Check();
}

TEST_P(ElementOpsTest, Map) {
  const Value x = In(kF32, {1, 2, 3});
  const Value n = In(kI32, {10, 20, 30});
  Expect(MapRegion({x, n},
                   [](absl::Span<const Value> e) {
                     return std::vector{Convert(e[0], kI32) + e[1]};
                   }),
         {11, 22, 33});
  Expect(MapRegion({x},
                   [&](absl::Span<const Value>) {
                     return std::vector{builder().Constant(kF32, 7)};
                   }),
         {7, 7, 7});
  // Not every op of this one is elementwise.
  Expect(MapRegion({n},
                   [&](absl::Span<const Value> e) {
                     return std::vector{
                         e[0] + builder().IndexValue(n.dims()[0], kI32)};
                   }),
         {13, 23, 33});
  Check();
}

TEST_P(ElementOpsTest, RandomBitsMatchKnownAnswers) {
  constexpr auto kPhilox = RngAlgorithm::kPhilox;
  constexpr auto kThreefry = RngAlgorithm::kThreefry;
  constexpr uint64_t kOnes = ~uint64_t{0};
  const struct {
    RngAlgorithm algorithm;
    std::vector<uint64_t> state;
    std::vector<double> bits;
    std::vector<uint64_t> next_state;
  } cases[] = {
      // clang-format off
      // XLA's.
      {kPhilox, {1, 2}, {0x7d34a749, 0xa9b8bbe8, 0x7ba423d7}, {1, 3}},
      {kThreefry, {1, 2}, {0x0296e954, 0x802fd53b, 0xed3492d3}, {1, 4}},
      // Those that Random123 publishes.
      {kPhilox, {0, 0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}, {0, 1, 0}},
      {kPhilox, {kOnes, kOnes, kOnes}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}, {kOnes, 0, 0}},
      {kThreefry, {0, 0}, {0x6b200159, 0x99ba4efe}, {0, 1}},
      {kThreefry, {kOnes, kOnes}, {0x1cb996fc, 0xbb002be7}, {kOnes, 0}},
      // clang-format on
  };
  for (const auto& c : cases) {
    const Type type = Type::Ranked(kU32, {std::ssize(c.bits)});
    const RandomBits drawn =
        RngBitGenerator(In(State(c.state)), type, c.algorithm);
    Expect(drawn.bits, c.bits);
    Expect(drawn.state, State(c.next_state));
  }
  Check();
}

TEST(ElementOps, BadOperandsAreRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"%r = reinterpret %x : f64[]", "the last size must be 2"},
      {"%r = reduce_precision %x {exponent_bits = 0, mantissa_bits = 1}",
       "must be at least 1"},
      {"%r = reduce_precision %s {exponent_bits = 5, mantissa_bits = 1}",
       "does not take u64"},
      {"%t, %r = rng_bit_generator %s {rng_algorithm = THREE_FRY} : u64[3], "
       "u32[2]",
       "the state must be u64[2], not"},
      {"%t, %r = rng_bit_generator %s {rng_algorithm = PHILOX} : u64[3], "
       "bool[2]",
       "integers or floats"},
  };
  for (const auto& [op, complaint] : cases) {
    EXPECT_TRUE(FailsWith(
        ParseText(absl::StrCat("func @main(%x: f32[3], %s: u64[3]) -> (r) {\n",
                               op, "\nreturn %r\n}")),
        complaint));
  }
}

TEST(ElementOps, AreImportedFromStableHlo) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseStableHlo(R"(
    func.func @main(%s: tensor<2xui64>) -> tensor<3x2xf16> {
      %t, %bits = stablehlo.rng_bit_generator %s, algorithm = THREE_FRY : (tensor<2xui64>) -> (tensor<2xui64>, tensor<3xui32>)
      %h = stablehlo.bitcast_convert %bits : (tensor<3xui32>) -> tensor<3x2xf16>
      %a = stablehlo.reduce_precision %h, format = e4m3 : tensor<3x2xf16>
      %b = "stablehlo.reduce_precision"(%a) {exponent_bits = 3 : i32, mantissa_bits = 0 : i32} : (tensor<3x2xf16>) -> tensor<3x2xf16>
      %r = stablehlo.custom_call @mhlo.acosh(%b) : (tensor<3x2xf16>) -> tensor<3x2xf16>
      return %r : tensor<3x2xf16>
    })",
                                                           "f.mlir"));
  std::vector<Opcode> opcodes;
  std::vector<int64_t> formats;
  for (const Op& op : module.main().body()) {
    opcodes.push_back(op.opcode());
    if (!op.Is(Opcode::kReducePrecision)) continue;
    formats.push_back(op.attributes().GetInt("exponent_bits"));
    formats.push_back(op.attributes().GetInt("mantissa_bits"));
  }
  using enum Opcode;
  EXPECT_EQ(opcodes,
            (std::vector{kRngBitGenerator, kReinterpret, kReducePrecision,
                         kReducePrecision, kAcosh, kReturn}));
  EXPECT_EQ(formats, (std::vector<int64_t>{4, 3, 3, 0}));
}

}  // namespace
}  // namespace graft
