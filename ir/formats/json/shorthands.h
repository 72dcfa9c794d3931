// What people may leave out of a JSON graph: broadcasts, combining regions and
// the types that follow from the operands.

#ifndef GRAFT_IR_FORMATS_JSON_SHORTHANDS_H_
#define GRAFT_IR_FORMATS_JSON_SHORTHANDS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/formats/common/scope.h"
#include "graft/ir/formats/json/indexing_shorthands.h"

namespace graft::formats {

// Makes the op, with its operands broadcast if they need it. Its types may be
// open.
absl::StatusOr<std::vector<Value>> CreateWithBroadcasts(Scope& scope,
                                                        OpSpec op);

// `name` is "reduce" or one of kReductionShorthands, and `op` has the
// ReductionAttributes.
absl::StatusOr<std::vector<Value>> CreateReduction(Scope& scope,
                                                   absl::string_view name,
                                                   const OpSpec& op);

absl::StatusOr<std::vector<Value>> CreateMatMul(Scope& scope, const OpSpec& op);

absl::StatusOr<std::vector<Value>> CreateIndexing(
    Scope& scope, const IndexingShorthand& shorthand, const OpSpec& op);

// Turns a loop's "combiner" attribute, if it has one, into its next region.
void AddNamedCombiner(Builder& builder, OpSpec& loop);

// The argument types of the op's next region; empty if they don't follow from
// its operands.
std::vector<Type> NextRegionTypes(const OpSpec& op, bool has_combiner);

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_JSON_SHORTHANDS_H_
