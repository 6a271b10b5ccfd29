"""The ensemble through the commands: its rows, summary and page."""

import pytest

from tests.harness import Mill, simulated_prices
from tests.report.awkward import source
from volatility.ensemble.weights import WEIGHTS_FILE

SETTINGS = """
[[models]]
name = "ensemble"
variance = "ensemble"
market = "BBB"

[[models]]
name = "lost"
variance = "ensemble"
market = "NOWHERE"
"""


@pytest.fixture(scope="module")
def published(prefect_server, tmp_path_factory):
    mill = Mill(tmp_path_factory.mktemp("ensemble"))
    mill.configure(SETTINGS)
    mill("run", mill.write(simulated_prices()))
    mill("report")
    return mill


def constant_with_a_market():
    header, constants = (line.split(",") for line in WEIGHTS_FILE.read_text().splitlines()[:2])
    return constants[header.index("close+range+volume+market")].rstrip("0")


def test_the_summary_shows_both_parts(published):
    text = published("summary", "AAA").out
    assert "Ensemble of a regression and GJR(1,1), Student-t" in text
    assert "h[t] = 0.33333 g[t] + 0.66667 level[t] exp(" in text
    assert "Coefficients of the GJR part" in text
    assert "The market is BBB." in text
    assert constant_with_a_market() in text
    assert "Status: fallback (missing_market)" in text
    assert "EWMA stands in" not in text


def test_the_page_shows_the_weights_and_suggests_no_setting_that_is_refused(published):
    page = source(published, "AAA")
    assert constant_with_a_market() in page.split('<table class="weights">')[1]
    assert "the ensemble does without it" in page
    assert "Try <code>" not in page
    assert 'data-chart="term_structure"' in page
    assert 'data-chart="news_impact"' not in page
