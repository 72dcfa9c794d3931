#include <string>
#include <vector>

#include "graft/ir/formats/text.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/rules/algebra.h"
#include "graft/rewrite/target.h"
#include "tests/support/equivalence.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Names = std::vector<std::string>;

class Engine : public testing::Test {
 protected:
  // `body` starts on line 2 of t.ir, and defines %r.
  void Read(absl::string_view body) {
    ASSERT_OK_AND_ASSIGN(
        module, ParseText(absl::StrCat("func @main(%x: f32[2, 2], %i: i32[], "
                                       "%j: i32[]) -> (r) {\n",
                                       body, "\nreturn %r\n}"),
                          "t.ir"));
  }

  absl::Status Apply(std::vector<Rule> rules) {
    options.listener = [&](const Rule& rule, const Op&) {
      fired.push_back(rule.name());
    };
    return RunPasses({RulePass("mine", std::move(rules), options)}, {}, module);
  }

  // The mnemonics of the ops before the return.
  Names Ops() const {
    Names names;
    for (const Op& op : module.main().body()) {
      if (op.next()) names.emplace_back(op.info().name);
    }
    return names;
  }

  const Pattern x = Pattern::Any("x");
  const Pattern y = Pattern::Any("y");
  Module module;
  RewriteOptions options = RewriteOptions::Lowering(nullptr);
  Names fired;
};

TEST_F(Engine, RewritesWhatARuleMadeAndTellsTheListener) {
  Read("%0 = negate %x\n %1 = negate %0\n %r = square %1");
  ASSERT_OK(
      Apply({Rule("double", x * x, x + x), Rule("square", Square(x), x * x),
             Rule("neg-neg", -(-x), x)}));
  EXPECT_EQ(fired, (Names{"neg-neg", "square", "double"}));
  EXPECT_EQ(Ops(), Names{"add"});
}

TEST_F(Engine, AReplacementInheritsTheLocationAndTheName) {
  Read("\n%r = square %x");
  ASSERT_OK(Apply({Rule("square", Square(x), Abs(x) * Abs(x))}));
  for (const Op& op : module.main().body()) {
    EXPECT_EQ(op.location().line(), op.next() ? 3 : 4);
  }
  EXPECT_EQ(module.main().outputs()[0].name(), "r");
}

TEST_F(Engine, OnlyCommutativeOpsAreTriedInBothOrders) {
  Read("%0 = subtract %i, %j\n %1 = add %i, %j\n %r = xor %0, %1");
  const Condition is_j = {"x is j",
                          [&](const Match& m) { return m[x].name() == "j"; }};
  ASSERT_OK(Apply(
      {Rule("subtract", x - y, x).If(is_j), Rule("add", x + y, x).If(is_j)}));
  EXPECT_EQ(fired, Names{"add"});
}

TEST_F(Engine, ALiteralMatchesItsOwnBitsEvenIfBroadcast) {
  Read(R"(%0 = constant {value = f32[] -0.0}
          %1 = broadcast_in_dim %0 : f32[2, 2]
          %r = add %1, %x)");
  ASSERT_OK(Apply({Rule("plus", x + 0, x), Rule("minus", x + -0.0, x)}));
  EXPECT_EQ(fired, Names{"minus"});
  EXPECT_EQ(Ops(), Names{});
}

TEST_F(Engine, ACaptureStandsForOneAttribute) {
  Read(R"(%0 = reverse %x {dimensions = [0]}
          %1 = reverse %0 {dimensions = [1]}
          %2 = reverse %1 {dimensions = [1]}
          %r = negate %2)");
  const Axes p = {"p"};
  ASSERT_OK(Apply({Rule("cancel", Reverse(Reverse(x, p), p), x),
                   Rule("swap", -Reverse(x, p), Reverse(-x, p))}));
  EXPECT_EQ(Ops(), (Names{"negate", "reverse"}));
  EXPECT_EQ(module.main().outputs()[0].op()->attributes().GetInts("dimensions"),
            std::vector<int64_t>{0});
}

TEST_F(Engine, APatternMayFixAnAttribute) {
  Read(R"(%0 = compare %i, %j {comparison_direction = GT}
          %1 = compare %i, %j {comparison_direction = EQ}
          %r = or %0, %1)");
  ASSERT_OK(Apply({Rule("flip", Compare(x, y, "GT"), Compare(y, x, "LT"))}));
  EXPECT_EQ(fired, Names{"flip"});
}

TEST_F(Engine, ARootHasAnyNumberOfResults) {
  Read(R"(barrier
          %p, %q = for %i, %j {variables = [k in 0..0]} (%a: i32[], %b: i32[]) {
            return %b, %a
          }
          %r = subtract %p, %q)");
  const auto operands = [](const Match& m, Builder&) {
    return m.root().operands();
  };
  ASSERT_OK(
      Apply({Rule("skip", Pattern::Having(kLoop | kScheduled), operands)}));
  EXPECT_EQ(Ops(), Names{"subtract"});
  EXPECT_EQ(module.main().outputs()[0].op()->operand(1).name(), "j");
}

TEST_F(Engine, AnIllegalOpIsReportedWithEachRulesReason) {
  Read("%r = sqrt %x");
  options.is_legal = [](const Op& op) { return !op.Is(Opcode::kSqrt); };
  const auto hesitate = [&](const Match& m, Builder&) {
    Abs(-m[x]);
    return Decline("not today");
  };
  EXPECT_EQ(
      Apply({Rule("a", Sqrt(Abs(x)), x), Rule("b", Sqrt(x), x).If(IsInteger(x)),
             Rule("c", Sqrt(x), hesitate)})
          .message(),
      "t.ir:2: can't lower this sqrt; rule 'a' declined: no match; rule "
      "'b' declined: needs that x is an integer; rule 'c' declined: not "
      "today");
  EXPECT_EQ(Ops(), Names{"sqrt"});
  EXPECT_TRUE(FailsWith(Apply({}), "there is no rule for it"));
}

TEST_F(Engine, ALaterRuleMayConsumeAnIllegalOp) {
  Read("%0 = sqrt %x\n %r = square %0");
  options.is_legal = [](const Op& op) { return !op.Is(Opcode::kSqrt); };
  EXPECT_OK(Apply({Rule("cancel", Square(Sqrt(x)), x)}));
}

TEST_F(Engine, RunningOutOfFuelNamesTheRules) {
  Read("%r = square %x");
  options.fuel = 100;
  EXPECT_TRUE(FailsWith(
      Apply({Rule("start", Square(x), Sin(x)), Rule("ping", Sin(x), Cos(x)),
             Rule("pong", Cos(x), Sin(x))}),
      "these rules keep firing: ping, pong"));
}

TEST_F(Engine, AFaultyRuleIsNamedWithItsPass) {
  const auto itself = [](const Match& m, Builder&) {
    return m.root().result();
  };
  const std::pair<Rule, const char*> cases[] = {
      {Rule("r", Convert(x), x), "replaced (f32[]) with (i32[])"},
      {Rule("r", Convert(x), y), "the replacement has a part that was not"},
      {Rule("r", Convert(x), Sqrt(x)), "sqrt: it does not take i32"},
      {Rule("r", Convert(x), itself), "gave no new value"},
  };
  for (const auto& [rule, message] : cases) {
    Read("%r = convert %i : f32[]");
    EXPECT_TRUE(
        FailsWith(Apply({rule}),
                  absl::StrCat("pass 'mine': rule 'r': t.ir:2: ", message)));
  }
}

TEST_F(Engine, EachCleanUpHasItsOwnSwitch) {
  const std::pair<bool RewriteOptions::*, Names> cases[] = {
      {&RewriteOptions::fold_constants,
       {"abs", "constant", "not", "not", "clamp"}},
      {&RewriteOptions::number_values,
       {"abs", "constant", "negate", "not", "clamp"}},
      {&RewriteOptions::remove_dead_code,
       {"constant", "negate", "not", "not", "clamp"}},
  };
  for (const auto& [option, ops] : cases) {
    Read(R"(%dead = abs %i
            %0 = constant {value = i32[] 1}
            %1 = negate %0
            %2 = not %i
            %3 = not %i
            %r = clamp %1, %2, %3)");
    options = RewriteOptions::Lowering(nullptr);
    options.*option = true;
    ASSERT_OK(Apply({}));
    EXPECT_EQ(Ops(), ops);
  }
}

TEST_F(Engine, AnUnusedLoopStaysIfItWritesToAGlobal) {
  ASSERT_OK_AND_ASSIGN(module, ParseText(R"(
    global @g = f32[] 1.0
    func @main(%x: f32[]) -> (r) {
      %unused = loop %x {outputs = 1} (%out: buffer<f32[]>) {
        %g = global {name = g}
        store %x, %g
        return
      }
      return %x
    })"));
  options.remove_dead_code = true;
  ASSERT_OK(Apply({}));
  EXPECT_EQ(Ops(), Names{"loop"});
}

TEST_F(Engine, ALongChainNeedsNoStack) {
  Builder b;
  const Value input = b.Input("x", "i32[]");
  Value chain = input;
  for (int i = 0; i < 100'000; ++i) chain = Not(chain);
  b.Output("r", chain - chain);
  ASSERT_OK_AND_ASSIGN(module, std::move(b).Finish());
  ASSERT_OK(Apply({Rule("subtract-self", x - x, 0)}));
  EXPECT_EQ(Ops(), Names{"constant"});
}

TEST_F(Engine, AUsersPassJoinsThePipeline) {
  const Pattern x = Pattern::Any("x");
  const Pass fast_math = RulePass(
      "fast-math", {
                       Rule("log-exp", Log(Exp(x)), x),
                       Rule("rsqrt", 1 / Sqrt(x), Rsqrt(x)).If(IsFloat(x)),
                       Rule("cube", Power(x, 3),
                            [=](const Match& m, Builder&) -> Replacement {
                              if (IsHalf(m[x].element()))
                                return Decline("too coarse");
                              return m[x] * m[x] * m[x];
                            }),
                   });
  Pipeline pipeline = DefaultPipeline();
  ASSERT_OK(InsertBefore(pipeline, "simplify", fast_math));

  const auto build = [] {
    Builder b;
    b.Output("r", 1 / Sqrt(Power(Log(Exp(b.Input("x", "f32[N]"))), 3)));
    return std::move(b).Finish();
  };
  ASSERT_OK_AND_ASSIGN(module, build());
  while (pipeline.back().name != "simplify") pipeline.pop_back();
  ASSERT_OK(RunPasses(pipeline, {}, module));
  EXPECT_EQ(Ops(), (Names{"multiply", "multiply", "rsqrt"}));
  EXPECT_TRUE(ComputeTheSame(*build(), module,
                             {.tolerance = 1e-6, .inputs = {{1, 2}}}));
}

TEST_F(Engine, AnUnknownPassGetsASuggestion) {
  EXPECT_TRUE(FailsWith(FindPass("simplfy"), "did you mean 'simplify'"));
  EXPECT_TRUE(FailsWith(FindPass("zzz"), "the passes are inline, "));
}

TEST_F(Engine, AnObserverCanStopThePipeline) {
  Read("%r = square %x");
  const auto stop = [&](const Pass& pass, const Module&) {
    return Invalid("after ", pass.name);
  };
  EXPECT_EQ(RunPasses(DefaultPipeline(), {}, module, stop).message(),
            "after inline");
  EXPECT_EQ(Ops(), Names{"square"});
}

}  // namespace
}  // namespace graft
