"""How often volmill and arch reach the best GARCH(1,1) optimum that a wide search can find.

python -m benchmarks.optima --panels DIR [--back 0]

DIR holds sp500.parquet and us_all_caps.parquet (symbol, date, adj_close). Each liquid symbol gives
its newest 1,000 returns, or those that end --back sessions earlier. The search is SLSQP from 27
starts on a likelihood that shares no code with the engine, and that likelihood scores every fit.
Optima with alpha1 = 0 are left out of the search's best.
"""

import argparse
import math
from pathlib import Path

import numba
import numpy as np
from arch import arch_model
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from benchmarks.fits import panel_returns, rolling_windows
from volatility import engine
from volatility.arrays import Floats

LENGTH, MOST_ZEROS, WITHIN = 1000, 0.1, 0.05
STARTS = [
    np.array([0, (1 - share) * (1 - beta), share * (1 - beta), beta])
    for beta in (0.0, 0.3, 0.6, 0.8, 0.9, 0.95, 0.98, 0.993, 0.998)
    for share in (0.1, 0.5, 0.9)
]
BOUNDS = [(-1, 1), (1e-8, 10), (0, 1), (0, 1)]
STATIONARY = {"type": "ineq", "fun": lambda x: 1 - x[2] - x[3], "jac": lambda _: [0, 0, -1, -1]}


@numba.njit
def loss(point: Floats, returns: Floats) -> tuple[float, Floats]:
    """Minus the mean log-likelihood, less its constant, and the gradient of that."""
    mu, omega, alpha, beta = point
    square = variance = np.mean((returns - mu) ** 2)
    square_by_mu = -2 * np.mean(returns - mu)
    slopes, gradient, value = np.array([square_by_mu, 0, 0, 0]), np.zeros(4), 0.0
    for shock in returns - mu:
        drive = (alpha * square_by_mu, 1.0, square, variance)
        variance = omega + alpha * square + beta * variance
        square, square_by_mu = shock * shock, -2 * shock
        value += math.log(variance) + square / variance
        for i in range(4):
            slopes[i] = drive[i] + beta * slopes[i]
            gradient[i] += (1 - square / variance) / variance * slopes[i]
        gradient[0] += square_by_mu / variance
    return value / (2 * len(returns)), gradient / (2 * len(returns))


def wide_search(returns: Floats) -> float:
    """The least loss at an optimum that reacts to shocks."""
    options = {"jac": True, "bounds": BOUNDS, "constraints": STATIONARY, "tol": 1e-10}
    ends = (minimize(loss, start, (returns,), "SLSQP", **options) for start in STARTS)
    return min((end.fun for end in ends if end.success and end.x[2] > 1e-6), default=math.inf)


def shortfalls(returns: Floats) -> tuple[float, float]:
    """How far the log-likelihoods of volmill and arch fall below the wide search's."""
    returns = returns / returns.std()  # where arch's optimiser does best
    windows = rolling_windows([returns], LENGTH)
    ours = engine.fit(windows, constant=True, asymmetric=False, student=False).values[0]
    theirs = arch_model(returns).fit(disp="off", show_warning=False, backcast=1.0).params
    best = wide_search(returns)
    first, second = (loss(np.array(point), returns)[0] - best for point in (ours, theirs))
    return LENGTH * first, LENGTH * second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path, required=True)
    parser.add_argument("--back", type=int, default=0)
    arguments = parser.parse_args()

    print(f"{'within 0.05':<12}{'symbols':>8}{'volmill':>9}{'worst':>7}{'arch':>9}{'worst':>7}")
    for panel in ("sp500", "us_all_caps"):
        series = panel_returns(arguments.panels / f"{panel}.parquet")
        needed = LENGTH + arguments.back
        windows = [returns[-needed:][:LENGTH] for returns in series if len(returns) >= needed]
        with threadpool_limits(1):
            gaps = np.array([shortfalls(r) for r in windows if np.mean(r == 0) < MOST_ZEROS])
        rates = (f"{np.mean(gap <= WITHIN):>9.2%}{np.nanmax(gap):>7.1f}" for gap in gaps.T)
        print(f"{panel:<12}{len(gaps):>8}" + "".join(rates))


if __name__ == "__main__":
    main()
