"""The compiled passes over a circuit, for one case: forward for the weight, back for adjoints."""

import math
from typing import NamedTuple

from numpy import uint64

from posteriori.arrays import Floats
from posteriori.engine.dense.arithmetic import LOWEST, in_range, rescale
from posteriori.engine.jit import helper, in_place, patient
from posteriori.engine.sparse.circuit import CONSTANT_FIRST, END, GROUP_START, TERMS, Indices

MARGINALS, ENTRIES, MAXIMA = 0, 1, 2
"""What a run puts out.

The marginals by slot; the posterior of each constant, at its place in `factors.values`; or the log
of each slot's best weight over the best of all, followed by the slots of one best state.
"""

HEADER = 6

_BOTH, _SECOND, _MAXIMA = 0, 1, 2  # what a term passes back: to which of its cells, and how


class _Work(NamedTuple):
    """A circuit, with its segments' rows laid end to end, and the memory for one case."""

    segments: Indices
    terms: Indices
    given: int  # the cells before the sums
    values: Floats
    adjoints: Floats
    scales: Floats  # by which each segment's group was multiplied to stay in range


_Span = tuple[uint64, uint64, uint64]
"""Of a segment: where its terms start, its first cell, and the cell after its last."""


@patient(4)
@in_place
def run(code: Indices, memory: Floats, hard: bytes, out: Floats, wanted: int) -> float:
    """The log weight, or NaN if plain numbers would underflow. See `Runner` for the arrays."""
    variables, slots, given, cells = code[0], code[1], code[2], code[3]
    first_slots, owner = code[HEADER:], code[HEADER + variables + 1 :]
    constants, rest = owner[slots:given], owner[given:]
    values, adjoints, scales = memory[:cells], memory[cells : 2 * cells], memory[2 * cells :]
    work = _Work(rest[: 4 * code[4]], rest[4 * code[4] :], given, values, adjoints, scales)
    for at in range(0, len(hard), 4):
        observed = hard[at] + 256 * (hard[at + 1] + 256 * (hard[at + 2] + 256 * hard[at + 3]))
        for slot in range(first_slots[owner[observed]], first_slots[owner[observed] + 1]):
            values[uint64(slot)] = slot == observed

    guarded, maximise = not code[5], wanted == MAXIMA
    while True:
        log_scale = _forward(work, guarded, maximise)
        if guarded or in_range(values):
            break
        guarded = True
    total = values[cells - 1]
    log_weight = math.log(total) + log_scale if total else log_scale - math.inf
    if log_weight > -math.inf:
        if maximise:
            _mark_best(work)
            for slot in range(slots):
                if adjoints[slot]:
                    out[slots + owner[slot]] = slot
        adjoints[:] = 0
        adjoints[cells - 1] = 1 / total
        _backward(work, guarded, maximise)
        if wanted == MARGINALS:
            _read_marginals(first_slots[: variables + 1], values, adjoints, out)
        elif wanted == ENTRIES:
            for i in range(uint64(len(constants))):
                out[constants[i]] = values[uint64(slots) + i] * adjoints[uint64(slots) + i]
        elif not _read_maxima(slots, values, adjoints, out):
            log_weight = math.nan
    values[:slots] = 1
    return log_weight


@helper(inline=True)
def _read_marginals(first_slots: Indices, values: Floats, adjoints: Floats, out: Floats) -> None:
    for variable in range(uint64(len(first_slots) - 1)):
        first, end = uint64(first_slots[variable]), uint64(first_slots[variable + uint64(1)])
        mass = 0.0
        for slot in range(first, end):
            out[slot] = values[slot] * adjoints[slot] if values[slot] else 0.0
            mass += out[slot]
        for slot in range(first, end):
            out[slot] /= mass


@helper()
def _read_maxima(slots: int, values: Floats, adjoints: Floats, out: Floats) -> bool:
    """False if a state that is merely very unlikely may have underflowed to look impossible."""
    for slot in range(slots):
        is_possible = values[slot] and adjoints[slot]
        out[slot] = math.log(values[slot]) + math.log(adjoints[slot]) if is_possible else -math.inf
    is_safe = True
    for cell in range(uint64(len(adjoints))):
        is_safe &= not 0 < adjoints[cell] < LOWEST
    return is_safe


@helper()
def _mark_best(work: _Work) -> None:
    """Follow the largest term down from the total, and mark each cell on the way by its adjoint."""
    segments, terms, given, values, marks, _ = work
    marks[:] = 0
    marks[-1], at = 1, len(terms)
    for segment in range(len(segments) // 4 - 1, -1, -1):
        first = segments[4 * segment - 4] if segment else given
        end, count = segments[4 * segment + END], segments[4 * segment + TERMS]
        for cell in range(end - 1, first - 1, -1):
            at -= 2 * count
            if marks[cell]:
                best, most = at, 0.0
                for term in range(at, at + 2 * count, 2):
                    if values[terms[term]] * values[terms[term + 1]] > most:
                        best, most = term, values[terms[term]] * values[terms[term + 1]]
                marks[terms[best]] = marks[terms[best + 1]] = 1


@helper()
def _forward(work: _Work, guarded: bool, maximise: bool) -> float:
    """The log of the scale that was taken out of the total, or NaN if no scale will do."""
    segments, _, given, values, _, scales = work
    first, at, log_scale = uint64(given), uint64(0), 0.0
    for segment in range(uint64(len(segments) // 4)):
        row = segments[uint64(4) * segment :]
        end, count = uint64(row[END]), uint64(row[TERMS])
        if maximise:
            _add_up(work, (at, first, end), count, True)
        elif count == 1:  # a constant count lets the compiler unroll the commonest sums
            _add_up(work, (at, first, end), uint64(1), False)
        elif count == 2:
            _add_up(work, (at, first, end), uint64(2), False)
        elif count == 3:
            _add_up(work, (at, first, end), uint64(3), False)
        else:
            _add_up(work, (at, first, end), count, False)
        at, first = at + uint64(2) * count * (end - first), end
        if guarded:
            scales[segment] = 1
            if row[GROUP_START] and not in_range(values[row[GROUP_START] : end]):
                scales[segment] = rescale(values[row[GROUP_START] : end])
                if not scales[segment]:
                    return math.nan
                log_scale -= math.log(scales[segment])
    return log_scale


@helper()
def _backward(work: _Work, guarded: bool, maximise: bool) -> None:
    segments, terms, given, _, adjoints, scales = work
    at = uint64(len(terms))
    for segment in range(len(segments) // 4 - 1, -1, -1):
        row = segments[4 * segment :]
        first = uint64(segments[uint64(4 * segment - 4)] if segment else given)
        end, count = uint64(row[END]), uint64(row[TERMS])
        if guarded and scales[segment] != 1:
            for cell in range(row[GROUP_START], end):
                adjoints[uint64(cell)] *= scales[segment]
        at -= uint64(2) * count * (end - first)
        if maximise:
            _pass_back(work, (at, first, end), count, _MAXIMA)
        elif row[CONSTANT_FIRST]:
            _pass_back(work, (at, first, end), count, _SECOND)
        elif count == 1:
            _pass_back(work, (at, first, end), uint64(1), _BOTH)
        elif count == 2:
            _pass_back(work, (at, first, end), uint64(2), _BOTH)
        elif count == 3:
            _pass_back(work, (at, first, end), uint64(3), _BOTH)
        else:
            _pass_back(work, (at, first, end), count, _BOTH)


@helper(inline=True)
def _add_up(work: _Work, span: _Span, count: uint64, maximise: bool) -> None:
    terms, values, (at, first, end) = work.terms, work.values, span
    for cell in range(first, end):
        total, stop = values[terms[at]] * values[terms[at + uint64(1)]], at + uint64(2) * count
        at += uint64(2)
        while at != stop:
            one, other = values[terms[at]], values[terms[at + uint64(1)]]
            total = max(total, one * other) if maximise else total + one * other
            at += uint64(2)
        values[cell] = total


@helper(inline=True)
def _pass_back(work: _Work, span: _Span, count: uint64, kind: int) -> None:
    terms, values, adjoints, (at, first, end) = work.terms, work.values, work.adjoints, span
    for cell in range(first, end):
        adjoint, stop = adjoints[cell], at + uint64(2) * count
        if values[cell] != 0:  # findings zero many sums, and nothing flows through those
            while at != stop:
                one, other = terms[at], terms[at + uint64(1)]
                if kind == _MAXIMA:
                    adjoints[one] = max(adjoints[one], adjoint * values[other])
                    adjoints[other] = max(adjoints[other], adjoint * values[one])
                else:
                    if kind == _BOTH:
                        adjoints[one] += adjoint * values[other]
                    adjoints[other] += adjoint * values[one]
                at += uint64(2)
        at = stop
