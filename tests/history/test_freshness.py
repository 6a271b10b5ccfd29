"""Each source is judged by its own calendar and its own allowed lag."""

import polars as pl
import pytest

from tests.harness import simulated_prices

PRICES = simulated_prices([*"ABCDEFGH", "RATE"], days=300)
DAYS = PRICES["date"].unique().sort()  # the last five are one week, with no holiday in London
SOURCES = '[[sources]]\npath = "stocks"\n[[sources]]\npath = "rates"\n'


def night(mill, behind, setting, status):
    mill.configure(SOURCES + setting)
    mill.write(PRICES.remove(symbol="RATE"), "stocks/all.csv")
    mill.write(PRICES.filter(pl.col("date") <= DAYS[-1 - behind], symbol="RATE"), "rates/all.csv")
    return mill("run", "--as-of", DAYS[-1], status=status).err


@pytest.mark.parametrize(
    ("behind", "setting"),
    [(1, 'calendar = "XLON"'), (3, ""), (7, "max_sessions_behind = 6"), (40, 'calendar = "XLON"')],
)
def test_a_small_source_that_is_late_fails_the_night(mill, behind, setting):
    said = night(mill, behind, setting, status=1)
    assert f"rates has no price for {DAYS[-1]}: its newest is of {DAYS[-1 - behind]}" in said
    assert "stocks has" not in said


@pytest.mark.parametrize(
    ("behind", "setting", "status"),
    [
        (2, "", "ok"),
        (6, "max_sessions_behind = 6", "ok"),
        (6, 'max_sessions_behind = 6\ncalendar = "XLON"', "ok"),
        (40, "", "stale"),
    ],
)
def test_a_holiday_a_weekly_release_and_history_do_not(mill, behind, setting, status):
    night(mill, behind, setting, status=0)
    assert mill.table("latest").filter(symbol="RATE")["status"].item() == status


def test_a_later_listing_is_not_said_to_have_no_prices(mill):
    mill.write(PRICES.remove(pl.col("date") < DAYS[290], symbol="RATE"), "prices/all.csv")
    mill("backfill", "--start", DAYS[280], "--end", DAYS[281])
    assert mill.table("latest").filter(symbol="RATE")["reason"].item() == "not_run"


def test_status_stays_short_with_many_alerts(mill):
    names = [f"S{number:02}" for number in range(30)]
    halved = pl.when(pl.col("date") == DAYS[-1]).then(0.5).otherwise(1)
    prices = simulated_prices(names, days=300).with_columns(pl.col("close") * halved)
    mill("run", mill.write(prices))
    said = mill("status", status=1).out
    assert "Open price alerts make 30 symbols suspect" in said
    assert "`accept` says that the move was real" in said
    assert said.count("volmill exclude") == 5
    query = said.rsplit('volmill sql "', 1)[1].rstrip('"\n')
    assert sorted(mill.sql(query)["symbol"]) == names


def test_status_offers_no_decision_on_weekly_prices(mill):
    mill("run", mill.write(PRICES.filter(pl.col("date").dt.weekday() == 5, symbol="A")))
    said = mill("status", status=1).out
    assert "The prices are weekly or monthly for 1 symbol: A" in said
    assert "volmill exclude" not in said
