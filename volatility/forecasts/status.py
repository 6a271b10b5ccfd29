"""A forecast's `status` and `reason`. In each list of rules, the first that applies wins."""

import polars as pl

_Rule = tuple[pl.Expr, str, pl.Expr | str]  # a condition, its status and its reason


def status_on_the_day() -> list[pl.Expr]:
    """For `forecasts`, from `frozen` and the columns of `ForecastArrays.conditions`."""
    frozen, missing = pl.col("frozen"), pl.col("method").is_null()
    fallback, suspect = pl.col("fallback_reason"), pl.col("suspect_reason")
    return _first_of(
        (missing & frozen, "unavailable", "frozen_price"),
        (missing, "unavailable", fallback),
        (frozen, "stale", "frozen_price"),
        (suspect.is_not_null(), "suspect", suspect),
        (pl.col("unsettled"), "suspect", "unsettled_move"),
        (fallback.is_not_null(), "fallback", fallback),
        otherwise=(pl.lit("ok"), pl.lit(None)),
    )


def status_tonight() -> list[pl.Expr]:
    """For `latest`, from a head, and what `latest_table` knows of its symbol."""
    as_of, last_date = pl.col("as_of"), pl.col("last_date")
    status, reason = pl.col("status"), pl.col("reason")
    return _first_of(
        (pl.col("delisted") & pl.col("volatility").is_null(), "unavailable", "delisted"),
        (pl.col("delisted"), "stale", "delisted"),
        (as_of.is_null() & pl.col("priced").ne_missing(True), "unavailable", "no_prices"),
        (as_of.is_null(), "unavailable", "not_run"),
        (status == "unavailable", "unavailable", reason),
        (pl.col("outdated") | (as_of < last_date), "stale", "not_run"),
        (pl.col("missed") > pl.col("allowed"), "stale", "no_new_price"),
        (pl.col("alerted") > as_of, "suspect", "non_positive"),  # the only alert with no price
        otherwise=(status, reason),
    )


def _first_of(*rules: _Rule, otherwise: tuple[pl.Expr, pl.Expr]) -> list[pl.Expr]:
    status, reason = otherwise
    for applies, name, why in reversed(rules):
        status = pl.when(applies).then(pl.lit(name)).otherwise(status)
        reason = (
            pl.when(applies).then(pl.lit(why) if isinstance(why, str) else why).otherwise(reason)
        )
    return [status.alias("status"), reason.alias("reason")]
