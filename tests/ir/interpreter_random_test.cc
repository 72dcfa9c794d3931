#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/ir/interpreter/interpreter.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Numbers = std::vector<double>;

// What XLA's Philox gives for the key 1 and the counter 2^64 + 2.
constexpr uint32_t kWords[] = {0x7d34a749, 0xa9b8bbe8, 0x7ba423d7};
constexpr absl::int128 kCounter = absl::MakeInt128(1, 2);

double Unit(int word) { return (kWords[word] >> 8) * 0x1p-24; }

class InterpreterRandom : public testing::Test {
 protected:
  Numbers Call(absl::FunctionRef<Value(Builder&)> build) {
    Builder builder;
    builder.Output("y", build(builder));
    const absl::StatusOr<Module> module = std::move(builder).Finish();
    const auto results =
        module.ok() ? Interpret(*module, {}, &globals_) : module.status();
    EXPECT_OK(results);
    return results.ok() ? ValuesOf(results->front()) : Numbers();
  }
  Numbers Uniform(ElementType element, int count, Operand a, Operand b) {
    return Call([&](Builder& builder) {
      return builder.Uniform(Type::Ranked(element, {count}), a, b);
    });
  }
  Numbers State(ElementType element, int words, int64_t delta) {
    return Call([&](Builder& builder) {
      return builder.RngGetAndUpdateState(Type::Ranked(element, {words}),
                                          delta);
    });
  }
  absl::int128 Advance() {
    return globals_["rng_state"].GetInteger(0) - kCounter;
  }

  GlobalValues globals_ = {
      {"rng_state", Tensor::IntegerScalar(kI128, kCounter)},
      {"rng_seed", Tensor::IntegerScalar(kU64, 1)}};
};

TEST_F(InterpreterRandom, StateComesMostSignificantFirst) {
  globals_.clear();
  EXPECT_EQ(State(kU64, 2, 5), (Numbers{0, 0x7012395}));
  EXPECT_EQ(State(kU32, 4, 5), (Numbers{0, 0, 0, 0x701239A}));
  EXPECT_EQ(State(kU8, 2, 0), (Numbers{0x23, 0x9F}));
}

TEST_F(InterpreterRandom, StateCarriesAndSavedCopiesStay) {
  const Tensor saved = Tensor::IntegerScalar(kI128, absl::MakeInt128(0, -1));
  globals_["rng_state"] = saved;
  State(kU64, 2, 3);
  EXPECT_EQ(State(kU64, 2, 0), (Numbers{1, 2}));
  EXPECT_EQ(saved.GetInteger(0), absl::MakeInt128(0, -1));
}

TEST_F(InterpreterRandom, FloatsTakeOneWord) {
  EXPECT_EQ(Uniform(kF32, 3, 0, 1), (Numbers{Unit(0), Unit(1), Unit(2)}));
  EXPECT_EQ(Advance(), 3);
}

TEST_F(InterpreterRandom, DoublesTakeTwoWords) {
  const uint64_t bits = uint64_t{kWords[1]} << 32 | kWords[0];
  EXPECT_EQ(Uniform(kF64, 1, 0, 1), Numbers{(bits >> 11) * 0x1p-53});
  EXPECT_EQ(Advance(), 2);
}

TEST_F(InterpreterRandom, IntegersTakeTwoWords) {
  EXPECT_EQ(Uniform(kI16, 1, -128, 128), Numbers{0xa9 - 128});
  EXPECT_EQ(Advance(), 2);
  const Numbers draws = Uniform(kI8, 2000, -128, 127);
  EXPECT_EQ(*std::min_element(draws.begin(), draws.end()), -128);
  EXPECT_EQ(*std::max_element(draws.begin(), draws.end()), 126);
  EXPECT_EQ(Uniform(kU8, 2, 5, 3), (Numbers{5, 5}));
}

TEST_F(InterpreterRandom, UniformsStayInTheirRange) {
  const Numbers narrow = Uniform(kBF16, 10'000, 0, 1);
  EXPECT_EQ(*std::max_element(narrow.begin(), narrow.end()), 1 - 0x1p-8);
  const Numbers wide = Uniform(kF32, 100, -3e38, 3e38);
  EXPECT_EQ(std::set(wide.begin(), wide.end()).size(), 100);
}

TEST_F(InterpreterRandom, NormalsComeInPairs) {
  const Numbers draws = Call([](Builder& builder) {
    return builder.Normal(Type::Ranked(kF32, {3}), 10, 2);
  });
  ASSERT_EQ(draws.size(), 3);
  const double radius = std::sqrt(-2 * std::log(1 - Unit(0)));
  const double angle = 2 * std::numbers::pi * Unit(1);
  EXPECT_NEAR(draws[0], 10 + 2 * radius * std::cos(angle), 2e-6);
  EXPECT_NEAR(draws[1], 10 + 2 * radius * std::sin(angle), 2e-6);
  EXPECT_EQ(Advance(), 4);
}

}  // namespace
}  // namespace graft
