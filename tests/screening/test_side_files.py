"""decisions.csv, the corporate-actions file, and the commands that use them."""

import getpass
from datetime import date

import polars as pl
import pytest

from schemas.decisions import Decision
from schemas.errors import VolmillError
from sources.side_files.corporate_actions import read_corporate_actions
from sources.side_files.decisions import read_decisions, record_decision
from volatility.sessions import check_calendar

DAY = date(2024, 3, 28)


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "facts.csv").write_text(text, encoding="utf-8")
        return tmp_path / "facts.csv"

    return write


def test_decisions_round_trip(tmp_path):
    path = tmp_path / "decisions.csv"
    assert read_decisions(path).is_empty()
    symbols = ["0700", "=1+1", "A,B", "NA"]
    for symbol in symbols:
        record_decision(path, Decision(symbol=symbol, date=DAY, decision="accept"))
        record_decision(path, Decision(symbol=symbol, date=DAY, decision="exclude"))
    assert read_decisions(path).rows() == [(symbol, DAY, "exclude") for symbol in symbols]
    assert "\n'=1+1,2024-03-28,exclude," in path.read_text()
    path.write_text(path.read_text() + "Z,2024-03-28,accept\n")  # unsigned, as by hand
    assert read_decisions(path).row(-1) == ("Z", DAY, "accept")


def test_a_file_with_no_decisions_yet(file):
    for text in "", "symbol,date,decision\n", "symbol,date,decision":
        record_decision(path := file(text), Decision(symbol="A", date=DAY, decision="accept"))
        assert read_decisions(path).rows() == [("A", DAY, "accept")]


def test_decisions_saved_by_a_spreadsheet_keep_their_notes(file):
    path = file(
        "\ufeffSymbol;Date;Decision;Note\r\nB;28.03.2024; Accept ;profit warning\r\n;;;\r\n"
    )
    record_decision(path, Decision(symbol="A", date=DAY, decision="exclude"))
    header, added, kept = path.read_text().splitlines()
    assert header == "symbol,date,decision,note,decided_by,decided_at"
    assert added.startswith(f"A,2024-03-28,exclude,,{getpass.getuser()},20")
    assert kept == "B,2024-03-28,accept,profit warning,,"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,date,decision\nA,2024-03-28,ignore\n", 'line 2: decision is "ignore"'),
        ("symbol,date,decision\nA,2024-03-28,accept\nB,soon,accept\n", 'line 3: date is "soon"'),
        ("symbol,date,decision\nA,2024-03-28,accept\nA,2024-03-28,exclude\n", "lines 2 and 3"),
        ("symbol,date\nA,2024-03-28\n", "no decision column"),
    ],
)
def test_a_bad_decision_is_refused(file, text, message):
    with pytest.raises(VolmillError, match=message):
        read_decisions(file(text))


@pytest.mark.parametrize(
    ("text", "split"),
    [("2", 2), ("2:1", 2), ("2-for-1", 2), ("3 for 2", 1.5), ("3/2", 1.5), ("1:10", 0.1)],
)
def test_ways_to_write_a_split(file, text, split):
    actions = read_corporate_actions(file(f"ticker,ex_date,split\nA,2024-03-28,{text}\n"))
    assert actions.rows() == [("A", DAY, split, None)]


def test_actions_in_columns_or_in_rows(file):
    wide = "symbol,date,split,dividend\nA,2024-03-28,2,0.5\nA,2024-03-28,0,2\nB,2024-03-28,1,0\n"
    rows = ["Split,2:1", "dividend,0.5", "dividend,0.5", "special dividend,2"]
    long = "symbol,date,type,value\n" + "".join(f"A,2024-03-28,{row}\n" for row in rows)
    for text in wide, long:
        assert read_corporate_actions(file(text)).rows() == [("A", DAY, 2, 2.5)]


@pytest.mark.parametrize("cells", ["two,", "2:0,", "-2,", ",-1", ",nan"])
def test_a_bad_action_is_refused(file, cells):
    with pytest.raises(VolmillError, match="line 2"):
        read_corporate_actions(file(f"symbol,date,split,dividend\nA,2024-03-28,{cells}\n"))


def test_an_unknown_calendar_names_the_nearest():
    check_calendar("NYSE")
    with pytest.raises(VolmillError, match='Did you mean "XNYS"'):
        check_calendar("xnys")


def test_settling_an_alert_changes_the_next_run(mill, aapl):
    day, path = aapl.day(-5), mill.write(aapl.scale(0.5, -5).prices.drop("adj_close"))
    mill("run", path, "--as-of", aapl.day(-1))
    assert mill.sql("SELECT status FROM latest").item() == "suspect"
    assert str(day) in mill("exclude", "AAPL", "2018-12-25", status=2).err
    assert '"AAPL"' in mill("exclude", "APPL", day, status=2).err
    assert not (mill.folder / "decisions.csv").exists()

    assert "next `volmill run`" in mill("exclude", "AAPL", day).out
    mill("run", "--as-of", aapl.day(-1))
    assert mill.sql("SELECT status FROM latest").item() == "ok"
    assert mill.sql("SELECT action, settled FROM price_alerts").rows() == [("excluded", True)]


def test_a_run_uses_listed_actions_and_rejected_prices(mill, aapl):
    zero = aapl.put("close", len(aapl) - 9, 0.0).set(symbol=pl.lit("ZERO"))
    path = mill.write(pl.concat([aapl.scale(0.5, -5).prices, zero.prices]).drop("adj_close"))
    (mill.folder / "actions.csv").write_text(f"symbol,date,split\nAAPL,{aapl.day(-5)},2:1\n")
    mill.configure('corporate_actions = "actions.csv"\n')
    mill("run", path, "--as-of", aapl.day(-1))
    latest = mill.sql("SELECT status, reason, volatility FROM latest ORDER BY symbol").rows()
    assert latest[0] == ("ok", None, pytest.approx(aapl.volatility()))
    assert latest[1][:2] == ("suspect", "non_positive")
