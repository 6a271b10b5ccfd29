"""What screening knows besides the prices."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl


def _no_rows(**columns: type[pl.DataType]) -> Callable[[], pl.DataFrame]:
    return lambda: pl.DataFrame(schema={"symbol": pl.String, "date": pl.Date} | columns)


@dataclass(frozen=True)
class Context:
    """Facts about symbols and dates. Symbols that are not in a batch are ignored."""

    # `decision` is "accept" or "exclude".
    decisions: pl.DataFrame = field(default_factory=_no_rows(decision=pl.String))
    corporate_actions: pl.DataFrame = field(
        default_factory=_no_rows(split=pl.Float64, dividend=pl.Float64)
    )
    # The dates of prices rejected as zero or negative.
    non_positive: pl.DataFrame = field(default_factory=_no_rows())
    # Codes of exchange_calendars, by symbol.
    calendars: Mapping[str, str] = field(default_factory=dict)
