"""What nodes with parameters for each joint state of their parents have in common."""

import math
import operator
from collections.abc import Sequence
from typing import Self

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.errors import ModelError
from posteriori.model.node import Marginal, Node
from posteriori.model.rows import position_of
from posteriori.variables import Label, Variable, listing


class Tabular(Node):
    """A node whose parameters have an axis for each parent, labelled by `parent_states`."""

    parent_states: tuple[tuple[Label, ...], ...] | None = None  # until it is bound

    def _take(self, groups: Ints) -> Self:
        """With the parameters of these groups, in an array whose axes are the new parents'."""
        raise NotImplementedError

    def _averaged(self, axis: int, weights: Floats) -> Self:
        """Without this axis, along which the weights of the groups sum to 1."""
        raise NotImplementedError

    @property
    def discrete_parents(self) -> tuple[str, ...]:
        """Those that have an axis. Any others come after them in `parents`."""
        return self.parents

    @property
    def group_shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.parent_states or ()))

    @property
    def group_count(self) -> int:
        return math.prod(self.group_shape)

    def with_parent(self, parent: Variable) -> Self:
        axes = len(self.discrete_parents)
        return self._take(self._groups()[..., None].repeat(parent.size, axis=-1)).replace(
            parents=(*self.parents[:axes], parent.name, *self.parents[axes:]),
            parent_states=(*(self.parent_states or ()), parent.states),
        )

    def without_parent(self, parent: str, marginal: Marginal) -> Self:
        axis, joint = self.parents.index(parent), marginal(self.discrete_parents)
        # Where the other parents' states are impossible, this parent's own marginal will do.
        others = tuple([other for other in range(joint.ndim) if other != axis])
        weights = np.where(joint.any(axis, keepdims=True), joint, joint.sum(others, keepdims=True))
        states = self.parent_states or ()
        return self._averaged(axis, weights / weights.sum(axis, keepdims=True)).replace(
            parents=tuple([name for name in self.parents if name != parent]),
            parent_states=tuple([states[other] for other in others]),
        )

    def with_parent_state(self, parent: Variable, like: int) -> Self:
        return self._along(self.parents.index(parent.name), parent, [*range(parent.size - 1), like])

    def _rebound(self, name: str, parents: Sequence[Variable]) -> Self:
        """A node from another network, whose parents may list their states differently."""
        node, before = self, self.parent_states or ()
        if all(map(operator.is_, before, [parent.states for parent in parents])):
            return self
        for axis, (parent, states) in enumerate(zip(parents, before, strict=True)):
            place = f"The table of {name!r}"
            positions = [position_of(label, [parent], place)[0] for label in states]
            if sorted(positions) != list(range(parent.size)):
                raise ModelError(
                    f"{place} has rows for {listing(states)} of {parent.name!r}, "
                    f"whose states are now {listing(parent.states)}."
                )
            node = node._along(axis, parent, np.argsort(positions).tolist())
        return node

    def _along(self, axis: int, parent: Variable, positions: list[int]) -> Self:
        """With the parameters at these old positions for the parent's new states."""
        states = list(self.parent_states or ())
        states[axis] = parent.states
        return self._take(self._groups().take(positions, axis)).replace(parent_states=tuple(states))

    def _groups(self) -> Ints:
        return np.arange(self.group_count).reshape(self.group_shape)

    def _by_state_of(self, parent: str, parameters: Floats) -> Floats:
        moved = np.moveaxis(parameters, self.parents.index(parent), 0)
        return moved.reshape(len(moved), -1)
