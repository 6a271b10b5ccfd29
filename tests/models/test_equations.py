import numpy as np
import pytest

from reports.text.equations import describe, equations
from schemas.settings.model import Model
from volatility.formulas.news_impact import news_impact
from volatility.models import project


@pytest.mark.parametrize(
    ("settings", "values", "name", "mean", "variance"),
    [
        (
            {"variance": "gjr", "distribution": "t", "ar": 1},
            [0.1, -0.2, 0.03, 0.04, 0.1, 0.9, 6],
            "AR(1)-GJR(1,1), Student-t",
            "r[t] = 0.1 - 0.2 r[t-1] + u[t]",
            "h[t] = 0.03 + 0.04 u[t-1]^2 + 0.1 u[t-1]^2 (u[t-1] < 0) + 0.9 h[t-1]",
        ),
        (
            {
                "returns": "none",
                "constant": False,
                "ar": 1,
                "d": 1,
                "ma": 1,
                "variance": "constant",
            },
            [0.65, 0.5, 9.8],
            "ARIMA(1,1,1), constant variance, normal",
            "dy[t] = 0.65 dy[t-1] + 0.5 u[t-1] + u[t], where d takes a difference",
            "h[t] = 9.8",
        ),
        (
            {"x": "SPY", "x_lags": (0, 1), "garch_lags": 0},
            [-0.1, 0.8, -0.07, 1, 0.2],
            "ADL(0,1)-ARCH(1), normal",
            "r[t] = -0.1 + 0.8 x[t] - 0.07 x[t-1] + u[t], where x is SPY",
            "h[t] = 1 + 0.2 u[t-1]^2",
        ),
        (
            {"variance": "egarch", "constant": False},
            [0.01, 0.1, -0.05, 0.98],
            "EGARCH(1,1), normal",
            "r[t] = u[t]",
            "log h[t] = 0.01 + 0.1 (|z[t-1]| - 0.7979) - 0.05 z[t-1] + 0.98 log h[t-1], "
            "where z = u / sqrt(h)",
        ),
        (
            {"variance": "aparch"},
            [0.1, 0.02, 0.1, 0.4, 0.9, 1.2],
            "APARCH(1,1), normal",
            "r[t] = 0.1 + u[t]",
            "sqrt(h[t])^1.2 = 0.02 + 0.1 (|u[t-1]| - 0.4 u[t-1])^1.2 + 0.9 sqrt(h[t-1])^1.2",
        ),
        (
            {"variance": "ewma", "constant": False},
            [0, 0.06, 0.94],
            "EWMA(0.94)",
            "r[t] = u[t]",
            "h[t] = 0.06 u[t-1]^2 + 0.94 h[t-1]",
        ),
    ],
)
def test_equations(settings, values, name, mean, variance):
    model = Model(**settings)
    assert describe(model) == name
    assert equations(model, dict(zip(model.terms, values, strict=True))) == [mean, variance]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("garch", [0.05, 0.1, 0.85]),
        ("gjr", [0.05, 0.02, 0.1, 0.85]),
        ("egarch", [0.01, 0.1, -0.05, 0.98]),
        ("aparch", [0.02, 0.1, 0.4, 0.9, 1.2]),
        ("ewma", [0, 0.06, 0.94]),
        ("constant", [2.0]),
    ],
)
def test_news_impact_is_the_forecast_after_that_shock(kind, values, windows_of, fit_of):
    model, past, shocks = Model(variance=kind, constant=False), [0.5, -2.0], [-3.0, 0.0, 1.5]
    windows = windows_of(past, *([*past, shock] for shock in shocks))
    fits = fit_of(model, values).take(np.zeros(4, int))
    today, *after = project(model, fits, windows).volatility ** 2
    estimates = dict(zip(model.terms, values, strict=True))
    assert news_impact(model, estimates, today, shocks) == pytest.approx(after)
