"""Nodes whose causes act independently, so that their size is linear in their parents."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Unpack

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.model.node import Annotations, Conditional, Node, snapshot
from posteriori.model.rows import Row, normalised, numbers, position_of, row_of
from posteriori.printing.html import Shaded, table
from posteriori.variables import Label, Variable, listing, spelling


class NoisyMax(Node):
    """The most severe of the effects that each cause, and a leak, produce on their own.

    `states` run from no effect to the most severe, or the other way if `descending`. `causes` is
    `{parent: {label: row}}`, where the row is the distribution of the effect of that state alone;
    a state that is not listed has no effect. `leak` is the distribution with no cause present.

    In `net.nodes`, `causes` lists every state of every parent, `effects` holds the same rows as
    one array of shape (parent's states, states) for each parent, and `leak_row` is the leak's.
    """

    leak: Any
    leak_row: Floats
    descending: bool
    effects: tuple[Floats, ...]
    _causes: dict[str, Any]

    def __init__(
        self,
        states: Iterable[Label],
        causes: Mapping[str, Mapping[Any, Row]],
        leak: Row | None = None,
        *,
        descending: bool = False,
        **annotations: Unpack[Annotations],
    ) -> None:
        if not isinstance(causes, Mapping):
            raise ModelError(f"Causes are a mapping from each parent's name, not {causes!r}.")
        super().__init__(states, causes.keys(), **annotations)
        kept = {parent: snapshot(cause) for parent, cause in causes.items()}
        vars(self).update(_causes=kept, leak=snapshot(leak), descending=bool(descending))

    @property
    def causes(self) -> Mapping[str, Any]:
        return MappingProxyType(copy.deepcopy(self._causes))

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "NoisyMax":
        no_effect = np.eye(variable.size)[-1 if self.descending else 0]
        effects, causes = [], {}
        for parent in parents:
            place = f"The cause {parent.name!r} of {variable.name!r}"
            rows = np.tile(no_effect, (parent.size, 1))
            for label, row in self._by_label(self._causes[parent.name], parent, place).items():
                position = position_of(label, [parent], place)
                rows[position] = self._row(row, variable, f"{place}, in state {label!r},")
            rows.flags.writeable = False
            effects.append(rows)
            causes[parent.name] = dict(zip(parent.states, map(self._plain, rows), strict=True))
        leak = no_effect if self.leak is None else self.leak
        leak = self._row(leak, variable, f"The leak of {variable.name!r}")
        return self._with(
            effects=tuple(effects), _causes=causes, leak=self._plain(leak), leak_row=leak
        )

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        """A chain of running maxima: each link takes in one more cause."""
        if not parents:
            return [((own,), self.leak_row)]
        levels = np.arange(len(self.states))
        worse = (np.minimum if self.descending else np.maximum).outer(levels, levels)
        outcome = np.eye(len(levels))[worse]  # axes: so far, this cause's effect, the result
        links = [effect @ outcome for effect in self.effects]  # so far, the cause, the result
        chain = [*[new_variable() for _ in parents[1:]], own]
        first = (parents[0], chain[0]), np.tensordot(self.leak_row, links[0], 1)
        scopes = zip(chain, parents[1:], chain[1:], strict=False)
        return [first, *zip(scopes, links[1:], strict=True)]

    def _by_label(self, cause: object, parent: Variable, place: str) -> Mapping[Any, Any]:
        if not isinstance(cause, Mapping):
            raise ModelError(f"{place} must be a mapping from its states, not {cause!r}.")
        return cause

    def _row(self, row: Any, variable: Variable, place: str) -> Floats:
        return normalised(row_of(row, variable, place), lambda _: place)

    def _plain(self, row: Floats) -> Any:
        return row.tolist()

    def _repr_html_(self) -> str | None:
        if "effects" not in vars(self):
            return None
        causes = [
            [parent, label, *map(Shaded, row)]
            for parent, rows in zip(self.parents, self.effects, strict=True)
            for label, row in zip(self._causes[parent], rows.tolist(), strict=True)
        ]
        leak = ["leak", "", *map(Shaded, self.leak_row.tolist())]
        heading = ["cause", "state", *self.states]
        return table([heading, *causes, leak], "<<" + ">" * len(self.states))

    def __repr__(self) -> str:
        order = ", descending=True" if self.descending else ""
        return f"NoisyMax({list(self.states)}, {self._causes}, leak={self.leak}{order})"


class NoisyOr(NoisyMax):
    """True when any cause, or the leak, produces the effect.

    `causes` is `{parent: {label: p}}`, the chance that this state alone produces the effect, leak
    aside. A bare `p` stands for the true state of a boolean or 0/1 parent.
    """

    def __init__(
        self,
        causes: Mapping[str, Mapping[Any, float] | float],
        leak: float = 0,
        **annotations: Unpack[Annotations],
    ) -> None:
        chances: Any = causes  # the methods below read them as rows
        super().__init__((False, True), chances, leak, **annotations)

    def _by_label(self, cause: object, parent: Variable, place: str) -> Mapping[Any, Any]:
        if isinstance(cause, Mapping):
            return cause
        spelt = {spelling(label): label for label in parent.states}
        if parent.size != 2 or spelt.keys() not in ({"false", "true"}, {"0", "1"}):
            raise ModelError(
                f"{place} has the states {listing(parent.states)}, so say which produces the "
                f"effect, as in {{{parent.states[0]!r}: {cause!r}}}."
            )
        return {spelt["true" if "true" in spelt else "1"]: cause}

    def _row(self, row: Any, variable: Variable, place: str) -> Floats:
        chance = numbers(row, place)
        if chance.ndim or not 0 <= chance <= 1:
            raise ModelError(f"{place} needs a probability from 0 to 1, not {row!r}.")
        return np.array([1 - chance, chance])

    def _plain(self, row: Floats) -> Any:
        return float(row[1])

    def __repr__(self) -> str:
        return f"NoisyOr({self._causes}, leak={self.leak})"
