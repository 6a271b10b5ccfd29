import os

import pytest

from volmill.main import main


@pytest.fixture
def inspect(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def inspect(*arguments):
        return main(["inspect", *arguments]), *capsys.readouterr()

    return inspect


def test_csv_holds_the_accepted_rows_in_order(inspect, write, tmp_path):
    write("p/B.csv", "Date,Close,Adj Close\n2024-01-16,2,1.5\n2024-01-15,3,2.5\n2024-01-17,0,0\n")
    write("p/long.csv", "symbol,date,close\n=A1,2024-01-15,4\nA,2999-01-01,5\n")
    status, out, err = inspect("p", "--format", "csv")
    assert status == 0
    assert out.splitlines() == [
        "symbol,date,close,adj_close",
        "'=A1,2024-01-15,4.0,",
        "B,2024-01-15,3.0,2.5",
        "B,2024-01-16,2.0,1.5",
    ]
    assert "1 non_positive" in err
    assert "1 future_date" in err
    assert [path.name for path in tmp_path.iterdir()] == ["p"]


def test_the_table_says_what_was_understood_and_why(inspect, write):
    write("a.csv", "Ticker;Datum;Schluss\nA\x1b[2J;15.01.2024;1,5\nA;16.01.2024;oops\n")
    status, out, _ = inspect("a.csv")
    assert status == 0
    for finding in ("semicolons", '"Schluss"', "day first", "15 January 2024", "bad_number"):
        assert finding in out
    assert "\x1b" not in out


def test_the_settings_of_the_covering_source_apply(inspect, write):
    write("p/A.csv", "Date,Close\n01/02/2024,1\n")
    status, out, err = inspect("p/A.csv", "--format", "csv")
    assert (status, out) == (2, "")
    assert "date_format" in err
    write("volmill.toml", '[[sources]]\npath = "p/*.csv"\ndate_format = "%d/%m/%Y"\n')
    assert "A,2024-02-01,1.0," in inspect("p/A.csv", "--format", "csv")[1]


@pytest.mark.parametrize(("seconds_later", "close"), [(10, 1), (3600, 2)])
def test_of_two_files_the_one_that_a_run_would_keep_is_shown(inspect, write, seconds_later, close):
    os.utime(write("p/a.csv", "symbol,date,close\nA,2024-01-15,1\nA,2024-01-16,1\n"), (0, 0))
    os.utime(write("p/b.csv", "symbol,date,close\nA,2024-01-15,2\n"), (0, seconds_later))
    assert inspect("p", "--format", "csv")[1].splitlines()[1] == f"A,2024-01-15,{close}.0,"


def test_inspect_and_a_run_reject_the_same_rows_for_the_same_reasons(inspect, ingester):
    rows = ["15,1,1", "16,0,1", "17,1,-1", "18,inf,1", "19,-inf,0", "22,1,1", "22,2,2", "23,x,1"]
    text = "".join(f"2024-01-{row}\n" for row in rows)
    ingester.deliver("A.csv", f"date,close,adj_close\n{text}2999-01-01,0,0\n")
    assert ingester.table("rejected_prices")["reason"].to_list() == [
        "non_positive",  # a negative adjusted close does not cost the close beside it
        *["not_finite"] * 2,
        *["conflicting_duplicate"] * 2,
        "bad_number",
        "future_date",
    ]
    assert (
        "1 bad_number, 2 conflicting_duplicate, 1 future_date, 1 non_positive, 2 not_finite"
    ) in inspect("A.csv")[1]
