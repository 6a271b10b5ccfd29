"""Which of a source's rows count as prices, and why the others do not."""

from datetime import date, timedelta

import polars as pl

from schemas.delivery import RAW_PRICES

# Sydney and Auckland close while it is still the day before further west.
DAYS_AHEAD = timedelta(days=1)
# Vendors' adjusted prices differ by about 1e-5 from one download to the next.
NOISE = 5e-5

PRICE_COLUMNS = ("close", "adj_close")
EVIDENCE_COLUMNS = ("high", "low", "volume", "previous_close", "split", "dividend")
REJECTIONS = pl.Schema(
    {name: RAW_PRICES[name] for name in ("origin", "line", "symbol", "date", "text")}
    | {"reason": pl.String}
)


def split_rows(
    raw: pl.DataFrame, *, today: date, allow_non_positive: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The accepted rows, in their order, and the rejected ones, with the columns of REJECTIONS."""
    sound, unsound = split_unsound(raw, today=today, allow_non_positive=allow_non_positive)
    key = ["origin", "symbol", "date"]
    ordered = sound.with_row_index("position").sort(key, maintain_order=True)
    single, conflicting = split_duplicates(ordered, key)
    rejected = pl.concat([unsound, as_rejections(conflicting, "conflicting_duplicate")])
    return single.sort("position").drop("position"), rejected.sort("origin", "line")


def split_unsound(
    raw: pl.DataFrame, *, today: date, allow_non_positive: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The part of `split_rows` that looks at one row at a time."""
    prices = [pl.col(name) for name in PRICE_COLUMNS if name in raw.columns]
    faults = {
        "missing_symbol": pl.col("symbol").is_null() | (pl.col("symbol").str.len_bytes() == 0),
        "bad_date": pl.col("date").is_null(),
        "bad_number": pl.col("close").is_null(),
        "future_date": pl.col("date") > today + DAYS_AHEAD,
        "not_finite": pl.any_horizontal(~price.is_finite() for price in prices),
    }
    if not allow_non_positive:
        faults["non_positive"] = pl.any_horizontal(price <= 0 for price in prices)
    is_unsound = pl.any_horizontal(pl.col("problem").is_not_null(), *faults.values())
    unsound = raw.select(is_unsound.fill_null(False)).to_series()
    reason = pl.coalesce(
        "problem", *(pl.when(fault).then(pl.lit(name)) for name, fault in faults.items())
    )
    sound = raw.drop("problem")
    if not unsound.any():
        return _without_absurd_evidence(sound), pl.DataFrame(schema=REJECTIONS)
    rejected = as_rejections(raw.filter(unsound), reason)
    return _without_absurd_evidence(sound.filter(~unsound)), rejected


def split_duplicates(rows: pl.DataFrame, key: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of rows sorted by `key`: the first of each set that agrees, and all of each that does not."""
    is_repeat = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in key)
    repeats = rows.select(is_repeat.fill_null(False)).to_series()
    if not repeats.any():
        return rows, rows.clear()
    in_set = repeats | repeats.shift(-1, fill_value=False)
    sets = rows.with_columns(set=(~repeats).cum_sum()).with_row_index("row").filter(in_set)
    prices = [pl.col(name) for name in PRICE_COLUMNS if name in rows.columns]
    spread = pl.any_horizontal(p.max() - p.min() > NOISE * p.abs().max() for p in prices)
    disputed = sets.filter(spread.over("set"))["row"]
    return rows.filter(~repeats.scatter(disputed, True)), rows[disputed]


def as_rejections(rows: pl.DataFrame, reason: str | pl.Expr) -> pl.DataFrame:
    """Rows as REJECTIONS. One that looked sound when it was read is spelled out from its values."""
    values = [name for name in ("symbol", "date", *PRICE_COLUMNS) if name in rows.columns]
    return rows.with_columns(
        text=pl.coalesce("text", pl.concat_str(values, separator=",", ignore_nulls=True)),
        reason=pl.lit(reason) if isinstance(reason, str) else reason,
    ).select(pl.col(name).cast(dtype) for name, dtype in REJECTIONS.items())


def _without_absurd_evidence(rows: pl.DataFrame) -> pl.DataFrame:
    """An infinite volume is no reason to lose the day's close."""
    return rows.with_columns(
        pl.when(pl.col(name).is_finite()).then(name)
        for name in EVIDENCE_COLUMNS
        if name in rows.columns and not rows[name].is_finite().all()
    )
