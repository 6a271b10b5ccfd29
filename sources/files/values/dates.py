"""Columns of dates, read on the evidence of the whole column."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from schemas.settings.source import Source
from sources.files.values.date_spellings import (
    EARLIEST,
    Stamp,
    epoch_moment,
    epoch_unit,
    read_formatted,
    read_stamp,
)
from sources.files.values.time_zones import day_shifts, local_time

Order = Literal["day first", "month first"]

# Mixed orders make every date up to the 12th doubtful, so very few strays are tolerated.
_STRAY_SHARE = 0.01
_SPREADSHEET_DAYS = (10_000, 80_000)  # 1927 to 2119
_SPREADSHEET_ZERO = datetime(1899, 12, 30)
_SMALLEST_EPOCH = 10**8
_LATEST = date(9999, 12, 30)  # a day short, for the time zones east of UTC
_UNIX_ZERO = date(1970, 1, 1)
_DAY_NUMBERS = range((EARLIEST - _UNIX_ZERO).days, (_LATEST - _UNIX_ZERO).days + 1)
_DAYS_THAT_SHOW_A_WEEK = 10


class Dates(NamedTuple):
    """A column's dates, and its times of day if they vary."""

    days: pl.Series
    times: pl.Series | None = None


def decide_order(cells: Collection[str]) -> Order | None:
    """The order of day and month that a column's distinct cells prove, if any."""
    stamps = [stamp for stamp in map(read_stamp, cells) if stamp.needs_order]
    day_first = [stamp.day_first for stamp in stamps if stamp.day_first]
    month_first = [stamp.month_first for stamp in stamps if stamp.month_first]
    year_first = [stamp.year_first for stamp in stamps if stamp.year_first]
    only_day = sum(1 for stamp in stamps if stamp.day_first and not stamp.month_first)
    only_month = sum(1 for stamp in stamps if stamp.month_first and not stamp.day_first)
    best = day_first if only_day >= only_month else month_first
    # Daily dates lie close together; read with the day as the year, they scatter over decades.
    if year_first and len(year_first) >= len(best) and _span(year_first) <= _span(best):
        return None
    if day_first == month_first:
        return "day first"
    if only_day == only_month or min(only_day, only_month) > _STRAY_SHARE * len(stamps):
        return None
    return "day first" if only_day > only_month else "month first"


def _span(days: Sequence[date]) -> int:
    return (max(days) - min(days)).days if days else 0


def doubtful_order(origin: str, cells: Collection[str]) -> VolmillError:
    """The refusal of dates whose order is not proven."""
    stamps = {cell: stamp for cell in sorted(cells) if (stamp := read_stamp(cell)).needs_order}
    first, last = min(stamps), max(stamps)
    mark = next(character for character in first.strip(" '=\"") if not character.isdigit())
    short_year = any(stamp.year_first for stamp in stamps.values())
    year = "%y" if short_year else "%Y"
    orders = [("%d", "%m", year), ("%m", "%d", year), *([(year, "%m", "%d")] * short_year)]
    day = next((c for c, s in stamps.items() if s.day_first and not s.month_first), None)
    month = next((c for c, s in stamps.items() if s.month_first and not s.day_first), None)
    if day and month:
        cause = f"some dates are day-first ({day}) and others month-first ({month})"
    else:
        third = " or year-first" if short_year else ""
        cause = f"the dates could be day-first or month-first{third} ({first} ... {last})"
    formats = " or ".join(f'"{mark.join(order)}"' for order in orders)
    return VolmillError(
        f"{origin}: {cause}.\nSet date_format = {formats} for this source in volmill.toml."
    )


def to_dates(
    cells: pl.Series,
    layout: FileFormat,
    order: Callable[[], Order],
    related: Callable[[], Collection[str]] = set,
) -> Dates:
    """Part of a column as dates, null where unreadable.

    `order`, and the `related` dates of the whole column and like files, are asked only if needed.
    """
    date_format = layout.date_format
    if cells.dtype == pl.Date:
        return Dates(cells)
    may_be_iso = cells.dtype == pl.String and date_format in (None, "%Y-%m-%d")
    if may_be_iso and (iso := _iso_dates(cells, layout)):
        return iso
    # However long the column, it has only a few thousand distinct dates.
    one_day = cells.len() > 0 and not cells.has_nulls() and (cells == cells.head(1)).all()
    distinct = cells.head(1) if one_day else cells.drop_nulls().unique().sort()
    texts = distinct.cast(pl.String).to_list()
    if date_format and not cells.dtype.is_temporal():
        stamps = [read_formatted(text, date_format) for text in texts]
    else:
        stamps = _read_stamps(texts)
    stamps = _with_trading_dates(stamps, layout, related)
    month_first = any(stamp.needs_order for stamp in stamps) and order() == "month first"
    found = [stamp.month_first if month_first else stamp.day_first for stamp in stamps]
    if one_day:
        return Dates(pl.Series(found, dtype=pl.Date).new_from_index(0, cells.len()))
    if cells.dtype == pl.String:
        places = cells.cast(pl.Enum(distinct)).to_physical()
    else:
        places = cells.rank("dense") - 1
    times = [stamp.time for stamp in stamps]
    return Dates(
        pl.Series(found, dtype=pl.Date).gather(places),
        pl.Series(times).gather(places) if len(set(times)) > 1 else None,
    )


def _iso_dates(cells: pl.Series, layout: FileFormat) -> Dates | None:
    """The quick way, for cells that all start as 2024-01-15 does."""
    first = cells[0] if cells.len() else None
    if first is None or len(first) < 10 or first[4] != "-":
        return None
    times = None
    if len(first) > 10:
        cells, times = cells.str.head(10), cells.str.slice(10)
        endings = times.drop_nulls().unique().to_list()
        stamps = [read_stamp(f"2000-01-01{ending}") for ending in endings]
        as_written = {None} if layout.timezone else {None, datetime(2000, 1, 1)}
        if not all(stamp.day_first and stamp.utc in as_written for stamp in stamps):
            return None
        times = times if len(endings) > 1 else None
    days = cells.str.to_date("%Y-%m-%d", strict=False, cache=cells.len() > 20_000)
    ends = days.to_physical().min(), days.to_physical().max()
    in_range = not days.has_nulls() and all(end in _DAY_NUMBERS for end in ends)
    return Dates(days, times) if in_range else None


def without_impossible_dates(moments: pl.Series) -> pl.Series:
    """Typed dates or times, with null for a database's "infinity" and the like."""
    return moments.set(~moments.cast(pl.Date).is_between(EARLIEST, _LATEST).fill_null(True), None)


def _read_stamps(cells: Iterable[str]) -> list[Stamp]:
    """Read bare numbers as what most of the column is, so that a stray one stays unreadable."""
    stamps = list(map(read_stamp, cells))
    counts = [s.number for s in stamps if s.number is not None and s.day_first is None]
    low, high = _SPREADSHEET_DAYS
    day_numbers = [count for count in counts if low <= count < high]
    epochs = [count for count in counts if abs(count) >= _SMALLEST_EPOCH]
    are_day_numbers = 2 * len(day_numbers) > len(stamps)
    if are_day_numbers:
        moments = {count: _SPREADSHEET_ZERO + timedelta(days=count) for count in day_numbers}
    elif 2 * len(epochs) > len(stamps) and not _all_compact(epochs):
        moments = _epoch_moments(epochs, [s.number for s in stamps if s.number is not None])
    else:
        return stamps
    read = {
        count: Stamp(m.date(), m.date(), time=f"{m.time()}", utc=None if are_day_numbers else m)
        for count, m in moments.items()
    }
    return [stamp if stamp.number is None else read.get(stamp.number, stamp) for stamp in stamps]


def _all_compact(counts: list[float]) -> bool:
    """Whether these are dates and times run together, as in 202401021600."""
    return all(read_stamp(f"{count:.0f}"[:8]).day_first and count > 1.9e11 for count in counts)


def _epoch_moments(epochs: list[float], counts: list[float]) -> dict[float, datetime]:
    # Vendors change units within a file. But near 1970 a number's size no longer tells its unit.
    unit = epoch_unit(max(epochs, key=abs))
    if min(counts) < 0:
        return {count: epoch_moment(count, unit) for count in counts}
    return {count: epoch_moment(count, epoch_unit(count)) for count in epochs}


def _with_trading_dates(
    stamps: list[Stamp], layout: FileFormat, related: Callable[[], Collection[str]]
) -> list[Stamp]:
    """Give the times in UTC their market's date."""
    # The last year leaves no room for a shift.
    moments = [s.utc for s in stamps if s.utc and s.utc.year < _LATEST.year]
    if layout.timezone:
        days = {moment: local_time(moment, ZoneInfo(layout.timezone)).date() for moment in moments}
    elif any(moment.time() != time() for moment in moments):
        evidence = set(moments)
        if len({moment.date() for moment in moments}) < _DAYS_THAT_SHOW_A_WEEK:
            others = (stamp.utc for stamp in _read_stamps(related()))
            evidence.update(other for other in others if other and other.year < _LATEST.year)
        calendar = layout.calendar if isinstance(layout, Source) else None
        shifts = day_shifts(sorted(evidence), calendar)
        days = {moment: moment.date() + shifts[moment.hour] for moment in moments}
    else:
        return stamps
    return [Stamp(days[s.utc], days[s.utc], time=s.time) if s.utc in days else s for s in stamps]


def parse_dates(cells: pl.Series, origin: str = "", date_format: str | None = None) -> pl.Series:
    """A whole column as dates, null where unreadable; VolmillError if their order is in doubt."""

    def order() -> Order:
        distinct = cells.drop_nulls().unique().to_list()
        if found := decide_order(distinct):
            return found
        raise doubtful_order(origin, distinct)

    return to_dates(cells, FileFormat(date_format=date_format), order).days.alias(cells.name)
