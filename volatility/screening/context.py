"""What screening knows besides the prices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl


def _no_rows(**columns: type[pl.DataType]) -> Any:
    schema = {"symbol": pl.String, "date": pl.Date} | columns
    return field(default_factory=lambda: pl.DataFrame(schema=schema))


@dataclass(frozen=True)
class Context:
    """Facts about symbols and dates. Symbols that are not in a batch are ignored."""

    decisions: pl.DataFrame = _no_rows(decision=pl.String)  # "accept" or "exclude"
    corporate_actions: pl.DataFrame = _no_rows(split=pl.Float64, dividend=pl.Float64)
    non_positive: pl.DataFrame = _no_rows()  # the dates of prices rejected as zero or negative
    calendars: Mapping[str, str] = field(default_factory=dict)  # symbol -> exchange_calendars code
