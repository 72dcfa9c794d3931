// The head of the CUDA prelude, and all that touches the hardware: memory,
// other threads and inline PTX. prelude.h explains the `//#` lines. Where a
// host compiler reads the source, the emulator defines these names instead.

#ifdef __CUDACC__
#define GRAFT_INLINE __device__ __forceinline__
// Without the 1, ptxas saves registers for more blocks: it spills, and holds
// back loads that were meant to go out together.
#define GRAFT_KERNEL(threads) \
  extern "C" __global__ void __launch_bounds__(threads, 1)
#define GRAFT_SHARED(T, name, count) __shared__ __align__(16) T name[count]
#define GRAFT_UNROLL _Pragma("unroll")
#endif

// clang-format off
//# BlockId ThreadId Barrier BarrierOr ReadHostWord ReadWord WriteWord WriteWordStreaming WordOfLane Fail HalfBitsToFloat FloatToHalfBits
// clang-format on
#ifdef __CUDACC__
GRAFT_INLINE int BlockId() { return blockIdx.x; }
GRAFT_INLINE int ThreadId() { return threadIdx.x; }
GRAFT_INLINE void Barrier() { __syncthreads(); }
GRAFT_INLINE bool BarrierOr(bool vote) { return __syncthreads_or(vote); }
// Of mapped host memory, and from no cache.
GRAFT_INLINE u32 ReadHostWord(const volatile u32* p) { return *p; }
// Each of these is one instruction. W is an unsigned integer, or uint4.
template <Space S, typename W>
GRAFT_INLINE W ReadWord(const W* p) {
  if constexpr (S == kInput) {
    return __ldg(p);
  } else {
    return *p;
  }
}
template <Space S, typename W>
GRAFT_INLINE void WriteWord(W* p, W word) {
  *p = word;
}
template <typename W>
GRAFT_INLINE void WriteWordStreaming(W* p, W word) {
  __stcs(p, word);
}
// All the lanes in `mask`, which holds `lane`, call this together.
GRAFT_INLINE u32 WordOfLane(u32 mask, u32 word, int lane) {
  return __shfl_sync(mask, word, lane);
}
GRAFT_INLINE void Fail(u32* error, u32 code) { atomicMin(error, code); }
GRAFT_INLINE f32 HalfBitsToFloat(u16 bits) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
GRAFT_INLINE u16 FloatToHalfBits(f32 x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#endif

//# Maximum
// One instruction that propagates NaN and puts -0 below +0, as the op does.
#if __CUDA_ARCH__ >= 800
GRAFT_INLINE f32 Maximum(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

//# Minimum
#if __CUDA_ARCH__ >= 800
GRAFT_INLINE f32 Minimum(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif
