// Prints the body of one `kernel` op, for any target.

#ifndef GRAFT_BACKENDS_PRINTER_KERNEL_PRINTER_H_
#define GRAFT_BACKENDS_PRINTER_KERNEL_PRINTER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graft/backends/printer/dialect.h"
#include "graft/backends/printer/index_printer.h"
#include "graft/backends/printer/memory_printer.h"
#include "graft/ir/op.h"

namespace graft {

struct PrintedKernel {
  // Statements that use the parameters below and, without a grid, `first_block`
  // and `end_block`.
  std::string body;
  std::vector<MemoryPrinter::Parameter> buffers;
  std::vector<IndexPrinter::Parameter> sizes;
  // If there are any, a failing one puts its position in `u32* error`.
  std::vector<const Op*> checks;
  Index blocks = 1;
  int threads_per_block = 1;
  bool has_barrier = false;
  // If so, its long loops end once the word at `stop` is not 0.
  bool can_stop = false;
  int64_t stack_bytes = 0;
};

absl::StatusOr<PrintedKernel> PrintKernel(const Op& kernel,
                                          const Dialect& dialect);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_KERNEL_PRINTER_H_
