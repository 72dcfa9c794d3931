// Reads the low bits of integer arithmetic back into the index algebra. Unlike
// AsIndex, this needs no proof that nothing wraps around.

#ifndef GRAFT_REWRITE_FUSION_RESIDUES_H_
#define GRAFT_REWRITE_FUSION_RESIDUES_H_

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "graft/ir/op.h"

namespace graft::fusion {

// An index that equals the integer scalar modulo 2^bits, for no more bits than
// its type has. `known` has such indices for values that no op explains.
std::optional<Index> ResidueOf(
    Value value, int bits, const absl::flat_hash_map<Value, Index>& known = {});

// What the index becomes in an integer type of under 64 bits.
Index WrapTo(ElementType element, const Index& index);

}  // namespace graft::fusion

#endif  // GRAFT_REWRITE_FUSION_RESIDUES_H_
