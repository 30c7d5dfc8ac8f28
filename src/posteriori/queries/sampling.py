"""Simulated rows: from a network by following its arcs, and given findings from the engine."""

from numbers import Integral
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Ints, Seed
from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.limits import Limits
from posteriori.errors import DataError
from posteriori.inference.case import Case
from posteriori.inference.draws import drawn_numbers
from posteriori.model.findings import Findings
from posteriori.model.graph import parents_first
from posteriori.variables import Variable

Columns = dict[str, NDArray[Any]]
"""Rows of labels, as one array for each variable. `pandas.DataFrame` and `po.learn` take this."""


def checked_count(count: object, what: str = "rows") -> int:
    if not isinstance(count, Integral) or int(count) < 0:
        raise DataError(f"The number of {what} must be a whole number, 0 or more, not {count!r}.")
    return int(count)


def sample_given(case: Case, n: int, rng: Seed) -> Columns:
    generator = np.random.default_rng(rng)
    states = case.drawn_states(checked_count(n), int(generator.integers(2**63)))
    return _labelled(case.model, states, generator, case.findings)


def sample_forward(model: CompiledModel, n: int, seed: Seed) -> Columns:
    """Each variable after its parents, however wide the network is."""
    count, rng = checked_count(n), np.random.default_rng(seed)
    Limits().check_memory(16.0 * count * len(model.variables), f"Drawing {count:,} rows")
    tables, _ = model.conditionals()
    states = np.empty((len(tables), count), np.int64)
    for number in parents_first([scope[:-1] for scope, _ in tables]):
        (*parents, child), rows = tables[number]
        size = rows.shape[-1]
        row = np.zeros(count, np.int64)
        for parent, parent_size in zip(parents, rows.shape, strict=False):
            row = row * parent_size + states[parent]
        bounds = rows.reshape(-1, size).cumsum(axis=1)
        bounds /= bounds[:, -1:]  # so that rounding never reaches a last state of probability zero
        states[child] = _first_above(bounds.ravel(), row * size, size, rng.random(count))
    return _labelled(model, states, rng, {})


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


def _labelled(
    model: CompiledModel, states: Ints, rng: "np.random.Generator", findings: Findings
) -> Columns:
    """Columns of labels. A number gets the value that was found, or a draw."""
    count = states.shape[1]
    found = {v: findings[own.name] for v, own in model.numeric.items() if own.name in findings}
    values = {v: np.full(count, float(cast(float, value))) for v, value in found.items()}
    numbers = drawn_numbers(model, states, values, rng)
    numbers |= {v: np.full(count, value) for v, value in found.items()}
    return {
        variable.name: numbers[v] if v in numbers else labels_of(variable)[states[v]]
        for v, variable in enumerate(model.variables)
    }


def labels_of(variable: Variable) -> NDArray[Any]:
    """Integers and booleans keep a plain array. Text is shared, not copied into each row."""
    kinds = set(map(type, variable.states))
    return np.array(variable.states, dtype=None if kinds in ({int}, {bool}) else object)
