from datetime import date

import polars as pl
import pytest

from schemas.settings.model import Model
from volatility.batches.planning import BATCH_PRICES, cut

NEW_YEAR, YEARS_END = date(2024, 1, 1), date(2024, 12, 31)


def sizes(count, first, cores, n_prices=2500, n_columns=1):
    """The number of symbols in each batch."""
    names = [f"S{n:04}" for n in range(count)]
    symbols = pl.DataFrame({"symbol": names, "n_prices": n_prices, "n_columns": n_columns})
    spans = symbols.select("symbol", first=first, last=YEARS_END, nightly=False)
    batches = cut(Model(), spans, symbols, cores)
    assert pl.concat(batch.spans for batch in batches).equals(spans)
    return [batch.spans.height for batch in batches]


@pytest.mark.parametrize(("count", "cores"), [(16, 2), (64, 8), (120, 2), (480, 6)])
def test_a_backfill_gives_every_core_the_same_work(count, cores):
    found = sizes(count, NEW_YEAR, cores)
    assert len(found) % cores == 0
    assert max(found) - min(found) <= max(found) / 3


def test_a_small_night_is_one_batch():
    assert sizes(20, YEARS_END, cores=8) == [20]


def test_long_histories_and_whole_bars_make_smaller_batches():
    long = BATCH_PRICES // 10
    assert max(sizes(100, YEARS_END, cores=2, n_prices=long)) == 10
    assert max(sizes(100, YEARS_END, cores=2, n_prices=long, n_columns=6)) == 5
