"""Headers that give each column both a symbol and a field, such as AAPL and Close."""

from collections import Counter

from schemas.price_columns import VALUE_COLUMNS
from sources.files.formats.grid import Row
from sources.files.layout.column_names import (
    is_price,
    is_unnamed,
    looks_like_ticker,
    roles_of,
    split_compound,
)
from sources.files.layout.columns import Columns

_UNITS = frozenset({"usd", "eur", "gbp", "chf", "jpy", "float", "double", "number"})


def fields_by_symbol(columns: Columns) -> dict[str, dict[int, str]]:
    """For each symbol in the header, its columns and their fields; empty for other layouts."""
    if any("symbol" in roles_of(name) for name in columns.names[1:]):
        return {}
    groups: dict[str, dict[int, str]] = {}
    for column, (symbol, name) in (_from_two_rows(columns) or _from_one_row(columns)).items():
        groups.setdefault(symbol, {})[column] = name
    return groups


def _from_two_rows(columns: Columns) -> dict[int, tuple[str, str]]:
    header, names = columns.header, columns.names
    rows = [*header.below, *reversed(header.above[-2:])]
    if not rows or "symbol" in roles_of(names[0]):
        return {}
    fields = [
        column
        for column, name in enumerate(names)
        if VALUE_COLUMNS.keys() & roles_of(name).keys() and column != columns.date
    ]
    repeats = max(Counter(names[c] for c in fields if is_price(names[c])).values(), default=0)
    for row in rows:
        labelled = "symbol" in roles_of(row.cells[0])
        labels = _spread(Row(0, ["", *row.cells[1:]]) if labelled else row, len(names))
        found = {labels[column] for column in fields}
        if "" in found or not (labelled or all(map(_may_be_symbol, found))):
            continue
        # One symbol must head every field, or the row is a title.
        is_banner = all(map(row.cell, fields)) and (labelled or row in header.below)
        if len(found) >= repeats > 1 or (is_banner and len(found) == 1):
            return {column: (labels[column], names[column]) for column in fields}
    return {}


def _may_be_symbol(label: str) -> bool:
    return label.lower() not in _UNITS and (label.isupper() or not roles_of(label))


def _spread(row: Row, width: int) -> list[str]:
    """A row with each label carried to the right, as a merged cell spans its columns."""
    labels = [""]
    for column in range(width):
        labels.append(labels[-1] if is_unnamed(row.cell(column)) else row.cell(column))
    return labels[1:]


def _from_one_row(columns: Columns) -> dict[int, tuple[str, str]]:
    if any(map(is_price, columns.names[1:])):
        return {}
    strange = {
        column: name
        for column, name in enumerate(columns.names)
        if name and column != columns.date and not roles_of(name)
    }
    pairs = {column: split_compound(name) for column, name in strange.items()}
    labels = {c: pair for c, pair in pairs.items() if pair and "other" not in roles_of(pair[0])}
    symbols, fields = ({pair[part] for pair in labels.values()} for part in (0, 1))
    regular = len(fields) > 1 and len(symbols) < len(labels)
    if 2 * len(labels) < len(strange) or not (regular or all(map(looks_like_ticker, symbols))):
        return {}
    # A plain ticker among them stands for its close.
    plain = {c: (n, "close") for c, n in strange.items() if not pairs[c] and n.isalpha()}
    return labels and labels | {c: pair for c, pair in plain.items() if pair[0].isupper()}
