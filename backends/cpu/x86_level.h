// Which of the x86-64 psABI's levels a processor has. Compilers may use all of
// a level's features, and Clang's __builtin_cpu_supports knows only some.

#ifndef GRAFT_BACKENDS_CPU_X86_LEVEL_H_
#define GRAFT_BACKENDS_CPU_X86_LEVEL_H_

#include <cstdint>

namespace graft {

// Words from CPUID, and the registers that the system saves.
struct X86Features {
  static X86Features OfThisCpu();
  // From 1, the baseline, to 4.
  int Level() const;

  uint32_t basic = 0;       // Leaf 1, ECX.
  uint32_t structured = 0;  // Leaf 7, EBX.
  uint32_t extended = 0;    // Leaf 0x80000001, ECX.
  uint32_t saved = 0;       // XCR0.
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_CPU_X86_LEVEL_H_
