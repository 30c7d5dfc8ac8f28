"""The batched circuit: each cell is a vector, with one SIMD lane for each row of findings."""

import math

from numpy import int64, uint64

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import in_range, rescale
from posteriori.engine.jit import helper, in_place, patient
from posteriori.engine.sparse import batch_arrays
from posteriori.engine.sparse.batch_arrays import BatchRun, Counting, mixed
from posteriori.engine.sparse.circuit import END, GROUP_START, TERMS, Indices

LANES = 32


@patient(2.5, batch_arrays.posteriors)
@in_place
def posteriors(run: BatchRun, places: Ints, marginals: Floats, counting: Counting) -> None:
    """Fill in the marginals and add to the counts. `places` comes from `with_adjoints`."""
    circuit, _, cells, first, end = run[:5]
    variables, slots = len(circuit.first_slots) - 1, circuit.first_slots[-1]
    share = cells[len(cells) - 1]
    for start in range(first, end, LANES):
        rows = uint64(min(LANES, end - start))
        _evaluate(run, start, rows)
        log_weights, slot, table = run.log_weights[start:], 0, 0
        for asked in range(len(places)):
            factor, own, made, stop = places[asked]
            posterior = int64(run.memory.homes[made])
            stop += posterior - made
            for lane in range(rows):
                share[lane] = 0
            for cell in range(posterior, stop):
                for lane in range(rows):
                    share[lane] += cells[cell, lane]
            if factor < variables:
                for cell in range(posterior, stop):
                    marginal = marginals[slot, start:]
                    for lane in range(rows):
                        marginal[lane] = cells[cell, lane] / share[lane]
                    slot += 1
                continue
            weights, counted = counting.weights[start:], counting.counted[table, start:]
            for lane in range(rows):
                counts = counted[lane] and log_weights[lane] > -math.inf
                share[lane] = weights[lane] / share[lane] if counts else 0.0
            for cell in range(posterior, stop):
                entry = circuit.constants[own - slots + cell - posterior]
                counting.counts[entry] += _dot(cells[cell], share, rows)
            table += 1


@patient(2.5, batch_arrays.completions)
@in_place
def completions(run: BatchRun, starts: Indices, seed: uint64, stack: Ints, entries: Ints) -> None:
    """For each row, draw one entry of each table: walk down from the total, a term at a time.

    `starts` says where each cell's terms start, and then whose table each constant is.
    """
    circuit, total, cells, first, end = run[:5]
    terms, slots, tables = circuit.terms, circuit.first_slots[-1], starts[total + 2 :]
    for start in range(first, end, LANES):
        rows = min(LANES, end - start)
        _evaluate(run, start, uint64(rows))
        for row in range(start, start + rows):
            lane, state = uint64(row - start), mixed(seed + uint64(row))
            stack[0], waiting = total, int(run.log_weights[row] > -math.inf)
            while waiting:
                waiting -= 1
                cell = stack[waiting]
                at, stop = uint64(starts[cell]), uint64(starts[cell + 1])
                if at == stop:
                    if cell >= slots:
                        entries[tables[cell - slots], row] = circuit.constants[cell - slots]
                    continue
                chosen, two = at, uint64(2)
                if stop - at > two:
                    mass = 0.0
                    for j in range(at, stop, two):
                        mass += cells[terms[j], lane] * cells[terms[j + uint64(1)], lane]
                    state = mixed(state)
                    left = mass * ((state >> uint64(11)) * 2.0**-53)
                    while at != stop and left >= 0:
                        term = cells[terms[at], lane] * cells[terms[at + uint64(1)], lane]
                        chosen, left, at = at if term else chosen, left - term, at + two
                stack[waiting], stack[waiting + 1] = terms[chosen], terms[chosen + uint64(1)]
                waiting += 2


@helper(reorder=True)
def _dot(one: Floats, other: Floats, length: uint64) -> float:
    total = 0.0
    for i in range(length):
        total += one[i] * other[i]
    return total


@helper()
def _evaluate(run: BatchRun, start: int, rows: uint64) -> None:
    circuit, total, cells = run[:3]
    first_slots, segments = circuit.first_slots, circuit.segments
    (homes, terms, _), log_weights = run.memory, run.log_weights[start:]
    for variable in range(len(run.codes)):
        codes, soft_at = run.codes[variable, start:], run.soft_at[variable]
        for state in range(first_slots[variable + 1] - first_slots[variable]):
            own = cells[first_slots[variable] + state]
            if soft_at >= 0:
                weights = run.soft[soft_at + state, start:]
                for lane in range(rows):
                    own[lane] = weights[lane]
            else:
                for lane in range(rows):
                    own[lane] = (codes[lane] < 0) | (codes[lane] == state)

    cell, at = first_slots[-1] + len(circuit.constants), 0
    for segment in range(len(segments)):
        first, length = segments[segment, GROUP_START], 2 * segments[segment, TERMS]
        while cell < segments[segment, END]:
            _add_up(terms[at : at + length], cells, int64(homes[cell]))
            cell, at = cell + 1, at + length
        group = cells[homes[first] : homes[cell - 1] + 1]
        if first and not in_range(group.reshape(-1)):
            for lane in range(uint64(cells.shape[1])):
                scale = rescale(group[:, lane])
                if lane < rows and not scale:
                    log_weights[lane] = math.nan
                elif lane < rows and first <= total:  # posteriors are normalised anyway
                    log_weights[lane] -= math.log(scale)
    for lane in range(rows):
        log_weights[lane] += math.log(cells[homes[total], lane])


@helper(inline=True)
def _add_up(terms: Indices, cells: Floats, cell: int64) -> None:
    """Sum the products into a cell, two at a time."""
    own, lanes, is_odd = cells[cell], uint64(cells.shape[1]), len(terms) % 4 > 0
    for lane in range(uint64(0) if len(terms) else lanes):
        own[lane] = 0
    if is_odd:
        a, b = cells[terms[0]], cells[terms[1]]
        for lane in range(lanes):
            own[lane] = a[lane] * b[lane]
    for at in range(2 * is_odd, len(terms), 4):
        a, b = cells[terms[at]], cells[terms[at + 1]]
        c, d = cells[terms[at + 2]], cells[terms[at + 3]]
        if at:
            for lane in range(lanes):
                own[lane] += a[lane] * b[lane] + c[lane] * d[lane]
        else:
            for lane in range(lanes):
                own[lane] = a[lane] * b[lane] + c[lane] * d[lane]
