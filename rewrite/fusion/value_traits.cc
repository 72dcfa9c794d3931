#include "graft/rewrite/fusion/value_traits.h"

#include <algorithm>
#include <utility>

#include "graft/rewrite/fusion/element_graph.h"
#include "graft/rewrite/period.h"

namespace graft {

namespace fusion {
namespace {

class Families {
 public:
  int Add() { return parents_.emplace_back(static_cast<int>(parents_.size())); }
  void Join(int a, int b) { parents_[Find(a)] = Find(b); }
  int Find(int member) {
    while (parents_[member] != member)
      member = parents_[member] = parents_[parents_[member]];
    return member;
  }

 private:
  std::vector<int> parents_;
};

int OwnWeight(const Op& op) {
  if (op.Is(Opcode::kReduce))
    return static_cast<int>(UnrolledExtent(op).value_or(kHeavy));
  if (op.Has(kCostly)) return kHeavy;
  return op.Has(kElementwise) ? 1 : 0;
}

// Each element comes from the same offset in the operands.
bool KeepsPlaces(const Op& op) {
  if (op.Is(Opcode::kSlice)) {
    const std::vector<int64_t>& strides = op.attributes().GetInts("strides");
    return op.attributes().GetIndexes("start_indices") ==
               std::vector<Index>{0} &&
           (strides.empty() || strides[0] == 1);
  }
  return op.Has(kElementwise) || op.Is(Opcode::kCopy) ||
         op.Is(Opcode::kReshape);
}

// It deals a few columns out in turn, so an element depends only on its offset.
bool Interleaves(const Op& op) {
  const Op* columns = op.Is(Opcode::kReshape)
                          ? op.operand(0).DefinedBy(Opcode::kConcatenate)
                          : nullptr;
  return columns != nullptr && columns->result().rank() == 2 &&
         columns->attributes().GetInt("dimension") == 1 &&
         IsPeriod(columns->result().dims()[1]);
}

}  // namespace

absl::flat_hash_map<Value, ValueTraits> FindValueTraits(
    const Block& body, const absl::flat_hash_set<Value>& stored) {
  absl::flat_hash_map<Value, ValueTraits> traits;
  Families families;
  for (const Value input : body.arguments())
    traits[input] = {.family = families.Add()};
  std::vector<const Op*> reductions;
  int position = 0;
  for (const Op& op : body) {
    ValueTraits made = {.position = position++, .family = families.Add()};
    if (IsFusible(op) || op.Is(Opcode::kCopy)) {
      const bool keeps_places = KeepsPlaces(op);
      made.weight = OwnWeight(op);
      made.is_flat = !op.Is(Opcode::kIota);
      for (const Value operand : op.operands()) {
        const ValueTraits& from = traits[operand];
        // What is broadcast is decided on its own merits.
        const bool is_stretched =
            (op.Is(Opcode::kBroadcastInDim) || operand.rank() == 0) &&
            operand.shape().NumElements() != op.result().shape().NumElements();
        if (!is_stretched && !stored.contains(operand))
          made.weight = std::min(made.weight + from.weight, kHeavy);
        made.stage = std::max(made.stage, from.stage);
        if (op.Is(Opcode::kBroadcastInDim)
                ? operand.shape().NumElements() == 1
                : operand.rank() == 0 && keeps_places)
          continue;
        made.is_flat &= keeps_places && from.is_flat;
        if (keeps_places &&
            operand.DefinedBy(Opcode::kBroadcastInDim) == nullptr)
          families.Join(made.family, from.family);
      }
    }
    made.is_flat |= Interleaves(op);
    if (op.Is(Opcode::kReduce)) {
      ++made.stage;
      reductions.push_back(&op);
    }
    for (const Value result : op.results()) traits[result] = made;
  }

  // Like reductions of one family read the same data.
  absl::flat_hash_map<std::pair<int, std::vector<int64_t>>, int> first_alike;
  for (const Op* reduce : reductions) {
    const int family = traits[reduce->result()].family;
    const int source = families.Find(traits[reduce->operand(0)].family);
    families.Join(
        family,
        first_alike
            .try_emplace({source, reduce->attributes().GetInts("dimensions")},
                         family)
            .first->second);
  }
  for (auto& [value, known] : traits)
    known.family = families.Find(known.family);
  return traits;
}

}  // namespace fusion

}  // namespace graft
