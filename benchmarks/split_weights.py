"""Fits the rules that tell splits from crashes, and rewrites volatility/screening/split_weights.py.

python -m benchmarks.split_weights --panels DIR

The splits are those of nse_raw that nse_actions.csv lists, and the crashes are the huge falls of
us_all_caps and sp500. Only the development half of the symbols is read.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from statsmodels.discrete.discrete_model import Logit

from benchmarks.splits import labelled_splits, read_half
from volatility.screening import Context, split_weights
from volatility.screening.evidence import Evidence
from volatility.screening.findings import Findings

ALWAYS = ("size", "usual_move", "misfit", "prior_year")
VOLUME = ("value", "volume_before")
TRADING = (("range", *VOLUME), ("range",), VOLUME, ())
RIDGE = 0.5  # a few hundred moves nearly separate, so plain estimates would be too sure
HEADER = '''"""Written by `python -m benchmarks.split_weights`. Do not edit."""
# ruff: noqa: E501

# An intercept and the weights of `Evidence`'s terms, from the fullest rule to the barest.
RULES: list[tuple[float, dict[str, float]]] = [
'''


def huge_falls(folder: Path, name: str) -> pl.DataFrame:
    """The symbol, date and terms of each huge fall from one session to the next."""
    prices = read_half(folder, name, held_out=False)
    found = Findings(prices, Context())
    rows = np.array([jump.row for jump in found.jumps if jump.huge and jump.move < 0])
    rows = rows[found.histories.days[rows] - found.histories.days[rows - 1] <= 7]
    seen = Evidence(found.histories, found.labels, rows, found.actions.factors)
    return prices[rows].select("symbol", "date", **seen.terms(), **seen.later_terms())


def fit(moves: pl.DataFrame, terms: tuple[str, ...]) -> tuple[float, dict[str, float]]:
    """Logistic regression with a ridge penalty, by Newton's method."""
    known = moves.filter(pl.all_horizontal(pl.col(terms).is_finite()))
    model = Logit(known["split"].to_numpy(), known.select(pl.lit(1.0), *terms).to_numpy())
    weights, penalty = np.zeros(len(terms) + 1), np.diag([0] + [RIDGE] * len(terms))
    for _ in range(50):
        score = model.score(weights) - penalty @ weights
        weights += np.linalg.solve(penalty - model.hessian(weights), score)
    intercept, *slopes = weights.round(2).tolist()
    return intercept, dict(zip(terms, slopes, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=Path, required=True, metavar="DIR")
    folder = parser.parse_args().panels
    splits = huge_falls(folder, "nse_raw")
    splits = splits.join(labelled_splits(folder), on=("symbol", "date"), how="semi")
    crashes = pl.concat(huge_falls(folder, name) for name in ("us_all_caps", "sp500"))
    moves = pl.concat([splits.with_columns(split=1), crashes.with_columns(split=0)])
    rules = [fit(moves, ALWAYS + day + later) for later in (("following",), ()) for day in TRADING]
    lines = "".join(f"    {rule},\n" for rule in rules).replace("'", '"')
    Path(split_weights.__file__).write_text(f"{HEADER}{lines}]  # fmt: skip\n")
    print(f"{len(splits)} splits, {len(crashes)} crashes\n{lines}")


if __name__ == "__main__":
    main()
