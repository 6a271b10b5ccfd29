"""The pages in Chromium and Firefox, opened from files with the network off."""

import json
import re
import shutil
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

from reports.site.build import address
from tests.harness import wait_until
from tests.report.awkward import CURRENCY, HOSTILE, LONG, charts, source

DRAWN = """() => document.querySelector('h1')
    && [...document.querySelectorAll('.chart:not(.drawn)')].every(chart => !chart.offsetWidth)"""
OVERFLOW = "() => document.documentElement.scrollWidth - innerWidth"
PHONE = {"viewport": {"width": 375, "height": 800}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(awkward, browser):
    contexts, trouble = [], []

    def open_page(name="index.html", folder=awkward.folder / "report", **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
        page.goto(f"{folder.as_uri()}/{name}")
        return page

    open_page.trouble = trouble
    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


@pytest.fixture
def copy(awkward, tmp_path):
    return shutil.copytree(awkward.folder / "report", tmp_path / "a copy #1")


def drawn(page):
    page.wait_for_function(DRAWN)
    return page


def listed(page):
    return page.locator("#table tbody th").all_inner_texts()


def shown_model(page):
    return page.locator(".tabs [aria-pressed=true]")


def bands(page):
    return page.locator("[data-chart=bands]:visible .chart")


def test_the_table_sorts_and_filters(awkward, visit):
    page = visit()
    page.select_option("#model", "garch")
    for order in "DESC", "ASC":
        page.click("[data-key=volatility] button")
        query = f"FROM latest WHERE model = 'garch' ORDER BY volatility {order} NULLS LAST"
        assert listed(page) == awkward.sql(query)["symbol"].to_list()
    page.fill("#search", "btc/")
    assert listed(page) == ["BTC/USDT"]
    page.fill("#search", "nothing")
    expect(page.locator("#count")).to_have_text("No symbol matches.")
    page.click(".tile.suspect")
    expect(page.locator("#table tbody th")).to_have_text(["<b>", "GAP", "JUMP"])


def test_the_address_keeps_the_model_the_sort_and_the_filters(visit):
    page = visit()
    page.fill("#search", "a")
    page.click("[data-key=volatility] button")
    before = listed(page)
    page.locator("#table tr", has_text="AAA").filter(has_text="gjr-t").locator("a").click()
    expect(shown_model(page)).to_have_text("gjr-t")
    expect(page.locator(".lede:visible")).to_contain_text("GJR(1,1), Student-t")
    page.click(".tabs [value=level]")
    page.reload()
    expect(shown_model(page)).to_have_text("level")
    page.go_back()
    expect(page.locator("#table tbody th")).to_have_text(before)
    bookmarked = visit(page.url.rpartition("/")[2])
    assert listed(bookmarked) == before
    assert bookmarked.input_value("#search") == "a"


def test_an_address_with_unknown_choices_shows_the_defaults(visit):
    page = visit("index.html?sort=constructor&page=99&model=gone&universe=gone&period=x")
    expect(page.locator("#count")).to_have_text(re.compile(r"26.\d+ of \d+"))
    expect(page.locator("[data-chart=spread]")).to_be_visible()
    expect(shown_model(visit(address("AAA", "gone")))).to_have_text("garch")
    expect(visit(address("constructor")).locator("#trouble")).to_contain_text("has no page for")


def test_thousands_of_rows_come_a_page_at_a_time(awkward, visit, copy):
    text = re.search(r'id="rows".*?>(.*?)</script>', source(awkward))[1]
    rows = json.loads(text)
    for part in "text", "ranks":
        rows[part] = {key: values[:1] * 5000 for key, values in rows[part].items()}
    rows["text"]["symbol"] = rows["text"]["label"] = [f"S{n}" for n in range(5000)]
    large = source(awkward).replace(text, json.dumps(rows).replace("<", "\\u003c"))
    (copy / "index.html").write_text(large)
    page = visit(folder=copy)
    page.click("[data-key=symbol] button")
    page.click("#next")
    page.reload()
    assert listed(page) == [f"S{n}" for n in range(4974, 4949, -1)]
    expect(page.locator("#count")).to_contain_text("of 5,000")


def test_every_odd_symbol_stays_text_and_opens(visit):
    page = visit("index.html?model=garch")
    links = (page.locator("#table").get_by_role("link", name=s, exact=True) for s in HOSTILE)
    targets = [link.evaluate("link => link.href") for link in links]
    for symbol, target in zip(HOSTILE, targets, strict=True):
        page.goto(target)
        expect(page.locator("h1")).to_have_text(symbol)
        assert page.title() == f"{symbol} · volmill"


def test_a_books_currency_stays_text_on_an_axis(visit):
    page = drawn(visit("portfolios/book.html"))
    expect(page.locator("[data-chart=portfolio] .ytitle")).to_have_text(f"P&L, {CURRENCY}")


@pytest.mark.parametrize(
    ("file", "symbol"), [("AAA.html", "AAA"), ("BTC_USDT-4d7eaaf19e.html", "BTC/USDT")]
)
def test_a_symbols_own_file_opens_its_page(visit, file, symbol):
    expect(visit(f"symbols/{file}").locator("h1")).to_have_text(symbol)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_see_the_prices_lands_on_them(visit, device):
    page = visit(**device)
    page.locator(".problems li", has_text="JUMP").get_by_text("See the prices").click()
    page.wait_for_url("**/symbol.html?*")
    assert 50 <= drawn(page).locator("#prices h2").bounding_box()["y"] < 130
    expect(page.locator("[data-chart=price]")).to_be_in_viewport()
    page.evaluate("scrollTo(0, 900)")
    page.reload()
    page.wait_for_function("document.querySelector('h1') && scrollY === 900")


@pytest.mark.parametrize(("device", "key"), [({}, "zone"), (PHONE, "volatility")])
def test_long_names_are_whole_and_leave_the_figures_in_view(visit, device, key):
    page = visit("index.html?search=Global#symbols", **device)
    width = page.viewport_size["width"]
    assert listed(page) == LONG
    for cell in page.locator("#table tbody th").all():
        assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
        assert cell.bounding_box()["width"] < 0.3 * width
    box = page.locator(f"[data-key={key}]").bounding_box()
    assert box["x"] + box["width"] <= width
    assert drawn(page).evaluate(OVERFLOW) == 0


def test_every_model_draws_on_a_phone_with_nothing_over_its_legend(visit):
    page = drawn(visit(address("AAA"), **PHONE))
    for model in "garch", "gjr-t", "level", "change":
        page.click(f".tabs [value='{model}']")
        expect(page.locator(f"[data-is='{model}'] [data-chart=bands] .drawn")).to_be_visible()
        assert bands(drawn(page)).count() == 1
        assert page.evaluate(OVERFLOW) == 0
    assert page.locator(".chart:not(.drawn)").count() == 0
    assert page.locator(".modebar-btn").count() == 0


def test_a_chart_shows_values_and_zooms_and_adds_no_tab_stop(awkward, visit):
    page = drawn(visit(address("SHORT")))
    chart = bands(page)
    expected = charts(source(awkward, "SHORT"), "bands")[0]["Returns"]
    assert chart.evaluate("c => [c.data[0].x, c.data[0].y]") == [expected["x"], expected["y"]]
    chart.locator(".nsewdrag").hover(force=True)
    expect(chart.locator(".hoverlayer")).to_contain_text(re.compile(r"2023-\d\d-\d\d.*Returns"))
    button, legend = (
        chart.locator(part).bounding_box() for part in (".modebar", ".infolayer .legend")
    )
    assert button["y"] + button["height"] <= legend["y"]
    shown = "chart => [...chart.layout.xaxis.range]"
    (first, last), box = chart.evaluate(shown), chart.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 0.6 * box["height"], steps=3)
    page.mouse.up()
    page.wait_for_function("chart => !chart.layout.xaxis.autorange", arg=chart.element_handle())
    start, end = chart.evaluate(shown)
    assert first < start < end < last
    page.focus(".brand")
    for _ in range(12):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.closest('.chart')") is None


def test_a_period_narrows_every_dated_chart_and_is_kept(awkward, visit):
    page = visit(address("GROWS"))
    page.select_option("nav select", "3m")
    page.reload()
    last = awkward.table("prices")["date"].max()
    firsts = "charts => charts.map(chart => chart.data[0].x[0])"
    dated = drawn(page).locator("[data-chart=bands] .chart, [data-chart=price] .chart")
    assert dated.evaluate_all(firsts) == [str(last - timedelta(92))] * 2


def test_the_page_and_its_charts_follow_the_theme(visit):
    page = drawn(visit(address("SHORT"), color_scheme="dark"))
    colors = """() => [
        getComputedStyle(document.body).backgroundColor,
        document.querySelector('.chart .main-svg')?.style.backgroundColor,
    ].join()"""
    assert page.evaluate(colors) == "rgb(20, 24, 29),rgb(20, 24, 29)"
    page.emulate_media(color_scheme="light")
    page.wait_for_function(f"() => ({colors})() === 'rgb(255, 255, 255),rgb(255, 255, 255)'")


@pytest.mark.parametrize(
    ("name", "count"),
    [
        (address("<b>"), 15),
        (address(LONG[0]), 10),
        (address("TINY"), 1),
        (address("NONE"), 0),
        ("portfolios/book.html", 2),
    ],
)
def test_awkward_pages_draw_what_they_have(visit, name, count):
    page = drawn(visit(name, **PHONE))
    assert page.locator(".drawn").count() == count
    assert page.evaluate(OVERFLOW) == 0


def test_a_page_says_when_its_data_is_of_other_results_or_missing(awkward, visit, copy):
    data = copy / "symbols/TINY.js"
    expect(drawn(visit(address("TINY"), copy)).locator("#trouble")).to_be_hidden()
    data.write_text(data.read_text().replace(awkward.snapshot.name, "00000001-earlier"))
    expect(visit(address("TINY"), copy).locator("#trouble")).to_contain_text("other results")
    data.unlink()
    expect(visit(address("TINY"), copy).locator("#trouble")).to_contain_text("is missing")
    assert "ERR_FILE_NOT_FOUND" in visit.trouble.pop()


@pytest.mark.parametrize(("days", "said"), [(1, False), (9, True)])
def test_a_live_projects_report_says_when_it_has_grown_old(visit, copy, days, said):
    built = (datetime.now().astimezone() - timedelta(days)).isoformat()
    notice = f'<p id="age" data-built="{built}" hidden></p><main>'
    (copy / "index.html").write_text((copy / "index.html").read_text().replace("<main>", notice))
    assert (f"built {days} days ago" in visit(folder=copy).inner_text("body")) == said


def test_firefox_opens_the_report_from_its_files(awkward, firefox):
    def first(selector, member):
        wait_until(lambda: firefox.evaluate(f"!!document.querySelector('{selector}')"))
        return firefox.evaluate(f"document.querySelector('{selector}').{member}")

    firefox.goto((awkward.folder / "report/index.html").as_uri() + "?model=gjr-t")
    assert first("[data-chart=portfolio] .drawn", "data[1].name") == "99% VaR"
    firefox.goto(first("#table tbody a", "href"))
    assert first("h1", "textContent") == "AAA"
    expected = charts(source(awkward, "AAA"), "bands")[1]["Returns"]["y"]
    assert first("[data-is=gjr-t] [data-chart=bands] .drawn", "data[0].y") == expected
    first(".tabs [value=change]", "click()")
    firefox.reload()
    assert first(".tabs [aria-pressed=true]", "value") == "change"
    assert firefox.errors == []
