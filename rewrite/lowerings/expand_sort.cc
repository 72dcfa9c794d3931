// A sort is a bitonic network on its keys and their positions, then a gather.
//
// In phase p, sorted runs of 2^p merge. Its first step pairs each element with
// its mirror image in the other run, and the later steps pair elements at ever
// shorter strides. Every exchange puts the lesser element first, so a length
// that is no power of two only leaves some exchanges out. As there is nothing
// but exchanges, any comparator gives a permutation. Positions break ties.

#include <limits>
#include <utility>

#include "graft/ir/combiner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/lowerings/expand_composites.h"
#include "graft/rewrite/lowerings/expand_indexing.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/lowerings/sort_keys.h"
#include "graft/rewrite/target.h"

namespace graft {
namespace {

using Values = std::vector<Value>;
using Buffers = absl::Span<const Value>;

constexpr ElementType kPosition = ElementType::kI32;
constexpr int64_t kMaxLength = std::numeric_limits<int32_t>::max();
// So many rows are sorted side by side, in the lanes of a vector.
constexpr int64_t kTileRows = 16;
// One thread sorts a row up to this long: on a CPU, while its tile stays in the
// second-level cache.
constexpr int64_t kMaxCpuThreadLength = 8192;
constexpr int64_t kMaxGpuThreadLength = 32;
// Up to this k, as many reductions are quicker than a sort.
constexpr int64_t kMaxSelected = 16;

void RequireShortEnough(const Op& op, const Index& length, Builder& b) {
  if (ProveAtMost(length, kMaxLength)) return;
  b.function().Require(
      {.kind = Requirement::kAtMost,
       .a = length,
       .b = kMaxLength,
       .message = absl::StrCat(op.info().name, ": the axis is too long"),
       .location = op.location()});
}

// 1 if rows of that length need the phase, and otherwise 0.
Index Needs(int phase, const Index& length) {
  return Min(Max(length - (int64_t{1} << phase), 0), 1);
}

// Element i along `axis` of the result is element positions[i] of x.
Value Permuted(Value x, Value positions, int axis) {
  return Reindex(x, 0, positions.shape(), {{positions, 0, x.dims()[axis]}},
                 [&](auto position, auto from) {
                   Source source{{position.begin(), position.end()}};
                   source.at[axis] = from[0];
                   return source;
                 });
}

class Network {
 public:
  Network(const SortKeys& keys, const Index& rows, const Index& length,
          Builder& b)
      : keys_(keys), rows_(rows), length_(length), b_(b) {}

  // Both map keys of the shape [rows, length] to the sorted positions.

  // One kernel, in which a thread does all the steps for a tile of rows.
  Value SortInOneKernel(Values columns) const {
    const Index lanes =
        rows_.is_constant() ? Max(Min(rows_, kTileRows), 1) : kTileRows;
    const Index tiles = CeilDiv(rows_, lanes);
    for (Value& x : columns) {
      x = Pad(x, 0, {0, 0}, {tiles * lanes - rows_, 0});
      x = Transpose(Reshape(x, {tiles, lanes, length_}), {0, 2, 1});
    }
    const LoopSpec loop = {
        .dims = DimsOver(b_, Iterator::kParallel, "row", {tiles, lanes}),
        .outputs = WithPositions(std::move(columns), tiles, lanes)};
    Index phases = 0;
    for (int phase = 0; phase < 31; ++phase) {
      phases = phases + Needs(phase, length_);
    }
    const Values sorted = b_.Loop(loop, [&](Buffers buffers) {
      return InOrder("phase", phases, [&](const Index& phase) {
        const Value run = ShiftLeft(1, b_.IndexValue(phase, kPosition));
        return InOrder("step", phase + 1, [&](const Index& step) {
          const Value stride =
              ShiftRightLogical(run, b_.IndexValue(step, kPosition));
          return InOrder("pair", FloorDiv(length_, 2), [&](const Index& pair) {
            return Exchange(buffers, loop.dims[0].variable, pair,
                            loop.dims[1].variable, run, stride);
          });
        });
      });
    });
    return Slice(
        Reshape(Transpose(sorted.back(), {0, 2, 1}), {tiles * lanes, length_}),
        {0, 0}, {rows_, length_});
  }

  // A launch for each step, in which all the exchanges are parallel.
  Value SortInSteps(Values columns) const {
    for (Value& x : columns) {
      x = Reshape(Transpose(x, {1, 0}), {1, length_, rows_});
    }
    Values first = WithPositions(std::move(columns), 1, rows_);
    const size_t count = first.size();
    first.insert(first.end(), 2, b_.Constant(kPosition, 1));
    Index steps = 0;
    for (int phase = 0; phase < 31; ++phase) {
      steps = steps + Needs(phase, length_) * (phase + 1);
    }
    const Values last = Repeat(b_, steps, first, [&](Buffers carried) {
      const Value run = carried[count];
      const Value stride = carried[count + 1];
      const LoopSpec loop = {
          DimsOver(b_, Iterator::kParallel, "i", {FloorDiv(length_, 2), rows_}),
          {run, stride},
          {carried.begin(), carried.end() - 2}};
      Values next = b_.Loop(loop, [&](Buffers buffers) {
        const Values scalars = {b_.Load(buffers[0], {}),
                                b_.Load(buffers[1], {})};
        return Exchange(buffers.subspan(2), 0, loop.dims[0].variable,
                        loop.dims[1].variable, scalars[0], scalars[1]);
      });
      const Value ends_phase = Eq(stride, 1);
      const Value longer = run + run;
      next.push_back(Select(ends_phase, longer, run));
      next.push_back(Select(ends_phase, longer, ShiftRightLogical(stride, 1)));
      return next;
    });
    return Transpose(Reshape(last[count - 1], {length_, rows_}), {1, 0});
  }

 private:
  Values WithPositions(Values columns, const Index& tiles,
                       const Index& lanes) const {
    columns.push_back(
        b_.Iota(Type::Ranked(kPosition, {tiles, length_, lanes}), 1));
    return columns;
  }

  Values InOrder(absl::string_view name, const Index& count,
                 absl::FunctionRef<Values(const Index&)> body) const {
    const LoopDim dim = b_.Dim(Iterator::kReduction, name, 0, count);
    return b_.Loop({{dim}}, [&](Buffers) { return body(dim.variable); });
  }

  // Orders one pair of a step. The buffers hold the keys, then the positions.
  Values Exchange(Buffers buffers, const Index& tile, const Index& pair,
                  const Index& lane, Value run, Value stride) const {
    // The later of the two is the pair's number with a set bit put in.
    const Value number = b_.IndexValue(pair, kPosition);
    const Value above = number & -stride;
    const Value later = number + above + stride;
    const Value mirror = run + run - 1;
    const Value earlier = later ^ Select(Eq(stride, run), mirror, stride);
    const std::vector<Index> low_at = {
        tile, ToClampedIndex(b_, earlier, 0, length_ - 1), lane};
    const std::vector<Index> high_at = {
        tile, ToClampedIndex(b_, later, 0, length_), lane};
    const Index exists = length_ - 1 - high_at[1];
    Values low;
    Values high;
    for (const Value buffer : buffers) {
      low.push_back(LoadInside(b_, buffer, low_at, {exists}));
      high.push_back(LoadInside(b_, buffer, high_at));
    }
    const Value is_greater = keys_.Compare(high, low);
    const Value is_tied = Eq(is_greater, keys_.Compare(low, high));
    const Value swaps =
        Select(is_tied, Lt(high.back(), low.back()), is_greater);
    for (size_t i = 0; i < buffers.size(); ++i) {
      StoreInside(b_, Select(swaps, high[i], low[i]), buffers[i], low_at,
                  {exists});
      StoreInside(b_, Select(swaps, low[i], high[i]), buffers[i], high_at);
    }
    return {};
  }

  const SortKeys& keys_;
  const Index rows_;
  const Index length_;
  Builder& b_;
};

// Whether the element (key, position) comes before the other in a top_k.
Value Outranks(Value key, Value position, Value other_key,
               Value other_position) {
  const Value is_earlier = Lt(position, other_position);
  const Value wins_tie = Eq(key, other_key) & is_earlier;
  return Gt(key, other_key) | wins_tie;
}

// The key and position that outrank all others in each row.
Values Best(Values pairs, const Values& worst) {
  return Reduce(std::move(pairs), worst, {-1}, [](Buffers x) {
    const Value keeps = Outranks(x[0], x[1], x[2], x[3]);
    return Values{Select(keeps, x[0], x[2]), Select(keeps, x[1], x[3])};
  });
}

// The positions of the largest keys: each is the best of those that the one
// before it outranks.
Value SelectLargest(Value keys, Value positions, const Shape& shape,
                    Builder& b) {
  const Values worst = {
      b.Constant(*IdentityOf(Opcode::kMaximum, keys.element())),
      b.Constant(kPosition, kMaxLength)};
  std::vector<Index> dims = shape.dims();
  const Index k = std::exchange(dims.back(), 1);
  const Shape column(std::move(dims));
  if (k == 1) return Reshape(Best({keys, positions}, worst)[1], column);
  const Values first = {
      BroadcastTo(b.Constant(*IdentityOf(Opcode::kMinimum, keys.element())),
                  column),
      b.Full({kPosition, column}, -1), b.Constant(kPosition, 0),
      b.Full({kPosition, shape}, 0)};
  return Repeat(b, k, first,
                [&](Buffers last) {
                  const Value remains =
                      Outranks(last[0], last[1], keys, positions);
                  const Values best =
                      Best({Select(remains, keys, worst[0]),
                            Select(remains, positions, worst[1])},
                           worst);
                  const Value position = Reshape(best[1], column);
                  std::vector<Operand> at(shape.rank(), 0);
                  at.back() = last[2];
                  return Values{Reshape(best[0], column), position, last[2] + 1,
                                DynamicUpdateSlice(last[3], position, at)};
                })
      .back();
}

}  // namespace

Replacement ExpandSort(const Match& m, Builder& b, const Target& target) {
  const Op& op = m.root();
  const int rank = op.result().rank();
  const auto axis =
      static_cast<int>((op.attributes().GetInt("dimension") + rank) % rank);
  const Index length = op.result().dims()[axis];
  if (ProveAtMost(length, 1)) return op.operands();
  RequireShortEnough(op, length, b);

  std::vector<int64_t> to_last = AxesBut(rank, {axis});
  std::vector<Index> moved_dims;
  for (const int64_t d : to_last) moved_dims.push_back(op.result().dims()[d]);
  const Index rows = Product(moved_dims);
  to_last.push_back(axis);
  moved_dims.push_back(length);

  const SortKeys keys(op, b);
  Values columns = keys.tensors();
  for (Value& x : columns) x = Reshape(Transpose(x, to_last), {rows, length});
  const Network network(keys, rows, length, b);
  const Value in_rows =
      ProveAtMost(length, target.has_many_threads ? kMaxGpuThreadLength
                                                  : kMaxCpuThreadLength)
          ? network.SortInOneKernel(columns)
          : network.SortInSteps(columns);
  const Value positions = BroadcastInDim(Reshape(in_rows, Shape(moved_dims)),
                                         op.result().shape(), to_last);
  Values results = op.operands();
  for (Value& x : results) x = Permuted(x, positions, axis);
  return results;
}

Replacement ExpandTopK(const Match& m, Builder& b) {
  const Op& op = m.root();
  const Value x = op.operand(0);
  const int axis = x.rank() - 1;
  RequireShortEnough(op, x.dims()[axis], b);
  const Value keys = IsFloat(x.element()) ? TotalOrderKey(x) : x;
  Value positions = b.Iota({kPosition, x.shape()}, axis);
  const Index& k = op.result().dims()[axis];
  if (ProveAtMost(1, k) && ProveAtMost(k, kMaxSelected)) {
    positions = SelectLargest(keys, positions, op.result().shape(), b);
  } else {
    positions = SortBy({keys, positions}, axis,
                       [](Buffers pairs) { return Gt(pairs[0], pairs[1]); })[1];
    positions =
        Slice(positions, std::vector<Index>(x.rank()), op.result().dims());
  }
  return Values{Permuted(x, positions, axis), positions};
}

}  // namespace graft
