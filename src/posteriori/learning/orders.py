"""The posterior over structures, by way of the variables' orders (Friedman and Koller, 2003).

Every order is equally likely beforehand, and each variable takes its parents from those before it.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.learning.order_chain import OrderChain
from posteriori.learning.scores import FamilyScores, ParentSet
from posteriori.learning.search import Rules

MOST_SUMMED, KEPT = 8, 32
"""The most variables whose structures are summed exactly, and how many structures are kept."""

KEPT_HEAT = 2
"""The posterior drops weak arcs too readily for intervals to hold, so those use its square root."""

_HEATS = (8, 6, 4, 3, 2, 2, 1.5, 1.5, 1, 1, 1, 1)  # of the sweeps that look for candidates
_SWEEPS = 50


class Posterior(NamedTuple):
    arcs: Floats  # the probability of each, by child and parent
    likeliest: list[ParentSet]  # of the structures that were drawn
    kept: list[list[ParentSet]]  # draws with the scores divided by KEPT_HEAT


def posterior(
    scores: FamilyScores, rules: Rules, start: list[ParentSet], rng: np.random.Generator
) -> Posterior:
    """Over the first variables, which have states, from a structure of those within the rules."""
    if len(start) <= MOST_SUMMED:
        logs = _every_family(scores, rules.among(list(range(len(start)))))
        sums, heated = _Sums(logs), _Sums(logs / KEPT_HEAT)
        arcs, drawn = sums.arcs(), [sums.structure(rng) for _ in range(KEPT)]
        kept = [heated.structure(rng) for _ in range(KEPT)]
    else:
        chain, arcs = OrderChain(scores, rules, start, rng), np.zeros((len(start),) * 2)
        for heat in _HEATS:
            chain.widen()
            chain.sweep(heat)
        drawn = [chain.sweep(1) for _ in range(_SWEEPS)]
        for child, families in enumerate(zip(*drawn, strict=True)):
            arcs[child] = np.bincount([*itertools.chain(*families)], minlength=len(start)) / _SWEEPS
        kept = [chain.sweep(KEPT_HEAT) for _ in range(KEPT)]
    return Posterior(arcs, max(drawn, key=lambda own: round(scores.total(own) / scores.tie)), kept)


def _drawn(logs: Floats, rng: np.random.Generator) -> int:
    totals = np.exp(logs - logs.max()).cumsum()
    return int(totals.searchsorted(rng.random() * totals[-1], "right"))


class _Sums:
    """Exact sums over all structures (Koivisto and Sood, 2004). A number's bits stand for a set."""

    def __init__(self, logs: Floats) -> None:
        """From the score of each child with each set as its parents."""
        self._bits, self._holds, self._sets = bits, holds, _ = _subsets(len(logs))
        subsets = np.arange(len(holds))
        # By child, the set before it, and its parents among those.
        self._within = np.where(subsets[:, None] & subsets == subsets, logs[:, None], -math.inf)
        self._totals = totals = np.logaddexp.reduce(self._within, axis=-1)
        self._first, self._last = first, last = np.zeros((2, len(holds)))  # of a set; of the rest
        for subset, inside in enumerate(holds[1:], 1):
            fewer, rest = subset - bits[inside], subsets[-1] - subset
            first[subset] = np.logaddexp.reduce(first[fewer] + totals[inside, fewer])
            last[rest] = np.logaddexp.reduce(last[rest + bits[inside]] + totals[inside, rest])

    def arcs(self) -> Floats:
        after = self._last[np.arange(len(self._sets)) | self._bits[:, None]]
        around = np.where(self._holds.T, -math.inf, self._first + after - self._first[-1])
        arcs: Floats = np.exp(around[..., None] + self._within).sum(axis=1) @ self._holds
        return arcs.clip(max=1)

    def structure(self, rng: np.random.Generator) -> list[ParentSet]:
        """A draw, made from the last variable backwards."""
        parents, subset = [self._sets[0]] * len(self._bits), len(self._sets) - 1
        while subset:
            inside = np.flatnonzero(self._holds[subset])
            fewer = subset - self._bits[inside]
            child = inside[_drawn(self._first[fewer] + self._totals[inside, fewer], rng)]
            subset -= self._bits[child]
            parents[child] = self._sets[_drawn(self._within[child, subset], rng)]
        return parents


@cache
def _subsets(count: int) -> tuple[Ints, Flags, list[ParentSet]]:
    """Each variable's bit, and each set as flags and as a tuple."""
    bits = 1 << np.arange(count)
    holds = np.arange(2**count)[:, None] & bits > 0
    return bits, holds, [tuple(np.flatnonzero(own).tolist()) for own in holds]


def _every_family(scores: FamilyScores, rules: Rules) -> Floats:
    """The score of each child with each set as its parents, if the rules allow that."""
    bits, holds, sets = _subsets(len(rules.required))
    logs = np.full((len(bits), len(sets)), -math.inf)
    for child, fewest in enumerate(rules.fewest()):
        logs[child, (needed := sets.index(fewest))] = scores.of(child, fewest)
        for subset, parents in enumerate(sets):
            if logs[child, subset] > -math.inf:
                later = subset - needed < bits  # so that each set is reached once
                if (more := later & ~holds[subset] & ~rules.barred(child, parents)).any():
                    gains = scores.gains(child, parents)[: len(bits)][more]
                    logs[child, subset | bits[more]] = logs[child, subset] + gains
    return logs
