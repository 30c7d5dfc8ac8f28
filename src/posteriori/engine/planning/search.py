"""The search for a good tree, which goes on in proportion to what it can save.

Effort is counted in estimated seconds, never by the clock, so the same question gets the same tree.
"""

from typing import NamedTuple

import numpy as np

from posteriori.arrays import Ints
from posteriori.engine.costs import (
    ENTRY_SECONDS,
    GREEDY_SECONDS,
    PLAIN_SEARCH_SLOWDOWN,
    PRODUCT_SECONDS,
)
from posteriori.engine.factors import Factors
from posteriori.engine.planning.annealing import anneal, sweep_seconds
from posteriori.engine.planning.ordering import least_fill
from posteriori.engine.planning.tree import Cost, Tree, cost_of, from_order

SHARE = 0.3
"""The part of the running time that may go into shortening it."""

ENTRY_COST = ENTRY_SECONDS / PRODUCT_SECONDS

_NO_SHARES = np.zeros(0)
_SWEEPS_PER_ORDER = 16
_PATIENT_ORDERS, _MOST_IDLE_ROUNDS = 16, 3  # long rounds that gain nothing end the search


class Candidate(NamedTuple):
    tree: Tree
    cost: Cost

    @classmethod
    def of(cls, tree: Tree, sizes: Ints) -> "Candidate":
        return cls(tree, cost_of(tree, sizes, _NO_SHARES))


def is_compiled() -> bool:
    """Whether a search takes no longer than the cost model says."""
    return anneal.is_due and least_fill.is_due


def cheapest(candidates: list[Candidate | None]) -> Candidate | None:
    return min(filter(None, candidates), key=lambda found: found.cost.seconds, default=None)


def greedy(factors: Factors, inputs: Ints, sizes: Ints, trial: int = 0) -> Candidate | None:
    """The tree of one elimination order, or None if that is hopeless. Each trial is another."""
    count = len(sizes)
    if trial in (2, 3):  # grids and unrolled chains are best swept from one end
        order = np.arange(1, count + 1)[:: 1 if trial == 2 else -1].copy()
    else:
        ones = np.ones(count)
        jitter = np.exp(np.random.default_rng(trial).normal(0, 0.1, count)) if trial > 1 else ones
        weights = ones if trial % 2 else sizes.astype(float)
        order = least_fill(factors, inputs, sizes, weights, jitter, 0.3 if trial % 8 == 5 else 1e-3)
        if not len(order):
            return None
    tree = from_order(factors, inputs, sizes, order)
    return Candidate.of(tree, sizes) if len(tree.inputs) else None


def annealed(
    start: Candidate, sizes: Ints, sweeps: int, seed: int, entry_cost: float = ENTRY_COST
) -> Candidate:
    heat = (0.25 if sweeps > 30 else 0.1) * (1.01 - np.arange(1, sweeps + 1) / sweeps)
    anneal.expect(PLAIN_SEARCH_SLOWDOWN * sweeps * sweep_seconds(start.tree))
    return Candidate.of(anneal(start.tree, sizes, entry_cost, heat, seed), sizes)


def improved(
    factors: Factors, sizes: Ints, best: Candidate, runs: float, most_seconds: float
) -> Candidate:
    """Rounds of greedy orders and annealing that double in length, for a tree run `runs` times."""
    inputs, spent, trials, idle_rounds = best.tree.inputs, 0.0, 1, 0
    orders, sweeps = 0, _SWEEPS_PER_ORDER // 3
    while idle_rounds < _MOST_IDLE_ROUNDS:
        spent += orders * len(inputs) * GREEDY_SECONDS + sweeps * sweep_seconds(best.tree) + 20e-6
        if spent > min(SHARE * runs * best.cost.arithmetic_seconds, most_seconds):
            break
        before = best.cost.seconds
        fresh = cheapest([greedy(factors, inputs, sizes, trials + i) for i in range(orders)])
        trials += orders
        start = fresh if fresh and fresh.cost.seconds < 8 * before else best
        best = cheapest([best, fresh, annealed(start, sizes, sweeps, trials)]) or best
        if orders >= _PATIENT_ORDERS:
            idle_rounds = idle_rounds + 1 if best.cost.seconds > 0.98 * before else 0
        orders = max(2 * orders, 1)
        sweeps = _SWEEPS_PER_ORDER * orders
    return best
