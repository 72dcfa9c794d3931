// One pass of a fast Fourier transform, as a loop of straight-line butterflies.

#ifndef GRAFT_REWRITE_LOWERINGS_FFT_FFT_STAGE_H_
#define GRAFT_REWRITE_LOWERINGS_FFT_FFT_STAGE_H_

#include <complex>
#include <cstdint>

#include "graft/ir/builder.h"

namespace graft {

// exp(2 pi i k / n), exact at quarter turns.
std::complex<double> RootOfUnity(int64_t k, int64_t n);

// Takes x of [outer, done, radix, left, inner] to [outer, radix, done, left,
// inner]: it transforms the axis `radix`, and multiplies by `twiddles`, of
// [radix, left], unless that is null.
Value FftStage(Value x, Value twiddles, int sign, Builder& b);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_FFT_FFT_STAGE_H_
