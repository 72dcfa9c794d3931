// The elementary functions that are faster inline than in SLEEF. The
// polynomials are near-minimax fits, on the intervals that their comments give.

//# kLn2High kLn2Low
// The high part is short, so that its products with exponents are exact.
template <typename V>
constexpr f64 kLn2High = kIsSingle<V> ? 0x1.62e4p-1 : 0x1.62e42fefa2p-1;
template <typename V>
constexpr f64 kLn2Low = kIsSingle<V> ? 0x1.7f7d1cp-20 : 0x1.9ef35793c7673p-41;

//# kRounder
// Adding this rounds to an integer, and leaves it in the sum's low bits.
template <typename V>
constexpr f64 kRounder = 3ll << (kMantissaBits<V> - 1);

//# Scale
// x * 2^n, rounded once, for a whole n of at most twice the exponent's range.
template <typename V>
GRAFT_INLINE V Scale(V x, V n) {
#if GRAFT_AVX512
  GRAFT_FLOAT_ASM("vscalef", "%2, %1, %0", "=v"(x) : "v"(x), "v"(n));
  return x;
#else
  const auto both = IntegersLike<V>(n + GRAFT_ALL(kRounder<V> + 2 * kBias<V>));
  const auto half = both >> 1;
  return x * V(half << kMantissaBits<V>) * V((both - half) << kMantissaBits<V>);
#endif
}

//# Reduced ReduceByLn2
// x = n ln(2) + r, where n is whole and |r| <= ln(2) / 2.
template <typename V>
struct Reduced {
  V n, r;
  V power;  // 2^n, where that is normal.
};
template <typename V>
GRAFT_INLINE Reduced<V> ReduceByLn2(V x) {
  const V rounder = GRAFT_ALL(kRounder<V> + kBias<V>);
  const V rounded = Fma(x, GRAFT_ALL(1.4426950408889634), rounder);
  const V n = rounded - rounder;
  const V high = Fma(n, GRAFT_ALL(-kLn2High<V>), x);
  return {n, Fma(n, GRAFT_ALL(-kLn2Low<V>), high),
          V(IntegersLike<V>(rounded) << kMantissaBits<V>)};
}

//# ExpTail
// (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2.
template <typename V>
GRAFT_INLINE V ExpTail(V r) {
  if constexpr (kIsSingle<V>) {
    return Polynomial(r, 0.0013870646f, 0.008366259f, 0.041667435f, 0.16666546f,
                      0.49999997f);
  } else {
    return Polynomial(r, 2.091479665457699e-09, 2.5105246725855422e-08,
                      2.755727335284493e-07, 2.7557255328775363e-06,
                      2.4801587325811654e-05, 0.00019841269874876956,
                      0.0013888888888883653, 0.008333333333326119,
                      0.04166666666666667, 0.1666666666666667, 0.5);
  }
}

//# ExpInRange kExpLimit
// Twice the exponent's range. There Scale gives infinity, or zero without the
// slow path of subnormals.
template <typename V>
constexpr f64 kExpLimit = kIsSingle<V> ? 176 : 1418;
template <typename V>
GRAFT_INLINE V ExpInRange(V x) {
  const Reduced<V> p = ReduceByLn2(x);
  const V one = GRAFT_ALL(1);
  return Scale(Fma(Fma(ExpTail(p.r), p.r, one), p.r, one), p.n);
}

//# Exp
template <typename V>
GRAFT_INLINE V InlineExp(V x) {
  const V limit = GRAFT_ALL(kExpLimit<V>);
  return ExpInRange(Lesser(limit, Greater(-limit, x)));
}
GRAFT_UNARY(Exp, InlineExp)

//# Expm1
template <typename V>
GRAFT_INLINE V InlineExpm1(V x) {
  const V limit = GRAFT_ALL(kIsSingle<V> ? 89 : 710);
  const Reduced<V> p = ReduceByLn2(Lesser(limit, Greater(GRAFT_ALL(-40), x)));
  const V near_zero = Fma(ExpTail(p.r), p.r * p.r, p.r);
  // Works on halves, since 2^n overflows a little before the result does.
  using I = IntegersLike<V>;
  const V half_power = V(I(p.power) - (I(GRAFT_ALL(2)) - I(GRAFT_ALL(1))));
  const V half = Fma(half_power, near_zero, half_power - GRAFT_ALL(0.5));
  return Magnitude(x) < GRAFT_ALL(0x1p-60) ? x : half + half;
}
GRAFT_UNARY(Expm1, InlineExpm1)

//# Tanh
#if GRAFT_AVX512
// A column for each quarter of a binade of 1 + x, from x = 1 to 15 and then
// from 0 to 1. It holds a centre, and a polynomial in the distance from that
// centre.
alignas(64) constexpr f32 kTanhPieces[8][16] = {
    {1.2347412, 1.7288818, 2.243164, 2.7305908, 3.5454102, 4.534424, 5.529785,
     6.4924316, 7.9711914, 0, 0, 0, 0, 0.37469482, 0.6138916, 0.8656616},
    {0.015126355, 0.0021224138, -0.00070751045, -0.00054615445, -0.00015709153,
     -2.2527389e-05, -3.053152e-06, -4.4598926e-07, -2.3436284e-08, 0, 0, 0,
     -0.03697752, -0.06927898, -0.025616385, 0.012935059},
    {-0.021064945, 0.0032173651, 0.0040071695, 0.0019778444, 0.00044694924,
     6.356149e-05, 8.705678e-06, 1.2639646e-06, 7.479145e-08, 0, 0, 0,
     0.14308453, 0.019077223, -0.05236397, -0.05954494},
    {-0.011034442, -0.023881298, -0.012460655, -0.005288763, -0.0010913092,
     -0.00015278014, -2.0921441e-05, -3.0452488e-06, -1.580166e-07, 0, 0, 0,
     -0.0011837644, 0.16808602, 0.14089268, 0.06355776},
    {0.10904664, 0.06493047, 0.027426537, 0.010949543, 0.0022042086,
     0.00030664587, 4.1922984e-05, 6.116404e-06, 3.122287e-07, 0, 0, 0,
     -0.3332702, -0.17880511, -0.024037587, 0.07948802},
    {-0.24284683, -0.111189805, -0.04306876, -0.016708056, -0.0033200325,
     -0.00046061544, -6.2941144e-05, -9.18088e-06, -4.769522e-07, 0, 0, 0,
     -1.0972726e-06, -0.31217355, -0.38331828, -0.3573919},
    {0.28774986, 0.11842232, 0.04404992, 0.016850647, 0.003325358,
     0.00046069792, 6.294205e-05, 9.179173e-06, 4.775429e-07, 0, 0, 0, 1,
     0.87177056, 0.7009434, 0.5111708},
    {0.8439491, 0.93892366, 0.977727, 0.9915389, 0.99833596, 0.9997696,
     0.9999685, 0.9999954, 0.99999976, 1, 1, 1, 0, 0.35809138, 0.5468607,
     0.6991632},
};
template <typename V>
GRAFT_INLINE V PiecewiseTanh(V x) {
  const auto column = IntegersLike<V>(x + 1) >> 21;
  const auto look_up = [&](int row) __attribute__((always_inline)) {
    V entry;
    asm("vpermps %2, %g1, %g0"
        : "=v"(entry)
        : "v"(column), "v"(*(const Raw<Element<V>, 16>*)kTanhPieces[row]));
    return entry;
  };
  const V distance = x - look_up(0);
  V sum = look_up(1);
  GRAFT_UNROLL
  for (int row = 2; row < 8; ++row) sum = Fma(sum, distance, look_up(row));
  return sum;
}
#endif
template <typename V>
GRAFT_INLINE V InlineTanh(V x) {
#if GRAFT_AVX512
  if constexpr (kIsSingle<V>) {
    return TimesSignOf(PiecewiseTanh(Lesser(GRAFT_ALL(10), Magnitude(x))), x);
  }
#endif
  const V size = Lesser(GRAFT_ALL(20), Magnitude(x));
  const Reduced<V> p = ReduceByLn2(size + size);
  const V near_zero = Fma(ExpTail(p.r), p.r * p.r, p.r);
  const V expm1 = Fma(p.power, near_zero, p.power - 1);
  return TimesSignOf(expm1 / (expm1 + 2), x);
}
GRAFT_UNARY(Tanh, InlineTanh)

//# Logistic
template <typename V>
GRAFT_INLINE V InlineLogistic(V x) {
  const V small = ExpInRange(Greater(GRAFT_ALL(-kExpLimit<V>), -Magnitude(x)));
  return (x < 0 ? small : GRAFT_ALL(1)) / (small + 1);
}
GRAFT_UNARY(Logistic, InlineLogistic)

//# Split SplitExponent LogOfParts
// x = mantissa * 2^exponent, with a mantissa in [0.75, 1.5). For other than a
// positive, finite x, the exponent is its logarithm.
template <typename V>
struct Split {
  V mantissa, exponent;
};
template <typename V>
GRAFT_INLINE Split<V> SplitExponent(V x) {
#if GRAFT_AVX512
  V mantissa, exponent, borrowed;
  GRAFT_FLOAT_ASM("vgetmant", "$15, %1, %0", "=v"(mantissa) : "v"(x));
  GRAFT_FLOAT_ASM("vgetexp", "%1, %0", "=v"(exponent) : "v"(x));
  GRAFT_FLOAT_ASM("vgetexp", "%1, %0", "=v"(borrowed) : "v"(mantissa));
  return {mantissa, exponent - borrowed};
#else
  using I = IntegersLike<V>;
  constexpr int kShift = kMantissaBits<V>;
  const V rounder = GRAFT_ALL(kRounder<V>);
  const I tiny = x < GRAFT_ALL(kIsSingle<V> ? 0x1p-126 : 0x1p-1022);
  const I bits = I(tiny ? x * GRAFT_ALL(0x1p60) : x);
  const I whole = (bits - I(GRAFT_ALL(0.75))) >> kShift;
  V exponent = V(I(rounder) + whole - (tiny & 60)) - rounder;
  exponent = x < GRAFT_ALL(kInfinity) ? exponent : x;
  exponent = x == 0 ? GRAFT_ALL(-kInfinity) : V(I(exponent) | (x < 0));
  return {V(bits - (whole << kShift)), exponent};
#endif
}

// log((1 + f) * 2^exponent), for f in [-0.25, 0.5].
template <typename V>
GRAFT_INLINE V LogOfParts(V f, V exponent) {
  const V low = exponent * GRAFT_ALL(kLn2Low<V>);
  V tail;  // log(1 + f) - f, plus `low`.
  if constexpr (kIsSingle<V>) {
    tail = Fma(
        Polynomial(f, -0.045131817f, 0.10470465f, -0.13163681f, 0.14477932f,
                   -0.16646951f, 0.19990838f, -0.25000107f, 0.3333345f, -0.5f),
        f * f, low);
  } else {
    // log(1 + f) = 2 atanh(s) = 2s + s^3 series(s^2), and 2s = f - f s.
    const V s = f / (f + 2), z = s * s;
    const V series = Polynomial(z, 0.13604015707124079, 0.1321036048513262,
                                0.15388834677801916, 0.18181738454723026,
                                0.22222223037807243, 0.2857142856733919,
                                0.400000000000078, 0.6666666666666666);
    tail = Fma(Fma(series, z, -f), s, low);
  }
  return Fma(exponent, GRAFT_ALL(kLn2High<V>), f + tail);
}

//# Log
template <typename V>
GRAFT_INLINE V InlineLog(V x) {
  const Split<V> split = SplitExponent(x);
  return LogOfParts(split.mantissa - 1, split.exponent);
}
GRAFT_UNARY(Log, InlineLog)

//# Log1p
template <typename V>
GRAFT_INLINE V InlineLog1p(V x) {
  // Takes the exponent of 1 + x, but its mantissa from x, with no rounding.
  const Split<V> split = SplitExponent(x + 1);
  const V power = Scale(GRAFT_ALL(1), -split.exponent);
  const V f = Magnitude(split.exponent) < 60 ? Fma(x, power, power - 1)
                                             : split.mantissa - 1;
  return x == 0 ? x : LogOfParts(f, split.exponent);
}
GRAFT_UNARY(Log1p, InlineLog1p)

//# Rsqrt
template <typename V>
GRAFT_INLINE V InlineRsqrt(V x) {
#if GRAFT_AVX512
  if constexpr (kIsSingle<V>) {
    // A Newton step from 14 bits. At zero and infinity, those are the answer.
    V guess;
    asm("vrsqrt14ps %1, %0" : "=v"(guess) : "v"(x));
    const V error = Fma(-(x * guess), guess, GRAFT_ALL(1));
    return error == error ? Fma(guess * 0.5f, error, guess) : guess;
  }
#endif
  return 1 / SquareRoot(x);
}
GRAFT_UNARY(Rsqrt, InlineRsqrt)

//# Erf
template <typename V>
GRAFT_INLINE V InlineErf(V x) {
  if constexpr (kIsSingle<V>) {
    const V size = Lesser(GRAFT_ALL(4), Magnitude(x));
    // erf(x) / x - 1 on [0, 1], and log(1 - erf(x)) on [1, 4].
    const V excess =
        Polynomial(size * size, 7.806903e-05f, -0.0007997853f, 0.005187162f,
                   -0.026853347f, 0.11283579f, -0.37612626f, 0.12837917f);
    const V log_rest =
        Polynomial(size - 1, -0.0011569681f, 0.009046319f, -0.04104715f,
                   -0.8432181f, -2.63896f, -1.8496056f);
    return TimesSignOf(
        size < 1 ? Fma(excess, size, size) : 1 - ExpInRange(log_rest), x);
  } else {
    return SleefErf(x);
  }
}
GRAFT_UNARY(Erf, InlineErf)

//# SmallSine SmallCosine IsSmallAngle
// Both fits are for |r| <= 0.8.
template <typename V>
GRAFT_INLINE V SmallSine(V r) {
  const V z = r * r;
  return Fma(Polynomial(z, -0.0001950554f, 0.008332095f, -0.16666654f), z * r,
             r);
}
template <typename V>
GRAFT_INLINE V SmallCosine(V r) {
  return Polynomial(r * r, 2.441208e-05f, -0.001388713f, 0.04166664f, -0.5f,
                    1.0f);
}
// Such an angle reduces to itself. Scalar code waits for each step, and so
// gains by skipping them.
template <typename V>
GRAFT_INLINE bool IsSmallAngle(V size) {
  return sizeof(V) < kRegisterBytes && AllBelow(size, GRAFT_ALL(0.785f));
}

//# ShiftedSine kSineLimit
// sin(x + kQuarters * pi / 2), for an f32 in [0, kSineLimit). It needs FMA.
constexpr f32 kSineLimit = 0x1p17f;
template <int kQuarters, typename V>
GRAFT_INLINE V ShiftedSine(V x) {
  using I = IntegersLike<V>;
  const V rounder = GRAFT_ALL(kRounder<V> + kQuarters);
  const V rounded = Fma(x, GRAFT_ALL(0.63661977f), rounder);
  const V n = rounded - rounder;
  V r = Fma(n, GRAFT_ALL(-0x1.921fb6p+0f), x);
  r = Fma(n, GRAFT_ALL(0x1.777a5cp-25f), r);
  r = Fma(n, GRAFT_ALL(0x1.ee59dap-50f), r);
  const V sine = SmallSine(r), cosine = SmallCosine(r);
  return TimesSignOf(I(rounded) << 31 < 0 ? cosine : sine, V(I(rounded) << 30));
}

//# Sin
template <typename V>
GRAFT_INLINE V InlineSin(V x) {
  if constexpr (kIsSingle<V> && kHasFma) {
    const V size = Magnitude(x), limit = GRAFT_ALL(kSineLimit);
    if (IsSmallAngle(size)) return TimesSignOf(SmallSine(size), x);
    const V result = TimesSignOf(ShiftedSine<0>(size), x);
    if (__builtin_expect(AllBelow(size, limit), true)) return result;
    return size < limit ? result : SleefSin(x);
  } else {
    return SleefSin(x);
  }
}
GRAFT_UNARY(Sin, InlineSin)

//# Cos
template <typename V>
GRAFT_INLINE V InlineCos(V x) {
  if constexpr (kIsSingle<V> && kHasFma) {
    const V size = Magnitude(x), limit = GRAFT_ALL(kSineLimit);
    if (IsSmallAngle(size)) return SmallCosine(x);
    const V result = ShiftedSine<1>(size);
    if (__builtin_expect(AllBelow(size, limit), true)) return result;
    return size < limit ? result : SleefCos(x);
  } else {
    return SleefCos(x);
  }
}
GRAFT_UNARY(Cos, InlineCos)
