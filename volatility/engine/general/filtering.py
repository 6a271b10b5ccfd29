"""Running given terms through their windows, in the data's own units."""

import math

from volatility.arrays import Floats, Ints
from volatility.engine import simd
from volatility.engine.compilation import entry
from volatility.engine.elementary import exponential
from volatility.engine.general.coordinates import to_point, to_weights
from volatility.engine.general.density import log_variance
from volatility.engine.general.layout import COUNTED, SHOCK, SPARE, STATE, Layout
from volatility.engine.general.mean import cut_window, find_shocks, load_window
from volatility.engine.general.rows import FIRST_PLACE, LANES, dot, next_place
from volatility.engine.general.variance import SHARP, delta_of, early_state, find_states
from volatility.engine.newton import copy_point

# One window's end: the next value's expectation, the highest state so far, then the next states.
MEAN, PEAK, STATES = range(3)


@entry
def filter_windows(
    series: tuple[Floats, Ints, Ints, Floats],
    ahead: Floats,
    scratch: Floats,
    lengths: Ints,
    layout: Layout,
    terms: Floats,
    presample: Floats,
    bounds: Ints,
    paths: Floats,
    ends: Floats,
) -> None:
    """Fill the shocks and the volatilities (`paths`) between `bounds`, and each window's end.

    A window with any number missing is left as it is.
    """
    values, start, stop, regressors = series
    point, weights = simd.stack_vector(layout.size), simd.stack_vector(layout.weights)
    for window in range(len(start)):
        rows, first = slice(start[window], stop[window]), bounds[window]
        count, total = bounds[window + 1] - first, presample[window]
        for i in range(layout.size):
            total += terms[window, i]
        if count == 0 or not math.isfinite(total):
            continue
        copy_point(layout.size, terms[window], point)
        to_point(layout, point)
        to_weights(layout, point, weights)
        work = scratch[:, : lengths[window]]
        load_window(work, layout, values[rows], regressors[rows], ahead[window])
        cut_window(work, layout)
        find_shocks(work, layout, weights)
        if not math.isfinite(dot(work, SHOCK, SHOCK, COUNTED)):
            continue
        before, delta = (
            early_state(layout, weights, presample[window])[0],
            delta_of(layout, weights),
        )
        find_states(work, count, layout, weights, before, SHARP)
        for t in range(0, work.shape[1], LANES):
            log_h = log_variance(simd.load(work, (STATE, t)), layout.variance, delta)
            simd.store(work, (SPARE, t), exponential(0.5 * log_h))
        peak, t = -math.inf, FIRST_PLACE
        for session in range(first, first + count):
            paths[0, session], paths[1, session] = work[SHOCK, t], work[SPARE, t]
            peak, t = max(peak, work[STATE, t]), next_place(work, t)
        ends[window, MEAN], ends[window, PEAK] = 0.0 - work[SHOCK, t], max(peak, work[STATE, t])
        for session in range(layout.memory + 1):
            ends[window, STATES + session], t = work[STATE, t], next_place(work, t)
        # What those states add to each other is the forecast's to add.
        links, lags, varies = layout.feedback
        for session in range(STATES + layout.memory, STATES, -1):
            for lag in range(0 if varies else min(lags, session - STATES)):
                ends[window, session] -= work[links + lag, 0] * ends[window, session - lag - 1]
