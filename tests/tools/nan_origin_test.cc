#include "tools/explain/nan_origin.h"

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "graft/ir/formats/program.h"
#include "tests/support/testing.h"
#include "tools/command/check_nan.h"

namespace graft {
namespace {

using enum ElementType;
using testing::HasSubstr;

// `body` starts on line 2, and has the input %x. In it, T is x's element type.
absl::StatusOr<Module> Program(absl::string_view body, const Tensor& x) {
  return ParseProgram(
      absl::StrCat("func @main(%x: ", x.type().ToString(), ") -> (y) {",
                   absl::StrReplaceAll(
                       body, {{"T[", absl::StrCat(NameOf(x.element()), "[")}}),
                   "\n}"),
      "f");
}

// What `graft run --check-nan --backend reference` says.
std::string Report(absl::string_view body, const Tensor& x) {
  const absl::StatusOr<Module> module = Program(body, x);
  if (!module.ok()) return module.status().ToString();
  const auto origin = explain::FindNanOrigin(*module, {x});
  if (!origin.ok()) return origin.status().ToString();
  std::string text = absl::StrCat(origin->reaches_outputs ? "" : "harmless: ",
                                  origin->location.line(), " ", origin->what);
  for (const std::string& line : origin->context) text += "; " + line;
  return text;
}

std::string Report(absl::string_view body, const std::vector<double>& x) {
  return Report(body, MakeVector(kF32, x));
}

TEST(NanOriginTest, BlamesTheOpWhoseNanReachesTheOutput) {
  constexpr absl::string_view kBody = R"(
    %early = log %x
    %late = sqrt %x
    %both = concatenate %early, %late {dimension = 0}
    %kept = slice %both {start_indices = [2], limit_indices = [4]}
    %y = exponential %kept
    return %y)";
  for (const ElementType type : {kBF16, kF16, kF32, kF64}) {
    EXPECT_EQ(Report(kBody, MakeTensor(type, {2}, {4, -1})),
              absl::StrCat("3 sqrt made a NaN at [1] of ", NameOf(type),
                           "[2]: sqrt(-1)"));
  }
  EXPECT_EQ(Report(kBody, {4, 1}), "harmless: 0 ");
  EXPECT_EQ(Report(kBody, {-1, NAN}),
            "0 the input 'x' already holds NaN, in 1 of 2 elements, first at "
            "[1]");
}

TEST(NanOriginTest, FollowsANanThroughOpsThatMixElements) {
  constexpr absl::string_view kBody = R"(
    %q = divide %x, %x
    %y = dot_general %x, %q {lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0]}
    return %y)";
  for (const ElementType type : {kBF16, kF32, kC64}) {
    EXPECT_THAT(Report(kBody, MakeTensor(type, {2}, {0, 1})),
                HasSubstr("2 divide made a NaN at [0]"));
  }
  EXPECT_EQ(Report(R"(
    %zero = constant {value = T[] 0}
    %y = reduce %x, %zero {dimensions = [0]} (%a: T[], %b: T[]) {
      %sum = add %a, %b
      return %sum
    }
    return %y)",
                   {INFINITY, -INFINITY}),
            "3 reduce made a NaN: an operand holds an infinity");
}

TEST(NanOriginTest, ANanThatASelectDiscardsIsHarmless) {
  const auto body = [](absl::string_view choices) {
    return absl::StrCat(R"(
      %zero = constant {value = T[] 0}
      %nan = constant {value = T[] nan}
      %nans = broadcast_in_dim %nan : T[2]
      %ok = compare %x, %zero {comparison_direction = GE}
      )",
                        choices, "\nreturn %y");
  };
  const std::string masked = body("%y = select %ok, %x, %nans");
  EXPECT_EQ(Report(masked, {1, 2}), "harmless: 0 ");
  EXPECT_EQ(Report(masked, {1, -2}),
            "6 select took NaN from a constant at [1] of f32[2]");
  EXPECT_EQ(Report(body("%r = sqrt %x\n%y = select %ok, %r, %x"), {1, -2}),
            "harmless: 6 sqrt made a NaN at [1] of f32[2]: sqrt(-2)");
  EXPECT_EQ(Report(body("%y = reshape %nans : T[2, 1]"), {1, 2}),
            "3 a NaN constant goes straight to an output");
}

TEST(NanOriginTest, NamesTheComputedNanBehindAConstant) {
  EXPECT_EQ(
      Report(R"(
    %nan = constant {value = T[] nan}
    %l = log %x
    %bad = compare %l, %l {comparison_direction = NE}
    %y = select %bad, %nan, %x
    return %y)",
             {1, -1}),
      "5 select took NaN from a constant at [1] of f32[2]; the first NaN "
      "that was not a constant: f:3: log made a NaN at [1] of f32[2]: log(-1)");
}

TEST(NanOriginTest, BlamesAFactorisationAndNotJaxsSelectAfterIt) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseProgram(R"(
    func.func @main(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %l = stablehlo.cholesky %a, lower = true : tensor<2x2xf32>
      %ok = stablehlo.constant dense<false> : tensor<2x2xi1>
      %nan = stablehlo.constant dense<0x7FC00000> : tensor<2x2xf32>
      %y = stablehlo.select %ok, %l, %nan : tensor<2x2xi1>, tensor<2x2xf32>
      return %y : tensor<2x2xf32>
    })"));
  ASSERT_OK_AND_ASSIGN(
      const explain::NanOrigin origin,
      explain::FindNanOrigin(module, {MakeTensor(kF32, {2, 2}, {1, 2, 2, 1})}));
  EXPECT_EQ(origin.location.line(), 3);
  EXPECT_THAT(origin.what, HasSubstr("not positive definite"));
}

// Each trip also makes a NaN that it drops, so there are more events than tags.
TEST(NanOriginTest, NamesTheTrip) {
  constexpr absl::string_view kBody = R"(
    %one = constant {value = T[] 1}
    %last, %y = repeat %x, %x {count = 4200} (%left: T[1], %sum: T[1]) {
      %minus = negate %one
      %dropped = log %minus
      %root = sqrt %left
      %next = subtract %left, %one
      %total = add %sum, %root
      return %next, %total
    }
    return %y)";
  for (const int trip : {1, 60, 61, 1000, 4199}) {
    EXPECT_EQ(Report(kBody, std::vector<double>{trip - 1.0}),
              absl::StrCat("6 sqrt made a NaN at [0] of f32[1]: sqrt(-1); in "
                           "trip ",
                           trip, " (counting from 0) of the repeat at f:3"));
  }
}

TEST(NanOriginTest, OnlyTheBackendsResultsFailTheRun) {
  const Tensor good = MakeTensor(kF32, {1}, {1});
  const Tensor bad = MakeTensor(kF32, {1}, {-1});
  const Tensor nan = MakeTensor(kF32, {1}, {NAN});
  ASSERT_OK_AND_ASSIGN(const Module module,
                       Program("\n%y = sqrt %x\nreturn %y", good));
  const auto check = [&](const Tensor& input, const Tensor& result) {
    return command::CheckNan(module, {input}, {result}, {}, 1);
  };
  EXPECT_EQ(check(good, good).value_or("error"), "");
  EXPECT_TRUE(FailsWith(check(bad, nan), "f:2: sqrt made a NaN"));
  EXPECT_TRUE(
      FailsWith(check(good, nan), "the interpreter's results hold none"));
  EXPECT_THAT(check(bad, good).value_or(""),
              HasSubstr("no result holds a NaN"));
}

}  // namespace
}  // namespace graft
