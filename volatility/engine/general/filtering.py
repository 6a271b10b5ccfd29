"""Running given terms through their windows, in the data's own units."""

import math

from volatility.arrays import Floats, Ints
from volatility.engine import simd
from volatility.engine.compilation import entry
from volatility.engine.elementary import exponential
from volatility.engine.general.coordinates import to_point, to_weights
from volatility.engine.general.density import log_variance
from volatility.engine.general.layout import COUNTED, SHOCK, SPARE, STATE, Layout
from volatility.engine.general.mean import find_shocks, load_window
from volatility.engine.general.rows import LANES, copy_in_order, dot, next_place, place_of
from volatility.engine.general.variance import EXACT, SHARP, delta_of, early_state, find_states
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
        find_shocks(work, layout, weights)
        if not math.isfinite(dot(work, SHOCK, SHOCK, COUNTED)):
            continue
        before, delta = (
            early_state(layout, weights, presample[window])[0],
            delta_of(layout, weights),
        )
        find_states(work, layout, weights, before, SHARP, EXACT)
        after = place_of(work, count)
        peak, peaks = work[STATE, after], simd.spread(work, -math.inf)
        for t in range(0, work.shape[1], LANES):
            state = simd.load(work, (STATE, t))
            log_h = log_variance(state, layout.variance, delta)
            simd.store(work, (SPARE, t), exponential(0.5 * log_h))
            peaks = simd.if_positive((state - peaks) * simd.load(work, (COUNTED, t)), state, peaks)
        for stretch in range(LANES):
            peak = max(peak, simd.lane(peaks, stretch))
        copy_in_order(work, SHOCK, paths[0, first : first + count])
        copy_in_order(work, SPARE, paths[1, first : first + count])
        ends[window, MEAN], ends[window, PEAK] = 0.0 - work[SHOCK, after], peak
        for session in range(layout.memory + 1):
            ends[window, STATES + session], after = work[STATE, after], next_place(work, after)
        # What those states add to each other is the forecast's to add.
        for session in range(STATES + layout.memory, STATES, -1):
            for i in range(layout.size):
                if layout.sources[i] == STATE and layout.lags[i] <= session - STATES:
                    ends[window, session] -= weights[i] * ends[window, session - layout.lags[i]]
