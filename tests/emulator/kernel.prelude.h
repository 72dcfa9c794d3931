// Takes the place of backends/cuda/hardware.prelude.h, and of what CUDA
// declares by itself, when a kernel is compiled for the CPU.

#define GRAFT_INLINE inline
#define GRAFT_KERNEL(threads) void
#define GRAFT_SHARED(T, name, count) \
  static char name##_key;            \
  T* const name = (T*)hardware->SharedArray(&name##_key, sizeof(T) * (count))
#define GRAFT_UNROLL

#define GRAFT_LIBM_1(name)         \
  extern "C" float name##f(float); \
  extern "C" double name(double);
#define GRAFT_LIBM_2(name)                \
  extern "C" float name##f(float, float); \
  extern "C" double name(double, double);
// clang-format off
GRAFT_LIBM_1(cbrt) GRAFT_LIBM_1(ceil) GRAFT_LIBM_1(cos) GRAFT_LIBM_1(erf)
GRAFT_LIBM_1(exp) GRAFT_LIBM_1(expm1) GRAFT_LIBM_1(floor) GRAFT_LIBM_1(log)
GRAFT_LIBM_1(log1p) GRAFT_LIBM_1(rint) GRAFT_LIBM_1(round) GRAFT_LIBM_1(sin)
GRAFT_LIBM_1(sqrt) GRAFT_LIBM_1(tan) GRAFT_LIBM_1(tanh)
GRAFT_LIBM_2(atan2) GRAFT_LIBM_2(fmod) GRAFT_LIBM_2(pow)
extern "C" float fmaf(float, float, float);
extern "C" double fma(double, double, double);
// clang-format on

namespace graft_kernel {

inline float rsqrtf(float x) { return 1 / sqrt(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a,
                                     unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

struct uint4 {
  unsigned x, y, z, w;
};

using graft::emulator::Memory;
static graft::emulator::Hardware* hardware;

inline int BlockId() { return hardware->BlockId(); }
inline int ThreadId() { return hardware->ThreadId(); }
inline void Barrier() { hardware->Barrier(false, __builtin_frame_address(0)); }
inline bool BarrierOr(bool vote) {
  return hardware->Barrier(vote, __builtin_frame_address(0));
}
inline unsigned ReadHostWord(const volatile unsigned* p) {
  return hardware->ReadHostWord(p);
}

template <int kSpace, typename W>
W ReadWord(const W* p) {
  W word;
  hardware->Read(Memory(kSpace), p, &word, sizeof(W),
                 __builtin_frame_address(0));
  return word;
}
template <int kSpace, typename W>
void WriteWord(W* p, W word) {
  hardware->Write(Memory(kSpace), p, &word, sizeof(W),
                  __builtin_frame_address(0));
}
template <typename W>
void WriteWordStreaming(W* p, W word) {
  WriteWord<int(Memory::kGlobal)>(p, word);
}

inline unsigned WordOfLane(unsigned mask, unsigned word, int lane) {
  return hardware->WordOfLane(mask, word, lane);
}
inline void Fail(unsigned* error, unsigned code) {
  hardware->AtomicMin(error, code);
}
inline float HalfBitsToFloat(unsigned short bits) {
  return hardware->HalfBitsToFloat(bits);
}
inline unsigned short FloatToHalfBits(float x) {
  return hardware->FloatToHalfBits(x);
}

// Every parameter of a kernel is a pointer or an i64.
struct KernelArgument {
  template <typename T>
  operator T() const {
    return (T)bits;
  }
  void* bits;
};

}  // namespace graft_kernel
