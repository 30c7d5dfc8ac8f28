"""Sweeps over clusters, for many restrictions of the chosen variables at once.

A restriction is a row of flags, one for each slot that it allows. They lie along the last axis
of every array, so NumPy's cost for each call is shared and nothing needs compiling.
"""

import math

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.map.clusters import Clusters

_CELLS_AT_ONCE = 2**21


def most_restrictions(tree: Clusters) -> int:
    """How many restrictions one sweep may take."""
    return max(_CELLS_AT_ONCE // (tree.cells + tree.problem.factors.slots), 1)


class Sweep:
    """`over` joins the states of chosen variables: `np.logaddexp`, or `np.maximum` for bounds.

    With the first, `log_weights` is the weight of each restriction. With the second it is at least
    the weight of the best joint state within it, and exactly that where only one is allowed. The
    logs `tilts`, shaped as `allowed`, multiply the weight of each state that holds the slot.
    """

    def __init__(
        self, tree: Clusters, allowed: Flags, over: np.ufunc, tilts: Floats | float = 0
    ) -> None:
        self._tree, self._over = tree, over
        self._totals: list[Floats] = []
        self._summed: list[Floats] = []
        self._messages: list[Floats] = []
        barred = np.ascontiguousarray(np.where(allowed, tilts, -math.inf).T)
        for cluster in tree.clusters:
            total = cluster.logs[..., None] + barred[cluster.slots].sum(axis=0)[:, None]
            for link in cluster.links:
                total += self._messages[link.source][link.spread]
            self._totals.append(total)
            self._summed.append(_joined(np.logaddexp, total))
            self._messages.append(_joined(over, self._summed[-1]))
        self.log_weights: Floats = self._messages[-1][0] + tree.problem.log_scale

    def by_slot(self) -> Floats:
        """`log_weights` with each slot held too, shape (restrictions, slots).

        Only for the chosen variables that have several states left, or are likelihoods.
        """
        problem, count = self._tree.problem, len(self.log_weights)
        weights = np.full((problem.factors.slots, count), -math.inf)
        outside = {len(self._totals) - 1: np.full((1, count), problem.log_scale)}
        for number, cluster in reversed(list(enumerate(self._tree.clusters))):
            whole = (self._totals[number] + outside.pop(number)).reshape(-1, count)
            for link in cluster.links:
                heard = self._messages[link.source]
                # Where a message is zero, so is its cluster, whatever lies outside.
                own_part = np.where(heard > -math.inf, heard, 0)
                outside[link.source] = self._projected(whole, link.gather) - own_part
            if len(cluster.likelihood):
                weights[cluster.likelihood] = whole
            if len(cluster.slots):
                joint = self._projected(whole, cluster.gather)
                for slots in cluster.slots:
                    size = problem.domain.sizes[problem.product.owner[slots[0]]]
                    by_state = slots.argsort(kind="stable").reshape(size, -1).T
                    weights[slots[by_state[0]]] = _joined(self._over, joint[by_state])
        return weights.T

    def traced(self) -> Ints:
        """For each restriction, a promising joint state: the slot of each free chosen variable."""
        each, product = np.arange(len(self.log_weights)), self._tree.problem.product
        slots = np.zeros((len(product.variables), len(each)), np.int64)
        passed = {len(self._totals) - 1: np.zeros_like(each)}
        for number, cluster in reversed(list(enumerate(self._tree.clusters))):
            rest = passed.pop(number)
            chosen = self._summed[number][:, rest, each].argmax(axis=0)
            summed = self._totals[number][:, chosen, rest, each].argmax(axis=0)
            slots[product.owner[cluster.slots[:, 0]]] = cluster.slots[:, chosen]
            for link in cluster.links:
                passed[link.source] = link.spread[summed, chosen, rest]
        return slots.T

    def _projected(self, whole: Floats, gather: Ints) -> Floats:
        return _joined(self._over, _joined(np.logaddexp, whole[gather]))


def _joined(join: np.ufunc, logs: Floats) -> Floats:
    """Reduce the first axis."""
    joined: Floats = logs[0] if len(logs) == 1 else join.reduce(logs)
    return joined
