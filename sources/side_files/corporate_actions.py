"""A file of splits and dividends."""

from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from sources.files.values.numbers import parse_numbers
from sources.side_files.dated_rows import read_dated_rows, refuse, refuse_conflicts

_LAYOUT = "symbol,date,split,dividend"
_ALIASES = {
    "ex_date": "date",
    **dict.fromkeys(
        ["splits", "stock_splits", "split_ratio", "split_factor", "split_coefficient", "ratio"],
        "split",
    ),
    **dict.fromkeys(["dividends", "dividend_amount", "cash_dividend", "div_cash"], "dividend"),
    **dict.fromkeys(["type", "kind"], "action"),
    "amount": "value",
}
_NEW_FOR_OLD = r"(?i)^(\d+(?:\.\d+)?)[\s-]*(?::|/|for)[\s-]*(\d+(?:\.\d+)?)$"


def read_corporate_actions(path: Path) -> pl.DataFrame:
    """`symbol`, ex-`date`, `split` (new shares for each old one) and `dividend`; null for none."""
    if not path.is_file():
        raise VolmillError(
            f"{path} is not a file. Mend corporate_actions in volmill.toml, or remove the setting."
        )
    rows = _one_column_each(path, read_dated_rows(path, _LAYOUT, _ALIASES))

    new, old = rows["split"].str.extract_groups(_NEW_FOR_OLD).struct.unnest().cast(pl.Float64)
    plain = parse_numbers(rows["split"].set(new.is_not_null(), None), str(path))
    split = (new / old).fill_null(plain)
    refuse(path, rows, _unusable(rows["split"], split), "split", "2, 2:1, 2-for-1 or 1:10")
    dividend = parse_numbers(rows["dividend"], str(path))
    refuse(path, rows, _unusable(rows["dividend"], dividend), "dividend", "the cash per share")

    # Vendors write 0 or 1 where there is no split, and 0 where there is no dividend.
    rows = rows.with_columns(split=split.replace([0, 1], None), dividend=dividend.replace(0, None))
    refuse_conflicts(path, rows, "split")
    return (
        rows.group_by("symbol", "date")
        # A regular and a special dividend add up; a row given twice counts once.
        .agg(pl.col("split").max(), pl.col("dividend").unique().sort().sum().replace(0, None))
        .filter(pl.any_horizontal(pl.col("split", "dividend").is_not_null()))
        .sort("symbol", "date")
    )


def _one_column_each(path: Path, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with `split` and `dividend` columns, also from a file of `action` and `value`."""
    names = "split", "dividend"
    if not set(names) & set(rows.columns):
        if not {"action", "value"} <= set(rows.columns):
            raise VolmillError(
                f"{path}: no split or dividend column. Its first line should be {_LAYOUT}"
            )
        action = rows["action"].str.to_lowercase().str.extract("(split|dividend)")
        refuse(path, rows, action.is_null(), "action", "split or dividend")
        return rows.with_columns(
            pl.when(action == name).then("value").alias(name) for name in names
        )
    missing = (name for name in names if name not in rows.columns)
    return rows.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)


def _unusable(text: pl.Series, number: pl.Series) -> pl.Series:
    return text.is_not_null() & ~(number.is_finite() & (number >= 0)).fill_null(False)
