"""Gathers the steps of a plan into clusters, for questions that sum some variables and not others.

A pairwise step has one arithmetic. A cluster sums first and takes the max afterwards, in both
directions, which keeps the bounds of a search valid and tight (Park and Darwiche, "Solving MAP
exactly using systematic search", 2003). Everything here is in logs.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.engine.dense.contraction import NOTHING
from posteriori.engine.limits import Limits
from posteriori.engine.planning.plans import ContractionPlan

_ARRAYS_AT_ONCE = 6

_Table = tuple[list[int], Floats]


class Link(NamedTuple):
    """How the entries of a cluster meet those of a message."""

    source: int  # the cluster that sends it
    spread: Ints  # for each entry of the cluster, that of the message
    gather: Ints  # the entries of the cluster, with the axes (summed, chosen, message)


class Cluster(NamedTuple):
    """Its entries have three axes: the variables that end here, summed and chosen, and the rest."""

    logs: Floats
    links: list[Link]
    slots: Ints  # shape (chosen variables, their joint states)
    gather: Ints  # as in a link, with the joint states of the chosen variables for the message
    likelihood: Ints = NOTHING  # if it is a chosen likelihood alone, the slot of each entry


class _Group(NamedTuple):
    """A cluster that may still grow."""

    variables: frozenset[int]
    tables: list[_Table]
    messages: list[tuple[list[int], int]]


class Clusters:
    """A tree of clusters, each after those that it hears from. Only `chosen` variables can be set.

    Steps are merged while the cluster has at most `cells` entries. What no chosen variable
    affects is summed here, once.
    """

    def __init__(self, plan: ContractionPlan, chosen: Flags, cells: int, limits: Limits) -> None:
        limits.check_memory(8 * _ARRAYS_AT_ONCE * plan.cost.products, "The search")
        self.problem = problem = plan.problem
        self.clusters: list[Cluster] = []
        self._chosen, self._sizes = chosen.tolist(), problem.domain.sizes.tolist()
        self._logs, self._weights = problem.in_logs()

        tree = plan.tree
        start, axes = tree.start.tolist(), tree.axes.tolist()
        kept = [
            [v for v in axes[start[node] : start[node + 1]] if self._sizes[v] > 1]
            for node in range(len(start) - 1)
        ]
        groups = [self._leaf(factor) for factor in tree.inputs.tolist()]
        for pair in zip(tree.left.tolist(), tree.right.tolist(), strict=True):
            for node in sorted(pair, key=lambda node: -self._count(groups[node].variables)):
                together = groups[pair[0]].variables | groups[pair[1]].variables
                if self._count(together) > cells and len(groups[node].variables) > len(kept[node]):
                    groups[node] = self._close(groups[node], kept[node])
            groups.append(_merged(groups[pair[0]], groups[pair[1]]))
        self._add(groups[-1], [], self._summed(groups[-1], []))
        self.cells = sum(c.logs.size * (1 + len(c.links)) for c in self.clusters)

    def _leaf(self, factor: int) -> _Group:
        """A chosen likelihood is a cluster of its own, from which its marginal can be read."""
        scope = [v for v in self._logs.factor_scope(factor).tolist() if self._sizes[v] > 1]
        entries = self.problem.domain.entries(self._logs, factor).reshape(self._shape(scope))
        is_finding = factor < len(self._sizes)
        group = _alone((scope, (self._weights if is_finding else self._logs.values)[entries]))
        if not (is_finding and self._chosen[factor] and self.problem.product.is_likelihood[factor]):
            return group
        self._add(group, scope, group.tables[0])
        self.clusters[-1] = self.clusters[-1]._replace(likelihood=entries.ravel())
        return _Group(group.variables, [], [(scope, len(self.clusters) - 1)])

    def _close(self, group: _Group, passed: list[int]) -> _Group:
        """What the group passes on: a fixed table if it can, and otherwise a message."""
        scope, logs = self._summed(group, passed)
        if not group.messages and len(scope) == len(passed):
            return _alone((scope, logs))
        self._add(group, passed, (scope, logs))
        return _Group(frozenset(passed), [], [(passed, len(self.clusters) - 1)])

    def _summed(self, group: _Group, passed: list[int]) -> _Table:
        """The product of the group's tables, less the variables that only they have."""
        needed = {*passed, *(v for scope, _ in group.messages for v in scope)}
        private = [v for v in group.variables if v not in needed and not self._chosen[v]]
        rest = list(group.variables.difference(private))
        scope, logs = private + rest, np.zeros(())
        for own, table in group.tables:
            order = sorted(range(len(own)), key=lambda axis: scope.index(own[axis]))
            shape = [self._sizes[v] if v in own else 1 for v in scope]
            logs = logs + table.transpose(order).reshape(shape)
        logs = np.broadcast_to(logs, self._shape(scope))
        return rest, np.logaddexp.reduce(logs.reshape(-1, *self._shape(rest)))

    def _add(self, group: _Group, passed: list[int], table: _Table) -> None:
        summed, chosen, _ = parts = self._parts(table[0], passed)
        scope = summed + chosen + passed
        entries = np.arange(table[1].size).reshape(self._shape(scope))
        logs = self._arranged(table[1], table[0], parts)
        links = []
        for heard, source in group.messages:
            gather = self._arranged(entries, scope, self._parts(scope, heard))
            spread = np.empty(entries.size, np.int64)
            spread[gather] = np.arange(gather.shape[2])
            links.append(Link(source, spread.reshape(logs.shape), gather))
        positions = np.indices(self._shape(chosen)).reshape(len(chosen), logs.shape[1])
        first = self.problem.product.first_slots[chosen][:, None]
        slots = first + self.problem.domain.states[first + positions]
        gather = self._arranged(entries, scope, self._parts(scope, chosen))
        self.clusters.append(Cluster(logs, links, slots, gather))

    def _parts(self, scope: list[int], last: list[int]) -> tuple[list[int], list[int], list[int]]:
        """The other variables of the scope, summed and chosen, and then these."""
        others = [v for v in scope if v not in last]
        chosen = [v for v in others if self._chosen[v]]
        return [v for v in others if not self._chosen[v]], chosen, last

    def _arranged(self, array: Any, scope: list[int], parts: Sequence[list[int]]) -> Any:
        """The array with one axis for each list of variables."""
        order = [scope.index(variable) for part in parts for variable in part]
        return array.transpose(order).reshape([self._count(part) for part in parts])

    def _shape(self, variables: Iterable[int]) -> list[int]:
        return [self._sizes[variable] for variable in variables]

    def _count(self, variables: Iterable[int]) -> int:
        return math.prod(self._shape(variables))


def _alone(table: _Table) -> _Group:
    return _Group(frozenset(table[0]), [table], [])


def _merged(one: _Group, other: _Group) -> _Group:
    """Uses both up. The longer lists grow in place, so that a hub costs no more than its spokes."""
    if len(one.tables) + len(one.messages) < len(other.tables) + len(other.messages):
        one, other = other, one
    one.tables.extend(other.tables)
    one.messages.extend(other.messages)
    return one._replace(variables=one.variables | other.variables)
