// The elementary functions that SLEEF computes. Its finz and cinz variants give
// the same bits at every width, with and without FMA. compiler.cc links the
// library to a source that holds "Sleef_".

//# GRAFT_SLEEF
// Declares the entry for one register, as an overload of `Name`.
#define GRAFT_SLEEF_ENTRY(T, N, Name, symbol, parameters) \
  Raw<T, N> Name parameters(T, N) asm("Sleef_" symbol) __attribute__((const));
#define GRAFT_ONE_OPERAND(T, N) (Raw<T, N>)
#define GRAFT_TWO_OPERANDS(T, N) (Raw<T, N>, Raw<T, N>)
#define GRAFT_SLEEF_WIDTH(singles, doubles, isa, Name, name, parameters) \
  GRAFT_SLEEF_ENTRY(f32, singles, Name, name "f" #singles "_u10" isa,    \
                    parameters)                                          \
  GRAFT_SLEEF_ENTRY(f64, doubles, Name, name "d" #doubles "_u10" isa,    \
                    parameters)

#if GRAFT_AVX512
#define GRAFT_SLEEF(Name, name, parameters)                          \
  GRAFT_SLEEF_WIDTH(4, 2, "avx2128", Name, "finz_" name, parameters) \
  GRAFT_SLEEF_WIDTH(8, 4, "avx2", Name, "finz_" name, parameters)    \
  GRAFT_SLEEF_WIDTH(16, 8, "avx512f", Name, "finz_" name, parameters)
#elif GRAFT_AVX2
#define GRAFT_SLEEF(Name, name, parameters)                          \
  GRAFT_SLEEF_WIDTH(4, 2, "avx2128", Name, "finz_" name, parameters) \
  GRAFT_SLEEF_WIDTH(8, 4, "avx2", Name, "finz_" name, parameters)
#elif defined(__aarch64__)
#define GRAFT_SLEEF(Name, name, parameters) \
  GRAFT_SLEEF_WIDTH(4, 2, "advsimd", Name, "finz_" name, parameters)
#else
#define GRAFT_SLEEF(Name, name, parameters) \
  GRAFT_SLEEF_WIDTH(4, 2, "sse2", Name, "cinz_" name, parameters)
#endif

//# Atan2
GRAFT_SLEEF(SleefAtan2, "atan2", GRAFT_TWO_OPERANDS)
GRAFT_BINARY(Atan2, SleefAtan2)

//# Cbrt
GRAFT_SLEEF(SleefCbrt, "cbrt", GRAFT_ONE_OPERAND)
GRAFT_UNARY(Cbrt, SleefCbrt)

//# SleefCos
GRAFT_SLEEF(SleefCos, "cos", GRAFT_ONE_OPERAND)

//# SleefErf
GRAFT_SLEEF(SleefErf, "erf", GRAFT_ONE_OPERAND)

//# Power
GRAFT_SLEEF(SleefPow, "pow", GRAFT_TWO_OPERANDS)
template <typename V>
GRAFT_INLINE V MendedPow(V a, V b) {
  V result = SleefPow(a, b);
  // SLEEF 3.5 overflows slightly early on doubles.
  if constexpr (!kIsSingle<V>) {
    if (AllBelow(Magnitude(result), GRAFT_ALL(kInfinity))) return result;
    for (u32 l = 0; l < sizeof(V) / sizeof(a[0]); ++l) {
      if (__builtin_isinf(result[l])) result[l] = __builtin_pow(a[l], b[l]);
    }
  }
  return result;
}
GRAFT_BINARY(Power, MendedPow)

//# SleefSin
GRAFT_SLEEF(SleefSin, "sin", GRAFT_ONE_OPERAND)

//# Tan
GRAFT_SLEEF(SleefTan, "tan", GRAFT_ONE_OPERAND)
// SLEEF 3.5 loses the last bit of a subnormal.
template <typename V>
GRAFT_INLINE V MendedTan(V x) {
  return Magnitude(x) < GRAFT_ALL(0x1p-60) ? x : SleefTan(x);
}
GRAFT_UNARY(Tan, MendedTan)
