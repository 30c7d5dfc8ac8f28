"""The passes of `batch_kernels.py` in NumPy, for a job that is too short to repay compiling."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from posteriori.arrays import Codes, Flags, Floats, Ints
from posteriori.engine.dense.arithmetic import HIGHEST, LOWEST
from posteriori.engine.jit import helper
from posteriori.engine.sparse.batch_memory import Memory
from posteriori.engine.sparse.circuit import Circuit, Indices

_CELLS_AT_ONCE = 2**21


class BatchRun(NamedTuple):
    """One thread's share of a batch. The last axis of the findings runs over all its rows."""

    circuit: Circuit
    total: int  # the cell of the total weight
    cells: Floats  # flat, with one to spare
    lanes: int  # of each cell. A constant would be unrolled, and then not vectorised.
    first_row: int
    end_row: int
    memory: Memory  # how the kernels use `cells`
    codes: Codes  # the state of each of the first variables, or -1
    soft_at: Ints  # where each variable's slots start in `soft`, or -1
    soft: Floats  # likelihoods, as weights
    log_weights: Floats  # gains each row's log weight, or becomes NaN if that would underflow


class Counting(NamedTuple):
    weights: Floats  # of the rows
    counted: Flags  # whether each table that is asked for counts each row
    counts: Floats  # laid out as `factors.values`


@np.errstate(all="ignore")
def posteriors(run: BatchRun, places: Ints, marginals: Floats, counting: Counting) -> None:
    _, own, starts, stops = places.T
    first, slots = starts.min(initial=run.circuit.cells), len(marginals)
    owner = np.arange(len(places)).repeat(stops - starts)  # of each posterior
    given = np.arange(first, run.circuit.cells) - (starts - own)[owner]
    entries = run.circuit.constants[given[slots:] - run.circuit.first_slots[-1]]
    tables = owner[slots:] - (len(places) - len(counting.counted))
    for rows, cells in _evaluated(run):
        shares = cells[first:] / np.add.reduceat(cells[first:], starts - first)[owner]
        marginals[:, rows] = shares[:slots]
        if len(entries):
            counted = counting.counted[tables, rows] & (run.log_weights[rows] > -math.inf)
            counting.counts[entries] += (
                np.where(counted, shares[slots:], 0) @ counting.weights[rows]
            )


@np.errstate(all="ignore")
def completions(run: BatchRun, starts: Indices, seed: uint64, _: Ints, entries: Ints) -> None:
    """The rows walk down in step, since each meets the same nodes of the tree in the same order."""
    circuit, slots, tables = run.circuit, run.circuit.first_slots[-1], starts[run.total + 2 :]
    firsts, seconds = circuit.terms.reshape(-1, 2).T.astype(np.int64)
    term_starts = starts.astype(np.int64) // 2
    for chunk, cells in _evaluated(run):
        lanes = np.flatnonzero(run.log_weights[chunk] > -math.inf)
        rows, flat, width = chunk.start + lanes, cells.ravel(), cells.shape[1]
        state = mixed(seed + rows.astype(uint64))
        stack = [np.full(len(rows), run.total)] if len(rows) else []
        while stack:
            cell = stack.pop()
            if cell[0] < slots + len(circuit.constants):
                if cell[0] >= slots:
                    entries[tables[cell[0] - slots], rows] = circuit.constants[cell - slots]
                continue
            at = term_starts[cell]
            counts = term_starts[cell + 1] - at
            if (most := counts.max()) > 1:
                ranks = np.arange(most)[:, None]
                own = at + ranks * (ranks < counts)
                terms = flat[firsts[own] * width + lanes] * flat[seconds[own] * width + lanes]
                masses = np.add.accumulate(terms * (ranks < counts))
                state = np.where(counts > 1, mixed(state), state)
                at += (masses <= masses[-1] * ((state >> uint64(11)) * 2.0**-53)).sum(axis=0)
            stack += firsts[at], seconds[at]


@helper(inline=True)
def mixed(state: Any) -> Any:
    """The next random bits, by SplitMix64's mixing. Each row has a stream of its own."""
    state = state + uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


def _evaluated(run: BatchRun) -> Iterator[tuple[slice, Floats]]:
    """Some of the rows at a time, with their cells."""
    circuit, slots = run.circuit, run.circuit.first_slots[-1]
    given, length = slots + len(circuit.constants), _CELLS_AT_ONCE // circuit.products + 1
    for start in range(run.first_row, run.end_row, length):
        rows = slice(start, min(start + length, run.end_row))
        cells, log_weights = np.empty((circuit.cells, rows.stop - start)), run.log_weights[rows]
        cells[:given] = run.cells[: given * run.lanes : run.lanes, None]
        for variable, (codes, at) in enumerate(zip(run.codes[:, rows], run.soft_at, strict=True)):
            own = cells[circuit.first_slots[variable] : circuit.first_slots[variable + 1]]
            states = np.arange(len(own))[:, None]
            own[:] = (codes < 0) | (codes == states) if at < 0 else run.soft[at:][: len(own), rows]
        _add_up(run, cells, None)
        if cells.max() > HIGHEST or cells.min(where=cells > 0, initial=1) < LOWEST:
            _add_up(run, cells, log_weights)
        log_weights += np.log(cells[run.total])
        yield rows, cells


def _add_up(run: BatchRun, cells: Floats, log_weights: Floats | None) -> None:
    """Given the log weights, it rescales each group in each row, and keeps them in step."""
    circuit, at = run.circuit, 0
    first = circuit.first_slots[-1] + len(circuit.constants)
    for end, count, _, group in circuit.segments.tolist():
        terms = circuit.terms[at : at + 2 * count * (end - first)]
        products = cells.take(terms[::2], axis=0)
        products *= cells.take(terms[1::2], axis=0)
        np.add.reduce(products.reshape(end - first, count, cells.shape[1]), 1, out=cells[first:end])
        first, at = end, at + len(terms)
        if group and log_weights is not None:
            own = cells[group:end]
            scales = np.ldexp(1.0, np.minimum(-np.frexp(own.max(axis=0))[1], 1000))
            own *= scales
            log_weights[((own > 0) & (own < LOWEST)).any(axis=0)] = math.nan
            log_weights -= np.log(scales) * (group <= run.total)
