"""A night's run and the reading commands on a large warehouse, beside a plain script.

python -m benchmarks.nightly [--history] [--wide]
"""

import argparse
import math
import shutil
import sys
from datetime import datetime
from pathlib import Path

import polars as pl

from benchmarks.workbench import Timing, median, sessions, timed, volmill, workbench, write_prices
from tests.harness import DATA, ROOT, Mill
from tests.operations.servers import serving

NIGHTS = 5
TEN_YEARS = 2520


def nights(folder: Path, symbols: int, days: int, history: int = 0, more: str = "") -> Timing:
    """Store `days` of prices, backfill `history` of them, then time nights of one new day each."""
    write_prices(folder / "all", symbols, days + NIGHTS)
    dates, prices = sessions(days + NIGHTS), pl.scan_parquet(folder / "all")
    (folder / "prices").mkdir()
    (folder / "volmill.toml").write_text('[[sources]]\npath = "prices"\n' + more)
    stored = prices.filter(pl.col("date") < pl.lit(dates[days]).str.to_date())
    stored.sink_parquet(folder / "prices/history.parquet")
    if history:
        span = ["--start", dates[days - history], "--end", dates[days - 1]]
        show(f"  backfill of {symbols * history:,} fits", volmill("backfill", *span, folder=folder))
    volmill("run", "--as-of", dates[days - 1], folder=folder)
    timings = []
    for day in dates[days:]:
        prices.filter(date=pl.lit(day).str.to_date()).sink_csv(folder / f"prices/{day}.csv")
        timings.append(volmill("run", "--as-of", day, folder=folder))
    return median(timings)


def deliver_another_day(folder: Path, day: str, corrected: int = 0) -> None:
    """The last night's prices, moved a little, and perhaps some corrections of the week before."""
    week = pl.scan_parquet(folder / "all").filter(
        pl.col("date") >= pl.lit(sessions(5)[0]).str.to_date()
    )
    moved = pl.col("close") * (0.99 + pl.col("symbol").hash(int(day[-2:])) % 200 / 1e4)
    new = week.filter(date=pl.col("date").max()).with_columns(moved, date=pl.lit(day).str.to_date())
    old = week.filter(date=pl.col("date").min()).with_columns(moved).collect()
    rows = pl.concat([old.sample(corrected, seed=0), new.collect()])
    rows.write_csv(folder / f"prices/{day}.csv")


def served_night(folder: Path, day: str) -> Timing:
    """Under `volmill serve`, from the runner's taking the run up to its end."""
    deliver_another_day(folder, day)
    with serving(Mill(folder)) as served:  # type: ignore[no-untyped-call]
        run = served.api.start("nightly", as_of=day)
        if (outcome := served.api.outcome(run))["type"] != "COMPLETED":
            raise SystemExit(outcome["message"])
        states = served.api(f"/flow_run_states/?flow_run_id={run}")
    times = [datetime.fromisoformat(s["timestamp"]) for s in states if s["type"] != "SCHEDULED"]
    return Timing((max(times) - min(times)).total_seconds(), math.nan)


def reading_commands(folder: Path) -> None:
    """Time each command that only reads."""
    query = "SELECT as_of, volatility FROM forecasts WHERE symbol = 'S02500' ORDER BY 1"
    commands = [["sql", query], ["summary", "S02500"], ["status"], ["backtest", "S02500"]]
    for command in [*commands, ["inspect", DATA / "AAPL.csv"], ["--help"]]:
        timings = [volmill(*command, folder=folder, statuses=(0, 1)) for _ in range(3)]
        show(f"  volmill {command[0]}", median(timings))


def show(label: str, timing: Timing, remark: str = "") -> None:
    """Print a line of the table."""
    print(f"{label:48}{timing.seconds:8.2f} s{timing.peak_gb:7.2f} GB  {remark}", flush=True)


def main() -> None:
    """Print each figure beside its baseline."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--history", action="store_true", help="also with ten years backfilled")
    parser.add_argument("--wide", action="store_true", help="also at 50,000 symbols")
    options = parser.parse_args()
    with workbench() as bench:
        base = nights(folder := bench / "base", 5000, 5000)
        script = ["-m", "benchmarks.plain", "nightly", folder / "all", bench / "out", *sessions(1)]
        show("plain script, 5,000 symbols", plain := timed(sys.executable, *script, folder=ROOT))
        show("volmill run", base, f"{plain.seconds / base.seconds:.1f}x faster")
        show("  again, with nothing new", volmill("run", folder=folder))
        deliver_another_day(folder, "2025-01-01", corrected=500)
        show("  with 500 corrections", volmill("run", "--as-of", "2025-01-01", folder=folder))
        show("  under volmill serve", served_night(folder, "2025-01-02"))
        reading_commands(folder)
        shutil.rmtree(folder)

        def beside_base(label: str, other: Timing) -> None:
            ratios = other.seconds / base.seconds, other.peak_gb / base.peak_gb
            show(label, other, "{:.2f}x the time, {:.2f}x the memory".format(*ratios))

        if options.wide:
            beside_base("volmill run, 50,000 symbols", nights(bench / "wide", 50_000, 2600))
            shutil.rmtree(bench / "wide")
        if options.history:
            beside_base(
                "volmill run, ten years behind it", nights(bench / "old", 5000, 5000, TEN_YEARS)
            )
            reading_commands(bench / "old")


if __name__ == "__main__":
    main()
