"""Settings, init and the commands that read."""

import io
import json
import re
import subprocess
import sys
import tomllib

import polars as pl
import pyarrow.parquet as pq
import pytest

from schemas.settings.top_level import Settings
from tests.harness import Mill, simulated_prices

ODD_SYMBOLS = ["0700", "=1+1", "BTC/USDT", "NA", "it's", "x\x1b[31m"]


@pytest.fixture(scope="module")
def published(prefect_server, tmp_path_factory):
    mill = Mill(tmp_path_factory.mktemp("odd") / "it's [a] folder=1")
    mill("run", mill.write(simulated_prices(ODD_SYMBOLS, days=300)))
    return mill


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('timezon = "UTC"', 'timezon: unknown key. Did you mean "timezone"?'),
        ("[[models]]\nwindw = 5", 'models #1 windw: unknown key. Did you mean "window"?'),
        ('[[models]]\nvariance = "gjrr"', 'Did you mean "gjr"?'),
        ("[[models]]\nwindow = -1", "models #1 window: Input should be greater than or equal to 0"),
        ('timezone = "Europe/Londn"', 'Did you mean "Europe/London"?'),
        ("[models]\nwindow = 500", "write [[models]]"),
        ('[[models]]\nsymbols = "AAPL"', "write a list"),
        ("[[models]]\n[[models]]", '2 models are named "garch"'),
        ('[[models]]\ntimezone = "UTC"', "Move it above"),
        ("window = ", "cannot be read as TOML"),
    ],
)
def test_a_bad_setting_names_the_key_and_the_fix(tmp_path, settings, message):
    mill = Mill(tmp_path)
    mill.configure(settings)
    assert message in mill("run", status=2).err
    assert not (tmp_path / "data/prices.duckdb").exists()


def test_init_writes_settings_that_are_valid_and_never_overwrites(tmp_path):
    mill = Mill(tmp_path)
    mill("init")
    text = (tmp_path / "volmill.toml").read_text()
    assert Settings.model_validate(tomllib.loads(text)).models == Settings().models
    uncommented = re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", text)
    assert len(Settings.model_validate(tomllib.loads(uncommented)).models) == 2
    assert "exists already" in mill("init", status=2).err


def test_symbols_stay_text_in_every_format(published):
    query = "SELECT symbol FROM latest ORDER BY 1"
    assert [
        row["symbol"] for row in json.loads(published("sql", query, "--format", "json").out)
    ] == ODD_SYMBOLS
    as_csv = pl.read_csv(
        io.StringIO(published("sql", query, "--format", "csv").out), infer_schema=False
    )
    assert as_csv["symbol"].to_list() == ["0700", "'=1+1", *ODD_SYMBOLS[2:]]
    assert "\x1b" not in published("sql", query).out
    for symbol in ODD_SYMBOLS:
        assert "\x1b" not in published("summary", symbol).out


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT sum(x) AS s, 1.5 AS d FROM range(4) t(x)", "s,d\n6,1.5\n"),
        ("SELECT [1, 2] AS l, INTERVAL 2 DAY AS i", 'l,i\n"[1, 2]",2 days\n'),
        ("SELECT 1 AS a, 2 AS a", "a,a_1\n1,2\n"),
        ("SELECT 1 AS x UNION ALL SELECT 1", "x\n1\n1\n"),
        ("SELECT symbol FROM latest WHERE false", "symbol\n"),
        ("SELECT 0.1::DOUBLE + 0.2 AS exact", "exact\n0.30000000000000004\n"),
    ],
)
def test_sql_prints_any_result(published, query, expected):
    assert published("sql", query, "--format", "csv").out == expected
    assert (
        len(json.loads(published("sql", query, "--format", "json").out)) == expected.count("\n") - 1
    )
    assert published("sql", query).out.count("\n") == expected.count("\n") + 1


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT x % 700 AS g, count(*) FROM range(500000) t(x) GROUP BY ALL", 700),
        ("SELECT DISTINCT x % 9000 FROM range(500000) t(x)", 9000),
        (" UNION ALL ".join(["FROM range(3)"] * 5), 15),
        ("FROM range(10000)", 10000),
    ],
)
def test_every_format_gives_every_row(published, query, rows):
    table = published("sql", query)
    assert (len(table.out.splitlines()), table.err) == (rows + 2, "")
    assert len(published("sql", query, "--format", "csv").out.splitlines()) == rows + 1
    assert len(json.loads(published("sql", query, "--format", "json").out)) == rows


def test_a_long_table_keeps_its_order_and_says_that_it_was_cut(published):
    table = published("sql", "FROM range(30000) t(x) ORDER BY x DESC")
    assert list(map(int, table.out.splitlines()[2:])) == list(range(29999, 19999, -1))
    assert "Cut at 10,000 rows" in table.err


def test_reading_commands_explain_their_errors(published, tmp_path):
    assert "SHOW TABLES" in published("sql", "FROM lastest", status=2).err
    assert (
        "late failure"
        in published(
            "sql",
            "SELECT if(x < 900000, x, error('late failure')) FROM range(1e6::INT) t(x)",
            "--format",
            "csv",
            status=2,
        ).err
    )
    assert 'Did you mean "NA"' in published("summary", "na", status=2).err
    assert "It has: garch" in published("summary", "NA", "--model", "x", status=2).err
    assert "no results yet" in Mill(tmp_path)("status", status=2).err


@pytest.mark.parametrize(
    "command", [["sql", "FROM latest"], ["summary", "NA"], ["status"], ["backtest"]]
)
def test_reading_commands_leave_the_heavy_libraries_alone(published, command):
    script = (
        "import sys; from volmill.main import main; main(sys.argv[1:]);"
        "print({'prefect', 'numba', 'scipy', 'pandera', 'arch'} & set(sys.modules))"
    )
    arguments = [sys.executable, "-c", script, "--dir", published.folder, *command]
    assert subprocess.check_output(arguments, text=True).endswith("set()\n")


def test_parquet_files_describe_their_columns(published):
    for table in ("latest", "prices", "conditional_volatility", "superseded_forecasts"):
        file = next((published.snapshot / table).glob("*.parquet"))
        described = json.loads(pq.read_metadata(file).metadata[b"volmill.columns"])
        assert list(described) == pq.read_schema(file).names
        assert all(described.values())
