"""Numeric leaves: one conjugate model for each combination of the parents' states."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, NoReturn, Unpack

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Floats
from posteriori.errors import DataError, ModelError
from posteriori.model.node import (
    Annotations,
    Conditional,
    Node,
    checked_annotations,
    checked_parents,
)
from posteriori.model.rows import reordering
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, columns, more
from posteriori.variables import Label, Variable

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate
    from posteriori.forecasting.model import ConjugateModel

MOST_GROUPS = 4096
"""The most combinations of a Measurement's parents' states. Its table has their square."""


class Measured(Variable):
    """A variable whose value is a number.

    It has no states of its own. The engine sees its groups: the joint states of its parents.
    """

    def __init__(self, name: str, model: "ConjugateModel[Any, Any]") -> None:
        super().__init__(name, ())
        self.model = model

    @property
    def size(self) -> int:
        return math.prod(self.model.batch_shape)

    @cached_property
    def predictives(self) -> "Univariate":
        """The predictive of each group, along one axis."""
        each: Univariate = self.model.predictive().rearranged(self.model.batch_shape, np.ravel)
        return each

    def log_weights(self, finding: object) -> Floats:
        """The log predictive density of a number in each group."""
        if not isinstance(finding, Real) or not math.isfinite(finding):
            self.index(finding)
        logs: Floats = self.predictives.log_density(float(finding))
        if not (logs < math.inf).all():
            raise DataError(
                f"{self.name!r} has an infinite density at {finding!r}, so that value cannot be "
                "weighed. Give it with more digits."
            )
        return logs

    def index(self, value: object) -> NoReturn:
        raise DataError(
            f"{self.name!r} is a measurement: it takes a finite number and has no states, so "
            f"{value!r} does not fit."
        )


class Measurement(Node):
    """A number that depends on its parents, and has no children.

    `model` is a conjugate model with a proper prior: one for all, or a batch with the parents'
    axes. In `net.nodes` it always has those axes, and `parent_states` labels them.

    `pooled` marks the weak prior that `learn` takes from the data, and renews at each update.
    """

    model: "ConjugateModel[Any, Any]"
    pooled: bool
    parent_states: tuple[tuple[Label, ...], ...] | None = None

    def __init__(
        self,
        model: "ConjugateModel[Any, Any]",
        parents: Iterable[str] = (),
        *,
        pooled: bool = False,
        **annotations: Unpack[Annotations],
    ) -> None:
        vars(self).update(
            checked_annotations(annotations),
            states=(),
            parents=checked_parents(parents),
            model=_checked_model(model, pooled),
            pooled=bool(pooled),
        )

    @property
    def is_uncertain(self) -> bool:
        return True

    def variable(self, name: str) -> Measured:
        return Measured(name, self.model)

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "Measurement":
        name, model = variable.name, self.model
        shape = tuple([parent.size for parent in parents])
        if math.prod(shape) > MOST_GROUPS:
            raise ModelError(
                f"The parents of the measurement {name!r} have {math.prod(shape):,} combinations "
                f"of states, and the limit is {MOST_GROUPS:,}. Give it fewer parents."
            )
        if self.parent_states:
            orders = map(reordering, itertools.repeat(name), parents, self.parent_states)
            model = model[np.ix_(*orders)]
        if model.batch_shape not in ((), shape):
            raise ModelError(
                f"The model of {name!r} has groups of shape {model.batch_shape}, but needs one "
                f"group, or the shape {shape}: an axis for each parent."
            )
        parent_states = tuple([parent.states for parent in parents])
        return self._with(model=model.broadcast_to(shape), parent_states=parent_states)

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        shape = self.model.batch_shape
        return [((*parents, own), np.eye(math.prod(shape)).reshape(*shape, -1))]

    def summary_of(self, values: Floats, groups: NDArray[np.int64], weights: Floats) -> Any:
        """The sufficient statistics of values, given the flat number of each one's group."""
        blank = self._before_data()
        return blank.update(
            values, weights=weights, groups=groups if self.parents else None
        ).summary

    def having_seen(self, summary: Any) -> "Measurement":
        """The node after the data that these sufficient statistics stand for too."""
        from posteriori.model.pooled_priors import repooled

        with np.errstate(all="ignore"):  # an empty group has no best fit
            model = self.model.including(summary)
        return self._with(model=repooled(model) if self.pooled else model)

    def discounted(self, trust: Floats) -> "Measurement":
        """The node as if each observation in a group had had that much weight."""
        from posteriori.forecasting.observations import Pool

        summary = self.model.summary
        alone = type(summary)(*[np.asarray(field)[None] for field in summary])
        with np.errstate(all="ignore"):  # an empty group has no best fit
            pooled = alone.pooled(Pool(weights=trust[None]))
        return self._with(model=self._before_data()).having_seen(pooled)

    def after(self, value: Any) -> "ConjugateModel[Any, Any]":
        """The model after the value has joined every group in which it is possible."""
        possible = self.model.predictive().log_density(value) > -math.inf
        return self.model.update([value], weights=np.asarray(possible, float)[..., None])

    def _before_data(self) -> "ConjugateModel[Any, Any]":
        family: Callable[..., ConjugateModel[Any, Any]] = type(self.model)
        return family(**self.model.arguments).broadcast_to(self.model.batch_shape)

    def _cells(self) -> tuple[list[list[object]], str, str]:
        """The printed grid, its alignment, and a note on the rows that are left out."""
        shown = Measured("", self.model).predictives[:MOST_ROWS]
        figures = np.ravel(self.model.count), shown.median(), *shown.interval(0.95)
        groups = zip(itertools.product(*self.parent_states or ()), *figures, strict=False)
        lines: list[list[object]] = [
            [*labels, *[f"{x:.4g}" for x in numbers]] for labels, *numbers in groups
        ]
        heading: list[object] = [*self.parents, "cases", "median", "2.5%", "97.5%"]
        return [heading, *lines], "<" * len(self.parents) + ">>>>", more(len(figures[0]), "rows")

    def _repr_html_(self) -> str | None:
        if self.parent_states is None:
            return None
        grid, align, note = self._cells()
        return html.table(grid, align, caption=type(self.model).__name__, note=note)

    def __repr__(self) -> str:
        if self.parent_states is None:
            return f"Measurement({self.model!r}, parents={list(self.parents)})"
        grid, align, note = self._cells()
        return f"{type(self.model).__name__}\n{columns(grid, align)}{note}"


def _checked_model(model: object, pooled: bool) -> "ConjugateModel[Any, Any]":
    from posteriori.distributions.univariate import Univariate
    from posteriori.forecasting.model import ConjugateModel
    from posteriori.model.pooled_priors import FAMILIES

    if isinstance(model, ConjugateModel) and not model.has_proper_prior:
        raise ModelError(
            f"A Measurement needs a proper prior, so that a group without data can be weighed, "
            f"but {model!r} has none. Give one, as {type(model).__name__}.from_mean does."
        )
    if not (
        isinstance(model, ConjugateModel)
        and not model.value_ndim
        and isinstance(model.predictive(), Univariate)
    ):
        raise ModelError(
            "A Measurement needs a conjugate model of one number, such as "
            f"po.NormalModel.from_mean(20, 1, sd=5), not {model!r}."
        )
    if pooled and type(model) not in FAMILIES.values():
        raise ModelError(f"A {type(model).__name__} has no pooled prior. Leave `pooled` out.")
    return model
