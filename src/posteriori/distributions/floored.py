"""Amounts and counts that are made from a continuous value, and never fall below 0."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from posteriori.distributions.rules import Numbers, Shape
from posteriori.distributions.univariate import Continuous, Discrete, Univariate
from posteriori.errors import ModelError


class _Lowered(Univariate):
    """Made from a draw of `base`, less `shift`."""

    base: Univariate
    shift: float

    @property
    def batch_shape(self) -> Shape:
        return self.base.batch_shape

    def rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        return self.unchecked(self.base.rearranged(shape, move), self.shift)

    def _mean(self) -> Numbers:
        raise ModelError(
            "The far tail of this forecast rules its mean and its variance, and can make them "
            "infinite. Use the median and an interval."
        )

    _var = _mean

    def __repr__(self) -> str:
        return f"{self.base!r}, {type(self).__name__.lower()}"


class Floored(_Lowered, Continuous):
    """What would lie below 0 is 0. Its density at 0 is the chance of that."""

    def support(self) -> tuple[Numbers, Numbers]:
        """It starts one float below 0, since an end of a continuous support has no mass."""
        return -math.ulp(0), math.inf

    def _log_density(self, x: Numbers) -> Numbers:
        return np.where(x > 0, self.base.log_density(x + self.shift), self._log_tail(0.0, False))

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return self.base.log_tail(x + self.shift, upper)

    def quantile(self, p: Numbers, upper: bool) -> Numbers:
        return np.maximum(self.base.quantile(p, upper) - self.shift, 0)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return np.maximum(self.base.rvs(size, rng) - self.shift, 0)


class Rounded(_Lowered, Discrete):
    """The nearest count."""

    def _log_density(self, x: Numbers) -> Numbers:
        # Of the two tails, the smaller loses no digits in the subtraction.
        below, above = self.log_tail(x, False), self.log_tail(x - 1, True)
        inner = np.where(below < above, self.log_tail(x - 1, False), self.log_tail(x, True))
        outer = np.minimum(below, above)
        return outer + np.log(-np.expm1(inner - outer))

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return self.base.log_tail(x + self.shift + 0.5, upper)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return nearest_count(self.base.quantile(p, upper) - self.shift)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return nearest_count(self.base.rvs(size, rng) - self.shift)


def nearest_count(x: Numbers) -> Numbers:
    return np.rint(np.maximum(x, 0))
