"""A grid whose header and columns are understood, and the conventions that its cells prove."""

import random
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import polars as pl

from schemas.errors import VolmillError
from schemas.price_columns import CLOSE_COLUMNS, VALUE_COLUMNS
from schemas.settings.file_format import FileFormat
from sources.files.formats.containers import InputFile, grids_of, read_errors
from sources.files.formats.grid import Chunk, Grid
from sources.files.layout.column_names import is_price
from sources.files.layout.columns import Columns
from sources.files.layout.header import Header, find_header, is_data
from sources.files.layout.plan import ColumnPlan, plan_table
from sources.files.values.dates import Order, decide_order, doubtful_order
from sources.files.values.file_names import family_of, symbol_from_name
from sources.files.values.numbers import decimal_evidence, doubtful_mark, proves_dot

_SIBLINGS_ASKED = 40

Evidence = tuple[set[str], str | None]  # a file's dates as spelled, and its decimal mark if proven
Families = dict[tuple[str, ...], list[Evidence]]


@dataclass
class PriceGrid:
    """Prices in a grid. Each convention is settled when first needed, by a pass of its own."""

    grid: Grid
    header: Header
    plan: ColumnPlan
    layout: FileFormat
    file: InputFile
    # Shared by the tables of one source, so that a folder's files are asked once.
    families: Families = field(default_factory=dict)
    # What was decided on the way, and why, by topic.
    notes: dict[str, str] = field(default_factory=dict)

    def columns(self, *roles: str) -> list[int]:
        """The positions of the columns that have any of these roles."""
        found = (s.columns[role] for s in self.plan.series for role in roles if role in s.columns)
        return sorted(set(found))

    @cached_property
    def starts_with_dots(self) -> bool:
        """Whether bare numbers can be taken as they are, with no look at the rest."""
        if self.layout.decimal:
            return self.layout.decimal == "."
        prices = self.columns(*CLOSE_COLUMNS)
        cells = (row.cell(column) for row in self.header.sample for column in prices)
        return self.grid.implies_dot or any(map(proves_dot, cells))

    def chunks(self, as_floats: bool = False) -> Iterator[Chunk]:
        """The data rows."""
        floats = frozenset(self.columns(*VALUE_COLUMNS) if as_floats else ())
        keys = {*self.columns("date", "symbol"), *self.plan.filters}
        with read_errors(self.grid.origin):
            yield from self.grid.chunks(self.header.shape, floats - keys)

    def _cells(self, columns: Collection[int]) -> Iterator[pl.Series]:
        """The cells in some columns, without ragged rows, whose cells may have shifted."""
        for chunk in self.chunks():
            cells = [chunk.columns[column] for column in columns]
            if chunk.ragged is not None:
                whole = ~chunk.ragged
                cells = [column.filter(whole) for column in cells]
            yield from (pl.concat(alike) for _, alike in groupby(cells, attrgetter("dtype")))

    @cached_property
    def distinct_dates(self) -> set[str]:
        """Every spelling in the date columns."""
        parts = (cells.drop_nulls().unique() for cells in self._cells(self.columns("date")))
        return {cell for cells in parts for cell in cells.cast(pl.String).to_list()}

    def related_dates(self) -> set[str]:
        """The same, with those of the files named like this one."""
        return self.distinct_dates.union(*(dates for dates, _ in self._siblings()))

    @cached_property
    def order(self) -> Order:
        """Whether the day or the month comes first."""
        cells = self.distinct_dates
        order, proof = decide_order(cells), "the whole column"
        if order is None:
            order, proof = decide_order(self.related_dates()), "the files named like it"
        if order is None:
            raise doubtful_order(self.grid.origin, cells)
        self.notes["date order"] = f"{order}, the only order that fits {proof}"
        return order

    @cached_property
    def decimal(self) -> str:
        """The decimal mark."""
        if self.layout.decimal:
            return self.layout.decimal
        origin, prices = self.grid.origin, self.columns(*CLOSE_COLUMNS)
        own = decimal_evidence(self._cells(prices))
        mark, reason = own.verdict(origin), "the prices prove it"
        if mark is None:
            keys = self.columns("date", "symbol", *CLOSE_COLUMNS)
            rest = decimal_evidence(self._cells(set(range(self.header.shape.width)) - set(keys)))
            if not (rest.dot and rest.comma):
                mark, reason = rest.verdict(origin), "the other columns prove it"
        if mark is None and own.doubtful:
            proven = {decimal for _, decimal in self._siblings()} - {None}
            if len(proven) == 1:
                mark, reason = proven.pop(), "the files named like it prove it"
            elif not (self.grid.implies_dot and "." in own.doubtful):
                raise doubtful_mark(origin, own.doubtful)
        if mark:
            self.notes["decimal mark"] = f'"{mark}": {reason}'
        return mark or "."

    def _siblings(self) -> list[Evidence]:
        """What the files beside this one show, where they differ only in their names' digits."""
        key = (self.file.name.rpartition("/")[0], family_of(self.file.name), *self.header.names)
        if key not in self.families:
            family = [f for f in self.file.neighbours() if family_of(f.name) == key[1]]
            asked = random.Random(0).sample(family, min(len(family), _SIBLINGS_ASKED))
            found = (self._evidence_of(other) for other in asked if len(family) > 1)
            self.families[key] = [evidence for evidence in found if evidence]
        return self.families[key]

    def _evidence_of(self, sibling: InputFile) -> Evidence | None:
        with suppress(VolmillError):  # it gets its own message when it is read
            for table in open_tables(sibling, self.layout)[:1]:
                if table.header.names == self.header.names:
                    marks = decimal_evidence(table._cells(table.columns(*CLOSE_COLUMNS)))
                    return table.distinct_dates, marks.verdict(sibling.origin)
        return None


def table_of(grid: Grid, file: InputFile, layout: FileFormat) -> PriceGrid:
    """The prices in a grid; VolmillError if it holds none, or their columns are in doubt."""
    header = find_header(grid, layout)
    plan = plan_table(Columns(grid.origin, header, layout), file.name)
    return PriceGrid(grid, header, plan, layout, file)


def open_tables(file: InputFile, layout: FileFormat) -> list[PriceGrid]:
    """A file's price tables: one, or a workbook's sheets if each holds a series of its own."""
    with read_errors(file.origin):
        grids = grids_of(file, layout)
    if len(grids) > 1:
        grids = [g for g in grids if any(is_data(row, layout) for row in g.head)] or grids[:1]
    if len(grids) <= 1:
        return [table_of(grid, file, layout) for grid in grids]
    with suppress(VolmillError):
        tables = [table_of(grid, replace(file, neighbours=list), layout) for grid in grids]
        if _belong_together(tables):
            return [_named_by_sheet(table) if table.plan.guessed else table for table in tables]
    sheets = " or ".join(f'"{grid.sheet}"' for grid in grids)
    raise VolmillError(
        f"{file.origin}: several sheets could hold the prices.\n"
        f"Set sheet = {sheets} for this source in volmill.toml."
    )


def _belong_together(tables: list[PriceGrid]) -> bool:
    """Whether sheets are parts of one panel, rather than prices beside returns or volumes."""
    if any(len(table.plan.series) > 1 for table in tables):
        return False
    if all(table.plan.series[0].symbol == table.grid.sheet for table in tables):
        return True
    names = tables[0].header.names
    return any(map(is_price, names)) and all(table.header.names == names for table in tables)


def _named_by_sheet(table: PriceGrid) -> PriceGrid:
    book = table.file.name.rpartition("/")[2]
    symbol = symbol_from_name(f"{book}/{table.grid.sheet}")
    series = [replace(table.plan.series[0], symbol=symbol)]
    return replace(table, plan=replace(table.plan, series=series, symbol_source="the sheet's name"))
