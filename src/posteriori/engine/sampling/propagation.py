"""Passes messages on a join graph, which positions its clusters into a proposal to draw from.

With `loopy`, the k clusters of a split bucket each take the power 1/k, and are shifted round after
round until they agree on their variable (Liu and Ihler, 2011). That problem is convex. Ordinary
loopy propagation gives more even weights, but can settle on one mode of several, and then nothing
in the sample shows that the others are missing.

Messages decide only how good a proposal is. Its weights are right whatever they are.
"""

import math
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.engine.costs import PLAIN_CLUSTER_CELL_SECONDS
from posteriori.engine.jit import Kernel, helper, patient
from posteriori.engine.sampling.join_graph import JoinGraph

_MOST_ROUNDS = 8
_SETTLED = 0.02  # how far the clusters of a bucket may disagree on a probability
_DEEPEST_SHIFT = -12.0  # no state is argued away altogether
_TINY = 1e-300


class Proposal(NamedTuple):
    """Each cluster's product over its own message: in logs if its bucket is split, else plain."""

    graph: JoinGraph
    cells: Floats
    log_scale: (
        float  # the messages that went nowhere; minus infinity proves that nothing has weight
    )


class _Work(NamedTuple):
    cells: Floats  # the log product of each cluster's inputs
    messages: Floats  # laid out as `factors.values`, and with the tables in their places
    beliefs: Floats  # likewise: the probability of each entry of a message
    shifts: Floats  # in logs, for each cluster and each state of its variable
    shift_start: Ints
    powers: Floats
    scratch: Floats  # by cell of one cluster
    offsets: Ints  # likewise
    strides: Ints  # by variable; zeros between uses


def proposal(graph: JoinGraph, loopy: bool) -> Proposal:
    """Pass messages once, or with `loopy` until the clusters of each bucket agree."""
    counts = np.diff(graph.cluster_start)
    states = graph.factors.sizes[graph.variables].repeat(counts)
    largest = np.diff(graph.cell_start).max(initial=1)
    work = _Work(
        cells=np.empty(graph.cell_start[-1]),
        messages=graph.factors.values.copy(),
        beliefs=np.ones(len(graph.factors.values)),
        shifts=np.zeros(states.sum()),
        shift_start=np.append(0, states.cumsum()),
        powers=(1 / counts).repeat(counts) if loopy else np.ones(len(states)),
        scratch=np.empty(largest),
        offsets=np.empty(largest, np.int64),
        strides=np.zeros(len(graph.fixed), np.int64),
    )
    rounds = _MOST_ROUNDS if loopy else 0
    for kernel in _forward, _backward, _finish:
        kernel.expect(PLAIN_CLUSTER_CELL_SECONDS * len(work.cells) * (1 + 2 * rounds))
    _forward(graph, work, loopy)
    for _ in range(rounds):
        _backward(graph, work)
        if _forward(graph, work, loopy) < _SETTLED:
            break
    return Proposal(graph, work.cells, _finish(graph, work))


@patient(2)
@Kernel
def _forward(graph: JoinGraph, work: _Work, loopy: bool) -> float:
    """Send every message anew, and return the largest disagreement within a bucket."""
    disagreement = 0.0
    for bucket in range(len(graph.variables)):
        first, end = graph.cluster_start[bucket], graph.cluster_start[bucket + 1]
        variable = graph.variables[bucket]
        for cluster in range(first, end):
            cells = work.cells[graph.cell_start[cluster] : graph.cell_start[cluster + 1]]
            for cell in range(len(cells)):
                cells[cell] = 0.0
            for i in range(graph.input_start[cluster], graph.input_start[cluster + 1]):
                _locate(graph, work, cluster, variable, graph.inputs[i])
                for cell in range(len(cells)):
                    cells[cell] += work.messages[work.offsets[cell]]
        size = graph.factors.sizes[variable]
        if loopy and end - first > 1:
            disagreement = max(disagreement, _match(graph, work, first, end, size))
        for cluster in range(first, end):
            _send(graph, work, cluster, size)
    return disagreement


@patient(1)
@Kernel
def _backward(graph: JoinGraph, work: _Work) -> None:
    """Give every message the belief that its receiver holds about its entries."""
    first_message = message_of(graph, 0)
    for bucket in range(len(graph.variables) - 1, -1, -1):
        variable = graph.variables[bucket]
        for cluster in range(graph.cluster_start[bucket], graph.cluster_start[bucket + 1]):
            count = _believe(graph, work, cluster, graph.factors.sizes[variable])
            for i in range(graph.input_start[cluster], graph.input_start[cluster + 1]):
                factor, start = graph.inputs[i], graph.factors.value_start
                if factor >= first_message:
                    _locate(graph, work, cluster, variable, factor)
                    for entry in range(start[factor], start[factor + 1]):
                        work.beliefs[entry] = 0.0
                    for cell in range(count):
                        work.beliefs[work.offsets[cell]] += work.scratch[cell]


@patient(0.5)
@Kernel
def _finish(graph: JoinGraph, work: _Work) -> float:
    """Divide each cluster by its message, and return the sum of the messages with no receiver."""
    factors, log_scale = graph.factors, 0.0
    for bucket in range(len(graph.variables)):
        first, end = graph.cluster_start[bucket], graph.cluster_start[bucket + 1]
        size = factors.sizes[graph.variables[bucket]]
        for cluster in range(first, end):
            message, cell = message_of(graph, cluster), graph.cell_start[cluster]
            if factors.scope_start[message] == factors.scope_start[message + 1]:
                log_scale += work.messages[factors.value_start[message]]
            for row in range(factors.value_start[message], factors.value_start[message + 1]):
                for _ in range(size):
                    if work.messages[row] > -math.inf:
                        work.cells[cell] -= work.messages[row]
                    if end - first == 1:
                        work.cells[cell] = math.exp(work.cells[cell])
                    cell += 1
    return log_scale


@helper(inline=True)
def message_of(graph: JoinGraph, cluster: int) -> int:
    return len(graph.factors.value_start) - len(graph.cell_start) + cluster


@helper()
def _locate(graph: JoinGraph, work: _Work, cluster: int, variable: int, factor: int) -> None:
    """Set `offsets` to the entry of the factor that each cell of the cluster agrees with."""
    factors, offsets, strides = graph.factors, work.offsets, work.strides
    offsets[0], stride = factors.value_start[factor], 1
    for j in range(factors.scope_start[factor + 1] - 1, factors.scope_start[factor] - 1, -1):
        member = factors.scopes[j]
        if graph.fixed[member] < 0:
            strides[member] = stride
        else:
            offsets[0] += graph.fixed[member] * stride
        stride *= factors.sizes[member]
    message, filled = message_of(graph, cluster), 1
    end = factors.scope_start[message + 1]
    for j in range(end, factors.scope_start[message] - 1, -1):
        member = variable if j == end else factors.scopes[j]
        stride, strides[member] = strides[member], 0
        for state in range(1, factors.sizes[member]):
            for cell in range(filled):
                offsets[state * filled + cell] = offsets[cell] + state * stride
        filled *= factors.sizes[member]


@helper()
def _believe(graph: JoinGraph, work: _Work, cluster: int, size: int) -> int:
    """Set `scratch` to the probability of each cell of the cluster, and return their number."""
    cells = work.cells[graph.cell_start[cluster] : graph.cell_start[cluster + 1]]
    shift, scratch = work.shifts[work.shift_start[cluster] :], work.scratch
    first = graph.factors.value_start[message_of(graph, cluster)]
    sharpness, top, total = 1 / work.powers[cluster], -1e300, _TINY
    for row in range(len(cells) // size):
        message, belief = work.messages[first + row], work.beliefs[first + row]
        back = math.log(belief + _TINY) - sharpness * message if message > -math.inf else message
        for state in range(size):
            cell = row * size + state
            scratch[cell] = sharpness * (cells[cell] + shift[state]) + back
            top = max(top, scratch[cell])
    for cell in range(len(cells)):
        scratch[cell] = math.exp(scratch[cell] - top)
        total += scratch[cell]
    for cell in range(len(cells)):
        scratch[cell] /= total
    return len(cells)


@helper()
def _match(graph: JoinGraph, work: _Work, first: int, end: int, size: int) -> float:
    """Shift a bucket's clusters to agree on its variable, and return how far apart they were."""
    power, own, agreed = work.powers[first], np.zeros((end - first, size)), np.zeros(size)
    for cluster in range(first, end):
        for row in range(0, _believe(graph, work, cluster, size), size):
            for state in range(size):
                own[cluster - first, state] += work.scratch[row + state]
    disagreement = 0.0
    for state in range(size):
        for i in range(1, end - first):
            disagreement = max(disagreement, abs(own[i, state] - own[0, state]))
        for i in range(end - first):
            shift = work.shifts[work.shift_start[first + i] + state]
            own[i, state] = math.log(own[i, state] + _TINY) - shift / power
            agreed[state] += power * own[i, state]
    for i in range(end - first):
        shift = work.shifts[work.shift_start[first + i] : work.shift_start[first + i + 1]]
        top = -math.inf
        for state in range(size):
            shift[state] = power * (agreed[state] - own[i, state])
            top = max(top, shift[state])
        for state in range(size):
            shift[state] = max(shift[state] - top, _DEEPEST_SHIFT)
    return disagreement


@helper()
def _send(graph: JoinGraph, work: _Work, cluster: int, size: int) -> None:
    """Sum the variable out of the shifted cluster."""
    cells = work.cells[graph.cell_start[cluster] : graph.cell_start[cluster + 1]]
    shift, power = work.shifts[work.shift_start[cluster] :], work.powers[cluster]
    first = graph.factors.value_start[message_of(graph, cluster)]
    for row in range(len(cells) // size):
        top, total = -1e300, 0.0
        for state in range(size):
            top = max(top, cells[row * size + state] + shift[state])
        for state in range(size):
            total += math.exp((cells[row * size + state] + shift[state] - top) / power)
        work.messages[first + row] = top + power * math.log(total) if total else -math.inf
