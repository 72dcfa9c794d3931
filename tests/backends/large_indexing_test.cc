// Sorts, scans and scatters at sizes that take their parallel forms.

#include <random>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "graft/backends/cuda/nvrtc.h"
#include "graft/backends/emit.h"
#include "graft/backends/graft.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Ints = std::vector<int64_t>;
using Arguments = absl::Span<const Value>;

Values Sorted(Builder&, const Values& x) { return {Sort(x[0])}; }
Values Ranked(Builder&, const Values& x) { return {Argsort(x[0], 0)}; }

Values Falling(Builder&, const Values& x) {
  return SortBy(x, -1, [](Arguments pair) { return Gt(pair[0], pair[1]); });
}

Values ByTwoKeys(Builder&, const Values& x) {
  return SortBy(x, -1, [](Arguments pair) {
    const Value wins_tie = Eq(pair[0], pair[1]) & Lt(pair[3], pair[2]);
    return Lt(pair[0], pair[1]) | wins_tie;
  });
}

Values ByAnyComparator(Builder&, const Values& x) {
  return SortBy(x, -1, [](Arguments pair) { return Le(pair[0], pair[1]); });
}

Values Top20(Builder&, const Values& x) {
  const Largest top = TopK(x[0], 20);
  return {top.values, top.positions};
}

Values Counts(Builder& b, const Values& x) {
  return {AddAt(b.Iota(b.ParseType("i32[11]"), 0), x[0] + 1, 3)};
}

// Random indices make the promise false.
Values SumsOfSorted(Builder& b, const Values& x) {
  return Scatter({b.Full(b.ParseType("f32[37]"), 1)}, x[0],
                 {Convert(x[1], ElementType::kF32) * 0.1},
                 {{"inserted_window_dims", Ints{0}},
                  {"scatter_dims_to_operand_dims", Ints{0}},
                  {"index_vector_dim", 1},
                  {"indices_are_sorted", true}},
                 [](Arguments pair) { return Values{pair[0] + pair[1]}; });
}

Values Lookups(Builder&, const Values& x) {
  return {Take(x[0], x[1], 1), Take(Transpose(x[0], {1, 0}), x[1] * 1000)};
}

struct Case {
  const char* name;
  ProgramBody body;
  std::vector<std::string> types;
  Ints lengths = {0};  // Values of N.
};

const std::vector<Case>& Cases() {
  static const auto* const kCases = new std::vector<Case>{
      {"floats in rounds", Sorted, {"f32[16500]"}},
      {"doubles in a tile", Sorted, {"f64[7, 50]"}},
      {"two words, along columns", Ranked, {"f64[300, 3]"}},
      {"any length", Falling, {"i16[2, N]", "f16[2, N]"}, {0, 1, 130, 4200}},
      {"two keys", ByTwoKeys, {"bool[5, 33]", "u8[5, 33]"}},
      {"any comparator", ByAnyComparator, {"i8[200]", "f32[200]"}},
      {"top_k", Top20, {"f32[2, N]"}, {20, 1500}},
      {"copies", Counts, {"i32[70001]"}},
      {"ranges", SumsOfSorted, {"i32[66000]", "i8[66000]"}},
      {"gathers", Lookups, {"f64[3, N]", "i32[45]"}, {1, 50}},
  };
  return *kCases;
}

// Many ties. Floats include both zeros, both infinities and several NaNs.
Tensor InputFor(const Type& type, int64_t n, std::mt19937_64& random) {
  Ints dims;
  for (const Index& dim : type.dims())
    dims.push_back(*dim.Evaluate({{"N", n}}));
  Tensor x = RandomTensor(type.element, dims, random());
  const double specials[] = {0.0, -0.0, kInf, -kInf, kNan, -kNan, 1};
  for (int64_t i = 0; i < x.size(); ++i) {
    if (!IsFloat(type.element)) {
      x.SetInteger(i, static_cast<int>(random() % 45) - 4);
    } else if (random() % 50 == 0 && !IsHalf(type.element)) {
      x.SetReal(i, specials[random() % std::size(specials)]);
    }
  }
  return x;
}

class LargeIndexingTest : public BackendTest {};
GRAFT_TEST_ON_BACKENDS(LargeIndexingTest, Backend::kCpu, Backend::kCuda);

TEST_P(LargeIndexingTest, GivesTheInterpretersBits) {
  for (const Case& test : Cases()) {
    SCOPED_TRACE(test.name);
    std::mt19937_64 random(test.types.size());
    ASSERT_OK_AND_ASSIGN(const Executable program,
                         CompileProgram(test.types, test.body, options()));
    ASSERT_OK_AND_ASSIGN(
        const Executable reference,
        CompileProgram(test.types, test.body, {Backend::kReference}));
    for (const int64_t n : test.lengths) {
      Tensors inputs;
      for (const auto& input : program.signature().inputs)
        inputs.push_back(InputFor(input.type, n, random));
      ASSERT_OK_AND_ASSIGN(const Tensors expected, Call(reference, inputs));
      ASSERT_OK_AND_ASSIGN(const Tensors actual, Call(program, inputs));
      EXPECT_TRUE(actual == expected) << "N = " << n;
    }
  }
}

// A sort stores no iota, and so must compute the zero that it would fetch.
TEST_P(LargeIndexingTest, ALongIotaOfFloatsSortsToItself) {
  const auto body = [](Builder& b, const Values&) {
    const Value iota = b.Iota(b.ParseType("f32[16500]"), 0);
    return Values{Sort(iota), iota};
  };
  ASSERT_OK_AND_ASSIGN(const Tensors results, RunProgram({}, body, options()));
  EXPECT_TRUE(TensorsMatch(results[0], results[1]));
}

// The interpreter would take quadratic time.
TEST_P(LargeIndexingTest, UnrolledScansAddUp) {
  for (const Ints& dims : {Ints{1030, 259}, Ints{1, 270001}}) {
    const Tensor x = RandomTensor(ElementType::kI32, dims, 1);
    const auto body = [](Builder&, const Values& in) {
      return Values{Cumsum(in[0] ^ 5)};
    };
    ASSERT_OK_AND_ASSIGN(const Tensors sums, RunProgram({x}, body, options()));
    uint32_t sum = 0;
    for (int64_t i = 0; i < x.size(); ++i) {
      sum = (i % dims[1] == 0 ? 0 : sum) + (x.As<uint32_t>()[i] ^ 5);
      ASSERT_EQ(sums[0].As<uint32_t>()[i], sum) << "at " << i;
    }
  }
}

absl::StatusOr<std::string> SourceOf(const std::vector<std::string>& types,
                                     const ProgramBody& body, Backend target) {
  GRAFT_ASSIGN_OR_RETURN(Module module, BuildProgram(types, body));
  return Emit(std::move(module), {.target = target});
}

TEST(IndexingStructure, TheCpuUsesVectorsAndStoresNoUpdates) {
  ASSERT_OK_AND_ASSIGN(const std::string sort,
                       SourceOf({"f32[4, 1000]"}, Sorted, Backend::kCpu));
  for (const char* call : {"= Shuffle<", "= Gather(", "= LoadVector<kLocal"})
    EXPECT_TRUE(absl::StrContains(sort, call)) << call;
  EXPECT_FALSE(absl::StrContains(sort, "kernel1"));
  // One kernel fills the copies, one counts, and one adds them up.
  ASSERT_OK_AND_ASSIGN(const std::string counts,
                       SourceOf({"i32[200000]"}, Counts, Backend::kCpu));
  EXPECT_TRUE(absl::StrContains(counts, "kernel2"));
  EXPECT_FALSE(absl::StrContains(counts, "kernel3"));
}

class CudaIndexingStructure : public CudaTest {};

TEST_F(CudaIndexingStructure, SortsAndPicksInSharedMemoryWithNoSpills) {
  for (const ProgramBody& body : {ProgramBody(Sorted), ProgramBody(Top20)}) {
    ASSERT_OK_AND_ASSIGN(const std::string source,
                         SourceOf({"f32[8, 1000000]"}, body, Backend::kCuda));
    EXPECT_TRUE(absl::StrContains(source, "GRAFT_SHARED(i"));
    ASSERT_OK_AND_ASSIGN(const auto kernels,
                         CudaKernelResources(source, "sm_90"));
    EXPECT_LE(kernels.size(), 5);
    for (const KernelResources& kernel : kernels)
      EXPECT_EQ(kernel.spill_bytes + kernel.stack_bytes, 0) << kernel.name;
  }
}

}  // namespace
}  // namespace graft
