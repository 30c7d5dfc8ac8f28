"""The compiled passes over a laid-out tree: forward for the weight, and back for its adjoints.

The reverse pass overwrites each node with its adjoint: the derivative of the log weight with
respect to it. An input's entries times their adjoints are their posterior probabilities.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from posteriori.arrays import Floats, Ints
from posteriori.engine.dense.arithmetic import LOG_MAX, SUM, in_range, multiply, rescale
from posteriori.engine.dense.layout import Layout
from posteriori.engine.dense.moves import arena_offsets, gather, scatter, table_offsets
from posteriori.engine.factors import Domain, Factors
from posteriori.engine.jit import helper, in_place, patient

RESULT, SMALLER, LARGER = 0, 1, 2
"""The products of a step: its result, and the adjoint of each operand."""


class Run(NamedTuple):
    """One contraction in progress."""

    factors: Factors
    domain: Domain
    layout: Layout
    weights: Floats  # the finding factors, by slot
    mode: int  # the arithmetic
    arena: Floats  # every node, and then room to make the largest
    scales: Floats  # by which each node was multiplied to stay in range
    spare: Floats  # as long as the largest node
    lists: Ints  # room for the offsets of `moves.py`


@patient(10)  # with the reverse pass and the large steps; `array_passes.py` is the plain path
@in_place
def forward(run: Run, first: int, end: int) -> bool:
    """Make these nodes. False if plain sums would underflow."""
    leaves = len(run.layout.inputs)
    for node in range(first, end):
        made = run.arena[as_made(run, node)]
        if node < leaves:
            load(run, node, made)
        else:
            multiply_for(run, node, RESULT, 0, 1)
        if run.mode == SUM and not in_range(made):
            run.scales[node] = rescale(made)
            if not run.scales[node]:
                return False
        store(run, node, made)
    return True


@in_place
def backward(
    run: Run, first: int, end: int, visited: Ints, marginals: Floats, entries: Floats
) -> None:
    """Undo these nodes, the last first.

    Each variable's posterior is added to `marginals` when its home is reached. Unless `entries` is
    empty, it gets the posterior of each table entry.
    """
    layout, leaves = run.layout, len(run.layout.inputs)
    for node in range(end - 1, first - 1, -1):
        if not visited[node]:
            continue
        adjoint = run.arena[as_made(run, node)]
        if layout.moved[node]:
            offsets = arena_offsets(layout, node, run.domain.sizes, run.lists)
            gather(adjoint, run.arena, offsets)
        if run.scales[node] != 1:
            for i in range(len(adjoint)):
                adjoint[i] *= run.scales[node]
        if node < leaves:
            _read(run, node, adjoint, marginals, entries)
            continue
        a, b = layout.steps[node - leaves, 0], layout.steps[node - leaves, 1]
        if visited[b]:
            multiply_for(run, node, SMALLER, 0, 1)
        if visited[a]:
            multiply_for(run, node, LARGER, 0, 1)
        if visited[b]:
            smaller = run.arena[stored(run, b)]
            for i in range(uint64(len(smaller))):
                smaller[i] = run.spare[i]


@helper(inline=True)
def multiply_for(run: Run, node: int, product: int, part: int, parts: int) -> None:
    """A share of one of a step's three products."""
    a, b, outer, k, m, n, inner = step_of(run.layout, node - len(run.layout.inputs))
    made = run.arena[as_made(run, node)]
    larger, smaller = run.arena[stored(run, a)], run.arena[stored(run, b)]
    if product == RESULT:
        out, x, y, lengths, strides = made, smaller, larger, (n, m, k), (1, n, 1, m)
    elif product == SMALLER:
        out, x, y, lengths, strides = run.spare, larger, made, (k, n, m), (m, 1, m, 1)
    else:
        out, x, y, lengths, strides = larger, smaller, made, (k, m, n), (n, 1, 1, m)
    shape = (outer, lengths[0], lengths[1], lengths[2], inner)
    multiply(out, x, y, shape, strides, run.mode, (part, parts))


@helper(inline=True)
def step_of(layout: Layout, step: int) -> tuple[int, int, int, int, int, int, int]:
    steps = layout.steps
    a, b, outer, k = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
    return a, b, outer, k, steps[step, 4], steps[step, 5], steps[step, 6]


@helper(inline=True)
def stored(run: Run, node: int) -> slice:
    return slice(run.layout.offset[node], run.layout.offset[node] + run.layout.entries[node])


@helper(inline=True)
def as_made(run: Run, node: int) -> slice:
    """Where the node is made: in its own place, unless it must then be put in another order."""
    offset = run.layout.offset
    first = offset[-1] if run.layout.moved[node] else offset[node]
    return slice(first, first + run.layout.entries[node])


@helper(inline=True)
def store(run: Run, node: int, made: Floats) -> None:
    if run.layout.moved[node]:
        scatter(made, run.arena, arena_offsets(run.layout, node, run.domain.sizes, run.lists))


@helper(inline=True)
def load(run: Run, node: int, made: Floats) -> None:
    factors, factor = run.factors, run.layout.inputs[node]
    source = run.weights if factor < len(factors.sizes) else factors.values
    first = factors.value_start[factor]
    if factors.value_start[factor + 1] - first == len(made):
        for i in range(uint64(len(made))):
            made[i] = source[uint64(first) + i]
    else:
        offsets = table_offsets(factors, factor, run.domain, run.lists)
        gather(made, source, offsets)


@helper(inline=True)
def _read(run: Run, node: int, posterior: Floats, marginals: Floats, entries: Floats) -> None:
    """Turn an input's adjoints into its posterior, and pass that on."""
    layout, domain, mode, factor = run.layout, run.domain, run.mode, run.layout.inputs[node]
    values = run.spare[: len(posterior)]
    load(run, node, values)
    for i in range(uint64(len(posterior))):
        posterior[i] = posterior[i] * values[i] if mode == SUM else posterior[i] + values[i]
    is_likelihood = factor < len(domain.sizes) and run.factors.sizes[factor] == 1
    if is_likelihood or len(entries):
        offsets = table_offsets(run.factors, factor, domain, run.lists)
        scatter(posterior, marginals if is_likelihood else entries, offsets)
    stretch = len(posterior)
    for j in range(layout.start[node], layout.start[node + 1]):
        variable = layout.axes[j]
        period, first_slot = stretch, run.factors.value_start[variable]
        stretch //= domain.sizes[variable]
        if layout.home[variable] == node:
            for position in range(domain.sizes[variable]):
                slot = first_slot + domain.states[first_slot + position]
                marginals[slot] = _total(posterior, position * stretch, stretch, period, mode)


@helper()
def _total(values: Floats, first: int, length: int, period: int, mode: int) -> float:
    """Of the stretches of this length that start at `first` and then once in every period."""
    total = 0.0 if mode == SUM else -math.inf
    for at in range(first, len(values), period):
        for i in range(uint64(at), uint64(at + length)):
            if mode == SUM:
                total += values[i]
            else:
                total = max(total, values[i]) if mode == LOG_MAX else np.logaddexp(total, values[i])
    return total
