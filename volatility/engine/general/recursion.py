"""Linear recursions along rows.

Each stretch is run from zeros, side by side with the others. What flows in from its neighbour is
then worked out exactly, and its effect added as a multiple of the recursion's impulse responses.

Feedback is (first row, lags, varies). It has a row for each lag. Unless it varies by session, only
each row's first vector is read, and one impulse response serves for every lag.
"""

from volatility.arrays import Floats
from volatility.engine import simd
from volatility.engine.compilation import inlined, inner
from volatility.engine.general.layout import RESPONSES
from volatility.engine.general.rows import (
    LANES,
    PAST_LONGEST_LAG,
    TINY,
    fill,
    fill_margin,
    load_four,
    load_run,
    pass_on,
    store_run,
)

Feedback = tuple[int, int, int]


@inlined
def _link(work: Floats, feedback: Feedback, t: int, lag: int, stride: int) -> simd.Lanes:
    """What t takes from the vector `lag` strides before it. The earlier session holds it."""
    return simd.load(work, (feedback[0] + lag - 1, (t - lag * max(stride, 0)) * feedback[2]))


@inlined
def _response(feedback: Feedback, step: int, stride: int) -> tuple[int, int]:
    """The row of the response to an impulse at this step, and how far back to read it."""
    return (RESPONSES + step, 0) if feedback[2] else (RESPONSES + 0, step * stride)


@inner
def _run_stretches(
    work: Floats, rows: tuple[int, int, int, int], feedback: Feedback, origin: int, stride: int
) -> None:
    """Four rows at once, since each step waits for the one before. A row may be repeated."""
    simd.keep_compact()
    values = simd.repeat(simd.spread(work, 0.0), 4)
    lags, steps = feedback[1], work.shape[1] // LANES
    if lags == 1:  # a loop with no inner one is twice as fast
        for t in range(origin, origin + steps * stride, stride):
            link = _link(work, feedback, t, 1, stride)
            values = simd.add_scaled(load_four(work, rows, t), link, values)
            _store_four(work, rows, t, values)
        return
    for step in range(steps):
        t = origin + step * stride
        sums = load_four(work, rows, t)
        for lag in range(min(lags, step), 1, -1):
            earlier = load_four(work, rows, t - lag * stride)
            sums = simd.add_scaled(sums, _link(work, feedback, t, lag, stride), earlier)
        values = simd.add_scaled(sums, _link(work, feedback, t, 1, stride), values)
        _store_four(work, rows, t, values)


@inlined
def _store_four(work: Floats, rows: tuple[int, int, int, int], t: int, values: simd.Bundle) -> None:
    simd.store(work, (rows[0], t), values[0])
    simd.store(work, (rows[1], t), values[1])
    simd.store(work, (rows[2], t), values[2])
    simd.store(work, (rows[3], t), values[3])


@inner
def _join_stretches(work: Floats, row: int, feedback: Feedback, origin: int, stride: int) -> None:
    simd.keep_compact()
    lags, end = feedback[1], origin + work.shape[1] // LANES * stride
    inflows = simd.stack_matrix(PAST_LONGEST_LAG, LANES)  # into each of a stretch's first steps
    before = simd.stack_matrix(PAST_LONGEST_LAG, LANES)  # the neighbour's last values, newest first
    for _ in range(LANES - 1):  # each round settles one more stretch
        for back in range(lags):
            t = end - (back + 1) * stride
            value = simd.load(work, (row, t))
            for step in range(lags):
                response, delay = _response(feedback, step, stride)
                value += simd.load(inflows, (step, 0)) * simd.load(work, (response, t - delay))
            simd.store(before, (back, 0), pass_on(value, stride))
        for step in range(lags):
            value = simd.spread(work, 0.0)
            for back in range(lags - step):
                link = _link(work, feedback, origin + step * stride, step + back + 1, stride)
                value += link * simd.load(before, (back, 0))
            simd.store(inflows, (step, 0), value)
    for t in range(0, work.shape[1], 4 * LANES):
        sums = load_run(work, row, t)
        for step in range(lags):
            response, delay = _response(feedback, step, stride)
            effects = load_run(work, response, t - delay)
            sums = simd.add_scaled(sums, simd.load(inflows, (step, 0)), effects)
        store_run(work, row, t, sums)


@inlined
def _nth_row(index: int, responses: int, first: int, rows: int) -> int:
    return RESPONSES + index if index < responses else first + min(index - responses, rows - 1)


@inner
def recurse(work: Floats, first: int, rows: int, feedback: Feedback, direction: int) -> None:
    """In each of the rows, y[t + lag] += feedback[lag - 1, t] * y[t], session by session.

    Run backward, it is the transpose: y[t] += feedback[lag - 1, t] * y[t + lag].
    """
    simd.keep_compact()
    links, lags, varies = feedback
    if not (lags and rows):
        return
    origin, stride = 0 if direction > 0 else work.shape[1] - LANES, direction * LANES
    responses = lags if varies else 1
    for step in range(lags):
        fill_margin(work, links + step, (step + 1) * varies)
        simd.store(work, (RESPONSES, origin - (step + 1) * stride), simd.spread(work, 0.0))
    for step in range(responses):
        fill(work, RESPONSES + step, TINY)
        simd.store(work, (RESPONSES + step, origin + step * stride), simd.spread(work, 1.0))
    for i in range(0, responses + rows, 4):
        four = (
            _nth_row(i, responses, first, rows),
            _nth_row(i + 1, responses, first, rows),
            _nth_row(i + 2, responses, first, rows),
            _nth_row(i + 3, responses, first, rows),
        )
        _run_stretches(work, four, feedback, origin, stride)
    for row in range(first, first + rows):
        _join_stretches(work, row, feedback, origin, stride)
