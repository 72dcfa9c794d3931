// Legal programs at the edges of what fusion, bounds checks and schedules
// assume.

#include <cmath>
#include <string>

#include "absl/strings/str_replace.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/tensor_ops.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using enum ElementType;
using Doubles = std::vector<double>;

class HazardsTest : public BackendTest {
 protected:
  static absl::StatusOr<Tensors> Run(absl::string_view text,
                                     const Tensors& inputs) {
    GRAFT_ASSIGN_OR_RETURN(Module module, ParseText(text));
    GRAFT_ASSIGN_OR_RETURN(const Executable executable,
                           Compile(std::move(module), options()));
    return Call(executable, inputs);
  }

  static void ExpectInterpretersResults(absl::string_view text,
                                        const Tensors& inputs) {
    ASSERT_OK_AND_ASSIGN(const Module module, ParseText(text));
    ASSERT_OK_AND_ASSIGN(const Tensors expected, Interpret(module, inputs));
    ASSERT_OK_AND_ASSIGN(const Tensors actual, Run(text, inputs));
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(TensorsMatch(actual[i], expected[i]));
  }

  // Stores ones in M zeros, from a loop with those attributes, at that index.
  static absl::StatusOr<Tensors> Mark(absl::string_view loop,
                                      absl::string_view at, int64_t m,
                                      const Tensor& k) {
    return Run(absl::StrReplaceAll(
                   R"(
      func @main(%x: i32[M], %k: TYPE) -> (y) {
        bind_index %k {variable = k}
        %y = loop %x {LOOP, outputs = 1} (%p: buffer<i32[M]>) {
          %one = constant {value = i32[] 1}
          store %one, %p {at = [AT]}
          return
        }
        return %y
      })",
                   {{"LOOP", loop}, {"AT", at}, {"TYPE", k.type().ToString()}}),
               {*Tensor::Zeros(kI32, {m}), k});
  }
};
GRAFT_TEST_ON_BACKENDS(HazardsTest, Backend::kCpu, Backend::kCuda);

TEST_P(HazardsTest, SiblingLoopsMayReuseNames) {
  ExpectInterpretersResults(R"(
    func @main(%x: i32[N, C]) -> (a, b) {
      %a, %b = loop %x, %x, %x {variables = [i in 0..N], iterators = [parallel], inputs = 1, outputs = 2} (%in: buffer<i32[N, C]>, %p: buffer<i32[N, C]>, %q: buffer<i32[N, C]>) {
        loop {variables = [j in 0..C], iterators = [parallel]} () {
          %0 = load %in {at = [i, j]}
          %1 = add %0, %0
          store %1, %p {at = [i, j]}
          return
        }
        loop {variables = [j in 1..C], iterators = [reduction]} () {
          %2 = load %q {at = [i, j - 1]}
          %3 = load %q {at = [i, j]}
          %4 = add %2, %3
          store %4, %q {at = [i, j]}
          return
        }
        return
      }
      return %a, %b
    })",
                            {RandomTensor(kI32, {2, 40}, 1)});

  const std::string sum =
      R"( = loop %zero {variables = [j in 0..C], iterators = [reduction]} () {
          %0 = load %in {at = [ROW, j]}
          bind_index %0 {variable = v}
          %1 = load %in {at = [0, mod(v, 7)]}
          %2 = divide %1, %three
          return %2
        } (%a: i32[], %b: i32[]) {
          %3 = add %a, %b
          return %3
        })";
  ExpectInterpretersResults(
      absl::StrCat(R"(
    func @main(%x: i32[2, C], %o: i32[2]) -> (y) {
      %y = loop %x, %o {inputs = 1, outputs = 1} (%in: buffer<i32[2, C]>, %out: buffer<i32[2]>) {
        %zero = constant {value = i32[] 0}
        %three = constant {value = i32[] 3}
        %s)",
                   absl::StrReplaceAll(sum, {{"ROW", "0"}}), "\n%t",
                   absl::StrReplaceAll(sum, {{"ROW", "1"}}), R"(
        store %s, %out {at = [0]}
        store %t, %out {at = [1]}
        return
      }
      return %y
    })"),
      {RandomTensor(kI32, {2, 40}, 1), RandomTensor(kI32, {2}, 1)});
}

TEST_P(HazardsTest, CountingTripsDoesNotWrap) {
  const Tensor k = Tensor::IntegerScalar(kI64, 0);
  ASSERT_OK_AND_ASSIGN(
      const Tensors y,
      Mark("variables = [i in 0..M], steps = [9223372036854775807], "
           "iterators = [reduction]",
           "i", 3, k));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{1, 0, 0}));
  // It is empty, so any access in it can be proved to be in bounds.
  EXPECT_TRUE(FailsWith(
      Mark("variables = [i in 1500000000000000000*M..0-1500000000000000000*M], "
           "iterators = [reduction]",
           "i", 4, k),
      "may overflow"));
}

TEST_P(HazardsTest, AnIndexThatOverflowsInAScheduleIsAPlainError) {
  const absl::Status status =
      Run(R"(
    func @main(%x: i32[5], %z: i8[N]) -> (y) {
      %fill = constant {value = i32[] 7}
      %y = reindex %x, %fill {variables = [i in 0..N], at = [min(i*i*i*i*i*i*i*i*i, 4)]}
      return %y
    })",
          {RandomTensor(kI32, {5}, 1), RandomTensor(kI8, {3}, 1)})
          .status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  EXPECT_TRUE(FailsWith(status, "overflows 64 bits"));
}

TEST_P(HazardsTest, ASumOverSeveralShortDimensionsIsBlocked) {
  ASSERT_OK_AND_ASSIGN(const Tensors y,
                       Run(R"(
    func @main(%x: f32[400]) -> (copy, sum) {
      %zero = constant {value = f32[] 0.0}
      %copy, %sum = loop %x, %zero {variables = [i in 0..400, j in 0..100], iterators = [reduction, reduction], outputs = 1} (%p: buffer<f32[400]>) {
        %term = load %p {at = [i]}
        store %term, %p {at = [j]}
        return %term
      } (%a: f32[], %b: f32[]) {
        %0 = add %a, %b
        return %0
      }
      return %copy, %sum
    })",
                           {MakeTensor(kF32, {400}, Doubles(400, 4097))}));
  // In a row, each term past the 4,096th would lose its 1.
  EXPECT_NEAR(y[1].GetReal(0), 4097 * 40000, 4000);
}

TEST_P(HazardsTest, ExtremeRunTimeValuesDoNotWrap) {
  const Tensor most = Tensor::RealScalar(kI64, 1e30);
  const Tensor least = Tensor::RealScalar(kI64, -1e30);
  ASSERT_OK_AND_ASSIGN(
      Tensors y,
      Mark("variables = [i in 0..M], steps = [k], iterators = [parallel]", "i",
           3, most));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{1, 0, 0}));
  const char* const up_to_k =
      "variables = [i in 1..min(k, M)], iterators = [reduction]";
  ASSERT_OK_AND_ASSIGN(y, Mark(up_to_k, "i", 3, least));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{0, 0, 0}));
  ASSERT_OK_AND_ASSIGN(y,
                       Mark(up_to_k, "i", 3, Tensor::RealScalar(kU64, 1e30)));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{0, 1, 1}));

  const char* const once = "variables = [i in 0..1], iterators = [reduction]";
  const char* const square = "min(max(k, 0)*max(k, 0), 4)";
  EXPECT_TRUE(
      FailsWith(Mark(once, square, 5, Tensor::IntegerScalar(kI64, 3037000500)),
                "overflows"));
  ASSERT_OK_AND_ASSIGN(
      y, Mark(once, square, 5, Tensor::IntegerScalar(kI64, 1000)));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{0, 0, 0, 0, 1}));
}

TEST_P(HazardsTest, AFailedCheckInABoundProtectsTheBody) {
  EXPECT_TRUE(FailsWith(
      Mark("variables = [i in 0..mod(k, M) + 1], iterators = [reduction]", "i",
           0, Tensor::IntegerScalar(kI32, 3)),
      "divisor"));
}

TEST_P(HazardsTest, AConditionDoesNotVouchForItsOwnDivisor) {
  EXPECT_TRUE(FailsWith(
      Mark("variables = [i in 0..1], iterators = [reduction]",
           "mod(k, M)], where = [mod(k, M)", 0, Tensor::IntegerScalar(kI32, 3)),
      "divisor"));
}

TEST_P(HazardsTest, AnIndexThatWouldWrapIsNotTakenToBeInBounds) {
  const char* const all = "variables = [i in 0..M], iterators = [reduction]";
  const Tensor large = Tensor::IntegerScalar(kI64, 10'000'000'000'000);
  for (const char* at :
       {"min(1000*max(1000*k + 1, 0), M - 1)", "min(max(k, 0)*i*i, M - 1)",
        "min(i*i*i*i*i*i, M - 1)"}) {
    EXPECT_TRUE(FailsWith(Mark(all, at, 2001, large), "overflow")) << at;
  }
  ASSERT_OK_AND_ASSIGN(const Tensors y,
                       Mark(all, "min(i*i*i*i*i*i, M - 1)", 4, large));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{1, 1, 0, 1}));
}

TEST_P(HazardsTest, AReindexStaysInsideItsOperand) {
  const auto read = [](absl::string_view at, int64_t m, int64_t n) {
    return Run(absl::StrReplaceAll(R"(
      func @main(%x: i32[M], %n: i32[N]) -> (y) {
        %fill = constant {value = i32[] 7}
        %y = reindex %x, %fill {variables = [i in 0..N], at = [AT]}
        return %y
      })",
                                   {{"AT", at}}),
               {*Tensor::Zeros(kI32, {m}), *Tensor::Zeros(kI32, {n})});
  };
  ASSERT_OK_AND_ASSIGN(const Tensors y, read("mod(i, M)", 0, 3));
  EXPECT_EQ(ValuesOf(y[0]), (Doubles{7, 7, 7}));
  EXPECT_TRUE(FailsWith(read("min(N*N*N*N*N*N, 4)", 5, 2001), "overflow"));
}

TEST_P(HazardsTest, AValueThatIsOverwrittenIsNotScattered) {
  ExpectInterpretersResults(R"(
    func @main() -> (y) {
      %out = alloc : buffer<i32[40]>
      %t = alloc {uninitialized = true} : buffer<i32[20]>
      loop %t {variables = [i in 0..20], iterators = [parallel], outputs = 1} (%p: buffer<i32[20]>) {
        %a = index_value {value = i} : i32[]
        store %a, %p {at = [i]}
        %b = index_value {value = i + 20} : i32[]
        store %b, %p {at = [i]}
        return
      }
      loop %t, %out {variables = [i in 0..20], iterators = [parallel], inputs = 1, outputs = 1} (%p: buffer<i32[20]>, %q: buffer<i32[40]>) {
        %a = load %p {at = [i]}
        bind_index %a {variable = a}
        store %a, %q {at = [mod(a, 40)]}
        return
      }
      %y = to_tensor %out
      return %y
    })",
                            {});
}

TEST_P(HazardsTest, ALoopMayReadAnOutputThatItDoesNotWrite) {
  ExpectInterpretersResults(R"(
    func @main(%x: i32[20]) -> (y) {
      %c = copy %x
      %t = alloc {uninitialized = true} : buffer<i32[20]>
      loop %t, %c {variables = [i in 0..20], iterators = [parallel], outputs = 2} (%p: buffer<i32[20]>, %q: buffer<i32[20]>) {
        %a = load %q {at = [i]}
        store %a, %p {at = [i]}
        return
      }
      %y = loop %t, %x {variables = [i in 0..20], iterators = [reduction], inputs = 1, outputs = 1} (%p: buffer<i32[20]>, %q: buffer<i32[20]>) {
        %a = load %p {at = [i]}
        store %a, %q {at = [19 - i]}
        return
      }
      return %y
    })",
                            {RandomTensor(kI32, {20}, 1)});
}

TEST_P(HazardsTest, TwoNegativeExtentsMakeNoIterations) {
  const Tensor one = RandomTensor(kI32, {1}, 1);
  ExpectInterpretersResults(R"(
    func @main(%x: i32[N], %m: i32[M]) -> (y) {
      %s = iota {iota_dimension = 0} : i32[(N - 5)*(M - 5)]
      %y = repeat %s {count = N} (%v: i32[(N - 5)*(M - 5)]) {
        %w = loop %x, %v {variables = [i in 0..N - 5, j in 0..M - 5], iterators = [parallel, parallel], inputs = 1, outputs = 1} (%in: buffer<i32[N]>, %p: buffer<i32[(N - 5)*(M - 5)]>) {
          %e = load %in {at = [i]}
          store %e, %p {at = [i*(M - 5) + j]}
          return
        }
        return %w
      }
      return %y
    })",
                            {one, one});
}

TEST_P(HazardsTest, AnEmptyLoopIsNotUnrolledTripByTrip) {
  ASSERT_OK_AND_ASSIGN(const Tensors y, Run(R"(
    func @main(%x: i32[], %n: i32[N]) -> (y) {
      %y = repeat %x {count = N} (%v: i32[]) {
        %w = loop %v {variables = [i in 0..1000000000000, j in 0..0], iterators = [reduction, reduction]} (%a: i32[]) {
          %b = add %a, %a
          return %b
        }
        %u = add %w, %w
        return %u
      }
      return %y
    })",
                                            {Tensor::IntegerScalar(kI32, 1),
                                             *Tensor::Zeros(kI32, {3})}));
  EXPECT_EQ(y[0].GetInteger(0), 8);
}

TEST_P(HazardsTest, AnIndexLoadDoesNotEscapeAnEmptyLoop) {
  ExpectInterpretersResults(
      R"(
    func @main(%x: f32[5], %k: i32[M], %w: f32[N]) -> (y) {
      %b = broadcast_in_dim %k {broadcast_dimensions = [0]} : i32[M, N]
      %zero = constant {value = f32[] 0.0}
      %g = reindex %x, %zero, %b {variables = [i in 0..M, j in 0..N, v in 0..5], at = [v]}
      %r = reshape %g : f32[M*N]
      %s = slice %r {start_indices = [0], limit_indices = [N]}
      %m = multiply %s, %w
      %y = reduce %m, %zero {dimensions = [0]} (%a: f32[], %d: f32[]) {
        %0 = add %a, %d
        return %0
      }
      return %y
    })",
      {RandomTensor(kF32, {5}, 1), Tensor().Reinterpret(kI32, {0}), Tensor()});
}

TEST_P(HazardsTest, ALoadDoesNotEscapeAnEmptyLoop) {
  ExpectInterpretersResults(R"(
    func @main(%x: f32[M, 1], %w: f32[N]) -> (y) {
      %b = broadcast_in_dim %x {broadcast_dimensions = [0, 1]} : f32[M, N]
      %r = reshape %b : f32[M*N]
      %s = slice %r {start_indices = [0], limit_indices = [N]}
      %m = multiply %s, %w
      %zero = constant {value = f32[] 0.0}
      %y = reduce %m, %zero {dimensions = [0]} (%a: f32[], %d: f32[]) {
        %0 = add %a, %d
        return %0
      }
      return %y
    })",
                            {Tensor().Reinterpret(kF32, {0, 1}), Tensor()});
}

TEST_P(HazardsTest, ACombinerMayUseAnOuterVariable) {
  ExpectInterpretersResults(
      R"(
    func @main(%x: i32[N, C], %o: i32[N]) -> (y) {
      %y = loop %x, %o {variables = [i in 1..N], iterators = [parallel], inputs = 1, outputs = 1} (%in: buffer<i32[N, C]>, %out: buffer<i32[N]>) {
        %zero = constant {value = i32[] 0}
        %s = loop %zero {variables = [j in 0..C], iterators = [reduction]} () {
          %0 = load %in {at = [i, j]}
          return %0
        } (%a: i32[], %b: i32[]) {
          %bonus = index_value {value = i} : i32[]
          %1 = add %a, %b
          %2 = add %1, %bonus
          return %2
        }
        store %s, %out {at = [i]}
        return
      }
      return %y
    })",
      {RandomTensor(kI32, {4, 50}, 1), RandomTensor(kI32, {4}, 1)});
}

TEST_P(HazardsTest, ANegativeSizeFailsTheCall) {
  EXPECT_TRUE(
      FailsWith(Run(R"(
    func @main(%x: i32[N], %w: i32[8]) -> (y) {
      %i = iota {iota_dimension = 0} : i32[N - 5]
      %y = concatenate %i, %w {dimension = 0}
      return %y
    })",
                    {RandomTensor(kI32, {2}, 1), RandomTensor(kI32, {8}, 1)}),
                "a size is negative"));
}

TEST_P(HazardsTest, LocalMemoryIsFixedAndBounded) {
  for (const char* size : {"10000", "min(N, 8)"}) {
    const std::string alloc =
        absl::StrCat(" = alloc : buffer<i32[", size,
                     "]>\n%v = load %a {at = [0]}\nstore %v, %p {at = [0]}\n");
    const std::string body =
        absl::StrCat("%a", alloc,
                     absl::StrReplaceAll(absl::StrCat("%a", alloc),
                                         {{"%a", "%b"}, {"%v", "%w"}}));
    EXPECT_TRUE(
        FailsWith(Run(absl::StrCat("func @main(%x: i32[N]) -> (y) {\n%y = loop "
                                   "%x {outputs = 1} (%p: buffer<i32[N]>) {\n",
                                   body, "return\n}\nreturn %y\n}"),
                      {RandomTensor(kI32, {2}, 1)}),
                  "must have fixed sizes"));
  }
}

TEST_P(HazardsTest, LongChainsOfDataMovementCompile) {
  ASSERT_OK_AND_ASSIGN(
      const Module module,
      BuildProgram({"i32[6, 35]"},
                   [](Builder&, const std::vector<Value>& inputs) {
                     Value x = inputs[0];
                     for (int i = 0; i < 14; ++i)
                       x = Reshape(Transpose(x, {1, 0}),
                                   {10 + i % 2 * 4, i % 2 == 0 ? 21 : 15});
                     for (int i = 0; i < 40; ++i)
                       x = Concatenate({-x, Reshape(inputs[0], {14, 15})}, 0);
                     return std::vector{x};
                   }));
  ExpectInterpretersResults(PrintText(module),
                            {RandomTensor(kI32, {6, 35}, 1)});
}

TEST_P(HazardsTest, AReductionThatDoesNotCommuteKeepsItsOrder) {
  const auto program = [](Builder& b, const std::vector<Value>& x) {
    const Value zero = b.Constant(ElementType::kI32, 0);
    const Value positions = b.Iota({ElementType::kI32, x[0].shape()}, 0);
    const Value last_nonzero =
        Reduce({positions % 1000}, {zero}, {0}, [](absl::Span<const Value> v) {
          return std::vector{Select(Ne(v[1], 0), v[1], v[0])};
        })[0];
    // As JAX writes argmax.
    const Value first_nan = Reduce(
        {x[0], positions}, {b.Constant(ElementType::kF32, -1), zero}, {0},
        [](absl::Span<const Value> v) {
          const Value wins = Gt(v[0], v[2]) | Ne(v[0], v[0]);
          return std::vector{
              Select(wins, v[0], v[2]),
              Select(wins | (Eq(v[0], v[2]) & Lt(v[1], v[3])), v[1], v[3])};
        })[1];
    return std::vector{last_nonzero, first_nan};
  };
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileProgram({"f32[N]"}, program, options()));
  for (const int64_t size : {100, 40'700}) {
    std::vector<double> values(size);
    for (int64_t i = 13; i < size; i += 17) values[i] = std::nan("");
    ASSERT_OK_AND_ASSIGN(
        const auto y,
        Call(executable, {MakeTensor(ElementType::kF32, {size}, values)}));
    EXPECT_EQ(y[0].GetInteger(0), (size - 1) % 1000);
    EXPECT_EQ(y[1].GetInteger(0), 13);
  }
}

}  // namespace
}  // namespace graft
