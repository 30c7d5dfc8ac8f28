"""Draws joint states from a proposal, a batch at a time, and weighs them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Floats, Ints
from posteriori.engine.factors import Factors
from posteriori.engine.jit import Kernel, helper
from posteriori.engine.sampling.join_graph import JoinGraph
from posteriori.engine.sampling.propagation import Proposal, message_of

States = NDArray[np.int32]
"""Joint states, with shape (variables, samples). The rows of fixed variables may be unset."""

_STATES_AT_ONCE = 2**19


class WeightSums(NamedTuple):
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
        """The log of the mean weight, which estimates the total."""
        return self.log_largest + math.log(max(self.moments[0], 1) / self.samples)

    def merged(self, other: "WeightSums") -> "WeightSums":
        """The sums over both sets of samples."""
        high, low = (self, other) if self.log_largest >= other.log_largest else (other, self)
        ratio = math.exp(low.log_largest - high.log_largest) if low.moments[0] else 0.0
        scales = np.array([ratio, ratio**2, ratio**3])
        moments, sums = high.moments + low.moments * scales, high.sums + low.sums * scales[:2]
        return WeightSums(self.samples + other.samples, high.log_largest, moments, sums)


def batch_size(proposal: Proposal) -> int:
    """Enough samples to outweigh the Python around them, and few enough to stay in the cache."""
    factors = proposal.graph.factors
    return min(max(_STATES_AT_ONCE // max(len(factors.sizes), int(factors.sizes.max())), 32), 8192)


def draw_batch(proposal: Proposal, samples: int, seed: tuple[int, ...]) -> WeightSums:
    """Draw joint states from the proposal, and add up their weights."""
    graph = proposal.graph
    states = np.empty((len(graph.fixed), samples), np.int32)
    # Numba can take the generator itself, but crashes if Ctrl-C strikes while it is handed over.
    uniforms = np.random.default_rng(seed).random((len(graph.variables), samples))
    log_weights = np.full(samples, proposal.log_scale)
    _draw.compiled(proposal, uniforms, states, log_weights)
    log_largest = float(log_weights.max())
    if log_largest == -math.inf:
        return WeightSums(samples, log_largest, np.zeros(3), np.zeros((graph.factors.slots, 2)))
    weights = np.exp(log_weights - log_largest)
    squares = weights * weights
    moments = np.array([weights.sum(), squares.sum(), (squares * weights).sum()])
    return WeightSums(samples, log_largest, moments, slot_sums(graph, states, weights))


def slot_sums(graph: JoinGraph, states: States, weights: Floats) -> Floats:
    """The weights and their squares, summed over the states in each slot: (slots, 2)."""
    factors = graph.factors
    variables = np.append(graph.variables, np.flatnonzero(factors.slot_counts > factors.sizes))
    sums = np.zeros((factors.slots, 2))
    _count.compiled(graph, variables, states, weights, sums)
    return sums


def log_weights_of(proposal: Proposal, states: States) -> Floats:
    """The log weight that each of these possible joint states would have, if it were drawn."""
    log_weights = np.full(states.shape[1], proposal.log_scale)
    for bucket in np.flatnonzero(np.diff(proposal.graph.cluster_start) > 1).tolist():
        log_weights += np.logaddexp.reduce(log_scores(proposal, bucket, states), axis=1)
    return log_weights


def log_scores(proposal: Proposal, bucket: int, states: States) -> Floats:
    """The log of the bucket's factor for each state of its variable: (samples, states).

    These factors and `log_scale` multiply to the model's product. The proposal normalises each.
    """
    graph = proposal.graph
    scores = np.zeros((states.shape[1], graph.factors.sizes[graph.variables[bucket]]))
    _scores.compiled(proposal, bucket, states, scores.ravel())
    if graph.cluster_start[bucket + 1] - graph.cluster_start[bucket] > 1:
        return scores
    with np.errstate(divide="ignore"):
        return np.log(scores)


@Kernel
def _draw(proposal: Proposal, uniforms: Floats, states: States, log_weights: Floats) -> None:
    """Fill `states`, and add the log of the product over the proposal to each weight."""
    graph, cells, samples = proposal.graph, proposal.cells, states.shape[1]
    rows = np.empty(samples, np.int64)
    for bucket in range(len(graph.variables) - 1, -1, -1):
        first, end = graph.cluster_start[bucket], graph.cluster_start[bucket + 1]
        own, size = states[graph.variables[bucket]], graph.factors.sizes[graph.variables[bucket]]
        if end - first == 1:  # the row is the exact conditional, so the weight stays
            _find_rows(graph, first, size, states, rows)
            for sample in range(samples):
                own[sample] = _pick(cells, rows[sample], size, uniforms[bucket, sample])
            continue
        scores = np.zeros(samples * size)
        _add_scores(proposal, bucket, states, scores)
        for sample in range(samples):
            state, log_total = pick_in_logs(scores, sample * size, size, uniforms[bucket, sample])
            own[sample] = state
            log_weights[sample] += log_total


@Kernel
def _count(
    graph: JoinGraph, variables: Ints, states: States, weights: Floats, sums: Floats
) -> None:
    """Add each weight to the entry that its state takes in each variable's finding factor."""
    factors, slots = graph.factors, np.empty(len(weights), np.int64)
    for variable in variables:
        for j in range(factors.scope_start[variable], factors.scope_start[variable + 1]):
            if graph.fixed[factors.scopes[j]] >= 0:  # in the scope of a likelihood variable
                states[factors.scopes[j]] = graph.fixed[factors.scopes[j]]
        slots[:] = factors.value_start[variable]
        add_offsets(factors, variable, 1, states, slots)
        for sample in range(len(weights)):
            sums[slots[sample], 0] += weights[sample]
            sums[slots[sample], 1] += weights[sample] * weights[sample]


@helper()
def _add_scores(proposal: Proposal, bucket: int, states: States, scores: Floats) -> None:
    """Add to `scores` each sample's row of cells in every cluster of the bucket."""
    graph, rows = proposal.graph, np.empty(states.shape[1], np.int64)
    size = graph.factors.sizes[graph.variables[bucket]]
    for cluster in range(graph.cluster_start[bucket], graph.cluster_start[bucket + 1]):
        _find_rows(graph, cluster, size, states, rows)
        for sample in range(len(rows)):
            for state in range(size):
                scores[sample * size + state] += proposal.cells[rows[sample] + state]


_scores = Kernel(_add_scores)


@helper()
def _find_rows(graph: JoinGraph, cluster: int, size: int, states: States, rows: Ints) -> None:
    """Set `rows` to the first cell of the cluster that agrees with each sample."""
    rows[:] = graph.cell_start[cluster]
    add_offsets(graph.factors, message_of(graph, cluster), size, states, rows)


@helper()
def add_offsets(factors: Factors, factor: int, stride: int, states: States, rows: Ints) -> None:
    """Add to `rows` the index of each sample's entry in the factor, times `stride`."""
    for j in range(factors.scope_start[factor + 1] - 1, factors.scope_start[factor] - 1, -1):
        known = states[factors.scopes[j]]
        for sample in range(len(rows)):
            rows[sample] += stride * known[sample]
        stride *= factors.sizes[factors.scopes[j]]


@helper(inline=True)
def pick_in_logs(scores: Floats, first: int, size: int, point: float) -> tuple[int, float]:
    """A state drawn by its log score, and the log of the scores' total. Overwrites the scores."""
    top, total = -1e300, 0.0
    for cell in range(first, first + size):
        top = max(top, scores[cell])
    for cell in range(first, first + size):
        scores[cell] = math.exp(scores[cell] - top)
        total += scores[cell]
    return _pick(scores, first, size, total * point), top + math.log(total)


@helper(inline=True)
def _pick(chances: Floats, first: int, size: int, point: float) -> int:
    """The state in whose share the point falls. Rounding never leads to one that has no chance."""
    picked = 0
    for state in range(size):
        chance = chances[first + state]
        picked = state if (point >= 0) & (chance > 0) else picked
        point -= chance
    return picked
