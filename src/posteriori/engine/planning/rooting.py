"""Turns a tree round, so that a chosen input joins it last."""

from itertools import accumulate, chain, pairwise

from posteriori.engine.jit import packed
from posteriori.engine.planning.tree import Tree


def rooted_at(tree: Tree, factor: int) -> Tree:
    """The same products, but the steps between the factor and the root run the other way.

    A node's axes are the variables that both sides of it have, so they serve either way.
    """
    leaves, all_axes = len(tree.inputs), tree.axes.tolist()
    axes = [all_axes[start:end] for start, end in pairwise(tree.start.tolist())]
    leaf = on_path = tree.inputs.tolist().index(factor)
    renumbered, new_axes = list(range(len(axes))), axes[:leaves]
    steps, path = list[tuple[int, int]](), list[tuple[int, int]]()
    for node, (a, b) in enumerate(
        zip(tree.left.tolist(), tree.right.tolist(), strict=True), leaves
    ):
        if on_path in (a, b):
            path.append((on_path, renumbered[a + b - on_path]))
            on_path = node
        else:
            renumbered[node] = len(new_axes)
            steps.append((renumbered[a], renumbered[b]))
            new_axes.append(axes[node])
    rest = path.pop()[1]
    for own, sibling in [*reversed(path), (-1, leaf)]:
        steps.append((rest, sibling))
        rest = len(new_axes)
        new_axes.append(axes[own])
    left, right = map(packed, zip(*steps, strict=True))
    start = packed([0, *accumulate(map(len, new_axes))])
    return Tree(tree.inputs, left, right, start, packed([*chain(*new_axes)]))
