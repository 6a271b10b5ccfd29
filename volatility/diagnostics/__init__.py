"""Tests of fitted models, for many windows at once. A small p-value speaks against the model."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from volatility.arrays import Estimates, Floats, Residuals
from volatility.diagnostics.moments import ARCH_LAGS, LJUNG_BOX_LAGS, moment_statistics
from volatility.diagnostics.nyblom import nyblom
from volatility.diagnostics.shapiro_wilk import shapiro_wilk, shapiro_wilk_p_values
from volatility.diagnostics.sign_bias import sign_bias, sign_bias_p_values

_RESIDUAL_TESTS = (
    ("jarque_bera", "residuals", 0),
    ("shapiro_wilk", "residuals", 0),
    *(("ljung_box", "residuals", lag) for lag in LJUNG_BOX_LAGS),
    *(("ljung_box", "squared_residuals", lag) for lag in LJUNG_BOX_LAGS),
    ("arch_lm", "residuals", ARCH_LAGS),
    ("sign_bias", "squared_residuals", 0),
    ("negative_sign_bias", "squared_residuals", 0),
    ("positive_sign_bias", "squared_residuals", 0),
    ("joint_sign_bias", "squared_residuals", 0),
)


@dataclass(frozen=True)
class DiagnosticResults:
    """Every test of every window. NaN marks a test that is undefined for its window."""

    tests: tuple[tuple[str, str, int], ...]  # test, series, lag
    statistics: Floats  # window x test
    p_values: Floats  # window x test


def residual_statistics(residuals: Residuals) -> Floats:
    """Window x (the number of residuals, then each residual test's statistic).

    Callers take a few windows at a time, so the rest of the work is left to `diagnose`.
    """
    moments = moment_statistics(residuals.standardized, residuals.bounds)
    tests = moments[:, 0], shapiro_wilk(residuals), moments[:, 1:], sign_bias(residuals)
    return np.column_stack([np.diff(residuals.bounds), *tests])


def diagnose(of_residuals: Floats, estimates: Estimates) -> DiagnosticResults:
    """fGarch's nine residual tests, the sign-bias tests and Nyblom's test of each term."""
    counts, statistics = of_residuals[:, 0], of_residuals[:, 1:]
    jarque_bera, w, lagged, signs = np.split(statistics, [1, 2, -4], axis=1)
    drifts, drifts_p = nyblom(estimates)
    p_values = (
        special.chdtrc(2, jarque_bera),
        shapiro_wilk_p_values(w[:, 0], counts),
        special.chdtrc([*LJUNG_BOX_LAGS, *LJUNG_BOX_LAGS, ARCH_LAGS], lagged),
        sign_bias_p_values(signs, counts),
    )
    return DiagnosticResults(
        (*_RESIDUAL_TESTS, *(("nyblom", term, 0) for term in (*estimates.terms, "joint"))),
        np.column_stack([statistics, drifts]),
        np.column_stack([*p_values, drifts_p]),
    )
