"""The pandera schema of a source's rows. Its failures become `rejected_prices`."""

from datetime import date
from functools import cache

import polars as pl

from schemas.delivery import RAW_PRICES
from schemas.lean_pandera import pa
from schemas.price_rules import price_rules, split_invalid


@cache
def price_schema(today: date, allow_non_positive: bool) -> pa.DataFrameSchema:
    """A check for each of the rules, named by its reason."""

    def check(reason: str, rule: pl.Expr) -> pa.Check:
        return pa.Check(lambda data: data.lazyframe.select(rule), error=reason)

    columns = {}
    for name, rules in price_rules(today, allow_non_positive).items():
        checks = [check(*rule) for rule in rules.items()]
        columns[name] = pa.Column(RAW_PRICES[name], checks, nullable=True, required=False)
    return pa.DataFrameSchema(columns)


def validate_prices(
    raw: pl.DataFrame, today: date, allow_non_positive: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that were readable and pass the schema, and the others as REJECTIONS."""
    reasons = raw["problem"]
    try:
        price_schema(today, allow_non_positive).validate(raw, lazy=True)
    except pa.errors.SchemaErrors as errors:
        first = errors.failure_cases.unique("index", keep="first").sort("index")
        if first["index"].has_nulls():  # no row's fault, such as a column of the wrong type
            raise
        reasons = reasons.fill_null(
            reasons.clear(raw.height).scatter(first["index"], first["check"])
        )
    return split_invalid(raw, reasons, allow_non_positive)
