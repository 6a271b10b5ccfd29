"""The report's time and size for two models, as the symbols and their history grow.

python -m benchmarks.report [--history] [--wide]
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.workbench import Timing, median, sessions, volmill, workbench, write_prices

DAYS, YEAR = 3270, 252  # thirteen years of prices
SETTINGS = """
[[sources]]
path = "prices"

[[models]]
name = "garch"

[[models]]
name = "gjr-t"
variance = "gjr"
distribution = "t"
refit = "monthly"
"""


def measure(folder: Path, symbols: int, years: int) -> Timing:
    """Backfill some years of forecasts, then time the whole report."""
    write_prices(folder / "prices", symbols, DAYS)
    (folder / "volmill.toml").write_text(SETTINGS)
    dates = sessions(years * YEAR + 1)
    volmill("backfill", "--start", dates[0], "--end", dates[-1], folder=folder)
    timing = median([volmill("report", folder=folder) for _ in range(3)])
    size = sum(path.stat().st_size for path in (folder / "report").rglob("*") if path.is_file())
    print(
        f"{symbols:6,} symbols, {years:2} years of forecasts{timing.seconds:8.1f} s"
        f"{timing.peak_gb:6.2f} GB{size / 1e6:8.1f} MB on disk"
        f"{1000 * timing.seconds / symbols:7.1f} ms and {size / 1000 / symbols:.0f} KB a symbol",
        flush=True,
    )
    shutil.rmtree(folder)
    return timing


def main() -> None:
    """Print each figure, and its ratio to that of 500 symbols."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", action="store_true", help="also with ten years backfilled")
    parser.add_argument("--wide", action="store_true", help="also at 5,000 symbols")
    options = parser.parse_args()
    with workbench() as bench:
        base = measure(bench / "base", 500, 1)
        for symbols, years in [(5000, 1)] * options.wide + [(500, 10)] * options.history:
            other = measure(bench / "other", symbols, years)
            ratios = other.seconds / base.seconds, other.peak_gb / base.peak_gb
            print("  {:.1f}x the time, {:.1f}x the memory".format(*ratios))


if __name__ == "__main__":
    main()
