// How generated source differs between targets, beyond what a prelude can hide.

#ifndef GRAFT_BACKENDS_PRINTER_DIALECT_H_
#define GRAFT_BACKENDS_PRINTER_DIALECT_H_

#include "absl/strings/string_view.h"

namespace graft {

struct Dialect {
  absl::string_view prelude;
  // A kernel runs once for each thread of each block, as on CUDA. Otherwise one
  // call runs a range of blocks, of one thread each.
  bool has_grid = false;
  // Of private arrays, in bytes.
  int array_alignment = 0;
  // A Vec wraps the compiler's own vector type, integers wrap around, and all
  // memory is alike. So simple ops and scalar accesses need no function.
  bool has_operators = false;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_DIALECT_H_
