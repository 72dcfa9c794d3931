// A cumulative reduce_window takes linear time as a scan. Many rows are scanned
// side by side, in one pass. Few or long ones are scanned in blocks, which are
// parallel, and keep a sum's error low.

#include <functional>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/combiner.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/lowerings/indexing/expand_indexing.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/scalar_regions.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Operands = absl::Span<const Value>;
using Combiner = std::function<Values(Operands earlier, Operands later)>;

constexpr int64_t kBlockLength = 128;
// Blocks of blocks leave one element in 16,384 to be scanned in order.
constexpr int kBlockLevels = 2;
// Up to here the quadratic form, which fuses, costs less than a kernel.
constexpr int64_t kMaxFusedLength = 4;

// Rows that fill the lanes and threads of a CPU, and the threads of a GPU.
constexpr int64_t kManyCpuRows = 32;
constexpr int64_t kManyGpuRows = 1 << 14;
// As long a run as a reduction adds up in order.
constexpr int64_t kLongestUnblockedSum = 4096;
// With this many neighbours unrolled, the rows of a vector's lanes are read and
// written in squares, and a GPU thread takes whole sectors.
constexpr int64_t kUnrolledSteps = 16;
// That takes a while to compile, which only this many elements repay.
constexpr int64_t kElementsToUnroll = 1 << 18;
constexpr int kMostUnrolledOps = 4;

struct Direction {
  int axis;
  bool from_end;
};

std::optional<Direction> DirectionOf(const Op& op) {
  std::optional<Direction> found;
  const std::vector<WindowAxis> axes = WindowAxes(op.attributes());
  for (int d = 0; d < std::ssize(axes); ++d) {
    const WindowAxis& axis = axes[d];
    if (axis.stride != 1 || axis.base_dilation != 1 || axis.dilation != 1 ||
        axis.low + axis.high != axis.size - 1 ||
        (axis.low != 0 && axis.high != 0)) {
      return std::nullopt;
    }
    if (axis.size == 1) continue;
    if (found || axis.size != op.operand(0).dims()[d]) return std::nullopt;
    found = {d, axis.low == 0};
  }
  return found;
}

class Scanner {
 public:
  // `unrolled` steps of a block go in one iteration.
  Scanner(Builder& b, Combiner combine, int axis, int64_t unrolled = 1)
      : b_(b), combine_(std::move(combine)), axis_(axis), unrolled_(unrolled) {}

  // Element i of a result combines the scalar seeds and elements 0 to i, which
  // may count from the end. The results have the inputs' types.
  Values ScanRows(const Values& inputs, const Values& seeds,
                  bool from_end) const {
    const Index length = inputs[0].dims()[axis_];
    const LoopSpec loop = Frame(inputs, 1);
    return b_.Loop(loop, [&](Operands buffers) {
      const auto advance = [&](const Index& step, Operands earlier) {
        std::vector<Index> at = VariablesOf(loop.dims);
        at[axis_] = from_end ? length - 1 - step : step;
        return Advance(buffers, at, earlier);
      };
      const Index done = FloorDiv(length, unrolled_) * unrolled_;
      const Values so_far = InOrder(0, done, unrolled_, seeds, advance);
      if (done != length) InOrder(done, length, 1, so_far, advance);
      return Values();
    });
  }

  // Element i of a result combines elements 0 to i.
  Values Scan(const Values& inputs, int levels = kBlockLevels) const {
    const Index length = inputs[0].dims()[axis_];
    if (levels == 0 || ProveAtMost(length, 2 * kBlockLength)) {
      return ScanBlocks(inputs, {}, 0, 1, length, 1);
    }
    const Index blocks = CeilDiv(length, kBlockLength);
    const Index full = FloorDiv(length, kBlockLength);
    Values results = ScanBlocks(inputs, {}, 0, full, kBlockLength, unrolled_);
    if (const Index rest = length - full * kBlockLength; rest != 0)
      results = ScanBlocks(inputs, results, length - rest, 1, rest, 1);
    const Values totals = Along(
        results, Max(blocks - 1, 0),
        [](const Index& block) { return (block + 1) * kBlockLength - 1; });
    const Values before =
        Along(Scanner(b_, combine_, axis_).Scan(totals, levels - 1), length,
              [](const Index& i) { return FloorDiv(i, kBlockLength) - 1; });
    const Values whole = combine_(before, results);
    const Value in_first_block =
        Lt(b_.Iota({CountingType(length), inputs[0].shape()}, axis_),
           kBlockLength);
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = Select(in_first_block, results[i], whole[i]);
    }
    return results;
  }

 private:
  Values Along(Values values, const Index& length,
               absl::FunctionRef<Index(const Index&)> from) const {
    std::vector<Index> dims = values[0].dims();
    dims[axis_] = length;
    for (Value& x : values) {
      x = Reindex(x, 0, Shape(dims), {}, [&](auto position, auto) {
        Source source{{position.begin(), position.end()}};
        source.at[axis_] = from(position[axis_]);
        return source;
      });
    }
    return values;
  }

  LoopSpec Frame(const Values& inputs, const Index& blocks) const {
    std::vector<Index> sizes = inputs[0].dims();
    sizes[axis_] = blocks;
    LoopSpec loop = {DimsOver(b_, Iterator::kParallel, "i", sizes), inputs};
    for (const Value x : inputs) {
      loop.outputs.push_back(UninitializedTensor(b_, x.type()));
    }
    return loop;
  }

  Values InOrder(const Index& first, const Index& end, int64_t unrolled,
                 const Values& initial_values,
                 absl::FunctionRef<Values(const Index&, Operands)> step) const {
    const LoopDim k =
        b_.Dim(Iterator::kReduction, "k", 0, FloorDiv(end - first, unrolled));
    return b_.Loop({.dims = {k}, .initial_values = initial_values},
                   [&](Operands earlier) {
                     Values values(earlier.begin(), earlier.end());
                     for (int64_t i = 0; i < unrolled; ++i)
                       values = step(first + k.variable * unrolled + i, values);
                     return values;
                   });
  }

  // Combines the element `at` with what came before, if anything did.
  Values Advance(Operands buffers, const std::vector<Index>& at,
                 Operands earlier, Value is_first = {}) const {
    Values own;
    for (size_t i = 0; i < earlier.size(); ++i) {
      own.push_back(Convert(b_.Load(buffers[i], at), earlier[i].element()));
    }
    Values values = combine_(earlier, own);
    for (size_t i = 0; i < values.size(); ++i) {
      if (is_first) values[i] = Select(is_first, own[i], values[i]);
      const Value output = buffers[values.size() + i];
      b_.Store(Convert(values[i], output.element()), output, at);
    }
    return values;
  }

  // Scans each block from `first` on by itself, into `outputs` if given.
  Values ScanBlocks(const Values& inputs, const Values& outputs,
                    const Index& first, const Index& blocks,
                    const Index& block_length, int64_t unrolled) const {
    LoopSpec loop = Frame(inputs, blocks);
    if (!outputs.empty()) loop.outputs = outputs;
    return b_.Loop(loop, [&](Operands buffers) {
      const auto advance = [&](const Index& step, Operands earlier) {
        std::vector<Index> at = VariablesOf(loop.dims);
        at[axis_] = first + at[axis_] * block_length + step;
        if (step.constant() != 0) return Advance(buffers, at, earlier);
        return Advance(buffers, at, earlier,
                       Eq(b_.IndexValue(step, CountingType(block_length)), 0));
      };
      Values unused;
      for (const Value x : inputs)
        unused.push_back(b_.Constant(x.element(), 0));
      InOrder(0, block_length, unrolled, unused, advance);
      return Values();
    });
  }

  Builder& b_;
  Combiner combine_;
  int axis_;
  int64_t unrolled_;
};

int64_t StepsToUnroll(const Op& op, int axis) {
  const std::vector<Index>& dims = op.result().dims();
  int ops = 0;
  for (const Op& inner : op.region()) ops += inner.Has(kElementwise) ? 1 : 0;
  const bool pays = Product(absl::MakeSpan(dims).subspan(axis + 1)) == 1 &&
                    !ProveAtMost(Product(dims), kElementsToUnroll) &&
                    !ProveAtMost(dims[axis], kUnrolledSteps - 1) &&
                    ops <= kMostUnrolledOps && !op.Contains(kCostly);
  return pays ? kUnrolledSteps : 1;
}

bool SuitsOnePass(const Op& op, int axis, const Target& target) {
  std::vector<Index> others = op.result().dims();
  const Index length = std::exchange(others[axis], 1);
  if (ProveAtMost(length, 2 * kBlockLength)) return true;
  bool rounds = false;
  for (int i = 0; i < op.num_results(); ++i) {
    const std::optional<Opcode> plain = CombiningOp(op.region(), i);
    rounds |= (ClassOf(op.result(i).element()) & kInexact) != 0 &&
              plain != Opcode::kMaximum && plain != Opcode::kMinimum;
  }
  const Index rows = Product(others);
  const int64_t many = target.has_many_threads ? kManyGpuRows : kManyCpuRows;
  if (rounds && !ProveAtMost(length, kLongestUnblockedSum)) return false;
  // A CPU gains nothing from blocks of a few short rows.
  return ProveAtMost(many, rows) || (!target.has_many_threads &&
                                     ProveAtMost(length, kLongestUnblockedSum));
}

// True if the initial values are constants that combine to themselves.
bool AreIdempotent(Operands initial_values, const Block& combiner) {
  absl::flat_hash_map<Value, Tensor> known;
  for (size_t i = 0; i < combiner.arguments().size(); ++i) {
    const auto constant = SplatOf(initial_values[i % initial_values.size()]);
    if (!constant) return false;
    known[combiner.arguments()[i]] = *constant;
  }
  for (const Op& op : combiner) {
    std::vector<Tensor> operands;
    for (const Value operand : op.operands()) {
      if (!known.contains(operand)) return false;
      operands.push_back(known[operand]);
    }
    if (op.Has(kTerminator)) break;
    if (op.num_regions() > 0) return false;
    const auto results = Evaluate(op, operands);
    if (!results.ok()) return false;
    for (int i = 0; i < op.num_results(); ++i) {
      known[op.result(i)] = (*results)[i];
    }
  }
  for (int i = 0; i < std::ssize(initial_values); ++i) {
    if (known[combiner.returned()[i]] != known[combiner.argument(i)]) {
      return false;
    }
  }
  return true;
}

// What the initial values amount to in each window. They also stand for the
// padding, of which window i has length - 1 - i elements.
Values Seeds(Values initial_values, bool are_idempotent, const Shape& shape,
             int axis, const Combiner& combine, Builder& b) {
  if (!are_idempotent) {
    const Shape line({shape.dims()[axis]});
    for (Value& x : initial_values) x = BroadcastTo(x, line);
    initial_values = Scanner(b, combine, 0).Scan(initial_values);
  }
  for (Value& x : initial_values) {
    x = are_idempotent ? BroadcastTo(x, shape)
                       : BroadcastInDim(Reverse(x, {0}), shape, {axis});
  }
  return initial_values;
}

// A size such as N - 1 comes out of a window op as max(N - 1, 0).
Values ShapedLikeResults(const Op& op, Values values) {
  const Value result = op.result();
  for (Value& x : values) {
    if (x.shape() != result.shape())
      x = Slice(x, std::vector<Index>(result.rank()), result.dims());
  }
  return values;
}

}  // namespace

Replacement ExpandCumulative(const Match& m, Builder& b, const Target& target) {
  const Op& op = m.root();
  const std::optional<Direction> direction = DirectionOf(op);
  if (!direction) return Decline("it is not cumulative");
  const int axis = direction->axis;
  const Shape& shape = op.operand(0).shape();
  if (ProveAtMost(shape.dims()[axis], kMaxFusedLength)) {
    return Decline("the axis is short");
  }
  const Operands initial_values =
      Operands(op.operands()).last(op.num_results());
  const std::optional<Opcode> plain = CombiningOp(op.region(), 0);
  const bool widens = op.num_results() == 1 && IsHalf(op.result().element()) &&
                      (plain == Opcode::kAdd || plain == Opcode::kMultiply);
  const Combiner combine = [&](Operands earlier, Operands later) {
    if (widens) return Values{b.Make({*plain, {earlier[0], later[0]}})};
    if (direction->from_end) std::swap(earlier, later);
    return Combine(b, op.region(), earlier, later);
  };
  const auto in_scan_order = [&](Value x) {
    return direction->from_end ? Reverse(x, {axis}) : x;
  };
  Values inputs(op.operands().begin(), op.operands().end() - op.num_results());
  Values seeds;
  for (const Value x : initial_values) {
    seeds.push_back(widens ? Convert(x, ElementType::kF32) : x);
  }
  const Scanner scanner(b, combine, axis, StepsToUnroll(op, axis));
  const bool are_idempotent = AreIdempotent(initial_values, op.region());
  if (are_idempotent && SuitsOnePass(op, axis, target)) {
    return ShapedLikeResults(
        op, scanner.ScanRows(inputs, seeds, direction->from_end));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = in_scan_order(Convert(inputs[i], seeds[i].element()));
  }
  seeds = Seeds(seeds, are_idempotent, shape, axis, combine, b);
  Values results = combine(seeds, scanner.Scan(inputs));
  for (int i = 0; i < op.num_results(); ++i) {
    results[i] = Convert(in_scan_order(results[i]), op.result(i).element());
  }
  return ShapedLikeResults(op, std::move(results));
}

}  // namespace graft
