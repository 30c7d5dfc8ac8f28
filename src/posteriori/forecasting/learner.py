"""How every conjugate model learns: a prior and a summary of the data, for a batch of groups."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from posteriori.distributions.distribution import Distribution, picker, show
from posteriori.distributions.labels import ENTRIES, ROWS, Axes, aligned, positions, same_labels
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.rules import (
    Numbers,
    Shape,
    as_floats,
    common_shape,
    everywhere,
    first_failure,
    quietly,
    spell,
    spell_position,
)
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.covariates import Covariate, with_defaults
from posteriori.forecasting.groups import are_labels, coded, position_of
from posteriori.forecasting.observations import Grouping, Observations, column, require_few_groups
from posteriori.forecasting.record import MOST_ROWS, Checksum, Gaps, Record

Prior = TypeVar("Prior", bound=Distribution)


class Learner(ABC, Generic[Prior]):
    """An immutable model of one group of observations, or of a whole batch of groups.

    A family supplies the abstract methods. Its constructor passes its own keyword arguments up,
    so that they can be shown, indexed and saved.
    """

    value_ndim: ClassVar[int] = 0
    """0 where an observation is one number or label, and 1 where it is a vector."""
    covariates: ClassVar[tuple[Covariate, ...]] = ()
    """What can be said of each observation, past or future."""
    past_covariates: ClassVar[tuple[Covariate, ...]] = ()
    discrete: ClassVar[bool] = False
    summary_type: ClassVar[type[Any]]
    needs: ClassVar[str] = "at least one observation"
    """The data without which the default prior gives no predictive."""

    def __init__(self, prior: Prior, /, **arguments: Any) -> None:
        self._prior = self._posterior = prior
        self._arguments = {name: value for name, value in arguments.items() if value is not None}
        self._summary: Any = None
        self._record, self._gaps = Record(), Gaps()
        self._axes: Mapping[int, Any] = prior._axes
        shapes = [value.shape for value in arguments.values() if isinstance(value, np.ndarray)]
        self._shape = common_shape("The parameters", prior.batch_shape, *shapes, error=ModelError)

    @abstractmethod
    def _summarise(self, rows: Observations) -> Any:
        """Check the rows, and pool them into a `summary_type`."""

    @abstractmethod
    def _posterior_given(self, summary: Any) -> Prior:
        """The posterior's parameters, which may still be improper."""

    @abstractmethod
    def _log_evidence(self, summary: Any) -> Numbers: ...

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

    @property
    def checksum(self) -> Checksum:
        """Sums by which `compare` tells different data apart."""
        return self._record.checksum

    @cached_property
    def has_proper_prior(self) -> bool:
        """Whether the prior is a distribution, which the default one may not be."""
        return everywhere(self._prior.is_valid())

    @property
    def ready(self) -> Any:
        """For each group, whether its posterior is proper, so that it has a predictive."""
        return np.broadcast_to(self._is_ready(), self._shape)[()]

    def _is_ready(self) -> Any:
        return self._posterior.is_valid()

    @property
    def prior(self) -> Prior:
        """The distribution of the parameters before any data. A `ModelError` if improper."""
        self._require_proper_prior("is no distribution")
        return self._prior.labelled(self._parameter_axes())

    @property
    def posterior(self) -> Prior:
        """The distribution of the parameters given the data. A `ModelError` unless `ready`."""
        self._require_ready()
        return self._posterior.labelled(self._parameter_axes())

    def _entry_axes(self) -> Axes:
        return {ENTRIES: self._axes[ENTRIES]} if ENTRIES in self._axes else {}

    def _parameter_axes(self) -> Mapping[int, Any]:
        return self._axes

    @property
    @quietly
    def log_evidence(self) -> Numbers:
        """The log marginal likelihood of the data. A `ModelError` if the prior is improper."""
        self._require_proper_prior("gives no marginal likelihood")
        return np.zeros(self._shape) + (self._log_evidence(self._summary) if self._summary else 0)

    @quietly
    def update(
        self, values: Any, *, weights: Any = None, groups: Any = None, **covariates: Any
    ) -> Self:
        """The model after these observations too.

        Parameters
        ----------
        values : array_like, Series or frame
            Observations run along the last axis of an array, and leading axes are groups. Missing
            ones are left out.
        weights : array_like, optional
            An observation of weight w counts as w copies.
        groups : array_like, optional
            Each observation's group: a label, or an integer code from 0.
        **covariates : array_like
            `exposure`, `trials` or `censored`, where the model takes them.

        Returns
        -------
        model
            A new one of the same class.

        Raises
        ------
        DataError
            For a value that the model cannot have, labels that do not match, or a missing covariate
            that earlier data came with.
        """
        axes = self._entry_axes()
        return self._updated(
            self._read(values, axes), self.value_ndim, axes, weights, groups, covariates
        )

    def _updated(
        self,
        values: Numbers,
        ndim: int,
        axes: Axes,
        weights: Any,
        groups: Any,
        covariates: Mapping[str, Any],
    ) -> Self:
        """`axes` has the labels that the values came with, which all the rest must share."""
        taken = self._past_covariates()
        given = with_defaults(self, covariates, taken, self._record.covariates)
        if weights is not None:
            given["weights"] = weights
        if groups is not None:
            given["groups"] = groups
        for name in given:
            given[name] = column(name, given[name], axes)
        if groups is not None and are_labels(given["groups"]):
            given["groups"], labels = coded(given["groups"], self._axes.get(ROWS, ()))
            self = self._with_groups(labels)
        rows = Observations(values, ndim, given, self._shape)
        for name, _, rule in taken:
            rows.check(name, rows.covariates[name], rule)
        if ndim and not rows.values.shape[-1]:
            return self
        model = self._including(self._summarise(rows), self._record_of(rows, covariates))
        if rows.missing or "censored" in covariates:
            censored = np.count_nonzero(rows.covariates.get("censored", 0))
            model._gaps = self._gaps.joined(Gaps(rows.missing, int(censored)))
        return model.named(axes[ENTRIES]) if ENTRIES in axes and not self.labels else model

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

    def _past_covariates(self) -> tuple[Covariate, ...]:
        return self.covariates + self.past_covariates

    def _record_of(self, rows: Observations, given: Mapping[str, Any]) -> Record:
        checksum = Checksum()
        if self.has_proper_prior:  # no other model can be compared
            checksum = Checksum.of(self._observed(rows), rows.pool, self.discrete)
        for name, *_ in self.covariates:
            if name in given:
                group = np.zeros(len(rows)) if rows.pool.codes is None else rows.pool.codes
                few = len(rows) <= MOST_ROWS
                kept = np.array([group, rows.values, rows.covariates[name]]) if few else None
                checksum = checksum._replace(covariate=rows.pool.sum(rows.covariates[name]))
                return Record(checksum, frozenset([name]), kept)
        return Record(checksum)

    def _observed(self, rows: Observations) -> Numbers:
        """The numbers that stand for the observations in a checksum."""
        if "censored" in rows.covariates:
            return np.where(rows.covariates["censored"], -rows.values, rows.values)
        return rows.values

    def named(self, labels: tuple[Any, ...]) -> Self:
        """The same model, with these `labels`."""
        return self._with(_axes={**self._axes, ENTRIES: labels})

    def with_group_labels(self, labels: Iterable[Any]) -> Self:
        """The same model, with a label for each of the groups that went by number."""
        if (len(labels := tuple(labels)),) != self._shape[-1:]:
            raise DataError(f"There are {len(labels)} labels, for groups of shape {self._shape}.")
        return self._with(_axes={**self._axes, ROWS: labels})

    def _with(self, **changes: Any) -> Self:
        model = object.__new__(type(self))
        model.__dict__ = self.__dict__ | changes
        model.__dict__.pop("_seed", None)  # a new model has its own random numbers
        return model

    def validate(self, values: Any, **covariates: Any) -> None:
        """Raise if these could not be observations of this model."""
        self.update(values, **covariates)

    def _read(self, values: Any, axes: Axes) -> Numbers:
        """The observations as floats. Their labels must fit `axes`, and are added to it."""
        if self.value_ndim:
            values = aligned("The data", values, axes, 1, counts=self.discrete)
        else:
            values = column("The data", values, axes)
        floats = as_floats("Each observation", values)
        return floats.reshape(0, 0) if self.value_ndim and floats.shape == (0,) else floats

    @quietly
    def merge(self, other: Self) -> Self:
        """The model that has seen the data of both.

        Parameters
        ----------
        other : model
            One that started from the same prior.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If the priors or the labels differ.
        """
        ours, theirs = self._arguments, getattr(other, "_arguments", {})
        same = type(other) is type(self) and ours.keys() == theirs.keys()
        if not (same and all(_same(ours[name], theirs[name]) for name in ours)):
            raise ModelError(f"Models must share their prior to merge, unlike {self} and {other}.")
        shared = (self._axes.keys() & other._axes.keys()) - {ENTRIES}
        if not all(same_labels(self._axes[axis], other._axes[axis]) for axis in shared):
            raise ModelError("Models must have the same groups, in the same order, to merge.")
        if not (summary := other._summary):
            return self
        if self.labels and other.labels and self.labels != other.labels:
            order = positions("The other model", other.labels, self.labels, ModelError)
            if self.has_proper_prior:
                raise ModelError("To share a prior, models must have their columns in one order.")
            order = np.append(order, np.arange(len(order), summary.mean.shape[-1]))
            summary = summary._replace(mean=summary.mean[..., order], root=summary.root[..., order])
        model = self._including(summary, other._record)
        return model._with(
            _axes={**other._axes, **self._axes}, _gaps=self._gaps.joined(other._gaps)
        )

    def including(self, summary: Any, covariates: Iterable[str] = ()) -> Self:
        """The model after the data that `summary` stands for too, which came with `covariates`."""
        return self._including(summary, Record(Checksum(), frozenset(covariates)))

    @property
    def required_covariates(self) -> frozenset[str]:
        """The covariates that the data came with, and that must therefore be given from now on."""
        return self._record.covariates

    def _including(self, summary: Any, record: Record) -> Self:
        shape = common_shape("The groups", self._shape, summary.observations.shape)
        if summary.observations.shape != shape:
            summary = _broadcast(summary, shape)
        if self._summary:
            summary = self._joined(self._summary_over(shape), summary)
        for field in summary:
            if not (math.isfinite(field) if isinstance(field, float) else np.isfinite(field).all()):
                raise DataError("The data's sums overflow. Give the data in another unit.")
        if self._summary:
            record = self._record.joined(record)
        model = self._with(_summary=summary, _shape=shape, _record=record)
        model._posterior = model._posterior_given(summary)
        for field in (*summary, *vars(model._posterior).values()):
            if isinstance(field, np.ndarray):
                field.flags.writeable = False
        return model

    def _summary_over(self, shape: Shape) -> Any:
        same = self._summary.observations.shape == shape
        return self._summary if same else _broadcast(self._summary, shape)

    def _joined(self, old: Any, new: Any) -> Any:
        pairs = list(zip(old, new, strict=True))
        if any(one.shape != other.shape for one, other in pairs):
            raise DataError("Each observation must be as long as the earlier ones were.")
        return type(new)(*map(np.array, pairs)).pooled(Grouping())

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

    def _picker(self, index: Any) -> Callable[[Numbers], Numbers]:
        if isinstance(index, str | date):
            index = ..., position_of(index, self._axes.get(ROWS))
        return picker(self._shape, index)

    def __iter__(self) -> Iterator[Self]:
        if not self._shape:
            raise TypeError("A model of a single group has no groups to iterate over.")
        return (self[group] for group in range(self._shape[0]))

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

    def _require_ready(self) -> None:
        if not everywhere(ready := self._is_ready()):
            raise ModelError(
                f"{type(self).__name__} has no posterior or predictive{self._lack(ready)} Its "
                f"default prior is improper, and needs {self.needs}. Add data, or give a prior."
            )

    def _lack(self, holds: Any) -> str:
        at = first_failure(np.broadcast_to(holds, self._shape))
        group = f" for group {spell_position(at)}" if at else ""
        return f"{group} from the data so far (observations: {spell(self.count[at])})."

    def _require_proper_prior(self, consequence: str) -> None:
        if not self.has_proper_prior:
            name = type(self).__name__
            raise ModelError(
                f"{name}'s default prior is improper, so it {consequence}. "
                + (
                    f"Give a proper prior, as {name}.from_mean does."
                    if hasattr(self, "from_mean")
                    else "See `marginals`."
                )
            )

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={show(value)}" for name, value in self._arguments.items())
        seen = f" after {spell(self.count.sum())} observations" if self._summary else ""
        groups = f" in {math.prod(self._shape):,} groups" if self._shape else ""
        return f"{type(self).__name__}({listed}){seen}{groups}"


def conjugate_prior(name: str, prior: Any, family: type[Prior], default: Prior) -> Prior:
    """The prior that the caller gave for a parameter, if it is conjugate, or else the default."""
    if prior is None or isinstance(prior, Pooled):
        return default
    if not isinstance(prior, family):
        raise ModelError(
            f"{name} is learnt, and its conjugate prior is a {family.__name__}, but it is "
            f"{show(prior)}. For a prior of another family, use CustomModel."
        )
    return prior


def _broadcast(summary: Any, shape: Shape) -> Any:
    ndim = summary.observations.ndim
    return type(summary)(*(np.broadcast_to(each, shape + each.shape[ndim:]) for each in summary))


def _same(one: Any, other: Any) -> bool:
    return bool(np.array_equal(one, other) if isinstance(one, np.ndarray) else np.all(one == other))
