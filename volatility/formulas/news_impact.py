"""What a shock adds to the variance under each model, and the news impact curve."""

import math

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats

MEAN_SIZE = math.sqrt(2 / math.pi)  # E|z| for the normal; as in arch, omega absorbs any other's


def shock_terms(kind: str, alpha: Floats, gamma: Floats, delta: float, shocks: Floats) -> Floats:
    """Lag x shock: what each adds to volatility^delta, or, standardised, to EGARCH's log h."""
    alpha, gamma = alpha[:, None], gamma[:, None]
    if kind == "egarch":
        return np.asarray(alpha * (np.abs(shocks) - MEAN_SIZE) + gamma * shocks)
    if kind == "aparch":
        return np.asarray(alpha * (np.abs(shocks) - gamma * shocks) ** delta)
    return np.asarray((alpha + gamma * (shocks < 0)) * shocks**2)


def news_impact(
    model: Model, estimates: dict[str, float], variance: float, shocks: Floats
) -> Floats:
    """The next variance after each of today's shocks (Engle and Ng, 1993).

    Today's and earlier variances are `variance`. Earlier shocks are one standard deviation,
    half of them down.
    """
    lags = range(1, max(model.arch_lags, model.garch_lags, 1) + 1)
    alpha, gamma, beta = (
        np.array([estimates.get(f"{stem}{lag}", 0.0) for lag in lags])
        for stem in ("alpha", "gamma", "beta")
    )
    in_logs, delta = model.variance == "egarch", estimates.get("delta", 2.0)
    deviation = math.sqrt(variance)
    moves = np.append([-deviation, deviation], shocks) / (deviation if in_logs else 1)
    terms = shock_terms(model.variance, alpha, gamma, delta, moves)
    state = math.log(variance) if in_logs else deviation**delta
    total = estimates["omega"] + beta.sum() * state + terms[1:, :2].sum() / 2 + terms[0, 2:]
    return np.asarray(np.exp(total) if in_logs else total ** (2 / delta))
