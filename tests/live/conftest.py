import time
from types import SimpleNamespace

import pytest

from tests.store.ingester import ingester, walk

__all__ = ["ingester", "walk"]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that the live sources ask for, which are not taken."""
    asked = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=asked.append))
    clock = SimpleNamespace(sleep=asked.append, monotonic=lambda: sum(asked), time_ns=time.time_ns)
    monkeypatch.setattr("sources.live.feed.time", clock)
    return asked
