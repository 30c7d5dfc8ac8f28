"""Numbers that are linear in their numeric parents, with one equation for each group."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from posteriori.arrays import Flags, Floats, Ints
from posteriori.errors import ModelError
from posteriori.model.node import Conditional
from posteriori.model.numeric import NumericVariable
from posteriori.model.tabular import Tabular
from posteriori.variables import Variable

if TYPE_CHECKING:
    from numpy.random import Generator

LinearForm = tuple[Floats, Floats, Floats]
"""The intercept and sd of each group, around the slopes, which have a last axis of parents."""


class MonotoneScale(Protocol):
    """A rising map from the user's number x to the z on which a node is linear. NaN stays NaN."""

    def forward(self, x: Floats, /) -> Floats: ...

    def inverse(self, z: Floats, /) -> Floats: ...

    def log_slope(self, x: Floats, /) -> Floats: ...


class LinearNode(Tabular):
    """Normal about an intercept plus slopes times its numeric parents, all on their own scales.

    Attributes
    ----------
    discrete_parents, numeric_parents
        `parents` lists both, the discrete ones first. A group is a joint state of those.
    scale
        None where z is the number itself.
    """

    numeric_parents: tuple[str, ...]
    scale: MonotoneScale | None = None
    takes_numbers = True
    _CONSTANT = "intercept"  # what messages call it

    @property
    def discrete_parents(self) -> tuple[str, ...]:
        return self.parents[: len(self.parents) - len(self.numeric_parents)]

    def variable(self, name: str) -> NumericVariable:
        return NumericVariable(name)

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        """Its density integrates to 1. Which states its findings weigh depends on the others."""
        return [((own,), np.ones(1))]

    @abstractmethod
    def linear_form(self) -> LinearForm:
        """Shapes (groups,), (groups, parents) and (groups,). An approximation if uncertain."""

    def effects_of(self, parent: str) -> Floats:
        """A numeric parent has two rows here: no slope, and the slopes that it has."""
        form = np.column_stack(self.linear_form())
        if parent in self.numeric_parents:
            return np.outer([0, 1], form[:, 1 + self.numeric_parents.index(parent)])
        return self._by_state_of(parent, form.reshape(*self.group_shape, -1))

    def renamed(self, names: Mapping[str, str]) -> Self:
        numeric = tuple([names.get(name, name) for name in self.numeric_parents])
        return super().renamed(names).replace(numeric_parents=numeric)

    def _discrete_among(self, name: str, parents: Sequence[Variable]) -> Sequence[Variable]:
        """The discrete parents, once each parent is known to be of the kind that it is used as."""
        for parent in parents:
            if parent.states and parent.name in self.numeric_parents:
                raise ModelError(
                    f"{name!r} has a slope on {parent.name!r}, which has states. List it in "
                    f"`parents`, and give one {self._CONSTANT} for each state."
                )
            if not parent.states and parent.name not in self.numeric_parents:
                raise ModelError(
                    f"{name!r} lists {parent.name!r} in `parents`, but it is a number. Give it a "
                    f"coefficient instead, as in slopes={{{parent.name!r}: 1}}."
                )
        return parents[: len(self.discrete_parents)]

    # What an uncertain node adds. Numbers are on the z scale, and parents lie along a first axis.

    def log_density(self, z: Floats, parents_z: Floats, groups: Ints) -> Floats:
        """The log predictive density of each row."""
        raise NotImplementedError

    def student(self, parents_z: Floats, groups: Ints) -> tuple[Floats, Floats, Floats]:
        """The location, scale and degrees of freedom of each row's predictive."""
        intercept, slopes, sd = self.linear_form()
        location = intercept[groups] + np.einsum("rp,pr->r", slopes[groups], parents_z)
        return location, sd[groups], np.full(len(groups), math.inf)

    def drawn_forms(self, draws: int, rng: "Generator") -> LinearForm:
        """Draws of its parameters, along a first axis."""
        intercept, slopes, sd = (np.broadcast_to(a, (draws, *a.shape)) for a in self.linear_form())
        return intercept, slopes, sd

    def far_outside(self, x: Floats) -> Flags:
        """Whether each of the user's numbers lies far outside what the node has seen."""
        return np.zeros(np.shape(x), bool)

    def log_outlier_density(self, z: Floats) -> Floats:
        """The log density of numbers that are far outside, whatever the parents are."""
        raise NotImplementedError
