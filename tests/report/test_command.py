"""What `volmill report` writes, and what it leaves alone."""

import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from reports.site.output_files import data_of, page_of_portfolio, shortcut_of
from reports.site.symbol_page import symbol_page
from tests.harness import Mill, kill_during, simulated_prices
from tests.report.awkward import HOSTILE, as_drawn, charts, source, table, words


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_every_symbol_has_its_data(awkward):
    symbols = set(awkward.table("latest")["symbol"])
    assert symbols >= {*HOSTILE, "NONE"}
    assert len(list((awkward.folder / "report/symbols").glob("*.js"))) == len(symbols)


def test_file_names_are_tame_and_distinct_whatever_their_case():
    symbols = [*HOSTILE, "AAA", "Aaa", "BTC_USDT", "BTC-USDT", "..", "PRN", "ä", "ö", "X" * 300]
    names = [shortcut_of(symbol) for symbol in symbols]
    assert len({name.casefold() for name in names}) == len(symbols)
    assert all(re.fullmatch(r"symbols/\w[\w-]{0,60}\.html", name, re.ASCII) for name in names)
    assert shortcut_of("AAA") == "symbols/AAA.html"
    assert shortcut_of("BTC/USDT") == "symbols/BTC_USDT-4d7eaaf19e.html"
    assert shortcut_of("PRN") != "symbols/PRN.html"
    book, *others = map(page_of_portfolio, ["book", "Book", "BOOK", "nul"])
    assert book == "portfolios/book.html"
    assert all(re.fullmatch(r"portfolios/\w+-[0-9a-f]{10}\.html", name) for name in others)
    assert len({name.casefold() for name in others}) == 3


def test_naming_symbols_removes_no_page_and_links_only_to_those_that_exist(awkward, tmp_path):
    awkward("report", "TINY", "SHORT", "--out", tmp_path)
    before = files(tmp_path)
    assert str(tmp_path / "index.html") in awkward("report", "JUMP", "--out", tmp_path).out
    assert files(tmp_path) == before | {"symbols/JUMP.js", "symbols/JUMP.html"}
    front = (tmp_path / "index.html").read_text()
    assert "This report has pages for 3 symbols" in words(front)
    assert "symbol=JUMP" in front
    assert "symbol=DEAD" not in front


def test_renamed_and_removed_symbols_lose_their_files_and_the_users_stay(mill):
    mill("run", mill.write(simulated_prices(["AAA", "BBB", "CCC"], days=40)))
    mill("report")
    folder = mill.folder / "report"
    (folder / "symbols/kept.js").write_bytes((folder / "symbols/BBB.js").read_bytes())
    for name in "symbols/notes.html", "assets/logo.css", "notes.html", ".volmill-notes":
        (folder / name).write_text("mine")
    (folder / "symbols/drafts.js").mkdir()
    before = files(folder)
    mill("rename", "BBB", "NEW")
    mill("remove", "CCC")
    mill("report", "AAA")
    assert files(folder) == before
    assert "BBB" not in source(mill, page="symbol.html")
    mill("report")
    gone = {file(symbol) for file in (data_of, shortcut_of) for symbol in ("BBB", "CCC")}
    assert files(folder) == before - gone | {"symbols/NEW.js", "symbols/NEW.html"}


def test_a_killed_build_leaves_whole_files_and_the_next_clears_up(awkward, tmp_path):
    awkward("report", "--out", tmp_path)
    before = {name: (tmp_path / name).read_bytes() for name in files(tmp_path)}
    kill_during(awkward, "pathlib.Path.replace", 12, "report", "--out", tmp_path)
    assert len(files(tmp_path) - before.keys()) == 1
    for name, content in before.items():
        assert (tmp_path / name).read_bytes().endswith(content[-8:])
    assert (tmp_path / "index.html").read_bytes() == before["index.html"]
    awkward("report", "--out", tmp_path)
    assert files(tmp_path) == before.keys()


def test_a_bug_in_one_page_stops_no_other_and_fails_the_command(awkward, tmp_path, monkeypatch):
    def page(results, *others):
        return 1 / 0 if results.symbol == "DEAD" else symbol_page(results, *others)

    monkeypatch.setattr("reports.site.build.symbol_page", page)
    said = awkward("report", "DEAD", "JUMP", "--out", tmp_path / "report", status=1).err
    assert "kept it from drawing DEAD. For DEAD: ZeroDivisionError" in said
    assert "A bug in volmill" in source(Mill(tmp_path), "DEAD")
    assert "Why the forecast moved" in source(Mill(tmp_path), "JUMP")
    assert "DEAD" in table(source(Mill(tmp_path)))["symbol"]


@pytest.mark.parametrize("name", ["index.html", "assets", "assets/report.css", "symbols/TINY.js"])
def test_a_users_file_in_the_way_stops_the_report(awkward, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "Nothing was written" in awkward("report", "TINY", "--out", tmp_path, status=2).err
    assert files(tmp_path) == {name}
    assert (tmp_path / name).read_text() == "mine"


def test_bad_requests_are_refused(awkward, tmp_path):
    assert 'Did you mean "JUMP"' in awkward("report", "JUMPP", status=2).err
    assert "warehouse" in awkward("report", "--out", awkward.snapshot / "x", status=2).err
    assert "no results yet" in Mill(tmp_path)("report", status=2).err
    assert not files(tmp_path)


def test_the_report_imports_nothing_heavy(awkward, tmp_path):
    script = (
        "import sys; from volmill.main import main; assert main(sys.argv[1:]) == 0; "
        "heavy = {'prefect', 'numba', 'pandera', 'plotly', 'arch'} & set(sys.modules); "
        "assert not heavy, heavy"
    )
    arguments = ["--dir", awkward.folder, "report", "AAA", "--out", tmp_path]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, cwd=tmp_path)


def test_each_source_has_charts_of_its_own_and_a_long_build_shows_progress(mill):
    stocks = simulated_prices([f"S{n}" for n in range(60)], days=40)
    rates = simulated_prices(["EUR", "GBP", "JPY"], days=40, seed=2)
    mill.write(stocks, "stocks.csv")
    mill.write(rates.with_columns(pl.col("close") ** 0.2), "fx.csv")
    mill.configure('[[sources]]\npath = "stocks.csv"\n[[sources]]\npath = "fx.csv"')
    days = stocks["date"].unique().sort()
    mill("backfill", "--start", days[-5], "--end", days[-1])
    said = mill("report")
    assert "63 of 63 symbols" in said.out
    assert "50 of 63 symbols" in said.err
    page = source(mill)
    for chart, own in zip(charts(page, "universe"), ("LIKE", "NOT LIKE"), strict=True):
        rows = mill.sql(f"FROM forecasts WHERE symbol {own} 'S%' ORDER BY as_of")
        by_day = rows["annualized_volatility"].to_numpy().reshape(5, -1)
        low, median = np.quantile(by_day, [0.1, 0.5], axis=1)
        assert chart["Median"]["y"] == as_drawn(median)
        assert chart["10th to 90th percentile"]["y"] == as_drawn(low)
    assert [sum(chart["Symbols"]["x"]) for chart in charts(page, "spread")] == [60, 3]
    assert "fx.csv over time" in words(page)


@pytest.mark.parametrize("returns", ["log", "simple", "difference", "none"])
def test_prices_of_any_size_get_their_page(mill, returns):
    prices = simulated_prices(["AAA", "UP", "WILD", "HUGE", "DUST"], days=300)
    extremes = [
        np.geomspace(1e-300, 1e300, 300),
        np.where(np.arange(300) % 7, 1e-300, 1e300),
        np.full(300, 1e300),
        np.full(300, 1e-300),
    ]
    scale = pl.Series(np.concatenate([np.full(300, 100), *extremes]) / 100)
    mill.configure(f'[[models]]\nreturns = "{returns}"')
    days = prices["date"].unique().sort()
    path = mill.write(prices.with_columns(pl.col("close") * scale))
    mill("backfill", path, "--start", days[-6], "--end", days[-1])
    assert mill("report").err == ""
    for symbol in "UP", "WILD", "HUGE", "DUST":
        closes = mill.sql(f"FROM prices WHERE symbol = '{symbol}' ORDER BY date")["close"]
        page = source(mill, symbol)
        assert charts(page, "price")[0]["Close"]["y"] == as_drawn(closes, 7)
        assert not re.search(r"\b(None|nan)\b|[\d,]{25}", words(page))


def test_a_project_with_no_forecast_has_a_report(mill):
    mill("run", mill.write(simulated_prices(days=2)))
    mill("report")
    assert "unavailable 2" in words(source(mill))
