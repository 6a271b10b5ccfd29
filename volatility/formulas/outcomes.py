"""The pairing of each forecast with the return that followed it."""

import polars as pl

# A stale forecast meets a frozen price, whose zero returns would flatter any VaR.
SCORED_STATUSES = ["ok", "fallback", "suspect"]

# For one symbol's and model's forecasts in date order; NULL where a forecast cannot be scored.
NEXT_RETURN = pl.when(
    pl.col("previous_date").shift(-1) == pl.col("as_of"),
    pl.col("status").is_in(SCORED_STATUSES),
    pl.col("value_at_risk_99").is_not_null(),
).then(pl.col("daily_return").shift(-1))
