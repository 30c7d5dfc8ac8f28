"""Improves a tree by simulated annealing over rotations: ((a, b), c) becomes ((a, c), b).

The move and its logarithmic energy are those of Kalachev, Panteleev and Yung (2021).
"""

from posteriori.arrays import Floats, Ints
from posteriori.engine.costs import ANNEAL_AXIS_SECONDS, ANNEAL_STEP_SECONDS
from posteriori.engine.jit import floats, helper, ints, low_bits, packed, patient, returning
from posteriori.engine.planning.tree import Tree


def sweep_seconds(tree: Tree) -> float:
    return ANNEAL_STEP_SECONDS * len(tree.left) + ANNEAL_AXIS_SECONDS * len(tree.axes)


@patient(2.5)
@returning(Tree)
def anneal(tree: Tree, sizes: Ints, entry_cost: float, heat: Floats, seed: int) -> tuple[Ints, ...]:
    """One sweep over the steps for each temperature in `heat`.

    A step costs its products plus `entry_cost` for each entry of its result.
    """
    leaves, nodes = len(tree.inputs), len(tree.start) - 1
    width = 0
    for node in range(nodes):
        width = max(width, tree.start[node + 1] - tree.start[node] + 3)
    axes, rank = ints((nodes + 1) * width), ints(nodes)  # a row for each node, and one to spare
    children, parent, marks = ints(2 * nodes), ints(nodes), ints(len(sizes))
    entries, products = floats(nodes), floats(nodes)
    for node in range(nodes):
        entries[node] = 1.0
        for j in range(tree.start[node], tree.start[node + 1]):
            marks[tree.axes[j]] = node
            if sizes[tree.axes[j]] > 1:
                axes[node * width + rank[node]] = tree.axes[j]
                rank[node] += 1
                entries[node] *= sizes[tree.axes[j]]
        if node >= leaves:
            left, right = tree.left[node - leaves], tree.right[node - leaves]
            children[2 * node], children[2 * node + 1] = left, right
            parent[left] = parent[right] = node
            products[node] = entries[node]
            for j in range(left * width, left * width + rank[left]):
                if marks[axes[j]] != node:
                    products[node] *= sizes[axes[j]]

    stamp, random, spare = nodes, seed, nodes * width
    for sweep in range(len(heat)):
        for inner in range(leaves, nodes - 1):
            random = low_bits(random * 6364136223846793005 + 1442695040888963407)
            side, outer = random >> 63 & 1, parent[inner]
            b_at, c_at = 2 * inner + 1 - side, 2 * outer + (children[2 * outer] == inner)
            a, b, c = children[2 * inner + side], children[b_at], children[c_at]

            # The new inner node keeps what `b` or the outer result has of `a` and `c`.
            stamp += 3
            outer_products = entries[outer]
            for j in range(outer * width, outer * width + rank[outer]):
                marks[axes[j]] = stamp
            for j in range(b * width, b * width + rank[b]):
                if marks[axes[j]] != stamp:
                    outer_products *= sizes[axes[j]]
                    marks[axes[j]] = stamp
            kept, inner_entries, inner_products = 0, 1.0, 1.0
            for operand in (a, c):
                for j in range(operand * width, operand * width + rank[operand]):
                    variable = axes[j]
                    if marks[variable] <= stamp:
                        inner_products *= sizes[variable]
                        if marks[variable] == stamp:
                            inner_entries *= sizes[variable]
                            if kept < width:
                                axes[spare + kept] = variable
                            kept += 1
                        marks[variable] = stamp + 1

            before = products[inner] + products[outer] + entry_cost * entries[inner]
            after = inner_products + outer_products + entry_cost * inner_entries
            chance = (random >> 31 & 0xFFFFFFFF) / 2.0**32
            if kept > width or (after > before and chance > (before / after) ** (1 / heat[sweep])):
                continue
            for j in range(kept):
                axes[inner * width + j] = axes[spare + j]
            rank[inner], entries[inner] = kept, inner_entries
            products[inner], products[outer] = inner_products, outer_products
            children[b_at], children[c_at] = c, b
            parent[c], parent[b] = inner, outer
    return _in_running_order(tree.inputs, children, axes, rank, width)


@helper()
def _in_running_order(
    inputs: Ints, children: Ints, axes: Ints, rank: Ints, width: int
) -> tuple[Ints, ...]:
    """Number the steps depth first, so that a result is used while it is still in the cache."""
    leaves, nodes = len(inputs), len(rank)
    old, new, stack = ints(nodes), ints(nodes), ints(nodes)
    stack[0], depth, number, length = nodes - 1, 1, nodes, 0
    while depth:
        depth -= 1
        node = stack[depth]
        length += rank[node]
        if node < leaves:
            old[node] = new[node] = node
            continue
        number -= 1
        old[number], new[node] = node, number
        stack[depth], stack[depth + 1] = children[2 * node], children[2 * node + 1]
        depth += 2
    left, right = ints(nodes - leaves), ints(nodes - leaves)
    start, flat = ints(nodes + 1), ints(length)
    for node in range(nodes):
        start[node + 1] = start[node] + rank[old[node]]
        for j in range(rank[old[node]]):
            flat[start[node] + j] = axes[old[node] * width + j]
        if node >= leaves:
            left[node - leaves] = new[children[2 * old[node]]]
            right[node - leaves] = new[children[2 * old[node] + 1]]
    return packed(inputs), packed(left), packed(right), packed(start), packed(flat)
