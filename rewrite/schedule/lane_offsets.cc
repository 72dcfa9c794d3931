#include "graft/rewrite/schedule/lane_offsets.h"

#include <limits>
#include <vector>

#include "absl/algorithm/container.h"
#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

constexpr ElementType kOffset = ElementType::kI32;
constexpr int64_t kLeast = std::numeric_limits<int32_t>::min();
constexpr int64_t kMost = std::numeric_limits<int32_t>::max();

class Offsets {
 public:
  Offsets(const Index& lane, const std::map<std::string, Value>& lane_values,
          Builder& b)
      : lane_(lane), lane_values_(lane_values), b_(b) {
    for (const auto& [name, array] : lane_values) {
      if (array.element() == kOffset || ByteWidth(array.element()) < 4)
        ranges_[name] = Index::Variable(name, kLeast, kMost + 1);
    }
  }

  bool UsesData(const Index& index) const {
    return absl::c_any_of(lane_values_, [&](const auto& entry) {
      return index.Uses(entry.first);
    });
  }

  bool Varies(const Index& index) const {
    return index.Uses(lane_.AsAtom()->name) || UsesData(index);
  }

  // Sums and products may wrap on the way to a result that fits.
  bool CanCompute(const Index& index) const {
    const Index bounded = index.Substitute(ranges_);
    if (!ProveAtMost(kLeast, bounded) || !ProveAtMost(bounded, kMost))
      return false;
    for (const Term& term : index.terms()) {
      for (const AtomPtr& atom : term.factors) {
        if (!CanCompute(atom)) return false;
      }
    }
    return true;
  }

  Value Compute(const Index& index) const {
    if (!UsesData(index)) return Known(index);
    Value sum;
    Index rest = index;
    for (const Term& term : index.terms()) {
      if (!UsesData(Index::Of(term))) continue;
      rest = rest - Index::Of(term);
      Value product = term.coefficient == 1 ? Value() : Known(term.coefficient);
      for (const AtomPtr& atom : term.factors) {
        const Value factor = Compute(atom);
        product = product ? product * factor : factor;
      }
      sum = sum ? sum + product : product;
    }
    return rest == 0 ? sum : sum + Known(rest);
  }

 private:
  // A bound that is the same in all lanes may be past the offsets' range.
  Index Saturated(const Index& bound) const {
    return Varies(bound) ? bound : Min(bound, kMost);
  }

  bool CanCompute(const AtomPtr& atom) const {
    if (!UsesData(Index::Of(atom))) return true;
    if (atom->kind == Atom::kRuntime) return ranges_.contains(atom->name);
    if (atom->kind == Atom::kMin)
      return CanCompute(Saturated(atom->a)) && CanCompute(Saturated(atom->b));
    return atom->kind == Atom::kMax && CanCompute(atom->a) &&
           CanCompute(atom->b);
  }

  Value Compute(const AtomPtr& atom) const {
    if (!UsesData(Index::Of(atom))) return Known(Index::Of(atom));
    if (atom->kind == Atom::kRuntime) {
      return Convert(b_.Make({Opcode::kLoad,
                              {lane_values_.at(atom->name)},
                              {{"lane", lane_}, {"at", std::vector{lane_}}}}),
                     kOffset);
    }
    const Value a = Compute(Saturated(atom->a));
    const Value b = Compute(Saturated(atom->b));
    return atom->kind == Atom::kMin ? Minimum(a, b) : Maximum(a, b);
  }

  Value Known(const Index& index) const {
    if (!Varies(index)) return b_.IndexValue(index, kOffset);
    return b_.Make({Opcode::kIndexValue,
                    {},
                    {{"lane", lane_}, {"value", index}},
                    {Type::Ranked(kOffset, {lane_.AsAtom()->b})}});
  }

  const Index& lane_;
  const std::map<std::string, Value>& lane_values_;
  Builder& b_;
  Substitution ranges_;
};

}  // namespace

Value LoadWithOffsets(const OpSpec& load, const Index& lane,
                      const std::map<std::string, Value>& lane_values,
                      Builder& b) {
  const Offsets offsets(lane, lane_values, b);
  const Value buffer = load.operands[0];
  const Index at = Linearize(load.attributes.GetIndexes("at"), buffer.dims());
  Index varying;
  for (const Term& term : at.terms()) {
    if (offsets.Varies(Index::Of(term))) varying = varying + Index::Of(term);
  }
  const auto varies = [&](const Index& index) { return offsets.Varies(index); };
  if (buffer.rank() != 1 ||
      absl::c_any_of(load.attributes.GetIndexes("where"), varies) ||
      !offsets.UsesData(varying) || !offsets.CanCompute(varying)) {
    return {};
  }
  Attributes attributes = load.attributes;
  attributes.Set("lane", lane);
  attributes.Set("at", std::vector{at - varying});
  return b.Make(
      {Opcode::kLoad, {offsets.Compute(varying), buffer}, attributes});
}

}  // namespace graft
