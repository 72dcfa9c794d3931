// Ops as C++ operators on scalars and raw vectors. They mean what the prelude's
// functions mean, but the compiler has no call to resolve, inline and tidy up,
// which is up to half of its time on a long kernel.

#ifndef GRAFT_BACKENDS_PRINTER_OPERATORS_H_
#define GRAFT_BACKENDS_PRINTER_OPERATORS_H_

#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "graft/ir/op.h"

namespace graft {

// "f32" or "Raw<f32, 16>".
std::string RawType(const Type& type);

// An expression of the result's RawType, if the op has one. `raw` gives an
// operand as its RawType.
std::optional<std::string> AsOperator(
    const Op& op, absl::FunctionRef<std::string(Value)> raw);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_OPERATORS_H_
