"""What a released volmill stored opens whole. format-1.tar.xz was written by commit 7c9ae9e."""

import os
import shutil
import subprocess
import sys
import tarfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.formats.write_project import DAYS, PRICES, SETTINGS
from tests.harness import DATA, ROOT, Mill, kill_during, manual_blocks

HISTORY = ["forecasts", "fits", "coefficients", "diagnostics", "superseded_forecasts", "runs"]


@pytest.fixture
def old(mill):
    with tarfile.open(DATA / "format-1.tar.xz") as packed:
        packed.extractall(mill.folder, filter="data")
    return mill


def stored(mill):
    """Every table, straight from its files."""
    folders = (each for each in mill.snapshot.iterdir() if each.is_dir())
    return {each.name: pl.read_parquet(each) for each in folders}


def assert_kept(before, after, tables):
    for name in tables:
        columns = before[name].columns
        lost = before[name].join(after[name], on=columns, how="anti", nulls_equal=True)
        assert lost.is_empty(), name


def backfill_one_day(mill):
    return mill("backfill", "--start", DAYS[250], "--end", DAYS[250])


def test_every_table_reads_before_any_run(old):
    tables = stored(old)
    assert len(tables) == 17
    for name, rows in tables.items():
        assert rows.height, name
        if not name.startswith("_"):
            counted = old("sql", f"SELECT count(*) FROM {name}", "--format", "csv").out
            assert counted.split()[-1] == str(rows.height)
    query = "SELECT count(*) AS n, count(method) AS known FROM forecasts"
    assert old("sql", query, "--format", "csv").out == "n,known\n276,0\n"
    assert "alpha1" in old("summary", "AAA").out
    assert "volmill exclude HALVED" in old("status", status=1).out
    assert "3 of 3 symbols" in old("report").out


def test_a_run_keeps_every_row(old):
    before = stored(old)
    backfill_one_day(old)
    after = stored(old)
    others = ["prices", "rejected_prices", "price_revisions", "price_alerts"]
    assert_kept(before, after, [*HISTORY, *others, "conditional_volatility"])
    assert after["runs"].height == before["runs"].height + 2  # one had published nothing
    assert after["forecasts"].drop_nulls("method")["as_of"].to_list() == [DAYS[250]] * 6


def test_old_and_new_rows_read_together_by_the_manuals_recipes(old, monkeypatch):
    backfill_one_day(old)
    monkeypatch.chdir(old.folder)
    for _, snippet in manual_blocks("python"):
        names = {}
        exec(snippet.replace("AAPL", "AAA"), names)
        assert len(names["latest"]) == 6
        if "history" in names:
            assert list(names["history"]["method"]).count("garch") == 2
            assert len(names["history"]) == 94


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R, with arrow and dplyr")
def test_old_and_new_rows_read_together_in_r(old):
    backfill_one_day(old)
    ((_, recipe),) = manual_blocks("r")
    script = recipe.replace("latest", "forecasts") + "cat(table(is.na(forecasts$method)))"
    done = subprocess.run(["Rscript", "-e", script], cwd=old.folder, capture_output=True, text=True)
    assert done.stdout == "6 276", done.stderr


def test_a_migrated_project_goes_on_as_a_fresh_one(old, tmp_path):
    fresh = Mill(tmp_path / "fresh")
    fresh.configure(SETTINGS)
    shutil.copy(old.folder / "decisions.csv", fresh.folder)
    for project in old, fresh:
        project.write(PRICES, "prices/history.csv")
        project("run")
        project("backfill", "--start", DAYS[255], "--end", DAYS[301], "--recompute")
    for table in ("forecasts", "fits", "coefficients", "backtests", "price_alerts", "prices"):
        assert_frame_equal(old.table(table), fresh.table(table), rel_tol=1e-6)


@pytest.mark.parametrize(
    ("target", "nth"),
    [("warehouse.snapshots.draft.write_table", 3), ("warehouse.snapshots.folders._point_at", 1)],
)
def test_a_killed_migration_leaves_the_old_tables(old, target, nth):
    before, snapshot = stored(old), old.snapshot
    kill_during(old, target, nth, "run")
    assert old.snapshot == snapshot
    assert_kept(before, stored(old), before)
    backfill_one_day(old)
    assert_kept(before, stored(old), HISTORY)


@pytest.mark.parametrize("table", ["forecasts", "coefficients", "runs", "_heads"])
def test_damage_from_before_the_migration_is_refused_and_repaired(old, table):
    keys = stored(old)["coefficients"].select("symbol", "model", "as_of", "term")
    path = max((old.snapshot / table).iterdir(), key=lambda file: file.stat().st_size)
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(100) + content[104:])
    assert path.name in old("run", status=2).err
    assert path.name in old("check", status=1).out
    old("check", "--repair")
    assert old("check").out == "Every stored file is whole.\n"
    assert (old.table("forecasts").height, old.table("latest")["volatility"].count()) == (276, 6)
    assert keys.join(old.table("coefficients"), on=keys.columns, how="anti").is_empty()


def test_a_new_column_or_table_is_one_declaration_and_its_code(mill, tmp_path):
    mill.configure(SETTINGS)
    mill.write(PRICES, "prices/history.csv")
    mill("run", "--as-of", DAYS[300])

    release = shutil.copytree(ROOT / "schemas", tmp_path / "release/schemas").parent
    fits = release / "schemas/tables/fits.py"
    extra = '    extra: pl.Float64 = number("New.", nullable=True)\n    estimate:'
    fits.write_text(fits.read_text().replace("    estimate:", extra) + NEW_TABLE)

    def volmill(*arguments):
        command = [sys.executable, "-c", NEW_CODE, "--dir", mill.folder, *arguments]
        environment = os.environ | {"PYTHONPATH": str(release)}
        return subprocess.check_output(command, cwd=release, env=environment, text=True).split()

    counts = "SELECT count(*), count(extra), (SELECT count(*) FROM doubled) FROM coefficients"
    assert volmill("sql", counts)[-3:] == ["24", "0", "0"]
    volmill("run")
    assert volmill("sql", counts)[-3:] == ["36", "12", "6"]
    assert "Upgrade volmill" in mill("run", status=2).err  # it would drop what it does not know
    volmill("retire", "weekly")
    assert volmill("sql", "SELECT count(*), min(model) FROM superseded_doubled")[-2:] == [
        "3",
        "weekly",
    ]


NEW_TABLE = """

class Doubled(DatedRow):
    "Twice the volatility."

    __table__ = "doubled"
    __key__ = ROW
    __storage__ = Storage(ROW, "year", superseded=True)

    twice: pl.Float64 = number("Twice.")
"""
NEW_CODE = """
import sys
from schemas.tables.fits import Coefficients, Doubled
from schemas.tables.forecasts import Forecasts
from volatility.batches import compute
from volmill.main import main

def extended(*arguments, real=compute.walk_forward):
    tables = real(*arguments)
    tables[Coefficients] = tables[Coefficients].with_columns(extra=1.0)
    tables[Doubled] = tables[Forecasts].with_columns(twice=2 * tables[Forecasts]["volatility"])
    return tables

compute.walk_forward = extended
sys.exit(main(sys.argv[1:]))
"""
