"""The scales on which a series is modelled: its values and, if none is negative, their logs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from posteriori.distributions.blends import blend
from posteriori.distributions.floored import Floored, Rounded, nearest_count
from posteriori.distributions.hurdle import Hurdle
from posteriori.distributions.mixture import mixed
from posteriori.distributions.normal import LogStudentT, StudentT
from posteriori.distributions.rules import COUNT, Numbers

_LARGE_COUNT = 100  # whole numbers that stay above it are as good as measurements


@dataclass(frozen=True)
class Scales:
    """Both scales are free of units, and stretch the data alike, so their evidence compares."""

    centre: float
    """The value that is 0 on both scales, once `shift` has been added."""
    unit: float
    shift: float
    """What is added to the values, so that a 0 has a log."""
    is_floored: bool
    are_counts: bool
    least: float
    """The variance that comes of rounding the values."""

    @classmethod
    def of(cls, values: Numbers) -> Self:
        distinct, low = np.unique(values), values.min()
        are_counts = bool(low < _LARGE_COUNT and COUNT.holds(values).all())
        shift = np.quantile(values[values > 0], 0.25) if low == 0 else 0.0
        centre = np.exp(np.log(values[1:] + shift).mean()) if low >= 0 else np.median(values)
        gaps = np.diff(distinct)
        unit, multiples = np.median(gaps), gaps / gaps.min()
        is_rounded = np.abs(multiples - np.rint(multiples)).max() < 1e-6
        grain = 1 if are_counts else gaps.min() * (1 if is_rounded else 1e-3)
        return cls(centre, unit, shift, bool(low >= 0), are_counts, (grain / unit) ** 2 / 12)

    def scaled(self, values: Numbers) -> Numbers:
        """With a column for each scale."""
        excess = values + self.shift - self.centre
        logs = [self.centre * np.log((values + self.shift) / self.centre)] * self.is_floored
        return np.column_stack([excess, *logs]) / self.unit

    def values(self, y: Numbers, logs: Numbers) -> Numbers:
        """The way back, from the scale of the `logs` where that is true."""
        y = y * self.unit
        x = np.where(logs, self.centre * np.exp(y / self.centre), self.centre + y) - self.shift
        return nearest_count(x) if self.are_counts else np.maximum(x, 0) if self.is_floored else x

    def mixture(self, t: StudentT, weights: Numbers, logs: Numbers, zero: Numbers) -> Any:
        """A value from components on the scales, along a last axis. `zero` is a chance of 0."""
        parts, shares = [], []
        for of_logs in np.unique(logs):
            own, chosen = t[..., logs == of_logs], weights[..., logs == of_logs]
            kind = LogStudentT if of_logs else StudentT
            origin, size = (
                (np.log(self.centre), self.unit / self.centre)
                if of_logs
                else (self.centre, self.unit)
            )
            shares.append(chosen.sum(axis=-1))
            components = kind.unchecked(own.df, origin + own.loc * size, own.scale * size)
            parts.append(mixed(components, chosen / shares[-1][..., None]))
        base = blend(parts, np.stack(shares, axis=-1))
        base = base if zero is None else Hurdle.unchecked(zero, base)
        if not self.is_floored:
            return base
        return (Rounded if self.are_counts else Floored).unchecked(base, self.shift)
