"""A year's backfill on a Dask cluster on this machine, beside the same on threads.

python -m benchmarks.cluster [--prices FILE]

The cluster has a worker for each core, so the difference is all overhead.
"""

import argparse
from contextlib import ExitStack

from joblib import cpu_count

from benchmarks.backfill import DATES, add_prices_option, backfill, lay_out_prices
from benchmarks.nightly import show
from benchmarks.workbench import median, workbench
from tests.operations.clusters import Cluster


def main() -> None:
    """Print each figure beside its baseline."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_prices_option(parser)
    options = parser.parse_args()
    with workbench() as folder, ExitStack() as stack:
        dates = lay_out_prices(folder, options.prices)["date"].unique().sort()[-DATES:]
        show("on threads", local := median([backfill(folder, dates) for _ in range(3)]))
        cluster = Cluster(folder, stack)  # type: ignore[no-untyped-call]
        cluster.add_workers(*map(str, range(cpu_count())))  # type: ignore[no-untyped-call]
        (folder / "volmill.toml").write_text(f'dask_scheduler = "{cluster.address}"\n')
        first, *later = (backfill(folder, dates) for _ in range(4))
        for label, far in ("on Dask, new workers", first), ("on Dask, after that", median(later)):
            show(label, far, f"{far.seconds / local.seconds:.2f}x the time")


if __name__ == "__main__":
    main()
