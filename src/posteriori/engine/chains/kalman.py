"""The Kalman filter, one reading at a time, and the smoother of de Jong (1989).

Neither inverts a matrix, so variances may be zero. Matrices are flat, and `fixed` is as in
`markov.py`. Once the covariance stops changing, steps share its record and cost only their means.
"""

import math
from typing import NamedTuple

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.chains.frontier import DONE, SMOOTH
from posteriori.engine.chains.markov import Fixed, dot
from posteriori.engine.jit import helper, in_place, patient

_SETTLED = 4e-16  # the relative change within which a covariance is steady
_ROUNDING = 1e-13  # a variance that falls so far in one step is zero


class StateSpace(NamedTuple):
    """state = shift + transition × last state + noise; reading = offset + loading · state + noise.

    Each array has a first axis for the draws and the kinds of step, and is flat within those.
    """

    kinds: int
    shift: Floats
    transition: Floats
    transposed: Floats
    covariance: Floats
    offset: Floats
    loading: Floats
    variance: Floats


class Series(NamedTuple):
    """What a pass reads, and what it fills."""

    values: Floats  # (readings, rows), with NaN for a gap
    kind: Ints  # of each row
    bounds: Ints
    start: Floats  # the mean and then the covariance, before each series
    job: int
    asked: Ints  # some readings
    evidence: Floats  # (draws, rows)
    moments: Floats  # (2, draws, asked, rows): means and variances


class Records(NamedTuple):
    """What the filter leaves for the smoother. With one record, each overwrites the last."""

    means: Floats  # for each row: the state's, and each reading's error over its variance
    spreads: Floats  # the state's covariance; each reading's gain; each one's precision and its log
    record: Ints  # of each row, in `spreads`
    work: Floats
    seen: Flags  # which readings the last row had


@helper(inline=True)
def _sandwich(
    matrix: Floats, at: int, source: Floats, source_at: int, work: Floats, n: int
) -> None:
    """Put matrix × source × matrixᵀ at the start of `work`, for a symmetric source."""
    for i in range(n):
        for j in range(n):
            work[n * n + i * n + j] = dot(matrix, at + i * n, source, source_at + j * n, n)
    for i in range(n):
        for j in range(i + 1):
            work[i * n + j] = work[j * n + i] = dot(work, n * n + i * n, matrix, at + j * n, n)


@helper(inline=True)
def _has_settled(new: Floats, old: Floats, at: int, n: int) -> bool:
    for i in range(n):
        for j in range(i + 1):
            change = new[i * n + j] - old[at + i * n + j]
            if change * change > _SETTLED**2 * abs(new[i * n + i] * new[j * n + j]):
                return False
    return True


@helper(inline=True)
def _spread(model: StateSpace, records: Records, kind: int, before: int, at: int, n: int) -> bool:
    """The next record of the covariance, and whether that is as it was."""
    spreads, work, loading, count = records.spreads, records.work, model.loading, len(records.seen)
    _sandwich(model.transition, kind * n * n, spreads, before, work, n)
    for entry in range(n * n):
        work[entry] += model.covariance[kind * n * n + entry]
    cross, predicted = n * n, 2 * n * n
    for i in range(n):
        work[predicted + i] = work[i * n + i]
    for reading in range(count):
        z, gain, noise = (
            (kind * count + reading) * n,
            at + (n + reading) * n,
            model.variance[kind * count + reading],
        )
        precision = at + (n + count) * n + 2 * reading
        spreads[precision] = 0.0
        if not records.seen[reading]:
            continue
        for i in range(n):
            work[cross + i] = dot(work, i * n, loading, z, n)
        variance, before_readings = max(dot(work, cross, loading, z, n), 0.0) + noise, 0.0
        for i in range(0 if noise else n):
            before_readings += loading[z + i] ** 2 * work[predicted + i]
        if variance <= _ROUNDING * before_readings:
            continue
        spreads[precision], spreads[precision + 1] = 1 / variance, math.log(2 * math.pi * variance)
        for i in range(n):
            spreads[gain + i] = work[cross + i] / variance
        for i in range(n):
            own = spreads[gain + i]
            for j in range(n):
                work[i * n + j] -= own * work[cross + j]
        for i in range(n if variance > 1e3 * noise else 0):  # Joseph's form mends the cancellation
            own = dot(work, i * n, loading, z, n) - noise * spreads[gain + i]
            for j in range(n):
                work[i * n + j] -= own * spreads[gain + j]
    is_steady = _has_settled(work, spreads, before, n)
    for entry in range(n * n):
        spreads[at + entry] = work[entry]
    return is_steady


@helper(inline=True)
def _filter(
    model: StateSpace, series: Series, records: Records, draw: int, which: int, n: int
) -> int:
    means, spreads, work, count = records.means, records.spreads, records.work, len(records.seen)
    is_kept, width = series.job == SMOOTH, (n + count) * n + 2 * count
    for entry in range(n * n):
        spreads[entry] = series.start[n + entry]
    for i in range(n):
        means[i] = series.start[i]
    at, here, is_steady = 0, 0, False
    for row in range(series.bounds[which], series.bounds[which + 1]):
        kind = draw * model.kinds + series.kind[row]
        is_steady = is_steady and series.kind[row] == series.kind[row - 1]
        for reading in range(count):
            is_seen = not math.isnan(series.values[reading, row])
            is_steady &= is_seen == records.seen[reading]
            records.seen[reading] = is_seen
        if not is_steady:
            is_steady, at = (
                _spread(model, records, kind, at, at + width * is_kept, n),
                at + width * is_kept,
            )
        for i in range(n):
            work[i] = model.shift[kind * n + i] + dot(
                model.transition, (kind * n + i) * n, means, here, n
            )
        here, evidence = here + (n + count) * is_kept, 0.0
        for reading in range(count):
            if not records.seen[reading]:
                continue
            value, precision = series.values[reading, row], at + (n + count) * n + 2 * reading
            expected = dot(model.loading, (kind * count + reading) * n, work, 0, n)
            error = value - model.offset[kind * count + reading] - expected
            if not spreads[precision]:
                if abs(error) > 1e-9 * (abs(value) + abs(expected)):
                    return row
                continue
            means[here + n + reading] = error * spreads[precision]
            evidence -= (error * error * spreads[precision] + spreads[precision + 1]) / 2
            for i in range(n):
                work[i] += spreads[at + (n + reading) * n + i] * error
        for i in range(n):
            means[here + i] = work[i]
        series.evidence[draw, row] = evidence
        if is_kept:
            records.record[row] = at
        else:
            _report(model, series, records, draw, row, here, at, n, False)
    return DONE


@helper(inline=True)
def _report(
    model: StateSpace,
    series: Series,
    records: Records,
    draw: int,
    row: int,
    here: int,
    at: int,
    n: int,
    is_known: bool,
) -> None:
    """The moments of the asked readings, for the mean at `here`. A smoother's N narrows them."""
    work, count, cross = records.work, len(records.seen), n * n
    for line in range(len(series.asked)):
        reading = (draw * model.kinds + series.kind[row]) * count + series.asked[line]
        mean = model.offset[reading] + dot(model.loading, reading * n, records.means, here, n)
        series.moments[0, draw, line, row] = mean
        if is_known:
            series.moments[1, draw, line, row] = series.moments[1, draw, line, row + 1]
            continue
        for i in range(n):
            work[cross + i] = 0.0
        for j in range(n):
            own = model.loading[reading * n + j]
            for i in range(n if own else 0):
                work[cross + i] += own * records.spreads[at + j * n + i]
        variance = dot(work, cross, model.loading, reading * n, n)
        for i in range(n if series.job == SMOOTH else 0):
            variance -= work[cross + i] * dot(work, (3 * n + i) * n, work, cross, n)
        series.moments[1, draw, line, row] = max(variance, 0.0) + model.variance[reading]


@helper(inline=True)
def _smooth(
    model: StateSpace, series: Series, records: Records, draw: int, which: int, n: int
) -> None:
    """r and N are the gradient and the negated Hessian of the later rows' log evidence."""
    means, spreads, work, loading, count = (
        records.means,
        records.spreads,
        records.work,
        model.loading,
        len(records.seen),
    )
    r, big_n, new = 2 * n * n, 3 * n * n, 4 * n * n
    for entry in range(r, new):
        work[entry] = 0.0
    begin, is_steady = series.bounds[which], False
    for row in range(series.bounds[which + 1] - 1, begin - 1, -1):
        kind, at = draw * model.kinds + series.kind[row], records.record[row]
        here, is_steady = (
            (row - begin + 1) * (n + count),
            is_steady and at == records.record[row + 1],
        )
        for i in range(n):
            means[here + i] += dot(spreads, at + i * n, work, r, n)
        _report(model, series, records, draw, row, here, at, n, is_steady)
        for entry in range(0 if is_steady else n * n):
            work[new + entry] = work[big_n + entry]
        for reading in range(count - 1, -1, -1):
            z, gain = (kind * count + reading) * n, at + (n + reading) * n
            precision = spreads[at + (n + count) * n + 2 * reading]
            if not precision:
                continue
            surprise = means[here + n + reading] - dot(spreads, gain, work, r, n)
            for i in range(n):
                work[r + i] += loading[z + i] * surprise
            if is_steady:
                continue
            for i in range(n):
                work[i] = dot(work, new + i * n, spreads, gain, n)
            half = (precision + dot(work, 0, spreads, gain, n)) / 2
            for i in range(n):
                work[i] -= half * loading[z + i]
            for i in range(n):
                one, other = loading[z + i], work[i]
                for j in range(n):
                    work[new + i * n + j] -= one * work[j] + other * loading[z + j]
        for i in range(n):
            work[i] = dot(model.transposed, (kind * n + i) * n, work, r, n)
        for i in range(n):
            work[r + i] = work[i]
        if not is_steady:
            _sandwich(model.transposed, kind * n * n, work, new, work, n)
            is_steady = _has_settled(work, work, big_n, n)
            for entry in range(n * n):
                work[big_n + entry] = work[entry]


@patient(8)
@in_place
def kalman(model: StateSpace, series: Series, records: Records, size: int, fixed: Fixed) -> int:
    """DONE, or the row in which a reading without noise is contradicted."""
    n = len(fixed) or size
    for draw in range(len(series.evidence)):
        for which in range(len(series.bounds) - 1):
            outcome = _filter(model, series, records, draw, which, n)
            if outcome != DONE:
                return outcome
            if series.job == SMOOTH:
                _smooth(model, series, records, draw, which, n)
    return DONE
