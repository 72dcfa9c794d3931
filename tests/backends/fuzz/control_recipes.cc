// Random loops and branches over whole tensors.

#include "graft/ir/control_flow.h"
#include "graft/ir/indexing_ops.h"
#include "tests/backends/fuzz/generator.h"

namespace graft::fuzz {
namespace {

constexpr ElementType kI32 = ElementType::kI32;
constexpr int kTrips = 9;  // Fewer would be unrolled.

Values State(Generator& g, Value x) {
  Values state = {x};
  while (state.size() < 3 && g.OneIn(2))
    state.push_back(g.OneIn(2) ? g.Partner(x.type()) : g.Recent());
  return state;
}

// A while whose counter goes from `start` to `limit`.
Values Count(Generator& g, int start, const Operand& limit, int step,
             Values first, absl::FunctionRef<Values(Arguments, Value)> body) {
  first.push_back(g.b().Constant(kI32, start));
  Values last = While(
      g.b(), first,
      [&](Arguments c) {
        return step > 0 ? Lt(c.back(), limit) : Ge(c.back(), limit);
      },
      [&](Arguments c) {
        Values next = body(c.first(c.size() - 1), c.back());
        next.push_back(c.back() + step);
        return next;
      });
  last.pop_back();
  return last;
}

Values Counted(Generator& g, Value x) {
  const auto body = [&](Arguments c, Value i) {
    return g.Region(c, i, TypesOf(c));
  };
  const Values first = State(g, x);
  switch (g.Below(5)) {
    case 0:
      return Count(g, 0, g.counter() & 3, 1, first, body);
    case 1:
      return Count(g, kTrips, 1, g.Pick({-1, -2}), first, body);
    case 2:
      return Repeat(g.b(), Min(x.dims()[0] - 1, kTrips), first,
                    [&](Arguments c) { return body(c, g.counter()); });
    default: {
      // Long loops compute ahead, in chunks.
      const int most = x.rank() == 1 && g.has_batch() ? 131 : 13;
      return Count(g, g.Pick({0, 0, 1}), g.Pick({0, 2, kTrips, kTrips, most}),
                   g.Pick({1, 1, 1, 3}), first, body);
    }
  }
}

Dims Prefixed(const Index& size, Dims dims) {
  dims.insert(dims.begin(), size);
  return dims;
}

Value Row(Value rows, const Operand& i) {
  std::vector<Operand> at(rows.rank(), 0);
  at[0] = i;
  const Dims dims(rows.dims().begin() + 1, rows.dims().end());
  return Reshape(DynamicSlice(rows, at, Prefixed(1, dims)), Shape(dims));
}

Value WithRow(Value rows, Value i, Value row) {
  std::vector<Operand> at(rows.rank(), 0);
  at[0] = i;
  return DynamicUpdateSlice(rows, Reshape(row, Shape(Prefixed(1, row.dims()))),
                            at);
}

// A scan, which reads a row and stacks a row in each trip.
Values Stacked(Generator& g, Value x) {
  if (g.Room(x.dims()) == 0) return {};
  const int trips = g.Pick({kTrips, 13});
  const Type stack = Type::Ranked(x.element(), Prefixed(trips, x.dims()));
  const Value rows = g.Partner(stack);
  const bool is_reversed = g.OneIn(4);
  Values last = Count(
      g, 0, trips - g.Pick({0, 0, 0, 1}), 1,
      {x, g.OneIn(4) ? rows : g.b().Full(stack, 0)}, [&](Arguments c, Value i) {
        const Value at = is_reversed ? trips - 1 - i : i;
        const Value next = g.Region({c[0], Row(rows, at)}, i, {x.type()})[0];
        return Values{next, WithRow(c[1], at, g.OneIn(4) ? c[0] : next)};
      });
  if (g.Room(stack.dims()) == 0) last[1] = Sum(Convert(last[1], kI32), {0});
  return last;
}

// A loop over x's rows, in which each takes its own path. Now and then a row
// reads the result before it.
Values RowByRow(Generator& g, Value x) {
  const Index count = x.dims()[0];
  if (g.Least(count) == 0 || g.Most(count) > 40) return {};
  const bool is_chained = g.OneIn(6);
  return Count(
      g, 0, g.b().IndexValue(count, kI32), 1, {g.Partner(x.type())},
      [&](Arguments c, Value i) {
        const Value row = is_chained ? Row(c[0], i - 1) : Row(x, i);
        const Value path = Sum(Flatten(Convert(row, kI32)), {0}) & 7;
        return Values{WithRow(
            c[0], i, g.Region({row}, path, {row.type()}, !g.OneIn(3))[0])};
      });
}

// As vmap writes a while. Now and then a value is not frozen after all.
Values UntilAllAreDone(Generator& g, Value x) {
  Values first = State(g, x);
  first.push_back(
      g.Partner(Type::Ranked(kI32, Dims(x.rank() > 1 ? 1 : 0, x.dims()[0]))) &
      3);
  const bool leaks = g.OneIn(5);
  Values last = While(
      g.b(), first,
      [&](Arguments c) {
        return ReduceWith(Opcode::kOr, Flatten(Gt(c.back(), 0)), {0});
      },
      [&](Arguments c) {
        const Arguments state = c.first(c.size() - 1);
        Values next = g.Region(state, g.counter(), TypesOf(state));
        next.push_back(c.back() - 1);
        const Value runs = Gt(c.back(), 0);
        for (size_t i = leaks ? 1 : 0; i < next.size(); ++i) {
          next[i] = Select(g.Fit(runs, {runs.element(), c[i].shape()}), next[i],
                           c[i]);
        }
        return next;
      });
  last.pop_back();
  return last;
}

Values Branched(Generator& g, Value x) {
  const std::vector<Type> types = TypesOf(State(g, x));
  const Branch branch = [&] { return g.Region({}, g.counter(), types); };
  if (g.OneIn(2)) return If(g.b(), Eq(g.counter() & 1, 0), branch, branch);
  return Case(g.b(), g.counter() % 4, {branch, branch, branch});
}

}  // namespace

std::vector<Recipe> ControlRecipes() {
  return {{4, Counted},
          {3, Stacked},
          {4, RowByRow},
          {3, UntilAllAreDone},
          {3, Branched}};
}

}  // namespace graft::fuzz
