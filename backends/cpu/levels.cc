#include "graft/backends/cpu/levels.h"

namespace graft {

absl::Span<const CpuLevel> CpuLevels() {
#if defined(__x86_64__)
  constexpr bool kIsX86 = true;
  const bool v2 =
      __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
  const bool v3 = v2 && __builtin_cpu_supports("avx2") &&
                  __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") &&
                  __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
#else
  constexpr bool kIsX86 = false, v2 = false, v3 = false, v4 = false;
#endif
  static const CpuLevel levels[] = {{"x86-64", 16, kIsX86, kIsX86},
                                    {"x86-64-v2", 16, kIsX86, v2},
                                    {"x86-64-v3", 32, kIsX86, v3},
                                    {"x86-64-v4", 64, kIsX86, v4},
                                    {"armv8-a", 16, !kIsX86, !kIsX86}};
  return levels;
}

const CpuLevel* FindCpuLevel(absl::string_view name) {
  for (const CpuLevel& level : CpuLevels()) {
    if (level.name == name) return &level;
  }
  return nullptr;
}

}  // namespace graft
