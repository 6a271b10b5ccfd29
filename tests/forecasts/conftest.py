import numpy as np
import polars as pl
import pytest

from schemas.settings.model import Model
from schemas.tables.forecasts import Forecasts
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.screening import Context


@pytest.fixture(scope="session")
def forecasts():
    """The checked forecasts at some rows of the prices, whose symbols must be in order."""

    def compute(prices, rows, context=None, table=Forecasts, **settings):
        rows = np.arange(len(prices))[rows]
        batch = PriceBatch(prices, context or Context())
        tables = walk_forward(Model(**settings), batch, rows, rows[-1:], "test")
        return {each: each.checked(frame) for each, frame in tables.items()}[table]

    return compute


@pytest.fixture(scope="session")
def bars():
    """Daily bars of a random walk whose true volatility is in the column `true`.

    With `reports`, every 65th session is four times as volatile, on heavy volume.
    """

    def simulate(days=1300, seed=0, symbol="AAA", reports=False):
        rng = np.random.default_rng(seed)
        logs = np.zeros(days)
        for t in range(1, days):
            logs[t] = 0.97 * logs[t - 1] + 0.1 * rng.standard_normal()
        news = np.where(reports & (np.arange(days) % 65 == 40), 4.0, 1.0)
        true = 1.2 * np.exp(logs) * news
        steps = rng.standard_normal((days, 50)) * true[:, None] / np.sqrt(50)
        walk = 100 * np.exp(steps.cumsum().reshape(days, 50) / 100)
        columns = {
            "symbol": symbol,
            "date": np.busday_offset("2015-01-05", np.arange(days)),
            "close": walk[:, -1],
            "high": walk.max(axis=1),
            "low": walk.min(axis=1),
            "volume": 1e6 * true * rng.lognormal(0, 0.2, days),
            "true": true,
        }
        return pl.DataFrame(columns)

    return simulate
