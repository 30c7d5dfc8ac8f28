"""What every kind of node has, and what the layers above ask of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, NoReturn, Self, TypedDict, Unpack

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.errors import ModelError
from posteriori.variables import Label, Variable, as_name, checked_states

Conditional = tuple[tuple[int, ...], Floats]
"""Variable numbers, the child last, and P(child given the others) with an axis for each."""

Cut = tuple[int | slice, ...]
"""An index into a node's table: the observed state of each parent and its own, or else `:`."""

Marginal = Callable[[Sequence[str]], Floats]
"""From some variables' names to their joint probabilities, with an axis for each."""


class Annotations(TypedDict, total=False):
    """What a node may carry for people to read. None of it affects an answer."""

    title: str
    description: str
    position: tuple[float, float] | None


class ParameterBlock(NamedTuple):
    """Rows of probabilities as a node's author wrote them, and how they enter a conditional.

    Entry `entries[i]` of that conditional owes the fraction `shares[i]` of itself to entry
    `parameters[i]` of `rows`. Both are flat positions.
    """

    kind: str  # "table", "cause" or "leak"
    parents: tuple[str, ...]  # one for each axis of `rows` but the last
    rows: Floats
    conditional: int  # its position among the node's conditionals
    parameters: Ints
    entries: Ints
    shares: Floats


class Immutable:
    """Refuses assignment. A constructor fills `__dict__` directly."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Build a new one.")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __setstate__(self, fields: dict[str, object]) -> None:
        vars(self).update(fields)
        _freeze(tuple(fields.values()))  # arrays come out of a pickle writable

    def replace(self, **fields: object) -> Self:
        """A copy with other fields, which are not checked."""
        changed = object.__new__(type(self))
        vars(changed).update(vars(self), **fields)
        return changed


def _freeze(item: object) -> None:
    if isinstance(item, np.ndarray):
        item.flags.writeable = False
    elif type(item) is tuple:
        for part in item:
            _freeze(part)


class Node(Immutable, ABC):
    """How one variable depends on its parents. Every method but `bound` needs a bound node.

    Attributes
    ----------
    states
        The labels of its states. A number has none.
    parents
        The names of its parents.
    title, description, position
        What people read, and where it is drawn. Every constructor takes these as keywords.
    """

    states: tuple[Label, ...]
    parents: tuple[str, ...]
    title: str = ""
    description: str = ""
    position: tuple[float, float] | None = None
    learnt_arcs: bool = False  # whether a search chose its parents, which need not be causes
    shared: str | None = None  # nodes with the same key have one set of parameters
    takes_numbers: ClassVar[bool] = False  # as parents
    is_leaf: ClassVar[bool] = False  # a number that can have no children

    def __init__(
        self, states: Iterable[Label], parents: Iterable[str], **annotations: Unpack[Annotations]
    ) -> None:
        vars(self).update(states=checked_states(states), parents=checked_parents(parents))
        if annotations:
            vars(self).update(checked_annotations(annotations))

    @property
    def annotations(self) -> Annotations:
        return {"title": self.title, "description": self.description, "position": self.position}

    def variable(self, name: str) -> Variable:
        """The variable that this node defines under that name."""
        return Variable(name, self.states)

    @abstractmethod
    def bound(self, variable: Variable, parents: Sequence[Variable]) -> "Node":
        """The node as a network keeps it: checked against its parents' states."""

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        """One table for each helper variable that `new_variable` numbers, then one for `own`."""
        raise NotImplementedError

    def parameter_blocks(self) -> list[ParameterBlock]:
        """The probabilities that a sensitivity analysis varies."""
        return []

    def effects_of(self, parent: str) -> Floats:
        """Numbers that describe its distribution, in a row for each state of this parent."""
        raise NotImplementedError

    def table_html(self, titles: Sequence[str], most_cells: int) -> str | None:
        """Its parameters for a page, where its parents go by these titles."""
        return self._repr_html_()

    def _repr_html_(self) -> str | None:
        return None

    # Learning. A "group" is a joint state of the parents, numbered with the last varying fastest.

    @property
    def is_uncertain(self) -> bool:
        """Whether its parameters have a distribution, which data can revise."""
        return False

    def is_copy_of(self, other: "Node") -> bool:
        """Whether both have the same parameters, and so may share them."""
        return self is other

    def sharing(self, owner: "Node") -> "Node":
        """This node with the parameters of another, with which it shares them."""
        return owner.replace(parents=self.parents, **self.annotations)

    def with_strength(self, strength: float) -> Self:
        """With each certain row worth so many observations, if it has such rows."""
        return self

    def statistics(self, values: Any, groups: Ints, weights: Floats | None) -> Any:
        """The sufficient statistics of rows with these states or numbers, or None."""
        return None

    def impossible_cell(self, statistics: Any) -> list[int] | None:
        """States of its parents and its own that the statistics have seen, but it rules out."""
        return None

    def updated(self, statistics: Any) -> Self:
        """The node after the rows that these statistics stand for too."""
        return self

    def drawn(
        self, draws: int, cut: Cut, cases: list[list[Ints]], finding: Any, rng: Any
    ) -> Floats:
        """Draws of its table at `cut`, along a first axis.

        Each draw has also seen each of `cases`: the states of the parents and its own, by draw.
        """
        raise NotImplementedError

    def row_variances(self, derivatives: Floats, finding: Any) -> tuple[Floats, Floats]:
        """By group, the cases that it rests on and the variance that it adds to an answer.

        `derivatives` are those of the answer with respect to the log of each entry of its table.
        """
        raise NotImplementedError

    # Editing. Each result is bound again by the network that takes it.

    def renamed(self, names: Mapping[str, str]) -> Self:
        return self.replace(parents=tuple([names.get(name, name) for name in self.parents]))

    def with_parent(self, parent: Variable) -> Self:
        """With one more parent, which has no effect."""
        raise NotImplementedError

    def without_parent(self, parent: str, marginal: Marginal) -> Self:
        """Averaged over this parent."""
        raise NotImplementedError

    def with_parent_state(self, parent: Variable, like: int) -> Self:
        """For a parent that has gained a last state, which acts as the one at `like` does."""
        raise NotImplementedError

    def with_state(self, name: str, label: Label) -> Self:
        """With one more state, which has probability zero."""
        raise ModelError(
            f"{name!r} is a {type(self).__name__}, which cannot gain a state. Use with_node."
        )

    def with_row(self, variable: Variable, given: Mapping[str, Any], row: Any) -> Self:
        """With another row for the parents' states in `given`."""
        raise ModelError(
            f"{variable.name!r} is a {type(self).__name__}, which has no rows. Use with_node."
        )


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
