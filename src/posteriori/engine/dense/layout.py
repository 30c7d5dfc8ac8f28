"""Where each entry of each node lies, so that every step is a batched matrix product.

A step computes C[outer, n, m, inner] = sum over k of A[outer, k, m, inner] B[outer, k, n, inner],
where A is the larger operand. The variables that all three share form `outer` or `inner`,
whichever gives the longer loops. A result is used once, so it is stored as its user wants it.
"""

from typing import NamedTuple

from posteriori.arrays import Ints
from posteriori.engine.jit import Kernel, ints, packed, patient, returning
from posteriori.engine.planning.tree import Tree

LONG_LOOP = 8
"""The length from which a loop gains from vector instructions."""

_SHARED, _SUMMED, _OWN = 0, 1, 2


class Layout(NamedTuple):
    """Nodes are numbered as in the tree, and lie in one array, the arena."""

    inputs: Ints
    steps: Ints  # one row each: A, B, outer, k, m, n, inner
    entries: Ints  # of each node
    offset: Ints  # of each node in the arena, and then of the end
    start: Ints  # of each node's variables in `axes` and `strides`
    axes: Ints  # in the order in which the node is made; only those with several states
    strides: Ints  # in the order in which it is stored
    moved: Ints  # 1 where those two orders differ
    home: Ints  # for each variable, the smallest input that has it, or -1
    summed_at: Ints  # for each variable, the step that sums it out, or -1
    stages: Ints  # the first node of each, and then the number of nodes; see `stages.py`
    kept: Ints  # with several stages, 1 for each node that outlives its own


@patient(1.5)
@returning(Layout)
def lay_out(tree: Tree, sizes: Ints) -> tuple[Ints, ...]:
    leaves, nodes, count = len(tree.inputs), len(tree.start) - 1, len(sizes)
    tree_start, tree_axes = tree.start, tree.axes
    steps, moved = ints(7 * (nodes - leaves)), ints(nodes)
    offset, start = ints(nodes + 1), ints(nodes + 1)
    axes, strides, entries = ints(len(tree_axes)), ints(len(tree_axes)), ints(nodes)
    in_result, in_smaller, role, place = ints(count), ints(count), ints(count), ints(count)
    home, summed_at = ints(count), ints(count)
    span = ints(3)  # the entries that the variables of each role span
    for variable in range(count):
        home[variable] = summed_at[variable] = -1

    for node in range(nodes):
        end, size = start[node], 1
        for j in range(tree_start[node], tree_start[node + 1]):
            variable = tree_axes[j]
            if sizes[variable] > 1:
                axes[end], in_result[variable] = variable, node
                end += 1
                size *= sizes[variable]
        start[node + 1], entries[node], offset[node + 1] = end, size, offset[node] + size
        if node < leaves:
            for j in range(start[node], end):
                if home[axes[j]] < 0 or size < entries[home[axes[j]]]:
                    home[axes[j]] = node
            continue

        step = node - leaves
        a, b = tree.left[step], tree.right[step]
        if entries[a] < entries[b]:
            a, b = b, a
        for j in range(start[b], start[b + 1]):
            in_smaller[axes[j]], role[axes[j]] = node, _OWN
        span[_SHARED] = span[_SUMMED] = span[_OWN] = 1
        for j in range(start[a + 1] - 1, start[a] - 1, -1):  # each role keeps its order in A
            variable = axes[j]
            if in_smaller[variable] != node:
                role[variable] = _OWN
            elif in_result[variable] == node:
                role[variable] = _SHARED
            else:
                role[variable], summed_at[variable] = _SUMMED, step
            place[variable] = span[role[variable]]
            span[role[variable]] *= sizes[variable]
        n = 1
        for j in range(start[b + 1] - 1, start[b] - 1, -1):
            if role[axes[j]] == _OWN:
                place[axes[j]] = n
                n *= sizes[axes[j]]
        shared, k, m = span[_SHARED], span[_SUMMED], span[_OWN]
        shared_last = shared >= LONG_LOOP and m < 2 * LONG_LOOP and shared > m
        inner = shared if shared_last else 1
        row = 7 * step
        steps[row], steps[row + 1], steps[row + 2], steps[row + 3] = a, b, shared // inner, k
        steps[row + 4], steps[row + 5], steps[row + 6] = m, n, inner

        for operand, own in ((a, m), (b, n)):
            span[_SHARED] = 1 if shared_last else k * own
            span[_SUMMED], span[_OWN] = own * inner, inner
            made_stride = 1
            for j in range(start[operand + 1] - 1, start[operand] - 1, -1):
                strides[j] = place[axes[j]] * span[role[axes[j]]]
                if strides[j] != made_stride:
                    moved[operand] = 1
                made_stride *= sizes[axes[j]]

        end = start[node]
        made = (a, _SHARED), (b, _OWN), (a, _OWN)
        if shared_last:
            made = (b, _OWN), (a, _OWN), (a, _SHARED)
        for operand, wanted in made:
            for j in range(start[operand], start[operand + 1]):
                if role[axes[j]] == wanted:
                    axes[end] = axes[j]
                    end += 1
    return (
        packed(tree.inputs),
        packed(steps).reshape(nodes - leaves, 7),
        packed(entries),
        packed(offset),
        packed(start),
        packed(axes),
        packed(strides),
        packed(moved),
        packed(home),
        packed(summed_at),
        packed([0, nodes]),
        packed(ints(0)),
    )


@patient(0.5)
@Kernel
def nodes_above(layout: Layout, wanted: Ints) -> Ints:
    """1 for each node that the reverse pass must visit to reach the wanted inputs."""
    leaves = len(layout.inputs)
    visited = ints(len(layout.moved))
    for node in wanted:
        if node >= 0:
            visited[node] = 1
    for step in range(len(layout.steps)):
        visited[leaves + step] = visited[layout.steps[step, 0]] | visited[layout.steps[step, 1]]
    return packed(visited)
