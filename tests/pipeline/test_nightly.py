"""The nightly flow, through the command."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from tests.harness import Mill, simulated_prices
from volatility.batches import compute

FEED = '[[sources]]\npath = "prices.csv"\n'
PRICES = simulated_prices(["AAA", "BBB", "CCC"], days=320)
DAYS = PRICES["date"].unique().sort()


def through(day, prices=PRICES):
    return prices.filter(pl.col("date") <= DAYS[day])


def statuses(mill):
    return {row[0]: row[1:] for row in mill.table("latest")["symbol", "status", "reason"].rows()}


@pytest.fixture
def fed(mill):
    mill.configure(FEED)
    mill.write(through(300))
    mill("run", "--as-of", DAYS[300])
    return mill


def test_a_rerun_fits_nothing_and_makes_no_snapshot(fed, monkeypatch):
    before = fed.snapshot
    monkeypatch.delattr(compute, "walk_forward")
    assert "Nothing new" in fed("run").err
    fed.write(through(300).reverse())
    fed("run")
    assert fed.snapshot == before


def test_the_first_run_fits_the_newest_price_and_later_ones_fill_the_gap(fed):
    assert fed.table("forecasts")["as_of"].to_list() == [DAYS[300]] * 3
    fed.write(through(305))
    assert "15 forecasts" in fed("run").out
    assert fed.table("forecasts")["as_of"].to_list() == DAYS[300:306].to_list() * 3
    assert set(fed.table("conditional_volatility")["as_of"]) == {DAYS[305]}
    assert fed.table("conditional_volatility").height == 3 * 305
    assert fed.table("prices")["close"].to_list() == through(305)["close"].to_list()
    assert fed.sql("SELECT sum(n_forecasts)::INT FROM runs").item() == 18


def test_a_late_run_adds_its_row_and_leaves_latest_alone(fed):
    latest, path = fed.table("latest"), fed.table("conditional_volatility")
    fed("run", "--as-of", DAYS[295])
    assert set(fed.table("forecasts")["as_of"]) == {DAYS[295], DAYS[300]}
    assert fed.table("latest").equals(latest)
    assert fed.table("conditional_volatility").equals(path)


def test_a_holiday_is_a_quiet_success(fed):
    before = fed.snapshot
    fed("run", "--as-of", DAYS[301])
    assert fed.snapshot == before


def test_one_markets_holiday_does_not_fail_the_others(mill):
    mill.configure(
        '[[sources]]\npath = "london.csv"\ncalendar = "XLON"\n'
        '[[sources]]\npath = "new-york.csv"\ncalendar = "XNYS"\n'
    )
    presidents_day = date(2022, 2, 21)
    mill.write(PRICES.filter(pl.col("date") <= presidents_day, symbol="AAA"), "london.csv")
    mill.write(PRICES.filter(pl.col("date") < presidents_day).remove(symbol="AAA"), "new-york.csv")
    mill("run", "--as-of", presidents_day)
    assert set(statuses(mill).values()) == {("ok", None)}
    assert set(mill.table("latest")["target_date"]) == {date(2022, 2, 22)}
    said = mill("run", "--as-of", "2022-02-22", status=1).err
    assert "london.csv has no price for 2022-02-22" in said
    assert "new-york.csv has no price for 2022-02-22" in said


def test_forecasts_from_a_misread_file_are_withdrawn_with_its_prices(mill):
    mill.write(PRICES.filter(symbol="AAA").drop("symbol"))
    mill.configure(FEED + 'symbol = "WRONG"')
    mill("backfill", "--start", DAYS[310], "--end", DAYS[319])
    mill.configure(FEED + 'symbol = "RIGHT"')
    mill("run")
    for table in ("latest", "forecasts", "fits", "diagnostics", "conditional_volatility", "prices"):
        assert set(mill.table(table)["symbol"]) == {"RIGHT"}, table
    assert mill.table("superseded_forecasts")["symbol"].to_list() == ["WRONG"] * 10
    assert mill.table("backtests").is_empty()


def test_a_feed_that_is_behind_fails_the_run_and_marks_latest(fed):
    held = fed.table("latest")["volatility"]
    assert "3 sessions behind" in fed("run", "--as-of", DAYS[303], status=1).err
    assert set(statuses(fed).values()) == {("stale", "no_new_price")}
    assert fed.table("latest")["volatility"].equals(held)
    assert fed.sql("SELECT status FROM runs ORDER BY started_at DESC")["status"][0] == "failed"
    fed("run")  # with no date of its own, a run does not turn the clock back
    assert set(statuses(fed).values()) == {("stale", "no_new_price")}


def test_a_partial_feed_is_published_and_then_fails(fed):
    fed.write(pl.concat([through(301).filter(symbol="AAA"), through(300).remove(symbol="AAA")]))
    assert "2 of 3 active symbols" in fed("run", "--as-of", DAYS[301], status=1).err
    assert fed.table("latest")["as_of"].to_list() == [DAYS[301], DAYS[300], DAYS[300]]


def test_a_delisted_symbol_stays_in_latest_without_failing_runs(mill):
    mill.configure(FEED)
    mill.write(pl.concat([through(270).filter(symbol="AAA"), through(300).remove(symbol="AAA")]))
    mill("run", "--as-of", DAYS[300])
    assert statuses(mill)["AAA"] == ("stale", "no_new_price")


def test_symbols_that_cannot_be_fitted_get_a_status(mill):
    young = PRICES.filter(symbol="BBB").tail(60).with_columns(symbol=pl.lit("YOUNG"))
    newborn = young.tail(2).with_columns(symbol=pl.lit("NEWBORN"))
    flat = PRICES.filter(symbol="BBB").with_columns(symbol=pl.lit("FLAT"), close=pl.lit(7.0))
    mill.configure('[[models]]\nsymbols = ["AAA", "YOUNG", "NEWBORN", "FLAT", "ABSENT"]')
    mill("run", mill.write(pl.concat([PRICES, young, newborn, flat])))
    assert statuses(mill) == {
        "AAA": ("ok", None),
        "ABSENT": ("unavailable", "no_prices"),
        "FLAT": ("unavailable", "frozen_price"),
        "NEWBORN": ("unavailable", "short_history"),
        "YOUNG": ("fallback", "short_history"),
    }
    row = mill.table("latest").filter(symbol="YOUNG").row(0, named=True)
    assert row["volatility"] == row["ewma_volatility"]
    assert row["volatility_21d"] == pytest.approx(row["volatility"] * 21**0.5)
    assert 0 < row["value_at_risk_95"] < row["value_at_risk_99"]
    for symbol in statuses(mill):
        assert "Status" in mill("summary", symbol).out
    assert "No price was accepted for 1 symbol: ABSENT" in mill("status", status=1).out


def test_a_fit_that_sleeps_through_a_storm_is_not_believed(mill):
    calm = simulated_prices(["AAA"], days=380)
    noise = np.random.default_rng(28).standard_normal(calm.height)
    noise[-12:-4] = 8 * (-1) ** np.arange(8)  # all in June, after the month's fit
    mill.configure('[[models]]\nrefit = "monthly"')
    mill("run", mill.write(calm.with_columns(close=pl.Series(np.exp(noise.cumsum() / 100)))))
    assert 0 < mill.table("coefficients").filter(term="alpha1")["estimate"].item() < 0.02
    row = mill.table("latest").row(0, named=True)
    assert (row["status"], row["reason"]) == ("fallback", "unresponsive")
    ewma = (1 + 63 * (1 - 0.94**8) * 0.94**4) ** 0.5
    assert row["volatility"] == pytest.approx(ewma / 3, rel=0.02)


def test_a_missing_regressor_is_a_status(mill):
    mill.configure('[[models]]\nx = "NOWHERE"\nx_lags = [1]\nvariance = "constant"')
    mill("run", mill.write(PRICES))
    assert set(statuses(mill).values()) == {("fallback", "missing_regressor")}


def test_a_symbol_that_trips_a_bug_fails_the_run_but_not_the_rest(fed, monkeypatch):
    real = compute.walk_forward

    def tripping(model, market, *rest):
        if market.rows_of("BBB"):
            raise ZeroDivisionError("a bug")
        return real(model, market, *rest)

    fed.write(through(301))
    with monkeypatch.context() as patch:
        patch.setattr(compute, "walk_forward", tripping)
        assert "failed for BBB: ZeroDivisionError" in fed("run", status=1).err
    assert statuses(fed) == {"AAA": ("ok", None), "BBB": ("stale", "not_run"), "CCC": ("ok", None)}
    fed("run")
    assert statuses(fed)["BBB"] == ("ok", None)


def test_a_bad_row_is_rejected_with_its_line(mill):
    path = mill.write(through(300))
    path.write_text(path.read_text() + "AAA,2022-13-45,10\n")
    mill("run", path)
    rejected = mill.table("rejected_prices").select("line", "text", "reason")
    assert rejected.rows() == [(3 * 301 + 2, "AAA,2022-13-45,10", "bad_date")]


def test_an_unreadable_file_stores_nothing_and_spares_the_others(mill):
    (bad := mill.folder / "notes.csv").write_text("dear diary\nno prices today\n")
    assert "notes.csv" in mill("run", bad, status=2).err
    assert not mill.snapshot.exists()
    assert "notes.csv" in mill("run", bad, mill.write(PRICES), status=2).err
    assert list(statuses(mill)) == ["AAA", "BBB", "CCC"]


def test_a_run_with_no_prices_or_a_future_date_is_refused(mill):
    assert "no prices" in mill("run", status=2).err
    assert "future" in mill("run", mill.write(PRICES), "--as-of", date(2999, 1, 1), status=2).err
    assert "no such file" in mill("run", "missing.csv", status=2).err


def test_latest_splits_the_change_into_market_refit_and_revisions(fed, tmp_path):
    published = fed.table("latest").row(0, named=True)
    mu, omega, alpha, beta = (
        fed.table("coefficients").filter(symbol="AAA", term=term)["estimate"].item()
        for term in ("mu", "omega", "alpha1", "beta1")
    )
    fed.write(through(301))
    fed("run")
    now = fed.table("latest").row(0, named=True)
    held = (
        omega + alpha * (now["daily_return"] - mu) ** 2 + beta * published["volatility"] ** 2
    ) ** 0.5
    assert now["previous_volatility"] == published["volatility"]
    assert now["change_from_market"] == pytest.approx(held - published["volatility"])
    assert now["change_from_refit"] == pytest.approx(now["volatility"] - held)
    assert now["change_from_revisions"] == pytest.approx(0, abs=1e-12)

    corrected = pl.when(symbol="AAA", date=DAYS[300]).then(pl.col("close") * 1.03)
    fed.write(through(302).with_columns(corrected.otherwise("close")))
    fed("run")
    after = fed.table("latest").row(0, named=True)
    parts = [after[f"change_from_{cause}"] for cause in ("market", "refit", "revisions")]
    afresh = Mill(tmp_path / "afresh")
    afresh("run", fed.folder / "prices.csv", "--as-of", DAYS[301])
    restated = afresh.table("latest")["volatility"][0]
    assert restated != pytest.approx(now["volatility"], rel=0.01)
    assert parts[2] == pytest.approx(restated - now["volatility"])
    assert sum(parts) == pytest.approx(after["volatility"] - now["volatility"])
    assert after["volatility_change"] == pytest.approx(sum(parts))
