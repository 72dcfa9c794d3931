// The meaning of the linear-algebra ops, on cases small enough to check by
// hand, and their forms in StableHLO and JSON.

#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/stablehlo.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/linear_algebra.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

// Runs `body`, which makes %r. Its types are written as in "<2x2xf32>".
absl::StatusOr<std::vector<Tensor>> Import(absl::string_view body,
                                           absl::string_view type) {
  const std::string text = absl::StrCat("func.func @main() -> ", type, R"( {
    %m = stablehlo.constant dense<[[1.0, 2.0], [4.0, 4.0]]> : $M
    %spd = stablehlo.constant dense<[[4.0, 2.0], [6.0, 10.0]]> : $M
    %flat = stablehlo.constant dense<[[1.0, 2.0], [2.0, 4.0]]> : $M
    %v = stablehlo.constant dense<[1.0, 2.0, 3.0, 4.0]> : T4xf32>
    %x = stablehlo.reshape %v : (T4xf32>) -> T1x4x1xf32>
    %k = stablehlo.constant dense<[[[1.0]], [[10.0]]]> : T2x1x1xf32>
    )",
                                        body, "\nreturn %r : ", type, "\n}\n");
  GRAFT_ASSIGN_OR_RETURN(
      const Module module,
      ParseStableHlo(absl::StrReplaceAll(text, {{"$M", "tensor<2x2xf32>"},
                                                {" T", " tensor<"},
                                                {"(T", "(tensor<"}}),
                     "f.mlir"));
  return Interpret(module, {});
}

TEST(LinearAlgebraOps, ComputeWhatStableHloSays) {
  const struct {
    const char* body;
    const char* type;
    std::vector<double> expected;
  } cases[] = {
      {"%r = stablehlo.dot %m, %m : ($M, $M) -> $M", "$M", {9, 10, 20, 24}},
      {R"(%r = stablehlo.dot_general %m, %m, contracting_dims = [0] x [0],
            precision = [DEFAULT, HIGH] : ($M, $M) -> T2x2xf64>)",
       "T2x2xf64>",
       {17, 18, 18, 20}},
      {R"(%r = "stablehlo.dot_general"(%m, %flat) {dot_dimension_numbers = #stablehlo.dot<
            lhs_batching_dimensions = [0], rhs_batching_dimensions = [1],
            lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}
            : ($M, $M) -> T2xf32>)",
       "T2xf32>",
       {5, 24}},
      {R"(%r = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[f, b, 0],
            window = {stride = [2], pad = [[1, 1]], reverse = [true]}
            {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
            : (T1x4x1xf32>, T2x1x1xf32>) -> T1x1x3xf32>)",
       "T1x1x3xf32>",
       {1, 23, 40}},
      {R"(%r = "stablehlo.convolution"(%x, %k) {
            dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>,
            lhs_dilation = array<i64: 2>, rhs_dilation = array<i64: 3>,
            padding = dense<[[0, -1]]> : T1x2xi64>, window_reversal = array<i1: false>}
            : (T1x4x1xf32>, T2x1x1xf32>) -> T1x3x1xf32>)",
       "T1x3x1xf32>",
       {1, 30, 2}},
      {"%r = stablehlo.cholesky %spd, lower = true : $M", "$M", {2, 0, 3, 1}},
      {"%r = stablehlo.cholesky %spd : $M", "$M", {2, 1, 0, 3}},
      {"%r = stablehlo.cholesky %m, lower = true : $M",
       "$M",
       {kNan, 0, kNan, kNan}},
      {R"(%r, %info = stablehlo.custom_call @lapack_spotrf_ffi(%spd)
            {mhlo.backend_config = {uplo = 85 : ui8}} : ($M) -> ($M, Ti32>))",
       "$M",
       {2, 1, 0, 3}},
      {R"(%l, %r = stablehlo.custom_call @cusolver_potrf_ffi(%m)
            {mhlo.backend_config = {lower = true}} : ($M) -> ($M, Ti32>))",
       "Ti32>",
       {1}},
      {"%r, %p, %info = stablehlo.custom_call @lapack_sgetrf_ffi(%m) : ($M) -> "
       "($M, T2xi32>, Ti32>)",
       "$M",
       {4, 4, 0.25, 1}},
      {"%lu, %r, %info = stablehlo.custom_call @cusolver_getrf_ffi(%m) : ($M) "
       "-> ($M, T2xi32>, Ti32>)",
       "T2xi32>",
       {2, 2}},
      {"%lu, %p, %r = stablehlo.custom_call @lapack_sgetrf_ffi(%flat) : ($M) "
       "-> ($M, T2xi32>, Ti32>)",
       "Ti32>",
       {2}},
      {R"(%p = stablehlo.constant dense<[2, 9, 3]> : T3xi32>
          %r = stablehlo.custom_call @cu_lu_pivots_to_permutation(%p) : (T3xi32>) -> T4xi32>)",
       "T4xi32>",
       {2, 1, 3, 0}},
      {R"(%z = stablehlo.fft %v, type = RFFT, length = [4] : (T4xf32>) -> T3xcomplex<f32>>
          %r = stablehlo.imag %z : (T3xcomplex<f32>>) -> T3xf32>)",
       "T3xf32>",
       {0, 2, 0}},
      {R"(%z = stablehlo.fft %m, type = RFFT, length = [2, 2] : ($M) -> T2x2xcomplex<f32>>
          %r = stablehlo.fft %z, type = IRFFT, length = [2, 2] : (T2x2xcomplex<f32>>) -> $M)",
       "$M",
       {1, 2, 4, 4}},
  };
  for (const auto& [body, type, expected] : cases) {
    SCOPED_TRACE(body);
    ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> results, Import(body, type));
    const Tensor& r = results[0];
    EXPECT_TRUE(
        TensorsMatch(r, MakeTensor(r.element(), r.dims(), expected), 1e-7));
  }
}

TEST(LinearAlgebraOps, SayWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"%r = stablehlo.dot %m, %v : ($M, T4xf32>) -> $M", "contracting sizes"},
      {"%r = stablehlo.dot_general %m, %m, contracting_dims = [2] x [0] : ($M, "
       "$M) -> $M",
       "has axis 2"},
      {"%r = stablehlo.convolution(%x, %k) dim_numbers = [b, 7, f]x[0, i, "
       "o]->[b, 0, f], window = {} : ($M, $M) -> $M",
       "no dimension '7'"},
      {"%r = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, "
       "o]->[b, 0, f], window = {stride = [0]} : ($M, $M) -> $M",
       "'window_strides' must be at least 1"},
      {"%r = stablehlo.cholesky %x : $M", "must be square"},
      {"%r = stablehlo.fft %v, type = FFT, length = [4] : (T4xf32>) -> $M",
       "takes c64 or c128"},
      {"%r = stablehlo.fft %v, type = RFFT, length = [5] : (T4xf32>) -> $M",
       "does not suit 'fft_length'"},
  };
  for (const auto& [body, message] : cases)
    EXPECT_TRUE(FailsWith(Import(body, "$M"), message));
}

TEST(LinearAlgebraOps, MatMulHasNumPysShapes) {
  const struct {
    const char* a;
    const char* b;
    const char* result;
  } cases[] = {{"f32[K]", "f32[K]", "f32[]"},
               {"f32[K]", "f32[B, K, N]", "f32[B, N]"},
               {"f32[B, M, K]", "f32[K]", "f32[B, M]"},
               {"f32[M, K]", "f32[B, K, N]", "f32[B, M, N]"},
               {"f32[A, 1, M, K]", "f32[B, K, N]", "f32[A, B, M, N]"}};
  for (const auto& [a, b, result] : cases) {
    Builder builder;
    const Value x = builder.Input("a", a);
    EXPECT_EQ(MatMul(x, builder.Input("b", b)).type().ToString(), result);
    EXPECT_OK(builder.status());
  }
}

TEST(LinearAlgebraOps, SolveBroadcastsAVector) {
  Builder b;
  const Value a = b.Input("a", "f64[B, N, N]");
  b.Output("x", Solve(a, b.Input("b", "f64[N]")));
  ASSERT_OK_AND_ASSIGN(const Module module, std::move(b).Finish());
  ASSERT_OK_AND_ASSIGN(
      const auto x,
      Interpret(module, {MakeTensor(kF64, {2, 2, 2}, {0, 1, 2, 0, 1, 0, 1, 1}),
                         MakeTensor(kF64, {2}, {3, 4})}));
  EXPECT_TRUE(TensorsMatch(x[0], MakeTensor(kF64, {2, 2}, {2, 3, 3, 1})));
}

TEST(LinearAlgebraOps, JsonHasMatMul) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseJson(R"({"graft": 1,
      "inputs": [{"name": "a", "type": "i32[N, 2]"}, {"name": "x", "type": "i32[2]"}],
      "nodes": [{"name": "y", "op": "matmul", "args": ["a", "x"]}],
      "outputs": ["y"]})",
                                                      "f.json"));
  ASSERT_OK_AND_ASSIGN(
      const auto y, Interpret(module, {MakeTensor(kI32, {2, 2}, {1, 2, 3, 4}),
                                       MakeTensor(kI32, {2}, {10, 1})}));
  EXPECT_TRUE(TensorsMatch(y[0], MakeTensor(kI32, {2}, {12, 34})));
}

}  // namespace
}  // namespace graft
