// while, repeat, case and if, on every backend.

#include "graft/ir/control_flow.h"

#include <random>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "graft/ir/cloner.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/target.h"
#include "tests/backends/run_program.h"
#include "tests/support/backends.h"
#include "tests/support/testing.h"

namespace graft {
namespace {

using Carried = absl::Span<const Value>;
using Numbers = std::vector<double>;
using Results = std::vector<Numbers>;

constexpr ElementType kF32 = ElementType::kF32;
constexpr ElementType kI32 = ElementType::kI32;

Tensor Floats(const Numbers& x) { return MakeVector(kF32, x); }
Tensor Int(int x) { return Tensor::IntegerScalar(kI32, x); }

Results ResultsOf(const Executable& executable,
                  const std::vector<Tensor>& inputs) {
  const absl::StatusOr<std::vector<Tensor>> outputs = Call(executable, inputs);
  EXPECT_OK(outputs);
  Results results;
  for (const Tensor& output : outputs.value_or(std::vector<Tensor>()))
    results.push_back(ValuesOf(output));
  return results;
}

// A while over i from 0 to `limit`, as JAX writes it.
Values Count(Builder& b, const Operand& limit, Values initial,
             const std::function<Values(Value, Carried)>& body) {
  initial.push_back(b.Constant(kI32, 0));
  Values last = While(
      b, initial, [&](Carried x) { return Lt(x.back(), limit); },
      [&](Carried x) {
        Values next = body(x.back(), x.first(x.size() - 1));
        next.push_back(x.back() + 1);
        return next;
      });
  last.pop_back();
  return last;
}

Value SizeOf(Value x, Builder& b) { return b.IndexValue(x.dims()[0], kI32); }

Value At(Value x, Value i, Builder& b) {
  return Reshape(b.Make({Opcode::kDynamicSlice,
                         {x, i},
                         {{"slice_sizes", std::vector<Index>{1}}}}),
                 Shape());
}

Value Set(Value x, Value i, Value element, Builder& b) {
  return b.Make({Opcode::kDynamicUpdateSlice, {x, Reshape(element, {1}), i}});
}

// Exclusive prefix sums in place. The old element is read after the update.
Values Scan(Builder& b, const Values& x) {
  const Value zero = b.Constant(kF32, 0);
  return Count(b, SizeOf(x[0], b), {x[0], zero}, [&](Value i, Carried c) {
    const Value updated = Set(c[0], i, c[1], b);
    return Values{updated, c[1] + At(c[0], i, b)};
  });
}

Values UpdateInABranch(Builder& b, const Values& x) {
  return Count(b, SizeOf(x[0], b), {x[0]}, [&](Value i, Carried c) {
    const Value element = At(c[0], i, b);
    return If(
        b, Lt(element, 0), [&] { return Values{Set(c[0], i, -element, b)}; },
        [&] { return Values{c[0]}; });
  });
}

Values Fibonacci(Builder& b, const Values& x) {
  return Count(b, SizeOf(x[0], b), {x[0], x[0]}, [](Value, Carried c) {
    return Values{c[1], c[0] + c[1]};
  });
}

class ControlFlowTest : public BackendTest {};
GRAFT_TEST_ON_ALL_BACKENDS(ControlFlowTest);

TEST_P(ControlFlowTest, AScanReadsTheOldValuesAtAnySize) {
  ASSERT_OK_AND_ASSIGN(const Executable scan,
                       CompileProgram({"f32[N]"}, Scan, options()));
  for (int call = 0; call < 3; ++call) {
    EXPECT_EQ(ResultsOf(scan, {Floats({1, 2, 3, 4, 5})}),
              (Results{{0, 1, 3, 6, 10}, {15}}));
  }
  EXPECT_EQ(ResultsOf(scan, {Floats({7, 8})}), (Results{{0, 7}, {15}}));
}

TEST_P(ControlFlowTest, ABranchInALoopUpdatesOrPassesOn) {
  ASSERT_OK_AND_ASSIGN(const Executable abs,
                       CompileProgram({"f32[N]"}, UpdateInABranch, options()));
  EXPECT_EQ(ResultsOf(abs, {Floats({-1, 2, -3, -4, 5})}),
            (Results{{1, 2, 3, 4, 5}}));
}

TEST_P(ControlFlowTest, CarriesMayRotateRepeatAndPassThrough) {
  const auto program = [](Builder& b, const Values& x) {
    Values last = Count(b, x[1], {x[0], x[0] * 2, x[0] * 3, x[0], x[0], x[0]},
                        [&](Value, Carried c) {
                          const Value twice = c[3] + c[4];
                          return Values{c[1], c[2], c[0], twice, twice, c[5]};
                        });
    last.insert(last.end(), {last[0], x[0]});
    return last;
  };
  ASSERT_OK_AND_ASSIGN(const Executable executable,
                       CompileProgram({"f32[N]", "i32[]"}, program, options()));
  for (const int trips : {0, 1, 2, 7}) {
    const auto rotated = [&](int i) { return Numbers{(trips + i) % 3 + 1.0}; };
    const Numbers doubled = {static_cast<double>(1 << trips)};
    EXPECT_EQ(ResultsOf(executable, {Floats({1}), Int(trips)}),
              (Results{rotated(0),
                       rotated(1),
                       rotated(2),
                       doubled,
                       doubled,
                       {1},
                       rotated(0),
                       {1}}));
  }
  EXPECT_EQ(ResultsOf(executable, {Floats({}), Int(3)}), Results(8));
}

TEST_P(ControlFlowTest, AShiftOfACarryDoesNotReadWhatItWrote) {
  const auto program = [](Builder& b, const Values& x) {
    return Count(b, x[1], {x[0]}, [&](Value, Carried c) {
      return Values{
          b.Make({Opcode::kDynamicUpdateSlice,
                  {c[0], Slice(c[0], {0}, {3}), b.Constant(kI32, 1)}})};
    });
  };
  ASSERT_OK_AND_ASSIGN(const Executable shift,
                       CompileProgram({"f32[4]", "i32[]"}, program, options()));
  EXPECT_EQ(ResultsOf(shift, {Floats({1, 2, 3, 4}), Int(1)}),
            (Results{{1, 1, 2, 3}}));
  EXPECT_EQ(ResultsOf(shift, {Floats({1, 2, 3, 4}), Int(2)}),
            (Results{{1, 1, 1, 2}}));
}

TEST_P(ControlFlowTest, TripsAreCountedExactly) {
  using Compare = Value (*)(const Operand&, const Operand&);
  struct Loop {
    ElementType element;
    int first;
    int step;
    Compare compare;
    int limit;
    double trips;
  };
  const std::vector<Loop> loops = {
      {kI32, 0, 3, Lt, 7, 3},
      {kI32, 0, 3, Le, 30, 11},
      {kI32, 30, -4, Gt, 1, 8},
      {kI32, 12, -1, Ge, 0, 13},
      {kI32, 5, 1, Lt, -5, 0},
      {kI32, -3, 1, Ne, 9, 12},
      // These wrap around.
      {ElementType::kI8, 0, 100, Lt, 120, 14},
      {ElementType::kI8, 120, 1, Gt, 0, 8},
      {ElementType::kU8, 250, 1, Ne, 4, 10},
  };
  const auto program = [&](Builder& b, const Values&) {
    Values counts;
    for (const Loop& loop : loops) {
      counts.push_back(While(
          b, {b.Constant(loop.element, loop.first), b.Constant(kF32, 0)},
          [&](Carried c) { return loop.compare(c[0], loop.limit); },
          [&](Carried c) {
            return Values{c[0] + loop.step, c[1] + 1};
          })[1]);
    }
    return counts;
  };
  ASSERT_OK_AND_ASSIGN(const auto counts, RunProgram({}, program, options()));
  for (size_t i = 0; i < loops.size(); ++i)
    EXPECT_EQ(ValuesOf(counts[i])[0], loops[i].trips) << "loop " << i;
}

TEST_P(ControlFlowTest, ALimitThatIsASizeWrapsToItsType) {
  const auto program = [](Builder& b, const Values& x) {
    const Value limit = b.IndexValue(x[0].dims()[0], ElementType::kI8);
    return While(
        b, {b.Constant(ElementType::kI8, 0)},
        [&](Carried c) { return Lt(c[0], limit); },
        [](Carried c) { return Values{c[0] + 1}; });
  };
  ASSERT_OK_AND_ASSIGN(const Executable count,
                       CompileProgram({"f32[N]"}, program, options()));
  EXPECT_EQ(ResultsOf(count, {Floats({})}), (Results{{0}}));
  EXPECT_EQ(ResultsOf(count, {Floats(Numbers(130))}), (Results{{0}}));
  EXPECT_EQ(ResultsOf(count, {Floats(Numbers(259))}), (Results{{3}}));
}

TEST_P(ControlFlowTest, ACaseOutOfRangeTakesTheLastBranch) {
  const auto program = [](Builder& b, const Values& x) {
    return Case(b, x[1],
                {[&] { return Values{x[0]}; }, [&] { return Values{-x[0]}; },
                 [&] { return Values{b.Full(x[0].type(), 9)}; }});
  };
  ASSERT_OK_AND_ASSIGN(const Executable pick,
                       CompileProgram({"f32[N]", "i32[]"}, program, options()));
  EXPECT_EQ(ResultsOf(pick, {Floats({2}), Int(0)}), (Results{{2}}));
  EXPECT_EQ(ResultsOf(pick, {Floats({2}), Int(1)}), (Results{{-2}}));
  for (const int index : {2, 3, -1})
    EXPECT_EQ(ResultsOf(pick, {Floats({2}), Int(index)}), (Results{{9}}));
}

TEST_P(ControlFlowTest, DrawsInALoopAllDiffer) {
  const auto program = [](Builder& b, const Values& x) {
    return Count(b, 12, x, [&](Value i, Carried c) {
      return Values{Set(c[0], i, b.Uniform(Type::Scalar(kF32), 0, 1), b)};
    });
  };
  ASSERT_OK_AND_ASSIGN(const Executable draw,
                       CompileProgram({"f32[12]"}, program, options()));
  std::set<double> draws;
  for (int call = 0; call < 2; ++call) {
    const Numbers drawn = ResultsOf(draw, {Floats(Numbers(12))}).at(0);
    draws.insert(drawn.begin(), drawn.end());
  }
  EXPECT_EQ(draws.size(), 24);
}

TEST_P(ControlFlowTest, ASolveInALoopFollowsItsCarry) {
  const auto program = [](Builder& b, const Values& x) {
    return Repeat(b, 9, {x[1]}, [&](Carried c) {
      return Values{b.Make({Opcode::kTriangularSolve,
                            {x[0], c[0] + 1},
                            {{"left_side", true}, {"lower", true}}})};
    });
  };
  ASSERT_OK_AND_ASSIGN(
      const Executable solve,
      CompileProgram({"f32[B, N, N]", "f32[B, N, 1]"}, program, options()));
  const Tensor a = MakeTensor(kF32, {2, 2, 2}, {1, 0, 1, 1, 1, 0, 0, 1});
  const Tensor b = MakeTensor(kF32, {2, 2, 1}, {0, 0, 1, 2});
  for (int call = 0; call < 3; ++call)
    EXPECT_EQ(ResultsOf(solve, {a, b}), (Results{{9, -36, 10, 11}}));
}

TEST_P(ControlFlowTest, AFailedAccessEndsALoopThatWouldRunForever) {
  // Finds the first positive element.
  const auto program = [](Builder& b, const Values& x) {
    const Value buffer = b.Make({Opcode::kToBuffer, {x[0]}});
    return While(
        b, {b.Constant(kI32, 0)},
        [&](Carried c) { return Le(b.Load(buffer, {b.ToIndex(c[0])}), 0); },
        [](Carried c) { return Values{c[0] + 1}; });
  };
  ASSERT_OK_AND_ASSIGN(const Executable find,
                       CompileProgram({"f32[N]"}, program, options()));
  EXPECT_TRUE(FailsWith(Call(find, {Floats({0, -1})}), "out of bounds"));
  EXPECT_EQ(ResultsOf(find, {Floats({0, -1, 5})}), (Results{{2}}));
}

TEST_P(ControlFlowTest, ALoopWithNoTripsDoesNotDivideByZero) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(R"(
    func @main(%x: f32[N], %m: f32[M]) -> (y) {
      %y = loop %x {variables = [i in 0..N], iterators = [parallel], outputs = 1} (%out: buffer<f32[N]>) {
        %first = load %out {at = [i]}
        %last = repeat %first {count = M} (%sum: f32[]) {
          %share = index_value {value = floordiv(N, M)} : i32[]
          %real = convert %share : f32[]
          %next = add %sum, %real
          return %next
        }
        store %last, %out {at = [i]}
        return
      }
      return %y
    })",
                                                "shares.graft"));
  ASSERT_OK_AND_ASSIGN(const Executable shares,
                       Compile(std::move(module), options()));
  const Tensor x = Floats({1, 2, 3});
  EXPECT_EQ(ResultsOf(shares, {x, Floats({})}), (Results{{1, 2, 3}}));
  EXPECT_EQ(ResultsOf(shares, {x, Floats({0, 0})}), (Results{{3, 4, 5}}));
}

TEST_P(ControlFlowTest, AReindexGivesItsFillWhereADivisorIsNotPositive) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(R"(
    func @main(%x: f32[4], %m: f32[M]) -> (by_size, by_position, in_a_loop) {
      %fill = constant {value = f32[] 9.0}
      %by_size = reindex %x, %fill {variables = [i in 0..4], at = [floordiv(i, M)]}
      %by_position = reindex %x, %fill {variables = [i in 0..4], at = [i], where = [mod(5, i - 1)]}
      %in_a_loop = repeat %x {count = M} (%v: f32[4]) {
        %next = reindex %v, %fill {variables = [i in 0..4], at = [floordiv(3, i)]}
        return %next
      }
      return %by_size, %by_position, %in_a_loop
    })",
                                                "divisors.graft"));
  ASSERT_OK_AND_ASSIGN(const Executable read,
                       Compile(std::move(module), options()));
  const Tensor x = Floats({1, 2, 3, 4});
  EXPECT_EQ(ResultsOf(read, {x, Floats({})}),
            (Results{{9, 9, 9, 9}, {9, 9, 3, 4}, {1, 2, 3, 4}}));
  EXPECT_EQ(ResultsOf(read, {x, Floats({0, 0})}),
            (Results{{1, 1, 2, 2}, {9, 9, 3, 4}, {9, 2, 4, 4}}));
}

TEST(FusedReindexTest, TestsADivisorBeforeItDividesByIt) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseText(R"(
    func @main(%x: f32[2]) -> (y) {
      %fill = constant {value = f32[] 9.0}
      %y = reindex %x, %fill {variables = [i in 0..6], at = [mod(5, i - 1)]}
      return %y
    })",
                                                "divisors.graft"));
  ASSERT_OK_AND_ASSIGN(const Pass fuse, FindPass("fuse"));
  ASSERT_OK_AND_ASSIGN(
      const Executable read,
      Compile(std::move(module),
              {.backend = Backend::kReference, .pipeline = Pipeline{fuse}}));
  EXPECT_EQ(ResultsOf(read, {Floats({1, 2})}), (Results{{9, 9, 1, 2, 9, 2}}));
}

TEST_P(ControlFlowTest, AJsonLoopCarriesATensorOfAnyRank) {
  ASSERT_OK_AND_ASSIGN(Module module, ParseJson(R"({"graft": 1,
    "inputs": [{"name": "x", "type": "f32[*]"}],
    "nodes": [{"name": "y", "op": "repeat", "args": ["x"],
               "attrs": {"count": 9},
               "regions": [{"inputs": ["v"], "outputs": ["w"],
                            "nodes": [{"name": "w", "op": "add",
                                       "args": ["v", "x"]}]}]}],
    "outputs": ["y"]})",
                                                "loop.json"));
  ASSERT_OK_AND_ASSIGN(const Executable tenfold,
                       Compile(std::move(module), options()));
  ASSERT_OK_AND_ASSIGN(const auto y,
                       Call(tenfold, {MakeTensor(kF32, {2, 1}, {1, 2})}));
  EXPECT_TRUE(TensorsMatch(y[0], MakeTensor(kF32, {2, 1}, {10, 20})));
}

// ---- Random nests of loops and branches, whose values alias freely.

class RandomNest {
 public:
  RandomNest(int seed, Builder& b) : random_(seed), b_(b) {}

  // Returns `count` vectors, each from `pool` or computed from it.
  Values Region(Values pool, Value counter, int count, int depth) {
    for (int ops = 1 + Below(depth == 0 ? 4 : 3); ops > 0; --ops) {
      for (const Value made : Compute(pool, counter, depth))
        pool.push_back(made);
    }
    return Pick(pool, count);
  }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  // Recent values are the likeliest.
  Values Pick(const Values& pool, int count) {
    const int size = static_cast<int>(pool.size());
    Values picked(count);
    for (Value& value : picked)
      value = pool[size - 1 - Below(Below(4) == 0 ? size : std::min(size, 4))];
    return picked;
  }

  Values Compute(const Values& pool, Value counter, int depth) {
    const Values x = Pick(pool, 2);
    const int count = 1 + Below(3);
    const auto body = [&](Value i, Carried carried) {
      Values inner = pool;
      inner.insert(inner.end(), carried.begin(), carried.end());
      return Region(inner, i, count, depth + 1);
    };
    const Branch branch = [&] { return body(counter, {}); };
    switch (Below(depth < 3 ? 7 : 4)) {
      case 0:
        return {x[0] + Reverse(x[1], {0})};
      case 1:
        return {x[0] * 3 + At(x[1], counter, b_)};
      case 2:
      case 3:
        return {Set(x[0], counter, At(x[1], counter + 1, b_) + 1, b_)};
      case 4:
        return Count(b_, SizeOf(x[0], b_), Pick(pool, count), body);
      case 5:
        return Count(b_, At(x[0], counter, b_) & 3, Pick(pool, count), body);
      default:
        return Case(b_, At(x[0], counter, b_) % 3, {branch, branch, branch});
    }
  }

  std::mt19937 random_;
  Builder& b_;
};

ProgramBody NestOf(int seed) {
  return [seed](Builder& b, const Values& x) {
    return RandomNest(seed, b).Region({x[0], x[0] + 1}, x[1], 3, 0);
  };
}

TEST_P(ControlFlowTest, RandomNestsMatchTheInterpreter) {
  if (backend() == Backend::kReference) GTEST_SKIP() << "it is the standard";
  for (int seed = 0; seed < 4; ++seed) {
    const std::vector<std::string> types = {"i32[N]", "i32[]"};
    ASSERT_OK_AND_ASSIGN(const Executable compiled,
                         CompileProgram(types, NestOf(seed), options()));
    ASSERT_OK_AND_ASSIGN(
        const Executable reference,
        CompileProgram(types, NestOf(seed), {.backend = Backend::kReference}));
    for (int call = 0; call < 3; ++call) {
      const std::vector<Tensor> inputs = {RandomTensor(kI32, {3}, call),
                                          Int(1)};
      EXPECT_EQ(ResultsOf(compiled, inputs), ResultsOf(reference, inputs))
          << "seed " << seed;
    }
  }
}

TEST(HostLoopTest, RandomNestsSurviveThePipeline) {
  for (int seed = 0; seed < 40; ++seed) {
    const std::vector<std::string> types = {"i32[N]", "i32[]"};
    ASSERT_OK_AND_ASSIGN(const Module before,
                         BuildProgram(types, NestOf(seed)));
    ASSERT_OK_AND_ASSIGN(Module after, BuildProgram(types, NestOf(seed)));
    ASSERT_OK(RunPasses(DefaultPipeline(), Target(), after)) << seed;
    absl::flat_hash_set<Value> outputs;
    for (const Value output : after.main().outputs())
      EXPECT_TRUE(outputs.insert(RootBuffer(output.op()->operand(0))).second);
    ASSERT_OK_AND_ASSIGN(const Executable expected,
                         Compile(*CloneModule(before), {Backend::kReference}));
    ASSERT_OK_AND_ASSIGN(const Executable actual,
                         Compile(std::move(after), {Backend::kReference}));
    for (const int size : {2, 3}) {
      const std::vector<Tensor> inputs = {RandomTensor(kI32, {size}, seed),
                                          Int(seed % 2)};
      EXPECT_EQ(ResultsOf(actual, inputs), ResultsOf(expected, inputs)) << seed;
    }
  }
}

// ---- The structure that speed depends on.

TEST(HostLoopTest, NoTripCopiesOrWaits) {
  for (const ProgramBody& body :
       std::vector<ProgramBody>{Scan, UpdateInABranch, Fibonacci}) {
    ASSERT_OK_AND_ASSIGN(Module module, BuildProgram({"f32[N]"}, body));
    Pipeline passes = DefaultPipeline();
    while (passes.back().name != "fuse") passes.pop_back();
    ASSERT_OK(RunPasses(passes, Target(), module));
    module.main().body().Walk([&](Op& op) {
      EXPECT_FALSE(op.Is(Opcode::kWhile));
      if (!op.Is(Opcode::kAlloc) || op.parent() == nullptr) return;
      EXPECT_EQ(op.attributes().GetString("reason").find("copy"),
                std::string::npos)
          << PrintText(module);
    });
  }
}

TEST(HostLoopTest, ALoopOfOneTripMayHaveAnyAmountToSimplify) {
  const auto program = [](Builder& b, const Values& x) {
    return Repeat(b, 1, {x[0], b.Constant(kI32, 0)}, [](Carried c) {
      Value sum = c[0];
      for (int i = 0; i < 11'000; ++i) sum = sum + c[1];
      return Values{sum, c[1] + 1};
    });
  };
  const Module module = BuildThrough("simplify", Target(), {"i32[4]"}, program);
  EXPECT_EQ(module.main().outputs()[0], module.main().body().argument(0));
}

TEST(HostLoopTest, ALoopSeesABufferThatWasFilledLongBefore) {
  const auto program = [](Builder& b, const Values& x) {
    const auto advance = [&](Value first) {
      return Repeat(b, 9, {first}, [](Carried c) { return Values{c[0] + 1}; });
    };
    const Value early = advance(x[0])[0];
    Value far = x[0];
    for (int i = 0; i < 1100; ++i) far = Set(far, x[1], x[2], b);
    return Values{advance(early)[0], far};
  };
  ASSERT_OK_AND_ASSIGN(
      const Executable merged,
      Compile(BuildThrough("merge-kernels", Target(),
                           {"f32[2]", "i32[]", "f32[]"}, program),
              {.backend = Backend::kReference}));
  EXPECT_EQ(
      ResultsOf(merged, {Floats({1, 2}), Int(1), Tensor::RealScalar(kF32, 7)}),
      (Results{{19, 20}, {1, 7}}));
}

TEST(HostLoopTest, LoopsInARowShareTheirBuffers) {
  const auto program = [](Builder& b, const Values& x) {
    Values last = x;
    for (int i = 0; i < 10; ++i)
      last = Repeat(b, 9, last, [&](Carried c) {
        return Values{Reverse(c[0], {0}) + x[0]};
      });
    return last;
  };
  ASSERT_OK_AND_ASSIGN(Module module, BuildProgram({"f32[N]"}, program));
  ASSERT_OK(RunPasses(DefaultPipeline(), Target(), module));
  int allocs = 0;
  module.main().body().Walk([&](Op& op) { allocs += op.Is(Opcode::kAlloc); });
  EXPECT_EQ(allocs, 3);  // The carried value, its successor and the output.
}

class EmulatedLoopTest : public EmulatorTest {};

TEST_F(EmulatedLoopTest, ACountedLoopReplaysItsBodyAsAGraph) {
  // A trip has several kernels, since a single one would just be launched.
  const auto centre = [](Builder& b, const Values& x) {
    return Repeat(b, x[0].dims()[0], {x[1]}, [](Carried c) {
      return Values{c[0] - Mean(Reverse(c[0], {1}), {0})};
    });
  };
  ASSERT_OK_AND_ASSIGN(const Executable loop,
                       CompileProgram({"f32[N]", "f32[20, C]"}, centre,
                                      {.backend = Backend::kCuda}));
  const auto count = [&](int size) {
    emulator().StartCounting();
    EXPECT_OK(Call(loop, {Floats(Numbers(size)),
                          RandomTensor(ElementType::kF32, {20, 40}, 1)}));
    return emulator().StopCounting();
  };
  const EmulatorCounts few = count(10);
  const EmulatorCounts many = count(30);
  EXPECT_EQ(many.launches, few.launches);
  EXPECT_EQ(many.graph_replays, few.graph_replays + 20);
}

TEST(ControlFlowErrorTest, ALaterTripMayNotChangeATensor) {
  const auto program = [](Builder& b, const Values& x) {
    const Value buffer = b.Alloc(x[0].type());
    return Repeat(b, 2, x, [&](Carried c) {
      b.Store(c[0], buffer, {});
      return Values{b.Make({Opcode::kToTensor, {buffer}})};
    });
  };
  EXPECT_TRUE(FailsWith(BuildProgram({"f32[]"}, program), "next trip writes"));
}

TEST(ControlFlowErrorTest, MismatchedRegionsAreRefused) {
  const auto error = [](const ProgramBody& body) {
    return BuildProgram({"f32[3]", "i32[]"}, body).status();
  };
  EXPECT_TRUE(FailsWith(error([](Builder& b, const Values& x) {
                          return While(
                              b, x, [](Carried c) { return Lt(c[0], 0); },
                              [&](Carried) { return x; });
                        }),
                        "the condition's result must be bool[], not bool[3]"));
  EXPECT_TRUE(FailsWith(error([](Builder& b, const Values& x) {
                          return Repeat(b, 2, {x[0]}, [](Carried c) {
                            return Values{Sum(c[0], {0})};
                          });
                        }),
                        "the body's results have the wrong shape"));
  EXPECT_TRUE(FailsWith(error([](Builder& b, const Values& x) {
                          return Case(b, x[1],
                                      {[&] { return Values{x[0]}; },
                                       [&] { return Values{x[1]}; }});
                        }),
                        "each branch's results must be (f32[3])"));
}

}  // namespace
}  // namespace graft
