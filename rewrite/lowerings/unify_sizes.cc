#include "graft/rewrite/lowerings/unify_sizes.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graft/ir/cloner.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor_ops.h"

namespace graft {
namespace {

// Sets of equal sizes. Each is represented by its constant, if it has one, and
// otherwise by the symbol that comes first in the inputs.
class EqualSizes {
 public:
  explicit EqualSizes(const Function& function) {
    for (Value input : function.inputs()) {
      if (!input.shape().is_ranked()) {
        counts_.insert(input.shape().unranked_name());
        Add(input.shape().NumElements());
      }
      for (const Index& dim : input.dims()) Add(dim);
    }
    for (const Requirement& fact : function.requirements()) Learn(fact);
  }

  Substitution Representatives() {
    Substitution substitution;
    for (const auto& [name, id] : ids_) {
      const Index& best = sizes_[Find(id)];
      if (best != Index::Symbol(name)) substitution.emplace(name, best);
    }
    return substitution;
  }

 private:
  void Add(const Index& size) {
    const Atom* symbol = size.AsAtom();
    if (symbol && ids_.emplace(symbol->name, sizes_.size()).second) {
      parents_.push_back(sizes_.size());
      sizes_.push_back(size);
    }
  }

  // An unranked shape's count is also its name, so only an equal shape may
  // stand in for it, and not merely an equal number.
  bool IsDimension(const Index& size) const {
    const Atom* symbol = size.AsAtom();
    return symbol && ids_.contains(symbol->name) &&
           !counts_.contains(symbol->name);
  }

  void Learn(const Requirement& fact) {
    if (fact.kind == Requirement::kSameShape) {
      if (fact.first.is_ranked() || fact.second.is_ranked()) return;
      Join(SetOf(fact.first.NumElements()), SetOf(fact.second.NumElements()));
    } else if (fact.kind == Requirement::kEqual) {
      const bool swap = fact.a.is_constant();
      const Index& symbol = swap ? fact.b : fact.a;
      const Index& other = swap ? fact.a : fact.b;
      if (!IsDimension(symbol)) return;
      if (IsDimension(other)) Join(SetOf(symbol), SetOf(other));
      if (other.is_constant()) sizes_[SetOf(symbol)] = other;
    }
  }

  size_t SetOf(const Index& symbol) {
    return Find(ids_[symbol.AsAtom()->name]);
  }

  size_t Find(size_t id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }

  void Join(size_t first, size_t second) {
    if (second < first) std::swap(first, second);
    parents_[second] = first;
    if (sizes_[second].is_constant()) sizes_[first] = sizes_[second];
  }

  std::set<std::string> counts_;
  std::map<std::string, size_t> ids_;
  std::vector<size_t> parents_;
  std::vector<Index> sizes_;
};

}  // namespace

absl::Status UnifySizes(Module& module, const Target& /*target*/) {
  Function& function = module.main();
  Substitution representatives = EqualSizes(function).Representatives();
  if (representatives.empty()) return absl::OkStatus();

  // The copy goes before the original, and takes over its return.
  Op* const first_old = function.body().front();
  Op& end = *function.body().back();
  Builder builder(*first_old);
  Cloner cloner(builder, std::move(representatives));
  std::vector<Value> inputs = function.inputs();
  for (Value& input : inputs) {
    if (input.HasUses()) input = Reshape(input, cloner(input.type()).shape);
  }
  std::vector<Op*> originals;
  for (Op* op = first_old; op != &end; op = op->next()) originals.push_back(op);
  cloner.Map(function.inputs(), inputs);
  for (Op* op : originals) cloner.Clone(*op);
  GRAFT_RETURN_IF_ERROR(builder.status());

  for (int i = 0; i < end.num_operands(); ++i) {
    end.SetOperand(i, cloner(end.operand(i)));
  }
  for (; !originals.empty(); originals.pop_back()) originals.back()->Erase();
  return absl::OkStatus();
}

}  // namespace graft
