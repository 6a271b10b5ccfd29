"""The manual's commands, queries, snippets and settings work as printed."""

import re
import shlex
import shutil
import tomllib

import pytest

from reports.text.dictionary import data_dictionary
from schemas.settings.model import Model
from schemas.settings.source import Source
from schemas.settings.top_level import Settings
from tests.harness import PAGES, ROOT, Mill, manual_blocks
from volmill.arguments import parse

PRINTED = {
    "init": r"Wrote .*volmill\.toml",
    "run": r"Published .* as of 2018-12-31|(?s:Passed over 4 unchanged files.*Nothing new)",
    "backfill": r"Published [\d,]+ forecasts|are published and up to date",
    "summary": r"(?s)AAPL.*alpha1 +0\.\d+.*VaR 99% \d",
    "report": r"pages for \d of 7 symbols",
    "backtest": r"(?s)garch.*Kupiec",
    "portfolio": r"(?s)Portfolio book on 2018-12-31: 99% VaR \d.*AAPL.*autumn-2018",
    "check": r"Every stored file is whole",
    "accept": r"FB 2018-07-26: the move is real",
    "exclude": r"GOOG 2014-04-03: the move is no return",
}


def blocks(language):
    return [pytest.param(text, id=page) for page, text in manual_blocks(language)]


def commands(block):
    lines = (shlex.split(line, comments=True) for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["volmill"]]


def assert_shows(printed, expected):
    """The table has DuckDB's own answer: its columns, its number of rows and its first column."""
    header, rule, *rows = printed.splitlines()
    assert header.split() == expected.columns
    first = [row[: len(rule.split()[0])].strip() for row in rows]
    assert sorted(first) == sorted(map(str, expected.to_series()))


def assert_prints(mill, arguments):
    result = mill(*arguments)
    if arguments[0] == "sql":
        assert_shows(result.out, mill.sql(arguments[1]))
    else:
        assert re.search(PRINTED[arguments[0]], result.out + result.err), arguments


@pytest.fixture(scope="module")
def demo(prefect_server, tmp_path_factory):
    mill = Mill(tmp_path_factory.mktemp("demo"))
    mill.shown = mill("demo").out
    return mill


def test_the_demo_shows_both_reference_fits_and_its_report(demo):
    for figure in ("0.12553", "-2250.753", "0.0653", "0.0684", "Top contributors", "index.html"):
        assert figure in demo.shown
    symbols = {"AAPL", "AMZN", "DAX", "FB", "GOOG", "NASDAQ", "SP500"}
    assert set(demo.table("latest")["symbol"]) == symbols
    for suggestion in demo.shown.split("Try next:")[1].strip().splitlines()[1:-1]:
        assert_prints(demo, shlex.split(suggestion)[1:])


def test_the_demo_spares_a_folder_that_is_in_use(tmp_path):
    occupied = Mill(tmp_path)
    occupied.configure('timezone = "UTC"')
    assert "not empty" in occupied("demo", status=2).err


def test_the_readme_shows_a_real_result(demo):
    typed, shown = blocks("console")[0].values[0].split("\n", 1)
    assert demo(*shlex.split(typed)[2:]).out == shown


@pytest.mark.parametrize("block", [each for each in blocks("sh") if commands(each.values[0])])
def test_commands(demo, block, tmp_path, monkeypatch):
    fresh = commands(block)[0] == ["init"]
    ignored = shutil.ignore_patterns("data", "volmill.toml") if fresh else None
    mill = Mill(shutil.copytree(demo.folder, tmp_path / "copy", symlinks=True, ignore=ignored))
    monkeypatch.chdir(mill.folder)
    for arguments in commands(block):
        if parse(arguments).command != "serve":  # it never ends; tests/operations runs it
            assert_prints(mill, arguments)


@pytest.mark.parametrize("query", blocks("sql"))
def test_queries(demo, query):
    assert_shows(demo("sql", query).out, demo.sql(query))


def cookbook(demo, opening):
    page = (ROOT / "docs/sql.md").read_text()
    return demo.sql(re.search(rf"{opening}.*?```sql\n(.*?)```", page, re.DOTALL)[1])


def test_the_cookbooks_answers_agree_with_the_tables(demo):
    assert cookbook(demo, "Inverse-volatility")["weight"].sum() == pytest.approx(1)
    scaled = cookbook(demo, "scaled to a target volatility")
    assert scaled["target_volatility"].sum() * 252**0.5 == pytest.approx(500_000)
    kupiec = demo.table("backtests").filter(
        model="garch", measure="value_at_risk_99", test="kupiec"
    )
    assert cookbook(demo, "Breaches of").height == kupiec["breaches"].sum() > 0
    columns = ["symbol", "model", "as_of", "volatility"]
    assert cookbook(demo, "What stood published")[columns].equals(demo.table("latest")[columns])


@pytest.mark.parametrize("snippet", blocks("python"))
def test_snippets(demo, snippet, monkeypatch):
    monkeypatch.chdir(demo.folder)
    names = {}
    exec(snippet, names)
    assert sorted(names["latest"]["volatility"]) == sorted(demo.table("latest")["volatility"])
    if "history" in names:
        assert len(names["history"]) == demo.table("forecasts").filter(symbol="AAPL").height


@pytest.mark.parametrize("settings", blocks("toml"))
def test_settings(settings):
    assert Settings.model_validate(tomllib.loads(settings)) != Settings()


@pytest.mark.parametrize("section", [Settings, Model, Source])
def test_every_setting_is_documented(section):
    manual = "".join(
        (ROOT / f"docs/{page}.md").read_text() for page in ("settings", "sources", "files")
    )
    assert [key for key in section.model_fields if f"`{key}`" not in manual] == []


def test_the_data_dictionary_is_current():
    assert (ROOT / "docs/tables.md").read_text() == data_dictionary(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{target}#{anchor}"
