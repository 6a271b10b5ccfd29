"""One window's fit by arch: several starts, the best one polished and checked."""

import numpy as np

from schemas.model import Model
from volatility.arrays import Estimates, Flags, Floats
from volatility.models.arch_model import JointModel
from volatility.models.coefficients import Coefficients, blank_estimates, positions
from volatility.models.mean import Regression
from volatility.models.persistence import variance_equation
from volatility.models.polish import Point, polish
from volatility.models.scaling import Scaling
from volatility.models.starts import starts

_RIVAL = 0.05  # an optimum this close to the best one in log-likelihood may stand in for it


def fit(model: Model, regression: Regression) -> Estimates:
    """The estimates for one estimable regression."""
    estimates = blank_estimates(model.terms, np.array([len(regression.target)]), by_arch=True)
    with np.errstate(all="ignore"):
        scaling = Scaling.of(model, regression)
        point, converged = _maximise(model, scaling.scaled)
        if point is None:
            return estimates
        values, jacobian = scaling.restore(point.values)
        shocks = scaling.scaled.shocks(point.values[: len(regression.columns) + model.ma])
        estimates.values[0] = values
        estimates.converged[0] = converged
        estimates.presample[0] = np.mean(shocks**2) * scaling.unit**2
        estimates.log_likelihood[0] = point.log_likelihood - len(shocks) * np.log(scaling.unit)
        if np.isfinite(point.information).all():
            estimates.std_errors[0], estimates.robust_std_errors[0] = _errors(point, jacobian)
            estimates.nyblom[0] = _nyblom(point.scores @ np.linalg.inv(jacobian))
    return estimates


def _maximise(model: Model, regression: Regression) -> tuple[Point | None, bool]:
    guesses = starts(model, regression)
    joint = JointModel(model, regression, guesses[0])
    found = []
    for guess in guesses:
        values = joint.search(guess)
        if np.isfinite(height := joint.log_densities(values).sum()):
            found.append((height, values))
    best = None
    for height, values in sorted(found, key=lambda pair: -pair[0]):
        if best is not None and height < best.log_likelihood - _RIVAL:
            break
        point, verified = polish(joint.log_densities, values, joint.limits(), _kinked(model))
        if verified and _is_usable(model, joint, point.values):
            return point, True
        best = best or point
    return best, False


def _kinked(model: Model) -> Flags:
    """The terms in which |shock| makes the likelihood rough: the mean's."""
    rough = model.variance in ("egarch", "aparch") or model.distribution == "ged"
    return rough & (np.arange(len(model.terms)) < model.terms.index("omega"))


def _is_usable(model: Model, joint: JointModel, values: Floats) -> bool:
    """Whether the shocks can be recovered, and none of arch's clamps on the variance was at work."""
    roots = np.roots(np.append(1.0, values[positions(model.terms, "ma")]))
    shocks, variances = joint.variances(values)
    equation = variance_equation(model, Coefficients(model.terms, values))
    ours = equation.filter(shocks, float(np.mean(shocks**2)))
    return bool((np.abs(roots) < 1).all() and np.allclose(ours[:-1], variances, 1e-6, 0))


def _errors(point: Point, jacobian: Floats) -> tuple[Floats, Floats]:
    """From the Hessian and from the sandwich; NaN for a term that the likelihood ignores."""
    moves = point.scores.any(axis=0)
    units = np.outer(point.units, point.units)
    inverse = np.linalg.pinv(point.information * units, rcond=1e-12, hermitian=True) * units
    variances = np.diag(jacobian @ inverse @ jacobian.T)
    robust = np.sum((point.scores @ inverse @ jacobian.T) ** 2, axis=0)
    known = moves & (variances > 0)
    return np.sqrt(np.where(known, variances, np.nan)), np.sqrt(np.where(known, robust, np.nan))


def _nyblom(scores: Floats) -> Floats:
    """Each term's statistic, then the joint one."""
    scores = scores - scores.mean(axis=0)  # on a bound they do not sum to 0
    scores /= np.linalg.norm(scores, axis=0)
    each = np.mean(np.cumsum(scores, axis=0) ** 2, axis=0)
    scores = scores[:, np.isfinite(each)]
    sums = np.cumsum(scores, axis=0)
    joint = np.sum(np.linalg.pinv(scores.T @ scores, hermitian=True) * (sums.T @ sums)) / len(sums)
    return np.append(each, joint)
