"""Every speed benchmark in turn, on generated or bundled data. `make bench` runs this."""

import subprocess
import sys

BENCHMARKS = (
    ["fits"],
    ["diagnostics"],
    ["ingest"],
    ["startup"],
    ["backfill"],
    ["cluster"],
    ["portfolio_cost"],
    ["family"],
    ["ensemble_speed"],
    ["report", "--wide", "--history"],
    ["nightly", "--wide", "--history"],
)

for name, *options in BENCHMARKS:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
