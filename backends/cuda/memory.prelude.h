// Loads and stores. Private arrays go element by element, so that with constant
// indices they stay in registers. All else moves in words of up to 16 bytes.

//# Word WordsOf
template <int kBytes>
struct Word {
  using Type = typename Integers<kBytes>::Unsigned;
};
template <>
struct Word<16> {
  using Type = uint4;
};
template <typename X>
struct WordsOf {
  using Type = typename Word<(sizeof(X) < 16 ? sizeof(X) : 16)>::Type;
  static constexpr int kCount = sizeof(X) / sizeof(Type);
  Type words[kCount];
};

//# Load
// X is an element, or a vector that is aligned to its words.
template <Space S, typename X>
GRAFT_INLINE X Load(const X* p) {
  if constexpr (S == kLocal) {
    return *p;
  } else {
    using Words = WordsOf<X>;
    const auto* from = reinterpret_cast<const typename Words::Type*>(p);
    Words x;
    GRAFT_UNROLL
    for (int i = 0; i < Words::kCount; ++i) x.words[i] = ReadWord<S>(from + i);
    return BitCast<X>(x);
  }
}

//# Store
template <Space S, bool kStreaming = false, typename X>
GRAFT_INLINE void Store(X* p, X value) {
  if constexpr (S == kLocal) {
    *p = value;
  } else {
    using Words = WordsOf<X>;
    auto* to = reinterpret_cast<typename Words::Type*>(p);
    const Words x = BitCast<Words>(value);
    GRAFT_UNROLL
    for (int i = 0; i < Words::kCount; ++i) {
      if constexpr (kStreaming && S == kGlobal) {
        WriteWordStreaming(to + i, x.words[i]);
      } else {
        WriteWord<S>(to + i, x.words[i]);
      }
    }
  }
}

//# LoadVector
template <Space S, int N, bool kAligned, typename T>
GRAFT_INLINE Vec<T, N> LoadVector(const T* p) {
  if constexpr (kAligned && S != kLocal) {
    return Load<S>(reinterpret_cast<const Vec<T, N>*>(p));
  } else {
    return Generate<T, N>([=](int l) { return Load<S>(p + l); });
  }
}

//# StoreVector
template <Space S, bool kAligned, bool kStreaming = false, typename T, int N>
GRAFT_INLINE void StoreVector(T* p, Vec<T, N> v) {
  if constexpr (kAligned && S != kLocal) {
    Store<S, kStreaming>(reinterpret_cast<Vec<T, N>*>(p), v);
  } else {
    GRAFT_UNROLL
    for (int l = 0; l < N; ++l) Store<S>(p + l, v.lanes[l]);
  }
}

//# StoreStreaming
template <Space S, bool kAligned, typename T, int N>
GRAFT_INLINE void StoreStreaming(T* p, Vec<T, N> v) {
  StoreVector<S, kAligned, true>(p, v);
}

//# FinishStreaming
GRAFT_INLINE void FinishStreaming() {}

//# LoadLanes
template <Space S, int N, bool kAligned, typename T>
GRAFT_INLINE Vec<T, N> LoadLanes(const T* p, i64 first, i64 end) {
  if constexpr (kAligned && S != kLocal) {
    if (first <= 0 && end >= N) return LoadVector<S, N, true>(p);
  }
  return Generate<T, N>(
      [=](int l) { return first <= l && l < end ? Load<S>(p + l) : T{}; });
}

//# StoreLanes
template <Space S, bool kAligned, typename T, int N>
GRAFT_INLINE void StoreLanes(T* p, Vec<T, N> v, i64 first, i64 end) {
  if constexpr (kAligned && S != kLocal) {
    if (first <= 0 && end >= N) return StoreVector<S, true>(p, v);
  }
  GRAFT_UNROLL
  for (int l = 0; l < N; ++l) {
    if (first <= l && l < end) Store<S>(p + l, v.lanes[l]);
  }
}
