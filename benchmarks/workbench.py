"""What the benchmarks of whole commands share: generated prices, a server and a stopwatch."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tests.harness import BIN, free_port, is_listening, wait_until
from volmill.prefect_setup import NO_TELEMETRY

LAST_DAY = "2024-12-31"
_SYMBOLS_PER_FILE = 1000
# A small process of its own, because a child's peak memory starts from its parent's.
_STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(status, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Timing:
    """A whole process, from start to exit."""

    seconds: float
    peak_gb: float


def timed(*command: object, folder: Path, statuses: tuple[int, ...] = (0,)) -> Timing:
    """Run a command to its end."""
    arguments = [sys.executable, "-c", _STOPWATCH, *map(str, command)]
    ended = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True)
    status, seconds, peak = map(float, ended.stdout.split())
    if status not in statuses:
        raise SystemExit(f"{command} failed:\n{ended.stderr}")
    return Timing(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024))


def volmill(*arguments: object, folder: Path, statuses: tuple[int, ...] = (0,)) -> Timing:
    """Run the installed command."""
    return timed(BIN / "volmill", *arguments, folder=folder, statuses=statuses)


def median(timings: list[Timing]) -> Timing:
    """The middle time, and the highest memory."""
    return Timing(float(np.median([t.seconds for t in timings])), max(t.peak_gb for t in timings))


def sessions(count: int) -> list[str]:
    """The last weekdays up to LAST_DAY."""
    return [str(day) for day in np.busday_offset(LAST_DAY, np.arange(1 - count, 1))]


def write_prices(folder: Path, symbols: int, days: int) -> None:
    """Stock-like closes in Parquet: fat-tailed GJR returns, with coefficients that vary."""
    folder.mkdir(parents=True)
    dates = pl.Series(sessions(days)).str.to_date()
    for first in range(0, symbols, _SYMBOLS_PER_FILE):
        count, random = min(_SYMBOLS_PER_FILE, symbols - first), np.random.default_rng(first)
        alpha, gamma = random.uniform(0.01, 0.08, count), random.uniform(0, 0.12, count)
        persistence, level = 1 - random.uniform(0.005, 0.08, count), random.uniform(1, 8, count)
        beta, variance = persistence - alpha - gamma / 2, level
        shocks = random.standard_t(5, (days, count)) * np.sqrt(3 / 5)
        for shock in shocks:
            shock *= np.sqrt(variance)
            news = (alpha + gamma * (shock < 0)) * shock**2
            variance = level * (1 - persistence) + news + beta * variance
        closes = 100 * np.exp((0.03 + shocks).cumsum(axis=0) / 100)
        names = pl.Series([f"S{number:05}" for number in range(first, first + count)])
        symbol, day = np.divmod(np.arange(count * days), days)
        rows = {"symbol": names[symbol], "date": dates[day], "close": closes.T.ravel().round(6)}
        pl.DataFrame(rows).write_parquet(folder / f"{first:05}.parquet")


@contextmanager
def workbench() -> Iterator[Path]:
    """A scratch folder, with a Prefect server running and the engine compiled."""
    folder, port = Path(tempfile.mkdtemp(prefix="volmill-bench-")), free_port()
    os.environ.update(
        NO_TELEMETRY,
        PREFECT_HOME=str(folder / "prefect"),
        PREFECT_API_URL=f"http://127.0.0.1:{port}/api",
    )
    command = [BIN / "prefect", "server", "start", "--port", str(port), "--no-ui"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port))
            write_prices(folder / "warm/prices", 20, 600)
            year = ["--start", "2024-01-01", "--end", LAST_DAY]
            volmill("backfill", "prices", *year, folder=folder / "warm")
            yield folder
        finally:
            server.terminate()
            server.wait()
            shutil.rmtree(folder)
