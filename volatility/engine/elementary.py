"""The logarithm and the exponential of a vector of doubles."""

import math

from volatility.engine import simd
from volatility.engine.compilation import inlined

_ROOT_TWO = math.sqrt(2)
_LOG_TWO = math.log(2)
_WHOLE = 1.5 * 2**52  # adding this rounds to a whole number
_LARGEST = 200.0  # so that products of a few results neither overflow nor become subnormal
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13))


@inlined
def logarithm(value: simd.Lanes) -> simd.Lanes:
    """By the series of atanh around the square root of 2; good to 1e-14."""
    fraction, exponent = simd.split(value)
    x = (fraction - _ROOT_TWO) / (fraction + _ROOT_TWO)
    y = x * x
    high = 2 / 9 + y * (2 / 11 + y * (2 / 13 + y * (2 / 15)))
    return (exponent + 0.5) * _LOG_TWO + x * (
        2 + y * (2 / 3 + y * (2 / 5 + y * (2 / 7 + y * high)))
    )


@inlined
def clip(value: simd.Lanes, limit: float) -> simd.Lanes:
    """The nearest number between -limit and limit."""
    return simd.if_positive(value - limit, limit, simd.if_positive(value + limit, value, -limit))


@inlined
def _four_terms(x: simd.Lanes, square: simd.Lanes, k: int) -> simd.Lanes:
    return (_TAYLOR[k] + x * _TAYLOR[k + 1]) + square * (_TAYLOR[k + 2] + x * _TAYLOR[k + 3])


@inlined
def exponential(value: simd.Lanes) -> simd.Lanes:
    """By Taylor's series around the nearest power of 2, for a value clipped to 200 either way."""
    value = clip(value, _LARGEST)
    exponent = (value * (1 / _LOG_TWO) + _WHOLE) - _WHOLE
    rest = value - exponent * _LOG_TWO
    square = rest * rest
    fourth = square * square  # by Estrin's scheme, since EGARCH waits for each result
    low = _four_terms(rest, square, 0) + fourth * _four_terms(rest, square, 4)
    high = _four_terms(rest, square, 8) + fourth * _TAYLOR[12]
    return (low + (fourth * fourth) * high) * simd.power_of_two(exponent)
