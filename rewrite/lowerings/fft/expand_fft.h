// The expansion of fft.

#ifndef GRAFT_REWRITE_LOWERINGS_FFT_EXPAND_FFT_H_
#define GRAFT_REWRITE_LOWERINGS_FFT_EXPAND_FFT_H_

#include "graft/rewrite/engine/rule.h"

namespace graft {

// Stockham's algorithm, and Bluestein's for lengths with a large prime factor.
Replacement ExpandFft(const Match& match, Builder& builder);

}  // namespace graft

#endif  // GRAFT_REWRITE_LOWERINGS_FFT_EXPAND_FFT_H_
