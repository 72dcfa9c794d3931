#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <utility>
#include <vector>

#include "graft/ir/tensor_ops.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/rules/algebra.h"
#include "graft/rewrite/rules/rebuild.h"
#include "graft/rewrite/rules/simplify.h"

namespace graft {
namespace {

using Ints = std::vector<int64_t>;
using Indexes = std::vector<Index>;

const Shape& ResultShape(const Match& m) { return m.root().result().shape(); }

// ---- Lists of axes.

// Element i is outer[inner[i]].
Ints Compose(const Ints& outer, Ints inner) {
  for (int64_t& axis : inner) axis = outer[axis];
  return inner;
}

Ints Invert(const Ints& permutation) {
  Ints inverse(permutation.size());
  int64_t position = 0;
  for (int64_t axis : permutation) inverse[axis] = position++;
  return inverse;
}

Ints InJustOne(Ints a, Ints b) {
  std::sort(a.begin(), a.end());
  std::sort(b.begin(), b.end());
  Ints axes;
  std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(),
                                std::back_inserter(axes));
  return axes;
}

Condition IsInOrder(const Axes& axes) {
  return {"the axes are in order", [=](const Match& m) {
            const Ints list = m[axes];
            return std::is_sorted(list.begin(), list.end());
          }};
}

Condition HasOnlyUnitAxes(const Pattern& x, const Axes& axes) {
  return {"each of the axes has size 1", [=](const Match& m) {
            const Ints list = m[axes];
            return std::all_of(list.begin(), list.end(), [&](int64_t axis) {
              return m[x].dims()[axis] == 1;
            });
          }};
}

// The axes whose size is not 1.
Ints LongAxes(Value value) {
  Ints axes;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.dims()[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

// For transpose(reshape(transpose(x))), as vmap leaves around a solve.
bool OnlyMovesUnitAxes(const Match& m) {
  const Op& outer = m.root();
  const Value reshaped = outer.operand(0);
  const Op& inner = *reshaped.op()->operand(0).op();
  const Ints from = LongAxes(inner.result());
  const Ints to = LongAxes(reshaped);
  if (from.size() != to.size()) return false;
  Ints origins(reshaped.rank());
  for (size_t i = 0; i < to.size(); ++i) {
    if (inner.result().dims()[from[i]] != reshaped.dims()[to[i]]) return false;
    origins[to[i]] = inner.attributes().GetInts("permutation")[from[i]];
  }
  const Ints order =
      Compose(origins, Compose(outer.attributes().GetInts("permutation"),
                               LongAxes(outer.result())));
  return std::is_sorted(order.begin(), order.end());
}

// ---- Broadcasts.

const Ints& BroadcastAxes(const Op& broadcast) {
  return broadcast.attributes().GetInts("broadcast_dimensions");
}

// The scalar that `value` is a broadcast of, or null.
Value BroadcastScalar(Value value) {
  const Op* op = value.DefinedBy(Opcode::kBroadcastInDim);
  return op && op->operand(0).type().is_scalar() ? op->operand(0) : Value();
}

// A symbol is never stretched, even if a requirement makes it 1.
Condition KeepsSymbols(const Pattern& broadcast) {
  return {"the first broadcast turns no symbol into 1", [=](const Match& m) {
            const Op& op = *m[broadcast].op();
            const Indexes& from = op.operand(0).dims();
            for (size_t i = 0; i < from.size(); ++i) {
              const Index& to = op.result().dims()[BroadcastAxes(op)[i]];
              if (to == 1 && from[i] != 1) return false;
            }
            return true;
          }};
}

Replacement BroadcastUniformConstant(const Match& m, Builder& b) {
  const Tensor& data = *ConstantOf(m.root().result());
  if (data.size() < 2) return Decline("it has under two elements");
  for (const Op* user : m.root().result().Users()) {
    if (user->Is(Opcode::kToBuffer)) return Decline("it is needed in memory");
  }
  // Each element equals the next.
  const int width = ByteWidth(data.element());
  if (std::memcmp(data.data(), data.data() + width, data.bytes() - width) !=
      0) {
    return Decline("its elements differ");
  }
  return b.Full(data.type(), b.Constant(data.Reinterpret(data.element(), {})));
}

Replacement MoveBroadcastScalar(const Match& m, Builder& /*b*/) {
  const Value scalar = BroadcastScalar(m.root().operand(0));
  if (!scalar || m.root().num_operands() != 1 || !ResultShape(m).is_ranked()) {
    return Decline("it does not just move copies of a scalar");
  }
  return BroadcastTo(scalar, ResultShape(m));
}

Replacement UseScalarOperands(const Match& m, Builder& b) {
  std::vector<Value> operands = m.root().operands();
  for (Value& operand : operands) {
    if (const Value scalar = BroadcastScalar(operand)) operand = scalar;
  }
  if (operands == m.root().operands()) return Decline("no scalar is broadcast");
  return RebuildElementwise(m.root(), std::move(operands), b);
}

Replacement ComputeBeforeBroadcast(const Match& m, Builder& b) {
  std::vector<Value> operands = m.root().operands();
  const Op* model = nullptr;
  for (Value& operand : operands) {
    if (operand.type().is_scalar()) continue;
    const Op* broadcast = operand.DefinedBy(Opcode::kBroadcastInDim);
    if (!model) model = broadcast;
    if (!broadcast || BroadcastAxes(*broadcast) != BroadcastAxes(*model) ||
        broadcast->operand(0).shape() != model->operand(0).shape()) {
      return Decline("its operands are not broadcast alike");
    }
    operand = broadcast->operand(0);
  }
  if (!model) return Decline("it is on scalars");
  return BroadcastInDim(RebuildElementwise(m.root(), std::move(operands), b),
                        ResultShape(m), BroadcastAxes(*model));
}

// ---- Slices and pads.

struct Window {
  explicit Window(const Op& slice)
      : start(slice.attributes().GetIndexes("start_indices")),
        limit(slice.attributes().GetIndexes("limit_indices")),
        strides(slice.attributes().GetInts("strides")) {}

  bool IsDense() const {
    return std::all_of(strides.begin(), strides.end(),
                       [](int64_t stride) { return stride == 1; });
  }
  void Shift(size_t axis, const Index& by) {
    start[axis] = start[axis] + by;
    limit[axis] = limit[axis] + by;
  }
  Value Of(Value x) const { return Slice(x, start, limit, strides); }

  Indexes start;
  Indexes limit;
  Ints strides;
};

Replacement MergeSlices(const Match& m, Builder& /*b*/) {
  const Op& first = *m.root().operand(0).op();
  const Window outer(first);
  if (!outer.IsDense()) return Decline("the first slice has strides");
  Window window(m.root());
  for (size_t i = 0; i < outer.start.size(); ++i) {
    window.Shift(i, outer.start[i]);
  }
  return window.Of(first.operand(0));
}

Replacement SliceOnePart(const Match& m, Builder& /*b*/) {
  const Op& whole = *m.root().operand(0).op();
  const int64_t axis = whole.attributes().GetInt("dimension");
  Window window(m.root());
  for (Value part : whole.operands()) {
    const Index& size = part.dims()[axis];
    if (!ProveNonNegative(window.start[axis])) break;
    if (ProveAtMost(window.limit[axis], size)) return window.Of(part);
    window.Shift(axis, -size);
  }
  return Decline("the slice may span several parts");
}

Condition PadsNothing() {
  return {"all the padding is 0", [](const Match& m) {
            const auto all_zero = [](const auto& list) {
              return std::all_of(list.begin(), list.end(),
                                 [](const auto& n) { return n == 0; });
            };
            const Attributes& pad = m.root().attributes();
            return all_zero(pad.GetIndexes("edge_padding_low")) &&
                   all_zero(pad.GetIndexes("edge_padding_high")) &&
                   all_zero(pad.GetInts("interior_padding"));
          }};
}

}  // namespace

std::vector<Rule> MovementRules() {
  const Pattern x = Pattern::Any("x");
  const Pattern y = Pattern::Any("y");
  const Axes p = {"p"};
  const Axes q = {"q"};
  const Pattern broadcast = BroadcastInDim(x, p);
  const auto slice = [](const Pattern& a) {
    return Pattern(Opcode::kSlice, {a});
  };
  return {
      Rule("uniform-constant", Opcode::kConstant, BroadcastUniformConstant),
      Rule("move-scalar", Pattern::Having(kMovesData), MoveBroadcastScalar),
      Rule("scalar-operand", Pattern::Having(kElementwise), UseScalarOperands),
      Rule("compute-before-broadcast", Pattern::Having(kElementwise),
           ComputeBeforeBroadcast),

      Rule("broadcast-nothing", broadcast, x)
          .If(HasResultType(x))
          .If(IsInOrder(p)),
      Rule("broadcast-twice", BroadcastInDim(broadcast, q),
           [=](const Match& m, Builder&) {
             return BroadcastInDim(m[x], ResultShape(m), Compose(m[q], m[p]));
           })
          .If(KeepsSymbols(broadcast)),

      Rule("reshape-nothing", Reshape(x), x).If(HasResultType(x)),
      Rule("reshape-twice", Reshape(Reshape(x)), Reshape(x)),

      Rule("transpose-nothing", Transpose(x, p), x).If(IsInOrder(p)),
      Rule("transpose-twice", Transpose(Transpose(x, p), q),
           [=](const Match& m, Builder&) {
             return Transpose(m[x], Compose(m[p], m[q]));
           }),
      Rule("transpose-back", Transpose(Reshape(Transpose(x, p)), q), Reshape(x))
          .If({"only axes of size 1 end up elsewhere", OnlyMovesUnitAxes}),
      Rule("transpose-broadcast", Transpose(broadcast, q),
           [=](const Match& m, Builder&) {
             return BroadcastInDim(m[x], ResultShape(m),
                                   Compose(Invert(m[q]), m[p]));
           }),

      Rule("reverse-nothing", Reverse(x, p), x).If(HasOnlyUnitAxes(x, p)),
      Rule("reverse-twice", Reverse(Reverse(x, p), q),
           [=](const Match& m, Builder&) {
             return Reverse(m[x], InJustOne(m[p], m[q]));
           }),

      Rule("slice-everything", slice(x), x).If(HasResultType(x)),
      Rule("slice-twice", slice(slice(x)), MergeSlices),
      Rule("slice-concatenate", slice(Opcode::kConcatenate), SliceOnePart),
      Rule("concatenate-one", Pattern(Opcode::kConcatenate, {x}), x),
      Rule("pad-nothing", Pattern(Opcode::kPad, {x, y}), x).If(PadsNothing()),
  };
}

}  // namespace graft
