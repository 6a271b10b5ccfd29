"""How the walk-forward's VaR, expected shortfall and volatility hold up on real panels.

python -m benchmarks.value_at_risk --panels DIR [--every N] [--compare]

DIR holds sp500, us_all_caps, fx, crypto and oil as Parquet files of symbol, date and close. Every
forecast made after a symbol's first 1,000 returns is scored. The exit status is 1 if the S&P 500
panel misses a target.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Parallel, delayed

from benchmarks.screening import PANELS, read_panel, rows_where
from reports.text.backtests import SIGNIFICANCE
from reports.text.formatting import format_table
from schemas.settings.model import Model
from schemas.tables.backtests import BacktestTallies
from schemas.tables.forecasts import Forecasts
from volatility.backtests import SCORED_COLUMNS, update_backtests
from volatility.forecasts.walk_forward import walk_forward
from volatility.price_batch import PriceBatch
from volatility.screening import Context

WARM_UP = 1000  # returns
TARGETS = {
    "breached_99": (0.85, 1.15),
    "fail_kupiec_99": (0, 5),
    "beat_ewma": (85, 100),
}
COMPILED = (
    Model(name="garch"),
    Model(name="garch-t", distribution="t"),
    Model(name="gjr", variance="gjr"),
    Model(name="gjr-t", variance="gjr", distribution="t"),
    Model(name="ewma", variance="ewma", constant=False),
    Model(name="garch-normal-quantiles", quantiles="distribution"),
    Model(name="garch-t-quantiles", distribution="t", quantiles="distribution"),
)
BY_ARCH = (
    Model(name="egarch", variance="egarch"),
    Model(name="aparch", variance="aparch"),
    Model(name="arch5", arch_lags=5, garch_lags=0),
    Model(name="garch21", arch_lags=2),
    Model(name="garch-skewt", distribution="skewt"),
)
DAILY_EVERY, MONTHLY_EVERY = 10, 50  # --compare takes every so-many-th symbol


def backtest_symbol(prices: pl.DataFrame, model: Model) -> pl.DataFrame:
    rows = rows_where(prices, pl.int_range(pl.len()) >= WARM_UP)
    tables = walk_forward(model, PriceBatch(prices, Context()), rows, np.empty(0, int), "benchmark")
    forecasts = Forecasts.checked(tables[Forecasts]).select(SCORED_COLUMNS)
    return update_backtests(forecasts, BacktestTallies.no_rows())[0].filter(sample="all")


def backtest(prices: pl.DataFrame, model: Model, every: int) -> pl.DataFrame:
    histories = prices.filter(pl.len().over("symbol") > WARM_UP).partition_by("symbol")[::every]
    jobs = (delayed(backtest_symbol)(history, model) for history in histories)
    return pl.concat(Parallel(n_jobs=-1, prefer="threads")(jobs))


def summarise(tests: pl.DataFrame, **labels: str) -> pl.DataFrame:
    """One row. Breaches are percent of forecasts; failures and wins, percent of symbols."""

    def of(measure: str, test: str, figure: pl.Expr) -> pl.Expr:
        return figure.filter(measure=measure, test=test)

    def breached(measure: str, test: str) -> pl.Expr:
        breaches, n_obs = (of(measure, test, pl.col(name)).sum() for name in ("breaches", "n_obs"))
        return 100 * breaches / n_obs

    def failing(measure: str, test: str) -> pl.Expr:
        return 100 * of(measure, test, pl.col("p_value") < SIGNIFICANCE).mean()

    gap = of("volatility", "diebold_mariano", (pl.col("qlike") - pl.col("ewma_qlike")).round(9))
    return tests.select(
        **{name: pl.lit(label) for name, label in labels.items()},
        symbols=pl.col("symbol").n_unique(),
        forecasts=of("value_at_risk_99", "kupiec", pl.col("n_obs")).sum(),
        breached_95=breached("value_at_risk_95", "kupiec"),
        breached_975=breached("expected_shortfall_975", "acerbi_szekely"),
        breached_99=breached("value_at_risk_99", "kupiec"),
        fail_kupiec_99=failing("value_at_risk_99", "kupiec"),
        fail_independence_99=failing("value_at_risk_99", "christoffersen_independence"),
        fail_shortfall=failing("expected_shortfall_975", "acerbi_szekely"),
        beat_ewma=100 * (gap < 0).mean(),
        median_qlike_less_ewma=gap.median(),
    )


def compare(sp500: pl.DataFrame, every: int) -> None:
    monthly = [model.model_copy(update={"refit": "monthly"}) for model in (*COMPILED[:4], *BY_ARCH)]
    for models, step in (COMPILED, DAILY_EVERY), (monthly, MONTHLY_EVERY):
        lines = [
            summarise(backtest(sp500, model, step * every), model=model.name, refit=model.refit)
            for model in models
        ]
        print(format_table(pl.concat(lines).sort("median_qlike_less_ewma"), digits=3), end="\n\n")


def measure_panels(folder: Path, every: int) -> bool:
    """Print each panel's figures under the default settings; true if the targets are met."""
    table = pl.concat(
        summarise(backtest(read_panel(folder, name), Model(), every), panel=name) for name in PANELS
    )
    print(format_table(table, digits=3), end="\n\n")
    sp500 = table.row(by_predicate=pl.col("panel") == "sp500", named=True)
    met = {name: low <= sp500[name] <= high for name, (low, high) in TARGETS.items()}
    for name, (low, high) in TARGETS.items():
        verdict = "met" if met[name] else "MISSED"
        print(f"sp500 {name}: {sp500[name]:.3f}%, target {low} to {high}: {verdict}")
    return all(met.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path, required=True, metavar="DIR")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth symbol")
    parser.add_argument("--compare", action="store_true", help="compare models on sp500 instead")
    args = parser.parse_args()
    if args.compare:
        compare(read_panel(args.panels, "sp500"), args.every)
    elif not measure_panels(args.panels, args.every):
        sys.exit(1)


if __name__ == "__main__":
    main()
