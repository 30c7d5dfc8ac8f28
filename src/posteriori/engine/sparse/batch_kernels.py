"""The batched circuit: each cell is a vector, with one SIMD lane for each row of findings.

The cells lie in one flat array, since every slice in a kernel makes it slower to compile.
"""

import math

from numpy import uint64

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import in_range, rescale
from posteriori.engine.jit import helper, in_place, patient
from posteriori.engine.sparse import batch_arrays
from posteriori.engine.sparse.batch_arrays import BatchRun, Counting, mixed
from posteriori.engine.sparse.circuit import END, GROUP_START, TERMS, Indices


@patient(2.5, batch_arrays.posteriors)
@in_place
def posteriors(run: BatchRun, places: Ints, marginals: Floats, counting: Counting) -> None:
    """Fill in the marginals and add to the counts. `places` comes from `with_adjoints`."""
    circuit, cells, lanes = run.circuit, run.cells, uint64(run.lanes)
    variables, slots = len(circuit.first_slots) - 1, circuit.first_slots[-1]
    share = uint64(len(cells)) - lanes
    for start in range(uint64(run.first_row), uint64(run.end_row), lanes):
        rows, slot, table = _evaluate(run, start), 0, 0
        for asked in range(len(places)):
            first = uint64(run.memory.homes[places[asked, 2]]) * lanes
            end = first + uint64(places[asked, 3] - places[asked, 2]) * lanes
            for lane in range(rows):
                cells[share + lane] = 0
            for cell in range(first, end, lanes):
                for lane in range(rows):
                    cells[share + lane] += cells[cell + lane]
            if places[asked, 0] < variables:
                for cell in range(first, end, lanes):
                    for lane in range(rows):
                        marginals[slot, start + lane] = cells[cell + lane] / cells[share + lane]
                    slot += 1
                continue
            for lane in range(rows):
                row = start + lane
                counts = counting.counted[table, row] & (run.log_weights[row] > -math.inf)
                cells[share + lane] = counting.weights[row] / cells[share + lane] if counts else 0.0
            constant = places[asked, 1] - slots
            for cell in range(first, end, lanes):
                counting.counts[circuit.constants[constant]] += _dot(cells, cell, share, rows)
                constant += 1
            table += 1


@patient(2.5, batch_arrays.completions)
@in_place
def completions(run: BatchRun, starts: Indices, seed: uint64, stack: Ints, entries: Ints) -> None:
    """For each row, draw one entry of each table: walk down from the total, a term at a time.

    `starts` says where each cell's terms start, and then whose table each constant is.
    """
    circuit, cells, lanes, two = run.circuit, run.cells, uint64(run.lanes), uint64(2)
    terms, slots = circuit.terms, circuit.first_slots[-1]
    for start in range(uint64(run.first_row), uint64(run.end_row), lanes):
        for lane in range(_evaluate(run, start)):
            row = start + lane
            state, stack[0] = mixed(seed + row), run.total
            waiting = int(run.log_weights[row] > -math.inf)
            while waiting:
                waiting -= 1
                cell = stack[waiting]
                at, stop = uint64(starts[cell]), uint64(starts[cell + 1])
                if at == stop:
                    if cell >= slots:
                        table = starts[run.total + 2 + cell - slots]
                        entries[table, row] = circuit.constants[cell - slots]
                    continue
                chosen = at
                if stop - at > two:
                    mass = 0.0
                    for j in range(at, stop, two):
                        mass += _product(cells, terms, j, lanes, lane)
                    state = mixed(state)
                    left = mass * ((state >> uint64(11)) * 2.0**-53)
                    while at != stop and left >= 0:
                        term = _product(cells, terms, at, lanes, lane)
                        chosen, left, at = at if term else chosen, left - term, at + two
                stack[waiting], stack[waiting + 1] = terms[chosen], terms[chosen + uint64(1)]
                waiting += 2


@helper(inline=True)
def _product(cells: Floats, terms: Indices, at: int | uint64, lanes: uint64, lane: int) -> float:
    return float(cells[terms[at] * lanes + lane] * cells[terms[at + uint64(1)] * lanes + lane])


@helper(reorder=True)
def _dot(cells: Floats, one: int, other: uint64, length: uint64) -> float:
    total = 0.0
    for i in range(length):
        total += cells[one + i] * cells[other + i]
    return total


@helper()
def _evaluate(run: BatchRun, start: int) -> uint64:
    """Fill the cells for as many rows from `start` on as fit, and return that number."""
    first_slots, segments, cells = run.circuit.first_slots, run.circuit.segments, run.cells
    homes, terms, lanes = run.memory.homes, run.memory.terms, uint64(run.lanes)
    left = uint64(run.end_row) - start
    rows = lanes if lanes < left else left
    for variable in range(len(run.codes)):
        soft_at = run.soft_at[variable]
        for state in range(first_slots[variable + 1] - first_slots[variable]):
            own = uint64(first_slots[variable] + state) * lanes
            if soft_at >= 0:
                for lane in range(rows):
                    cells[own + lane] = run.soft[soft_at + state, start + lane]
            else:
                for lane in range(rows):
                    code = run.codes[variable, start + lane]
                    cells[own + lane] = (code < 0) | (code == state)

    cell, at, one = first_slots[-1] + len(run.circuit.constants), uint64(0), uint64(1)
    for segment in range(len(segments)):
        first, length = segments[segment, GROUP_START], uint64(2 * segments[segment, TERMS])
        while cell < segments[segment, END]:
            _add_up(cells, homes[cell] * lanes, lanes, terms, at, at + length)
            cell, at = cell + 1, at + length
        group = cells[homes[first] * lanes : (homes[cell - 1] + one) * lanes]
        if first and not in_range(group):
            for lane in range(lanes):
                scale = rescale(group[lane::lanes])
                if lane < rows and not scale:
                    run.log_weights[start + lane] = math.nan
                elif lane < rows and first <= run.total:  # posteriors are normalised anyway
                    run.log_weights[start + lane] -= math.log(scale)
    for lane in range(rows):
        run.log_weights[start + lane] += math.log(cells[homes[run.total] * lanes + lane])
    return rows


@helper(inline=True)
def _add_up(
    cells: Floats, own: uint64, lanes: uint64, terms: Indices, at: uint64, end: uint64
) -> None:
    """Sum the products of `terms[at:end]` into the cell that starts at `own`, two at a time."""
    one, two, first = uint64(1), uint64(2), at
    for lane in range(lanes if at == end else uint64(0)):
        cells[own + lane] = 0
    if (end - at) & two:
        a, b, at = terms[at] * lanes, terms[at + one] * lanes, at + two
        for lane in range(lanes):
            cells[own + lane] = cells[a + lane] * cells[b + lane]
    while at < end:
        a, b = terms[at] * lanes, terms[at + one] * lanes
        c, d = terms[at + two] * lanes, terms[at + two + one] * lanes
        for i in range(lanes):
            both = cells[a + i] * cells[b + i] + cells[c + i] * cells[d + i]
            cells[own + i] = both if at == first else cells[own + i] + both
        at += two + two
