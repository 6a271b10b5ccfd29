"""What a portfolio adds to a night and to a backfill, whole command.

python -m benchmarks.portfolio_cost [--history]
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.nightly import TEN_YEARS, nights, show
from benchmarks.workbench import Timing, median, sessions, volmill, workbench, write_prices

SOURCE = '[[sources]]\npath = "prices"\n'
PORTFOLIO = '[[portfolios]]\npositions = "book.csv"\n'


def write_book(folder: Path, symbols: int, start: str = "2000-01-01") -> None:
    """Longs and shorts in every generated symbol."""
    folder.mkdir(parents=True, exist_ok=True)
    values = np.random.default_rng(0).normal(1e5, 2e5, symbols).round()
    names = [f"S{number:05}" for number in range(symbols)]
    book = pl.DataFrame({"date": start, "symbol": names, "value": values})
    book.write_csv(folder / "book.csv")


def backfill(folder: Path, settings: str) -> Timing:
    """A year, in a new warehouse."""
    shutil.rmtree(folder / "data", ignore_errors=True)
    (folder / "volmill.toml").write_text(SOURCE + settings)
    dates = sessions(252)
    return volmill("backfill", "--start", dates[0], "--end", dates[-1], folder=folder)


def compare(label: str, without: Timing, held: Timing) -> None:
    """Print a pair of lines."""
    show(label, without)
    show("  with a book of them all", held, f"{held.seconds / without.seconds:.2f}x the time")


def with_history(bench: Path, symbols: int = 200) -> None:
    """Nights after ten years of forecasts, with a book held for the last week or all along."""
    timings, settings = [], PORTFOLIO + '[[models]]\nrefit = "monthly"\n'
    for start in sessions(5)[0], "2000-01-01":
        write_book(bench / start, symbols, start)
        timings.append(nights(bench / start, symbols, TEN_YEARS + 500, TEN_YEARS, settings))
    new, old = timings
    show(f"night, a new book of {symbols}", new)
    show("  held for ten years", old, f"{old.seconds / new.seconds:.2f}x the time")


def main() -> None:
    """Print each figure beside that of the same run with no portfolio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", action="store_true", help="an old book beside a new one")
    options = parser.parse_args()
    with workbench() as bench:
        if options.history:
            with_history(bench)
            return
        write_prices(bench / "year/prices", 500, 2520 + 252)
        write_book(bench / "year", 500)
        pair = (median([backfill(bench / "year", x) for _ in range(3)]) for x in ("", PORTFOLIO))
        compare("backfill, 500 symbols x 252 dates", *pair)
        write_book(bench / "held", 5000)
        without = nights(bench / "plain", 5000, 5000)
        compare("night, 5,000 symbols", without, nights(bench / "held", 5000, 5000, more=PORTFOLIO))


if __name__ == "__main__":
    main()
