"""Has a released volmill write a small project with every table filled, and packs it.

python -m tests.formats.write_project VOLMILL NEW_FOLDER ARCHIVE.tar.xz
"""

import subprocess
import sys
import tarfile
from pathlib import Path

import polars as pl

from tests.harness import simulated_prices

SETTINGS = """
[[sources]]
path = "prices"
[[models]]
[[models]]
name = "weekly"
refit = "weekly"
"""
_WALKS = simulated_prices(["AAA", "BBB", "HALVED"], days=302)
DAYS = _WALKS["date"].unique().sort()
_HALVED = pl.when(pl.col("date") >= DAYS[296], symbol="HALVED").then(0.5).otherwise(1)
PRICES = _WALKS.with_columns((pl.col("close") * _HALVED).round(4)).with_columns(
    open=pl.col("close"), high=pl.col("close") * 1.01, low=pl.col("close") * 0.99, volume=1000
)
_MISTYPED = pl.when(symbol="AAA", date=DAYS[290]).then(1.005).otherwise(1)


def write_project(volmill, folder):
    def run(*arguments):
        subprocess.run([volmill, "--dir", folder, *map(str, arguments)], check=True)

    def deliver(prices, last):
        rows = prices.filter(pl.col("date") <= DAYS[last]).write_csv()
        (folder / "prices/history.csv").write_text(rows + "BBB,2022-13-45,10,10,10,10,1000\n")

    (folder / "prices").mkdir(parents=True)
    (folder / "volmill.toml").write_text(SETTINGS)
    deliver(PRICES.with_columns(pl.col("close") * _MISTYPED), 300)
    run("backfill", "--start", DAYS[255], "--end", DAYS[300])
    run("accept", "BBB", DAYS[299])
    deliver(PRICES, 300)
    run("run")
    run("run")


if __name__ == "__main__":
    command, project, archive = sys.argv[1:]
    write_project(command, Path(project))
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(project, ".")
