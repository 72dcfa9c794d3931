// Indices that repeat themselves along a loop, as those of an interleaving do.
// Fusion counts on the schedule to give each period to one lane, which then
// computes only once what the period's iterations have in common.

#ifndef GRAFT_REWRITE_PERIOD_H_
#define GRAFT_REWRITE_PERIOD_H_

#include "absl/strings/string_view.h"
#include "graft/ir/index.h"

namespace graft {

inline bool IsPeriod(const Index& length) { return length == 2 || length == 4; }

// The p for which the index has a quotient or remainder by p of the variable,
// at a fixed phase. The largest if there are several, and 1 if there is none.
int PeriodOf(const Index& index, absl::string_view variable);

}  // namespace graft

#endif  // GRAFT_REWRITE_PERIOD_H_
