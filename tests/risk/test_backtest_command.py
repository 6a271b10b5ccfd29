import re
import shlex
import subprocess
import sys

import polars as pl
import pytest

from reports.text.backtests import format_overview, format_symbols
from schemas.tables.backtests import BacktestTallies
from tests.harness import Mill, simulated_prices
from volatility.backtests import update_backtests

SETTINGS = """
[[models]]
name = "garch"
min_observations = 100

[[models]]
name = "ewma"
variance = "ewma"
min_observations = 100

[[models]]
name = "points"
returns = "difference"
symbols = ["AAA"]
"""


def backtests(*forecasts):
    ordered = pl.concat(forecasts).sort("symbol", "model", "as_of")
    return update_backtests(ordered, BacktestTallies.no_rows())[0]


def test_verdicts_follow_the_p_values(simulate):
    tests = backtests(simulate(1, 600, true_scale=2).with_columns(symbol=pl.lit("A\x1b[2J")))
    whole, recent = format_symbols(tests)
    assert whole.startswith(r"A\x1b[2J, garch, whole history: 600 forecasts made from 2001-01-01")
    assert "last 250 sessions: 250 forecasts" in recent
    verdicts = [line.split()[-1] for line in whole.splitlines() if line.startswith("VaR 99%")]
    assert verdicts == ["fails", "passes", "fails", "red"]


def test_the_overview_pools_breaches(simulate):
    forecasts = simulate(4, 100, true_scale=0.01)
    crash = (pl.col("symbol") == "S0002") & pl.int_range(pl.len()).over("symbol").is_between(1, 12)
    crashed = pl.when(crash).then(-50.0).otherwise("daily_return")
    section, _ = format_overview(backtests(forecasts.with_columns(daily_return=crashed)))
    assert "VaR 99% Kupiec 3.00% 1.00% 4 1 25.0%" in " ".join(section.split())
    assert "3 green, 0 yellow, 1 red" in section


@pytest.fixture(scope="module")
def story(prefect_server, tmp_path_factory):
    """A first run, the advice that follows it, and the backfill that it advises."""
    mill = Mill(tmp_path_factory.mktemp("backtest") / "my project")
    mill.configure(SETTINGS)
    young = simulated_prices(["-NEW"], days=520).tail(40)
    mill("run", mill.write(pl.concat([simulated_prices(days=520), young])))
    advice = mill("backtest").out
    [command] = [line for line in advice.splitlines() if line.startswith("  volmill backfill")]
    mill(*shlex.split(command)[1:])
    return mill, advice


def test_the_advised_backfill_gives_enough_history(story):
    mill, advice = story
    assert advice.startswith("No forecast has been scored yet.")
    out = mill("backtest").out
    assert "volmill backfill" not in out
    assert "Fewer than 250 forecasts could be scored for -NEW:" in out
    scored = mill.sql("SELECT DISTINCT n_obs FROM backtests WHERE symbol <> '-NEW' ORDER BY 1")
    assert scored["n_obs"].to_list() == [230, 246, 250]  # 21, 5 and 1 sessions ahead


def test_a_symbol_shows_its_own_breaches_and_ranks_only_like_models(story):
    mill, _ = story
    out = mill("backtest", "AAA").out
    breaches = mill.sql("""
        SELECT count(*) FILTER (-outcome > value_at_risk_95) FROM (
            SELECT *, lead(daily_return) OVER (ORDER BY as_of) AS outcome
            FROM forecasts WHERE symbol = 'AAA' AND model = 'garch')
    """).item()
    garch = out[out.index("AAA, garch, whole history") :]
    assert garch.splitlines()[3].split()[:5] == ["VaR", "95%", "Kupiec", str(breaches), "12.5"]
    assert "BBB" not in out
    ranking = out[out.index("Ranking by QLIKE") :].splitlines()[3:]
    assert [line.split()[:2] for line in ranking[:2]] == [["1", "garch"], ["2", "ewma"]]
    assert ranking[2].startswith("Next session: ")


def test_a_date_range_limits_the_tests_and_the_comparison(story):
    mill, _ = story
    out = mill("backtest", "AAA", "BBB", "--start", "2022-03-01", "--end", "2022-06-30").out
    extent = "made from 2022-03-01 to 2022-06-30"  # 88 weekdays
    assert f"AAA, garch, chosen dates: 88 forecasts {extent}" in out
    for subject in "88 forecasts of AAA", "88 forecasts of BBB", "176 forecasts of 2 symbols":
        assert f"on the same {subject}, {extent}" in out
    qlike = mill.sql("""
        SELECT avg(ln(h) + s / h) FROM (
            SELECT as_of, volatility_21d ** 2 / 21 AS h,
                avg(daily_return ** 2) OVER (
                    ORDER BY as_of ROWS BETWEEN 1 FOLLOWING AND 21 FOLLOWING) AS s
            FROM forecasts WHERE symbol = 'AAA' AND model = 'garch')
        WHERE as_of BETWEEN '2022-03-01' AND '2022-06-30'
    """).item()
    assert re.search(rf"Mean QLIKE {qlike:.4f}, against EWMA's \S+ over 21 sessions", out)
    assert "whole history" not in out
    assert "volmill backfill" not in out


def test_dates_without_forecasts_name_their_backfill(story):
    mill, _ = story
    out = mill("backtest", "AAA", "--start", "2021-09-01", "--end", "2021-09-30").out
    assert out.startswith("No forecast of these dates can be scored.")
    assert "volmill backfill --start 2021-09-01 --end 2021-09-30" in out
    backwards = mill("backtest", "--start", "2022-02-01", "--end", "2022-01-01", status=2)
    assert "--start 2022-02-01 is after --end 2022-01-01" in backwards.err


def test_an_unknown_symbol_is_refused(story):
    mill, _ = story
    assert 'Did you mean "AAA"?' in mill("backtest", "AAAA", status=2).err


def test_the_command_imports_nothing_heavy():
    code = "import sys, volmill.commands.backtest; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"prefect", "numba", "pandera", "arch", "scipy"}.intersection(modules)
