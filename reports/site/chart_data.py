"""The numbers of a page's charts, packed. assets/charts.js unpacks them.

As JSON they would take several times the space, and most of the time of a build.
"""

import base64
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from numpy.typing import NDArray

from volatility.arrays import Floats

_DIGITS, _PRECISE_DIGITS = 4, 7
_BIAS = 308  # added to an exponent; 0 is left for a missing number
_POWERS = 10.0 ** np.arange(-_BIAS, _BIAS + 1)


@dataclass(frozen=True)
class Precise:
    """Numbers that keep seven digits instead of four, such as prices."""

    values: NDArray[Any]


@dataclass(frozen=True)
class Edge:
    """centre + side * reach, so that both edges of a band share their numbers."""

    centre: Floats | Precise
    reach: Floats
    side: int


class ChartData:
    """Collects the arrays of one page, each once."""

    def __init__(self) -> None:
        self._starts: dict[tuple[bytes, int], int] = {}
        self._size = 0

    def describe(self, figure: dict[str, Any]) -> Markup:
        """The figure as JSON, with a reference in place of each array."""
        return htmlsafe_json_dumps(figure, default=self._refer, separators=(",", ":"))

    def packed(self) -> str:
        """Each number as a decimal mantissa and exponent, byte by byte, deflated, in base 64."""
        values = np.frombuffer(b"".join(raw for raw, _ in self._starts))
        lengths = [len(raw) // values.itemsize for raw, _ in self._starts]
        digits = np.array([digits for _, digits in self._starts], int).repeat(lengths)
        known = np.isfinite(values)
        sizes = np.where(known, np.abs(values), 0)
        magnitudes = np.floor(np.log10(np.where(sizes > 0, sizes, 1))).astype(int)
        exponents = np.maximum(magnitudes - digits + 1 + _BIAS, 1)
        mantissas = np.rint(sizes / _POWERS[exponents]).astype("<u4") * 2 + (values < 0)
        fields = mantissas.astype("<u4"), (exponents * known).astype("<u2")
        # Like bytes side by side compress far better.
        planes = b"".join(f.view(np.uint8).reshape(-1, f.itemsize).T.tobytes() for f in fields)
        deflater = zlib.compressobj(strategy=zlib.Z_RLE)
        return base64.b64encode(deflater.compress(planes) + deflater.flush()).decode()

    def _refer(self, values: NDArray[Any] | Precise | Edge) -> dict[str, Any]:
        if isinstance(values, Edge):
            return vars(values)
        if isinstance(values, Precise):
            return {"numbers": self._add(values.values, _PRECISE_DIGITS)}
        if values.dtype.kind == "M":
            days = values.view(np.int64)
            steps = np.concatenate([days[:1], days[1:] - days[:-1]])
            return {"days": self._add(steps, _PRECISE_DIGITS)}
        return {"numbers": self._add(values, _DIGITS)}

    def _add(self, values: NDArray[Any], digits: int) -> tuple[int, int]:
        start = self._starts.setdefault((values.astype(float).tobytes(), digits), self._size)
        self._size = max(self._size, start + len(values))
        return start, start + len(values)
