// StableHLO's shape arithmetic and dynamic ops.

#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/ir/formats/stablehlo.h"
#include "graft/ir/interpreter/interpreter.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

// `body` makes %r from the vector %x, its size %n, the data %k, and the
// constants %0 to %3. $I is their type, and $V that of a list of one size.
absl::StatusOr<Module> Import(absl::string_view body,
                              absl::string_view more_results = "") {
  std::string text = absl::StrCat(
      "func.func @main(%x: $X, %k: $I) -> ($X",
      more_results.empty() ? "" : ", $I",
      ") {\n%n = stablehlo.get_dimension_size %x, dim = 0 : ($X) -> $I\n");
  for (int i = 0; i <= 3; ++i) {
    absl::StrAppend(&text, "%", i, " = stablehlo.constant dense<", i,
                    "> : $I\n%v", i, " = stablehlo.reshape %", i,
                    " : ($I) -> $V\n");
  }
  absl::StrAppend(&text, "%vn = stablehlo.reshape %n : ($I) -> $V\n", body,
                  "\nreturn %r", more_results, " : $X\n}");
  return ParseStableHlo(absl::StrReplaceAll(text, {{"$X", "tensor<?xf32>"},
                                                   {"$I", "tensor<i32>"},
                                                   {"$B", "tensor<i1>"},
                                                   {"$S", "tensor<f32>"},
                                                   {"$V", "tensor<1xi32>"}}));
}

// With x = [1, ..., n] and k = 1.
absl::StatusOr<std::vector<Tensor>> Call(const Module& module, int n) {
  std::vector<double> x;
  for (int i = 1; i <= n; ++i) x.push_back(i);
  return Interpret(module, {MakeTensor(ElementType::kF32, {n}, x),
                            MakeTensor(ElementType::kI32, {}, {1})});
}

// x[%i], where %i is made from the leading input %k and the size %n.
absl::StatusOr<double> ElementAt(absl::string_view arithmetic, int k) {
  const std::string text = absl::StrCat(R"(
    func.func @main(%k: $I, %x: tensor<?xf32>) -> tensor<1xf32> {
      %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> $I
      %5 = stablehlo.constant dense<5> : $I
      )",
                                        arithmetic, R"(
      %at = stablehlo.reshape %i : ($I) -> tensor<1xi32>
      %one = stablehlo.constant dense<1> : tensor<1xi32>
      %r = "stablehlo.dynamic_gather"(%x, %at, %one) <{dimension_numbers = #stablehlo.gather<offset_dims = [0], start_index_map = [0]>}>
        : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<1xf32>
      return %r : tensor<1xf32>
    })");
  GRAFT_ASSIGN_OR_RETURN(
      const Module module,
      ParseStableHlo(absl::StrReplaceAll(text, {{"$I", "tensor<i32>"}})));
  GRAFT_ASSIGN_OR_RETURN(
      const std::vector<Tensor> results,
      Interpret(module,
                {MakeTensor(ElementType::kI32, {}, {1.0 * k}),
                 MakeTensor(ElementType::kF32, {6}, {0, 1, 2, 3, 4, 5})}));
  return results[0].GetReal(0);
}

TEST(DynamicOps, AnIndexIsNotMistakenForASize) {
  const std::pair<const char*, double> cases[] = {
      {"%i = stablehlo.convert %k : $I", 2},
      // It wraps, to -2147483642.
      {R"(%c = stablehlo.constant dense<1073741825> : $I
          %p = stablehlo.multiply %n, %c : $I
          %m = stablehlo.remainder %p, %5 : $I
          %i = stablehlo.negate %m : $I)",
       2},
      // Division by zero gives -1.
      {R"(%c = stablehlo.constant dense<8> : $I
          %d = stablehlo.divide %n, %c : $I
          %q = stablehlo.divide %5, %d : $I
          %i = stablehlo.add %q, %5 : $I)",
       4},
  };
  for (const auto& [arithmetic, expected] : cases) {
    ASSERT_OK_AND_ASSIGN(const double element, ElementAt(arithmetic, 2));
    EXPECT_EQ(element, expected) << arithmetic;
  }
}

// The size of the result is %s + 9, where %a is n - 5 and so has either sign.
absl::StatusOr<Module> ImportSize(absl::string_view arithmetic) {
  return Import(absl::StrCat(R"(
    %5 = stablehlo.constant dense<5> : $I
    %9 = stablehlo.constant dense<9> : $I
    %a = stablehlo.subtract %n, %5 : $I
    )",
                             arithmetic, R"(
    %size = stablehlo.add %s, %9 : $I
    %shape = stablehlo.broadcast_in_dim %size, dims = [] : ($I) -> $V
    %r = stablehlo.dynamic_iota %shape, dim = 0 : ($V) -> $X)"),
                ", %size");
}

constexpr absl::string_view kFloorDivision = R"(
    %q = stablehlo.divide %a, %3 : $I
    %sa = stablehlo.sign %a : $I
    %sd = stablehlo.sign %3 : $I
    %differ = stablehlo.compare NE, %sa, %sd : ($I, $I) -> $B
    %m = stablehlo.remainder %a, %3 : $I
    %inexact = stablehlo.compare NE, %m, %0 : ($I, $I) -> $B
    %both = stablehlo.and %differ, %inexact : $B
    %less = stablehlo.subtract %q, %1 : $I
    %s = stablehlo.select %both, %less, %q : $B, $I)";

TEST(SizeArithmetic, GivesWhatTheOpsCompute) {
  std::vector<std::string> cases = {
      std::string(kFloorDivision),
      absl::StrReplaceAll(kFloorDivision, {{"%q, %1", "%q, %2"}}),
      absl::StrReplaceAll(kFloorDivision, {{"%m, %0", "%m, %1"}}),
      "%s = stablehlo.clamp %0, %a, %3 : $I",
      "%m = stablehlo.negate %3 : $I\n%s = stablehlo.divide %a, %m : $I",
      "%m = stablehlo.add %n, %1 : $I\n%s = stablehlo.remainder %a, %m : $I"};
  for (const char* op : {"abs", "negate", "not", "sign"}) {
    cases.push_back(absl::StrCat("%s = stablehlo.", op, " %a : $I"));
  }
  for (const char* op : {"divide", "maximum", "minimum", "remainder"}) {
    cases.push_back(absl::StrCat("%s = stablehlo.", op, " %a, %2 : $I"));
  }
  for (const char* direction : {"EQ", "NE", "LT", "LE", "GT", "GE"}) {
    cases.push_back(absl::StrCat("%p = stablehlo.compare ", direction,
                                 ", %a, %1 : ($I, $I) -> $B\n"
                                 "%s = stablehlo.select %p, %a, %n : $B, $I"));
  }
  for (const std::string& arithmetic : cases) {
    SCOPED_TRACE(arithmetic);
    ASSERT_OK_AND_ASSIGN(const Module module, ImportSize(arithmetic));
    for (int n = 0; n <= 12; ++n) {
      ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, Call(module, n));
      EXPECT_EQ(results[0].size(), results[1].GetReal(0)) << n;
    }
  }
}

TEST(SizeArithmetic, PythonsDivisionIsOneFloorDivision) {
  ASSERT_OK_AND_ASSIGN(const Module module, ImportSize(kFloorDivision));
  const Index n = module.main().inputs()[0].dims()[0];
  EXPECT_EQ(module.main().outputs()[0].dims()[0], FloorDiv(n - 5, 3) + 9);
}

TEST(SizeArithmetic, ASizeFromDataIsRefused) {
  EXPECT_TRUE(FailsWith(ImportSize("%s = stablehlo.add %a, %k : $I"),
                        "a size depends on the data in the input 'arg1'"));
}

TEST(SizeArithmetic, ALongChainNeedsNoStack) {
  std::string chain = "%c0 = stablehlo.negate %a : $I\n";
  for (int i = 1; i <= 20'000; ++i) {
    absl::StrAppend(&chain, "%c", i, " = stablehlo.negate %c", i - 1,
                    " : $I\n");
  }
  EXPECT_OK(ImportSize(chain + "%s = stablehlo.negate %c20000 : $I"));
}

TEST(DynamicOps, BecomeTheOrdinaryOnes) {
  const struct {
    const char* body;
    Opcode opcode;
    std::vector<double> expected;
  } cases[] = {
      {"%r = stablehlo.real_dynamic_slice %x, %v1, %vn, %v2 : ($X, $V, $V, $V) "
       "-> $X",
       Opcode::kSlice,
       {2, 4}},
      {R"(%start = stablehlo.reshape %k : ($I) -> $V
          %limit = stablehlo.add %start, %v2 : $V
          %r = stablehlo.real_dynamic_slice %x, %start, %limit, %v1 : ($X, $V, $V, $V) -> $X)",
       Opcode::kDynamicSlice,
       {2, 3}},
      {R"(%r = "stablehlo.dynamic_gather"(%x, %vn, %v2) <{dimension_numbers =
            #stablehlo.gather<offset_dims = [0], start_index_map = [0]>}> : ($X, $V, $V) -> $X)",
       Opcode::kSlice,
       {3, 4}},
      {R"(%z = stablehlo.constant dense<0.0> : $S
          %r = stablehlo.dynamic_pad %x, %z, %vn, %v1, %v0 : ($X, $S, $V, $V, $V) -> $X)",
       Opcode::kPad,
       {0, 0, 0, 0, 1, 2, 3, 4, 0}},
      {R"(%most = stablehlo.subtract %n, %1 : $I
          %r, %i = stablehlo.custom_call @stablehlo.dynamic_top_k(%x, %most) : ($X, $I) -> ($X, tensor<?xi32>))",
       Opcode::kTopK,
       {4, 3, 2}},
      {R"(%z = stablehlo.constant dense<7.0> : $S
          %none = stablehlo.constant dense<0.0> : $S
          %r = stablehlo.rng %z, %none, %vn, distribution = NORMAL : ($S, $S, $V) -> $X)",
       Opcode::kRng,
       {7, 7, 7, 7}},
  };
  for (const auto& [body, opcode, expected] : cases) {
    SCOPED_TRACE(body);
    ASSERT_OK_AND_ASSIGN(const Module module, Import(body));
    EXPECT_TRUE(module.main().outputs()[0].DefinedBy(opcode));
    ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, Call(module, 4));
    EXPECT_EQ(ValuesOf(results[0]), expected);
  }
}

TEST(DynamicOps, AnAssertionIsARequirementThatSimplifiesSizes) {
  ASSERT_OK_AND_ASSIGN(const Module module, Import(R"(
    %p = stablehlo.compare GT, %n, %2 : ($I, $I) -> $B
    %lack = stablehlo.subtract %3, %n : $I
    stablehlo.custom_call @shape_assertion(%p, %n, %lack)
        {error_message = "{0} is {1} too {few}."} : ($B, $I, $I) -> ()
    %shape = stablehlo.maximum %vn, %v3 : $V
    %r = stablehlo.dynamic_iota %shape, dim = 0 : ($V) -> $X)"));
  EXPECT_EQ(module.main().outputs()[0].type(),
            module.main().inputs()[0].type());
  EXPECT_OK(Call(module, 3));
  EXPECT_TRUE(FailsWith(Call(module, 1), "1 is 2 too {few}"));
}

TEST(DynamicOps, ALeadingScalarIsTheValueOfASize) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseStableHlo(R"(
    func.func @main(%b: tensor<i32>, %x: tensor<2x?xf32>) -> tensor<?xf32> {
      %shape = stablehlo.reshape %b : (tensor<i32>) -> tensor<1xi32>
      %r = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    })"));
  const auto call = [&](double size) {
    return Interpret(module, {MakeTensor(ElementType::kI32, {}, {size}),
                              RandomTensor(ElementType::kF32, {2, 3}, 1)});
  };
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, call(3));
  EXPECT_EQ(ValuesOf(results[0]), (std::vector<double>{0, 1, 2}));
  EXPECT_TRUE(FailsWith(call(4), "the input 'arg0' gives a size"));
}

}  // namespace
}  // namespace graft
