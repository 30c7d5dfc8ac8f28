"""The passes of `passes.py` in NumPy, for a process that has not compiled."""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import HIGHEST, LOWEST, SUM, scale_for
from posteriori.engine.dense.array_products import TOTALS, multiply
from posteriori.engine.dense.passes import Run

_FEW = 48  # below this many entries, a Python list is quicker than a NumPy reduction


class ArrayPasses:
    def __init__(self, run: Run) -> None:
        self.run = run
        layout = run.layout
        self.inputs, self.steps = layout.inputs.tolist(), layout.steps.tolist()
        self.offset, self.start = layout.offset.tolist(), layout.start.tolist()
        self.axes, self.shapes = layout.axes.tolist(), run.domain.sizes[layout.axes].tolist()
        self.strides, self.moved = (8 * layout.strides).tolist(), layout.moved.tolist()
        self.home, self.value_start = layout.home.tolist(), run.factors.value_start.tolist()
        self.views = [self._step(node) for node in range(len(self.inputs), len(self.moved))]

    def forward(self, first: int, end: int) -> bool:
        leaves, mode = len(self.inputs), self.run.mode
        for node in range(first, end):
            if node < leaves:
                made = self._load(node)
            else:
                larger, smaller, made = self.views[node - leaves]
                multiply(smaller.swapaxes(1, 2), larger, mode, made)
            scale = _safe_scale(made) if mode == SUM else 1
            if not scale:
                return False
            if node < leaves or self.moved[node]:
                stored = self._as_made(node)
                stored[...] = made.reshape(stored.shape)
            if scale != 1:
                self.run.scales[node] = scale
                self.run.arena[self.offset[node] :][: made.size] *= scale
        return True

    def backward(
        self, first: int, end: int, visited: Ints, marginals: Floats, entries: Floats
    ) -> None:
        leaves, is_visited, scales = len(self.inputs), visited.tolist(), self.run.scales.tolist()
        for node in reversed(range(first, end)):
            if not is_visited[node]:
                continue
            if scales[node] != 1:
                self._as_made(node)[...] *= scales[node]
            if node < leaves:
                self._read(node, self._as_made(node), marginals, entries)
                continue
            (larger, smaller, adjoint), mode = self.views[node - leaves], self.run.mode
            if self.moved[node]:
                stored = self._as_made(node)
                adjoint.reshape(stored.shape)[...] = stored
            a, b = self.steps[node - leaves][:2]
            if is_visited[b]:
                of_smaller = np.ndarray(smaller.shape, float, self.run.spare)
                multiply(larger, adjoint.swapaxes(1, 2), mode, of_smaller)
            if is_visited[a]:
                multiply(smaller, adjoint, mode, larger)
            if is_visited[b]:
                smaller[...] = of_smaller

    def _step(self, node: int) -> tuple[Floats, Floats, Floats]:
        """The larger operand, the smaller, and where the node is made: all in the plan's memory."""
        a, b, outer, k, m, n, inner = self.steps[node - len(self.inputs)]
        arena, offset, own = self.run.arena, self.offset, -1 if self.moved[node] else node
        return (
            np.ndarray((outer, k, m, inner), float, arena, 8 * offset[a]),
            np.ndarray((outer, k, n, inner), float, arena, 8 * offset[b]),
            np.ndarray((outer, n, m, inner), float, arena, 8 * offset[own]),
        )

    def _as_made(self, node: int) -> Floats:
        """A view of the stored node, with its axes in the order in which it is made."""
        own = slice(self.start[node], self.start[node + 1])
        at = 8 * self.offset[node]
        return np.ndarray(self.shapes[own], float, self.run.arena, at, self.strides[own])

    def _load(self, node: int) -> Floats:
        factors, factor = self.run.factors, self.inputs[node]
        source = self.run.weights if factor < len(factors.sizes) else factors.values
        table = source[self.value_start[factor] : self.value_start[factor + 1]]
        if len(table) == self.run.layout.entries.item(node):
            return table
        scope, (left, states) = factors.factor_scope(factor), self.run.domain
        table = table.reshape(factors.sizes[scope])
        for axis, variable in enumerate(scope.tolist()):
            if (size := left.item(variable)) < table.shape[axis]:
                table = table.take(states[self.value_start[variable] :][:size], axis)
        return table

    def _read(self, node: int, adjoint: Floats, marginals: Floats, entries: Floats) -> None:
        run, mode = self.run, self.run.mode
        values = self._load(node).reshape(adjoint.shape)
        posterior = adjoint * values if mode == SUM else adjoint + values
        factor = self.inputs[node]
        is_likelihood = factor < len(run.factors.sizes) and run.factors.sizes[factor] == 1
        if is_likelihood or len(entries):
            target = marginals if is_likelihood else entries
            target[run.domain.entries(run.factors, factor)] = posterior.ravel()
        for axis, variable in enumerate(self.axes[self.start[node] : self.start[node + 1]]):
            if self.home[variable] == node:
                first_slot, size = self.value_start[variable], adjoint.shape[axis]
                others = *range(axis), *range(axis + 1, adjoint.ndim)
                states = run.domain.states[first_slot : first_slot + size]
                marginals[first_slot:][states] = TOTALS[mode].reduce(posterior, others)


def _safe_scale(values: Floats) -> float:
    """1 if the values are in range, else as `scale_for`."""
    if values.size < _FEW:
        listed = values.ravel().tolist()
        low, high = min(filter(None, listed), default=1.0), max(listed)
    else:
        high = values.max()
        low = values.min() or values.min(where=values > 0, initial=1.0)
    return 1 if low >= LOWEST and high <= HIGHEST else scale_for(low, high)
