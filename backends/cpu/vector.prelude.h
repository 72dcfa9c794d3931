#define GRAFT_INLINE inline __attribute__((always_inline))
