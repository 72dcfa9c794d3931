// Gather, scatter, dynamic slices, windows and sorting, on every backend.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "graft/backends/graft.h"
#include "graft/ir/formats/text.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Ints = std::vector<int64_t>;
using Numbers = std::vector<double>;
using Arguments = absl::Span<const Value>;

constexpr ElementType kF32 = ElementType::kF32;

Tensor Vector(const Numbers& values, ElementType element = kF32) {
  return MakeVector(element, values);
}

Tensor Integers(const Numbers& values) {
  return Vector(values, ElementType::kI32);
}

class IndexingTest : public BackendTest {
 protected:
  // Builds a program for vectors of any length, and checks one call of it.
  static void Expect(const Tensors& inputs, RegionBody build,
                     const Tensors& expected) {
    std::vector<std::string> types;
    for (const Tensor& input : inputs)
      types.push_back(absl::StrCat(NameOf(input.element()), "[?]"));
    const auto body = [&](Builder&, Arguments x) { return build(x); };
    ASSERT_OK_AND_ASSIGN(const Executable program,
                         CompileProgram(types, body, options()));
    ASSERT_OK_AND_ASSIGN(const Tensors results, Call(program, inputs));
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(results[i], expected[i])) << "output " << i;
    }
  }
};
GRAFT_TEST_ON_ALL_BACKENDS(IndexingTest);

TEST_P(IndexingTest, GatherClampsEveryTypeOfIndex) {
  Expect({Vector({7, 8, 9}), Integers({50, 1, -2}),
          Vector({1e30, 0, 4294967296}, ElementType::kU64)},
         [](Arguments x) {
           return std::vector{Take(x[0], x[1]), Take(x[0], x[2])};
         },
         {Vector({9, 8, 7}), Vector({9, 7, 9})});
}

TEST_P(IndexingTest, ASliceOfASliceKeepsBothClamps) {
  Expect({Vector({10, 11, 12, 13, 14, 15, 16, 17})},
         [](Arguments x) {
           return std::vector{
               DynamicSlice(DynamicSlice(x[0], {7}, {3}), {0}, {1})};
         },
         {Vector({15})});
}

TEST_P(IndexingTest, AnUpdateInALoopDoesNotReadWhatItWrote) {
  Expect({Vector({1, 2, 3, 4})},
         [](Arguments x) {
           return Repeat(*BuilderOf(x[0]), 1, x, [](Arguments carried) {
             const Value front = Slice(carried[0], {0}, {3});
             return std::vector{DynamicUpdateSlice(carried[0], front, {1})};
           });
         },
         {Vector({1, 1, 2, 3})});
}

TEST_P(IndexingTest, ScatterKeepsOrderAndDropsWhatIsOutside) {
  Expect({Vector({0, 0, 5}),
          Vector({1, -1, 1, 3, 1, 0, 4294967298, 1e30}, ElementType::kI64),
          Vector({1e8, 2, -1e8, 3, 1, 4, 6, 7})},
         [](Arguments x) {
           return std::vector{AddAt(x[0], x[1], x[2]), Put(x[0], x[1], x[2])};
         },
         {Vector({4, 1, 5}), Vector({4, 1, 5})});
}

TEST_P(IndexingTest, SortPutsNaNLastAndKeepsTiesInOrder) {
  Expect({Vector({5, kNan, -1, 3, 0.0, -0.0, 3})},
         [](Arguments x) {
           return std::vector{Sort(x[0]), Argsort(x[0])};
         },
         {Vector({-1, 0.0, -0.0, 3, 3, 5, kNan}),
          Integers({2, 4, 5, 3, 6, 0, 1})});
}

TEST_P(IndexingTest, AnInconsistentComparatorStillPermutes) {
  Numbers values(37);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i);
  Expect({Integers(values)},
         [](Arguments x) {
           return std::vector{Sort(SortBy({x[0]}, 0, [](Arguments pair) {
             return Eq((pair[0] * 7 + pair[1] * 5) % 3, 0);
           })[0])};
         },
         {Integers(values)});
}

TEST_P(IndexingTest, TopKGivesTiesToTheEarlier) {
  Expect(
      {Vector({1, 4, -kInf, 4, -0.0, 0.0, 1, -kInf, 9, 2})},
      [](Arguments x) {
        const Largest few = TopK(x[0], 3);
        return std::vector{few.values, few.positions, TopK(x[0], 10).positions};
      },
      {Vector({9, 4, 4}), Integers({8, 1, 3}),
       Integers({8, 1, 3, 9, 0, 6, 5, 4, 2, 7})});
}

// ---- Programs that are compared with the interpreter.

struct Case {
  const char* name;
  const char* text;  // Its sizes may use N.
  Ints lengths;      // Values of N. The last also makes a static program.
  int spread = 0;    // Integer inputs lie in [-2, spread), or else anywhere.
  double tolerance = 0;
};

const Case kCases[] = {
    {"BatchedGather",
     R"(
func @main(%x: c64[2, N, 5, 3], %at: i8[4, 2, 2]) -> (y) {
  %y = gather %x, %at {offset_dims = [0, 3], collapsed_slice_dims = [2],
    operand_batching_dims = [0], start_indices_batching_dims = [2],
    start_index_map = [2, 1], index_vector_dim = 1, slice_sizes = [1, 2, 1, 3]}
  return %y
})",
     {2, 9},
     10},
    {"DynamicSlices",
     R"(
func @main(%x: f16[N, 40], %u: f16[2, 3], %i: u64[], %j: i32[]) -> (a, b, c) {
  %a = dynamic_slice %x, %j, %i {slice_sizes = [N - 1, 7]}
  %b = dynamic_update_slice %x, %u, %i, %j
  %c = dynamic_update_slice %x, %a, %j, %j
  return %a, %b, %c
})",
     {2, 3, 9},
     6},
    {"ScatterOfSlidingWindows",
     R"(
func @main(%x: f32[2, 6, 19], %k: i64[2, 6, 19], %at: i32[N, 2, 1],
           %u: f32[3, N, 2, 19], %v: i64[3, N, 2, 19]) -> (y, z) {
  %y, %z = scatter %x, %k, %at, %u, %v {update_window_dims = [0, 3],
    input_batching_dims = [0], scatter_indices_batching_dims = [1],
    scatter_dims_to_operand_dims = [1], index_vector_dim = 2}
    (%a: f32[], %b: i64[], %c: f32[], %d: i64[]) {
    %0 = subtract %c, %a
    return %0, %d
  }
  return %y, %z
})",
     {0, 1, 7},
     8},
    {"ScatterOfManyRows",
     R"(
func @main(%x: f32[5, 2, 4, 3], %at: i16[2, N, 2], %u: f32[2, 3, N]) -> (y) {
  %y = scatter %x, %at, %u {update_window_dims = [1],
    inserted_window_dims = [0, 2], input_batching_dims = [1],
    scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [2, 0],
    index_vector_dim = 2} (%a: f32[], %b: f32[]) {
    %0 = subtract %b, %a
    return %0
  }
  return %y
})",
     {0, 1, 45},
     6},
    {"ScatterOfOneWindow",
     R"(
func @main(%x: u8[N, 4], %at: i32[2], %u: u8[2, 3]) -> (y) {
  %y = scatter %x, %at, %u {update_window_dims = [0, 1],
    scatter_dims_to_operand_dims = [0, 1]} (%a: u8[], %b: u8[]) {
    %0 = multiply %a, %b
    return %0
  }
  return %y
})",
     {2, 4, 3},
     3},
    {"DilatedWindows",
     R"(
func @main(%x: i32[N, 7], %init: i32[]) -> (y) {
  %y = reduce_window %x, %init {window_dimensions = [3, 2],
    window_strides = [2, 1], base_dilations = [2, 1], window_dilations = [1, 3],
    padding = [2, 1, -1, 2]} (%a: i32[], %b: i32[]) {
    %0 = add %a, %b
    return %0
  }
  return %y
})",
     {0, 1, 20}},
    {"CumulativeFromTheEnd",
     R"(
func @main(%x: i64[N, 2], %f: f32[N, 2], %init: i64[]) -> (y, z) {
  %low = constant {value = f32[] -inf}
  %y, %z = reduce_window %x, %f, %init, %low {window_dimensions = [N, 1],
    padding = [0, N - 1, 0, 0]} (%a: i64[], %b: f32[], %c: i64[], %d: f32[]) {
    %0 = add %a, %c
    %1 = maximum %b, %d
    return %0, %1
  }
  return %y, %z
})",
     {0, 1, 128, 300}},
    {"OverlappingSelections",
     R"(
func @main(%x: i8[N, 6], %init: f32[]) -> (y) {
  %ones = iota {iota_dimension = 0} : f32[(N + 1) / 2, 5]
  %source = exponential %ones
  %y = select_and_scatter %x, %source, %init {window_dimensions = [3, 2],
    window_strides = [2, 1], padding = [1, 1, 0, 0]} (%a: i8[], %b: i8[]) {
    %0 = compare %a, %b {comparison_direction = GE}
    return %0
  } (%a: f32[], %b: f32[]) {
    %0 = add %a, %b
    return %0
  }
  return %y
})",
     {0, 1, 4, 9},
     2,
     1e-6},
    {"SortByTwoKeys",
     R"(
func @main(%k: i8[3, N, 6], %l: bool[3, N, 6], %z: c64[3, N, 6]) -> (a, b, c) {
  %a, %b, %c = sort %k, %l, %z {dimension = -2}
    (%k0: i8[], %k1: i8[], %l0: bool[], %l1: bool[], %z0: c64[], %z1: c64[]) {
    %same = compare %k0, %k1 {comparison_direction = EQ}
    %first = compare %k0, %k1 {comparison_direction = GT}
    %second = compare %l0, %l1 {comparison_direction = LE}
    %0 = select %same, %second, %first
    return %0
  }
  return %a, %b, %c
})",
     {0, 1, 2, 33, 11},
     3},
    {"TopK",
     R"(
func @main(%x: bf16[2, N]) -> (a, b, c, d) {
  %a, %b = top_k %x {k = 1}
  %c, %d = top_k %x {k = N - 1}
  return %a, %b, %c, %d
})",
     {2, 70}},
};

Tensor InputFor(const Type& type, const Case& test, int64_t n, uint64_t seed) {
  Ints dims;
  for (const Index& dim : type.dims())
    dims.push_back(*dim.Evaluate({{"N", n}}));
  if (test.spread == 0 || !IsInteger(type.element)) {
    return RandomTensor(type.element, dims, seed);
  }
  const Tensor reals = RandomTensor(kF32, dims, seed, -3, test.spread);
  return MakeTensor(type.element, dims, ValuesOf(reals));
}

void ExpectAgreement(const Case& test, const std::string& text,
                     const Ints& lengths, const CompileOptions& options) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(text, test.name));
  const std::vector<Type> types = TypesOf(module.functions()[0]->inputs());
  ASSERT_OK_AND_ASSIGN(const Executable program,
                       Compile(std::move(module), options));
  ASSERT_OK_AND_ASSIGN(
      const Executable reference,
      Compile(*ParseText(text, test.name), {.backend = Backend::kReference}));
  for (const int64_t n : lengths) {
    Tensors inputs;
    for (const Type& type : types) {
      inputs.push_back(InputFor(type, test, n, n + inputs.size()));
    }
    ASSERT_OK_AND_ASSIGN(const Tensors expected, Call(reference, inputs));
    ASSERT_OK_AND_ASSIGN(const Tensors actual, Call(program, inputs));
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(actual[i], expected[i], test.tolerance))
          << "output " << i << " with N = " << n;
    }
  }
}

// On the reference backend this interprets the expansions, and so finds races.
TEST_P(IndexingTest, AgreesWithTheInterpreter) {
  CompileOptions lowered = options();
  if (backend() == Backend::kReference) {
    lowered.pipeline = Pipeline{*FindPass("expand-composites")};
  }
  for (const Case& test : kCases) {
    SCOPED_TRACE(test.name);
    ExpectAgreement(test, test.text, test.lengths, lowered);
    const int64_t n = test.lengths.back();
    ExpectAgreement(test,
                    absl::StrReplaceAll(test.text, {{"N", absl::StrCat(n)}}),
                    {n}, lowered);
  }
}

// The interpreter takes quadratic time over a cumulative sum.
class CompiledIndexingTest : public IndexingTest {};
GRAFT_TEST_ON_BACKENDS(CompiledIndexingTest, Backend::kCpu, Backend::kCuda);

TEST_P(CompiledIndexingTest, ACumulativeSumOfHalvesAccumulatesInF32) {
  constexpr int kLength = 2100;  // In f16, 2048 + 1 is 2048.
  Expect({Vector(Numbers(kLength, 1), ElementType::kF16)},
         [](Arguments x) {
           return std::vector{Slice(Cumsum(x[0]), {kLength - 1}, {kLength})};
         },
         {Vector({kLength}, ElementType::kF16)});
}

TEST_P(CompiledIndexingTest, ALongCumulativeSumIsBlocked) {
  // In order, each 1 would be lost against 2^24.
  constexpr int kLength = 128 * 128 * 2 + 128;
  Numbers values(kLength, 1);
  std::fill_n(values.begin(), 128, 1 << 17);
  Expect({Vector(values)},
         [](Arguments x) {
           return std::vector{Slice(Cumsum(x[0]), {kLength - 1}, {kLength})};
         },
         {Vector({(1 << 24) + kLength - 128})});
}

TEST_P(CompiledIndexingTest, AFalsePromiseOfUniqueIndicesStaysInBounds) {
  Expect({Vector({1, 2, 3}), Integers({1, 1, 99, 1, -99})},
         [](Arguments x) {
           const Value sevens = BuilderOf(x[0])->Full({kF32, x[1].shape()}, 7);
           return Scatter({x[0]}, x[1], {sevens},
                          {{"inserted_window_dims", Ints{0}},
                           {"scatter_dims_to_operand_dims", Ints{0}},
                           {"index_vector_dim", 1},
                           {"unique_indices", true}},
                          [](Arguments pair) { return std::vector{pair[1]}; });
         },
         {Vector({1, 7, 3})});
}

// The elements of each result; none after an error.
std::vector<Numbers> Interpreted(Module module, const Tensor& input) {
  const auto program =
      Compile(std::move(module), {.backend = Backend::kReference});
  const auto results =
      program.ok() ? Call(*program, {input}) : program.status();
  EXPECT_OK(results);
  std::vector<Numbers> elements;
  for (const Tensor& result : results.value_or(Tensors()))
    elements.push_back(ValuesOf(result));
  return elements;
}

TEST(IndexingJson, HasShorthands) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseJson(R"({"graft": 1,
    "inputs": [{"name": "x", "type": "f32[N]"}],
    "nodes": [
      {"name": "taken", "op": "take", "args": ["x", [2, 0]]},
      {"name": "put", "op": "put", "args": ["x", 1, 0]},
      {"name": "added", "op": "add_at", "args": ["x", [0, 0], 1]},
      {"name": "sums", "op": "cumsum", "args": ["x"]},
      {"name": "sorted", "op": "sort", "args": ["x"]},
      {"name": "order", "op": "argsort", "args": ["x"]},
      {"name": "pooled", "op": "reduce_window", "args": ["x"],
       "attrs": {"combiner": "minimum", "window_dimensions": [2]}},
      {"name": "tail", "op": "dynamic_slice", "args": ["x", "N"],
       "attrs": {"slice_sizes": [1]}},
      {"name": "falling", "op": "sort", "args": ["x"], "attrs": {"dimension": 0},
       "regions": [{"inputs": ["a", "b"], "outputs": ["first"], "nodes": [
         {"name": "first", "op": "compare", "args": ["a", "b"],
          "attrs": {"comparison_direction": "GT"}}]}]}],
    "outputs": ["taken", "put", "added", "sums", "sorted", "order", "pooled",
                "tail", "falling"]})",
                                                "test.json"));
  const std::vector<Numbers> expected = {{3, 5},    {5, 0, 3}, {7, 1, 3},
                                         {5, 6, 9}, {1, 3, 5}, {1, 2, 0},
                                         {1, 1},    {3},       {5, 3, 1}};
  EXPECT_EQ(Interpreted(std::move(module), Vector({5, 1, 3})), expected);
}

TEST(IndexingImport, ReadsEverySpellingAndDefault) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseStableHlo(R"(
func.func @main(%x: tensor<1x3xi8>)
    -> (tensor<1x1xi32>, tensor<1x2xi8>, tensor<1x3xi8>, tensor<1x1xi32>) {
  %a:2 = stablehlo.composite "chlo.top_k" %x {composite_attributes = {k = 1 : i64},
    decomposition = @top} : (tensor<1x3xi8>) -> (tensor<1x1xi8>, tensor<1x1xi32>)
  %b:2 = stablehlo.custom_call @mhlo.topk(%x) {mhlo.attributes = {k = 2 : i64}}
    : (tensor<1x3xi8>) -> (tensor<1x2xi8>, tensor<1x2xi32>)
  %c = "stablehlo.sort"(%x) ({
  ^bb0(%p: tensor<i8>, %q: tensor<i8>):
    %0 = stablehlo.compare LT, %p, %q : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %0 : tensor<i1>
  }) : (tensor<1x3xi8>) -> tensor<1x3xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %d = "stablehlo.reduce_window"(%x, %zero) ({
  ^bb0(%p: tensor<i32>, %q: tensor<i32>):
    %0 = stablehlo.add %p, %q : tensor<i32>
    stablehlo.return %0 : tensor<i32>
  }) {window_dimensions = array<i64: 1, 3>}
    : (tensor<1x3xi8>, tensor<i8>) -> tensor<1x1xi32>
  return %a#1, %b#0, %c, %d
    : tensor<1x1xi32>, tensor<1x2xi8>, tensor<1x3xi8>, tensor<1x1xi32>
}
func.func private @top(%x: tensor<1x3xi8>) -> (tensor<1x1xi8>, tensor<1x1xi32>) {
  %0:2 = chlo.top_k(%x, k = 1) : tensor<1x3xi8> -> (tensor<1x1xi8>, tensor<1x1xi32>)
  return %0#0, %0#1 : tensor<1x1xi8>, tensor<1x1xi32>
})",
                                                     "test.mlir"));
  EXPECT_EQ(Interpreted(std::move(module),
                        MakeTensor(ElementType::kI8, {1, 3}, {100, 120, 90})),
            (std::vector<Numbers>{{1}, {120, 100}, {90, 100, 120}, {310}}));
}

TEST(IndexingErrors, NameTheFault) {
  const std::pair<const char*, const char*> kFaults[] = {
      {"%y = dynamic_slice %x, %i {slice_sizes = [1, 1]}",
       "a start index for each"},
      {"%y = dynamic_slice %x, %i, %i {slice_sizes = [5, 1]}",
       "larger than the operand"},
      {"%y = gather %x, %x {slice_sizes = [1, 1]}", "indices must be integers"},
      {"%y = gather %x, %i {index_vector_dim = 1}",
       "'index_vector_dim' must be"},
      {"%y = gather %x, %i {start_index_map = [0], slice_sizes = [1, 1]}",
       "'offset_dims' must have 2 entries"},
      {"%y, %z = top_k %x {k = 4}", "'k' is larger"},
  };
  for (const auto& [line, message] : kFaults) {
    EXPECT_TRUE(FailsWith(
        ParseText(
            absl::StrCat("func @main(%x: f32[4, 3], %i: i32[]) -> (y) {\n",
                         line, "\nreturn %y\n}"),
            "test"),
        message));
  }
}

}  // namespace
}  // namespace graft
