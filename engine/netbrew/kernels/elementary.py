"""exp and log of vectors, to within a few units in the last place."""

import math

from netbrew.jit import helper
from netbrew.jit.simd import Vector, absolute, bits_of, floats, fma, from_bits, integers, select

# ln 2 in two parts, of which the first times any exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH
_LOG2_E = math.log2(math.e)
_ROUNDER = 1.5 * 2**23  # adding this leaves a float no bits for a fraction
_SQRT_HALF_BITS = 0x3F3504F3


@helper
def _series(r: Vector) -> Vector:
    """(exp(r) - 1) / r, for r within half of ln 2."""
    series = fma(fma(fma(fma(r, 1 / 5040, 1 / 720), r, 1 / 120), r, 1 / 24), r, 1 / 6)
    return fma(fma(series, r, 0.5), r, 1)


@helper
def exp(x: Vector) -> Vector:
    """2**n * exp(r), where r is small enough for a short Taylor series."""
    x = select(x < -104, -104, select(x > 89, 89, x))
    whole = fma(x, _LOG2_E, _ROUNDER)
    n = bits_of(whole) - bits_of(floats(_ROUNDER))
    whole -= _ROUNDER
    r = fma(whole, -_LN2_LOW, fma(whole, -_LN2_HIGH, x))
    series = fma(_series(r), r, 1)
    half = integers(floats(n) * 0.5)  # in two steps, as 2**n itself may be out of range
    return series * from_bits((half + 127) << 23) * from_bits((n - half + 127) << 23)


@helper
def log(x: Vector) -> Vector:
    """n * ln 2 + 2 * atanh((m - 1) / (m + 1)), where x = m * 2**n and m is near 1."""
    moved = bits_of(x) + (0x3F800000 - _SQRT_HALF_BITS)
    n = floats((moved >> 23) - 127)
    m = from_bits((moved & 0x7FFFFF) + _SQRT_HALF_BITS)
    t = (m - 1) / (m + 1)
    square = t * t
    series = fma(fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2)
    result = fma(n, _LN2_HIGH, fma(n, _LN2_LOW, series * t))
    result = select(x < math.inf, result, x)
    return select(x > 0, result, select(x == 0, -math.inf, floats(math.nan)))


@helper
def expm1(x: Vector) -> Vector:
    return select(absolute(x) < _LN2_HIGH / 2, _series(x) * x, exp(x) - 1)


@helper
def log1p(x: Vector) -> Vector:
    """The quotient undoes the rounding of 1 + x."""
    rounded = 1 + x
    return select(rounded == 1, x, log(rounded) * (x / (rounded - 1)))
