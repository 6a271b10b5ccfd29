"""A row depends on the settings and on its symbol's prices up to its date, and on nothing else."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.harness import Mill, simulated_prices
from volatility.batches import planning

HISTORY = ["forecasts", "fits", "coefficients", "diagnostics"]
DERIVED = ["latest", "conditional_volatility", "backtests", "price_alerts"]
MODELS = """
[[models]]
window = 300
[[models]]
name = "weekly"
refit = "weekly"
window = 260
[[models]]
name = "monthly"
refit = "monthly"
"""


def eventful_prices():
    """A glitch, a halving and a freeze inside the dates under test."""
    prices = simulated_prices(["CLEAN", "GLITCH", "HALVED", "FROZEN"], days=340)
    day, symbol, close = pl.int_range(pl.len()).over("symbol"), pl.col("symbol"), pl.col("close")
    return prices.with_columns(
        close=pl.when((symbol == "GLITCH") & (day == 326))
        .then(close * 100)
        .when((symbol == "HALVED") & (day >= 329))
        .then(close / 2)
        .when((symbol == "FROZEN") & day.is_between(324, 333))
        .then(close.get(324).over("symbol"))
        .otherwise(close)
    )


def assert_same(left, right, tables):
    for table in tables:
        assert left.table(table).height, table
        assert_frame_equal(left.table(table), right.table(table), rel_tol=1e-6, abs_tol=1e-10)


def test_backfill_equals_the_nightly_runs_it_stands_in_for(mill, tmp_path):
    prices = eventful_prices()
    days = prices["date"].unique().sort()
    mill.configure(MODELS)
    # Consecutive nights, a rerun, missed nights, and a run that comes late.
    for night in (320, 321, 321, 326, 327, 329, 323, 330, 335, 339):
        arrived = mill.write(prices.filter(pl.col("date") <= days[night]))
        mill("run", arrived, "--as-of", days[night])

    at_once = Mill(tmp_path / "backfilled")
    at_once.configure(MODELS)
    at_once("backfill", at_once.write(prices), "--start", days[320], "--end", days[339])

    assert mill.table("forecasts").height == 4 * 3 * 20
    assert {"ok", "suspect", "stale"} <= set(mill.table("forecasts")["status"])
    assert_same(mill, at_once, HISTORY + DERIVED)
    assert mill.table("superseded_forecasts").is_empty()


def test_later_prices_leave_earlier_rows_as_they_were(mill, tmp_path):
    prices = eventful_prices()
    days = prices["date"].unique().sort()
    shaken = pl.when(pl.col("date") > days[328]).then(pl.col("close").reverse() * 3)
    other = Mill(tmp_path / "other")
    for project, history in (mill, prices), (other, prices.with_columns(shaken.otherwise("close"))):
        project.configure(MODELS)
        project("backfill", project.write(history), "--start", days[315], "--end", days[339])
    for table in HISTORY:
        early = [each.table(table).filter(pl.col("as_of") <= days[328]) for each in (mill, other)]
        assert early[0].height
        assert_frame_equal(*early, rel_tol=1e-9)
    assert not mill.table("latest").equals(other.table("latest"))


def test_batch_size_and_row_order_change_nothing(mill, tmp_path, monkeypatch):
    prices = eventful_prices()
    dates = ["--start", "2021-12-20", "--end", "2022-04-22"]
    mill.configure(MODELS)
    mill("backfill", mill.write(prices), *dates)
    monkeypatch.setattr(planning, "BATCH_COST", 23)
    other = Mill(tmp_path / "other")
    other.configure(MODELS)
    other("backfill", other.write(prices.sample(fraction=1, shuffle=True, seed=3)), *dates)
    assert_same(mill, other, HISTORY + DERIVED)


@pytest.mark.parametrize(("refit", "period"), [("weekly", "1w"), ("monthly", "1mo")])
def test_between_refits_the_last_fit_filters_on(mill, refit, period):
    prices = simulated_prices(["AAA"], days=380).filter(pl.col("date") != pl.date(2022, 5, 2))
    mill.configure(f'[[models]]\nrefit = "{refit}"\nwindow = 250')
    mill("backfill", mill.write(prices), "--start", "2022-04-13", "--end", "2022-06-15")
    first_session = pl.col("date").min().over(pl.col("date").dt.truncate(period))
    anchors = dict(prices.select("date", anchor=first_session).iter_rows())
    rows = mill.sql("""
        SELECT f.*, lag(volatility) OVER (ORDER BY f.as_of) AS before, c.*
        FROM forecasts f JOIN (
            PIVOT (SELECT as_of AS fitted, term, estimate FROM coefficients)
            ON term IN ('mu', 'omega', 'alpha1', 'beta1') USING first(estimate)) c
        ON fitted = fit_as_of ORDER BY f.as_of
    """)
    assert rows["fit_as_of"].to_list() == [anchors[day] for day in rows["as_of"]]
    assert mill.table("fits")["as_of"].to_list() == sorted(set(rows["fit_as_of"]))
    held = rows[1:].filter(pl.col("as_of") != pl.col("fit_as_of"))
    shock = held["daily_return"] - held["mu"]
    variance = held["omega"] + held["alpha1"] * shock**2 + held["beta1"] * held["before"] ** 2
    assert held.height > 30
    assert held["volatility"].to_list() == pytest.approx(variance.sqrt().to_list(), rel=1e-10)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_estimates_do_not_depend_on_the_scale(mill, scale):
    plain = simulated_prices(["PLAIN"], days=600)
    scaled = plain.with_columns(pl.col("close") * scale, symbol=pl.lit("SCALED"))
    mill.configure('[[models]]\nreturns = "difference"')
    mill("run", mill.write(pl.concat([plain, scaled])))
    estimates = mill.table("coefficients").pivot("term", index="symbol", values="estimate")
    for term in ("alpha1", "beta1"):
        assert estimates[term][1] == pytest.approx(estimates[term][0], abs=1e-6)
    volatility = mill.table("latest")["volatility"]
    assert volatility[1] == pytest.approx(volatility[0] * scale, rel=1e-6)
