"""A night and a backfill with the ensemble, beside the default model's, on prices with bars.

python -m benchmarks.ensemble_speed [--days N]
"""

import argparse
import shutil
from pathlib import Path

import polars as pl

from benchmarks.backfill import DATES, SYMBOLS, WINDOW, backfill
from benchmarks.nightly import NIGHTS, show
from benchmarks.workbench import Timing, median, sessions, volmill, workbench, write_prices

VARIANCES = ("garch", "ensemble")


def with_bars(folder: Path, symbols: int, days: int) -> pl.LazyFrame:
    write_prices(folder, symbols, days)
    close, noise = pl.col("close"), pl.col("close").hash() % 1000 / 1000
    return pl.scan_parquet(folder).with_columns(
        high=close * (1 + noise / 50), low=close * (0.98 + noise / 50), volume=1e6 * (1 + noise)
    )


def project(folder: Path, variance: str, prices: pl.LazyFrame) -> Path:
    (folder / "prices").mkdir(parents=True)
    settings = f'[[sources]]\npath = "prices"\n[[models]]\nvariance = "{variance}"\n'
    (folder / "volmill.toml").write_text(settings)
    prices.sink_parquet(folder / "prices/history.parquet")
    return folder


def nights(folder: Path, variance: str, prices: pl.LazyFrame) -> Timing:
    last, *new = sessions(NIGHTS + 1)
    project(folder, variance, prices.filter(pl.col("date") <= pl.lit(last).str.to_date()))
    volmill("run", "--as-of", last, folder=folder)
    timings = []
    for day in new:
        prices.filter(date=pl.lit(day).str.to_date()).sink_csv(folder / f"prices/{day}.csv")
        timings.append(volmill("run", "--as-of", day, folder=folder))
    shutil.rmtree(folder)
    return median(timings)


def compare(label: str, default: Timing, ensemble: Timing) -> None:
    show(f"{label}, default", default)
    show(f"{label}, ensemble", ensemble, f"{ensemble.seconds / default.seconds:.2f}x the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=5000, help="stored before the night")
    days = parser.parse_args().days
    with workbench() as bench:
        prices = with_bars(bench / "long", SYMBOLS, WINDOW + 4 * DATES)
        folders = [project(bench / variance, variance, prices) for variance in VARIANCES]
        dates = pl.Series(sessions(DATES))
        timings = (median([backfill(folder, dates) for _ in range(3)]) for folder in folders)
        compare(f"backfill of {SYMBOLS} x {DATES}", *timings)
        prices = with_bars(bench / "wide", 5000, days + NIGHTS)
        timings = (nights(bench / "night", variance, prices) for variance in VARIANCES)
        compare(f"night of 5,000 x {days:,}", *timings)


if __name__ == "__main__":
    main()
