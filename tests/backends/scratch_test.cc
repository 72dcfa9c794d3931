// How much scratch memory a program takes, and that sharing it is harmless.

#include "graft/backends/cpu/schedule.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/sample_tensors.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/schedule/kernel_facts.h"
#include "graft/rewrite/schedule/schedule.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

// Of all the allocs after the pass `last`, the outputs' included.
Index AllocatedBytes(absl::string_view last,
                     const std::vector<std::string>& types,
                     const ProgramBody& body,
                     const Target& target = CpuTarget(64)) {
  const Module module = BuildThrough(last, target, types, body);
  Index bytes;
  for (const Op& op : module.main().body()) {
    if (op.Is(Opcode::kAlloc)) bytes = bytes + op.result().type().Bytes();
  }
  return bytes;
}

Value Softmax(Value x) {
  const Value e = Exp(x - Max(x, {-1}, kKeepDims));
  return e / Sum(e, {-1}, kKeepDims);
}

// A buffer that no kernel can see through.
Value Stored(Value x) {
  Builder& b = *BuilderOf(x);
  return b.Make({Opcode::kToTensor, {b.Make({Opcode::kCopy, {x * 2}})}});
}

// What is done with a square matrix, which is not needed afterwards.
struct Reader {
  const char* name;
  bool overwrites;
  Value (*read)(Value x);
};

constexpr Reader kReaders[] = {
    {"elementwise", true, [](Value x) { return Tanh(x); }},
    {"softmax", true, Softmax},
    {"transposed", false,
     [](Value x) {
       return Transpose(x, {1, 0});
     }},
    {"reversed", false, [](Value x) { return x + Reverse(x, {1}); }},
    {"first column", false,
     [](Value x) {
       return x - Slice(x, {0, 0}, {x.dims()[0], 1});
     }},
    {"other rows", false,
     [](Value x) { return x - Max(Reverse(x, {0}), {1}, kKeepDims); }},
};

ProgramBody ProgramOf(const Reader& reader) {
  return [&reader](Builder&, const Values& x) {
    return Values{reader.read(Stored(x[0]))};
  };
}

TEST(ScratchTest, AResultOverwritesWhatIsReadOnlyInItsOwnPlace) {
  constexpr int64_t kBytes = int64_t{200} * 200 * 4;
  for (const Reader& reader : kReaders) {
    EXPECT_EQ(AllocatedBytes("schedule", {"f32[200, 200]"}, ProgramOf(reader)),
              (reader.overwrites ? 1 : 2) * kBytes)
        << reader.name;
  }
  const auto reads_again = [](Builder&, const Values& inputs) {
    const Value x = Stored(inputs[0]);
    return Values{x + Transpose(Stored(Softmax(x)), {1, 0})};
  };
  EXPECT_EQ(AllocatedBytes("schedule", {"f32[200, 200]"}, reads_again),
            2 * kBytes);
}

TEST(ScratchTest, OnlyTheThreadThatReadsAnElementOverwritesIt) {
  constexpr int64_t kBytes = int64_t{200} * 200 * 4;
  for (const int storing_lanes : {1, 2}) {
    Target target = CpuTarget(64);
    target.choose_schedules = [&](const KernelFacts& facts) {
      Schedule schedule;
      for (const LoopFacts& loop : facts.root.inner) {
        schedule.splits[loop.dims[0].name] = {
            .threads = 32, .lanes = loop.accumulators > 0 ? 1 : storing_lanes};
      }
      return std::vector<Variant>{{{}, schedule}};
    };
    EXPECT_EQ(AllocatedBytes("schedule", {"f32[200, 200]"},
                             ProgramOf(kReaders[1]), target),
              (storing_lanes == 1 ? 1 : 2) * kBytes);
  }
}

TEST(ScratchTest, ASmallLongLifeDoesNotKeepALargeOneOut) {
  const auto program = [](Builder&, const Values& x) {
    const auto reduce = [](Value large) { return Stored(Max(large, {0})); };
    const Value first = reduce(Stored(x[0]));
    const Value small = Stored(Reverse(first, {0}));
    const Value second = reduce(Stored(x[0] + small));
    return Values{Sum(second * Reverse(small, {0}), {0})};
  };
  constexpr int64_t kRowBytes = int64_t{2048} * 4;
  EXPECT_TRUE(
      ProveAtMost(AllocatedBytes("plan-buffers", {"f32[64, 2048]"}, program),
                  (64 + 3) * kRowBytes));
}

TEST(ScratchTest, AnOutputLendsOnlyToWhatItIsAlignedFor) {
  constexpr int64_t kBytes = int64_t{4096} * 8;
  for (const ElementType output : {ElementType::kI64, ElementType::kC64}) {
    const auto program = [&](Builder&, const Values& x) {
      const Value sum = Stored(Sum(Stored(x[0]), {0}));
      return Values{Convert(x[0] + sum, output)};
    };
    EXPECT_EQ(ProveAtMost(2 * kBytes, AllocatedBytes("plan-buffers",
                                                     {"f64[4096]"}, program)),
              output == ElementType::kC64);
  }
}

TEST(ScratchTest, AllPairsAreCutOnlyIfTheRowsAreFew) {
  const auto bytes = [](const char* rows) {
    return AllocatedBytes(
        "schedule", {rows, "f32[5000, 3]"},
        [](auto&, auto& x) { return Values{Sum(Exp(x[0] - x[1]), {1})}; });
  };
  EXPECT_EQ(bytes("f32[8192, 1, 3]"), 8192 * 3 * 4);
  EXPECT_FALSE(ProveAtMost(bytes("f32[64, 1, 3]"), 64 * 3 * 4));
}

class OverwritingTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(OverwritingTest, Backend::kCpu, Backend::kCuda);

TEST_P(OverwritingTest, KeepsTheResults) {
  const ProgramBody all = [](Builder&, const Values& x) {
    Values results;
    for (const Reader& reader : kReaders)
      results.push_back(reader.read(Stored(x[0] + std::ssize(results))));
    return results;
  };
  const std::vector<Tensor> inputs = {
      RandomTensor(ElementType::kF32, {133, 133}, 1)};
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> expected,
                       RunProgram(inputs, all, {Backend::kReference}));
  ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> actual,
                       RunProgram(inputs, all, options()));
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_OK(CompareTensors(actual[i], expected[i], 1e-5)) << kReaders[i].name;
}

}  // namespace
}  // namespace graft
