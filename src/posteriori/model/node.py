"""What every kind of node has, and what a network asks of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NoReturn, Self, TypedDict, Unpack

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.variables import Label, Variable, as_name, checked_states

Conditional = tuple[tuple[int, ...], Floats]
"""Variable numbers, the child last, and P(child given the others) with an axis for each."""


class Annotations(TypedDict, total=False):
    """What a node may carry for people to read. None of it affects an answer."""

    title: str
    description: str
    position: tuple[float, float] | None


class Immutable:
    """Refuses assignment. A constructor fills `__dict__` directly."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Build a new one.")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __setstate__(self, fields: dict[str, object]) -> None:
        vars(self).update(fields)
        _freeze(tuple(fields.values()))  # arrays come out of a pickle writable


def _freeze(item: object) -> None:
    if isinstance(item, np.ndarray):
        item.flags.writeable = False
    elif type(item) is tuple:
        for part in item:
            _freeze(part)


class Node(Immutable, ABC):
    """How one variable depends on its parents."""

    states: tuple[Label, ...]
    parents: tuple[str, ...]
    title: str = ""
    description: str = ""
    position: tuple[float, float] | None = None

    def __init__(
        self, states: Iterable[Label], parents: Iterable[str], **annotations: Unpack[Annotations]
    ) -> None:
        vars(self).update(states=checked_states(states), parents=checked_parents(parents))
        if annotations:
            vars(self).update(checked_annotations(annotations))

    @property
    def annotations(self) -> Annotations:
        return {"title": self.title, "description": self.description, "position": self.position}

    @property
    def is_uncertain(self) -> bool:
        """Whether its parameters have a distribution, which data can revise."""
        return False

    def variable(self, name: str) -> Variable:
        """The variable that this node defines under that name."""
        return Variable(name, self.states)

    @abstractmethod
    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "Node":
        """The node as a network keeps it: checked against its parents' states."""

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        """The tables that a bound node stands for, in the order of their variables' making.

        One is for each helper variable that it numbers with `new_variable`, and the last for `own`.
        """
        raise NotImplementedError

    def _with(self, **fields: object) -> Self:
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **fields)
        return changed


def snapshot(given: object) -> object:
    """A copy of the caller's rows, which their later changes cannot reach."""
    if given is None or isinstance(given, float | int):
        return given
    if isinstance(given, np.ndarray):
        return given.copy()
    if isinstance(given, list | tuple):
        return [snapshot(item) for item in given]
    if isinstance(given, Mapping):
        return {key: snapshot(item) for key, item in given.items()}
    return given


def checked_parents(parents: Iterable[str], what: str = "Parents") -> tuple[str, ...]:
    """The parents as a tuple of distinct names. One name alone is one parent."""
    if isinstance(parents, set | frozenset) or not isinstance(parents, Iterable):
        raise ModelError(f"{what} are an ordered list of names, not {parents!r}.")
    names = (parents,) if isinstance(parents, str) else tuple(map(as_name, parents))
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ModelError(f"{what} are names, each listed once, not {list(names)!r}.")
    return names


def checked_annotations(annotations: Annotations) -> Annotations:
    """The annotations, with the position as a pair of floats."""
    if unknown := annotations.keys() - Annotations.__optional_keys__:
        raise TypeError(f"A node takes no argument {min(unknown)!r}.")
    for text in annotations.get("title", ""), annotations.get("description", ""):
        if not isinstance(text, str):
            raise ModelError(f"A title or a description is text, not {text!r}.")
    position = annotations.get("position")
    if position is None:
        return annotations
    try:
        x, y = map(float, position)
    except (TypeError, ValueError, OverflowError):
        x = y = math.nan
    if not (math.isfinite(x) and math.isfinite(y)):
        raise ModelError(f"A position is a pair of finite numbers, not {position!r}.")
    return {**annotations, "position": (x, y)}
