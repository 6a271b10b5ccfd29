"""The `report` setting: the site follows each night, and its failure fails the night."""

import pytest

from tests.harness import simulated_prices
from tests.report.awkward import words

PRICES = simulated_prices(days=40)
DAYS = PRICES["date"].unique().sort()


@pytest.fixture
def nightly(mill):
    mill.configure('report = "out/site"\n[[sources]]\npath = "prices.csv"')
    mill.write(PRICES)
    return mill


def front(mill):
    return words((mill.folder / "out/site/index.html").read_text())


def test_each_night_rebuilds_the_report_even_one_that_fails(nightly):
    assert "out/site/index.html" in nightly("run", "--as-of", DAYS[-2]).err
    assert "as of 25 February 2021" in front(nightly)
    nightly("run")
    assert "as of 26 February 2021" in front(nightly)
    assert "failed" not in front(nightly)
    (nightly.folder / "decisions.csv").write_text("nonsense\n1\n")
    nightly("run", status=2)
    assert "The last nightly run failed" in front(nightly)
    assert not (nightly.folder / "report").exists()


def test_a_report_that_fails_fails_the_night_and_keeps_its_results(nightly):
    (nightly.folder / "out/site").mkdir(parents=True)
    (nightly.folder / "out/site/index.html").write_text("mine")
    assert "The report could not be rebuilt" in nightly("run", "--quiet", status=1).err
    assert front(nightly) == "mine"
    assert nightly.table("latest")["as_of"].to_list() == [DAYS[-1]] * 2
    assert "failed: The report could not be rebuilt" in nightly("status", status=1).out
    (nightly.folder / "out/site/index.html").unlink()
    nightly("run")
    assert "The last nightly run failed" not in front(nightly)


def test_a_bug_in_the_report_is_told_beside_the_nights_own_failure(nightly, monkeypatch):
    monkeypatch.setattr("tasks.report.build_report", lambda *_, **__: 1 / 0)
    said = nightly("run", "--as-of", "2021-06-01", status=1).err
    assert "sessions behind" in said
    assert "ZeroDivisionError" in said
    assert "ZeroDivisionError" in nightly.table("runs")["message"].item()
