#include "graft/backends/cpu/levels.h"

#include "graft/backends/cpu/x86_level.h"

namespace graft {

absl::Span<const CpuLevel> CpuLevels() {
#if defined(__x86_64__)
  static const int x86 = X86Features::OfThisCpu().Level();
#else
  constexpr int x86 = 0;
#endif
  static const CpuLevel levels[] = {{"x86-64", 16, x86 > 0, x86 >= 1},
                                    {"x86-64-v2", 16, x86 > 0, x86 >= 2},
                                    {"x86-64-v3", 32, x86 > 0, x86 >= 3},
                                    {"x86-64-v4", 64, x86 > 0, x86 >= 4},
                                    {"armv8-a", 16, x86 == 0, x86 == 0}};
  return levels;
}

const CpuLevel* FindCpuLevel(absl::string_view name) {
  for (const CpuLevel& level : CpuLevels()) {
    if (level.name == name) return &level;
  }
  return nullptr;
}

}  // namespace graft
