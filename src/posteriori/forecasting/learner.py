"""How every conjugate model learns: a prior and a summary of the data."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from posteriori.distributions.distribution import show
from posteriori.distributions.labels import ENTRIES, ROWS, Axes, aligned, positions, same_labels
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.rules import (
    Numbers,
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
from posteriori.forecasting.grouped import GroupedModel, broadcast_summary
from posteriori.forecasting.grouped import Prior as Prior
from posteriori.forecasting.groups import are_labels, coded
from posteriori.forecasting.observations import Grouping, Observations, column
from posteriori.forecasting.record import MOST_ROWS, Checksum, Gaps, Record


class Learner(GroupedModel[Prior]):
    """A model that takes observations. A family supplies the abstract methods."""

    covariates: ClassVar[tuple[Covariate, ...]] = ()
    """What can be said of each observation, past or future."""
    past_covariates: ClassVar[tuple[Covariate, ...]] = ()
    discrete: ClassVar[bool] = False
    needs: ClassVar[str] = "at least one observation"
    """The data without which the default prior gives no predictive."""

    @abstractmethod
    def _summarise(self, rows: Observations) -> Any:
        """Check the rows, and pool them into a `summary_type`."""

    @abstractmethod
    def _posterior_given(self, summary: Any) -> Prior:
        """The posterior's parameters, which may still be improper."""

    @abstractmethod
    def _log_evidence(self, summary: Any) -> Numbers: ...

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

    def validate(self, values: Any, **covariates: Any) -> None:
        """Raise if these could not be observations of this model."""
        self.update(values, **covariates)

    def _read(self, values: Any, axes: Axes) -> Numbers:
        """The observations as floats. Their labels must fit `axes`, and are added to it."""
        if self.value_ndim:
            values = aligned("The data", values, axes, 1, counts=self.discrete)
        elif not (type(values) is list and values and type(values[0]) in (float, int)):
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
            summary = broadcast_summary(summary, shape)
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

    def _joined(self, old: Any, new: Any) -> Any:
        pairs = list(zip(old, new, strict=True))
        if any(one.shape != other.shape for one, other in pairs):
            raise DataError("Each observation must be as long as the earlier ones were.")
        return type(new)(*map(np.array, pairs)).pooled(Grouping())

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


def _same(one: Any, other: Any) -> bool:
    return bool(np.array_equal(one, other) if isinstance(one, np.ndarray) else np.all(one == other))
