"""Validating and storing CSV files, beside DuckDB's bare `read_csv` into a table.

python -m benchmarks.ingest [--symbols 5000] [--days 5000] [--exchange-days 3996] [--only WORD]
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
from typing import Any, TypeVar

import numpy as np
import polars as pl

Result = TypeVar("Result")
EXCHANGE = "daily exchange files"
CASES = {
    "one file, by symbol": ("by_symbol.csv", 3),
    "one file, by date": ("by_date.csv", 3),
    "a file per symbol": ("files/*.csv", 5),
    EXCHANGE: ("exchange/*.csv", 3.5),
}
LISTINGS, SHARES = 2000, 1700  # rows in an exchange's file, and those that the filter keeps
HEADERS = [
    "SYMBOL SERIES TIMESTAMP PREVCLOSE OPEN HIGH LOW LAST CLOSE AVG_PRICE TOTTRDQTY TOTTRDVAL",
    "SYMBOL SERIES DATE1 PREV_CLOSE OPEN_PRICE HIGH_PRICE LOW_PRICE LAST_PRICE CLOSE_PRICE "
    "AVG_PRICE TTL_TRD_QNTY TURNOVER_LACS",
]
TYPES = {f"c{n}": "DOUBLE" if 3 <= n <= 12 else "VARCHAR" for n in range(15)}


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


def write_exchange_files(folder: Path, days: int) -> None:
    """A file a day, laid out as India's NSE does, with a header that changes halfway."""
    draw = np.random.default_rng(0)
    (folder / "exchange").mkdir()
    names = pl.Series([f"STOCK{number:04}" for number in range(LISTINGS)])
    series = pl.Series(draw.permutation(["EQ"] * SHARES + ["BE"] * (LISTINGS - SHARES)))
    level = draw.uniform(50, 3000, LISTINGS)
    dates = np.busday_offset(np.datetime64("2024-12-31"), np.arange(1 - days, 1)).tolist()
    for number, day in enumerate(dates):
        before, level = level, np.maximum(level * np.exp(draw.normal(0, 0.015, LISTINGS)), 1)
        high, low = np.maximum(before, level) * 1.004, np.minimum(before, level) * 0.996
        volume = draw.integers(100, 5_000_000, LISTINGS)
        prices = [before, (before + low) / 2, high, low, level, level, (high + low) / 2]
        cells = [names, series, f"{day:%d-%b-%Y}", *prices, volume, volume * level / 1e5]
        rows = pl.DataFrame(dict(zip(HEADERS[2 * number // days].split(), cells, strict=True)))
        delivered = pl.when(series == "EQ")
        rows = rows.with_columns(
            NO_OF_TRADES=volume // 50,
            DELIV_QTY=delivered.then(pl.Series(volume // 2)),
            DELIV_PER=delivered.then(50.0),
        )
        text = rows.write_csv(float_precision=2, null_value="-").replace(",", ", ")
        (folder / "exchange" / f"sec_bhavdata_full_{day:%d%m%Y}.csv").write_text(text)


def with_duckdb(pattern: Path, target: Path) -> tuple[float, int]:
    """Seconds, and the rows that volmill should store."""
    import duckdb

    started = time.perf_counter()
    with duckdb.connect(target / "bare.duckdb") as connection:
        connection.execute("SET enable_progress_bar = false")
        drifts = pattern.parent.name == "exchange"
        # By position: matching drifting headers by name makes DuckDB sniff every file, 30x slower.
        options: dict[str, Any] = {}
        if drifts:
            options = {"auto_detect": False, "header": True, "columns": TYPES}
        rows = connection.read_csv(str(pattern), filename="*" in pattern.name, **options)
        rows.create("prices")
        [(count,)] = connection.sql("SELECT count(*) FROM prices").fetchall()
    return time.perf_counter() - started, count * SHARES // LISTINGS if drifts else count


def with_volmill(pattern: Path, target: Path) -> tuple[float, int, float]:
    """Seconds, rows stored, and the process's peak memory in GB."""
    from schemas.settings.project import Project
    from tasks.ingest import ingest
    from warehouse.store.price_store import PriceStore

    if pattern.parent.name == "exchange":
        settings = f"[[sources]]\npath = '{pattern}'\nfilter = {{ SERIES = 'EQ' }}\n"
        (target / "volmill.toml").write_text(settings)
    paths = [] if pattern.parent.name == "exchange" else [str(pattern)]
    started = time.perf_counter()
    with PriceStore(target / "prices.duckdb") as store:
        done = ingest.fn(Project.load(target), store, paths, date.max, "b", lambda _: None)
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
    parser.add_argument("--exchange-days", type=int, default=3996)
    parser.add_argument("--only", default="", help="the layouts whose name holds this word")
    size = parser.parse_args()
    cases = {case: files for case, files in CASES.items() if size.only in case}
    print(f"{size.symbols * size.days:,} rows; the exchange has {size.exchange_days * LISTINGS:,}")
    print(f"{'':22}{'DuckDB':>8}{'volmill':>9}{'ratio':>7}{'target':>8}{'peak GB':>9}")
    with tempfile.TemporaryDirectory() as inputs:
        if cases.keys() - {EXCHANGE}:
            in_own_process(write_inputs, Path(inputs), size.symbols, size.days)
        if EXCHANGE in cases:
            in_own_process(write_exchange_files, Path(inputs), size.exchange_days)
        for case, (pattern, target) in cases.items():
            with tempfile.TemporaryDirectory() as project:
                places = Path(inputs, pattern), Path(project)
                bare, expected = in_own_process(with_duckdb, *places)
                ours, stored, peak = in_own_process(with_volmill, *places)
            if stored != expected:
                raise SystemExit(f"{case}: volmill stored {stored:,} of {expected:,} rows.")
            print(f"{case:22}{bare:7.1f}s{ours:8.1f}s{ours / bare:6.1f}x{target:7}x{peak:9.2f}")


if __name__ == "__main__":
    main()
