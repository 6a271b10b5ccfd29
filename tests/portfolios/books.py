"""A project with one portfolio, and prices that move together."""

from datetime import date

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from tests.harness import Mill

SETTINGS = """max_missing_share = 1
[[sources]]
path = "prices"
[[portfolios]]
positions = "book.csv"
"""
TABLES = ["forecasts", "contributions", "stresses", "backtests", "latest"]
DAYS = np.busday_offset(date(2021, 1, 4), np.arange(420)).tolist()


def correlated_prices(symbols=("AAA", "BBB", "CCC"), days=DAYS, correlation=0.5, seed=1):
    """Closes with GARCH returns of about 1% a day, and a common factor."""
    random = np.random.default_rng(seed)
    common, own = (random.standard_normal((len(days), n)) for n in (1, len(symbols)))
    shocks = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own
    variance = np.ones(len(symbols))
    for shock in shocks:
        shock *= np.sqrt(variance)
        variance = 0.1 + 0.2 * shock**2 + 0.7 * variance
    closes = 100 * np.exp(shocks.cumsum(axis=0) / 100)
    return pl.DataFrame(
        {"symbol": np.repeat(symbols, len(days)), "date": list(days) * len(symbols)}
    ).with_columns(close=closes.T.ravel())


class Desk(Mill):
    def set_up(self, book, prices=None, settings=""):
        self.configure(SETTINGS + settings)
        self.prices = correlated_prices() if prices is None else prices
        self.write(self.prices, "prices/all.csv")
        self.hold(book)
        return self

    def hold(self, book):
        """The text of a file, or values by symbol from the first day on."""
        if isinstance(book, dict):
            book = "date,symbol,value\n" + "".join(f"{DAYS[0]},{s},{v}\n" for s, v in book.items())
        (self.folder / "book.csv").write_text(book)

    def backfill(self, first, last=-1, *options):
        return self("backfill", "--start", DAYS[first], "--end", DAYS[last], *options)

    def close(self, symbol, day):
        return self.prices.filter(symbol=symbol, date=day)["close"].item()

    @property
    def latest(self):
        return self.table("portfolio_latest").row(0, named=True)

    def fresh(self):
        """A new project on the same inputs."""
        other = Desk(self.folder.with_name("fresh"))
        for name in "volmill.toml", "book.csv", "decisions.csv", "prices/all.csv":
            if (self.folder / name).exists():
                (other.folder / name).parent.mkdir(exist_ok=True)
                (other.folder / name).write_bytes((self.folder / name).read_bytes())
        return other

    def assert_equals(self, other):
        for name in TABLES:
            mine, theirs = (each.table(f"portfolio_{name}") for each in (self, other))
            assert mine.height
            assert_frame_equal(mine, theirs, rel_tol=1e-6, abs_tol=1e-6)
