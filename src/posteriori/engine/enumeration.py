"""Multiplies a tiny model out in full, which takes less time than planning it would."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from posteriori.arrays import Floats, joint_codes
from posteriori.engine.factors import Factors

MOST_JOINT_STATES = 2**10

_MOST_TABLES = 16
_LOWEST, _HIGHEST = 1e-18, 1e18  # so many entries in this range multiply without underflow


def is_tiny(factors: Factors) -> bool:
    if max(len(factors.sizes), factors.tables) > _MOST_TABLES:
        return False
    if math.prod(factors.sizes.tolist()) > MOST_JOINT_STATES:
        return False
    values = factors.values
    return bool(values[values > 0].min() >= _LOWEST and values.max() <= _HIGHEST)


def enumerated(factors: Factors, slots: Sequence[int]) -> tuple[float, Floats]:
    """The log weight of these observed slots, and the marginals by slot."""
    sizes, starts = factors.sizes.tolist(), factors.value_start.tolist()
    variables, members = range(len(sizes)), factors.scopes.tolist()
    # Row v holds the slot that variable v has in each joint state.
    slot_of, operands = np.indices(sizes).reshape(len(sizes), -1), []
    for factor, (first, end) in enumerate(pairwise(factors.scope_start.tolist())):
        scope, table = members[first:end], factors.values[starts[factor] : starts[factor + 1]]
        if factor >= len(sizes):
            operands += [table.reshape([sizes[variable] for variable in scope]), scope]
        elif sizes[factor] == 1:  # maybe a likelihood, which no table need mention
            operands += [table[:1], [factor]]
            slot_of[factor] = joint_codes(slot_of, scope, factors.sizes)
    slot_of += factors.value_start[: len(sizes), None]
    joint = np.einsum(*operands, variables, order="C").ravel()
    for slot in slots:
        joint = joint * (slot_of[bisect_right(starts, slot) - 1] == slot)
    weight = float(joint.sum())
    if not weight:
        return -math.inf, joint
    sums = np.bincount(slot_of.ravel(), np.concatenate([joint] * len(sizes)))
    totals = np.add.reduceat(sums, starts[: len(sizes)])
    return math.log(weight), sums / totals.repeat(factors.slot_counts)
