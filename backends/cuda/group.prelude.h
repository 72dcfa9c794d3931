// What a group of threads does together.

//# Stops
// Looks at the flag in one of kPeriod calls, and in each call once it is set.
// kVoters neighbours, which are a whole block or part of a warp, call this
// together, and get one answer.
template <int kVoters, int kBlock, u32 kPeriod>
GRAFT_INLINE bool Stops(const volatile u32* stop, u32& countdown) {
  if (__builtin_expect(--countdown != 0, true)) return false;
  bool stops = ThreadId() % kVoters == 0 && ReadHostWord(stop) != 0;
  if constexpr (kVoters > 1 && kVoters == kBlock) {
    stops = BarrierOr(stops);
  } else if constexpr (kVoters > 1) {
    const int first = ThreadId() & 31 & -kVoters;
    stops = WordOfLane(~0u >> (32 - kVoters) << first, stops, first);
  }
  countdown = stops ? 1 : kPeriod;
  return stops;
}

//# GroupReduce
// A scalar or a vector, in the 32-bit words that threads exchange.
template <typename X>
struct Parcel {
  static constexpr int kCount = (sizeof(X) + 3) / 4;
  GRAFT_INLINE explicit Parcel(X x) {
    if constexpr (sizeof(X) < 4) {
      words.lanes[0] = BitCast<Unsigned<X>>(x);
    } else {
      words = BitCast<Vec<u32, kCount>>(x);
    }
  }
  GRAFT_INLINE X Open() const {
    if constexpr (sizeof(X) < 4) {
      return BitCast<X>(Unsigned<X>(words.lanes[0]));
    } else {
      return BitCast<X>(words);
    }
  }
  Vec<u32, kCount> words;
};

// Replaces each word w of x by f(w).
template <typename X, typename F>
GRAFT_INLINE X MapWords(X x, F f) {
  Parcel<X> parcel(x);
  GRAFT_UNROLL
  for (int i = 0; i < Parcel<X>::kCount; ++i) {
    parcel.words.lanes[i] = f(parcel.words.lanes[i]);
  }
  return parcel.Open();
}

template <typename X>
GRAFT_INLINE X ValueOfLane(u32 mask, X x, int lane) {
  return MapWords(x, [=](u32 word) { return WordOfLane(mask, word, lane); });
}

// The first lane of a group combines in order, and the others take its result:
// their own could differ, as a combiner need not commute in every bit.
template <int G, typename F, typename... X>
GRAFT_INLINE void ReduceLanes(u32 mask, F combine, X&... x) {
  const int lane = ThreadId() & 31;
  GRAFT_UNROLL
  for (int distance = 1; distance < G; distance *= 2) {
    combine(x..., ValueOfLane(mask, x, lane ^ distance)...);
  }
  ((x = ValueOfLane(mask, x, lane & -G)), ...);
}

// Gives lane l of each warp the values of warp l % kWarps.
template <int kWarps, typename... X>
GRAFT_INLINE void GatherWarps(u32* slots, X&... x) {
  const int lane = ThreadId() & 31;
  if (lane == 0) {
    int slot = (ThreadId() >> 5) - kWarps;
    const auto put = [&](u32 word) {
      Store<kShared>(slots + (slot += kWarps), word);
      return word;
    };
    (MapWords(x, put), ...);
  }
  Barrier();
  int slot = (lane & (kWarps - 1)) - kWarps;
  const auto get = [&](u32) { return Load<kShared>(slots + (slot += kWarps)); };
  ((x = MapWords(x, get)), ...);
  Barrier();  // Before a later call overwrites the slots.
}

template <int G, typename F, typename... X>
GRAFT_INLINE void GroupReduce(F combine, X&... x) {
  if constexpr (G > 32) {
    GRAFT_SHARED(u32, slots, (G / 32 * (Parcel<X>::kCount + ...)));
    ReduceLanes<32>(~0u, combine, x...);
    GatherWarps<G / 32>(slots, x...);
    ReduceLanes<G / 32>(~0u, combine, x...);
  } else if constexpr (G == 32) {
    ReduceLanes<32>(~0u, combine, x...);
  } else if constexpr (G > 1) {
    ReduceLanes<G>(((1u << G) - 1) << (ThreadId() & 31 & -G), combine, x...);
  }
}
