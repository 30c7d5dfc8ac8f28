"""A node whose table is computed by a function."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from posteriori.errors import ModelError
from posteriori.model.frames import Frame, snapshot
from posteriori.model.node import Annotations, Node
from posteriori.model.rows import describe_row, row_of, table_shape
from posteriori.model.tables import Table
from posteriori.variables import Label, Variable


class Function(Node):
    """A variable computed from its parents.

    Parameters
    ----------
    states, parents
        As for a `Table`, which a network turns it into.
    f
        `f(*parent_labels)` returns a label, or a mapping from labels to probabilities. It is not
        kept. If it fails, the network raises a `ModelError` that names the row.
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
                result = snapshot(self.f(*labels))
                if isinstance(result, Mapping | Frame):
                    rows[position] = row_of(result, variable, "its result")
                else:
                    rows[position][variable.index(result)] = 1
            except Exception as error:
                place = describe_row(variable.name, parents, position)
                raise ModelError(f"{place} cannot be computed: {error}") from error
        return Table(self.states, rows, self.parents, **self.annotations).bound(variable, parents)
