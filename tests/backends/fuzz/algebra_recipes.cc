// Random products, convolutions, solves and transforms. Each works on small
// integers, or undoes a product of them, so nothing is ever rounded.

#include <algorithm>

#include "graft/ir/linear_algebra.h"
#include "tests/backends/fuzz/generator.h"

namespace graft::fuzz {
namespace {

using enum ElementType;

Value SmallPartner(Generator& g, ElementType element, const Dims& dims) {
  return g.Partner(Type::Ranked(element, dims), /*is_small=*/true);
}

// Now and then a wider type of the same class.
std::optional<ElementType> ResultType(Generator& g, ElementType element) {
  const int bytes = ByteWidth(element) * g.Pick({2, 4});
  if (bytes > 8 || !g.OneIn(5)) return std::nullopt;
  return TypeOfWidth(ClassOf(element), bytes);
}

Dims Permuted(const Dims& dims, const Axes& places) {
  Dims permuted(dims.size());
  for (size_t d = 0; d < dims.size(); ++d) permuted[places[d]] = dims[d];
  return permuted;
}

Values Dot(Generator& g, Value x) {
  DotAxes left;
  if (!g.OneIn(12))
    left.contracting = g.OneIn(4) ? g.SomeAxes(x) : Axes{g.Axis(x)};
  if (g.OneIn(2))
    std::reverse(left.contracting.begin(), left.contracting.end());
  Dims dims;
  Dims result;
  for (const int64_t d : left.Free(x.rank())) {
    result.push_back(x.dims()[d]);
    if (!g.OneIn(g.has_batch() && d == 0 ? 2 : x.rank() > 2 ? 3 : 8)) continue;
    left.batching.push_back(d);
    dims.push_back(x.dims()[d]);
  }
  for (const int64_t d : left.contracting) dims.push_back(x.dims()[d]);
  for (int free = g.Pick({0, 1, 1, 1, 1, 2}); free > 0; --free) {
    const int64_t most = std::min(g.Room(dims), g.Room(result));
    dims.push_back(g.OneIn(3) ? std::clamp<int64_t>(most, 1, 70)
                              : g.Size(most));
    result.push_back(dims.back());
  }
  const Axes places = g.Permutation(static_cast<int>(dims.size()));
  const auto contracting = places.begin() + std::ssize(left.batching);
  const DotAxes right = {
      {places.begin(), contracting},
      {contracting, contracting + std::ssize(left.contracting)}};
  const Value a = g.Small(x);
  const Value b = SmallPartner(g, x.element(), Permuted(dims, places));
  const std::optional<ElementType> element = ResultType(g, x.element());
  const Value product = g.OneIn(4) ? DotGeneral(b, a, right, left, element)
                                   : DotGeneral(a, b, left, right, element);
  return {g.OneIn(2) ? product : RandomElementwise(g, product)};
}

ConvLayout RandomLayout(Generator& g, int rank, bool is_kernel) {
  Axes axes = g.Permutation(rank);
  if (g.OneIn(2)) {
    // Channels last.
    axes = {is_kernel ? rank - 1 : 0, is_kernel ? rank - 2 : rank - 1};
    for (int d = 0; d < rank - 2; ++d) axes.push_back(is_kernel ? d : d + 1);
  }
  return {axes[0], axes[1], {axes.begin() + 2, axes.end()}};
}

int64_t GroupsIn(Generator& g, const Index& size) {
  if (!size.is_constant() || size == 0 || !g.OneIn(3)) return 1;
  return size.constant() % 2 == 0 && g.OneIn(2) ? 2 : size.constant();
}

Values Convolution(Generator& g, Value x) {
  if (x.rank() < 3) {
    Dims dims = {1 + g.Below(2)};
    for (int d = g.Pick({2, 3, 3}); d > 0; --d)
      dims.push_back(g.Size(g.Room(dims) >> 3 * (d - 1)));
    x = SmallPartner(g, x.element(), dims);
  }
  x = g.Small(g.As(kNumbers, x));
  ConvOptions o = {RandomLayout(g, x.rank(), false),
                   RandomLayout(g, x.rank(), true),
                   RandomLayout(g, x.rank(), false)};
  o.result = ResultType(g, x.element());
  o.feature_groups = GroupsIn(g, x.dims()[o.input.feature]);
  if (o.feature_groups == 1 && g.OneIn(3))
    o.batch_groups = GroupsIn(g, x.dims()[o.input.batch]);
  const int64_t groups = o.feature_groups * o.batch_groups;
  Dims kernel(x.rank(), 1);
  kernel[o.kernel.feature] =
      FloorDiv(x.dims()[o.input.feature], o.feature_groups);
  kernel[o.kernel.batch] = groups;
  for (const int64_t d : o.kernel.spatial) {
    kernel[d] = g.Pick({1, 2, 3, 3, x.rank() == 3 ? 5 : 3});
    o.strides.push_back(g.Pick({1, 1, 1, 2, 3}));
    o.padding.insert(o.padding.end(),
                     {g.Pick({0, 0, 1, 1, 2, -1}), g.Below(3)});
    o.input_dilation.push_back(g.Pick({1, 1, 1, 1, 1, 1, 2, 3}));
    o.kernel_dilation.push_back(g.Pick({1, 1, 1, 1, 2}));
    o.reversal.push_back(g.Pick({0, 0, 0, 1}));
  }
  Dims pixels = x.dims();
  pixels[o.input.feature] = o.feature_groups;
  kernel[o.kernel.batch] =
      g.Size(std::min(g.Room(kernel), g.Room(pixels) / 2)) * groups;
  const Value y = Conv(x, SmallPartner(g, x.element(), kernel), o);
  // Where a window holds only padding, the sign of its zero is open.
  return {y + 0};
}

// Matrices of a type that solves take, with the batch that x suggests.
struct Matrices {
  Matrices(Generator& g, Value x) : g(g), element(x.element()) {
    if (!IsFloat(RealPartOf(element)) || IsHalf(element))
      element = g.Pick({kF32, kF32, kF64, kC64});
    if (x.rank() > 1 && g.Room({x.dims()[0]}) >= 4 && !g.OneIn(4))
      batch = {x.dims()[0]};
    do {
      order = g.Size(std::min<int64_t>(g.Room(batch), 130));
    } while (g.Room(Of(order, order)) == 0);
  }

  Dims Of(const Index& rows, const Index& columns) const {
    Dims dims = batch;
    dims.insert(dims.end(), {rows, columns});
    return dims;
  }
  Value Any(const Index& rows, const Index& columns) const {
    return SmallPartner(g, element, Of(rows, columns));
  }
  Value Triangle(Value a, bool lower, const Operand& diagonal,
                 const Operand& rest) const {
    const Type positions = a.type().WithElement(kI32);
    const Value row = g.b().Iota(positions, a.rank() - 2);
    const Value column = g.b().Iota(positions, a.rank() - 1);
    return Select(Eq(row, column), diagonal,
                  Select(lower ? Gt(row, column) : Lt(row, column), a, rest));
  }
  Value Flipped(Value a, bool conjugates) const {
    a = Transpose(a, batch.empty() ? Axes{1, 0} : Axes{0, 2, 1});
    return conjugates ? Conj(a) : a;
  }

  Generator& g;
  ElementType element;
  Dims batch;
  Index order;
};

// In all three, adding 0 settles the signs of zeros.

Values Solved(Generator& g, Value x) {
  const Matrices m(g, x);
  const SolveOptions o = {g.OneIn(2), g.OneIn(2), g.OneIn(2),
                          static_cast<SolveOptions::Transposition>(g.Below(3))};
  const Index count = g.Size(g.Room(m.Of(m.order, 1)));
  Value a = m.Any(m.order, m.order);
  Value used = m.Triangle(a, o.lower, o.unit_diagonal ? 1 : -2, 0);
  if (o.transpose_a != SolveOptions::kNoTranspose)
    used = m.Flipped(used, o.transpose_a == SolveOptions::kAdjoint);
  if (!o.unit_diagonal) a = m.Triangle(a, o.lower, -2, a);
  const Value b = o.left_side ? MatMul(used, m.Any(m.order, count))
                              : MatMul(m.Any(count, m.order), used);
  return {TriangularSolve(a, b, o) + 0};
}

Values CholeskyFactor(Generator& g, Value x) {
  const Matrices m(g, x);
  const Value junk = m.Any(m.order, m.order);
  const Value l = m.Triangle(junk, true, 2, 0);
  const Value a = MatMul(l, m.Flipped(l, true));
  const bool lower = g.OneIn(2);
  return {Cholesky(m.Triangle(a, lower, a, junk), lower) + 0};
}

// Pivoting finds L again, as its diagonal is the largest in each column.
Values LuFactor(Generator& g, Value x) {
  const Matrices m(g, x);
  const Index rows = m.order + g.Pick({0, 0, 0, 2});
  const Index columns = m.order + (rows == m.order ? g.Pick({0, 0, 1}) : 0);
  const Value a = MatMul(m.Triangle(m.Any(rows, m.order) * 0.125, true, 1, 0),
                         m.Triangle(m.Any(m.order, columns), false, 2, 0));
  const LuFactors factors = Lu(Reverse(a, {a.rank() - 2}));
  return {LuPivotsToPermutation(factors.pivots, rows), factors.lu + 0};
}

// A circular convolution, whose results are integers again.
Values Transformed(Generator& g, Value x) {
  const bool is_real = g.OneIn(2);
  const int count = x.rank() > 1 && g.OneIn(4) ? 2 : 1;
  const std::optional<Axes> lengths =
      Shape(Dims(x.dims().end() - count, x.dims().end())).StaticDims();
  if (!lengths) return {};
  const int64_t points = Shape::Static(*lengths).NumElements().constant();
  if (points == 0 || points > 300) return {};
  const ElementType element =
      is_real ? g.Pick({kF32, kF64}) : g.Pick({kC64, kC128});
  const auto forward = [&](Value signal) {
    return Fft(signal, is_real ? FftType::kRfft : FftType::kFft, *lengths);
  };
  const Value spectrum = forward(g.Small(Convert(x, element)));
  const Value y = Fft(spectrum * forward(SmallPartner(g, element, x.dims())),
                      is_real ? FftType::kIrfft : FftType::kIfft, *lengths);
  return {Convert(RoundNearestEven(Real(y) + Imag(y) * 3), kI32)};
}

}  // namespace

std::vector<Recipe> AlgebraRecipes() {
  return {{10, Dot},           {4, Convolution}, {2, Solved},
          {1, CholeskyFactor}, {1, LuFactor},    {1, Transformed}};
}

}  // namespace graft::fuzz
