"""How the VaR of random books held up on real prices, beside three other methods.

python -m benchmarks.portfolios DIR [--stocks NAME] [--tuning] [--books N] [--every N]

DIR is as for benchmarks.panels. The method was tuned on sp500 and nse, of which this takes one half
of the symbols; --tuning takes the other, in odd years. The tests are us-other, the US stocks that
are not in sp500, and nse-later, the years after nse. They take each year's most traded stocks of
the year before, and draw their books with other seeds. They have chosen between two
weights of the filter; tune nothing more on them.

skfolio is compared if it is installed. The standard error of `breaches` takes each date as one
observation, and that of `loss` each month.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtri

from benchmarks.panels import read_half
from schemas.settings.model import Model
from schemas.tables.fits import Coefficients, Fits
from schemas.tables.forecasts import Forecasts
from volatility.arrays import Floats, Ints
from volatility.forecasts.walk_forward import walk_forward
from volatility.portfolios.exposures import Exposures
from volatility.portfolios.holdings import DatedRows
from volatility.portfolios.paths import Paths
from volatility.portfolios.refiltering import Refilter, with_fits
from volatility.portfolios.simulation import simulate
from volatility.portfolios.stresses import screened_paths
from volatility.price_batch import PriceBatch
from volatility.screening import Context

MODEL = Model(refit="monthly")  # a twentieth of the cost of daily refits
MIXED_YEARS = range(2019, 2025)  # in which rates, coins and oil all have prices and a history
# The most symbols of each panel, and the usual size of a position in them.
PANELS = {"stocks": (10_000, 1.0), "fx": (12, 3.0), "crypto": (10, 0.3), "oil": (2, 0.7)}
LEVEL, HISTORY, MONTH = 0.01, 500, 21


@dataclass(frozen=True)
class Stocks:
    file: str
    years: range
    most_traded: int | None = None
    is_test: bool = False


STOCKS = {
    "sp500": Stocks("sp500", range(2013, 2023)),
    "nse": Stocks("nse_raw", range(2013, 2023), 100),
    "us-other": Stocks("us_all_caps", range(2015, 2021), 200, is_test=True),
    "nse-later": Stocks("nse_raw", range(2023, 2027), 100, is_test=True),
}


@dataclass(frozen=True)
class Book:
    kind: str
    symbols: Ints
    values: Floats


def read_stocks(folder: Path, stocks: Stocks, held_out: bool, year: int) -> pl.DataFrame:
    """Those that a year's books are drawn from."""
    halves = (False, True) if stocks.is_test else (held_out,)
    frames, contexts = zip(
        *(read_half(folder, stocks.file, held_out=h) for h in halves), strict=True
    )
    prices, turnover = pl.concat(frames), pl.col("close") * pl.col("volume")
    if stocks.file == "us_all_caps":
        prices = prices.join(pl.read_parquet(folder / "sp500.parquet"), "symbol", "anti")
    if stocks.is_test:
        before = prices.filter(pl.col("date").dt.year() == year - 1)
        traded = before.group_by("symbol").agg(value=turnover.median(), sessions=pl.len())
        traded = traded.filter(pl.col("sessions") >= pl.col("sessions").median() - 5)
    else:
        traded = prices.group_by("symbol").agg(value=turnover.sum())
    chosen = traded.top_k(stocks.most_traded or traded.height, by="value")
    prices = prices.join(chosen, "symbol", "semi")
    return prices if stocks.file == "sp500" else screened_closes(prices, contexts[0])


def screened_closes(prices: pl.DataFrame, context: Context) -> pl.DataFrame:
    """The closes, rebuilt from screened returns, so that no split or false price is a loss."""
    batch = PriceBatch(prices.sort("symbol", "date"), context)
    names = batch.screen.histories.symbols
    returns = screened_paths(batch, names).returns
    return pl.concat(
        pl.DataFrame({"date": returns.days[start:stop], "move": returns.values[start:stop]}).select(
            pl.col("date").cast(pl.Date), symbol=pl.lit(name), close=pl.col("move").cum_sum().exp()
        )
        for name, start, stop in zip(names, returns.start, returns.stop, strict=True)
    )


def read_prices(folder: Path, stocks: Stocks, held_out: bool, year: int) -> pl.DataFrame:
    """Sorted by symbol and date. Oil has two symbols, so both halves use both."""
    frames = []
    for name, (most, _) in PANELS.items():
        halves = (False, True) if name == "oil" else (held_out,)
        if name == "stocks":
            prices = read_stocks(folder, stocks, held_out, year)
        else:
            prices = pl.concat(read_half(folder, name, held_out=half)[0] for half in halves)
        chosen = prices["symbol"].unique().sort().shuffle(seed=0).head(most)
        frames.append(
            prices.filter(pl.col("symbol").is_in(chosen.to_list())).select(
                symbol=f"{name}:" + pl.col("symbol"),
                date="date",
                close="adj_close" if "adj_close" in prices.columns else "close",
            )
        )
    return (
        pl.concat(frames)
        .drop_nulls()
        .filter(pl.col("date").dt.year() >= 2005)
        .sort("symbol", "date")
    )


def draw_books(
    panels: np.ndarray, listed: np.ndarray, year: int, count: int, is_test: bool
) -> Iterator[Book]:
    random = np.random.default_rng([year, 1] if is_test else year)

    def some(panel: str, size: int) -> Ints:
        return random.permutation(np.flatnonzero(listed & (panels == panel)))[:size]

    for _ in range(count):
        sizes = random.lognormal(0, 0.5, 30)
        yield Book("long-only", np.sort(some("stocks", 30)), sizes)
        yield Book("short", np.sort(some("stocks", 30)), -sizes)
        yield Book("four names", np.sort(some("stocks", 4)), sizes[:4])
        sides = np.append(sizes[:15] / sizes[:15].sum(), -sizes[15:] / sizes[15:].sum())
        yield Book("market-neutral", np.sort(some("stocks", 30)), random.permutation(sides))
        if year in MIXED_YEARS:
            counts = {"stocks": 10, "fx": 3, "crypto": 3, "oil": 1}
            symbols = np.sort(np.concatenate([some(*each) for each in counts.items()]))
            usual = np.array([PANELS[panel][1] for panel in panels[symbols]])
            signs = random.choice([1, 1, -1], len(symbols))
            yield Book("mixed", symbols, usual * signs * sizes[: len(symbols)])


def one_year(
    prices: pl.DataFrame, year: int, books: int, every: int, is_test: bool
) -> pl.DataFrame:
    """Each book's P&L on each session, with each method's VaR of the day before."""
    prices = prices.filter(pl.col("date") <= date(year + 1, 1, 7))
    batch = PriceBatch(prices, Context())
    names = batch.screen.histories.symbols
    rows = prices.select(
        pl.col("date").is_between(date(year - 1, 12, 24), date(year, 12, 31)).arg_true()
    )
    wanted = rows.to_series().to_numpy().astype(np.int64)
    tables = walk_forward(MODEL, batch, wanted, wanted[:0], "benchmark")
    owner = pl.col("symbol").cast(pl.Enum(names)).to_physical().cast(pl.Int64)
    forecasts = tables[Forecasts].rename({"as_of": "date"}).with_columns(owner=owner)
    fits = tables[Fits].lazy(), tables[Coefficients].lazy()
    refilter = Refilter(MODEL, batch, with_fits(MODEL, forecasts.with_row_index("number"), *fits))
    dated = DatedRows(forecasts)

    panels = names.str.split(":").list.first().to_numpy()
    wide = prices.pivot("symbol", index="date", values="close").sort("date")
    is_open = pl.any_horizontal(pl.col(names.filter(panels == "stocks").to_list()).is_not_null())
    wide = wide.with_columns(is_open=is_open).fill_null(strategy="forward").filter("is_open")
    days, closes = wide["date"].to_physical().to_numpy(), wide.select(names.to_list()).to_numpy()
    returns = np.nan_to_num(closes[1:] / closes[:-1] - 1)  # row t follows days[t]
    sessions = np.flatnonzero(wide["date"].dt.year()[:-1] == year)
    listed = dated.values("volatility", dated.find(np.arange(len(names)), days[sessions[0]])) > 0
    listed &= np.isfinite(closes[sessions[0] - 30])
    drawn = list(draw_books(panels, listed, year, books, is_test))

    results = []
    for t in sessions:
        found = dated.find(np.arange(len(names)), days[t])
        paths = Paths(len(names), list(refilter.paths(found)))
        mean, volatility = dated.values("mean", found), dated.values("volatility", found)
        for number, book in enumerate(drawn):
            if (t + number) % every:
                continue
            has_forecast = volatility[book.symbols] > 0  # the rest have been delisted
            own, values = book.symbols[has_forecast], book.values[has_forecast]
            held = Exposures(values, own, own, 0 * own)
            risk = simulate(MODEL, held, paths.of(own), mean[own], volatility[own], int(days[t]))
            pnl = returns[t - HISTORY : t + 1, own] @ values
            variance = np.average(pnl[:-1] ** 2, weights=0.94 ** np.arange(HISTORY)[::-1])
            row = {"book": number, "t": t, "kind": book.kind, "pnl": pnl[-1]}
            row["volmill"] = risk.figures["value_at_risk_99"] if risk else None
            row["RiskMetrics"] = -ndtri(LEVEL) * np.sqrt(variance)
            row["historical"] = -np.quantile(pnl[:-1], LEVEL)
            results.append(row)
    frame = pl.DataFrame(results).with_columns(year=year)
    if find_spec("skfolio") is None:
        return frame
    others = pl.DataFrame(regime_adjusted(returns, sessions, drawn))
    return frame.join(others, on=["book", "t"])


def regime_adjusted(
    returns: Floats, sessions: Ints, books: list[Book]
) -> Iterator[dict[str, float]]:
    """The normal VaR under skfolio's covariance, with its defaults, on each book's own symbols."""
    from skfolio.moments import RegimeAdjustedEWCovariance

    for number, book in enumerate(books):
        estimator, first = RegimeAdjustedEWCovariance(), sessions[0] - HISTORY // 2
        for t in sessions:
            estimator.partial_fit(returns[first:t, book.symbols])
            first, variance = t, book.values @ estimator.covariance_ @ book.values
            yield {"book": number, "t": t, "skfolio": -ndtri(LEVEL) * np.sqrt(variance)}


def summarise(results: pl.DataFrame) -> pl.DataFrame:
    """By kind and method: the share of breaches, and the quantile loss over RiskMetrics'."""
    rows = results.unpivot(index=["kind", "year", "book", "t", "pnl"], variable_name="method")
    excess = pl.col("pnl") + pl.col("value")
    by_date = rows.group_by("kind", "method", "year", "t").agg(
        books=pl.len(),
        breaches=100 * (excess < 0).mean(),
        loss=(excess * (LEVEL - (excess < 0))).mean(),
    )
    benchmark = pl.col("loss").filter(pl.col("method") == "RiskMetrics").first()
    by_date = by_date.with_columns(benchmark=benchmark.over("kind", "year", "t"))
    ratio = pl.sum("loss") / pl.sum("benchmark")
    unexplained = (pl.col("loss") - ratio * pl.col("benchmark")) / pl.sum("benchmark")
    months = (
        by_date.with_columns(part=unexplained.over("kind", "method"))
        .group_by("kind", "method", "year", pl.col("t") // MONTH)
        .agg(pl.sum("part"))
    )
    errors = months.group_by("kind", "method").agg(loss_error=pl.col("part").pow(2).sum().sqrt())
    scores = by_date.group_by("kind", "method").agg(
        days=pl.sum("books"),
        breaches=pl.mean("breaches"),
        error=pl.std("breaches") / pl.len().sqrt(),
        loss=ratio,
    )
    return scores.join(errors, ["kind", "method"]).sort("kind", "method")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--stocks", choices=STOCKS, default="sp500")
    parser.add_argument("--books", type=int, default=12, help="of each kind, drawn anew each year")
    parser.add_argument("--every", type=int, default=1, help="score a book on one session in N")
    options = parser.parse_args()
    stocks, results = STOCKS[options.stocks], []
    for year in stocks.years:
        if year % 2 or not options.tuning:
            prices = read_prices(options.folder, stocks, not options.tuning, year)
            results.append(one_year(prices, year, options.books, options.every, stocks.is_test))
    with pl.Config(tbl_rows=-1, float_precision=3):
        print(summarise(pl.concat(results)))


if __name__ == "__main__":
    main()
