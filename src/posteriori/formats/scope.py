"""One table of a model file: the variables that it covers, and how its numbers are read."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.model.rows import table_shape
from posteriori.variables import Variable

Kind = Literal["chance", "decision", "utility", "gaussian"]


class Scope(NamedTuple):
    """The variables of a table as the file spells them.

    `shape` has an axis for each discrete parent, and then one for the child's states, for a
    utility's one value, or for a Gaussian's intercept, slopes and sd.
    """

    child: Variable
    parents: list[Variable]
    shape: tuple[int, ...]
    kind: Kind = "chance"

    @classmethod
    def of(cls, members: list[Variable], kind: Kind, *, noisy: bool) -> "Scope":
        """From the parents and then the child, if a table of that size is allowed."""
        parents, child = members[:-1], members[-1]
        if kind == "decision":
            return cls(child, parents, (), kind)
        if noisy:
            return cls(child, parents, tuple([member.size for member in members]))
        if kind == "chance":
            return cls(child, parents, table_shape(child.name, members))
        groups = table_shape(child.name, [parent for parent in parents if parent.states])
        width = 1 if kind == "utility" else len(parents) - len(groups) + 2
        return cls(child, parents, (*groups, width), kind)

    def shaped(
        self, cells: Floats, *, child_slowest: bool = False, backwards: bool = False
    ) -> Floats:
        """The table from a flat list. The last parent varies fastest, unless `backwards`."""
        self.check_count(cells.size, math.prod(self.shape), "numbers")
        size = self.shape[-1]
        rows = cells.reshape(size, -1).T if child_slowest else cells.reshape(-1, size)
        return rows.reshape(self.shape, order="F" if backwards else "C")

    def uniform(self) -> Floats:
        return np.full(self.shape, 1 / self.child.size)

    def deterministic(self, results: Sequence[int]) -> Floats:
        """The table in which each row gives probability 1 to the state at one position."""
        self.check_count(len(results), math.prod(self.shape[:-1]), "results")
        rows = np.zeros((len(results), self.child.size))
        rows[np.arange(len(results)), results] = 1
        return rows.reshape(self.shape)

    def check_count(self, found: int, needed: int, what: str) -> None:
        if found != needed:
            raise ModelError(
                f"The table of {self.child.name!r} needs {needed:,} {what}, but has {found:,}."
            )


class Definition(NamedTuple):
    """A table that is read, by `fill`, once the states in its scope are known.

    Without `fill`, the file gives only the parents, and the table is uniform, or a utility 0.
    If `noisy`, `fill` gives a row for each state of each parent and then the leak's, and the last
    state means no effect. `strength` has one number for each row.
    """

    line: int
    parents: Sequence[str]
    fill: Callable[[Scope], Floats] | None = None
    strength: Floats | None = None
    noisy: bool = False
