#include "graft/ir/builder.h"

#include <cmath>
#include <functional>

#include "graft/ir/formats/text.h"
#include "graft/ir/half.h"
#include "graft/ir/signature.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

TEST(BuilderTest, BroadcastsAsNumPyDoes) {
  Builder b;
  const Value x = b.Input("x", "f32[N, 1, 3]");
  EXPECT_EQ((x + b.Input("y", "f32[M, 1]") * 2).type().ToString(),
            "f32[N, M, 3]");
  EXPECT_EQ(Sum(x, {-1}, kKeepDims).type().ToString(), "f32[N, 1, 1]");
  EXPECT_OK(b.status());
  EXPECT_TRUE(b.function().requirements().empty());
}

TEST(BuilderTest, KeepsTheFirstErrorWithTheCallersLine) {
  Builder b;
  const Value x = b.Input("x", "f32[2]");
  const Value y = b.Input("y", "f32[3]");
  const int line = __LINE__ + 1;
  const Value wrong = x + y;
  b.Output("z", Sum(Exp(wrong) * Convert(x, kI32), {7}));
  const absl::StatusOr<Module> module = std::move(b).Finish();
  EXPECT_TRUE(FailsWith(
      module,
      absl::StrCat("builder_test.cc:", line,
                   ": add: the operands' shapes differ ([2] and [3])")));
}

TEST(BuilderTest, NamesWhatIsWrong) {
  const std::pair<const char*, std::function<Value(Builder&, Value)>> cases[] =
      {
          {"0.5 is not a value of i32",
           [](Builder&, Value x) { return x * 0.5; }},
          {"sqrt: it does not take i32",
           [](Builder&, Value x) { return Sqrt(x); }},
          {"axis 2, but the rank is 2",
           [](Builder&, Value x) { return Sum(x, {2}); }},
          {"the slice ends after",
           [](Builder&, Value x) {
             return Slice(x, {0, 0}, {1, 4});
           }},
          {"did you mean 'f32'",
           [](Builder& b, Value) { return b.Input("y", "f23[2]"); }},
          {"'K' is not a dimension of any input",
           [](Builder& b, Value) { return b.Iota(b.ParseType("f32[K]"), 0); }},
          {"two inputs named 'x'",
           [](Builder& b, Value) { return b.Input("x", "f32[]"); }},
          {"over the limit",
           [](Builder& b, Value) {
             return b.Input("y", "f32[4000000000, 4000000000]");
           }},
          {"more bits than the 128",
           [](Builder& b, Value) {
             return b.RngGetAndUpdateState(b.ParseType("u64[3]"), 1);
           }},
          {"must not be negative",
           [](Builder& b, Value) {
             return b.RngGetAndUpdateState(b.ParseType("u64[2]"), -1);
           }},
          {"has no value", [](Builder&, Value) { return Value(); }},
      };
  for (const auto& [message, make] : cases) {
    Builder b;
    b.Output("y", make(b, b.Input("x", "i32[N, 3]")));
    EXPECT_TRUE(FailsWith(std::move(b).Finish(), message));
  }
}

TEST(SignatureTest, ChecksAtTheCallWhatWasNotProved) {
  Builder b;
  const Value x = b.Input("x", "f32[N]");
  b.Output("z", x + b.Input("y", "f32[M]"));
  ASSERT_OK_AND_ASSIGN(const Module module, std::move(b).Finish());
  const Signature signature = Signature::Of(module.main());
  const Tensor two = RandomTensor(kF32, {2}, 0);
  const Tensor three = RandomTensor(kF32, {3}, 0);
  const Tensor doubles = RandomTensor(kF64, {2}, 0);
  EXPECT_OK(signature.Bind({two.view(), two.view()}));
  EXPECT_TRUE(FailsWith(signature.Bind({two.view(), three.view()}),
                        "it needs N == M, where M = 3, N = 2"));
  EXPECT_TRUE(FailsWith(signature.Bind({two.view(), doubles.view()}),
                        "input 'y': it must be f32, but the data is f64"));
}

TEST(VerifierTest, RefusesWritesThatWouldChangeATensor) {
  const std::pair<const char*, const char*> cases[] = {
      {"read-only buffer", "%b = to_buffer %x\n store %s, %b {at = [0]}"},
      {"after its to_tensor",
       "%b = copy %x\n %t = to_tensor %b\n store %s, %b {at = [0]}"},
      {"also an input of the loop",
       "%b = copy %x\n loop %b, %b {inputs = 1, outputs = 1} (%i: "
       "buffer<f32[2]>, %o: buffer<f32[2]>) {\n return\n }"},
  };
  for (const auto& [message, body] : cases) {
    EXPECT_TRUE(FailsWith(
        ParseText(absl::StrCat("func @main(%x: f32[2], %s: f32[]) -> (y) {\n",
                               body, "\n return %x\n}")),
        message));
  }
}

TEST(HalfTest, EveryValueSurvivesARoundTrip) {
  for (const ElementType type : {kF16, kBF16}) {
    for (int bits = 0; bits < 0x10000; ++bits) {
      const double value = HalfToDouble(type, bits);
      if (!std::isnan(value)) {
        ASSERT_EQ(HalfFromDouble(type, value), bits);
      }
    }
  }
}

TEST(HalfTest, RoundsOnceToNearestEven) {
  EXPECT_EQ(
      ValuesOf(MakeTensor(kF16, {5}, {2049, 2051, 2049.0001, 65519, 0x1p-25})),
      (std::vector<double>{2048, 2052, 2050, 65504, 0}));
  EXPECT_EQ(HalfFromDouble(kF16, 65520), 0x7C00);
  EXPECT_EQ(
      Tensor::IntegerScalar(kF32, (int64_t{1} << 62) + (int64_t{1} << 38) + 1)
          .GetReal(0),
      0x1.000002p62);
}

}  // namespace
}  // namespace graft
