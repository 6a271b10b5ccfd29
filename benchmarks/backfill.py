"""A backfill of 500 symbols x 252 dates, whole command, beside a plain arch loop.

python -m benchmarks.backfill [--baseline-symbols N] [--prices FILE]

The loop's time is that of N symbols, less its start-up, scaled to all of them.
"""

import argparse
import shutil
import sys
from pathlib import Path

import polars as pl

from benchmarks.nightly import show
from benchmarks.workbench import Timing, median, timed, volmill, workbench, write_prices
from tests.harness import ROOT

SYMBOLS, DATES, WINDOW = 500, 252, 2520


def backfill(folder: Path, dates: pl.Series) -> Timing:
    """From the price files to the published tables, in a new warehouse."""
    shutil.rmtree(folder / "data", ignore_errors=True)
    return volmill("backfill", "prices", "--start", dates[0], "--end", dates[-1], folder=folder)


def add_prices_option(parser: argparse.ArgumentParser) -> None:
    """Let real prices take the place of the generated ones."""
    parser.add_argument(
        "--prices", type=Path, help="real ones: Parquet with symbol, date, adj_close"
    )


def lay_out_prices(folder: Path, real: Path | None) -> pl.DataFrame:
    """Put the project's price files in place, and return their rows."""
    if real:
        (folder / "prices").mkdir()
        rows = pl.scan_parquet(real).select("symbol", "date", close="adj_close")
        rows.drop_nulls().sink_parquet(folder / "prices/real.parquet")
    else:
        write_prices(folder / "prices", SYMBOLS, WINDOW + 4 * DATES)
    return pl.read_parquet(folder / "prices")


def main() -> None:
    """Print each figure beside its baseline."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline-symbols", type=int, default=40)
    add_prices_option(parser)
    options = parser.parse_args()
    with workbench() as folder:
        prices = lay_out_prices(folder, options.prices)
        dates, symbols = prices["date"].unique().sort(), prices["symbol"].n_unique()

        script = [
            sys.executable,
            "-m",
            "benchmarks.plain",
            "backfill",
            folder / "prices",
            folder / "o",
        ]
        start_up = timed(*script, 1, 2, folder=ROOT).seconds
        sample = timed(*script, DATES, options.baseline_symbols, folder=ROOT)
        whole = start_up + (sample.seconds - start_up) * symbols / options.baseline_symbols
        show(f"plain arch loop, {symbols} x {DATES}", Timing(whole, sample.peak_gb))
        ours = median([backfill(folder, dates[-DATES:]) for _ in range(3)])
        show("volmill backfill", ours, f"{whole / ours.seconds:.1f}x faster")
        show("  four times the range", backfill(folder, dates[-4 * DATES :]))


if __name__ == "__main__":
    main()
