// What the file tests can't say: exact values, limits, and random programs.

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "graft/ir/cloner.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/expand_composites.h"
#include "graft/rewrite/lowerings/inline.h"
#include "graft/rewrite/lowerings/random/lower_rng_state.h"
#include "graft/rewrite/rules/simplify.h"
#include "graft/rewrite/target.h"
#include "tests/support/equivalence.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Random = std::mt19937_64;

TEST(ComputeTheSame, SeesSignedZerosSizesStateAndRequirements) {
  const auto parse = [](absl::string_view body) {
    return *ParseText(absl::StrCat("func @main(%x: f32[N]) -> (r) {\n", body,
                                   "\nreturn %r\n}"));
  };
  const char* const kDifferent[][2] = {
      {"%0 = constant {value = f32[] 0}\n %r = add %x, %0",
       "%r = maximum %x, %x"},
      {"%r = index_value {value = N} : i32[]",
       "%r = index_value {value = max(N, 1)} : i32[]"},
      {"%r = rng_get_and_update_state {delta = 1} : u8[1]",
       "%r = rng_get_and_update_state {delta = 2} : u8[1]"},
      {"require 2 <= N \"\"\n %r = abs %x", "%r = abs %x"},
  };
  for (const auto& [first, second] : kDifferent) {
    EXPECT_TRUE(ComputeTheSame(parse(first), parse(first))) << first;
    EXPECT_FALSE(ComputeTheSame(parse(first), parse(second))) << first;
  }
}

// Each function calls the one before it `calls` times.
absl::StatusOr<Module> CallTower(int height, int calls) {
  std::string text = "func @f0() -> () {\nreturn\n}\n";
  for (int i = 1; i <= height; ++i) {
    absl::StrAppend(&text, "func @", i < height ? absl::StrCat("f", i) : "main",
                    "() -> () {\n");
    for (int call = 0; call < calls; ++call) {
      absl::StrAppend(&text, "call {callee = \"f", i - 1, "\"}\n");
    }
    text += "return\n}\n";
  }
  return ParseText(text);
}

TEST(Inline, RefusesProgramsPastTheLimits) {
  ASSERT_OK_AND_ASSIGN(Module module, CallTower(200, 1));
  EXPECT_OK(Inline(module, {}));
  EXPECT_EQ(module.functions().size(), 1);
  ASSERT_OK_AND_ASSIGN(module, CallTower(201, 1));
  EXPECT_TRUE(FailsWith(Inline(module, {}), "nests calls more than 200 deep"));
  ASSERT_OK_AND_ASSIGN(module, CallTower(100, 2));
  EXPECT_TRUE(FailsWith(Inline(module, {}), "larger than 5000000 ops"));
}

TEST(Inline, RefusesRecursion) {
  Builder b;
  b.Create({Opcode::kCall, {}, {{"callee", "main"}}});
  ASSERT_OK_AND_ASSIGN(Module module, std::move(b).Finish());
  EXPECT_TRUE(FailsWith(Inline(module, {}), "the call of 'main' is recursive"));
}

TEST(LowerRngState, ReturnsTheOldValueMostSignificantWordFirst) {
  Builder b;
  b.Output("a", b.RngGetAndUpdateState(b.ParseType("u32[4]"), 5));
  b.Output("b", b.RngGetAndUpdateState(b.ParseType("u64[2]"), 5));
  ASSERT_OK_AND_ASSIGN(Module module, std::move(b).Finish());
  ASSERT_OK(LowerRngState(module, {}));
  ASSERT_OK_AND_ASSIGN(const auto words, Interpret(module, {}));
  EXPECT_EQ(ValuesOf(words[0]), (std::vector<double>{0, 0, 0, 0x7012395}));
  EXPECT_EQ(ValuesOf(words[1]), (std::vector<double>{0, 0x701239A}));
}

TEST(ExpandComposites, DrawsThirtyTwoBitsWithoutWiderTensors) {
  for (const char* type : {"f32[1000]", "i32[1000]", "u8[1000]"}) {
    Builder b;
    b.Output("r", b.Uniform(b.ParseType(type), 0, 7));
    ASSERT_OK_AND_ASSIGN(Module module, std::move(b).Finish());
    ASSERT_OK(ExpandComposites(module, {}));
    for (const Op& op : module.main().body()) {
      if (op.num_results() == 0 || op.result().rank() == 0) continue;
      EXPECT_LE(ByteWidth(op.result().element()), 4) << op.info().name;
    }
  }
}

// Counts a rule that fires in `fired`.
void ExpectExact(const Module& before, absl::Span<const Rule> rules,
                 RewriteOptions options, int& fired) {
  ASSERT_OK_AND_ASSIGN(Module after, CloneModule(before));
  const int fired_before = fired;
  options.listener = [&](const Rule&, const Op&) { ++fired; };
  ASSERT_OK(RunPasses({RulePass("test", {rules.begin(), rules.end()}, options)},
                      {}, after));
  if (fired == fired_before) return;
  EXPECT_TRUE(ComputeTheSame(before, after, {.trials = 1}))
      << PrintText(before) << PrintText(after);
}

// Builds a program that a pattern of elementwise ops may match.
class Instance {
 public:
  Instance(Builder& builder, ElementType element, Random& random)
      : b_(builder), element_(element), random_(random) {}

  Value Of(const Pattern& pattern, ElementType element) {
    const Pattern::Node& node = pattern.node();
    if (node.literal) return b_.Constant(element, *node.literal);
    Value& value = values_[&node];
    if (!value)
      value = node.opcode ? NewOp(node, element) : Leaf(node, element);
    return value;
  }

 private:
  Value Leaf(const Pattern::Node& node, ElementType element) {
    constexpr double kNumbers[] = {-kInf, kInf, -1, 0.25, 1, 64};
    if (node.variable == "c" && element == element_) {
      return b_.Constant(Tensor::RealScalar(element, kNumbers[random_() % 6]));
    }
    return b_.Input(node.variable, Type::Ranked(element, {48}));
  }

  Value NewOp(const Pattern::Node& node, ElementType element) {
    OpSpec spec = {*node.opcode};
    for (const Pattern& operand :
         node.operands.value_or(std::vector<Pattern>())) {
      const bool is_condition =
          spec.opcode == Opcode::kSelect && spec.operands.empty();
      spec.operands.push_back(
          Of(operand, is_condition ? ElementType::kBool : element));
    }
    if (InfoOf(spec.opcode).Has(kNeedsType)) {
      const auto other = static_cast<ElementType>(random_() % kNumElementTypes);
      const int bytes = ByteWidth(element);
      const auto alike = TypeOfWidth(ClassOf(other), bytes).value_or(element);
      spec.types = {
          Type::Ranked(spec.opcode == Opcode::kConvert ? other : alike, {48})};
    }
    return b_.Make(std::move(spec));
  }

  Builder& b_;
  ElementType element_;
  Random& random_;
  std::map<const Pattern::Node*, Value> values_;
};

TEST(Simplify, EachArithmeticRuleIsExactForEachType) {
  Random random(1);
  for (const Rule& rule : ArithmeticRules()) {
    if (!rule.from().node().operands) continue;
    const int rounds = rule.from().node().opcode == Opcode::kConvert ? 60 : 4;
    int fired = 0;
    for (int i = 0; i < rounds * kNumElementTypes; ++i) {
      const auto element = static_cast<ElementType>(i % kNumElementTypes);
      Builder b;
      b.Output("r", Instance(b, element, random).Of(rule.from(), element));
      const absl::StatusOr<Module> module = std::move(b).Finish();
      if (!module.ok()) continue;  // Some op does not take that type.
      ExpectExact(*module, {rule}, RewriteOptions::Lowering(nullptr), fired);
    }
    EXPECT_GT(fired, 0) << rule.name();
  }
}

Value RandomMove(Value x, Random& random) {
  const auto below = [&](int64_t n) { return static_cast<int>(random() % n); };
  std::vector<int64_t> axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::shuffle(axes.begin(), axes.end(), random);
  std::vector<Index> dims = x.dims();
  const int axis = below(x.rank());
  const int64_t size = dims[axis].constant();
  switch (below(7)) {
    case 0:
      return Transpose(x, axes);
    case 1:
      axes.resize(below(x.rank() + 1));
      return Reverse(x, axes);
    case 2:
      std::shuffle(dims.begin(), dims.end(), random);
      return Reshape(x, Shape(dims));
    case 3:
      for (int i = 0; i < x.rank(); ++i) {
        dims[axes[i]] = x.dims()[i] == 1 ? 1 + below(2) : x.dims()[i];
      }
      return BroadcastInDim(x, Shape(dims), axes);
    case 4:
      return Concatenate({x, -x}, axis);
    case 5:
      return x - Reverse(x, {axis});
    default:
      std::vector<Index> start(x.rank(), 0);
      std::vector<int64_t> strides(x.rank(), 1);
      const int first = below(size + 1);
      start[axis] = first;
      dims[axis] = size - below(size - first + 1) / 2;
      strides[axis] += below(3) / 2;
      return Slice(x, start, dims, strides);
  }
}

TEST(Simplify, RandomChainsOfMovesKeepTheirMeaning) {
  Random random(2);
  int fired = 0;
  for (int i = 0; i < 400; ++i) {
    Builder b;
    Value x = b.Input("x", i % 2 == 0 ? "i32[2, 2, 2]" : "i32[1, 4, 1]");
    for (int step = 0; step < 5; ++step) x = RandomMove(x, random);
    b.Output("r", x);
    ASSERT_OK_AND_ASSIGN(const Module module, std::move(b).Finish());
    ExpectExact(module, SimplificationRules(), {}, fired);
  }
  EXPECT_GT(fired, 200);
}

}  // namespace
}  // namespace graft
