#include "graft/ir/index.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <random>
#include <utility>

#include "graft/ir/limits.h"
#include "graft/ir/type_parser.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

class IndexTest : public testing::Test {
 protected:
  const Index n_ = Index::Symbol("N");
  const Index c_ = Index::Symbol("C");
  const Index i_ = Index::Variable("i", 0, n_);
  const Index j_ = Index::Variable("j", 0, c_);
};

TEST_F(IndexTest, EqualPolynomialsHaveOneForm) {
  EXPECT_EQ((n_ + 1) * (n_ - 1), n_ * n_ - 1);
  EXPECT_EQ(i_ * c_ + j_ - c_ * i_, j_);
  EXPECT_EQ(Min(n_, c_), Min(c_, n_));
  EXPECT_EQ((j_ + c_ * i_ - 2).ToString(), "C*i + j - 2");
}

TEST_F(IndexTest, DivisionUndoesLinearization) {
  EXPECT_EQ(FloorDiv(i_ * c_ + j_, c_), i_);
  EXPECT_EQ(Mod(i_ * c_ + j_, c_), j_);
  EXPECT_EQ(FloorDiv(n_ * c_ - 1 - i_ * c_ - j_, c_), n_ - 1 - i_);
  EXPECT_EQ(FloorDiv(i_ * (c_ + 1) + j_, c_ + 1), i_);
  const Index flat = Index::Variable("f", 0, n_ * c_ * 3);
  EXPECT_EQ(Linearize(Delinearize(flat, {n_, c_, 3}), {n_, c_, 3}), flat);
}

TEST_F(IndexTest, LanesStayOutsideAQuotient) {
  const Index lane = Index::Variable("l", 0, 16);
  EXPECT_EQ(FloorDiv(i_ * 16 + lane, 64), FloorDiv(i_, 4));
  EXPECT_EQ(Mod(i_ * 16 + lane, 64).StrideOf("l"), Index(1));
}

TEST_F(IndexTest, ProvesBoundsThroughVariables) {
  EXPECT_TRUE(ProveAtMost(i_ * c_ + j_, n_ * c_ - 1));
  EXPECT_TRUE(ProveAtMost(FloorDiv(n_, 16) * 16, n_));
  EXPECT_FALSE(ProveAtMost(i_ + 1, n_ - 1));
  EXPECT_FALSE(ProveNonNegative(Index::Runtime("v")));
  EXPECT_EQ(ConstantUpperBound(Min(n_, 100) * 2), 200);
  EXPECT_EQ(ConstantUpperBound(n_), std::nullopt);
}

TEST_F(IndexTest, OverflowProvesAndEvaluatesToNothing) {
  const Index huge = n_ * std::numeric_limits<int64_t>::max() * 2;
  EXPECT_TRUE(huge.Overflowed());
  EXPECT_FALSE(ProveNonNegative(huge - huge));
  EXPECT_EQ((n_ * n_).Evaluate({{"N", int64_t{1} << 40}}), std::nullopt);
  EXPECT_EQ(FloorDiv(n_, c_).Evaluate({{"N", 1}, {"C", 0}}), std::nullopt);
}

TEST_F(IndexTest, AnExpressionThatKeepsGrowingOverflows) {
  Index doubling = n_;
  for (int i = 0; i < 20; ++i)
    doubling = FloorDiv(doubling + Mod(doubling, c_), c_);
  EXPECT_TRUE(doubling.Overflowed());

  Index nested = n_;
  for (int i = 0; i <= kMaxDerivedIndexNesting; ++i) {
    ASSERT_FALSE(nested.Overflowed());
    nested = Index::Of(Atom::Make(Atom::kMax, "", nested - 1, c_));
  }
  EXPECT_TRUE(nested.Overflowed());
}

// An expression, beside the same arithmetic done plainly.
struct Sample {
  Index index;
  std::function<int64_t(const Bindings&)> value;
};

Sample RandomSample(std::mt19937& random, absl::Span<const Index> names,
                    int depth) {
  if (depth == 0) {
    const int64_t constant = static_cast<int64_t>(random() % 15) - 5;
    if (random() % 3 == 0)
      return {constant, [=](const Bindings&) { return constant; }};
    const Index& name = names[random() % names.size()];
    return {name, [=](const Bindings& b) { return b.at(name.ToString()); }};
  }
  const Sample a = RandomSample(random, names, depth - 1);
  Sample b = RandomSample(random, names, static_cast<int>(random() % depth));
  const auto floor_div = [](int64_t x, int64_t y) {
    return x / y - (x % y < 0 ? 1 : 0);
  };
  const uint32_t op = random() % 8;
  if (op >= 6) {
    const auto scale = static_cast<int64_t>(1 + random() % 6);
    const bool is_symbolic = random() % 2 == 0;
    b = {is_symbolic ? names[1] * scale : scale, [=](const Bindings& at) {
           return is_symbolic ? at.at("C") * scale : scale;
         }};
  }
  const auto make = [&](const Index& index, auto f) {
    return Sample{
        index, [=](const Bindings& at) { return f(a.value(at), b.value(at)); }};
  };
  switch (op) {
    case 0:
      return make(a.index - b.index, std::minus());
    case 1:
    case 2:
      return make(a.index + b.index, std::plus());
    case 3:
      return make(a.index * b.index, std::multiplies());
    case 4:
      return make(Min(a.index, b.index),
                  [](int64_t x, int64_t y) { return std::min(x, y); });
    case 5:
      return make(Max(a.index, b.index),
                  [](int64_t x, int64_t y) { return std::max(x, y); });
    case 6:
      return make(FloorDiv(a.index, b.index), floor_div);
    default:
      return make(Mod(a.index, b.index), [=](int64_t x, int64_t y) {
        return x - y * floor_div(x, y);
      });
  }
}

TEST_F(IndexTest, AgreesWithBruteForce) {
  const std::vector<Index> names = {n_, c_, i_, j_};
  const auto resolve = [&](absl::string_view name) -> absl::StatusOr<Index> {
    return *std::find_if(names.begin(), names.end(),
                         [&](const Index& n) { return n.ToString() == name; });
  };
  std::mt19937 random(1);
  int proofs = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const Sample sample = RandomSample(random, names, 1 + trial % 4);
    SCOPED_TRACE(sample.index.ToString());
    const bool is_proved = ProveNonNegative(sample.index);
    proofs += is_proved ? 1 : 0;
    ASSERT_OK_AND_ASSIGN(const Index reread,
                         ParseIndex(sample.index.ToString(), resolve));
    for (const int64_t n : {1, 2, 7}) {
      for (const int64_t c : {1, 3, 4}) {
        for (int64_t cell = 0; cell < n * c; ++cell) {
          const Bindings at = {
              {"N", n}, {"C", c}, {"i", cell / c}, {"j", cell % c}};
          const int64_t expected = sample.value(at);
          ASSERT_EQ(sample.index.Evaluate(at), expected);
          ASSERT_EQ(reread.Evaluate(at), expected);
          ASSERT_TRUE(!is_proved || expected >= 0);
        }
      }
    }
  }
  EXPECT_GT(proofs, 300);
}

// With sizes of 0, ranges that start elsewhere and depend on each other, and a
// run-time value of either sign.
TEST_F(IndexTest, WhatItDerivesAgreesWithBruteForce) {
  const Index k = Index::Variable("k", -2, 3);
  const Index t = Index::Variable("t", k + 1, n_ + 2);
  const std::vector<Index> names = {n_, c_, k, t, Index::Runtime("v")};
  std::vector<Bindings> points;
  for (const int64_t n : {0, 1, 4}) {
    for (int64_t at_k = -2; at_k < 3; ++at_k) {
      for (int64_t at_t = at_k + 1; at_t < n + 2; ++at_t) {
        for (const auto& [c, v] : {std::pair(1, 5), {3, -7}}) {
          points.push_back(
              {{"N", n}, {"C", c}, {"k", at_k}, {"t", at_t}, {"v", v}});
        }
      }
    }
  }
  std::mt19937 random(2);
  int bounds = 0, strides = 0, quotients = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const Sample sample = RandomSample(random, names, 1 + trial % 4);
    const Sample other = RandomSample(random, names, trial % 2);
    const Index& index = sample.index;
    SCOPED_TRACE(index.ToString() + ", with " + other.index.ToString());
    const bool is_at_most = ProveAtMost(index, other.index);
    const std::optional<int64_t> bound = ConstantUpperBound(index);
    const std::optional<Index> stride = index.StrideOf("v");
    const std::optional<Index> half = index.DivideExactly(2);
    const Index substituted = index.Substitute({{"v", other.index}});
    bounds += bound && !index.is_constant() ? 1 : 0;
    strides += stride && *stride != 0 ? 1 : 0;
    quotients += half && !index.is_constant() ? 1 : 0;
    for (Bindings at : points) {
      const int64_t value = sample.value(at);
      const int64_t v = other.value(at);
      ASSERT_EQ(index.Evaluate(at), value);
      ASSERT_TRUE(!is_at_most || value <= v);
      ASSERT_TRUE(!bound || value <= *bound);
      ASSERT_TRUE(!half || *half->Evaluate(at) * 2 == value);
      const std::optional<int64_t> replaced = substituted.Evaluate(at);
      const int64_t step = v - std::exchange(at["v"], v);
      ASSERT_EQ(replaced, sample.value(at));
      ASSERT_TRUE(!stride || value + step * *stride->Evaluate(at) == replaced);
    }
  }
  EXPECT_GT(std::min({bounds, strides, quotients}), 20);
}

}  // namespace
}  // namespace graft
