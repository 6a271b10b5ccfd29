"""A batch of price histories, addressed by row: a row is one symbol as known at one close."""

import numpy as np
import polars as pl

from volatility.arrays import Days, Ints, spread
from volatility.screening import Context, Screen


class PriceBatch:
    """Whole histories, sorted by symbol and date, and their screening."""

    def __init__(self, prices: pl.DataFrame, context: Context) -> None:
        self.screen = Screen(prices, context)
        self._histories = self.screen.histories
        self.days = self._histories.days

    def rows_of(self, symbol: str) -> range:
        """A symbol's rows; none if it has no prices."""
        index = self._histories.symbols.index_of(symbol)
        return range(0) if index is None else range(*self._histories.bounds[index : index + 2])

    def rows_between(self, spans: pl.DataFrame) -> Ints:
        """The rows within spans of `symbol`, `first` and `last` date, ascending."""
        spans = self._histories.locate(spans.rename({"first": "date"}))
        starts, last = spans["row"].to_numpy(), spans["last"].to_physical().to_numpy()
        stops = self._histories.search(spans["owner"].to_numpy(), last + 1)
        return np.unique(spread(starts, (stops - starts).clip(min=0)))

    def symbols(self, rows: Ints) -> pl.Series:
        """Each row's symbol."""
        return self._histories.symbols.gather(self._histories.owners(rows)).alias("symbol")

    def keys(self, rows: Ints, model: str) -> pl.DataFrame:
        """Each row's key in a table of results."""
        frame = pl.DataFrame([self.symbols(rows), as_dates(self.days[rows]).alias("as_of")])
        return frame.select("symbol", pl.lit(model).alias("model"), "as_of")

    def previous(self, rows: Ints) -> Ints:
        """The same symbol's row a session earlier; its first row stands for itself."""
        return np.maximum(rows - 1, self._histories.firsts(rows))

    def refit_rows(self, rows: Ints, refit: str) -> Ints:
        """The row whose fit each row uses: the first session of its calendar week or month."""
        if refit == "daily":
            return rows
        period = as_dates(self.days[rows]).dt.truncate("1w" if refit == "weekly" else "1mo")
        return self._histories.search(self._histories.owners(rows), period.to_physical().to_numpy())


def as_dates(days: Days) -> pl.Series:
    """Day numbers as dates."""
    return pl.Series(days, dtype=pl.Int32).cast(pl.Date)
