"""What an outcome is worth."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from posteriori.arrays import Floats, Ints
from posteriori.errors import ModelError
from posteriori.model.frames import snapshot
from posteriori.model.node import Annotations, Conditional, checked_annotations, checked_parents
from posteriori.model.rows import cells, read_only, table_shape
from posteriori.model.tabular import Tabular
from posteriori.variables import Variable


class Utility(Tabular):
    """A gain, or a loss if it is negative. The utilities of a network add up.

    Parameters
    ----------
    values
        An array with an axis for each parent, or a mapping from their labels, which may omit zeros.
    parents
        The parents' names.
    """

    values: Floats

    def __init__(
        self,
        values: ArrayLike | Mapping[Any, float],
        parents: Iterable[str] = (),
        **annotations: Unpack[Annotations],
    ) -> None:
        vars(self).update(
            checked_annotations(annotations),
            states=(),
            parents=checked_parents(parents),
            values=snapshot(values),
        )

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> Self:
        if self.parent_states is not None:
            return self._rebound(variable.name, parents)
        place, shape = f"The utility {variable.name!r}", table_shape(variable.name, parents)
        values = cells(self.values, parents, place)
        if values.shape != shape or not np.isfinite(values).all():
            raise ModelError(f"{place} needs finite numbers of shape {shape}, not {values}.")
        return self.replace(
            values=read_only(values), parent_states=tuple([p.states for p in parents])
        )

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        return [((*parents, own), np.ones((*self.group_shape, 1)))]

    def _take(self, groups: Ints) -> Self:
        return self.replace(values=read_only(self.values.ravel()[groups]))

    def _averaged(self, axis: int, weights: Floats) -> Self:
        return self.replace(values=read_only((self.values * weights).sum(axis)))
