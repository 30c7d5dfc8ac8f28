"""The distributions that the belief about a linear node is made of."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np
from scipy import special

from posteriori.arrays import Floats
from posteriori.distributions.mixture import Mixture, mixture
from posteriori.distributions.normal import Normal, StudentT
from posteriori.distributions.rules import NUMBER, Numbers, Shape
from posteriori.distributions.univariate import Continuous, Univariate
from posteriori.model.linear import MonotoneScale

_SCORES = np.linspace(-6, 6, 61)  # the trapezoid rule over these converges fast for smooth scales
_SCORE_WEIGHTS = special.softmax(-(_SCORES**2) / 2)
_ROWS_AT_ONCE = 2**10


class Component(Continuous):
    """Student's t, which is normal where `df` is infinite, and a point mass where `scale` is 0."""

    df: Numbers
    loc: Numbers
    scale: Numbers
    _rules = (NUMBER, NUMBER, NUMBER)

    def support(self) -> tuple[Numbers, Numbers]:
        return -math.inf, math.inf

    def _log_density(self, x: Numbers) -> Numbers:
        at_mass = np.where(x == self.loc, math.inf, -math.inf)
        return self._each(lambda own: own._log_density(x), at_mass)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        step = np.where((x < self.loc) == upper, 0.0, -math.inf)
        return self._each(lambda own: own.log_tail(x, upper), step)

    def quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self._each(lambda own: own.quantile(p, upper), self.loc)

    def _mean(self) -> Numbers:
        return self.loc

    def _var(self) -> Numbers:
        return self.scale**2 * _widening(self.df)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self._each(lambda own: own._draw(size, rng), self.loc)

    def _each(self, read: Callable[[Continuous], Numbers], of_mass: Numbers) -> Numbers:
        is_normal, scale = np.isinf(self.df), np.where(self.scale, self.scale, 1)
        result = read(Normal.unchecked(self.loc, scale))
        if not is_normal.all():
            heavy = StudentT.unchecked(np.where(is_normal, 3, self.df), self.loc, scale)
            result = np.where(is_normal, result, read(heavy))
        return np.where(self.scale, result, of_mass)


class Rescaled(Continuous):
    """The distribution of a number that has the distribution `inner` on its `scale`."""

    inner: Univariate
    scale: MonotoneScale

    def support(self) -> tuple[Numbers, Numbers]:
        return -math.inf, math.inf

    def _log_density(self, x: Numbers) -> Numbers:
        return self.inner.log_density(self.scale.forward(x)) + self.scale.log_slope(x)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return self.inner.log_tail(self.scale.forward(x), upper)

    def quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self.scale.inverse(self.inner.quantile(p, upper))

    def _mean(self) -> Numbers:
        weights, means, _ = self._moments()
        return weights @ means

    def _var(self) -> Numbers:
        weights, means, variances = self._moments()
        return weights @ (variances + (means - weights @ means) ** 2)

    def _moments(self) -> tuple[Floats, Floats, Floats]:
        is_mixture = isinstance(self.inner, Mixture)
        each, weights = self.inner.parameters.values() if is_mixture else (self.inner, 1.0)
        flat = Component.unchecked(*np.atleast_1d(*cast(Component, each).parameters.values()))
        return np.atleast_1d(weights), *rescaled_moments(flat, self.scale)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.scale.inverse(self.inner.rvs(size, rng))

    def __repr__(self) -> str:
        return f"{self.inner!r}, on a fitted scale"


def distribution_of(
    df: Floats, loc: Floats, sd: Floats, weights: Floats, scale: MonotoneScale | None
) -> Univariate:
    """The mixture of these components, on the user's scale."""
    if scale:
        return Rescaled(mixture(Component.unchecked(df, loc, sd), weights), scale)
    is_normal = np.isinf(df).all() and sd[weights > 0].all()
    each = Normal.unchecked(loc, sd) if is_normal else Component.unchecked(df, loc, sd)
    return mixture(each, weights)


def rescaled_moments(each: Component, scale: MonotoneScale | None) -> tuple[Floats, Floats]:
    """The mean and variance of each component on the user's scale, by quadrature."""
    if not scale:
        return each.loc, each.var()
    freedoms, kinds = np.unique(each.df, return_inverse=True)
    points = special.stdtrit(freedoms[:, None].clip(max=1e12), special.ndtr(-abs(_SCORES)))
    points *= -np.sign(_SCORES)
    # With the right variance, the rule is exact where the scale is straight.
    widening = _widening(freedoms)
    points *= np.sqrt(np.where(freedoms > 2, widening / (points**2 @ _SCORE_WEIGHTS), 1))[:, None]
    means, variances = np.empty((2, len(kinds)))
    for start in range(0, len(kinds), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        x = scale.inverse(each.loc[rows, None] + each.scale[rows, None] * points[kinds[rows]])
        means[rows] = x @ _SCORE_WEIGHTS
        variances[rows] = (x - means[rows, None]) ** 2 @ _SCORE_WEIGHTS
    return means, np.where(each.df > 2, variances, math.inf)


def _widening(df: Numbers) -> Numbers:
    """The variance of a standard t."""
    return np.where(df > 2, 1 + 2 / np.where(df > 2, df - 2, 1), math.inf)
