"""Train the ensemble's weights, and write them into the package.

python -m benchmarks.train_ensemble --panels DIR

Only the development half of the three stock panels is read. The weights minimise the QLIKE of the
whole ensemble, GJR-t's share included, separately for each set of inputs.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import panels
from schemas.settings.model import Model
from volatility.arrays import HORIZONS
from volatility.ensemble.blend import span_terms
from volatility.ensemble.inputs import Inputs, Part, split_inputs
from volatility.ensemble.regression import Regression
from volatility.ensemble.seasons import coming_sessions
from volatility.ensemble.terms import Terms
from volatility.ensemble.weights import (
    GJR_SHARE,
    MARKET,
    RANGE,
    SPAN_ENDS,
    SPAN_TERMS,
    SPAN_WEIGHTS_FILE,
    TERMS,
    VARIANTS,
    VOLUME,
    WEIGHTS_FILE,
)
from volatility.forecasts.samples import other_returns

STOCKS = ("sp500", "us_all_caps", "nse_raw")
GJR = Model(variance="gjr", distribution="t", refit="monthly")
EVERY = 3  # neighbouring forecasts say much the same
# An outcome counts as at most this many times GJR-t's forecast, so that a few cannot set a weight.
LARGEST_SURPRISE = np.array([100, 50, 50, 25, 10, 10])


@dataclass(frozen=True)
class Examples:
    """The forecasts made within some histories. Variances are of the next session and each span."""

    part: Part
    sessions: np.ndarray
    gjr: np.ndarray
    realised: np.ndarray


def collect(folder: Path, name: str) -> Iterator[Examples]:
    index = panels.index_for(folder, name, held_out=False)
    for batch in panels.batches(*panels.read_half(folder, name, held_out=False), index):
        forecasts = panels.all_forecasts(GJR, batch)
        rows = np.flatnonzero(forecasts["status"] == "ok")[::EVERY]
        totals = forecasts.select("volatility", *(f"volatility_{h}d" for h in HORIZONS)).to_numpy()
        gjr = np.diff(totals[rows] ** 2, prepend=0)
        outcomes = {
            str(b): panels.realised_variance(a + 1, b, settled=True)
            for a, b in pairwise((0, *SPAN_ENDS))
        }
        realised = forecasts.select(**outcomes).to_numpy()[rows]
        realised = np.minimum(realised, LARGEST_SURPRISE * gjr)
        path = batch.screen.returns_at(rows, "log", 0).path
        market = other_returns(GJR, panels.INDEX, batch, rows, 0)
        sessions = coming_sessions(batch.screen, rows)
        for part in split_inputs(batch.screen.histories, rows, path, market):
            yield Examples(part, sessions[part.windows], gjr[part.windows], realised[part.windows])


def only(inputs: Inputs, variant: int) -> Inputs:
    """Without the inputs that the variant lacks."""
    missing = np.full(len(inputs.days), np.nan)
    return replace(
        inputs,
        overshoot=inputs.overshoot if variant & RANGE else missing,
        turnover=inputs.turnover if variant & VOLUME else missing,
        market=inputs.market if variant & MARKET else None,
    )


def minimise_qlike(pieces: Iterable[tuple[np.ndarray, ...]]) -> np.ndarray:
    """The weights for variance = base + scale exp(weights @ terms), by Fisher scoring.

    Each piece has `terms`, `base`, `scale` and the realised variance, with the forecasts along the
    last axis. A term that is always 0 gets the weight 0.
    """
    arrays = [np.concatenate(parts, axis=-1) for parts in zip(*pieces, strict=True)]
    known = np.isfinite(np.vstack(arrays)).all(axis=0)
    terms, base, scale, realised = (array[..., known] for array in arrays)
    weights = np.zeros(len(terms))
    for _ in range(200):
        own = scale * np.exp(weights @ terms)
        slopes = terms * (own / (base + own))
        step = np.linalg.lstsq(slopes @ slopes.T, slopes @ (realised / (base + own) - 1))[0]
        weights += 0.8 * step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            return weights.round(3) + 0.0  # no negative zeros
    raise RuntimeError("The weights did not converge.")


def next_session_piece(some: Examples, variant: int) -> tuple[np.ndarray, ...]:
    terms, known = Terms(only(some.part.inputs, variant)), some.part.stop - 1
    seasonal = terms.seasons.terms(known, some.sessions[:, 0], some.sessions[:, 1])
    level = np.where(terms.variant[known] == variant, terms.level[known], np.nan)
    values = np.vstack([terms.values[:, known], seasonal])
    return values, GJR_SHARE * some.gjr[:, 0], (1 - GJR_SHARE) * level, some.realised[:, 0]


def train_spans(examples: list[Examples], weights: np.ndarray) -> np.ndarray:
    """Span x term. One set serves every variant, so it is trained with and without the bars."""
    found = []
    for some, variant in product(examples, (0, RANGE + VOLUME)):
        regression = Regression(only(some.part.inputs, variant), weights)
        ahead = regression.forecast(some.part.stop - 1, some.sessions)
        found.append((span_terms(some.gjr[:, 0], ahead), some.gjr[:, 1:], some.realised[:, 1:]))
    return np.array(
        [
            minimise_qlike((x[:, i].T, np.zeros(len(x)), gjr[:, i], y[:, i]) for x, gjr, y in found)
            for i in range(len(HORIZONS))
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path, required=True)
    folder = parser.parse_args().panels
    with np.errstate(all="ignore"):
        examples = [some for name in STOCKS for some in collect(folder, name)]
        weights = {
            name: minimise_qlike(next_session_piece(some, variant) for some in examples)
            for variant, name in enumerate(VARIANTS)
        }
        spans = train_spans(examples, np.array(list(weights.values())))
    pl.DataFrame({"term": TERMS} | weights).write_csv(WEIGHTS_FILE, float_precision=3)
    by_span = {"last_session": HORIZONS} | dict(zip(SPAN_TERMS, spans.T, strict=True))
    pl.DataFrame(by_span).write_csv(SPAN_WEIGHTS_FILE, float_precision=3)
    print(f"Trained on {sum(len(some.gjr) for some in examples):,} forecasts.")


if __name__ == "__main__":
    main()
