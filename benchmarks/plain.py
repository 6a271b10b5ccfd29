"""The baselines: the scripts that a team would write by hand, on one process per core.

python -m benchmarks.plain nightly PRICES OUT AS_OF
python -m benchmarks.plain backfill PRICES OUT DATES SYMBOLS
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from arch import arch_model
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox, het_arch

WINDOW = 2520
warnings.simplefilter("ignore")


def returns_by_symbol(prices: pl.LazyFrame, newest: int) -> dict[str, np.ndarray]:
    """Each symbol's newest percent log returns."""
    change = (100 * pl.col("close").sort_by("date").log().diff()).drop_nulls().tail(newest)
    grouped = prices.group_by("symbol").agg(change).sort("symbol").collect()
    return {name: each.to_numpy() for name, each in zip(*grouped, strict=True)}


def fit_and_test(returns: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """A night's work for one symbol: the fit, its errors, fGarch's tests and the forecast."""
    fit = arch_model(returns).fit(disp="off")
    shocks = fit.std_resid
    row = dict(fit.params) | dict(fit.std_err.add_suffix("_error"))
    row["volatility"] = fit.forecast(horizon=1).variance.iloc[-1, 0] ** 0.5
    row["jarque_bera"], row["shapiro_wilk"] = stats.jarque_bera(shocks)[0], stats.shapiro(shocks)[0]
    for name, series in ("ljung_box", shocks), ("squared_ljung_box", shocks**2):
        row |= dict(acorr_ljungbox(series, lags=[10, 15, 20])["lb_stat"].add_prefix(name))
    row["arch_lm"] = het_arch(shocks, nlags=12)[0]
    return row, fit.conditional_volatility


def walk(dates: int, returns: np.ndarray) -> list[float]:
    """A bare fit and forecast at each of the last dates."""
    windows = (returns[max(0, end - WINDOW) : end] for end in range(len(returns), 0, -1)[:dates])
    fits = (arch_model(window).fit(disp="off") for window in windows)
    return [fit.forecast(horizon=1).variance.iloc[-1, 0] ** 0.5 for fit in fits]


def main(job: str, prices: str, out: str, *rest: str) -> None:
    """Read, fit and write."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or the processes would fight over the cores
    rows, target = pl.scan_parquet(prices), Path(out)
    target.mkdir(exist_ok=True)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        if job == "nightly":
            known = rows.filter(pl.col("date") <= date.fromisoformat(rest[0]))
            returns = returns_by_symbol(known, WINDOW)
            fits, paths = zip(*pool.map(fit_and_test, returns.values(), chunksize=50), strict=True)
            pl.DataFrame(fits).write_parquet(target / "fits.parquet")
        else:
            dates, symbols = map(int, rest)
            returns = dict(list(returns_by_symbol(rows, WINDOW + dates).items())[:symbols])
            paths = tuple(map(np.array, pool.map(partial(walk, dates), returns.values())))
    owners = pl.Series(list(returns)).gather(np.repeat(range(len(paths)), list(map(len, paths))))
    volatility = pl.DataFrame({"symbol": owners, "volatility": np.concatenate(paths)})
    volatility.write_parquet(target / "volatility.parquet")


if __name__ == "__main__":
    main(*sys.argv[1:])
