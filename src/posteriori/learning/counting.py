"""Counts of the rows that need no inference, and the rest of the rows set aside.

A gap matters only if something below it was observed. Any other sums to one, so its row still
gives an exact posterior: each observed variable is counted, with all of its parents.
"""

from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats, Ints, joint_codes, weighted_counts
from posteriori.compilation.compiled import CompiledModel
from posteriori.data.cases import Cases, cases_of, fault
from posteriori.data.datasets import Columns
from posteriori.model.bound import BoundNodes
from posteriori.model.graph import parents_first
from posteriori.model.measurement import Measured, Measurement
from posteriori.parallel import each_in_parallel
from posteriori.variables import Variable


class Tally(NamedTuple):
    """What one batch of rows holds."""

    counts: Floats  # of each table entry, laid out as `factors.values`
    summaries: dict[str, Any]  # the sufficient statistics of each measurement
    unsettled: Cases  # the rows with a gap that matters, which are in neither of those
    rows: int
    filled: Ints  # how many rows have a value of each variable
    marked: int


def tally(model: CompiledModel, weights: str | None, columns: Columns) -> Tally:
    assert model.network is not None
    cases, marked = checked_cases(model, weights, columns)
    rows, observed = cases.rows, cases.observed()
    filled, unsettled = np.array(list(map(np.count_nonzero, observed))), np.zeros(0, np.int64)
    weightless = cases.weights == 0
    if filled.min() < rows or weightless.any():
        observed[:, weightless] = False
        unsettled = np.flatnonzero((informed(model.network, observed) > observed).any(axis=0))
        observed[:, unsettled] = False
    factors, nodes = model.solver.factors, list(model.network.nodes.values())
    counts, summaries = np.zeros(len(factors.values)), {}

    def count(number: int, variable: Variable) -> None:
        own, node = np.s_[:] if observed[number].all() else observed[number], nodes[number]
        scope = factors.scope(number).tolist()
        if isinstance(node, Measurement) and number in cases.values:
            groups = joint_codes(cases.codes, scope[:-1], factors.sizes)[own]
            summary = node.summary_of(cases.values[number][own], groups, cases.weights[own])
            summaries[variable.name] = summary
        elif variable.states and max(scope) < len(nodes):  # a noisy node's helpers have no column
            cells, table = (
                joint_codes(cases.codes, scope, factors.sizes),
                factors.table(number, counts),
            )
            row_weights = None if weights is None else cases.weights[own]
            table += weighted_counts(cells[own], row_weights, table.size).reshape(table.shape)

    each_in_parallel(count, list(enumerate(model.variables)), rows)
    return Tally(counts, summaries, cases.take(unsettled).merged(), rows, filled, marked)


def checked_cases(model: CompiledModel, weights: str | None, columns: Columns) -> tuple[Cases, int]:
    """As `cases_of`, once each measurement is known to be one that its model can learn from."""
    cases, marked = cases_of(model.variables, columns, weights)
    for number, values in cases.values.items():
        from posteriori.distributions.rules import BadObservation

        variable = model.variables[number]
        assert isinstance(variable, Measured)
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
    for child in reversed(parents_first(network.parents, ())):
        for parent in network.parents[child]:
            flags[parent] |= flags[child]
    return flags
