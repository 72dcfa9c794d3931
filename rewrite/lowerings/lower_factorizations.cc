#include "graft/rewrite/lowerings/lower_factorizations.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/driver.h"
#include "graft/rewrite/lowerings/conjugate.h"
#include "graft/rewrite/lowerings/library_solves.h"
#include "graft/rewrite/lowerings/matrix_operands.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

// About how many scalar ops an unrolled factorisation may have.
constexpr int64_t kMaxUnrolledOps = 1000;
constexpr int64_t kMaxUnrolledPivots = 16;

// ---- Generated code, for one matrix of scalars.

using Scalars = std::vector<std::vector<Value>>;

// c + a b.
Value AddProduct(Value c, Value a, Value b) {
  return IsComplex(c.element()) ? c + a * b : MultiplyAdd(a, b, c);
}

Value RealOf(Value x) { return IsComplex(x.element()) ? Real(x) : x; }

// Replaces the lower triangle. Returns whether it was positive definite.
Value UnrollCholesky(Scalars& a) {
  const size_t order = a.size();
  const bool is_complex = IsComplex(a[0][0].element());
  Value definite;
  for (size_t j = 0; j < order; ++j) {
    for (size_t k = 0; k < j; ++k) {
      const Value factor = -(is_complex ? Conjugate(a[j][k]) : a[j][k]);
      for (size_t i = j; i < order; ++i)
        a[i][j] = AddProduct(a[i][j], a[i][k], factor);
    }
    const Value square = RealOf(a[j][j]);
    definite = j == 0 ? Gt(square, 0) : definite & Gt(square, 0);
    const Value root = Sqrt(square);
    a[j][j] = is_complex ? Complex(root, 0) : root;
    const Value inverse = j + 1 < order ? 1 / root : Value();
    for (size_t i = j + 1; i < order; ++i) {
      const Value x = a[i][j];
      if (is_complex) {
        const Value real = Real(x) * inverse;
        a[i][j] = Complex(real, Imag(x) * inverse);
      } else {
        a[i][j] = x * inverse;
      }
    }
  }
  return definite;
}

// The measure by which LAPACK pivots.
Value Magnitude(Value x) {
  if (!IsComplex(x.element())) return Abs(x);
  const Value real = Abs(Real(x));
  return real + Abs(Imag(x));
}

// Brings the best row to place k, with selects. Returns where it was.
Value UnrollPivoting(Scalars& a, size_t k, Builder& b) {
  Value pivot = b.Constant(ElementType::kI32, k);
  Value largest = Magnitude(a[k][k]);
  for (size_t i = k + 1; i < a.size(); ++i) {
    const Value size = Magnitude(a[i][k]);
    const Value is_larger = Gt(size, largest);
    pivot = Select(is_larger, b.Constant(ElementType::kI32, i), pivot);
    largest = Select(is_larger, size, largest);
  }
  const std::vector<Value> displaced = a[k];
  for (size_t i = k + 1; i < a.size(); ++i) {
    const Value is_pivot = Eq(pivot, i);
    for (size_t j = 0; j < displaced.size(); ++j) {
      a[k][j] = Select(is_pivot, a[i][j], a[k][j]);
      a[i][j] = Select(is_pivot, displaced[j], a[i][j]);
    }
  }
  return pivot;
}

// Divides what lies under the pivot. Under a zero all is zero, and stays so.
void ScaleColumn(Scalars& a, size_t k, Builder& b) {
  if (k + 1 == a.size()) return;
  const Value pivot = Select(Eq(a[k][k], 0), 1, a[k][k]);
  if (IsComplex(pivot.element())) {
    for (size_t i = k + 1; i < a.size(); ++i) a[i][k] = a[i][k] / pivot;
    return;
  }
  // A subnormal has no reciprocal, so it is scaled up first, exactly.
  const double least = pivot.element() == ElementType::kF32
                           ? std::numeric_limits<float>::min()
                           : std::numeric_limits<double>::min();
  const Value is_tiny = Lt(Abs(pivot), least);
  const Value scale = Select(is_tiny, b.Constant(pivot.element(), 0x1p64), 1);
  const Value inverse = 1 / (pivot * scale);
  for (size_t i = k + 1; i < a.size(); ++i) a[i][k] = a[i][k] * scale * inverse;
}

// Returns the pivots. It goes column by column, with dot products and a
// reciprocal, as OpenBLAS does. Rounding decides a nearly singular matrix's
// last pivot, so another order would give quite other solutions than JAX's.
std::vector<Value> UnrollLu(Scalars& a, Builder& b) {
  std::vector<Value> pivots;
  for (size_t j = 0; j < a[0].size(); ++j) {
    for (size_t i = 1; i < a.size() && j > 0; ++i) {
      Value sum = a[i][0] * a[0][j];
      for (size_t k = 1; k < std::min(i, j); ++k) sum = sum + a[i][k] * a[k][j];
      a[i][j] = a[i][j] - sum;
    }
    if (j >= a.size()) continue;
    pivots.push_back(UnrollPivoting(a, j, b));
    ScaleColumn(a, j, b);
  }
  return pivots;
}

// The matrix at `index` in the loop's buffers: the operand, then the results.
void FactorOne(const Op& op, const FactorOperands& batch, const Index& index,
               absl::Span<const Value> buffers, Builder& b) {
  const bool is_lu = op.Is(Opcode::kLu);
  // An upper factor is the transpose of the lower factor of the transpose.
  const bool transposes = !is_lu && !op.attributes().GetBool("lower");
  Scalars a(batch.rows.constant(),
            std::vector<Value>(batch.columns.constant()));
  const auto for_each = [&](const auto& visit) {
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      for (int64_t j = 0; j < std::ssize(a[i]); ++j) {
        visit(
            a[i][j], is_lu || j <= i,
            std::vector<Index>{index, transposes ? j : i, transposes ? i : j});
      }
    }
  };
  for_each([&](Value& x, bool is_used, const std::vector<Index>& at) {
    if (is_used) x = Convert(b.Load(buffers[0], at), batch.element);
  });
  Value definite;
  if (is_lu) {
    int64_t k = 0;
    for (const Value pivot : UnrollLu(a, b))
      b.Store(pivot, buffers[2], {index, k++});
  } else {
    definite = UnrollCholesky(a);
  }
  for_each([&](Value x, bool is_used, const std::vector<Index>& at) {
    if (!is_used) return b.Store(0, buffers[1], at);
    b.Store(Convert(is_lu ? x : Select(definite, x, NanOf(batch.element, b)),
                    batch.a.element()),
            buffers[1], at);
  });
}

bool FitsUnrolled(const Op& op, const FactorOperands& batch, int max_order) {
  for (const Index& size : {batch.rows, batch.columns}) {
    if (!size.is_constant() || size == 0 || size.constant() > max_order)
      return false;
  }
  const int64_t cube =
      (batch.rows * batch.columns * Min(batch.rows, batch.columns)).constant();
  const int64_t parts = IsComplex(batch.element) ? 2 : 1;
  const int64_t ops = op.Is(Opcode::kLu)
                          ? parts * cube + parts * parts * cube * 2 / 3
                          : parts * parts * cube / 6;
  return ops <= kMaxUnrolledOps;
}

Replacement GenerateLoop(const Match& match, Builder& b, int max_order) {
  const Op& op = match.root();
  const FactorOperands batch(op);
  if (!FitsUnrolled(op, batch, max_order))
    return Decline("its matrices are not of a small, static size");
  const Shape flat({batch.count, batch.rows, batch.columns});
  LoopSpec loop = {
      .dims = {b.Dim(Iterator::kParallel, "batch", 0, batch.count)},
      .inputs = {b.Make({Opcode::kToBuffer, {Reshape(batch.a, flat)}})},
      .outputs = {NewBuffer({batch.a.element(), flat}, b)}};
  if (op.Is(Opcode::kLu)) {
    loop.outputs.push_back(
        NewBuffer(Type::Ranked(ElementType::kI32,
                               {batch.count, op.result(1).dims().back()}),
                  b));
  }
  b.Loop(loop, [&](absl::Span<const Value> buffers) {
    FactorOne(op, batch, loop.dims[0].variable, buffers, b);
    return std::vector<Value>();
  });
  std::vector<Value> results = op.results();
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = Reshape(ContentsOf(loop.outputs[i], b), results[i].shape());
  return results;
}

// ---- Permutations. Each place follows the swaps back, to the row it came
// from.

Value BeforeSwap(Value place, Value k, Value pivot, Value rows) {
  const Value is_positive = Ge(pivot, 0);
  const Value other = Select(is_positive & Lt(pivot, rows), pivot, k);
  const Value unless_k = Select(Eq(place, other), k, place);
  return Select(Eq(place, k), other, unless_k);
}

Replacement UnrollSwaps(const Match& match, Builder& b) {
  const Value pivots = match.root().operand(0);
  const Type& type = match.root().result().type();
  const Index& steps = pivots.dims().back();
  if (!steps.is_constant() || steps.constant() > kMaxUnrolledPivots)
    return Decline("the pivots are not few");
  const Value rows = b.IndexValue(type.dims().back(), type.element);
  Value place = b.Iota(type, type.rank() - 1);
  for (int64_t k = steps.constant() - 1; k >= 0; --k) {
    std::vector<Index> start(pivots.rank());
    std::vector<Index> limit = pivots.dims();
    start.back() = k;
    limit.back() = k + 1;
    const Value pivot = BroadcastTo(Slice(pivots, start, limit), type.shape);
    place = BeforeSwap(place, b.Constant(type.element, k), pivot, rows);
  }
  return place;
}

Replacement LoopOverSwaps(const Match& match, Builder& b) {
  const Value pivots = match.root().operand(0);
  const Type& type = match.root().result().type();
  const Index count =
      Product(absl::MakeSpan(type.dims()).first(type.rank() - 1));
  const Index& steps = pivots.dims().back();
  const Index& rows = type.dims().back();
  const LoopSpec loop = {
      .dims = {b.Dim(Iterator::kParallel, "batch", 0, count),
               b.Dim(Iterator::kParallel, "row", 0, rows)},
      .inputs = {b.Make(
          {Opcode::kToBuffer, {Reshape(pivots, {count, steps})}})},
      .outputs = {NewBuffer(Type::Ranked(type.element, {count, rows}), b)}};
  b.Loop(loop, [&](absl::Span<const Value> buffers) {
    const Index& batch = loop.dims[0].variable;
    const Index& row = loop.dims[1].variable;
    const Value limit = b.IndexValue(rows, type.element);
    const LoopSpec swaps = {
        .dims = {b.Dim(Iterator::kReduction, "step", 0, steps)},
        .initial_values = {b.IndexValue(row, type.element)}};
    const std::vector<Value> origin =
        b.Loop(swaps, [&](absl::Span<const Value> place) {
          const Index k = steps - 1 - swaps.dims[0].variable;
          const Value pivot = b.Load(buffers[0], {batch, k});
          return std::vector{BeforeSwap(place[0], b.IndexValue(k, type.element),
                                        pivot, limit)};
        });
    if (b.ok()) b.Store(origin[0], buffers[1], {batch, row});
    return std::vector<Value>();
  });
  return Reshape(ContentsOf(loop.outputs[0], b), type.shape);
}

}  // namespace

absl::Status LowerFactorizations(Module& module, const Target& target) {
  const auto generate = [&](const Match& match, Builder& b) {
    return GenerateLoop(match, b, target.max_generated_solve_order);
  };
  const Rule rules[] = {
      Rule("cholesky-unrolled", Opcode::kCholesky, generate),
      Rule("cholesky-by-potrf", Opcode::kCholesky, CallPotrf),
      Rule("lu-unrolled", Opcode::kLu, generate),
      Rule("lu-by-getrf", Opcode::kLu, CallGetrf),
      Rule("pivots-unrolled", Opcode::kLuPivotsToPermutation, UnrollSwaps),
      Rule("pivots-by-loop", Opcode::kLuPivotsToPermutation, LoopOverSwaps),
  };
  return ApplyRules(module, rules, RewriteOptions::Lowering([](const Op& op) {
                      return !op.Is(Opcode::kCholesky) && !op.Is(Opcode::kLu) &&
                             !op.Is(Opcode::kLuPivotsToPermutation);
                    }));
}

}  // namespace graft
