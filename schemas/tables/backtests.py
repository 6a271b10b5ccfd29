"""How the published forecasts held up."""

from functools import partial
from typing import Any

import polars as pl

from schemas.tables.base import SERIES, Storage, Table, column, number
from schemas.tables.fits import ModelRow

_count = partial(number, low=0)


class BacktestColumns(Table):
    """One test's result, for a symbol as for a portfolio."""

    measure: pl.String = column(
        "The column of `forecasts` under test: `value_at_risk_95`, `value_at_risk_99`, "
        "`expected_shortfall_975`, those three with `short_` in front, `volatility`, "
        "`volatility_5d` or `volatility_21d`."
    )
    test: pl.String = column(
        "`kupiec`, `christoffersen_independence`, `christoffersen_conditional_coverage`, "
        "`traffic_light`, `acerbi_szekely`, `mcneil_frey`, `diebold_mariano`, "
        "`diebold_mariano_5d` or `diebold_mariano_21d`; "
        "with `_250` at the end for the last 250 sessions."
    )
    sample: pl.String = column("`all` or `last_250`.", isin=["all", "last_250"])
    first_as_of: pl.Date = column("The `as_of` of the sample's first scored forecast.")
    last_as_of: pl.Date = column("The `as_of` of its last.")
    n_obs: pl.Int64 = column("Forecasts scored.", ge=0)
    breaches: pl.Int64 = column(
        "Losses beyond the VaR; for expected shortfall, beyond `value_at_risk_975`.", nullable=True
    )
    expected_breaches: pl.Float64 = number("Those of a correct VaR.", nullable=True, low=0)
    statistic: pl.Float64 = number("NULL where the sample gives none.", nullable=True)
    p_value: pl.Float64 = number(
        "A small one speaks against the forecasts; for `diebold_mariano`, it says that the two "
        "losses differ, and a negative statistic favours the model.",
        nullable=True,
        low=0,
    )
    zone: pl.String = column(
        "For `traffic_light`: `green`, `yellow` or `red`.",
        nullable=True,
        isin=["green", "yellow", "red"],
    )
    qlike: pl.Float64 = number(
        "For `diebold_mariano`, at each horizon: the measure's mean QLIKE loss; lower is better.",
        nullable=True,
    )
    ewma_qlike: pl.Float64 = number("The same for `ewma_volatility`.", nullable=True)


class Backtests(BacktestColumns, ModelRow):
    """Tests of the point-in-time forecasts against the returns that followed."""

    __table__ = "backtests"
    __key__ = (*SERIES, "measure", "test")
    __storage__ = Storage(SERIES, "model")


class RevisedReturns(ModelRow):
    """Returns that later prices or a decision put in a new light, as the backtests score them."""

    __table__ = "revised_returns"
    __key__ = (*SERIES, "date")
    __storage__ = Storage(SERIES)

    date: pl.Date = column("The session; its alert is in `price_alerts`.")
    daily_return: pl.Float64 = number(
        "Its return as now known; NULL where there is none to score.", nullable=True
    )
    unscored_through: pl.Date = column(
        "Forecasts from `date` through this day were made from a false move, and are not scored. "
        "NULL where the move was real.",
        nullable=True,
    )


def _at_horizon(name: str, sessions: int) -> Any:
    return number(f"As `{name}`, for {sessions} sessions.", nullable=True)


def _for_shorts(name: str) -> Any:
    return number(f"As `{name}`, for a short position.", nullable=True)


class BacktestTallies(ModelRow):
    """Sums over the forecasts before `resume_from`, so that a run need not read those again."""

    __table__ = "_backtest_tallies"
    __key__ = SERIES
    __storage__ = Storage(SERIES, "model")

    resume_from: pl.Date = column("The `as_of` of the first forecast that is not in the sums.")
    seen_through: pl.Date = column("A change up to this date voids the sums.")
    first_as_of: pl.Date = column("That of the first scored one in them.", nullable=True)
    last_as_of: pl.Date = column("That of the last.", nullable=True)
    scored: pl.Float64 = _count("Forecasts scored.")
    pairs: pl.Float64 = _count("Those whose next session's forecast was scored too.")
    breaches_95: pl.Float64 = _count("Losses beyond the 95% VaR.")
    entries_95: pl.Float64 = _count("Pairs of no breach, then a breach.")
    exits_95: pl.Float64 = _count("Pairs of a breach, then none.")
    repeats_95: pl.Float64 = _count("Pairs of two breaches.")
    breaches_99: pl.Float64 = _count("Losses beyond the 99% VaR.")
    entries_99: pl.Float64 = _count("Pairs of no breach, then a breach.")
    exits_99: pl.Float64 = _count("Pairs of a breach, then none.")
    repeats_99: pl.Float64 = _count("Pairs of two breaches.")
    tail_scored: pl.Float64 = _count("Scored forecasts with a shortfall above 0.")
    tail_breaches: pl.Float64 = _count("Their losses beyond the 97.5% VaR.")
    tail_sum: pl.Float64 = number("The sum of those losses as multiples of the shortfall.")
    tail_squares: pl.Float64 = _count("The sum of the multiples' squares.")
    compared: pl.Float64 = _count("Scored forecasts with both volatilities above 0.")
    qlike: pl.Float64 = number("The sum of the model's losses.")
    ewma_qlike: pl.Float64 = number("The sum of the benchmark's.")
    gap_products: pl.Float64 = number("Newey-West's weighted sum of d[t] d[t+k]; d is their gap.")
    gap_sums: pl.Float64 = number("The same of d[t] + d[t+k].")
    gap_weights: pl.Float64 = _count("The sum of the weights.")
    compared_5d: pl.Float64 = _at_horizon("compared", 5)
    qlike_5d: pl.Float64 = _at_horizon("qlike", 5)
    ewma_qlike_5d: pl.Float64 = _at_horizon("ewma_qlike", 5)
    gap_products_5d: pl.Float64 = _at_horizon("gap_products", 5)
    gap_sums_5d: pl.Float64 = _at_horizon("gap_sums", 5)
    gap_weights_5d: pl.Float64 = _at_horizon("gap_weights", 5)
    compared_21d: pl.Float64 = _at_horizon("compared", 21)
    qlike_21d: pl.Float64 = _at_horizon("qlike", 21)
    ewma_qlike_21d: pl.Float64 = _at_horizon("ewma_qlike", 21)
    gap_products_21d: pl.Float64 = _at_horizon("gap_products", 21)
    gap_sums_21d: pl.Float64 = _at_horizon("gap_sums", 21)
    gap_weights_21d: pl.Float64 = _at_horizon("gap_weights", 21)
    short_scored: pl.Float64 = _for_shorts("scored")
    short_pairs: pl.Float64 = _for_shorts("pairs")
    short_breaches_95: pl.Float64 = _for_shorts("breaches_95")
    short_entries_95: pl.Float64 = _for_shorts("entries_95")
    short_exits_95: pl.Float64 = _for_shorts("exits_95")
    short_repeats_95: pl.Float64 = _for_shorts("repeats_95")
    short_breaches_99: pl.Float64 = _for_shorts("breaches_99")
    short_entries_99: pl.Float64 = _for_shorts("entries_99")
    short_exits_99: pl.Float64 = _for_shorts("exits_99")
    short_repeats_99: pl.Float64 = _for_shorts("repeats_99")
    short_tail_scored: pl.Float64 = _for_shorts("tail_scored")
    short_tail_breaches: pl.Float64 = _for_shorts("tail_breaches")
    short_tail_sum: pl.Float64 = _for_shorts("tail_sum")
    short_tail_squares: pl.Float64 = _for_shorts("tail_squares")
