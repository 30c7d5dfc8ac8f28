"""Distributions of lifetimes and sizes whose tails have closed forms."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import special

from posteriori.distributions.normal import Exponentiated, log_ratio
from posteriori.distributions.rules import POSITIVE, Numbers, Shape
from posteriori.distributions.special import log_complement
from posteriori.distributions.univariate import Continuous, moment_if


class _ByHazard(Continuous):
    """Defined by its cumulative hazard, −log P(X > x)."""

    @abstractmethod
    def _hazard(self, x: Numbers) -> Numbers: ...

    @abstractmethod
    def _log_small_hazard(self, x: Numbers) -> Numbers:
        """The hazard's log, where the hazard itself is about to underflow."""

    @abstractmethod
    def _at_hazard(self, hazard: Numbers) -> Numbers: ...

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        hazard = self._hazard(x)
        if upper:
            return -hazard
        return np.where(hazard > 1e-200, log_complement(-hazard), self._log_small_hazard(x))

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self._at_hazard(-(np.log(p) if upper else np.log1p(-p)))

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self._at_hazard(rng.standard_exponential(size))


class Weibull(_ByHazard):
    """A lifetime with P(X > x) = exp(−(x / scale)^shape).

    Parameters
    ----------
    shape, scale : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    shape: Numbers
    scale: Numbers
    _rules = (POSITIVE, POSITIVE)

    def _hazard(self, x: Numbers) -> Numbers:
        return (x / self.scale) ** self.shape

    def _log_small_hazard(self, x: Numbers) -> Numbers:
        return self.shape * log_ratio(x, self.scale)

    def _at_hazard(self, hazard: Numbers) -> Numbers:
        return self.scale * hazard ** (1 / self.shape)

    def _log_density(self, x: Numbers) -> Numbers:
        return _log_slope(self.shape, self.scale, x) - self._hazard(x)

    def _mean(self) -> Numbers:
        return self.scale * special.gamma(1 + 1 / self.shape)

    def _var(self) -> Numbers:
        return self.scale**2 * special.gamma(1 + 2 / self.shape) - self._mean() ** 2

    def _scipy(self, stats: Any) -> Any:
        return stats.weibull_min(self.shape, scale=self.scale)


class _PowerTail(_ByHazard):
    """P(X > x) = (1 + (x / scale)^power)^−shape."""

    shape: Numbers
    scale: Numbers
    power = 1.0  # a parameter only of Burr

    def _hazard(self, x: Numbers) -> Numbers:
        return self.shape * np.logaddexp(0, self.power * log_ratio(x, self.scale))

    def _log_small_hazard(self, x: Numbers) -> Numbers:
        return np.log(self.shape) + self.power * log_ratio(x, self.scale)

    def _at_hazard(self, hazard: Numbers) -> Numbers:
        growth = hazard / self.shape
        return self.scale * np.exp((growth + log_complement(-growth)) / self.power)

    def _log_density(self, x: Numbers) -> Numbers:
        decay = self._hazard(x) * (1 + 1 / self.shape)
        return np.log(self.shape) + _log_slope(self.power, self.scale, x) - decay

    def _moment(self, order: int) -> Numbers:
        r = order / self.power
        value = self.scale**order * special.gamma(1 + r) / special.poch(self.shape - r, r)
        return moment_if(self.shape > r, value)

    def _mean(self) -> Numbers:
        return self._moment(1)

    def _var(self) -> Numbers:
        return moment_if(self.shape * self.power > 2, self._moment(2) - self._mean() ** 2)


def _log_slope(power: Numbers, scale: Numbers, x: Numbers) -> Numbers:
    """The log derivative of (x / scale)^power."""
    growth = np.where(power == 1, 0.0, (power - 1) * log_ratio(x, scale))
    return np.log(power) - np.log(scale) + growth


class Burr(_PowerTail):
    """Burr's type XII: P(X > x) = (1 + (x / scale)^power)^−shape.

    Parameters
    ----------
    shape, scale, power : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    power: Numbers = 1.0
    _rules = (POSITIVE, POSITIVE, POSITIVE)

    def _scipy(self, stats: Any) -> Any:
        return stats.burr12(self.power, self.shape, scale=self.scale)


class Lomax(_PowerTail):
    """A lifetime with P(X > x) = (1 + x / scale)^−shape.

    Parameters
    ----------
    shape, scale : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    _rules = (POSITIVE, POSITIVE)

    def _scipy(self, stats: Any) -> Any:
        return stats.lomax(self.shape, scale=self.scale)


class Pareto(Exponentiated):
    """A size with P(X > x) = (minimum / x)^shape, from `minimum` up.

    Parameters
    ----------
    shape, minimum : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    shape: Numbers
    minimum: Numbers
    _rules = (POSITIVE, POSITIVE)

    def support(self) -> tuple[Numbers, Numbers]:
        return self.minimum, math.inf

    def _unit(self) -> Numbers:
        return self.minimum

    def _of_log(self) -> Continuous:
        return Weibull.unchecked(1.0, 1 / self.shape)

    def _mean(self) -> Numbers:
        return moment_if(self.shape > 1, self.minimum * self.shape / (self.shape - 1))

    def _var(self) -> Numbers:
        return moment_if(self.shape > 2, self._mean() ** 2 / self.shape / (self.shape - 2))

    def _scipy(self, stats: Any) -> Any:
        return stats.pareto(self.shape, scale=self.minimum)


class LogLomax(Exponentiated):
    """log(X / minimum) follows `Lomax(shape, scale)`. Every moment is infinite.

    Parameters
    ----------
    shape, scale, minimum : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    shape: Numbers
    scale: Numbers
    minimum: Numbers
    _rules = (POSITIVE, POSITIVE, POSITIVE)

    def support(self) -> tuple[Numbers, Numbers]:
        return self.minimum, math.inf

    def _unit(self) -> Numbers:
        return self.minimum

    def _of_log(self) -> Continuous:
        return Lomax.unchecked(self.shape, self.scale)

    def _mean(self) -> Numbers:
        return math.inf

    def _var(self) -> Numbers:
        return math.inf


class Uniform(Continuous):
    """Uniform from 0 to `bound`.

    Parameters
    ----------
    bound : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    bound: Numbers
    _rules = (POSITIVE,)

    def support(self) -> tuple[Numbers, Numbers]:
        return 0.0, self.bound

    def _log_density(self, x: Numbers) -> Numbers:
        return -np.log(self.bound)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        below = log_ratio(x, self.bound)
        return log_complement(below) if upper else below

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self.bound * (1 - p if upper else p)

    def _mean(self) -> Numbers:
        return self.bound / 2

    def _var(self) -> Numbers:
        return self.bound**2 / 12

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.bound * rng.random(size)

    def _scipy(self, stats: Any) -> Any:
        return stats.uniform(0, self.bound)


class UniformPareto(Continuous):
    """Uniform up to a bound that follows `Pareto(shape, knee)`: flat, then a power tail.

    Parameters
    ----------
    shape, knee : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    shape: Numbers
    knee: Numbers
    _rules = (POSITIVE, POSITIVE)

    def _log_density(self, x: Numbers) -> Numbers:
        beyond = np.maximum(log_ratio(x, self.knee), 0)
        return -np.log1p(1 / self.shape) - np.log(self.knee) - (self.shape + 1) * beyond

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        ratio = log_ratio(x, self.knee)
        below, above = ratio - np.log1p(1 / self.shape), -self.shape * ratio - np.log1p(self.shape)
        direct = np.where(ratio > 0, above, below)
        return np.where((ratio > 0) == upper, direct, log_complement(direct))

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        below, above = (1 - p, p) if upper else (p, 1 - p)
        flat = below * (1 + 1 / self.shape)
        return self.knee * np.where(
            flat <= 1, flat, (above * (1 + self.shape)) ** (-1 / self.shape)
        )

    def _mean(self) -> Numbers:
        return Pareto.unchecked(self.shape, self.knee)._mean() / 2

    def _var(self) -> Numbers:
        square = self.knee**2 * self.shape / (self.shape - 2) / 3
        return moment_if(self.shape > 2, square - self._mean() ** 2)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return Pareto.unchecked(self.shape, self.knee)._draw(size, rng) * rng.random(size)
