"""Models against each other, on the forecasts that all of them made and that can be scored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np
import polars as pl

from volatility.arrays import Floats
from volatility.formulas.outcomes import (
    NEXT_RETURN,
    SCORED_HORIZONS,
    fewest_to_compare,
    qlike_losses,
)

_RESAMPLES, _SEED = 2000, 0
_ROUNDING = 1e-9  # two names for one model differ by no more


@dataclass(frozen=True)
class Comparison:
    """Of some models on some symbols."""

    models: Sequence[str]
    symbols: Sequence[str]
    # For the next session, by symbol and model, where there are enough forecasts in common:
    # forecasts, first_as_of, last_as_of, qlike, ewma_qlike, breaches_99.
    scores: pl.DataFrame
    # By horizon, where there are enough dates: each model's p-value in the model confidence set.
    p_values: dict[int, dict[str, float]]


def compare_models(
    batches: Iterable[pl.DataFrame], models: Sequence[str], symbols: Sequence[str]
) -> Comparison:
    """Each batch has some symbols' forecasts by `models`, sorted by symbol, model and as_of."""
    scores, dated = [], []
    for forecasts in batches:
        losses = list(_common_losses(forecasts, len(models)))
        scores.append(_scores(losses[0]))
        dated.append([rows.group_by("model", "as_of").agg(pl.sum("qlike")) for rows in losses])

    p_values = {}
    for sessions, parts in zip(SCORED_HORIZONS, zip(*dated, strict=True), strict=True):
        # Symbols move together, so a date is one observation, however many of them it has.
        by_date = pl.concat(parts).group_by("model", "as_of").agg(pl.sum("qlike")).sort("as_of")
        totals = np.column_stack([by_date.filter(model=model)["qlike"] for model in models])
        if len(totals) >= fewest_to_compare(sessions):
            p_values[sessions] = dict(zip(models, confidence_set(totals, sessions), strict=True))
    return Comparison(models, symbols, pl.concat(scores), p_values)


def score_models(forecasts: pl.DataFrame, models: int) -> pl.DataFrame:
    """A comparison's `scores` alone, which is quick and needs no longer horizon's forecasts."""
    return _scores(next(_common_losses(forecasts, models)))


def _scores(losses: pl.DataFrame) -> pl.DataFrame:
    return losses.group_by("symbol", "model").agg(
        pl.mean("qlike", "ewma_qlike"),
        forecasts=pl.len(),
        first_as_of=pl.min("as_of"),
        last_as_of=pl.max("as_of"),
        breaches_99=pl.sum("breach_99"),
    )


def _common_losses(forecasts: pl.DataFrame, models: int) -> Iterator[pl.DataFrame]:
    """By horizon. Losses depend on the period far more than on the model, so none may skip any."""
    rows = forecasts.select(
        "symbol", "model", "as_of", breach_99=pl.col("value_at_risk_99") < -NEXT_RETURN
    )
    cell = rows.select(pl.col("symbol").rle_id().cast(pl.Int64) * 2**32 + pl.col("as_of").cast(int))
    cells = cell.to_series().rank("dense").to_numpy()
    for qlike, ewma_qlike in qlike_losses(forecasts):
        scored = np.isfinite(qlike - ewma_qlike)
        by_all = np.bincount(cells, scored)[cells] == models
        losses = rows.with_columns(qlike=qlike, ewma_qlike=ewma_qlike).filter(by_all)
        yield losses.filter(pl.len().over("symbol") >= models * fewest_to_compare(1))


def confidence_set(losses: Floats, sessions: int) -> list[float]:
    """Each column's p-value in Hansen, Lunde and Nason's test; the least loss has 1.

    The rows are dates, and the horizon makes each share returns with the next `sessions` - 1.
    """
    # These take longer to import than the rest of the command runs.
    from arch.bootstrap import MCS
    from scipy import special

    # The test divides by the spread of each difference, so equal columns go in once.
    same = np.isclose(losses[:, :, None], losses[:, None, :], _ROUNDING, _ROUNDING).all(axis=0)
    distinct, places = np.unique(same.argmax(axis=0), return_inverse=True)
    if len(distinct) == 1:
        return [1.0] * len(places)
    block = max(isqrt(len(losses)), 2 * sessions)
    test = MCS(losses[:, distinct], size=0.05, reps=_RESAMPLES, block_size=block, seed=_SEED)
    test.compute()
    p_values = test.pvalues["Pvalue"].loc[places].to_numpy()
    # From few blocks the variance is rough and too low, and chance passes for a real difference
    # three times too often. Student's t, with the bootstrap's degrees of freedom, allows for that.
    b = block / len(losses)
    # What is left of the variance after taking out the mean, and cutting horizons at block ends.
    share = (1 - 2 * b + 2 * b**2) * (1 - (sessions - 1) / (3 * block))
    normal = special.ndtri(p_values.clip(1 / _RESAMPLES) / 2)
    return list(map(float, 2 * special.stdtr(1 / b, normal * np.sqrt(share))))
