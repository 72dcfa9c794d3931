#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/solves/generated_solves.h"
#include "graft/rewrite/lowerings/solves/matrix_operands.h"
#include "graft/rewrite/lowerings/tensor_parts.h"

namespace graft {
namespace {

using Values = std::vector<Value>;

constexpr int64_t kMaxCopiedBytes = 8 << 10;
// Past this order, only many real right-hand sides beat the library.
constexpr int64_t kLargeOrder = 512;
constexpr int64_t kManySides = 32;

// Rows are solved a block at a time, in registers. A loop over the known
// unknowns gives each row's sum, and the block's own triangle is unrolled.
struct Blocking {
  int64_t rows;
  // The sums may be taken in any order, and so by lanes or threads.
  bool shares_sums = false;
  // Each system is first copied to local arrays. The batch can then go across
  // a CPU's lanes, with one transposition on the way in and one on the way out.
  bool is_copied = false;
};

// The CPU's figures come from tools/bench/sweep.py.
std::optional<Blocking> ChooseBlocking(const SolveOperands& solve,
                                       const Target& target) {
  const Index& order = solve.order();
  if (!order.is_constant() || order == 0 ||
      order.constant() > target.max_generated_solve_order)
    return std::nullopt;
  const int64_t n = order.constant();
  if (n > kLargeOrder &&
      (IsComplex(solve.element) || !ProveAtMost(kManySides, solve.sides())))
    return std::nullopt;
  const int64_t block = IsComplex(solve.element) ? 4 : 8;
  const bool is_gpu = target.has_many_threads;
  const bool has_few_sides = ProveAtMost(solve.sides(), is_gpu ? 7 : 4);
  // A GPU's thread can't index its registers, so blocks cost it more.
  // With lanes on the sides, the unknowns of two blocks fit the registers.
  if (n <= (is_gpu || !has_few_sides ? 2 * block : block)) return Blocking{n};
  if (!is_gpu && has_few_sides && solve.sides().is_constant() &&
      !ProveAtMost(solve.batch, 3) &&
      n * n * ByteWidth(solve.computed_as()) <= kMaxCopiedBytes)
    return Blocking{4, /*shares_sums=*/false, /*is_copied=*/true};
  return Blocking{block,
                  is_gpu ? has_few_sides : solve.sides() == 1 && n >= 32};
}

// Solves for one right-hand side. The matrices' data are the loop's buffers.
class Substituter {
 public:
  Substituter(const SolveOperands& solve, const Matrices& a, const Matrices& b,
              const Matrices& x, Index batch, Index side, Builder& builder)
      : solve_(solve),
        a_(a),
        b_(b),
        x_(x),
        batch_(std::move(batch)),
        side_(std::move(side)),
        builder_(builder) {}

  void Run(const Blocking& blocking) {
    if (blocking.rows == order_) return SolveBlock(0, order_, blocking);
    negated_ =
        NewBuffer(Type::Ranked(solve_.computed_as(), {order_}), builder_);
    const int64_t head = order_ % blocking.rows;
    SolveBlock(0, head, blocking);
    const LoopDim block =
        builder_.Dim(Iterator::kReduction, "block", 0, order_ / blocking.rows);
    builder_.Loop({{block}}, [&](auto) {
      SolveBlock(head + block.variable * blocking.rows, blocking.rows,
                 blocking);
      return Values();
    });
  }

 private:
  void SolveBlock(const Index& solved, int64_t count,
                  const Blocking& blocking) {
    std::vector<Index> rows;
    Values x;
    for (int64_t r = 0; r < count; ++r) {
      rows.push_back(forward_ ? solved + r : order_ - 1 - solved - r);
      x.push_back(Load(b_, Entry(b_, rows.back())));
    }
    if (solved != 0) x = LessKnown(std::move(x), rows, solved, blocking);
    Values negated;
    for (int64_t r = 0; r < count; ++r) {
      for (int64_t k = 0; k < r; ++k)
        x[r] = AddProduct(x[r], Coefficient(rows[r], rows[k]), negated[k]);
      if (!solve_.flags.GetBool("unit_diagonal"))
        x[r] = x[r] / Coefficient(rows[r], rows[r]);
      if (negated_ || r + 1 < count) negated.push_back(-x[r]);
    }
    for (int64_t r = 0; r < count; ++r) {
      if (negated_) builder_.Store(negated[r], negated_, {rows[r]});
      builder_.Store(Convert(x[r], solve_.element), x_.data,
                     Entry(x_, rows[r]));
    }
  }

  // Takes from each row's sum the terms of the unknowns that are solved.
  Values LessKnown(Values sums, absl::Span<const Index> rows,
                   const Index& solved, const Blocking& blocking) {
    LoopSpec loop = {
        .dims = {builder_.Dim(Iterator::kReduction, "k", 0, solved)},
        .initial_values = std::move(sums)};
    if (blocking.shares_sums) loop.combiner = AddPairs;
    const Index k = loop.dims[0].variable + (forward_ ? 0 : order_ - solved);
    return builder_.Loop(loop, [&](absl::Span<const Value> carried) {
      const Value known = builder_.Load(negated_, {k});
      Values next;
      for (size_t r = 0; r < rows.size(); ++r) {
        const Value factor = Coefficient(rows[r], k);
        next.push_back(blocking.shares_sums
                           ? factor * known
                           : AddProduct(carried[r], factor, known));
      }
      return next;
    });
  }

  Value Load(const Matrices& from, std::vector<Index> at) const {
    return Convert(builder_.Load(from.data, std::move(at)),
                   solve_.computed_as());
  }

  Value Coefficient(const Index& i, const Index& j) const {
    const Value value =
        Load(a_, swaps_ ? a_.At(batch_, j, i) : a_.At(batch_, i, j));
    return solve_.conjugates_a ? Conjugate(value) : value;
  }

  std::vector<Index> Entry(const Matrices& of, const Index& i) const {
    return solve_.left_side ? of.At(batch_, i, side_) : of.At(batch_, side_, i);
  }

  const SolveOperands& solve_;
  const Matrices& a_;
  const Matrices& b_;
  const Matrices& x_;
  const Index batch_;
  const Index side_;
  Builder& builder_;
  const int64_t order_ = solve_.order().constant();
  // x a = b is the transpose of a' x' = b'.
  const bool swaps_ = solve_.transposes_a == solve_.left_side;
  const bool forward_ = solve_.flags.GetBool("lower") != swaps_;
  Value negated_;  // The solution so far, if there are several blocks.
};

// Copies matrix `batch`, along the rows or columns of `from` as they lie.
void CopyMatrix(const Matrices& from, const Matrices& to, const Index& batch,
                const Index& rows, const Index& columns, Builder& builder) {
  const LoopDim i = builder.Dim(Iterator::kParallel, "row", 0, rows);
  const LoopDim j = builder.Dim(Iterator::kParallel, "column", 0, columns);
  builder.Loop(
      {{from.column_major ? j : i, from.column_major ? i : j}}, [&](auto) {
        builder.Store(
            builder.Load(from.data, from.At(batch, i.variable, j.variable)),
            to.data, to.At(batch, i.variable, j.variable));
        return Values();
      });
}

void SolveInCopies(const SolveOperands& solve, const Blocking& blocking,
                   const Matrices& a, const Matrices& b, const Matrices& x,
                   const Index& batch, Builder& builder) {
  const auto copy_of = [&](const Matrices& from, const Index& m,
                           const Index& n) {
    Matrices copy = {{}, from.column_major, /*shared=*/true};
    copy.data =
        NewBuffer(Type::Ranked(solve.element, copy.At(0, m, n)), builder);
    CopyMatrix(from, copy, batch, m, n, builder);
    return copy;
  };
  const Matrices own_a =
      a.shared ? a : copy_of(a, solve.order(), solve.order());
  const Matrices own_x = copy_of(b, solve.m, solve.n);
  const LoopDim side =
      builder.Dim(Iterator::kParallel, "side", 0, solve.sides());
  builder.Loop({{side}}, [&](auto) {
    Substituter(solve, own_a, own_x, own_x, batch, side.variable, builder)
        .Run(blocking);
    return Values();
  });
  CopyMatrix(own_x, x, batch, solve.m, solve.n, builder);
}

}  // namespace

Replacement GenerateSubstitution(const Op& op, const Target& target,
                                 Builder& builder) {
  const SolveOperands solve(op);
  const Index& order = solve.order();
  const std::optional<Blocking> blocking = ChooseBlocking(solve, target);
  if (!blocking) {
    return Decline(absl::StrCat(
        "the order, ", order.ToString(), ", is not a constant from 1 to ",
        target.max_generated_solve_order, " that suits its right-hand sides"));
  }
  const auto flattened = [&](Value buffer, std::vector<Index> dims) {
    const Type type = Type::Ranked(solve.element, std::move(dims)).AsBuffer();
    if (buffer.type() == type) return buffer;
    return builder.Make({Opcode::kView, {buffer}, {}, {type}});
  };
  const auto input = [&](const Matrices& of, const Index& m, const Index& n) {
    return flattened(BufferOf(of.data, builder), of.At(solve.batch, m, n));
  };

  Matrices a = solve.a;
  Matrices b = solve.b;
  Matrices x = {.column_major = solve.column_major_x};
  std::vector<Index> dims = op.result().dims();
  if (x.column_major) std::swap(dims.end()[-2], dims.back());
  const Value solution = NewBuffer(Type::Ranked(solve.element, dims), builder);
  LoopSpec loop = {
      .dims = {builder.Dim(Iterator::kParallel, "batch", 0, solve.batch),
               builder.Dim(Iterator::kParallel, "side", 0, solve.sides())},
      .inputs = {input(a, order, order), input(b, solve.m, solve.n)},
      .outputs = {flattened(solution, x.At(solve.batch, solve.m, solve.n))}};
  if (blocking->is_copied) loop.dims.pop_back();
  builder.Loop(loop, [&](absl::Span<const Value> buffers) {
    a.data = buffers[0];
    b.data = buffers[1];
    x.data = buffers[2];
    const Index& batch = loop.dims[0].variable;
    if (blocking->is_copied) {
      SolveInCopies(solve, *blocking, a, b, x, batch, builder);
    } else {
      Substituter(solve, a, b, x, batch, loop.dims[1].variable, builder)
          .Run(*blocking);
    }
    return std::vector<Value>();
  });
  return solve.Result(solution, builder);
}

}  // namespace graft
