// Random reductions: along axes, over windows and prefixes, and in loops.

#include <functional>

#include "graft/ir/indexing_ops.h"
#include "tests/backends/fuzz/generator.h"

namespace graft::fuzz {
namespace {

using enum Opcode;

// Operands and a combiner that give the same bits in any order.
struct Reduction {
  Values inputs;
  Values initial_values;
  std::function<Values(Arguments)> combiner;
};

Reduction Plain(Generator& g, Value x) {
  const bool is_inexact = IsFloat(RealPartOf(x.element()));
  const Opcode opcode =
      g.OneIn(2) || IsComplex(x.element()) ? kAdd
      : is_inexact                         ? g.Pick({kMaximum, kMinimum})
                   : g.Pick({kMaximum, kMinimum, kMultiply, kAnd, kOr, kXor});
  Value initial = g.Constant(x.element());
  if (opcode == kAdd) {
    x = g.Small(x);
    initial = g.b().Constant(x.element(), g.Pick({0, 0, 0, 1}));
  }
  return {{x}, {initial}, [&g, opcode](Arguments v) {
            return Values{g.b().Make({opcode, {v[0], v[1]}})};
          }};
}

Reduction RandomReduction(Generator& g, Value x) {
  if (!g.OneIn(4)) return Plain(g, x);
  if (g.OneIn(2)) {
    // The largest key, and the least of its positions.
    x = g.Small(g.As(kReals, x));
    const Type positions = x.type().WithElement(ElementType::kI32);
    return {
        {x, g.b().Iota(positions, g.Axis(x))},
        {g.b().Constant(x.element(), 0), g.Constant(positions.element)},
        [](Arguments v) {
          const Value keeps =
              Gt(v[0], v[2]) | (Eq(v[0], v[2]) & Lt(v[1], v[3]));
          return Values{Select(keeps, v[0], v[2]), Select(keeps, v[1], v[3])};
        }};
  }
  // a + b + 1 is associative, and no pass knows its identity.
  x = g.As(kIntegers, x);
  return {{x, g.Partner(x.type())},
          {g.Constant(x.element()), g.Constant(x.element())},
          [](Arguments v) {
            return Values{v[0] + v[2] + 1, Maximum(v[1], v[3])};
          }};
}

Values Reduced(Generator& g, Value x) {
  const Reduction r = RandomReduction(g, x);
  const Axes axes = g.SomeAxes(x);
  Values results = Reduce(r.inputs, r.initial_values, axes, r.combiner);
  if (g.OneIn(2) || !g.b().ok()) return results;
  Dims kept = x.dims();
  for (const int64_t d : axes) kept[d] = 1;
  return {x + Convert(Reshape(results.back(), Shape(kept)), x.element())};
}

Window UnitWindow(Value x) {
  const Axes ones(x.rank(), 1);
  return {Dims(x.rank(), 1), ones, Dims(2 * ones.size()), ones, ones};
}

Window RandomWindow(Generator& g, Value x, bool may_dilate) {
  Window window = UnitWindow(x);
  for (const int64_t d : g.SomeAxes(x)) {
    window.sizes[d] = g.Pick({1, 2, 2, 3, 3, d + 1 == x.rank() ? 9 : 4});
    window.strides[d] = g.Pick({1, 1, 2, 2, 3});
    if (g.OneIn(2)) {
      window.padding[2 * d] = g.Below(3);
      window.padding[2 * d + 1] = g.Below(3);
    }
    if (may_dilate && g.OneIn(5)) window.dilations[d] = 2;
    if (may_dilate && g.OneIn(8)) window.base_dilations[d] = 2;
  }
  return window;
}

Values Pooled(Generator& g, Value x) {
  const Reduction r = RandomReduction(g, x);
  return ReduceWindow(r.inputs, r.initial_values, RandomWindow(g, x, true),
                      r.combiner);
}

Values Scanned(Generator& g, Value x) {
  const int64_t d = g.Axis(x);
  // The interpreter takes quadratic time.
  if (g.Most(x.dims()[d]) > 600) return {};
  const Reduction r = RandomReduction(g, x);
  Window window = UnitWindow(x);
  window.sizes[d] = x.dims()[d];
  window.padding[2 * d + g.Pick({0, 0, 1})] = x.dims()[d] - 1;
  return ReduceWindow(r.inputs, r.initial_values, window, r.combiner);
}

Values Unpooled(Generator& g, Value x) {
  x = g.As(kReals, x);
  Window window = RandomWindow(g, x, false);
  window.dilations = window.base_dilations = {};
  const Type source = ReduceWindowWith(kMaximum, x, window).type();
  return {SelectAndScatter(
      x, g.Partner(source), g.Constant(x.element()), window,
      [&](Arguments v) { return g.OneIn(2) ? Ge(v[0], v[1]) : Lt(v[0], v[1]); },
      [](Arguments v) { return Values{v[0] + v[1]}; })};
}

// A user's loop, in order along one axis and parallel along the rest.
Values Recurrence(Generator& g, Value x) {
  Builder& b = g.b();
  const int axis = g.Axis(x);
  std::vector<LoopDim> parallel;
  Dims at;
  LoopDim along;
  for (int d = 0; d < x.rank(); ++d) {
    const LoopDim dim =
        b.Dim(d == axis ? Iterator::kReduction : Iterator::kParallel, "u", 0,
              x.dims()[d], g.Pick({1, 1, 1, 2}));
    (d == axis ? along : parallel.emplace_back()) = dim;
    at.push_back(dim.variable);
  }
  return b.Loop({parallel, {x}, {g.Partner(x.type())}}, [&](Arguments buffers) {
    b.Loop({.dims = {along}, .initial_values = {b.Constant(x.element(), 1)}},
           [&](Arguments carried) {
             const Value sum = carried[0] + b.Load(buffers[0], at);
             b.Store(sum, buffers[1], at);
             return Values{sum};
           });
    return Values();
  });
}

}  // namespace

std::vector<Recipe> ReductionRecipes() {
  return {
      {16, Reduced}, {3, Pooled}, {3, Scanned}, {1, Unpooled}, {2, Recurrence}};
}

}  // namespace graft::fuzz
