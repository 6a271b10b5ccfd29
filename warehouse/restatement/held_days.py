"""Days that are wrong as a whole: an earlier day's prices under a new date, or zeros.

Only a delivery's newest days are judged. Older ones are history, in which filled holidays are
common, and screening deals with them.
"""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import polars as pl

from schemas.errors import RunFailedError
from volatility.sessions import are_holidays
from warehouse.store.database import Database
from warehouse.store.price_rows import select_prices

REPEATED, ZERO = "repeated_day", "zero_day"
NEWEST_DAYS = 5
LOOK_BACK = timedelta(days=45)
SHARE = 0.9  # of the day's prices
FEWEST_ZEROS = 3
FEWEST_MOVING = 5  # fewer symbols may all stand still by chance
# A symbol is a moving one if it has this many prices to show it, and so few stood still.
FEWEST_PRICES, MOST_STILL = 4, 0.25
SAMPLE = 50  # symbols on which a day is tried before all others are read

HeldDay = tuple[str, date, pl.Series]  # the reason, the date and the origins


def with_newest(newest: pl.DataFrame | None, raw: pl.DataFrame, last: date) -> pl.DataFrame:
    """The rows so far that are recent enough to matter, with those of another chunk."""
    day = pl.col("date")
    parts = [raw.select("origin", "symbol", "date", "close"), *([] if newest is None else [newest])]
    end = max(part.select(day.filter(day <= last).max()).item() or date.min for part in parts)
    start = max(end, date.min + LOOK_BACK) - LOOK_BACK
    return pl.concat(part.filter(day.is_between(start, end)) for part in parts).drop_nulls()


def wrong_days(
    database: Database, newest: pl.DataFrame, symbols: pl.DataFrame, calendar: str | None
) -> Iterator[HeldDay]:
    """The days that must be held back."""
    newest = newest.join(symbols.select("symbol", "symbol_id"), on="symbol")
    ends = newest.filter(
        pl.col("date") == pl.col("date").max().over("origin"),
        pl.col("date").is_in(pl.col("date").unique().top_k(NEWEST_DAYS).implode()),
    )
    for (day,), rows in ends.sort("symbol_id").group_by("date"):
        reason = _fault(database, newest, rows, day)
        days = np.array([day], "M8[D]").astype(np.int32)
        if reason and not are_holidays(days, [calendar])[0]:
            yield reason, day, rows["origin"].unique()


def _fault(database: Database, newest: pl.DataFrame, rows: pl.DataFrame, day: date) -> str | None:
    zeros = rows.filter(close=0).height
    if zeros >= max(FEWEST_ZEROS, SHARE * rows.height):
        # Rates that have been zero all along are no fault, nor is a day that was let in before.
        known = _closes(database, newest, rows, day).filter(pl.col("close") == 0)
        return ZERO if known["symbol_id"].n_unique() < SHARE * zeros else None
    if rows.height < FEWEST_MOVING:
        return None
    for tried in (rows.head(SAMPLE), rows) if rows.height > SAMPLE else (rows,):
        moving = _moving(_closes(database, newest, tried, day))
        count = moving["symbol_id"].n_unique()
        same = moving.join(tried, on=["symbol_id", "close"], how="semi")["date"].value_counts()
        repeated = same.filter(pl.col("count") >= SHARE * count)["date"]
        if count >= FEWEST_MOVING and (repeated.is_empty() or day in repeated):
            return None
    return REPEATED if count >= FEWEST_MOVING else None


def _closes(
    database: Database, newest: pl.DataFrame, rows: pl.DataFrame, day: date
) -> pl.DataFrame:
    """These rows' symbols' earlier closes, delivered or stored, and what is stored for the day."""
    stored = select_prices(database, rows["symbol_id"], ["close"], day - LOOK_BACK, day)
    delivered = newest.filter(pl.col("date") < day).join(rows, on="symbol_id", how="semi")
    both = pl.concat([delivered.select(stored.columns), stored])
    return both.unique(["symbol_id", "date"], keep="first").sort("symbol_id", "date")


def _moving(closes: pl.DataFrame) -> pl.DataFrame:
    still = (pl.col("close") == pl.col("close").shift()).mean()
    return closes.filter(((pl.len() >= FEWEST_PRICES) & (still <= MOST_STILL)).over("symbol_id"))


def held_day_errors(database: Database, run_id: str) -> list[RunFailedError]:
    """An error for each day that this run held back, or that no later price has followed."""
    days = database.query(
        "SELECT date, reason, count(*), list(DISTINCT held.source) FROM rejected_prices held "
        "LEFT JOIN symbols ON symbols.symbol = held.symbol AND NOT derived "
        f"WHERE reason IN ('{REPEATED}', '{ZERO}') GROUP BY date, reason "
        "HAVING bool_or(run_id = $run) OR avg(coalesce(date > last_date, true)::INT) > 0.5 "
        "ORDER BY date, reason",
        run=run_id,
    )
    errors = []
    for day, reason, count, sources in days.iter_rows():
        others = f" and {len(sources) - 1:,} more" if len(sources) > 1 else ""
        fault = "are zeros" if reason == ZERO else "repeat those of an earlier day"
        errors.append(
            RunFailedError(
                f"{min(sources)}{others}: the {count:,} prices of {day} {fault}, so that day was "
                "held back.\nDeliver the right prices. If these are right, "
                "`volmill run --reread` lifts the hold."
            )
        )
    return errors
