"""The pages in Chromium, opened from files with the network off."""

import json
import re

import pytest
from playwright.sync_api import expect

from reports.site.output_files import page_of
from tests.report.awkward import HOSTILE, source

DRAWN = "() => [...document.querySelectorAll('.chart:not(.drawn)')].every(c => !c.offsetWidth)"
OVERFLOW = "() => document.documentElement.scrollWidth - innerWidth"


@pytest.fixture
def visit(awkward, browser):
    context, trouble = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))

    def open_page(name="index.html", width=1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto((awkward.folder / "report" / name).as_uri())
        page.wait_for_function(DRAWN)
        return page

    yield open_page
    context.close()
    assert trouble == []


def listed(page):
    return page.locator("#table tbody th").all_inner_texts()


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
    page.click("[data-status=suspect]")
    assert sorted(listed(page)) == ["<b>", "JUMP"]


def test_thousands_of_rows_come_a_page_at_a_time(awkward, visit):
    text = re.search(r'id="rows".*?>(.*?)</script>', source(awkward))[1]
    rows = json.loads(text)
    rows["columns"] = {key: values[:1] * 5000 for key, values in rows["columns"].items()}
    rows["columns"]["symbol"] = rows["columns"]["label"] = [f"S{n}" for n in range(5000)]
    large = source(awkward).replace(text, json.dumps(rows).replace("<", "\\u003c"))
    (awkward.folder / "report/large.html").write_text(large)
    page = visit("large.html")
    page.click("[data-key=symbol] button")
    page.click("#next")
    assert listed(page) == [f"S{n}" for n in range(4974, 4949, -1)]
    expect(page.locator("#count")).to_contain_text("of 5,000")


def test_symbols_stay_text_and_lead_to_their_own_pages(visit):
    page = visit(width=375)
    assert page.evaluate(OVERFLOW) == 0
    for symbol in HOSTILE:
        link = page.locator("#table").get_by_role("link", name=symbol, exact=True)
        assert link.first.get_attribute("href") == page_of(symbol)
    page.locator("#table").get_by_role("link", name="</script><i>").click()
    page.wait_for_url("**/symbols/*")
    assert page.inner_text("h1") == "</script><i>"
    assert page.title().startswith("</script><i>")


def test_every_model_draws_on_a_phone(visit):
    page = visit(page_of("AAA"), width=375)
    for model in "garch", "gjr-t", "level", "change":
        page.click(f"[data-show='{model}']")
        page.wait_for_function(DRAWN)
        expect(page.locator(f"[data-model='{model}'] [data-chart=bands] .drawn")).to_be_visible()
        assert page.locator("[data-chart=bands]:visible").count() == 1
        assert page.evaluate(OVERFLOW) == 0
    assert page.locator(".chart:not(.drawn)").count() == 0


def test_a_chart_shows_values_and_zooms(visit):
    page = visit(page_of("SHORT"))
    chart = page.locator("[data-chart=bands] .chart").first
    chart.locator(".nsewdrag").hover(force=True)
    expect(chart.locator(".hoverlayer")).to_contain_text(re.compile(r"2023-\d\d-\d\d.*Returns"))
    shown = "chart => [...chart.layout.xaxis.range]"
    (first, last), box = chart.evaluate(shown), chart.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 0.6 * box["height"], steps=3)
    page.mouse.up()
    page.wait_for_function("chart => !chart.layout.xaxis.autorange", arg=chart.element_handle())
    start, end = chart.evaluate(shown)
    assert first < start < end < last


@pytest.mark.parametrize(("symbol", "drawn"), [("<b>", 15), ("TINY", 1), ("NONE", 0)])
def test_awkward_symbols_draw_what_they_have(visit, symbol, drawn):
    page = visit(page_of(symbol), width=375)
    assert page.inner_text("h1") == symbol
    assert page.locator(".drawn").count() == drawn
    assert page.evaluate(OVERFLOW) == 0
