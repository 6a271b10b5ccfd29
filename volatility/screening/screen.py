"""A batch of price histories, as they were known on each date."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.settings.model import ReturnKind
from volatility.arrays import Days, Flags, Floats, Ints, Windows
from volatility.screening.alerts import list_alerts
from volatility.screening.context import Context
from volatility.screening.findings import Findings
from volatility.screening.gaps import last_unfrozen, return_origins
from volatility.screening.liquidity import find_illiquid
from volatility.screening.suspect import suspect_reasons
from volatility.screening.windows import lay_out
from volatility.sessions import EVERY_DAY, next_sessions


@dataclass(frozen=True)
class ScreenedReturns:
    """What a model may see of each row's past."""

    sample: Windows  # for estimation
    path: Windows  # for the variance filter: the sample, and the unsettled moves since its start
    daily_return: Floats  # the row's own, as the filter takes it; NaN where it has none
    previous_day: Days  # that this return starts from
    illiquid: Flags  # mostly zero returns, pegged or constant
    suspect_reason: pl.Series  # null, or why the row is suspect whatever the filter says


class Screen:
    """Whole histories of many symbols, sorted by symbol and date.

    Methods take ascending positions in that frame. Each stands for its symbol as known at the
    close of its date: no answer depends on later prices, other symbols or the other rows.
    """

    def __init__(self, prices: pl.DataFrame, context: Context) -> None:
        self._found = Findings(prices, context)
        self.histories = self._found.histories

    def unfrozen_rows(self, rows: Ints) -> Ints:
        """Each row; or, where the price is frozen, the last row before the freeze."""
        return last_unfrozen(self._found.labels, np.array(rows, np.int64))

    def returns_at(self, rows: Ints, returns: ReturnKind, lookback: int) -> ScreenedReturns:
        """The newest `lookback` returns known at each row; all of them for 0."""
        rows = np.array(rows, np.int64)  # the one array type that the kernels are compiled for
        histories, labels = self.histories, self._found.labels
        sample, path = lay_out(self._found, rows, returns, lookback)
        own = np.flatnonzero(path.lengths > 0)
        own = own[path.days[path.stop[own] - 1] == histories.days[rows[own]]]
        daily_return = np.full(len(rows), np.nan)
        daily_return[own] = path.values[path.stop[own] - 1]
        illiquid = find_illiquid(histories.ratio, labels, rows, self._found.starts(rows), sample)
        return ScreenedReturns(
            sample=sample,
            path=path,
            daily_return=daily_return,
            previous_day=histories.days[return_origins(labels, rows, histories.firsts(rows))],
            illiquid=illiquid,
            suspect_reason=suspect_reasons(self._found, rows, returns, sample, illiquid),
        )

    def alerts(self, rows: Ints) -> pl.DataFrame:
        """PriceAlerts, as known at one row of each symbol."""
        return list_alerts(self._found, rows)

    def target_dates(self, rows: Ints) -> Days:
        """The next session, by the exchange's calendar or else the symbol's own week."""
        days = self.histories.days[rows]
        return next_sessions(days, self.week_masks(rows), self.calendars(rows))

    def calendars(self, rows: Ints) -> list[str | None]:
        """The code of each row's exchange, where its source names one."""
        return [self._found.calendars[owner] for owner in self.histories.owners(rows).tolist()]

    def sessions_per_year(self, rows: Ints) -> Floats:
        """365 for a market that never closes; else 252 for five days a week, and pro rata."""
        masks = self._found.masks[rows]
        return np.where(masks == EVERY_DAY, 365.0, np.round(252 / 5 * np.bitwise_count(masks)))

    def week_masks(self, rows: Ints) -> Ints:
        """The weekdays on which the symbol trades; bit 0 is Monday."""
        return self._found.masks[rows].astype(np.int64)
