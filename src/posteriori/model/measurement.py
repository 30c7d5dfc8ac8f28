"""Numeric leaves: one conjugate model for each combination of the parents' states."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.errors import ModelError
from posteriori.model.frames import Frame, levels_of
from posteriori.model.node import (
    Annotations,
    Conditional,
    Cut,
    checked_annotations,
    checked_parents,
)
from posteriori.model.numeric import MeasuredVariable
from posteriori.model.rows import cells
from posteriori.model.tabular import Tabular
from posteriori.printing import html
from posteriori.printing.text import MOST_ROWS, columns, more
from posteriori.variables import Variable

if TYPE_CHECKING:
    from posteriori.forecasting.model import ConjugateModel

MOST_GROUPS = 4096
"""The most combinations of a Measurement's parents' states."""


class Measurement(Tabular):
    """A number that depends on its parents, and has no children.

    Parameters
    ----------
    model
        A conjugate model with a proper prior: one for all, or a batch with the parents' axes. In
        `net.nodes` it always has those axes, and `parent_states` labels them.
    parents
        The parents' names.
    pooled
        Marks the weak prior that `learn` takes from the data, and renews at each update.

    Raises
    ------
    ModelError
        If the model is not one of a single number, or has no proper prior.
    """

    model: "ConjugateModel[Any, Any]"
    pooled: bool
    is_leaf = True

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

    def variable(self, name: str) -> MeasuredVariable:
        return MeasuredVariable(name, self.model)

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "Measurement":
        name, model = variable.name, self.model
        shape = tuple([parent.size for parent in parents])
        if math.prod(shape) > MOST_GROUPS:
            raise ModelError(
                f"The parents of the measurement {name!r} have {math.prod(shape):,} combinations "
                f"of states, and the limit is {MOST_GROUPS:,}. Give it fewer parents."
            )
        if self.parent_states is not None:
            return self._rebound(name, parents)
        if model.group_labels:
            model = _by_label(model, parents, f"The model of {name!r}")
        if model.batch_shape not in ((), shape):
            raise ModelError(
                f"The model of {name!r} has groups of shape {model.batch_shape}, but needs one "
                f"group, or the shape {shape}: an axis for each parent."
            )
        parent_states = tuple([parent.states for parent in parents])
        return self.replace(model=model.broadcast_to(shape), parent_states=parent_states)

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        """Its density integrates to 1. A finding brings the likelihood of its value."""
        return [((*parents, own), np.ones((*self.group_shape, 1)))]

    def effects_of(self, parent: str) -> Floats:
        predictive = self.model.predictive()
        quantiles = [predictive.ppf(q) for q in (0.01, 0.25, 0.5, 0.75, 0.99)]
        return self._by_state_of(parent, np.stack(quantiles, axis=-1))

    def statistics(self, values: Any, groups: Ints, weights: Floats | None) -> Any:
        own_groups = groups if self.parents else None
        return self._before_data().update(values, weights=weights, groups=own_groups).summary

    def updated(self, statistics: Any) -> Self:
        from posteriori.model.pooled_priors import repooled

        with np.errstate(all="ignore"):  # an empty group has no best fit
            model = self.model.including(statistics)
        return self.replace(model=repooled(model) if self.pooled else model)

    def discounted(self, trust: Floats) -> "Measurement":
        """The node as if each observation in a group had had that much weight."""
        from posteriori.forecasting.observations import Grouping

        summary = self.model.summary
        alone = type(summary)(*[np.asarray(field)[None] for field in summary])
        with np.errstate(all="ignore"):  # an empty group has no best fit
            pooled = alone.pooled(Grouping(weights=trust[None]))
        return self.replace(model=self._before_data()).updated(pooled)

    def drawn(
        self, draws: int, cut: Cut, cases: list[list[Ints]], finding: Any, rng: Any
    ) -> Floats:
        """The density of the finding, relative to each draw's largest."""
        model, is_own = self.model, np.zeros((draws, *self.group_shape), bool)
        before, after = (m.draw_parameters(draws, rng) for m in (model, self._after(finding)))
        for *parents, _ in cases:
            is_own[np.arange(draws), *parents] = True
        parameters = {name: np.where(is_own, after[name], before[name]) for name in before}
        logs = model.likelihood(parameters).log_density(finding).reshape(draws, -1)
        relative: Floats = np.exp(logs - logs.max(axis=1, keepdims=True))
        return relative.reshape(is_own.shape)[:, *cut[:-1]]

    def row_variances(self, derivatives: Floats, finding: Any) -> tuple[Floats, Floats]:
        if finding is None:
            return self.model.count, np.zeros(self.group_shape)
        # The density's mean square is the predictive density of seeing the value twice.
        once, again = (
            model.predictive().log_density(finding) for model in (self.model, self._after(finding))
        )
        excess = np.expm1(again - np.where(once > -math.inf, once, 0))
        return self.model.count, derivatives.sum(axis=-1) ** 2 * excess.clip(0, 1e300)

    def _take(self, groups: Ints) -> Self:
        if self.parents:
            model = self.model[np.unravel_index(groups, self.group_shape)]
        else:
            model = self.model.broadcast_to(groups.shape)
        # A prior that is renewed from repeated groups would count their data twice.
        is_permuted = groups.size == math.prod(self.group_shape)
        return self.replace(model=model, pooled=self.pooled and is_permuted)

    def _averaged(self, axis: int, weights: Floats) -> Self:
        """A mixture is no conjugate model, so the groups share their data instead."""
        from posteriori.forecasting.saving import to_data

        parts = [self.model[(slice(None),) * axis + (at,)] for at in range(weights.shape[axis])]
        first, *others = map(to_data, parts)
        if any(other["arguments"] != first["arguments"] for other in others):
            raise ModelError(
                f"A measurement whose prior differs by {self.parents[axis]!r} has no average of "
                "the same kind. Give it a new model with with_node."
            )
        node = self.replace(model=parts[0])
        for part in parts[1:] if any(other != first for other in others) else ():
            node = node.updated(part.summary)
        return node

    def _after(self, value: Any) -> "ConjugateModel[Any, Any]":
        """The model after the value has joined every group in which it is possible."""
        possible = self.model.predictive().log_density(value) > -math.inf
        return self.model.update([value], weights=np.asarray(possible, float)[..., None])

    def _before_data(self) -> "ConjugateModel[Any, Any]":
        family: Callable[..., ConjugateModel[Any, Any]] = type(self.model)
        return family(**self.model.arguments).broadcast_to(self.model.batch_shape)

    def _cells(self) -> tuple[list[list[object]], str, str]:
        """The printed grid, its alignment, and a note on the rows that are left out."""
        shown = MeasuredVariable("", self.model).predictives[:MOST_ROWS]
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


def _by_label(
    model: "ConjugateModel[Any, Any]", parents: Sequence[Variable], place: str
) -> "ConjugateModel[Any, Any]":
    """A model that was built from a Series or a frame, with its groups in the parents' order."""
    shape = model.batch_shape
    index, *columns = map(levels_of, model.group_labels or ())
    numbers = 1 + np.arange(math.prod(shape)).reshape(shape[0], -1)
    groups = cells(Frame(index, columns[0] if columns else [], numbers.tolist()), parents, place)
    for missing in np.argwhere(groups == 0)[:1]:
        labels = [parent.states[at] for parent, at in zip(parents, missing, strict=True)]
        raise ModelError(f"{place} has no group for {labels}.")
    return model[np.unravel_index(groups.astype(int) - 1, shape)]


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
