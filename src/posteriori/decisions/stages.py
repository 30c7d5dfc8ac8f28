"""Plans the roll-back from the arcs alone: which decision comes next, and what bears on it.

A decision can be solved once no other open policy bears on the utilities that it affects, given
what it knows (Lauritzen and Nilsson, 2001). Its best expected utility then takes their place.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from posteriori.decisions.diagram import Diagram
from posteriori.decisions.expectation import COPIES
from posteriori.engine.costs import ENTRY_SECONDS
from posteriori.errors import TooLarge

MOST_STRATEGIES = 4096
"""So many are tried one by one, where no decision can be solved first."""


class Stage(NamedTuple):
    decision: int | None  # none in the last stage, which averages over what is left
    scope: list[int]  # what it knows that matters
    tables: list[int]  # the chance nodes and findings that bear on it
    utilities: list[int]  # those that it affects; ~d is the value of the stage of decision d


class Schedule(NamedTuple):
    stages: list[Stage]
    searched: dict[int, list[int]]  # decisions whose policies the stages take as given, by scope
    is_exact: bool  # whether few enough combinations of those exist to try them all


def schedule(diagram: Diagram) -> Schedule:
    """Policies past the limits are refused here. The engine then costs each stage's sums."""
    graph, stages, searched, strategies, work = _Graph(diagram), [], {}, 1.0, 0.0
    limits = diagram.limits
    while graph.open:
        stage, is_ready = graph.next_stage(strategies <= MOST_STRATEGIES)
        assert stage.decision is not None
        cells = min(math.prod(diagram.shape([stage.decision, *stage.scope])), 10**300)
        limits.check_memory(8.0 * COPIES * cells, f"A policy with {cells:.3g} entries")
        work += cells * (len(stage.tables) + len(stage.utilities))
        if is_ready:
            stages.append(stage)
            graph.add(~stage.decision, stage.scope)
            graph.utilities.add(~stage.decision)
            graph.utilities.difference_update(stage.utilities)
        else:
            searched[stage.decision] = [v for v in stage.scope if v not in diagram.versions]
            strategies *= _policies(diagram, stage)
        del graph.open[stage.decision]
        graph.prune([*stage.utilities, stage.decision])
    last = graph.stage(None, sorted(graph.utilities), diagram.versions.__contains__)
    stages.append(last._replace(scope=[*diagram.versions]))
    is_exact = strategies <= MOST_STRATEGIES
    work *= strategies if is_exact else 1
    if limits.excess(work, work * ENTRY_SECONDS) > 1:
        raise TooLarge(
            f"The policies need at least {work:.3g} products, and the limit on work is "
            f"{limits.work_text}. Give some decisions as findings, or raise work_limit."
        )
    return Schedule(stages, searched, is_exact)


def bearing_on(diagram: Diagram, variables: Sequence[int]) -> list[int]:
    """The chance nodes and findings that bear on these variables."""
    graph = _Graph(diagram._replace(utilities={-1: (variables, np.zeros(()))}))
    return graph.stage(None, [-1], lambda _: False).tables


def _policies(diagram: Diagram, stage: Stage) -> float:
    assert stage.decision is not None
    cases = math.prod(diagram.shape({*stage.scope}.difference(diagram.versions)))
    return float(diagram.sizes[stage.decision]) ** min(cases, 16)  # any more is too many


class _Graph:
    """The nodes that still matter. Each search stays near its decision, so a chain is linear."""

    def __init__(self, diagram: Diagram) -> None:
        self.diagram, self.utilities = diagram, set(diagram.utilities)
        # A plain dict would pass over each deleted entry on the way to its last.
        self.open = OrderedDict((decision, turn) for turn, decision in enumerate(diagram.decisions))
        self.parents: dict[int, Sequence[int]] = {}
        self.children: dict[int, set[int]] = defaultdict(set)
        self.known_from: dict[int, int] = {}  # the turn of the first decision that knows it
        for node, (scope, _) in diagram.chances.items():
            self.add(node, scope[:-1])
        for node, (scope, _) in (diagram.likelihoods | diagram.utilities).items():
            self.add(node, scope)
        for decision, turn in reversed(self.open.items()):
            self.add(decision, diagram.decisions[decision])
            self.known_from |= dict.fromkeys([decision, *diagram.decisions[decision]], turn)
        self.prune(diagram.chances)

    def add(self, node: int, parents: Sequence[int]) -> None:
        for parent in self.parents.get(node, ()):
            self.children[parent].discard(node)
        for parent in parents:
            self.children[parent].add(node)
        self.parents[node] = parents

    def prune(self, nodes: Iterable[int]) -> None:
        """Remove those that lead to nothing, and then their parents likewise."""
        waiting, findings = list(nodes), self.diagram.likelihoods
        while waiting:
            node = waiting.pop()
            is_end = node in self.open or node in self.utilities or node in findings
            if node in self.parents and not is_end and not self.children[node]:
                waiting += self.parents[node]
                self.add(node, ())
                del self.parents[node]

    def next_stage(self, tries_all: bool) -> tuple[Stage, bool]:
        """The latest decision that can be solved, or else the one with the fewest policies."""
        stages, has_shrunk = [], False
        for decision in reversed(self.open):
            stage = self.stage(decision, self._affected(decision), self._knowledge(decision))
            if self.open.keys().isdisjoint(stage.tables):
                return stage, True
            has_shrunk |= len(stage.scope) < len(self.parents[decision])
            self.add(decision, stage.scope)  # without those arcs, another may be free of it
            stages.append(stage)
            if not tries_all:
                return stage, False
        if has_shrunk:
            return self.next_stage(tries_all)
        return min(stages, key=lambda stage: _policies(self.diagram, stage)), False

    def stage(
        self, decision: int | None, utilities: list[int], knows: Callable[[int], bool]
    ) -> Stage:
        """By the Bayes-ball search (Shachter, 1998), from the utilities."""
        seen, tables, hidden = set(), set(), set()
        waiting = [(parent, True) for utility in utilities for parent in self.parents[utility]]
        while waiting:
            node, from_child = waiting.pop()
            if is_known := knows(node):
                seen.add(node)
            is_known = is_known or node in self.diagram.likelihoods
            if is_known != from_child and node not in tables:
                tables.add(node)
                waiting += [(parent, True) for parent in self.parents[node]]
            if not is_known and node not in hidden:
                hidden.add(node)
                waiting += [(child, False) for child in self.children[node]]
        return Stage(decision, sorted(seen - {decision}), sorted(tables), utilities)

    def _knowledge(self, decision: int) -> Callable[[int], bool]:
        if not self.diagram.remembers:
            return {decision, *self.parents[decision]}.__contains__
        return lambda node: self.known_from.get(node, math.inf) <= self.open[decision]

    def _affected(self, decision: int) -> list[int]:
        reached, waiting = set[int](), [decision]
        while waiting:
            waiting += (new := self.children[waiting.pop()] - reached)
            reached |= new
        return sorted(reached & self.utilities)
