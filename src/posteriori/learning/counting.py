"""Counts of the rows that need no inference, and the rest of the rows set aside.

A gap matters only if something below it was observed. Any other sums to one, so its row still
gives an exact posterior: each observed variable is counted, with all of its parents.
"""

from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Ints, joint_codes
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases, cases_of, fault
from posteriori.data.datasets import Columns
from posteriori.model.bound import BoundNodes
from posteriori.model.graph import parents_first
from posteriori.model.node import Node
from posteriori.parallel import each_in_parallel


class BatchStatistics(NamedTuple):
    """What one batch of rows holds."""

    statistics: list[Any]  # the sufficient statistics of each node, or None
    unsettled: Cases  # the rows with a gap that matters, which are not in those
    rows: int
    filled: Ints  # how many rows have a value of each variable
    marked: int


def batch_statistics(
    model: CompiledModel, weights: str | None, columns: Columns
) -> BatchStatistics:
    network = model.directed("Learning")
    cases, marked = checked_cases(model, weights, columns)
    rows, observed = cases.rows, cases.observed()
    filled, unsettled = np.array(list(map(np.count_nonzero, observed))), np.zeros(0, np.int64)
    weightless = cases.weights == 0
    if filled.min() < rows or weightless.any():
        observed[:, weightless] = False
        unsettled = np.flatnonzero((informed(network, observed) > observed).any(axis=0))
        observed[:, unsettled] = False
    sizes = np.array([variable.size for variable in model.variables])

    def count(number: int, node: Node) -> Any:
        if not observed[number].any():
            return None
        own = np.s_[:] if observed[number].all() else observed[number]
        groups = joint_codes(cases.codes, network.parents[number], sizes)[own]
        values = cases.values.get(number, cases.codes[number])[own]
        return node.statistics(values, groups, None if weights is None else cases.weights[own])

    statistics = each_in_parallel(count, list(enumerate(model.nodes)), rows)
    return BatchStatistics(statistics, cases.take(unsettled).merged(), rows, filled, marked)


def checked_cases(model: CompiledModel, weights: str | None, columns: Columns) -> tuple[Cases, int]:
    """As `cases_of`, once each measurement is known to be one that its model can learn from."""
    cases, marked = cases_of(model.variables, columns, weights)
    for number, values in cases.values.items():
        from posteriori.distributions.rules import BadObservation

        variable = model.numeric[number]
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
