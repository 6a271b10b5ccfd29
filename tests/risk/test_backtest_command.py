import shlex
import subprocess
import sys

import polars as pl
import pytest

from reports.text.backtests import format_overview, format_ranking, format_symbols, rank_models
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


def misjudged(forecasts, name, factor):
    return forecasts.with_columns(pl.col("volatility") * factor, model=pl.lit(name))


def test_models_are_ranked_on_the_same_sessions(simulate):
    right = simulate(6, 600, model="right")
    early = pl.int_range(pl.len()).over("symbol") < 300
    # A calm spell that only the worse model was scored on gives it the lower mean loss.
    calm = pl.when(early).then(0.01).otherwise(1.0)
    wrong = misjudged(right, "wrong", 2).with_columns(pl.col("volatility", "daily_return") * calm)
    stopped = (pl.col("symbol") == "S0000") & ~early
    tests = backtests(right.filter(~early), wrong.filter(~stopped))
    whole = dict(tests.filter(test="diebold_mariano", symbol="S0001")["model", "qlike"].rows())
    assert whole["wrong"] < whole["right"]

    ranking = rank_models(tests, ["wrong", "right"])
    assert ranking.select("model", "symbols", "forecasts", "mean_rank", "best_on").rows() == [
        ("right", 5, 1250, 1.0, 5),
        ("wrong", 5, 1250, 2.0, 0),
    ]
    assert "1 left out" in format_ranking(tests, ["wrong", "right"])
    assert format_ranking(tests, ["right", "absent"]).startswith("Not ranked")
    brief = simulate(6, 29, model="right")
    assert rank_models(
        backtests(brief, misjudged(brief, "wrong", 2)), ["right", "wrong"]
    ).is_empty()


def test_the_whole_history_decides_where_it_is_shared_and_equal_models_tie(simulate):
    right = simulate(3, 600, model="right")
    tests = backtests(right, misjudged(right, "twin", 1 + 1e-14), misjudged(right, "wrong", 2))
    ranking = rank_models(tests, ["right", "twin", "wrong"])
    assert ranking["mean_rank"].to_list() == [1.5, 1.5, 3]
    assert ranking["forecasts"].to_list() == [1800] * 3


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
    scored = mill.sql("SELECT DISTINCT n_obs FROM backtests WHERE symbol <> '-NEW'")
    assert scored["n_obs"].to_list() == [250]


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
    assert [line.split()[:2] for line in ranking] == [["1", "garch"], ["2", "ewma"]]


def test_an_unknown_symbol_is_refused(story):
    mill, _ = story
    assert 'Did you mean "AAA"?' in mill("backtest", "AAAA", status=2).err


def test_the_command_imports_nothing_heavy():
    code = "import sys, volmill.commands.backtest; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"prefect", "numba", "pandera"}.intersection(modules)
