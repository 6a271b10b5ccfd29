"""The declarations refuse what must never be published."""

from datetime import date

import pandera.errors
import polars as pl
import pytest

from schemas.tables.fits import Coefficients

SOUND = {"symbol": "A", "model": "m", "as_of": date(2024, 1, 2), "term": "mu", "estimate": -1.0}


def coefficients(**second_row):
    return pl.DataFrame([SOUND, SOUND | second_row], schema=Coefficients.polars_schema())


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
    ],
)
def test_one_unsound_value_fails_the_table(fault):
    with pytest.raises(pandera.errors.SchemaError):
        Coefficients.checked(coefficients(**fault))
