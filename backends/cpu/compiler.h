// Compiles generated source with the system's C++ compiler.

#ifndef GRAFT_BACKENDS_CPU_COMPILER_H_
#define GRAFT_BACKENDS_CPU_COMPILER_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/shared_library.h"

namespace graft {

// The program that $GRAFT_CXX names, or else c++.
class CpuCompiler {
 public:
  // `arch` is kThisCpu or a CpuLevel's name. `extra_flags` follow the usual.
  static absl::StatusOr<CpuCompiler> Find(absl::string_view arch,
                                          absl::string_view extra_flags = {});

  // All that its output depends on, but for the source.
  const std::string& identity() const { return identity_; }
  // The bytes of a shared object, through the kernel cache.
  absl::StatusOr<std::string> Compile(const std::string& source) const;

 private:
  std::string path_;
  std::string flags_;
  std::string identity_;
};

// Compiles for this processor, and loads the result.
absl::StatusOr<SharedLibrary> CompileForCpu(const std::string& source,
                                            absl::string_view extra_flags = {});

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_COMPILER_H_
