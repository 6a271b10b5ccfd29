"""The cost of a window's diagnostics and tails, beside its fit and the usual libraries.

python -m benchmarks.diagnostics [--panels DIR]

The windows are those of benchmarks.fits. Times are CPU time on one core.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox, het_arch
from threadpoolctl import threadpool_limits

from benchmarks.fits import real_returns, rolling_windows
from reports.text.formatting import format_table
from schemas.settings.model import Model
from volatility.arrays import Floats, Residuals, Windows
from volatility.diagnostics import diagnose, residual_statistics
from volatility.forecasts.tail_risk import LEVELS, TAIL_WINDOW, empirical_tails
from volatility.models import estimate, residuals

LENGTH, STOCKS, DATES = 2520, 20, 64
REPEATS = 5


def backfill_windows(panels: Path | None) -> list[Windows]:
    """For each of a few series, the windows that end on its last dates."""
    long_enough = [series for series in real_returns(panels) if len(series) >= LENGTH + DATES]
    return [
        rolling_windows([series[1 - LENGTH - DATES :]], LENGTH) for series in long_enough[:STOCKS]
    ]


def library_diagnostics(z: Floats, volatility: Floats) -> None:
    stats.jarque_bera(z)
    stats.shapiro(z)
    acorr_ljungbox(z, [10, 15, 20])
    acorr_ljungbox(z**2, [10, 15, 20])
    het_arch(z, 12, result_object=False)
    u = (z * volatility)[:-1]
    fit = sm.OLS(z[1:] ** 2, np.column_stack([u**0, u < 0, u * (u < 0), u * (u >= 0)])).fit()
    fit.wald_test(np.eye(4)[1:], use_f=False, scalar=True)


def library_tails(z: Floats) -> float:
    newest = z[-TAIL_WINDOW:]
    return float(newest[newest <= np.quantile(newest, LEVELS, method="weibull")[1]].mean())


def seconds(work: Callable[[], object]) -> float:
    """The best of a few runs, so that compiling is not counted."""
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def costs(windows: Windows) -> dict[str, float]:
    """Seconds a window."""
    model = Model()
    fits = estimate(model, windows)
    shocks: Residuals = residuals(model, fits, windows)
    z, volatility = shocks.standardized[:LENGTH], shocks.volatility[:LENGTH]
    return {
        "fit": seconds(lambda: estimate(model, windows)) / DATES,
        "diagnostics": seconds(lambda: diagnose(residual_statistics(shocks), fits)) / DATES,
        "diagnostics by scipy and statsmodels": seconds(lambda: library_diagnostics(z, volatility)),
        "tails": seconds(lambda: empirical_tails(shocks)) / DATES,
        "tails by numpy": seconds(lambda: library_tails(z)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path, metavar="DIR")
    with threadpool_limits(1):
        measured = pl.DataFrame(map(costs, backfill_windows(parser.parse_args().panels))).mean()
    table = measured.unpivot(variable_name="step").select(
        "step",
        microseconds=1e6 * pl.col("value"),
        times_the_fit=pl.col("value") / pl.first("value"),
    )
    print(format_table(table, digits=3))


if __name__ == "__main__":
    main()
