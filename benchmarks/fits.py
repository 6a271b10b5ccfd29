"""The cost of one fit, with all starts and its standard errors, beside arch and scivol.

python -m benchmarks.fits [--panels DIR]

The windows are 2,500 daily returns of the S&P 500 and NASDAQ indices that arch ships, or of the
stocks in DIR/sp500.parquet (symbol, date, adj_close). Times are CPU time on one core. The peers
fit an even sample of the same windows; scivol has no constant mean, so it gets centred returns.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scivol
from arch import arch_model
from arch.data import nasdaq, sp500
from threadpoolctl import threadpool_limits

from volatility import engine
from volatility.arrays import Floats, Windows

LENGTH, WINDOWS, PEER_WINDOWS, REPEATS = 2500, 2000, 40, 3
VARIANTS = {
    "GARCH": (False, False),
    "GJR": (True, False),
    "GARCH-t": (False, True),
    "GJR-t": (True, True),
}


def panel_returns(path: Path) -> list[Floats]:
    """Each symbol's percent log returns."""
    prices = pl.read_parquet(path).filter(pl.col("adj_close") > 0, pl.col("adj_close").is_finite())
    symbols = prices.sort("symbol", "date").partition_by("symbol")
    return [100 * np.diff(np.log(symbol["adj_close"].to_numpy())) for symbol in symbols]


def real_returns(panels: Path | None) -> list[Floats]:
    """The S&P 500 stocks' if the panels are at hand, else those of arch's two indices."""
    if panels:
        return panel_returns(panels / "sp500.parquet")
    indices = (index.load()["Adj Close"].to_numpy() for index in (sp500, nasdaq))
    return [100 * np.diff(np.log(prices)) for prices in indices]


def rolling_windows(series: list[Floats], length: int) -> Windows:
    """Every run of `length` returns."""
    bounds = np.cumsum([0, *map(len, series)])
    start = np.concatenate(
        [np.arange(bounds[i], bounds[i + 1] - length + 1) for i in range(len(series))]
    )
    return Windows(np.concatenate(series), np.zeros(bounds[-1], np.int32), start, start + length)


def sample(windows: Windows, count: int) -> Windows:
    return windows.take(np.linspace(0, len(windows) - 1, count).astype(np.int64))


def each(windows: Windows) -> list[Floats]:
    return [windows.values[a:b] for a, b in zip(windows.start, windows.stop, strict=True)]


def with_volmill(asymmetric: bool, student: bool, windows: Windows) -> object:
    return engine.fit(windows, constant=True, asymmetric=asymmetric, student=student)


def with_arch(asymmetric: bool, student: bool, windows: Windows) -> object:
    dist = "t" if student else "normal"
    models = (arch_model(r, o=int(asymmetric), dist=dist, rescale=False) for r in each(windows))
    return [model.fit(disp="off", show_warning=False).std_err for model in models]


def with_scivol(asymmetric: bool, student: bool, windows: Windows) -> object:
    variance = scivol.GJRGARCH if asymmetric else scivol.GARCH
    density = scivol.StudentT if student else scivol.Normal
    return [(variance(1, 1) + density()).fit(r - r.mean()).std_errors for r in each(windows)]


def microseconds(run: Callable[[Windows], object], windows: Windows) -> float:
    """For each window, at the best of a few runs; the first of them pays for any compiling."""
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        run(windows)
        times.append(time.process_time() - began)
    return 1e6 * min(times) / len(windows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path)
    series = real_returns(parser.parse_args().panels)
    windows = sample(rolling_windows(series, LENGTH), WINDOWS)
    few = sample(windows, PEER_WINDOWS)

    print(f"{'microseconds':<12}{'volmill':>9}{'arch':>9}{'ratio':>7}{'scivol':>9}{'ratio':>7}")
    with threadpool_limits(1):
        for name, variant in VARIANTS.items():
            ours = microseconds(partial(with_volmill, *variant), windows)
            peers = (microseconds(partial(fit, *variant), few) for fit in (with_arch, with_scivol))
            print(f"{name:<12}{ours:>9.1f}" + "".join(f"{t:>9.0f}{t / ours:>6.0f}x" for t in peers))


if __name__ == "__main__":
    main()
