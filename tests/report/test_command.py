"""What `volmill report` writes, and what it leaves alone."""

import re
import subprocess
import sys

import numpy as np
import pytest

from reports.site.output_files import page_of
from tests.harness import Mill, simulated_prices
from tests.report.awkward import HOSTILE, charts, source, words


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_a_small_universe_has_a_page_for_each_symbol(awkward):
    symbols = set(awkward.table("latest")["symbol"])
    assert symbols >= {*HOSTILE, "NONE"}
    assert len(list((awkward.folder / "report/symbols").iterdir())) == len(symbols)


def test_file_names_are_tame_and_distinct_whatever_their_case():
    symbols = [*HOSTILE, "AAA", "Aaa", "BTC_USDT", "BTC-USDT", "..", "PRN", "ä", "ö", "X" * 300]
    names = [page_of(symbol) for symbol in symbols]
    assert len({name.casefold() for name in names}) == len(symbols)
    assert all(re.fullmatch(r"symbols/\w[\w-]{0,60}\.html", name, re.ASCII) for name in names)
    assert page_of("AAA") == "symbols/AAA.html"
    assert page_of("PRN") != "symbols/PRN.html"


def test_old_pages_go_and_the_users_files_stay(awkward, tmp_path):
    awkward("report", "TINY", "SHORT", "--out", tmp_path)
    (tmp_path / "symbols/kept.html").write_bytes((tmp_path / "symbols/SHORT.html").read_bytes())
    (tmp_path / "symbols/notes.html").write_text("mine")
    (tmp_path / "assets/logo.css").write_text("mine")
    before = files(tmp_path)
    assert str(tmp_path / "index.html") in awkward("report", "TINY", "--out", tmp_path).out
    assert files(tmp_path) == before - {"symbols/SHORT.html"}


@pytest.mark.parametrize("name", ["index.html", "assets", "assets/report.css", "symbols/TINY.html"])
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


def test_a_large_universe_has_pages_for_its_movers_and_a_chart_of_its_history(mill):
    prices = simulated_prices([f"S{n}" for n in range(60)], days=40)
    days = prices["date"].unique().sort()
    mill("backfill", mill.write(prices), "--start", days[-5], "--end", days[-1])
    assert "20 of 60 symbols" in mill("report").out
    ranked = mill.sql("FROM latest ORDER BY volatility / previous_volatility")["symbol"]
    pages = {path.stem for path in (mill.folder / "report/symbols").iterdir()}
    assert pages >= {*ranked[:8], *ranked[-8:]}
    by_day = mill.sql("FROM forecasts ORDER BY as_of")["annualized_volatility"].to_numpy()
    low, median = np.quantile(by_day.reshape(5, 60), [0.1, 0.5], axis=1)
    chart = charts(source(mill), "universe")[0]
    assert chart["Median"]["y"] == pytest.approx(median, rel=1e-6)
    assert chart["10th to 90th percentile"]["y"] == pytest.approx(low, rel=1e-6)


def test_a_project_with_no_forecast_has_a_report(mill):
    mill("run", mill.write(simulated_prices(days=2)))
    mill("report")
    assert "unavailable 2" in words(source(mill))
