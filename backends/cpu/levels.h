// The kinds of CPU that code can be compiled for.

#ifndef GRAFT_BACKENDS_CPU_LEVELS_H_
#define GRAFT_BACKENDS_CPU_LEVELS_H_

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace graft {

// All that this very processor has. Such code may run on no other.
inline constexpr absl::string_view kThisCpu = "native";

struct CpuLevel {
  absl::string_view name;  // As compilers spell it.
  int register_bytes;
  bool compiles_here;  // It extends this machine's instruction set.
  bool runs_here;
};

// Of those that run here, the better come later.
absl::Span<const CpuLevel> CpuLevels();
// Null if there is none of that name.
const CpuLevel* FindCpuLevel(absl::string_view name);

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_LEVELS_H_
