"""A table's layout: long, wide or stacked, and the symbol of each series."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from schemas.price_columns import CLOSE_COLUMNS, VALUE_COLUMNS
from sources.files.layout.column_names import (
    is_unnamed,
    is_vague_price,
    looks_like_ticker,
    normalise,
    roles_of,
)
from sources.files.layout.columns import Columns
from sources.files.layout.header import Header
from sources.files.layout.stacked import fields_by_symbol
from sources.files.values.file_names import date_from_name, symbol_from_name
from sources.files.values.numbers import has_fraction, holds_words, to_numbers

_TERMINAL_TICKER = re.compile(r"[A-Z0-9][A-Z0-9 ./]* (?:Equity|Index|Curncy|Comdty|Govt|Corp)")
_TITLED_SYMBOL = re.compile(r"(?:security|ticker|symbol|ric)\s*[:=\t]+\s*([^\t]+)", re.I)
# Among this many tickers, HIGH and LOW are tickers too.
_PLAINLY_WIDE = 20
_DAILY_RANGE = 1.1


@dataclass(frozen=True)
class SymbolColumns:
    """The columns, by role, of one symbol; or of all, if `symbol` is among the roles."""

    symbol: str | None
    columns: dict[str, int]


@dataclass(frozen=True)
class ColumnPlan:
    """How rows become prices."""

    series: list[SymbolColumns]
    symbol_source: str
    guessed: bool = False
    day: date | None = None  # of a file that has no date column
    qualifiers: list[int] = field(default_factory=list)  # may tell rows of one day apart
    filters: dict[int, list[str]] = field(default_factory=dict)

    @property
    def guessed_symbols(self) -> set[str]:
        """The symbols that come from a name, and not from the table."""
        return {series.symbol for series in self.series if series.symbol and self.guessed}


def plan_table(columns: Columns, file_name: str) -> ColumnPlan:
    """What a table's columns hold; VolmillError if it is in doubt."""
    plan, layout = _plan(columns, file_name), columns.layout
    if layout.symbol:
        if len(plan.series) > 1:
            raise columns.refusal(
                "symbol is set, but there are several series", "Remove it, or set columns.close"
            )
        only = SymbolColumns(layout.symbol, plan.series[0].columns)
        plan = replace(plan, series=[only], symbol_source="the symbol setting", guessed=False)
    symbol, count = Counter(series.symbol for series in plan.series).most_common(1)[0]
    if count > 1:
        raise columns.refusal(
            f'two columns are headed "{symbol}"', "Rename one, or set columns.close by position"
        )
    filters = {
        columns.position(name, "filter"): [values] if isinstance(values, str) else values
        for name, values in layout.filter.items()
    }
    return replace(plan, filters=filters)


def _plan(columns: Columns, file_name: str) -> ColumnPlan:
    names = dict(enumerate(columns.names))
    if _is_priced(columns.chosen):
        return _long(columns, columns.assign(names) | columns.chosen, file_name)
    if not any(columns.names):
        if len(names) != 2:
            raise columns.refusal(
                "the table has no header",
                "Set columns by position, such as columns = { date = 1, close = 5 },",
            )
        return _long(columns, {"close": 1 - columns.required_date()}, file_name)
    if stacked := _stacked(columns):
        return stacked
    roles = columns.assign(names) | columns.chosen
    if _is_priced(roles) and not _is_one_among_others(columns, roles):
        return _long(columns, roles, file_name)
    return _wide(columns, file_name)


def _is_priced(roles: dict[str, int]) -> bool:
    return any(role in roles for role in CLOSE_COLUMNS)


def _is_one_among_others(columns: Columns, roles: dict[str, int]) -> bool:
    """Whether the supposed price, such as NAV or Value, may be one of several series."""
    if roles.keys() & {"symbol", "adj_close"} or not is_vague_price(columns.names[roles["close"]]):
        return False
    unknown = [
        name
        for column, name in enumerate(columns.names)
        if name and not roles_of(name) and not holds_words(columns.header.values(column))
    ]
    tickers = all(map(looks_like_ticker, unknown))
    if roles.keys() & {"high", "volume"}:
        return tickers and len(unknown) >= _PLAINLY_WIDE
    return len(unknown) > 1 and (tickers or columns.names[roles["close"]].upper() != "NAV")


def _long(columns: Columns, roles: dict[str, int], file_name: str) -> ColumnPlan:
    """One price column: one series, or a symbol on each row."""
    names = columns.names
    day = date_from_name(file_name) if columns.date is None and "symbol" in roles else None
    if day is None:
        roles["date"] = columns.required_date()
    if roles.get("time") == roles.get("date"):
        roles.pop("time", None)
    spare = [column for column in range(len(names)) if column not in roles.values()]
    # Beside the date, a timestamp is what shows bars to be intraday.
    clocks = (c for c in spare if "date" in roles_of(names[c]) and "time" in names[c].lower())
    if "time" not in roles and (clock := next(clocks, None)) is not None:
        roles["time"] = clock
    if "symbol" in roles:
        source = f'the column "{names[roles["symbol"]] or roles["symbol"] + 1}"'
        qualifiers = [column for column in spare if "qualifier" in roles_of(names[column])]
        return ColumnPlan([SymbolColumns(None, roles)], source, day=day, qualifiers=qualifiers)
    qualifiers = [
        column
        for column in spare
        if roles_of(names[column]).keys() & {"qualifier", "symbol"}
        or holds_words(columns.header.values(column))
    ]
    if symbol := _titled_symbol(columns.header):
        return ColumnPlan([SymbolColumns(symbol, roles)], "the title", qualifiers=qualifiers)
    series = SymbolColumns(symbol_from_name(file_name), roles)
    return ColumnPlan([series], "the file's name", guessed=True, qualifiers=qualifiers)


def _titled_symbol(header: Header) -> str | None:
    for row in header.above:
        cells = [cell for cell in row.cells if cell]
        if labelled := _TITLED_SYMBOL.match("\t".join(cells).lstrip("# ")):
            return labelled[1].strip()
        if len(cells) == 1 and _TERMINAL_TICKER.fullmatch(cells[0]):
            return cells[0]
    return None


def _stacked(columns: Columns) -> ColumnPlan | None:
    """Fields that repeat for each symbol."""
    groups = {symbol: columns.assign(names) for symbol, names in fields_by_symbol(columns).items()}
    starts = {symbol: min(roles.values()) for symbol, roles in groups.items() if _is_priced(roles)}
    if not starts:
        return None
    dates = columns.date_of_each(list(starts.values()))
    series = [SymbolColumns(s, groups[s] | {"date": dates[start]}) for s, start in starts.items()]
    return ColumnPlan(series, "the header")


def _wide(columns: Columns, file_name: str) -> ColumnPlan:
    """A column of prices for each symbol."""
    day = columns.required_date()
    symbols: dict[int, str] = {}
    fields: set[str] = set()
    words: list[int] = []
    for column, name in enumerate(columns.names):
        if column == day or is_unnamed(name) or columns.is_date_column(column, name):
            continue
        values = columns.header.values(column)
        # In capitals, LOW and OPEN may be tickers; and an Index may be a price or a row number.
        may_be_ticker = (name.isupper() and len(name) <= 4) or (
            normalise(name) == "index" and any(map(has_fraction, values))
        )
        if roles_of(name) and not may_be_ticker:
            fields.update(roles_of(name))
        elif holds_words(values):
            words.append(column)
        else:
            symbols[column] = name
    if not symbols or fields & {*VALUE_COLUMNS, "symbol"} or _may_be_fields(columns, symbols):
        raise columns.refusal(
            "no column is known to hold the closing price",
            'Set columns = { date = "...", close = "..." }, or only its date if each other '
            "column is a symbol,",
        )
    dates = columns.date_of_each(list(symbols))
    series = [SymbolColumns(name, {"date": dates[c], "close": c}) for c, name in symbols.items()]
    heading = next(iter(symbols.values()))
    if len(series) > 1 or looks_like_ticker(heading):
        return ColumnPlan(series, "the header", qualifiers=words)
    # A lone word, such as "y" or "Gold", may be a field's name as well as a symbol.
    if looks_like_ticker(symbol_from_name(file_name)):
        return _long(columns, series[0].columns, file_name)
    return ColumnPlan(series, "the header", guessed=True, qualifiers=words)


def _may_be_fields(columns: Columns, symbols: dict[int, str]) -> bool:
    """Whether supposed symbols could as well be one series' fields, or a garbled row's prices."""
    if "date" in columns.chosen or len(symbols) >= _PLAINLY_WIDE:
        return False
    spelled = {name.lower() for name in symbols.values()}
    if {"high", "low"} <= spelled or {"bid", "ask"} <= spelled or any(map(has_fraction, spelled)):
        return True
    if all(map(looks_like_ticker, symbols.values())):
        return False
    date_name = columns.names[columns.required_date()]
    if not columns.header.sample:
        return "date" not in roles_of(date_name) or bool(
            columns.header.above + columns.header.below
        )
    if not (is_unnamed(date_name) or roles_of(date_name)):
        return True
    lowered_tickers = all(re.fullmatch("[a-z]{1,4}", name) for name in symbols.values())
    return not lowered_tickers and _lie_close_together(columns, list(symbols))


def _lie_close_together(columns: Columns, places: list[int]) -> bool:
    """Whether three neighbours always nearly agree, as a high, a low and a close do."""
    sample = columns.header.sample
    if len({sample[0].cell(place) for place in places}) == 1:
        return False  # indices with a common base
    texts = [pl.Series(str(place), [row.cell(place) for row in sample]) for place in places]
    numbers = [to_numbers(text, ".").fill_null(to_numbers(text, ",")) for text in texts]
    trios = (pl.DataFrame(numbers[start : start + 3]) for start in range(len(numbers) - 2))
    gaps = (trio.max_horizontal() / trio.min_horizontal() for trio in trios)
    return any(isinstance(usual := gap.median(), float) and usual < _DAILY_RANGE for gap in gaps)
