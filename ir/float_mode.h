// Keeps the floating-point mode of Graft's caller out of its results.

#ifndef GRAFT_IR_FLOAT_MODE_H_
#define GRAFT_IR_FLOAT_MODE_H_

#include <cstdint>

namespace graft {

// While one lives, its thread rounds to nearest, keeps subnormals and traps on
// nothing. Each entry point that parses, prints or computes floats has one.
// <cfenv> can't see flush-to-zero, and takes longer than a small call does.
class DefaultFloatMode {
 public:
  DefaultFloatMode() { Change(callers_, Mode()); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { Change(Mode(), callers_); }

 private:
#if defined(__x86_64__)
  // x87's word rules `long double`, and how the C library prints and parses.
  struct Mode {
    uint32_t sse = 0x1F80;
    uint16_t x87 = 0x037F;
  };
  // Which exceptions have occurred, in SSE's word; which don't trap, in x87's.
  static constexpr uint32_t kExceptions = 0x3F;

  static Mode Current() {
    Mode mode;
    asm volatile("stmxcsr %0; fnstcw %1" : "=m"(mode.sse), "=m"(mode.x87));
    return mode;
  }

  static void Change(Mode from, Mode to) {
    if (((from.sse ^ to.sse) & ~kExceptions) != 0)
      asm volatile("ldmxcsr %0" : : "m"(to.sse) : "memory");
    if (from.x87 == to.x87) return;
    // x87 would trap on an exception from the time when it was masked.
    if ((~to.x87 & kExceptions) != 0) asm volatile("fnclex");
    asm volatile("fldcw %0" : : "m"(to.x87) : "memory");
  }
#elif defined(__aarch64__)
  using Mode = uint64_t;

  static Mode Current() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }

  static void Change(Mode from, Mode to) {
    if (from != to) asm volatile("msr fpcr, %0" : : "r"(to) : "memory");
  }
#else
#error "Graft runs on x86-64 and 64-bit Arm"
#endif

  const Mode callers_ = Current();
};

}  // namespace graft

#endif  // GRAFT_IR_FLOAT_MODE_H_
