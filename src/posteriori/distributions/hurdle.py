"""An amount that is often exactly nothing, such as a day's rain or a customer's spending."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np

from posteriori.distributions.rules import Numbers, Shape
from posteriori.distributions.univariate import Continuous, Univariate


class Hurdle(Continuous):
    """0 with this `chance`, and otherwise as `positive`. Its density at 0 is that chance."""

    chance: Numbers
    positive: Univariate

    @property
    def batch_shape(self) -> Shape:
        return np.broadcast_shapes(np.shape(self.chance), self.positive.batch_shape)

    def rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        chance = move(np.broadcast_to(self.chance, shape))
        return self.unchecked(chance, self.positive.rearranged(shape, move))

    def support(self) -> tuple[Numbers, Numbers]:
        """It starts one float below 0, since an end of a continuous support has no mass."""
        return -math.ulp(0), math.inf

    def _log_density(self, x: Numbers) -> Numbers:
        return np.where(
            x > 0, np.log1p(-self.chance) + self.positive._log_density(x), np.log(self.chance)
        )

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        tail = np.log1p(-self.chance) + self.positive.log_tail(x, upper)
        return tail if upper else np.logaddexp(np.log(self.chance), tail)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        own = (p if upper else p - self.chance) / (1 - self.chance)
        return self.positive.quantile(np.clip(own, 0, 1), upper)

    def _mean(self) -> Numbers:
        return (1 - self.chance) * self.positive.mean()

    def _var(self) -> Numbers:
        return (1 - self.chance) * (self.positive.var() + self.chance * self.positive.mean() ** 2)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return np.where(rng.random(size) < self.chance, 0.0, self.positive.rvs(size, rng))

    def __repr__(self) -> str:
        return f"0, or else {self.positive!r}"
