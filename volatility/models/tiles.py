"""The sums in a model's derivatives and moments, packed for the processor.

Each is of x[t - lag] * y[t] * z[t] over three rows. Fetching rows costs more than multiplying them,
so a tile takes four pairs (x, lag, y) against four z at once. It has 20 lines of four integers:
    4 lines   x, lag, y and z
    16 lines  for each pair and z: the row and column of the sum's cell, and its weight in halves
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import TypeVar

import numpy as np

from volatility.arrays import Ints
from volatility.engine.general.layout import (
    BEND_ROWS,
    BY_SHOCK,
    BY_STATE,
    COUNTED,
    ONES,
    SHOCK_ADJOINT,
    SLOPES,
    STATE_ADJOINT,
    ZERO,
    Layout,
)

_Pair = tuple[int, int, int]
_Cell = tuple[int, int, int]
_Group = dict[_Pair, dict[int, _Cell]]  # by pair and by z
_Item = TypeVar("_Item")


def derivative_tiles(layout: Layout) -> Ints:
    """The Hessian is the square of cells plus its transpose. The gradient is the row after it."""
    # Pairs that meet the same variable's paths go together, so that few of a tile's sums are idle.
    groups: dict[int, _Group] = defaultdict(lambda: defaultdict(dict))
    for pair, variable, weight, cell in _sums(layout):
        groups[min(variable, BY_STATE + 1)][pair][layout.paths[variable, weight]] = cell
    return _packed(*groups.values())


def product_tiles(rows: Sequence[int]) -> Ints:
    """The lower triangle of the rows' products, summed over the window."""
    cells = ({z: (i, j, 2) for j, z in enumerate(rows[: i + 1])} for i in range(len(rows)))
    return _packed({(x, 0, COUNTED): own for x, own in zip(rows, cells, strict=True)})


def _packed(*groups: _Group) -> Ints:
    """Tile x line x 4."""
    tiles = []
    for cells in groups:
        for pairs in _fours(sorted(cells, key=lambda pair: -len(cells[pair]))):
            for thirds in _fours(sorted({z for pair in pairs for z in cells[pair]})):
                tile = np.full((20, 4), ZERO)
                tile[: len(pairs), :3], tile[: len(thirds), 3] = pairs, thirds
                for (i, pair), (j, z) in product(enumerate(pairs), enumerate(thirds)):
                    tile[4 + 4 * i + j, :3] = cells[pair].get(z, 0)
                tiles.append(tile)
    return np.array(tiles)


def _sums(layout: Layout) -> Iterator[tuple[_Pair, int, int, _Cell]]:
    """Each sum's pair, the variable and the weight whose path is its z, and its cell."""
    moving = np.argwhere(layout.paths != ZERO).tolist()
    moving.sort(key=lambda path: path[0] != BY_STATE)  # most paths are the state's
    for (variable, j), (other, i) in combinations_with_replacement(moving, 2):
        bend = BEND_ROWS[max(variable, other)] + min(variable, other)
        halves = 1 if (variable, j) == (other, i) else 2
        yield (bend, 0, layout.paths[other, i]), variable, j, (i, j, halves)
    for variable, j in moving:
        yield (SLOPES + variable, 0, ONES), variable, j, (layout.weights, j, 2)
        for i, slope in enumerate(layout.source_slopes[variable]):
            if slope != ZERO:
                yield (STATE_ADJOINT, -layout.lags[i], slope), variable, j, (i, j, 2)
        for lag in range(layout.ma if variable == BY_SHOCK else 0):
            yield (SHOCK_ADJOINT, -1 - lag, ONES), variable, j, (layout.columns + lag, j, -2)


def _fours(items: list[_Item]) -> Iterator[list[_Item]]:
    return (items[first : first + 4] for first in range(0, len(items), 4))
