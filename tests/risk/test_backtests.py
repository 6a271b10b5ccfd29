from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from arch.univariate import backtest as arch_backtest
from polars.testing import assert_frame_equal
from scipy import signal, stats

from schemas.tables.backtests import Backtests, BacktestTallies
from volatility.backtests import SCORED_COLUMNS, update_backtests

ROW = pl.int_range(pl.len()).over("symbol", "model")

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def from_scratch(forecasts):
    rows, tallies = update_backtests(forecasts.select(SCORED_COLUMNS), BacktestTallies.no_rows())
    assert not rows.select(Backtests.__key__).is_duplicated().any()
    BacktestTallies.validate(tallies)
    return Backtests.validate(rows)


def pick(rows, measure, test):
    return rows.row(
        by_predicate=(pl.col("measure") == measure) & (pl.col("test") == test), named=True
    )


def outcomes(forecasts, last):
    """One symbol's last forecasts, beside the returns that followed them."""
    return forecasts.with_columns(outcome=pl.col("daily_return").shift(-1)).head(-1).tail(last)


def where(condition, **values):
    return [
        pl.when(condition).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    ]


@pytest.mark.parametrize("true_scale", [0.1, 1.0, 1.3, 3.0])
@pytest.mark.parametrize(("suffix", "n"), [("", 900), ("_250", 250)])
@pytest.mark.parametrize(("measure", "p"), [("value_at_risk_95", 0.05), ("value_at_risk_99", 0.01)])
def test_value_at_risk_tests_match_arch(simulate, true_scale, suffix, n, measure, p):
    forecasts = simulate(1, 900, true_scale=true_scale)
    rows, sample = from_scratch(forecasts), outcomes(forecasts, n)
    pair = sample["outcome"].to_numpy(), sample[measure].to_numpy()
    for test, expected in {
        "kupiec": arch_backtest.kupiec_pof(*pair, p),
        "christoffersen_independence": arch_backtest.christoffersen_independence(*pair),
        "christoffersen_conditional_coverage": arch_backtest.christoffersen_conditional_coverage(
            *pair, p
        ),
    }.items():
        row = pick(rows, measure, test + suffix)
        assert (row["statistic"], row["p_value"]) == pytest.approx((expected.stat, expected.pval))

    light = arch_backtest.traffic_light(*pair, p, window=n)
    row = pick(rows, measure, "traffic_light" + suffix)
    assert (row["zone"], row["breaches"], row["n_obs"]) == (light.zone, light.exceptions, n)
    assert (row["statistic"], row["p_value"]) == pytest.approx(
        (light.probability, light.type1_error)
    )
    assert (row["first_as_of"], row["last_as_of"]) == (sample["as_of"][0], sample["as_of"][-1])


@pytest.mark.parametrize(
    ("sessions", "breaches", "zone"),
    [(250, 4, "green"), (250, 5, "yellow"), (250, 9, "yellow"), (250, 10, "red"), (2, 0, "green")],
)
def test_basel_zones(simulate, sessions, breaches, zone):
    forecasts = simulate(1, sessions, true_scale=0.01)
    forecasts = forecasts.with_columns(where(ROW.is_between(1, breaches), daily_return=-50.0))
    assert pick(from_scratch(forecasts), "value_at_risk_99", "traffic_light_250")["zone"] == zone


@pytest.mark.parametrize(("suffix", "n"), [("", 900), ("_250", 250)])
def test_shortfall_and_qlike_match_direct_calculations(simulate, suffix, n):
    forecasts = simulate(1, 900, true_scale=1.2).with_columns(where(ROW % 9 == 0, daily_return=0.0))
    rows = from_scratch(forecasts)
    x = {column.name: column.to_numpy() for column in outcomes(forecasts, n)}

    breached = -x["outcome"] > x["value_at_risk_975"]
    multiples = (-x["outcome"] / x["expected_shortfall_975"])[breached]
    row = pick(rows, "expected_shortfall_975", "acerbi_szekely" + suffix)
    assert row["statistic"] == pytest.approx(1 - multiples.sum() / (0.025 * n))
    row = pick(rows, "expected_shortfall_975", "mcneil_frey" + suffix)
    expected = stats.ttest_1samp(multiples, 1, alternative="greater")
    assert (row["statistic"], row["p_value"]) == pytest.approx(tuple(expected))

    model, ewma = (
        -2 * stats.norm.logpdf(x["outcome"], scale=x[name]) - np.log(2 * np.pi)
        for name in ("volatility", "ewma_volatility")
    )
    fit = sm.OLS(model - ewma, np.ones(n)).fit(cov_type="HAC", cov_kwds={"maxlags": 5}, use_t=True)
    row = pick(rows, "volatility", "diebold_mariano" + suffix)
    assert (row["qlike"], row["ewma_qlike"]) == pytest.approx((model.mean(), ewma.mean()))
    assert (row["statistic"], row["p_value"]) == pytest.approx((fit.tvalues[0], fit.pvalues[0]))


@pytest.mark.parametrize(("suffix", "n"), [("", 900), ("_250", 250)])
@pytest.mark.parametrize("sessions", [5, 21])
def test_horizons_match_direct_calculations(simulate, sessions, suffix, n):
    measure = f"volatility_{sessions}d"
    forecasts = simulate(1, 900).with_columns(pl.col(measure) * 1.1)
    x = {column.name: column.to_numpy() for column in outcomes(forecasts, n)}
    followed = np.lib.stride_tricks.sliding_window_view(x["outcome"], sessions)
    model, ewma = (
        -2 * stats.norm.logpdf(followed, scale=scale[: len(followed), None]).mean(axis=1)
        - np.log(2 * np.pi)
        for scale in (x[measure] / np.sqrt(sessions), x["ewma_volatility"])
    )
    lags = {"maxlags": 2 * sessions}
    fit = sm.OLS(model - ewma, np.ones(len(model))).fit(cov_type="HAC", cov_kwds=lags)
    row = pick(from_scratch(forecasts), measure, f"diebold_mariano_{sessions}d{suffix}")
    assert (row["n_obs"], row["qlike"], row["ewma_qlike"], row["statistic"]) == pytest.approx(
        (n - sessions + 1, model.mean(), ewma.mean(), fit.tvalues[0])
    )


def test_a_horizon_is_scored_only_where_all_its_returns_are_known(simulate):
    forecasts = simulate(2, 100).with_columns(where(ROW == 50, daily_return=None))
    rows = from_scratch(forecasts).filter(sample="all", symbol="S0000")
    # Returns 1-49 and 51-100.
    assert pick(rows, "volatility_5d", "diebold_mariano_5d")["n_obs"] == 45 + 46
    month = pick(rows, "volatility_21d", "diebold_mariano_21d")
    assert (month["n_obs"], month["p_value"]) == (29 + 30, None)


def test_overlapping_horizons_are_rejected_as_often_as_the_level(simulate):
    forecasts = simulate(2000, 250)
    # Equally good forecasts whose errors last, so that overlapping losses are alike.
    noise = np.random.default_rng(1).normal(0, 0.09, (2, forecasts.height))
    errors = np.exp(signal.lfilter([1], [1, -0.9], noise))
    rates = rejection_rates(
        forecasts.with_columns(
            pl.col("^volatility.*$") * errors[0], ewma_volatility=pl.col("volatility") * errors[1]
        )
    )
    for horizon in "5d", "21d":
        assert 0.03 < rates[f"volatility_{horizon}", f"diebold_mariano_{horizon}"] < 0.07


def rejection_rates(forecasts):
    rows = from_scratch(forecasts).filter(sample="all")
    rates = rows.group_by("measure", "test").agg((pl.col("p_value") < 0.05).mean())
    return {(measure, test): rate for measure, test, rate in rates.iter_rows()}


def test_right_forecasts_are_rejected_no_more_often_than_the_level(simulate):
    forecasts = simulate(2000, 2500)
    # Two volatilities with errors of one size, so that neither is the better.
    error = np.exp(np.random.default_rng(1).normal(0, 0.2, forecasts.height))
    rates = rejection_rates(forecasts.with_columns(pl.col("^volatility.*$") * error))
    assert len(rates) == 23
    assert max(rates.values()) < 0.07  # 5%, and four standard errors
    for test in "kupiec", "acerbi_szekely", "diebold_mariano":
        assert all(rate > 0.03 for (_, name), rate in rates.items() if name == test)


def test_understated_risk_is_rejected(simulate):
    rates = rejection_rates(simulate(100, 2500, true_scale=1.25))
    assert rates["value_at_risk_99", "kupiec"] > 0.95
    assert rates["expected_shortfall_975", "acerbi_szekely"] > 0.95
    shallow = simulate(100, 2500).with_columns(pl.col("expected_shortfall_975") * 0.85)
    assert rejection_rates(shallow)["expected_shortfall_975", "mcneil_frey"] > 0.95


def test_what_is_scored(simulate):
    forecasts = (
        simulate(1, 20)
        .with_columns(daily_return=pl.lit(-50.0))
        .with_columns(where(ROW == 1, status="fallback"))
        .with_columns(where(ROW == 2, status="suspect"))
        .with_columns(where(ROW == 4, status="stale"))
        .with_columns(where(ROW == 7, daily_return=None))  # costs forecast 6
        .with_columns(where(ROW == 10, value_at_risk_99=None))
        .filter(ROW != 15)  # costs forecasts 14 and 15
    )
    row = pick(from_scratch(forecasts), "value_at_risk_99", "kupiec")
    assert (row["n_obs"], row["breaches"]) == (15, 15)


def test_breaches_on_either_side_of_a_hole_are_not_consecutive(simulate):
    calm = simulate(1, 100, true_scale=0.01)
    forecasts = calm.with_columns(where(ROW.is_in([40, 50]), daily_return=-50.0))
    holed = forecasts.filter(~ROW.is_between(41, 48))
    row = pick(from_scratch(holed), "value_at_risk_99", "christoffersen_independence")
    # Forecasts 0-39 and 49-99: 89 pairs, with one into a breach and one out of one.
    expected = stats.chi2_contingency([[87, 1], [1, 1e-300]], False, "log-likelihood")
    assert row["statistic"] == pytest.approx(expected.statistic)


def test_a_forecast_is_never_scored_against_another_symbol_or_model(simulate):
    forecasts = simulate(1, 8).with_columns(
        symbol=pl.Series([*"AAABBBBBB"]), model=pl.Series([*"xxxxxxyyy"])
    )
    assert from_scratch(forecasts)["n_obs"].to_list() == [2] * 126


def test_nothing_scored_gives_no_rows(simulate):
    for forecasts in simulate(3, 0), simulate(3, 5).with_columns(status=pl.lit("stale")):
        assert from_scratch(forecasts).is_empty()
    assert from_scratch(simulate(3, 5).clear()).schema == Backtests.polars_schema()


@pytest.mark.parametrize("volatility", [0.0, 1e-300, 1e300])
def test_degenerate_forecasts_give_nulls_not_nans(simulate, volatility):
    forecasts = simulate(2, 300).with_columns(
        where(ROW % 2 == 0, volatility=volatility, expected_shortfall_975=volatility)
    )
    rows = from_scratch(forecasts)
    assert (
        rows.filter(test="diebold_mariano")["n_obs"].to_list() == [300 if volatility else 150] * 2
    )


def test_the_benchmark_does_not_differ_from_itself(simulate):
    forecasts = simulate(1, 300).with_columns(volatility=pl.col("ewma_volatility") * (1 + 1e-14))
    row = pick(from_scratch(forecasts), "volatility", "diebold_mariano")
    assert row["statistic"] is row["p_value"] is None


def test_incremental_equals_from_scratch_and_reads_a_bounded_number_of_rows(simulate):
    rng = np.random.default_rng(5)
    history = pl.concat([simulate(4, 1800, true_scale=1.5, model=name) for name in "ab"])
    symbol = pl.col("symbol")
    history = (
        history.sort("symbol", "model", "as_of")
        .with_columns(where((symbol == "S0001") & (ROW > 400), status="stale"))
        .with_columns(where((symbol == "S0002") & ROW.is_between(300, 1000), daily_return=None))
        .filter((symbol != "S0003") | pl.Series(rng.random(history.height) > 0.1))
    )
    tallies, first = BacktestTallies.no_rows(), history["as_of"].min()
    for day in (0, 1, 249, 250, 251, 252, 252, *range(260, 1800, 53), 1799, 1800):
        published = history.filter(pl.col("as_of") <= first + timedelta(day))
        resume = tallies.select("symbol", "model", "resume_from")
        unread = published.join(resume, on=["symbol", "model"], how="left", maintain_order="left")
        unread = unread.filter((pl.col("as_of") >= pl.col("resume_from")).fill_null(True))
        rows, tallies = update_backtests(unread.select(SCORED_COLUMNS), tallies)

        assert_frame_equal(rows, from_scratch(published), check_exact=True)
        assert unread.group_by("symbol", "model").len()["len"].max() <= 501 + 22 + 53
    assert set(rows.filter(symbol="S0001")["sample"]) == {"all"}
    assert set(rows.filter(symbol="S0003", test="kupiec_250")["n_obs"]) == {250}


@pytest.mark.parametrize("sessions", [100, 700])
def test_a_tally_outlasts_any_change_after_its_seen_through(simulate, sessions):
    history = simulate(1, sessions, true_scale=1.5)
    tallies = update_backtests(history, BacktestTallies.no_rows())[1]
    resume_from, seen_through = tallies["resume_from", "seen_through"].row(0)
    assert (history["as_of"] > seen_through).sum() == 21
    recent = pl.col("as_of") > seen_through
    for changed in (
        history.filter(~recent),
        history.with_columns(where(recent, daily_return=None)),
        history.with_columns(where(recent, daily_return=-9.0, volatility_21d=1.0)),
    ):
        rows, after = update_backtests(changed.filter(pl.col("as_of") >= resume_from), tallies)
        assert_frame_equal(rows, from_scratch(changed), check_exact=True)
        assert after["seen_through"].item() == seen_through
