// Compiles generated source with the system's C++ compiler.

#ifndef GRAFT_BACKENDS_CPU_COMPILER_H_
#define GRAFT_BACKENDS_CPU_COMPILER_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/shared_library.h"

namespace graft {

// For this processor, through the kernel cache. The compiler is the program
// that $GRAFT_CXX names, or else c++. `extra_flags` follow the usual ones.
absl::StatusOr<SharedLibrary> CompileForCpu(const std::string& source,
                                            absl::string_view extra_flags = {});

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_COMPILER_H_
