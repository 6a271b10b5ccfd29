"""The declarations refuse what must never be published."""

from datetime import date

import pandera.errors
import polars as pl
import pytest

from schemas.tables.fits import Coefficients
from schemas.tables.heads import ConditionalVolatility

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
    "keys", ["A1 A1", "A1 A2 A1", "A1 A2 B1 A2", "A1 B1 A1", "A2 A1 B1 B2 B3 B2"]
)
def test_a_key_is_enforced_in_any_order_of_rows(keys):
    same = {"model": "m", "volatility": 1.0, "std_residual": 0.0, "as_of": date(2024, 2, 1)}
    rows = [same | {"symbol": key[0], "date": date(2024, 1, int(key[1]))} for key in keys.split()]
    path = pl.DataFrame(rows, schema=ConditionalVolatility.polars_schema())
    assert ConditionalVolatility.checked(path[:-1]).height == len(rows) - 1
    with pytest.raises(pandera.errors.SchemaError, match="not unique"):
        ConditionalVolatility.checked(path)
