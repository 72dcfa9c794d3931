// What `graft check` makes of one program. command_test runs the command.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "graft/ir/formats/program.h"
#include "tests/support/testing.h"
#include "tools/check/comparison.h"
#include "tools/check/lift_constants.h"
#include "tools/check/rounding.h"
#include "tools/check/test_inputs.h"
#include "tools/check/verdict.h"

namespace graft::command {
namespace {

TestProgram Parse(absl::string_view body) {
  const std::string text = absl::StrReplaceAll(
      absl::StrCat("func.func @f() {\n", body, "\nreturn\n}"),
      {{"$V", "tensor<2xf32>"}, {"$S", "tensor<f32>"}});
  return std::move(ParseTestPrograms(text, "f.mlir").at(0));
}

// Compares [1, NaN] with `expected`, which `check` may name as %e.
std::string Comparing(absl::string_view expected, absl::string_view check) {
  return absl::StrCat("%x = stablehlo.constant dense<[1.0, 0x7FC00000]> : $V\n",
                      "%e = stablehlo.constant dense<[", expected,
                      ", 0xFFC00001]> : $V\n", check);
}

std::string CallTo(absl::string_view check) {
  return absl::StrCat("stablehlo.custom_call @check.", check,
                      "(%x, %e) : ($V, $V) -> ()");
}

TEST(Check, VerdictsFollowTheTolerances) {
  const std::string almost = "check.expect_almost_eq %x, %e";
  const std::string close = "check.expect_close %x, %e";
  const struct {
    std::string body;
    Verdict::Kind kind;
    const char* reason;
  } cases[] = {
      {Comparing("1.0", CallTo("expect_eq")), Verdict::kPassed, ""},
      {Comparing("0x3F800001", CallTo("expect_eq")), Verdict::kFailed,
       "line 4: 1 of 2 elements differ; the worst, at [0], is 1, not "
       "1.00000012"},
      {Comparing("0x3F800003", CallTo("expect_close")), Verdict::kPassed, ""},
      {Comparing("0x3F7FFFFC", CallTo("expect_close")), Verdict::kFailed,
       "off by 4 ULP, where 3 is allowed"},
      {Comparing("0x7F800000", CallTo("expect_close")), Verdict::kFailed,
       "inf"},
      {Comparing("0x3F800002", close + " : $V, $V"), Verdict::kFailed, "2 ULP"},
      {Comparing("0x3F800009", close + ", max_ulp_difference = 9 : $V, $V"),
       Verdict::kPassed, ""},
      {Comparing("1.0009", CallTo("expect_almost_eq")), Verdict::kPassed, ""},
      {Comparing("1.0011", CallTo("expect_almost_eq")), Verdict::kFailed,
       "0.001"},
      {Comparing("1.0009", almost + " : $V"), Verdict::kFailed, "0.0001"},
      {Comparing("1.05", almost + ", tolerance = 0.1 : $V"), Verdict::kPassed,
       ""},
      {Comparing("1.0", "check.expect_eq_const %x,\n dense<1.0> : $V"),
       Verdict::kFailed, "at [1], is nan"},
      {R"(%x = stablehlo.constant dense<18446744073709551615> : tensor<ui64>
          check.expect_eq_const %x, dense<18446744073709551614> : tensor<ui64>)",
       Verdict::kFailed, "off by 1"},
      {Comparing("1.0", ""), Verdict::kSkipped, "no check"},
      {"%x = stablehlo.constant dense<1> : tensor<i4>", Verdict::kSkipped,
       "i4"},
      {"%x = stablehlo.novel : $S", Verdict::kFailed, "stablehlo.novel"},
  };
  for (const auto& [body, kind, reason] : cases) {
    const Verdict verdict =
        Judge(Parse(body), {.backend = Backend::kReference});
    EXPECT_EQ(verdict.kind, kind) << body << "\n" << verdict.reason;
    EXPECT_TRUE(absl::StrContains(verdict.reason, reason)) << verdict.reason;
  }
}

TEST(Check, DataBecomesInputsButShapesAndIdentitiesDoNot) {
  TestProgram test = Parse(R"(
    %x = stablehlo.constant dense<[1.0, 2.0]> : $V
    %shape = stablehlo.constant dense<[2]> : tensor<1xi32>
    %y = stablehlo.dynamic_reshape %x, %shape : ($V, tensor<1xi32>) -> $V
    %zero = stablehlo.constant dense<0.0> : $S
    %init = stablehlo.broadcast_in_dim %zero, dims = [] : ($S) -> $S
    %sum = stablehlo.reduce(%y init: %init) applies stablehlo.add across dimensions = [0] : ($V, $S) -> $S
    check.expect_eq %sum, %sum : $S)");
  ASSERT_OK(test.module);
  const std::vector<Tensor> inputs = LiftConstants(test.module->main());
  ASSERT_EQ(inputs.size(), 1);
  EXPECT_EQ(ValuesOf(inputs[0]), (std::vector<double>{1, 2}));
}

// (1 + 1e-4) - 1 loses three digits in f32.
TEST(Check, RoundingIsToldFromError) {
  const auto judge = [](absl::string_view expected) {
    return Judge(Parse(absl::StrCat(R"(
      %one = stablehlo.constant dense<1.0> : $S
      %small = stablehlo.constant dense<1.0e-4> : $S
      %sum = stablehlo.add %one, %small : $S
      %x = stablehlo.subtract %sum, %one : $S
      check.expect_eq_const %x, dense<)",
                                    expected, "> : $S")),
                 {.backend = Backend::kReference, .explain_rounding = true})
        .kind;
  };
  EXPECT_EQ(judge("0.9998e-4"), Verdict::kFailedInRounding);
  EXPECT_EQ(judge("1.0e-4"), Verdict::kFailed);
  EXPECT_EQ(judge("2.0e-4"), Verdict::kFailed);
}

TEST(Check, TheRunInF64FollowsCallsAndKeepsBitPatterns) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseProgram(R"(
    func @halves(%x: f32[]) -> (y) {
      %y = reinterpret %x : u16[2]
      return %y
    }
    func @main(%x: f32[]) -> (y) {
      %y = call %x {callee = halves}
      return %y
    })",
                                                         "f.graft"));
  ASSERT_OK_AND_ASSIGN(
      const auto wide,
      InterpretWidened(module, {Tensor::RealScalar(ElementType::kF32, 1)}));
  EXPECT_EQ(ValuesOf(wide.at(0)), (std::vector<double>{0, 0x3F80}));
}

TEST(Check, MadeUpInputsMeetTheRequirementsAtTwoSizes) {
  ASSERT_OK_AND_ASSIGN(const Module module,
                       ReadProgram(SourcePath("tests/exports/series.mlir")));
  const Signature signature = Signature::Of(module.main());
  ASSERT_OK_AND_ASSIGN(const auto calls, MakeUpInputs(signature));
  ASSERT_EQ(calls.size(), 2);
  EXPECT_NE(calls[0][0].dims(), calls[1][0].dims());
  for (const auto& inputs : calls) EXPECT_OK(signature.Bind(ViewsOf(inputs)));
}

TEST(Check, TwoRunsMayDifferOnlyALittle) {
  const auto floats = [](double x) {
    return MakeTensor(ElementType::kF32, {2}, {2, x});
  };
  EXPECT_FALSE(FindDisagreement(floats(1e-6), floats(0)));
  EXPECT_TRUE(FindDisagreement(floats(1e-5), floats(0)));
}

}  // namespace
}  // namespace graft::command
