// The text form, and the other writers on the same modules.

#include "graft/ir/formats/text.h"

#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "graft/ir/formats/dot.h"
#include "graft/ir/formats/json.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

// Each is exactly as the printer prints it.
const char* const kModules[] = {
    R"(global @rng_state = i128[] 117515157
func @main(%x: f32[N, C], %y: f32[*s], %k: f32[2] = [1.0, 2.5]) -> (out, "any text") {
  require N == C "the matrix is \"square\" // really"
  require 3 <= N ""
  require [*s] == [2, N] "two rows"
  %zero = constant {value = f32[] 0.0} : f32[]
  %m = reduce %x, %zero {dimensions = [1]} : f32[N] (%a: f32[], %b: f32[]) {
    %0 = add %a, %b : f32[]
    return %0
  }
  %r = loop %x, %m {variables = [i in 0..N, j in 0..C], iterators = [parallel, reduction], inputs = 1, outputs = 1} : f32[N] (%in: buffer<f32[N, C]>, %o: buffer<f32[N]>) {
    %v = load %in {at = [i, j]} : f32[]
    store %v, %o {at = [i]}
    return
  }
  return %m, %r
}
)",
    // Odd names, and defaults whose data gives the shape.
    R"(func @"two words"(%"a b\n": f32[N, 2] = [[1.0, -0.0]], %größe: c64[*s] = [(1.0, nan), (-inf, 2.0)], %"0": i8[M, 3] = i8[0, 3] []) -> ("", b) {
  %0 = negate %"a b\n" : f32[N, 2]
  return %0, %größe
}
)",
    // A callee that follows its caller.
    R"(func @main(%x: f32[N]) -> (a, b) {
  %p, %q = call %x {callee = "pair.1"} : f32[N], f32[N]
  return %p, %q
}
func @"pair.1"(%x: f32[M]) -> (first, second) {
  return %x, %x
}
)",
    // Accumulators, two regions, steps and run-time indices.
    R"(func @main(%x: i32[N], %n: i32[]) -> (total) {
  bind_index %n {variable = k}
  %zero = constant {value = i32[] 0} : i32[]
  %total = loop %x, %zero {variables = [i in 1..k], steps = [2], iterators = [reduction], inputs = 1} : i32[] (%in: buffer<i32[N]>) {
    %i = load %in {at = [floordiv(i, 2)]} : i32[]
    return %i
  } (%a: i32[], %b: i32[]) {
    %0 = add %a, %b : i32[]
    return %0
  }
  return %total
}
)",
    // Scheduled code.
    R"(func @main(%x: f32[N]) -> (y) {
  %in = to_buffer %x : buffer<f32[N]>
  %out = alloc {uninitialized = true} : buffer<f32[N]>
  when {where = [N - 1]} () {
    kernel {work = 3*N, schedule = "split 16"} () {
      parallel {variables = [b in 0..N], tags = [block]} () {
        %0 = load %in {lane = l in 0..16, at = [l], where = [N - 16]} : f32[16]
        %1 = extract_lane %0 {position = 0} : f32[]
        %2 = for %1 {variables = [i in 0..2], tags = [unroll]} : f32[] (%carried: f32[]) {
          return %carried
        }
        store %2, %out {at = [b]}
        return
      }
      return
    }
    return
  } () {
    return
  }
  %y = to_tensor %out : f32[N]
  return %y
}
)",
};

std::string Reprint(absl::string_view text) {
  const absl::StatusOr<Module> module = ParseText(text, "t.ir");
  return module.ok() ? PrintText(*module)
                     : std::string(module.status().message());
}

std::string InFunction(absl::string_view body) {
  return absl::StrCat("func @main(%x: f32[N], %y: f32[M]) -> (r) {\n", body,
                      "\n  return %x\n}\n");
}

TEST(Text, PrintsWhatItRead) {
  for (const char* text : kModules) EXPECT_EQ(Reprint(text), text);
}

absl::StatusOr<Module> ThroughJson(const Module& module) {
  GRAFT_ASSIGN_OR_RETURN(const std::string json, PrintJson(module));
  return ParseJson(json);
}

TEST(JsonWriter, ReadsBackToTheSameModule) {
  for (const char* text : kModules) {
    ASSERT_OK_AND_ASSIGN(const Module module, ParseText(text));
    ASSERT_OK_AND_ASSIGN(const Module read, ThroughJson(module));
    EXPECT_EQ(PrintText(read), text);
  }
}

TEST(JsonWriter, RefusesANameThatIsNotUnicode) {
  ASSERT_OK_AND_ASSIGN(const Module module,
                       ParseText(InFunction(R"(%"\xFF" = negate %x)")));
  EXPECT_TRUE(FailsWith(PrintJson(module), "can't be written as JSON"));
}

TEST(Dot, DrawsRegionsAsClustersAndEscapesNames) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseText(R"(
    func @main(%"a\"];&\\": f32[N]) -> (y) {
      %0 = subtract %"a\"];&\\", %"a\"];&\\"
      when {where = [N - 1]} () { return }
      return %0
    })"));
  EXPECT_EQ(PrintDot(module), R"(digraph {
  node [shape=box];
  subgraph cluster0 {
    label="@main";
    n1 [label="\"a\\\"];&amp;\\\\\": f32[N]", shape=ellipse];
    n2 [label="subtract\nf32[N]"];
    n3 [label="when\nwhere = [N - 1]"];
    subgraph cluster4 {
      label="when, region 0";
      n5 [label="return"];
    }
    n6 [label="y", shape=ellipse, peripheries=2];
  }
  n1 -> n2 [label=0];
  n1 -> n2 [label=1];
  n5 -> n3 [style=dashed];
  n2 -> n6;
}
)");
}

TEST(Text, IgnoresCommentsByteOrderMarksAndCarriageReturns) {
  for (const char* text : kModules) {
    EXPECT_EQ(Reprint("\xEF\xBB\xBF" +
                      absl::StrReplaceAll(text, {{"\n", " // \"{\r\n\r\n"}})),
              text);
  }
}

TEST(Text, InfersTypesAndKeepsEachRequirementOnce) {
  const std::string once = Reprint(InFunction("%s = add %x, %y"));
  EXPECT_NE(once.find("%s = add %x, %y : f32["), std::string::npos) << once;
  ASSERT_NE(once.find("require"), std::string::npos);
  EXPECT_EQ(once.find("require"), once.rfind("require"));
  EXPECT_EQ(Reprint(once), once);
}

TEST(Text, MakesNamesUnique) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseText(InFunction(R"(
    %a = negate %x
    %b = negate %a
    %x_1 = negate %b
    %c = negate %x_1)")));
  Op* op = module.main().body().front();
  op->result().set_name("x");
  op->next()->result().set_name("%0");
  op->next()->next()->next()->result().set_name("");
  const std::string text = PrintText(module);
  EXPECT_EQ(text, InFunction(R"(  %x_1 = negate %x : f32[N]
  %"%0_1" = negate %x_1 : f32[N]
  %x_1_1 = negate %"%0_1" : f32[N]
  %0 = negate %x_1_1 : f32[N])"));
  EXPECT_EQ(Reprint(text), text);
}

TEST(Text, NamelessSizesDifferFromNamedOnes) {
  ASSERT_OK_AND_ASSIGN(
      const Module module,
      ParseText("func @f(%x: f32[?, ?], %y: f32[x_size]) -> (r) "
                "{ return %x }"));
  const std::vector<Index>& dims = module.main().inputs()[0].dims();
  EXPECT_NE(dims[0], dims[1]);
  EXPECT_NE(dims[0], Index::Symbol("x_size"));
}

TEST(Text, PrintsConstantsBriefly) {
  const char* const kCases[][2] = {
      {"f32[3] [0.1, 1e20, 1.00000012]", "f32[3] [0.1, 1e+20, 1.0000001]"},
      {"f32[3] [0x7FC00001, -nan, -0]", "f32[3] [0x7FC00001, -nan, -0.0]"},
      {"f32[2] [1e-45, 1e-60]", "f32[2] [1e-45, 0.0]"},
      // Just over half way, by less than a double can hold.
      {"f32[] 1.00000005960464477539062500001", "f32[] 1.0000001"},
      {"f16[2] [0.0999756, 65504]", "f16[2] [0.1, 65500.0]"},
      {"bf16[] 3.14159", "bf16[] 3.14"},
      {"c64[2] [[1, 2], 3]", "c64[2] [(1.0, 2.0), (3.0, 0.0)]"},
      {"c64[2] (1, 2)", "c64[2] [(1.0, 2.0), (1.0, 2.0)]"},
      {"u64[2] [0xFFFFFFFFFFFFFFFF, 1e3]",
       "u64[2] [18446744073709551615, 1000]"},
      {"bool[2, 2] [1, 0, true, false]",
       "bool[2, 2] [[true, false], [true, false]]"},
      {"i8[1000, 1000] -7", "i8[1000, 1000] -7"},
      {"f32[1] base64 \"AACAPw==\"", "f32[1] [1.0]"},
  };
  for (const auto& [given, printed] : kCases) {
    EXPECT_EQ(
        Reprint(absl::StrCat("global @g = ", given, "\n", InFunction(""))),
        absl::StrCat("global @g = ", printed, "\n", Reprint(InFunction(""))));
  }
}

// Random bits are often NaNs with payloads, or subnormal.
Tensor RandomBits(ElementType element, const std::vector<int64_t>& dims,
                  std::mt19937& random) {
  Tensor tensor = *Tensor::Allocate(element, dims);
  for (uint8_t& byte : tensor.As<uint8_t>()) {
    const uint8_t choices[] = {0, 0xFF, static_cast<uint8_t>(random())};
    byte = element == ElementType::kBool ? random() % 2 : choices[random() % 3];
  }
  return tensor;
}

TEST(TextAndJson, KeepEveryBitOfAConstant) {
  std::mt19937 random(1);
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(InFunction("")));
  const std::vector<int64_t> kShapes[] = {{}, {2}, {2, 0}, {16, 8, 2}, {300}};
  for (int type = 0; type < kNumElementTypes; ++type) {
    for (const std::vector<int64_t>& dims : kShapes) {
      const auto element = static_cast<ElementType>(type);
      if (element == ElementType::kI128 && !dims.empty()) continue;
      module.globals().push_back({absl::StrCat("g", module.globals().size()),
                                  RandomBits(element, dims, random)});
    }
  }
  ASSERT_OK_AND_ASSIGN(const Module text, ParseText(PrintText(module)));
  ASSERT_OK_AND_ASSIGN(const Module read, ThroughJson(text));
  for (const Global& global : module.globals()) {
    EXPECT_TRUE(read.FindGlobal(global.name)->initial_value ==
                global.initial_value)
        << global.initial_value.type().ToString();
  }
}

TEST(Text, NamesTheLineAndCauseOfAnError) {
  const char* const kCases[][2] = {
      {"%a = negat %x", "unknown op 'negat'; did you mean 'negate'?"},
      {"%a = exp %x", "did you mean 'exponential'?"},
      {"%a = negate %b", "unknown name 'b'"},
      {"%x = negate %x", "the name 'x' is already in use"},
      {"%a, %b = negate %x", "1 result(s), but 2 name(s)"},
      {"%a = negate %x : i32[N]", "i32[N]"},
      {"%a = negate %x : f32[K]", "no input has the size 'K'"},
      {"%a = reverse %x {dimension = [0]}", "did you mean 'dimensions'?"},
      {"%a = reverse %x", "the attribute 'dimensions' is missing"},
      {"%a = reverse %x {dimensions = 0}", "'dimensions' needs a list"},
      {"%a = reverse %x {dimensions = [0], dimensions = [0]}", "given twice"},
      {"%a = compare %x, %x {comparison_direction = lt}", "one of EQ, NE"},
      {"%a = constant {value = u8[] 256}", "256 does not fit u8"},
      {"%a = constant {value = f16[] 1e6}", "1e6 does not fit f16"},
      {"%a = constant {value = i32[] 1.5}", "'1.5' is not a value of i32"},
      {"%a = constant {value = f32[3] [1, 2]}", "has the shape [2]"},
      {"%a = constant {value = f32[2, 2] [[1, 2], [3]]}", "ragged"},
      {"%a = constant {value = f32[99999999999] 0}", "broadcast a scalar"},
      {"%a = constant {value = f32[2] base64 \"AA==\"}", "takes 8 bytes"},
      {"%a = call %x {callee = main}", "calls itself"},
      {"%a = call %x {callee = mainn}", "did you mean 'main'?"},
      {"%\"a = negate %x", "no closing quote"},
      {"require N < M", "a fact such as N == M"},
      {"parallel {variables = [i in 0..N]} () { }", "the 'return' that ends"},
  };
  for (const auto& [line, cause] : kCases) {
    const absl::Status status = ParseText(InFunction(line), "t.ir").status();
    EXPECT_TRUE(FailsWith(status, "t.ir:2: ")) << line;
    EXPECT_TRUE(FailsWith(status, cause)) << line;
  }
  EXPECT_TRUE(FailsWith(ParseText(""), "no function"));
}

TEST(Text, RefusesDeepNesting) {
  std::string regions;
  for (int i = 0; i < 10000; ++i) regions += "when {where = [N]} () {\n";
  EXPECT_TRUE(FailsWith(ParseText(InFunction(regions)), "nest more than"));
  EXPECT_TRUE(FailsWith(ParseText("global @g = " + std::string(10000, '[')),
                        "nest more than"));
}

TEST(Text, DamagedTextIsAnErrorOrAModuleThatRoundTrips) {
  std::mt19937 random(2);
  for (const std::string original : kModules) {
    for (int trial = 0; trial < 200; ++trial) {
      std::string text = original;
      text.replace(random() % text.size(), random() % 4,
                   original.substr(random() % text.size(), random() % 4));
      const absl::StatusOr<Module> module = ParseText(text, "t.ir");
      if (!module.ok()) {
        EXPECT_TRUE(FailsWith(module, "t.ir")) << text;
        continue;
      }
      const std::string printed = PrintText(*module);
      EXPECT_EQ(Reprint(printed), printed);
    }
  }
}

}  // namespace
}  // namespace graft
