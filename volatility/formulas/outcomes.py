"""The pairing of each forecast with the returns that followed it, and its loss against them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from volatility.arrays import Floats

# A stale forecast meets a frozen price, whose zero returns would flatter any VaR.
SCORED_STATUSES = ["ok", "fallback", "suspect"]
# The horizons that are scored, in sessions, with the suffix of their columns and tests.
SCORED_HORIZONS = {1: "", 5: "_5d", 21: "_21d"}
LOSSES = ("value_at_risk_95", "value_at_risk_975", "value_at_risk_99", "expected_shortfall_975")
# The prefix of the losses of a long and of a short position, with the sign of each.
SIDES = {"": 1, "short_": -1}
SCORED_COLUMNS = (
    *("symbol", "model", "as_of", "previous_date", "daily_return", "status"),
    *(f"volatility{suffix}" for suffix in SCORED_HORIZONS.values()),
    "ewma_volatility",
    *(side + name for side in SIDES for name in LOSSES),
)
LARGEST_RATIO = 1e50  # of a loss to its forecast; keeps sums of fourth powers finite

_FOLLOWING_RETURN = pl.when(
    pl.col("previous_date").shift(-1) == pl.col("as_of"),
    *(pl.col(name).shift(-1) == pl.col(name) for name in ("symbol", "model")),
).then(pl.col("daily_return").shift(-1))
_SCORABLE = pl.col("status").is_in(SCORED_STATUSES) & pl.col("value_at_risk_99").is_not_null()

# For forecasts sorted by symbol, model and as_of; NULL where a forecast cannot be scored.
NEXT_RETURN = pl.when(_SCORABLE).then(_FOLLOWING_RETURN)


def leave_unscored(condition: pl.Expr) -> pl.Expr:
    """`status`, without one for these forecasts. Their rows still give earlier ones a return."""
    return pl.when(~condition).then("status")


def as_now_known(forecasts: pl.DataFrame, revised_returns: pl.DataFrame) -> pl.DataFrame:
    """Published forecasts, ready to score under their series' rows of `revised_returns`."""
    if revised_returns.is_empty():
        return forecasts
    key = ["symbol", "model", "as_of"]
    returns = revised_returns.select(*key[:2], as_of="date", now="daily_return", revised=True)
    days = pl.date_ranges("date", "unscored_through")
    misled = revised_returns.select(*key[:2], as_of=days, misled=True).explode("as_of").unique()
    return (
        forecasts.join(returns, on=key, how="left", maintain_order="left")
        .join(misled, on=key, how="left", maintain_order="left")
        .with_columns(
            leave_unscored(pl.col("misled").is_not_null()),
            daily_return=pl.when("revised").then("now").otherwise("daily_return"),
        )
        .select(forecasts.columns)
    )


def qlike_losses(forecasts: pl.DataFrame) -> Iterator[tuple[Floats, Floats]]:
    """For each scored horizon, each forecast's loss and EWMA's; NaN where it cannot be scored.

    The loss is log h + s / h, where h is the forecast variance per session and s the mean square
    of the returns that followed. The form that subtracts log s ranks alike, but fails on zeros.
    """
    following, scorable = forecasts.select(_FOLLOWING_RETURN, _SCORABLE.fill_null(False))
    squares = np.append(following.pow(2).to_numpy(), np.full(max(SCORED_HORIZONS), np.nan))
    # Added one lag at a time, not as a running sum, whose rounding would depend on the first row.
    total, added = np.where(scorable.to_numpy(), 0.0, np.nan), 0
    ewma = forecasts["ewma_volatility"].to_numpy()
    for sessions, suffix in SCORED_HORIZONS.items():
        for lag in range(added, sessions):
            total += squares[lag : lag + len(total)]
        added, realised = sessions, np.sqrt(total / sessions)
        volatility = forecasts[f"volatility{suffix}"].to_numpy() / np.sqrt(sessions)
        yield _qlike(realised, volatility), _qlike(realised, ewma)


def fewest_to_compare(sessions: int) -> int:
    """The forecasts that a test of losses needs: 30, and ten horizons that do not overlap."""
    return max(30, 10 * sessions)


@np.errstate(all="ignore")
def _qlike(realised: Floats, volatility: Floats) -> Floats:
    ratio = np.minimum(realised / volatility, LARGEST_RATIO)
    return np.where(volatility > 0, 2 * np.log(volatility) + np.square(ratio), np.nan)
