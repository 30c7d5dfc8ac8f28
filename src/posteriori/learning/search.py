"""Searches for the arcs with the best score: among all graphs, or among augmented trees."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.learning.scores import FamilyScores, ParentSet
from posteriori.model.graph import parents_first

_PATIENCE = 10  # moves without reaching a better graph


class Rules(NamedTuple):
    """Arrays are indexed by child, and then by parent."""

    required: Flags
    forbidden: Flags
    max_parents: Ints  # of each variable
    target: int | None  # the class of a tree-augmented naive Bayes
    tiered: Sequence[tuple[int, int]] = ()  # each number, with each table in a later tier

    def fewest(self) -> list[ParentSet]:
        return [tuple(np.flatnonzero(row).tolist()) for row in self.required]

    def among(self, kept: list[int]) -> "Rules":
        """For these variables alone."""
        pairs, target = np.ix_(kept, kept), kept.index(self.target) if self.target in kept else None
        return Rules(self.required[pairs], self.forbidden[pairs], self.max_parents[kept], target)

    def barred(self, child: int, parents: ParentSet) -> Flags:
        """Which variables may not join these parents or, being one, leave them."""
        barred: Flags = self.forbidden[child] | (len(parents) >= self.max_parents[child])
        barred[child] = True
        for parent in parents:
            barred[parent] = self.required[child, parent]
        return barred


def toggled(parents: ParentSet, other: int) -> ParentSet:
    return tuple(sorted({*parents} ^ {other}))


def best_arcs(scores: FamilyScores, rules: Rules, start: Sequence[ParentSet]) -> list[ParentSet]:
    return _tabu(scores, rules, start) if rules.target is None else _tree(scores, rules)


def better_of(
    scores: FamilyScores, rules: Rules, known: list[ParentSet], start: list[ParentSet]
) -> list[ParentSet]:
    """The best of a known structure and what a search finds from another. Ties go to the known."""
    graph = _Graph(scores, rules, _tabu(scores, rules, start))
    for child, own in enumerate(known):
        is_tied = abs(scores.of(child, own) - scores.of(child, graph.parents[child])) < scores.tie
        if is_tied and own != graph.parents[child] and not graph.above()[own, child].any():
            graph.give(child, own)
    return graph.parents if graph.score() > scores.total(known) + scores.tie else known


class _Graph:
    """A graph under change, with the gain of adding or removing each arc."""

    def __init__(self, scores: FamilyScores, rules: Rules, parents: Sequence[ParentSet]) -> None:
        self._scores, self._rules, self.parents = scores, rules, list(parents)
        self._arcs = np.zeros((len(parents),) * 2, bool)
        self._gains = np.empty(self._arcs.shape)
        self._above: Flags | None = None  # by variable and ancestor, if known
        for child, own in enumerate(parents):
            self.give(child, own)
        self.tie = scores.tie

    def give(self, child: int, parents: ParentSet) -> None:
        rules, arcs, self._above = self._rules, self._arcs[child], None
        self.parents[child], arcs[:] = parents, False
        arcs[list(parents)] = True
        barred = rules.barred(child, parents)
        self._gains[child] = np.where(barred, -math.inf, self._scores.gains(child, parents))

    def toggle(self, child: int, parent: int) -> None:
        above = self._above
        self.give(child, toggled(self.parents[child], parent))
        if above is not None and self._arcs[child, parent]:  # a new arc only adds ancestors
            above[above[:, child]] |= above[parent]
            self._above = above

    def above(self) -> Flags:
        if self._above is None:
            self._above = _ancestors(self.parents)
        return self._above

    def moves(self) -> Floats:
        """The gains of toggling each arc, and of reversing it. None may close a cycle."""
        above, gains, arcs = self.above(), self._gains, self._arcs.nonzero()
        moves = np.full((2, *gains.shape), -math.inf)
        np.copyto(moves[0], gains, where=~above.T)
        paths = (self._arcs[arcs[0]] & above.T[arcs[1]]).sum(axis=1)  # through each parent
        moves[1][arcs] = np.where(paths == 1, gains[arcs] + gains.T[arcs], -math.inf)
        return moves

    def restore(self, parents: Sequence[ParentSet]) -> None:
        for child, own in enumerate(parents):
            if self.parents[child] != own:
                self.give(child, own)

    def triangles(self) -> Iterator[tuple[int, ParentSet]]:
        """Each variable that has an arc between two of its parents, with all of those."""
        for child, own in enumerate(self.parents):
            if any(above in own for parent in own for above in self.parents[parent]):
                yield child, own

    def score(self) -> float:
        return self._scores.total(self.parents)


def _tabu(scores: FamilyScores, rules: Rules, start: Sequence[ParentSet]) -> list[ParentSet]:
    """Climb, and then mend triangles, which are what arcs that point the wrong way leave behind."""
    graph, fewest = _Graph(scores, rules, start), rules.fewest()
    _climb(graph, _PATIENCE)
    tried: set[tuple[int, ParentSet]] = set()
    while family := next((own for own in graph.triangles() if own not in tried), None):
        tried.add(family)
        before, score = list(graph.parents), graph.score()
        _turn_round(graph, fewest, *family)
        _climb(graph, 0)
        if graph.score() < score + graph.tie:
            graph.restore(before)
    _climb(graph, _PATIENCE)
    return graph.parents


def _turn_round(graph: _Graph, fewest: Sequence[ParentSet], child: int, parents: ParentSet) -> None:
    """Take away the parents of a whole family, and point the child's arcs the other way."""
    for member in child, *parents:
        graph.give(member, fewest[member])
    for parent in parents:
        if graph.moves()[0, parent, child] > 0:
            graph.toggle(parent, child)


def _climb(graph: _Graph, patience: int) -> None:
    """Take the best move, even downhill, but change no pair twice before a gain."""
    best, gained, idle = list(graph.parents), 0.0, 0
    tabu, tie = np.zeros((len(best),) * 2, bool), graph.tie
    while True:
        moves = graph.moves()
        moves[tabu & (moves + gained <= tie)] = -math.inf
        top = moves.max()
        if top == -math.inf or (idle >= patience and gained + top <= tie):
            return graph.restore(best)
        chosen = int((moves >= top - tie).argmax())
        (reverses, child), parent = divmod(chosen // len(best), len(best)), chosen % len(best)
        graph.toggle(child, parent)
        if reverses:
            graph.toggle(parent, child)
        tabu[child, parent] = tabu[parent, child] = True
        gained, idle = gained + moves.flat[chosen], idle + 1
        if gained > tie:
            best, gained, idle, tabu[:] = list(graph.parents), 0.0, 0, False


def _ancestors(parents: Sequence[ParentSet]) -> Flags:
    """By variable and ancestor. Each counts as its own."""
    count = len(parents)
    above = [1 << variable for variable in range(count)]  # as bits, which are quicker to join
    for child in parents_first(parents):
        for parent in parents[child]:
            above[child] |= above[parent]
    packed = b"".join([bits.to_bytes(count // 8 + 1, "little") for bits in above])
    rows = np.frombuffer(packed, np.uint8).reshape(count, -1)
    return np.unpackbits(rows, axis=-1, count=count, bitorder="little").view(bool)


def _tree(scores: FamilyScores, rules: Rules) -> list[ParentSet]:
    """Prim's algorithm: each variable gets the best of the earlier ones, if that gains anything."""
    parents = rules.fewest()
    gains = np.array([scores.gains(child, own) for child, own in enumerate(parents)])
    gains[rules.forbidden | rules.required | (rules.max_parents < 2)[:, None]] = -math.inf
    waiting = [child for child in range(len(parents)) if child != rules.target]
    offers, offered_by = np.zeros(len(parents)), np.full(len(parents), -1)
    while waiting:
        # A measurement is a leaf, so it chooses last.
        child = max(
            waiting, key=lambda v: (scores.sizes[v] > 0, round(offers.item(v) / scores.tie))
        )
        waiting.remove(child)
        if offered_by[child] >= 0:
            parents[child] = (*parents[child], int(offered_by[child]))
        better = gains[:, child] > offers + scores.tie
        offers[better], offered_by[better] = gains[better, child], child
    return parents
