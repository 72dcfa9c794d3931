#!/usr/bin/env python3
"""Prints rewrite/lowerings/elements/polynomials.h, before clang-format. Needs mpmath."""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.dps = 50

HEAD = """\
// Chebyshev approximations for the formulas of real functions, written by
// tools/fit_polynomials.py.

#ifndef GRAFT_REWRITE_LOWERINGS_ELEMENTS_POLYNOMIALS_H_
#define GRAFT_REWRITE_LOWERINGS_ELEMENTS_POLYNOMIALS_H_

#include "graft/rewrite/lowerings/elements/formulas.h"

namespace graft::formulas {
"""
TAIL = """\
}  // namespace graft::formulas

#endif  // GRAFT_REWRITE_LOWERINGS_ELEMENTS_POLYNOMIALS_H_"""


@dataclass
class Fit:
    name: str
    comment: str
    function: Callable[[mp.mpf], mp.mpf]
    low: float
    high: float
    centre: float = 0
    # The error that counts is relative to this size.
    scale: float = 1
    # Where the range ends for f32, if that is sooner.
    f32_high: float | None = None


def unfold(t: mp.mpf, middle: int) -> mp.mpf:
    """The x for which t = (x - middle) / (x + middle)."""
    return middle * (1 + t) / (1 - t)


def erfc(t: mp.mpf) -> mp.mpf:
    x = unfold(t, 3)
    return ((1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1) * (x + 3) / x


def erf_inv(w: mp.mpf) -> mp.mpf:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x - 0.875


def lgamma(t: mp.mpf) -> mp.mpf:
    z = unfold(t, 2)
    return mp.loggamma(z) / ((z - 1) * (z - 2))


def lgamma_tail(u: mp.mpf) -> mp.mpf:
    z = 1 / mp.sqrt(u)
    return z * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2)


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)


def digamma(t: mp.mpf) -> mp.mpf:
    z = unfold(t, 2)
    return mp.digamma(z) / (z - DIGAMMA_ROOT)


def digamma_tail(u: mp.mpf) -> mp.mpf:
    z = 1 / mp.sqrt(u)
    return (mp.log(z) - 1 / (2 * z) - mp.digamma(z)) / u


def cotangent(u: mp.mpf) -> mp.mpf:
    x = mp.sqrt(u)
    return mp.cospi(x) / mp.sincpi(x) / (1 - 4 * u)


def i1e(x: mp.mpf) -> mp.mpf:
    return mp.besseli(1, x) * mp.exp(-x)


def bessel(t: mp.mpf) -> mp.mpf:
    x = unfold(t, 4)
    return i1e(x) * (1 + x) / x


FITS = [
    Fit("Sinh", "(sinh(x) - x) / x^3, of x^2 in [0, 1].", lambda u: (mp.sinh(u**0.5) / u**0.5 - 1) / u, 0, 1),
    Fit("SincPi", "sin(pi x) / (pi x), of x^2 in [0, 1/4].", lambda u: mp.sincpi(u**0.5), 0, 0.25),
    Fit("CotPi", "pi x cot(pi x) / (1 - 4x^2), of x^2 in [0, 1/4].", cotangent, 0, 0.25),
    Fit(
        "Erfc",
        "((1 + 2x) exp(x^2) erfc(x) - 1) (x + 3) / x, of (x - 3) / (x + 3), for x in [0, 28].",
        erfc,
        -1,
        25 / 31,
        f32_high=0.55,
    ),
    Fit("ErfInv", "erf_inv(x) / x - 7/8, of w = -log(1 - x^2) in [0, 6.25].", erf_inv, 0, 6.25, 3.125),
    Fit("ErfInvTail", "The same, of sqrt(w), from 2.5 up.", lambda s: erf_inv(s * s), 2.5, 6.01, 4, 2, f32_high=4),
    Fit(
        "Lgamma", "lgamma(z) / ((z - 1)(z - 2)), of (z - 2) / (z + 2), for z in [1, 4].", lgamma, -1 / 3, 1 / 3, 0, 0.5
    ),
    Fit(
        "LgammaTail",
        "z times the error of Stirling's formula, of 1 / z^2, from z = 4 up.",
        lgamma_tail,
        0,
        1 / 16,
        0,
        4,
    ),
    Fit(
        "Digamma", "digamma(z) / (z - its root), of (z - 2) / (z + 2), for z in [1, 4].", digamma, -1 / 3, 1 / 3, 0, 0.5
    ),
    Fit(
        "DigammaTail", "z^2 (log(z) - 1 / 2z - digamma(z)), of 1 / z^2, from z = 4 up.", digamma_tail, 0, 1 / 16, 0, 16
    ),
    Fit("BesselI1e", "i1e(x) (1 + x) / x, of (x - 4) / (x + 4), for x in [0, 8].", bessel, -1, 1 / 3, -0.25, 0.25),
    Fit(
        "BesselI1eTail",
        "i1e(x) sqrt(x), of 1 / x, from x = 8 up.",
        lambda r: i1e(1 / r) / r**0.5,
        0,
        1 / 8,
        1 / 16,
        0.25,
    ),
]


def shortest_polynomial(fit: Fit, high: float, tolerance: float) -> list[float]:
    """Cuts a long Chebyshev series where the rest is within the tolerance. The highest power comes first."""
    count = 64
    half, middle = (mp.mpf(high) - fit.low) / 2, (mp.mpf(high) + fit.low) / 2
    angles = [mp.pi * (i + 0.5) / count for i in range(count)]
    values = [fit.function(middle + half * mp.cos(angle)) for angle in angles]
    series = [2 * mp.fdot(values, [mp.cos(k * angle) for angle in angles]) / count for k in range(count)]
    series[0] /= 2
    terms = next(n for n in range(1, count) if mp.fsum(series[n:], absolute=True) < tolerance * fit.scale)

    def cut_series(x: mp.mpf) -> mp.mpf:
        return mp.fsum(series[k] * mp.chebyt(k, (x + fit.centre - middle) / half) for k in range(terms))

    return [float(c) for c in mp.chebyfit(cut_series, [fit.low - fit.centre, high - fit.centre], terms)]


def main() -> None:
    print(HEAD)
    for fit in FITS:
        single = ", ".join(f"{c:.9g}" for c in shortest_polynomial(fit, fit.f32_high or fit.high, 2**-24.5))
        double = ", ".join(map(repr, shortest_polynomial(fit, fit.high, 2**-54)))
        print(f"// {fit.comment}")
        print(f"inline constexpr double k{fit.name}F32[] = {{{single}}};")
        print(f"inline constexpr double k{fit.name}F64[] = {{{double}}};")
        print(f"inline constexpr Polynomial k{fit.name} = {{{fit.centre}, k{fit.name}F32, k{fit.name}F64}};\n")
    print(TAIL)


if __name__ == "__main__":
    main()
