"""A normal number whose parameters are given."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.errors import ModelError
from posteriori.model.frames import Frame, snapshot
from posteriori.model.linear import LinearForm, LinearNode
from posteriori.model.node import Annotations, checked_annotations, checked_parents
from posteriori.model.rows import cells, read_only, table_shape
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, columns, more
from posteriori.variables import Variable

_LARGEST = 1e150  # of a parameter, and of one over an sd, so that squares stay finite


class Gaussian(LinearNode):
    """A number that is normal about `intercept` plus the sum of each slope times its parent.

    Each parameter is one number, an array with an axis for each of `parents`, or a mapping or a
    frame by their labels. In `net.nodes` each is an array, whose axes `parent_states` labels.

    Parameters
    ----------
    intercept
        The mean where every numeric parent is 0.
    sd
        The standard deviation given the parents. With 0, they fix the number exactly.
    slopes
        The coefficient of each numeric parent, by name.
    parents
        The names of the parents that have states. The attribute adds the numeric ones to them.

    Raises
    ------
    ModelError
        From the network that takes it, if a parameter is not finite or does not fit the parents,
        or if an sd is negative.
    """

    intercept: Floats
    sd: Floats
    _slopes: tuple[Floats, ...]

    def __init__(
        self,
        intercept: Any,
        sd: Any,
        slopes: Mapping[str, Any] | None = None,
        parents: Iterable[str] = (),
        **annotations: Unpack[Annotations],
    ) -> None:
        if slopes is not None and not hasattr(slopes, "items"):
            raise ModelError(f"Slopes map names to numbers, as in {{'age': 0.5}}, not {slopes!r}.")
        by_name = {} if slopes is None else dict(slopes.items())
        numeric = checked_parents(by_name)
        vars(self).update(
            checked_annotations(annotations),
            states=(),
            parents=checked_parents([*checked_parents(parents), *numeric], "Parents and slopes"),
            numeric_parents=numeric,
            intercept=snapshot(intercept),
            sd=snapshot(sd),
            _slopes=tuple(map(snapshot, by_name.values())),
        )

    @property
    def slopes(self) -> dict[str, Floats]:
        """The coefficient of each numeric parent."""
        return dict(zip(self.numeric_parents, self._slopes, strict=True))

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "Gaussian":
        name = variable.name
        discrete = self._discrete_among(name, parents)
        if self.parent_states is not None:
            return self._rebound(name, discrete)
        shape = table_shape(name, discrete)
        places = [
            self._CONSTANT,
            *[f"slope on {parent!r}" for parent in self.numeric_parents],
            "sd",
        ]
        form = np.empty((*shape, len(places)))
        for at, given in enumerate([self.intercept, *self._slopes, self.sd]):
            form[..., at] = _by_group(given, discrete, f"The {places[at]} of {name!r}")
        for *_, at in np.argwhere(~(abs(form) < _LARGEST))[:1]:
            worst = form[..., at].flat[abs(form[..., at]).argmax()]
            raise ModelError(
                f"The {places[at]} of {name!r} must be finite and below 1e150, not {worst}."
            )
        sds = form[..., -1:]
        for sd in sds[(sds != 0) & (sds < 1 / _LARGEST)][:1]:
            raise ModelError(
                f"The sd of {name!r} must be 0, or positive and above 1e-150, not {sd}."
            )
        return self._with_form(form).replace(parent_states=tuple([p.states for p in discrete]))

    def linear_form(self) -> LinearForm:
        form = self._form().reshape(self.sd.size, -1)
        return form[:, 0], form[:, 1:-1], form[:, -1]

    def with_parent(self, parent: Variable) -> Self:
        if parent.states:
            return super().with_parent(parent)
        return self._with_form(np.insert(self._form(), -1, 0, axis=-1)).replace(
            parents=(*self.parents, parent.name),
            numeric_parents=(*self.numeric_parents, parent.name),
        )

    def with_parameters(
        self, discrete: Sequence[Variable], numeric: Sequence[str], form: Floats
    ) -> Self:
        """With other parents, and a row for each group: its intercept, its slopes and its sd."""
        return self._with_form(form.reshape(*[v.size for v in discrete], -1)).replace(
            parents=(*[variable.name for variable in discrete], *numeric),
            numeric_parents=tuple(numeric),
            parent_states=tuple([variable.states for variable in discrete]),
        )

    def _take(self, groups: Ints) -> Self:
        return self._with_form(self._form().reshape(self.sd.size, -1)[groups])

    def _form(self) -> Floats:
        """The intercept, the slopes and the sd, along a last axis."""
        form = np.array([self.intercept, *self._slopes, self.sd])
        return form.transpose(*range(1, form.ndim), 0)

    def _with_form(self, form: Floats) -> Self:
        intercept, *slopes, sd = [read_only(form[..., at]) for at in range(form.shape[-1])]
        return self.replace(intercept=intercept, _slopes=tuple(slopes), sd=sd)

    def _cells(self) -> tuple[list[list[object]], str, str]:
        """The printed grid, its alignment, and a note on the rows that are left out."""
        figures = np.column_stack(self.linear_form())[:MOST_ROWS].tolist()
        groups = zip(itertools.product(*self.parent_states or ()), figures, strict=False)
        lines: list[list[object]] = [[*key, *[f"{x:.6g}" for x in row]] for key, row in groups]
        slopes = [f"× {name}" for name in self.numeric_parents]
        heading: list[object] = [*self.discrete_parents, self._CONSTANT, *slopes, "sd"]
        align = ("<" * len(self.discrete_parents)).ljust(len(heading), ">")
        return [heading, *lines], align, more(self.sd.size, "rows")

    def _repr_html_(self) -> str | None:
        if self.parent_states is None:
            return None
        grid, align, note = self._cells()
        return html.table(grid, align, caption=type(self).__name__, note=note)

    def __repr__(self) -> str:
        if self.parent_states is None:
            parents = list(self.discrete_parents)
            return f"Gaussian({self.intercept!r}, {self.sd!r}, {self.slopes}, parents={parents})"
        grid, align, note = self._cells()
        return f"{type(self).__name__}\n{columns(grid, align)}{note}"


def _by_group(given: Any, parents: Sequence[Variable], place: str) -> Floats:
    """One parameter, for all groups or for each. No label may be left out."""
    array, shape = cells(given, parents, place), tuple([parent.size for parent in parents])
    if array.shape not in ((), shape):
        raise ModelError(
            f"{place} has the shape {array.shape}, but needs one number, or the shape {shape}: "
            "an axis for each of `parents`."
        )
    if isinstance(given, Mapping | Frame):
        listed = len(list(given.cells(parents, place)) if isinstance(given, Frame) else given)
        if listed < math.prod(shape):
            raise ModelError(
                f"{place} gives {listed} of the {math.prod(shape)} numbers that the states of "
                f"{[parent.name for parent in parents]} need."
            )
    return array
