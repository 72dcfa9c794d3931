// The CUDA prelude: that all of it compiles for each generation of GPU, what it
// computes, and the instructions that it becomes.

#include <cmath>

#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "graft/backends/cuda/nvrtc.h"
#include "tests/backends/cuda_rig.h"
#include "tests/backends/prelude_ops.h"
#include "tests/support/backends.h"

namespace graft {
namespace {

using enum ElementType;

constexpr int kSize = 256;

// Operands 0 and 1 meet in every pair of the special values.
Tensor OperandValues(ElementType type, int position) {
  Tensor values = RandomTensor(type, {kSize}, position, -9, 9);
  constexpr double kSpecial[] = {0,   -0.0, 1,        -1,        2.5,     7,
                                 NAN, 1e30, HUGE_VAL, -HUGE_VAL, 0x1p-140};
  constexpr int kCount = std::size(kSpecial);
  for (int i = 0; i < kCount * kCount; ++i) {
    values.SetReal(i, kSpecial[(position == 0 ? i : i / kCount) % kCount]);
  }
  return values;
}

Tensors OperandsOf(const std::vector<ElementType>& types) {
  Tensors operands;
  for (const ElementType type : types)
    operands.push_back(OperandValues(type, static_cast<int>(operands.size())));
  return operands;
}

// Expressions of the vectors a, b and c, each beside the interpreter's result.
class Expressions {
 public:
  void Add(const std::string& text, const Tensors& operands,
           const Tensor& expected, double tolerance = 0) {
    cases_.push_back({text, tolerance, operands, expected});
  }

  // All are in one kernel, which compiles faster than many would.
  void CompileAndCheck() const {
    KernelSet kernels;
    AddKernel(kernels);
    for (const char* arch : {"sm_75", "sm_80", "sm_90"}) {
      ASSERT_OK(CompileCuda(kernels.source(), arch, CodeForm::kCubin));
    }
    CudaRig rig(kernels);
    Launch launch;
    std::vector<void*> results;
    for (const Case& test : cases_) {
      results.push_back(rig.Allocate(test.expected.bytes()));
      launch.buffers.push_back(results.back());
      for (const Tensor& x : test.operands) {
        launch.buffers.push_back(rig.Upload(x));
      }
    }
    ASSERT_OK(rig.Run({launch}));
    for (size_t i = 0; i < cases_.size(); ++i) {
      const Case& test = cases_[i];
      EXPECT_TRUE(TensorsMatch(
          rig.Download(results[i], test.expected.element(), {kSize}),
          test.expected, test.tolerance))
          << test.text << " of " << NameOf(test.operands.back().element());
    }
  }

 private:
  struct Case {
    std::string text;
    double tolerance = 0;
    std::vector<Tensor> operands;
    Tensor expected;
  };

  void AddKernel(KernelSet& kernels) const {
    std::string parameters;
    std::string body = "const int i = 2 * ThreadId();\n";
    for (size_t n = 0; n < cases_.size(); ++n) {
      const Case& test = cases_[n];
      absl::SubstituteAndAppend(&parameters, ", $0* y$1",
                                NameOf(test.expected.element()), n);
      body += "{\n";
      for (size_t k = 0; k < test.operands.size(); ++k) {
        absl::SubstituteAndAppend(&parameters, ", const $0* $1$2",
                                  NameOf(test.operands[k].element()), "abc"[k],
                                  n);
        absl::SubstituteAndAppend(
            &body, "auto $0 = LoadVector<kInput, 2, true>($0$1 + i);\n",
            "abc"[k], n);
      }
      absl::SubstituteAndAppend(
          &body, "StoreVector<kGlobal, true>(y$0 + i, $1);\n}\n", n, test.text);
    }
    kernels.Add(kSize / 2, parameters.substr(2), body);
  }

  std::vector<Case> cases_;
};

TEST_F(CudaTest, EveryOpMatchesTheInterpreter) {
  Expressions expressions;
  for (const OpInfo& op : AllOps()) {
    for (const ElementType type : kPreludeTypes) {
      if (!IsInPrelude(op, type)) continue;
      const Tensors x = OperandsOf(std::vector(op.operands.least, type));
      const double three_ulp = 3 * (type == kF32 ? 0x1p-23 : 0x1p-52);
      expressions.Add(CallOf(op), x, Reference(x, op.opcode),
                      IsFloat(type) && op.Has(kCostly) ? three_ulp : 0);
    }
  }
  expressions.CompileAndCheck();
}

TEST_F(CudaTest, EveryComparisonAndConversionMatchesTheInterpreter) {
  Expressions expressions;
  for (const ElementType type : kPreludeTypes) {
    const Tensors choice = OperandsOf({kBool, type, type});
    expressions.Add("Select(a, b, c)", choice,
                    Reference(choice, Opcode::kSelect));
    const Tensors x = OperandsOf({type, type});
    for (const std::string relation : {"EQ", "NE", "LT", "LE", "GT", "GE"}) {
      if (IsHalf(type)) continue;
      expressions.Add(
          "Compare" + relation + "(a, b)", x,
          Reference(x, Opcode::kCompare, {{"comparison_direction", relation}}));
    }
    for (const ElementType to : kPreludeTypes) {
      expressions.Add(absl::StrCat("Convert<", NameOf(to), ">(a)"), {x[0]},
                      Converted(x[0], to));
    }
  }
  expressions.CompileAndCheck();
}

// Runs one thread, whose p holds 0, 1, 2, ... and which writes all of q.
std::vector<double> RunOnIntegers(absl::string_view body, int results) {
  KernelSet kernels;
  kernels.Add(1, "const i32* p, i32* q", body);
  CudaRig rig(kernels);
  void* p = rig.Upload(MakeTensor(kI32, {6}, {0, 1, 2, 3, 4, 5}));
  void* q = rig.Allocate(int64_t{4} * results);
  EXPECT_OK(rig.Run({Launch{.buffers = {p, q}}}));
  return ValuesOf(rig.Download(q, kI32, {results}));
}

TEST_F(CudaTest, LanesGoWhereTheyAreSent) {
  EXPECT_EQ(RunOnIntegers(R"(
      const auto a = LoadVector<kInput, 4, false>(p + 1);
      const auto b = BitcastConvert<i32>(Ramp<4>(FromBits<u32>(10), ~0u));
      StoreVector<kGlobal, true>(q, Shuffle<7, 0, 4, 2>(a, b));
      StoreStreaming<kGlobal, true>(q + 4, Splat<2>(Lane(a, 3)));
      FinishStreaming();
      const i128 wide = Multiply(MakeI128(0, 1ull << 63), Convert<i128>(Lane(a, 3)));
      Store<kGlobal>(q + 6, Convert<i32>(ShiftRightLogical(wide, MakeI128(0, 64))));
      Store<kGlobal>(q + 7, -1);
      Fail((u32*)q + 7, 5);
      Fail((u32*)q + 7, 6);)",
                          8),
            (std::vector<double>{7, 1, 10, 3, 4, 4, 2, 5}));
}

TEST_F(CudaTest, MaskedMovesTouchOnlyTheirLanes) {
  EXPECT_EQ(RunOnIntegers(R"(
      StoreLanes<kGlobal, true>(q, LoadLanes<kInput, 4, true>(p, -9, 9), 0, 4);
      StoreVector<kGlobal, true>(q + 4, LoadLanes<kInput, 4, true>(p + 4, 0, 2));
      StoreVector<kGlobal, true>(q + 8, LoadLanes<kInput, 2, false>(p - 1, 1, 1ll << 32));
      StoreLanes<kGlobal, true>(q + 8, Splat<4>(9), 1, 3);
      StoreLanes<kGlobal, true>(q + 64, Splat<4>(9), 3, 1);)",
                          11),
            (std::vector<double>{0, 1, 2, 3, 4, 5, 0, 0, 0, 9, 9}));
}

TEST_F(CudaTest, GroupsReduceInOrderAndShareTheResult) {
  // Below a block, every other group is absent. `last` does not commute.
  constexpr absl::string_view kBody = R"(
      const int t = ThreadId();
      if ($0 <= 32 && t / $0 % 2 == 1) return;
      i64 total = 0;
      for (int round = 0; round < 2; ++round) {
        f64 sum = t + round;
        u8 last = t;
        Vec<i16, 4> count = Splat<4>(i16(1));
        GroupReduce<$0>([&](f64& a0, u8& a1, Vec<i16, 4>& a2, f64 b0, u8 b1, Vec<i16, 4> b2) {
          a0 += b0; a1 = b1; a2 = Add(a2, b2);
        }, sum, last, count);
        total += i64(sum) + last + Lane(count, 3);
      }
      Store<kGlobal>(p + t, total);)";
  constexpr int kGroups[] = {1, 2, 8, 32, 64, 1024};
  KernelSet kernels;
  for (const int group : kGroups) {
    kernels.Add(group <= 32 ? 96 : group, "i64* p",
                absl::Substitute(kBody, group));
  }
  CudaRig rig(kernels);
  int kernel = 0;
  for (const int group : kGroups) {
    const int threads = kernels.infos()[kernel].threads_per_block;
    void* p = rig.Upload(*Tensor::Zeros(kI64, {threads}));
    ASSERT_OK(rig.Run({Launch{.kernel = kernel++, .buffers = {p}}}));
    const Tensor totals = rig.Download(p, kI64, {threads});
    for (int t = 0; t < threads; ++t) {
      const int first = t - t % group;
      const int last = first + group - 1;
      const int total = (first + last) * group + 2 * (last % 256) + 3 * group;
      ASSERT_EQ(totals.GetReal(t), t / group % 2 == 0 ? total : 0)
          << "thread " << t << " in a group of " << group;
    }
  }
}

int CountOf(absl::string_view part, const std::string& text) {
  return static_cast<int>(
      std::vector<absl::string_view>(absl::StrSplit(text, part)).size() - 1);
}

TEST_F(CudaTest, AlignedVectorsAreSingleInstructionsAndNothingIsContracted) {
  KernelSet kernels;
  kernels.Add(
      256, "const f32* a, const f16* h, const u8* b, f32* x, f16* y, u8* z", R"(
      const int t = ThreadId();
      const auto v = LoadVector<kInput, 8, true>(a + 8 * t);
      StoreVector<kGlobal, true>(x + 8 * t, Add(Multiply(v, v), v));
      StoreVector<kGlobal, true>(y + 8 * t, LoadVector<kInput, 8, true>(h + 8 * t));
      StoreVector<kGlobal, true>(z + 4 * t, Not(LoadVector<kInput, 4, true>(b + 4 * t)));)");
  ASSERT_OK_AND_ASSIGN(const std::string ptx,
                       CompileCuda(kernels.source(), "sm_90", CodeForm::kPtx));
  EXPECT_EQ(CountOf("ld.global", ptx), 4);
  EXPECT_EQ(CountOf("ld.global.nc.v4", ptx), 3);
  EXPECT_EQ(CountOf("st.global", ptx), 4);
  EXPECT_EQ(CountOf("st.global.v4", ptx), 3);
  // Without ".rn", ptxas would be free to contract them.
  EXPECT_EQ(CountOf("mul.rn.f32", ptx), 8);
  EXPECT_EQ(CountOf("fma", ptx), 0);
}

TEST_F(CudaTest, PrivateArraysWithConstantIndicesStayInRegisters) {
  constexpr absl::string_view kBody = R"(
      alignas(16) f32 row[64];
      GRAFT_UNROLL
      for (int i = 0; i < 64; i += 4) {
        StoreVector<kLocal, true>(row + i, LoadLanes<kGlobal, 4, true>(p + i, 0, n - i));
      }
      f32 x = Load<kLocal>(row + $0);
      GroupReduce<128>([&](f32& a, f32 b) { a = Maximum(a, b); }, x);
      GRAFT_UNROLL
      for (int i = 0; i < 64; i += 4) {
        StoreVector<kGlobal, true>(p + i, Add(LoadVector<kLocal, 4, true>(row + i), Splat<4>(x)));
      })";
  KernelSet kernels;
  for (const char* index : {"5", "n"}) {
    kernels.Add(128, "f32* p, i64 n", absl::Substitute(kBody, index));
  }
  ASSERT_OK_AND_ASSIGN(const auto resources,
                       CudaKernelResources(kernels.source(), "sm_90"));
  ASSERT_EQ(resources.size(), 2);
  EXPECT_EQ(resources[0].name, "k0");
  EXPECT_GT(resources[0].registers, 64);
  EXPECT_EQ(resources[0].stack_bytes + resources[0].spill_bytes, 0);
  EXPECT_EQ(resources[0].shared_bytes, 16);
  EXPECT_EQ(resources[1].stack_bytes, 256);
}

}  // namespace
}  // namespace graft
