"""Whatever stops a run, readers see one whole run, and the next run finishes the job."""

import resource

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.harness import Mill, kill_during, simulated_prices, wait_until
from volatility.batches import compute, planning

PRICES = simulated_prices(["AAA", "BBB", "CCC"], days=320)
DAYS = PRICES["date"].unique().sort()
BEFORE = PRICES.filter(pl.col("date") <= DAYS[310])
# New prices and a correction, so that rows are both added and replaced.
AFTER = PRICES.with_columns(
    pl.when(symbol="AAA", date=DAYS[305]).then(pl.col("close") * 1.02).otherwise("close")
).remove(pl.col("date") > DAYS[310], symbol="AAA")
FEED = 'max_missing_share = 1\n[[sources]]\npath = "prices.csv"\n'
TABLES = [
    "latest",
    "forecasts",
    "fits",
    "coefficients",
    "diagnostics",
    "conditional_volatility",
    "backtests",
    "prices",
    "price_revisions",
]
BACKFILL = ["backfill", "--start", DAYS[260], "--end", DAYS[310]]


def contents(mill):
    superseded = mill.table("superseded_forecasts").drop("superseded_by")
    return {table: mill.table(table) for table in TABLES} | {"superseded": superseded}


def assert_contents(mill, expected):
    for name, table in contents(mill).items():
        assert_frame_equal(table, expected[name], rel_tol=1e-9)


def ready_for_the_second_night(mill):
    mill.configure(FEED)
    mill.write(BEFORE)
    mill("run")
    mill.write(AFTER)
    return mill


@pytest.fixture(scope="module")
def undisturbed(prefect_server, tmp_path_factory):
    """The tables after the first night, and after the second."""
    mill = ready_for_the_second_night(Mill(tmp_path_factory.mktemp("undisturbed")))
    first = contents(mill)
    mill("run")
    assert contents(mill)["superseded"].height == 1
    return first, contents(mill)


@pytest.mark.parametrize(
    ("target", "nth", "night_seen"),
    [
        ("warehouse.store.database.Database.upsert", 1, 0),  # inside the store's transaction
        ("volatility.batches.compute.walk_forward", 2, 0),  # prices stored, some batches done
        ("warehouse.snapshots.update.Update.finish", 2, 0),  # most files staged
        ("pathlib.Path.hardlink_to", 5, 0),  # the snapshot half linked
        ("warehouse.snapshots.folders._point_at", 1, 0),  # the snapshot whole, but not current
        ("warehouse.snapshots.folders.prune", 1, 1),  # just after the swap
    ],
)
def test_a_killed_nightly_run(mill, undisturbed, target, nth, night_seen):
    kill_during(ready_for_the_second_night(mill), target, nth, "run")
    assert_contents(mill, undisturbed[night_seen])
    mill("run")
    assert_contents(mill, undisturbed[1])
    # A snapshot that was whole when the run was killed stays, until it is pruned.
    assert len(list((mill.folder / "data/results/snapshots").iterdir())) == 2 + (
        "_point_at" in target
    )
    assert not list((mill.folder / "data/staging").iterdir())


def test_a_killed_backfill_resumes_without_redoing_its_pieces(mill, tmp_path, monkeypatch):
    kill_during(mill, "warehouse.snapshots.folders._point_at", 2, *BACKFILL, mill.write(BEFORE))
    done = mill.sql("FROM forecasts ORDER BY ALL")
    assert 0 < done.height < 3 * 51
    assert mill.table("runs")["status"].to_list() == ["partial"]

    computed, real = [], compute.walk_forward
    with monkeypatch.context() as patch:
        patch.setattr(
            compute, "walk_forward", lambda *args: computed.extend(args[2]) or real(*args)
        )
        mill(*BACKFILL)
    assert len(computed) == 3 * 51 - done.height
    undisturbed = Mill(tmp_path / "undisturbed")
    undisturbed(*BACKFILL, undisturbed.write(BEFORE))
    assert_contents(mill, contents(undisturbed))


@pytest.mark.parametrize("room", [1_000, 20_000, 200_000])
def test_a_disk_with_no_room(mill, undisturbed, room):
    ready_for_the_second_night(mill)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))  # noqa: E731
    run = mill.spawn("run", preexec_fn=limit)
    _, errors = run.communicate()
    assert (run.returncode, "Traceback" in errors) == (1, False), errors
    assert "too large" in errors
    assert_contents(mill, undisturbed[0])
    mill("run")
    assert_contents(mill, undisturbed[1])


def test_two_runs_started_together(mill, undisturbed):
    ready_for_the_second_night(mill)
    runs = [mill.spawn("run"), mill.spawn("run")]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert sum("Nothing new" in errors for _, errors in outputs) == 1
    assert_contents(mill, undisturbed[1])


def test_a_nightly_run_waits_for_one_piece_of_a_backfill_at_most(mill, monkeypatch):
    ready_for_the_second_night(mill)
    real, nightly = compute.walk_forward, []

    def start_the_night_during_the_first_piece(*args):
        if not nightly:
            nightly.append(None)
            nightly[0] = mill.spawn("run")
            wait_until(lambda: "waiting" in nightly[0].stderr.readline())
        return real(*args)

    monkeypatch.setattr(compute, "walk_forward", start_the_night_during_the_first_piece)
    monkeypatch.setattr(planning, "BATCH_COST", 10)
    monkeypatch.setattr("flows.backfill.BATCHES_PER_WORKER", 1)
    mill(*BACKFILL)
    nightly[0].communicate()
    assert nightly[0].returncode == 0
    snapshots = sorted((mill.folder / "data/results/snapshots").iterdir())
    nights = [pl.read_parquet(each / "runs").filter(flow="nightly").height for each in snapshots]
    assert nights[:4] == [1, 1, 2, 2]
    assert mill.table("forecasts").height == 3 * 51 + 2 * 9
