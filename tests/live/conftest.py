from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from tests.live.http_vendor import serve, vendor
from tests.store.ingester import ingester, walk

__all__ = ["ingester", "serve", "vendor", "walk"]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that the live sources ask for, which are not taken."""
    asked = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=asked.append))
    clock = SimpleNamespace(sleep=asked.append, monotonic=lambda: sum(asked))
    monkeypatch.setattr("sources.live.retries.time", clock)
    return asked


@pytest.fixture
def long_enough(monkeypatch):
    """The tests' few weeks of prices are not suspected of having been cut short."""
    monkeypatch.setattr("sources.live.feed.SHORT_HISTORY", timedelta(0))


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(moment):
        parsed = datetime.fromisoformat(moment).astimezone(UTC)
        monkeypatch.setattr("sources.live.market_hours.now", lambda: parsed)

    return set_to
