// Graphviz pictures of a module.

#ifndef GRAFT_IR_FORMATS_DOT_H_
#define GRAFT_IR_FORMATS_DOT_H_

#include <string>

#include "graft/ir/module.h"

namespace graft {

std::string PrintDot(const Module& module);

}  // namespace graft

#endif  // GRAFT_IR_FORMATS_DOT_H_
