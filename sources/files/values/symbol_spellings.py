"""A few rows whose symbol was typed another way."""

import polars as pl

_LARGEST_STEP = 0.25  # of the log price, where the spelling changes
_MOST_STRAY_ROWS = 5


def unify_spellings(rows: pl.DataFrame) -> pl.DataFrame:
    """Give a stray `aapl` or `AAPL.` the usual spelling, where its rows plainly are missing days.

    Case alone proves nothing: `TpC` is a preferred share and `TPC` another company. But those
    trade on the same days, at prices of their own. A longer history never moves: that is for
    `volmill rename`.
    """
    if rows["date"].n_unique() == 1:
        return rows
    symbol, close, count = pl.col("symbol"), pl.col("close"), pl.col("count")
    plain = symbol.str.normalize("NFKC").str.to_uppercase().str.strip_suffix(".")
    names = rows["symbol"].unique().drop_nulls().to_frame().with_columns(plain=plain)
    twins = names.filter(pl.col("plain").is_duplicated())
    if twins.is_empty():
        return rows
    apart = (pl.col("date") == pl.col("date").shift()) | (
        (close / close.shift()).log().abs() > _LARGEST_STEP
    )
    respelled = (
        rows.join(twins, on="symbol")
        .filter(pl.col("date").is_not_null(), close > 0)
        .sort("date", "symbol")
        .with_columns(count=pl.len().over("symbol"))
        .group_by("plain")
        .agg(
            symbol.filter(count <= _MOST_STRAY_ROWS, count < count.max()).unique(),
            spelling=symbol.get(count.arg_max()),
            distinct=(apart & (symbol != symbol.shift())).any(),
        )
        .remove("distinct")
        .explode("symbol")
        .drop_nulls()
    )
    return rows.with_columns(symbol.replace(respelled["symbol"], respelled["spelling"]))
