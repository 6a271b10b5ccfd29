"""Valued positions, and the symbols that move them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volatility.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Exposures:
    """By position. A value moves with its symbol, and with its exchange rate if it has one."""

    values: Floats  # in the portfolio's currency
    symbols: Ints
    rates: Ints  # the rate's symbol; the position's own where it has none
    powers: Ints  # of the rate in the value: 1, -1, or 0 for none

    def take(self, which: Flags) -> "Exposures":
        """Some of the positions."""
        return Exposures(
            self.values[which], self.symbols[which], self.rates[which], self.powers[which]
        )

    @cached_property
    def factors(self) -> Ints:
        """The distinct symbols and rates, ascending. Arrays "by factor" are in this order."""
        return np.union1d(self.symbols, self.rates)

    @property
    def is_held(self) -> Flags:
        """By factor: whether it is a position, and not just an exchange rate."""
        return np.isin(self.factors, self.symbols)

    def by_factor(self, amounts: Floats, signed: bool = True) -> Floats:
        """Each factor's total of the positions' amounts."""
        powers, size = self.powers if signed else np.abs(self.powers), len(self.factors)
        places = self.factors.searchsorted(np.append(self.symbols, self.rates))
        return np.bincount(places, np.append(amounts, amounts * powers), size).astype(np.float64)

    def by_position(self, moves: Floats) -> Floats:
        """Each position's log return, from the factors' along the first axis; maybe not a copy."""
        if np.array_equal(self.symbols, self.factors) and not self.powers.any():
            return moves
        foreign = np.flatnonzero(self.powers)
        own: Floats = moves[self.factors.searchsorted(self.symbols)]
        own[foreign] += (
            moves[self.factors.searchsorted(self.rates[foreign])].T * self.powers[foreign]
        ).T
        return own
