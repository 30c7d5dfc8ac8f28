"""A model as a batch of groups: their shape and labels, and how they are picked out or added."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from posteriori.distributions.distribution import Distribution, picker, show
from posteriori.distributions.labels import ENTRIES, ROWS, Axes
from posteriori.distributions.rules import (
    Numbers,
    Shape,
    common_shape,
    quietly,
    spell,
)
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.groups import position_of
from posteriori.forecasting.observations import require_few_groups
from posteriori.forecasting.record import Gaps, Record

Prior = TypeVar("Prior", bound=Distribution)


class GroupedModel(ABC, Generic[Prior]):
    """An immutable prior and summary of the data, for one group or for a whole batch of groups.

    A family's constructor passes its own keyword arguments up, so that they can be shown, indexed
    and saved.
    """

    value_ndim: ClassVar[int] = 0
    """0 where an observation is one number or label, and 1 where it is a vector."""
    summary_type: ClassVar[type[Any]]

    def __init__(self, prior: Prior, /, **arguments: Any) -> None:
        self._prior = self._posterior = prior
        self._arguments = {name: value for name, value in arguments.items() if value is not None}
        self._summary: Any = None
        self._record, self._gaps = Record(), Gaps()
        self._axes: Mapping[int, Any] = prior._axes
        self._shape: Shape = ()
        if self._arguments:  # a default prior is that of one group
            arrays = [value for value in arguments.values() if isinstance(value, np.ndarray)]
            shapes = prior.batch_shape, *map(np.shape, arrays)
            self._shape = common_shape("The parameters", *shapes, error=ModelError)

    @abstractmethod
    def _including(self, summary: Any, record: Record) -> Self:
        """The model after the data of this summary too."""

    @property
    def batch_shape(self) -> Shape:
        """The shape of the groups: () for a single one."""
        return self._shape

    @property
    def arguments(self) -> dict[str, Any]:
        """The constructor's keyword arguments."""
        return dict(self._arguments)

    @property
    def summary(self) -> Any:
        """The sufficient statistics, or None before any update."""
        return self._summary

    @property
    def count(self) -> Numbers:
        """How many observations each group has seen, or their total weight."""
        return np.zeros(self._shape) + (self._summary.observations if self._summary else 0)

    @property
    def gaps(self) -> Gaps:
        """How many values were `missing`, and how many `censored`, over all groups."""
        return self._gaps

    @property
    def labels(self) -> tuple[Any, ...] | None:
        """The categories, columns or predictors in the model's order, or None if unnamed."""
        return self._axes.get(ENTRIES)

    @property
    def group_labels(self) -> tuple[Any, ...] | None:
        """The labels along each axis of the groups, if the data or the parameters had them."""
        labels = tuple(self._axes.get(axis) for axis in range(-len(self._shape), 0))
        return labels if labels and all(each is not None for each in labels) else None

    def named(self, labels: tuple[Any, ...]) -> Self:
        """The same model, with these `labels`."""
        return self._with(_axes={**self._axes, ENTRIES: labels})

    def with_group_labels(self, labels: Iterable[Any]) -> Self:
        """The same model, with a label for each of the groups that went by number."""
        if (len(labels := tuple(labels)),) != self._shape[-1:]:
            raise DataError(f"There are {len(labels)} labels, for groups of shape {self._shape}.")
        return self._with(_axes={**self._axes, ROWS: labels})

    def broadcast_to(self, shape: Shape) -> Self:
        """A batch of copies, which later updates can tell apart.

        Parameters
        ----------
        shape : tuple
            The shape of the groups.

        Returns
        -------
        model

        Raises
        ------
        TooLarge
            Past 100,000,000 groups.
        """
        require_few_groups(math.prod(shape))
        return self._rearranged(common_shape("The groups", self._shape, tuple(shape)), np.asarray)

    def __getitem__(self, index: Any) -> Self:
        """The model of the group with this label, or of the groups at an index of the batch."""
        return self._rearranged(self._shape, self._picker(index))

    def __iter__(self) -> Iterator[Self]:
        if not self._shape:
            raise TypeError("A model of a single group has no groups to iterate over.")
        return (self[group] for group in range(self._shape[0]))

    def _picker(self, index: Any) -> Callable[[Numbers], Numbers]:
        if isinstance(index, str | date):
            index = ..., position_of(index, self._axes.get(ROWS))
        return picker(self._shape, index)

    @quietly
    def _rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        def moved(value: Any) -> Any:
            if isinstance(value, Distribution) and value.batch_shape:
                return value.rearranged(shape, move)
            return move(np.broadcast_to(value, shape)) if isinstance(value, np.ndarray) else value

        family: Callable[..., Self] = type(self)
        model = family(**{name: moved(value) for name, value in self._arguments.items()})
        model._shape = move(np.broadcast_to(0, shape)).shape
        model._axes = self._entry_axes()
        if not self._summary:
            return model
        summary = self.summary_type(*map(move, self._summary_over(shape)))
        return model._including(summary, self._record.rearranged(shape, move, self.value_ndim))

    def _with_groups(self, labels: tuple[Any, ...]) -> Self:
        """The model with a group for each label. Those that it lacked have no data."""
        known, size = len(self._axes.get(ROWS, ())), len(labels)
        if size == known:
            return self
        if not self._shape and not self._summary:
            return self._with(_shape=(size,), _axes={**self._axes, ROWS: labels})
        if self._shape and (not known or self._has_own_parameters()):
            raise DataError(
                f"The model has no group {labels[known]!r}, and cannot gain one, since its groups "
                "go by number or have parameters of their own. Give the groups that it has."
            )
        model = self.broadcast_to((size,)) if not self._shape else self._padded(size - known)
        return model._with(_axes={**self._axes, ROWS: labels}, _gaps=self._gaps)

    def _has_own_parameters(self) -> bool:
        values = self._arguments.values()
        return bool(self._prior.batch_shape) or any(type(each) is np.ndarray for each in values)

    def _padded(self, extra: int) -> Self:
        def padded(array: Numbers) -> Numbers:
            return np.pad(array, [(0, extra)] + [(0, 0)] * (array.ndim - 1))

        summary = self._summary and type(self._summary)(*map(padded, self._summary))
        checksum = self._record.rearranged(self._shape, padded, self.value_ndim).checksum
        record = self._record._replace(checksum=checksum)
        return self._with(_summary=summary, _record=record, _shape=(self._shape[0] + extra,))

    def _summary_over(self, shape: Shape) -> Any:
        same = self._summary.observations.shape == shape
        return self._summary if same else broadcast_summary(self._summary, shape)

    def _entry_axes(self) -> Axes:
        return {ENTRIES: self._axes[ENTRIES]} if ENTRIES in self._axes else {}

    def _with(self, **changes: Any) -> Self:
        model = object.__new__(type(self))
        model.__dict__ = self.__dict__ | changes
        model.__dict__.pop("_seed", None)  # a new model has its own random numbers
        return model

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={show(value)}" for name, value in self._arguments.items())
        seen = f" after {spell(self.count.sum())} observations" if self._summary else ""
        groups = f" in {math.prod(self._shape):,} groups" if self._shape else ""
        return f"{type(self).__name__}({listed}){seen}{groups}"


def broadcast_summary(summary: Any, shape: Shape) -> Any:
    ndim = summary.observations.ndim
    return type(summary)(*(np.broadcast_to(each, shape + each.shape[ndim:]) for each in summary))
