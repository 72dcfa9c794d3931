// The expansions of the ops on each element, for expand-composites.

#ifndef GRAFT_REWRITE_LOWERINGS_ELEMENTS_EXPAND_ELEMENTS_H_
#define GRAFT_REWRITE_LOWERINGS_ELEMENTS_EXPAND_ELEMENTS_H_

#include <vector>

#include "graft/rewrite/engine/rule.h"

namespace graft {

// True for a function of complex numbers that split-complex can't compute.
bool IsComplexFunction(const Op& op);

std::vector<Rule> ElementRules();

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_ELEMENTS_EXPAND_ELEMENTS_H_
