"""A node that holds one row of probabilities for each combination of its parents' states."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from posteriori.arrays import Floats, Ints, weighted_counts
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.model.frames import snapshot
from posteriori.model.node import (
    Annotations,
    Conditional,
    Cut,
    Node,
    ParameterBlock,
    checked_annotations,
)
from posteriori.model.rows import (
    Row,
    cells,
    describe_row,
    normalised,
    position_of,
    read_only,
    row_of,
    table_shape,
)
from posteriori.model.tabular import Tabular
from posteriori.printing.html import conditional_html
from posteriori.printing.text import conditional_text
from posteriori.variables import Label, Variable, listing

_ROUNDING = 1e-12
_STRIDE = 277  # a prime, so that a few draws come from all over the completions, and many use all


class Table(Tabular):
    """P(variable given parents), written out.

    Parameters
    ----------
    states
        The labels, in order, or `Bins`.
    rows
        A mapping from parent labels (a tuple for several) to a row, an array with the parents'
        axes first, or a Series, frame or crosstab, which is read by its labels.
    parents
        The parents' names.
    strength
        How many observations each row is worth: one number, or one for each row. Without it the
        rows are certain.

    Attributes
    ----------
    rows, strength, parent_states
        In `net.nodes`, read-only arrays of shapes `(*parent sizes, states)` and `(*parent sizes)`,
        and the labels of those axes. A network raises `ModelError` for rows that break a rule.
    prior
        Once it has learnt, the Dirichlet parameters from before any data. `seen` is the rest.
    completions
        After many gaps, its `counts` under each of some ways of filling them, along a first axis.
        The tables of a network list the same ways, which is how their draws are correlated.
    """

    rows: Floats
    strength: Floats | None
    prior: Floats | None = None
    completions: Floats | None = None

    def __init__(
        self,
        states: Iterable[Label],
        rows: ArrayLike | Mapping[Any, Row],
        parents: Iterable[str] = (),
        strength: ArrayLike | Mapping[Any, float] | None = None,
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
        table, names, states = object.__new__(cls), [], []
        for parent in parents:
            names.append(parent.name)
            states.append(parent.states)
        vars(table).update(
            checked_annotations(annotations) if annotations else {},
            states=variable.states,
            parents=tuple(names),
            rows=rows,
            strength=None,
            parent_states=tuple(states),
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

    @property
    def seen(self) -> Floats:
        """The part of `counts` that came from data. After gaps, it is an effective count."""
        return np.zeros(self.rows.shape) if self.prior is None else self.counts - self.prior

    def counts_for_gaps(self, filled: Floats | None = None) -> Floats:
        """The Dirichlets to fill gaps under, given the counts of an earlier filling, if any."""
        return self.counts

    def after_gaps(self, counts: Floats, filled: Floats) -> Self:
        """The table that `counts_for_gaps` led to: `counts`, from rows that were `filled` in."""
        return self.with_counts(counts)

    def with_counts(self, counts: Floats) -> Self:
        """With other Dirichlet parameters, which data have led to."""
        prior = read_only(self.counts) if self.prior is None and self.is_uncertain else self.prior
        strength = read_only(counts.sum(axis=-1))
        rows = read_only(counts / strength[..., None])
        return self.replace(rows=rows, strength=strength, prior=prior, completions=None)

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "Table":
        name = variable.name
        if self.parent_states is not None:
            return self._rebound(name, parents)
        shape = table_shape(name, [*parents, variable])
        given: object = self.rows
        if not isinstance(given, dict):
            rows = _shaped(
                cells(given, [*parents, variable], f"The table of {name!r}"), shape, name
            )
        elif parents or () in given:
            rows = _rows_by_label(given, variable, parents)
        else:
            rows = row_of(given, variable, describe_row(name, (), ()))
        return self.replace(
            rows=normalised(rows, lambda position: describe_row(name, parents, position)),
            strength=None if self.strength is None else _strength(self.strength, parents, name),
            parent_states=tuple([parent.states for parent in parents]),
        )

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        return [((*parents, own), self.rows)]

    def parameter_blocks(self) -> list[ParameterBlock]:
        own = np.flatnonzero(self.rows)
        return [ParameterBlock("table", self.parents, self.rows, 0, own, own, np.ones(len(own)))]

    def effects_of(self, parent: str) -> Floats:
        return self._by_state_of(parent, self.rows)

    def is_copy_of(self, other: Node) -> bool:
        return (
            isinstance(other, Table)
            and (self.states, self.parent_states) == (other.states, other.parent_states)
            and np.array_equal(self.rows, other.rows)
            and np.array_equal(np.asarray(self.strength), np.asarray(other.strength))
        )

    def with_strength(self, strength: float) -> Self:
        if self.is_uncertain:
            return self
        return self.replace(strength=np.broadcast_to(_strength(strength, (), ""), self.group_shape))

    def statistics(self, values: Any, groups: Ints, weights: Floats | None) -> Floats:
        """The count of each entry."""
        entries = groups * len(self.states)
        entries += values
        return weighted_counts(entries, weights, self.rows.size).reshape(self.rows.shape)

    def impossible_cell(self, statistics: Floats) -> list[int] | None:
        return next(iter(np.argwhere((statistics > 0) & (self.rows == 0)).tolist()), None)

    def updated(self, statistics: Floats) -> Self:
        learns = self.is_uncertain and statistics.any()
        return self.with_counts(self.counts + statistics) if learns else self

    def drawn(
        self, draws: int, cut: Cut, cases: list[list[Ints]], finding: Any, rng: Any
    ) -> Floats:
        from posteriori.distributions.dirichlet import Dirichlet

        counts = self._drawn_counts(draws, cut[:-1], rng)
        for *parents, own in cases:
            free = [states for states, at in zip(parents, cut, strict=False) if at == slice(None)]
            counts[np.arange(draws), *free, own] += 1
        return np.asarray(Dirichlet.unchecked(counts).rvs(rng=rng)[..., cut[-1]])

    def _drawn_counts(self, draws: int, cut: Cut, rng: Any) -> Floats:
        """The Dirichlet parameters of each draw, at these states of the parents."""
        if self.completions is None:
            return np.repeat(self.counts[cut][None], draws, axis=0)
        return self.completions[:, *cut].take(np.arange(draws) * _STRIDE, axis=0, mode="wrap")

    def from_draw(self, first: int) -> Self:
        """The table whose `drawn` goes on after so many draws."""
        if self.completions is None:
            return self
        return self.replace(completions=np.roll(self.completions, -first * _STRIDE, axis=0))

    def row_variances(self, derivatives: Floats, finding: Any) -> tuple[Floats, Floats]:
        assert self.strength is not None
        linear = derivatives / np.where(self.rows, self.rows, 1)
        spread = linear - derivatives.sum(axis=-1, keepdims=True)
        spread[abs(spread) <= _ROUNDING * abs(linear)] = 0
        return self.strength, (self.rows * spread**2).sum(axis=-1) / (self.strength + 1)

    def with_state(self, name: str, label: Label) -> Self:
        if isinstance(self.states, Bins):
            raise ModelError(f"The states of {name!r} are bins. Use with_node to give it others.")

        def widened(array: Floats) -> Floats:
            return read_only(np.insert(array, len(self.states), 0, axis=-1))

        prior = None if self.prior is None else widened(self.prior)
        return self.replace(
            states=(*self.states, label), rows=widened(self.rows), prior=prior, completions=None
        )

    def with_row(self, variable: Variable, given: Mapping[str, Any], row: Any) -> Self:
        if given.keys() != set(self.parents):
            raise ModelError(
                f"A row of {variable.name!r} is named by a state of each of its parents "
                f"({listing(self.parents) or 'it has none'}), not by {dict(given)}."
            )
        parents = list(map(Variable, self.parents, self.parent_states or ()))
        at = tuple([parent.index(given[parent.name]) for parent in parents])
        place, rows = describe_row(variable.name, parents, at), self.rows.copy()
        rows[at] = normalised(row_of(snapshot(row), variable, place), lambda _: place)
        changed = self.replace(rows=read_only(rows), completions=None)
        if self.prior is None:
            return changed
        prior = self.prior.copy()
        prior[at] = changed.counts[at]  # the new row owes nothing to the data
        return changed.replace(prior=read_only(prior))

    def _take(self, groups: Ints) -> Self:
        def taken(array: Floats | None, *own_axis: int) -> Floats | None:
            return None if array is None else read_only(array.reshape(-1, *own_axis)[groups])

        width = len(self.states)
        # Rows that are repeated must not claim the same data twice.
        prior = taken(self.prior, width) if groups.size * width == self.rows.size else None
        ways = self.completions
        if ways is not None:
            ways = read_only(ways.reshape(len(ways), -1, width)[:, groups])
        return self.replace(
            rows=taken(self.rows, width),
            strength=taken(self.strength),
            prior=prior,
            completions=ways,
        )

    def _averaged(self, axis: int, weights: Floats) -> Self:
        rows = read_only((self.rows * weights[..., None]).sum(axis))
        strength = None if self.strength is None else read_only((self.strength * weights).sum(axis))
        return self.replace(rows=rows, strength=strength, prior=None, completions=None)

    def table_html(self, titles: Sequence[str], most_cells: int) -> str:
        heads, most = [f"P({state})" for state in self.states], 1 + most_cells // len(self.states)
        parent_states = self.parent_states or ()
        return conditional_html(titles, parent_states, heads, self.rows, self.strength, most)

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


def _shaped(rows: Floats, shape: tuple[int, ...], name: str) -> Floats:
    """The rows with one axis for each parent. A plain list of rows varies the last parent first."""
    listed = rows.ndim == 2 and rows.shape[1] == shape[-1] and rows.size == math.prod(shape)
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


def _strength(given: object, parents: Sequence[Variable], name: str) -> Floats:
    place = f"The strength of {name!r}" if name else "The strength"
    strength, shape = cells(given, parents, place), tuple([parent.size for parent in parents])
    if strength.shape not in ((), shape):
        raise ModelError(f"{place} is one number or has shape {shape}, not {strength.shape}.")
    wrong = strength[~(np.isfinite(strength) & (strength > 0))]
    if wrong.size:
        raise ModelError(f"{place} must be positive and finite, not {wrong[0]}.")
    return np.broadcast_to(strength, shape)
