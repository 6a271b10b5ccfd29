"""Fits and filters by the general likelihood, in a model's own terms and the data's units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from schemas.settings.model import Model
from volatility.arrays import Estimates, Flags, Floats, Ints, Windows
from volatility.engine.general import filtering, fitting
from volatility.engine.general.layout import COLUMNS, TARGET
from volatility.engine.general.mean import CENTRES, SCALES
from volatility.engine.general.rows import in_order, row_lengths, scratch_rows
from volatility.engine.inference import ERRORS, NYBLOM, ROBUST_ERRORS
from volatility.engine.newton import SHARE
from volatility.engine.parameters import round_persistence
from volatility.engine.search import DEGENERATE, DOMINANT
from volatility.engine.windows import plain_arrays, read_only
from volatility.models.specification import bounds_of, layout_of
from volatility.models.starts import starts
from volatility.models.terms import TermValues, blank_estimates, positions


@dataclass(frozen=True)
class Regression:
    """One window in standard units, differenced and lagged, with its starts."""

    target: Floats
    columns: Floats  # column x session; they go with mu, the ar and the x terms
    starts: Floats  # start x term


@dataclass(frozen=True)
class Filtered:
    """Paths end to end, and what each window leaves for the sessions after it."""

    shocks: Floats
    volatility: Floats
    bounds: Ints
    mean: Floats  # of the next value; NaN if that needs a regressor that is not yet known
    peak: Floats  # the highest state, the next one included
    known: Floats  # window x session: omega, plus what the window adds to that session's state


def fit(model: Model, windows: Windows, guesses: Floats | None = None) -> tuple[Estimates, Flags]:
    """The fits, and which windows are degenerate. `guesses` replace the usual starts."""
    layout, bounds = layout_of(model), bounds_of(model)
    layouts = layout, layout_of(model, held_mean=True)
    if guesses is None:
        usual, means, always = starts(model)
        guesses = np.tile(usual, (len(windows), 1, 1))
    else:
        means, always = 0, guesses.shape[1]
    vectors = np.full((len(windows), fitting.SUMMARY + 1, layout.weights + 1), np.nan)
    matrices = np.zeros((len(windows), fitting.DRIFT + 1, layout.weights, layout.weights))
    vectors[:, fitting.SUMMARY, fitting.DEVIANCE] = DEGENERATE
    for index, work, count, peak in _prepared(model, windows, vectors, guesses):
        fitting.to_points(layout, bounds, guesses[index])
        # An outlier ties the best mean to the variance, so no start may borrow from another.
        plan = guesses[index], means if peak < DOMINANT else 0, always
        fitting.fit_window(
            work, count, peak, layouts, bounds, plan, vectors[index], matrices[index]
        )

    estimates = blank_estimates(model.terms, _counts(model, windows), by_arch=False)
    deviance = vectors[:, fitting.SUMMARY, fitting.DEVIANCE]
    done = estimates.converged[:] = np.isfinite(deviance)
    vectors, matrices, counts = vectors[done], matrices[done], estimates.n_obs[done]
    points, unit = (
        vectors[:, fitting.POINT, : layout.size].copy(),
        vectors[:, SCALES, layout.columns],
    )
    values, jacobian = _terms(model, vectors, matrices[:, fitting.JACOBIAN, : layout.size])
    _restore_units(model, vectors, values, jacobian)
    inferred = np.full((len(points), NYBLOM + 1, layout.size + 1), np.nan)
    terms = jacobian, np.linalg.inv(jacobian).transpose(0, 2, 1).copy()
    fitting.infer_windows(bounds, points, counts, matrices, terms, inferred)
    estimates.values[done], estimates.nyblom[done] = values, inferred[:, NYBLOM]
    estimates.std_errors[done] = inferred[:, ERRORS, :-1]
    estimates.robust_std_errors[done] = inferred[:, ROBUST_ERRORS, :-1]
    estimates.log_likelihood[done] = -deviance[done] / 2 - counts * np.log(unit)
    estimates.presample[done] = vectors[:, fitting.SUMMARY, fitting.PRESAMPLE] * unit**2
    return estimates, deviance == DEGENERATE


def regressions(model: Model, windows: Windows) -> dict[int, Regression]:
    """What the solver sees of each window that is not degenerate."""
    (usual, _, always), columns = starts(model), layout_of(model).columns
    guesses = np.tile(usual[:always], (len(windows), 1, 1))
    units = np.empty((len(windows), SCALES + 1, columns + 1))
    return {
        index: Regression(
            in_order(work[TARGET], count), in_order(work[COLUMNS:][:columns], count), guesses[index]
        )
        for index, work, count, _ in _prepared(model, windows, units, guesses)
    }


def run(model: Model, estimates: Estimates, windows: Windows) -> Filtered:
    """Filter window i with fit i, from that fit's presample."""
    if estimates.values.shape != (len(windows), len(model.terms)):
        raise ValueError("Each window needs one fit.")
    layout = layout_of(model)._replace(partials=0)  # given terms need not be within the bounds
    series, bounds = _series(model, windows), np.append(0, np.cumsum(_counts(model, windows)))
    ahead = np.empty((len(windows), 0))
    if model.x_lags and windows.next_regressors is not None:
        ahead = windows.next_regressors
    paths = np.empty((2, bounds[-1]))
    ends = np.full((len(windows), filtering.STATES + layout.memory + 1), np.nan)
    terms, presample = (
        read_only(array, np.float64) for array in (estimates.values, estimates.presample)
    )
    known_ahead, scratch = np.ascontiguousarray(np.nan_to_num(ahead)), _scratch(model, windows)
    filtering.filter_windows(
        series, known_ahead, *scratch, layout, terms, presample, bounds, paths, ends
    )
    for left in np.flatnonzero(np.isnan(ends[:, filtering.MEAN])):
        paths[:, bounds[left] : bounds[left + 1]] = np.nan
    mean = np.where(np.isnan(ahead).any(axis=1), np.nan, ends[:, filtering.MEAN])
    peak, known = ends[:, filtering.PEAK], ends[:, filtering.STATES :]
    return Filtered(paths[0], paths[1], bounds, mean, peak, known)


def _prepared(
    model: Model, windows: Windows, units: Floats, guesses: Floats
) -> Iterator[tuple[int, Floats, int, float]]:
    """Each window that is not degenerate: its index, rows, sessions and largest shock's share."""
    layout, (scratch, lengths) = layout_of(model), _scratch(model, windows)
    values, start, stop, regressors = _series(model, windows)
    for index, rows in enumerate(map(slice, start.tolist(), stop.tolist())):
        work = scratch[:, : lengths[index]]
        peak = fitting.prepare(
            work, layout, values[rows], regressors[rows], units[index], guesses[index]
        )
        if np.isfinite(peak):
            yield index, work, rows.stop - rows.start - layout.held_back, peak


def _counts(model: Model, windows: Windows) -> Ints:
    return np.maximum(windows.lengths - model.held_back, 0)


def _scratch(model: Model, windows: Windows) -> tuple[Floats, Ints]:
    """Room for any of the windows, and the length of each one's rows."""
    lengths = row_lengths(_counts(model, windows))
    return scratch_rows(layout_of(model).rows, lengths), lengths


def _series(model: Model, windows: Windows) -> tuple[Floats, Ints, Ints, Floats]:
    regressors = np.empty((len(windows.values), 0))
    if model.x_lags:
        if windows.regressors is None or windows.next_regressors is None:
            raise ValueError("An ADL model needs windows from with_regressor.")
        regressors = windows.regressors.reshape(len(windows.values), len(model.x_lags))
    return *plain_arrays(windows), read_only(regressors, np.float64)


def _terms(model: Model, vectors: Floats, weight_slopes: Floats) -> tuple[Floats, Floats]:
    """The terms in standard units, and their derivatives by the solver's coordinates."""
    terms, size = model.terms, len(model.terms)
    values = vectors[:, fitting.POINT, :size].copy()
    round_persistence(values, bounds_of(model)[SHARE])
    jacobian = np.tile(np.eye(size), (len(values), 1, 1))
    as_weights = positions(terms, "ar", "ma", *["alpha"] * (model.variance == "egarch"))
    values[:, as_weights] = vectors[:, fitting.WEIGHTS, as_weights]
    jacobian[:, as_weights] = weight_slopes[:, as_weights, :size]
    if model.variance == "gjr":
        for table in (values, jacobian):
            table[:, positions(terms, "gamma")] -= table[:, positions(terms, "alpha")]
    shape = positions(terms, "shape")
    values[:, shape] = 1 / values[:, shape]
    jacobian[:, shape] *= -(values[:, shape, None] ** 2)
    return values, jacobian


def _restore_units(model: Model, vectors: Floats, values: Floats, jacobian: Floats) -> None:
    terms, columns, omega = model.terms, layout_of(model).columns, layout_of(model).omega
    unit, fits = vectors[:, SCALES, columns], TermValues(terms, values)
    factors, centres = unit[:, None] / vectors[:, SCALES, :columns], vectors[:, CENTRES, :columns]
    values[:, :columns] *= factors
    jacobian[:, :columns] *= factors[..., None]
    if model.constant:
        values[:, 0] += vectors[:, CENTRES, columns] - (centres * values[:, :columns]).sum(axis=1)
        jacobian[:, 0] -= (centres[..., None] * jacobian[:, :columns]).sum(axis=1)
    if model.variance == "egarch":
        values[:, omega] += 2 * np.log(unit) * (1 - fits.total("beta"))
        jacobian[:, omega, positions(terms, "beta")] = -2 * np.log(unit)[:, None]
    else:
        jacobian[:, omega, omega] = np.float_power(
            unit, fits.total("delta") if "delta" in terms else 2
        )
        values[:, omega] *= jacobian[:, omega, omega]
        jacobian[:, omega, positions(terms, "delta")] = (values[:, omega] * np.log(unit))[:, None]
