"""The returns that screening now reads otherwise than when they were published."""

from collections.abc import Mapping
from datetime import timedelta

import polars as pl

from schemas.settings.model import ReturnKind
from schemas.tables.backtests import RevisedReturns
from volatility.returns import daily_returns

_LATE = pl.col("revised_on").is_not_null()
_HAS_MOVE = pl.col("price_ratio").is_not_null()
_EXCLUDED = pl.col("action") == "excluded"
_DECIDED = _EXCLUDED & (pl.col("kind") == "huge_move")
# All or part of the move was no return, so forecasts that took it for one were misled.
_TAKEN_OUT = _EXCLUDED | (pl.col("factor").fill_null(1) != 1)
_NOTHING_LEFT = pl.col("factor").is_close(pl.col("price_ratio")).fill_null(_EXCLUDED)
_NEW_UNITS = _TAKEN_OUT & pl.col("kind").is_in(["split", "unit_change"])


def revised_returns(alerts: pl.DataFrame, returns: Mapping[str, ReturnKind]) -> pl.DataFrame:
    """The rows of `revised_returns`, from each series' alerts and each model's kind of return."""
    day_before = (pl.col("revised_on") - timedelta(days=1)).fill_null(pl.col("date"))
    revised = [RevisedReturns.no_rows()]
    for model, kind in returns.items():
        if kind in ("log", "simple"):
            own = alerts.filter((_LATE & (_TAKEN_OUT | _HAS_MOVE)) | _DECIDED, model=model)
            moves = own.select(ratio="price_ratio")
            now = daily_returns(moves, kind, own["factor"].fill_null(1)).alias("daily_return")
            daily_return: pl.Expr = pl.when(~_DECIDED, ~_NOTHING_LEFT, now.is_finite()).then(now)
        else:  # a forecast in the old price units says nothing of a change in the new ones
            own = alerts.filter((_LATE & _TAKEN_OUT) | _DECIDED | _NEW_UNITS, model=model)
            daily_return = pl.lit(None, pl.Float64)
        rows = own.with_columns(
            daily_return=daily_return, unscored_through=pl.when(_TAKEN_OUT).then(day_before)
        )
        revised.append(rows.select(RevisedReturns.polars_schema().names()))
    return pl.concat(revised)
