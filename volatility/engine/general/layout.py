"""What the compiled code knows of a model, and which rows of its scratch space hold what.

    u[t] = target[t] - slopes . columns[t] - ma . earlier shocks
    s[t] = omega + the sum over lagged weights of weight * source[t - lag]

The state s is h, h^(delta / 2) or log h. A source is s itself, or news: a function of the shock.

A model has three sets of parameters, in the same order. *Terms* are what users see. *Weights* are
those of the equations above, with 1 / shape as `tail`. A *point* is in the solver's coordinates.
"""

from typing import Any, NamedTuple

import numpy as np

from volatility.arrays import Floats, Ints

GARCH, GJR, APARCH, EGARCH = range(4)
NORMAL, STUDENT, GED = range(3)

# One session's deviance depends on the weights through these variables alone.
BY_SHOCK, BY_STATE, BY_DELTA, BY_TAIL, BY_SKEW, VARIABLES = range(6)

# numpy's integers, since numba would compile a function anew for each of Python's passed to it.
_ROWS: Any = np.arange(64)
ZERO, ONES, TINIES = _ROWS[:3]  # the same in every session
COUNTED, TARGET, SHOCK, STATE, SPARE, STATE_ADJOINT, SHOCK_ADJOINT = _ROWS[3:10]
SCALE = _ROWS[10]  # EGARCH's 1 / volatility
NEWS = _ROWS[11]  # two kinds, each a jet by the shock and by `news_variable`
SLOPES = NEWS + 12  # of the deviance, by each variable
BENDS = SLOPES + VARIABLES  # its second derivatives, as a packed lower triangle
BEND_ROWS = BENDS + np.cumsum(np.arange(VARIABLES))  # where each variable's begin
RESPONSES = BENDS + VARIABLES * (VARIABLES + 1) // 2  # a recursion's, to an impulse at each lag
COLUMNS = RESPONSES + 20  # the model's own rows start here
NO_LAG, ONE_LAG, ONE_ROW, NO_TERM, FORWARD, BACKWARD = np.array([0, 1, 1, -1, 1, -1])


class Layout(NamedTuple):
    """Orders, the positions of terms (-1 for one that the model lacks), and rows."""

    variance: int
    distribution: int
    constant: int
    ar: int
    d: int
    ma: int
    held_back: int
    columns: int  # mu, ar and x terms; the ma terms follow, then omega
    arch_lags: int
    garch_lags: int
    memory: int  # the longest lag in the variance
    partials: int  # whether ar and ma have partial autocorrelations as coordinates
    omega: int
    free_means: int  # the terms before omega, or 0 for no derivatives by them
    delta: int
    tail: int
    skew: int
    size: int  # terms
    weights: int  # APARCH has a further weight for each alpha: that of the presample
    news_variable: int

    feedback: tuple[int, int, int]  # of the state on itself, as recursion.py takes it
    ma_feedback: tuple[int, int, int]
    state_paths: int  # the first of the rows in paths[BY_STATE], which are adjacent
    scores: int
    rows: int

    lags: Ints  # by weight; 0 if it is not lagged
    sources: Ints  # by weight
    early_shares: Floats  # by weight: its source before the window, as a share of the state there
    source_slopes: Ints  # variable x weight: the row of its source's derivative, maybe ZERO
    paths: Ints  # variable x weight: the row of the variable's derivative by it, maybe ZERO
    tiles: Ints  # the sums in the derivatives
    column_tiles: Ints  # the summed products of the regression's columns and its target
    score_tiles: Ints  # those of the scores
