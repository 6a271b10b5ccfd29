"""How screening treats real splits and real crashes.

python -m benchmarks.splits --panels DIR [--development]

DIR holds nse_raw (never adjusted), us_all_caps and sp500 as Parquet files, and nse_actions.csv with
the symbol and date of each split. Rates are for the half of the symbols that no rule was fitted to.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.panels import is_held_out
from benchmarks.screening import forecasts, read_panel, show
from volatility.screening import Context
from volatility.screening.findings import Findings
from volatility.screening.labels import Label

KEY = ("symbol", "date")
WITHHELD = {
    "range and volume": (),
    "range": ("volume",),
    "volume": ("high", "low"),
    "closes alone": ("high", "low", "volume"),
}
ADJUSTED = [Label.SPLIT, Label.DEMERGER, Label.UNIT_CHANGE]
REAL = [Label.ORDINARY, Label.REAL, Label.LASTING]
MOVE = pl.coalesce("adj_close", "close").log().diff().over("symbol")


def read_half(folder: Path, name: str, *, held_out: bool) -> pl.DataFrame:
    prices = read_panel(folder, name)
    symbols = [symbol for symbol in prices["symbol"].unique() if is_held_out(symbol) == held_out]
    return prices.filter(pl.col("symbol").is_in(symbols))


def labelled_splits(folder: Path) -> pl.DataFrame:
    return pl.read_csv(folder / "nse_actions.csv", try_parse_dates=True)


def verdicts(prices: pl.DataFrame) -> pl.DataFrame:
    """Percent of the moves marked `event` by their treatment, on the day and in the end."""
    labels, rows = Findings(prices, Context()).labels, np.flatnonzero(prices["event"])
    shares = {
        f"{name}_{when}": 100 * np.isin(codes[rows], wanted).mean()
        for when, codes in (("on_day", labels.early), ("in_end", labels.final))
        for name, wanted in (("adjusted", ADJUSTED), ("real", REAL))
    }
    return pl.DataFrame({"events": len(rows), **shares})


def overstated(prices: pl.DataFrame) -> pl.DataFrame:
    """Percent of events whose forecast is over three times the next 21 sessions' volatility."""
    realised = 100 * (MOVE**2).rolling_mean(21).sqrt().shift(-21).over("symbol")
    prices = prices.with_columns(realised=realised, later=pl.col("event").shift(5).over("symbol"))
    rows = forecasts(prices, (pl.col("event") | pl.col("later")).fill_null(False))
    rows = prices.join(rows, left_on=KEY, right_on=("symbol", "as_of"))
    high = pl.col("volatility") > 3 * pl.col("realised")
    trusted = pl.col("status").is_in(["ok", "fallback"])
    return rows.filter(high.is_not_null()).select(
        trusted_over_3x=100 * (high & trusted).filter("event").mean(),
        over_3x_5_later=100 * high.filter("later").mean(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path, required=True, metavar="DIR")
    parser.add_argument("--development", action="store_true", help="use the other half")
    args = parser.parse_args()

    def half(name: str) -> pl.DataFrame:
        return read_half(args.panels, name, held_out=not args.development)

    nse = half("nse_raw").join(labelled_splits(args.panels), KEY, "left", maintain_order="left")
    nse = nse.with_columns(event=pl.col("price_ratio").is_not_null())
    us = pl.concat([half("us_all_caps"), half("sp500").with_columns(pl.col("symbol") + " S&P")])
    adjacent = pl.col("date").diff().dt.total_days() <= 7  # a symbol's first row has no move

    def falls(most: float, least: float) -> pl.DataFrame:
        between = MOVE.exp().is_between(most, least)
        return us.with_columns(event=(adjacent & between).fill_null(False))

    cases = {
        "NSE splits, bonus issues and demergers": nse,
        "US falls of over 28%": falls(0, 0.72),
        "US falls of 16% to 28%": falls(0.72, 0.84),
    }
    for title, prices in cases.items():
        lines = []
        for given, withheld in WITHHELD.items():
            line = verdicts(prices.drop(withheld)).select(pl.lit(given).alias("given"), pl.all())
            lines.append(line.hstack(overstated(prices.drop(withheld))) if prices is nse else line)
        show(f"{title}, percent", pl.concat(lines))


if __name__ == "__main__":
    main()
