// Complex arithmetic on real and imaginary parts, by the formulas in
// docs/numerics.md.

#ifndef GRAFT_REWRITE_LOWERINGS_COMPLEX_PARTS_H_
#define GRAFT_REWRITE_LOWERINGS_COMPLEX_PARTS_H_

#include <optional>

#include "absl/types/span.h"
#include "graft/ir/builder.h"
#include "graft/ir/tensor_ops.h"

namespace graft {

// A value that is not complex has only `real`.
struct Parts {
  Value real;
  Value imag = {};
};

inline Parts TimesI(Parts z) { return {-z.imag, z.real}; }

// Builds an elementwise op whose operands or result are complex. Empty if it
// has no formula.
std::optional<Parts> ComputeOnParts(const Op& op,
                                    absl::Span<const Parts> operands,
                                    Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_COMPLEX_PARTS_H_
