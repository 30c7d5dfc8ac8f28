"""What an outcome is worth."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, Unpack

import numpy as np

from posteriori.arrays import Floats
from posteriori.model.gaussian import Gaussian
from posteriori.model.node import Annotations, Marginal
from posteriori.model.rows import read_only


class Utility(Gaussian):
    """A gain, or a loss if it is negative. The utilities of a network add up.

    It is a number that its parents fix exactly, and it has no children.

    Parameters
    ----------
    values
        An array with an axis for each parent, or a mapping or a frame by their labels.
    parents
        The names of the parents that have states.
    slopes
        What one unit of each numeric parent adds, by name: one number, or shaped as `values`.

    Raises
    ------
    ModelError
        From the network that takes it, if a number is not finite or does not fit the parents.
    """

    is_leaf = True

    def __init__(
        self,
        values: Any,
        parents: Iterable[str] = (),
        slopes: Mapping[str, Any] | None = None,
        **annotations: Unpack[Annotations],
    ) -> None:
        super().__init__(values, 0, slopes, parents, **annotations)

    @property
    def values(self) -> Floats:
        """In `net.nodes`, an array with an axis for each parent that has states."""
        return self.intercept

    def without_parent(self, parent: str, marginal: Marginal) -> Self:
        """Only its mean counts, so the parent leaves no noise behind."""
        averaged = super().without_parent(parent, marginal)
        return averaged.replace(sd=read_only(np.zeros_like(averaged.sd)))

    def _cells(self) -> tuple[list[list[object]], str, str]:
        grid, align, note = super()._cells()
        grid[0][len(self.discrete_parents)] = "value"
        return [line[:-1] for line in grid], align, note

    def __repr__(self) -> str:
        if self.parent_states is None:
            return f"Utility({self.values!r}, {list(self.discrete_parents)}, {self.slopes})"
        return super().__repr__()
