// Kernels in every form that the printer takes, against the interpreter.

#include <limits>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "graft/backends/emit.h"
#include "tests/backends/scheduled_text.h"
#include "tests/support/backends.h"

namespace graft {
namespace {

constexpr ElementType kF32 = ElementType::kF32;

// A program of one kernel, from the buffer %in to the buffer %out.
std::string OneKernel(absl::string_view input, absl::string_view output,
                      absl::string_view attributes, absl::string_view body) {
  return absl::StrCat("func @main(%x: ", input, R"() -> (y) {
    %in = to_buffer %x
    %out = alloc {uninitialized = true} : buffer<)",
                      output, ">\n kernel {", attributes, "} () {\n", body, R"(
      return
    }
    %y = to_tensor %out
    return %y
  })");
}

// Runs `body` in a block for each b below N.
std::string ForEachBlock(absl::string_view body) {
  return absl::StrCat(
      "parallel {variables = [b in 0..N], tags = [block]} () {\n", body,
      "\n return\n }");
}

std::string SourceOf(const std::string& text, Backend target = Backend::kCpu) {
  absl::StatusOr<Module> module = ParseText(text);
  EXPECT_OK(module);
  if (!module.ok()) return "";
  const absl::StatusOr<std::string> source =
      Emit(*std::move(module), {.target = target, .pipeline = Pipeline()});
  EXPECT_OK(source);
  return source.value_or("");
}

testing::AssertionResult Holds(const std::string& source,
                               absl::string_view text) {
  // The prelude's own text does not count.
  const std::string kernels = source.substr(source.find("kernel0"));
  if (absl::StrContains(kernels, text)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << text << "' in " << kernels;
}

class GeneratedCodeTest : public BackendTest {
 protected:
  // The program takes an f32[N].
  static void ExpectRunsAsInterpreted(const std::string& text) {
    ASSERT_OK_AND_ASSIGN(const Executable executable,
                         CompileScheduled(text, options()));
    for (const int64_t n : {0, 1, 7, 8, 21}) {
      SCOPED_TRACE(n);
      ExpectAsInterpreted(executable, text, {RandomTensor(kF32, {n}, n)});
    }
  }
};
GRAFT_TEST_ON_BACKENDS(GeneratedCodeTest, Backend::kCpu, Backend::kCuda);

struct AccessCase {
  const char* at;
  const char* where;  // Besides being in bounds.
  const char* load;
  const char* store;
};

constexpr AccessCase kAccesses[] = {
    {"b + l - 3", "", "LoadLanes<kInput, 8, false>", "StoreLanes<"},
    {"8*b + l", ", 2 - b", "? LoadLanes<kInput, 8, true>", ") StoreLanes<"},
    {"b + l", ", 2*l - b, b - 3*l + 9", "LoadLanes<", "StoreLanes<"},
    {"b - l + 2", ", 5 - l", "Shuffle<7, 6, 5,", "Shuffle<7, 6, 5,"},
    {"b - 1", "", "Splat<8>(", "Lane("},
    {"b", ", 3 - l", "Generate<f32, 8>", "Lane("},
    {"3*l - b", "", "Generate<f32, 8>", "Lane("},
    {"b*l", "", "Generate<f32, 8>", "Lane("},
    {"mod(b + l, 5)", "", "Generate<f32, 8>", "Lane("},
    {"b + l", ", mod(l, 2) - 1", "Generate<f32, 8>", "Lane("},
};

// `body` for the case numbered $k.
std::string WithAccess(absl::string_view body, const AccessCase& access) {
  return absl::StrReplaceAll(
      body, {{"$k", absl::StrCat(&access - kAccesses)},
             {"$at", access.at},
             {"$where", absl::StrCat(access.at, ", N - 1 - (", access.at, ")",
                                     access.where)}});
}

TEST_P(GeneratedCodeTest, SpellsEachKindOfVectorLoad) {
  auto program = [](absl::string_view body) {
    return OneKernel("f32[N]",
                     absl::StrCat("f32[N, ", std::size(kAccesses), ", 8]"), "",
                     ForEachBlock(body));
  };
  std::string all;
  for (const AccessCase& access : kAccesses) {
    const std::string body = WithAccess(R"(
      %v$k = load %in {lane = l in 0..8, at = [$at], where = [$where]}
      store %v$k, %out {lane = l in 0..8, at = [b, $k, l]})",
                                        access);
    EXPECT_TRUE(Holds(SourceOf(program(body), backend()), access.load));
    all += body;
  }
  ExpectRunsAsInterpreted(program(all));
}

TEST_P(GeneratedCodeTest, SpellsEachKindOfVectorStore) {
  auto program = [](absl::string_view body) {
    return OneKernel("f32[N]",
                     absl::StrCat("f32[N, ", std::size(kAccesses), ", N]"),
                     "narrow_indices = true",
                     ForEachBlock(absl::StrCat(R"(
      %ramp = index_value {lane = l in 0..8, value = 10*b + l} : i32[8]
      %v = convert %ramp : f32[8])",
                                               body)));
  };
  std::string all;
  for (const AccessCase& access : kAccesses) {
    const std::string body = WithAccess(R"(
      for {variables = [i in 0..N]} () {
        %old = load %in {at = [i]}
        store %old, %out {at = [b, $k, i]}
        return
      }
      store %v, %out {lane = l in 0..8, at = [b, $k, $at], where = [$where]})",
                                        access);
    EXPECT_TRUE(Holds(SourceOf(program(body), backend()), access.store));
    all += body;
  }
  ExpectRunsAsInterpreted(program(all));
}

TEST_P(GeneratedCodeTest, StreamsWhenAskedTo) {
  const std::pair<const char*, const char*> cases[] = {
      {"-1", "  StoreVector<"},
      {"1", "  StoreStreaming<"},
      {"N - 7", "s0 - 7 > 0 ? StoreStreaming<"}};
  for (const auto& [streaming, spelling] : cases) {
    const std::string text =
        OneKernel("f32[N]", "f32[N, 16]", "",
                  ForEachBlock(absl::StrCat(R"(
      %v = load %in {at = [b]}
      store %v, %out {lane = l in 0..16, at = [b, l], streaming = )",
                                            streaming, "}")));
    const std::string source = SourceOf(text);
    EXPECT_TRUE(Holds(source, spelling));
    EXPECT_EQ(bool{Holds(source, "FinishStreaming();")}, *streaming != '-');
    ExpectRunsAsInterpreted(text);
  }
}

TEST_P(GeneratedCodeTest, IndexArithmeticRoundsDown) {
  const char* const indices[] = {
      "floordiv(b - 9, 4)", "mod(b - 9, 4)",     "floordiv(b - 9, 3)",
      "mod(b - 9, 3)",      "floordiv(5*b, 7)",  "mod(5*b, 7)",
      "floordiv(b*b, N)",   "mod(3 - b*b, N)",   "min(b, 4) - max(N - b, 9)",
      "-b*N - 2",           "mod(7*b, b*b + 1)", "-5"};
  std::string body;
  int column = 0;
  for (const char* index : indices) {
    absl::StrAppend(&body, "%v", column, " = index_value {value = ", index,
                    "} : i16[]\n store %v", column, ", %out {at = [b, ", column,
                    "]}\n");
    ++column;
  }
  for (const char* attributes : {"", "narrow_indices = true"}) {
    const std::string text =
        OneKernel("f32[N]", "i16[N, 12]", attributes, ForEachBlock(body));
    EXPECT_TRUE(Holds(SourceOf(text), *attributes ? "u32(5 * i0) / u32(7)"
                                                  : "u64(5 * i0) / u64(7)"));
    ExpectRunsAsInterpreted(text);
  }
}

TEST(SourcePrinterTest, ASharedIndexIsPrintedOnce) {
  Builder b;
  const Index n = b.Input("x", "f32[N]").dims()[0];
  Index index = n;
  for (int i = 0; i < 12; ++i) index = FloorDiv(index * 5, 3) + Mod(index, 7);
  const Value out = b.Alloc(Type::Scalar(ElementType::kI64).AsBuffer(),
                            {{"uninitialized", true}});
  OpSpec kernel = {Opcode::kKernel};
  kernel.regions.push_back(b.Region({}, [&](auto) {
    b.Store(b.IndexValue(index), out, {});
    return std::vector<Value>();
  }));
  b.Create(std::move(kernel));
  b.Output("y", b.Make({Opcode::kToTensor, {out}}));
  ASSERT_OK_AND_ASSIGN(Module module, std::move(b).Finish());
  ASSERT_OK_AND_ASSIGN(const std::string source,
                       Emit(std::move(module), {.pipeline = Pipeline()}));
  EXPECT_LT(source.size() - source.find("kernel0"), 3000);
}

TEST_P(GeneratedCodeTest, LoopsCarryValuesThatSwapPlaces) {
  ExpectRunsAsInterpreted(
      OneKernel("f32[N]", "f32[N, 2, 4]", "", ForEachBlock(R"(
    %one = constant {value = 1} : f32[]
    %ones = broadcast_in_dim %one : f32[4]
    %first = load %in {lane = l in 0..4, at = [l], where = [N - 1 - l]}
    %p, %q = for %ones, %first {variables = [i in 1..b], steps = [3]}
        (%u: f32[4], %w: f32[4]) {
      %e = load %in {at = [i]}
      %sum = add %w, %e
      %mixed = shuffle %sum, %u {lanes = [1, 6, 0, 3]}
      return %mixed, %u
    }
    store %p, %out {lane = l in 0..4, at = [b, 0, l]}
    parallel {variables = [j in 0..2, k in 0..2], tags = [serial, unroll]} () {
      when {where = [j + k - 1]} () {
        %e = extract_lane %q {position = 2}
        store %e, %out {at = [b, 1, 2*j + k]}
        return
      } () {
        store %one, %out {at = [b, 1, 2*j + k]}
        return
      }
      return
    })")));
}

TEST_P(GeneratedCodeTest, ViewsReinterpretLocalAndOutsideBuffers) {
  ExpectRunsAsInterpreted(OneKernel("f32[N]", "u16[N, 2]", "", ForEachBlock(R"(
    %bits = view %in : buffer<u32[N]>
    %local = alloc {uninitialized = true} : buffer<u32[1]>
    %halves = view %local : buffer<u16[2]>
    %word = load %bits {at = [b]}
    store %word, %local {at = [0]}
    %pair = load %halves {lane = l in 0..2, at = [1 - l]}
    %floats = load %in {lane = l in 0..2, at = [b]}
    %zero = constant {value = 0} : f32[]
    %positive = compare %floats, %zero {comparison_direction = GT}
    %lanes = index_value {lane = l in 0..2, value = l*l - b} : u16[2]
    %picked = select %positive, %pair, %lanes
    store %picked, %out {lane = l in 0..2, at = [b, l]})")));
}

TEST_P(GeneratedCodeTest, ConstantsKeepEveryBit) {
  const std::pair<const char*, const char*> constants[] = {
      {"f32", "1.0000001"}, {"f32", "-0.0"},  {"f64", "5e-324"},
      {"bf16", "-inf"},     {"bool", "true"}, {"i64", "-9223372036854775808"}};
  for (const auto& [type, value] : constants) {
    std::string text =
        OneKernel("f32[N]", absl::StrCat(type, "[]"), "", "store %c, %out");
    text.insert(text.find("%in"), absl::StrCat("%c = constant {value = ", value,
                                               "} : ", type, "[]\n"));
    ExpectRunsAsInterpreted(text);
  }
}

TEST_P(GeneratedCodeTest, AComputedStepCannotWrapTheVariable) {
  const std::string text = OneKernel("i64[]", "i64[]", "", R"(
    %step = load %in
    bind_index %step {variable = s}
    %zero = constant {value = 0} : i64[]
    %one = constant {value = 1} : i64[]
    %trips = for %zero {variables = [i in 1..8], steps = [s]} (%n: i64[]) {
      %next = add %n, %one
      return %next
    }
    store %trips, %out)");
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(text, options()));
  const std::pair<int64_t, int> cases[] = {
      {3, 3}, {std::numeric_limits<int64_t>::max(), 1}};
  for (const auto& [step, trips] : cases) {
    const Tensor input = Tensor::IntegerScalar(ElementType::kI64, step);
    ASSERT_OK_AND_ASSIGN(const auto outputs, executable.Run({input.view()}));
    EXPECT_EQ(outputs[0].GetInteger(0), trips);
  }
}

TEST(SourcePrinterTest, EqualKernelsArePrintedOnceAndWithoutUsersText) {
  const std::string kernel = absl::StrCat(
      R"(kernel {schedule = "rows\n#error \\"} () {)", "\n", ForEachBlock(R"(
      %secret = load %$from {at = [b]}
      check {that = [N - 2], message = "secret"}
      store %secret, %$to {at = [b]})"),
      "\n return\n }\n");
  const std::string text = absl::StrCat(
      R"(func @secret(%x: f32[N]) -> (secret) {
    %in = to_buffer %x
    %middle = alloc {uninitialized = true} : buffer<f32[N]>
    %out = alloc {uninitialized = true} : buffer<f32[N]>
    )",
      absl::StrReplaceAll(kernel, {{"$from", "in"}, {"$to", "middle"}}),
      absl::StrReplaceAll(kernel, {{"$from", "middle"}, {"$to", "out"}}),
      "%y = to_tensor %out\n return %y\n }");
  const std::string source = SourceOf(text);
  EXPECT_TRUE(absl::StrContains(source, "\n// rows #error  \n"));
  EXPECT_TRUE(
      Holds(source, "(const f32* __restrict__ b0, f32* __restrict__ b1,"));
  EXPECT_FALSE(absl::StrContains(source, "kernel1"));
  EXPECT_FALSE(absl::StrContains(source, "secret"));
  ASSERT_OK_AND_ASSIGN(const Executable executable, CompileScheduled(text));
  ExpectAsInterpreted(executable, text, {RandomTensor(kF32, {5}, 1)});
  EXPECT_EQ(executable.kernels_launched(), 2);
}

TEST_F(CudaTest, TaggedLoopsMapToBlocksGroupsAndThreads) {
  const std::string text =
      OneKernel("f32[N, 32]", "f32[N]",
                "groups = 4, group_size = 32, narrow_indices = true", R"(
    parallel {variables = [b in 0..floordiv(N + 3, 4)], tags = [block]} () {
      %tile = alloc {uninitialized = true, space = shared} : buffer<f32[4, 32]>
      barrier
      parallel {variables = [g in 0..min(4, N - 4*b)], tags = [group]} () {
        %own = alloc {uninitialized = true, space = register} : buffer<f32[32]>
        parallel {variables = [t in 0..32], tags = [thread]} () {
          %v = load %in {at = [4*b + g, t]}
          store %v, %tile {at = [g, t]}
          store %v, %own {at = [t]}
          return
        }
        %sum = group_reduce %own (%p: f32[], %q: f32[]) {
          %r = add %p, %q
          return %r
        }
        parallel {variables = [t in 0..1], tags = [thread]} () {
          store %sum, %out {at = [4*b + g]}
          return
        }
        return
      }
      return
    })");
  const std::string source = SourceOf(text, Backend::kCuda);
  EXPECT_TRUE(absl::StrContains(source, "GRAFT_KERNEL(128) kernel0("));
  for (const char* line :
       {"const i32 i0 = BlockId();", "GRAFT_SHARED(f32, a0, 128);",
        "Barrier();", "if (i32(u32(ThreadId()) / 32) < t0) {",
        "alignas(16) f32 a1[1];", "Store<kShared>(a0 + (32 * i1 + i2), v0);",
        "Store<kLocal>(a1, v0);", "GroupReduce<32>([&](f32& v2, f32 v3) {",
        "if (i32(u32(ThreadId()) % 32) < 1) {"}) {
    EXPECT_TRUE(Holds(source, line));
  }
  EXPECT_TRUE(FailsWith(CompileScheduled(text), "several threads"));
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileScheduled(text, {Backend::kCuda}));
  ExpectAsInterpreted(executable, text, {RandomTensor(kF32, {7, 32}, 1)}, 1e-5);
}

TEST(SourcePrinterTest, RefusesWhatAPassShouldHaveLowered) {
  EXPECT_TRUE(FailsWith(CompileScheduled(OneKernel("f32[]", "f32[]", "", R"(
    %v = load %in
    %s = sign %v
    store %s, %out)")),
                        "can't generate code for sign"));
  EXPECT_TRUE(FailsWith(
      CompileScheduled("func @main(%x: f32[2]) -> (y) {\n return %x\n }"),
      "must end with plan-buffers"));
}

}  // namespace
}  // namespace graft
