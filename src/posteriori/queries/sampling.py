"""Simulated rows: from a network by following its arcs, and given findings from the engine."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Ints, Seed
from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.limits import Limits
from posteriori.errors import DataError
from posteriori.inference.case import Case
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
    return _labelled(case.model, list(states), generator, case.findings)


def sample_forward(model: CompiledModel, n: int, seed: Seed) -> Columns:
    """Each variable after its parents, however wide the network is."""
    count, rng = checked_count(n), np.random.default_rng(seed)
    Limits().check_memory(16.0 * count * len(model.variables), f"Drawing {count:,} rows")
    states: dict[int, Ints] = {}
    tables, _ = model.conditionals()
    for number in parents_first([scope[:-1] for scope, _ in tables]):
        (*parents, child), rows = tables[number]
        size = rows.shape[-1]
        row = np.zeros(count, np.int64)
        for parent, parent_size in zip(parents, rows.shape, strict=False):
            row = row * parent_size + states[parent]
        bounds = rows.reshape(-1, size).cumsum(axis=1)
        bounds /= bounds[:, -1:]  # so that rounding never reaches a last state of probability zero
        states[child] = _first_above(bounds.ravel(), row * size, size, rng.random(count))
    return _labelled(model, [states[number] for number in range(len(model.variables))], rng, {})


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


def _labelled(model: CompiledModel, states: list[Ints], rng: Seed, findings: Findings) -> Columns:
    """Columns of labels. A number gets the value that was found, or a draw from its group."""
    rows: Columns = {}
    numbers = _drawn_numbers(model, states, np.random.default_rng(rng))
    for number, (variable, positions) in enumerate(zip(model.variables, states, strict=False)):
        if number not in model.numeric:
            rows[variable.name] = _labels(variable)[positions]
        elif variable.name in findings:
            rows[variable.name] = np.full(len(positions), findings[variable.name])
        elif number in model.linear:
            rows[variable.name] = numbers[number]
        else:
            groups = _groups(model, number, states)
            rows[variable.name] = model.measured[number].predictives[groups].rvs(rng=rng)
    return rows


def _groups(model: CompiledModel, number: int, states: list[Ints]) -> Ints:
    groups = np.zeros_like(states[number])
    for parent in model.directed("A number").parents[number]:
        if parent not in model.numeric:
            groups = groups * model.variables[parent].size + states[parent]
    return groups


def _drawn_numbers(model: CompiledModel, states: list[Ints], rng: Any) -> dict[int, Any]:
    z: dict[int, Any] = {}
    for number in parents_first(model.network.parents) if model.network else ():
        if node := model.linear.get(number):
            groups = _groups(model, number, states)
            above = np.array([z[model.numbers[name]] for name in node.numeric_parents])
            centre, spread, df = node.student(above.reshape(len(above), len(groups)), groups)
            z[number] = centre + spread * rng.standard_t(np.minimum(df, 1e300))
    return {v: s.inverse(own) if (s := model.linear[v].scale) else own for v, own in z.items()}


def _labels(variable: Variable) -> NDArray[Any]:
    """Integers and booleans keep a plain array. Text is shared, not copied into each row."""
    kinds = set(map(type, variable.states))
    return np.array(variable.states, dtype=None if kinds in ({int}, {bool}) else object)
