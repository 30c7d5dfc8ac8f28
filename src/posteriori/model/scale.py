"""The scale on which a learnt number is close to normal."""

from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats


class Scale(NamedTuple):
    """z = (asinh((x - centre) / width) - offset) / unit, or without the asinh if not `is_curved`.

    By its centre and width, this one family holds the log, its mirror image and scales for heavy
    tails (Johnson, 1949). Beyond `low` and `high`, the range of the data, it goes on straight. So
    every number is valid, and predictions have a mean.
    """

    centre: float
    width: float
    low: float
    high: float
    is_curved: bool = False
    offset: float = 0.0
    unit: float = 1.0

    def forward(self, x: Any) -> Floats:
        u = (np.asarray(x, float) - self.centre) / self.width
        if self.is_curved:
            inside = u.clip(*self._ends)
            u = np.arcsinh(inside) + (u - inside) / np.sqrt(1 + inside * inside)
        return np.asarray((u - self.offset) / self.unit)

    def inverse(self, z: Any) -> Floats:
        u = np.asarray(z, float) * self.unit + self.offset
        if self.is_curved:
            inside = u.clip(*np.arcsinh(self._ends))
            u = np.sinh(inside) + (u - inside) * np.cosh(inside)
        return np.asarray(self.centre + self.width * u)

    def is_wild(self, x: Any) -> Flags:
        """Whether each number lies ten times the data's range beyond it, as a typing slip may."""
        margin = 10 * (self.high - self.low)
        return np.asarray((x < self.low - margin) | (x > self.high + margin))

    def log_slope(self, x: Any) -> Floats:
        """The log of dz/dx."""
        straight = -np.log(self.width * self.unit)
        if not self.is_curved:
            return np.full(np.shape(x), straight)
        inside = ((np.asarray(x, float) - self.centre) / self.width).clip(*self._ends)
        return np.asarray(straight - np.log1p(inside * inside) / 2)

    @property
    def _ends(self) -> tuple[float, float]:
        return (self.low - self.centre) / self.width, (self.high - self.centre) / self.width
