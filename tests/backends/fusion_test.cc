// The structure that speed depends on: kernels, buffers and vectors.

#include <set>

#include "absl/strings/match.h"
#include "graft/backends/cpu/schedule.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

// The program after the pass `last`, for 64-byte vectors.
Module After(absl::string_view last, const std::vector<std::string>& types,
             const ProgramBody& body) {
  return BuildThrough(last, CpuTarget(64), types, body);
}

int CountAtTop(const Module& module, Opcode opcode) {
  int count = 0;
  for (const Op& op : module.main().body()) count += op.Is(opcode) ? 1 : 0;
  return count;
}

int Count(const Module& module, const std::function<bool(const Op&)>& test) {
  int count = 0;
  module.main().body().Walk([&](Op& op) { count += test(op) ? 1 : 0; });
  return count;
}

Value Softmax(Value x) {
  const Value e = Exp(x - Max(x, {-1}, kKeepDims));
  return e / Sum(e, {-1}, kKeepDims);
}

Values LayerNorm(Builder& /*b*/, const Values& x) {
  const Value mean = Mean(x[0], {1}, kKeepDims);
  const Value scale = Rsqrt(Mean(Square(x[0] - mean), {1}, kKeepDims) + 1e-5);
  return {(x[0] - mean) * scale * x[1], mean, scale};
}

TEST(FusionTest, OneKernelAndNoScratch) {
  const struct {
    const char* name;
    std::vector<std::string> types;
    ProgramBody body;
  } cases[] = {
      {"softmax",
       {"f32[N, C]"},
       [](auto&, auto& x) { return Values{Softmax(x[0])}; }},
      {"layer norm with its statistics",
       {"f32[N, 768]", "f32[768]"},
       LayerNorm},
      {"unranked chain",
       {"f32[*]", "f32[*]"},
       [](auto&, auto& x) { return Values{Tanh(Sqrt(x[0]) + x[1]) * 2}; }},
      {"outputs that share inputs",
       {"f32[N]", "f32[N]"},
       [](auto&, auto& x) {
         return Values{x[0] + x[1], x[0] * x[1]};
       }},
      {"like reductions",
       {"f32[N, C]"},
       [](auto&, auto& x) {
         return Values{Sum(x[0], {1}), Max(x[0] * x[0], {1})};
       }},
      {"data movement",
       {"f32[N, 6]"},
       [](auto&, auto& x) {
         const Value moved =
             Transpose(Reshape(x[0], {x[0].dims()[0] * 2, 3}), {1, 0});
         return Values{
             Concatenate({Reverse(moved, {1}), Pad(moved, 0, {1, 0}, {0, 0})},
                         0) +
             1};
       }},
      {"all pairs",
       {"f32[N, 3]"},
       [](auto&, auto& x) {
         const Value d = x[0] - Reshape(x[0], {x[0].dims()[0], 1, 3});
         return Values{Sum(d * Rsqrt(Sum(d * d, {2}, kKeepDims) + 1), {1})};
       }},
  };
  for (const auto& test : cases) {
    const Module module = After("fuse", test.types, test.body);
    EXPECT_EQ(CountAtTop(module, Opcode::kLoop), 1) << test.name;
    EXPECT_EQ(CountAtTop(module, Opcode::kAlloc),
              module.main().outputs().size())
        << test.name;
  }
}

TEST(FusionTest, StoresWhatWouldBeRecomputedAndSaysWhy) {
  const Module module = After("fuse", {"f32[N, C]"}, [](auto&, auto& x) {
    return Values{x[0] - Mean(x[0], {0})};
  });
  EXPECT_EQ(CountAtTop(module, Opcode::kLoop), 2);
  EXPECT_TRUE(absl::StrContains(
      PrintText(module), "it is costly, and each element is read many times"));
}

TEST(FusionTest, WhatIsCheapFromAStoredValueIsNotStoredToo) {
  const Module module = After("fuse", {"f32[N, C]"}, [](auto&, auto& x) {
    const Value costly = Exp(x[0]);
    const Value shifted = Reverse(costly, {0}) + 1;
    return Values{Sum(costly, {1}), Sum(shifted, {0}),
                  Transpose(shifted, {1, 0})};
  });
  EXPECT_EQ(CountAtTop(module, Opcode::kAlloc),
            module.main().outputs().size() + 1);
}

TEST(FusionTest, AnUnusedLoopOnTensorsIsDropped) {
  const Module module =
      After("fuse", {"f32[N]"}, [](Builder& b, const Values& x) {
        const LoopDim i = b.Dim(Iterator::kParallel, "i", 0, x[0].dims()[0]);
        b.Loop({{i}, {}, x}, [&](absl::Span<const Value> buffers) {
          b.Store(1, buffers[0], {i.variable});
          return Values();
        });
        return Values{-x[0]};
      });
  EXPECT_EQ(CountAtTop(module, Opcode::kLoop), 1);
}

TEST(FusionTest, CodeGrowsLinearlyWithRepeatedStencils) {
  const auto ops_for = [](int steps) {
    const Module module =
        After("fuse", {"f32[500]"}, [&](Builder&, const Values& inputs) {
          Value x = inputs[0];
          for (int i = 0; i < steps; ++i)
            x = Slice(x, {1}, {x.dims()[0]}) +
                Slice(Reverse(x, {0}), {1}, {x.dims()[0]});
          return Values{x};
        });
    return Count(module, [](const Op&) { return true; });
  };
  EXPECT_LT(ops_for(200), 5 * ops_for(50));
}

TEST(FusionTest, AChainOfDataMovementIsCutBeforeItFillsTheStack) {
  const Module module =
      After("fuse", {"f32[20, 20]"}, [](Builder&, const Values& inputs) {
        Value x = inputs[0];
        for (int i = 0; i < 1250; ++i) x = Reverse(Transpose(x, {1, 0}), {0});
        return Values{x};
      });
  EXPECT_EQ(CountAtTop(module, Opcode::kLoop), 3);
}

TEST(FusionTest, AnEpilogueLeavesBehindAnInputThatItNeverLoads) {
  const Module module =
      After("fuse-epilogues", {"i32[20]"}, [](Builder& b, const Values& x) {
        const LoopDim i = b.Dim(Iterator::kParallel, "i", 0, 20);
        const Values both = {b.Alloc(x[0].type(), {{"uninitialized", true}}),
                             b.Alloc(x[0].type(), {{"uninitialized", true}})};
        const Value out = b.Alloc(x[0].type(), {{"uninitialized", true}});
        const auto copy_first = [&](absl::Span<const Value> buffers) {
          b.Store(b.Load(buffers[0], {i.variable}), buffers[2], {i.variable});
          return Values();
        };
        b.Loop({{i}, x, {both[1], both[0]}}, copy_first);
        b.Loop({{i}, both, {out}}, copy_first);
        return Values{b.Make({Opcode::kToTensor, {out}})};
      });
  EXPECT_EQ(CountAtTop(module, Opcode::kLoop), 1);
}

TEST(MergeKernelsTest, ASumOfOneValueStaysALoop) {
  const Module module = After(
      "merge-kernels", {"f32[]", "i8[N]"}, [](Builder& b, const Values& x) {
        return Repeat(b, x[1].dims()[0], {x[0]}, [](absl::Span<const Value> v) {
          return Values{
              Sum(BroadcastInDim(v[0], Shape({Index(8000)}), {}), {0})};
        });
      });
  EXPECT_EQ(CountAtTop(module, Opcode::kRepeat), 0);
  EXPECT_LT(Count(module, [](const Op&) { return true; }), 100);
}

TEST(MergeKernelsTest, LocalArraysDoNotPileUp) {
  const Module module = After(
      "merge-kernels", {"i32[B, 10]", "i8[N]"},
      [](Builder& b, const Values& x) {
        return Repeat(
            b, x[1].dims()[0], {x[0]}, [&](absl::Span<const Value> v) {
              const LoopDim i =
                  b.Dim(Iterator::kParallel, "i", 0, v[0].dims()[0]);
              const LoopDim j = b.Dim(Iterator::kReduction, "j", 0, 10);
              return b.Loop(
                  {{i, j}, {}, {v[0]}}, [&](absl::Span<const Value> p) {
                    const Value array =
                        b.Alloc(Type::Ranked(ElementType::kI32, {16000}),
                                {{"uninitialized", true}});
                    const std::vector<Index> at = {i.variable, j.variable};
                    const Index place = Mod(i.variable, 16000);
                    b.Store(b.Load(p[0], at) + 1, array, {place});
                    b.Store(b.Load(array, {place}), p[0], at);
                    return Values();
                  });
            });
      });
  EXPECT_EQ(Count(module,
                  [](const Op& op) {
                    return op.Is(Opcode::kAlloc) && !IsHostLevel(*op.block());
                  }),
            1);
}

TEST(ScheduleTest, SoftmaxUsesWholeVectorsAndOneExponential) {
  const Module plain = After("schedule", {"f32[N, 1024]"}, [](auto&, auto& x) {
    return Values{Softmax(x[0])};
  });
  EXPECT_EQ(Count(plain, [](const Op& op) { return op.Is(Opcode::kKernel); }),
            1);
  std::set<const Block*> loops_with_exp;
  plain.main().body().Walk([&](Op& op) {
    if (!op.Is(Opcode::kExp)) return;
    EXPECT_EQ(op.result().type().ToString(), "f32[16]");
    loops_with_exp.insert(op.block());
  });
  EXPECT_EQ(loops_with_exp.size(), 1);
}

bool IsScatteredOrScalar(const Op& op) {
  const Attributes& attributes = op.attributes();
  return attributes.Has("at") &&
         (!attributes.Has("lane") ||
          attributes.GetIndexes("at")[0].StrideOf(
              attributes.GetIndex("lane").ToString()) != Index(1));
}

TEST(ScheduleTest, StridedAccessesBecomeShuffles) {
  const ProgramBody bodies[] = {
      [](auto&, auto& x) {
        return Values{Transpose(x[0], {1, 0})};
      },
      [](auto&, auto& x) {
        return Values{Softmax(Reshape(x[0], {1536, 3}))};
      },
      [](auto&, auto& x) { return Values{Complex(x[0], x[0] * 2)}; },
  };
  for (const ProgramBody& body : bodies) {
    const Module module = After("schedule", {"f32[48, 96]"}, body);
    EXPECT_GT(
        Count(module, [](const Op& op) { return op.Is(Opcode::kShuffle); }), 0);
    EXPECT_EQ(Count(module, IsScatteredOrScalar), 0);
  }
}

TEST(ScheduleTest, ComplexNumbersMoveInWholeVectors) {
  const ProgramBody bodies[] = {
      [](auto&, auto& x) {
        return Values{Transpose(x[0], {1, 0})};
      },
      [](auto&, auto& x) { return Values{Reverse(x[0], {1})}; },
      [](auto&, auto& x) { return Values{Fft(x[0], FftType::kFft, {256})}; },
  };
  for (const ProgramBody& body : bodies)
    EXPECT_EQ(
        Count(After("schedule", {"c64[48, 256]"}, body), IsScatteredOrScalar),
        0);
}

TEST(ScheduleTest, DistancesReadOneSideTransposed) {
  const Module module =
      After("schedule", {"f32[N, 1, 13]", "f32[64, 13]"},
            [](auto&, auto& x) { return Values{Sum(Abs(x[0] - x[1]), {2})}; });
  EXPECT_EQ(Count(module,
                  [](const Op& op) {
                    return op.attributes().Has("lane") &&
                           IsScatteredOrScalar(op);
                  }),
            0);
  EXPECT_EQ(
      Count(module, [](const Op& op) { return op.Is(Opcode::kExtractLane); }),
      0);
}

TEST(PlanBuffersTest, AChainNeedsOneScratchBufferBesideItsOutput) {
  const Module module = After(
      "plan-buffers", {"f32[N, M, M]"}, [](Builder&, const Values& inputs) {
        Value x = inputs[0];
        for (int i = 0; i < 6; ++i)
          x = Reverse(TriangularSolve(inputs[0], x), {1});
        return Values{x};
      });
  EXPECT_EQ(CountAtTop(module, Opcode::kTrsm), 6);
  EXPECT_EQ(CountAtTop(module, Opcode::kAlloc), 2);
}

}  // namespace
}  // namespace graft
