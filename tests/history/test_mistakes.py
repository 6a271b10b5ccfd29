"""`undo`, `remove`, `rename` and `delist`, and what the audit tables keep."""

import getpass
import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from schemas.settings.project import Project
from tests.harness import ROOT, Mill, simulated_prices
from volatility import fingerprints

PRICES = simulated_prices(["AAA", "BBB"], days=320).with_columns(pl.col("close").round(4))
DAYS = PRICES["date"].unique().sort()
RESULTS = ["forecasts", "fits", "coefficients", "diagnostics", "conditional_volatility"]


def through(day, prices=PRICES):
    return prices.filter(pl.col("date") <= DAYS[day])


def corrected(day, prices=PRICES):
    factor = pl.when(symbol="AAA", date=DAYS[day]).then(1.03).otherwise(1)
    return prices.with_columns(pl.col("close") * factor)


def night(mill, prices, *arguments, status=0):
    mill.write(prices, "prices/history.csv")
    return mill("run", *arguments, status=status)


def cookbook(mill, opening):
    page = (ROOT / "docs/sql.md").read_text()
    return mill.sql(re.search(rf"{opening}.*?```sql\n(.*?)```", page, re.DOTALL)[1])


@pytest.fixture
def filled(mill, monkeypatch):
    monkeypatch.setattr(Project, "today", lambda _: DAYS[319])
    mill.write(PRICES, "prices/history.csv")
    mill("backfill", "--start", DAYS[310], "--end", DAYS[319])
    return mill


def test_ten_nights_are_taken_back_one_by_one(mill):
    mornings = []
    for day in range(300, 311):
        night(mill, through(day))
        mornings.append({name: mill.table(name) for name in (*RESULTS, "latest", "prices")})
    for day in range(309, 299, -1):
        said = mill("undo").out
        assert f"as of {DAYS[day + 1]}: 2 prices taken out, 0 put back" in said
        for name, table in mornings[day - 300].items():
            assert_frame_equal(mill.table(name), table, rel_tol=1e-9)
    assert mill.table("superseded_forecasts").height == 20
    mill("run")
    assert mill.table("prices").height == 2 * 301
    mill("run", "--reread")
    assert mill.table("forecasts").height == 22


def test_a_run_that_only_lists_undone_rows_is_not_one_to_undo(mill):
    for day in (300, 301, 302):
        night(mill, through(day))
    mill("undo")
    mill("run")
    assert mill.table("rejected_prices")["reason"].to_list() == ["undone"] * 2
    assert f"as of {DAYS[301]}: 2 prices taken out" in mill("undo").out
    mill.write(through(0).with_columns(close=-1.0, symbol=pl.lit("BAD")), "prices/bad.csv")
    mill("run", status=None)
    assert "0 prices taken out" in mill("undo").out


@pytest.mark.parametrize("restored", [False, True])
def test_the_first_run_after_losing_the_store_can_be_undone(mill, restored):
    store = mill.folder / "data/prices.duckdb"
    night(mill, through(299))
    backup = store.read_bytes()
    night(mill, through(300))
    store.write_bytes(backup) if restored else store.unlink()
    night(mill, through(301))
    mill("undo")
    assert mill.table("latest")["as_of"].to_list() == [DAYS[299 if restored else 300]] * 2


def test_a_dropped_rename_gives_the_old_name_its_forecasts_back(filled):
    before = filled.table("forecasts")
    filled("rename", "AAA", "NEW")
    filled("run")
    (filled.folder / "decisions.csv").unlink()
    filled("run")
    assert_frame_equal(filled.table("forecasts"), before, rel_tol=1e-9)


def test_a_ticker_that_passes_to_another_firm_can_be_removed_after_its_rename(mill):
    mine = PRICES.filter(symbol="AAA")
    early = pl.col("date") <= DAYS[300]
    renamed = mine.with_columns(symbol=pl.when(early).then("symbol").otherwise(pl.lit("NEW")))
    night(mill, renamed)
    mill("rename", "AAA", "NEW")
    other = PRICES.filter(pl.col("date") > DAYS[305], symbol="BBB")
    mill.write(other.with_columns(symbol=pl.lit("AAA")), "prices/other.csv")
    assert "volmill remove" in mill("run", status=2).err
    assert mill.table("prices")["close"].equals(mine["close"])
    assert "Removed 14 prices of AAA" in mill("remove", "AAA", "--start", DAYS[301]).out
    assert "Nothing new" in mill("run").err


def test_a_command_after_a_new_method_leaves_the_history_to_a_backfill(filled, monkeypatch):
    monkeypatch.setattr(fingerprints, "METHOD_VERSION", fingerprints.METHOD_VERSION + 1)
    filled("delist", "BBB")
    assert "behind 18 published forecasts" in filled("status", status=1).out


def test_undo_stops_at_an_empty_project(mill):
    night(mill, PRICES)
    assert "Latest: no rows" in mill("undo").out
    assert [mill.table(name).height for name in (*RESULTS, "prices")] == [0] * 6
    assert "No run is left" in mill("undo", status=2).err


def test_undo_takes_back_a_wrong_date(mill):
    night(mill, PRICES)
    mill("run", "--as-of", "2024-01-02", status=1)
    assert set(mill.table("latest")["status"]) == {"stale"}
    assert "as of 2024-01-02" in mill("undo").out
    assert set(mill.table("latest")["status"]) == {"ok"}


@pytest.mark.parametrize(
    "command",
    [["remove", "AAA"], ["rename", "AAA", "NEW"], ["delist", "AAA"], ["retire", "garch"]],
)
def test_undo_takes_back_a_command(filled, command):
    before = {name: filled.table(name) for name in (*RESULTS, "latest", "backtests")}
    filled(*command)
    assert not filled.table("latest").equals(before["latest"])
    assert f"Took back the {command[0]} run" in filled("undo").out
    filled("run")
    for name, table in before.items():
        assert_frame_equal(filled.table(name), table, rel_tol=1e-9)


def test_a_removal_is_signed_and_ends_with_its_line(filled):
    said = filled("remove", "AAA", "--start", DAYS[318]).out
    assert f"Removed 2 prices of AAA from {DAYS[318]}" in said
    assert filled.table("latest")["as_of"].to_list() == [DAYS[317], DAYS[319]]
    line = pl.read_csv(filled.folder / "decisions.csv").row(0, named=True)
    assert line["decided_by"] == getpass.getuser()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", line["decided_at"])
    (filled.folder / "decisions.csv").unlink()
    filled("run")
    assert filled.table("forecasts").height == 20


def test_a_rename_joins_history_results_and_decisions(mill, tmp_path):
    old = through(314).filter(symbol="AAA")
    new = PRICES.filter(pl.col("date") > DAYS[314], symbol="AAA").with_columns(symbol=pl.lit("NEW"))
    night(mill, through(310, old))
    mill("exclude", "AAA", DAYS[305])
    for day in (314, 316, 319):
        night(mill, through(day, pl.concat([old, new])), status=None)
    assert "Joined 315 prices of AAA to NEW" in mill("rename", "AAA", "NEW").out

    fresh = Mill(tmp_path / "fresh")
    (fresh.folder / "decisions.csv").write_text(f"symbol,date,decision\nNEW,{DAYS[305]},exclude")
    whole = PRICES.filter(symbol="AAA").with_columns(symbol=pl.lit("NEW"))
    fresh("backfill", fresh.write(whole), "--start", DAYS[310], "--end", DAYS[319])
    for name in RESULTS:
        assert_frame_equal(mill.table(name), fresh.table(name), rel_tol=1e-6)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["remove", "aaa"], 'Did you mean "AAA"'),
        (["remove", "AAA", "--start", DAYS[9], "--end", DAYS[8]], "after the end"),
        (["rename", "AAA", "AAA"], "circle"),
        (["rename", "AAA", "BBB"], "are different series"),
    ],
)
def test_a_senseless_decision_is_refused_and_not_recorded(filled, command, message):
    before = filled.table("prices")
    assert message in filled(*command, status=2).err
    assert "Nothing new" in filled("run").err
    assert filled.table("prices").equals(before)


def test_a_delisted_symbol_fails_no_night_and_needs_no_attention(filled, monkeypatch):
    filled("remove", "BBB", "--start", DAYS[319])
    assert "1 of 2 active" in filled("run", "--as-of", DAYS[319], status=1).err
    assert "BBB is delisted" in filled("delist", "BBB").out
    filled("run", "--as-of", DAYS[319])
    assert filled.table("latest")["status", "reason"].rows() == [
        ("ok", None),
        ("stale", "delisted"),
    ]
    assert "Nothing needs attention" in filled("status").out


def test_retiring_a_model_keeps_every_row(filled):
    before = {name: filled.table(name) for name in RESULTS[:4]}
    filled("retire", "garch")
    for name, table in before.items():
        assert filled.table(f"superseded_{name}").drop("superseded_by").equals(table)


def test_a_changed_model_stops_only_itself(mill):
    models = '[[sources]]\npath = "prices"\n[[models]]\n[[models]]\nname = "short"\nwindow = {}'
    mill.configure(models.format(260))
    night(mill, through(300))
    mill.configure(models.format(270))
    assert "window from 260 to 270" in night(mill, through(301), status=2).err
    latest = mill.table("latest").filter(symbol="AAA")
    assert latest["model", "as_of", "status"].rows() == [
        ("garch", DAYS[301], "ok"),
        ("short", DAYS[300], "stale"),
    ]


def test_rebasing_outdates_only_a_model_in_price_units(filled):
    filled.configure(
        '[[sources]]\npath = "prices"\n[[models]]\n[[models]]\n'
        'name = "points"\nreturns = "difference"'
    )
    filled("backfill", "--start", DAYS[310], "--end", DAYS[319])
    before = filled.table("latest")["volatility"]
    night(filled, PRICES.with_columns(pl.col("close") * 0.37))
    ratios = filled.table("latest")["volatility"] / before
    assert ratios.to_list() == pytest.approx([1, 0.37, 1, 0.37])
    assert "behind 18 published forecasts" in filled("status", status=1).out


def test_a_new_method_shows_as_rows_to_restate(filled, monkeypatch):
    before = filled.sql("SELECT * EXCLUDE (fingerprint) FROM forecasts ORDER BY ALL")
    monkeypatch.setattr(fingerprints, "METHOD_VERSION", fingerprints.METHOD_VERSION + 1)
    filled("run")
    said = filled("status", status=1).out
    assert "behind 18 published forecasts" in said
    filled(*re.search(r"volmill (backfill .*)", said)[1].split())
    assert "Nothing needs attention" in filled("status").out
    assert filled.sql("SELECT * EXCLUDE (fingerprint) FROM forecasts ORDER BY ALL").equals(before)


def test_a_correction_that_is_taken_back_leaves_nothing_to_restate(filled):
    night(filled, corrected(312))
    assert "behind 7 published forecasts" in filled("status", status=1).out
    night(filled, PRICES)
    assert "Nothing needs attention" in filled("status").out


def test_a_late_price_of_a_regressor_reaches_the_symbols_that_use_it(mill):
    mill.configure(
        'max_missing_share = 1\n[[sources]]\npath = "prices"\n[[models]]\nsymbols = ["AAA"]\n'
        'variance = "constant"\nx = "BBB"\nx_lags = [1]'
    )
    night(mill, PRICES.remove(symbol="BBB", date=DAYS[319]))
    assert mill.table("latest")["reason"].to_list() == ["missing_regressor"]
    night(mill, PRICES)
    assert mill.table("latest")["status"].to_list() == ["ok"]


def test_every_forecast_ever_published_joins_to_its_coefficients(mill):
    mill.configure('[[sources]]\npath = "prices"\n[[models]]\nrefit = "monthly"')
    seen = {}
    for prices in through(317), corrected(290, through(318)), corrected(280), PRICES:
        night(mill, prices)
        row = mill.sql(
            "SELECT latest.as_of, volatility, estimate FROM latest JOIN coefficients c "
            "ON (c.symbol, c.as_of, term) = (latest.symbol, fit_as_of, 'omega') "
            "WHERE c.symbol = 'AAA'"
        ).row(0)
        seen[row[:2]] = row[2]
    joined = cookbook(mill, "Every forecast ever published").filter(symbol="AAA", term="omega")
    assert len(set(seen.values())) == 3
    found = {row[:2]: row[2] for row in joined["as_of", "volatility", "estimate"].rows()}
    assert seen.items() <= found.items()
    published = (
        mill.table(name).filter(symbol="AAA") for name in ("forecasts", "superseded_forecasts")
    )
    assert joined.height == sum(map(len, published))


def test_latest_history_keeps_each_mornings_status(mill):
    night(mill, through(300))
    night(mill, through(300), "--as-of", DAYS[310], status=1)
    history = mill.sql("SELECT status FROM latest_history ORDER BY published_at")
    assert history["status"].to_list() == ["ok", "ok", "stale", "stale"]
    assert cookbook(mill, "What stood published")["status"].to_list() == ["stale", "stale"]


def test_a_retry_keeps_the_failed_attempt(mill, no_prefect, monkeypatch):
    from flows.nightly import nightly

    night(mill, through(300), "--as-of", DAYS[310], status=1)
    mill.write(through(310), "prices/history.csv")
    no_prefect.run_count = 2
    nightly.fn(as_of=DAYS[310], folder=str(mill.folder))
    runs = mill.sql("SELECT run_id, status FROM runs ORDER BY started_at").rows()
    assert runs == [(no_prefect.id, "failed"), (f"{no_prefect.id}-2", "completed")]


def test_an_adjusted_close_that_equals_the_close_is_an_input_too(mill):
    paying = PRICES.with_columns(dividend=pl.when(date=DAYS[319]).then(pl.col("close") / 200))
    night(mill, paying)
    plain = mill.table("latest")["daily_return"]
    night(mill, paying.with_columns(adj_close="close"))
    assert (plain - mill.table("latest")["daily_return"]).to_list() == pytest.approx(
        [0.5] * 2, abs=0.02
    )
