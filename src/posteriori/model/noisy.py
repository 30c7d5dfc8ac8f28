"""Nodes whose causes act independently, so that their size is linear in their parents."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self, Unpack

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.model.frames import Frame, snapshot
from posteriori.model.node import Annotations, Conditional, Marginal, Node, ParameterBlock
from posteriori.model.rows import (
    MOST_CELLS,
    Row,
    normalised,
    numbers,
    position_of,
    read_only,
    row_of,
)
from posteriori.printing.html import Shaded, table
from posteriori.variables import Label, Variable, listing, spelling

_PRESENT_FIRST = {
    ("true", "false"),
    ("yes", "no"),
    ("1", "0"),
    ("present", "absent"),
    ("y", "n"),
    ("t", "f"),
    ("はい", "いいえ"),
    ("あり", "なし"),
}


class NoisyMax(Node):
    """The most severe of the effects that each cause, and a leak, produce on their own.

    Parameters
    ----------
    states
        From no effect to the most severe, or the other way if `descending`.
    causes
        `{parent: {label: row}}`, where the row is the distribution of the effect of that state
        alone. A state that is not listed has no effect.
    leak
        The distribution with no cause present.

    Attributes
    ----------
    causes, effects, leak_row
        In `net.nodes`, `causes` lists every state of every parent, `effects` holds the same rows
        in an array of shape (parent's states, states) for each, and `leak_row` is the leak's. A
        network raises `ModelError` for rows that break a rule.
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
        if not hasattr(causes, "items"):
            raise ModelError(f"Causes are a mapping from each parent's name, not {causes!r}.")
        super().__init__(states, [parent for parent, _ in causes.items()], **annotations)
        kept = dict(zip(self.parents, [snapshot(own) for _, own in causes.items()], strict=True))
        vars(self).update(_causes=kept, leak=snapshot(leak), descending=bool(descending))

    @property
    def causes(self) -> Mapping[str, Any]:
        return MappingProxyType(copy.deepcopy(self._causes))

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "NoisyMax":
        if (entries := sum(parent.size for parent in parents) * variable.size**2) > MOST_CELLS:
            raise ModelError(
                f"The noisy node {variable.name!r} would need {entries:,} entries, and the limit "
                f"is {MOST_CELLS:,}. Give it fewer states."
            )
        no_effect = np.zeros(variable.size)
        no_effect[-1 if self.descending else 0] = 1
        effects, causes = [], {}
        for parent in parents:
            place = f"The cause {parent.name!r} of {variable.name!r}"
            rows = np.tile(no_effect, (parent.size, 1))
            for label, row in self._by_label(self._causes[parent.name], parent, place).items():
                position = position_of(label, [parent], place)
                rows[position] = self._row(row, variable, f"{place}, in state {label!r},")
            effects.append(read_only(rows))
            causes[parent.name] = dict(zip(parent.states, map(self._plain, rows), strict=True))
        leak = no_effect if self.leak is None else self.leak
        leak = self._row(leak, variable, f"The leak of {variable.name!r}")
        return self.replace(
            effects=tuple(effects), _causes=causes, leak=self._plain(leak), leak_row=leak
        )

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        """A chain of running maxima: each link takes in one more cause."""
        if not parents:
            return [((own,), self.leak_row)]
        links = list(map(self._link, self.effects))
        chain = [*[new_variable() for _ in parents[1:]], own]
        first = (parents[0], chain[0]), np.tensordot(self.leak_row, links[0], 1)
        scopes = zip(chain, parents[1:], chain[1:], strict=False)
        return [first, *zip(scopes, links[1:], strict=True)]

    def parameter_blocks(self) -> list[ParameterBlock]:
        """An entry of a link is a sum of terms, each with one effect, and in the first the leak."""
        size, blocks = len(self.states), []
        if not self.parents:
            own = np.flatnonzero(self.leak_row)
            return [ParameterBlock("leak", (), self.leak_row, 0, own, own, np.ones(len(own)))]
        for link, (parent, rows) in enumerate(zip(self.parents, self.effects, strict=True)):
            terms = (np.ones(size) if link else self.leak_row)[:, None, None] * rows
            so_far, state, effect = used = terms.nonzero()
            result = (np.minimum if self.descending else np.maximum)(so_far, effect)
            entries = (so_far * len(rows) + state if link else state) * size + result
            shares = terms[used] / np.bincount(entries, terms[used])[entries]
            if not link:
                blocks += [ParameterBlock("leak", (), self.leak_row, 0, so_far, entries, shares)]
            own = state * size + effect
            blocks += [ParameterBlock("cause", (parent,), rows, link, own, entries, shares)]
        return blocks

    def effects_of(self, parent: str) -> Floats:
        return self.effects[self.parents.index(parent)]

    def renamed(self, names: Mapping[str, str]) -> Self:
        return self._with_causes({names.get(p, p): own for p, own in self._causes.items()})

    def with_parent(self, parent: Variable) -> Self:
        return self._with_causes({**self._causes, parent.name: {}})

    def without_parent(self, parent: str, marginal: Marginal) -> Self:
        """The cause's average effect joins the leak."""
        leak = np.einsum(
            "a,b,abc", self.leak_row, marginal([parent]), self._link(self.effects_of(parent))
        )
        causes = {name: own for name, own in self._causes.items() if name != parent}
        return self._with_causes(causes).replace(leak=self._plain(leak / leak.sum()))

    def with_parent_state(self, parent: Variable, like: int) -> Self:
        own = self._causes[parent.name]
        own = {**own, parent.states[-1]: own[parent.states[like]]}
        return self._with_causes({**self._causes, parent.name: own})

    def with_row(self, variable: Variable, given: Mapping[str, Any], row: Any) -> Self:
        """The row of one cause, or with none the leak."""
        if not given:
            return self.replace(leak=snapshot(row))
        [(parent, label), *others] = given.items()
        if others or parent not in self.parents:
            raise ModelError(
                f"A row of the noisy node {variable.name!r} is named by the state of one of "
                f"{listing(self.parents, 'or')}, or by none for the leak, not by {dict(given)}."
            )
        cause = Variable(parent, tuple(self._causes[parent]))
        own = {**self._causes[parent], cause.states[cause.index(label)]: snapshot(row)}
        return self._with_causes({**self._causes, parent: own})

    def _with_causes(self, causes: dict[str, Any]) -> Self:
        return self.replace(_causes=causes, parents=tuple(causes))

    def _link(self, effects: Floats) -> Floats:
        """P(result given the worst effect so far and the cause's state), with the result last."""
        rising = slice(None, None, -1 if self.descending else 1)
        effects, levels = effects[:, rising], np.arange(len(self.states))
        link: Floats = effects * (levels[:, None, None] < levels)
        link[levels, :, levels] = effects.cumsum(axis=1).T  # no worse than so far
        return link[rising, :, rising]

    def _by_label(self, cause: object, parent: Variable, place: str) -> Mapping[Any, Any]:
        if isinstance(cause, Frame):
            variables = [parent, Variable("", self.states)][: 1 + bool(cause.columns)]
            rows: dict[Any, Any] = {}
            for (label, *state), p in cause.cells(variables, place):
                rows[label] = {**rows.get(label, {}), state[0]: p} if state else p
            return rows
        if not isinstance(cause, Mapping):
            raise ModelError(f"{place} must be a mapping from its states, not {cause!r}.")
        return cause

    def _row(self, row: Any, variable: Variable, place: str) -> Floats:
        return normalised(row_of(row, variable, place), lambda _: place)

    def _plain(self, row: Floats) -> Any:
        """A row as the constructor takes it."""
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

    Parameters
    ----------
    causes
        `{parent: {label: p}}`, the chance that this state alone produces the effect, leak aside.
        A bare `p` stands for the true state of a boolean or 0/1 parent.
    leak
        The chance of the effect with no cause present.
    states
        The labels of no effect and of the effect.
    descending
        Whether the effect comes first. By default it does if it is spelt as "yes" or "true" are.
    """

    def __init__(
        self,
        causes: Mapping[str, Mapping[Any, float] | float],
        leak: float = 0,
        *,
        states: Iterable[Label] = (False, True),
        descending: bool | None = None,
        **annotations: Unpack[Annotations],
    ) -> None:
        chances: Any = causes  # the methods below read them as rows
        super().__init__(states, chances, leak, **annotations)
        if len(self.states) != 2:
            raise ModelError(f"A NoisyOr has two states, not {listing(self.states)}. Use NoisyMax.")
        spelt = tuple(map(spelling, self.states))
        by_spelling = spelt in _PRESENT_FIRST if descending is None else descending
        vars(self).update(descending=bool(by_spelling))

    def _by_label(self, cause: object, parent: Variable, place: str) -> Mapping[Any, Any]:
        if isinstance(cause, Mapping | Frame):
            return super()._by_label(cause, parent, place)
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
        return np.array([chance, 1 - chance] if self.descending else [1 - chance, chance])

    def _plain(self, row: Floats) -> Any:
        return float(row[0 if self.descending else 1])

    def __repr__(self) -> str:
        states = f", states={list(self.states)}" if self.states != (False, True) else ""
        order = ", descending=True" if self.descending else ""
        return f"NoisyOr({self._causes}, leak={self.leak}{states}{order})"
