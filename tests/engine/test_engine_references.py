"""The engine against published results and against arch."""

import json
from pathlib import Path

import numpy as np
import pytest
from arch import arch_model

from volatility import engine

EXPECTED = json.loads((Path(__file__).parents[1] / "data" / "expected.json").read_text())


def by_term(estimates, field="values"):
    return dict(zip(estimates.terms, getattr(estimates, field)[0], strict=True))


def test_aapl_matches_every_digit_that_fgarch_prints(reference_returns, fit_series, windows_of):
    expected, returns = EXPECTED["aapl"], reference_returns["aapl"]
    estimates = fit_series(returns)
    assert {k: round(v, 5) for k, v in by_term(estimates).items()} == expected["estimates"]
    assert by_term(estimates, "std_errors") == pytest.approx(expected["std_errors"], rel=5e-3)
    assert round(estimates.log_likelihood[0], 3) == expected["log_likelihood"]
    assert estimates.n_obs[0] == expected["n_obs"]
    path = engine.residuals(estimates, windows_of(returns)).volatility
    assert path[:3] == pytest.approx(expected["first_volatilities"], rel=1e-6)


def test_dax_matches_rugarch(reference_returns, fit_series):
    estimates = fit_series(reference_returns["dax"])
    assert by_term(estimates) == pytest.approx(EXPECTED["dax"]["estimates"], abs=1e-4)


def test_dax_with_student_errors_matches_fgarch(reference_returns, fit_series):
    (case,) = (case for case in EXPECTED["family"] if case["model"]["name"] == "garch11_t")
    estimates = fit_series(reference_returns["dax"], student=True)
    assert by_term(estimates) == pytest.approx(case["estimates"], rel=1e-4)


@pytest.mark.parametrize("field", ["estimates", "std_errors", "robust_std_errors"])
def test_fiorentini_calzolari_panattoni(reference_returns, fit_series, field):
    estimates = fit_series(reference_returns["dem_gbp"])
    found = by_term(estimates, "values" if field == "estimates" else field)
    assert found == pytest.approx(EXPECTED["dem_gbp"][field], rel=2e-5)


@pytest.mark.parametrize("constant", [True, False])
def test_parity_with_arch(reference_returns, fit_series, variant, constant):
    returns = reference_returns["dax"]
    ours = fit_series(returns, constant=constant, **variant)
    model = arch_model(
        returns,
        mean="Constant" if constant else "Zero",
        o=int(variant["asymmetric"]),
        dist="t" if variant["student"] else "normal",
    )
    theirs = model.fit(disp="off", backcast=ours.presample[0], tol=1e-12)
    assert ours.log_likelihood[0] == pytest.approx(theirs.loglikelihood, abs=1e-4)
    # arch holds the presample fixed as mu moves, which shifts its optimum a little.
    assert np.abs((ours.values[0] - theirs.params) / theirs.std_err).max() < 5e-3
    assert ours.robust_std_errors[0] == pytest.approx(theirs.std_err.to_numpy(), rel=0.02)
