"""The one table of date spellings: what a single cell can mean."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from sources.files.layout.column_names import normalise

# English, German, French, Spanish, Portuguese, Italian and Dutch; any prefix of 3 letters or more.
_MONTH_NAMES = (
    "january januar janner janvier enero janeiro gennaio januari",
    "february februar fevrier febrero fevereiro febbraio februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dezembro dicembre",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}

_TIME = re.compile(
    r"(?:T|,?\s+|[_:])(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp][Mm])?|\d\d-[AP]M|\d{6})"
    r"(?:\s*(?:Z|[A-Z]{2,5}|[A-Z][a-z]+/\w+))?(?:\s*[-+]\d\d?(?::?\d\d)?)?(?:\s*[(\[].*[)\]])?$"
    r"|(?<=\d{4}-\d\d-\d\d)(?:Z|[-+]\d\d:\d\d)$"
)
_IN_UTC = re.compile(r"(\d\d:\d\d(?::[\d.]+)?) ?(?:Z|UTC|GMT|\+00(?::?00)?)$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.I)
_MONTH = r"(?P<month>[^\W\d_]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SELF_EVIDENT = [
    re.compile(spelling)
    for spelling in (
        r"(?P<year>\d{4})[-/. 年년] ?(?P<month>\d\d?)[-/. 月월] ?(?P<day>\d\d?)[.日일]?",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\.0|\d{6})?",
        rf"{_DAY}\.?[-/ ]?(?:de )?{_MONTH},?[-/ ]?(?:de )?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
    )
]
_YEAR_LAST = re.compile(rf"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?{_YEAR}\.?")
_COUNT = re.compile(r"-?\d{1,19}(?:\.\d+)?")
_CENTURY_PIVOT = 50
EARLIEST = date(1600, 1, 1)


class Stamp(NamedTuple):
    """A cell's date under each order of day and month, and its time of day."""

    day_first: date | None = None
    month_first: date | None = None
    year_first: date | None = None  # a third order, for dates such as 24/01/15
    time: str = ""
    needs_order: bool = False
    number: float | None = None  # perhaps an epoch time or a spreadsheet's day number
    utc: datetime | None = None  # if it is a time in UTC, whose date may not be the market's


def _date(year: str, month: str, day: str) -> date | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if number < _CENTURY_PIVOT else 1900
    try:
        found = date(number, int(month) if month.isdigit() else _MONTHS[normalise(month)], int(day))
    except (ValueError, KeyError):
        return None
    return found if found >= EARLIEST else None


def _utc_moment(cell: str, day: date | None) -> datetime | None:
    clock = _IN_UTC.search(cell.strip())
    try:
        return datetime.fromisoformat(f"{day} {clock[1]}") if clock and day else None
    except ValueError:
        return None


def _split_time(cell: str) -> tuple[str, str]:
    text = " ".join(cell.split()).lstrip("'=").strip('"')
    time = _TIME.search(text)
    return (text[: time.start()], time[1] or "") if time else (text, "")


@lru_cache(maxsize=1 << 16)
def read_stamp(cell: str) -> Stamp:
    """Every date that a cell can mean. A time with an offset keeps its local date."""
    if len(cell) > 80:
        return Stamp()
    text, time = _split_time(cell)
    text = _WEEKDAY.sub("", text)
    count = float(text) if _COUNT.fullmatch(text) else None
    for spelling in _SELF_EVIDENT:
        if parts := spelling.fullmatch(text):
            day = _date(parts["year"], parts["month"], parts["day"])
            time = time or (text[8:] if count else "")
            return Stamp(day, day, time=time, number=count, utc=_utc_moment(cell, day))
    if parts := _YEAR_LAST.fullmatch(text):
        first, second, year = parts.groups()
        year_first = _date(first, second, year) if len(first) == len(year) == 2 else None
        return Stamp(_date(year, second, first), _date(year, first, second), year_first, time, True)
    return Stamp(number=count)


@lru_cache(maxsize=1 << 16)
def read_formatted(cell: str, date_format: str) -> Stamp:
    """A cell read as the settings say, with or without a time after the date."""
    text, time = _split_time(cell)
    # A workbook's true date cells come as ISO text, whatever its text cells look like.
    iso = [] if date_format.lower().startswith("%y") else [(text, "%Y-%m-%d")]
    for spelled, pattern in [(text, date_format), (cell.strip(), date_format), *iso]:
        try:
            moment = datetime.strptime(spelled, pattern)
        except ValueError:
            continue
        day = moment.date()
        if "%y" in pattern and day.year >= 2000 + _CENTURY_PIVOT:
            day = day.replace(year=day.year - 100)
        if day >= EARLIEST:
            time = time or moment.time().isoformat()
            return Stamp(day, day, time=time, utc=_utc_moment(cell, day))
    return Stamp()


def epoch_unit(count: float) -> int:
    """Ticks per second, from the size of an epoch time."""
    return next((unit for unit in (1, 10**3, 10**6) if abs(count) < 10**10 * unit), 10**9)


def epoch_moment(count: float, unit: int) -> datetime:
    """An epoch time in UTC, to the second."""
    return datetime(1970, 1, 1) + timedelta(seconds=count // unit)


def looks_like_date(cell: str) -> bool:
    """Whether a cell is a date even with no header to say so."""
    stamp = read_stamp(cell)
    if stamp.number is None:
        return stamp.day_first is not None or stamp.month_first is not None
    if stamp.day_first:
        return 1900 <= stamp.day_first.year < 2100
    return 6e8 < stamp.number / epoch_unit(stamp.number) < 3e9 and stamp.number % 10 == 0
