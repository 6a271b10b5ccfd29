"""Real prices to damage, and two ways to look at the result."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from schemas.settings.model import Model
from schemas.tables.alerts import PriceAlerts
from schemas.tables.forecasts import Forecasts
from tests.harness import DATA
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.screening import Context, Screen


class Case:
    """One symbol's prices. Each method that changes them returns a new case."""

    def __init__(self, prices, **context):
        if "adj_close" not in prices.columns:
            prices = prices.with_columns(adj_close=pl.lit(None, pl.Float64))
        self.prices, self.context = prices, context

    @classmethod
    def of(cls, closes, start=date(2015, 1, 5), week="1111100"):
        days = np.busday_offset(start, np.arange(len(closes)), weekmask=week)
        return cls(pl.DataFrame({"symbol": "X", "date": days, "close": np.array(closes, float)}))

    def __len__(self):
        return len(self.prices)

    def __getitem__(self, column):
        return self.prices[column].to_numpy()

    def day(self, row):
        return self.prices["date"][row]

    def set(self, *expressions, **columns):
        return Case(self.prices.with_columns(*expressions, **columns), **self.context)

    def scale(self, factor, start, stop=None, columns=("close",)):
        factors = np.ones(len(self))
        factors[start:stop] = factor
        return self.set(pl.col(columns) * pl.Series(factors))

    def put(self, column, row, value):
        present = self.prices.get_column(column, default=pl.Series([None] * len(self)))
        return self.set(present.cast(pl.Float64).clone().scatter(row, value).alias(column))

    def freeze(self, start, stop=None):
        close = self["close"].copy()
        close[start:stop] = close[start - 1]
        return self.set(close=close)

    def without(self, start, stop=None):
        kept = np.ones(len(self), bool)
        kept[start:stop] = False
        return Case(self.prices.filter(kept), **self.context)

    def knowing(self, **context):
        return Case(self.prices, **self.context | context)

    def listed(self, table, row, **values):
        facts = pl.DataFrame({"symbol": self["symbol"][0], "date": [self.day(row)], **values})
        return self.knowing(**{table: facts})

    def decide(self, decision, row):
        return self.listed("decisions", row, decision=decision)

    @property
    def screen(self):
        return Screen(self.prices, Context(**self.context))

    def view(self, row=-1, returns="log"):
        return self.screen.returns_at(np.array([row % len(self)]), returns, 0)

    def sample(self, row=-1, returns="log"):
        windows = self.view(row, returns).sample
        return windows.values[windows.start[0] : windows.stop[0]]

    def path(self, row=-1, returns="log"):
        windows = self.view(row, returns).path
        return windows.values[windows.start[0] : windows.stop[0]]

    def alerts(self, row=-1):
        return PriceAlerts.checked(self.screen.alerts(np.array([row % len(self)])))

    def findings(self, row=-1):
        """Each alert's row, kind and action."""
        alerts = self.alerts(row)
        rows = self.prices["date"].search_sorted(alerts["date"])
        return list(zip(rows, alerts["kind"], alerts["action"], strict=True))

    def forecast(self, row=-1, **model):
        rows, batch = np.array([row % len(self)]), PriceBatch(self.prices, Context(**self.context))
        tables = walk_forward(Model(**model), batch, rows, rows, "test")
        return Forecasts.checked(tables[Forecasts]).row(0, named=True)

    def status(self, row=-1, **model):
        forecast = self.forecast(row, **model)
        return forecast["status"], forecast["reason"]

    def volatility(self, row=-1, **model):
        return self.forecast(row, **model)["volatility"]

    @property
    def returns(self):
        """Plain percent log returns, with no screening: the one to row i is at i - 1."""
        return 100 * np.diff(np.log(self["close"]))


@pytest.fixture(scope="session")
def make():
    return Case


@pytest.fixture(scope="session")
def gafa():
    prices = pl.read_csv(DATA / "gafa.csv", try_parse_dates=True, infer_schema_length=None)
    return prices.rename(str.lower).drop("open").cast({"volume": pl.Float64}).sort("symbol", "date")


@pytest.fixture(scope="session")
def aapl(gafa):
    """Closes alone."""
    return Case(gafa.filter(symbol="AAPL").select("symbol", "date", "close"))


@pytest.fixture(scope="session")
def traded(gafa):
    """The same with range and volume."""
    return Case(gafa.filter(symbol="AAPL").drop("adj_close"))


@pytest.fixture(scope="session")
def dax():
    return Case.of(pl.read_csv(DATA / "DAX.csv")["Close"])
