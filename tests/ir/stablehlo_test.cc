#include "graft/ir/formats/stablehlo.h"

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/ir/formats/stablehlo/syntax.h"
#include "graft/ir/interpreter/interpreter.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

// A function that returns %r, with x = [[1, 2, 3], [4, 5, 6]]. Its body starts
// on line 2, and X stands for the type of x.
std::string Program(absl::string_view body, absl::string_view result_type) {
  return absl::StrReplaceAll(
      absl::StrCat("func.func @main(%x: $X) -> ", result_type, " {\n", body,
                   "\nreturn %r : ", result_type, "\n}\n"),
      {{"$X", "tensor<2x3xf32>"}, {"$S", "tensor<f32>"}});
}

absl::StatusOr<Tensor> Evaluate(absl::string_view text) {
  GRAFT_ASSIGN_OR_RETURN(const Module module, ParseStableHlo(text, "f.mlir"));
  GRAFT_ASSIGN_OR_RETURN(
      const std::vector<Tensor> results,
      Interpret(module, {MakeTensor(kF32, {2, 3}, {1, 2, 3, 4, 5, 6})}));
  return results[0];
}

absl::StatusOr<Tensor> Constant(absl::string_view elements,
                                absl::string_view type) {
  return Evaluate(Program(
      absl::StrCat("%r = stablehlo.constant dense<", elements, "> : ", type),
      type));
}

TEST(StableHlo, OpsInPrettyAndGenericForms) {
  const struct {
    const char* body;
    const char* type;
    std::vector<double> expected;
  } cases[] = {
      {"%r = stablehlo.add %x, %x : $X", "$X", {2, 4, 6, 8, 10, 12}},
      {R"(%r = "stablehlo.add"(%x, %x) : ($X, $X) -> $X)",
       "$X",
       {2, 4, 6, 8, 10, 12}},
      {R"(%s = stablehlo.constant dense<2.0> : tensor<3xf32>
          %r, %m, %v = "stablehlo.batch_norm_training"(%x, %s, %s) {epsilon = 6.75 : f32, feature_index = 1 : i64}
            : ($X, tensor<3xf32>, tensor<3xf32>) -> ($X, tensor<3xf32>, tensor<3xf32>))",
       "$X",
       {1, 1, 1, 3, 3, 3}},
      {R"(%s = stablehlo.constant dense<2.0> : tensor<3xf32>
          %r, %ds, %do = "stablehlo.batch_norm_grad"(%x, %s, %s, %s, %x) {epsilon = 2.0 : f32, feature_index = 1 : i64}
            : ($X, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, $X) -> ($X, tensor<3xf32>, tensor<3xf32>))",
       "$X",
       {-0.625, -1.5, -4.875, -0.25, -4.125, -12}},
      {"%r = chlo.square %x : $X -> $X", "$X", {1, 4, 9, 16, 25, 36}},
      {"%r = stablehlo.convert %x : ($X) -> tensor<2x3xui8>",
       "tensor<2x3xui8>",
       {1, 2, 3, 4, 5, 6}},
      {"%r = stablehlo.transpose %x, dims = [1, 0] : ($X) -> tensor<3x2xf32>",
       "tensor<3x2xf32>",
       {1, 4, 2, 5, 3, 6}},
      {R"(%r = "stablehlo.reverse"(%x) <{dimensions = array<i64: 1>}> : ($X) -> $X)",
       "$X",
       {3, 2, 1, 6, 5, 4}},
      {R"(%r = "stablehlo.reverse"(%x) {dimensions = dense<0> : tensor<1xi64>} : ($X) -> $X)",
       "$X",
       {4, 5, 6, 1, 2, 3}},
      {"%r = stablehlo.slice %x [1:2, 0:3:2] : ($X) -> tensor<1x2xf32>",
       "tensor<1x2xf32>",
       {4, 6}},
      {"%r = stablehlo.iota dim = 1 : $X", "$X", {0, 1, 2, 0, 1, 2}},
      {"%r = stablehlo.get_dimension_size %x, dim = 1 : ($X) -> tensor<i32>",
       "tensor<i32>",
       {3}},
      {R"(%z = stablehlo.constant dense<9.0> : $S
          %r = stablehlo.pad %x, %z, low = [-1, 0], high = [0, 0], interior = [0, 1]
            : ($X, $S) -> tensor<1x5xf32>)",
       "tensor<1x5xf32>",
       {4, 9, 5, 9, 6}},
      {R"(%c = stablehlo.constant dense<3.5> : $X
          %p = stablehlo.compare  GT, %x, %c,  NOTYPE : ($X, $X) -> tensor<2x3xi1>
          %r = stablehlo.select %p, %x, %c : tensor<2x3xi1>, $X)",
       "$X",
       {3.5, 3.5, 3.5, 4, 5, 6}},
      {R"(%z = stablehlo.constant dense<0.0> : $S
          %r = stablehlo.reduce(%x init: %z) applies stablehlo.add across dimensions = [1] : ($X, $S) -> tensor<2xf32>)",
       "tensor<2xf32>",
       {6, 15}},
      {R"(%z = stablehlo.constant dense<0.0> : $S
          %o = stablehlo.constant dense<1.0> : $S
          %b:2 = stablehlo.reduce(%x init: %z), (%x init: %o) across dimensions = [0, 1] : ($X, $X, $S, $S) -> ($S, $S)
            reducer(%s0: $S, %s1: $S) (%p0: $S, %p1: $S) {
              %r = stablehlo.add %s0, %s1 : $S
              %p = stablehlo.multiply %p0, %p1 : $S
              stablehlo.return %r, %p : $S, $S
            }
          %r = stablehlo.subtract %b#1, %b#0 : $S)",
       "$S",
       {720 - 21}},
      {R"(%a, %b = stablehlo.optimization_barrier %x, %x : $X, $X
          %r = sdy.sharding_constraint %b <@mesh, [{}, {"a"}]> : $X)",
       "$X",
       {1, 2, 3, 4, 5, 6}},
      {R"(%a = stablehlo.constant dense<[[2.0, 0x7FC00000], [1.0, 1.0]]> : tensor<2x2xf32>
          %r = "stablehlo.triangular_solve"(%a, %x) <{left_side = true, lower = true,
            transpose_a = #stablehlo<transpose NO_TRANSPOSE>, unit_diagonal = false}> : (tensor<2x2xf32>, $X) -> $X)",
       "$X",
       {0.5, 1, 1.5, 3.5, 4, 4.5}},
      {R"(%a = stablehlo.constant dense<[[7.0, 2.0], [7.0, 7.0]]> : tensor<2x2xf32>
          %r = stablehlo.custom_call @lapack_strsm_ffi(%a, %x) {backend_config = "",
            mhlo.backend_config = {diag = 85 : ui8, side = 76 : ui8, trans_x = 84 : ui8, uplo = 85 : ui8},
            operand_layouts = [dense<[0, 1]> : tensor<2xindex>], note = "])>",
            sdy.sharding_rule = #sdy.op_sharding_rule<([i, j])->([i]) {i=2}, custom>} : (tensor<2x2xf32>, $X) -> $X)",
       "$X",
       {1, 2, 3, 2, 1, 0}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.body);
    ASSERT_OK_AND_ASSIGN(const Tensor r, Evaluate(Program(c.body, c.type)));
    EXPECT_EQ(ValuesOf(r), c.expected);
  }
}

TEST(StableHlo, ErfAndRngBecomeTheirOps) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseStableHlo(Program(R"(
      %z = stablehlo.constant dense<1.0> : $S
      %shape = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
      %n = stablehlo.rng %z, %z, %shape, distribution = NORMAL : ($S, $S, tensor<2xi64>) -> $X
      %r = stablehlo.custom_call @mhlo.erf(%n) {mhlo.version = 1 : i64} : ($X) -> $X)",
                                                                   "$X")));
  const Op* erf = module.main().outputs()[0].DefinedBy(Opcode::kErf);
  ASSERT_NE(erf, nullptr);
  const Op* rng = erf->operand(0).DefinedBy(Opcode::kRng);
  ASSERT_NE(rng, nullptr);
  EXPECT_EQ(rng->attributes().GetString("rng_distribution"), "NORMAL");
  EXPECT_EQ(rng->result().type().ToString(), "f32[2, 3]");
}

TEST(StableHlo, Constants) {
  const struct {
    const char* elements;
    const char* type;
    std::vector<double> expected;
  } cases[] = {
      {"[[1.5], [-2.5e+01]]", "tensor<2x1xf64>", {1.5, -25}},
      {"[0xFF80, 0x3F80]", "tensor<2xbf16>", {-INFINITY, 1}},
      {"[-128, 255, 0x7F]", "tensor<3xi8>", {-128, -1, 127}},
      {"18446744073709551615", "tensor<ui64>", {0x1p64}},
      {"[true, false]", "tensor<2xi1>", {1, 0}},
      {"", "tensor<2x0xf32>", {}},
      {"[[], []]", "tensor<2x0xf32>", {}},
      {"7", "tensor<3xi32>", {7, 7, 7}},
      {R"("0x0000803F000000C0")", "tensor<2xf32>", {1, -2}},
      {R"("0x0201")", "tensor<2xi16>", {258, 258}},
      {R"("0x0100FF")", "tensor<3xi1>", {1, 0, 1}},
      {R"("0x0501")", "tensor<9xi1>", {1, 0, 1, 0, 0, 0, 0, 0, 1}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.elements);
    ASSERT_OK_AND_ASSIGN(const Tensor r, Constant(c.elements, c.type));
    EXPECT_EQ(ValuesOf(r), c.expected);
  }
  ASSERT_OK_AND_ASSIGN(const Tensor z,
                       Constant("(1.5,0xC0000000)", "tensor<complex<f32>>"));
  EXPECT_EQ(z, Tensor::RealScalar(kC64, 1.5, -2));
}

TEST(StableHlo, BadConstants) {
  EXPECT_TRUE(FailsWith(Constant("[1, 2]", "tensor<3xi8>"), "don't form"));
  EXPECT_TRUE(FailsWith(Constant("[1, 2]", "tensor<2x1xi8>"), "don't form"));
  EXPECT_TRUE(FailsWith(Constant("256", "tensor<ui8>"), "'256' is not"));
  EXPECT_TRUE(FailsWith(Constant("1.5", "tensor<i32>"), "'1.5' is not"));
  EXPECT_TRUE(FailsWith(Constant("\"0x00\"", "tensor<2xf32>"), "needs 8"));
  EXPECT_TRUE(FailsWith(Constant("\"0xZZ\"", "tensor<i8>"), "hexadecimal"));
}

TEST(StableHlo, ASplatIsNotStoredWhole) {
  ASSERT_OK_AND_ASSIGN(
      const Module module,
      ParseStableHlo(Program(
          "%r = stablehlo.constant dense<1.0> : tensor<99999999999xf32>",
          "tensor<99999999999xf32>")));
  EXPECT_TRUE(module.main().outputs()[0].DefinedBy(Opcode::kBroadcastInDim));
}

constexpr absl::string_view kExport = R"mlir(#loc1 = loc("p['\C3\A9']")
module @jit_f attributes {mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=1]> {stablehlo.mesh = {axes = []}}
  func.func public @main(%arg0: tensor<?x3xf32> {tf.aliasing_output = 0 : i32} loc(#loc1), %arg1: tensor<f32> loc(unknown))
      -> (tensor<?x3xf32> {jax.result_info = "y"}, tensor<f32> {jax.result_info = "y"}, tensor<f32>) {
    %0 = call @"<lambda>"(%arg0) : (tensor<?x3xf32>) -> tensor<?x3xf32> loc(#loc5)
    %1 = stablehlo.composite "my.negate" %arg1 {decomposition = @my.negate.impl} : (tensor<f32>) -> tensor<f32>
    return %0, %1, %arg1 : tensor<?x3xf32>, tensor<f32>, tensor<f32> loc(#loc5)
  } loc(unknown)
  func.func private @"<lambda>"(%arg0: tensor<?x3xf32>) -> tensor<?x3xf32> {
    %0 = stablehlo.sqrt %arg0 : tensor<?x3xf32> loc(#loc5)
    return %0 : tensor<?x3xf32>
  }
  "func.func"() <{function_type = (tensor<f32>) -> tensor<f32>, sym_name = "my.negate.impl"}> ({
  ^bb0(%arg0: tensor<f32>):
    %0 = stablehlo.negate %arg0 : tensor<f32>
    "func.return"(%0) : (tensor<f32>) -> ()
  }) : () -> ()
}
#loc2 = loc("model.py":7:4 to :20)
#loc3 = loc("f"(#loc2))
#loc4 = loc(callsite(#loc3 at "main.py":1:1))
#loc5 = loc("jit(f)/sqrt"(#loc4))
)mlir";

TEST(StableHlo, AnExportKeepsItsNamesAndTakesAnySize) {
  const std::string as_windows_saves_it = absl::StrCat(
      "\xEF\xBB\xBF", absl::StrReplaceAll(kExport, {{"\n", "\r\n"}}));
  for (const absl::string_view text : {kExport, {as_windows_saves_it}}) {
    ASSERT_OK_AND_ASSIGN(const Module module, ParseStableHlo(text, "f.mlir"));
    const Function& main = module.main();
    EXPECT_EQ(main.inputs()[0].name(), "p['é']");
    EXPECT_EQ(main.inputs()[1].name(), "arg1");
    EXPECT_EQ(main.output_names(),
              (std::vector<std::string>{"y", "y_1", "result2"}));
    EXPECT_EQ(main.body().front()->location().ToString(),
              "f.mlir:11: node 'jit(f)/sqrt at model.py:7'");
    ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results,
                         Interpret(module, {MakeTensor(kF32, {1, 3}, {1, 4, 9}),
                                            MakeTensor(kF32, {}, {5})}));
    EXPECT_EQ(ValuesOf(results[0]), (std::vector<double>{1, 2, 3}));
    EXPECT_EQ(ValuesOf(results[1]), std::vector<double>{-5});
  }
}

TEST(StableHlo, DamagedTextIsAnErrorOrAModule) {
  const size_t end = kExport.rfind('}');
  for (size_t i = 1; i < end; ++i) {
    EXPECT_FALSE(ParseStableHlo(kExport.substr(0, i)).ok()) << i;
    const absl::Status status =
        ParseStableHlo(std::string(kExport).erase(i, 1)).status();
    EXPECT_FALSE(absl::IsInternal(status)) << status;
  }
}

constexpr absl::string_view kForeignOps = R"(
  %0:2 = stablehlo.while(%i = %x, %j = %x) : $X, $X
  cond { stablehlo.return %p : tensor<i1> } do {
    %1 = stablehlo.dot_general %i, %j, contracting_dims = [1] x [0],
      algorithm = <lhs_precision_type = bf16> : ($X, $X) -> tensor<2xf8E5M2>
    stablehlo.return %i, %j : $X, $X
  }
  %2 = stablehlo.convolution(%x, %x) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[1, 1]]} {batch_group_count = 1 : i64} : ($X, $X) -> $X
  %3 = "stablehlo.gather"(%x, %x) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], index_vector_dim = 2>}> : ($X, $X) -> $X
  %4 = stablehlo.load %x : $X
  %5 = stablehlo.load %x : $X
  %r = stablehlo.custom_call @lapack_spotrf_ffi(%x) : ($X) -> $X loc("m.py":3:1))";

TEST(StableHlo, TheSyntaxOfAnyOpIsRead) {
  const std::string text = Program(kForeignOps, "$X");
  ASSERT_OK_AND_ASSIGN(const auto tree, stablehlo::ParseSyntax(text, ""));
  const std::vector<stablehlo::OpNode>& ops = tree.ops[0].regions[0].ops;
  ASSERT_EQ(ops.size(), 7);
  EXPECT_EQ(ops[0].regions[1].arguments[1].name, "j");
  const auto& dot = ops[0].regions[1].ops[0].attributes;
  EXPECT_EQ(dot.Find("contracting_dims")->items[1].items[0].text, "0");
  EXPECT_EQ(ops[1].attributes.Find("dimension_numbers")->items.size(), 3);
  EXPECT_EQ(
      ops[2].attributes.Find("dimension_numbers")->TextOf("index_vector_dim"),
      "2");
}

TEST(StableHlo, AllThatIsUnsupportedIsListedAtOnce) {
  constexpr absl::string_view kRefused = R"(
    %0 = stablehlo.convert %x : ($X) -> tensor<2x3xf8E5M2>
    %1 = stablehlo.convert %x : ($X) -> tensor<2x3xf8E5M2>
    %r = stablehlo.custom_call @cusolver_syevd_ffi(%x) : ($X) -> $X loc("m.py":3:1))";
  const absl::Status refused = Evaluate(Program(kRefused, "$X")).status();
  EXPECT_TRUE(absl::IsUnimplemented(refused));
  EXPECT_EQ(refused.message(),
            R"(f.mlir:3: the program uses what Graft does not support:
  type f8E5M2: lines 3, 4
    floats of 8 bits or fewer are refused; convert to bf16 or f16
  custom call @cusolver_syevd_ffi: line 5 (m.py:3)
    eigenvalues are refused; compute them outside the program and pass them in)");
  const std::string more =
      absl::StrCat(kRefused, "\n%2 = stablehlo.load %x : $X");
  const absl::Status unknown = Evaluate(Program(more, "$X")).status();
  EXPECT_TRUE(absl::IsInvalidArgument(unknown));
  EXPECT_TRUE(FailsWith(unknown, "op stablehlo.load: line 6"));
}

TEST(StableHlo, EachRefusalHasItsReason) {
  const std::pair<const char*, const char*> cases[] = {
      {"stablehlo.convert %x : ($X) -> tensor<2x3xui4>", "sub-byte"},
      {"stablehlo.abs %x : tensor<2x!quant.uniform<i8:f32, 0.5:1>>",
       "quantised"},
      {"stablehlo.create_token : !stablehlo.token", "tokens"},
      {"stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) : ($X) -> $X",
       "EQX_ON_ERROR"},
      {R"("stablehlo.all_gather"(%x) : ($X) -> $X)", "collectives"},
      {"stablehlo.custom_call @lapack_sgeqrf_ffi(%x) : ($X) -> $X", "QR"},
      {"stablehlo.custom_call @lapack_dgesdd_ffi(%x) : ($X) -> $X", "SVD"},
  };
  for (const auto& [op, reason] : cases) {
    const absl::Status status =
        Evaluate(Program(absl::StrCat("%r = ", op), "$X")).status();
    EXPECT_TRUE(absl::IsUnimplemented(status)) << status;
    EXPECT_TRUE(FailsWith(status, reason));
  }
}

TEST(StableHlo, TuplesAreFlattenedInSignaturesAndLoops) {
  const std::string text = absl::StrReplaceAll(
      R"(func.func @main(%t: $T) -> $T {
    %r = stablehlo.while(%u = %t) : $T cond {
      %inner = stablehlo.get_tuple_element %u[1] : ($T) -> $U
      %go = stablehlo.get_tuple_element %inner[1] : ($U) -> tensor<i1>
      stablehlo.return %go : tensor<i1>
    } do {
      %x = "stablehlo.get_tuple_element"(%u) <{index = 0 : i32}> : ($T) -> tensor<?xf32>
      %y = stablehlo.negate %x : tensor<?xf32>
      %stop = stablehlo.constant dense<false> : tensor<i1>
      %none = stablehlo.tuple : tuple<>
      %inner = stablehlo.tuple %none, %stop : $U
      %next = stablehlo.tuple %y, %inner : $T
      stablehlo.return %next : $T
    }
    return %r : $T
  })",
      {{"$T", "tuple<tensor<?xf32>, tuple<tuple<>, tensor<i1>>>"},
       {"$U", "tuple<tuple<>, tensor<i1>>"}});
  ASSERT_OK_AND_ASSIGN(const Module module, ParseStableHlo(text));
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results,
                       Interpret(module, {MakeTensor(kF32, {2}, {1, 2}),
                                          MakeTensor(kBool, {}, {1})}));
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(ValuesOf(results[0]), (std::vector<double>{-1, -2}));
}

TEST(StableHlo, AnApproximateTopKIsExact) {
  ASSERT_OK_AND_ASSIGN(const Tensor result,
                       Evaluate(Program(R"(
    %z = stablehlo.constant dense<0.0> : $S
    %r:2 = stablehlo.custom_call @ApproxTopK(%x, %x, %z, %z) {called_computations = [@gt],
      mhlo.backend_config = {reduction_dim = 1 : i64}}
      : ($X, $X, $S, $S) -> (tensor<2x2xf32>, tensor<2x2xf32>))",
                                        "tensor<2x2xf32>") +
                                R"(
    func.func @gt(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<f32>, %j: tensor<f32>) -> tensor<i1> {
      %p = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
      return %p : tensor<i1>
    })"));
  EXPECT_EQ(ValuesOf(result), (std::vector<double>{3, 2, 6, 5}));
}

TEST(StableHlo, AResourceIsAConstant) {
  ASSERT_OK_AND_ASSIGN(
      const Tensor result,
      Evaluate(
          Program("%r = stablehlo.constant dense_resource<w.0> : tensor<2xf32>",
                  "tensor<2xf32>") +
          R"({-# dialect_resources: { builtin: {
            other: "0x0100000005", w.0: "0x040000000000803F00000040" } } #-})"));
  EXPECT_EQ(ValuesOf(result), (std::vector<double>{1, 2}));
}

TEST(StableHlo, OnlyTheFirstPlatformsBranchIsRead) {
  ASSERT_OK_AND_ASSIGN(const Tensor result, Evaluate(R"(
    func.func @main(%p: tensor<i32> {jax.global_constant = "_platform_index"},
                    %x: tensor<2x3xf32>) -> tensor<2x3xf32> {
      %r = "stablehlo.case"(%p) ({
        stablehlo.return %x : tensor<2x3xf32>
      }, {
        %y = stablehlo.custom_call @elsewhere(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>
        stablehlo.return %y : tensor<2x3xf32>
      }) : (tensor<i32>) -> tensor<2x3xf32>
      return %r : tensor<2x3xf32>
    })"));
  EXPECT_EQ(ValuesOf(result), (std::vector<double>{1, 2, 3, 4, 5, 6}));
}

TEST(StableHlo, BesideAPlatformsIndexAUsersIndexIsNoSize) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseStableHlo(R"(
    func.func @main(%p: tensor<i32> {jax.global_constant = "_platform_index"},
                    %i: tensor<i32>, %x: tensor<?xf32>) -> tensor<?xf32> {
      %r = "stablehlo.case"(%i) ({
        stablehlo.return %x : tensor<?xf32>
      }, {
        %y = stablehlo.negate %x : tensor<?xf32>
        stablehlo.return %y : tensor<?xf32>
      }) : (tensor<i32>) -> tensor<?xf32>
      return %r : tensor<?xf32>
    })"));
  ASSERT_OK_AND_ASSIGN(const auto results,
                       Interpret(module, {MakeTensor(kI32, {}, {1}),
                                          MakeTensor(kF32, {2}, {3, 4})}));
  EXPECT_EQ(ValuesOf(results[0]), (std::vector<double>{-3, -4}));
}

TEST(StableHlo, CallsThatMultiplyAreRefusedAtOnce) {
  std::string text = "func.func @f0() {\nreturn\n}\n";
  for (int i = 1; i <= 60; ++i) {
    const std::string call = absl::StrCat("call @f", i - 1, "() : () -> ()\n");
    absl::StrAppend(&text, "func.func @",
                    i < 60 ? absl::StrCat("f", i) : "main", "() {\n", call,
                    call, "return\n}\n");
  }
  EXPECT_TRUE(FailsWith(ParseStableHlo(text), "with its calls inlined"));
}

TEST(StableHlo, Errors) {
  const std::pair<std::string, const char*> cases[] = {
      {"%r = stablehlo.abs %y : $X", "f.mlir:2: %y is not defined"},
      {"%r = stablehlo.abs %x#1 : $X", "f.mlir:2: %x has no result #1"},
      {"%x = stablehlo.abs %x : $X", "f.mlir:2: %x is defined twice"},
      {"%r:2 = stablehlo.abs %x : $X", "names too many results"},
      {"%r = stablehlo.abs %x : $S",
       "declared as tensor<f32>, but is f32[2, 3]"},
      {"%r = stablehlo.abs %x : 3", "f.mlir:2: expected a type at `3`"},
      {"%r = stablehlo.not %x : $X loc(\"m.py\":3:1)",
       "f.mlir:2: node 'm.py:3'"},
      {"%r = stablehlo.iota dim = a : $X",
       "iota_dimension: expected an integer"},
      {"%r = call @g(%x) : ($X) -> $X", "f.mlir:2: there is no function @g"},
      {"%r = call @main(%x) : ($X) -> $X", "@main is recursive"},
      {"%r = stablehlo.constant dense_resource<__elided__> : $X", "eliding"},
      {"%r = stablehlo.custom_call @lapack_strsm_ffi(%x, %x) : ($X, $X) -> $X",
       "the option 'side'"},
      {R"(%r = "stablehlo.optimization_barrier"(%x) ({ stablehlo.return }) : ($X) -> $X)",
       "it takes no regions"},
      {"%r = stablehlo.abs %x {a = " + std::string(100000, '['), "nested more"},
  };
  for (const auto& [body, message] : cases) {
    EXPECT_TRUE(FailsWith(Evaluate(Program(body, "$X")), message));
  }
  EXPECT_TRUE(FailsWith(Evaluate("ML\xEFR\x01"), "mlir_module()"));
  EXPECT_TRUE(FailsWith(Evaluate("HloModule jit_f"), "as_text()"));
  EXPECT_TRUE(FailsWith(Evaluate("module {}"), "no function"));
}

}  // namespace
}  // namespace graft
