"""The ensemble against GARCH and GJR-t, on the symbols that it was not trained on.

python -m benchmarks.ensemble --panels DIR [--refit daily] [--development] [--faults] [PANEL ...]

A gain is the median over symbols of EWMA's mean QLIKE less the model's. Forecasts count from a
symbol's 1,001st price, where it is liquid and `volmill backtest` would score them.
`too_high` is the percent of all `ok` rows whose volatility_252d is over twice what followed.
--faults measures instead how far one wrong high, alone or with a wrong volume, raises a forecast.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks import panels
from reports.text.formatting import format_table
from schemas.settings.model import Model
from volatility.formulas.outcomes import SCORED_STATUSES

PANELS = ("sp500", "us_all_caps", "nse_raw", "crypto", "fx", "oil")
WARM_UP, FEWEST_FORECASTS = 1000, 100
CLOSES = "ensemble, closes alone"
MODELS = {
    "garch": {},
    "gjr-t": {"variance": "gjr", "distribution": "t"},
    "ensemble": {"variance": "ensemble"},
    CLOSES: {"variance": "ensemble"},
    "ensemble, with an index": {"variance": "ensemble", "market": panels.INDEX},
}


def outcomes(forecasts: pl.DataFrame) -> pl.DataFrame:
    """What followed each row, and whether it counts. Every model is judged on the same rows."""
    old_enough = pl.int_range(pl.len()).over("symbol") >= WARM_UP
    usable = pl.col("status").is_in(SCORED_STATUSES) & pl.col("reason").ne_missing("illiquid")
    return forecasts.select(
        **{f"realised_{h}": panels.realised_variance(1, h) for h in (1, 21, 252)},
        loss=-pl.col("daily_return").shift(-1).over("symbol"),
        counts=old_enough & usable,
        ewma=pl.col("ewma_volatility") ** 2,
    )


def score(frame: pl.DataFrame) -> pl.DataFrame:
    """By symbol: mean gains, and counts."""
    scored = pl.col("counts") & pl.col("realised_1").is_not_null()

    def gain(sessions: int, column: str) -> pl.Expr:
        ewma, own = sessions * pl.col("ewma"), pl.col(column) ** 2
        realised = pl.col(f"realised_{sessions}")
        return ((ewma / own).log() + realised / ewma - realised / own).filter("counts").mean()

    def beyond(level: int) -> pl.Expr:
        return scored & (pl.col("loss") > pl.col(f"value_at_risk_{level}"))

    too_high = (pl.col("volatility_252d") ** 2 > 4 * pl.col("realised_252")).filter(status="ok")
    return frame.group_by("symbol").agg(
        **{f"breaches_{level}": beyond(level).sum() for level in (95, 975, 99)},
        scored=scored.sum(),
        gain=gain(1, "volatility"),
        gain_21d=gain(21, "volatility_21d"),
        tail=(pl.col("loss") / pl.col("expected_shortfall_975")).filter(beyond(975)).sum(),
        years=too_high.count(),
        too_high=too_high.sum(),
    )


def score_models(folder: Path, name: str, refit: str, held_out: bool) -> Iterator[pl.DataFrame]:
    prices, context = panels.read_half(folder, name, held_out=held_out)
    index = panels.index_for(folder, name, held_out=held_out)
    closes = prices.drop("high", "low", "volume", strict=False)
    for batch, bare in zip(
        *(panels.batches(p, context, index) for p in (prices, closes)), strict=True
    ):
        forecasts = {
            label: panels.all_forecasts(
                Model(refit=refit, **settings), bare if label == CLOSES else batch
            )
            for label, settings in MODELS.items()
        }
        followed = outcomes(forecasts["garch"])
        for label, frame in forecasts.items():
            yield score(frame.hstack(followed)).with_columns(model=pl.lit(label))


def harm_of_faults(folder: Path, name: str, held_out: bool) -> pl.DataFrame:
    """Percent by which the worst of several wrong highs raises that day's forecast.

    One price in 200 is wrong, in the first 20 symbols.
    """
    prices, context = panels.read_half(folder, name, held_out=held_out)
    index = panels.index_for(folder, name, held_out=held_out)
    age = pl.int_range(pl.len()).over("symbol")
    usual = pl.col("close").pct_change().abs().ewm_mean(half_life=16).over("symbol")
    prices = prices.with_columns(wrong=(age >= WARM_UP) & (age % 200 == 0), usual=usual)

    def volatility(**columns: pl.Expr) -> pl.Series:
        edits = {x: pl.when("wrong").then(new).otherwise(x) for x, new in columns.items()}
        edited = prices.with_columns(**edits).drop("wrong", "usual")
        batch = next(panels.batches(edited, context, index))
        found = panels.all_forecasts(Model(variance="ensemble", refit="monthly"), batch)
        return found["volatility"].filter(prices["wrong"].head(len(found)))

    clean, lines = volatility(), []
    for factor in 1, 100:
        highs = (pl.col("close") * (1 + size * pl.col("usual")) for size in (2, 3, 4, 6, 10, 20))
        raised = (volatility(high=high, volume=factor * pl.col("volume")) for high in highs)
        harm = pl.select(100 * (pl.max_horizontal(raised) / clean - 1)).to_series()
        lines.append((name, factor, harm.count(), harm.median(), harm.quantile(0.99)))
    return pl.DataFrame(lines, ["panel", "volume_times", "days", "median", "p99"], orient="row")


def summarise(scores: pl.DataFrame, name: str) -> pl.DataFrame:
    gjr = scores.filter(model="gjr-t").select("symbol", gjr_gain="gain")
    enough = pl.col("scored") >= FEWEST_FORECASTS

    def percent(count: str, of: str) -> pl.Expr:
        return 100 * pl.sum(count) / pl.sum(of)

    return (
        scores.join(gjr, on="symbol", maintain_order="left")
        .group_by(pl.lit(name).alias("panel"), "model", maintain_order=True)
        .agg(
            symbols=enough.sum(),
            gain=pl.col("gain").filter(enough).median(),
            beats_gjr=100 * (pl.col("gain") > pl.col("gjr_gain")).filter(enough).mean(),
            gain_21d=pl.col("gain_21d").filter(enough).median(),
            breached_95=percent("breaches_95", "scored"),
            breached_99=percent("breaches_99", "scored"),
            loss_over_shortfall=pl.sum("tail") / pl.sum("breaches_975"),
            too_high=percent("too_high", "years"),
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=PANELS, metavar="PANEL")
    parser.add_argument("--panels", type=Path, required=True)
    parser.add_argument("--refit", default="monthly")
    parser.add_argument("--development", action="store_true", help="score the other half")
    parser.add_argument("--faults", action="store_true")
    given = parser.parse_args()
    for name in given.names:
        if given.faults:
            table = harm_of_faults(given.panels, name, not given.development)
        else:
            scores = score_models(given.panels, name, given.refit, not given.development)
            table = summarise(pl.concat(scores), name)
        print(format_table(table, digits=3), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
