"""A year's backfill of each kind of model, whole command, beside a plain arch loop.

python -m benchmarks.family [--prices FILE] [--symbols N] [NAME ...]

Start-up is left out: the time of a one-day backfill is subtracted from ours. The loop's is its CPU
time for one fit and forecast on a sample of the same windows. The ratio by the clock assumes that
the loop uses every core perfectly, and needs an idle machine; the ratio of CPU times does not.
arch has no joint ARMA mean, so the loop fits only the AR terms. The last column is the CPU ratio
to arch's optimiser on the whole ARMA model, from one start. HIGH_ORDERS run only when named.
"""

import argparse
import json
import os
import resource
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from arch import arch_model
from threadpoolctl import threadpool_limits

from benchmarks.backfill import DATES, WINDOW, backfill
from benchmarks.fits import rolling_windows
from benchmarks.plain import returns_by_symbol
from benchmarks.workbench import workbench, write_prices
from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.models import general
from volatility.models.arch_model import JointModel

MODELS: dict[str, dict[str, Any]] = {
    "arch5": {"arch_lags": 5, "garch_lags": 0},
    "garch21": {"arch_lags": 2},
    "arma11": {"ar": 1, "ma": 1},
    "gjr_skewt": {"variance": "gjr", "distribution": "skewt"},
    "egarch": {"variance": "egarch"},
    "aparch": {"variance": "aparch"},
    "egarch_ged": {"variance": "egarch", "distribution": "ged"},
    "egarch_skewt": {"variance": "egarch", "distribution": "skewt"},
    "arma11_egarch": {"variance": "egarch", "ar": 1, "ma": 1},
    "ar1_levels": {"returns": "none", "ar": 1},
    "ar1_constant": {"variance": "constant", "ar": 1},
    "garch22_ged": {"arch_lags": 2, "garch_lags": 2, "distribution": "ged"},
    "egarch22_t": {"variance": "egarch", "arch_lags": 2, "garch_lags": 2, "distribution": "t"},
    "arma22_t": {"ar": 2, "ma": 2, "distribution": "t"},
}
HIGH_ORDERS: dict[str, dict[str, Any]] = {
    "arch20": {"arch_lags": 20, "garch_lags": 0},
    "ar20": {"ar": 20},
    "ma10": {"ma": 10},
    "garch15": {"garch_lags": 5},
    "egarch15": {"variance": "egarch", "garch_lags": 5},
    "egarch55": {"variance": "egarch", "arch_lags": 5, "garch_lags": 5},
    "aparch22_t": {"variance": "aparch", "arch_lags": 2, "garch_lags": 2, "distribution": "t"},
    "arma11_constant": {"variance": "constant", "ar": 1, "ma": 1},
    "arma55": {"ar": 5, "ma": 5},
}


def sample_windows(model: Model, prices: pl.DataFrame) -> list[Floats]:
    """Each symbol's first and last windows."""
    if model.returns == "none":
        closes = prices.sort("date").partition_by("symbol")
        histories = [own["close"].tail(WINDOW + DATES).to_numpy() for own in closes]
    else:
        histories = list(returns_by_symbol(prices.lazy(), WINDOW + DATES).values())
    return [window for values in histories for window in (values[:WINDOW], values[-WINDOW:])]


def mean_seconds(fit: Callable[[Any], object], windows: Sequence[Any]) -> float:
    """CPU time for each window, once the first has loaded whatever is needed."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        fit(windows[0])
        began = time.process_time()
        for window in windows:
            fit(window)
        return (time.process_time() - began) / len(windows)


def joint_seconds(model: Model, windows: list[Floats]) -> float:
    """For arch's optimiser to fit the whole model from one start."""
    regressions = general.regressions(model, rolling_windows(windows[::5], WINDOW)).values()
    return mean_seconds(lambda each: JointModel(model, each).fit(disp="off"), list(regressions))


def plain_seconds(model: Model, windows: list[Floats]) -> float:
    """For one fit and forecast."""
    equations: Any = {
        "mean": "AR" if model.ar else "Constant",
        "lags": model.ar,
        "vol": "garch" if model.variance == "gjr" else model.variance,
        "p": model.arch_lags,
        "o": model.arch_lags * ("gamma1" in model.terms),
        "q": model.garch_lags,
        "dist": model.distribution,
    }
    return mean_seconds(
        lambda window: arch_model(window, **equations).fit(disp="off").forecast(horizon=1), windows
    )


def our_seconds(folder: Path, dates: pl.Series) -> Floats:
    """A backfill's CPU time, and its time by the clock."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    clock = backfill(folder, dates).seconds
    return np.array([sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, clock])


def write_real_prices(source: Path, target: Path, symbols: int) -> None:
    """An even sample of the symbols that have a full window on every date."""
    prices = pl.read_parquet(source).select("symbol", "date", close="adj_close").drop_nulls()
    current = pl.col("date").max().over("symbol") == pl.col("date").max()
    long = prices.filter(current, pl.len().over("symbol") > WINDOW + DATES)
    names = long["symbol"].unique().sort()
    chosen = names.gather_every(max(len(names) // symbols, 1)).head(symbols)
    target.mkdir()
    long.filter(pl.col("symbol").is_in(chosen.implode())).write_parquet(target / "real.parquet")


def main() -> None:
    """Print a line for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--symbols", type=int, default=20)
    parser.add_argument("--prices", type=Path, help="Parquet with symbol, date, adj_close")
    options = parser.parse_args()
    with workbench() as folder:
        if options.prices:
            write_real_prices(options.prices, folder / "prices", options.symbols)
        else:
            write_prices(folder / "prices", options.symbols, WINDOW + DATES)
        prices = pl.read_parquet(folder / "prices")
        dates, cores = prices["date"].unique().sort()[-DATES:], os.cpu_count() or 1
        headings = f"{'volmill':>9}{'arch':>8}{'ratio':>8}{'clock':>8}{'verified':>10}{'ARMA':>8}"
        print(f"{'CPU ms a fit':<16}{headings}")
        start_up = our_seconds(folder, dates[-1:])
        for name in options.names:
            settings = (MODELS | HIGH_ORDERS)[name]
            lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
            (folder / "volmill.toml").write_text("[[models]]\n" + "".join(lines))
            start_up = np.minimum(start_up, our_seconds(folder, dates[-1:]))  # it may compile
            seconds = our_seconds(folder, dates) - start_up
            fits = pl.read_parquet(folder / "data/results/current/fits")
            verified = len(fits.filter("converged", engine="numba")) / len(fits)
            ours, clock = seconds / len(fits)
            model = Model(**settings)
            windows = sample_windows(model, prices)
            theirs = plain_seconds(model, windows)
            ratios = f"{theirs / ours:>7.1f}x{theirs / cores / clock:>7.1f}x"
            joint = f"{joint_seconds(model, windows) / ours:>7.1f}x" if model.ma else ""
            figures = f"{1e3 * ours:>9.2f}{1e3 * theirs:>8.1f}{ratios}{verified:>10.1%}{joint}"
            print(f"{name:<16}{figures}", flush=True)


if __name__ == "__main__":
    main()
