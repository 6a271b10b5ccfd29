"""What a portfolio is computed from, read from the draft and the price store."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from schemas.settings.model import Model
from schemas.tables.bookkeeping import Outdated
from schemas.tables.fits import Coefficients, Fits
from schemas.tables.forecasts import STATUSES, Forecasts
from schemas.tables.heads import ConditionalVolatility
from volatility.arrays import Ints, Windows
from volatility.portfolios.holdings import (
    CARRIED_DAYS,
    LONGEST_CLOSURE,
    Holdings,
    in_force,
    priced_symbols,
    symbols_of,
)
from volatility.portfolios.paths import PathGroup, Paths, as_log
from volatility.portfolios.refiltering import Refilter, with_fits
from volatility.portfolios.stresses import screened_paths
from volatility.price_batch import PriceBatch
from volatility.screening import Context
from warehouse.snapshots.draft import Draft
from warehouse.snapshots.heads import head_dates
from warehouse.store.price_store import PriceStore

EPOCH = date(1970, 1, 1)

_SYMBOLS_AT_A_TIME = 500
# Around a range of dates, what screening needs to tell a split or an error from a move.
_BEFORE_RANGE, _AFTER_RANGE = timedelta(days=120), timedelta(days=14)


def day_number(day: date) -> int:
    """Days since 1970, as the computation counts them."""
    return (day - EPOCH).days


@dataclass(frozen=True)
class Inputs:
    """One model's share of the warehouse."""

    draft: Draft
    store: PriceStore
    context: Context
    model: Model

    def days(self, first: date, last: date) -> Ints:
        """The dates on which the model has any forecast."""
        rows = self.draft.scan(Forecasts, None, first, last).filter(model=self.model.name)
        return (
            rows.select(pl.col("as_of").unique().sort().to_physical())
            .collect()
            .to_series()
            .to_numpy()
        )

    def holdings(self, positions: pl.DataFrame, first: date, last: date) -> Holdings:
        """For the rows of a span of dates."""
        positions = in_force(positions, day_number(first), day_number(last))
        symbols, since = symbols_of(positions).to_list(), first - timedelta(CARRIED_DAYS)
        forecasts, outdated = (
            self.draft.scan(table, symbols, since, last).filter(model=self.model.name)
            for table in (Forecasts, Outdated)
        )
        marked = outdated.select("symbol", "as_of", outdated=1)
        rows = forecasts.join(marked, on=["symbol", "as_of"], how="left").select(
            *("symbol", "as_of", "target_date", "mean", "volatility", "method", "fit_as_of"),
            pl.col("fingerprint", "outdated").fill_null(0),
            pl.col("status").cast(pl.Enum(STATUSES)),
        )
        # A quantity is carried through the splits since its own date.
        oldest = positions.filter(pl.col("quantity") != 0).select(pl.min("date")).item() or first
        since = min(oldest, first) - timedelta(CARRIED_DAYS + LONGEST_CLOSURE)
        closes = self.store.closes(priced_symbols(positions).to_list(), since, last)
        return Holdings(positions, rows.collect(), closes)

    def range_paths(self, symbols: pl.Series, first: date, last: date, today: date) -> Paths:
        """The returns of sorted symbols around a range of dates."""
        through, groups = min(last, today - _AFTER_RANGE) + _AFTER_RANGE, []
        for some in symbols.to_frame().iter_slices(_SYMBOLS_AT_A_TIME):
            since = max(first, date.min + _BEFORE_RANGE) - _BEFORE_RANGE
            if (prices := self.store.read(some.to_series().to_list(), through, since)).height:
                groups.append(screened_paths(PriceBatch(prices, self.context), symbols))
        return Paths(len(symbols), groups)


class PathReader:
    """The paths behind the forecasts that some dates use.

    Those of heads are stored, which spares a night the screening of whole histories.
    """

    def __init__(self, inputs: Inputs, holdings: Holdings, days: list[int]) -> None:
        self._inputs, self._holdings = inputs, holdings
        forecasts = holdings.forecasts.rows.with_row_index("number")
        needed = np.zeros(forecasts.height + 1, np.bool_)
        for day in days:
            needed[self._numbers(day)] = True
        forecasts = forecasts.filter(needed[:-1], pl.col("volatility").is_not_null())
        heads = head_dates(inputs.draft).filter(model=inputs.model.name).rename({"as_of": "date"})
        stored, earlier = (
            forecasts.join(heads, on=["symbol", "date"], how=how) for how in ("semi", "anti")
        )
        self._heads = stored["number"].to_numpy()
        self._stored = self._read_stored(stored["symbol"].to_list())
        symbols = earlier.select(pl.col("symbol").unique().sort())
        self._refilters = [
            self._refilter(earlier.join(some, on="symbol", how="semi"))
            for some in symbols.iter_slices(_SYMBOLS_AT_A_TIME)
        ]

    def paths(self, day: int) -> Paths:
        """Those of one of the dates."""
        numbers, size = self._numbers(day), len(self._holdings.symbols)
        is_head = np.zeros(size, np.bool_)
        is_head[self._holdings.forecasts.owners[np.intersect1d(numbers, self._heads)]] = True
        groups = [group.take(np.flatnonzero(is_head[group.owners])) for group in self._stored]
        groups += [group for each in self._refilters for group in each.paths(numbers)]
        return Paths(size, [group for group in groups if len(group.owners)])

    def _numbers(self, day: int) -> Ints:
        return self._holdings.forecasts.find(self._holdings.factors(day), day)

    def _read_stored(self, symbols: list[str]) -> list[PathGroup]:
        model, numbered, groups = self._inputs.model, self._holdings.symbols, []
        columns = "symbol", "date", "daily_return", "std_residual", "volatility"
        for rows in self._inputs.draft.member_files(ConditionalVolatility, model.name, symbols):
            own = rows.select(columns).collect(engine="in-memory")
            runs = own["symbol"].rle().struct.unnest()
            stops = runs["len"].cum_sum().to_numpy().astype(np.int64)
            values = as_log(own["daily_return"].to_numpy(), model.returns)
            days = own["date"].to_physical().to_numpy()
            returns = Windows(values, days, stops - runs["len"].to_numpy(), stops)
            owners = numbered.search_sorted(runs["value"]).to_numpy().astype(np.int64)
            filtered = own["std_residual"].to_numpy(), own["volatility"].to_numpy()
            groups.append(PathGroup(owners, returns, *filtered, stops))
        return groups

    def _refilter(self, forecasts: pl.DataFrame) -> Refilter:
        draft, model = self._inputs.draft, self._inputs.model
        symbols, last = (
            forecasts["symbol"].unique().to_list(),
            forecasts.select(pl.max("date")).item(),
        )
        since = forecasts.select(pl.min("fit_as_of")).item() or last
        fits, terms = (
            draft.scan(table, symbols, since, last).filter(model=model.name)
            for table in (Fits, Coefficients)
        )
        rows = with_fits(model, forecasts, fits, terms)
        prices = self._inputs.store.read(sorted({*symbols, *model.other_symbols}), last)
        return Refilter(model, PriceBatch(prices, self._inputs.context), rows)
