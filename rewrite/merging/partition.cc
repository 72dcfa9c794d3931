#include "graft/rewrite/merging/partition.h"

#include <algorithm>

#include "graft/ir/combiner.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/module.h"
#include "graft/rewrite/engine/constants.h"
#include "graft/rewrite/op_queries.h"

namespace graft {

namespace merging {
namespace {

BufferUse Join(BufferUse a, const BufferUse& b) {
  a.has_unowned_access |=
      b.has_unowned_access || (a.stride && b.stride && *a.stride != *b.stride);
  if (!a.stride) a.stride = b.stride;
  a.is_written_in_parts |= b.is_written_in_parts;
  a.is_written_whole |= b.is_written_whole;
  a.is_swapped |= b.is_swapped;
  a.is_reinterpreted |= b.is_reinterpreted;
  if (a.has_unowned_access) a.stride.reset();
  return a;
}

bool IsRace(const BufferUse& use) {
  return use.is_written_in_parts && use.has_unowned_access;
}

// How many of `whole` fall to each of `count`, if that is a constant.
std::optional<int64_t> EvenPart(const Index& whole, const Index& count) {
  if (whole == count) return 1;
  const std::optional<Index> part = whole.DivideExactly(count);
  if (!part || !part->is_constant() || part->constant() < 1)
    return std::nullopt;
  return part->constant();
}

// The reduction, if the kernel only stores whether any of some tests holds.
const Op* AnyOf(const Op& kernel) {
  const Op* store = kernel.region().back()->previous();
  if (!LoopView(kernel).dims().empty() || store == nullptr ||
      !store->Is(Opcode::kStore))
    return nullptr;
  const Op* any = store->operand(0).DefinedBy(Opcode::kLoop);
  if (any == nullptr || any->num_results() != 1 || any->num_regions() != 2 ||
      any->result().element() != ElementType::kBool ||
      CombiningOp(any->region(1), 0) != Opcode::kOr)
    return nullptr;
  const Tensor* first = ConstantOf(LoopView(*any).initial_values()[0]);
  if (first == nullptr || first->GetInteger(0) != 0) return nullptr;
  for (const Op& op : kernel.region()) {
    if (&op != store && op.Contains(kHasEffects)) return nullptr;
  }
  return any;
}

}  // namespace

Partition::Partition(Index member)
    : member_(std::move(member)),
      size_(member_.is_constant() ? 1 : member_.AsAtom()->b) {}

bool Partition::AddBatched(const Op& kernel) {
  for (Share& share : SharesOf(kernel, Iterator::kParallel)) {
    if (!Commit(UsesOf(kernel, &share))) continue;
    shares_[&kernel] = std::move(share);
    return true;
  }
  return false;
}

bool Partition::Add(const Op& op) {
  return (op.Has(kControl) ? AddControl(op) : AddKernel(op)) && SettleSwaps();
}

bool Partition::AddControl(const Op& control) {
  // A while's body goes first, and shows how what it carries is laid out.
  for (int i = control.num_regions() - 1; i >= 0; --i) {
    if (!AddBlock(control.region(i)) || !SettleSwaps()) return false;
  }
  const Op* test = control.region(0).back()->previous();
  if (tests_.contains(test) && !CarriesOnlyParts(control)) return false;
  std::vector<Value> selectors = control.operands();
  if (control.Is(Opcode::kWhile)) selectors = control.region(0).returned();
  for (const Value selector : selectors) {
    const Value root = RootBuffer(selector);
    if (!Commit({{root,
                  {.has_unowned_access = true,
                   .is_reinterpreted = root.element() != selector.element()}}}))
      return false;
  }
  return true;
}

bool Partition::AddBlock(const Block& block) {
  for (const Op& op : block) {
    if (op.Has(kControl)) {
      if (!Add(op)) return false;
    } else if (op.Has(kLoop)) {
      if (!AddKernel(op)) return false;
    } else if (op.Is(Opcode::kSwap)) {
      const Value a = op.operand(0);
      const Value b = op.operand(1);
      const BufferUse use = {.is_swapped = true,
                             .is_reinterpreted = a.element() != b.element()};
      swaps_.emplace_back(a, b);
      if (!Commit({{a, use}, {b, use}})) return false;
    } else if (op.Has(kHasEffects)) {
      return false;
    }
  }
  return true;
}

bool Partition::AddKernel(const Op& kernel) {
  return (is_batched() && (AddBatched(kernel) || AddAnyMemberTest(kernel))) ||
         Commit(UsesOf(kernel, nullptr));
}

bool Partition::AddAnyMemberTest(const Op& kernel) {
  const Op* any = AnyOf(kernel);
  if (any == nullptr || kernel.parent() == nullptr) return false;
  const Op& control = *kernel.parent();
  if (!control.attributes().GetBool("freezes") ||
      kernel.block() != &control.region(0) || !kernel.next()->Has(kTerminator))
    return false;
  const Value verdict =
      RootBuffer(kernel.region().back()->previous()->operand(1));
  if (verdict != RootBuffer(control.region(0).returned()[0])) return false;
  for (Share& share : SharesOf(*any, Iterator::kReduction)) {
    Uses uses = UsesOf(kernel, &share);
    uses.back().second = {.has_unowned_access = true, .is_written_whole = true};
    if (!Commit(uses)) continue;
    shares_[any] = std::move(share);
    tests_.insert(&kernel);
    return true;
  }
  return false;
}

// A value with no batch would have to go on changing for the other members.
bool Partition::CarriesOnlyParts(const Op& loop) const {
  const Block& body = loop.region(1);
  bool are_parts = true;
  body.Walk([&](Op& op) {
    if (!op.Is(Opcode::kSwap) && !op.Is(Opcode::kStore)) return;
    for (const Value operand : op.operands()) {
      if (operand.type().is_buffer && !IsDefinedIn(body, RootBuffer(operand)))
        are_parts &= UseOf(RootBuffer(operand)).stride.has_value();
    }
  });
  return are_parts;
}

// Buffers that change places must be divided alike.
bool Partition::SettleSwaps() {
  for (size_t round = 0; round < swaps_.size(); ++round) {
    bool has_changed = false;
    for (const auto& [a, b] : swaps_) {
      const BufferUse both = Join(uses_[a], uses_[b]);
      if (IsRace(both)) return false;
      has_changed |= uses_[a] != both || uses_[b] != both;
      uses_[a] = uses_[b] = both;
    }
    if (!has_changed) break;
  }
  return true;
}

// The batch may be any run of neighbouring dimensions, or the front of one.
std::vector<Share> Partition::SharesOf(const Op& loop,
                                       Iterator iterator) const {
  const std::vector<LoopDim> dims = LoopView(loop).dims();
  std::vector<Share> shares;
  for (size_t first = 0; first < dims.size(); ++first) {
    std::vector<Index> extents;
    for (size_t last = first; last < dims.size(); ++last) {
      const LoopDim& dim = dims[last];
      if (dim.iterator != iterator || dim.lower() != 0 || dim.step != 1) break;
      extents.push_back(dim.upper());
      if (!CanMultiplyExtents(loop, extents)) break;
      const std::optional<int64_t> each = EvenPart(Product(extents), size_);
      if (!each || dims[first].upper() == 1) continue;
      Share& share = shares.emplace_back();
      share.dims = dims;
      auto rest =
          share.dims.erase(share.dims.begin() + static_cast<int>(first),
                           share.dims.begin() + static_cast<int>(last) + 1);
      Index position = member_ * *each;
      if (*each > 1) {
        const Index own = Index::Variable(
            loop.block()->function().NewName(dim.name()), 0, *each);
        share.dims.insert(rest, {own, iterator});
        position = position + own;
      }
      const std::vector<Index> at = Delinearize(position, extents);
      for (size_t d = first; d <= last; ++d)
        share.substitution[dims[d].name()] = at[d - first];
      break;
    }
  }
  return shares;
}

Partition::Uses Partition::UsesOf(const Op& kernel, const Share* share) const {
  Uses uses;
  kernel.region().Walk([&](Op& op) {
    if (!IsAccess(op) || !IsHostBuffer(op.operands().back())) return;
    const Value buffer = op.operands().back();
    const Value root = RootBuffer(buffer);
    BufferUse use = {.is_reinterpreted = root.element() != buffer.element()};
    if (share != nullptr && !use.is_reinterpreted && !MayHaveAlias(root)) {
      std::vector<Index> at = op.attributes().GetIndexes("at");
      for (Index& index : at) index = index.Substitute(share->substitution);
      if (const std::optional<Place> place = PlaceOf(at, buffer.dims()))
        use.stride = place->stride;
    }
    use.has_unowned_access = !use.stride;
    if (op.Is(Opcode::kStore))
      (share != nullptr ? use.is_written_in_parts : use.is_written_whole) =
          true;
    uses.emplace_back(root, std::move(use));
  });
  return uses;
}

bool Partition::Commit(const Uses& uses) {
  absl::flat_hash_map<Value, BufferUse> joined;
  for (const auto& [root, use] : uses) {
    const auto known = uses_.find(root);
    BufferUse& sum =
        joined.try_emplace(root, known != uses_.end() ? known->second : use)
            .first->second;
    sum = Join(sum, use);
    if (IsRace(sum)) return false;
  }
  for (const auto& [root, use] : uses) {
    if (uses_.insert_or_assign(root, joined[root]).second)
      buffers_.push_back(root);
  }
  return true;
}

const Share* Partition::ShareOf(const Op& loop) const {
  const auto found = shares_.find(&loop);
  return found != shares_.end() ? &found->second : nullptr;
}

std::optional<Place> Partition::PlaceOf(absl::Span<const Index> at,
                                        absl::Span<const Index> dims) const {
  const std::string& name = member_.AsAtom()->name;
  const size_t first =
      std::find_if(at.begin(), at.end(),
                   [&](const Index& index) { return index.Uses(name); }) -
      at.begin();
  for (size_t end = first + 1; end <= at.size(); ++end) {
    const absl::Span<const Index> run = dims.subspan(first, end - first);
    const std::optional<int64_t> each = EvenPart(Product(run), size_);
    if (!each) continue;
    const Index own =
        Linearize(at.subspan(first, end - first), run) - member_ * *each;
    if (!ProveNonNegative(own) || !ProveAtMost(own, *each - 1)) continue;
    const Index inner = Product(dims.subspan(end));
    const Index outer = Linearize(at.first(first), dims.first(first));
    return Place{inner * *each,
                 (outer * *each + own) * inner +
                     Linearize(at.subspan(end), dims.subspan(end))};
  }
  return std::nullopt;
}

}  // namespace merging

}  // namespace graft
