"""A model's settings as the general likelihood takes them: its layout and its bounds."""

from functools import cache
from string import digits

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Floats
from volatility.engine.general import layout as codes
from volatility.engine.general.coordinates import LARGEST_PARTIAL
from volatility.engine.general.layout import BY_DELTA, BY_SHOCK, BY_STATE, NEWS, Layout
from volatility.engine.parameters import LEAST_OMEGA, STUDENT_TAILS
from volatility.models.terms import positions
from volatility.models.tiles import derivative_tiles, product_tiles

LARGEST_SKEW = 0.95  # at 1 one tail vanishes, and with it the quantiles
POWERS = (0.5, 4.0)  # below, the likelihood has a sharp peak at every return
_LARGEST_TILT = 0.9997
_TAILS = {"t": STUDENT_TAILS, "skewt": (1 / 300, 1 / 2.05), "ged": (1 / 500, 1 / 1.01)}

_VARIANCES = {"gjr": codes.GJR, "aparch": codes.APARCH, "egarch": codes.EGARCH}
_DISTRIBUTIONS = {"normal": codes.NORMAL, "ged": codes.GED}


@cache
def layout_of(model: Model, held_mean: bool = False) -> Layout:
    """Where each term, and each row of the scratch space, is. A held mean has no derivatives."""
    terms, aparch = model.terms, model.variance == "aparch"
    alpha, gamma, beta = (positions(terms, stem) for stem in ("alpha", "gamma", "beta"))
    delta, tail, skew = (terms.index(t) if t in terms else -1 for t in ("delta", "shape", "skew"))
    omega, weights = terms.index("omega"), len(terms) + len(alpha) * aparch
    news_variable = {"egarch": BY_STATE, "aparch": BY_DELTA}.get(model.variance, BY_SHOCK)

    lags, sources = np.zeros((2, weights), np.int64)
    early_shares = np.zeros(weights)
    source_slopes, paths = np.full((2, codes.VARIABLES, weights), codes.ZERO)
    news_share = {"garch": 1.0, "gjr": 0.5}.get(model.variance, 0.0)
    for places, source, share in (
        (alpha, NEWS, news_share),
        (gamma, NEWS + 6, news_share),
        (beta, codes.STATE, 1.0),
        (np.arange(len(terms), weights), codes.ZERO, 1.0),
    ):
        lags[places] = np.arange(len(places)) + 1
        sources[places], early_shares[places] = source, share
    news = np.append(alpha, gamma)
    source_slopes[news_variable, news] = sources[news] + 2
    source_slopes[BY_SHOCK, news] = sources[news] + 1
    source_slopes[BY_STATE, beta] = codes.ONES
    feedback_lags = int(lags[source_slopes[BY_STATE] != codes.ZERO].max(initial=0))

    columns, free_means = omega - model.ma, 0 if held_mean else omega
    # The mean reaches the state only through the news and the presample.
    first = omega - free_means * bool(len(alpha))
    moves_state = np.setdiff1d(np.arange(first, weights), (tail, skew))
    counts = (codes.COLUMNS + columns, feedback_lags, model.ma, omega, len(moves_state), weights)
    feedback, ma_feedback, shock_paths, state_paths, scores, rows = np.cumsum(counts).tolist()
    paths[BY_SHOCK, :free_means] = shock_paths + np.arange(free_means)
    paths[BY_STATE, moves_state] = np.arange(state_paths, scores)
    for variable, place in enumerate((delta, tail, skew), BY_DELTA):
        if place >= 0:
            paths[variable, place] = codes.ONES
    layout = Layout(
        variance=_VARIANCES.get(model.variance, codes.GARCH),
        distribution=_DISTRIBUTIONS.get(model.distribution, codes.STUDENT),
        constant=int(model.constant),
        ar=model.ar,
        d=model.d,
        ma=model.ma,
        held_back=model.held_back,
        columns=columns,
        arch_lags=len(alpha),
        garch_lags=len(beta),
        memory=int(lags.max()),
        partials=int(model.ma > 0),
        omega=omega,
        free_means=free_means,
        delta=delta,
        tail=tail,
        skew=skew,
        size=len(terms),
        weights=weights,
        news_variable=news_variable,
        feedback=(feedback, feedback_lags, int(model.variance == "egarch")),
        ma_feedback=(ma_feedback, model.ma, 0),
        state_paths=state_paths,
        scores=scores,
        rows=rows,
        lags=lags,
        sources=sources,
        early_shares=early_shares,
        source_slopes=source_slopes,
        paths=paths,
        tiles=np.empty(0, np.int64),
        column_tiles=product_tiles([*range(codes.COLUMNS, feedback), codes.TARGET]),
        score_tiles=product_tiles(range(scores, rows)),
    )
    return layout._replace(tiles=derivative_tiles(layout))


def bounds_of(model: Model) -> Floats:
    """The bounds of the solver's coordinates, as newton.py lays them out."""
    free = (-np.inf, np.inf)
    share = 0.5 if model.variance == "gjr" else 1.0
    by_term = {
        "omega": (LEAST_OMEGA, np.inf, 0, 0),
        "alpha": (0, np.inf, share, 1),
        "gamma": (0, np.inf, share, 1),
        "beta": (0, np.inf, 1, 0),
        "delta": (*POWERS, 0, 0),
        "shape": (*_TAILS.get(model.distribution, free), 0, 0),
        "skew": (-LARGEST_SKEW, LARGEST_SKEW, 0, 0),
    }
    if model.ma:
        by_term["ar"] = by_term["ma"] = (-LARGEST_PARTIAL, LARGEST_PARTIAL, 0, 0)
    if model.variance == "aparch":
        by_term |= {"alpha": (0, 1, 0, 1), "gamma": (-_LARGEST_TILT, _LARGEST_TILT, 0, 0)}
    if model.variance == "egarch":
        by_term |= {"omega": (*free, 0, 0), "alpha": (*free, 0, 1), "gamma": (*free, 0, 1)}
        # Large shocks may not lower the variance: the filter would never forget its start.
        by_term["alpha1"] = (0, np.inf, 0, 1)
    stems = (term if term in by_term else term.rstrip(digits) for term in model.terms)
    return np.array([by_term.get(stem, (*free, 0, 0)) for stem in stems], np.float64).T.copy()
