"""Epoch and UTC times land on the day that the vendor meant."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from pydantic import ValidationError

from schemas.errors import VolmillError
from schemas.settings.file_format import FileFormat
from schemas.settings.source import Source
from sources.files.reader import read_frame, read_reply

YEAR = [date(2023, 1, 2) + timedelta(days) for days in range(364)]
WEEKDAYS = [day for day in YEAR if day.weekday() < 5]
SUNDAY_TO_THURSDAY = [day for day in YEAR if day.weekday() not in (4, 5)]
MIDWEEK = [date(2023, 7, 11), date(2023, 7, 12), date(2023, 7, 13)]


def moments(days, zone, clock="00:00"):
    local = (datetime.combine(day, time.fromisoformat(clock), ZoneInfo(zone)) for day in days)
    return [moment.astimezone(UTC) for moment in local]


def epochs(*args):
    return [int(moment.timestamp()) for moment in moments(*args)]


def dates(cells, **settings):
    content = "timestamp,close\n" + "".join(f"{cell},10.5\n" for cell in cells)
    (rows,) = read_reply(content.encode(), "A.csv", Source(path="A.csv", **settings)).chunks
    return rows["date"].to_list()


@pytest.mark.parametrize(
    ("days", "zone", "clock"),
    [
        *(
            (WEEKDAYS, zone, "00:00")
            for zone in (
                *("UTC", "Europe/London", "Europe/Berlin", "Europe/Athens", "Asia/Kolkata"),
                *("Asia/Tokyo", "Australia/Sydney", "Pacific/Auckland", "Atlantic/Azores"),
                *("America/New_York", "America/Santiago", "Pacific/Honolulu"),
            )
        ),
        (WEEKDAYS, "Australia/Sydney", "10:00"),
        (WEEKDAYS, "Pacific/Auckland", "10:00"),
        (WEEKDAYS, "Asia/Tokyo", "09:00"),
        (WEEKDAYS, "Europe/London", "16:00"),
        (WEEKDAYS, "America/New_York", "16:00"),
        (WEEKDAYS, "America/New_York", "17:00"),
        (WEEKDAYS, "America/New_York", "18:00"),
        (WEEKDAYS, "America/New_York", "20:00"),
        (WEEKDAYS, "America/Los_Angeles", "23:59:59"),
        (SUNDAY_TO_THURSDAY, "Asia/Jerusalem", "00:00"),
        (SUNDAY_TO_THURSDAY, "Asia/Jerusalem", "17:25"),
        (SUNDAY_TO_THURSDAY, "Asia/Riyadh", "00:00"),
        (SUNDAY_TO_THURSDAY, "Asia/Riyadh", "15:00"),
        (YEAR, "Europe/London", "00:00"),
        (YEAR, "Australia/Sydney", "00:00"),
        (YEAR, "UTC", "23:59:59"),
        (YEAR, "UTC", "16:00"),
        (MIDWEEK, "Europe/London", "00:00"),
        (MIDWEEK, "Europe/Berlin", "00:00"),
        (MIDWEEK, "America/New_York", "17:00"),
        ([date(2024, 1, 20)], "Asia/Kolkata", "09:15"),  # a session on a Saturday
    ],
)
def test_epoch_times_with_no_setting(days, zone, clock):
    assert dates(epochs(days, zone, clock)) == days


@pytest.mark.parametrize(
    ("calendar", "days", "zone", "clock"),
    [
        ("XTKS", MIDWEEK, "Asia/Tokyo", "00:00"),
        ("XTKS", MIDWEEK, "UTC", "23:59:59"),
        ("XTKS", WEEKDAYS, "America/New_York", "16:00"),
        ("XNYS", MIDWEEK, "America/New_York", "23:59:59"),
        ("XNYS", MIDWEEK, "UTC", "00:00"),
        ("XNYS", MIDWEEK, "America/Sao_Paulo", "00:00"),
        ("XNYS", WEEKDAYS, "Europe/London", "00:00"),
        ("XNYS", WEEKDAYS, "Asia/Tokyo", "00:00"),
    ],
)
def test_epoch_times_with_a_calendar(calendar, days, zone, clock):
    assert dates(epochs(days, zone, clock), calendar=calendar) == days


def test_the_time_zone_setting_decides():
    tokyo = moments(MIDWEEK, "Asia/Tokyo")
    assert dates(tokyo, timezone="Asia/Tokyo") == MIDWEEK
    assert dates(tokyo, timezone="Asia/Tokyo", date_format="%Y-%m-%d") == MIDWEEK
    assert dates(epochs(MIDWEEK, "America/New_York", "20:00"), timezone="EST5EDT") == MIDWEEK
    assert dates(epochs(MIDWEEK, "UTC", "23:00"), timezone="UTC") == MIDWEEK
    with pytest.raises(ValidationError, match='Did you mean "Asia/Tokyo"'):
        FileFormat(timezone="asia/tokio")


def test_times_written_or_typed_in_utc_are_dated_as_epoch_times_are():
    berlin = moments(WEEKDAYS, "Europe/Berlin")
    assert dates(f"{moment:%Y-%m-%dT%H:%M:%S}.000Z" for moment in berlin) == WEEKDAYS
    (rows,) = read_frame(pl.DataFrame({"date": berlin, "close": 1.5}), "q", FileFormat()).chunks
    assert rows["date"].to_list() == WEEKDAYS


def test_one_day_files_take_the_evidence_of_the_others(write, read):
    for day, epoch in zip(WEEKDAYS[:8], epochs(WEEKDAYS[:8], "Asia/Tokyo"), strict=True):
        write(f"eod_{day}.csv", f"symbol,timestamp,close\nA,{epoch},10.5\n")
    assert read(name="eod_2023-01-04.csv")["date"].to_list() == [date(2023, 1, 4)]


def test_two_markets_in_one_wide_file_keep_their_own_hours(prices):
    east, west = epochs(WEEKDAYS, "Asia/Tokyo"), epochs(WEEKDAYS, "America/New_York")
    rows = "".join(f"{one},1.5,\n{other},,2.5\n" for one, other in zip(east, west, strict=True))
    expected = [(s, str(day), c) for s, c in (("EAST", 1.5), ("WEST", 2.5)) for day in WEEKDAYS]
    assert prices("Date,EAST,WEST\n" + rows) == expected


def test_a_wide_file_of_intraday_bars_is_refused(read):
    rows = (f"{day} {hour}:00,,2.5\n" for day in MIDWEEK for hour in (10, 11, 12))
    with pytest.raises(VolmillError, match="intraday bars, about 3 a day"):
        read("Date,EAST,WEST\n" + "".join(rows))
