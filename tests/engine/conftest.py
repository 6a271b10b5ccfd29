"""Series, and a plain likelihood that shares no code with the engine."""

from pathlib import Path

import numpy as np
import pytest
from scipy import signal, special

from volatility import engine
from volatility.arrays import Windows

DATA = Path(__file__).parents[1] / "data"


class Textbook:
    """The model as the docs state it. Parameters are a mapping from term to value."""

    @staticmethod
    def variances(terms, returns, presample=None):
        """One for each return, then one for the session after."""
        shocks = returns - terms.get("mu", 0)
        alpha, gamma, beta = terms["alpha1"], terms.get("gamma1", 0), terms["beta1"]
        presample = np.mean(shocks**2) if presample is None else presample
        first = (alpha + gamma / 2 + beta) * presample
        news = np.append(first, (alpha + gamma * (shocks < 0)) * shocks**2)
        return signal.lfilter([1], [1, -beta], terms["omega"] + news)

    @classmethod
    def log_densities(cls, terms, returns):
        variances = cls.variances(terms, returns)[:-1]
        z = (returns - terms.get("mu", 0)) ** 2 / variances
        if "shape" not in terms:
            return -(np.log(2 * np.pi * variances) + z) / 2
        shape = terms["shape"]
        constant = special.gammaln((shape + 1) / 2) - special.gammaln(shape / 2)
        kernel = (shape + 1) * np.log1p(z / (shape - 2))
        return constant - (np.log(np.pi * (shape - 2) * variances) + kernel) / 2

    @staticmethod
    def differences(function, point, step=1e-4):
        """Five-point central differences, with the coordinate as the last axis."""
        slopes = [
            (8 * (function(point + h) - function(point - h)))
            - (function(point + 2 * h) - function(point - 2 * h))
            for h in step * np.eye(len(point))
        ]
        return np.stack(slopes, axis=-1) / (12 * step)

    @staticmethod
    def simulate(seed, count, omega=0.05, alpha=0.06, gamma=0.08, beta=0.85, shape=7):
        draws = np.random.default_rng(seed).standard_t(shape, count) * np.sqrt(1 - 2 / shape)
        variance = 1.0
        for t in range(count):
            draws[t] *= np.sqrt(variance)
            variance = omega + (alpha + gamma * (draws[t] < 0)) * draws[t] ** 2 + beta * variance
        return draws + 0.03


@pytest.fixture(scope="session")
def textbook():
    return Textbook


@pytest.fixture(scope="session")
def windows_of():
    def build(*series):
        bounds = np.cumsum([0, *map(len, series)])
        return Windows(
            np.concatenate(series), np.arange(bounds[-1], dtype=np.int32), bounds[:-1], bounds[1:]
        )

    return build


@pytest.fixture(scope="session")
def fit_series(windows_of):
    def fit(*series, constant=True, asymmetric=False, student=False):
        windows = windows_of(*series)
        return engine.fit(windows, constant=constant, asymmetric=asymmetric, student=student)

    return fit


@pytest.fixture(
    params=[(False, False), (True, False), (False, True), (True, True)],
    ids=["garch", "gjr", "garch-t", "gjr-t"],
)
def variant(request):
    return dict(zip(("asymmetric", "student"), request.param, strict=True))


@pytest.fixture(scope="session")
def reference_returns():
    def closes(name):
        return np.loadtxt(DATA / name, delimiter=",", skiprows=1, usecols=1)

    apple = closes("AAPL.csv")
    return {
        "aapl": 100 * (apple[1:] / apple[:-1] - 1),
        "dax": 100 * np.diff(np.log(closes("DAX.csv"))),
        "dem_gbp": np.loadtxt(DATA / "dem_gbp_returns.csv", skiprows=1),
    }
