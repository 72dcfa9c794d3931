#include "graft/ir/formats/json.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/interpreter/interpreter.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

// The nodes are on line 6, and one of them is named r.
std::string Graph(absl::string_view nodes, absl::string_view more = "") {
  return absl::Substitute(R"({"graft": 1, "inputs": [
    {"name": "x", "type": "f32[N, 3]", "value": [[1, 2, 3], [4, 5, 6]]},
    {"name": "u", "type": "f32[*]", "value": [[[1], [2]], [[3], [4]]]},
    {"name": "k", "type": "i32[]", "value": 2}],
    "nodes": [
    $0],
    $1 "outputs": ["r"]})",
                          nodes, more);
}

absl::StatusOr<std::vector<Tensor>> RunOnDefaults(const Module& module) {
  std::vector<Tensor> inputs;
  for (const auto& entry : module.main().defaults()) {
    inputs.push_back(entry.second);
  }
  return Interpret(module, inputs);
}

void ExpectRoundTrips(const Module& module) {
  const std::string text = PrintText(module);
  ASSERT_OK_AND_ASSIGN(const Module from_text, ParseText(text));
  EXPECT_EQ(PrintText(from_text), text);
  ASSERT_OK_AND_ASSIGN(const std::string json, PrintJson(module));
  ASSERT_OK_AND_ASSIGN(const Module from_json, ParseJson(json));
  EXPECT_EQ(PrintText(from_json), text);
}

struct Case {
  const char* nodes;
  const char* type;
  std::vector<double> values;
  const char* more = "";
};

// clang-format off
const Case kCases[] = {
    // Numbers, lists and index expressions as arguments.
    {R"({"name": "r", "op": "subtract", "args": [10, "x"]})", "f32[N, 3]", {9, 8, 7, 6, 5, 4}},
    {R"({"name": "r", "op": "minimum", "args": ["x", "0x40000000"]})", "f32[N, 3]", {1, 2, 2, 2, 2, 2}},
    {R"({"name": "r", "op": "add", "args": ["x", [10, 20, 30]]})", "f32[N, 3]", {11, 22, 33, 14, 25, 36}},
    {R"({"name": "r", "op": "multiply", "args": [[[1], [2]], [1, 10]], "type": "u8[2, 2]"})", "u8[2, 2]", {1, 10, 2, 20}},
    {R"({"name": "r", "op": "multiply", "args": ["k", "3*N + k"]})", "i32[]", {16}},
    {R"({"name": "r", "op": "divide", "args": ["x", "N"]})", "f32[N, 3]", {0.5, 1, 1.5, 2, 2.5, 3}},
    {R"({"name": "c", "op": "compare", "args": ["x", 2.5], "attrs": {"comparison_direction": "LT"}},
        {"name": "r", "op": "select", "args": ["c", "-inf", 0]})", "f32[N, 3]", {-HUGE_VAL, -HUGE_VAL, 0, 0, 0, 0}},
    {R"({"name": "r", "op": "pad", "args": ["x", 9], "attrs": {"edge_padding_low": [0, 1], "edge_padding_high": ["1 - N", 0]}})", "f32[1, 4]", {9, 1, 2, 3}},
    // Types that are partly left open.
    {R"({"name": "r", "op": "convert", "args": ["x"], "type": "i8[*]"})", "i8[N, 3]", {1, 2, 3, 4, 5, 6}},
    {R"({"name": "r", "op": "negate", "args": ["x"], "type": "f32[?, 3]"})", "f32[N, 3]", {-1, -2, -3, -4, -5, -6}},
    // Constants.
    {R"({"name": "r", "op": "constant", "attrs": {"value": 7}, "type": "i32[N, 2]"})", "i32[N, 2]", {7, 7, 7, 7}},
    {R"({"name": "r", "op": "constant", "attrs": {"value": [[1, 2]]}, "type": "f64[*]"})", "f64[1, 2]", {1, 2}},
    {R"({"name": "c", "op": "constant", "attrs": {"value": [[1, 2], [3, 4]]}, "type": "c64[?]"},
        {"name": "r", "op": "imag", "args": ["c"]})", "f32[2]", {2, 4}},
    // Reductions.
    {R"({"name": "r", "op": "sum", "args": ["x"]})", "f32[]", {21}},
    {R"({"name": "r", "op": "mean", "args": ["u"]})", "f32[]", {2.5}},
    {R"({"name": "r", "op": "sum", "args": ["x"], "attrs": {"dimensions": []}})", "f32[N, 3]", {1, 2, 3, 4, 5, 6}},
    {R"({"name": "r", "op": "max", "args": ["x"], "attrs": {"dimensions": [-1], "keep_dims": true}})", "f32[N, 1]", {3, 6}},
    {R"({"name": "r", "op": "min", "args": ["x"], "attrs": {"dimensions": [0]}})", "f32[3]", {1, 2, 3}},
    {R"({"name": "r", "op": "reduce", "args": ["x", 10], "attrs": {"dimensions": [1], "combiner": "multiply"}})", "f32[N]", {60, 1200}},
    {R"({"name": ["s", "r"], "op": "reduce", "args": ["x", "x", 0, 100], "attrs": {"dimensions": [1]},
         "regions": [{"inputs": ["a", "b", "c", "d"], "outputs": ["e", "f"], "nodes": [
           {"name": "e", "op": "add", "args": ["a", "c"]}, {"name": "f", "op": "minimum", "args": ["b", "d"]}]}]})", "f32[N]", {1, 4}},
    // One matrix for a batch of right-hand sides.
    {R"({"name": "b", "op": "reshape", "args": ["x"], "type": "f32[N, 3, 1]"},
        {"name": "r", "op": "triangular_solve", "args": [[[1, 1, 0], [0, 1, 0], [0, 0, 2]], "b"],
         "attrs": {"left_side": true, "lower": false, "transpose_a": "TRANSPOSE"}})", "f32[N, 3, 1]", {1, 1, 1.5, 4, 1, 3}},
    // Loops: a step, a variable as a value, and a computed index.
    {R"({"name": "r", "op": "loop", "args": ["x", -1], "type": "f32[5]",
         "attrs": {"inputs": 1, "outputs": 1, "dimensions": [{"variable": "i", "lower": 1, "upper": 5, "step": 2, "iterator": "parallel"}]},
         "regions": [{"inputs": ["in", "out"], "nodes": [
           {"name": "column", "op": "remainder", "args": ["i", 3]},
           {"name": "v", "op": "load", "args": ["in"], "attrs": {"at": ["N - 1", "column"]}},
           {"name": "w", "op": "multiply", "args": ["v", "i"]},
           {"op": "store", "args": ["w", "out"], "attrs": {"at": ["i"]}}]}]})", "f32[5]", {-1, 5, -1, 12, -1}},
    // A run-time bound, with an accumulator and a named combiner.
    {R"({"name": "r", "op": "loop", "args": ["x", 100], "type": "f32[]",
         "attrs": {"inputs": 1, "combiner": "add", "dimensions": [{"variable": "j", "upper": "k", "iterator": "reduction"}]},
         "regions": [{"inputs": ["in"], "outputs": ["v"], "nodes": [
           {"name": "v", "op": "load", "args": ["in"], "attrs": {"at": [0, "j"]}}]}]})", "f32[]", {103}},
    // A carried value, and a variable with the name of a scalar in its bound.
    {R"({"name": "r", "op": "loop", "args": [1], "type": "i64[]",
         "attrs": {"dimensions": [{"variable": "k", "upper": "k + 1", "iterator": "reduction"}]},
         "regions": [{"inputs": ["p"], "outputs": ["q"], "nodes": [{"name": "q", "op": "multiply", "args": ["p", "k + 2"]}]}]})", "i64[]", {24}},
    // Functions and globals.
    {R"({"name": "r", "op": "call", "args": ["x", 3], "attrs": {"callee": "scale"}})", "f32[N, 3]", {3, 6, 9, 12, 15, 18},
     R"("functions": [{"name": "scale", "inputs": [{"name": "a", "type": "f32[R, C]"}, {"name": "s", "type": "f32[]"}],
                       "nodes": [{"name": "b", "op": "multiply", "args": ["a", "s"]}], "outputs": ["b"]}],)"},
    {R"({"name": "r", "op": "rng_get_and_update_state", "attrs": {"delta": 1}, "type": "u64[2]"})", "u64[2]", {1, 7},
     R"("globals": [{"name": "rng_state", "type": "i128[]", "value": 18446744073709551623}],)"},
};
// clang-format on

TEST(Json, ShorthandsGiveTheRightValuesAndRoundTrip) {
  for (const Case& test : kCases) {
    SCOPED_TRACE(test.nodes);
    const auto module = ParseJson(Graph(test.nodes, test.more));
    EXPECT_OK(module);
    if (!module.ok()) continue;
    EXPECT_EQ(module->main().outputs()[0].type().ToString(), test.type);
    ExpectRoundTrips(*module);
    ASSERT_OK_AND_ASSIGN(const auto results, RunOnDefaults(*module));
    EXPECT_EQ(ValuesOf(results[0]), test.values);
  }
}

TEST(Json, ReadsAFileAsEditorsSaveIt) {
  const std::string clean = Graph(kCases[0].nodes);
  ASSERT_OK_AND_ASSIGN(const Module module, ParseJson(clean));
  ASSERT_OK_AND_ASSIGN(
      const Module saved,
      ParseJson("\xEF\xBB\xBF/* a */" +
                absl::StrReplaceAll(clean, {{"\n", " // b\r\n"}})));
  EXPECT_EQ(PrintText(saved), PrintText(module));
}

TEST(Json, NamesTheLineNodeAndCauseOfAnError) {
  // clang-format off
  const char* const kFaults[][2] = {
      {R"("op": "sqrt", "arg": ["x"])", "unknown key 'arg'; did you mean 'args'?"},
      {R"("op": "sqrt", "op": "abs")", "the key 'op' is given twice"},
      {R"("args": ["x"])", "the key 'op' is missing"},
      {R"("op": "maen", "args": ["x"])", "unknown op 'maen'; did you mean 'mean'?"},
      {R"("op": "sqrt", "args": "x")", "'args' must be a list"},
      {R"("op": "sqrt", "args": ["r"])", "unknown name 'r'"},
      {R"("op": "sqrt", "args": ["x-ray"])", "unknown name 'x-ray'"},
      {R"("op": "sqrt", "args": [null], "type": "f32[]")", "'null' is not a number"},
      {R"("op": "sqrt", "args": ["x", "x"])", "operand"},
      {R"("op": "sqrt", "args": ["x"], "type": "f32[?]")", "the result is f32[N, 3]"},
      {R"("op": "add", "args": ["x", "k"])", "i32"},
      {R"("op": "add", "args": ["k", 0.5])", "'0.5' is not a value of i32"},
      {R"("op": "add", "args": ["x", [1, 2]])", "shapes differ"},
      {R"("op": "reshape", "args": ["x"])", "type"},
      {R"("op": "reshape", "args": ["x"], "type": "f32[?]")", "name the size"},
      {R"("op": "sum", "args": ["x"], "attrs": {"keepdims": true})", "did you mean 'keep_dims'?"},
      {R"("op": "sum", "args": ["x"], "attrs": {"dimensions": [7]})", "7"},
      {R"("op": "sum", "args": ["u"], "attrs": {"dimensions": [0]})", "unranked"},
      {R"("op": "max", "args": ["x", 0])", "use add, maximum or minimum"},
      {R"("op": "reduce", "args": ["x"])", "'combiner' is missing"},
      {R"("op": "constant", "attrs": {"value": 1})", "needs a type"},
      {R"("op": "index_value", "attrs": {"value": "x + 1"}, "type": "i64[]")", "only an integer scalar"},
      {R"("op": "loop", "attrs": {"dimensions": [{"variable": "i", "upper": 3}]})", "'iterator' is missing"},
      {R"("op": "loop", "args": [0], "attrs": {"outputs": 1})", "needs the loop's 'type'"},
      {R"("op": "loop", "args": ["x"], "attrs": {"inputs": 1}, "regions": [{"inputs": ["a", "b"]}])", "takes 1 input(s), not 2"},
  };
  // clang-format on
  for (const auto& [members, cause] : kFaults) {
    const absl::Status status =
        ParseJson(Graph(absl::StrCat(R"({"name": "r", )", members, "}")),
                  "g.json")
            .status();
    EXPECT_TRUE(FailsWith(status, "g.json:6: node 'r': ")) << members;
    EXPECT_TRUE(FailsWith(status, cause)) << members;
  }
}

TEST(Json, RefusesWhatIsNotAGraph) {
  const std::string kFaults[][2] = {
      {"", "g.json:1: not valid JSON"},
      {"{\"graft\": 1,\n\"outputs\": [1,\n]}", "g.json:3: not valid JSON"},
      {R"({"graft": 1,})", "remove the comma"},
      {R"({"graft": 1 "nodes": []})", "is a comma missing"},
      {R"({"graft": NaN})", "needs double quotes"},
      {"[1]", "not a Graft graph"},
      {"{\n\"graft\": 2\n, \"new\": 1}", "g.json:2: the graph is in version 2"},
      {R"({"graft": 1})", "'outputs' is missing"},
      {R"({"graft": 1, "node": []})", "did you mean 'nodes'?"},
      {R"({"graft": 1, "inputs": [{"name": "x", "type": "f32[2]", "value": [1]}]})",
       "the data has the shape [1], but its type is f32[2]"},
      {std::string(100000, '['), "nest more than"},
  };
  for (const auto& [text, message] : kFaults) {
    EXPECT_TRUE(FailsWith(ParseJson(text, "g.json"), message));
  }
}

// Swapping tokens keeps the JSON well formed, so the damage reaches the reader.
TEST(Json, ADamagedGraphIsAnErrorOrAModuleThatRoundTrips) {
  std::mt19937 random(3);
  const char* const kTokens[] = {
      "0",     "-1",     "1e30",     "null",       "[]",
      "{}",    R"("x")", R"("k")",   R"("u")",     R"("N")",
      R"("")", "[0, 0]", R"("for")", R"("i32[]")", R"("buffer<f32[*]>")"};
  for (const Case& test : kCases) {
    for (int trial = 0; trial < 40; ++trial) {
      std::string nodes = test.nodes;
      const size_t begin = nodes.find(' ', random() % nodes.size()) + 1;
      nodes.replace(begin, nodes.find_first_of(",]}", begin) - begin,
                    kTokens[random() % std::size(kTokens)]);
      SCOPED_TRACE(nodes);
      const auto module = ParseJson(Graph(nodes, test.more), "g.json");
      if (module.ok()) {
        ExpectRoundTrips(*module);
      } else {
        EXPECT_TRUE(FailsWith(module, "g.json:"));
      }
    }
  }
}

absl::StatusOr<Module> ReadExample(const std::string& name) {
  return ReadProgram(SourcePath("data/examples/" + name));
}

absl::StatusOr<std::vector<Tensor>> RunExample(const std::string& name) {
  GRAFT_ASSIGN_OR_RETURN(const Module module, ReadExample(name + ".json"));
  return RunOnDefaults(module);
}

TEST(Examples, NeedNoDataFileAndRoundTrip) {
  for (const auto& file :
       std::filesystem::directory_iterator(SourcePath("data/examples"))) {
    if (file.path().extension() != ".json") continue;
    SCOPED_TRACE(file.path());
    ASSERT_OK_AND_ASSIGN(const Module module,
                         ReadExample(file.path().filename()));
    EXPECT_EQ(module.main().defaults().size(), module.main().inputs().size());
    ExpectRoundTrips(module);
  }
}

TEST(Examples, GiveTheRightValues) {
  const auto f32 = [](const std::vector<int64_t>& dims,
                      const std::vector<double>& values) {
    return MakeTensor(ElementType::kF32, dims, values);
  };
  const std::pair<std::string, std::vector<Tensor>> kExpected[] = {
      {"flatten_unranked", {f32({2, 3}, {11, 22, 33, 44, 55, 66})}},
      {"lower_loops", {f32({3}, {10, 100, 1000})}},
      {"lower_triangular_solve", {f32({3, 2}, {1, 2, 3, 4, 5, 6})}},
      {"lower_rng_state",
       {MakeTensor(ElementType::kU64, {2}, {0, 0x7012395}),
        MakeTensor(ElementType::kU32, {4}, {0, 0, 0, 0x701239A})}},
      {"softmax",
       {f32({3, 4}, {0.25, 0.25, 0.25, 0.25, 0.0320586, 0.0871443, 0.2368828,
                     0.6439143, 0.5, 0.5, 0, 0})}},
  };
  for (const auto& [name, expected] : kExpected) {
    ASSERT_OK_AND_ASSIGN(const auto results, RunExample(name));
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_TRUE(TensorsMatch(results[i], expected[i], 1e-6)) << name;
    }
  }
}

TEST(Examples, TheKalmanFilterSettlesAtTheRiccatiSolution) {
  ASSERT_OK_AND_ASSIGN(const auto results, RunExample("kalman_filter"));
  // The first gains are 200.25 / 201.25 and 100.5 / 201.25.
  EXPECT_NEAR(results[0].GetReal(0), 2.3 * 200.25 / 201.25, 1e-5);
  EXPECT_NEAR(results[0].GetReal(1), 2.3 * 100.5 / 201.25, 1e-5);
  EXPECT_TRUE(TensorsMatch(
      results[1], MakeTensor(ElementType::kF32, {2, 2}, {0.75, 0.5, 0.5, 1}),
      1e-5));
}

TEST(Examples, TheMonteCarloPriceIsBlackAndScholes) {
  ASSERT_OK_AND_ASSIGN(const auto results, RunExample("monte_carlo_option"));
  constexpr double kPrice = 10.450584;
  // The payoff's exact deviation is 14.72.
  const double standard_error = 14.72 / std::sqrt(100000);
  EXPECT_NEAR(results[0].GetReal(0), kPrice, 3 * standard_error);
  EXPECT_NEAR(results[1].GetReal(0), standard_error, 1e-3);
  EXPECT_NEAR(results[2].GetReal(0), kPrice, 1e-4);
}

TEST(Examples, GaussianSamplesHaveTheWantedCovariance) {
  ASSERT_OK_AND_ASSIGN(const auto results, RunExample("gaussian_samples"));
  const std::vector<double> exact = {1, 1, 0.25, 1, 4, 1, 0.25, 1, 1};
  EXPECT_EQ(ValuesOf(results[0]), exact);
  double largest = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    // The variance of a product of normals is Cii Cjj + Cij^2.
    const double standard_error = std::sqrt(
        (exact[i / 3 * 4] * exact[i % 3 * 4] + exact[i] * exact[i]) / 50000);
    const double error = std::abs(ValuesOf(results[1])[i] - exact[i]);
    EXPECT_LT(error, 4 * standard_error) << i;
    largest = std::max(largest, error);
  }
  EXPECT_NEAR(results[2].GetReal(0), largest, 1e-6);
}

}  // namespace
}  // namespace graft
