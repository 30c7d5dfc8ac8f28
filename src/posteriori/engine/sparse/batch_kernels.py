"""The batched circuit: each cell is a vector, with one SIMD lane for each row of findings."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, cast

from numpy import int64, uint64

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import HIGHEST, LOWEST, rescale
from posteriori.engine.jit import Kernel, helper, patient
from posteriori.engine.sparse import batch_arrays
from posteriori.engine.sparse.batch_arrays import BatchRun, Counting, mixed
from posteriori.engine.sparse.circuit import END, GROUP_START, TERMS, Indices

LANES = 32


class _BatchKernel(Kernel[..., None]):
    """A kernel in place that calls `_add_up`, which Numba must first be taught."""

    def __init__(self, function: Callable[..., None]) -> None:
        super().__init__(function, allocates=False)

    def compiled(self, *arguments: Any, **keywords: Any) -> None:
        _register()
        super().compiled(*arguments, **keywords)


@patient(2.5, batch_arrays.posteriors)
@_BatchKernel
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
@_BatchKernel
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

    cell, at, is_unsafe = first_slots[-1] + len(circuit.constants), 0, False
    for segment in range(len(segments)):
        first, length = segments[segment, GROUP_START], 2 * segments[segment, TERMS]
        while cell < segments[segment, END]:
            is_unsafe |= _add_up(terms[at : at + length], cells, int64(homes[cell]))
            cell, at = cell + 1, at + length
        if first and is_unsafe:
            group, is_unsafe = cells[homes[first] : homes[cell - 1] + 1], False
            for lane in range(uint64(cells.shape[1])):
                scale = rescale(group[:, lane])
                if lane < rows and not scale:
                    log_weights[lane] = math.nan
                elif lane < rows and first <= total:  # posteriors are normalised anyway
                    log_weights[lane] -= math.log(scale)
    for lane in range(rows):
        log_weights[lane] += math.log(cells[homes[total], lane])


def _add_up(terms: Indices, cells: Floats, cell: int64) -> bool:
    """Fill a cell with a sum of products, and say whether some lane is unsafe to multiply.

    In a kernel it becomes `_add_up_in_registers`.
    """
    sums = cells[cell] = (cells[terms[::2]] * cells[terms[1::2]]).sum(axis=0)
    return bool((((sums > 0) & (sums < LOWEST)) | (sums > HIGHEST)).any())


def _add_up_in_registers(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """With a cell as one of LLVM's vectors. Numba's loops would keep the sum in memory."""
    from llvmlite import ir  # type: ignore[import-untyped]
    from numba.core import cgutils

    terms, cells = (
        context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 1)
    )
    vector, index = ir.VectorType(ir.DoubleType(), LANES), terms.nitems.type
    vectors = builder.bitcast(cells.data, vector.as_pointer())

    def operand(at: Any) -> Any:
        cell = builder.zext(builder.load(builder.gep(terms.data, [at])), index)
        return builder.load(builder.gep(vectors, [cell]), align=8)

    total = cast(Any, cgutils).alloca_once_value(builder, vector(None))
    with cgutils.for_range_slice(builder, index(0), terms.nitems, index(2)) as (at, _):
        product = builder.fmul(operand(at), operand(builder.add(at, index(1))), flags=["contract"])
        builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
    sums = builder.load(total)
    builder.store(sums, builder.gep(vectors, [arguments[2]]), align=8)
    positive, low, high = (
        builder.fcmp_ordered(relation, sums, vector([bound] * LANES))
        for relation, bound in ((">", 0.0), ("<", LOWEST), (">", HIGHEST))
    )
    unsafe = builder.bitcast(builder.or_(builder.and_(positive, low), high), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", unsafe, unsafe.type(0))


@cache
def _register() -> None:
    from numba import extending, types

    numba: Any = extending
    numba.type_callable(_add_up)(lambda _: lambda terms, cells, cell: types.boolean)
    numba.lower_builtin(_add_up, types.Array, types.Array, types.int64)(_add_up_in_registers)
