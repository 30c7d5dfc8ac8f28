"""Draws joint states from a proposal, side by side in lanes, and weighs them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Floats, Ints
from posteriori.engine.jit import Kernel, helper
from posteriori.engine.sampling.join_graph import JoinGraph
from posteriori.engine.sampling.propagation import Proposal, message_of

States = NDArray[np.int32]
"""Shape (variables, lanes). The rows of fixed variables go unused."""

_STATES_AT_ONCE = 2**19


class Tally(NamedTuple):
    """Sums over weighted samples. Each weight is taken relative to the largest."""

    samples: int
    log_largest: float
    moments: Floats  # the sums of the weights, their squares and their cubes
    sums: Floats  # of the weights and their squares, among the samples in each slot: (slots, 2)

    @property
    def effective(self) -> float:
        """How many exact draws would be worth as much."""
        return float(self.moments[0] ** 2 / self.moments[1]) if self.moments[0] else 0.0

    @property
    def log_mean(self) -> float:
        return self.log_largest + math.log(max(self.moments[0], 1) / self.samples)

    def merged(self, other: "Tally") -> "Tally":
        high, low = (self, other) if self.log_largest >= other.log_largest else (other, self)
        ratio = math.exp(low.log_largest - high.log_largest) if low.moments[0] else 0.0
        scales = np.array([ratio, ratio**2, ratio**3])
        moments, sums = high.moments + low.moments * scales, high.sums + low.sums * scales[:2]
        return Tally(self.samples + other.samples, high.log_largest, moments, sums)


def batch_size(proposal: Proposal) -> int:
    """Enough lanes to outweigh the Python around them, and few enough to stay in the cache."""
    factors = proposal.graph.factors
    return min(max(_STATES_AT_ONCE // max(len(factors.sizes), int(factors.sizes.max())), 32), 8192)


def tally(proposal: Proposal, samples: int, seed: tuple[int, ...]) -> Tally:
    """Draw one batch."""
    factors, variables = proposal.graph.factors, proposal.graph.variables
    states = np.empty((len(factors.sizes), samples), np.int32)
    # Numba can take the generator itself, but crashes if Ctrl-C strikes while it is handed over.
    uniforms = np.random.default_rng(seed).random((len(variables), samples))
    log_weights = np.full(samples, proposal.log_scale)
    _draw.compiled(proposal, uniforms, states, log_weights)
    log_largest, sums = float(log_weights.max()), np.zeros((factors.slots, 2))
    if log_largest == -math.inf:
        return Tally(samples, log_largest, np.zeros(3), sums)
    weights = np.exp(log_weights - log_largest)
    _count.compiled(states, variables, factors.value_start, weights, sums)
    squares = weights * weights
    moments = np.array([weights.sum(), squares.sum(), (squares * weights).sum()])
    return Tally(samples, log_largest, moments, sums)


@Kernel
def _draw(proposal: Proposal, uniforms: Floats, states: States, log_weights: Floats) -> None:
    """Fill `states`, and add the log of the product over the proposal to each lane's weight."""
    graph, cells, lanes = proposal.graph, proposal.cells, states.shape[1]
    rows = np.empty(lanes, np.int64)
    for bucket in range(len(graph.variables) - 1, -1, -1):
        first, end = graph.cluster_start[bucket], graph.cluster_start[bucket + 1]
        own, size = states[graph.variables[bucket]], graph.factors.sizes[graph.variables[bucket]]
        if end - first == 1:  # the row is the exact conditional, so the weight stays
            _find_rows(graph, first, size, states, rows)
            for lane in range(lanes):
                own[lane] = _pick(cells, rows[lane], size, uniforms[bucket, lane])
            continue
        scores = np.zeros(lanes * size)
        for cluster in range(first, end):
            _find_rows(graph, cluster, size, states, rows)
            for lane in range(lanes):
                for state in range(size):
                    scores[lane * size + state] += cells[rows[lane] + state]
        for lane in range(lanes):
            top, total = -1e300, 0.0
            for cell in range(lane * size, lane * size + size):
                top = max(top, scores[cell])
            for cell in range(lane * size, lane * size + size):
                scores[cell] = math.exp(scores[cell] - top)
                total += scores[cell]
            log_weights[lane] += top + math.log(total)
            own[lane] = _pick(scores, lane * size, size, total * uniforms[bucket, lane])


@Kernel
def _count(
    states: States, variables: Ints, first_slots: Ints, weights: Floats, sums: Floats
) -> None:
    for variable in variables:
        for lane in range(len(weights)):
            slot = first_slots[variable] + states[variable, lane]
            sums[slot, 0] += weights[lane]
            sums[slot, 1] += weights[lane] * weights[lane]


@helper()
def _find_rows(graph: JoinGraph, cluster: int, size: int, states: States, rows: Ints) -> None:
    """The first cell of the cluster that agrees with each lane."""
    factors, message, stride = graph.factors, message_of(graph, cluster), size
    rows[:] = graph.cell_start[cluster]
    for j in range(factors.scope_start[message + 1] - 1, factors.scope_start[message] - 1, -1):
        known = states[factors.scopes[j]]
        for lane in range(len(rows)):
            rows[lane] += stride * known[lane]
        stride *= factors.sizes[factors.scopes[j]]


@helper(inline=True)
def _pick(chances: Floats, first: int, size: int, point: float) -> int:
    """The state in whose share the point falls. Rounding never leads to one that has no chance."""
    picked = 0
    for state in range(size):
        chance = chances[first + state]
        picked = state if (point >= 0) & (chance > 0) else picked
        point -= chance
    return picked
