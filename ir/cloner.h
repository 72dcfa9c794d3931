// Copies ops through a builder, with values and index names replaced.

#ifndef GRAFT_IR_CLONER_H_
#define GRAFT_IR_CLONER_H_

#include <functional>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/builder.h"

namespace graft {

// Copies keep their locations, and their types are inferred afresh. A value
// with no mapping stands for itself.
class Cloner {
 public:
  explicit Cloner(Builder& builder, Substitution substitution = {})
      : builder_(&builder), substitution_(std::move(substitution)) {}

  Builder& builder() const { return *builder_; }
  Substitution& substitution() { return substitution_; }
  void Map(Value from, Value to) { values_[from] = to; }
  void Map(absl::Span<const Value> from, absl::Span<const Value> to);

  Value operator()(Value value) const;
  std::vector<Value> operator()(absl::Span<const Value> values) const;
  Index operator()(const Index& index) const;
  Type operator()(const Type& type) const;

  // `hook` sees each op first, at any depth. If it returns true it has done the
  // job itself, and has mapped the op's results.
  void set_hook(std::function<bool(Op&)> hook) { hook_ = std::move(hook); }
  // Gives the variables that copied ops declare new names, so that the copies
  // may sit inside the originals' scope, or in another function.
  void set_renames_variables(bool renames) { renames_variables_ = renames; }

  // Copies the op and maps its results.
  void Clone(Op& op);
  // Copies all but the return, and gives what the copy would have returned.
  std::vector<Value> Inline(const Block& block,
                            absl::Span<const Value> arguments = {});
  std::unique_ptr<Block> CloneRegion(const Block& block);

 private:
  Builder* builder_;
  Substitution substitution_;
  absl::flat_hash_map<Value, Value> values_;
  std::function<bool(Op&)> hook_;
  bool renames_variables_ = false;
};

absl::StatusOr<Module> CloneModule(const Module& module);

}  // namespace graft

#endif  // GRAFT_IR_CLONER_H_
