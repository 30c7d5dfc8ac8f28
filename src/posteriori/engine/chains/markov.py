"""The passes of `frontier.py` for long hidden Markov models, as products with one small matrix.

`fixed` is a tuple as long as there are states, or empty. A tuple's length is known to the
compiler, which can then unroll the loops.
"""

import math
from typing import NamedTuple

from posteriori.arrays import Floats, Ints
from posteriori.engine.chains.frontier import DONE, SMOOTH, TINY, UNDERFLOW, Chain
from posteriori.engine.jit import helper, in_place, patient

Fixed = tuple[int, ...]


class Markov(NamedTuple):
    """One hidden column depends on its own last state, and the others on it alone."""

    column: int
    start: Floats  # the distribution of the first state
    leaving: Floats  # the transition matrix, flat
    entering: Floats  # its transpose
    readings: Ints  # for each other column: that column, its table's start, and the state's stride
    is_mixing: bool  # whether all transitions are likely enough that no tiny entry can matter


@helper(inline=True, reorder=True)
def dot(one: Floats, at: int, other: Floats, other_at: int, size: int) -> float:
    total = 0.0
    for state in range(size):
        total += one[at + state] * other[other_at + state]
    return total


@patient(3)
@in_place
def forward_backward(
    markov: Markov, chain: Chain, filtered: Floats, work: Floats, moves: Floats, fixed: Fixed
) -> int:
    """`chain.evidence` gets chances, not logs. `moves` sums the transitions' counts over their
    probabilities. `filtered` has room for one series, and `work` for two vectors.
    """
    size, codes, weights, line = (
        len(fixed) or len(markov.start),
        chain.codes,
        chain.weights,
        chain.line_of[markov.column],
    )
    for series in range(len(chain.bounds) - 1):
        begin, end = chain.bounds[series], chain.bounds[series + 1]
        for row in range(begin, end):
            at = (row - begin) * size
            for state in range(size):
                if row == begin:
                    filtered[at + state] = markov.start[state]
                else:
                    filtered[at + state] = dot(
                        filtered, at - size, markov.entering, state * size, size
                    )
            tiny = 0
            for reading in range(len(markov.readings)):
                code = codes[markov.readings[reading, 0], row]
                if code >= 0:
                    table, stride = markov.readings[reading, 1] + code, markov.readings[reading, 2]
                    for state in range(size):
                        filtered[at + state] *= weights[0, table + state * stride]
                    for state in range(0 if markov.is_mixing else size):
                        tiny += 0 < filtered[at + state] < TINY
            total = 0.0
            for state in range(size):
                total += filtered[at + state]
            if tiny or total < TINY**0.5:
                return UNDERFLOW
            chain.evidence[0, row], scale = total, 1 / total
            for state in range(size):
                filtered[at + state] *= scale

        for row in range(end - 1, begin - 1, -1):
            at = (row - begin) * size
            if chain.job == SMOOTH and row < end - 1:
                _smooth(markov, chain, filtered, at, work, moves, row, size)
            else:
                for state in range(size):
                    work[state] = 1.0
            for state in range(size):
                filtered[at + state] *= work[state]
            for state in range(size if line >= 0 else 0):
                chain.lines[0, line + state, row] = min(filtered[at + state], 1.0)
            for reading in range(len(markov.readings) if len(chain.counts) else 0):
                code = codes[markov.readings[reading, 0], row]
                if code >= 0:
                    table, stride = markov.readings[reading, 1] + code, markov.readings[reading, 2]
                    for state in range(size):
                        chain.counts[0, table + state * stride] += filtered[at + state]
        for state in range(size if len(moves) else 0):
            moves[size * size + state] += filtered[state]
    return DONE


@helper(inline=True)
def _smooth(
    markov: Markov,
    chain: Chain,
    filtered: Floats,
    at: int,
    work: Floats,
    moves: Floats,
    row: int,
    size: int,
) -> None:
    """Take the first vector of `work`, P(later rows given the state), from the next row to this."""
    scale = 1 / chain.evidence[0, row + 1]
    for state in range(size):
        work[size + state] = work[state] * scale if filtered[at + size + state] else 0.0
    for reading in range(len(markov.readings)):
        code = chain.codes[markov.readings[reading, 0], row + 1]
        if code >= 0:
            table, stride = markov.readings[reading, 1] + code, markov.readings[reading, 2]
            for state in range(size):
                work[size + state] *= chain.weights[0, table + state * stride]
    for state in range(size):
        work[state] = dot(markov.leaving, state * size, work, size, size)
    for state in range(size if len(moves) else 0):
        before = filtered[at + state]
        for after in range(size):
            moves[state * size + after] += before * work[size + after]


@patient(1.5)
@in_place
def viterbi(markov: Markov, chain: Chain, best: Floats, fixed: Fixed) -> int:
    """All in logs. `best` has room for one series."""
    size, codes = len(fixed) or len(markov.start), chain.codes
    for series in range(len(chain.bounds) - 1):
        begin, end = chain.bounds[series], chain.bounds[series + 1]
        for row in range(begin, end):
            at = (row - begin) * size
            for state in range(size):
                best[at + state] = markov.start[state] if row == begin else -math.inf
            for before in range(0 if row == begin else size):
                own = best[at - size + before]
                for state in range(size):
                    best[at + state] = max(
                        best[at + state], own + markov.leaving[before * size + state]
                    )
            for reading in range(len(markov.readings)):
                code = codes[markov.readings[reading, 0], row]
                if code >= 0:
                    table, stride = markov.readings[reading, 1] + code, markov.readings[reading, 2]
                    for state in range(size):
                        best[at + state] += chain.weights[0, table + state * stride]
        chosen = 0
        for row in range(end - 1, begin - 1, -1):
            at, after, highest = (row - begin) * size, chosen * size, -math.inf
            for state in range(size):
                own = best[at + state] + (markov.entering[after + state] if row < end - 1 else 0.0)
                chosen, highest = state if own > highest else chosen, max(own, highest)
            if highest == -math.inf:
                return UNDERFLOW
            chain.path[markov.column, row] = chosen
    return DONE
