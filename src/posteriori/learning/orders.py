"""The posterior over structures, by way of the variables' orders (Friedman and Koller, 2003).

Every order is equally likely beforehand, and each variable takes its parents from those before it.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.learning.scores import FamilyScores, ParentSet
from posteriori.learning.search import Rules, toggled
from posteriori.model.graph import parents_first

MOST_SUMMED, KEPT = 8, 32
"""The most variables whose structures are summed exactly, and how many structures are kept."""

KEPT_HEAT = 2
"""The posterior drops weak arcs too readily for intervals to hold, so those use its square root."""

_HEATS = (8, 6, 4, 3, 2, 2, 1.5, 1.5, 1, 1, 1, 1)  # of the sweeps that look for candidates
_SWEEPS = 50
_WORST_GAIN = -7.0  # a parent that loses more than this is no candidate
_MOST_ADDED = 24  # candidates from one family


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
        chain, arcs = _Chain(scores, rules, start, rng), np.zeros((len(start),) * 2)
        for heat in _HEATS:
            chain.widen()
            chain.sweep(heat)
        drawn = [chain.sweep(1) for _ in range(_SWEEPS)]
        for child, families in enumerate(zip(*drawn, strict=True)):
            arcs[child] = np.bincount([*itertools.chain(*families)], minlength=len(start)) / _SWEEPS
        kept = [chain.sweep(KEPT_HEAT) for _ in range(KEPT)]
    return Posterior(arcs, max(drawn, key=lambda own: round(scores.total(own) / scores.tie)), kept)


class _Candidates:
    """The sets of parents that one variable may have. A number's bits stand for a set."""

    def __init__(self, scores: FamilyScores, rules: Rules, child: int) -> None:
        self._scores, self._rules, self._child = scores, rules, child
        self._widened: set[ParentSet] = set()
        self.sets: dict[int, ParentSet] = {}
        self.scores: dict[int, float] = {}

    def widen(self, families: list[ParentSet]) -> None:
        """Admit each of these sets, and the likely ones with a parent more or fewer."""
        if not (new := [parents for parents in families if parents not in self._widened]):
            return
        self._widened.update(new)
        for parents in new:
            own, bits = self._scores.of(self._child, parents), _bits_of(parents)
            gains = self._scores.gains(self._child, parents)
            gains[self._rules.barred(self._child, parents)] = -math.inf
            likely = np.argsort(-gains.round(5), kind="stable")[:_MOST_ADDED]
            self.sets[bits], self.scores[bits] = parents, own
            for other in (*parents, *likely[gains[likely] > _WORST_GAIN].tolist()):
                if (gain := gains.item(other)) > -math.inf:
                    self.sets[bits ^ 1 << other] = toggled(parents, other)
                    self.scores[bits ^ 1 << other] = own + gain
        self.keys, self.logs = list(self.scores), np.array(list(self.scores.values()))
        columns = itertools.zip_longest(*self.sets.values(), fillvalue=-1)
        self.members = np.array([*columns], int).reshape(-1, len(self.keys))  # a column a set


class _Chain:
    """A Gibbs sampler. A step takes one variable out, and draws its place, parents and children."""

    def __init__(
        self, scores: FamilyScores, rules: Rules, start: list[ParentSet], rng: np.random.Generator
    ) -> None:
        self._bits, self._rng = list(map(_bits_of, start)), rng  # of each variable's parents
        self._places = np.append(np.argsort(parents_first(start)), -1)  # the last is no variable's
        self._candidates = [_Candidates(scores, rules, child) for child in range(len(start))]
        self._children: list[set[int]] = [set() for _ in start]  # whose candidates have each
        for child, own in enumerate(start):  # so that each parent can give way to another
            fewer = [toggled(own, parent) for parent in own if not rules.required[child, parent]]
            self._candidates[child].widen([own, *fewer])

    def widen(self) -> None:
        """Admit the neighbours of the current structure."""
        for child, (own, bits) in enumerate(zip(self._candidates, self._bits, strict=True)):
            own.widen([own.sets[bits]])
            for parent in {*own.members.ravel().tolist()} - {-1}:
                self._children[parent].add(child)

    def sweep(self, heat: float) -> list[ParentSet]:
        for variable in range(len(self._bits)):
            self._step(variable, heat)
        return [own.sets[bits] for own, bits in zip(self._candidates, self._bits, strict=True)]

    def _step(self, variable: int, heat: float) -> None:
        places, own, rng, bit = self._places, self._candidates[variable], self._rng, 1 << variable
        places -= places > places[variable]
        children, gains, latest = [], [], len(self._bits)
        for child in self._children[variable]:
            scores, more = self._candidates[child].scores, self._bits[child] | bit
            if more in scores and more ^ bit in scores:
                self._bits[child] = more ^ bit
                children.append(child)
                gains.append(scores[more] - scores[more ^ bit])
            elif more == self._bits[child]:  # the child cannot do without it
                latest = min(latest, places[child])
        offers, theirs = np.array(gains) / heat, places[children]
        # The log odds of each place. Only what comes after it may gain by this parent.
        odds = np.cumsum(
            -np.bincount(theirs + 1, np.logaddexp(0, offers), len(self._bits)), dtype=float
        )
        odds[latest + 1 :] = -math.inf
        from_here = np.logaddexp.accumulate(odds[::-1])[::-1]
        earliest = places[own.members].max(axis=0, initial=-1) + 1
        chosen = _drawn(own.logs / heat + from_here[earliest], rng)
        place = earliest[chosen] + _drawn(odds[earliest[chosen] :], rng)
        places += places >= place
        places[variable], self._bits[variable] = place, own.keys[chosen]
        takes = (theirs >= place) & (offers > rng.logistic(size=len(offers)))
        for child in itertools.compress(children, takes.tolist()):
            self._bits[child] |= bit


def _bits_of(parents: ParentSet) -> int:
    return sum(1 << parent for parent in parents)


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
