"""A damaged file is repaired, or refused by name. Nothing that is whole is lost."""

import shutil
import struct
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.harness import Mill, simulated_prices

PRICES = simulated_prices(days=290)
DAYS = PRICES["date"].unique().sort()
DERIVED = ["latest", "forecasts", "fits", "coefficients", "diagnostics", "backtests", "prices"]
DERIVED += ["conditional_volatility", "price_alerts"]


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def empty(path):
    path.write_bytes(b"")


def delete(path):
    path.unlink()


def garble(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(100) + content[104:])


@pytest.fixture
def filled(mill):
    mill.write(PRICES, "prices/history.csv")
    mill("backfill", "--start", DAYS[245], "--end", DAYS[-1])  # over a year's end
    mill("run")  # which publishes nothing
    mill.tables = {name: mill.table(name) for name in DERIVED}
    return mill


def assert_whole(mill, tables):
    assert mill("check").out == "Every stored file is whole.\n"
    for name, table in tables.items():
        assert_frame_equal(mill.table(name), table, rel_tol=1e-9)


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("format.json", cut),
        ("prices.duckdb", cut),
        ("prices.duckdb", empty),
        ("unpublished_runs/*", empty),
        ("results/current/manifest.json", cut),
        ("results/current/results.duckdb", cut),
        ("results/current/forecasts/*", delete),
        ("results/current/fits/*", garble),
        ("results/current/coefficients/*", empty),
        ("results/current/conditional_volatility/*", cut),
        ("results/current/backtests/*", delete),
        ("results/current/prices/*", cut),
        ("results/current/latest/*", garble),
        ("results/current/_heads/*", cut),
        ("results/current/_coverage/*", delete),
    ],
)
def test_check_names_the_file_and_repair_makes_its_rows_again(filled, pattern, harm):
    path = next((filled.folder / "data").glob(pattern))
    harm(path)
    assert path.name in filled("check", status=1).out
    shutil.rmtree(filled.folder / "prices")  # the sources may no longer have it all
    assert path.name in filled("check", "--repair").out
    assert_whole(filled, filled.tables)
    assert filled.table("superseded_forecasts").is_empty()


@pytest.mark.parametrize("harm", [cut, delete, garble])
@pytest.mark.parametrize("command", [["status"], ["run"], ["sql", "FROM latest"]])
def test_a_damaged_table_is_refused_with_its_remedy(filled, harm, command):
    harm(path := next((filled.snapshot / "latest").iterdir()))
    said = filled(*command, status=2).err
    assert path.name in said
    assert "volmill check --repair" in said


@pytest.mark.parametrize(
    ("name", "harm"),
    [("format.json", empty), ("results/current/manifest.json", delete), ("prices.duckdb", delete)],
)
def test_a_run_makes_up_for_what_is_kept_twice(filled, name, harm):
    harm(filled.folder / "data" / name)
    filled.write(PRICES.filter(pl.col("date") > DAYS[280]), "prices/history.csv")
    assert "AAA" in filled("sql", "FROM latest").out
    filled("run")
    assert_whole(filled, filled.tables)


def test_a_rebuilt_store_keeps_the_calendars(mill):
    source = '[[sources]]\npath = "prices"\ncalendar = "{}"'
    mill.configure(source.format("XNYS"))
    mill.write(PRICES.filter(pl.col("date") <= date(2022, 1, 14)), "prices/history.csv")
    mill("run")
    delete(mill.folder / "data/prices.duckdb")
    mill("check", "--repair")
    assert set(mill.table("latest")["target_date"]) == {date(2022, 1, 18)}
    mill.configure(source.format("XLON"))
    mill("run")
    assert set(mill.table("latest")["target_date"]) == {date(2022, 1, 17)}


def test_a_file_that_an_older_snapshot_shares_is_put_back(filled):
    filled("delist", "BBB")
    filled("undo")
    delete(next((filled.snapshot / "forecasts").iterdir()))
    filled("run")
    assert_whole(filled, filled.tables)


def test_without_any_manifest_nothing_is_deleted(filled):
    filled("backfill", "--start", DAYS[240], "--end", DAYS[244])
    snapshot = filled.snapshot
    for path in snapshot.glob("manifest*.json"):
        empty(path)
    files = sorted(path.name for path in snapshot.rglob("*"))
    assert "manifest.json" in filled("run", status=2).err
    assert "the snapshot before it has taken over" in filled("check", "--repair").out
    (kept,) = (filled.folder / "data/damaged").iterdir()
    assert sorted(path.name for path in kept.rglob("*")) == files
    assert_whole(filled, filled.tables)


def test_an_archive_that_lost_the_link_runs(filled, tmp_path):
    shutil.unpack_archive(shutil.make_archive(tmp_path / "a", "zip", filled.folder), tmp_path / "b")
    copy = Mill(tmp_path / "b")
    copy("run")
    assert_whole(copy, filled.tables)


def test_an_altered_figure_does_not_get_a_new_checksum(filled):
    path = max((filled.snapshot / "forecasts").iterdir(), key=lambda path: path.stat().st_size)
    figure = struct.pack("d", pl.read_parquet(path)["volatility"][3])
    path.write_bytes(path.read_bytes().replace(figure, struct.pack("d", 9.0), 1))
    assert 9.0 in pl.read_parquet(path)["volatility"]
    assert f"{path.name} has been altered" in filled("remove", "BBB", status=2).err
