import polars as pl
import pytest


@pytest.mark.parametrize("updated_rows", [0, 100], ids=["rewritten", "updated in place"])
def test_a_row_names_its_source_and_the_run_that_last_wrote_it(
    ingester, walk, monkeypatch, updated_rows
):
    monkeypatch.setattr("warehouse.store.price_writes.UPDATED_ROWS", updated_rows)
    rows = walk(5)
    ingester.deliver("a.csv", rows[:3])
    ingester.deliver("a.csv", rows[:4])
    ingester.deliver("b.csv", pl.concat([rows[1].with_columns(pl.col("close") + 1), rows[4]]))
    assert ingester.table("prices").select("source", "run_id").rows() == [
        ("a.csv", "run1"),
        ("b.csv", "run3"),
        ("a.csv", "run1"),
        ("a.csv", "run2"),
        ("b.csv", "run3"),
    ]


def test_the_open_follows_the_close_through_a_split(ingester, walk):
    rows = walk(20).with_columns(open=pl.col("close") - 1)
    halved = rows.with_columns(pl.col("open", "close") / 2)
    ingester.deliver("a.csv", rows[:15])
    assert ingester.deliver("a.csv", halved[10:]).symbols_rebased == 1
    assert ingester.table("prices")["open"].to_list() == pytest.approx(halved["open"].to_list())
    assert "open" not in ingester.prices().columns
