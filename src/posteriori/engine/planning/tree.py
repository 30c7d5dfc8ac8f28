"""A tree of pairwise contractions, made from an elimination order, and what it costs."""

from typing import NamedTuple

from posteriori.arrays import Floats, Ints
from posteriori.engine import costs
from posteriori.engine.factors import Factors
from posteriori.engine.jit import floats, ints, packed, patient, returning

HOPELESS = 2.0**80
"""A table with more entries ends the search: nothing that wide can be solved."""

_REUSE = 16  # a step that uses each entry this often runs as fast as a product of matrices


class Tree(NamedTuple):
    """Node i is input i, and node len(inputs) + s the result of step s. The last is a number.

    A step multiplies two nodes and sums out the variables that no later step needs.
    """

    inputs: Ints  # factors
    left: Ints
    right: Ints
    start: Ints  # of each node's variables in `axes`
    axes: Ints


class Cost(NamedTuple):
    """Of one run of a tree. Floats, as a plan that is refused can exceed any integer."""

    steps: int
    products: float
    entries: float  # in all nodes, which the reverse pass needs at once
    largest: float
    arithmetic_seconds: float
    seconds: float

    @classmethod
    def of(
        cls, steps: int, products: float, quick: float, entries: float, largest: float
    ) -> "Cost":
        """`quick` products are those that run as a product of matrices does."""
        saved = quick * (costs.PRODUCT_SECONDS - costs.MATRIX_PRODUCT_SECONDS)
        arithmetic = products * costs.PRODUCT_SECONDS - saved + entries * costs.ENTRY_SECONDS
        seconds = steps * costs.STEP_SECONDS + arithmetic
        return cls(steps, products, entries, largest, arithmetic, seconds)

    @property
    def bytes(self) -> float:
        return 8 * (self.entries + 2 * self.largest)


@patient(1.5)
@returning(Tree)
def from_order(factors: Factors, inputs: Ints, sizes: Ints, order: Ints) -> tuple[Ints, ...]:
    """Bucket elimination, which takes each bucket's smallest table first.

    `order` holds each variable's place in the elimination order, from 1. The tree has no nodes if
    that order is hopeless.
    """
    count = len(sizes)
    start, axes, left, right = [0], [0][:0], [0][:0], [0][:0]
    uses, seen = ints(count), ints(count)
    entries = floats(2 * len(inputs))
    bucket, following = ints(count + 2), ints(2 * len(inputs))  # linked lists of node + 1

    def close_node() -> int:
        node, place = len(start) - 1, count + 1
        entries[node] = 1.0
        for j in range(start[node], len(axes)):
            entries[node] *= sizes[axes[j]]
            place = min(place, order[axes[j]])
        start.append(len(axes))
        return place

    def put(node: int, place: int) -> None:
        following[node], bucket[place] = bucket[place], node + 1

    for node in range(len(inputs)):
        for j in range(factors.scope_start[inputs[node]], factors.scope_start[inputs[node] + 1]):
            if sizes[factors.scopes[j]] > 1:
                axes.append(factors.scopes[j])
                uses[factors.scopes[j]] += 1
        put(node, close_node())

    waiting = [0][:0]
    for place in range(1, count + 2):
        link = bucket[place]
        while link:
            waiting.append(link - 1)
            link = following[link - 1]
        if not waiting:
            continue
        node, next_place = -1, place
        while waiting:
            best = len(waiting) - 1
            for i in range(max(0, len(waiting) - 16), len(waiting) - 1):  # a hub's bucket is huge
                if entries[waiting[i]] < entries[waiting[best]]:
                    best = i
            other = waiting.pop(best)
            if node >= 0:
                left.append(node)
                right.append(other)
                for j in range(start[node], start[node + 1]):
                    seen[axes[j]] = len(left)
                for j in range(start[other], start[other + 1]):
                    if seen[axes[j]] == len(left):
                        uses[axes[j]] -= 1
                    else:
                        axes.append(axes[j])
                for j in range(start[node], start[node + 1]):
                    if uses[axes[j]] > 1:
                        axes.append(axes[j])
                other, next_place = len(start) - 1, close_node()
                if entries[other] > HOPELESS:
                    none = packed(ints(0))
                    return none, none, none, none, none
            node = other
        if place <= count:
            put(node, next_place)
    return packed(inputs), packed(left), packed(right), packed(start), packed(axes)


@patient(0.5)
@returning(Cost.of)
def cost_of(tree: Tree, sizes: Ints, shares: Floats) -> tuple[int, float, float, float, float]:
    """The cost with so many states. Unless empty, `shares` gets each variable's entries."""
    start, axes, first_result = tree.start, tree.axes, len(tree.inputs)
    kept, node_entries = ints(len(sizes)), floats(len(start))
    products = matrix_products = entries = largest = 0.0
    for node in range(len(start) - 1):
        size = 1.0
        for j in range(start[node], start[node + 1]):
            size *= sizes[axes[j]]
            kept[axes[j]] = node
        entries, node_entries[node] = entries + size, size
        largest = max(largest, size)
        if len(shares):
            for j in range(start[node], start[node + 1]):
                shares[axes[j]] += size
        if node < first_result:
            continue
        operand = tree.left[node - first_result]
        for j in range(start[operand], start[operand + 1]):
            if kept[axes[j]] != node:
                size *= sizes[axes[j]]
        products += size
        other = tree.right[node - first_result]
        if size >= _REUSE * max(node_entries[node], node_entries[operand], node_entries[other]):
            matrix_products += size
    return len(tree.left), products, matrix_products, entries, largest
