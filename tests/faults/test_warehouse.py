"""The warehouse over its lifetime: readers, moves, growth and formats."""

import os
import shutil
from datetime import date, timedelta

import duckdb
import polars as pl
import pytest

from schemas.tables.fits import Coefficients
from tests.harness import Mill, simulated_prices
from warehouse.layout import MANIFESTS, create_layout
from warehouse.snapshots import draft, folders

PRICES = simulated_prices(days=303)
DAYS = PRICES["date"].unique().sort()


def night(mill, day):
    mill.write(PRICES.filter(pl.col("date") <= DAYS[day]))
    mill("run")


@pytest.fixture
def fed(mill):
    mill.configure('[[sources]]\npath = "prices.csv"')
    night(mill, 300)
    return mill


def test_an_open_session_blocks_no_run_and_keeps_its_snapshot(fed):
    query = "SELECT (SELECT max(as_of) FROM latest), (SELECT max(date) FROM prices)"
    with duckdb.connect(fed.folder / "data/results/current/results.duckdb", read_only=True) as old:
        for day in (301, 302):
            fed.write(PRICES.filter(pl.col("date") <= DAYS[day]))
            assert fed.spawn("run").communicate()[0].startswith("Published 2 forecasts")
        assert old.sql(query).fetchall() == [(DAYS[300], DAYS[300])]
    assert fed.sql(query).rows() == [(DAYS[302], DAYS[302])]


def keeping_links(source, target):
    shutil.copytree(source, target, symlinks=True)


def dropping_links(source, target):
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("current"))


@pytest.mark.parametrize("copy", [keeping_links, shutil.copytree, dropping_links])
def test_a_moved_or_restored_project_works(fed, tmp_path, copy):
    forecasts = fed.table("forecasts")
    copy(fed.folder, tmp_path / "restored")
    shutil.rmtree(fed.folder)
    restored = Mill(tmp_path / "restored")
    assert "AAA" in restored("sql", "FROM latest").out
    assert "Nothing new" in restored("run").err
    assert restored.table("forecasts").equals(forecasts)
    night(restored, 301)
    assert restored.table("forecasts").height == 4


def test_a_price_store_restored_from_an_older_copy_catches_up(fed, tmp_path):
    shutil.copy(fed.folder / "data/prices.duckdb", tmp_path)
    night(fed, 301)
    shutil.copy(tmp_path / "prices.duckdb", fed.folder / "data")
    night(fed, 302)
    assert fed.table("forecasts")["as_of"].to_list() == DAYS[300:].to_list() * 2
    assert fed.table("prices").height == PRICES.height


def test_a_path_that_duckdb_would_misread_is_refused(prefect_server, tmp_path):
    mill = Mill(tmp_path / "why?")
    assert "rename" in mill("run", mill.write(PRICES), status=2).err


def test_a_newer_format_is_refused_and_left_alone(fed):
    (fed.folder / "data/format.json").write_text('{"format": 99}')
    before = sorted(fed.folder.rglob("*"))
    for command in (["run"], ["sql", "FROM latest"], ["status"]):
        assert "Upgrade volmill" in fed(*command, status=2).err
    assert sorted(fed.folder.rglob("*")) == before


def test_a_thousand_nights_leave_a_bounded_number_of_files_and_snapshots(tmp_path, monkeypatch):
    for slow in ("sync_to_disk", "ensure_views"):
        monkeypatch.setattr(folders, slow, lambda *_: None)
    monkeypatch.setattr(draft, "TABLES", (Coefficients,))
    create_layout(tmp_path)
    days = [date(2020, 1, 1) + timedelta(days=count) for count in range(1000)]
    for day in days:
        row = {"symbol": "AAA", "model": "garch", "as_of": day, "term": "mu", "estimate": 1.0}
        tonight = draft.Draft(tmp_path)
        tonight.append(Coefficients, pl.DataFrame([row], schema=Coefficients.polars_schema()))
        snapshot = tonight.commit()
        folders.prune(tmp_path, keep_hours=24)
    assert len(list(snapshot.parent.iterdir())) == 48
    assert len(list((snapshot / "coefficients").iterdir())) <= 8 * 3  # eight a year
    assert pl.read_parquet(snapshot / "coefficients")["as_of"].sort().to_list() == days


def test_snapshots_are_pruned_by_the_time_since_they_were_replaced(tmp_path):
    create_layout(tmp_path)
    made = [draft.Draft(tmp_path).commit() for _ in range(6)]
    for snapshot, hours_ago in zip(made, (100, 90, 80, 2, 1, 0), strict=True):
        born = (snapshot / MANIFESTS[0]).stat().st_mtime - 3600 * hours_ago
        os.utime(snapshot / MANIFESTS[0], (born, born))
    folders.prune(tmp_path, keep_hours=24)
    assert sorted(made[0].parent.iterdir()) == made[2:]
