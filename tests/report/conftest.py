"""One project with every awkward kind of symbol and model, its report, and a browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.harness import Mill
from tests.report.awkward import BOOK, SETTINGS, awkward_prices
from tests.report.firefox import firefox_tab


@pytest.fixture(scope="session")
def awkward(prefect_server, tmp_path_factory):
    mill = Mill(tmp_path_factory.mktemp("awkward"))
    prices = awkward_prices()
    mill.configure(SETTINGS)
    (mill.folder / "book.csv").write_text(BOOK)
    mill("run", mill.write(prices))
    dates = prices["date"].unique().sort()
    backfilled = "--symbols=AAA,JUMP,<b>", "--models=garch,gjr-t"
    mill("backfill", "--start", dates[-300], "--end", dates[-1], *backfilled)
    mill("report")
    return mill


def installed(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on the PATH")
    return path


@pytest.fixture(scope="session")
def chromium():
    return installed("chromium")


@pytest.fixture(scope="module")
def browser(chromium):
    # Playwright keeps an event loop running, which Prefect's flows must not meet.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.fixture
def firefox(tmp_path):
    with firefox_tab(installed("firefox-esr", "firefox"), tmp_path) as tab:
        yield tab
