"""The rules that a source's rows must meet to be stored, and the reasons for rejecting them."""

from datetime import date, timedelta

import polars as pl

from schemas.delivery import RAW_PRICES
from schemas.price_columns import CLOSE_COLUMNS, NOISE, VALUE_COLUMNS

# Sydney and Auckland close while it is still the day before further west.
DAYS_AHEAD = timedelta(days=1)
REJECTIONS = pl.Schema(
    {name: RAW_PRICES[name] for name in ("origin", "line", "symbol", "date", "text")}
    | {"reason": pl.String}
)


def price_rules(today: date, allow_non_positive: bool) -> dict[str, dict[str, pl.Expr]]:
    """For each column, what must hold, under the reason for rejecting a row where it does not.

    A row's first failure counts. Repeated keys may lie in different chunks: see `split_duplicates`.
    """

    close = pl.col("close")
    sign = {} if allow_non_positive else {"non_positive": close > 0}
    day = pl.col("date")
    return {
        "symbol": {"missing_symbol": pl.col("symbol").str.len_bytes().fill_null(0) > 0},
        "date": {"bad_date": day.is_not_null(), "future_date": day <= today + DAYS_AHEAD},
        "close": {"bad_number": close.is_not_null(), "not_finite": close.is_finite()} | sign,
    }


def split_invalid(
    raw: pl.DataFrame, reasons: pl.Series, allow_non_positive: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that have no reason to be rejected, and the others as REJECTIONS."""
    valid, rejected = raw.drop("problem"), pl.DataFrame(schema=REJECTIONS)
    if reasons.null_count() < raw.height:
        invalid = reasons.is_not_null()
        valid = valid.filter(~invalid)
        rejected = as_rejections(raw.filter(invalid), pl.lit(reasons.drop_nulls()))
    # An infinite volume or a negative adjusted close is no reason to lose the day's close.
    usable = {
        name: valid[name].is_finite()
        for name in VALUE_COLUMNS.keys() & set(raw.columns) - {"close"}
    }
    if "adj_close" in usable and not allow_non_positive:
        usable["adj_close"] &= valid["adj_close"] > 0
    return valid.with_columns(
        pl.when(each).then(name) for name, each in usable.items() if not each.all()
    ), rejected


def split_duplicates(rows: pl.DataFrame, key: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of rows sorted by `key`: the first of each set that agrees, and all of each that does not."""
    is_repeat = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in key)
    repeats = rows.select(is_repeat.fill_null(False)).to_series()
    if not repeats.any():
        return rows, rows.clear()
    in_set = repeats | repeats.shift(-1, fill_value=False)
    sets = rows.with_columns(set=(~repeats).cum_sum()).with_row_index("row").filter(in_set)
    prices = [pl.col(name) for name in CLOSE_COLUMNS if name in rows.columns]
    spread = pl.any_horizontal(p.max() - p.min() > NOISE * p.abs().max() for p in prices)
    disputed = sets.filter(spread.over("set"))["row"]
    return rows.filter(~repeats.scatter(disputed, True)), rows[disputed]


def as_rejections(rows: pl.DataFrame, reason: str | pl.Expr) -> pl.DataFrame:
    """Rows as REJECTIONS. One that looked sound when it was read is spelled out from its values."""
    values = [name for name in ("symbol", "date", *CLOSE_COLUMNS) if name in rows.columns]
    return rows.with_columns(
        text=pl.coalesce("text", pl.concat_str(values, separator=",", ignore_nulls=True)),
        reason=pl.lit(reason) if isinstance(reason, str) else reason,
    ).select(pl.col(name).cast(dtype) for name, dtype in REJECTIONS.items())
