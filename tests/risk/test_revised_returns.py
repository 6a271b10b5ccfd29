"""Backtests score returns as they are now known, however the nights and backfills fell."""

from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from schemas.settings.model import Model
from schemas.tables.backtests import BacktestTallies, RevisedReturns
from schemas.tables.forecasts import Forecasts
from tests.harness import Mill, manual_blocks, simulated_prices
from tests.report.awkward import charts, source
from volatility.backtests import update_backtests
from volatility.backtests.revisions import revised_returns
from volatility.forecasts.walk_forward import walk_forward
from volatility.formulas.outcomes import NEXT_RETURN, as_now_known
from volatility.price_batch import PriceBatch
from volatility.screening import Context
from warehouse.layout import create_layout
from warehouse.snapshots.backtest_inputs import earliest_changes, unscored_forecasts
from warehouse.snapshots.draft import Draft

ROW = pl.int_range(pl.len())
SOUND = simulated_prices(["AAA"], days=420)
DAYS = SOUND["date"]


def scaled(first, last, factor, symbol="AAA"):
    close = pl.when(ROW.is_between(first, last)).then(pl.col("close") * factor).otherwise("close")
    return SOUND.with_columns(close=close, symbol=pl.lit(symbol))


def outcomes(prices, returns):
    """By row from 300 on, the return that its forecast is scored against."""
    model = Model(returns=returns, variance="ewma")
    batch, rows = PriceBatch(prices, Context()), np.arange(300, prices.height)
    forecasts = walk_forward(model, batch, rows, rows[:0], "run")[Forecasts]
    alerts = batch.screen.alerts(rows[-1:]).with_columns(model=pl.lit(model.name))
    revised = revised_returns(alerts, {model.name: returns})
    scored = as_now_known(forecasts, revised).select(NEXT_RETURN).to_series()
    return {row: value for row, value in enumerate(scored, 300) if value is not None}


@pytest.mark.parametrize("returns", ["log", "simple"])
@pytest.mark.parametrize(
    ("prices", "unscored"),
    [
        (scaled(350, 350, 0.01), [350]),  # a slipped decimal point leaves the true move
        (scaled(350, 352, 10), [350, 351, 352]),
        (scaled(350, 420, 0.01), [350]),  # a new unit, which the second price bears out
        (scaled(350, 350, 6), [349, 350]),  # any other bad price leaves none
    ],
)
def test_only_true_returns_and_sound_forecasts_are_scored(prices, unscored, returns):
    ratios = (SOUND["close"] / SOUND["close"].shift()).to_numpy()
    true = 100 * (np.log(ratios) if returns == "log" else ratios - 1)
    expected = {row: true[row + 1] for row in range(300, 419) if row not in unscored}
    assert outcomes(prices, returns) == pytest.approx(expected)


def test_a_split_found_days_later_is_scored_without_its_ratio():
    alert = {"symbol": "AAA", "model": "garch", "date": DAYS[350], "revised_on": DAYS[355]}
    alerts = pl.DataFrame([alert | {"kind": "split", "action": "adjusted", "factor": 0.5}])
    split, demerger = (
        revised_returns(alerts.with_columns(price_ratio=ratio), {"garch": "simple"}).row(0)[3:]
        for ratio in (0.51, 0.5)
    )
    assert split == (pytest.approx(2), DAYS[355] - timedelta(1))
    assert demerger[0] is None  # all of the move was taken out


def test_a_change_in_new_price_units_is_not_scored():
    scored = outcomes(scaled(350, 420, 100), "difference")
    assert set(range(300, 419)).difference(scored) == {349, 350}


def test_a_crash_is_scored_and_so_are_the_forecasts_after_it():
    prices = scaled(350, 420, 0.58)
    scored = outcomes(prices, "log")
    assert len(scored) == 119
    assert scored[349] == pytest.approx(100 * np.log(prices["close"][350] / prices["close"][349]))


def test_the_first_days_of_a_freeze_are_not_scored_as_calm():
    close = pl.when(ROW.is_between(350, 360)).then(SOUND["close"][349]).otherwise("close")
    assert 0 not in outcomes(SOUND.with_columns(close=close), "log").values()


def test_only_an_old_revision_or_an_old_release_makes_a_tally_start_over(simulate, tmp_path):
    forecasts = simulate(4, 600)
    days = forecasts["as_of"]
    tallies = update_backtests(forecasts, BacktestTallies.no_rows())[1]
    create_layout(tmp_path)
    draft = Draft(tmp_path)
    draft.append(Forecasts, pl.concat([Forecasts.no_rows(), forecasts], how="diagonal"))
    released = pl.when(pl.col("symbol") != "S0000").then(pl.col("^.*_21d$"))
    draft.append(BacktestTallies, tallies.with_columns(released))
    draft.flush()
    revised = pl.DataFrame(
        [("S0001", "garch", days[100], None, None), ("S0002", "garch", days[595], None, None)],
        RevisedReturns.polars_schema(),
        orient="row",
    )
    changes = earliest_changes(draft, forecasts.clear(), revised)
    read, kept = map(pl.concat, zip(*unscored_forecasts(draft, changes), strict=True))
    read = read.collect()
    assert dict(read["symbol"].value_counts().rows()) == {"S0000": 601, "S0001": 601, "S0002": 272}
    assert kept["symbol"].to_list() == ["S0002"]


@pytest.fixture(scope="module")
def story(prefect_server, tmp_path_factory):
    """A glitch that comes back after a run saw it, and a late decision on an old bad price."""
    prices = pl.concat([SOUND, scaled(417, 417, 0.01, "GLITCH"), scaled(110, 110, 0.8, "TYPO")])
    nightly, fresh = (Mill(tmp_path_factory.mktemp(name)) for name in ("nightly", "fresh"))
    for mill in nightly, fresh:
        mill.configure('[[sources]]\npath = "prices.csv"\n[[models]]\nmin_observations = 100\n')
        mill.write(prices)
    nightly("backfill", "--start", DAYS[100], "--end", DAYS[417])
    breaches = {"at first": cookbook_breaches(nightly)}
    nightly("run", "--as-of", DAYS[418])
    for mill in nightly, fresh:
        (mill.folder / "decisions.csv").write_text(
            f"symbol,date,decision\nTYPO,{DAYS[110]},exclude\n"
        )
    nightly("run", "--as-of", DAYS[419])
    breaches["decided"] = cookbook_breaches(nightly)
    for mill in nightly, fresh:
        mill("backfill", "--start", DAYS[100], "--end", DAYS[419])
    return SimpleNamespace(nightly=nightly, fresh=fresh, breaches=breaches)


def cookbook_breaches(mill):
    """The manual's breaches, once the table is seen to count the same."""
    [query] = [text for _, text in manual_blocks("sql") if "previous_date" in text]
    listed = mill.sql(query)
    counted = mill.sql(
        "SELECT symbol, breaches FROM backtests "
        "WHERE test = 'kupiec' AND measure = 'value_at_risk_99' AND breaches > 0"
    )
    assert dict(listed["symbol"].value_counts().rows()) == dict(counted.rows())
    return set(listed["symbol", "date"].rows())


def test_a_breach_goes_when_its_price_proves_bad(story):
    false = {("GLITCH", DAYS[417]), ("TYPO", DAYS[110])}
    assert story.breaches["at first"] >= false
    assert not story.breaches["decided"] & false


def test_the_report_marks_the_same_breaches(story):
    story.nightly("report", "GLITCH")
    marked = charts(source(story.nightly, "GLITCH"), "value_at_risk")[0]["Beyond 99%"]["x"]
    listed = cookbook_breaches(story.nightly)
    assert set(marked) == {str(day) for symbol, day in listed if symbol == "GLITCH"}


@pytest.mark.parametrize("table", ["backtests", "revised_returns"])
def test_nights_and_late_decisions_give_the_tables_of_a_fresh_build(story, table):
    assert story.fresh.table(table).height
    assert_frame_equal(story.nightly.table(table), story.fresh.table(table))
