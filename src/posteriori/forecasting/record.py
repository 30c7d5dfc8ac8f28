"""What a model remembers of its data besides their sufficient statistics."""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from posteriori.distributions.rules import Numbers, Shape
from posteriori.forecasting.observations import Grouping

MOST_ROWS = 20_000


class Checksum(NamedTuple):
    """Sums that tell data sets apart in any family, order and pieces. NaN if unknown."""

    total: Numbers = math.nan
    squares: Numbers = math.nan
    covariate: Numbers = math.nan
    """The total exposure or trials: 3 in 10 are other data than 3 in 1,000."""

    @classmethod
    def of(cls, values: Numbers, pool: Grouping, discrete: bool) -> "Checksum":
        if discrete:  # small whole numbers often share their sum and their sum of squares
            values = np.abs(values)
            return cls(pool.sum(np.sqrt(values)), pool.sum(values))
        return cls(pool.sum(values), pool.sum(values * values))

    def differs(self, other: "Checksum", count: Numbers) -> bool:
        """By more than rounding."""
        sizes = np.sqrt(np.max(count, initial=0) * self.squares), self.squares, self.covariate
        return any(
            np.any(abs(a - b) > 1e-11 * s) for a, b, s in zip(self, other, sizes, strict=True)
        )


class Gaps(NamedTuple):
    """How many values a model was given that were missing, and that were censored."""

    missing: int = 0
    censored: int = 0

    def joined(self, other: "Gaps") -> "Gaps":
        return Gaps(self.missing + other.missing, self.censored + other.censored)


class Record(NamedTuple):
    checksum: Checksum = Checksum(0.0, 0.0)
    covariates: frozenset[str] = frozenset()
    """Those that the data came with, which therefore have no default from now on."""
    rows: Numbers = None
    """The group, value and covariate of each such observation, while there are few."""

    def joined(self, other: "Record") -> "Record":
        checksum = Checksum(*map(operator.add, self.checksum, other.checksum))
        rows = other.rows if self.rows is None else self.rows
        if self.rows is not None and other.rows is not None:
            rows = np.hstack([rows, other.rows]) if rows.shape[1] < MOST_ROWS else None
        return Record(checksum, self.covariates | other.covariates, rows)

    def rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers], ndim: int) -> "Record":
        """For groups of this shape and values of `ndim` axes, after `move` has picked groups."""
        sums = (
            move(np.broadcast_to(each, shape + np.shape(each)[np.ndim(each) - ndim :]))
            if np.ndim(each) >= ndim
            else each
            for each in self.checksum
        )
        rows = None
        if self.rows is not None:
            group = move(np.arange(math.prod(shape)).reshape(shape))
            rows = None if group.ndim else self.rows[:, self.rows[0] == group]
        return Record(Checksum(*sums), self.covariates, rows)

    def covariate_of(self, values: Numbers) -> Numbers:
        """The covariate that came with exactly these values, or None."""
        if self.rows is None or not np.array_equal(self.rows[1], values):
            return None
        return self.rows[2]
