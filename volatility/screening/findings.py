"""The steps of screening, in order, and what they found."""

import numpy as np
import polars as pl

from volatility.arrays import Ints
from volatility.screening.actions import find_actions
from volatility.screening.context import Context
from volatility.screening.gaps import label_days, label_gaps
from volatility.screening.histories import Histories
from volatility.screening.jumps import label_jumps
from volatility.screening.labels import Label


class Findings:
    """All that screening finds in whole histories, sorted by symbol and date."""

    def __init__(self, prices: pl.DataFrame, context: Context) -> None:
        self.histories = histories = Histories(prices)
        self.calendars = [context.calendars.get(symbol) for symbol in histories.symbols]
        self.rejected = _rejected_runs(histories, context) if len(context.non_positive) else None
        accepted = excluded = self.decided = np.zeros(0, np.int64)
        if len(context.decisions):
            located = histories.locate(context.decisions).filter("priced")
            self.decided = located["row"].to_numpy()
            accepts = (located["decision"] == "accept").to_numpy()
            accepted, excluded = self.decided[accepts], self.decided[~accepts]

        self.labels, timing, large = label_days(histories, self.calendars)
        self.masks, self.sparse = timing.masks, timing.sparse
        # To accept the move across the gap is to say that it is the same security.
        self.relisted = np.setdiff1d(np.flatnonzero(timing.relisted), accepted)
        self._listings = np.union1d(histories.bounds[:-1], self.relisted)
        self.actions = find_actions(histories, context.corporate_actions)
        stated = self.actions.factors
        self.jumps, found = label_jumps(histories, self.labels, large, stated, accepted, excluded)
        self.factors = stated.times(found)
        label_gaps(histories, self.labels, self.masks, self.factors, self.decided)
        # Few rows are not ordinary, so they are listed once. Only these are ever revised.
        self.marked = np.flatnonzero(self.labels.early != Label.ORDINARY.value)

    def ever(self, *labels: Label) -> Ints:
        """The rows that have one of the labels at some time."""
        early, final = self.labels.early[self.marked], self.labels.final[self.marked]
        wanted = np.isin(np.arange(len(Label)), labels)
        return self.marked[wanted[early] | wanted[final]]

    def starts(self, rows: Ints) -> Ints:
        """The first row that counts for each row: its symbol's first, or that of a new listing."""
        starts: Ints = self._listings[np.searchsorted(self._listings, rows, "right") - 1]
        return starts


def _rejected_runs(histories: Histories, context: Context) -> pl.DataFrame:
    """Prices rejected as non-positive and not replaced since, with the decision on each.

    Those with no stored price between them are a run: a decision holds for the rest of it.
    """
    rejected = histories.locate(context.non_positive.select("symbol", "date").unique())
    named = context.decisions.select(pl.col("symbol").cast(pl.String), "date", "decision")
    return (
        rejected.filter(~pl.col("priced"))
        .join(named, on=("symbol", "date"), how="left", maintain_order="left")
        .with_columns(pl.col("decision").forward_fill().over("owner", "row"))
    )
