"""A backfill of each kind of model, whole command, beside a plain arch loop.

python -m benchmarks.family [--prices FILE] [--batches N] [NAME ...]

Each is of a year of 16 symbols, with more symbols or fewer dates so that it fills about N batches.
Start-up is left out: the time of a one-day backfill of one symbol is subtracted from ours, which
still includes storing and screening the prices. The loop's is its CPU time for one fit and forecast
on a sample of the same windows. The ratio by the clock assumes that the loop uses every core
perfectly, and needs an idle machine; the ratio of CPU times does not. arch has no joint ARMA mean,
so the loop fits only the AR terms. The last column is the CPU ratio to arch's optimiser on the
whole ARMA model, from one start.

CORNERS, the limits of the settings, run only when named; `corners` names them all.
"""

import argparse
import json
import os
import resource
import shutil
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
from volatility.batches.planning import BATCH_COST
from volatility.models import fit_cost, general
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
    "adl": {"ar": 1, "x_lags": [0, 1]},
    "adl_egarch": {"variance": "egarch", "x_lags": [0, 1]},
    "adl_constant": {"variance": "constant", "ar": 1, "x_lags": [0, 1]},
}
_LONGEST = {"arch_lags": 20, "garch_lags": 5}
_WIDEST = {"ar": 20, "x_lags": list(range(21))}
CORNERS: dict[str, dict[str, Any]] = {
    "constant": {"variance": "constant"},
    "arch1": {"garch_lags": 0},
    "arch20": {"arch_lags": 20, "garch_lags": 0},
    "ar20": {"ar": 20},
    "ma10": {"ma": 10},
    "garch15": {"garch_lags": 5},
    "egarch15": {"variance": "egarch", "garch_lags": 5},
    "egarch55": {"variance": "egarch", "arch_lags": 5, "garch_lags": 5},
    "aparch22_t": {"variance": "aparch", "arch_lags": 2, "garch_lags": 2, "distribution": "t"},
    "arma11_constant": {"variance": "constant", "ar": 1, "ma": 1},
    "ar20_constant": {"variance": "constant", "ar": 20},
    "ma10_constant": {"variance": "constant", "ma": 10},
    "arma55_constant": {"variance": "constant", "ar": 5, "ma": 5},
    "adl20": _WIDEST,
    "adl20_constant": {"variance": "constant", **_WIDEST},
    "arima121": {"returns": "none", "ar": 1, "d": 2, "ma": 1},
    "arma33": {"ar": 3, "ma": 3},
    "arma55": {"ar": 5, "ma": 5},
    "arma20_10": {"ar": 20, "ma": 10},
    "garch20_5": _LONGEST,
    "gjr20_5_skewt": {"variance": "gjr", "distribution": "skewt", **_LONGEST},
    "egarch20_5": {"variance": "egarch", **_LONGEST},
    "aparch20_5": {"variance": "aparch", **_LONGEST},
}
SYMBOLS = 16

Window = tuple[Floats, Floats | None]  # the series, and its regressor


def histories(model: Model, prices: pl.DataFrame, dates: int) -> dict[str, Floats]:
    """Each symbol's modelled series, over all its windows."""
    if model.returns != "none":
        return returns_by_symbol(prices.lazy(), WINDOW + dates)
    closes = prices.sort("symbol", "date").partition_by("symbol")
    return {own["symbol"][0]: own["close"].tail(WINDOW + dates).to_numpy() for own in closes}


def sample_windows(model: Model, prices: pl.DataFrame, dates: int) -> list[Window]:
    """The first and last windows of an even sample of the symbols. Large models take fewer."""
    series = histories(model, prices, dates)
    regressor = series.pop(model.x) if model.x else None
    own = list(series.values())[:: max(len(series) // SYMBOLS, len(model.terms) // 8, 1)]
    return [
        (values[rows], None if regressor is None else regressor[rows])
        for values in own
        for rows in (np.s_[:WINDOW], np.s_[-WINDOW:])
    ]


def mean_seconds(fit: Callable[[Any], object], windows: Sequence[Any]) -> float:
    """CPU time for each window, once the first has loaded whatever is needed."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        fit(windows[0])
        began = time.process_time()
        for window in windows:
            fit(window)
        return (time.process_time() - began) / len(windows)


def joint_seconds(model: Model, windows: list[Window]) -> float:
    """For arch's optimiser to fit the whole model from one start."""
    some = rolling_windows([values for values, _ in windows[::5]], WINDOW)
    regressions = list(general.regressions(model, some).values())
    return mean_seconds(lambda each: JointModel(model, each).fit(disp="off"), regressions)


def plain_seconds(model: Model, windows: list[Window]) -> float:
    """For one fit and forecast."""
    equations: Any = {
        "mean": "ARX" if model.x else "AR" if model.ar else "Constant",
        "lags": model.ar,
        "vol": "garch" if model.variance == "gjr" else model.variance,
        "p": model.arch_lags,
        "o": model.arch_lags * ("gamma1" in model.terms),
        "q": model.garch_lags,
        "dist": model.distribution,
    }

    def fit_and_forecast(window: Window) -> object:
        values, regressor = window
        if regressor is None:
            return arch_model(np.diff(values, model.d), **equations).fit(disp="off").forecast()
        x = np.column_stack([np.roll(regressor, lag) for lag in model.x_lags])
        fit = arch_model(values, x, hold_back=model.held_back, **equations).fit(disp="off")
        return fit.forecast(x=x[-1, :, None, None])

    return mean_seconds(fit_and_forecast, windows)


def our_seconds(folder: Path, settings: dict[str, Any], dates: pl.Series) -> Floats:
    """A backfill's CPU time, and its time by the clock."""
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (folder / "volmill.toml").write_text("[[models]]\n" + "".join(lines))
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


def measure(folder: Path, settings: dict[str, Any], source: Path | None, batches: int) -> str:
    """One model's figures. A regressor is the first symbol."""
    regressed = {"x": "X"} if "x_lags" in settings else {}
    count = int(batches * BATCH_COST / fit_cost(Model(**settings, **regressed)))
    symbols, days = max(count // DATES, SYMBOLS), min(max(count // SYMBOLS, 4), DATES)
    shutil.rmtree(folder / "prices", ignore_errors=True)
    if source:
        write_real_prices(source, folder / "prices", symbols)
    else:
        write_prices(folder / "prices", symbols, WINDOW + DATES)
    prices = pl.read_parquet(folder / "prices")
    dates, (first, *others) = prices["date"].unique().sort()[-days:], sorted(set(prices["symbol"]))
    if regressed:
        settings = settings | {"x": first, "symbols": others}
    small, one = folder / "start_up", settings | {"symbols": others[:1]}
    (small / "prices").mkdir(parents=True, exist_ok=True)
    needed = pl.col("symbol").is_in([others[0], first] if regressed else others[:1])
    prices.filter(needed).write_parquet(small / "prices/one.parquet")

    tries = [our_seconds(small, one, dates[-1:]) for _ in range(2)]  # the first may compile
    seconds = our_seconds(folder, settings, dates) - np.minimum(*tries)
    fits = pl.read_parquet(folder / "data/results/current/fits")
    verified = len(fits.filter("converged", engine="numba")) / len(fits)
    ours, clock = seconds / (len(fits) - 1)
    model = Model(**settings)
    windows = sample_windows(model, prices, days)
    theirs = plain_seconds(model, windows)
    ratios = f"{theirs / ours:>7.1f}x{theirs / (os.cpu_count() or 1) / clock:>7.1f}x"
    joint = f"{joint_seconds(model, windows) / ours:>7.1f}x" if model.ma else ""
    return f"{1e3 * ours:>9.2f}{1e3 * theirs:>8.1f}{ratios}{verified:>10.1%}{joint}"


def main() -> None:
    """Print a line for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--batches", type=int, default=8)
    parser.add_argument("--prices", type=Path, help="Parquet with symbol, date, adj_close")
    options = parser.parse_args()
    headings = f"{'volmill':>9}{'arch':>8}{'ratio':>8}{'clock':>8}{'verified':>10}{'ARMA':>8}"
    with workbench() as folder:
        print(f"{'CPU ms a fit':<16}{headings}")
        for name in CORNERS if options.names == ["corners"] else options.names:
            figures = measure(folder, (MODELS | CORNERS)[name], options.prices, options.batches)
            print(f"{name:<16}{figures}", flush=True)


if __name__ == "__main__":
    main()
