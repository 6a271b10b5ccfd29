"""The normalising constant of the standardised Student-t density."""

import math

from volatility.engine.compilation import inner


@inner
def student_constant(shape: float) -> tuple[float, float, float]:
    """-2 log of the constant, and its first two derivatives by the shape.

    Its core is log gamma(x + 1/2) - log gamma(x) at x = shape / 2. The asymptotic series of that
    difference avoids subtracting two large numbers; x is first raised to where it is exact.
    """
    x, ratio, slope, bend = shape / 2, 1.0, 0.0, 0.0
    while x < 16:
        here, half_on = 1 / x, 1 / (x + 0.5)
        ratio *= x * half_on
        slope += here - half_on
        bend -= here * here - half_on * half_on
        x += 1
    y = 1 / (x * x)
    value = (-1 / 8 + y * (1 / 192 + y * (-1 / 640 + y * (17 / 14336 - y * 31 / 18432)))) / x
    slope += y * (1 / 8 + y * (-1 / 64 + y * (1 / 128 + y * (-17 / 2048 + y * 31 / 2048))))
    bend += y / x * (-1 / 4 + y * (1 / 16 + y * (-3 / 64 + y * (17 / 256 - y * 155 / 1024))))
    excess = shape - 2
    return (
        math.log(math.pi * excess / (x * ratio * ratio)) - 2 * value,
        1 / excess - slope - 0.5 / x,
        -1 / (excess * excess) - bend / 2 + y / 4,
    )
