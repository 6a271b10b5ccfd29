"""Symbols that differ only in how they were typed."""

import pytest


def symbols(read, *rows):
    lines = (f"{symbol},2024-01-{day},{close}\n" for symbol, day, close in rows)
    return read("symbol,date,close\n" + "".join(lines))["symbol"].to_list()


@pytest.mark.parametrize("typed", ["acme", "Acme", "ACME.", "\uff21\uff23\uff2d\uff25"])
def test_a_row_typed_another_way_stays_in_its_series(read, typed):
    rows = [("ACME", 15, 10), (typed, 16, 10.2), ("ACME", 17, 10.1), ("other", 17, 10)]
    assert symbols(read, *rows) == ["ACME", "ACME", "ACME", "other"]


def test_securities_that_trade_on_the_same_days_stay_apart(read):
    rows = [("TPC", 15, 25), ("TpC", 15, 25.1), ("TPC", 16, 25.2), ("TpC", 17, 25)]
    assert symbols(read, *rows) == ["TPC", "TpC", "TPC", "TpC"]


def test_securities_at_prices_of_their_own_stay_apart(read):
    assert symbols(read, ("TPC", 15, 8), ("TpC", 16, 25)) == ["TPC", "TpC"]


@pytest.mark.parametrize("place", [0, 9])
def test_a_row_in_capitals_does_not_rename_the_history(read, place):
    rows = [("LOW" if day == place else "low", 10 + day, 10) for day in range(10)]
    assert symbols(read, *rows) == ["low"] * 10


@pytest.mark.parametrize(("before", "after"), [(7, 6), (6, 7), (1, 1)])
def test_two_histories_keep_their_spellings(read, before, after):
    names = ["low"] * before + ["LOW"] * after
    assert symbols(read, *((name, day, 10) for day, name in enumerate(names, 10))) == names


def test_full_width_digits_and_nul_padding(read):
    rows = read(
        "symbol,date,close\nA\0\0,2024-01-15,\uff11\uff12\uff0e\uff15\nA,2024-01-16,12\u00b2\n"
    )
    assert rows.select("symbol", "close").rows() == [("A", 12.5), ("A", None)]
