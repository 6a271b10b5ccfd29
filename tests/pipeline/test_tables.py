"""The declarations refuse what must never be published."""

import subprocess
import sys
from datetime import date, timedelta

import duckdb
import pandera.errors
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from schemas.tables.catalog import TABLES
from schemas.tables.fits import Coefficients, Diagnostics
from schemas.tables.heads import ConditionalVolatility
from warehouse.snapshots.parquet import joined, write_table

SOUND = {"symbol": "A", "model": "m", "as_of": date(2024, 1, 2), "term": "mu", "estimate": -1.0}


def coefficients(**second_row):
    return pl.DataFrame(
        [SOUND, SOUND | {"term": "omega"} | second_row], schema=Coefficients.polars_schema()
    )


def test_sound_rows_pass_with_their_nulls():
    assert Coefficients.checked(coefficients(std_error=0.0)).height == 2


@pytest.mark.parametrize(
    "fault",
    [
        {"estimate": None},
        {"estimate": float("inf")},
        {"t_value": float("nan")},
        {"t_value": float("-inf")},
        {"std_error": -1e-9},
        {"symbol": None},
        {"term": "mu"},
    ],
)
def test_one_unsound_value_fails_the_table(fault):
    with pytest.raises(pandera.errors.SchemaError):
        Coefficients.checked(coefficients(**fault))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows.drop("std_error"),
        lambda rows: rows.cast({"estimate": pl.Float32}),
        lambda rows: rows.cast({"as_of": pl.String}),
        lambda rows: rows.with_columns(as_of=pl.lit("x", pl.Enum(["x"]))),
    ],
)
def test_a_missing_or_mistyped_column_fails_the_table(spoil):
    with pytest.raises(pandera.errors.SchemaError):
        Coefficients.checked(spoil(coefficients()))


def test_a_columns_own_check_is_made():
    test = {"test": "ljung_box", "series": "residuals", "statistic": 1.0, "p_value": 0.5}
    rows = pl.DataFrame([SOUND | test | {"lag": 10}], schema=Diagnostics.polars_schema())
    assert Diagnostics.checked(rows).height == 1
    with pytest.raises(pandera.errors.SchemaError, match="lag"):
        Diagnostics.checked(rows.with_columns(-pl.col("lag")))


def test_every_float_is_declared_as_a_number_so_that_nan_is_refused():
    columns = [spec for table in TABLES for spec in table.to_schema().columns.values()]
    assert [c.name for c in columns if c.dtype.type.is_float() and not c.metadata] == []


@pytest.mark.parametrize(
    "keys", ["A1 A1", "A1 A2 A1", "A1 A2 B1 A2", "A1 B1 A1", "A2 A1 B1 B2 B3 B2"]
)
def test_a_key_is_enforced_in_any_order_of_rows(keys):
    same = {"model": "m", "volatility": 1.0, "std_residual": 0.0, "as_of": date(2024, 2, 1)}
    rows = [same | {"symbol": key[0], "date": date(2024, 1, int(key[1]))} for key in keys.split()]
    path = pl.DataFrame(rows, schema=ConditionalVolatility.polars_schema())
    assert ConditionalVolatility.checked(path[:-1]).height == len(rows) - 1
    with pytest.raises(pandera.errors.SchemaError, match="not unique"):
        ConditionalVolatility.checked(path)


def paths(*stretches):
    """For each symbol, model, first day and count, that many days in a row."""
    same = {"daily_return": 0.5, "volatility": 1.0, "std_residual": 0.0, "as_of": date(2024, 2, 1)}
    return pl.concat(
        pl.select(
            symbol=pl.lit(symbol),
            model=pl.lit(model),
            date=pl.date_range(
                start := date(1900, 1, 1) + timedelta(first), start + timedelta(count - 1)
            ),
            **same,
        )
        for symbol, model, first, count in stretches
    )


@pytest.mark.parametrize(
    "stretches",
    [
        [("A", "m", 0, 50_000), ("A", "m", 49_999, 50)],
        [("A", "m", 0, 50_000), ("B", "m", 50_000, 50), ("A", "m", 10, 50)],
        [("A", "m", 0, 50_000), ("A", "n", 50_000, 50), ("A", "m", 10, 50)],
    ],
)
def test_a_key_is_enforced_across_long_stretches(stretches):
    *sound, (symbol, model, _, count) = stretches
    assert ConditionalVolatility.checked(paths(*sound, (symbol, model, -50, count))).height >= 100
    with pytest.raises(pandera.errors.SchemaError, match="not unique"):
        ConditionalVolatility.checked(paths(*stretches))


def test_long_runs_of_text_are_plain_text_to_every_reader(tmp_path):
    symbols, file = ["b", "Z", "\u00c4", "10", "9", "b"], tmp_path / "paths.parquet"
    rows = paths(*((symbol, "m", 0, 45_000) for symbol in symbols))
    assert joined([rows])["symbol"].dtype == pl.Enum
    write_table(ConditionalVolatility, joined([rows]), file)

    assert_frame_equal(pl.read_parquet(file), rows)
    assert pq.read_schema(file).field("symbol").type == pa.large_string()
    for symbol in symbols:  # these filters go by each row group's bounds
        expected = 45_000 * symbols.count(symbol)
        assert pl.scan_parquet(file).filter(symbol=symbol).collect().height == expected
        query = f"SELECT count(*) FROM '{file}' WHERE symbol = '{symbol}'"
        assert duckdb.sql(query).fetchall() == [(expected,)]


@pytest.mark.parametrize("count", [10, 40_000])
def test_pieces_with_different_enums_are_joined_as_their_text(count):
    pieces = [paths((symbol, "m", 0, count)) for symbol in "BAC"]
    mixed = [piece.cast({"symbol": pl.Enum([piece[0, "symbol"]])}) for piece in pieces[:2]]
    rows = joined([*mixed, pieces[2]]).cast({pl.Enum: pl.String})
    assert_frame_equal(rows, pl.concat(pieces), check_column_order=False)


def test_validating_leaves_pandas_unloaded_but_importable():
    script = """
import sys
from schemas.tables.fits import Fits
Fits.checked(Fits.no_rows())
print("pandas" in sys.modules)
import pandas
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
