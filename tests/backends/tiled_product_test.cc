// Large products and convolutions as the CPU generates them, for each width of
// vector, with sizes that leave partial tiles.

#include "graft/backends/cpu/schedule.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

void ExpectTiled(const std::vector<std::string>& types, const ProgramBody& body,
                 const std::vector<Tensors>& calls,
                 const std::vector<int>& widths = {16, 32, 64}) {
  for (const int register_bytes : widths) {
    ASSERT_OK_AND_ASSIGN(const Module source, BuildProgram(types, body));
    Pipeline pipeline = DefaultPipeline();
    for (Pass& pass : pipeline) {
      pass.run = [run = pass.run, register_bytes](Module& module,
                                                  const Target&) {
        return run(module, CpuTarget(register_bytes));
      };
    }
    int slow_ops = 0;
    pipeline.push_back(
        {"count", [&](Module& module, const Target&) {
           module.main().body().Walk([&](Op& op) {
             slow_ops += op.Has(kLibraryCall) || op.Is(Opcode::kCheck) ? 1 : 0;
           });
           return absl::OkStatus();
         }});
    ASSERT_OK_AND_ASSIGN(
        const Executable f,
        CompileProgram(types, body,
                       {.backend = Backend::kCpu, .pipeline = pipeline}));
    EXPECT_EQ(slow_ops, 0);
    for (const Tensors& inputs : calls) {
      ASSERT_OK_AND_ASSIGN(const Tensors expected, Interpret(source, inputs));
      ASSERT_OK_AND_ASSIGN(const Tensors actual, Call(f, inputs));
      EXPECT_TRUE(TensorsMatch(actual[0], expected[0],
                               actual[0].element() == kF64 ? 1e-13 : 2e-5))
          << register_bytes;
    }
  }
}

Values Product(Builder&, const Values& x) { return {MatMul(x[0], x[1])}; }

TEST(TiledProductTest, SymbolicRowsAndColumns) {
  std::vector<Tensors> calls;
  for (const int64_t m : {0, 1, 7, 50})
    calls.push_back({RandomTensor(kF32, {m, 37}, 1),
                     RandomTensor(kF32, {37, 130 - 2 * m}, 2)});
  calls.push_back(
      {RandomTensor(kF32, {3, 37}, 1), RandomTensor(kF32, {37, 0}, 2)});
  ExpectTiled({"f32[M, 37]", "f32[37, N]"}, Product, calls);
}

TEST(TiledProductTest, ConvolutionsReadTheirInputInPlace) {
  const ConvOptions cases[] = {{.padding = {1, 1, 1, 1}},
                               {.strides = {2, 1},
                                .padding = {-1, 2, 0, 3},
                                .kernel_dilation = {1, 2},
                                .reversal = {1, 0}}};
  for (const ConvOptions& options : cases) {
    ExpectTiled({"f32[N, 9, 8, 5]", "f32[3, 3, 5, 20]"},
                [&](Builder&, const Values& x) {
                  return Values{Conv(x[0], x[1], options)};
                },
                {{RandomTensor(kF32, {2, 9, 8, 5}, 1),
                  RandomTensor(kF32, {3, 3, 5, 20}, 2)}});
  }
}

TEST(TiledProductTest, LongSumsGoInChunksAndParts) {
  std::vector<Tensors> calls;
  for (const int64_t k : {0, 5, 9001})
    calls.push_back(
        {RandomTensor(kI32, {13, k}, 1), RandomTensor(kI32, {k, 9}, 2)});
  ExpectTiled({"i32[13, K]", "i32[K, 9]"}, Product, calls, {64});
}

TEST(TiledProductTest, FewRowsStreamTheRightFactor) {
  std::vector<Tensors> calls;
  for (const auto& [k, n] : {std::pair{0, 3}, {37, 700}, {600, 21}})
    calls.push_back(
        {RandomTensor(kF64, {11, k}, 1), RandomTensor(kF64, {k, n}, 2)});
  ExpectTiled({"f64[11, K]", "f64[K, N]"}, Product, calls, {32});
}

TEST(TiledProductTest, EverySizeSymbolic) {
  std::vector<Tensors> calls;
  for (const auto& [m, k] : {std::pair{1, 900}, {32, 7}, {33, 0}, {101, 40}})
    calls.push_back(
        {RandomTensor(kF64, {m, k}, 1), RandomTensor(kF64, {k, 70}, 2)});
  calls.push_back(
      {RandomTensor(kF64, {40, 9}, 1), RandomTensor(kF64, {9, 8}, 2)});
  ExpectTiled({"f64[M, K]", "f64[K, N]"}, Product, calls, {64});
  calls.clear();
  for (const int64_t height : {0, 1, 5}) {
    calls.push_back({RandomTensor(kF64, {2, height, 7, 5}, 1),
                     RandomTensor(kF64, {3, 3, 5, 20}, 2)});
  }
  ExpectTiled({"f64[N, H, W, 5]", "f64[3, 3, 5, 20]"},
              [](Builder&, const Values& x) {
                return Values{Conv(
                    x[0], x[1], {.strides = {1, 2}, .padding = {1, 1, 1, 1}})};
              },
              calls, {64});
}

TEST(TiledProductTest, BatchesAndTransposes) {
  for (const int64_t m : {11, 45}) {
    ExpectTiled({absl::StrCat("f64[B, 29, ", m, "]"), "f64[B, 70, 29]"},
                [](Builder&, const Values& x) {
                  return Values{MatMul(Transpose(x[0], {0, 2, 1}),
                                       Transpose(x[1], {0, 2, 1}))};
                },
                {{RandomTensor(kF64, {3, 29, m}, 1),
                  RandomTensor(kF64, {3, 70, 29}, 2)}});
  }
}

}  // namespace
}  // namespace graft
