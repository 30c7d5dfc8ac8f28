"""Steps that are worth a call from Python each: on every core, or as products of matrices."""

from bisect import bisect_left
from functools import partial
from operator import attrgetter

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense import passes
from posteriori.engine.dense.arithmetic import LOG_SUM, SUM, in_range, rescale, share
from posteriori.engine.dense.array_products import multiply_share
from posteriori.engine.dense.layout import Layout
from posteriori.engine.dense.matrices import multiply_matrices
from posteriori.engine.dense.passes import LARGER, RESULT, SMALLER, Run, as_made, stored
from posteriori.engine.dense.transposing import Blocks, blocks_of, transpose
from posteriori.engine.jit import in_place
from posteriori.parallel import in_parallel

MATRIX_PRODUCTS = 2**16
MATRIX_SIDE = 4
"""BLAS takes a step with that many products, if no side of its matrices is shorter than this."""

LOG_PRODUCTS = 2**14
"""In logs, NumPy takes a step with that many, since it needs far fewer exponentials."""

BLOCKED_ENTRIES = 2**15
THREADED_PRODUCTS = 2**20
THREADED_ENTRIES = 2**18

_CHECK, _RESCALE = 3, 4  # tasks, numbered on from the three products


class CompiledPasses:
    """Runs the small nodes in one call from each large step to the next."""

    def __init__(self, run: Run, threads: int) -> None:
        self.run = run
        largest = len(run.spare)  # no step has more products than this to the power 1.5
        least = min(THREADED_PRODUCTS, LOG_PRODUCTS) if run.mode == LOG_SUM else THREADED_PRODUCTS
        is_small = largest**1.5 < min(MATRIX_PRODUCTS, least, BLOCKED_ENTRIES)
        nodes = [] if is_small else _large_nodes(run.layout, least)
        self.large = [LargeStep(run, node, threads) for node in nodes]

    def forward(self, first: int, end: int) -> bool:
        for step in self._between(first, end):
            if not (passes.forward.compiled(self.run, first, step.node) and step.forward()):
                return False
            first = step.node + 1
        return passes.forward.compiled(self.run, first, end)

    def backward(
        self, first: int, end: int, visited: Ints, marginals: Floats, entries: Floats
    ) -> None:
        for step in reversed(self._between(first, end)):
            if visited[step.node]:
                passes.backward.compiled(self.run, step.node + 1, end, visited, marginals, entries)
                step.backward(visited)
                end = step.node
        passes.backward.compiled(self.run, first, end, visited, marginals, entries)

    def _between(self, first: int, end: int) -> list["LargeStep"]:
        if not self.large:
            return self.large
        low, high = (bisect_left(self.large, node, key=attrgetter("node")) for node in (first, end))
        return self.large[low:high]


def _large_nodes(layout: Layout, products: int) -> list[int]:
    leaves, (k, m, n) = len(layout.inputs), layout.steps.T[3:6]
    suits_matrices = np.minimum(np.minimum(k, m), n) >= MATRIX_SIDE
    least = np.where(suits_matrices, min(MATRIX_PRODUCTS, products), products)
    is_large = (layout.entries[leaves:] * k >= least) | (layout.entries[leaves:] >= BLOCKED_ENTRIES)
    return [leaves + step for step in is_large.nonzero()[0].tolist()]


class LargeStep:
    def __init__(self, run: Run, node: int, threads: int) -> None:
        self.run, self.node = run, node
        step = run.layout.steps[node - len(run.layout.inputs)].tolist()
        self.a, self.b, outer, k, m, n, inner = step
        self.made = run.arena[as_made(run, node)].reshape(outer, n, m, inner)
        self.larger = run.arena[stored(run, self.a)].reshape(outer, k, m, inner)
        self.smaller = run.arena[stored(run, self.b)].reshape(outer, k, n, inner)
        self.of_smaller = run.spare[: self.smaller.size].reshape(self.smaller.shape)
        self.by_matrices = min(k, m, n) >= MATRIX_SIDE and inner == 1 and run.mode == SUM
        self.multipliers = threads if self.made.size * k >= THREADED_PRODUCTS else 1
        self.movers = threads if self.made.size >= THREADED_ENTRIES else 1

    def forward(self) -> bool:
        """False if plain sums would underflow."""
        self._multiply(RESULT)
        store = partial(self._store, self._blocks())
        return all(in_parallel(store, self.movers)) or self._do(_RESCALE, 0, 1)

    def backward(self, visited: Ints) -> None:
        if blocks := self._blocks():
            in_parallel(partial(self._move, blocks, False), self.movers)
        if self.run.scales[self.node] != 1:
            self.made *= self.run.scales[self.node]
        if visited[self.b]:
            self._multiply(SMALLER)
        if visited[self.a]:
            self._multiply(LARGER)
        if visited[self.b]:
            self.smaller[...] = self.of_smaller

    def _blocks(self) -> Blocks | None:
        """Made for each use: kept for every step, they would outgrow the plan's memory."""
        layout, sizes = self.run.layout, self.run.domain.sizes
        return blocks_of.compiled(layout, self.node, sizes) if layout.moved[self.node] else None

    def _multiply(self, product: int) -> None:
        x, y, out = self._operands(product)
        if self.by_matrices:
            multiply_matrices(x[..., 0], y[..., 0], out[..., 0], self.multipliers)
        elif self.run.mode == LOG_SUM and x.shape[2] > 1:
            in_parallel(partial(multiply_share, x, y, LOG_SUM, out), self.multipliers)
        else:
            in_parallel(partial(self._do, product), self.multipliers)

    def _operands(self, product: int) -> tuple[Floats, Floats, Floats]:
        """The x, y and out of `array_products.py`."""
        if product == RESULT:
            return self.smaller.swapaxes(1, 2), self.larger, self.made
        if product == SMALLER:
            return self.larger, self.made.swapaxes(1, 2), self.of_smaller
        return self.smaller, self.made, self.larger

    def _store(self, blocks: Blocks | None, part: int, parts: int) -> bool:
        is_safe = self._do(_CHECK, part, parts)
        if blocks:
            self._move(blocks, True, part, parts)
        return is_safe

    def _move(self, blocks: Blocks, to_arena: bool, part: int, parts: int) -> None:
        transpose.compiled(self.made.ravel(), self.run.arena, blocks, to_arena, part, parts)

    def _do(self, task: int, part: int, parts: int) -> bool:
        return _do.compiled(self.run, self.node, task, part, parts)


@in_place
def _do(run: Run, node: int, task: int, part: int, parts: int) -> bool:
    """A share of one task. False if the node is out of range."""
    if task == _RESCALE:
        run.scales[node] = rescale(run.arena[stored(run, node)])
        return bool(run.scales[node] != 0)
    if task == _CHECK:
        made = run.arena[as_made(run, node)]
        own = share(len(made), part, parts)
        return run.mode != SUM or in_range(made[own.start : own.stop])
    passes.multiply_for(run, node, task, part, parts)
    return True
