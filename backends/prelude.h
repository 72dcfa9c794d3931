// Generated source includes no header. It starts instead with the parts of a
// prelude that it uses, which keeps its compile time low.
//
// In a prelude, a line `//# Name1 Name2 ...` starts a part, which is printed if
// one of those identifiers occurs in the kernels or in another printed part.
// The text before the first such line, the head, is always printed. Comments
// count for nothing, and those on a line of their own are left out.
//
// A part named EACH_UNARY_OP or EACH_BINARY_OP is repeated for each such
// primitive in elementwise_ops.inc, with its Name in place of that word.

#ifndef GRAFT_BACKENDS_PRELUDE_H_
#define GRAFT_BACKENDS_PRELUDE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace graft {

// The text of scalar.prelude.h, which all targets share.
absl::string_view ScalarPrelude();

// Returns whole source. It is in `namespace graft_kernel`, and holds the
// target's head, the used parts of the shared prelude, those of the target's,
// and `kernels`.
std::string AddPrelude(absl::string_view target_prelude,
                       absl::string_view kernels);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRELUDE_H_
