// The source of a program's kernels.

#ifndef GRAFT_BACKENDS_PRINTER_SOURCE_FILE_H_
#define GRAFT_BACKENDS_PRINTER_SOURCE_FILE_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graft/backends/device.h"
#include "graft/backends/printer/dialect.h"
#include "graft/backends/printer/kernel_printer.h"

namespace graft {

class SourceFile {
 public:
  explicit SourceFile(const Dialect& dialect) : dialect_(dialect) {}

  // Returns its position in kernels(). Kernels with equal text share one.
  int Add(const PrintedKernel& kernel, absl::string_view comment);

  const std::vector<KernelInfo>& kernels() const { return kernels_; }

 private:
  Dialect dialect_;
  std::vector<KernelInfo> kernels_;
  absl::flat_hash_map<std::string, int> positions_;
};

// Whole source for these kernels, with the parts of the prelude that they use.
std::string SourceOf(absl::Span<const KernelInfo> kernels,
                     const Dialect& dialect);

}  // namespace graft

#endif  // GRAFT_BACKENDS_PRINTER_SOURCE_FILE_H_
