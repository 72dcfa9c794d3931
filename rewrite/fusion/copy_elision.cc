#include "graft/rewrite/fusion/copy_elision.h"

#include <utility>

#include "graft/ir/status.h"
#include "graft/rewrite/fusion/buffer_views.h"
#include "graft/rewrite/fusion/fusion_plan.h"

namespace graft::fusion {
namespace {

// Keeps the search around each copy from taking quadratic time.
constexpr int kMaxOpsVisited = 200;

// Visits the buffers that `op` and its regions touch. A swap that is pending in
// the op's own block doesn't read its home.
void ForEachRootUsed(Op& op, absl::FunctionRef<void(Value)> visit) {
  if (op.Is(Opcode::kSwap)) return visit(RootBuffer(op.operand(1)));
  op.Walk([&](Op& part) {
    if (part.Is(Opcode::kView)) return;
    for (const Value operand : part.operands()) {
      if (operand.type().is_buffer) visit(RootBuffer(operand));
    }
  });
}

// The writable buffer that holds the operand of a copy op, if there is one.
Value SourceOf(const Op& op) {
  if (!op.Is(Opcode::kCopy)) return {};
  const Op* contents =
      BeforeReshapes(op.operand(0)).DefinedBy(Opcode::kToTensor);
  if (contents == nullptr) return {};
  const Op* root = RootBuffer(contents->operand(0)).op();
  return root->Has(kAllocates) ? contents->operand(0) : Value();
}

// Fusion would delay a read of a few elements until they are needed, perhaps
// past an update, and the whole tensor would then be copied in each trip. This
// has them stored before the copy.
class EarlyReads {
 public:
  explicit EarlyReads(const Block& block) {
    int position = 0;
    for (const Op& op : block) positions_[&op] = position++;
  }

  void StoreBefore(Op& copy, Builder& b) {
    budget_ = kMaxOpsVisited;
    b.SetInsertionPoint(*copy.block(), &copy);
    const Index size = copy.operand(0).shape().NumElements();
    for (std::vector<Value> whole = {BeforeReshapes(copy.operand(0))};
         !whole.empty() && budget_-- > 0;) {
      const Value value = whole.back();
      whole.pop_back();
      for (Op* user : value.Users()) {
        if (!IsFusible(*user)) continue;
        if (!ProveAtMost(size, user->result().shape().NumElements())) {
          if (Hoist(*user, copy)) b.Make({Opcode::kToBuffer, {user->result()}});
        } else if (user->Has(kMovesData) && user->num_operands() == 1) {
          whole.push_back(user->result());
        }
      }
    }
  }

 private:
  // True if the op now comes before the copy.
  bool Hoist(Op& op, Op& copy) {
    const int limit = positions_[&copy];
    if (op.block() != copy.block() || positions_[&op] < limit) return true;
    bool can_move = IsFusible(op) && budget_-- > 0;
    op.Walk([&](Op& part) {
      for (const Value operand : part.operands())
        can_move = can_move && (!operand.op() || Hoist(*operand.op(), copy));
    });
    if (!can_move) return false;
    op.MoveBefore(copy);
    positions_[&op] = limit - 1;
    return true;
  }

  absl::flat_hash_map<const Op*, int> positions_;
  int budget_ = 0;
};

}  // namespace

Value CopyBuffer(Value source, absl::string_view reason, Builder& b) {
  const Value copy = b.Alloc(source.type(), {{"uninitialized", true},
                                             {"reason", std::string(reason)}});
  const Index size = source.shape().NumElements();
  const Type flat = Type::Ranked(source.element(), {size});
  const LoopDim i = b.Dim(Iterator::kParallel, "i", 0, size);
  b.Loop({{i}, {ViewAs(source, flat, b)}, {ViewAs(copy, flat, b)}},
         [&](absl::Span<const Value> buffers) {
           b.Store(b.Load(buffers[0], {i.variable}), buffers[1], {i.variable});
           return std::vector<Value>();
         });
  return copy;
}

CopyElision::CopyElision(Block& block, absl::flat_hash_set<Value> inherited)
    : block_(block), inherited_(std::move(inherited)) {
  for (const Op& op : block) {
    if (op.Is(Opcode::kSwap)) inherited_.insert(RootBuffer(op.operand(0)));
  }
}

absl::Status CopyElision::SetCopiesAside() {
  std::vector<Op*> copies;
  for (Op& op : block_) {
    if (SourceOf(op)) copies.push_back(&op);
  }
  Builder b(*block_.back());
  if (block_.parent() != nullptr) {
    EarlyReads reads(block_);
    for (Op* copy : copies) reads.StoreBefore(*copy, b);
  }
  for (Op* op : copies) {
    b.SetInsertionPoint(block_, op);
    b.set_location(op->location());
    const Value copy = CopyBuffer(ViewAs(SourceOf(*op), op->result().type(), b),
                                  "it is a copy of what is still needed", b);
    GRAFT_RETURN_IF_ERROR(b.status());
    copies_.insert(op->previous());
    copy.set_name(op->result().name());
    op->result().ReplaceAllUsesWith(copy);
    op->Erase();
  }
  return b.status();
}

// Each copy moves down to where its result is first used, so that fewer reads
// of its source come after it.
void CopyElision::DelayCopies() {
  absl::flat_hash_map<Value, Op*> waiting;
  Op* first_swap = nullptr;
  for (Op& op : block_) {
    if (first_swap == nullptr && op.Is(Opcode::kSwap)) first_swap = &op;
    ForEachRootUsed(op, [&](Value root) {
      if (const auto copy = waiting.extract(root))
        copy.mapped()->MoveBefore(first_swap != nullptr ? *first_swap : op);
    });
    if (copies_.contains(&op)) waiting[RootBuffer(op.operand(1))] = &op;
  }
}

absl::Status CopyElision::Elide() {
  // Only copies and branches ask who uses a buffer last.
  bool is_needed = !copies_.empty();
  for (const Op& op : block_) is_needed |= op.Has(kControl);
  if (!is_needed) return absl::OkStatus();
  DelayCopies();
  for (Op& op : block_)
    ForEachRootUsed(op, [&](Value root) { last_users_[root] = &op; });
  for (const Value output : block_.returned()) {
    if (const Op* contents = output.DefinedBy(Opcode::kToTensor))
      last_users_[RootBuffer(contents->operand(0))] = block_.back();
  }
  for (Op& op : block_) {
    if (!copies_.contains(&op)) continue;
    const Value source = RootBuffer(op.operand(0));
    const Value copy = RootBuffer(op.operand(1));
    if (!IsDeadAfter(source, op) ||
        source.type().Bytes() != copy.type().Bytes())
      continue;
    Builder b(*copy.op());
    const Value view = ViewAs(source, copy.type(), b);
    GRAFT_RETURN_IF_ERROR(b.status());
    copy.ReplaceAllUsesWith(view);
    const Op* last_user = last_users_[copy];
    last_users_[source] = last_user != &op ? last_user : nullptr;
    op.Erase();
  }
  return absl::OkStatus();
}

absl::flat_hash_set<Value> CopyElision::InheritedBy(Op& branching) const {
  absl::flat_hash_set<Value> dead;
  ForEachRootUsed(branching, [&](Value root) {
    if (IsDeadAfter(root, branching)) dead.insert(root);
  });
  return dead;
}

bool CopyElision::IsDeadAfter(Value root, const Op& op) const {
  const bool is_own = root.block() == &block_
                          ? root.DefinedBy(Opcode::kAlloc) != nullptr
                          : inherited_.contains(root);
  return is_own && last_users_.at(root) == &op;
}

}  // namespace graft::fusion
