"""A portfolio's rows follow from its inputs, whatever the way there."""

import logging

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.portfolios.books import DAYS, SETTINGS, correlated_prices
from warehouse.portfolios import update

BOOK = f"""date,symbol,value,quantity
{DAYS[0]},AAA,1000000,
{DAYS[0]},BBB,,-4000
{DAYS[-3]},AAA,500000,
{DAYS[-3]},CCC,,9000
"""
MODELS = {
    "garch": "",
    "monthly": 'refit = "monthly"\nwindow = 300\nreturns = "simple"',
    "ensemble": 'variance = "ensemble"\nmarket = "AAA"',
    "ewma": 'variance = "ewma"',
}


@pytest.mark.parametrize("model", MODELS)
def test_a_backfill_equals_the_nights(desk, model):
    young = (pl.col("symbol") == "CCC") & (pl.col("date") < DAYS[300])
    holiday = (pl.col("symbol") == "BBB") & (pl.col("date") == DAYS[-4])
    desk.set_up(BOOK, correlated_prices().remove(young | holiday), f"[[models]]\n{MODELS[model]}")
    for day in DAYS[-5:]:
        desk("run", "--as-of", day)
    (other := desk.fresh()).backfill(-5)
    assert desk.table("portfolio_forecasts")["as_of"].to_list() == DAYS[-5:]
    desk.assert_equals(other)
    assert desk.table("superseded_portfolio_forecasts").is_empty()


def test_a_forecast_that_was_cut_keeps_its_value_at_risk_on_every_date(desk):
    returns = np.clip(0.3 * np.random.default_rng(0).standard_cauchy(len(DAYS)), -4, 4)
    returns[-30:] = np.clip(returns[-30:], -0.5, 0.5)
    prices = correlated_prices(["AAA"]).with_columns(close=100 * np.exp(returns.cumsum() / 100))
    model = '[[models]]\nvariance = "constant"\ndistribution = "t"'
    desk.set_up({"AAA": 100}, prices, model).backfill(-3)
    own, book = desk.table("forecasts"), desk.table("portfolio_forecasts")
    assert own["reason"].to_list() == ["implausible"] * 3
    losses = -100 * np.expm1(-own["value_at_risk_95"].to_numpy() / 100)
    assert book["value_at_risk_95"].to_numpy() == pytest.approx(losses, 1e-4)


def test_a_row_knows_no_later_price_or_position_and_needs_no_earlier_row(desk):
    desk.set_up(BOOK).backfill(-6)
    other = desk.fresh()
    other.write(desk.prices.filter(pl.col("date") <= DAYS[-4]), "prices/all.csv")
    other.hold("".join(BOOK.splitlines(keepends=True)[:3]))
    other("run")
    row = desk.table("portfolio_forecasts").filter(as_of=DAYS[-4])
    assert_frame_equal(other.table("portfolio_forecasts"), row)


def test_a_run_with_nothing_new_makes_no_snapshot(desk):
    desk.set_up(BOOK).backfill(-5)
    before = desk.snapshot
    assert "Nothing new" in desk("run").err
    assert desk.snapshot == before


def test_a_changed_position_restates_only_the_dates_that_it_reaches(desk):
    desk.set_up(BOOK).backfill(-6)
    desk.hold(BOOK.replace("9000", "7000"))
    desk("run")
    assert desk.table("superseded_portfolio_forecasts")["as_of"].to_list() == DAYS[-3:]
    assert desk.table("superseded_portfolio_contributions").height == 6
    (other := desk.fresh()).backfill(-6)
    desk.assert_equals(other)


def test_a_corrected_price_restates_and_undo_takes_that_back(desk):
    desk.set_up(BOOK).backfill(-6)
    (original := desk.fresh()).backfill(-6)
    wrong = (pl.col("symbol") == "AAA") & (pl.col("date") == DAYS[-5])
    desk.write(desk.prices.with_columns(pl.col("close") * (1 + 0.03 * wrong)), "prices/all.csv")
    desk.backfill(-6)
    change = desk.table("portfolio_forecasts")["pnl"] - original.table("portfolio_forecasts")["pnl"]
    ratio = desk.close("AAA", DAYS[-5]) / desk.close("AAA", DAYS[-6])
    assert change.to_list()[:2] == pytest.approx([0, 30_000 * ratio])
    desk("undo")
    desk.assert_equals(original)


def test_rebased_closes_revalue_quantities_in_every_month(desk):
    desk.set_up(f"date,symbol,quantity\n{DAYS[0]},AAA,100\n").backfill(-45)
    before = desk.table("portfolio_forecasts")["net_value"]
    desk.write(desk.prices.with_columns(pl.col("close") / 2), "prices/all.csv")
    desk("run")
    assert desk.table("portfolio_forecasts")["net_value"].to_list() == pytest.approx(before / 2)


def test_positions_follow_a_rename_and_miss_a_removed_symbol(desk):
    desk.set_up({"AAA": 3e6, "BBB": 1e6})("run")
    risk = desk.latest["value_at_risk_99"]
    desk("rename", "AAA", "ZZZ")
    assert desk.table("portfolio_contributions")["symbol"].to_list() == ["BBB", "ZZZ"]
    assert desk.latest["value_at_risk_99"] == pytest.approx(risk)
    desk("remove", "BBB")
    assert desk.latest["reason"] == "no_forecast: 25.0% of the book (BBB)"


def test_a_portfolio_that_leaves_the_settings_moves_to_the_audit(desk):
    desk.set_up(BOOK).backfill(-3)
    rows = desk.table("portfolio_forecasts")
    desk.configure(SETTINGS.split("[[portfolios]]")[0])
    desk("run")
    for name in "forecasts", "contributions", "latest", "stresses", "backtests":
        assert desk.table(f"portfolio_{name}").is_empty()
    assert desk.table("superseded_portfolio_forecasts").drop("superseded_by").equals(rows)
    desk.configure(SETTINGS)
    desk("run")
    assert_frame_equal(desk.table("portfolio_forecasts"), rows)


@pytest.mark.parametrize("table", ["forecasts", "contributions", "stresses"])
def test_a_lost_file_is_made_again(desk, table):
    desk.set_up(BOOK).backfill(-3)
    for path in (desk.snapshot / f"portfolio_{table}").iterdir():
        path.unlink()
    desk("check", "--repair", status=None)
    (other := desk.fresh()).backfill(-3)
    desk.assert_equals(other)


def test_bad_positions_fail_the_run_and_the_symbols_are_published(desk):
    desk.set_up(BOOK)("run", "--as-of", DAYS[-2])
    desk.hold(BOOK.replace("9000", "lots"))
    assert 'book.csv, line 5: quantity is "lots"' in desk("run", status=2).err
    assert set(desk.table("latest")["as_of"]) == {DAYS[-1]}
    assert [desk.latest[x] for x in ("as_of", "status", "reason")] == [
        DAYS[-2],
        "stale",
        "bad_positions",
    ]
    desk.hold(BOOK)
    desk("run")
    assert [desk.latest[x] for x in ("as_of", "status")] == [DAYS[-1], "ok"]


def test_an_unexpected_error_stops_only_its_own_portfolio(desk, monkeypatch):
    other = '[[portfolios]]\nname = "other"\npositions = "book.csv"'
    desk.set_up(BOOK, settings=other)("run", "--as-of", DAYS[-2])
    real = update.restate

    def restate(changes, rows, contributions):
        if rows["portfolio"][0] == "book":
            raise IndexError("out of bounds")
        real(changes, rows, contributions)

    with monkeypatch.context() as patch:
        patch.setattr(update, "restate", restate)
        patch.setattr("tasks.portfolios.get_run_logger", logging.getLogger)
        assert '"book" was not run. IndexError: out of bounds' in desk("run", status=1).err
    assert set(desk.table("latest")["as_of"]) == {DAYS[-1]}
    assert desk.table("portfolio_latest").select("as_of", "status", "reason").rows() == [
        (DAYS[-2], "stale", "failed"),
        (DAYS[-1], "ok", None),
    ]
    desk("run")
    assert desk.table("portfolio_latest").select("as_of", "status").rows() == [(DAYS[-1], "ok")] * 2


def test_status_names_a_portfolio_that_needs_attention(desk):
    desk.set_up({"AAA": 9, "NONE": 1})("run")
    problem = "The portfolio book is suspect (no_forecast: 10.0% of the book (NONE))."
    assert f"- {problem}\n    volmill portfolio book" in desk("status", status=1).out
    desk.hold({"AAA": 9})
    desk("run")
    assert "portfolio" not in desk("status", status=None).out


def test_an_export_does_not_overwrite_the_positions(desk):
    desk.set_up(BOOK, settings='[[exports]]\nto = "book.csv"\ntables = ["portfolio_latest"]')
    assert "among the files that volmill reads" in desk("run", status=None).err
    assert (desk.folder / "book.csv").read_text() == BOOK
