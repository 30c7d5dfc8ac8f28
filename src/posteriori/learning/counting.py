"""Counts of the rows that need no inference, and the rest of the rows set aside.

A gap matters only if something below it was observed. Any other sums to one, so its row still
gives an exact posterior: each observed variable is counted, with all of its parents.
"""

from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints, joint_codes
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases, cases_of, fault
from posteriori.data.datasets import Columns
from posteriori.model.bound import BoundNodes
from posteriori.model.graph import parents_first
from posteriori.model.linear import LinearNode
from posteriori.model.node import Node
from posteriori.model.regression import Regression
from posteriori.parallel import each_in_parallel


class BatchStatistics(NamedTuple):
    """What one batch of rows holds."""

    statistics: list[Any]  # the sufficient statistics of each node, or None
    unsettled: Cases  # the rows with a gap that matters, which are not in those
    rows: int
    filled: Ints  # how many rows have a value of each variable
    marked: int
    settled_weight: float
    outlying: set[str]  # the numbers with a value so wild that it became a gap


def batch_statistics(
    model: CompiledModel, weights: str | None, columns: Columns
) -> BatchStatistics:
    network = model.directed("Learning")
    cases, marked = checked_cases(model, weights, columns)
    outlying = set()
    for v, values in cases.values.items():
        if (
            isinstance(node := model.nodes[v], Regression)
            and (wild := node.scale.is_wild(values)).any()
        ):
            values[wild] = np.nan
            outlying.add(model.variables[v].name)
    rows, observed = cases.rows, cases.observed()
    filled, unsettled = np.array(list(map(np.count_nonzero, observed))), np.zeros(0, np.int64)
    weightless = cases.weights == 0
    if filled.min() < rows or weightless.any():
        observed[:, weightless] = False
        unsettled = np.flatnonzero((informed(network, observed) > observed).any(axis=0))
        observed[:, unsettled] = False
    statistics = statistics_of(model, cases, observed, is_weighted=weights is not None)
    aside = cases.take(unsettled).merged()
    return BatchStatistics(
        statistics, aside, rows, filled, marked, cases.weights.sum() - aside.weights.sum(), outlying
    )


def statistics_of(
    model: CompiledModel, cases: Cases, counted: Flags, is_weighted: bool = True
) -> list[Any]:
    """Each node's sufficient statistics from the rows that it counts, or None if there are none."""
    parents, sizes = (
        model.directed("Learning").parents,
        np.array([len(v.states) for v in model.variables]),
    )
    scales = {v: node.scale for v in cases.values if isinstance(node := model.nodes[v], LinearNode)}
    z = {v: own.forward(cases.values[v]) if own else cases.values[v] for v, own in scales.items()}

    def count(number: int, node: Node) -> Any:
        if not counted[number].any():
            return None
        own = np.s_[:] if counted[number].all() else counted[number]
        groups = joint_codes(cases.codes, [p for p in parents[number] if p not in z], sizes)[own]
        if number in z:
            values = np.array([z[v][own] for v in (*parents[number], number) if v in z])
        else:
            values = cases.values.get(number, cases.codes[number])[own]
        return node.statistics(values, groups, cases.weights[own] if is_weighted else None)

    return each_in_parallel(count, list(enumerate(model.nodes)), cases.rows)


class Learnt(NamedTuple):
    """The nodes of `start` after some rows. Those that share parameters learn in their owner."""

    start: CompiledModel
    owners: list[Node]
    totals: dict[int, Floats]  # each node's statistics, where those add up

    @classmethod
    def before_data(cls, start: CompiledModel) -> "Learnt":
        return cls(start, start.nodes, {})

    def plus(self, statistics: list[Any]) -> "Learnt":
        owners, totals = list(self.owners), dict(self.totals)
        for number, (owner, own) in enumerate(zip(self.start.owners, statistics, strict=True)):
            if own is not None:
                owners[owner] = owners[owner].updated(own)
            if isinstance(own, np.ndarray):
                totals[number] = totals.get(number, 0) + own
        return Learnt(self.start, owners, totals)

    def discounted(self, trust: Floats) -> "Learnt":
        """As if each of the rows had counted only so much for each node."""
        less = {number: (trust[number] - 1) * own for number, own in self.totals.items()}
        return self.plus(list(map(less.get, range(len(trust)))))

    def nodes(self) -> dict[str, Node]:
        pairs = enumerate(zip(self.start.nodes, self.start.owners, strict=True))
        learnt = self.owners
        nodes = [learnt[n] if own == n else node.sharing(learnt[own]) for n, (node, own) in pairs]
        return dict(zip(self.start.numbers, nodes, strict=True))

    def model(self, like: CompiledModel) -> CompiledModel:
        return CompiledModel.of(self.nodes(), like)


def checked_cases(model: CompiledModel, weights: str | None, columns: Columns) -> tuple[Cases, int]:
    """As `cases_of`, once each measurement is known to be one that its model can learn from."""
    cases, marked = cases_of(model.variables, columns, weights)
    for number, values in cases.values.items():
        if isinstance(model.nodes[number], LinearNode):  # which takes any number
            continue
        from posteriori.distributions.rules import BadObservation

        variable: Any = model.numeric[number]
        widest = np.unravel_index(
            np.argmin(variable.predictives.support()[0]), variable.model.batch_shape
        )
        try:
            variable.model[widest].validate(values)
        except BadObservation as error:
            raise fault(columns[variable.name], error.position[0], error.fault) from None
    return cases, marked


def informed(network: BoundNodes, observed: Flags) -> Flags:
    """Whether each variable, or a descendant, is observed in each row. Only then is it counted."""
    flags = observed.copy()
    for child in reversed(parents_first(network.parents)):
        for parent in network.parents[child]:
            flags[parent] |= flags[child]
    return flags
