"""Tests of fitted models, for many windows at once. A small p-value speaks against the model."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from volatility.arrays import Estimates, Floats, Residuals
from volatility.diagnostics.moments import ARCH_LAGS, LJUNG_BOX_LAGS, moment_statistics
from volatility.diagnostics.nyblom import nyblom
from volatility.diagnostics.shapiro_wilk import shapiro_wilk
from volatility.diagnostics.sign_bias import sign_bias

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


def diagnose(residuals: Residuals, estimates: Estimates) -> DiagnosticResults:
    """fGarch's nine residual tests, the sign-bias tests and Nyblom's test of each term."""
    moments = moment_statistics(residuals.standardized, residuals.bounds)
    moments_p = special.chdtrc([2, *LJUNG_BOX_LAGS, *LJUNG_BOX_LAGS, ARCH_LAGS], moments)
    shapiro, shapiro_p = shapiro_wilk(residuals)
    signs, signs_p = sign_bias(residuals)
    drifts, drifts_p = nyblom(estimates)
    return DiagnosticResults(
        (*_RESIDUAL_TESTS, *(("nyblom", term, 0) for term in (*estimates.terms, "joint"))),
        np.column_stack([moments[:, 0], shapiro, moments[:, 1:], signs, drifts]),
        np.column_stack([moments_p[:, 0], shapiro_p, moments_p[:, 1:], signs_p, drifts_p]),
    )
