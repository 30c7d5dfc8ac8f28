"""The posterior over structures, by way of the variables' orders (Friedman and Koller, 2003).

Every order is equally likely beforehand, and each variable takes its parents from those before it.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.learning.scores import FamilyScores, ParentSet
from posteriori.learning.search import Rules, toggled
from posteriori.model.graph import parents_first

MOST_SUMMED, KEPT = 8, 32
"""The most variables whose structures are summed exactly, and how many structures are kept."""

_HEATS = (8, 6, 4, 3, 2, 2, 1.5, 1.5, 1, 1, 1, 1)  # of the sweeps that look for candidates
_SWEEPS = 2 * KEPT
_WORST_GAIN = -7.0  # a parent that loses more than this is no candidate
_MOST_ADDED = 24  # candidates from one family
_FORCED = 1e9  # the gain of an arc that cannot be taken away; finite, so that it can be subtracted


class Posterior(NamedTuple):
    drawn: list[list[ParentSet]]
    arcs: Floats  # the probability of each, by child and parent


def posterior(
    scores: FamilyScores, rules: Rules, start: list[ParentSet], rng: np.random.Generator
) -> Posterior:
    """Of variables with states, from a structure that keeps the rules."""
    if len(start) <= MOST_SUMMED:
        return _summed(scores, rules.among(list(range(len(start)))), rng)
    chain = _Chain(scores, rules, start, rng)
    for heat in _HEATS:
        chain.widen()
        chain.sweep(heat)
    drawn = [chain.sweep() for _ in range(_SWEEPS)]
    arcs = np.zeros((len(start),) * 2)
    for child, families in enumerate(zip(*drawn, strict=True)):
        arcs[child] = np.bincount([*itertools.chain(*families)], minlength=len(start)) / _SWEEPS
    return Posterior(drawn[:: _SWEEPS // KEPT], arcs)


class _Candidates:
    """The sets of parents that one variable may have, with their scores."""

    def __init__(self, scores: FamilyScores, rules: Rules, child: int) -> None:
        self._scores, self._rules, self.child = scores, rules, child
        self._widened: set[ParentSet] = set()
        self.scores: dict[ParentSet, float] = {}

    def widen(self, parents: ParentSet) -> bool:
        """Admit these parents, and likely sets with one more or fewer. False if that was done."""
        if parents in self._widened:
            return False
        self._widened.add(parents)
        own, gains = self._scores.of(self.child, parents), self._scores.gains(self.child, parents)
        gains[self._rules.barred(self.child, parents)] = -math.inf
        likely = np.argsort(-gains.round(5), kind="stable")[:_MOST_ADDED]
        self.scores[parents] = own
        for other in (*parents, *likely[gains[likely] > _WORST_GAIN].tolist()):
            if gains[other] > -math.inf:
                self.scores[toggled(parents, other)] = own + gains.item(other)
        return True

    def pack(self) -> None:
        self.sets, self.logs = list(self.scores), np.array(list(self.scores.values()))
        # A column for each set, filled up with -1.
        self.members = np.array([*itertools.zip_longest(*self.sets, fillvalue=-1)], int)
        self.members = self.members.reshape(-1, len(self.sets))


class _Chain:
    """A Gibbs sampler. A step takes one variable out, and draws its place, parents and children."""

    def __init__(
        self, scores: FamilyScores, rules: Rules, start: list[ParentSet], rng: np.random.Generator
    ) -> None:
        self._parents, self._rng = list(start), rng
        self._candidates = [_Candidates(scores, rules, child) for child in range(len(start))]
        self._children: list[set[int]] = [set() for _ in start]  # whose candidates have each
        for own, parents in zip(self._candidates, start, strict=True):
            for parent in parents:  # so that each can give way to another
                if not rules.required[own.child, parent]:
                    own.widen(toggled(parents, parent))
        self._places = np.append(np.argsort(parents_first(start)), -1)  # the last is for filling

    def widen(self) -> None:
        for child, (own, parents) in enumerate(zip(self._candidates, self._parents, strict=True)):
            if own.widen(parents):
                own.pack()
                for parent in set().union(*own.sets):
                    self._children[parent].add(child)

    def sweep(self, heat: float = 1) -> list[ParentSet]:
        for variable in range(len(self._parents)):
            self._step(variable, heat)
        return list(self._parents)

    def _step(self, variable: int, heat: float) -> None:
        places, own, rng = self._places, self._candidates[variable], self._rng
        places -= places > places[variable]
        # The log odds of each place, from what each variable after it gains by a possible parent.
        odds, offers = np.zeros(len(self._parents)), []
        for child in self._children[variable]:
            scores, parents = self._candidates[child].scores, self._parents[child]
            if (other := toggled(parents, variable)) in scores or variable in parents:
                fewer, more = sorted([parents, other], key=len)
                gain = (scores[more] - scores.get(fewer, scores[more] - _FORCED)) / heat
                odds[places[child]] = either = max(gain, 0) + math.log1p(math.exp(-abs(gain)))
                offers.append((child, fewer, more, math.exp(gain - either)))
        odds = -np.append(0, odds[:-1]).cumsum()
        from_here = np.logaddexp.accumulate(odds[::-1])[::-1]
        earliest = places[own.members].max(axis=0, initial=-1) + 1
        chosen = _drawn(own.logs / heat + from_here[earliest], rng)
        place = earliest[chosen] + _drawn(odds[earliest[chosen] :], rng)
        places += places >= place
        places[variable], self._parents[variable] = place, own.sets[chosen]
        for child, fewer, more, chance in offers:
            takes = places[child] > place and rng.random() < chance
            self._parents[child] = more if takes else fewer


def _drawn(logs: Floats, rng: np.random.Generator) -> int:
    totals = np.exp(logs - logs.max()).cumsum()
    return int(totals.searchsorted(rng.random() * totals[-1], "right"))


def _summed(scores: FamilyScores, rules: Rules, rng: np.random.Generator) -> Posterior:
    """Exactly, as Koivisto and Sood (2004) do. A number's bits stand for a set of variables."""
    count = len(rules.required)
    subsets, bits = np.arange(2**count), 1 << np.arange(count)
    holds = subsets[:, None] & bits > 0
    sets = [tuple(np.flatnonzero(own).tolist()) for own in holds]
    logs = np.full((count, len(sets)), -math.inf)  # by child and set of parents
    for child, fewest in enumerate(rules.fewest()):
        logs[child, sets.index(fewest)] = scores.of(child, fewest)
        for subset, parents in enumerate(sets):
            later = subset & ~bits[list(fewest)].sum() < bits  # so that each set is reached once
            more = later & ~holds[subset] & ~rules.barred(child, parents)
            if logs[child, subset] > -math.inf and more.any():
                gains = scores.gains(child, parents)[:count][more]
                logs[child, subset | bits[more]] = logs[child, subset] + gains
    # By child, the set before it, and its parents among those.
    within = np.where(subsets[:, None] & subsets == subsets, logs[:, None], -math.inf)
    totals = np.logaddexp.reduce(within, axis=-1)
    first, last = np.zeros(len(sets)), np.zeros(len(sets))  # sums over a set, and over the rest
    for subset in subsets[1:]:
        inside, rest = holds[subset], subsets[-1] - subset
        fewer = subset - bits[inside]
        first[subset] = np.logaddexp.reduce(first[fewer] + totals[inside, fewer])
        last[rest] = np.logaddexp.reduce(last[rest + bits[inside]] + totals[inside, rest])
    around = np.where(holds.T, -math.inf, first + last[subsets | bits[:, None]] - first[-1])
    arcs = np.exp(around[..., None] + within).sum(axis=1) @ holds

    def structure() -> list[ParentSet]:
        parents, subset = rules.fewest(), subsets[-1]
        while subset:
            inside = np.flatnonzero(holds[subset])
            fewer = subset - bits[inside]
            child = inside[_drawn(first[fewer] + totals[inside, fewer], rng)]
            subset -= bits[child]
            parents[child] = sets[_drawn(within[child, subset], rng)]
        return parents

    return Posterior([structure() for _ in range(KEPT)], arcs.clip(max=1))
