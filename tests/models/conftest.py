from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from volatility.arrays import Windows
from volatility.models.terms import blank_estimates

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="session")
def windows_of():
    def build(*series, days=None):
        bounds = np.cumsum([0, *map(len, series)])
        days = days or [range(len(values)) for values in series]
        return Windows(
            np.concatenate(series).astype(float),
            np.concatenate(days).astype(np.int32),
            bounds[:-1],
            bounds[1:],
        )

    return build


@pytest.fixture(scope="session")
def fit_of():
    """A fit with the given coefficients."""

    def build(model, values, presample=1.0):
        blank = blank_estimates(model.terms, np.array([0]), by_arch=True)
        return replace(blank, values=np.array([values], float), presample=np.array([presample]))

    return build


@pytest.fixture(scope="session")
def indices():
    """Percent log returns of the DAX, SMI, CAC and FTSE."""
    prices = pl.read_csv(DATA / "eustocks.csv").drop("Date")
    return {column.name: 100 * np.diff(np.log(column.to_numpy())) for column in prices}


@pytest.fixture(scope="session")
def usage():
    return pl.read_csv(DATA / "WWWUSAGE.csv")["Close"].to_numpy().astype(float)
