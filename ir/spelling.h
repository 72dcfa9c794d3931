// Suggestions for misspelt names.

#ifndef GRAFT_IR_SPELLING_H_
#define GRAFT_IR_SPELLING_H_

#include <string>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace graft {

// Returns "; did you mean 'x'?" for the nearest choice, or "" if none is near.
std::string DidYouMean(absl::string_view word,
                       absl::Span<const absl::string_view> choices);

}  // namespace graft

#endif  // GRAFT_IR_SPELLING_H_
