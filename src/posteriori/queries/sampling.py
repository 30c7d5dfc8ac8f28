"""Simulated rows: from a network by following its arcs, and given findings from the engine."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Ints
from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.limits import Limits
from posteriori.errors import DataError
from posteriori.model.bound import BoundNodes
from posteriori.model.findings import Findings
from posteriori.model.graph import parents_first
from posteriori.model.measurement import Measured
from posteriori.variables import Variable

Seed: TypeAlias = "int | np.random.Generator | None"  # quoted, as numpy.random is slow to import
Columns = dict[str, NDArray[Any]]
"""Rows of labels, as one array for each variable. `pandas.DataFrame` and `po.learn` take this."""


def checked_count(count: object, what: str = "rows") -> int:
    if not isinstance(count, Integral) or int(count) < 0:
        raise DataError(f"The number of {what} must be a whole number, 0 or more, not {count!r}.")
    return int(count)


def forward_states(network: BoundNodes, count: int, rng: "np.random.Generator") -> list[Ints]:
    """The position of each named variable's state in each row, however wide the network is."""
    Limits().check_memory(16.0 * count * len(network.variables), f"Drawing {count:,} rows")
    states: dict[int, Ints] = {}
    tables = network.conditionals()
    for number in parents_first([scope[:-1] for scope, _ in tables], ()):
        (*parents, child), rows = tables[number]
        size = rows.shape[-1]
        row = np.zeros(count, np.int64)
        for parent, parent_size in zip(parents, rows.shape, strict=False):
            row = row * parent_size + states[parent]
        bounds = rows.reshape(-1, size).cumsum(axis=1)
        bounds /= bounds[:, -1:]  # so that rounding never reaches a last state of probability zero
        states[child] = _first_above(bounds.ravel(), row * size, size, rng.random(count))
    return [states[number] for number in range(len(network.variables))]


def _first_above(
    bounds: NDArray[np.float64], starts: Ints, size: int, uniforms: NDArray[np.float64]
) -> Ints:
    """A binary search in each row's own run of bounds."""
    found = starts.copy()
    while size > 1:
        half = size // 2
        found += half * (bounds[half - 1 :][found] <= uniforms)
        size -= half
    return found - starts


def labelled(
    model: CompiledModel,
    states: Sequence[Ints] | Ints,
    rng: Seed = None,
    findings: Findings | None = None,
) -> Columns:
    """Columns of labels, from one array of positions for each variable.

    A measurement gets the value that was found, or else a draw from each row's group.
    """
    rows: Columns = {}
    for variable, positions in zip(model.variables, states, strict=False):
        if not isinstance(variable, Measured):
            rows[variable.name] = _labels(variable)[positions]
        elif findings and variable.name in findings:
            rows[variable.name] = np.full(len(positions), findings[variable.name])
        else:
            rows[variable.name] = variable.predictives[positions].rvs(rng=rng)
    return rows


def _labels(variable: Variable) -> NDArray[Any]:
    """Integers and booleans keep a plain array. Text is shared, not copied into each row."""
    kinds = set(map(type, variable.states))
    return np.array(variable.states, dtype=None if kinds in ({int}, {bool}) else object)
