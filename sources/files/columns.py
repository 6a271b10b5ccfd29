"""Which column holds what, and which symbol each series has."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date

from schemas.errors import VolmillError
from schemas.file_format import FileFormat
from sources.files.grid import Grid, Row
from sources.files.header import Header, is_date
from sources.files.names import (
    FIELD_ROLES,
    NUMBER_ROLES,
    PRICE_ROLES,
    is_price,
    is_unnamed,
    looks_like_ticker,
    normalise,
    roles_of,
    split_compound,
)
from sources.files.numbers import holds_words, looks_like_number
from sources.files.symbols import date_from_name, symbol_from_name

_TERMINAL_TICKER = re.compile(r"\S.* (?:Equity|Index|Curncy|Comdty|Govt|Corp)")
_TITLED_SYMBOL = re.compile(r"(?:security|ticker|symbol|ric|instrument)\s*[:=\t]+\s*([^\t]+)", re.I)
_UNITS = frozenset({"usd", "eur", "gbp", "chf", "jpy", "float", "double", "number"})


@dataclass(frozen=True)
class Series:
    """The columns, by role, of one symbol; or of all, if `symbol` is among the roles."""

    symbol: str | None
    columns: dict[str, int]


@dataclass(frozen=True)
class Plan:
    """How rows become prices."""

    series: list[Series]
    symbol_source: str
    guessed: bool = False
    day: date | None = None  # of a file that has no date column
    qualifiers: list[int] = field(default_factory=list)  # may tell rows of one day apart
    filters: dict[int, list[str]] = field(default_factory=dict)


def plan_columns(grid: Grid, header: Header, layout: FileFormat) -> Plan:
    """The reading of a table's columns; VolmillError if it is in doubt."""
    planner = _Planner(grid, header, layout)
    plan = planner.plan()
    if layout.symbol:
        if len(plan.series) > 1:
            raise planner.refusal(
                "symbol is set, but there are several series", "Remove it, or set columns.close"
            )
        only = Series(layout.symbol, plan.series[0].columns)
        plan = replace(plan, series=[only], symbol_source="the symbol setting", guessed=False)
    repeated = [s for s, count in Counter(s.symbol for s in plan.series).items() if count > 1]
    if repeated:
        raise planner.refusal(
            f'two columns are headed "{repeated[0]}"',
            "Rename one, or set columns.close by position",
        )
    filters = {
        planner.position(name, "filter"): [values] if isinstance(values, str) else values
        for name, values in layout.filter.items()
    }
    return replace(plan, filters=filters)


class _Planner:
    def __init__(self, grid: Grid, header: Header, layout: FileFormat) -> None:
        self.grid, self.header, self.layout = grid, header, layout
        self.names = header.names
        self.chosen: dict[str, int] = {
            role: self.position(name, f"columns.{role}") for role, name in layout.columns.items()
        }

    def refusal(self, cause: str, fix: str) -> VolmillError:
        shown = ", ".join(name[:40] for name in self.names[:15] if name)
        listing = f" The columns are: {shown}{' ...' * (len(self.names) > 15)}." if shown else ""
        return VolmillError(
            f"{self.grid.origin}: {cause}.{listing}\n{fix} for this source in volmill.toml."
        )

    def position(self, wanted: str | int, setting: str) -> int:
        """The column that a setting names."""
        if isinstance(wanted, str):
            for spell in (str.strip, normalise):
                spelled = [spell(name) for name in self.names]
                if spell(wanted) and spell(wanted) in spelled:
                    return spelled.index(spell(wanted))
        if str(wanted).isdecimal() and 0 < int(wanted) <= len(self.names):
            return int(wanted) - 1
        raise self.refusal(f'there is no column "{wanted}"', f"Correct {setting}")

    def plan(self) -> Plan:
        named_price = any(role in self.chosen for role in PRICE_ROLES)
        if not any(self.names) and not named_price:
            if len(self.names) > 2:
                raise self.refusal(
                    "the table has no header",
                    "Set columns by position, such as columns = { date = 1, close = 5 },",
                )
            self.chosen["close"], named_price = 1 - (self.date_column() or 0), True
        if not named_price and (grouped := self.grouped()):
            return grouped
        columns = self.assign(dict(enumerate(self.names))) | self.chosen
        if named_price or (_priced(columns) and not self.is_a_ticker(columns)):
            return self.long(columns)
        return self.wide()

    def assign(self, names: dict[int, str]) -> dict[str, int]:
        """For each role, the column with the most trusted name."""
        ranked: dict[str, list[tuple[int, int]]] = {}
        for column, name in names.items():
            if column not in self.chosen.values():
                for role, rank in roles_of(name).items():
                    ranked.setdefault(role, []).append((rank, column))
        if "close" in self.chosen:
            ranked.pop("adj_close", None)  # or it would be modelled in place of the user's choice
        for role in PRICE_ROLES:
            ranks = sorted(rank for rank, _ in ranked.get(role, []))
            if role not in self.chosen and len(ranks) > 1 and ranks[0] == ranks[1]:
                raise self.refusal(
                    f"several columns could be the {role}", f"Set columns.{role} by position"
                )
        roles = (*NUMBER_ROLES, "symbol", "time")
        columns = {role: min(ranked[role])[1] for role in roles if role in ranked}
        # yfinance's history() gives these two beside a Close that it has adjusted already.
        spelled = set(map(normalise, names.values()))
        if {"dividends", "stock_splits"} <= spelled and "close" in columns:
            columns.setdefault("adj_close", columns["close"])
        return columns

    def date_column(self) -> int | None:
        if "date" in self.chosen:
            return self.chosen["date"]
        labels = [self.header.row, *self.header.below]
        named = sorted(
            (roles_of(name)["date"], column)
            for row in labels
            for column, name in enumerate(row.cells[: len(self.names)])
            if "date" in roles_of(name) and column not in self.chosen.values()
        )
        columns = [column for _, column in named]
        # Under another name, such as an expiry's, only a first column is trusted.
        others = [c for c, name in enumerate(self.names[:40]) if c < 2 or is_unnamed(name)]
        for column in columns + others:
            values = self.header.values(column)[:7]
            if (
                column in others
                and column not in columns
                and is_price(self.names[column])
                and column
            ):
                continue
            if 2 * sum(is_date(value, self.layout) for value in values) > len(values):
                return column
        return columns[0] if columns else None

    def required_date(self) -> int:
        column = self.date_column()
        if column is None:
            raise self.refusal("no column of dates was found", "Set columns.date and date_format")
        return column

    def is_a_ticker(self, columns: dict[str, int]) -> bool:
        """Whether the supposed price, such as NAV or PX, is one ticker among others."""
        name = self.names[columns.get("close", 0)]
        strangers = [other for other in self.names if other and not roles_of(other)]
        return (
            name in ("NAV", "PX", "PRC", "LTP", "MID", "RATE", "SLOT")
            and not columns.keys() & {"symbol", "high", "volume", "adj_close"}
            and len(strangers) > 0
            and all(map(looks_like_ticker, strangers))
        )

    def long(self, columns: dict[str, int]) -> Plan:
        """One price column: one series, or a symbol on each row."""
        day = None
        if self.date_column() is None and "symbol" in columns:
            day = date_from_name(self.grid.name)
        if day is None:
            columns["date"] = self.required_date()
        if columns.get("time") == columns.get("date"):
            columns.pop("time", None)
        if "symbol" in columns and "symbol" not in self.chosen and self.is_no_symbol(columns):
            del columns["symbol"]
        spare = [c for c in range(len(self.names)) if c not in columns.values()]
        qualifiers = [c for c in spare if "qualifier" in roles_of(self.names[c])]
        if "symbol" in columns:
            source = f'the column "{self.names[columns["symbol"]] or columns["symbol"] + 1}"'
            return Plan([Series(None, columns)], source, day=day, qualifiers=qualifiers)
        qualifiers += [
            column
            for column in spare
            if column not in qualifiers
            and (
                "symbol" in roles_of(self.names[column]) or holds_words(self.header.values(column))
            )
        ]
        if symbol := self.titled_symbol():
            return Plan([Series(symbol, columns)], "the title", qualifiers=qualifiers)
        series = Series(symbol_from_name(self.grid.name), columns)
        return Plan([series], "the file's name", guessed=True, qualifiers=qualifiers)

    def is_no_symbol(self, columns: dict[str, int]) -> bool:
        """Whether a vaguely named column holds row numbers or a vendor's constant."""
        values = self.header.values(columns["symbol"])
        if normalise(self.names[columns["symbol"]]) not in ("name", "id"):
            return False
        days = self.header.values(columns["date"]) if "date" in columns else []
        counts_rows = len(set(values)) == len(set(days)) == len(values)
        is_name = normalise(self.names[columns["symbol"]]) == "name"
        return all(map(str.isdigit, values)) and (counts_rows or (is_name and len(set(values)) < 2))

    def titled_symbol(self) -> str | None:
        for row in self.header.above:
            cells = [cell for cell in row.cells if cell]
            if labelled := _TITLED_SYMBOL.match("\t".join(cells).lstrip("# ")):
                return labelled[1].strip()
            if len(cells) == 1 and _TERMINAL_TICKER.fullmatch(cells[0]) and cells[0][:3].isupper():
                return cells[0]
        return None

    def grouped(self) -> Plan | None:
        """Fields that repeat under, over or beside the symbols that they belong to."""
        labels = self.label_row() or self.compound_labels()
        if not labels:
            return None
        groups: dict[str, dict[int, str]] = {}
        for column, (symbol, name) in labels.items():
            groups.setdefault(symbol, {})[column] = name
        dates = [c for c, name in enumerate(self.names) if "date" in roles_of(name)]
        side_by_side = len(dates) > 1 and len({self.names[column] for column in dates}) == 1
        first_date = self.required_date()
        series = []
        for symbol, names in groups.items():
            if _priced(columns := self.assign(names)):
                left = [c for c in dates if c < min(columns.values()) and side_by_side]
                series.append(Series(symbol, columns | {"date": max(left, default=first_date)}))
        return Plan(series, "the header") if series else None

    def label_row(self) -> dict[int, tuple[str, str]]:
        """Each field column's symbol and name, where another header row holds the symbols."""
        first_date = self.date_column()
        fields = [
            column
            for column, name in enumerate(self.names)
            if FIELD_ROLES & roles_of(name).keys() and column != first_date
        ]
        prices = Counter(self.names[c] for c in fields if is_price(self.names[c]))
        if not prices or any("symbol" in roles_of(name) for name in self.names):
            return {}
        groups = max(prices.values())
        for row in [*self.header.below, *reversed(self.header.above[-2:])]:
            labelled = "symbol" in roles_of(row.cells[0])
            symbols = _spread(Row(0, ["", *row.cells[1:]]) if labelled else row, len(self.names))
            found = {symbols[column] for column in fields}
            full = all(row.cell(column) for column in fields)
            alone = (labelled or (row in self.header.below and not row.cells[0])) and full
            plausible = not any(
                s.lower() in _UNITS or roles_of(s) and not s.isupper() for s in found
            )
            if "" not in found and len(found) >= groups and (labelled or plausible):
                if groups > 1 or (alone and len(found) == 1):
                    return {column: (symbols[column], self.names[column]) for column in fields}
        return {}

    def compound_labels(self) -> dict[int, tuple[str, str]]:
        if any(is_price(name) or "symbol" in roles_of(name) for name in self.names[1:]):
            return {}
        values = {c: name for c, name in enumerate(self.names) if name and not roles_of(name)}
        labels = {
            c: pair for c, name in values.items() if (pair := split_compound(name)) and pair[0]
        }
        tickers = all(looks_like_ticker(symbol) for symbol, _ in labels.values())
        several_fields = len({name for _, name in labels.values()}) > 1
        regular = several_fields and len({symbol for symbol, _ in labels.values()}) < len(labels)
        return labels if 2 * len(labels) >= len(values) and (tickers or regular) else {}

    def wide(self) -> Plan:
        """A column of prices for each symbol."""
        day = self.required_date()
        names = {c: name for c, name in enumerate(self.names) if c != day and not is_unnamed(name)}
        words = [c for c in names if holds_words(row.cell(c) for row in self.header.sample)]
        # In capitals, LOW and OPEN are tickers too.
        known = {c for c, name in names.items() if roles_of(name) and not _could_be_ticker(name)}
        roles = {role for name in names.values() for role in roles_of(name)}
        symbols = {c: name for c, name in names.items() if c not in words and c not in known}
        has_fields = {"high", "low"} <= roles or any(
            roles_of(names[c]).keys() & {*FIELD_ROLES, "symbol"} for c in known
        )
        # Under a date header that is strange too, strange words may well be fields.
        foreign = not (
            "date" in self.chosen
            or is_unnamed(self.names[day])
            or roles_of(self.names[day])
            or all(map(looks_like_ticker, symbols.values()))
        )
        if not symbols or has_fields or foreign or any(map(_is_a_price, symbols.values())):
            raise self.refusal(
                "no column is known to hold the closing price",
                'Set columns = { date = "...", close = "..." }, or only its date if each other '
                "column is a symbol,",
            )
        series = [Series(name, {"date": day, "close": column}) for column, name in symbols.items()]
        vague = len(series) == 1 and not looks_like_ticker(next(iter(symbols.values())))
        return Plan(series, "the header", guessed=vague, qualifiers=words)


def _priced(columns: dict[str, int]) -> bool:
    return any(role in columns for role in PRICE_ROLES)


def _could_be_ticker(name: str) -> bool:
    return name.isupper() and len(name) <= 4


def _is_a_price(name: str) -> bool:
    """Whether a supposed header is a garbled data row's cell."""
    return looks_like_number(name) and re.fullmatch(r"\d+|\d+[KMB]", name) is None


def _spread(row: Row, width: int) -> list[str]:
    """A row with each label carried to the right, as a merged cell spans its columns."""
    labels = [""]
    for column in range(width):
        labels.append(labels[-1] if is_unnamed(row.cell(column)) else row.cell(column))
    return labels[1:]
