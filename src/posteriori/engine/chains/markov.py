"""The passes of `frontier.py` for long hidden Markov models, as products with one small matrix."""

import math
from typing import NamedTuple

from posteriori.arrays import Codes, Floats, Ints
from posteriori.engine.chains.frontier import TINY
from posteriori.engine.chains.vectors import Fixed, add, dot, fill, put, total_of
from posteriori.engine.jit import helper, in_place, patient, unsigned

MIXING = TINY**0.25
"""Where every transition is likelier than this, no entry below `TINY` can ever matter."""

_SMALL = 2.0**-60


class Markov(NamedTuple):
    """One hidden column depends on its own last state, and the others on it alone."""

    start: Floats  # the distribution of the first state
    leaving: Floats  # the transition matrix, flat
    entering: Floats  # its transpose
    readings: Ints  # for each other column: that column, its table's start, and the state's stride
    weights: Floats
    codes: Codes
    bounds: Ints


@helper(inline=True)
def _weigh(markov: Markov, vectors: Floats, at: int, row: int, size: int, in_logs: bool) -> None:
    """Enter the readings of a row."""
    for reading in range(len(markov.readings)):
        code = markov.codes[unsigned(markov.readings[reading, 0]), unsigned(row)]
        if code >= 0:
            table, stride = markov.readings[reading, 1] + code, markov.readings[reading, 2]
            for state in range(size):
                own = vectors[unsigned(at + state)]
                weight = markov.weights[unsigned(table + state * stride)]
                vectors[unsigned(at + state)] = own + weight if in_logs else own * weight


@helper(inline=True)
def _scale(vectors: Floats, at: int, factor: float, size: int) -> None:
    for state in range(size):
        vectors[unsigned(at + state)] *= factor


@patient(1.5)
@in_place
def forward(
    markov: Markov, vectors: Floats, evidence: Floats, is_mixing: bool, fixed: Fixed
) -> bool:
    """Each row's filtered beliefs, and its chance. False where some entry might underflow."""
    size = len(fixed) or len(markov.start)
    for series in range(len(markov.bounds) - 1):
        begin, scale = markov.bounds[series], 1.0
        for row in range(begin, markov.bounds[series + 1]):
            at, tiny = row * size, 0
            if row == begin:
                put(vectors, at, 1.0, markov.start, 0, size)
            else:
                for state in range(size):
                    vectors[unsigned(at + state)] = dot(
                        vectors, at - size, markov.entering, state * size, size
                    )
            _weigh(markov, vectors, at, row, size, False)
            for state in range(0 if is_mixing else size):
                tiny += 0 < vectors[at + state] < TINY
            total = total_of(vectors, at, size)
            evidence[unsigned(row)] = total * scale
            if tiny or total < MIXING**2:
                return False
            # The next row need not wait for a division: each row is scaled once that has used it.
            if row > begin:
                _scale(vectors, at - size, scale, size)
            scale = 1 / total
            if total < _SMALL or row == markov.bounds[series + 1] - 1:
                _scale(vectors, at, scale, size)
                scale = 1.0
    return True


@patient(1.5)
@in_place
def backward(
    markov: Markov,
    vectors: Floats,
    evidence: Floats,
    work: Floats,
    moves: Floats,
    counts: Floats,
    fixed: Fixed,
) -> None:
    """From filtered beliefs to smoothed ones. `work` holds P(later rows given the state).

    If `counts` is not empty, it gains those of the readings, and `moves` those of the transitions
    over their probabilities.
    """
    size = len(fixed) or len(markov.start)
    for series in range(len(markov.bounds) - 1):
        begin = markov.bounds[series]
        fill(work, 0, 1.0, size)
        for row in range(markov.bounds[series + 1] - 1, begin - 1, -1):
            at, scale = row * size, 1 / evidence[unsigned(row)]
            for state in range(size):
                vectors[unsigned(at + state)] = own = min(
                    vectors[unsigned(at + state)] * work[state], 1.0
                )
                work[unsigned(size + state)] = work[state] * scale if own else 0.0
            _weigh(markov, work, size, row, size, False)
            for state in range(size):
                work[state] = dot(markov.leaving, state * size, work, size, size)
            if not len(counts):
                continue
            for state in range(size if row > begin else 0):
                add(moves, state * size, vectors[unsigned(at - size + state)], work, size, size)
            for reading in range(len(markov.readings)):
                code = markov.codes[markov.readings[reading, 0], row]
                table, stride = markov.readings[reading, 1] + code, markov.readings[reading, 2]
                for state in range(size if code >= 0 else 0):
                    counts[unsigned(table + state * stride)] += vectors[unsigned(at + state)]


@helper(inline=True)
def _best_of_four(markov: Markov, best: Floats, at: int, first: int, size: int) -> None:
    """Let each state be reached from four more. Past the last, that one is tried again."""
    a, b, c, d = first, min(first + 1, size - 1), min(first + 2, size - 1), min(first + 3, size - 1)
    leaving, last = markov.leaving, at - size
    from_a = best[unsigned(last + a)]
    from_b = best[unsigned(last + b)]
    from_c = best[unsigned(last + c)]
    from_d = best[unsigned(last + d)]
    for state in range(size):
        one = _larger(
            from_a + leaving[unsigned(a * size + state)],
            from_b + leaving[unsigned(b * size + state)],
        )
        other = _larger(
            from_c + leaving[unsigned(c * size + state)],
            from_d + leaving[unsigned(d * size + state)],
        )
        own = _larger(one, other)
        best[unsigned(at + state)] = _larger(own, best[unsigned(at + state)]) if first else own


@helper(inline=True)
def _larger(one: float, other: float) -> float:
    """One instruction, as `max` is not, for its care of NaN."""
    return one if one > other else other


@patient(1.5)
@in_place
def viterbi(markov: Markov, best: Floats, path: Codes) -> bool:
    """All in logs. False if the findings are impossible."""
    size = len(markov.start)
    for series in range(len(markov.bounds) - 1):
        begin, end, chosen = markov.bounds[series], markov.bounds[series + 1], 0
        for row in range(begin, end):
            if row == begin:
                put(best, row * size, 1.0, markov.start, 0, size)
            else:
                for first in range(0, size, 4):
                    _best_of_four(markov, best, row * size, first, size)
            _weigh(markov, best, row * size, row, size, True)
        for row in range(end - 1, begin - 1, -1):
            after, highest = chosen * size, -math.inf
            for state in range(size):
                own = best[unsigned(row * size + state)]
                own += markov.entering[unsigned(after + state)] if row < end - 1 else 0.0
                chosen, highest = state if own > highest else chosen, _larger(own, highest)
            if highest == -math.inf:
                return False
            path[unsigned(row)] = chosen
    return True


@helper(inline=True)
def _best(a: float, b: float, c: float, d: float) -> tuple[float, int]:
    """The largest, and the position of its first."""
    one, other = _larger(a, b), _larger(c, d)
    is_late = other > one  # and no branch on it, which would often be mispredicted
    return _larger(one, other), 2 * is_late + ((is_late & (d > c)) | ((not is_late) & (b > a)))


@patient(1)
@in_place
def viterbi_of_four(markov: Markov, size: int, path: Codes) -> bool:
    """As `viterbi`, for up to four states, whose scores then stay in registers.

    The start and the matrix are padded to four. `path` first holds two bits for each source.
    """
    moves, weights, last = markov.leaving, markov.weights, size - 1
    for series in range(len(markov.bounds) - 1):
        begin, end = markov.bounds[series], markov.bounds[series + 1]
        a, b, c, d = markov.start[0], markov.start[1], markov.start[2], markov.start[3]
        for row in range(begin, end):
            if row > begin:
                to_a, from_a = _best(a + moves[0], b + moves[4], c + moves[8], d + moves[12])
                to_b, from_b = _best(a + moves[1], b + moves[5], c + moves[9], d + moves[13])
                to_c, from_c = _best(a + moves[2], b + moves[6], c + moves[10], d + moves[14])
                d, from_d = _best(a + moves[3], b + moves[7], c + moves[11], d + moves[15])
                a, b, c = to_a, to_b, to_c
                path[unsigned(row)] = from_a + 4 * from_b + 16 * from_c + 64 * from_d
            for reading in range(len(markov.readings)):
                code = markov.codes[unsigned(markov.readings[reading, 0]), unsigned(row)]
                if code >= 0:
                    table, stride = markov.readings[reading, 1] + code, markov.readings[reading, 2]
                    a += weights[unsigned(table)]
                    b += weights[unsigned(table + min(1, last) * stride)]
                    c += weights[unsigned(table + min(2, last) * stride)]
                    d += weights[unsigned(table + last * stride)]
        highest, chosen = _best(a, b, c, d)
        if highest == -math.inf:
            return False
        for row in range(end - 1, begin - 1, -1):
            path[unsigned(row)], chosen = chosen, path[unsigned(row)] >> 2 * chosen & 3
    return True
