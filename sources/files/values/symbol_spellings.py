"""One symbol that a file spells in several ways."""

import polars as pl

_LARGEST_STEP = 0.25  # of the log price, where the spelling changes


def unify_spellings(rows: pl.DataFrame) -> pl.DataFrame:
    """Give `aapl` and `AAPL.` the spelling `AAPL`, where their rows plainly are its missing days.

    Case alone proves nothing: `TpC` is a preferred share and `TPC` another company. But those
    trade on the same days, at prices of their own.
    """
    symbol, close = pl.col("symbol"), pl.col("close")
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
        .group_by("plain")
        .agg(
            symbol.unique(),
            # Capitals sort first, and the choice must not change as the file grows.
            spelling=symbol.min(),
            distinct=(apart & (symbol != symbol.shift())).any(),
        )
        .remove("distinct")
        .explode("symbol")
    )
    return rows.with_columns(symbol.replace(respelled["symbol"], respelled["spelling"]))
