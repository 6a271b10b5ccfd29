"""The probability that a large move is a split, by logistic rules fitted to real moves."""

import numpy as np
from scipy.special import expit

from volatility.arrays import Floats
from volatility.screening.split_weights import RULES

Terms = dict[str, Floats]  # NaN where the source lacks the column that a term needs


def split_probability(terms: Terms) -> Floats:
    """By the first rule whose terms are all known; NaN if there is none."""
    log_odds = np.full(len(terms["size"]), np.nan)
    for intercept, weights in RULES:
        if weights.keys() <= terms.keys():
            by_rule = intercept + sum(weight * terms[name] for name, weight in weights.items())
            log_odds = np.where(np.isnan(log_odds), by_rule, log_odds)
    probability: Floats = expit(log_odds)
    return probability
