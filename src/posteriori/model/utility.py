"""What an outcome is worth."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np

from posteriori.arrays import Floats
from posteriori.model.gaussian import Gaussian
from posteriori.model.node import Annotations
from posteriori.variables import Variable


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
    _CONSTANT = "value"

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

    def with_parameters(
        self, discrete: Sequence[Variable], numeric: Sequence[str], form: Floats
    ) -> Self:
        """Only its mean counts, so a parent that is averaged out leaves no noise behind."""
        noiseless = np.column_stack([form[:, :-1], np.zeros(len(form))])
        return super().with_parameters(discrete, numeric, noiseless)

    def _cells(self) -> tuple[list[list[object]], str, str]:
        grid, align, note = super()._cells()
        return [line[:-1] for line in grid], align, note

    def __repr__(self) -> str:
        if self.parent_states is None:
            return f"Utility({self.values!r}, {list(self.discrete_parents)}, {self.slopes})"
        return super().__repr__()
