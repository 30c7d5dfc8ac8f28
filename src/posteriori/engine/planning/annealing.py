"""Improves a tree by simulated annealing over rotations: ((a, b), c) becomes ((a, c), b).

The move and its logarithmic energy are those of Kalachev, Panteleev and Yung (2021).
"""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.costs import ANNEAL_AXIS_SECONDS, ANNEAL_STEP_SECONDS
from posteriori.engine.jit import helper, returning
from posteriori.engine.planning.tree import Tree


def sweep_seconds(tree: Tree) -> float:
    return ANNEAL_STEP_SECONDS * len(tree.left) + ANNEAL_AXIS_SECONDS * len(tree.axes)


@returning(Tree)
def anneal(tree: Tree, sizes: Ints, entry_cost: float, heat: Floats, seed: int) -> tuple[Ints, ...]:
    """One sweep over the steps for each temperature in `heat`.

    A step costs its products plus `entry_cost` for each entry of its result.
    """
    leaves, nodes = len(tree.inputs), len(tree.start) - 1
    width = 0
    for node in range(nodes):
        width = max(width, tree.start[node + 1] - tree.start[node] + 3)
    axes, rank = np.zeros((nodes + 1, width), np.int64), np.zeros(nodes + 1, np.int64)
    children, parent = np.zeros((nodes, 2), np.int64), np.zeros(nodes, np.int64)
    entries, products = np.ones(nodes), np.zeros(nodes)
    marks = np.zeros(len(sizes), np.int64)
    for node in range(nodes):
        for j in range(tree.start[node], tree.start[node + 1]):
            marks[tree.axes[j]] = node
            if sizes[tree.axes[j]] > 1:
                axes[node, rank[node]] = tree.axes[j]
                rank[node] += 1
                entries[node] *= sizes[tree.axes[j]]
        if node >= leaves:
            left, right = tree.left[node - leaves], tree.right[node - leaves]
            children[node, 0], children[node, 1] = left, right
            parent[left] = parent[right] = node
            products[node] = entries[node]
            for j in range(rank[left]):
                if marks[axes[left, j]] != node:
                    products[node] *= sizes[axes[left, j]]

    stamp, random = nodes, np.uint64(seed)
    for sweep in range(len(heat)):
        for inner in range(leaves, nodes - 1):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            side, outer = np.int64(random >> np.uint64(63)), parent[inner]
            outer_side = 1 if children[outer, 0] == inner else 0
            a, b, c = children[inner, side], children[inner, 1 - side], children[outer, outer_side]

            # The new inner node keeps what `b` or the outer result has of `a` and `c`.
            stamp += 3
            outer_products = entries[outer]
            for j in range(rank[outer]):
                marks[axes[outer, j]] = stamp
            for j in range(rank[b]):
                if marks[axes[b, j]] != stamp:
                    outer_products *= sizes[axes[b, j]]
                    marks[axes[b, j]] = stamp
            kept, inner_entries, inner_products = 0, 1.0, 1.0
            for operand in (a, c):
                for j in range(rank[operand]):
                    variable = axes[operand, j]
                    if marks[variable] <= stamp:
                        inner_products *= sizes[variable]
                        if marks[variable] == stamp:
                            inner_entries *= sizes[variable]
                            axes[nodes, min(kept, width - 1)] = variable
                            kept += 1
                        marks[variable] = stamp + 1

            before = products[inner] + products[outer] + entry_cost * entries[inner]
            after = inner_products + outer_products + entry_cost * inner_entries
            chance = ((random >> np.uint64(31)) & np.uint64(2**32 - 1)) / 2.0**32
            if kept > width or (after > before and chance > (before / after) ** (1 / heat[sweep])):
                continue
            for j in range(kept):
                axes[inner, j] = axes[nodes, j]
            rank[inner], entries[inner] = kept, inner_entries
            products[inner], products[outer] = inner_products, outer_products
            children[inner, 1 - side], children[outer, outer_side] = c, b
            parent[c], parent[b] = inner, outer
    return _in_running_order(tree.inputs, children, axes, rank)


@helper()
def _in_running_order(inputs: Ints, children: Ints, axes: Ints, rank: Ints) -> tuple[Ints, ...]:
    """Number the steps depth first, so that a result is used while it is still in the cache."""
    leaves, nodes = len(inputs), len(children)
    old, new, stack = np.arange(nodes), np.arange(nodes), np.zeros(nodes, np.int64)
    stack[0], depth, number = nodes - 1, 1, nodes
    while depth:
        depth -= 1
        node = stack[depth]
        if node >= leaves:
            number -= 1
            old[number], new[node] = node, number
            stack[depth], stack[depth + 1] = children[node, 0], children[node, 1]
            depth += 2
    left, right = np.zeros(nodes - leaves, np.int64), np.zeros(nodes - leaves, np.int64)
    start = np.zeros(nodes + 1, np.int64)
    for node in range(nodes):
        start[node + 1] = start[node] + rank[old[node]]
    flat = np.zeros(start[nodes], np.int64)
    for node in range(nodes):
        for j in range(rank[old[node]]):
            flat[start[node] + j] = axes[old[node], j]
        if node >= leaves:
            left[node - leaves] = new[children[old[node], 0]]
            right[node - leaves] = new[children[old[node], 1]]
    return inputs, left, right, start, flat
