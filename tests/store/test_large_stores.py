"""Spooling, grouping and clustering, with their thresholds shrunk to fit a small panel."""

import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from schemas.delivery import RAW_PRICES, Delivery, Document
from schemas.errors import VolmillError
from schemas.settings.source import Source
from warehouse.store.price_store import PriceStore


@pytest.fixture(autouse=True)
def small_thresholds(monkeypatch):
    for name, value in {
        "spool.ROWS_IN_MEMORY": 500,
        "spool.BLOCK_ROWS": 64,
        "database.STREAMED_ROWS": 100,
        "price_rows.GROUP_ROWS": 700,
        "price_writes.RECENT_ROWS": (150, 150),
        "price_writes.CLUSTERED_ROWS": 300,
        "price_writes.UPDATED_ROWS": 200,
    }.items():
        monkeypatch.setattr(f"warehouse.store.{name}", value)


@pytest.fixture
def panel(walk):
    rows = pl.concat(walk(60, f"S{number:02}", number) for number in range(40))
    return rows.with_columns(adj_close="close")


def raw(rows):
    rows = rows.with_columns(origin=pl.lit("p.csv"), line=pl.int_range(pl.len()) + 2)
    return pl.concat([pl.DataFrame(schema=RAW_PRICES), rows], how="diagonal")


def add(store, chunks):
    delivery = Delivery(chunks, documents=[Document("p.csv", 0)])
    return store.add(delivery, Source(path="p.csv"), "run", date(2030, 1, 1))


def changed_since(store, tokens):
    parts = [part for part, _ in store.partitions()["prices"].items() - tokens.items()]
    return {part: rows for _, part, rows in store.export_partitions({"prices": parts})}


def test_nights_of_appends_and_rebasing_leave_store_and_exports_equal_to_the_vendor(
    ingester, panel
):
    days, random = panel["date"].unique().sort(), np.random.default_rng(0)
    published, tokens = {}, {}
    listed = pl.col("symbol") != "S07"
    for night in range(45, 60):
        payers = random.choice(panel["symbol"].unique().sort(), 12 if night == 55 else 1).tolist()
        paid = pl.col("symbol").is_in(payers) & (pl.col("date") < days[night])
        panel = panel.with_columns(pl.col("adj_close") * pl.when(paid).then(0.99).otherwise(1))
        vendor = panel.filter(pl.col("date") <= days[night], listed | (night >= 50))
        whole = pl.lit(night == 45) | (~listed & (night == 50))
        sent = vendor.filter(whole | (pl.col("date") >= days[night - 5])).sort("date")
        assert add(ingester.store, raw(sent).iter_slices(400)).prices_revised == 0

        published |= changed_since(ingester.store, tokens)
        tokens = ingester.store.partitions()["prices"]
        exported = pl.concat(published.values()).sort("symbol", "date")
        assert_frame_equal(exported.select(vendor.columns), vendor, rel_tol=1e-12)
        assert_frame_equal(ingester.prices(), vendor, rel_tol=1e-12)
        assert ingester.store.symbols()["n_prices"].unique().to_list() == [night + 1]


def test_an_append_exports_one_small_file(ingester, panel):
    last = pl.col("date") == pl.col("date").max()
    add(ingester.store, [raw(panel.filter(~last))])
    tokens = ingester.store.partitions()["prices"]
    add(ingester.store, [raw(panel.filter(last))])
    assert [len(rows) for rows in changed_since(ingester.store, tokens).values()] == [40]


def test_duplicates_are_found_across_chunks(ingester, panel):
    rows = raw(pl.concat([panel, panel[5], panel[7].with_columns(close=1.0), panel[7]]))
    add(ingester.store, rows.iter_slices(400))
    assert ingester.table("rejected_prices")["line"].to_list() == [9, 2403, 2404]
    assert_frame_equal(ingester.prices(), pl.concat([panel[:7], panel[8:]]))


def test_a_delivery_that_fails_midway_stores_nothing(ingester, panel):
    def failing():
        yield from raw(panel).iter_slices(400)
        raise VolmillError("cut short")

    with pytest.raises(VolmillError, match="cut short"):
        add(ingester.store, failing())
    assert (ingester.store.last_run(), ingester.store.symbols().height) == (None, 0)
    assert add(ingester.store, [raw(panel)]).prices_added == 2400


def test_threads_read_at_once(ingester, panel):
    add(ingester.store, [raw(panel)])
    with ThreadPoolExecutor(4) as pool:
        read = pool.map(ingester.prices, panel["symbol"].unique().sort())
    assert_frame_equal(pl.concat(read), panel)


WRITE_PAST_THE_LIMIT = """
import sys, numpy as np, polars as pl
from pathlib import Path
from datetime import date
from schemas.delivery import Delivery, Document
from schemas.settings.source import Source
from warehouse.store.price_store import PriceStore

rows = pl.DataFrame({"close": np.random.default_rng(0).random(400_000)}).with_columns(
    origin=pl.lit("q"), symbol=pl.lit("Q"), date=pl.int_range(pl.len()).cast(pl.Date),
    problem=pl.lit(None, pl.String),
)
try:
    with PriceStore(Path(sys.argv[1])) as store:
        delivery = Delivery([rows], documents=[Document("q", 0)])
        store.add(delivery, Source(path="q"), "run", date(4000, 1, 1))
except OSError:
    sys.exit(7)
"""


def test_a_failed_write_is_an_os_error_and_leaves_the_store_as_it_was(ingester, panel):
    add(ingester.store, [raw(panel)])
    ingester.store.__exit__()
    path = ingester.folder / "data" / "prices.duckdb"
    limit = path.stat().st_size + 500_000
    result = subprocess.run(
        [sys.executable, "-c", WRITE_PAST_THE_LIMIT, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert result.returncode == 7
    ingester.store = PriceStore(path)
    assert_frame_equal(ingester.prices(), panel)
