"""Observations on their way into a model: checked, without the missing ones, and by group."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posteriori.distributions.labels import UNLABELLED, Axes, arranged, parted
from posteriori.distributions.rules import (
    COUNT,
    NON_NEGATIVE,
    BadObservation,
    Numbers,
    Rule,
    Shape,
    as_floats,
    common_shape,
    require_room,
    spell,
)
from posteriori.errors import DataError, TooLarge
from posteriori.variables import listing

MOST_GROUPS = 100_000_000


@dataclass(slots=True)
class Grouping:
    """Adds up rows, which lie along the first axis: all together, or by their group's code."""

    codes: NDArray[np.intp] | None = None
    shape: Shape = ()
    weights: Numbers = None

    def weighted(self, weights: Numbers) -> "Grouping":
        both = weights if self.weights is None else weights * self.weights
        return Grouping(self.codes, self.shape, both)

    def count(self, rows: int) -> Numbers:
        if self.codes is None and self.weights is None:
            return np.float64(rows)
        return self.sum(np.ones(rows))

    def sum(self, rows: Numbers) -> Numbers:
        if self.weights is not None:
            rows = (rows.T * self.weights.T).T
        if self.codes is None:
            return np.add.reduce(rows, axis=0)
        size, each = math.prod(self.shape), rows.shape[1:]
        require_room("The groups' sums", size * math.prod(each))
        columns = rows.reshape(len(rows), math.prod(each)).T
        sums = [np.bincount(self.codes, column, size) for column in columns]
        return np.stack(sums, axis=-1, dtype=float).reshape(self.shape + each)

    def max(self, rows: Numbers) -> Numbers:
        """Of values that are not negative."""
        if self.codes is None:
            return rows.max(axis=0, initial=0.0)
        largest = np.zeros(math.prod(self.shape))
        np.maximum.at(largest, self.codes, rows)
        return largest.reshape(self.shape)

    def tally(self, categories: NDArray[np.intp], length: int) -> Numbers:
        require_room("The groups' counts", math.prod(self.shape) * length)
        cells = categories if self.codes is None else self.codes * length + categories
        counts = np.bincount(cells, self.weights, math.prod(self.shape) * length)
        return counts.astype(float).reshape(*self.shape, length)

    def spread(self, pooled: Numbers) -> Numbers:
        """Give each row its own group's value."""
        if self.codes is None:
            return pooled
        return pooled.reshape(-1, *pooled.shape[len(self.shape) :])[self.codes]


class Observations:
    """One row for each observation that is present, whatever shape the caller's arrays had.

    `values` has the observations on its last axis, or on the one before if each is a vector.
    `covariates` are given for each observation or once for all, as exposures are.
    """

    def __init__(
        self, values: Numbers, ndim: int, covariates: Mapping[str, Any], model_shape: Shape
    ) -> None:
        if values.ndim < ndim:
            raise DataError(f"Each observation must be a vector, but the data are {spell(values)}.")
        given, each = values.shape[: values.ndim - ndim], values.shape[values.ndim - ndim :]
        covariates = {name: as_floats(name, covariate) for name, covariate in covariates.items()}
        self._given = self._shape = given or (1,)
        for name, covariate in covariates.items():
            self._shape = common_shape(f"The data and {name}", self._shape, covariate.shape)
            if given and self._shape[-1] != given[-1]:
                raise DataError(f"{name} has {self._shape[-1]} entries, for one observation.")
        codes, batch = None, model_shape
        if "groups" not in covariates and (model_shape or len(self._shape) > 1):
            batch = _batch_of(self._shape, model_shape)
            self._shape = (*batch, self._shape[-1])
            codes = np.repeat(np.arange(math.prod(batch)), self._shape[-1])
        self.values = _rows(values, self._shape, each)
        self.covariates = {
            name: _rows(covariate, self._shape, ()) for name, covariate in covariates.items()
        }
        self.pool = Grouping(codes, batch)
        self._kept: Any = None
        self.missing = 0
        if np.count_nonzero(missing := np.isnan(self.values)):
            self._keep(~missing.any(axis=1) if ndim else ~missing)
            self.missing = len(missing) - len(self.values)
        if "groups" in covariates:
            self._group(model_shape, covariates["groups"])
        if "weights" in covariates:
            self.check("a weight", self.covariates["weights"], NON_NEGATIVE)
            self._keep(self.covariates["weights"] > 0)
            self.pool.weights = self.covariates["weights"]

    def __len__(self) -> int:
        return len(self.values)

    def known(self, value: Numbers) -> Numbers:
        """A model's known parameter, for each row."""
        if not np.ndim(value):
            return value
        return self.pool.spread(np.broadcast_to(value, self.pool.shape))

    def check(self, name: str, values: Numbers, rule: Rule) -> None:
        self.require(rule.holds(values), f"{name} must be {rule.text}, but is {{}}.", values)

    def check_events(self) -> None:
        self.check("a count", self.values, COUNT)
        possible = (self.covariates["exposure"] > 0) | (self.values == 0)
        self.require(possible, "{} events need an exposure above 0.", self.values)

    def check_successes(self, trials: Numbers) -> None:
        self.check("a count of successes", self.values, COUNT)
        fault = "successes cannot outnumber trials, but there are {} in {}."
        self.require(self.values <= trials, fault, self.values, trials)

    def require(self, holds: Any, fault: str, *shown: Numbers) -> None:
        """Raise for the first row that fails, with its own `shown` values put into `fault`."""
        if np.count_nonzero(holds) == holds.size:
            return
        row = int(np.argmin(holds.reshape(len(self), -1).all(axis=1)))
        cell = row if self._kept is None else self._kept[row]
        place = np.unravel_index(cell, self._shape)[-len(self._given) :]
        position = tuple(min(int(i), n - 1) for i, n in zip(place, self._given, strict=True))
        values = (spell(each[row] if np.ndim(each) else each) for each in shown)
        raise BadObservation(position, fault.format(*values))

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        if kept.all():
            return
        self._kept = np.flatnonzero(kept) if self._kept is None else self._kept[kept]
        self.values = self.values[kept]
        self.covariates = {name: covariate[kept] for name, covariate in self.covariates.items()}
        if self.pool.codes is not None:
            self.pool.codes = self.pool.codes[kept]

    def _group(self, model_shape: Shape, given: Numbers) -> None:
        codes = self.covariates["groups"]
        self.check("a group's code", codes, COUNT)
        # A group whose values are all missing still has its place.
        size = math.prod(model_shape) if model_shape else np.nanmax(given, initial=-1) + 1
        require_few_groups(size)
        fault = f"a group's code must be below the model's {size:.0f} groups, but is {{}}."
        self.require(codes < size, fault, codes)
        self.pool = Grouping(codes.astype(np.intp), model_shape or (int(size),))


def column(name: str, value: Any, axes: Axes) -> Any:
    """One cell for each observation, in the order of the rows' labels in `axes`."""
    if isinstance(value, UNLABELLED):
        return value
    cells, labels = parted(value)
    if len(labels) > 1 and len(labels[-1]) > 1:
        raise DataError(
            f"{name} must be one column, but has {listing(list(labels[-1]))}. Choose one, or pass "
            "a NumPy array with a row for each group."
        )
    return arranged(name, cells, labels, axes)


def require_few_groups(size: float) -> None:
    if size > MOST_GROUPS:
        raise TooLarge(
            f"That makes {spell(size)} groups, but the limit is {MOST_GROUPS:,}. Number them "
            "from 0, as np.unique(labels, return_inverse=True) does."
        )


def _rows(array: Numbers, shape: Shape, each: Shape) -> Numbers:
    if array.shape != shape + each:
        array = np.broadcast_to(array, shape + each)
    return array if len(shape) == 1 else array.reshape(math.prod(shape), *each)


def _batch_of(data_shape: Shape, model_shape: Shape) -> Shape:
    if data_shape == model_shape and data_shape[-1] > 1:
        raise DataError(
            f"The data and the model both have shape {data_shape}, which is ambiguous. Pass "
            "data[..., None] for one observation in each group, or data[None] to give every "
            "group all of them."
        )
    return common_shape("The model's groups and the data's", model_shape, data_shape[:-1])
