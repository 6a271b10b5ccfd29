"""Validating and storing CSV files, beside DuckDB's bare `read_csv` into a table.

python -m benchmarks.ingest [--symbols 5000] [--days 5000]
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

Result = TypeVar("Result")
CASES = {
    "one file, by symbol": ("by_symbol.csv", 3),
    "one file, by date": ("by_date.csv", 3),
    "a file per symbol": ("files/*.csv", 5),
}


def write_inputs(folder: Path, symbols: int, days: int) -> None:
    """The same random walks in each of the layouts."""
    moves = np.random.default_rng(0).normal(0, 0.015, (symbols, days))
    closes = np.maximum(100 * np.exp(moves.cumsum(axis=1)), 0.01).round(4)
    dates = pl.Series(np.busday_offset(np.array(["2024-12-31"], "M8[D]"), np.arange(1 - days, 1)))
    names = pl.Series([f"S{number:05}" for number in range(symbols)])
    for name, order in (("by_symbol.csv", "C"), ("by_date.csv", "F")):
        symbol, day = (index.ravel(order) for index in np.indices(closes.shape, np.uint32))
        rows = {"symbol": names[symbol], "date": dates[day], "close": closes.ravel(order)}
        pl.DataFrame(rows).write_csv(folder / name)
    (folder / "files").mkdir()
    for name, close in zip(names, closes, strict=True):
        pl.DataFrame({"date": dates, "close": close}).write_csv(folder / "files" / f"{name}.csv")


def with_duckdb(pattern: Path, target: Path) -> tuple[float, int]:
    """Seconds, and rows stored."""
    import duckdb

    started = time.perf_counter()
    with duckdb.connect(target / "bare.duckdb") as connection:
        connection.execute("SET enable_progress_bar = false")
        rows = connection.read_csv(str(pattern), filename="*" in pattern.name)
        rows.create("prices")
        [(count,)] = connection.sql("SELECT count(*) FROM prices").fetchall()
    return time.perf_counter() - started, count


def with_volmill(pattern: Path, target: Path) -> tuple[float, int, float]:
    """Seconds, rows stored, and the process's peak memory in GB."""
    from schemas.settings.project import Project
    from tasks.ingest import ingest
    from warehouse.store.price_store import PriceStore

    started = time.perf_counter()
    with PriceStore(target / "prices.duckdb") as store:
        done = ingest.fn(Project.load(target), store, [str(pattern)], date.max, "b", lambda _: None)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, done.prices_added, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def in_own_process(work: Callable[..., Result], *arguments: object) -> Result:
    """So that no case inherits another's memory or caches."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    """Print a line for each layout."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--symbols", type=int, default=5000)
    parser.add_argument("--days", type=int, default=5000)
    size = parser.parse_args()
    print(f"{size.symbols * size.days:,} rows")
    print(f"{'':22}{'DuckDB':>8}{'volmill':>9}{'ratio':>7}{'target':>8}{'peak GB':>9}")
    with tempfile.TemporaryDirectory() as inputs:
        in_own_process(write_inputs, Path(inputs), size.symbols, size.days)
        for case, (pattern, target) in CASES.items():
            with tempfile.TemporaryDirectory() as project:
                places = Path(inputs, pattern), Path(project)
                bare, expected = in_own_process(with_duckdb, *places)
                ours, stored, peak = in_own_process(with_volmill, *places)
            if stored != expected:
                raise SystemExit(f"{case}: volmill stored {stored:,} of {expected:,} rows.")
            print(f"{case:22}{bare:7.1f}s{ours:8.1f}s{ours / bare:6.1f}x{target:7}x{peak:9.2f}")


if __name__ == "__main__":
    main()
