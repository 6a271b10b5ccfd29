"""Fixtures for the tests of the store and of the live sources."""

import os
import shutil
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from schemas.decisions import Amendments
from schemas.settings.project import Project
from schemas.tables.prices import PriceRevisions, RejectedPrices
from tasks.ingest import ingest
from warehouse.store.price_store import PriceStore

HOUR = 3600


class Ingester:
    """A project folder with its store. Each file that it writes is an hour newer than the last."""

    def __init__(self, folder):
        self.folder = folder
        self.store = PriceStore(folder / "data" / "prices.duckdb")
        self.runs = 0
        self.amendments = Amendments()
        self.clock = 1_700_000_000

    def write(self, name, content, age=0):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else content.write_csv())
        self.clock += HOUR
        os.utime(path, (self.clock - age * HOUR,) * 2)
        return path

    def run(self, *names, as_of=date(2030, 1, 1), reread=False):
        self.runs += 1
        paths = [str(self.folder / name) for name in names]
        project = Project.load(self.folder)
        run_id = f"run{self.runs}"
        return ingest.fn(
            project, self.store, paths, as_of, run_id, lambda _: None, self.amendments, reread
        )

    def amend(self, **amendments):
        self.runs += 1
        counts = self.store.amend(Amendments(**amendments), f"run{self.runs}")
        self.amendments = Amendments(**amendments)
        return counts

    def deliver(self, name, content, age=0):
        self.write(name, content, age)
        return self.run(name)

    def rebuild_store(self):
        published = self.table("prices")
        self.store.__exit__()
        shutil.rmtree(self.folder / "data")
        self.store = PriceStore(self.folder / "data" / "prices.duckdb")
        records = RejectedPrices.no_rows(), PriceRevisions.no_rows()
        self.store.recover([published], *records, datetime.fromtimestamp(self.clock), {})

    def prices(self, *symbols):
        rows = self.store.read(symbols or self.store.symbols()["symbol"].to_list(), date.max)
        return rows.with_columns(pl.col("symbol").cast(pl.String))

    def table(self, name):
        wanted = {name: self.store.partitions()[name]}
        return pl.concat(rows for _, _, rows in self.store.export_partitions(wanted))

    def closes(self):
        return self.table("prices").select("symbol", "date", "close").sort("symbol", "date")


@pytest.fixture
def ingester(tmp_path):
    ingester = Ingester(tmp_path)
    yield ingester
    ingester.store.__exit__()


@pytest.fixture(scope="session")
def walk():
    """A random walk on weekdays from 2020-01-01, as symbol, date and close."""

    def make(days=60, symbol="AAA", seed=0, start=100.0):
        moves = np.random.default_rng(seed).normal(0, 0.015, days)
        dates = np.busday_offset("2020-01-01", np.arange(days))
        return pl.DataFrame(
            {"symbol": symbol, "date": dates, "close": start * np.exp(np.cumsum(moves))}
        )

    return make
