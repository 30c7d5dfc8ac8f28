"""Nodes that hold one row of probabilities for each combination of their parents' states."""

import itertools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.model.node import Annotations, Conditional, Node, checked_annotations, snapshot
from posteriori.model.rows import (
    Row,
    describe_row,
    normalised,
    numbers,
    position_of,
    reordering,
    row_of,
    table_shape,
)
from posteriori.printing.html import conditional_html
from posteriori.printing.text import conditional_text
from posteriori.variables import Label, Variable


class Table(Node):
    """P(variable given parents), written out.

    `rows` is a mapping from parent labels (a tuple for several) to a row, or an array with the
    parents' axes first. `strength` is how many observations each row is worth: one number, or an
    array with the parents' axes. Without it the rows are certain.

    In `net.nodes`, `rows` is a read-only array of shape (*parent sizes, states), `strength` is
    None or an array of shape (*parent sizes), and `parent_states` labels those axes.
    """

    rows: Floats
    strength: Floats | None
    parent_states: tuple[tuple[Label, ...], ...] | None = None

    def __init__(
        self,
        states: Iterable[Label],
        rows: ArrayLike | Mapping[Any, Row],
        parents: Iterable[str] = (),
        strength: ArrayLike | None = None,
        **annotations: Unpack[Annotations],
    ) -> None:
        super().__init__(states, parents, **annotations)
        # The rows are checked by `bound`, where an error can name the variable.
        vars(self).update(rows=snapshot(rows), strength=snapshot(strength))

    @classmethod
    def already_checked(
        cls,
        variable: Variable,
        parents: Sequence[Variable],
        rows: Floats,
        **annotations: Unpack[Annotations],
    ) -> "Table":
        """The bound table of distinct parents, from `normalised` rows of the right shape."""
        table = object.__new__(cls)
        vars(table).update(
            checked_annotations(annotations) if annotations else {},
            states=variable.states,
            parents=tuple([parent.name for parent in parents]),
            rows=rows,
            strength=None,
            parent_states=tuple([parent.states for parent in parents]),
        )
        return table

    @property
    def is_uncertain(self) -> bool:
        return self.strength is not None

    @property
    def counts(self) -> Floats:
        """The parameters of each row's Dirichlet distribution, shaped as `rows`."""
        if self.strength is None:
            raise ModelError("A table without a strength is certain, and has no counts.")
        return self.rows * self.strength[..., None]

    def with_counts(self, counts: Floats) -> "Table":
        """This bound table with other Dirichlet parameters."""
        strength = np.array(counts.sum(axis=-1))
        rows = counts / strength[..., None]
        rows.flags.writeable = strength.flags.writeable = False
        return self._with(rows=rows, strength=strength)

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "Table":
        name = variable.name
        parent_states = tuple([parent.states for parent in parents])
        if self.parent_states is not None:
            if all(map(operator.is_, self.parent_states, parent_states)):
                return self
            return self._rebound(name, parents, self.parent_states)
        shape = table_shape(name, [*parents, variable])
        given: object = self.rows
        if not isinstance(given, dict):
            rows = _shaped(numbers(given, f"The table of {name!r}"), shape, name)
        elif parents or () in given:
            rows = _rows_by_label(given, variable, parents)
        else:
            rows = row_of(given, variable, describe_row(name, (), ()))
        return self._with(
            rows=normalised(rows, lambda position: describe_row(name, parents, position)),
            strength=None if self.strength is None else _strength(self.strength, shape[:-1], name),
            parent_states=parent_states,
        )

    def _rebound(
        self, name: str, parents: Sequence[Variable], before: Sequence[tuple[Label, ...]]
    ) -> "Table":
        """A table taken from another network, whose parents may list their states differently."""
        rows, strength = self.rows, self.strength
        for axis, (parent, states) in enumerate(zip(parents, before, strict=True)):
            if parent.states is states:
                continue
            order = reordering(name, parent, states)
            rows = rows.take(order, axis)
            strength = None if strength is None else strength.take(order, axis)
        for array in rows, strength:
            if array is not None:
                array.flags.writeable = False
        parent_states = tuple([parent.states for parent in parents])
        return self._with(rows=rows, strength=strength, parent_states=parent_states)

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        return [((*parents, own), self.rows)]

    def _repr_html_(self) -> str | None:
        if self.parent_states is None:
            return None
        return conditional_html(
            self.parents, self.parent_states, self.states, self.rows, self.strength
        )

    def __repr__(self) -> str:
        if self.parent_states is None:
            return f"Table({list(self.states)}, {self.rows!r}, parents={list(self.parents)})"
        return conditional_text(self.parents, self.parent_states, self.states, self.rows)


class Function(Node):
    """A variable computed from its parents.

    `f(*parent_labels)` returns a label, or a mapping from labels to probabilities. A network
    turns it into a `Table`, and does not keep it.
    """

    f: Callable[..., Label | Mapping[Any, float]]

    def __init__(
        self,
        states: Iterable[Label],
        f: Callable[..., Label | Mapping[Any, float]],
        parents: Iterable[str],
        **annotations: Unpack[Annotations],
    ) -> None:
        super().__init__(states, parents, **annotations)
        vars(self).update(f=f)

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> Table:
        rows = np.zeros(table_shape(variable.name, [*parents, variable]))
        combinations = itertools.product(*[parent.states for parent in parents])
        for position, labels in zip(np.ndindex(rows.shape[:-1]), combinations, strict=True):
            try:
                result = self.f(*labels)
                if isinstance(result, Mapping):
                    rows[position] = row_of(result, variable, "its result")
                else:
                    rows[position][variable.index(result)] = 1
            except Exception as error:
                place = describe_row(variable.name, parents, position)
                raise ModelError(f"{place} cannot be computed: {error}") from error
        return Table(self.states, rows, self.parents, **self.annotations).bound(variable, parents)


def _shaped(rows: Floats, shape: tuple[int, ...], name: str) -> Floats:
    """The rows with one axis for each parent. A plain list of rows varies the last parent first."""
    listed = rows.ndim == 2 and rows.shape[1] == shape[-1] and rows.size == np.prod(shape)
    if rows.shape != shape and not listed:
        raise ModelError(
            f"The table of {name!r} has shape {rows.shape}, but needs {shape}: an axis for each "
            "parent, then one for its own states."
        )
    return rows.reshape(shape)


def _rows_by_label(
    given: Mapping[Any, Row], variable: Variable, parents: Sequence[Variable]
) -> Floats:
    rows = np.zeros([*[parent.size for parent in parents], variable.size])
    filled = np.zeros(rows.shape[:-1], dtype=bool)
    for key, row in given.items():
        position = position_of(key, parents, f"The table of {variable.name!r}")
        place = describe_row(variable.name, parents, position)
        if filled[position]:
            raise ModelError(f"{place} is given twice.")
        rows[position], filled[position] = row_of(row, variable, place), True
    if not filled.all():
        missing = np.argwhere(~filled)
        others = f", and so are {len(missing) - 1} more" if len(missing) > 1 else ""
        raise ModelError(f"{describe_row(variable.name, parents, missing[0])} is missing{others}.")
    return rows


def _strength(given: object, shape: tuple[int, ...], name: str) -> Floats:
    place = f"The strength of {name!r}"
    strength = numbers(given, place)
    if strength.shape not in ((), shape):
        raise ModelError(f"{place} is one number or has shape {shape}, not {strength.shape}.")
    wrong = strength[~(np.isfinite(strength) & (strength > 0))]
    if wrong.size:
        raise ModelError(f"{place} must be positive and finite, not {wrong[0]}.")
    return np.broadcast_to(strength, shape)
