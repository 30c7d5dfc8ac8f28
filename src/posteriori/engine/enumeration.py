"""Multiplies a tiny model out in full, which takes less time than planning it would.

Where one joint table would be too large, the tables are cut into batches as they come. Each batch
passes a message to the next, over the variables that are still needed.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.engine.factors import Factors

MOST_JOINT_STATES = 2**10

_einsum: Callable[..., Floats] = np.einsum  # its stubs lack the form with lists of axes
_MOST_TABLES = 16
_LOWEST, _HIGHEST = 1e-18, 1e18  # so many entries in this range multiply without underflow


class Batch(NamedTuple):
    variables: list[int]
    shared: list[int]  # those that it takes over from the batch before
    operands: list[Any]  # for `einsum`: a table, its scope, the next table, and so on
    scopes: dict[int, list[int]]  # of the finding factors whose marginals are read from it


def in_batches(factors: Factors) -> list[Batch]:
    """No batches at all, unless the model is tiny."""
    count, values = len(factors.sizes), factors.values
    if max(count, factors.tables) > _MOST_TABLES:
        return []
    sizes, members = factors.sizes.tolist(), factors.scopes.tolist()
    scope_start, starts = factors.scope_start.tolist(), factors.value_start.tolist()
    size_of, batches = sizes.__getitem__, [Batch([], [], [], {})]
    is_cut = math.prod(sizes) > MOST_JOINT_STATES
    for factor in range(len(starts) - 1):
        if factor < count and sizes[factor] > 1:  # some table has it, unlike a likelihood
            continue
        batch, scope = batches[-1], members[scope_start[factor] : scope_start[factor + 1]]
        if is_cut and math.prod(map(size_of, {*batch.variables, *scope})) > MOST_JOINT_STATES:
            shared = [v for v in batch.variables if v in members[scope_start[factor] :]]
            if math.prod(map(size_of, {*shared, *scope})) > MOST_JOINT_STATES:
                return []
            batches.append(batch := Batch(shared.copy(), shared, [], {}))
        table = values[starts[factor] : starts[factor + 1]]
        batch.operands.extend((table.reshape([*map(size_of, scope)]), scope))
        if factor < count:
            batch.scopes[factor] = scope
        for variable in scope:
            if variable not in batch.variables:
                batch.variables.append(variable)
                if sizes[variable] > 1:
                    batch.scopes[variable] = [variable]
    positive = values[values.nonzero()]  # only now is it known to be short
    is_safe = positive[positive.argmin()] >= _LOWEST and positive[positive.argmax()] <= _HIGHEST
    return batches if is_safe else []


def enumerated(
    factors: Factors, batches: list[Batch], slots: Sequence[int]
) -> tuple[float, Floats]:
    """The log weight of these observed slots, and the marginals by slot."""
    count, starts = len(factors.sizes), factors.value_start.tolist()
    is_observed, findings = np.zeros(starts[count]), {}
    for slot in slots:
        is_observed[slot], variable = 1, bisect_right(starts, slot) - 1
        findings[variable] = is_observed[starts[variable] : starts[variable + 1]], [variable]

    joints: list[tuple[Floats, list[int]]] = []
    messages = []
    for variables, shared, operands, _ in batches:
        if joints:
            messages.append(_einsum(*joints[-1], shared))
            operands = [*operands, messages[-1], shared]
        for variable in findings.keys() & variables:
            operands = [*operands, *findings[variable]]
        joints.append((_einsum(*operands, variables), variables))

    sums: list[list[float]] = [[]] * count
    for variables, shared, _, scopes in reversed(batches):
        joint, _ = joints.pop()
        for variable, scope in scopes.items():
            sums[variable] = _einsum(joint, variables, scope).ravel().tolist()
        if joints:  # the batch before learns what the later ones know
            message, (earlier, axes) = messages.pop(), joints[-1]
            ratio = _einsum(joint, variables, shared) / np.where(message, message, 1)
            joints[-1] = _einsum(earlier, axes, ratio, shared, axes), axes
    weights = [*map(sum, sums)]  # equal, but for rounding
    if not weights[0]:
        return -math.inf, is_observed
    return math.log(weights[0]), np.array([p / weights[v] for v in range(count) for p in sums[v]])
