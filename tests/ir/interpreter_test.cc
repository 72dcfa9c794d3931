#include "graft/ir/interpreter/interpreter.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "graft/ir/formats/text.h"
#include "tests/support/solve_cases.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Numbers = std::vector<double>;

// Runs `body`, which starts on line 2, on x = [[1, 2, 3], [4, 5, 6]].
absl::StatusOr<Tensor> RunBody(const std::string& body) {
  GRAFT_ASSIGN_OR_RETURN(
      const Module module,
      ParseText("func @main(%x: f32[M, N]) -> (y) {" + body + "\n}", "test"));
  GRAFT_ASSIGN_OR_RETURN(
      const auto results,
      Interpret(module, {MakeTensor(kF32, {2, 3}, {1, 2, 3, 4, 5, 6})}));
  return results[0];
}

void ExpectValues(const std::string& body, const Numbers& expected) {
  ASSERT_OK_AND_ASSIGN(const Tensor y, RunBody(body));
  EXPECT_EQ(ValuesOf(y), expected) << body;
}

TEST(Interpreter, MovesData) {
  const std::pair<const char*, Numbers> cases[] = {
      {"transpose %x {permutation = [1, 0]}", {1, 4, 2, 5, 3, 6}},
      {"reverse %x {dimensions = [1]}", {3, 2, 1, 6, 5, 4}},
      {"reshape %x : f32[M*N]", {1, 2, 3, 4, 5, 6}},
      {"slice %x {start_indices = [1, 0], limit_indices = [M, N], "
       "strides = [1, 2]}",
       {4, 6}},
      {"concatenate %x, %x {dimension = 1}",
       {1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6}},
      {"broadcast_in_dim %x {broadcast_dimensions = [0, 2]} : f32[M, 2, N]",
       {1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6}},
      {"pad %x, %nine {edge_padding_low = [-1, -1], "
       "edge_padding_high = [0, 1], interior_padding = [0, 1]}",
       {9, 5, 9, 6, 9}},
      {"iota {iota_dimension = 1} : f16[M, N]", {0, 1, 2, 0, 1, 2}},
      {"get_dimension_size %x {dimension = 1}", {3}},
      {"index_value {value = 100*N} : u8[]", {44}},
      {"subtract %nine, %x", {8, 7, 6, 5, 4, 3}},
  };
  for (const auto& [op, expected] : cases) {
    ExpectValues(absl::StrCat("%nine = constant {value = 9} : f32[]\n%y = ", op,
                              "\nreturn %y"),
                 expected);
  }
}

TEST(Interpreter, CallsBindTheirOwnSizes) {
  ASSERT_OK_AND_ASSIGN(const Module module, ParseText(R"(
    func @twice(%x: f32[*t]) -> (y) {
      %y = add %x, %x
      return %y
    }
    func @main(%x: f32[*s], %y: f32[*s]) -> (z) {
      %t = call %x {callee = twice}
      %z = add %t, %y
      return %z
    })"));
  for (const std::vector<int64_t>& dims : {std::vector<int64_t>{}, {1, 1, 1}}) {
    const Tensor x = MakeTensor(kF32, dims, {2});
    ASSERT_OK_AND_ASSIGN(const auto z, Interpret(module, {x, x}));
    EXPECT_EQ(z[0], MakeTensor(kF32, dims, {6}));
  }
  EXPECT_TRUE(FailsWith(Interpret(module, {RandomTensor(kF32, {2, 3}, 0),
                                           RandomTensor(kF32, {3, 2}, 0)}),
                        "[3, 2]"));
}

// ---- Reductions.

std::string Reduction(const std::string& dimensions, const std::string& body) {
  return absl::StrCat(
      "%ten = constant {value = 10} : f32[]\n"
      "%y = reduce %x, %ten {dimensions = ",
      dimensions, "} (%a: f32[], %b: f32[]) {\n", body, "\n}\nreturn %y");
}

TEST(Interpreter, ReduceCountsItsInitialValueOnce) {
  const std::string add = "%c = add %a, %b\nreturn %c";
  ExpectValues(Reduction("[0]", add), {15, 17, 19});
  ExpectValues(Reduction("[1]", add), {16, 25});
  ExpectValues(Reduction("[1, 0]", add), {31});
  ExpectValues(Reduction("[]", add), {11, 12, 13, 14, 15, 16});
}

TEST(Interpreter, ReduceTakesAnyRegion) {
  ExpectValues(Reduction("[1]", "return %b"), {3, 6});
  ExpectValues(Reduction("[1]", "return %ten"), {10, 10});
  ExpectValues(Reduction("[1]", R"(%v = reshape %a : f32[1]
                                   %s = reshape %v : f32[]
                                   %c = multiply %s, %b
                                   return %c)"),
               {60, 1200});
}

TEST(Interpreter, ReduceOfSeveralValues) {
  ExpectValues(R"(
    %i = iota {iota_dimension = 1} : i32[M, N]
    %low = constant {value = 0} : f32[]
    %none = constant {value = -1} : i32[]
    %max, %at = reduce %x, %i, %low, %none {dimensions = [1]}
        (%a: f32[], %j: i32[], %b: f32[], %k: i32[]) {
      %keep = compare %a, %b {comparison_direction = GE}
      %c = select %keep, %a, %b
      %l = select %keep, %j, %k
      return %c, %l
    }
    return %at)",
               {2, 2});
}

// Sums N elements, both with reduce and with a loop.
void ExpectSum(const Tensor& x, double first, double expected) {
  ASSERT_OK_AND_ASSIGN(const Module module,
                       ParseText(absl::Substitute(R"(
    func @main(%x: $0[N], %first: $0[]) -> (by_reduce, by_loop) {
      %r = reduce %x, %first {dimensions = [0]} (%a: $0[], %b: $0[]) {
        %c = add %a, %b
        return %c
      }
      %l = loop %x, %first {variables = [i in 0..N], iterators = [reduction],
                            inputs = 1} (%in: buffer<$0[N]>) {
        %e = load %in {at = [i]}
        return %e
      } (%p: $0[], %q: $0[]) {
        %s = add %p, %q
        return %s
      }
      return %r, %l
    })",
                                                  NameOf(x.element()))));
  ASSERT_OK_AND_ASSIGN(
      const auto sums,
      Interpret(module, {x, Tensor::RealScalar(x.element(), first)}));
  for (const Tensor& sum : sums) {
    EXPECT_EQ(sum, Tensor::RealScalar(x.element(), expected));
  }
}

TEST(Interpreter, SumsAreAccurate) {
  // In order, each of these ones would be rounded away.
  ExpectSum(MakeTensor(kF32, {1000}, Numbers(1000, 1)), 0x1p24, 0x1p24 + 1000);
  // So would these, even pairwise, in f16.
  ExpectSum(MakeTensor(kF16, {4}, {2048, 1, 2048, 1}), 1, 4100);
  ExpectSum(MakeTensor(kBF16, {4096}, Numbers(4096, 1)), 0, 4096);
  ExpectSum(MakeTensor(kI8, {0}, {}), 7, 7);
}

// ---- Buffers and loops.

TEST(Interpreter, ViewsAliasAndCopiesDoNot) {
  ExpectValues(R"(
    %b = copy %x
    %bits = view %b : buffer<u32[2]>
    %eight = constant {value = 1090519040} : u32[]
    store %eight, %bits {at = [1]}
    %t = to_tensor %b
    %y = subtract %t, %x
    return %y)",
               {0, 6, 0, 0, 0, 0});
}

TEST(Interpreter, LoopsOnTensorsKeepUnwrittenElements) {
  ExpectValues(R"(
    %y = loop %x, %x {variables = [k in 0..M, j in 0..N], steps = [1, 2],
                      iterators = [reduction, parallel], inputs = 1, outputs = 1}
        (%in: buffer<f32[M, N]>, %out: buffer<f32[M, N]>) {
      %a = load %in {at = [k, j]}
      %b = load %out {at = [0, j]}
      %c = add %a, %b
      store %c, %out {at = [0, j]}
      return
    }
    return %y)",
               {6, 2, 12, 4, 5, 6});
}

TEST(Interpreter, ForCarriesValuesInOrder) {
  ExpectValues(R"(
    %zero = constant {value = 0} : i32[]
    %seven = constant {value = 7} : i32[]
    bind_index %seven {variable = end}
    %y = for %zero {variables = [i in 0..end], steps = [3]} (%sum: i32[]) {
      %twice = add %sum, %sum
      %i = index_value {value = i + 1} : i32[]
      %next = add %twice, %i
      return %next
    }
    return %y)",
               {19});
}

TEST(Interpreter, RunsScheduledCode) {
  ExpectValues(R"(
    %in = to_buffer %x
    %out = alloc : buffer<f32[2, 4]>
    kernel {group_size = 2} () {
      %parts = alloc {uninitialized = true, space = register} : buffer<f32[2]>
      parallel {variables = [t in 0..2], tags = [thread]} () {
        %row = load %in {lane = l in 0..4, at = [t, l], where = [N - 1 - l]}
        %last = extract_lane %row {position = 2}
        store %last, %parts {at = [t]}
        when {where = [t - 1]} () {
          %i = index_value {lane = p in 0..4, value = 10*p} : i32[4]
          %tens = convert %i : f32[4]
          %mixed = shuffle %row, %tens {lanes = [3, 0, 7, 1]}
          store %mixed, %out {lane = q in 0..4, at = [1, q]}
          return
        }
        return
      }
      barrier
      %sum = group_reduce %parts (%a: f32[], %b: f32[]) {
        %c = add %a, %b
        return %c
      }
      parallel {variables = [u in 0..2], tags = [thread]} () {
        store %sum, %out {lane = r in 0..4, at = [0, r], where = [r - 2]}
        return
      }
      return
    }
    %y = to_tensor %out
    return %y)",
               {0, 0, 9, 9, 0, 4, 30, 5});
}

TEST(Interpreter, SolvesAllKinds) {
  for (const SolveCase& solve : AllSolveCases({2}, 5, 3)) {
    ASSERT_OK_AND_ASSIGN(const Module module, SolveProgram(solve));
    ASSERT_OK_AND_ASSIGN(const auto x, Interpret(module, {solve.a, solve.b}));
    EXPECT_TRUE(solve.IsSolvedBy(x[0]));
  }
}

// ---- Faults.

// Runs `ops`, from line 6, for each i and j that index x.
absl::StatusOr<Tensor> RunInParallel(const std::string& ops) {
  return RunBody(R"(
    %b = copy %x
    %fresh = alloc {uninitialized = true} : buffer<f32[M, N]>
    %one = constant {value = 1} : f32[]
    parallel {variables = [i in 0..M, j in 0..N]} () {
    )" + ops + "\nreturn\n}\nreturn %x");
}

TEST(Interpreter, ReportsFaultsWhereTheyHappen) {
  const std::pair<const char*, const char*> cases[] = {
      {"%v = load %b {at = [0, j + 1]}", "[0, 3] is out of bounds"},
      {"store %one, %b {at = [i - 1, j]}", "[-1, 0] is out of bounds"},
      {"%v = load %fresh {at = [i, j]}", "used before it is written"},
      {"%v = load %fresh {at = [i, j]}\nstore %v, %b {at = [i, j]}\n"
       "%copied = load %b {at = [i, j]}",
       "used before it is written"},
      {"store %one, %b {at = [0, j]}", "another writes"},
      {"store %one, %b {at = [i, 0]}", "another writes"},
      {"store %one, %b {at = [i, j]}\n%v = load %b {at = [0, 0]}",
       "another reads"},
      {"%v = load %b {at = [1, 2]}\nstore %one, %b {at = [i, j]}",
       "another reads"},
      {"for {variables = [k in 0..0], steps = [N - 3]} () {\nreturn\n}",
       "must be positive"},
      {"check {that = [1 - j], where = [i - 1], message = \"too far\"}",
       "too far"},
  };
  for (const auto& [ops, message] : cases) {
    const absl::StatusOr<Tensor> result = RunInParallel(ops);
    EXPECT_TRUE(FailsWith(result, message));
    // The last op is at fault.
    const std::string before =
        std::string(ops).substr(0, std::string(ops).find("()"));
    const auto line = 6 + std::count(before.begin(), before.end(), '\n');
    EXPECT_TRUE(FailsWith(result, absl::StrCat("test:", line, ":")));
  }
}

TEST(Interpreter, AllowsSharedReadsAndPrivateWrites) {
  EXPECT_OK(RunInParallel(R"(
    %shared = load %b {at = [0, 0]}
    %own = alloc {uninitialized = true} : buffer<f32[]>
    store %shared, %own
    store %one, %fresh {at = [i, j]}
    %again = load %fresh {at = [i, j]}
    store %again, %fresh {at = [i, j]}
    check {that = [-1], where = [i - M], message = unreached})"));
}

TEST(Interpreter, OutputsMustBeWrittenWhole) {
  const auto fill = [](const std::string& count) {
    return RunBody(R"(
      %b = alloc {uninitialized = true} : buffer<f32[N]>
      %t = to_tensor %b
      %y = loop %t {variables = [i in 0..)" +
                   count + R"(], outputs = 1,
                    iterators = [parallel]} (%out: buffer<f32[N]>) {
        %one = constant {value = 1} : f32[]
        store %one, %out {at = [i]}
        return
      }
      return %y)");
  };
  EXPECT_OK(fill("N"));
  EXPECT_TRUE(FailsWith(fill("2"), "element [2] of f32[3] is used before"));
}

TEST(Interpreter, EvaluateKnowsOnlyConstantsFromOutside) {
  for (const std::string outer : {"ten", "input"}) {
    ASSERT_OK_AND_ASSIGN(const Module module, ParseText(R"(
      func @main(%x: f32[1], %first: f32[], %input: f32[]) -> (y) {
        %ten = constant {value = 10} : f32[]
        %y = reduce %x, %first {dimensions = [0]} (%a: f32[], %b: f32[]) {
          return %)" + outer + "\n}\nreturn %y\n}"));
    const auto y =
        Evaluate(*module.main().outputs()[0].op(),
                 {MakeTensor(kF32, {1}, {1}), MakeTensor(kF32, {}, {2})});
    ASSERT_EQ(y.ok(), outer == "ten");
    if (y.ok()) {
      EXPECT_EQ(ValuesOf(y->front()), Numbers{10});
    }
  }
}

}  // namespace
}  // namespace graft
