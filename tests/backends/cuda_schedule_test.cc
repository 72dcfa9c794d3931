// What can be told of the GPU schedules without a GPU.

#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/emit.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

Values SqrtAdd(const Values& x) { return {Sqrt(x[0]) + x[1]}; }

Values BiasGelu(const Values& in) {
  const Value x = in[0] + in[1];
  return {x * 0.5 * (1 + Tanh(0.79788456 * (x + 0.044715 * x * x * x)))};
}

Values Adam(const Values& x) {
  const Value m = 0.9 * x[2] + 0.1 * x[1];
  const Value v = 0.999 * x[3] + 0.001 * x[1] * x[1];
  return {x[0] - 1e-3 * m / (Sqrt(v) + 1e-8), m, v};
}

Values TransposeAdd(const Values& x) {
  return {Transpose(x[0], {1, 0}) + x[1]};
}

Values Softmax(const Values& x) {
  const Value e = Exp(x[0] - Max(x[0], {-1}, kKeepDims));
  return {e / Sum(e, {-1}, kKeepDims)};
}

Values LayerNorm(const Values& x) {
  const Value d = x[0] - Mean(x[0], {-1}, kKeepDims);
  return {d * Rsqrt(Mean(d * d, {-1}, kKeepDims) + 1e-5) * x[1] + x[2]};
}

Values ColumnVariance(const Values& x) {
  const Value d = x[0] - Mean(x[0], {0}, kKeepDims);
  return {Mean(d * d, {0})};
}

Values Nbody(const Values& x) {
  const Index n = x[0].dims()[0];
  const Value d = x[0] - Reshape(x[0], {n, 1, 3});
  const Value r = Rsqrt(Sum(d * d, {-1}, kKeepDims) + 0.01);
  return {Sum(d * (Reshape(x[1], {n, 1}) * r * r * r), {1})};
}

Values Solve(const Values& x) { return {TriangularSolve(x[0], x[1])}; }
Values Layer(const Values& x) { return {Tanh(MatMul(x[0], x[1]) + x[2])}; }
Values RowMax(const Values& x) { return {Max(x[0], {-1})}; }
Values Plus(const Values& x) { return {x[0] + x[1]}; }

struct Sizes {
  int64_t n;
  int64_t m = 0;
};

struct Program {
  // `n` and `m` are numbers or symbols.
  absl::StatusOr<Module> Build(const std::string& n,
                               const std::string& m) const {
    Builder b;
    Values values;
    for (const char* type : inputs) {
      values.push_back(b.Input(absl::StrCat("x", values.size()),
                               absl::Substitute(type, n, m)));
    }
    int count = 0;
    for (const Value result : body(values))
      b.Output(absl::StrCat("y", count++), result);
    return std::move(b).Finish();
  }
  absl::StatusOr<Module> Static(const Sizes& sizes) const {
    return Build(absl::StrCat(sizes.n), absl::StrCat(sizes.m));
  }
  absl::StatusOr<Module> Symbolic() const { return Build("N", "M"); }

  const char* name;
  Values (*body)(const Values&);
  std::vector<const char*> inputs;  // $0 and $1 stand for the sizes.
  Sizes large;                      // Compiled only.
  Sizes small;                      // Counted in the emulator.
  std::vector<Sizes> others = {};   // For the rest of the variants.
  // Threads are a row apart, so one access takes parts of sectors and the next
  // ones find the rest in the cache.
  bool relies_on_cache = false;
  bool has_wide_loads = true;
};

void PrintTo(const Program& program, std::ostream* out) {
  *out << program.name;
}

// clang-format off
std::vector<Program> Programs() {
  const char* const vector = "f32[$0]";
  const char* const matrix = "f32[$0, $1]";
  const char* const row = "f32[$1]";
  return {
    {"sqrt_add", SqrtAdd, {vector, vector}, {1 << 24}, {4096}, {{1}, {1027}}},
    {"bias_gelu", BiasGelu, {matrix, row}, {4096, 3072}, {6, 384}, {{9, 35}}},
    {"adam", Adam, {vector, vector, vector, vector}, {1 << 22}, {2048}, {{1030}}},
    {"transpose_add", TransposeAdd, {matrix, "f32[$1, $0]"}, {3000, 3000}, {120, 72}, {{67, 33}, {3, 50}}},
    {"softmax", Softmax, {matrix}, {8192, 1000}, {6, 1000},
     {{40, 3}, {9, 100}, {5, 333}, {2, 4096}, {2, 4100}, {2, 1025}, {1, 16387}}},
    {"layer_norm", LayerNorm, {matrix, row, row}, {8192, 768}, {6, 768}, {{7, 31}}},
    {"column_variance", ColumnVariance, {matrix}, {20000, 500}, {2100, 32}, {{50, 7}, {131, 3}}},
    {"nbody", Nbody, {"f32[$0, 3]", vector}, {4096}, {264}, {{17}}, false, /*has_wide_loads=*/false},
    {"trsm_4", Solve, {"f32[$0, 4, 4]", "f32[$0, 4, 4]"}, {100000}, {300}, {}, /*relies_on_cache=*/true},
    {"trsm_16", Solve, {"f32[$0, 16, 16]", "f32[$0, 16, 16]"}, {10000}, {12}, {}, /*relies_on_cache=*/true},
    {"few_columns", Layer, {"f32[$0, 768]", "f32[768, 10]", "f32[10]"}, {8192}, {200}},
    {"narrow_softmax", Softmax, {"f32[$0, 4]"}, {1 << 22}, {500}},
    {"full_max", RowMax, {vector}, {1 << 24}, {20000}, {{16389}}},
    {"half_softmax", Softmax, {"f16[$0, 512]"}, {8192}, {5}},
    {"double_add", Plus, {"f64[$0]", "f64[$0]"}, {1 << 24}, {1024}, {{77}}},
    {"byte_add", Plus, {"u8[$0]", "u8[$0]"}, {1 << 26}, {8192}, {{77}}},
    {"complex_add", Plus, {"c64[$0]", "c64[$0]"}, {1 << 24}, {1000}, {}, false, /*has_wide_loads=*/false},
  };
}
// clang-format on

absl::StatusOr<std::string> SourceOf(absl::StatusOr<Module> module) {
  GRAFT_RETURN_IF_ERROR(module.status());
  return Emit(*std::move(module), {.target = Backend::kCuda});
}

absl::StatusOr<Executable> CompileFor(Backend backend,
                                      absl::StatusOr<Module> module) {
  GRAFT_RETURN_IF_ERROR(module.status());
  return Compile(*std::move(module), {.backend = backend});
}

// Inputs of some sizes, with the interpreter's results.
struct Example {
  static absl::StatusOr<Example> Of(const Program& program,
                                    const Sizes& sizes) {
    GRAFT_ASSIGN_OR_RETURN(
        const Executable reference,
        CompileFor(Backend::kReference, program.Static(sizes)));
    Example example;
    for (const auto& input : reference.signature().inputs) {
      // Near 1, so that roots are real and solves are well conditioned.
      example.inputs.push_back(RandomTensor(input.type.element,
                                            *input.type.shape.StaticDims(),
                                            example.inputs.size(), 0.75, 1.25));
    }
    GRAFT_ASSIGN_OR_RETURN(example.outputs, reference.Run(example.Views()));
    return example;
  }

  std::vector<TensorView> Views() const {
    const std::vector<TensorView> views = ViewsOf(inputs);
    return views;
  }

  double Bytes() const {
    int64_t bytes = 0;
    for (const auto* tensors : {&inputs, &outputs}) {
      for (const Tensor& tensor : *tensors)
        bytes += tensor.type().Bytes().constant();
    }
    return static_cast<double>(bytes);
  }

  void ExpectResultsOf(const Executable& executable) const {
    ASSERT_OK_AND_ASSIGN(const auto results, executable.Run(Views()));
    for (size_t i = 0; i < outputs.size(); ++i)
      EXPECT_TRUE(TensorsMatch(results[i], outputs[i], 1e-4));
  }

  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

void ExpectLeanTraffic(const Program& program, const Example& example,
                       const EmulatorCounts& counts) {
  KernelRun all;
  for (const KernelRun& run : counts.runs) {
    all.sectors += run.sectors;
    all.least_sectors += run.least_sectors;
    all.distinct_sectors += run.distinct_sectors;
    EXPECT_EQ(run.bank_conflicts, 0) << run.name;
  }
  EXPECT_GT(all.sectors, 0);
  if (program.relies_on_cache) {
    EXPECT_LE(all.distinct_sectors, 1.25 * example.Bytes() / 32);
  } else {
    EXPECT_LE(all.sectors, 1.25 * all.least_sectors);
  }
}

class CudaScheduleTest : public CudaTest,
                         public testing::WithParamInterface<Program> {};

INSTANTIATE_TEST_SUITE_P(, CudaScheduleTest, testing::ValuesIn(Programs()),
                         testing::PrintToStringParamName());

TEST_P(CudaScheduleTest, StaysInRegistersAndLoadsWideWords) {
  const Program& program = GetParam();
  for (const bool is_symbolic : {false, true}) {
    SCOPED_TRACE(is_symbolic ? "symbolic" : "static");
    ASSERT_OK_AND_ASSIGN(const std::string source,
                         SourceOf(is_symbolic ? program.Symbolic()
                                              : program.Static(program.large)));
    ASSERT_OK_AND_ASSIGN(const auto kernels,
                         CudaKernelResources(source, "sm_90"));
    EXPECT_FALSE(kernels.empty());
    EXPECT_LE(kernels.size(), 12);
    for (const KernelResources& kernel : kernels) {
      EXPECT_EQ(kernel.spill_bytes, 0) << kernel.name;
      EXPECT_EQ(kernel.stack_bytes, 0) << kernel.name;
    }
    // Tiles and columns of unknown width have no aligned variant.
    const bool is_unaligned = is_symbolic && (program.body == TransposeAdd ||
                                              program.body == ColumnVariance);
    if (!program.has_wide_loads || is_unaligned) continue;
    ASSERT_OK_AND_ASSIGN(const std::string ptx,
                         CompileCuda(source, "sm_90", CodeForm::kPtx));
    EXPECT_TRUE(absl::StrContains(ptx, "ld.global.nc.v4."));
  }
}

TEST_P(CudaScheduleTest, AgreesWithTheInterpreter) {
  const Program& program = GetParam();
  ASSERT_OK_AND_ASSIGN(const Example example,
                       Example::Of(program, program.small));
  ASSERT_OK_AND_ASSIGN(
      const Executable fixed,
      CompileFor(Backend::kCuda, program.Static(program.small)));
  ASSERT_OK_AND_ASSIGN(const Executable symbolic,
                       CompileFor(Backend::kCuda, program.Symbolic()));
  for (const Executable* executable : {&fixed, &symbolic}) {
    SCOPED_TRACE(executable == &fixed ? "static" : "symbolic");
    Emulator* emulator = ActiveEmulator();
    if (emulator != nullptr) emulator->StartCounting();
    example.ExpectResultsOf(*executable);
    if (emulator != nullptr)
      ExpectLeanTraffic(program, example, emulator->StopCounting());
  }
  for (const Sizes& sizes : program.others) {
    SCOPED_TRACE(absl::StrCat(sizes.n, " by ", sizes.m));
    ASSERT_OK_AND_ASSIGN(const Example other, Example::Of(program, sizes));
    other.ExpectResultsOf(symbolic);
  }
}

class CudaProgramTest : public CudaTest {};

TEST_F(CudaProgramTest, LoadsGoOutBeforeTheFirstSquareRoot) {
  ASSERT_OK_AND_ASSIGN(
      const std::string source,
      SourceOf(Program{"", Adam, {4, "f32[$0]"}}.Static({1 << 22})));
  EXPECT_LT(source.rfind("LoadVector<kInput"), source.rfind("Sqrt("));
}

TEST_F(CudaProgramTest, ExamplesCompileForAmpereAndHopper) {
  int examples = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(SourcePath("data/examples"))) {
    SCOPED_TRACE(file.path().string());
    ASSERT_OK_AND_ASSIGN(const std::string source,
                         SourceOf(ReadProgram(file.path())));
    for (const char* arch : {"sm_80", "sm_90"})
      EXPECT_OK(CompileCuda(source, arch, CodeForm::kCubin));
    ++examples;
  }
  EXPECT_GT(examples, 0);
}

class CudaSharedMemoryTest : public CudaTest {};

TEST_F(CudaSharedMemoryTest, ReductionsFitBesideALargeArray) {
  Builder b;
  const Value x = b.Input("x", "f64[5880]");
  const LoopSpec kernel = {.inputs = {x},
                           .initial_values = {b.Constant(x.element(), 0)}};
  b.Output("y", b.Loop(kernel, [&](absl::Span<const Value> arguments) {
    const Value copy = b.Alloc(x.type());
    const LoopDim i = b.Dim(Iterator::kParallel, "i", 0, x.dims()[0]);
    b.Loop({{i}}, [&](auto) {
      b.Store(b.Load(arguments[0], {i.variable}), copy, {i.variable});
      return Values();
    });
    Value total = arguments[1];
    for (int count = 0; count < 20; ++count) {
      const LoopDim j = b.Dim(Iterator::kReduction, "j", 0, x.dims()[0]);
      total = b.Loop(
          {.dims = {j},
           .initial_values = {total},
           .combiner = [](auto pair) { return Values{pair[0] + pair[1]}; }},
          [&](auto) { return Values{b.Load(copy, {j.variable}) * total}; })[0];
    }
    return Values{total};
  })[0]);
  ASSERT_OK_AND_ASSIGN(const std::string source,
                       SourceOf(std::move(b).Finish()));
  EXPECT_TRUE(absl::StrContains(source, "GRAFT_SHARED(f64"));
  EXPECT_OK(CudaKernelResources(source, "sm_90"));
}

class CudaReplayTest : public EmulatorTest {};

TEST_F(CudaReplayTest, SeveralKernelsTakeOneGraphLaunch) {
  const Program program = {"", ColumnVariance, {"f32[$0, $1]"}};
  ASSERT_OK_AND_ASSIGN(const Example example, Example::Of(program, {200, 8}));
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileFor(Backend::kCuda, program.Symbolic()));
  ASSERT_OK_AND_ASSIGN(const DeviceTensor x,
                       executable.ToDevice(example.inputs[0].view()));
  ASSERT_OK_AND_ASSIGN(const DeviceTensor y,
                       executable.Allocate(ElementType::kF32, {8}));
  for (int call = 0; call < 2; ++call)
    ASSERT_OK(executable.Run({x.view()}, {y.view()}));

  emulator().StartCounting();
  ASSERT_OK(executable.Run({x.view()}, {y.view()}));
  const EmulatorCounts counts = emulator().StopCounting();
  EXPECT_EQ(counts.runs.size(), 4);
  EXPECT_EQ(counts.graph_replays, 1);
  EXPECT_EQ(counts.launches, 0);
  // The launch and the wait, each with three calls to borrow the context.
  EXPECT_EQ(counts.driver_calls, 8);
  ASSERT_OK_AND_ASSIGN(const Tensor result, executable.ToHost(y.view()));
  EXPECT_TRUE(TensorsMatch(result, example.outputs[0], 1e-4));
}

}  // namespace
}  // namespace graft
