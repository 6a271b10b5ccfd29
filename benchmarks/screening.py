"""False alarms and cost of screening, through the walk-forward.

python -m benchmarks.screening --panels DIR [--extremes]

DIR holds sp500, us_all_caps, fx, crypto and oil as Parquet files of symbol, date and close, with
adj_close and volume where there are any.
"""

import argparse
import time
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from reports.text.formatting import format_table
from schemas.settings.model import Model
from schemas.tables.alerts import PriceAlerts
from schemas.tables.forecasts import STATUSES, Forecasts
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.screening import Context, Screen

PANELS = ("sp500", "us_all_caps", "fx", "crypto", "oil")
LEFT = pl.int_range(pl.len()).reverse().over("symbol")  # sessions until the symbol's last


def read_panel(folder: Path, name: str) -> pl.DataFrame:
    prices = pl.read_parquet(folder / f"{name}.parquet").drop_nulls("close")
    if "adj_close" not in prices.columns:
        prices = prices.with_columns(adj_close=pl.lit(None, pl.Float64))
    return prices.sort("symbol", "date")


def rows_where(prices: pl.DataFrame, chosen: pl.Expr) -> np.ndarray:
    return np.flatnonzero(prices.select(chosen).to_series())


def forecasts(prices: pl.DataFrame, chosen: pl.Expr, returns: str = "log") -> pl.DataFrame:
    """The chosen rows' forecasts. Every table is checked, so NaN or infinity would raise."""
    market, rows = PriceBatch(prices, Context()), rows_where(prices, chosen)
    heads = rows[market.symbols(rows).is_last_distinct().to_numpy()]
    tables = walk_forward(Model(returns=returns), market, rows, heads, "benchmark")
    PriceAlerts.checked(market.screen.alerts(heads))
    return {table: table.checked(frame) for table, frame in tables.items()}[Forecasts]


def status_shares(rows: pl.DataFrame, label: str) -> pl.DataFrame:
    shares = {status: 100 * (pl.col("status") == status).mean() for status in STATUSES}
    return rows.select(panel=pl.lit(label), rows=pl.len(), **shares)


def typical_dates(sp500: pl.DataFrame) -> pl.DataFrame:
    """The share `ok` of stocks with enough history: at month ends, and daily in March 2020."""
    day = pl.col("date")
    month_end = day == day.max().over(day.dt.truncate("1mo"))
    march = day.is_between(date(2020, 3, 1), date(2020, 3, 31))
    seasoned = pl.int_range(pl.len()).over("symbol") >= Model().min_observations
    daily = (
        forecasts(sp500, (month_end | march) & seasoned)
        .group_by("as_of")
        .agg(ok=100 * (pl.col("status") == "ok").mean(), volatility=pl.median("volatility"))
    )
    in_march = pl.col("as_of").dt.truncate("1mo") == date(2020, 3, 1)
    period = pl.when(in_march).then(pl.lit("March 2020")).otherwise(pl.lit("month ends"))
    return (
        daily.group_by(period=period)
        .agg(
            dates=pl.len(),
            median_ok_pct=pl.median("ok"),
            lowest_ok_pct=pl.min("ok"),
            dates_under_97=(pl.col("ok") < 97).sum(),
            peak_median_volatility=pl.max("volatility"),
        )
        .sort("period")
    )


def alert_counts(prices: pl.DataFrame, label: str) -> pl.DataFrame:
    alerts = Screen(prices, Context()).alerts(rows_where(prices, LEFT == 0))
    kind, action = pl.col("kind"), pl.col("action")
    return alerts.select(
        panel=pl.lit(label),
        prices=len(prices),
        unsettled=(~pl.col("settled")).sum(),
        real=((kind == "huge_move") & (action == "kept")).sum(),
        taken_out=kind.is_in(["glitch", "unit_change", "split", "bad_adjustment"]).sum(),
        frozen=(kind == "frozen").sum(),
    )


def cost(sp500: pl.DataFrame) -> pl.DataFrame:
    """CPU seconds for 25 million prices, with two rows viewed for each symbol."""
    prices = sp500.with_columns(pl.col("symbol").cast(pl.Categorical)).rechunk()
    two, last = rows_where(prices, LEFT <= 1), rows_where(prices, LEFT == 0)
    screen = Screen(prices, Context())
    jobs = {
        "plain log returns": lambda: prices.select(pl.col("adj_close").log().diff().over("symbol")),
        "screen": lambda: Screen(prices, Context()),
        "view": lambda: screen.returns_at(two, "log", 2560),
        "alerts": lambda: screen.alerts(last),
    }
    lines = []
    for name, job in jobs.items():
        job()
        start = time.process_time()
        for _ in range(5):
            job()
        lines.append((name, (time.process_time() - start) / 5 * 25e6 / len(prices)))
    return pl.DataFrame(lines, ["step", "cpu_seconds"], orient="row")


def show(title: str, table: pl.DataFrame) -> None:
    print(f"\n{title}\n{format_table(table, digits=4)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path, required=True, metavar="DIR")
    parser.add_argument("--extremes", action="store_true", help="list the extreme `ok` forecasts")
    args = parser.parse_args()
    panels = {name: read_panel(args.panels, name) for name in PANELS}

    latest = {name: forecasts(prices, LEFT == 0) for name, prices in panels.items()}
    latest["oil, differences"] = forecasts(panels["oil"], LEFT == 0, "difference")
    shares = [status_shares(rows, name) for name, rows in latest.items()]
    show("Statuses at each symbol's last price, percent", pl.concat(shares))
    if args.extremes:
        for name, rows in latest.items():
            ok = rows.filter(status="ok").sort("volatility")
            ends = pl.concat([ok.head(20), ok.tail(20)]).unique(maintain_order=True)
            show(name, ends.select("symbol", "as_of", "volatility", "ewma_volatility"))

    counts = [alert_counts(prices, name) for name, prices in panels.items()]
    for name in "sp500", "us_all_caps", "crypto":
        counts.append(alert_counts(panels[name].drop("volume"), f"{name}, no volume"))
    show("Alerts on the panels as they are", pl.concat(counts))
    show("S&P 500", typical_dates(panels["sp500"]))
    show("Cost", cost(panels["sp500"]))


if __name__ == "__main__":
    main()
