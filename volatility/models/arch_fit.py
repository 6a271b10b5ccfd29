"""One window's fit by arch: several starts, the best one polished and checked."""

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Estimates, Floats
from volatility.models.arch_model import JointModel
from volatility.models.inference import infer
from volatility.models.mean import Regression
from volatility.models.persistence import variance_equation
from volatility.models.polish import Point, polish, touched_limits
from volatility.models.scaling import Scaling
from volatility.models.starts import starts
from volatility.models.terms import TermValues, blank_estimates, positions

_RIVAL = 0.05  # an optimum this close to the best one in log-likelihood may stand in for it


def fit(model: Model, regression: Regression) -> Estimates:
    """The estimates for one estimable regression."""
    estimates = blank_estimates(model.terms, np.array([len(regression.target)]), by_arch=True)
    with np.errstate(all="ignore"):
        scaling = Scaling.of(model, regression)
        guesses = starts(model, scaling.scaled)
        joint = JointModel(model, scaling.scaled, guesses[0])
        point, converged = _maximise(model, joint, guesses)
        if point is None:
            return estimates
        values, jacobian = scaling.restore(point.values)
        shocks = joint.variances(point.values)[0]
        estimates.values[0] = values
        estimates.converged[0] = converged
        estimates.presample[0] = np.mean(shocks**2) * scaling.unit**2
        estimates.log_likelihood[0] = point.log_likelihood - len(shocks) * np.log(scaling.unit)
        if converged:
            inferred = infer(point, touched_limits(point, joint.limits()), jacobian)
            estimates.std_errors[0], estimates.robust_std_errors[0], estimates.nyblom[0] = inferred
    return estimates


def _maximise(model: Model, joint: JointModel, guesses: list[Floats]) -> tuple[Point | None, bool]:
    found = []
    for guess in guesses:
        values = joint.search(guess)
        if np.isfinite(height := joint.log_densities(values).sum()):
            found.append((height, values))
    # |shock| makes the likelihood rough in the mean's terms.
    rough = model.variance in ("egarch", "aparch") or model.distribution == "ged"
    kinked = rough & (np.arange(len(model.terms)) < model.terms.index("omega"))
    best = None
    for height, values in sorted(found, key=lambda pair: -pair[0]):
        if best is not None and height < best.log_likelihood - _RIVAL:
            break
        point, verified = polish(joint.log_densities, values, joint.limits(), kinked)
        if verified and _is_usable(model, joint, point.values):
            return point, True
        best = best or point
    return best, False


def _is_usable(model: Model, joint: JointModel, values: Floats) -> bool:
    """Whether the shocks can be recovered, and arch did not have to clamp the variance."""
    roots = np.roots(np.append(1.0, values[positions(model.terms, "ma")]))
    shocks, variances = joint.variances(values)
    equation = variance_equation(model, TermValues(model.terms, values))
    ours = equation.filter(shocks, float(np.mean(shocks**2)))
    return bool((np.abs(roots) < 1).all() and np.allclose(ours[:-1], variances, 1e-6, 0))
