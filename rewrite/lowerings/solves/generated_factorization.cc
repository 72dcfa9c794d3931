#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/solves/generated_solves.h"
#include "graft/rewrite/lowerings/solves/matrix_operands.h"
#include "graft/rewrite/lowerings/tensor_parts.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

// More scalar ops than about this many take the CPU's compiler too long.
constexpr int64_t kMaxUnrolledOps = 110;
// On a GPU a matrix fits a thread's registers, or else a block's shared memory.
constexpr int64_t kMaxRegisterBytes = 600;
constexpr int64_t kMaxSharedBytes = 40 << 10;
// The most real numbers in a matrix for which a CPU's library is no faster.
struct Crossover {
  int64_t across_lanes;
  int64_t alone;         // In a batch that is too small to fill the lanes.
  int64_t in_any_batch;  // Across lanes, of which a call may fill only one.
};
constexpr Crossover kCholeskyCrossover = {8192, 1024, 2304};
constexpr Crossover kLuCrossover = {4200, 1600, 1056};

struct Form {
  bool is_unrolled;
  // Lanes and registers can't each be indexed by a pivot of their own.
  bool swaps_by_selects;
  // An odd row length spreads a column over banks, or over a cache's sets.
  bool pads_rows;
};

// The CPU's figures come from tools/bench/sweep.py.
std::optional<Form> ChooseForm(const FactorizationOperand& a, bool is_lu,
                               const Target& target) {
  if (!a.rows.is_constant() || !a.columns.is_constant()) return std::nullopt;
  const auto [least, order] =
      std::minmax({a.rows.constant(), a.columns.constant()});
  if (least == 0 || order > target.max_generated_solve_order)
    return std::nullopt;
  const int64_t parts = IsComplex(a.element) ? 2 : 1;
  const int64_t cube = least * least * order;
  const int64_t ops = is_lu ? parts * cube + parts * parts * cube * 2 / 3
                            : parts * parts * cube / 6;
  if (target.has_many_threads) {
    const int64_t bytes = least * order * ByteWidth(a.element);
    if (bytes > kMaxSharedBytes) return std::nullopt;
    const bool unrolls = bytes <= kMaxRegisterBytes && ops <= 1000;
    return Form{unrolls, unrolls, /*pads_rows=*/true};
  }
  if (ops <= kMaxUnrolledOps) return Form{true, true, false};
  const bool fills_lanes =
      !ProveAtMost(a.count, std::max<int64_t>(order / 4, 4) - 1);
  const Crossover& most = is_lu ? kLuCrossover : kCholeskyCrossover;
  const int64_t row = parts * a.columns.constant();
  const bool pads = fills_lanes && row % 32 == 0;
  if (a.rows.constant() * (row + (pads ? parts : 0)) >
      (!fills_lanes            ? most.alone
       : a.count.is_constant() ? most.across_lanes
                               : most.in_any_batch))
    return std::nullopt;
  return Form{false, fills_lanes, pads};
}

// One matrix, and the loops over it: in a local array, or unrolled in scalars.
class Workspace {
 public:
  Workspace(const FactorizationOperand& a, const Form& form, Builder& b)
      : b_(b), columns_(a.columns.constant()) {
    if (form.is_unrolled) {
      scalars_.resize(a.rows.constant() * columns_);
    } else {
      array_ =
          NewBuffer(Type::Ranked(a.element,
                                 {a.rows, columns_ | (form.pads_rows ? 1 : 0)}),
                    b);
    }
  }

  bool is_unrolled() const { return !scalars_.empty(); }

  Value Get(const Index& i, const Index& j) const {
    return is_unrolled() ? scalars_[(i * columns_ + j).constant()]
                         : b_.Load(array_, {i, j});
  }

  void Set(const Index& i, const Index& j, Value value) {
    if (!is_unrolled()) return b_.Store(value, array_, {i, j});
    scalars_[(i * columns_ + j).constant()] = value;
  }

  // For a value that depends only on `i` and `j`, so that the unrolled
  // iterations of other loops don't each compute it again.
  Value Once(const Index& i, const Index& j, absl::FunctionRef<Value()> make) {
    if (!is_unrolled()) return make();
    Value& value = made_[{i.constant(), j.constant()}];
    if (!value) value = make();
    return value;
  }

  Value Number(const Index& i) const {
    return i.is_constant() ? b_.Constant(ElementType::kI32, i.constant())
                           : b_.IndexValue(i, ElementType::kI32);
  }

  // Independent iterations.
  void Each(absl::string_view stem, const Index& first, const Index& end,
            absl::FunctionRef<void(const Index&)> body) const {
    Run(Iterator::kParallel, stem, first, end, {}, [&](const Index& i, auto) {
      body(i);
      return Values();
    });
  }

  // Iterations in order, which carry values.
  using Step = absl::FunctionRef<Values(const Index&, absl::Span<const Value>)>;
  Values Fold(absl::string_view stem, const Index& first, const Index& end,
              Values carried, Step step) const {
    return Run(Iterator::kReduction, stem, first, end, std::move(carried),
               step);
  }

 private:
  Values Run(Iterator iterator, absl::string_view stem, const Index& first,
             const Index& end, Values carried, Step step) const {
    if (is_unrolled()) {
      for (int64_t i = first.constant(); i < end.constant(); ++i)
        carried = step(i, carried);
      return carried;
    }
    const LoopDim dim = b_.Dim(iterator, stem, first, end);
    return b_.Loop({.dims = {dim}, .initial_values = std::move(carried)},
                   [&](auto values) { return step(dim.variable, values); });
  }

  Builder& b_;
  const int64_t columns_;
  Values scalars_;
  std::map<std::pair<int64_t, int64_t>, Value> made_;
  Value array_;
};

// ---- Cholesky, a column at a time.

Value Scaled(Value x, Value real) {
  if (!IsComplex(x.element())) return x * real;
  const Value real_part = Real(x) * real;
  return Complex(real_part, Imag(x) * real);
}

void Cholesky(Workspace& a, const FactorizationOperand& shape, bool is_lower,
              Builder& b) {
  const Index& order = shape.rows;
  const bool is_complex = IsComplex(shape.element);
  // An upper factor is the transpose of the lower factor of the transpose.
  const auto get = [&](const Index& i, const Index& j) {
    return is_lower ? a.Get(i, j) : a.Get(j, i);
  };
  const auto set = [&](const Index& i, const Index& j, Value value) {
    is_lower ? a.Set(i, j, value) : a.Set(j, i, value);
  };
  const auto column = [&](const Index& j, absl::Span<const Value> definite) {
    a.Each("row", j, order, [&](const Index& i) {
      set(i, j, a.Fold("k", 0, j, {get(i, j)}, [&](const Index& k, auto sum) {
        const Value factor = a.Once(j, k, [&] {
          return -(is_complex ? Conjugate(get(j, k)) : get(j, k));
        });
        return Values{AddProduct(sum[0], get(i, k), factor)};
      })[0]);
    });
    const Value square = is_complex ? Real(get(j, j)) : get(j, j);
    const Value root = Sqrt(square);
    set(j, j, is_complex ? Complex(root, 0) : root);
    const Value inverse = 1 / root;
    a.Each("row", j + 1, order,
           [&](const Index& i) { set(i, j, Scaled(get(i, j), inverse)); });
    return Values{definite[0] & Gt(square, 0)};
  };
  const Value definite = a.Fold("column", 0, order,
                                {b.Constant(ElementType::kBool, 1)}, column)[0];
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const Value nan = b.Constant(Tensor::RealScalar(shape.element, kNan, kNan));
  const Value zero = b.Constant(shape.element, 0);
  a.Each("row", 0, order, [&](const Index& i) {
    a.Each("column", 0, i + 1, [&](const Index& j) {
      const Value x = Select(definite, get(i, j), nan);
      set(j, i, zero);
      set(i, j, x);
    });
  });
}

// ---- LU, in Crout's order: a column of L, then a row of U.

// The measure by which LAPACK pivots.
Value Magnitude(Value x) {
  if (!IsComplex(x.element())) return Abs(x);
  const Value real = Abs(Real(x));
  return real + Abs(Imag(x));
}

// Takes a dot product of `terms` terms from an element. Small matrices round as
// in OpenBLAS: rounding decides a nearly singular matrix's last pivot, so
// another order would give quite other solutions than JAX's.
void Eliminate(Workspace& a, const Index& i, const Index& j, const Index& terms,
               Builder& b) {
  if (terms == 0) return;
  const Value element = a.Get(i, j);
  const Value sum = a.Fold("k", 0, terms, {b.Constant(element.element(), 0)},
                           [&](const Index& k, auto sum) {
                             const Value l = a.Get(i, k);
                             const Value u = a.Get(k, j);
                             if (!a.is_unrolled())
                               return Values{AddProduct(sum[0], l, u)};
                             return Values{k == 0 ? l * u : sum[0] + l * u};
                           })[0];
  a.Set(i, j, element - sum);
}

Value FindPivot(const Workspace& a, const Index& j, const Index& rows) {
  const Value diagonal = Magnitude(a.Get(j, j));
  return a.Fold("row", j + 1, rows, {a.Number(j), diagonal},
                [&](const Index& i, auto best) {
                  const Value size = Magnitude(a.Get(i, j));
                  const Value is_larger = Gt(size, best[1]);
                  return Values{Select(is_larger, a.Number(i), best[0]),
                                Select(is_larger, size, best[1])};
                })[0];
}

void SwapRows(Workspace& a, const FactorizationOperand& shape, const Form& form,
              const Index& j, Value pivot, Builder& b) {
  if (!form.swaps_by_selects) {
    const Index other = Max(0, Min(b.ToIndex(pivot), shape.rows - 1));
    return a.Each("column", 0, shape.columns, [&](const Index& c) {
      const Value displaced = a.Get(j, c);
      a.Set(j, c, a.Get(other, c));
      a.Set(other, c, displaced);
    });
  }
  a.Each("column", 0, shape.columns, [&](const Index& c) {
    const Value displaced = a.Get(j, c);
    const auto visit = [&](const Index& i, absl::Span<const Value> found) {
      const Value is_pivot =
          a.Once(i, j, [&] { return Eq(pivot, a.Number(i)); });
      const Value x = a.Get(i, c);
      a.Set(i, c, Select(is_pivot, displaced, x));
      return Values{Select(is_pivot, x, found[0])};
    };
    a.Set(j, c, a.Fold("row", j + 1, shape.rows, {displaced}, visit)[0]);
  });
}

// Divides what lies under the pivot. Under a zero all is zero, and stays so.
void ScaleColumn(Workspace& a, const Index& j, const Index& rows, Builder& b) {
  if (j + 1 == rows) return;
  const Value diagonal = a.Get(j, j);
  const Value pivot = Select(Eq(diagonal, 0), 1, diagonal);
  if (IsComplex(pivot.element())) {
    return a.Each("row", j + 1, rows,
                  [&](const Index& i) { a.Set(i, j, a.Get(i, j) / pivot); });
  }
  // A subnormal has no reciprocal, so it is scaled up first, exactly.
  const double least = pivot.element() == ElementType::kF32
                           ? std::numeric_limits<float>::min()
                           : std::numeric_limits<double>::min();
  const Value is_tiny = Lt(Abs(pivot), least);
  const Value scale = Select(is_tiny, b.Constant(pivot.element(), 0x1p64), 1);
  const Value inverse = 1 / (pivot * scale);
  a.Each("row", j + 1, rows,
         [&](const Index& i) { a.Set(i, j, a.Get(i, j) * scale * inverse); });
}

void Lu(Workspace& a, const FactorizationOperand& shape, const Form& form,
        absl::FunctionRef<void(const Index&, Value)> store_pivot, Builder& b) {
  a.Fold("step", 0, Min(shape.rows, shape.columns), {},
         [&](const Index& j, auto) {
           a.Each("row", j, shape.rows,
                  [&](const Index& i) { Eliminate(a, i, j, j, b); });
           const Value pivot = FindPivot(a, j, shape.rows);
           store_pivot(j, pivot);
           SwapRows(a, shape, form, j, pivot, b);
           ScaleColumn(a, j, shape.rows, b);
           a.Each("column", j + 1, shape.columns,
                  [&](const Index& c) { Eliminate(a, j, c, j, b); });
           return Values();
         });
}

// The matrix at `index` in the loop's buffers: the operand, then the results.
void FactorOne(const Op& op, const FactorizationOperand& shape,
               const Form& form, const Index& index,
               absl::Span<const Value> buffers, Builder& b) {
  Workspace a(shape, form, b);
  const auto each_element = [&](const auto& visit) {
    a.Each("row", 0, shape.rows, [&](const Index& i) {
      a.Each("column", 0, shape.columns, [&](const Index& j) { visit(i, j); });
    });
  };
  each_element([&](const Index& i, const Index& j) {
    a.Set(i, j, Convert(b.Load(buffers[0], {index, i, j}), shape.element));
  });
  if (op.Is(Opcode::kLu)) {
    const auto store_pivot = [&](const Index& j, Value pivot) {
      b.Store(pivot, buffers[2], {index, j});
    };
    Lu(a, shape, form, store_pivot, b);
  } else {
    Cholesky(a, shape, op.attributes().GetBool("lower"), b);
  }
  each_element([&](const Index& i, const Index& j) {
    b.Store(Convert(a.Get(i, j), shape.a.element()), buffers[1], {index, i, j});
  });
}

}  // namespace

Replacement GenerateFactorization(const Op& op, const Target& target,
                                  Builder& b) {
  const FactorizationOperand shape(op);
  const std::optional<Form> form =
      ChooseForm(shape, op.Is(Opcode::kLu), target);
  if (!form) return Decline("its matrices are not of a small, static size");
  const Shape flat({shape.count, shape.rows, shape.columns});
  LoopSpec loop = {
      .dims = {b.Dim(Iterator::kParallel, "batch", 0, shape.count)},
      .inputs = {BufferOf(Reshape(shape.a, flat), b)},
      .outputs = {NewBuffer({shape.a.element(), flat}, b)}};
  if (op.Is(Opcode::kLu)) {
    loop.outputs.push_back(
        NewBuffer(Type::Ranked(ElementType::kI32,
                               {shape.count, op.result(1).dims().back()}),
                  b));
  }
  b.Loop(loop, [&](absl::Span<const Value> buffers) {
    FactorOne(op, shape, *form, loop.dims[0].variable, buffers, b);
    return Values();
  });
  Values results = op.results();
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = Reshape(ContentsOf(loop.outputs[i], b), results[i].shape());
  return results;
}

}  // namespace graft
