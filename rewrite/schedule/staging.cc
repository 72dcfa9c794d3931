#include "graft/rewrite/schedule/staging.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/rewrite/engine/dead_code.h"

namespace graft {
namespace {

// Each takes stack space, or registers.
constexpr int kMaxStagedRows = 3;

// A value as a function of the position in the row, whichever loop computes it.
struct RowValue {
  bool is_worth_keeping = false;
  Value latest = {};  // In the last loop that has it.
  Value array = {};
};

struct Expression {
  bool operator==(const Expression&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Expression& e) {
    return H::combine(std::move(state), e.opcode, e.element, e.extent,
                      e.operands, e.attributes.Hash());
  }

  Opcode opcode;
  ElementType element;
  Index extent;
  Attributes attributes;
  std::vector<int> operands = {};
};

class Stager {
 public:
  Stager(Op& kernel, const Staging& staging)
      : body_(kernel.region()), staging_(staging), b_(kernel) {}

  absl::Status Run() {
    for (Op& op : body_) {
      if (!op.Has(kLoop) || LoopView(op).dims().size() != 1) continue;
      const LoopDim dim = LoopView(op).dims()[0];
      Number(op.region(), dim);
      Reuse(op.region(), dim);
      for (const Op& inner : op.region()) {
        if (inner.num_results() == 1 && inner.HasUses())
          rows_[NumberOf(inner.result())].latest = inner.result();
      }
    }
    return b_.status();
  }

 private:
  int NumberOf(Value value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, rows_.size());
    if (is_new) rows_.emplace_back();
    return entry->second;
  }

  void Number(const Block& block, const LoopDim& dim) {
    const Substitution anonymous = {
        {dim.name(), Index::Variable("#position", 0, dim.upper())}};
    for (const Op& op : block) {
      const bool is_pure = op.Has(kElementwise) || op.Is(Opcode::kConstant) ||
                           op.Is(Opcode::kIndexValue);
      const bool loads_input =
          op.Is(Opcode::kLoad) && IsHostBuffer(op.operand(0));
      if (!is_pure && !loads_input) continue;
      Expression expression = {op.opcode(), op.result().element(), dim.upper(),
                               op.attributes().Substitute(anonymous)};
      bool is_worth_keeping =
          op.Has(kCostly) || (loads_input && staging_.in_registers);
      for (const Value operand : op.operands()) {
        expression.operands.push_back(NumberOf(operand));
        is_worth_keeping |= operand.block() == &block &&
                            rows_[expression.operands.back()].is_worth_keeping;
      }
      const auto [entry, is_new] =
          expressions_.try_emplace(std::move(expression), rows_.size());
      if (is_new) rows_.push_back({is_worth_keeping});
      numbers_[op.result()] = entry->second;
    }
  }

  // Going backwards finds the values nearest to their uses, so that what they
  // are computed from dies.
  void Reuse(Block& block, const LoopDim& dim) {
    for (Op* next = block.back(); next != nullptr;) {
      Op& op = *std::exchange(next, next->previous());
      if (IsDead(op)) {
        Erase(op);
        continue;
      }
      if (op.num_results() != 1) continue;
      const int number = NumberOf(op.result());
      RowValue& row = rows_[number];
      if (!row.is_worth_keeping || !row.latest ||
          (!row.array && arrays_ == kMaxStagedRows))
        continue;
      if (!row.array) Keep(row, dim);
      b_.SetInsertionPoint(block, &op);
      const Value kept = b_.Load(row.array, {dim.variable});
      if (!b_.ok()) return;
      op.result().ReplaceAllUsesWith(kept);
      Erase(op);
      numbers_[kept] = number;
    }
  }

  void Erase(Op& op) {
    op.Walk([&](Op& inner) {
      for (const Value result : inner.results()) numbers_.erase(result);
    });
    op.Erase();
  }

  void Keep(RowValue& row, const LoopDim& dim) {
    ++arrays_;
    Op& loop = *row.latest.block()->parent();
    const int64_t length =
        std::min(ConstantUpperBound(dim.upper()).value_or(staging_.longest_row),
                 staging_.longest_row);
    b_.SetInsertionPoint(body_, &loop);
    row.array = b_.Alloc(Type::Ranked(row.latest.element(), {length}),
                         {{"uninitialized", true},
                          {"space", staging_.in_registers ? "register" : ""}});
    b_.SetInsertionPoint(loop.region(), row.latest.op()->next());
    b_.Store(row.latest, row.array, {LoopView(loop).dims()[0].variable});
  }

  Block& body_;
  const Staging& staging_;
  Builder b_;
  std::vector<RowValue> rows_;
  absl::flat_hash_map<Value, int> numbers_;
  absl::flat_hash_map<Expression, int> expressions_;
  int arrays_ = 0;
};

}  // namespace

absl::Status StageRows(Op& kernel, const Staging& staging) {
  return Stager(kernel, staging).Run();
}

}  // namespace graft
