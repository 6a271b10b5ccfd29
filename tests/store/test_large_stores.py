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

from schemas.acceptance import split_rows, split_unsound
from schemas.delivery import RAW_PRICES
from schemas.document import Document
from schemas.errors import VolmillError
from warehouse.store.intake import Intake
from warehouse.store.price_store import PriceStore


@pytest.fixture(autouse=True)
def small_thresholds(monkeypatch):
    for name, value in {
        "spool.ROWS_IN_MEMORY": 500,
        "spool.BLOCK_ROWS": 64,
        "database.STREAMED_ROWS": 100,
        "rows.GROUP_ROWS": 700,
        "rows.LOOSE_ROWS": (150, 150),
        "rewrite.CLUSTERED_ROWS": 300,
        "rewrite.UPDATED_ROWS": 200,
    }.items():
        monkeypatch.setattr(f"warehouse.store.{name}", value)


@pytest.fixture
def panel(walk):
    rows = pl.concat(walk(60, f"S{number:02}", number) for number in range(40))
    return rows.with_columns(adj_close="close")


def raw(rows):
    rows = rows.with_columns(origin=pl.lit("p.csv"), line=pl.int_range(pl.len()) + 2)
    return pl.concat([pl.DataFrame(schema=RAW_PRICES), rows], how="diagonal")


def intake(chunks):
    checked = (
        split_unsound(each, today=date(2030, 1, 1), allow_non_positive=False) for each in chunks
    )
    return Intake(checked, [Document("p.csv", 0)], "run")


def test_nights_of_appends_and_rebasing_leave_store_and_exports_equal_to_the_vendor(desk, panel):
    days, random = panel["date"].unique().sort(), np.random.default_rng(0)
    published, version = {}, 0
    listed = pl.col("symbol") != "S07"
    for night in range(45, 60):
        payers = random.choice(panel["symbol"].unique().sort(), 12 if night == 55 else 1).tolist()
        paid = pl.col("symbol").is_in(payers) & (pl.col("date") < days[night])
        panel = panel.with_columns(pl.col("adj_close") * pl.when(paid).then(0.99).otherwise(1))
        vendor = panel.filter(pl.col("date") <= days[night], listed | (night >= 50))
        whole = pl.lit(night == 45) | (~listed & (night == 50))
        sent = vendor.filter(whole | (pl.col("date") >= days[night - 5])).sort("date")
        assert desk.store.add(intake(raw(sent).iter_slices(400))).prices_revised == 0

        files = desk.store.export(version, desk.folder / str(night))
        published |= {file.partition: file.path for file in files if file.table == "prices"}
        version = desk.store.version()
        exported = pl.read_parquet(list(published.values())).sort("symbol", "date")
        assert_frame_equal(exported, vendor, rel_tol=1e-12)
        assert_frame_equal(desk.prices(), vendor, rel_tol=1e-12)
        assert desk.store.symbols()["n_prices"].unique().to_list() == [night + 1]
    assert desk.store.export(version, desk.folder / "nothing") == []


def test_an_append_exports_one_small_file(desk, panel):
    last = pl.col("date") == pl.col("date").max()
    desk.store.add(intake([raw(panel.filter(~last))]))
    version = desk.store.version()
    desk.store.add(intake([raw(panel.filter(last))]))
    (file,) = desk.store.export(version, desk.folder / "out")
    assert pl.read_parquet(file.path).height == 40


def test_duplicates_are_found_across_chunks_as_inspect_finds_them(desk, panel):
    rows = raw(pl.concat([panel, panel[5], panel[7].with_columns(close=1.0), panel[7]]))
    desk.store.add(intake(rows.iter_slices(400)))
    accepted, rejected = split_rows(rows, today=date(2030, 1, 1), allow_non_positive=False)
    assert rejected["line"].to_list() == [9, 2403, 2404]
    assert desk.table("rejected_prices")["line"].to_list() == [9, 2403, 2404]
    assert_frame_equal(desk.prices(), accepted.select(panel.columns))
    assert accepted.height == 2399


def test_a_delivery_that_fails_midway_stores_nothing(desk, panel):
    def failing():
        yield from raw(panel).iter_slices(400)
        raise VolmillError("cut short")

    with pytest.raises(VolmillError, match="cut short"):
        desk.store.add(intake(failing()))
    assert (desk.store.version(), desk.store.symbols().height) == (0, 0)
    assert desk.store.add(intake([raw(panel)])).prices_added == 2400


def test_threads_read_at_once(desk, panel):
    desk.store.add(intake([raw(panel)]))
    with ThreadPoolExecutor(4) as pool:
        read = pool.map(desk.prices, panel["symbol"].unique().sort())
    assert_frame_equal(pl.concat(read), panel)


WRITE_PAST_THE_LIMIT = """
import sys, numpy as np, polars as pl
from pathlib import Path
from schemas.acceptance import REJECTIONS
from schemas.document import Document
from warehouse.store.intake import Intake
from warehouse.store.price_store import PriceStore

rows = pl.DataFrame({"close": np.random.default_rng(0).random(400_000)}).with_columns(
    origin=pl.lit("q"), symbol=pl.lit("Q"), date=pl.int_range(pl.len()).cast(pl.Date)
)
try:
    with PriceStore(Path(sys.argv[1])) as store:
        store.add(Intake([(rows, pl.DataFrame(schema=REJECTIONS))], [Document("q", 0)], "run"))
except OSError:
    sys.exit(7)
"""


def test_a_failed_write_is_an_os_error_and_leaves_the_store_as_it_was(desk, panel):
    desk.store.add(intake([raw(panel)]))
    desk.store.__exit__()
    path = desk.folder / "data" / "prices.duckdb"
    limit = path.stat().st_size + 500_000
    result = subprocess.run(
        [sys.executable, "-c", WRITE_PAST_THE_LIMIT, path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert result.returncode == 7
    desk.store = PriceStore(path)
    assert_frame_equal(desk.prices(), panel)
