// A cumulative reduce_window takes linear time as a scan. A long axis is
// scanned in blocks, which are parallel, and keep a sum's error low.

#include <functional>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/combiner.h"
#include "graft/ir/interpreter/interpreter.h"
#include "graft/ir/reindex.h"
#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/lowerings/expand_indexing.h"
#include "graft/rewrite/lowerings/loop_parts.h"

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
  Scanner(Builder& b, Combiner combine, int axis)
      : b_(b), combine_(std::move(combine)), axis_(axis) {}

  // Element i of a result combines elements 0 to i.
  Values Scan(const Values& inputs, int levels = kBlockLevels) const {
    const Index length = inputs[0].dims()[axis_];
    if (levels == 0 || ProveAtMost(length, 2 * kBlockLength)) {
      return ScanBlocks(inputs, 1, length);
    }
    const Index blocks = CeilDiv(length, kBlockLength);
    Values results = ScanBlocks(inputs, blocks, kBlockLength);
    const Values totals = Along(results, Max(blocks - 1, 0), [](auto block) {
      return (block + 1) * kBlockLength - 1;
    });
    const Values before = Along(Scan(totals, levels - 1), length, [](auto i) {
      return FloorDiv(i, kBlockLength) - 1;
    });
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

  // Scans each block by itself.
  Values ScanBlocks(const Values& inputs, const Index& blocks,
                    const Index& block_length) const {
    std::vector<Index> sizes = inputs[0].dims();
    const Index steps = Min(block_length, sizes[axis_]);
    sizes[axis_] = blocks;
    LoopSpec loop = {DimsOver(b_, Iterator::kParallel, "i", sizes), inputs};
    for (const Value x : inputs) {
      loop.outputs.push_back(UninitializedTensor(b_, x.type()));
    }
    return b_.Loop(loop, [&](Operands buffers) {
      // Combines the element at `step` with what came before, if anything did.
      const auto advance = [&](const Index& step, Operands earlier) {
        std::vector<Index> at = VariablesOf(loop.dims);
        at[axis_] = at[axis_] * block_length + step;
        Values values;
        for (const Value input : buffers.first(inputs.size())) {
          values.push_back(LoadInside(b_, input, at));
        }
        if (!earlier.empty()) values = combine_(earlier, values);
        for (size_t i = 0; i < values.size(); ++i) {
          StoreInside(b_, values[i], buffers[inputs.size() + i], at);
        }
        return values;
      };
      const LoopDim k = b_.Dim(Iterator::kReduction, "k", 1, steps);
      b_.Loop({.dims = {k}, .initial_values = advance(0, {})},
              [&](Operands earlier) { return advance(k.variable, earlier); });
      return Values();
    });
  }

  Builder& b_;
  Combiner combine_;
  int axis_;
};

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

}  // namespace

Replacement ExpandCumulative(const Match& m, Builder& b) {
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
  Values inputs;
  Values seeds;
  for (int i = 0; i < op.num_results(); ++i) {
    const ElementType type =
        widens ? ElementType::kF32 : op.result(i).element();
    inputs.push_back(in_scan_order(Convert(op.operand(i), type)));
    seeds.push_back(Convert(initial_values[i], type));
  }
  seeds = Seeds(seeds, AreIdempotent(initial_values, op.region()), shape, axis,
                combine, b);
  Values results = combine(seeds, Scanner(b, combine, axis).Scan(inputs));
  for (int i = 0; i < op.num_results(); ++i) {
    results[i] = Convert(in_scan_order(results[i]), op.result(i).element());
  }
  return results;
}

}  // namespace graft
