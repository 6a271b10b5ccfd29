"""Sentences and charts that must hold for any model, on results made for the purpose."""

from dataclasses import fields

import numpy as np
import pytest

from reports.site.commentary import advice, findings
from reports.site.model_charts import news_impact_chart
from reports.site.model_tab import ModelTab
from schemas.settings.model import Model

LATEST = {"status": "ok", "reason": None, "by_ewma": False, "volatility": 1.0}
FIT = {"long_run_volatility": 1.2, "half_life": 10.0, "persistence": 0.93}


def tab(model, latest=(), returns=(), **more):
    path = {"date": np.arange(len(returns)).astype("M8[D]"), "daily_return": np.array(returns)}
    own = {"model": model, "latest": LATEST | {"volatility_252d": 18.0} | dict(latest), "fit": FIT}
    blank = {field.name: [] for field in fields(ModelTab)}
    return ModelTab(**blank | own | {"path": path} | more)


def ljung_box(fails):
    return [{"test": "ljung_box", "series": "residuals", "title": "Ljung-Box", "fails": fails}]


@pytest.mark.parametrize("variance", ["garch", "ensemble", "ewma", "constant"])
def test_the_advice_says_that_no_test_fails_only_if_none_does(variance):
    model = Model(variance=variance)
    assert advice(tab(model, diagnostics=ljung_box(False))) == [
        "No diagnostic test rejects the model at the 5% level."
    ]
    (said,) = advice(tab(model, diagnostics=ljung_box(True)))
    assert "Ljung-Box" in said


def test_lags_in_the_mean_are_not_taken_for_the_course_of_volatility():
    assert findings(tab(Model()))[-1].endswith("so the model expects volatility to rise.")
    # With ar1 = -0.2, a year's returns offset each other even as each day's volatility rises.
    said = findings(tab(Model(ar=1), {"volatility_252d": 18.0 / 1.2}))[-1]
    assert said == "The forecast, 1.00% a day, is 17% below the long-run 1.20%."


def test_equal_moves_are_no_clustering():
    ticks = np.random.default_rng(0).choice([-1.0, 0, 0, 0, 1], 1000)
    assert findings(tab(Model(), returns=ticks))[0].startswith("There is no clear sign")


def test_a_forecast_that_was_raised_or_cut_has_no_news_impact():
    terms = {"mu": 0, "omega": 0.1, "alpha1": 0.1, "beta1": 0.8}
    rows = [{"term": term, "estimate": value} for term, value in terms.items()]
    assert news_impact_chart(tab(Model(), coefficients=rows))
    for reason in "unresponsive", "implausible":
        clipped = {"status": "fallback", "reason": reason}
        assert news_impact_chart(tab(Model(), clipped, coefficients=rows)) is None
