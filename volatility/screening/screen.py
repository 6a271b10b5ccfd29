"""A batch of price histories, as they were known on each date."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from schemas.settings.model import ReturnKind
from volatility.arrays import Days, Flags, Floats, Ints, Windows
from volatility.screening.actions import find_actions
from volatility.screening.alerts import Findings, list_alerts
from volatility.screening.context import Context
from volatility.screening.doubts import find_doubts, rejected_runs
from volatility.screening.histories import Histories
from volatility.screening.jumps import judge_jumps
from volatility.screening.liquidity import find_illiquid
from volatility.screening.rhythm import judge_pauses, last_sound, read_rhythm, return_origins
from volatility.screening.verdicts import Decided
from volatility.screening.windows import lay_out
from volatility.sessions import EVERY_DAY, next_sessions


@dataclass(frozen=True)
class View:
    """What a model may see of each row's past."""

    sample: Windows  # for estimation
    path: Windows  # for the variance filter: the sample, and the unsettled moves since its start
    daily_return: Floats  # the row's own, as the filter takes it; NaN where it has none
    previous_day: Days  # that this return starts from
    illiquid: Flags  # mostly zero returns, pegged or constant
    doubt: pl.Series  # null, or why the row is suspect whatever the filter says


class Screen:
    """Whole histories of many symbols, sorted by symbol and date.

    Methods take ascending positions in that frame. Each stands for its symbol as known at the
    close of its date: no answer depends on later prices, other symbols or the other rows.
    """

    def __init__(self, prices: pl.DataFrame, context: Context) -> None:
        self._histories = histories = Histories(prices)
        self._calendars = [context.calendars.get(symbol) for symbol in histories.symbols]
        self._decided = _decided_rows(histories, context.decisions)
        self._rejected = None
        if len(context.non_positive):
            self._rejected = rejected_runs(histories, context.non_positive, context.decisions)

        self._ledger, self._masks, notable = read_rhythm(histories, self._calendars)
        self._actions = find_actions(histories, context.corporate_actions)
        stated = self._actions.factors
        self._jumps, found = judge_jumps(histories, self._ledger, notable, stated, self._decided)
        self._factors = stated.times(found)
        judge_pauses(histories, self._ledger, self._masks, self._factors, self._decided)

    def sound_rows(self, rows: Ints) -> Ints:
        """Each row; or, where the price is frozen, the last row before the freeze."""
        return last_sound(self._ledger, _plain(rows))

    def view(self, rows: Ints, returns: ReturnKind, lookback: int) -> View:
        """The newest `lookback` returns known at each row; all of them for 0."""
        rows, histories, ledger = _plain(rows), self._histories, self._ledger
        sample, path = lay_out(histories, ledger, self._factors, rows, returns, lookback)
        own = np.flatnonzero(path.lengths > 0)
        own = own[path.days[path.stop[own] - 1] == histories.days[rows[own]]]
        daily_return = np.full(len(rows), np.nan)
        daily_return[own] = path.values[path.stop[own] - 1]
        illiquid = find_illiquid(histories.ratio, ledger, rows, sample)
        return View(
            sample=sample,
            path=path,
            daily_return=daily_return,
            previous_day=histories.days[return_origins(ledger, rows, histories.firsts(rows))],
            illiquid=illiquid,
            doubt=find_doubts(
                histories, ledger, self._rejected, self._decided, rows, returns, sample, illiquid
            ),
        )

    def alerts(self, rows: Ints) -> pl.DataFrame:
        """PriceAlerts, as known at one row of each symbol."""
        findings = Findings(
            self._histories, self._ledger, self._masks, self._actions, self._jumps, self._rejected
        )
        return list_alerts(findings, _plain(rows))

    def target_dates(self, rows: Ints) -> Days:
        """The next session, by the exchange's calendar or else the symbol's own week."""
        days = self._histories.days[rows]
        return next_sessions(days, self.week_masks(rows), self.calendars(rows))

    def calendars(self, rows: Ints) -> list[str | None]:
        """The code of each row's exchange, where its source names one."""
        return [self._calendars[owner] for owner in self._histories.owners(rows).tolist()]

    def sessions_per_year(self, rows: Ints) -> Floats:
        """365 for a market that never closes; else 252 for five days a week, and pro rata."""
        masks = self._masks[rows]
        return np.where(masks == EVERY_DAY, 365.0, np.round(252 / 5 * np.bitwise_count(masks)))

    def week_masks(self, rows: Ints) -> Ints:
        """The weekdays on which the symbol trades; bit 0 is Monday."""
        return self._masks[rows].astype(np.int64)


def _plain(rows: Ints) -> Ints:
    """Rows in the one array type that the kernels are compiled for."""
    return np.array(rows, np.int64)


def _decided_rows(histories: Histories, decisions: pl.DataFrame) -> Decided:
    if decisions.is_empty():
        return Decided(np.zeros(0, np.int64), np.zeros(0, np.int64))
    located = histories.locate(decisions).filter("priced")
    rows, accepted = located["row"].to_numpy(), (located["decision"] == "accept").to_numpy()
    return Decided(rows[accepted], rows[~accepted])
