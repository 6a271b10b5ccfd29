"""Where batches run: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from joblib import cpu_count
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from flows.parameters import check_dask_extra
from schemas.settings.top_level import Settings
from tasks.fit import fit_batch
from volatility.batches.compute import BatchInputs, BatchResult


class Submitted(Protocol):
    """A batch that the workers have."""

    def result(self) -> BatchResult:
        """Wait for it."""


@dataclass(frozen=True)
class Workers:
    """Started workers, and how many batches they work on at once."""

    submit: Callable[[BatchInputs], Submitted]
    count: int
    are_lost: Callable[[], bool] = lambda: False


@contextmanager
def start_workers(settings: Settings) -> Iterator[Workers]:
    """Threads suffice on one machine, because the kernels, numpy and polars release the GIL."""
    if settings.dask_scheduler is None:
        with ThreadPoolTaskRunner[Any](max_workers=cpu_count()) as threads:
            # The quote keeps Prefect from searching the frames for futures.
            yield Workers(
                lambda inputs: threads.submit(fit_batch, {"inputs": quote(inputs)}), cpu_count()
            )
        return
    check_dask_extra(settings)
    from flows.cluster import ClusterRunner

    with ClusterRunner(settings.dask_scheduler) as cluster:
        yield Workers(cluster.send, cluster.connect(), lambda: cluster.lost is not None)
