"""A variable and its states, and the one rule that matches a value to a state."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from posteriori.errors import ModelError, UnknownName

Label = str | int | bool

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")
_MOST_LISTED = 12
_MOST_SCANNED = 16  # so few states are not worth a dictionary


class StatesOfNumber(tuple[Label, ...]):
    """States that stand for numbers. As a tuple of labels, they go wherever states do."""

    def position_of(self, value: object, name: str) -> int | None:
        """The state of the variable `name` that holds a number, or None for any other value."""
        raise NotImplementedError


class Variable:
    """A name with its states, in the declared order."""

    def __init__(self, name: str, states: tuple[Label, ...]) -> None:
        self.name = name
        self.states = states

    @property
    def size(self) -> int:
        return len(self.states)

    def __contains__(self, value: object) -> bool:
        return value is not None and spelling(value) in self._spelt

    def index(self, value: object) -> int:
        """The position of the state that `value` names.

        The same value and type wins. Otherwise it is the one state with the same spelling, or
        else the bin that holds the number.
        """
        if type(value) is str and len(self.states) <= _MOST_SCANNED and value in self.states:
            return self.states.index(value)
        if isinstance(value, np.generic):
            value = float(str(value)) if isinstance(value, np.floating) else value.item()
        if isinstance(value, Label) and (type(value), value) in self._exact:
            return self._exact[type(value), value]
        # None and NaN mean that a value is missing, even where a state is spelt so.
        is_value = value is not None and (value == value) is True
        alike = self._spelt.get(spelling(value), []) if is_value else []
        if len(alike) == 1:
            return alike[0]
        if alike:
            raise UnknownName(
                f"{value!r} could mean {listing([self.states[i] for i in alike], 'or')} of "
                f"{self.name!r}. Spell the state exactly."
            )
        if isinstance(self.states, StatesOfNumber):
            position = self.states.position_of(value, self.name)
            if position is not None:
                return position
        raise UnknownName(
            f"{self.name!r} has no state {value!r}.{suggestion(value, self.states)} "
            f"Its states are {listing(self.states)}."
        )

    @cached_property
    def _exact(self) -> dict[tuple[type, Label], int]:
        return {(type(label), label): i for i, label in enumerate(self.states)}

    @cached_property
    def _spelt(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for i, label in enumerate(self.states):
            positions.setdefault(spelling(label), []).append(i)
        return positions


def spelling(value: object) -> str:
    """How a value is spelt, apart from case, width, outer spaces and a trailing ".0"."""
    text = unicodedata.normalize("NFKC", str(value)).strip().casefold()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def spelt_alike(name: object, known: Iterable[str]) -> list[str]:
    """The known names that equal this one or, if none does, those with the same spelling."""
    listed, spelt = list(known), spelling(name)
    return [each for each in listed if each == name] or [
        each for each in listed if spelling(each) == spelt
    ]


def as_name(name: Any) -> Any:
    """A frame may number its columns, and the variable of column 0 is named "0"."""
    return str(name) if type(name) is int or isinstance(name, np.integer) else name


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise ModelError(f"The name of a variable is text that is not empty, not {name!r}.")
    return str(name)


def checked_states(states: Iterable[Label]) -> tuple[Label, ...]:
    """The states as a tuple of distinct plain labels."""
    if isinstance(states, StatesOfNumber):
        return states
    if type(states) is tuple and {*map(type, states)} == {str} and len({*states}) == len(states):
        return states
    if isinstance(states, str | set | frozenset) or not isinstance(states, Iterable):
        raise ModelError(f"States are an ordered list such as ['yes', 'no'], not {states!r}.")
    labels = tuple([s.item() if isinstance(s, np.generic) else s for s in states])
    if not labels:
        raise ModelError("A variable needs at least one state.")
    seen = set()
    for label in labels:
        if not isinstance(label, Label):
            raise ModelError(f"A state is text, an integer or a boolean, not {label!r}.")
        if (type(label), label) in seen:
            raise ModelError(f"The state {label!r} is listed twice in {listing(labels)}.")
        seen.add((type(label), label))
    return labels


def listing(items: Sequence[object], conjunction: str = "and") -> str:
    """The items as a phrase: "'a', 'b' and 'c'". A long list is cut short."""
    words = [repr(item) for item in items[:_MOST_LISTED]]
    if len(items) > _MOST_LISTED:
        words.append(f"{len(items) - _MOST_LISTED} more")
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def unknown_variable(name: object, known: Collection[str]) -> UnknownName:
    hint = suggestion(name, known) or f" The variables are {listing(list(known))}."
    return UnknownName(f"There is no variable {name!r}.{hint}")


def suggestion(value: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    by_spelling = {spelling(item): item for item in known}
    nearest = difflib.get_close_matches(spelling(value), by_spelling, n=1)
    return f" Did you mean {by_spelling[nearest[0]]!r}?" if nearest else ""
