"""Exact derivatives of small formulas in two variables, x and y.

A jet is a value followed by its derivatives by x, y, xx, xy and yy: six numbers or six vectors.
"""

import math
from typing import Any

from volatility.engine.compilation import inlined, inner

Jet = Any


@inlined
def plus(a: Jet, factor: Any, b: Jet) -> Jet:
    """a + factor * b."""
    return (
        a[0] + factor * b[0],
        a[1] + factor * b[1],
        a[2] + factor * b[2],
        a[3] + factor * b[3],
        a[4] + factor * b[4],
        a[5] + factor * b[5],
    )


@inlined
def times(a: Jet, b: Jet) -> Jet:
    """a * b."""
    return (
        a[0] * b[0],
        a[0] * b[1] + a[1] * b[0],
        a[0] * b[2] + a[2] * b[0],
        a[0] * b[3] + 2.0 * a[1] * b[1] + a[3] * b[0],
        a[0] * b[4] + a[1] * b[2] + a[2] * b[1] + a[4] * b[0],
        a[0] * b[5] + 2.0 * a[2] * b[2] + a[5] * b[0],
    )


@inlined
def chain(value: Any, slope: Any, bend: Any, a: Jet) -> Jet:
    """f(a), given f and its two derivatives at a's value."""
    return (
        value,
        slope * a[1],
        slope * a[2],
        slope * a[3] + bend * a[1] * a[1],
        slope * a[4] + bend * a[1] * a[2],
        slope * a[5] + bend * a[2] * a[2],
    )


@inlined
def linear(value: float, by_x: float, by_y: float) -> Jet:
    """A jet of numbers with no second derivatives."""
    return value, by_x, by_y, 0.0, 0.0, 0.0


@inner
def log(a: Jet) -> Jet:
    """The logarithm, of a jet of numbers."""
    return chain(math.log(a[0]), 1 / a[0], -1 / (a[0] * a[0]), a)


@inner
def power(a: Jet, exponent: Jet) -> Jet:
    """a^exponent, of jets of numbers."""
    value = math.pow(a[0], exponent[0])
    return chain(value, value, value, times(exponent, log(a)))


@inner
def log_gamma(a: Jet) -> Jet:
    """Its derivatives are by their asymptotic series, once the argument is raised far enough."""
    x, digamma, trigamma = a[0], 0.0, 0.0
    while x < 16:
        digamma, trigamma, x = digamma - 1 / x, trigamma + 1 / (x * x), x + 1
    y = 1 / (x * x)
    digamma += math.log(x) - 0.5 / x - y * (1 / 12 - y * (1 / 120 - y * (1 / 252 - y / 240)))
    trigamma += y / 2 + (1 + y * (1 / 6 - y * (1 / 30 - y * (1 / 42 - y / 30)))) / x
    return chain(math.lgamma(a[0]), digamma, trigamma, a)
