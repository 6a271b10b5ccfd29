"""Exports to a real PostgreSQL server on loopback, and to SQLite."""

import shutil
from collections import Counter
from contextlib import closing
from datetime import date
from urllib.parse import quote

import adbc_driver_postgresql.dbapi as postgresql
import adbc_driver_sqlite.dbapi as sqlite
import polars as pl
import pytest

import warehouse.exports.database
from schemas.errors import RunFailedError, VolmillError
from tests.exports.conftest import FIRST, SECOND, SYMBOLS
from tests.exports.test_export_files import PUBLIC
from tests.harness import Mill, free_port, simulated_prices
from tests.live.postgresql import PASSWORD, postgresql_port  # noqa: F401
from warehouse.exports.tables import PublishedTable


class Database:
    def __init__(self, to, connection):
        self.to, self.connection = to, connection

    def __call__(self, statement):
        with closing(self.connection.cursor()) as cursor:
            cursor.execute(statement)
            return cursor.fetchall()

    def dates(self, table="latest", column="as_of"):
        return self(f"SELECT CAST(max({column}) AS TEXT), count(*) FROM {table}")[0]


@pytest.fixture
def on_postgresql(postgresql_port, monkeypatch):  # noqa: F811
    monkeypatch.setenv("RISK_PASSWORD", PASSWORD)
    address = "postgresql://reader:{}@127.0.0.1:" + f"{postgresql_port}/postgres"
    with postgresql.connect(address.format(quote(PASSWORD, safe="")), autocommit=True) as own:
        to = address.format("${RISK_PASSWORD}") + "?options=-csearch_path%3Drisk"
        database = Database(to, own)
        for statement in (
            "DROP SCHEMA IF EXISTS risk CASCADE",
            "CREATE SCHEMA risk",
            "SET search_path = risk",
        ):
            database(statement)
        yield database


@pytest.fixture
def on_sqlite(project):
    with sqlite.connect(str(project.folder / "risk%41.db"), autocommit=True) as own:
        yield Database("sqlite:///risk%41.db", own)


@pytest.fixture(params=["on_postgresql", "on_sqlite"])
def database(request):
    return request.getfixturevalue(request.param)


def test_every_table_arrives_with_its_values(project, database):
    assert project.export(database.to, *PUBLIC)
    for table in PUBLIC:
        count = project.published(table, "*").height
        assert database(f"SELECT count(*) FROM {table}") == [(count,)]
    rows = sorted(database("SELECT symbol, volatility FROM latest"))
    assert rows == project.published("latest")["symbol", "volatility"].rows()
    assert [symbol for symbol, _ in rows] == SYMBOLS
    ((started,),) = database("SELECT started_at FROM runs")
    assert str(started)[:19] == str(project.published("runs", "run_id")["started_at"][0])[:19]
    assert not project.export(database.to, *PUBLIC)


def test_the_next_night_keeps_views_and_adds_missing_columns(project, database):
    project.export(database.to)
    database("CREATE VIEW desk AS SELECT symbol, as_of FROM latest")
    database("ALTER TABLE latest DROP COLUMN status")
    project.next_night()
    assert project.export(database.to)
    assert database.dates("desk") == (str(SECOND), 4)
    assert database("SELECT count(status) FROM latest") == [(4,)]


def test_a_dropped_table_comes_back(project, database):
    project.export(database.to)
    database("DROP TABLE latest")
    assert project.export(database.to)
    assert database.dates() == (str(FIRST), 4)


def test_a_failure_in_the_last_table_leaves_all_as_they_were(project, database):
    project.export(database.to, "latest", "prices")
    database(f"CREATE UNIQUE INDEX one_price ON prices (date) WHERE date = '{SECOND}'")
    project.next_night()
    with pytest.raises(RunFailedError, match=r"(?i)unique"):
        project.export(database.to, "latest", "prices")
    assert database.dates() == (str(FIRST), 4)
    assert database.dates("prices", "date") == (str(FIRST), 399 * 4)
    database("DROP INDEX one_price")
    assert project.export(database.to, "latest", "prices")
    assert database.dates("prices", "date") == (str(SECOND), 400 * 4)


def test_somebody_elses_table_is_left_alone(project, database):
    database("CREATE TABLE prices (note TEXT)")
    database("INSERT INTO prices VALUES ('mine')")
    with pytest.raises(VolmillError, match='"prices" has rows that volmill did not write'):
        project.export(database.to, "prices")
    assert database("SELECT * FROM prices") == [("mine",)]


def test_a_locked_table_does_not_hold_the_night_for_ever(project, database, monkeypatch):
    monkeypatch.setattr(warehouse.exports.database, "SECONDS_TO_WAIT", 1)
    project.export(database.to)
    project.next_night()
    database("BEGIN")
    database("UPDATE latest SET status = 'mine'")
    with pytest.raises(RunFailedError, match="lock"):
        project.export(database.to)
    database("ROLLBACK")


@pytest.mark.parametrize("password", ["Sekr3t", "Sekr3t%zz"])
def test_an_unreachable_server_is_named_without_its_password(project, password):
    with pytest.raises(VolmillError, match=r"The export to postgresql://.*127\.0\.0\.1") as failure:
        project.export(f"postgresql://risk:{password}@127.0.0.1:{free_port()}/risk")
    assert "Sekr3t" not in str(failure.value)


def test_another_project_takes_a_table_only_once_it_is_empty(project, other_project, database):
    to = database.to.replace("sqlite:///", f"sqlite:///{project.folder}/")
    project.export(to)
    with pytest.raises(VolmillError, match="did not write for this project"):
        other_project.export(to)
    assert database.dates() == (str(FIRST), 4)
    database("DELETE FROM latest")
    assert other_project.export(to)
    assert database.dates() == (str(SECOND), 4)


def test_a_moved_project_keeps_its_tables_and_fills_an_emptied_one(project, on_postgresql):
    project.export(on_postgresql.to)
    project.folder = project.folder.rename(project.folder.with_name("moved"))
    assert not project.export(on_postgresql.to)
    on_postgresql("DELETE FROM latest")
    assert project.export(on_postgresql.to)
    assert on_postgresql.dates() == (str(FIRST), 4)


def test_a_password_may_be_spelled_out_with_any_sign(project, on_postgresql):
    assert project.export(on_postgresql.to.replace("${RISK_PASSWORD}", PASSWORD))


def test_a_nul_in_a_text_does_not_stop_the_export(project, on_postgresql, monkeypatch):
    rows = project.published("latest").with_columns(pl.col("symbol") + "\0")
    monkeypatch.setattr(PublishedTable, "frames", lambda *_, **__: [rows])
    project.export(on_postgresql.to)
    assert ("0700\ufffd",) in on_postgresql("SELECT symbol FROM latest")


HISTORIES = {"forecasts": ("as_of", "volatility"), "prices": ("date", "close")}


@pytest.fixture(scope="session")
def corrections(prefect_server, tmp_path_factory):
    """Three states: days over a new year, one more day, and a correction with a removal."""
    folder = tmp_path_factory.mktemp("corrections")
    mill, prices = Mill(folder / "project"), simulated_prices([*SYMBOLS, *map(str, range(300))])
    prices = prices.filter(pl.col("date") <= date(2022, 1, 5))
    day, symbol = pl.col("date"), pl.col("symbol")
    wrong = (day == date(2022, 1, 3)) & (symbol == SYMBOLS[2])
    corrected = prices.with_columns(pl.col("close") * pl.when(wrong).then(1.02).otherwise(1))
    for number, rows in enumerate([prices.filter(day < day.max()), prices, corrected]):
        mill("backfill", mill.write(rows), "--start", "2021-12-29", "--end", rows["date"].max())
        if number == 2:
            mill("remove", SYMBOLS[0], "--start", "2022-01-05")
        shutil.copytree(mill.folder / "data/results", folder / str(number), symlinks=True)
    return folder


def assert_copied(project, database):
    for table, (day, value) in HISTORIES.items():
        expected = project.published(table).select("symbol", pl.col(day).cast(pl.String), value)
        found = database(f"SELECT symbol, CAST({day} AS TEXT), {value} FROM {table}")
        assert Counter(found) == Counter(expected.rows())


def test_only_the_changed_rows_of_a_history_are_sent(project, corrections, database):
    project.show(corrections, 0)
    project.export(database.to, *HISTORIES)
    database("ALTER TABLE forecasts ADD COLUMN seen INTEGER")
    sent = []
    for state in 1, 2:
        database("UPDATE forecasts SET seen = 1")
        project.show(corrections, state)
        assert project.export(database.to, *HISTORIES)
        assert_copied(project, database)
        unseen = "SELECT symbol, CAST(as_of AS TEXT) FROM forecasts WHERE seen IS NULL"
        sent.append(sorted(database(unseen)))
    assert [day for _, day in sent[0]] == ["2022-01-05"] * 304
    assert sent[1] == [(SYMBOLS[2], f"2022-01-0{day}") for day in (3, 4, 5)]


@pytest.mark.parametrize("trouble", ["rows deleted", "snapshot gone", "snapshot damaged"])
def test_a_history_is_sent_whole_where_changes_will_not_do(project, corrections, database, trouble):
    project.show(corrections, 1)
    project.export(database.to, *HISTORIES)
    exported = project.snapshot.resolve()
    project.show(corrections, 2)
    if trouble == "rows deleted":
        database("DELETE FROM forecasts WHERE symbol = '7'")
    elif trouble == "snapshot gone":
        shutil.rmtree(exported)
    else:
        for file in exported.parent.glob("*/forecasts/*.parquet"):
            if not (project.snapshot / "forecasts" / file.name).exists():
                file.write_bytes(bytes(file.stat().st_size))
    assert project.export(database.to, *HISTORIES)
    assert_copied(project, database)
