"""The base of every distribution: checked parameters that broadcast over a batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np

from posteriori.distributions.labels import ENTRIES, Axes, aligned, positions, same_labels
from posteriori.distributions.rules import (
    Numbers,
    Rule,
    Seed,
    Shape,
    checked,
    common_shape,
    quietly,
    room_for_draws,
    spell,
    whole,
)
from posteriori.errors import DataError, ModelError
from posteriori.printing.html import table
from posteriori.variables import listing


@dataclass_transform(frozen_default=True, eq_default=False)
class Distribution(ABC):
    """An immutable distribution, or a batch of them whose parameters broadcast.

    Parameters that carry labels are matched by them. A subclass lists its parameters as fields, and
    gives their rules in `_rules`. Any fields after those do not broadcast.
    """

    _rules: ClassVar[tuple[Rule, ...]] = ()
    _axes: ClassVar[Mapping[int, Any]] = {}  # an instance has its own if its parameters had labels
    __match_args__: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        if "__match_args__" not in vars(cls):
            dataclass(frozen=True, repr=False, eq=False)(cls)

    def __post_init__(self) -> None:
        axes: Axes = dict(self._axes)
        for name, rule in zip(self.__match_args__, self._rules, strict=False):
            what = f"{type(self).__name__}'s {name}"
            value = aligned(what, getattr(self, name), axes, rule.ndim, ModelError)
            vars(self)[name] = checked(what, value, rule)
        if axes:
            vars(self)["_axes"] = axes
        self.batch_shape  # noqa: B018  (raises if the shapes disagree)

    @classmethod
    def unchecked(cls, *values: Numbers) -> Self:
        """Skip the rules: for parameters that are known to be good, and for improper priors."""
        self = object.__new__(cls)
        vars(self).update(zip(cls.__match_args__, values, strict=True))
        return self

    def labelled(self, axes: Mapping[int, Any]) -> Self:
        """The same distribution, with these labels on its axes."""
        if not axes:
            return self
        copy = self.unchecked(*self.parameters.values())
        vars(copy)["_axes"] = axes
        return copy

    def ordered(self, labels: tuple[Any, ...]) -> Self:
        """The distribution with the entries of its vectors in this order, if they have labels."""
        if self.labels is None:
            return self
        order = positions("The prior", self.labels, labels, ModelError)
        values = (
            value[(..., *np.ix_(*[order] * rule.ndim))]
            for value, rule in zip(self.parameters.values(), self._rules, strict=True)
        )
        return type(self)(*values).labelled({**self._axes, ENTRIES: labels})

    @property
    def labels(self) -> tuple[Any, ...] | None:
        """The labels of a vector's entries, in their order, or None if they have none."""
        return self._axes.get(ENTRIES)

    @property
    def parameters(self) -> dict[str, Numbers]:
        """The parameters by name."""
        return {name: getattr(self, name) for name in self.__match_args__}

    @property
    def batch_shape(self) -> Shape:
        """The shape to which the parameters broadcast: one distribution for each cell."""
        shapes = [
            value.shape[: value.ndim - rule.ndim]
            for name, rule in zip(self.__match_args__, self._rules, strict=False)
            if isinstance(value := getattr(self, name), np.ndarray)
        ]
        if not shapes:
            return ()
        return common_shape(f"{type(self).__name__}'s parameters", *shapes, error=ModelError)

    def is_valid(self) -> Any:
        """For each cell of the batch, whether its parameters obey the rules."""
        valid: Any = np.True_  # with a Python bool, & is several times slower
        for name, rule in zip(self.__match_args__, self._rules, strict=False):
            holds = rule.holds(getattr(self, name))
            valid = valid & (holds.all(axis=-1) if rule.ndim == 1 else holds)
        return valid

    def rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        """Broadcast the batch to `shape`, then apply `move` to its leading axes."""
        values = (
            move(np.broadcast_to(value, shape + np.shape(value)[np.ndim(value) - rule.ndim :]))
            for value, rule in zip(self.parameters.values(), self._rules, strict=False)
        )
        moved = self.unchecked(*values, *list(self.parameters.values())[len(self._rules) :])
        return moved.labelled({ENTRIES: self.labels} if self.labels else {})

    def __getitem__(self, index: Any) -> Self:
        """The distributions at an index of the batch."""
        return self.rearranged(self.batch_shape, picker(self.batch_shape, index))

    @quietly
    def rvs(
        self, size: int | Shape | None = None, rng: Seed = None, *, random_state: Seed = None
    ) -> Any:
        """Independent draws.

        Parameters
        ----------
        size : int or tuple, optional
            As in SciPy, it ends with the batch's shape.
        rng, random_state : int or Generator, optional
            The seed, under either name. Without one, the draws differ at each call.

        Returns
        -------
        ndarray
            Of shape `size`, followed by that of one value.

        Raises
        ------
        TooLarge
            Past 100,000,000 numbers.
        """
        batch = self.batch_shape
        shape = batch if size is None else tuple(whole("size", n, 0) for n in np.atleast_1d(size))
        if common_shape("size and the parameters", shape, batch) != shape:
            raise DataError(f"size must end with the parameters' shape {batch}, but is {shape}.")
        with room_for_draws(shape + self._draw_shape()):
            draws = self._draw(shape, np.random.default_rng(random_state if rng is None else rng))
        return draws[()] if isinstance(draws, np.ndarray) else draws

    def _draw_shape(self) -> Shape:
        """The shape of the largest array that one draw needs."""
        pairs = zip(self.parameters.values(), self._rules, strict=False)
        return next((value.shape[-1:] for value, rule in pairs if rule.ndim), ())

    @abstractmethod
    def _draw(self, size: Shape, rng: np.random.Generator) -> Any: ...

    def to_scipy(self) -> Any:
        """The same distribution in SciPy.

        Returns
        -------
        frozen distribution
            From `scipy.stats`.

        Raises
        ------
        ModelError
            If SciPy lacks this family.
        """
        from scipy import stats

        return self._scipy(stats)

    def _scipy(self, stats: Any) -> Any:
        raise ModelError(f"SciPy has no {type(self).__name__}. Use this object's own methods.")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution) or type(other) is not type(self):
            return NotImplemented
        shared = self._axes.keys() & other._axes.keys()
        if not all(same_labels(self._axes[axis], other._axes[axis]) for axis in shared):
            return False
        return all(map(np.array_equal, self.parameters.values(), other.parameters.values()))

    def __hash__(self) -> int:
        return hash((type(self), self.batch_shape))

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={show(value)}" for name, value in self.parameters.items())
        labels = f" over {listing(self.labels)}" if self.labels else ""
        return f"{type(self).__name__}({listed}){labels}"

    def _repr_html_(self) -> str:
        return table([[type(self).__name__, ""], *self._facts()], "<>")

    def _facts(self) -> list[tuple[str, str]]:
        """What a notebook shows."""
        plain = Distribution.__repr__ is type(self).__repr__  # the others hold functions or draws
        return [(n, show(v)) for n, v in self.parameters.items()] if plain else [(repr(self), "")]


def picker(shape: Shape, index: Any) -> Callable[[Numbers], Numbers]:
    """Applies an index to the batch axes alone, whatever axes follow them."""
    at = index if isinstance(index, tuple) else (index,)
    return lambda array: array[at + (slice(None),) * (array.ndim - len(shape))]


def show(value: Any) -> str:
    return spell(value) if isinstance(value, float | np.ndarray) else repr(value)
