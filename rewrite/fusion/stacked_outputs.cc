#include "graft/rewrite/fusion/stacked_outputs.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "graft/ir/builder.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/fusion/residues.h"
#include "graft/rewrite/lowerings/loop_parts.h"
#include "graft/rewrite/rules/integer_values.h"

namespace graft::fusion {
namespace {

using Counters = absl::flat_hash_map<Value, Index>;

Index Trip() { return Index::Runtime("#trip"); }

int BitsOf(Value value) { return 8 * ByteWidth(value.element()); }

// The carried integers that move by a fixed step, as functions of the trip.
Counters CountersOf(const Op& repeat) {
  Counters counters;
  for (const Value carried : repeat.region().arguments()) {
    const int i = carried.position();
    const std::optional<Index> first =
        ResidueOf(repeat.operand(i), BitsOf(carried));
    const int64_t step = StepOf(repeat.region(), i);
    if (first && step != 0) counters[carried] = *first + step * Trip();
  }
  return counters;
}

// True if the trips give `row` each value from 0 to just under their count.
bool VisitsEachRow(Value row, const Index& count, const Counters& counters) {
  const std::optional<Index> residue = ResidueOf(row, BitsOf(row), counters);
  const auto wrapped = [&](const Index& index) {
    return BitsOf(row) < 64 ? WrapTo(row.element(), index) : index;
  };
  return residue && wrapped(count) == count &&
         (*residue == Trip() || wrapped(*residue + Trip() + 1) == count);
}

// The store of the one kernel that takes the carried value to its successor, if
// nothing reads either.
const Op* OnlyStoreInto(Value carried) {
  const Value next = carried.block()->returned()[carried.position()];
  const Op* contents = next.DefinedBy(Opcode::kToTensor);
  if (contents == nullptr || !next.HasOneUse() || !carried.HasOneUse())
    return nullptr;
  const Value buffer = contents->operand(0);
  const Op* copy = buffer.DefinedBy(Opcode::kCopy);
  std::vector<Op*> users = buffer.Users();
  std::erase(users, contents);
  if (copy == nullptr || copy->operand(0) != carried || users.size() != 1 ||
      !users[0]->Is(Opcode::kLoop) || users[0]->block() != carried.block())
    return nullptr;
  const Op& kernel = *users[0];
  const Value inside = kernel.region().argument(static_cast<int>(
      std::find(kernel.operands().begin(), kernel.operands().end(), buffer) -
      kernel.operands().begin()));
  const Op* store = inside.HasOneUse() ? inside.Users()[0] : nullptr;
  return store != nullptr && store->Is(Opcode::kStore) &&
                 store->parent() == &kernel
             ? store
             : nullptr;
}

// The host's scalar that a bind_index op in the kernel loads, if it is one.
Value BoundScalar(const Op& binding) {
  const Op* load = binding.operand(0).DefinedBy(Opcode::kLoad);
  if (load == nullptr || load->operand(0).rank() != 0 ||
      !load->attributes().GetIndexes("where").empty())
    return {};
  const Op* source = RootBuffer(load->operand(0)).DefinedBy(Opcode::kToBuffer);
  const bool is_whole =
      source != nullptr && source->result().type() == load->operand(0).type();
  return is_whole ? source->operand(0) : Value();
}

// True if the store fills the slice at `name` along the axis.
bool FillsSlice(const Op& store, const std::string& name, size_t axis) {
  const std::vector<Index>& sizes = store.operand(1).dims();
  const Index row = Index::Variable("#row", 0, sizes[axis]);
  Substitution substitution = {{name, row}};
  std::vector<Index> expected = {};
  for (const LoopDim& dim : LoopView(*store.parent()).dims()) {
    const size_t d = expected.size();
    if (d == sizes.size() || dim.lower() != 0 || dim.step != 1 ||
        dim.upper() != (d == axis ? 1 : sizes[d]))
      return false;
    if (dim.upper() == 1) substitution[dim.name()] = 0;
    expected.push_back(d == axis ? row : dim.variable.Substitute(substitution));
  }
  const Attributes access = store.attributes().Substitute(substitution);
  const std::vector<Index>& where = access.GetIndexes("where");
  return access.GetIndexes("at") == expected &&
         std::all_of(where.begin(), where.end(), ProveNonNegative);
}

// The axis along which the trips fill the first `count` slices.
std::optional<size_t> StackingAxis(Value carried, const Index& count,
                                   const Counters& counters) {
  const Op* store = OnlyStoreInto(carried);
  if (store == nullptr) return std::nullopt;
  for (const Op& op : *store->block()) {
    const Value row = op.Is(Opcode::kBindIndex) ? BoundScalar(op) : Value();
    if (!row || !VisitsEachRow(row, count, counters)) continue;
    const Index& variable = op.attributes().GetIndex("variable");
    for (size_t axis = 0; axis < carried.dims().size(); ++axis) {
      if (FillsSlice(*store, variable.AsAtom()->name, axis)) return axis;
    }
  }
  return std::nullopt;
}

Value FilledFrom(const Index& first, size_t axis, const Tensor& filler,
                 const Type& type, Builder& b) {
  const Value memory = b.Alloc(
      type, {{"uninitialized", true}, {"reason", "a loop fills it by rows"}});
  std::vector<Index> rest = type.dims();
  rest[axis] = Max(rest[axis] - first, 0);
  if (rest[axis] != 0) {
    const LoopSpec loop = {
        DimsOver(b, Iterator::kParallel, "i", rest), {}, {memory}};
    b.Loop(loop, [&](absl::Span<const Value> buffers) {
      std::vector<Index> at = VariablesOf(loop.dims);
      at[axis] = at[axis] + first;
      b.Store(b.Constant(filler), buffers[0], at);
      return std::vector<Value>();
    });
  }
  return b.Make({Opcode::kToTensor, {memory}});
}

}  // namespace

absl::Status SkipOverwrittenFills(Op& repeat) {
  const Index& count = repeat.attributes().GetIndex("count");
  const Counters counters = CountersOf(repeat);
  Builder b(repeat);
  for (const Value carried : repeat.region().arguments()) {
    const int i = carried.position();
    const std::optional<Tensor> filler = SplatOf(repeat.operand(i));
    const std::optional<size_t> axis =
        filler ? StackingAxis(carried, count, counters) : std::nullopt;
    if (!filler || !axis) continue;
    const Value fresh =
        FilledFrom(Max(count, 0), *axis, *filler, carried.type(), b);
    if (b.ok()) repeat.SetOperand(i, fresh);
  }
  return b.status();
}

}  // namespace graft::fusion
