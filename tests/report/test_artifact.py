"""The summary that a run leaves in Prefect."""

import base64
import html
import re
from datetime import date
from xml.etree import ElementTree

import httpx
import polars as pl
import pytest
from markdown_it import MarkdownIt
from prefect import flow
from prefect.runtime import flow_run

from reports.artifact import plain
from reports.universe import BINS, binned
from schemas.run import Run
from schemas.settings.project import Project
from tasks.artifact import leave_summary
from tests.harness import simulated_prices
from tests.operations.servers import SOURCES
from tests.report.awkward import HOSTILE, words

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def summary_of(folder, server, problem=None):
    @flow
    def summarise():
        run = Run(run_id=flow_run.id, flow="nightly", prices_added=1234, fit_seconds=2.5)
        run.end(problem)
        leave_summary(Project.load(folder), run)
        return run.run_id

    own = {"artifacts": {"flow_run_id": {"any_": [summarise()]}}}
    (artifact,) = httpx.post(f"{server}/artifacts/filter", json=own).json()
    assert artifact["key"] == "nightly-summary"
    return artifact["data"]


def test_the_summary_has_counts_problems_movers_and_a_chart(awkward, prefect_server):
    markdown = summary_of(awkward.folder, prefect_server)
    rendered = MARKDOWN.render(markdown)
    text = words(rendered)
    assert "1,234" in text
    assert "fitting 2.5 s" in text
    assert "volmill accept '<b>'" in text
    assert "<b>" not in rendered
    current = "FROM latest WHERE model = 'garch' AND status IN ('ok', 'fallback', 'suspect')"
    movers = awkward.sql(f"{current} ORDER BY -abs(ln(volatility / previous_volatility))")
    shown = re.findall(r"<tr>\n<td>(.*)</td>\n<td>garch", rendered)
    assert [html.unescape(name) for name in shown] == movers["symbol"][:10].to_list()
    picture = ElementTree.fromstring(base64.b64decode(re.search(r"base64,(.*)\)", markdown)[1]))
    counts = [int(node.text) for node in picture if (node.text or "").isdigit()]
    assert sum(counts) == movers.height


def test_a_backfills_summary_says_what_was_asked_done_and_skipped(mill, prefect_server):
    prices = simulated_prices(["AAA", "BBB", "<new>"])
    mill.write(
        prices.remove((pl.col("symbol") == "<new>") & (pl.col("date") < date(2022, 6, 1))),
        "prices/a.csv",
    )
    mill.configure(SOURCES + '[[models]]\n[[models]]\nname = "few"\nsymbols = ["AAA"]\n')
    mill("backfill", "--start", "2022-03-01", "--end", "2022-03-01")
    (mill.folder / "prices/bad.csv").write_text("date,close\n01/02/2022,1\n02/03/2022,2\n")
    asked = ("--start", "2022-03-01", "--end", "2022-03-04", "--symbols", "AAA\nBBB\r\n<new>")
    done = mill("backfill", *asked, status=2)
    run = mill.sql("SELECT run_id FROM runs WHERE status = 'failed'").item()
    own = {"artifacts": {"flow_run_id": {"any_": [run]}, "key": {"any_": ["backfill-summary"]}}}
    (artifact,) = httpx.post(f"{prefect_server}/artifacts/filter", json=own).json()
    text = words(MARKDOWN.render(artifact["data"]))
    assert "from 2022-03-01 to 2022-03-04, for AAA, BBB, <new>, under garch, few." in text
    assert "garch 2022-03-01 to 2022-03-04 2 6 2 0 few 2022-03-01 to 2022-03-04 1 3 1 0" in text
    for skip in (
        "No price in the range for 1 symbol: <new> (priced 2022-06-01 to 2022-07-15).",
        "The model few is not set up for 1 symbol: BBB.",
    ):
        assert skip in text
        assert skip in done.err
    assert "fitted all it planned, but ended with" in text
    assert "unfinished" not in text + mill("status", status=1).out
    assert "No price was accepted" not in text


def test_a_failed_first_run_has_a_summary(tmp_path, prefect_server):
    markdown = summary_of(tmp_path, prefect_server, ValueError("# a.csv is <bad>\n- b.csv too"))
    text = words(MARKDOWN.render(markdown))
    assert text.startswith("Nightly run: failed # a.csv is <bad> - b.csv too")
    assert text.endswith("No results are published yet.")


@pytest.mark.parametrize("text", [*HOSTILE, "![a](b)", r"\|`@`", "~~a~~ &amp; www.a.b a@b.c"])
def test_users_text_stays_text_in_a_table(text):
    rendered = MARKDOWN.render(f"| {plain(text)} |\n| --- |")
    cell = re.sub("</?code>", "", re.search("<th>(.*)</th>", rendered)[1])
    assert "<" not in cell
    assert html.unescape(cell) == text


def test_a_bin_includes_its_lower_edge():
    counts = dict(zip(BINS, binned(pl.Series([0.1, 10.0, 14.9, 15.0, 900.0])), strict=True))
    assert {k: n for k, n in counts.items() if n} == {"0-5": 1, "10-15": 2, "15-20": 1, "150+": 1}
