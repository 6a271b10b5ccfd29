"""Where batches run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from joblib import cpu_count
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from flows.parameters import check_dask_extra
from schemas.settings.top_level import Settings


@dataclass(frozen=True)
class Workers:
    """A started task runner, and how many batches it works on at once."""

    runner: TaskRunner[Any]
    count: int
    are_lost: Callable[[], bool] = lambda: False


@contextmanager
def start_workers(settings: Settings) -> Iterator[Workers]:
    """Threads suffice on one machine, because the kernels, numpy and polars release the GIL."""
    if settings.dask_scheduler is None:
        with ThreadPoolTaskRunner[Any](max_workers=cpu_count()) as threads:
            yield Workers(threads, cpu_count())
        return
    check_dask_extra(settings)
    from flows.cluster import ClusterRunner

    with ClusterRunner(settings.dask_scheduler) as cluster:
        yield Workers(cluster, cluster.connect(), lambda: cluster.lost is not None)
