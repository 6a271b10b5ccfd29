"""`volmill run` on one file with no server, beside a Prefect flow that does nothing.

python -m benchmarks.startup [--repeats N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from reports.text.formatting import format_table
from volmill.commands.init import TEMPLATES
from volmill.prefect_setup import NO_TELEMETRY

BARE = [sys.executable, "-c", "from prefect import flow; flow(lambda: None, name='bare')()"]
OURS = [
    str(Path(sys.executable).with_name("volmill")),
    "run",
    str(TEMPLATES / "demo/prices/DAX.csv"),
]


def seconds(command: list[str], home: Path) -> float:
    """The whole command's time in a new folder, with Prefect's state in `home`."""
    env = {name: text for name, text in os.environ.items() if not name.startswith("PREFECT_")}
    env |= NO_TELEMETRY | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
    }
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
        return time.perf_counter() - began


def main() -> None:
    """Print the median of each, taken in turns."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats, rounds = parser.parse_args().repeats, []
    with tempfile.TemporaryDirectory() as scratch:
        seconds(OURS, Path(scratch))  # compiles the engine, if this install has not yet
        for index in range(repeats):
            home = Path(scratch) / str(index)
            rounds.append([seconds(command, home) for command in (OURS, BARE, OURS, BARE)])
    medians = [round(statistics.median(times), 1) for times in zip(*rounds, strict=True)]
    table = {
        "seconds": ["first use of Prefect", "later"],
        "bare Prefect flow": medians[1::2],
        "volmill run": medians[::2],
    }
    print(format_table(pl.DataFrame(table)))


if __name__ == "__main__":
    main()
