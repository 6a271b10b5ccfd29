"""When runs export, and what a failed export does to them."""

from functools import partial

import polars as pl
import pytest

import flows.backfill
import flows.exports
import tasks.export
import volatility.batches.planning
from tests.harness import Mill, simulated_prices
from tests.history.conftest import no_prefect  # noqa: F401

EXPORTS = (
    '[[exports]]\nto = "out/latest.csv"\n[[exports]]\nto = "all.csv"\ntables = ["forecasts"]\n'
)


@pytest.fixture
def mill(no_prefect, tmp_path):  # noqa: F811
    mill = Mill(tmp_path)
    mill.write(simulated_prices())
    mill.configure('[[sources]]\npath = "prices.csv"\n' + EXPORTS)
    return mill


def test_a_failed_export_fails_the_run_and_the_next_makes_it_up(mill):
    (mill.folder / "out").write_text("a file, where a folder is needed")
    failed = mill("run", status=1)
    assert "The export to out/latest.csv failed." in failed.err
    assert "Published 2 forecasts" in failed.out
    assert pl.read_csv(mill.folder / "all.csv").height == 2
    assert mill.sql("SELECT status FROM runs").item() == "failed"
    assert "The export to out/latest.csv failed." in mill("status", status=1).out

    (mill.folder / "out").unlink()
    made_up = mill("run").err
    assert "Nothing new" in made_up
    assert "Exported latest to out/latest.csv." in made_up
    assert "all.csv" not in made_up
    assert pl.read_csv(mill.folder / "out/latest.csv")["symbol"].to_list() == ["AAA", "BBB"]


@pytest.mark.parametrize("slow", [False, True])
def test_a_backfill_exports_between_its_pieces_only_when_it_is_slow(mill, slow, monkeypatch):
    def counting(real, project, export):
        changed = real(project, export)
        if export.to == "all.csv":
            copies.append(pl.read_csv(mill.folder / "all.csv").height)
        return changed

    copies = []
    monkeypatch.setattr(
        tasks.export, "export_tables", partial(counting, tasks.export.export_tables)
    )
    monkeypatch.setattr(volatility.batches.planning, "BATCH_COST", 1)
    monkeypatch.setattr(flows.backfill, "BATCHES_PER_WORKER", 1)
    monkeypatch.setattr(flows.exports, "SECONDS_BETWEEN_EXPORTS", 0 if slow else float("inf"))
    monkeypatch.setattr(flows.exports, "MOST_SHARE_OF_TIME", 1)
    mill("backfill", "--start", "2022-03-01", "--end", "2022-03-02")
    assert copies == ([1, 2, 3, 4] if slow else [4])
