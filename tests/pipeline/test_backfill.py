"""Backfills, restatements and changes of settings."""

import re
import shlex

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from schemas.settings.project import Project
from tests.harness import Mill, simulated_prices

PRICES = simulated_prices(["AAA", "BBB"], days=320)
DAYS = PRICES["date"].unique().sort()
RANGE = ["--start", DAYS[300], "--end", DAYS[319]]


@pytest.fixture
def filled(mill, monkeypatch):
    monkeypatch.setattr(Project, "today", lambda _: DAYS[319])
    mill("backfill", mill.write(PRICES), *RANGE)
    return mill


def named_backfill(mill):
    return shlex.split(re.search(r"volmill (backfill .*)", mill("status", status=1).out)[1])


def test_both_ends_are_included_and_a_rerun_changes_nothing(filled):
    assert filled.table("forecasts")["as_of"].to_list() == DAYS[300:].to_list() * 2
    before = filled.snapshot
    filled("backfill", *RANGE)
    assert filled.snapshot == before
    forecasts = filled.sql("FROM forecasts ORDER BY ALL")
    filled("backfill", *RANGE, "--recompute")
    assert filled.sql("FROM forecasts ORDER BY ALL").equals(forecasts)
    assert "Nothing needs attention" in filled("status").out


def test_latest_never_moves_backwards(filled):
    latest = filled.sql("FROM latest")
    filled("backfill", "--start", DAYS[270], "--end", DAYS[280], "--symbols", " BBB, ")
    assert filled.sql("FROM latest").equals(latest)
    assert filled.table("forecasts")["symbol"].value_counts().sort("symbol")["count"].to_list() == [
        20,
        31,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--start", DAYS[310], "--end", DAYS[300]], "after the end"),
        ([*RANGE, "--symbols", "AAA,bbb"], 'Unknown symbol "bbb". Did you mean "BBB"?'),
        ([*RANGE, "--models", "garhc"], 'Did you mean "garch"?'),
        (["--start", "2010-01-01", "--end", "2010-12-31"], "no price from 2010-01-01"),
    ],
)
def test_a_senseless_request_is_a_clear_error(filled, arguments, message):
    assert message in filled("backfill", *arguments, status=2).err


def test_a_correction_refreshes_the_newest_row_and_status_names_the_rest(filled, tmp_path):
    before = filled.sql("FROM forecasts ORDER BY ALL")
    corrected = pl.when(symbol="AAA", date=DAYS[310]).then(pl.col("close") * 1.02)
    prices = PRICES.with_columns(corrected.otherwise("close"))
    filled("run", filled.write(prices))
    assert filled.table("superseded_forecasts")["symbol", "as_of"].rows() == [("AAA", DAYS[319])]

    filled(*named_backfill(filled))
    filled("status")
    superseded = filled.sql(
        "SELECT * EXCLUDE (superseded_by) FROM superseded_forecasts ORDER BY ALL"
    )
    assert superseded.equals(before.filter(pl.col("as_of") >= DAYS[310], symbol="AAA"))
    afresh = Mill(tmp_path / "afresh")
    afresh("backfill", afresh.write(prices), *RANGE)
    for table in ("forecasts", "fits", "coefficients", "diagnostics", "backtests"):
        assert_frame_equal(filled.table(table), afresh.table(table), rel_tol=1e-6)


def test_a_price_that_came_late_gets_its_forecast(mill, monkeypatch):
    monkeypatch.setattr(Project, "today", lambda _: DAYS[319])
    mill("backfill", mill.write(PRICES.remove(symbol="AAA", date=DAYS[310])), *RANGE)
    mill("run", mill.write(PRICES))
    assert "Nothing needs attention" in mill("status").out
    assert mill.table("forecasts").height == 40


def test_a_decision_settles_the_alert_for_later_runs_and_backfills(mill, monkeypatch):
    monkeypatch.setattr(Project, "today", lambda _: DAYS[319])
    split = pl.when(pl.col("date") >= DAYS[315], symbol="AAA").then(pl.col("close") / 2)
    mill("backfill", mill.write(PRICES.with_columns(split.otherwise("close"))), *RANGE)
    suspect = mill.table("latest").row(0, named=True)
    assert suspect["status"] == "suspect"
    assert f"volmill exclude AAA {DAYS[315]}" in mill("status", status=1).out
    mill("exclude", "AAA", DAYS[315])
    mill("run")
    assert mill.table("latest")["volatility"][0] < suspect["volatility"] / 5
    mill(*named_backfill(mill))
    assert set(mill.table("forecasts")["status"]) == {"ok"}


def test_changed_settings_never_share_a_name_with_the_old_rows(filled):
    before = filled.table("forecasts")
    filled.configure("[[models]]\nwindow = 260")
    for command in (["run"], ["backfill", *RANGE]):
        assert "window from 2520 to 260" in filled(*command, status=2).err
    assert filled.table("forecasts").equals(before)
    assert "40 forecasts" in filled("retire", "garch").out
    filled("run")
    assert filled.table("fits")["n_obs"].to_list() == [260, 260]
    assert filled.table("superseded_forecasts").height == 40
    assert filled.table("backtests").is_empty()


def test_a_change_of_engine_refits_the_newest_row(filled):
    filled.configure('[[models]]\nengine = "arch"')
    filled("run")
    fits = filled.table("fits")
    assert fits.filter(engine="arch")["as_of"].to_list() == [DAYS[319]] * 2
    assert (fits.height, filled.table("coefficients").height) == (40, 160)


def test_a_model_that_leaves_the_settings_leaves_latest_and_keeps_its_history(filled):
    filled.configure('[[models]]\nname = "short"\nwindow = 260')
    filled("run")
    assert set(filled.table("latest")["model"]) == {"short"}
    assert filled.table("forecasts").filter(model="garch").height == 40


def test_status_knows_from_the_clock_that_runs_have_stopped(mill):
    mill("run", mill.write(PRICES))
    assert "sessions old" in mill("status", status=1).out
