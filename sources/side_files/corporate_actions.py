"""A file of splits and dividends."""

from pathlib import Path

import polars as pl

from schemas.errors import VolmillError
from sources.files import parse_numbers
from sources.side_files.facts import read_facts, refuse, refuse_conflicts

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
    facts = _one_column_each(path, read_facts(path, _LAYOUT, _ALIASES))

    new, old = facts["split"].str.extract_groups(_NEW_FOR_OLD).struct.unnest().cast(pl.Float64)
    plain = parse_numbers(facts["split"].set(new.is_not_null(), None), str(path))
    split = (new / old).fill_null(plain)
    refuse(path, facts, _unusable(facts["split"], split), "split", "2, 2:1, 2-for-1 or 1:10")
    dividend = parse_numbers(facts["dividend"], str(path))
    refuse(path, facts, _unusable(facts["dividend"], dividend), "dividend", "the cash per share")

    # Vendors write 0 or 1 where there is no split, and 0 where there is no dividend.
    facts = facts.with_columns(
        split=split.replace([0, 1], None), dividend=dividend.replace(0, None)
    )
    refuse_conflicts(path, facts, "split")
    return (
        facts.group_by("symbol", "date")
        # A regular and a special dividend add up; a row given twice counts once.
        .agg(pl.col("split").max(), pl.col("dividend").unique().sort().sum().replace(0, None))
        .filter(pl.any_horizontal(pl.col("split", "dividend").is_not_null()))
        .sort("symbol", "date")
    )


def _one_column_each(path: Path, facts: pl.DataFrame) -> pl.DataFrame:
    """The facts with `split` and `dividend` columns, also from a file of `action` and `value`."""
    names = "split", "dividend"
    if not set(names) & set(facts.columns):
        if not {"action", "value"} <= set(facts.columns):
            raise VolmillError(
                f"{path}: no split or dividend column. Its first line should be {_LAYOUT}"
            )
        action = facts["action"].str.to_lowercase().str.extract("(split|dividend)")
        refuse(path, facts, action.is_null(), "action", "split or dividend")
        return facts.with_columns(
            pl.when(action == name).then("value").alias(name) for name in names
        )
    missing = (name for name in names if name not in facts.columns)
    return facts.with_columns(pl.lit(None, pl.String).alias(name) for name in missing)


def _unusable(text: pl.Series, number: pl.Series) -> pl.Series:
    return text.is_not_null() & ~(number.is_finite() & (number >= 0)).fill_null(False)
