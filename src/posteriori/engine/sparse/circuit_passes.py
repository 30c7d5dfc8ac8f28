"""The compiled passes over an unrolled tree."""

import math

from numpy import uint64

from posteriori.arrays import Floats
from posteriori.engine.dense.arithmetic import LOWEST, in_range, rescale
from posteriori.engine.jit import helper, in_place
from posteriori.engine.sparse.unrolling import Indices

MARGINALS, ENTRIES, MAXIMA = 0, 1, 2
"""What a run puts out.

The marginals by slot; the posterior of each constant, at its place in `factors.values`; or the log
of each slot's best weight over the best of all, followed by the slots of one best state.
"""

HEADER = 6


@in_place
def run(code: Indices, memory: Floats, hard: bytes, out: Floats, wanted: int) -> float:
    """The log weight, or NaN if plain numbers would underflow. See `Circuit` for the arrays."""
    variables, slots, given, cells = code[0], code[1], code[2], code[3]
    first_slots, owner = code[HEADER:], code[HEADER + variables + 1 :]
    constants, rest = owner[slots:given], owner[given:]
    runs, terms = rest[: 4 * code[4]], rest[4 * code[4] :]
    values, slopes, scales = memory[:cells], memory[cells : 2 * cells], memory[2 * cells :]
    for at in range(0, len(hard), 4):
        observed = hard[at] + 256 * (hard[at + 1] + 256 * (hard[at + 2] + 256 * hard[at + 3]))
        for slot in range(first_slots[owner[observed]], first_slots[owner[observed] + 1]):
            values[uint64(slot)] = slot == observed

    guarded, maximise = not code[5], wanted == MAXIMA
    while True:
        log_scale = _forward(runs, terms, values, scales, given, guarded, maximise)
        if guarded or in_range(values):
            break
        guarded = True
    total = values[cells - 1]
    log_weight = math.log(total) + log_scale if total else log_scale - math.inf
    if log_weight > -math.inf:
        if maximise:
            _mark_best(runs, terms, values, slopes, given)
            for slot in range(slots):
                if slopes[slot]:
                    out[slots + owner[slot]] = slot
        slopes[:] = 0
        slopes[cells - 1] = 1 / total
        _backward(runs, terms, values, slopes, scales, given, guarded, maximise)
        if wanted == MARGINALS:
            _read_marginals(first_slots[: variables + 1], values, slopes, out)
        elif wanted == ENTRIES:
            for i in range(uint64(len(constants))):
                out[constants[i]] = values[uint64(slots) + i] * slopes[uint64(slots) + i]
        elif not _read_maxima(slots, values, slopes, out):
            log_weight = math.nan
    values[:slots] = 1
    return log_weight


@helper(inline=True)
def _read_marginals(first_slots: Indices, values: Floats, slopes: Floats, out: Floats) -> None:
    for variable in range(uint64(len(first_slots) - 1)):
        first, end = uint64(first_slots[variable]), uint64(first_slots[variable + uint64(1)])
        mass = 0.0
        for slot in range(first, end):
            out[slot] = values[slot] * slopes[slot] if values[slot] else 0.0
            mass += out[slot]
        for slot in range(first, end):
            out[slot] /= mass


@helper()
def _read_maxima(slots: int, values: Floats, slopes: Floats, out: Floats) -> bool:
    """False if a state that is merely very unlikely may have underflowed to look impossible."""
    for slot in range(slots):
        is_possible = values[slot] and slopes[slot]
        out[slot] = math.log(values[slot]) + math.log(slopes[slot]) if is_possible else -math.inf
    is_safe = True
    for cell in range(uint64(len(slopes))):
        is_safe &= not 0 < slopes[cell] < LOWEST
    return is_safe


@helper()
def _mark_best(runs: Indices, terms: Indices, values: Floats, marks: Floats, given: int) -> None:
    """Follow the largest term down from the total, and mark each cell on the way."""
    marks[:] = 0
    marks[-1], at = 1, len(terms)
    for run in range(len(runs) // 4 - 1, -1, -1):
        first, end, count = runs[4 * run - 4] if run else given, runs[4 * run], runs[4 * run + 1]
        for cell in range(end - 1, first - 1, -1):
            at -= 2 * count
            if marks[cell]:
                best, most = at, 0.0
                for term in range(at, at + 2 * count, 2):
                    if values[terms[term]] * values[terms[term + 1]] > most:
                        best, most = term, values[terms[term]] * values[terms[term + 1]]
                marks[terms[best]] = marks[terms[best + 1]] = 1


@helper()
def _forward(
    runs: Indices,
    terms: Indices,
    values: Floats,
    scales: Floats,
    given: int,
    guarded: bool,
    maximise: bool,
) -> float:
    """The log of the scale that was taken out of the total, or NaN if no scale will do."""
    first, at, log_scale = uint64(given), uint64(0), 0.0
    for run in range(uint64(len(runs) // 4)):
        row = runs[uint64(4) * run :]
        end, count = uint64(row[0]), uint64(row[1])
        if maximise:
            _take_best(terms, at, count, values, first, end)
        elif count == 1:  # a constant count lets the compiler unroll the commonest sums
            _add_up(terms, at, uint64(1), values, first, end)
        elif count == 2:
            _add_up(terms, at, uint64(2), values, first, end)
        elif count == 3:
            _add_up(terms, at, uint64(3), values, first, end)
        else:
            _add_up(terms, at, count, values, first, end)
        at, first = at + uint64(2) * count * (end - first), end
        if guarded:
            scales[run] = 1
            if row[3] and not in_range(values[row[3] : end]):
                scales[run] = rescale(values[row[3] : end])
                if not scales[run]:
                    return math.nan
                log_scale -= math.log(scales[run])
    return log_scale


@helper()
def _backward(
    runs: Indices,
    terms: Indices,
    values: Floats,
    slopes: Floats,
    scales: Floats,
    given: int,
    guarded: bool,
    maximise: bool,
) -> None:
    at = uint64(len(terms))
    for run in range(len(runs) // 4 - 1, -1, -1):
        row = runs[4 * run :]
        first = uint64(runs[uint64(4 * run - 4)] if run else given)
        end, count = uint64(row[0]), uint64(row[1])
        if guarded and scales[run] != 1:
            for cell in range(row[3], end):
                slopes[uint64(cell)] *= scales[run]
        at -= uint64(2) * count * (end - first)
        if maximise:
            _pass_best_back(terms, at, count, values, slopes, first, end)
        elif row[2]:
            _pass_back(terms, at, count, values, slopes, first, end, False)
        elif count == 1:
            _pass_back(terms, at, uint64(1), values, slopes, first, end, True)
        elif count == 2:
            _pass_back(terms, at, uint64(2), values, slopes, first, end, True)
        elif count == 3:
            _pass_back(terms, at, uint64(3), values, slopes, first, end, True)
        else:
            _pass_back(terms, at, count, values, slopes, first, end, True)


@helper(inline=True)
def _add_up(
    terms: Indices, at: uint64, count: uint64, values: Floats, first: uint64, end: uint64
) -> None:
    for cell in range(first, end):
        total, stop = values[terms[at]] * values[terms[at + uint64(1)]], at + uint64(2) * count
        at += uint64(2)
        while at != stop:
            total += values[terms[at]] * values[terms[at + uint64(1)]]
            at += uint64(2)
        values[cell] = total


@helper(inline=True)
def _pass_back(
    terms: Indices,
    at: uint64,
    count: uint64,
    values: Floats,
    slopes: Floats,
    first: uint64,
    end: uint64,
    both: bool,
) -> None:
    for cell in range(first, end):
        slope, stop = slopes[cell], at + uint64(2) * count
        if values[cell] != 0:  # findings zero many sums, and nothing flows through those
            while at != stop:
                one, other = terms[at], terms[at + uint64(1)]
                if both:
                    slopes[one] += slope * values[other]
                slopes[other] += slope * values[one]
                at += uint64(2)
        at = stop


@helper(inline=True)
def _take_best(
    terms: Indices, at: uint64, count: uint64, values: Floats, first: uint64, end: uint64
) -> None:
    for cell in range(first, end):
        best, stop = 0.0, at + uint64(2) * count
        while at != stop:
            best = max(best, values[terms[at]] * values[terms[at + uint64(1)]])
            at += uint64(2)
        values[cell] = best


@helper(inline=True)
def _pass_best_back(
    terms: Indices,
    at: uint64,
    count: uint64,
    values: Floats,
    slopes: Floats,
    first: uint64,
    end: uint64,
) -> None:
    for cell in range(first, end):
        slope, stop = slopes[cell], at + uint64(2) * count
        if values[cell] != 0:
            while at != stop:
                one, other = terms[at], terms[at + uint64(1)]
                slopes[one] = max(slopes[one], slope * values[other])
                slopes[other] = max(slopes[other], slope * values[one])
                at += uint64(2)
        at = stop
