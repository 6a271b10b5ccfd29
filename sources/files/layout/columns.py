"""Which column holds what, by the settings, the header and the first rows."""

from functools import cached_property

from schemas.errors import VolmillError
from schemas.price_columns import CLOSE_COLUMNS, VALUE_COLUMNS
from schemas.settings.file_format import FileFormat
from sources.files.layout.column_names import is_price, is_unnamed, normalise, roles_of
from sources.files.layout.header import LEADING_COLUMNS, Header, is_date
from sources.files.values.numbers import has_fraction

_NAMES_SHOWN = 15


class Columns:
    """A table's columns, counted from 0."""

    def __init__(self, origin: str, header: Header, layout: FileFormat) -> None:
        self.origin, self.header, self.layout = origin, header, layout
        self.names = header.names
        self.chosen: dict[str, int] = {
            role: self.position(name, f"columns.{role}") for role, name in layout.columns.items()
        }

    def refusal(self, cause: str, fix: str) -> VolmillError:
        """An error that lists the columns, and names the setting that mends it."""
        shown = ", ".join(name[:40] for name in self.names[:_NAMES_SHOWN] if name)
        more = " ..." if len(self.names) > _NAMES_SHOWN else "."
        listing = f" The columns are: {shown}{more}" if shown else ""
        return VolmillError(
            f"{self.origin}: {cause}.{listing}\n{fix} for this source in volmill.toml."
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

    def assign(self, names: dict[int, str]) -> dict[str, int]:
        """For each role but the date, the one of these columns with the most trusted name."""
        ranked: dict[str, list[tuple[int, int]]] = {}
        for column, name in names.items():
            for role, rank in roles_of(name).items():
                if column not in self.chosen.values() and self._may_hold(column, role):
                    ranked.setdefault(role, []).append((rank, column))
        if "close" in self.chosen:
            ranked.pop("adj_close", None)  # or it would be modelled in place of the user's choice
        for role in CLOSE_COLUMNS:
            ranks = sorted(rank for rank, _ in ranked.get(role, []))
            if role not in self.chosen and len(ranks) > 1 and ranks[0] == ranks[1]:
                raise self.refusal(
                    f"several columns could be the {role}", f"Set columns.{role} by position"
                )
        roles = (*VALUE_COLUMNS, "symbol", "time")
        found = {role: min(ranked[role])[1] for role in roles if role in ranked}
        spelled = {normalise(name): column for column, name in names.items()}
        # In SDMX, as the ECB writes it, KEY names the series; elsewhere it may be a row's number.
        if {"key", "obs_value"} <= spelled.keys() and "close" not in self.chosen:
            found.setdefault("symbol", spelled["key"])
        # yfinance's history() gives these two beside a Close that it has adjusted already.
        if "close" in found and {"dividends", "stock_splits"} <= spelled.keys():
            found.setdefault("adj_close", found["close"])
        return found

    def _may_hold(self, column: int, role: str) -> bool:
        if role == "close":
            # yfinance heads its dates "Price".
            return normalise(self.names[column]) != "price" or column != self.date
        if role != "symbol":
            return True
        values = self.header.values(column)
        if any(map(has_fraction, values)):
            return False  # the prices of COIN or FUND
        name = normalise(self.names[column])
        if name not in ("name", "id") or not all(map(str.isdigit, values)):
            return True
        if name == "name":
            return len(set(values)) > 1  # else a vendor's own constant
        days = [] if self.date is None else self.header.values(self.date)
        return not len(set(values)) == len(set(days)) == len(values) > 1  # else it counts rows

    def holds_dates(self, column: int) -> bool:
        """Whether most of a column's first cells are dates."""
        values = self.header.values(column)[:7]
        return 2 * sum(is_date(value, self.layout) for value in values) > len(values)

    @cached_property
    def date(self) -> int | None:
        """The column of trading dates."""
        if "date" in self.chosen:
            return self.chosen["date"]
        ranked = sorted(
            (roles_of(name)["date"], column)
            for row in (self.header.row, *self.header.below)
            for column, name in enumerate(row.cells[: len(self.names)])
            if "date" in roles_of(name) and column not in self.chosen.values()
        )
        named = [column for _, column in ranked]
        # Under another name, such as an expiry's, only a leading column is trusted.
        others = [
            column
            for column, name in enumerate(self.names[:LEADING_COLUMNS])
            if column == 0 or is_unnamed(name) or (column == 1 and not is_price(name))
        ]
        return next(filter(self.holds_dates, named + others), named[0] if named else None)

    def required_date(self) -> int:
        """The same, or a refusal."""
        if self.date is None:
            raise self.refusal("no column of dates was found", "Set columns.date and date_format")
        return self.date

    def date_of_each(self, series: list[int]) -> dict[int, int]:
        """For each series' column its date column: its own, where tables stand side by side."""
        current, dates, starts = self.required_date(), {}, set(series)
        passed_a_series = False
        for column, name in enumerate(self.names):
            if column in starts:
                dates[column], passed_a_series = current, True
            elif passed_a_series and self.is_date_column(column, name):
                current, passed_a_series = column, False
        return dates

    def is_date_column(self, column: int, name: str) -> bool:
        """Whether a column is headed as dates are, and holds them."""
        headed = is_unnamed(name) or "date" in roles_of(name.rstrip("._0123456789"))
        return headed and self.holds_dates(column)
