// Reads index expressions and types from text.

#ifndef GRAFT_IR_TYPE_PARSER_H_
#define GRAFT_IR_TYPE_PARSER_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/index.h"
#include "graft/ir/type.h"

namespace graft {

// Gives the meaning of a name. For "?" and a bare "*" it is called with an
// empty name, and returns a new symbol.
using NameResolver =
    absl::FunctionRef<absl::StatusOr<Index>(absl::string_view name)>;

// Letters of any script, digits and underscores, with no digit first.
bool IsIdentifier(absl::string_view text);

// Reads from the front of `text` and leaves what follows in it. An index
// has integers, names, + - * and brackets, floordiv(a, b) or a / b, mod(a, b)
// or a % b, min(a, b) and max(a, b).
absl::StatusOr<Index> ConsumeIndex(absl::string_view& text,
                                   NameResolver resolve);

// These read all of `text`.
absl::StatusOr<Index> ParseIndex(absl::string_view text, NameResolver resolve);
absl::StatusOr<Type> ParseType(absl::string_view text, NameResolver resolve);

}  // namespace graft

#endif  // GRAFT_IR_TYPE_PARSER_H_
