"""Files of a portfolio's positions."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.portfolio import Portfolio
from sources.files.paths import find_files
from sources.files.values.numbers import parse_numbers
from sources.side_files.dated_rows import read_dated_rows, refuse, refuse_conflicts

_LAYOUT = "date,symbol,value or date,symbol,quantity"
_ALIASES = {
    **dict.fromkeys(["as_of", "as_of_date", "asof", "position_date", "valuation_date"], "date"),
    **dict.fromkeys(["instrument", "security", "asset"], "symbol"),
    **dict.fromkeys(["market_value", "position_value", "mv", "exposure", "notional"], "value"),
    **dict.fromkeys(["qty", "shares", "units"], "quantity"),
    "ccy": "currency",
    **dict.fromkeys(["long_short", "direction", "l_s"], "side"),
    "book": "portfolio",
}
_SIDES = {"long": 1, "l": 1, "buy": 1, "short": -1, "s": -1, "sell": -1}
_PENCE = ["GBp", "GBX", "GBx"]
_LARGEST = 1e30


def read_positions(
    portfolio: Portfolio, folder: Path, renames: Mapping[str, str]
) -> tuple[pl.DataFrame, str | None]:
    """One row for each `date` and `symbol`, and the currency of the results if it is known.

    A position is worth (`value` + `quantity` x its close) x the close of `rate` to the `power`.
    """
    try:
        paths = find_files(portfolio.positions, folder)
    except VolmillError:
        raise VolmillError(
            f"{portfolio.positions}: no file of positions is there (looked in {folder})."
        ) from None
    rows = pl.concat(_read_file(path, portfolio, renames) for path in paths)
    if rows.is_empty():
        raise VolmillError(f"{portfolio.positions} has no positions. Its layout is {_LAYOUT}")
    repeated = rows.filter(pl.struct("date", "symbol").is_duplicated()).sort(
        "date", "symbol", "file"
    )
    if repeated.height:
        (day, symbol, one), (*_, other) = repeated.select("date", "symbol", "file").head(2).rows()
        raise VolmillError(
            f"{one} and {other} both have {symbol} on {day}. Remove the one that is out of date, "
            "or put both rows in one file, where they add up."
        )
    named = rows["currency"].drop_nulls().unique().sort().to_list()
    currency = portfolio.currency or (named[0] if len(named) == 1 else None)
    if unknown := [each for each in named if each not in (currency, *portfolio.conversions)]:
        base = currency or unknown.pop()
        raise VolmillError(
            f"{portfolio.positions} has positions in {', '.join(unknown)}. Name each rate's symbol "
            f'in volmill.toml, as in currency = "{base}" and '
            f'exchange_rates = {{ "{unknown[0]}/{base}" = "{unknown[0]}{base}=X" }}.'
        )
    rates = pl.DataFrame(
        [
            (each, renames.get(rate, rate), power)
            for each, (rate, power) in portfolio.conversions.items()
        ],
        {"currency": pl.String, "rate": pl.String, "power": pl.Int64},
        orient="row",
    )
    converted = rows.join(rates, on="currency", how="left").with_columns(
        pl.col("power").fill_null(0)
    )
    return converted.drop("file", "currency").sort("date", "symbol"), currency


def _read_file(path: Path, portfolio: Portfolio, renames: Mapping[str, str]) -> pl.DataFrame:
    rows = read_dated_rows(path, _LAYOUT, _ALIASES)
    if not {"value", "quantity"} & set(rows.columns):
        raise VolmillError(
            f"{path}: no value or quantity column. Its first line should be {_LAYOUT}"
        )
    amount = "value" if "value" in rows.columns else "quantity"
    absent = {"value", "quantity", "currency", "side", "portfolio"} - set(rows.columns)
    rows = _own_rows(
        path, rows.with_columns(pl.lit(None, pl.String).alias(n) for n in absent), portfolio
    )
    # Where a row has both, the value counts: it needs no price or contract size.
    rows = rows.with_columns(pl.when(pl.col("value").is_null()).then("quantity").alias("quantity"))
    refuse(path, rows, rows["value"].is_null() & rows["quantity"].is_null(), amount, "a number")
    side = (
        rows["side"].str.to_lowercase().replace_strict(_SIDES, default=None, return_dtype=pl.Int64)
    )
    refuse(path, rows, side.is_null() & rows["side"].is_not_null(), "side", "long or short")
    in_pence = rows["currency"].is_in(_PENCE).fill_null(False)
    for name in "value", "quantity":
        numbers = parse_numbers(rows[name], str(path))
        usable = (numbers.abs() < _LARGEST) & ~rows[name].str.ends_with("%")
        refuse(path, rows, rows[name].is_not_null() & ~usable.fill_null(False), name, "a number")
        contradicted = ((side == 1) & (numbers < 0)).fill_null(False)
        refuse(path, rows, contradicted, name, "a positive number, since the side is long")
        signed = (numbers.abs() * side).fill_null(numbers).fill_null(0)
        rows = rows.with_columns((signed / (1 + 99 * in_pence.cast(pl.Int64))).alias(name))
    currency = pl.col("currency").replace(_PENCE, ["GBP"] * len(_PENCE)).str.to_uppercase()
    rows = rows.with_columns(
        pl.col("symbol").replace(dict(renames)),
        currency.fill_null(pl.lit(portfolio.currency, pl.String)),
    )
    lots = rows.filter(pl.struct("date", "symbol").is_duplicated())
    refuse_conflicts(path, lots, "currency")
    return (
        rows.group_by("date", "symbol")
        .agg(pl.sum("value", "quantity"), pl.max("currency"))
        .with_columns(file=pl.lit(str(path)))
    )


def _own_rows(path: Path, rows: pl.DataFrame, portfolio: Portfolio) -> pl.DataFrame:
    """In a file of several portfolios, the rows of this one."""
    names = rows["portfolio"].drop_nulls().unique().sort()
    own = rows["portfolio"].str.to_lowercase() == portfolio.name.lower()
    if len(names) < 2:
        return rows
    refuse(path, rows, own.is_null(), "portfolio", "the portfolio's name")
    if not own.any():
        raise VolmillError(
            f'{path} has no row for "{portfolio.name}", only for {", ".join(names.head(5))}. '
            "Use one of those names in volmill.toml, or take the column out to have them all."
        )
    return rows.filter(own)
