"""What a fit's numbers mean, in plain sentences. Backticks mark a setting or a command."""

from collections.abc import Iterator

import numpy as np

from reports.site.labels import figure, fixed
from reports.site.model_charts import FEWEST_RETURNS
from reports.site.model_tab import ModelTab
from reports.site.statistical_tests import NORMALITY
from reports.text.backtests import WANTED_FORECASTS
from reports.text.formatting import counted
from volatility.formulas.autocorrelation import lag_products, ljung_box

_LAGS, _CHI_SQUARED_95 = 10, 18.307
_ABOUT_EQUAL = 0.1
_SLOW_HALF_LIFE = 250  # sessions


def findings(tab: ModelTab) -> list[str]:
    """Whether volatility clusters, how fast shocks fade, and its level."""
    return [*_clustering(tab), *_persistence(tab), *_level(tab)]


def advice(tab: ModelTab) -> list[str]:
    """Which of the fit's tests fail, and what to try."""
    if not tab.used_fit or not tab.diagnostics:
        return []
    failed = {(row["test"], row["series"]) for row in tab.diagnostics if row["fails"]}
    if not failed:
        return ["No diagnostic test rejects the model at the 5% level."]
    return list(_suggestions(tab, failed))


def _clustering(tab: ModelTab) -> Iterator[str]:
    if len(tab.returns) < FEWEST_RETURNS:
        return
    # In the squares, one crash would hide any clustering of the rest.
    sizes = np.abs(tab.returns)
    ordered = np.sort(sizes)
    ranks = (ordered.searchsorted(sizes, "left") + ordered.searchsorted(sizes, "right")) / 2
    statistic = ljung_box(lag_products(ranks, _LAGS), len(ranks), _LAGS)
    without = ", without what is in doubt," * bool(tab.doubtful.any())
    evidence = (
        f"Ljung-Box Q({_LAGS}) of the {tab.moves}' ranks by size{without} is {statistic:,.1f}; "
        f"chance rarely passes {_CHI_SQUARED_95:.1f}"
    )
    if statistic > _CHI_SQUARED_95:
        yield f"Volatility clusters: large moves follow large moves ({evidence})."
    else:
        yield f"There is no clear sign of clustering ({evidence})."


def _persistence(tab: ModelTab) -> Iterator[str]:
    fit, by_ewma = tab.used_fit, tab.latest["by_ewma"]
    if by_ewma or tab.model.variance == "ewma":
        lead = "EWMA stands in for the model. It" if by_ewma else "EWMA"
        yield f"{lead} follows recent moves, and has no long-run level to return to."
    elif tab.model.variance == "constant":
        yield "The model holds volatility constant, so no shock changes its forecast."
    elif tab.is_ensemble and fit:
        yield (
            "Two thirds of the variance come from a regression on recent moves, ranges, volumes "
            "and the calendar. The rest, and the long run, come from the symbol's own GJR fit."
        )
    elif fit and tab.long_run is None:
        yield (
            "The fit is integrated: shocks never fade, and there is no long-run level. "
            "Longer horizons revert to the recent variance instead."
        )
    elif fit:
        half_life = fit["half_life"] or 0
        yield (
            f"Half of a shock to the variance fades in {fixed(half_life, 1)} sessions "
            f"(persistence {fit['persistence']:.5f})."
            + " So slow a return leaves the long-run level uncertain."
            * (half_life > _SLOW_HALF_LIFE)
        )


def _level(tab: ModelTab) -> Iterator[str]:
    if not tab.long_run or tab.is_held or tab.model.variance == "constant":
        return
    excess = tab.latest["volatility"] / tab.long_run - 1
    now, usual = (figure(x, tab.unit) for x in (tab.latest["volatility"], tab.long_run))
    if abs(excess) < _ABOUT_EQUAL:
        yield f"The forecast, {now} a day, is close to the long-run {usual}."
        return
    text = (
        f"The forecast, {now} a day, is {fixed(100 * abs(excess), 0)}% "
        f"{'above' if excess > 0 else 'below'} the long-run {usual}"
    )
    if tab.sums_shocks and (year := tab.latest["volatility_252d"]):
        # An ill-determined long run is not where the forecasts go, so they tell the course.
        eases = year < 252**0.5 * tab.latest["volatility"]
        link = "so" if eases == (excess > 0) else "yet"
        text += f", {link} the model expects volatility to {'ease' if eases else 'rise'}"
    yield f"{text}."


def backtest_findings(tab: ModelTab) -> Iterator[str]:
    """The 99% VaR's whole record, and the other tests that fail."""
    if not (test := tab.record.coverage) or not test["n_obs"]:
        return
    if test["fails"]:
        verdict = "too many" if test["breaches"] > test["expected_breaches"] else "too few"
        verdict += " to be chance"
    elif test["n_obs"] < WANTED_FORECASTS:
        verdict = "too short a record to judge"
    else:
        verdict = "within chance"
    yield (
        f"In all, losses passed the 99% VaR {counted(test['breaches'], 'time')} in "
        f"{counted(test['n_obs'], 'session')}, against {test['expected_breaches']:.1f} expected: "
        f"{verdict}."
    )
    others = [
        f"{row['title']} ({row['subject']})"
        for row in tab.record.samples[0]
        if row["fails"] and row is not test
    ]
    if others:
        yield f"Backtests that fail over the whole history: {', '.join(others)}."


def _suggestions(tab: ModelTab, failed: set[tuple[str, str]]) -> Iterator[str]:
    model, tests = tab.model, {test for test, _ in failed}
    if tab.is_ensemble:
        titles = sorted({row["title"] for row in tab.diagnostics if row["fails"]})
        yield f"Tests that fail: {', '.join(titles)}. The ensemble has no lags to add."
        return
    if tests.intersection(NORMALITY):
        safe = model.quantiles == "empirical"
        note = "allows for that, as it uses their own quantiles" if safe else "assumes they are"
        change = 'quantiles = "empirical"' if model.variance == "ewma" else 'distribution = "t"'
        remedy = "" if safe and model.variance == "ewma" else f" Try `{change}`."
        yield f"The residuals are not normal. VaR {note}.{remedy}"
    if ("ljung_box", "residuals") in failed:
        remedy = "" if model.variance == "ewma" else f" Try `ar = {model.ar + 1}`."
        yield f"The residuals are autocorrelated (Ljung-Box).{remedy}"
    dynamic = model.variance not in ("constant", "ewma")
    if ("ljung_box", "squared_residuals") in failed or "arch_lm" in tests:
        change = f"arch_lags = {model.arch_lags + 1}" if dynamic else 'variance = "garch"'
        if model.variance == "garch" and not model.garch_lags:
            change = "garch_lags = 1"
        yield f"Some clustering is left in the squared residuals. Try `{change}`."
    if any(test.endswith("sign_bias") for test in tests):
        other = "egarch" if model.variance in ("gjr", "aparch") else "gjr"
        yield (
            "Falls and rises move volatility in ways that the model misses (sign bias). "
            f'Try `variance = "{other}"`.'
        )
    if "nyblom" in tests:
        terms = [term for term in model.terms if ("nyblom", term) in failed]
        yield (
            f"The coefficients drift within the window (Nyblom: {', '.join(terms) or 'jointly'}). "
            "Try a shorter `window`."
        )
