// Loads and stores. The CPU has one memory space and needs no alignment.

//# Load
template <Space, typename T>
GRAFT_INLINE T Load(const T* p) {
  return *p;
}

//# Store
template <Space, typename T>
GRAFT_INLINE void Store(T* p, T x) {
  *p = x;
}

//# Unaligned
template <typename T>
struct __attribute__((packed, may_alias)) Unaligned {
  T value;
};

//# LoadVector
template <Space S, int N, bool kAligned, typename T>
GRAFT_INLINE Vec<T, N> LoadVector(const T* p) {
  if constexpr (kIsBool<T>) {
    return IsNonZero(LoadVector<S, N, kAligned>((const u8*)p));
  } else if constexpr (N * sizeof(T) < 16) {
    using Word = typename Integers<N * sizeof(T)>::Unsigned;
    return {Raw<T, N>(Raw<Word, 1>{((const Unaligned<Word>*)p)->value})};
  } else {
    return {((const Unaligned<Raw<T, N>>*)p)->value};
  }
}

//# StoreVector
template <Space S, bool kAligned, typename T, int N>
GRAFT_INLINE void StoreVector(T* p, Vec<T, N> x) {
  if constexpr (kIsBool<T>) {
    StoreVector<S, kAligned>((u8*)p, BoolsToBytes(x));
  } else if constexpr (N * sizeof(T) < 16) {
    using Word = typename Integers<N * sizeof(T)>::Unsigned;
    ((Unaligned<Word>*)p)->value = Raw<Word, 1>(x.raw)[0];
  } else {
    ((Unaligned<Raw<T, N>>*)p)->value = x.raw;
  }
}

//# Prefetch
GRAFT_INLINE void Prefetch(const void* p) { __builtin_prefetch(p); }

//# Gather
template <typename T, int N>
GRAFT_INLINE Vec<T, N> Gather(const T* p, Vec<i32, N> offsets) {
#if GRAFT_AVX512
  if constexpr (sizeof(T) >= 4 && sizeof(T) * N >= 16 && kFits<T, N>) {
    Vec<T, N> x{};
    u16 lanes = 0xFFFF;
#define GRAFT_GATHER(bytes, instruction)          \
  if constexpr (sizeof(T) == bytes)               \
  asm(instruction " (%2,%3," #bytes "), %0%{%1%}" \
      : "+&v"(x.raw), "+Yk"(lanes)                \
      : "r"(p), "v"(offsets.raw)                  \
      : "memory")
    GRAFT_GATHER(4, "vpgatherdd");
    GRAFT_GATHER(8, "vpgatherdq");
    return x;
  }
#endif
  return Generate<T, N>([&](int l) { return p[offsets.raw[l]]; });
}

//# LoadLanes StoreLanes
GRAFT_INLINE int ClampLane(i64 lane, int count) {
  lane = lane < count ? lane : count;
  return lane > 0 ? lane : 0;
}

// One kind of masked move serves many types: by bytes, or by 32-bit words.
#if GRAFT_AVX512
template <typename T, int N>
constexpr bool kHasMaskedMove = kFits<T, N>;
template <typename T, int N>
GRAFT_INLINE u64 MoveMask(int first, int end) {
  return __builtin_ia32_bzhi_di(~0ull, end * sizeof(T)) &
         ~(first == N ? ~0ull : (1ull << first * sizeof(T)) - 1);
}
#ifdef __clang__
template <typename Bytes>
using MovedThrough = Bytes;
#else
template <typename Bytes>
using MovedThrough = char;
#endif
#elif GRAFT_AVX2
template <typename T, int N>
constexpr bool kHasMaskedMove = kFits<T, N> && sizeof(T) >= 4;
template <typename T, int N>
GRAFT_INLINE auto MoveMask(int first, int end) {
  constexpr int kWords = sizeof(T) / 4;
  const auto word = Ramp<sizeof(Vec<T, N>) / 4>(0, 1).raw;
  return word >= first * kWords & word < end * kWords;
}
#endif

//# LoadLanes
template <Space S, int N, bool kAligned, typename T>
GRAFT_INLINE Vec<T, N> LoadLanes(const T* p, i64 first, i64 end) {
  if constexpr (kIsBool<T>) {
    return IsNonZero(LoadLanes<S, N, kAligned>((const u8*)p, first, end));
#if GRAFT_AVX2
  } else if constexpr (kHasMaskedMove<T, N>) {
    constexpr int kBytes = sizeof(Vec<T, N>);
    const auto mask = MoveMask<T, N>(ClampLane(first, N), ClampLane(end, N));
#if GRAFT_AVX512
    Raw<char, kBytes> x{};
    const auto* q = (const MovedThrough<decltype(x)>*)p;
    if constexpr (kBytes == 16)
      x = __builtin_ia32_loaddquqi128_mask(q, x, mask);
    if constexpr (kBytes == 32)
      x = __builtin_ia32_loaddquqi256_mask(q, x, mask);
    if constexpr (kBytes == 64)
      x = __builtin_ia32_loaddquqi512_mask(q, x, mask);
#else
    Raw<f32, kBytes / 4> x;
    const auto* q = (const decltype(x)*)p;
    if constexpr (kBytes == 16) x = __builtin_ia32_maskloadps(q, mask);
    if constexpr (kBytes == 32) x = __builtin_ia32_maskloadps256(q, mask);
#endif
    return {Raw<T, N>(x)};
#endif
  } else {
    using Stored = typename Vec<T, N>::Stored;
    GRAFT_RETURN_EACH_LANE(T,
                           first <= l && l < end ? ((const Stored*)p)[l] : 0);
  }
}

//# StoreLanes
template <Space S, bool kAligned, typename T, int N>
GRAFT_INLINE void StoreLanes(T* p, Vec<T, N> v, i64 first, i64 end) {
  if constexpr (kIsBool<T>) {
    StoreLanes<S, kAligned>((u8*)p, BoolsToBytes(v), first, end);
#if GRAFT_AVX2
  } else if constexpr (kHasMaskedMove<T, N>) {
    constexpr int kBytes = sizeof(v);
    const auto mask = MoveMask<T, N>(ClampLane(first, N), ClampLane(end, N));
#if GRAFT_AVX512
    auto x = Raw<char, kBytes>(v.raw);
    auto* q = (MovedThrough<decltype(x)>*)p;
    if constexpr (kBytes == 16) __builtin_ia32_storedquqi128_mask(q, x, mask);
    if constexpr (kBytes == 32) __builtin_ia32_storedquqi256_mask(q, x, mask);
    if constexpr (kBytes == 64) __builtin_ia32_storedquqi512_mask(q, x, mask);
#else
    auto x = Raw<f32, kBytes / 4>(v.raw);
    auto* q = (decltype(x)*)p;
    if constexpr (kBytes == 16) __builtin_ia32_maskstoreps(q, mask, x);
    if constexpr (kBytes == 32) __builtin_ia32_maskstoreps256(q, mask, x);
#endif
#endif
  } else {
    for (int l = ClampLane(first, N); l < ClampLane(end, N); ++l) {
      p[l] = T{v.raw[l]};
    }
  }
}

//# StoreStreaming
#if GRAFT_AVX2
template <typename V>
GRAFT_INLINE void WriteAroundCache(V* aligned, V x) {
  asm("vmovntps %1, %0" : "=m"(*aligned) : "v"(x));
}
// The processor joins the pieces into whole lines.
template <typename V, int... kPieces>
GRAFT_INLINE void WritePiecesAroundCache(LaneList<int, kPieces...>,
                                         Raw<u64, 2>* aligned, V x) {
  (WriteAroundCache(aligned + kPieces,
                    Raw<u64, 2>{x[2 * kPieces], x[2 * kPieces + 1]}),
   ...);
}
#endif

template <Space S, bool kAligned, typename T, int N>
GRAFT_INLINE void StoreStreaming(T* p, Vec<T, N> x) {
#if GRAFT_AVX2
  constexpr int kBytes = N * sizeof(T);
  if constexpr (kIsBool<T>) {
    return StoreStreaming<S, kAligned>((u8*)p, BoolsToBytes(x));
  } else if constexpr (kBytes >= 16 && kFits<T, N>) {
    if (u64(p) % kBytes == 0) return WriteAroundCache((Raw<T, N>*)p, x.raw);
    if (u64(p) % 16 == 0) {
      return WritePiecesAroundCache(AllLanes<kBytes / 16>{}, (Raw<u64, 2>*)p,
                                    Raw<u64, kBytes / 8>(x.raw));
    }
  }
#endif
  StoreVector<S, kAligned>(p, x);
}

//# FinishStreaming
GRAFT_INLINE void FinishStreaming() {
#if GRAFT_AVX2
  asm volatile("sfence" ::: "memory");
#endif
}

//# Stops
// Not an atomic load, around which compilers would reload other memory too.
inline bool Stops(const volatile u32* stop) {
  return __builtin_expect(*stop != 0, false);
}

//# Fail
__attribute__((cold)) inline void Fail(u32* error, u32 code) {
  u32 seen = __atomic_load_n(error, __ATOMIC_RELAXED);
  while (code < seen &&
         !__atomic_compare_exchange_n(error, &seen, code, true,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}
