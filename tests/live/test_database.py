import sqlite3
from contextlib import closing
from datetime import date

import adbc_driver_postgresql.dbapi as postgresql
import pytest

from tests.harness import free_port
from tests.live.postgresql import PASSWORD, postgresql_port

__all__ = ["postgresql_port"]
pytestmark = pytest.mark.usefixtures("long_enough")

QUERY = "SELECT ticker AS symbol, day AS date, px AS close FROM eod WHERE day >= {start}"


class Server:
    def __init__(self, ingester, address, connection):
        self.ingester, self.address, self.connection = ingester, address, connection

    def execute(self, statement):
        with closing(self.connection.cursor()) as cursor:
            cursor.executescript(statement)

    def ingest(self, query=QUERY, address=None, **options):
        settings = f'[[sources]]\ndatabase = "{address or self.address}"\nquery = """{query}"""\n'
        self.ingester.write("volmill.toml", settings)
        return self.ingester.run(**options)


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


def test_a_login_may_be_written_without_encoding(on_postgresql):
    on_postgresql.execute("""CREATE ROLE "me@corp" LOGIN SUPERUSER PASSWORD 'a/b@c'""")
    address = on_postgresql.address.replace("reader:${DB_PASSWORD}", "me@corp:a/b@c")
    assert on_postgresql.ingest(address=address).prices_added == 3


@pytest.mark.parametrize("kind", ["money", "cash", "real"])
def test_money_and_single_precision_come_as_written(ingester, on_postgresql, kind):
    on_postgresql.execute("DROP DOMAIN IF EXISTS cash; CREATE DOMAIN cash AS money")
    on_postgresql.ingest(QUERY.replace("px AS", f"px::{kind} AS"))
    assert ingester.prices()["close"].to_list()[:2] == [100, 119.38]


def test_a_zone_that_only_postgresql_knows_dates_an_instant(ingester, on_postgresql):
    # In POSIX's notation, UTC+3 is three hours behind UTC.
    address = f"{on_postgresql.address}?options=-c%20timezone%3DUTC%2B3"
    query = "SELECT 'A' AS symbol, timestamptz '2020-01-03 02:59Z' AS date, 5 AS close"
    assert on_postgresql.ingest(query, address).errors == []
    assert ingester.prices()["date"].to_list() == [date(2020, 1, 2)]


def test_unused_columns_may_be_of_any_type(on_postgresql):
    unused = (
        "interval '1 mon' AS lag, timestamp 'infinity' AS valid_to, ARRAY[1] AS flags, "
        "timestamptz '-infinity' AS valid_from, point(1, 2) AS spot, '{}'::jsonb AS extra, "
        "timetz '16:00+02' AS fixed_at, gen_random_uuid() AS batch, NULL AS nothing"
    )
    result = on_postgresql.ingest(QUERY.replace(" FROM", f", {unused} FROM"))
    assert (result.errors, result.prices_added) == ([], 3)


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
def test_an_infinite_date_costs_only_its_row(ingester, on_postgresql, kind):
    on_postgresql.execute("UPDATE eod SET day = 'infinity', px = 7 WHERE px IS NULL")
    result = on_postgresql.ingest(QUERY.replace("day AS", f"day::{kind} AS"))
    assert (result.errors, result.prices_added) == ([], 3)
    assert ingester.table("rejected_prices")["reason"].to_list() == ["bad_date"]


def test_a_name_may_repeat_unless_the_prices_depend_on_it(server):
    (error,) = server.ingest(QUERY.replace(" FROM", ", px * 2 AS close FROM")).errors
    assert "repeats a column name (close)" in str(error)
    result = server.ingest(QUERY.replace(" FROM", ", ticker AS symbol, 1 AS id, 2 AS id FROM"))
    assert (result.errors, result.prices_added) == ([], 3)


@pytest.mark.parametrize(
    "condition",
    [
        "day BETWEEN {start} AND {end}",
        "day >= '{start}' AND day <= '{end}'",
        "{end} >= day",
        "day <= {end} -- the vendor's day\n AND day >= {start}",
        "day <= '{end} 23:59:59'",
        "date(day) <= {end}",
    ],
)
def test_the_last_day_of_timestamps_is_included(ingester, server, condition):
    server.execute(
        "DROP TABLE eod; CREATE TABLE eod (day timestamp, px float8); INSERT INTO eod VALUES "
        "('2020-01-02 16:00:00', 5), ('2020-01-03 16:00:00', 6), ('2020-01-04 00:00:00', 7)"
    )
    query = f"SELECT 'A' AS symbol, day AS date, px AS close FROM eod WHERE {condition}"
    assert server.ingest(query, as_of=date(2020, 1, 3)).errors == []
    assert ingester.prices()["close"].to_list() == [5, 6]


@pytest.mark.parametrize(
    "condition",
    [
        "day >= {start} - 7 AND day < {end} + 1",
        "day > {start} - interval '1 day' AND day <= {end} + 0",
        "to_char(day, 'YYYYMMDD') <= to_char({end}, 'YYYYMMDD')",
        "day::text >= '{start}' AND day BETWEEN DATE '{start}' AND {end}::date",
    ],
)
def test_start_and_end_are_dates(on_postgresql, condition):
    result = on_postgresql.ingest(
        QUERY.replace("day >= {start}", condition), as_of=date(2020, 2, 3)
    )
    assert (result.errors, result.prices_added) == ([], 2)


def test_money_that_was_stored_in_cents_is_rebased(ingester, on_postgresql):
    on_postgresql.execute(
        "DROP TABLE eod; CREATE TABLE eod AS SELECT 'A' AS ticker, date '2020-01-01' + n AS day, "
        "10000 + 37 * (n % 7) AS px FROM generate_series(0, 40) AS n"
    )
    on_postgresql.ingest()
    on_postgresql.execute("ALTER TABLE eod ALTER px TYPE money USING px / 100.0")
    assert on_postgresql.ingest().symbols_rebased == 1
    assert ingester.prices()["close"].to_list()[:2] == pytest.approx([100, 100.37])
