"""The Kalman filter, one reading at a time, and the smoother of de Jong (1989).

Neither inverts a matrix, so variances may be zero. Matrices are flat, and the state has n entries.
Once the covariance stops changing, steps share its record and cost only their means.
"""

import math
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.chains.frontier import DONE, SMOOTH
from posteriori.engine.chains.vectors import add, dot, fill, put
from posteriori.engine.jit import helper, in_place, patient, unsigned

_SETTLED = 1e-15  # the relative change within which a covariance is steady
_ROUNDING = 1e-13  # a variance that falls so far in one step is zero


class StateSpace(NamedTuple):
    """state = shift + transition × last state + noise; reading = offset + loading · state + noise.

    Each array is flat, with first axes for the draws and the kinds of step.
    """

    n: int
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
    """What the filter leaves for the smoother. Without one, each record overwrites the last."""

    means: Floats  # for each row: the state's, and each reading's error over its variance
    spreads: Floats  # the state's covariance; each reading's gain; each one's precision and its log
    record: Ints  # of each row, in `spreads`
    seen: Flags  # which readings the last row had
    matrix: Floats  # the covariance, or the smoother's N, being worked on
    other: Floats  # room for two more
    vector: Floats  # and for two vectors

    def last(self, n: int) -> Floats:
        """After a filter, the `start` of later rows."""
        return np.concatenate([self.means[:n], self.spreads[: n * n]])


def records_for(n: int, readings: int, kept: int, rows: int) -> Records:
    means = np.empty(kept * (n + readings))
    spreads = np.empty(kept * ((n + readings) * n + 2 * readings))
    work = np.empty(n * n), np.empty(2 * n * n), np.empty(2 * n)
    return Records(means, spreads, np.empty(rows + 1, np.int64), np.zeros(readings, bool), *work)


@helper()
def _sandwich(outer: Floats, at: int, records: Records, n: int) -> None:
    """matrix = outer × matrix × outerᵀ, where that is symmetric."""
    matrix, half = records.matrix, records.other
    for i in range(n):
        for j in range(n):
            half[unsigned(i * n + j)] = dot(outer, at + i * n, matrix, j * n, n)
    for i in range(n):
        for j in range(i + 1):
            entry = dot(half, i * n, outer, at + j * n, n)
            matrix[unsigned(i * n + j)] = matrix[unsigned(j * n + i)] = entry


@helper()
def _has_settled(new: Floats, old: Floats, at: int, n: int) -> bool:
    for i in range(n):
        for j in range(i + 1):
            change = new[i * n + j] - old[at + i * n + j]
            if (
                not abs(change)
                < _SETTLED * math.sqrt(abs(new[i * n + i])) * math.sqrt(abs(new[j * n + j]))
                + 1e-300
            ):
                return False
    return True


@helper()
def _spread(model: StateSpace, records: Records, kind: int, before: int, at: int) -> bool:
    """Write the next record of the covariance, and say whether that is as it was."""
    n, count, loading = model.n, len(records.seen), model.loading
    spreads, matrix, cross = records.spreads, records.matrix, records.vector
    put(matrix, 0, 1.0, spreads, before, n * n)
    _sandwich(model.transition, kind * n * n, records, n)
    add(matrix, 0, 1.0, model.covariance, kind * n * n, n * n)
    for i in range(n):
        cross[n + i] = matrix[i * n + i]
    for reading in range(count):
        z, noise = (kind * count + reading) * n, model.variance[kind * count + reading]
        gain, precision = at + (n + reading) * n, at + (n + count) * n + 2 * reading
        spreads[precision] = 0.0
        if not records.seen[reading]:
            continue
        for i in range(n):
            cross[i] = dot(matrix, i * n, loading, z, n)
        variance, predicted = max(dot(cross, 0, loading, z, n), 0.0) + noise, 0.0
        for i in range(0 if noise else n):
            predicted += loading[z + i] ** 2 * cross[n + i]
        if variance <= _ROUNDING * predicted:
            continue
        spreads[precision], spreads[precision + 1] = 1 / variance, math.log(2 * math.pi * variance)
        put(spreads, gain, 1 / variance, cross, 0, n)
        for i in range(n):
            add(matrix, i * n, -spreads[gain + i], cross, 0, n)
        for i in range(n if variance > 1e3 * noise else 0):  # Joseph's form mends the cancellation
            excess = dot(matrix, i * n, loading, z, n) - noise * spreads[gain + i]
            add(matrix, i * n, -excess, spreads, gain, n)
        for i in range(0 if noise else n):  # what is left of a variance may be mere rounding
            for j in range(n if matrix[i * n + i] <= _ROUNDING * cross[n + i] else 0):
                matrix[i * n + j] = matrix[j * n + i] = 0.0
    is_steady = _has_settled(matrix, spreads, before, n)
    put(spreads, at, 1.0, matrix, 0, n * n)
    return is_steady


@helper()
def _filter(model: StateSpace, series: Series, records: Records, draw: int, which: int) -> int:
    n, count, is_kept = model.n, len(records.seen), series.job == SMOOTH
    means, spreads, mean = records.means, records.spreads, records.vector
    put(means, 0, 1.0, series.start, 0, n)
    put(spreads, 0, 1.0, series.start, n, n * n)
    at, here, is_steady = 0, 0, False
    for row in range(series.bounds[which], series.bounds[which + 1]):
        kind, evidence = draw * model.kinds + series.kind[row], 0.0
        is_steady = is_steady and series.kind[row] == series.kind[row - 1]
        for reading in range(count):
            is_seen = not math.isnan(series.values[reading, row])
            is_steady &= is_seen == records.seen[reading]
            records.seen[reading] = is_seen
        if not is_steady:
            before, at = at, at + ((n + count) * n + 2 * count) * is_kept
            is_steady = _spread(model, records, kind, before, at)
        for i in range(n):
            mean[i] = model.shift[kind * n + i] + dot(
                model.transition, (kind * n + i) * n, means, here, n
            )
        here += (n + count) * is_kept
        for reading in range(count):
            if not records.seen[reading]:
                continue
            value, precision = series.values[reading, row], at + (n + count) * n + 2 * reading
            expected = dot(model.loading, (kind * count + reading) * n, mean, 0, n)
            error = value - model.offset[kind * count + reading] - expected
            if spreads[precision]:
                means[here + n + reading] = error * spreads[precision]
                evidence -= (error * error * spreads[precision] + spreads[precision + 1]) / 2
                add(mean, 0, error, spreads, at + (n + reading) * n, n)
                continue
            size, last = abs(value) + abs(expected), here - (n + count) * is_kept
            for i in range(n):
                size += abs(means[last + i]) + abs(model.shift[kind * n + i])
            if abs(error) > 1e-9 * size:
                return row
        put(means, here, 1.0, mean, 0, n)
        series.evidence[draw, row], records.record[row] = evidence, at
        if not is_kept:
            _report(model, series, records, draw, row, here, False)
    return DONE


@helper()
def _report(
    model: StateSpace,
    series: Series,
    records: Records,
    draw: int,
    row: int,
    here: int,
    is_as_next: bool,
) -> None:
    """The moments of the asked readings, for the mean at `here`. A smoother's N narrows them."""
    n, cross, kind = model.n, records.other, draw * model.kinds + series.kind[row]
    for line in range(len(series.asked)):
        reading = kind * len(records.seen) + series.asked[line]
        mean = model.offset[reading] + dot(model.loading, reading * n, records.means, here, n)
        series.moments[0, draw, line, row] = mean
        if is_as_next:
            series.moments[1, draw, line, row] = series.moments[1, draw, line, row + 1]
            continue
        fill(cross, 0, 0.0, n)
        for j in range(n):
            slope = model.loading[unsigned(reading * n + j)]
            if slope:
                add(cross, 0, slope, records.spreads, records.record[row] + j * n, n)
        variance = dot(cross, 0, model.loading, reading * n, n)
        for i in range(n if series.job == SMOOTH else 0):
            variance -= cross[i] * dot(records.matrix, i * n, cross, 0, n)
        series.moments[1, draw, line, row] = max(variance, 0.0) + model.variance[reading]


@helper()
def _smooth(model: StateSpace, series: Series, records: Records, draw: int, which: int) -> None:
    """r and N are the gradient and the negated Hessian of the later rows' log evidence."""
    n, count, loading, begin = model.n, len(records.seen), model.loading, series.bounds[which]
    means, spreads, r, matrix = records.means, records.spreads, records.vector, records.matrix
    fill(r, 0, 0.0, n)
    fill(matrix, 0, 0.0, n * n)
    is_steady = False
    for row in range(series.bounds[which + 1] - 1, begin - 1, -1):
        kind, at = draw * model.kinds + series.kind[row], records.record[row]
        here, is_steady = (
            (row - begin + 1) * (n + count),
            is_steady and at == records.record[row + 1],
        )
        for i in range(n):
            means[unsigned(here + i)] += dot(spreads, at + i * n, r, 0, n)
        _report(model, series, records, draw, row, here, is_steady)
        put(records.other, n * n, 1.0, matrix, 0, 0 if is_steady else n * n)
        for reading in range(count - 1, -1, -1):
            z, gain = (kind * count + reading) * n, at + (n + reading) * n
            precision = spreads[at + (n + count) * n + 2 * reading]
            if precision:
                add(r, 0, means[here + n + reading] - dot(spreads, gain, r, 0, n), loading, z, n)
            if precision and not is_steady:
                for i in range(n):
                    r[n + i] = dot(matrix, i * n, spreads, gain, n)
                add(r, n, -(precision + dot(r, n, spreads, gain, n)) / 2, loading, z, n)
                for i in range(n):
                    add(matrix, i * n, -loading[z + i], r, n, n)
                    add(matrix, i * n, -r[n + i], loading, z, n)
        for i in range(n):
            r[n + i] = dot(model.transposed, (kind * n + i) * n, r, 0, n)
        put(r, 0, 1.0, r, n, n)
        if not is_steady:
            _sandwich(model.transposed, kind * n * n, records, n)
            is_steady = _has_settled(matrix, records.other, n * n, n)


@patient(6)
@in_place
def kalman(model: StateSpace, series: Series, records: Records) -> int:
    """DONE, or the row in which a reading without noise is contradicted."""
    for draw in range(len(series.evidence)):
        for which in range(len(series.bounds) - 1):
            outcome = _filter(model, series, records, draw, which)
            if outcome != DONE:
                return outcome
            if series.job == SMOOTH:
                _smooth(model, series, records, draw, which)
    return DONE
