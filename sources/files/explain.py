"""What was understood of a file, and why, in words."""

from pathlib import Path

import polars as pl

from schemas.delivery import RAW_PRICES
from schemas.price_columns import VALUE_COLUMNS
from schemas.settings.file_format import FileFormat
from sources.files.formats.containers import disk_file
from sources.files.layout.price_grid import PriceGrid
from sources.files.reader import tables_in
from sources.files.rows import read_rows

_NAMES_SHOWN = 8


def explain_file(
    path: Path, layout: FileFormat, base: Path
) -> tuple[pl.DataFrame, dict[str, dict[str, str]]]:
    """All of a file's raw rows and, for each table in it, the findings by topic."""
    frames = [pl.DataFrame(schema=RAW_PRICES).drop(VALUE_COLUMNS.keys() - {"close"})]
    explanations = {}
    for table in tables_in(disk_file(path, base), layout, {}):
        rows = list(read_rows(table))
        frames += rows
        explanations[table.grid.origin] = _findings(table, rows[0] if rows else frames[0])
    return pl.concat(frames, how="diagonal"), explanations


def _findings(table: PriceGrid, rows: pl.DataFrame) -> dict[str, str]:
    header, plan, layout = table.header, table.plan, table.layout
    findings = {"format": table.grid.kind}
    if not table.grid.typed:
        place = f"line {header.row.line}" if header.row.line else "none"
        findings["header"] = f"{place}; the data starts on line {header.shape.first_line}"
    findings["symbol"] = f"from {plan.symbol_source}"
    if plan.guessed:
        findings["symbol"] += "; set symbol in volmill.toml to choose another"
    if plan.day:
        findings["date"] = f"{plan.day}, from the file's name"
    for role in ("date", *VALUE_COLUMNS):
        if columns := table.columns(role):
            findings[role] = _listed(table, columns) + _reason(table, role)
    if plan.filters:
        findings["filter"] = "; ".join(
            f"{_listed(table, [column])} is {' or '.join(values)}"
            for column, values in plan.filters.items()
        )
    if rows.is_empty():
        findings["rows"] = "none that the filter keeps" if plan.filters else "none with a price"
    used = {*table.columns("symbol", "date", *VALUE_COLUMNS), *plan.filters}
    if unused := [c for c, name in enumerate(header.names) if name and c not in used]:
        findings["not used"] = _listed(table, unused)
    if not plan.day:
        read = dict(rows.head(50).drop_nulls("date").select("line", "date").rows()[::-1])
        column = plan.series[0].columns["date"]
        for row in [row for row in header.sample if row.line in read][:1]:
            findings["first date"] = f'"{row.cell(column)}" is {read[row.line]:%d %B %Y}'
    if layout.date_format:
        findings["date order"] = f"{layout.date_format}, as set"
    if layout.timezone:
        findings["time zone"] = f"{layout.timezone}, as set"
    if layout.decimal:
        findings["decimal mark"] = f'"{layout.decimal}", as set'
    return findings | table.notes


def _listed(table: PriceGrid, columns: list[int]) -> str:
    names = table.header.names
    labels = list(
        dict.fromkeys(f'"{names[c]}"' if names[c] else f"column {c + 1}" for c in columns)
    )
    more = f" and {len(labels) - _NAMES_SHOWN:,} more" if len(labels) > _NAMES_SHOWN else ""
    return ", ".join(labels[:_NAMES_SHOWN]) + more


def _reason(table: PriceGrid, role: str) -> str:
    reason = ", as set" if role in table.layout.columns else ""
    if role == "adj_close" and table.columns(role) == table.columns("close"):
        reason += ", which yfinance has adjusted already"
    if role == "adj_close" or (role == "close" and not table.columns("adj_close")):
        reason += "; this is the price that is modelled"
    return reason
