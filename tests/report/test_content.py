"""The pages' numbers, against the published tables and other libraries."""

import re
from datetime import date, timedelta

import numpy as np
import pytest
from arch.univariate import GeneralizedError, Normal, SkewStudent, StudentsT
from scipy.stats import rankdata
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa.stattools import acf

from reports.site.chart_data import ChartData, Precise
from reports.site.figures import unbroken
from reports.site.labels import figure
from reports.site.model_charts import qq_ranks
from tests.report.awkward import as_drawn, charts, section, source, table, unpacked, words
from volatility.formulas.quantiles import quantiles

AAA = "symbol = 'AAA' AND model = 'garch'"


def newest_estimates(mill, model):
    own = f"FROM coefficients WHERE symbol = 'AAA' AND model = '{model}'"
    return dict(mill.sql(f"SELECT term, arg_max(estimate, as_of) {own} GROUP BY term").rows())


def log_returns(mill, symbol):
    closes = mill.sql(f"SELECT close FROM prices WHERE symbol = '{symbol}' ORDER BY date")
    return 100 * np.diff(np.log(closes["close"].to_numpy()))


def test_bands_lie_a_volatility_from_the_fitted_mean(awkward):
    chart = charts(source(awkward, "AAA"), "bands")[0]
    fit = newest_estimates(awkward, "garch")
    path = awkward.sql(f"FROM conditional_volatility WHERE {AAA} ORDER BY date")
    long_run = (fit["omega"] / (1 - fit["alpha1"] - fit["beta1"])) ** 0.5
    assert chart["Returns"]["y"] == as_drawn(log_returns(awkward, "AAA"))
    assert chart["Mean"]["y"] == as_drawn([fit["mu"]] * path.height)
    lower = np.subtract(as_drawn([fit["mu"]]), as_drawn(path["volatility"]))
    assert chart["Mean ± conditional volatility"]["y"] == pytest.approx(lower, abs=1e-5)
    dashed = chart["± long-run volatility"]["y"]
    assert [dashed[0], dashed[3]] == as_drawn([fit["mu"] - long_run, fit["mu"] + long_run])


@pytest.mark.parametrize("symbol", ["AAA", "JUMP"])
def test_the_marked_breaches_are_those_that_the_backtests_count(awkward, symbol):
    chart = charts(source(awkward, symbol), "value_at_risk")[0]
    own = f"symbol = '{symbol}' AND model = 'garch' AND test = 'kupiec' AND measure LIKE 'value%'"
    at_95, at_99 = awkward.sql(f"FROM backtests WHERE {own} ORDER BY measure").to_dicts()
    assert len(chart["Beyond 99%"]["x"]) == at_99["breaches"]
    assert len(chart["Beyond 95% only"]["x"]) == at_95["breaches"] - at_99["breaches"] > 0
    assert sum(y is not None for y in chart["Returns"]["y"]) == at_99["n_obs"]


def test_a_limit_is_drawn_on_the_session_after_its_forecast(awkward):
    limit = charts(source(awkward, "AAA"), "value_at_risk")[0]["VaR 99%"]
    rows = awkward.sql(f"FROM forecasts WHERE {AAA} ORDER BY as_of")
    assert limit["x"] == [str(day) for day in rows["as_of"][1:]]
    assert limit["y"] == as_drawn(-rows["value_at_risk_99"][:-1])


def test_autocorrelations_and_clustering_agree_with_statsmodels(awkward):
    page, returns = source(awkward, "AAA"), log_returns(awkward, "AAA")
    plain, _, squared, _ = charts(page, "autocorrelation")[:4]
    assert plain["Returns"]["y"] == as_drawn(acf(returns, nlags=25)[1:])
    assert squared["Squared returns"]["y"] == as_drawn(acf(returns**2, nlags=25)[1:])
    statistic = acorr_ljungbox(rankdata(returns**2), [10])["lb_stat"].item()
    assert f"(Ljung-Box Q(10) of the returns' ranks by size is {statistic:.1f};" in words(page)


def test_the_forecast_charts_follow_the_fitted_equation(awkward):
    page, fit = source(awkward, "AAA"), newest_estimates(awkward, "garch")
    variances = [awkward.sql(f"SELECT volatility FROM latest WHERE {AAA}").item() ** 2]
    news = charts(page, "news_impact")[0]["After the shock"]
    shocks = variances[0] ** 0.5 * np.linspace(-5, 5, 101)
    after = fit["omega"] + fit["alpha1"] * shocks**2 + fit["beta1"] * variances[0]
    assert (news["x"], news["y"]) == (as_drawn(shocks), as_drawn(np.sqrt(after)))
    while len(variances) < 252:
        variances.append(fit["omega"] + (fit["alpha1"] + fit["beta1"]) * variances[-1])
    curve = charts(page, "term_structure")[0]["Forecast"]
    assert curve["y"] == as_drawn(np.mean(variances[: int(n)]) ** 0.5 for n in curve["x"])


def test_the_universe_chart_leaves_out_dates_that_few_symbols_share(awkward):
    # Three of twenty symbols are backfilled: too few to stand for all.
    assert not charts(source(awkward), "universe")
    assert "Too few sessions are published for most symbols" in words(source(awkward))


def test_a_level_is_shown_as_changes_in_price_units(awkward):
    closes = awkward.sql("SELECT close FROM prices WHERE symbol = 'AAA' ORDER BY date")["close"]
    level, change = charts(source(awkward, "AAA"), "bands")[2:]
    for chart in level, change:
        assert chart["Price changes"]["y"][-100:] == as_drawn(closes.diff()[-100:])
    assert set(charts(source(awkward, "AAA"), "comparison")[0]) == {"garch", "gjr-t"}


@pytest.mark.parametrize(
    ("symbol", "said"),
    [
        ("GROWS", "The fit is integrated: shocks never fade"),
        ("SHORT", "EWMA stands in: the history is too short"),
        ("TINY", "No forecast: the history is too short"),
        ("NONE", "No forecast: no price has arrived"),
    ],
)
def test_no_long_run_is_claimed_where_there_is_none(awkward, symbol, said):
    page = source(awkward, symbol)
    assert said in words(page)
    assert all("± long-run volatility" not in chart for chart in charts(page, "bands"))
    assert not re.search(r"\b(None|nan|inf)\b", words(page))


def test_a_model_with_no_value_at_risk_says_why(awkward):
    assert "no value at risk: its mean needs the regressor" in words(source(awkward, "aaa"))


def test_a_stale_symbol_says_so_and_is_no_mover(awkward):
    assert "An old forecast is held: prices have stopped arriving" in words(source(awkward, "DEAD"))
    changes = section(source(awkward), "changes")
    assert "JUMP" in changes
    assert "DEAD" not in changes


def test_an_alert_is_marked_on_its_price_with_the_commands_that_settle_it(awkward):
    day, close = awkward.sql(
        "SELECT date, close FROM price_alerts NATURAL JOIN prices WHERE symbol = 'JUMP'"
    ).row(0)
    marker = charts(source(awkward, "JUMP"), "price")[0]["Open alert"]
    assert (marker["x"], marker["y"]) == ([str(day)], as_drawn([close], 7))
    assert f"volmill exclude JUMP {day}" in words(source(awkward, "JUMP"))
    assert f"volmill accept '<b>' {day}" in words(source(awkward))


def test_the_table_holds_every_row_of_latest(awkward):
    listed, latest = table(source(awkward)).sort("symbol", "model"), awkward.table("latest")
    assert listed["symbol", "model", "status"].equals(latest["symbol", "model", "status"])
    shown = listed["volatility"].str.strip_suffix("%").cast(float, strict=False)
    assert shown.drop_nulls().to_list() == as_drawn(latest["volatility"].drop_nulls(), 3)


def test_packed_numbers_keep_their_digits_at_any_size():
    values = np.array([0, 1, -2.80496, 9.99996, 1234567.89, 1e-300, -1.23456e300, 3e-7])
    packer = ChartData()
    described = packer.describe({"a": values, "b": Precise(values), "again": values.copy()})
    packer.describe({"missing": np.array([np.nan, np.inf])})
    assert unpacked(packer.packed()) == [*as_drawn(values), *as_drawn(values, 7), None, None]
    assert described.count("[0,8]") == 2


@pytest.mark.parametrize(
    ("name", "reference", "estimates"),
    [
        ("normal", Normal, {}),
        ("t", StudentsT, {"shape": 4.2}),
        ("ged", GeneralizedError, {"shape": 1.3}),
        ("skewt", SkewStudent, {"shape": 5.5, "skew": -0.3}),
        ("skewt", SkewStudent, {"shape": 2.5, "skew": 0.6}),
    ],
)
def test_quantiles_agree_with_arch(name, reference, estimates):
    levels = np.linspace(0.0002, 0.9998, 57)
    expected = reference().ppf(levels, list(estimates.values()))
    assert quantiles(name, levels, **estimates) == pytest.approx(expected, abs=1e-7)


def test_the_qq_plot_keeps_every_extreme():
    residuals = np.random.default_rng(0).standard_normal(5000)
    observed = np.sort(residuals)[qq_ranks(5000)]
    assert len(observed) < 500
    assert set(residuals[np.abs(residuals) > 2.5]) <= set(observed)


def test_a_line_breaks_where_months_were_not_published():
    days = [date(2020, 1, 1) + timedelta(n) for n in (0, 1, 32, 400, 401)]
    assert unbroken(np.array(days, "datetime64[D]")) == [slice(0, 3), slice(3, 5)]


@pytest.mark.parametrize(
    ("value", "text"),
    [(2.3, "2.30"), (0.00012345, "0.000123"), (12345.6, "12,346"), (3e-9, "3.00e-09")],
)
def test_small_and_large_figures_keep_their_digits(value, text):
    assert figure(value) == text
