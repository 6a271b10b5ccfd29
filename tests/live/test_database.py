import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path

import adbc_driver_postgresql.dbapi as postgresql
import pytest

from tests.harness import free_port

PASSWORD = "s3cret@pass/word"
QUERY = "SELECT ticker AS symbol, day AS date, px AS close FROM eod WHERE day >= {start}"


@pytest.fixture(scope="module")
def postgresql_port():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "password").write_text(PASSWORD)
        if user:
            for path in (folder, folder / "password"):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "cluster", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "reader", "-A", "scram-sha-256", "--pwfile=password", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F -c timezone=Asia/Tokyo"
        run("pg_ctl", "-o", options, "-l", "log", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


class Server:
    def __init__(self, ingester, address, connection):
        self.ingester, self.address, self.connection = ingester, address, connection

    def execute(self, statement):
        with closing(self.connection.cursor()) as cursor:
            cursor.executescript(statement)

    def ingest(self, query=QUERY, address=None):
        settings = f'[[sources]]\ndatabase = "{address or self.address}"\nquery = """{query}"""\n'
        self.ingester.write("volmill.toml", settings)
        return self.ingester.run()


def with_prices(server):
    server.execute(
        "DROP TABLE IF EXISTS eod; CREATE TABLE eod (ticker text, day date, px numeric(20, 9));"
        "INSERT INTO eod VALUES ('0700', '2020-01-02', 100), ('0700', '2020-02-03', 119.38),"
        "('0700', '2020-02-04', 123.456789012), ('0700', '2020-02-05', NULL)"
    )
    return server


@pytest.fixture
def on_postgresql(ingester, postgresql_port, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    address = f"postgresql://reader:${{DB_PASSWORD}}@127.0.0.1:{postgresql_port}/postgres"
    own = address.replace("${DB_PASSWORD}", "s3cret%40pass%2Fword")
    with postgresql.connect(own, autocommit=True) as connection:
        yield with_prices(Server(ingester, address, connection))


@pytest.fixture
def on_sqlite(ingester):
    with closing(sqlite3.connect(ingester.folder / "my prices?.db")) as connection:
        yield with_prices(Server(ingester, "sqlite:///my prices?.db", connection))


@pytest.fixture(params=["on_postgresql", "on_sqlite"])
def server(request):
    return request.getfixturevalue(request.param)


def test_prices_come_exactly_and_later_runs_read_only_the_overlap(ingester, server):
    assert server.ingest(f"{QUERY} -- end of day").errors == []
    assert ingester.prices().rows() == [
        ("0700", date(2020, 1, 2), 100),
        ("0700", date(2020, 2, 3), 119.38),
        ("0700", date(2020, 2, 4), 123.456789012),
    ]
    server.execute("UPDATE eod SET px = 101 WHERE px = 100 OR px IS NULL")
    server.ingest(f"{QUERY} -- end of day")
    assert ingester.prices()["close"].to_list() == [100, 119.38, 123.456789012, 101]


def test_a_symbol_that_is_new_to_the_table_comes_with_its_history(ingester, server):
    server.ingest()
    server.execute("INSERT INTO eod VALUES ('NA', '2019-01-02', 5), ('NA', '2020-02-04', 6)")
    assert server.ingest().prices_added == 2


def test_an_empty_table_is_an_outage(ingester, server):
    server.ingest()
    server.execute("DELETE FROM eod")
    (error,) = server.ingest().errors
    assert (error.exit_status, ingester.prices().height) == (1, 3)


@pytest.mark.parametrize(
    "query", ["SELECT * FROM absent", "DELETE FROM eod RETURNING ticker, day AS date, px AS close"]
)
def test_a_wrong_query_is_not_retried_and_cannot_write(server, waits, query):
    (error,) = server.ingest(query).errors
    assert (error.exit_status, waits) == (2, [])
    assert server.ingest().prices_added == 3


def test_a_query_without_symbols_is_refused(server):
    (error,) = server.ingest("SELECT day AS date, px AS close FROM eod").errors
    assert "symbol" in str(error)


def test_text_among_sqlite_numbers_costs_only_its_own_row(ingester, on_sqlite):
    on_sqlite.execute("UPDATE eod SET px = 'oops' WHERE px IS NULL")
    assert on_sqlite.ingest().rows_rejected == 1
    assert ingester.prices()["close"].to_list() == [100, 119.38, 123.456789012]


def test_a_missing_sqlite_file_is_not_created(ingester, on_sqlite):
    (error,) = on_sqlite.ingest(address="sqlite:///absent.db").errors
    assert "no such file" in str(error)
    assert not (ingester.folder / "absent.db").exists()


def test_an_instant_has_the_date_that_the_server_gives_it(ingester, on_postgresql):
    on_postgresql.ingest(QUERY.replace("day AS", "day::timestamptz AS"))
    assert ingester.prices()["date"][0] == date(2020, 1, 2)


def test_a_wrong_password_is_not_retried_or_shown(on_postgresql, monkeypatch, waits):
    monkeypatch.setenv("DB_PASSWORD", "s3cret-but-wrong")
    (error,) = on_postgresql.ingest().errors
    assert (error.exit_status, waits) == (2, [])
    assert "authentication failed" in str(error)
    assert "s3cret" not in str(error)


def test_a_server_that_is_down_is_an_outage(on_postgresql, waits):
    address = f"postgresql://reader:s3cret@127.0.0.1:{free_port()}/postgres"
    (error,) = on_postgresql.ingest(address=address).errors
    assert (error.exit_status, waits) == (1, [1, 2, 4])
    assert "s3cret" not in str(error)
