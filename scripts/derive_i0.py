#!/usr/bin/env python3
"""Prints src/include/nufft/i0_polynomials.hpp, derived at 60 digits with mpmath.

Each polynomial interpolates its function at Chebyshev nodes, at the least degree whose error is
under a sixteenth of a rounding error.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath

Number = Any  # mpmath has no type annotations.
mpmath.mp.dps = 60


def scaled_i0(x: Number) -> Number:
    return mpmath.besseli(0, x) * mpmath.exp(-x)


@dataclass
class Piece:
    name: str
    meaning: str
    function: Callable[[Number], Number]
    interval: tuple[float, float]
    sensitivity: float  # The most relative error in the result per unit of error here.


PIECES = [
    Piece(
        "i0_below_2",
        "(I0(x) - 1) / t, where t = x^2",
        lambda t: mpmath.hyper([1], [2, 2], t / 4) / 4,
        (0, 4),
        2,
    ),
    Piece("i0e_below_4", "I0(x) exp(-x), where t = x - 3", lambda t: scaled_i0(t + 3), (-1, 1), 5),
    Piece("i0e_below_8", "I0(x) exp(-x), where t = x - 6", lambda t: scaled_i0(t + 6), (-2, 2), 7),
    Piece(
        "i0e_from_8",
        "I0(x) exp(-x) sqrt(x), where t = 16 / x - 1",
        lambda t: scaled_i0(16 / (t + 1)) * mpmath.sqrt(16 / (t + 1)),
        (-1 + 2**-50, 1),
        2.5,
    ),
    Piece(
        "exp_remainder",
        "(exp(t) - 1 - t) / t^2, for t within log(2) / 2 of 0",
        lambda t: mpmath.hyp1f1(1, 3, t) / 2,
        (-0.35, 0.35),
        0.2,
    ),
]

PREAMBLE = """\
// Written by scripts/derive_i0.py.
#pragma once

#include <cmath>

#include "nufft/macros.hpp"

namespace nufft::detail {

/// Coefficients run from the highest power down.
template <typename Real, typename... Rest>
NUFFT_HOST_DEVICE Real horner(Real t, Real value, Rest... rest) {
  ((value = std::fma(value, t, rest)), ...);
  return value;
}

// clang-format off"""


def fit(piece: Piece, bits: int) -> list[float]:
    for terms in range(3, 40):
        coefficients, error = mpmath.chebyfit(piece.function, piece.interval, terms, error=True)
        if error * piece.sensitivity < 2.0 ** -(bits + 4):
            return [float(coefficient) for coefficient in coefficients]
    raise ValueError(f"no polynomial fits {piece.name}")


def literal(value: float, real: str) -> str:
    if real == "double":
        return f"{value:.16e}"
    return f"{struct.unpack('f', struct.pack('f', value))[0]:.8e}F"


def main() -> None:
    print(PREAMBLE)
    for piece in PIECES:
        print(f"\n/// {piece.meaning}.")
        for real, bits, per_line in (("float", 24, 5), ("double", 53, 3)):
            words = [literal(value, real) for value in fit(piece, bits)]
            lines = [", ".join(words[at : at + per_line]) for at in range(0, len(words), per_line)]
            print(f"NUFFT_HOST_DEVICE {real} {piece.name}({real} t) {{")
            print("  return horner(t,\n      " + ",\n      ".join(lines) + ");\n}")
    print("\n// clang-format on\n\n}  // namespace nufft::detail")


if __name__ == "__main__":
    main()
