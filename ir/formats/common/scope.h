// What the names in a function mean, while it is being read.

#ifndef GRAFT_IR_FORMATS_COMMON_SCOPE_H_
#define GRAFT_IR_FORMATS_COMMON_SCOPE_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "graft/ir/builder.h"
#include "graft/ir/formats/common/scoped_names.h"
#include "graft/ir/formats/common/tree.h"

namespace graft::formats {

// A function's input or a region's argument, as it is written.
struct Parameter {
  Tree name;
  Tree type;
  const Tree* default_value = nullptr;
};

// Values and index names are looked up apart, so one name may be both. Errors
// carry the file and node of the builder's location.
class Scope {
 public:
  explicit Scope(Function& function) : builder_(function) {}

  Builder& builder() { return builder_; }
  const Location& location() const { return builder_.location(); }

  absl::Status AddInputs(absl::Span<const Parameter> inputs);
  // `fact` is as Requirement::ToString prints it.
  absl::Status Require(const Tree& fact, absl::string_view message);

  const Value* FindValue(absl::string_view name) const {
    return values_.Find(name);
  }
  absl::StatusOr<Value> ReadValue(const Tree& name) const;
  // With `open`, "?" and "*" are allowed, and become the symbol kOpenSize.
  absl::StatusOr<Type> ReadType(const Tree& type, bool open = false) const;
  static constexpr absl::string_view kOpenSize = "?";
  // May name an integer scalar, which then gets a bind_index.
  absl::StatusOr<Index> ReadIndex(const Tree& index);

  // Declares a variable for the rest of the op that is being read.
  absl::StatusOr<Index> DeclareVariable(const Tree& name, const Index& lower,
                                        const Index& upper);

  // Reads an op with `read`, and gives `names`, if any, to its results.
  using Reader = absl::FunctionRef<absl::StatusOr<std::vector<Value>>()>;
  absl::Status ReadOp(absl::Span<const Tree> names, Reader read);
  // `read` reads the region's ops, and returns the values that it yields.
  absl::StatusOr<std::unique_ptr<Block>> ReadRegion(
      absl::Span<const Tree> names, absl::Span<const Type> types, Reader read);
  // Makes the op and returns its results.
  absl::StatusOr<std::vector<Value>> Create(OpSpec spec);

 private:
  absl::Status AddInput(const Parameter& input);
  absl::Status Define(absl::Span<const Tree> names,
                      absl::Span<const Value> values);
  absl::StatusOr<Index> ResolveIndexName(absl::string_view name);
  absl::Status UnknownName(absl::string_view name) const;

  Builder builder_;
  ScopedNames<Value> values_;
  ScopedNames<Index> indices_;
  // The scalars that ReadIndex has bound, by their names.
  ScopedNames<std::pair<Value, Index>> bound_;
  int block_start_ = 0;  // The mark of values_ at the innermost block's start.
};

// An error, with the nearest of the ops and `shorthands`, if there is none.
absl::StatusOr<const OpInfo*> ReadOpName(
    const Location& within, const Tree& name,
    std::vector<absl::string_view> shorthands = {});

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_SCOPE_H_
