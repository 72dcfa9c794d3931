// Random numbers: their bits under fusion, their distributions, and the
// structure that their speed depends on. element_ops_test has known answers,
// and exports_test has JAX's.

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "graft/backends/cpu/schedule.h"
#include "graft/backends/cuda/schedule.h"
#include "graft/ir/element_ops.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;

// Their results are exact, whatever the order of a sum. The input is a u32.
struct Consumer {
  const char* name;
  const char* type;
  Value (*use)(Value bits, Value x);
};

constexpr Consumer kConsumers[] = {
    {"flat", "u32[N]", [](Value bits, Value x) { return bits ^ x; }},
    {"odd rows", "u32[N, 3]", [](Value bits, Value x) { return bits + x; }},
    {"bounds as JAX broadcasts them", "u32[N, 21]",
     [](Value bits, Value x) {
       return bits + Slice(x, {0, 0}, {1, 1});
     }},
    {"total", "u32[N, 5]",
     [](Value bits, Value x) {
       return Sum(bits ^ x, {0, 1});
     }},
    {"row sums", "u32[N, 68]",
     [](Value bits, Value x) { return Sum(bits ^ x, {1}); }},
    {"column sums", "u32[N, 68]",
     [](Value bits, Value x) { return Sum(bits ^ x, {0}); }},
    {"pairs", "u32[N, 2]",
     [](Value bits, Value x) { return Sum(bits ^ x, {1}); }},
};

Value UniformBits(Builder& b, const Type& type) {
  return BitcastConvert(b.Uniform(type.WithElement(kF32), -1, 1), kU32);
}

Value GeneratorBits(Builder& b, const Type& type) {
  return RngBitGenerator(b.RngGetAndUpdateState(b.ParseType("u64[2]"), 1), type)
      .bits;
}

Module After(absl::string_view last, const Target& target,
             const std::string& type, const ProgramBody& body) {
  return BuildThrough(last, target, {type}, body);
}

TEST(RandomStructureTest, NoDrawIsStored) {
  for (const auto draw : {UniformBits, GeneratorBits}) {
    for (const Consumer& consumer : kConsumers) {
      const Module module =
          After("fuse", Target(), consumer.type, [&](auto& b, auto& x) {
            return Values{consumer.use(draw(b, x[0].type()), x[0])};
          });
      module.main().body().Walk([&](Op& op) {
        if (!op.Is(Opcode::kAlloc) ||
            op.attributes().GetString("reason") == "it is an output")
          return;
        // Only the state has a buffer.
        EXPECT_TRUE(ProveAtMost(op.result().type().Bytes(), 16))
            << consumer.name << "\n"
            << PrintText(module);
      });
    }
  }
}

// Of one straight run of code, in elements.
struct Work {
  int64_t products = 0;
  int64_t loaded = 0;
  bool is_contiguous = true;
};

// The block of code that loads the most.
Work MainLoopOf(const Module& module) {
  std::map<const Block*, Work> blocks;
  const Block* main = nullptr;
  module.main().body().Walk([&](Op& op) {
    Work& work = blocks[op.block()];
    if (op.Is(Opcode::kMultiplyHigh))
      work.products += op.result().shape().NumElements().constant();
    if (!op.attributes().Has("at") || !op.attributes().Has("lane")) return;
    const Index& lane = op.attributes().GetIndex("lane");
    work.is_contiguous &= op.attributes().GetIndexes("at")[0].StrideOf(
                              lane.AsAtom()->name) == Index(1);
    if (op.Is(Opcode::kLoad)) work.loaded += lane.AsAtom()->b.constant();
    if (work.products > 0 && (!main || work.loaded > blocks[main].loaded))
      main = op.block();
  });
  return blocks[main];
}

TEST(RandomStructureTest, ABlockIsComputedOnceForItsFourWords) {
  // Each of a block's ten rounds has two.
  constexpr int64_t kProductsForAWord = 20 / 4;
  for (const Target& target : {CpuTarget(64), CpuTarget(32), CudaTarget()}) {
    for (const char* type : {"f32[N]", "f32[N, C]", "f32[1001, 7]"}) {
      const Module module =
          After("schedule", target, type, [](auto& b, auto& x) {
            return Values{x[0] + b.Normal(x[0].type(), 0, 1)};
          });
      const Work work = MainLoopOf(module);
      SCOPED_TRACE(target.name + " " + type);
      EXPECT_GT(work.products, 0);
      EXPECT_LE(work.products, kProductsForAWord * work.loaded);
      EXPECT_TRUE(work.is_contiguous);
    }
  }
}

// JAX's Threefry counts the elements in 64 bits, and takes both words.
Values WordsOfPositions(Builder& b, const Values& x) {
  const Type wide = x[0].type().WithElement(kU64);
  const Value width = Convert(b.IndexValue(x[0].dims()[1], kI32), kU64);
  const Value rows = width * b.Iota(wide, 0);
  const Value position = rows + b.Iota(wide, 1);
  const Value low = Convert(position, kU32);
  return {low + Convert(ShiftRightLogical(position, 32), kU32) + x[0]};
}

TEST(RandomStructureTest, WideCountersLeaveTheVectorsFull) {
  for (const char* type : {"u32[300, 100]", "u32[N, C]"}) {
    const Module module =
        After("schedule", CpuTarget(64), type, WordsOfPositions);
    EXPECT_NE(PrintText(module).find("u32[16]"), std::string::npos) << type;
  }
}

class RandomTest : public BackendTest {
 protected:
  static Tensors Draw(const std::string& type, const ProgramBody& body,
                      const Tensor& x, const CompileOptions& options) {
    const absl::StatusOr<Executable> f = CompileProgram({type}, body, options);
    EXPECT_OK(f);
    const absl::StatusOr<Tensors> results = f.ok() ? Call(*f, {x}) : f.status();
    EXPECT_OK(results);
    return results.value_or(Tensors());
  }
};
GRAFT_TEST_ON_BACKENDS(RandomTest, Backend::kCpu, Backend::kCuda);

TEST_P(RandomTest, BitsDependOnNeitherFusionNorThreads) {
  for (const Consumer& consumer : kConsumers) {
    SCOPED_TRACE(consumer.name);
    std::vector<int64_t> dims = {131};
    Builder parser;
    const Value input = parser.Input("x", consumer.type);
    if (input.rank() == 2) dims.push_back(input.dims()[1].constant());
    const Tensor x = RandomTensor(kU32, dims, 1);
    const ProgramBody fused = [&](Builder& b, const Values& x) {
      return Values{consumer.use(UniformBits(b, x[0].type()), x[0])};
    };
    EXPECT_EQ(Draw(x.type().ToString(), fused, x, options()),
              Draw(consumer.type, fused, x, {Backend::kReference}));
  }
  // Read across its blocks, a draw is stored.
  const ProgramBody stored = [](Builder& b, const Values& x) {
    const Value bits = GeneratorBits(b, x[0].type());
    return Values{Transpose(bits, {1, 0}), UniformBits(b, x[0].type())};
  };
  const Tensor x =
      RandomTensor(kU32, {backend() == Backend::kCpu ? 1501 : 21, 37}, 1);
  const Tensors expected = Draw("u32[N, C]", stored, x, {Backend::kReference});
  for (const int threads : {1, 3})
    EXPECT_EQ(Draw("u32[N, C]", stored, x, {backend(), threads}), expected);
}

TEST_P(RandomTest, WordsOfPositionsAreTheInterpreters) {
  const ProgramBody hashed = [](Builder& b, const Values& x) {
    const Value position = b.Iota(x[0].type().WithElement(kU64), 1);
    const Value product = position * int64_t{0x7FFFFFFFFF};
    return Values{WordsOfPositions(b, x)[0],
                  Convert(ShiftRightLogical(product * 0x7FFFFFF, 32), kU32),
                  Convert(ShiftRightLogical(position - 5, 32), kU32)};
  };
  const Tensor x = RandomTensor(kU32, {3, 41}, 1);
  EXPECT_EQ(Draw("u32[N, C]", hashed, x, options()),
            Draw("u32[N, C]", hashed, x, {Backend::kReference}));
}

// Kolmogorov and Smirnov's statistic. A sample stands for all that is within
// `rounding` of it.
double DistanceFrom(const std::function<double(double)>& cdf, double rounding,
                    const Tensor& tensor) {
  std::vector<double> samples = ValuesOf(tensor);
  std::sort(samples.begin(), samples.end());
  const auto n = static_cast<double>(samples.size());
  double distance = 0;
  double below = 0;
  for (const double sample : samples) {
    distance = std::max({distance, cdf(sample - rounding) - below / n,
                         (below + 1) / n - cdf(sample + rounding)});
    ++below;
  }
  return distance * std::sqrt(n);
}

TEST_P(RandomTest, EachTypeHasItsDistribution) {
  constexpr double kOnceInAThousand = 1.95;
  const std::vector<ElementType> floats = {kF16, kBF16, kF32, kF64};
  const std::vector<ElementType> integers = {kI8, kI16, kI32, kI64,
                                             kU8, kU16, kU32, kU64};
  const ProgramBody draw = [&](Builder& b, const Values& x) {
    Values draws;
    for (const ElementType element : floats) {
      draws.push_back(b.Uniform(x[0].type().WithElement(element), -1, 3));
      draws.push_back(b.Normal(x[0].type().WithElement(element), 1, 2));
    }
    for (const ElementType element : integers)
      draws.push_back(b.Uniform(x[0].type().WithElement(element), 3, 10));
    return draws;
  };
  const Tensors draws =
      Draw("u8[4096]", draw, RandomTensor(kU8, {4096}, 0), options());
  ASSERT_EQ(draws.size(), 2 * floats.size() + integers.size());
  const auto uniform = [](double x) { return (x + 1) / 4; };
  const auto normal = [](double x) {
    return std::erfc((1 - x) / (2 * std::numbers::sqrt2)) / 2;
  };
  // An integer k stands for the reals from k to k + 1.
  const auto whole = [](double x) { return (x + 0.5 - 3) / 7; };
  for (size_t i = 0; i < draws.size(); ++i) {
    const ElementType element = draws[i].element();
    const double rounding = IsHalf(element) ? 0x1p-7 : 0;
    EXPECT_LT(IsInteger(element) ? DistanceFrom(whole, 0.5, draws[i])
                                 : DistanceFrom(i % 2 == 0 ? +uniform : +normal,
                                                rounding, draws[i]),
              kOnceInAThousand)
        << i;
  }
}

TEST_P(RandomTest, ASavedStateResumesTheStreamOnAnotherBackend) {
  const ProgramBody draw = [](Builder& b, const Values&) {
    return Values{b.Uniform(b.ParseType("f32[67]"), 0, 1)};
  };
  ASSERT_OK_AND_ASSIGN(
      const Executable first,
      CompileProgram({}, draw, {.backend = Backend::kReference, .seed = 7}));
  ASSERT_OK_AND_ASSIGN(const Tensors before, Call(first, {}));
  ASSERT_OK_AND_ASSIGN(const absl::uint128 saved, first.rng_state());
  ASSERT_OK_AND_ASSIGN(
      Executable resumed,
      CompileProgram({}, draw, {.backend = backend(), .seed = 7}));
  ASSERT_OK(resumed.set_rng_state(saved));
  for (int call = 0; call < 2; ++call) {
    ASSERT_OK_AND_ASSIGN(const Tensors expected, Call(first, {}));
    EXPECT_NE(expected, before);
    EXPECT_EQ(Call(resumed, {}).value_or(Tensors()), expected);
  }
}

}  // namespace
}  // namespace graft
