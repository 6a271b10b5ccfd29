from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats

from volatility.arrays import Residuals


@pytest.fixture(scope="session")
def as_residuals():
    def build(*paths, volatility=None):
        flat = np.concatenate([np.empty(0), *paths])
        sigma = np.ones_like(flat) if volatility is None else np.concatenate(volatility)
        return Residuals(flat, sigma, np.cumsum([0, *map(len, paths)]))

    return build


@pytest.fixture(scope="session")
def simulate():
    """Forecasts that are right, unless the returns' spread is `true_scale` times theirs."""

    def build(symbols, sessions, seed=0, true_scale=1.0, freedom=6, model="garch"):
        rng = np.random.default_rng(seed)
        shape = (symbols, sessions + 1)
        shocks = stats.t(freedom, scale=np.sqrt(1 - 2 / freedom))
        volatility = np.exp(
            0.4 * np.sin(np.arange(shape[1]) / 40 + rng.uniform(0, 6, (symbols, 1)))
        )
        mean = rng.normal(0.05, 0.02, shape)
        outcomes = mean + true_scale * volatility * shocks.rvs(shape, random_state=rng)
        days = np.datetime64(date(2001, 1, 1)) + np.tile(np.arange(shape[1]), symbols)
        tails = {
            "value_at_risk_95": shocks.ppf(0.05),
            "value_at_risk_975": shocks.ppf(0.025),
            "value_at_risk_99": shocks.ppf(0.01),
            "expected_shortfall_975": shocks.expect(ub=shocks.ppf(0.025), conditional=True),
        }
        names = pl.Series([f"S{number:04}" for number in range(symbols)])
        return pl.DataFrame(
            {
                "symbol": names.gather(np.repeat(np.arange(symbols), shape[1])),
                "as_of": days,
                "previous_date": days - np.timedelta64(1, "D"),
                "daily_return": np.roll(outcomes, 1, axis=1).ravel(),
                "volatility": volatility.ravel(),
                "ewma_volatility": (volatility * np.exp(rng.normal(0, 0.2, shape))).ravel(),
                **{name: -(mean + volatility * tail).ravel() for name, tail in tails.items()},
                **{f"short_{name}": (mean - volatility * x).ravel() for name, x in tails.items()},
            }
        ).with_columns(
            model=pl.lit(model),
            status=pl.lit("ok"),
            volatility_5d=pl.col("volatility") * np.sqrt(5),
            volatility_21d=pl.col("volatility") * np.sqrt(21),
        )

    return build
