"""Files of a portfolio's positions."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.portfolio import Portfolio
from sources.files.formats.containers import disk_file, grids_of, read_errors
from sources.files.layout.column_names import normalise
from sources.files.paths import find_files
from sources.files.values.numbers import decimal_evidence, doubtful_mark, parse_numbers, to_numbers
from sources.side_files.dated_rows import headers_like, read_dated_rows, refuse, refuse_conflicts

_LAYOUT = "date,symbol,value or date,symbol,quantity"
_MULTIPLIERS = "mult", "contract_multiplier", "price_multiplier", "point_value", "contract_size"
_ALIASES = {
    **dict.fromkeys(
        ["as_of", "as_of_date", "position_date", "valuation_date", "report_date"], "date"
    ),
    **dict.fromkeys(["instrument", "security", "asset"], "symbol"),
    **dict.fromkeys(["market_value", "position_value", "mv", "exposure", "notional"], "value"),
    **dict.fromkeys(["qty", "shares", "units"], "quantity"),
    **dict.fromkeys(["ccy", "cur", "curr", "crncy", "currency_code"], "currency"),
    **dict.fromkeys(
        ["price_currency", "local_currency", "local_ccy", "trading_currency"], "price_currency"
    ),
    **dict.fromkeys(["long_short", "direction", "l_s", "buy_sell", "b_s"], "side"),
    **dict.fromkeys(_MULTIPLIERS, "multiplier"),
    "book": "portfolio",
}
_SIDES = {"long": 1, "l": 1, "buy": 1, "b": 1, "short": -1, "s": -1, "sell": -1}
_PENCE, _PENCE_SPELLINGS = "GBX", ["GBp", "GBx"]
# The codes that each sign can stand for, as patterns.
_SIGNS = {"€": "EUR", "£": "GBP", "¥": "JPY|CN[YH]", "₹": "INR", "$": "..D|USD.|MXN|BRL|ARS|C[LO]P"}
_LARGEST = 1e30
_OPTIONAL = {"value", "quantity", "multiplier", "currency", "price_currency", "side", "portfolio"}


def read_positions(
    portfolio: Portfolio, folder: Path, renames: Mapping[str, str], others: Collection[str] = ()
) -> tuple[pl.DataFrame, str | None]:
    """One row for each `date` and `symbol`, and the currency of the results if it is known.

    A position is worth (`value` + `quantity` x its close) x the close of `rate` to the `power`.
    `others` are the names of the project's other portfolios.
    """
    try:
        paths = find_files(portfolio.positions, folder)
    except VolmillError:
        raise VolmillError(
            f"{portfolio.positions}: no file of positions is there (looked in {folder})."
        ) from None
    files = _own_rows({path: _read_file(path, portfolio) for path in paths}, portfolio, others)
    rows = pl.concat(_positions(path, own, portfolio, renames) for path, own in files.items())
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


def _read_file(path: Path, portfolio: Portfolio) -> pl.DataFrame:
    """Its rows as text, with every column that a position can have."""
    with read_errors(str(path)):
        grids = grids_of(disk_file(path, path.parent), portfolio.file_format)
    if len(grids) > 1:
        raise VolmillError(
            f"{path} has several sheets: {', '.join(str(grid.sheet) for grid in grids)}. "
            f'Name that of the positions in volmill.toml, as in sheet = "{grids[0].sheet}".'
        )
    rows = read_dated_rows(path, _LAYOUT, _ALIASES, file_format=portfolio.file_format)
    if not {"value", "quantity"} & set(rows.columns):
        raise VolmillError(
            f"{path}: no value or quantity column. Its first line should be {_LAYOUT}"
        )
    if "side" not in rows.columns and (side := _column_of_sides(rows)):
        rows = rows.rename({side: "side"})
    absent = _OPTIONAL - set(rows.columns)
    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    return rows.with_columns(implies_dot=grids[0].implies_dot)


def _refuse_unread_currencies(path: Path, rows: pl.DataFrame, portfolio: Portfolio) -> None:
    """Of rows without a currency. Those under another header may be the amounts' or not."""
    own = {portfolio.currency} if portfolio.currency else set()
    for name in rows.drop("line", "date", "symbol", "implies_dot", *_OPTIONAL).columns:
        found = rows.select(_as_code(pl.col(name).str.extract("^([A-Za-z]{3})$")))
        codes = set(found.to_series().drop_nulls())
        of_currencies = re.search("currency|ccy|crncy", name) or codes & {*portfolio.conversions}
        if of_currencies and (len(codes | own) > 1 or _PENCE in codes):
            raise VolmillError(
                f"{path}: the column {name} has {', '.join(sorted(codes))}. Name it currency if "
                "the values are in those, or local_currency if only the prices are; "
                "otherwise take it out."
            )


def _as_code(currency: pl.Expr) -> pl.Expr:
    return currency.replace(dict.fromkeys(_PENCE_SPELLINGS, _PENCE)).str.to_uppercase()


def _column_of_sides(rows: pl.DataFrame) -> str | None:
    """One that says only long or short, whatever its header."""
    for column in rows.drop("line", "date", "symbol", "portfolio", strict=False):
        words = set(column.drop_nulls().str.to_lowercase().unique())
        if words and words <= {"long", "short"}:
            return column.name
    return None


def _own_rows(
    files: dict[Path, pl.DataFrame], portfolio: Portfolio, others: Collection[str]
) -> dict[Path, pl.DataFrame]:
    """Where the files name several portfolios, or another of the project's, this one's rows."""
    names = sorted({name for rows in files.values() for name in rows["portfolio"].drop_nulls()})
    own = [name for name in names if normalise(name) == normalise(portfolio.name)]
    if len(names) < 2 and set(map(normalise, names)).isdisjoint(map(normalise, others)):
        return files
    if not own:
        raise VolmillError(
            f'{portfolio.positions} has no row for "{portfolio.name}", only for '
            f"{', '.join(names[:5])}. Use one of those names in volmill.toml, with _ for a space, "
            "or take the column out to have them all."
        )
    for path, rows in files.items():
        refuse(path, rows, rows["portfolio"].is_null(), "portfolio", "the portfolio's name")
    return {path: rows.filter(pl.col("portfolio").is_in(own)) for path, rows in files.items()}


def _positions(
    path: Path, rows: pl.DataFrame, portfolio: Portfolio, renames: Mapping[str, str]
) -> pl.DataFrame:
    """One file's text as numbers, with the lots of a symbol added up."""
    side = _sides(path, rows)
    # Where a row has both, the value counts: it needs no price or contract size.
    counted = pl.col("value").is_null()
    decimal = portfolio.decimal or _decimal_mark(path, rows)
    stated, quoted = _as_code(pl.col("currency")), _as_code(pl.col("price_currency"))
    # Beside the prices' own currency, the other is the account's, unless it says pence.
    currency = pl.coalesce(pl.when(counted & stated.ne_missing(_PENCE)).then(quoted), stated)
    _refuse_unread_currencies(path, rows.filter(currency.is_null()), portfolio)
    rows = rows.with_columns(
        pl.col("symbol").replace(dict(renames)),
        quantity=pl.when(counted).then("quantity"),
        multiplier=pl.when(counted).then("multiplier"),
        currency=currency.fill_null(pl.lit(portfolio.currency, pl.String)),
    )
    _refuse_other_currencies(path, rows)
    in_pence = (rows["currency"] == _PENCE).fill_null(False)
    for name in "value", "quantity":
        numbers = parse_numbers(rows[name], str(path), decimal)
        usable = (numbers.abs() < _LARGEST).fill_null(False)
        refuse(path, rows, rows[name].is_not_null() & ~usable, name, "a number")
        signed = (numbers.abs() * side).fill_null(numbers).fill_null(0)
        rows = rows.with_columns((signed / (1 + 99 * in_pence.cast(pl.Int64))).alias(name))
    rows = rows.with_columns(
        pl.col("currency").replace(_PENCE, "GBP"),
        pl.col("quantity") * _multipliers(path, rows, decimal),
    )
    lots = rows.filter(pl.struct("date", "symbol").is_duplicated())
    refuse_conflicts(path, lots, "currency")
    return (
        rows.group_by("date", "symbol")
        .agg(pl.sum("value", "quantity"), pl.max("currency"))
        .with_columns(file=pl.lit(str(path)))
    )


def _multipliers(path: Path, rows: pl.DataFrame, decimal: str) -> pl.Series:
    """The units in one contract; 1 where a row does not say."""
    text = rows["multiplier"]
    numbers = parse_numbers(text, str(path), decimal)
    usable = ((numbers > 0) & (numbers < _LARGEST)).fill_null(False)
    refuse(path, rows, text.is_not_null() & ~usable, "multiplier", "a positive number")
    counted = rows["quantity"] != 0
    for name in headers_like(rows, *_MULTIPLIERS):  # corn has 5,000 bushels, and $50 a point
        other = to_numbers(rows[name], decimal).fill_nan(None)
        differs = counted & other.is_not_null() & other.ne_missing(numbers)
        refuse(path, rows, differs, name, "one multiplier: what a price change of 1 is worth")
    return numbers.fill_null(1)


def _sides(path: Path, rows: pl.DataFrame) -> pl.Series:
    """1 or -1 where a row says which, in its side or by a negative quantity beside its value."""
    amount = "value" if rows["value"].is_not_null().any() else "quantity"
    refuse(path, rows, rows["value"].is_null() & rows["quantity"].is_null(), amount, "a number")
    side = (
        rows["side"].str.to_lowercase().replace_strict(_SIDES, default=None, return_dtype=pl.Int64)
    )
    refuse(path, rows, side.is_null() & rows["side"].is_not_null(), "side", "long or short")
    # Either decimal mark gives the sign.
    value, quantity = (
        to_numbers(rows[name], ".").fill_null(to_numbers(rows[name], ",")).fill_nan(None)
        for name in ("value", "quantity")
    )
    for name, numbers in ("value", value), ("quantity", quantity):
        contradicted = ((side == 1) & (numbers < 0)).fill_null(False)
        refuse(path, rows, contradicted, name, "a positive number, since the side is long")
    # Futures, and positions that a broker could not price, are often valued at nothing.
    unvalued = ((value == 0) & (quantity != 0)).fill_null(False)
    refuse(path, rows, unvalued, "value", "what is at risk, or nothing to have the quantity count")
    return side.set((quantity < 0).fill_null(False), -1)


def _decimal_mark(path: Path, rows: pl.DataFrame) -> str:
    """As for prices: that which the amounts prove, or else the other columns."""
    amounts = decimal_evidence([rows["value"].fill_null(rows["quantity"]), rows["multiplier"]])
    if mark := amounts.verdict(str(path)):
        return mark
    rest = decimal_evidence(rows.drop("symbol", "portfolio"))
    if bool(rest.dot) != bool(rest.comma):
        return "." if rest.dot else ","
    if amounts.doubtful and not ("." in amounts.doubtful and rows["implies_dot"].all()):
        raise doubtful_mark(str(path), amounts.doubtful)
    return "."


def _refuse_other_currencies(path: Path, rows: pl.DataFrame) -> None:
    """A number loses its currency sign when it is read, so that must agree with the column."""
    sign = pl.col("value").str.extract(r"([A-Z]*\p{Sc}|[A-Za-z]{3})")
    code = pl.when(sign.str.contains("^[A-Za-z]{3}$")).then(sign.replace("GBp", _PENCE))
    meant = pl.coalesce(code, sign.replace_strict(_SIGNS, default=None))
    differs = sign != sign.drop_nulls().first().over("currency")
    contradicts = ~pl.col("currency").str.contains(pl.format("^(?:{})$", meant))
    is_number = pl.col("value").str.contains(r"\d")
    bad = rows.select(is_number & (differs | contradicts)).to_series().fill_null(False)
    refuse(path, rows, bad, "value", "a bare number, and its currency in a currency column")
