"""The same batches on a real Dask scheduler with two workers, all on loopback."""

import threading
from contextlib import ExitStack
from importlib.metadata import version

import pytest
from polars.testing import assert_frame_equal

import flows.cluster
import flows.parameters
import flows.remote
import volatility.batches.planning
from tests.harness import Mill, free_port, simulated_prices, wait_until
from tests.operations.clusters import Cluster, kill

MODELS = """
[[models]]
name = "garch"
[[models]]
name = "by-arch"
engine = "arch"
symbols = ["AAA"]
"""
RANGE = ("--start", "2022-07-01", "--end", "2022-07-15")


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def project(folder, scheduler=None):
    mill = Mill(folder)
    mill.write(simulated_prices(("AAA", "BBB", "CCC")))
    address = f'dask_scheduler = "{scheduler}"\n' if scheduler else ""
    mill.configure(f'{address}[[sources]]\npath = "prices.csv"\n{MODELS}')
    return mill


def test_same_results_with_a_worker_killed(prefect_server, cluster, tmp_path, monkeypatch):
    workers = cluster.add_workers("one", "two")
    local, far = project(tmp_path / "local"), project(tmp_path / "far", cluster.address)
    local("backfill", *RANGE)

    monkeypatch.setattr(volatility.batches.planning, "BATCH_COST", 1000)  # several batches
    killer = threading.Thread(target=lambda: kill(workers[wait_until(cluster.busy_worker)]))
    killer.start()
    far("backfill", *RANGE)
    killer.join()
    assert len(cluster.client.nthreads()) == 1
    assert far.table("fits").group_by("engine").len().sort("len")["len"].to_list() == [11, 33]
    for table in ("forecasts", "fits", "coefficients", "diagnostics", "latest"):
        assert_frame_equal(far.table(table), local.table(table), rel_tol=1e-9, abs_tol=1e-12)

    monkeypatch.setattr(flows.remote, "version", lambda name: f"{version(name)}.post1")
    assert "a worker has volmill" in far("backfill", *RANGE, status=2).err


@pytest.mark.parametrize(
    ("loss", "message"), [("workers", "has had no worker"), ("scheduler", "stopped answering")]
)
def test_a_lost_cluster_ends_the_run(loss, message, prefect_server, cluster, tmp_path, monkeypatch):
    victims = {"workers": cluster.add_workers("only")["only"], "scheduler": cluster.scheduler}
    mill = project(tmp_path / "far", cluster.address)
    monkeypatch.setattr(flows.cluster, "SECONDS_WITHOUT_WORKERS", 5)
    monkeypatch.setattr(volatility.batches.planning, "BATCH_COST", 500)  # several pieces
    killer = threading.Thread(
        target=lambda: wait_until(cluster.busy_worker) and kill(victims[loss])
    )
    killer.start()
    failed = mill("backfill", *RANGE, status=1)
    killer.join()
    assert f"The Dask cluster at {cluster.address} {message}" in failed.err
    assert "Traceback" not in failed.err


@pytest.mark.parametrize(("scheme", "status"), [("tcp", 1), ("pigeon", 2)])
def test_an_unreachable_scheduler(scheme, status, prefect_server, tmp_path, monkeypatch):
    monkeypatch.setattr(flows.cluster, "SECONDS_TO_ANSWER", 1)
    address = f"{scheme}://127.0.0.1:{free_port()}"
    failed = project(tmp_path, address)("run", status=status)
    assert f"The Dask scheduler at {address} cannot be reached" in failed.err


def test_a_missing_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(flows.parameters, "find_spec", lambda name: None)
    assert "`dask` extra" in project(tmp_path, "tcp://127.0.0.1:1")("run", status=2).err
