"""What tests of whole commands share: a project to drive, and prices to feed it."""

import contextlib
import io
import re
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from volmill.main import main

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BIN = Path(sys.executable).parent


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def simulated_prices(symbols=("AAA", "BBB"), days=400, seed=1, start=date(2021, 1, 4)):
    """GARCH(1,1) closes on weekdays, as symbol, date, close."""
    shocks = np.random.default_rng(seed).standard_normal((days, len(symbols)))
    variance = np.ones(len(symbols))
    for shock in shocks:
        shock *= np.sqrt(variance)
        variance = 0.1 + 0.2 * shock**2 + 0.7 * variance
    closes = 100 * np.exp(shocks.cumsum(axis=0) / 100)
    return pl.DataFrame(
        {
            "symbol": np.repeat(symbols, days),
            "date": np.tile(np.busday_offset(start, np.arange(days)), len(symbols)),
            "close": closes.T.ravel(),
        }
    )


@dataclass
class Result:
    status: int
    out: str
    err: str


@dataclass
class Mill:
    """A project folder, driven as a user drives it."""

    folder: Path

    def __post_init__(self):
        self.folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, *args, status=0):
        """Run a command in this process, and check its exit status unless that is None."""
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = main(["--dir", str(self.folder), *map(str, args)])
        assert status in (None, code), f"exit status {code}:\n{err.getvalue()}{out.getvalue()}"
        return Result(code, out.getvalue(), err.getvalue())

    def spawn(self, *args, **options):
        """Start the installed command in a process of its own."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen([BIN / "volmill", *map(str, args)], cwd=self.folder, **options)

    def configure(self, settings):
        (self.folder / "volmill.toml").write_text(settings)

    def write(self, prices, name="prices.csv"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        prices.write_csv(path)
        return path

    @property
    def snapshot(self):
        return (self.folder / "data/results/current").resolve()

    def sql(self, query):
        """Query the pinned views, as an analyst does."""
        with duckdb.connect(self.snapshot / "results.duckdb", read_only=True) as connection:
            return connection.sql(query).pl()

    def table(self, name):
        """A whole table in order, without the columns that tell runs apart."""
        return self.sql(f"FROM {name} ORDER BY ALL").drop("run_id", strict=False)


# Runs a command with small batches, and kills it on the n-th entry to a function.
KILLER = """
import itertools, os, pkgutil, signal, sys
from volatility.batches import planning
from volmill.main import main

target, nth, *arguments = sys.argv[1:]
owner, name = target.rsplit(".", 1)
owner, calls = pkgutil.resolve_name(owner), itertools.count(1)
real = getattr(owner, name)

def fatal(*args, **kwargs):
    if next(calls) == int(nth):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*args, **kwargs)

setattr(owner, name, fatal)
planning.BATCH_COST = 10
import flows.backfill
flows.backfill.BATCHES_PER_WORKER = 1
main(arguments)
"""


def kill_during(mill, target, nth, *command):
    arguments = [sys.executable, "-c", KILLER, target, nth, "--dir", mill.folder, *command]
    ended = subprocess.run(list(map(str, arguments)), capture_output=True, text=True)
    assert ended.returncode == -signal.SIGKILL, ended.stderr


def manual_blocks(language):
    """Each fenced block of a language in the manual, after its page's name."""
    fence = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [(page.stem, text) for page in PAGES for text in fence.findall(page.read_text())]
