"""A comparison of models as text: their ranking, and whether the differences are real."""

import polars as pl

from reports.text.backtests import SIGNIFICANCE, fixed
from reports.text.formatting import counted, format_table, printable, some_of
from volatility.comparison import Comparison
from volatility.formulas.outcomes import SCORED_HORIZONS, fewest_to_compare


def format_comparison(comparison: Comparison) -> str:
    """The ranking and a verdict for each horizon, or why there is none."""
    scores, symbols = comparison.scores, comparison.symbols
    if scores.is_empty():
        return printable(
            f"Not ranked: {_listed(list(comparison.models))} have not been scored on the same "
            f"{fewest_to_compare(1)} sessions or more of {some_of(symbols)}."
        )
    own = scores.filter(model=comparison.models[0])
    subject = printable(symbols[0]) if len(symbols) == 1 else counted(own.height, "symbol")
    forecasts, first, last = own.select(
        pl.sum("forecasts"), pl.min("first_as_of"), pl.max("last_as_of")
    ).row(0)
    title = (
        f"Ranking by QLIKE, on the same {counted(forecasts, 'forecast')} of {subject}, "
        f"made from {first} to {last}"
    )
    if others := len(symbols) - own.height:
        title += f" ({others:,} left out, for too few sessions in common)"
    verdicts = (
        _verdict(sessions, comparison.p_values.get(sessions)) for sessions in SCORED_HORIZONS
    )
    return "\n".join([title, format_table(_ranking(scores)), *map(printable, verdicts)])


def _ranking(scores: pl.DataFrame) -> pl.DataFrame:
    loss = pl.col("qlike").round(9)  # so that two names for one model tie
    less_ewma, forecasts = pl.col("qlike") - pl.col("ewma_qlike"), pl.col("forecasts")
    return (
        scores.with_columns(
            place=loss.rank().over("symbol"), best=loss == loss.min().over("symbol")
        )
        .group_by("model")
        .agg(
            mean_rank=pl.mean("place"),
            best_on=pl.sum("best"),
            median_qlike_less_ewma=less_ewma.median(),
            mean_qlike_less_ewma=less_ewma.dot(forecasts) / forecasts.sum(),
            breached_99=100 * pl.sum("breaches_99") / forecasts.sum(),
        )
        .sort("mean_rank", "median_qlike_less_ewma", "model")
        .select(
            pl.col("mean_rank").rank("min").alias("rank"),
            "model",
            fixed("mean_rank", 2),
            "best_on",
            fixed("median_qlike_less_ewma", 4),
            fixed("mean_qlike_less_ewma", 4),
            fixed("breached_99", 2, "%"),
        )
    )


def _verdict(sessions: int, p_values: dict[str, float] | None) -> str:
    horizon = "Next session" if sessions == 1 else f"Next {sessions} sessions"
    if p_values is None:
        return f"{horizon}: too few dates to tell; that takes {fewest_to_compare(sessions)}."
    ordered = sorted(p_values, key=p_values.__getitem__, reverse=True)
    best = [model for model in ordered if p_values[model] >= SIGNIFICANCE]
    worse = [f"{model} ({_p(p_values[model])})" for model in ordered[len(best) :]]
    if len(best) == 1:
        return f"{horizon}: {best[0]} is better than {_listed(worse)}."
    alike = f"{horizon}: no real difference between {_listed(best)} ({_p(p_values[best[-1]])})"
    if not worse:
        return f"{alike}."
    return f"{alike}; {_listed(worse)} {'is' if len(worse) == 1 else 'are'} worse."


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
