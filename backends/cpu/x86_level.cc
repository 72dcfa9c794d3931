#include "graft/backends/cpu/x86_level.h"

#if defined(__x86_64__)

#include <cpuid.h>

namespace graft {
namespace {

constexpr uint32_t kSavesYmm = 0x06;
constexpr uint32_t kSavesZmmAndMasks = 0xE0;

// What each level, from the second, adds.
constexpr X86Features kAdded[] = {
    {.basic = bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
              bit_CMPXCHG16B,
     .extended = bit_LAHF_LM},
    {.basic = bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_OSXSAVE,
     .structured = bit_AVX2 | bit_BMI | bit_BMI2,
     .extended = bit_LZCNT,
     .saved = kSavesYmm},
    {.structured = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ |
                   bit_AVX512VL,
     .saved = kSavesZmmAndMasks}};

}  // namespace

X86Features X86Features::OfThisCpu() {
  X86Features cpu;
  uint32_t unused = 0;
  __get_cpuid(1, &unused, &unused, &cpu.basic, &unused);
  __get_cpuid_count(7, 0, &unused, &cpu.structured, &unused, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &cpu.extended, &unused);
  if ((cpu.basic & bit_OSXSAVE) != 0)
    asm volatile("xgetbv" : "=a"(cpu.saved) : "c"(0) : "edx");
  return cpu;
}

int X86Features::Level() const {
  int level = 1;
  for (const X86Features& added : kAdded) {
    const uint32_t missing =
        (added.basic & ~basic) | (added.structured & ~structured) |
        (added.extended & ~extended) | (added.saved & ~saved);
    if (missing != 0) break;
    ++level;
  }
  return level;
}

}  // namespace graft

#endif
