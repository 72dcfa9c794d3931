#include "graft/ir/op.h"

namespace graft {
namespace {

template <typename Predicate>
bool AnyOp(const Op& outer, Predicate holds) {
  if (holds(outer)) return true;
  for (int i = 0; i < outer.num_regions(); ++i) {
    // Backwards, because a kernel's stores and inner loops come last.
    for (const Op* op = outer.region(i).back(); op != nullptr;
         op = op->previous()) {
      if (AnyOp(*op, holds)) return true;
    }
  }
  return false;
}

void AddUse(internal::Use& use, internal::Definition& definition) {
  use.next = definition.first_use;
  use.link_here = &definition.first_use;
  if (use.next != nullptr) use.next->link_here = &use.next;
  definition.first_use = &use;
}

void RemoveUse(internal::Use& use) {
  if (use.link_here == nullptr) return;
  *use.link_here = use.next;
  if (use.next != nullptr) use.next->link_here = use.link_here;
  use.link_here = nullptr;
}

// Lets a definition die before its users, as the ops of a failed build may.
void Orphan(internal::Definition& definition) {
  while (definition.first_use != nullptr) RemoveUse(*definition.first_use);
}

}  // namespace

const Type& Value::type() const {
  static const Type* const none = new Type;
  return definition_ != nullptr ? definition_->type : *none;
}

Op* Value::DefinedBy(Opcode opcode) const {
  return op() != nullptr && op()->Is(opcode) ? op() : nullptr;
}

Block* Value::block() const {
  return op() != nullptr ? op()->block() : definition_->block;
}

void Value::set_name(absl::string_view name) const {
  if (definition_ != nullptr) definition_->name = std::string(name);
}

bool Value::HasOneUse() const {
  return HasUses() && definition_->first_use->next == nullptr;
}

std::vector<Op*> Value::Users() const {
  std::vector<Op*> users;
  for (auto* use = definition_->first_use; use != nullptr; use = use->next)
    users.push_back(use->user);
  return users;
}

void Value::ReplaceAllUsesWith(Value other) const {
  if (other == *this) return;
  while (const internal::Use* use = definition_->first_use)
    use->user->SetOperand(use->position, other);
}

std::vector<Type> TypesOf(absl::Span<const Value> values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (const Value value : values) types.push_back(value.type());
  return types;
}

Op::Op(OpSpec spec, Location location)
    : opcode_(spec.opcode),
      num_results_(static_cast<int>(spec.types.size())),
      attributes_(std::move(spec.attributes)),
      location_(std::move(location)),
      operands_(std::move(spec.operands)),
      uses_(std::make_unique<internal::Use[]>(operands_.size())),
      results_(std::make_unique<internal::Definition[]>(num_results_)),
      regions_(std::move(spec.regions)) {
  for (int i = 0; i < num_operands(); ++i) {
    uses_[i] = {.user = this, .position = i};
    AddUse(uses_[i], *operands_[i].definition_);
  }
  for (int i = 0; i < num_results_; ++i) {
    results_[i] = {.type = std::move(spec.types[i]), .op = this, .position = i};
  }
  for (const auto& region : regions_) region->parent_ = this;
}

Op::~Op() {
  for (int i = 0; i < num_operands(); ++i) RemoveUse(uses_[i]);
  for (int i = 0; i < num_results_; ++i) Orphan(results_[i]);
}

void Op::SetOperand(int i, Value value) {
  RemoveUse(uses_[i]);
  operands_[i] = value;
  AddUse(uses_[i], *value.definition_);
}

std::vector<Value> Op::results() const {
  std::vector<Value> values(num_results_);
  for (int i = 0; i < num_results_; ++i) values[i] = result(i);
  return values;
}

bool Op::HasUses() const {
  for (int i = 0; i < num_results_; ++i) {
    if (result(i).HasUses()) return true;
  }
  return false;
}

Op* Op::parent() const { return block_->parent(); }

void Op::MoveBefore(Op& other) {
  block_->Unlink(this);
  other.block_->Link(this, &other);
}

void Op::Erase() {
  block_->Unlink(this);
  delete this;
}

void Op::Walk(absl::FunctionRef<void(Op&)> visit) {
  visit(*this);
  for (const auto& region : regions_) region->Walk(visit);
}

bool Op::Contains(Traits any_of) const {
  return AnyOp(*this, [&](const Op& op) { return op.Has(any_of); });
}

bool Op::Contains(Opcode opcode) const {
  return AnyOp(*this, [&](const Op& op) { return op.Is(opcode); });
}

Block::~Block() {
  while (last_ != nullptr) last_->Erase();
  for (const auto& definition : definitions_) Orphan(*definition);
}

Value Block::AddArgument(Type type) {
  definitions_.push_back(std::make_unique<internal::Definition>(
      internal::Definition{.type = std::move(type),
                           .block = this,
                           .position = static_cast<int>(arguments_.size())}));
  arguments_.push_back(Value(definitions_.back().get()));
  return arguments_.back();
}

const std::vector<Value>& Block::returned() const {
  static const auto* const none = new std::vector<Value>;
  return last_ != nullptr && last_->Has(kTerminator) ? last_->operands()
                                                     : *none;
}

void Block::Walk(absl::FunctionRef<void(Op&)> visit) const {
  for (Op& op : *this) op.Walk(visit);
}

Op* Block::Insert(Op* before, OpSpec spec, Location location) {
  auto* op = new Op(std::move(spec), std::move(location));
  Link(op, before);
  return op;
}

void Block::Link(Op* op, Op* before) {
  op->block_ = this;
  op->next_ = before;
  op->previous_ =
      std::exchange(before != nullptr ? before->previous_ : last_, op);
  (op->previous_ != nullptr ? op->previous_->next_ : first_) = op;
}

void Block::Unlink(Op* op) {
  (op->previous_ != nullptr ? op->previous_->next_ : first_) = op->next_;
  (op->next_ != nullptr ? op->next_->previous_ : last_) = op->previous_;
}

}  // namespace graft
