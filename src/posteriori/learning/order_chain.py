"""A Gibbs sampler over orders and parents, among the sets of parents that the data make likely."""

import itertools
import math
import operator
from bisect import bisect_left
from functools import reduce
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.jit import Kernel, floats, helper, ints, packed, patient
from posteriori.learning.scores import FamilyScores, ParentSet
from posteriori.learning.search import Rules, toggled
from posteriori.model.graph import parents_first

_WORST_GAIN = -7.0  # a parent that loses more than this is no candidate
_MOST_ADDED = 24  # candidates from one family


class _Candidates(NamedTuple):
    """The sets of parents that each variable may have, by child and then by key.

    A set's key is the exclusive or of its members' random codes, so one step finds its neighbour's.
    """

    codes: Ints
    first: Ints  # of each child's sets, and then their end
    keys: Ints
    logs: Floats
    member_start: Ints
    members: Ints
    linked: Flags  # by parent and child: whether some set has that arc


class OrderChain:
    """A step takes one variable out, and draws its parents, its place and its children."""

    def __init__(
        self, scores: FamilyScores, rules: Rules, start: list[ParentSet], rng: np.random.Generator
    ) -> None:
        self._scores, self._rules, self._rng, self._parents = scores, rules, rng, start
        self._places = np.argsort(parents_first(start))
        self._codes = np.random.default_rng(0).integers(2**63, size=len(scores.sizes)).tolist()
        self._admitted: list[dict[int, tuple[ParentSet, float]]] = [{} for _ in start]  # by key
        self._widened: set[tuple[int, ParentSet]] = set()
        for child, own in enumerate(start):  # so that each parent can give way to another
            for parent in own:
                if not rules.required[child, parent]:
                    self._admit(child, toggled(own, parent))

    def widen(self) -> None:
        """Admit the neighbours of the current structure."""
        if not any(list(itertools.starmap(self._admit, enumerate(self._parents)))):
            return
        keys, count = list(map(sorted, self._admitted)), len(self._parents)
        admitted = (map(own.get, order) for own, order in zip(self._admitted, keys, strict=True))
        self._sets, logs = zip(*itertools.chain(*admitted), strict=True)
        first, starts = (np.cumsum([0, *map(len, parts)]) for parts in (keys, self._sets))
        members, linked = packed([*itertools.chain(*self._sets)]), np.zeros((count, count), bool)
        linked[members, np.arange(count).repeat(np.diff(starts[first]))] = True
        flat = packed(self._codes), first, np.concatenate(keys), np.array(logs)
        self._candidates = _Candidates(*flat, starts, members, linked)
        self._chosen = first[:-1] + list(map(bisect_left, keys, map(self._key, self._parents)))

    def sweep(self, heat: float) -> list[ParentSet]:
        """The structure after a step for each variable, with the scores divided by `heat`."""
        uniforms = self._rng.random(2 * len(self._places) + self._candidates.linked.sum())
        _sweep(self._candidates, float(heat), uniforms, self._places, self._chosen)
        self._parents = [self._sets[number] for number in self._chosen.tolist()]
        return self._parents

    def _admit(self, child: int, parents: ParentSet) -> bool:
        """Admit this set, and the likely ones with a parent more or fewer. False if done before."""
        if (child, parents) in self._widened:
            return False
        self._widened.add((child, parents))
        own, key, admitted = self._scores.of(child, parents), self._key(parents), self._admitted
        gains = self._scores.gains(child, parents)
        gains[self._rules.barred(child, parents)] = -math.inf
        likely = np.argsort(-gains.round(5), kind="stable")[:_MOST_ADDED]
        admitted[child][key] = parents, own
        for other in (*parents, *likely[gains[likely] > _WORST_GAIN].tolist()):
            if (gain := gains.item(other)) > -math.inf:
                admitted[child][key ^ self._codes[other]] = toggled(parents, other), own + gain
        return True

    def _key(self, parents: ParentSet) -> int:
        return reduce(operator.xor, map(self._codes.__getitem__, parents), 0)


@patient(1.5)
@Kernel
def _sweep(sets: _Candidates, heat: float, uniforms: Floats, places: Ints, chosen: Ints) -> None:
    codes, first, keys, logs, member_start, members, linked = sets
    count, used = len(places), 0
    children, with_it, stays = ints(count), ints(count), floats(count)
    earliest, weights = ints(len(keys)), floats(len(keys))
    for variable in range(count):
        # Only a child that comes after the variable can gain by it, so its odds fall at each one.
        falls, ratios, offers = floats(count + 1), floats(count + 1), 0
        old_place, latest = places[variable], count - 1
        for child in range(count):
            places[child] -= places[child] > old_place
            if not linked[variable, child]:
                continue
            own = chosen[child]
            other = _position(keys, first[child], first[child + 1], keys[own] ^ codes[variable])
            for j in range(member_start[own], member_start[own + 1]):
                if members[j] == variable:
                    own, other = other, own
            if own < 0:  # the child cannot do without it
                latest = min(latest, places[child])
            elif other >= 0:
                gain = (logs[other] - logs[own]) / heat
                fall = gain if gain > 40 else math.log1p(math.exp(gain))
                falls[places[child] + 1], stays[offers] = fall, math.exp(-fall)
                chosen[child], children[offers], with_it[offers] = own, child, other
                offers += 1
        for place in range(latest, -1, -1):  # the odds of this place or a later one, over its own
            ratios[place] = 1 + ratios[place + 1] * math.exp(-falls[place + 1])
        for place in range(latest):
            falls[place + 1] += falls[place]

        top, total = -math.inf, 0.0
        for own in range(first[variable], first[variable + 1]):
            place = 0
            for j in range(member_start[own], member_start[own + 1]):
                if places[members[j]] >= place:
                    place = places[members[j]] + 1
            weight = logs[own] / heat - falls[place] if place <= latest else -math.inf
            earliest[own], weights[own], top = place, weight, weight if weight > top else top
        for own in range(first[variable], first[variable + 1]):
            total += math.exp(weights[own] - top) * ratios[earliest[own]]
            weights[own] = total
        own = first[variable]
        while weights[own] <= uniforms[used] * total:
            own += 1
        place, point = earliest[own], uniforms[used + 1] * ratios[earliest[own]] - 1
        while place < latest and point >= 0:
            place += 1
            point -= math.exp(falls[earliest[own]] - falls[place])

        for child in range(count):
            places[child] += places[child] >= place
        places[variable], chosen[variable] = place, own
        for offer in range(offers):
            if places[children[offer]] > place and uniforms[used + 2 + offer] >= stays[offer]:
                chosen[children[offer]] = with_it[offer]
        used += 2 + offers


@helper()
def _position(keys: Ints, low: int, high: int, key: int) -> int:
    """By bisection, or -1."""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if keys[middle] <= key else (low, middle)
    return low if keys[low] == key else -1
