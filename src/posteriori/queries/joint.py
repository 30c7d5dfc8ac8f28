"""Joint and conditional tables of a few variables."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import DataError, ImpossibleFindings, UnknownName
from posteriori.inference.case import Case
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, columns, more, probability
from posteriori.variables import Label, Variable


class JointTable(Mapping[tuple[Label, ...], float]):
    """P(`names` given `given` and the findings).

    A key has a label for each of `names`, then for each of `given`, and `array` has its axes in
    that order. Where a condition is impossible there is no probability: its keys are absent, asking
    for one raises, and `array` holds zeros.
    """

    def __init__(self, variables: Sequence[Variable], conditions: int, array: Floats) -> None:
        self._variables = tuple(variables)
        self._own = len(variables) - conditions
        self._array = array
        self._possible = np.asarray(array.any(axis=tuple(range(self._own))))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self._variables[: self._own])

    @property
    def given(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self._variables[self._own :])

    @property
    def states(self) -> tuple[tuple[Label, ...], ...]:
        """The labels along each axis of `array`."""
        return tuple(variable.states for variable in self._variables)

    @property
    def array(self) -> Floats:
        view = self._array.view()
        view.flags.writeable = False
        return view

    def __getitem__(self, key: Any) -> float:
        """The key is a tuple of labels, one label alone, or a mapping from names to labels."""
        names = self.names + self.given
        if isinstance(key, Mapping) and key.keys() == set(names):
            key = tuple(key[name] for name in names)
        labels = key if isinstance(key, tuple) else (key,)
        if len(labels) != len(names):
            raise UnknownName(f"A key needs a label for each of {list(names)}, not {key!r}.")
        position = tuple(v.index(label) for v, label in zip(self._variables, labels, strict=True))
        if not self._possible[position[self._own :]]:
            condition = dict(zip(self.given, labels[self._own :], strict=True))
            raise ImpossibleFindings(f"The condition {condition} is impossible here.", self.given)
        return float(self._array[position])

    def __contains__(self, key: object) -> bool:
        try:
            return super().__contains__(key)
        except ImpossibleFindings:
            return False

    def __iter__(self) -> Iterator[tuple[Label, ...]]:
        possible = np.broadcast_to(self._possible, self._array.shape).flat
        return itertools.compress(itertools.product(*self.states), possible)

    def __len__(self) -> int:
        return int(np.broadcast_to(self._possible, self._array.shape).sum())

    def cells(self) -> tuple[list[list[object]], int, int]:
        """The printed grid with its margins; how many columns hold labels; and all its rows."""
        across = self._variables[self._own - 1]
        down = [*self._variables[self._own :], *self._variables[: self._own - 1]]
        order = [self._variables.index(variable) for variable in (*down, across)]
        rows = self._array.transpose(order).reshape(-1, across.size)
        possible = self._possible.ravel().repeat(len(rows) // self._possible.size)
        grid: list[list[object]] = [
            [*[v.name for v in down], *[f"{across.name}={label}" for label in across.states], "sum"]
        ]
        labelled = zip(
            itertools.product(*[v.states for v in down]), rows[:MOST_ROWS], possible, strict=False
        )
        grid += [[*labels, *_with_sum(row, bool(exists))] for labels, row, exists in labelled]
        if down and not self.given:
            grid.append(["sum", *[""] * (len(down) - 1), *_with_sum(rows.sum(axis=0), True)])
        return grid, len(down), len(rows)

    def _repr_html_(self) -> str:
        grid, labels, rows = self.cells()
        return html.table(grid, "<" * labels + ">" * len(grid[0]), note=more(rows, "rows"))

    def __repr__(self) -> str:
        grid, labels, rows = self.cells()
        return columns(grid, "<" * labels + ">" * len(grid[0])) + more(rows, "rows")


def _with_sum(row: Floats, exists: bool) -> list[str]:
    total = 1 if math.isclose(row.sum(), 1, abs_tol=1e-12, rel_tol=0) else row.sum()
    return [probability(p) if exists else "–" for p in (*row, total)]


def joint_table(case: Case, names: Sequence[str], given: Sequence[str]) -> JointTable:
    numbers = [case.model.discrete(name) for name in (*names, *given)]
    if not names or len(set(numbers)) < len(numbers):
        raise DataError(
            f"A joint table needs one or more names, each once, not {[*names, *given]}."
        )
    array = case.joint_array(numbers[: len(names)], numbers[len(names) :])
    return JointTable([case.model.variables[number] for number in numbers], len(given), array)
