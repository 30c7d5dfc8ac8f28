"""Unrolls a tree into a circuit, which lists only the products that can be other than zero."""

import numpy as np

from posteriori.arrays import Flags, Ints
from posteriori.engine.costs import PLAIN_UNROLL_SLOWDOWN, UNROLL_SECONDS
from posteriori.engine.dense.contraction import start_run
from posteriori.engine.dense.layout import lay_out
from posteriori.engine.dense.passes import Run, as_made, load, step_of, store, stored
from posteriori.engine.factors import Domain, Evidence
from posteriori.engine.jit import Kernel, helper, low_bits, patient
from posteriori.engine.planning.search import Candidate
from posteriori.engine.problem import Product
from posteriori.engine.sparse.circuit import CONSTANT_FIRST, END, Circuit, Indices, segments_of

_MOST_DENSE_PRODUCTS = 2**26
_MOST_ENTRIES = 2**24


def unroll(
    product: Product, found: Candidate, most_products: int, merge: bool, domain: Domain
) -> Circuit | None:
    """None if there are too many products. The tree must hold every factor.

    With `merge`, equal constants are one cell, and so are the sums that this makes equal. That
    loses the adjoints of table entries. `domain` may leave out impossible states.
    """
    if found.cost.entries > _MOST_ENTRIES or found.cost.products > _MOST_DENSE_PRODUCTS:
        return None
    factors, slots = product.factors, product.factors.slots
    possible = slots + np.flatnonzero(factors.values[slots:])
    constants, numbers = possible, np.arange(len(possible))
    if merge:
        _, first, numbers = np.unique(
            factors.values[possible], return_index=True, return_inverse=True
        )
        constants = possible[first]
    cells = np.full(len(factors.values), -1.0)  # as floats, to pass through the usual moves
    cells[:slots], cells[possible] = np.arange(slots), slots + numbers
    sources = np.concatenate([np.arange(slots), constants, [-1]])[cells.astype(np.int64)]
    constants = np.append(constants, 0)  # the first slot holds a one

    layout = lay_out(found.tree, domain.sizes)
    run = start_run(product.given(Evidence()), layout)
    run = run._replace(factors=factors._replace(values=cells), weights=cells, domain=domain)
    given = slots + len(constants)
    _list_sums.expect(PLAIN_UNROLL_SLOWDOWN * UNROLL_SECONDS * found.cost.products)
    terms, ends, steps = _list_sums(run, given, int(min(found.cost.products, most_products)))
    if not len(ends) or run.arena[layout.offset[-2]] < 0:
        return None

    # Steps of equal height do not wait for each other, so the processor can overlap them.
    counts = np.diff(ends, prepend=0)
    live = np.flatnonzero(_reaches_total(terms, ends, given))
    heights = _heights(layout.steps) * (len(terms) < 2**16)
    order = live[np.lexsort((counts[live], steps[live], heights[steps[live]]))]
    renumbered = np.arange(given + len(ends), dtype=np.uint32)
    renumbered[given + order] = given + np.arange(len(order))
    counts, steps = counts[order], steps[order]
    shifts = ends[order] - np.cumsum(counts)
    terms = renumbered[terms[np.arange(counts.sum()) + shifts.repeat(counts)]]

    segments = segments_of(given, counts, steps)
    first_cells = terms[np.cumsum(counts)[segments[:, END] - given - 1] - 1, 0]
    segments[:, CONSTANT_FIRST] = merge & (first_cells >= slots) & (first_cells < given)
    first_slots = factors.value_start[: len(factors.sizes) + 1]
    return Circuit(first_slots, constants, sources, terms.ravel(), segments)


@patient(3)
@Kernel
def _list_sums(run: Run, given: int, most: int) -> tuple[Indices, Ints, Ints]:
    """Run the tree on cell numbers. Returns the terms, and each sum's end and step.

    A hash table finds the sums of a step that have the same terms, and makes them one cell.
    """
    layout, leaves = run.layout, len(run.layout.inputs)
    terms, ends = np.empty((most + len(run.spare), 2), np.uint32), np.zeros(most + 2, np.int64)
    steps, by_hash = np.empty(most + 1, np.int64), np.zeros(4 * len(run.spare), np.int64)
    count = 0
    for node in range(len(layout.moved)):
        made = run.arena[as_made(run, node)]
        if node < leaves:
            load(run, node, made)
            store(run, node, made)
            continue
        a, b, outer, k, m, n, inner = step_of(layout, node - leaves)
        larger, smaller = run.arena[stored(run, a)], run.arena[stored(run, b)]
        is_table = a < leaves and layout.inputs[a] >= len(run.factors.sizes)
        side = 0 if is_table else 1  # constants first
        first_sum, mask, entry = count, 1, 0
        while mask < 2 * min(len(made), most) - 1:
            mask = 2 * mask + 1
        for row in range(outer * n):
            a_row, b_row = row // n * k * m, row // n * k * n + row % n
            for column in range(m):
                for i in range(inner):
                    first, end, digest = ends[count], ends[count], 0
                    for r in range(k):
                        one = larger[(a_row + r * m + column) * inner + i]
                        other = smaller[(b_row + r * n) * inner + i]
                        if one >= 0 and other >= 0:
                            terms[end, side], terms[end, 1 - side] = one, other
                            digest = (digest + int(one)) * 1000003 + int(other)
                            digest = low_bits(digest * 2654435761)
                            digest ^= digest >> 29
                            end += 1
                    if end > most:
                        return terms[:0], ends[:0], steps[:0]
                    found = -given  # stands for zero
                    while end > first and found <= 0:
                        other_sum = by_hash[digest & mask]
                        if other_sum <= first_sum:  # free: it holds a sum of an earlier step
                            steps[count] = node - leaves
                            count += 1
                            ends[count], by_hash[digest & mask], found = end, count, count
                        elif _repeats(terms, ends[other_sum - 1], ends[other_sum], first, end):
                            found = other_sum
                        digest += 1
                    made[entry] = given + found - 1
                    entry += 1
        store(run, node, made)
    return terms[: ends[count]], ends[1 : count + 1], steps[:count]


@helper(inline=True)
def _repeats(terms: Indices, first: int, end: int, other_first: int, other_end: int) -> bool:
    """Whether two stretches of terms are the same."""
    is_same, shift = end - first == other_end - other_first, other_first - first
    for j in range(first, end if is_same else first):
        is_same &= terms[j, 0] == terms[j + shift, 0] and terms[j, 1] == terms[j + shift, 1]
    return is_same


@patient(0.5)
@Kernel
def _reaches_total(terms: Indices, ends: Ints, given: int) -> Flags:
    """A sum that is only ever multiplied by zeros need not be computed."""
    live = np.zeros(given + len(ends), np.bool_)
    live[-1] = True
    for number in range(len(ends) - 1, -1, -1):
        if live[given + number]:
            for j in range(ends[number - 1] if number else 0, ends[number]):
                live[terms[j, 0]] = live[terms[j, 1]] = True
    return live[given:]


@patient(0.5)
@Kernel
def _heights(steps: Ints) -> Ints:
    leaves = len(steps) + 1
    heights = np.zeros(leaves + len(steps), np.int64)
    for step in range(len(steps)):
        heights[leaves + step] = 1 + max(heights[steps[step, 0]], heights[steps[step, 1]])
    return heights[leaves:]
