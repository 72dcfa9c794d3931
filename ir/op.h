// The SSA graph: values, ops and blocks.

#ifndef GRAFT_IR_OP_H_
#define GRAFT_IR_OP_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "graft/ir/attributes.h"
#include "graft/ir/location.h"
#include "graft/ir/op_table.h"
#include "graft/ir/type.h"

namespace graft {

class Block;
class Function;
class Op;

namespace internal {

struct Use;

struct Definition {
  Type type;
  std::string name;
  Op* op = nullptr;
  Block* block = nullptr;  // Only for an argument.
  int position = 0;
  Use* first_use = nullptr;
};

// A link in a value's list of uses.
struct Use {
  Op* user = nullptr;
  int position = 0;
  Use* next = nullptr;
  Use** link_here = nullptr;
};

}  // namespace internal

// A handle to an op's result or a block's argument. Null after a builder error.
class Value {
 public:
  Value() = default;
  explicit operator bool() const { return definition_ != nullptr; }

  // A null value's type is f32[].
  const Type& type() const;
  ElementType element() const { return type().element; }
  const Shape& shape() const { return type().shape; }
  const std::vector<Index>& dims() const { return type().dims(); }
  int rank() const { return type().rank(); }

  // Null for a block's argument.
  Op* op() const { return definition_ ? definition_->op : nullptr; }
  // The defining op if it has this opcode, and otherwise null.
  Op* DefinedBy(Opcode opcode) const;
  Block* block() const;
  // Among the op's results or the block's arguments.
  int position() const { return definition_->position; }

  // The user's name for it: any text, perhaps empty, and not always unique.
  const std::string& name() const { return definition_->name; }
  void set_name(absl::string_view name) const;

  bool HasUses() const { return definition_->first_use != nullptr; }
  bool HasOneUse() const;
  // One entry for each use.
  std::vector<Op*> Users() const;
  void ReplaceAllUsesWith(Value other) const;

  // Compares handles. Eq() builds a comparison of elements.
  bool operator==(const Value&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, Value value) {
    return H::combine(std::move(state), value.definition_);
  }

 private:
  friend class Block;
  friend class Op;
  explicit Value(internal::Definition* definition) : definition_(definition) {}

  internal::Definition* definition_ = nullptr;
};

std::vector<Type> TypesOf(absl::Span<const Value> values);

// An op before it is made. `types` is needed only if it can't be inferred.
struct OpSpec {
  Opcode opcode;
  std::vector<Value> operands = {};
  Attributes attributes = {};
  std::vector<Type> types = {};
  std::vector<std::unique_ptr<Block>> regions = {};
};

// Ops are made by a Builder and owned by their block.
class Op {
 public:
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  Opcode opcode() const { return opcode_; }
  bool Is(Opcode opcode) const { return opcode_ == opcode; }
  const OpInfo& info() const { return InfoOf(opcode_); }
  bool Has(Traits any_of) const { return info().Has(any_of); }
  const Location& location() const { return location_; }
  void set_location(Location location) { location_ = std::move(location); }
  const Attributes& attributes() const { return attributes_; }
  // Unchecked, so it must leave the op valid and its types the same.
  void SetAttribute(absl::string_view name, Attribute value) {
    attributes_.Set(name, std::move(value));
  }

  const std::vector<Value>& operands() const { return operands_; }
  Value operand(int i) const { return operands_[i]; }
  int num_operands() const { return static_cast<int>(operands_.size()); }
  void SetOperand(int i, Value value);

  std::vector<Value> results() const;
  Value result(int i = 0) const { return Value(&results_[i]); }
  int num_results() const { return num_results_; }
  bool HasUses() const;

  Block& region(int i = 0) const { return *regions_[i]; }
  int num_regions() const { return static_cast<int>(regions_.size()); }

  Block* block() const { return block_; }
  // The op whose region holds this one; null at a function's top level.
  Op* parent() const;
  Op* next() const { return next_; }
  Op* previous() const { return previous_; }

  void MoveBefore(Op& other);
  // Destroys the op, whose results must be unused.
  void Erase();
  // Visits this op, then those in its regions.
  void Walk(absl::FunctionRef<void(Op&)> visit);
  // True if this op, or one in its regions, has one of the traits, or that
  // opcode.
  bool Contains(Traits any_of) const;
  bool Contains(Opcode opcode) const;

 private:
  friend class Block;
  Op(OpSpec spec, Location location);
  ~Op();

  Opcode opcode_;
  int num_results_;
  Attributes attributes_;
  Location location_;
  std::vector<Value> operands_;
  std::unique_ptr<internal::Use[]> uses_;
  std::unique_ptr<internal::Definition[]> results_;
  std::vector<std::unique_ptr<Block>> regions_;
  Block* block_ = nullptr;
  Op* next_ = nullptr;
  Op* previous_ = nullptr;
};

// A function's body or an op's region: arguments, then ops, the last of which
// is a return. It sees the values of the blocks around it.
class Block {
 public:
  // The op that is being visited may be erased or moved.
  class Iterator {
   public:
    explicit Iterator(Op* op) : op_(op), next_(op ? op->next() : nullptr) {}
    Op& operator*() const { return *op_; }
    Iterator& operator++() { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const { return op_ == other.op_; }

   private:
    Op* op_;
    Op* next_;
  };

  explicit Block(Function& function) : function_(&function) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  Function& function() const { return *function_; }
  // Null for a function's body, or a region that no op holds yet.
  Op* parent() const { return parent_; }

  Value AddArgument(Type type);
  const std::vector<Value>& arguments() const { return arguments_; }
  Value argument(int i) const { return arguments_[i]; }

  Iterator begin() const { return Iterator(first_); }
  Iterator end() const { return Iterator(nullptr); }
  Op* front() const { return first_; }
  Op* back() const { return last_; }
  // The operands of the closing return; empty if there is none yet.
  const std::vector<Value>& returned() const;
  // Visits every op, parents first. `visit` must not erase the op it is given.
  void Walk(absl::FunctionRef<void(Op&)> visit) const;

  // Adds an op before `before`, or at the end if that is null, with no checks.
  // Builder::Create is the checked way.
  Op* Insert(Op* before, OpSpec spec, Location location);

 private:
  friend class Op;
  void Link(Op* op, Op* before);
  void Unlink(Op* op);

  Function* function_;
  Op* parent_ = nullptr;
  std::vector<std::unique_ptr<internal::Definition>> definitions_;
  std::vector<Value> arguments_;
  Op* first_ = nullptr;
  Op* last_ = nullptr;
};

}  // namespace graft

#endif  // GRAFT_IR_OP_H_
