"""What every distribution of one number offers, built from the little that each one declares."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from posteriori.distributions.distribution import Distribution
from posteriori.distributions.labels import aligned
from posteriori.distributions.rules import (
    NUMBER,
    PROBABILITY,
    Numbers,
    checked,
    common_shape,
    everywhere,
    quietly,
)
from posteriori.distributions.special import LOG_2PI
from posteriori.errors import DataError

_FAR = 1e-5  # SciPy's inverses are verified beyond this tail probability
_NEWTON_STEPS = 10


class Univariate(Distribution):
    """A distribution of one number.

    Arguments broadcast with the batch, and one that is NaN or out of range is a `DataError`. A
    subclass gives its log density and log tails inside its support, and its moments.
    """

    def support(self) -> tuple[Numbers, Numbers]:
        """The lowest and the highest possible value."""
        return 0.0, math.inf

    @abstractmethod
    def _log_density(self, x: Numbers) -> Numbers: ...

    @abstractmethod
    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        """log P(X > x) if `upper`, else log P(X ≤ x), each computed directly."""

    @abstractmethod
    def _mean(self) -> Numbers: ...

    @abstractmethod
    def _var(self) -> Numbers: ...

    @quietly
    def log_density(self, x: Any) -> Numbers:
        """The log of the density at x or, for a count, of its probability.

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        x = self._argument("x", x)
        low, high = self.support()
        inside = (x >= low) & (x <= high) & np.isfinite(x)
        if isinstance(self, Discrete):
            inside &= x == np.floor(x)
            x = np.where(inside, x, low)
        return np.where(inside, self._log_density(x), -math.inf)[()]

    @quietly
    def _density(self, x: Any) -> Numbers:
        """The density at x or, for a count, its probability.

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        return np.exp(self.log_density(x))

    @abstractmethod
    def log_tail(self, x: Numbers, upper: bool) -> Numbers:
        """`logsf` if `upper`, else `logcdf`, with no check of `x`."""

    @abstractmethod
    def quantile(self, p: Numbers, upper: bool) -> Numbers:
        """`isf` if `upper`, else `ppf`, with no check of `p`."""

    @quietly
    def logcdf(self, x: Any) -> Numbers:
        """log P(X ≤ x), accurate however far out.

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        return self.log_tail(self._argument("x", x), False)[()]

    @quietly
    def logsf(self, x: Any) -> Numbers:
        """log P(X > x), accurate however far out.

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        return self.log_tail(self._argument("x", x), True)[()]

    def cdf(self, x: Any) -> Numbers:
        """P(X ≤ x).

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        return np.exp(self.logcdf(x))

    def sf(self, x: Any) -> Numbers:
        """P(X > x).

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        return np.exp(self.logsf(x))

    @quietly
    def ppf(self, q: Any) -> Numbers:
        """The smallest x with P(X ≤ x) ≥ q.

        Parameters
        ----------
        q : float or array_like
            Between 0 and 1.

        Returns
        -------
        float or ndarray
        """
        return self.quantile(self._argument("q", q, PROBABILITY), False)[()]

    @quietly
    def isf(self, q: Any) -> Numbers:
        """The smallest x with P(X > x) ≤ q.

        Parameters
        ----------
        q : float or array_like
            Between 0 and 1.

        Returns
        -------
        float or ndarray
        """
        return self.quantile(self._argument("q", q, PROBABILITY), True)[()]

    @quietly
    def interval(self, level: Any = 0.95) -> tuple[Numbers, Numbers]:
        """The central interval.

        Parameters
        ----------
        level : float or array_like
            The chance that it holds the value.

        Returns
        -------
        low, high : float or ndarray
        """
        tail = (1 - self._argument("level", level, PROBABILITY)) / 2
        return self.quantile(tail, False)[()], self.quantile(tail, True)[()]

    def median(self) -> Numbers:
        """The median of each distribution in the batch."""
        return self.ppf(0.5)

    @quietly
    def mean(self) -> Numbers:
        """The mean, which may be infinite. A `ModelError` if it does not exist."""
        return self._mean() + np.zeros(self.batch_shape)

    @quietly
    def var(self) -> Numbers:
        """The variance, which may be infinite. A `ModelError` if there is no mean."""
        return self._var() + np.zeros(self.batch_shape)

    def std(self) -> Numbers:
        """The square root of `var`."""
        return np.sqrt(self.var())

    def _facts(self) -> list[tuple[str, str]]:
        if self.batch_shape:
            return super()._facts()
        interval = "{:.5g} to {:.5g}".format(*self.interval(0.95))
        return [*super()._facts(), ("median", f"{self.median():.5g}"), ("95% interval", interval)]

    def _argument(self, name: str, value: Any, rule: Any = NUMBER) -> Numbers:
        value = checked(name, aligned(name, value, dict(self._axes)), rule, DataError)
        if value.ndim:
            common_shape(f"{name} and the parameters", value.shape, self.batch_shape)
        return value


class Continuous(Univariate):
    """A distribution of a real number."""

    logpdf, pdf = Univariate.log_density, Univariate._density

    def log_tail(self, x: Numbers, upper: bool) -> Numbers:
        low, high = self.support()
        return _with_ends(self._log_tail(x, upper), x <= low, x >= high, upper)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self._solve(p, upper)

    def quantile(self, p: Numbers, upper: bool) -> Numbers:
        x = self._quantile(p, upper)
        if everywhere((p >= _FAR) & (p <= 1 - _FAR)):
            return x
        close = np.abs(self.log_tail(x, upper) - np.log(p)) <= 1e-11 * np.minimum(1, 1 - p)
        if not everywhere(close := close | (p == 0) | (p == 1)):
            x = np.where(close, x, self._solve(p, upper))
        low, high = self.support()
        return np.where(p == upper, low, np.where(p == 1 - upper, high, x))

    def _refined(self, start: Numbers, p: Numbers, upper: bool) -> Numbers:
        """Newton's method from a nearby `start`, on scales where a tail is nearly straight.

        Those are the normal score of the tail, and the log odds of x between its finite bounds.
        """
        low, high = self.support()
        shape = np.broadcast_shapes(np.shape(start), self.batch_shape)
        x, target = np.array(np.broadcast_to(start, shape), float), special.ndtri(p)
        for _ in range(_NEWTON_STEPS):
            score = special.ndtri_exp(self.log_tail(x, upper))
            slope = np.exp(self.log_density(x) + (score**2 + LOG_2PI) / 2) * (-1 if upper else 1)
            step, miss = (target - score) / slope, np.abs(target - score)
            below, above = x - low, high - x
            growth = np.exp(np.clip(step * (1 / below + 1 / above), -30, 30))
            bounded = low + below * growth / (1 + (growth - 1) * below / (high - low))
            moved = np.where(np.isfinite(low), bounded, x + step)
            x = np.where(np.isfinite(moved), moved, x)
            if not np.any((miss > 1e-7) & np.isfinite(moved)):
                break
        if (lost := ~(miss <= 1e-7)).any():
            x[lost] = self.rearranged(shape, lambda each: each[lost])._solve(
                np.broadcast_to(p, shape)[lost], upper
            )
        return x

    def _solve(self, p: Numbers, upper: bool) -> Numbers:
        """Bisect the floats themselves, in the order of their bits: 64 steps at any scale."""

        def ordered(bits: Numbers) -> Numbers:
            return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)

        shape = np.broadcast_shapes(np.shape(p), self.batch_shape)
        low, high = (ordered(np.full(shape, end, float).view(np.int64)) for end in self.support())
        log_p = np.log(p)
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            tail = self.log_tail(ordered(middle).view(float), upper)
            reached = tail <= log_p if upper else tail >= log_p
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return ordered(high).view(float)


class Discrete(Univariate):
    """A distribution of a count. Quantiles are floats, since one can be infinite."""

    logpmf, pmf = Univariate.log_density, Univariate._density

    def log_tail(self, x: Numbers, upper: bool) -> Numbers:
        low, high = self.support()
        below, above = x < low, x >= high
        k = np.where(below | above, low, np.floor(x))
        return _with_ends(self._log_tail(k, upper), below, above, upper)

    def quantile(self, p: Numbers, upper: bool) -> Numbers:
        low, high = self.support()
        # Lean towards the smaller count, so that rounding cannot miss an exact tie.
        slack = 1e-11 * np.minimum(p, 1 - p) + 1.2e-16 * (p > 0.5)
        ends = (p == 0) | (p == 1)
        k = self._quantile(np.where(ends, 0.5, p + slack if upper else p - slack), upper)
        return np.where(p == upper, low, np.where(ends, high, k))

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        log_p = np.log(p)

        def reached(k: Numbers) -> Numbers:
            tail = self.log_tail(k, upper)
            return tail <= log_p if upper else tail >= log_p

        shape = np.broadcast_shapes(np.shape(p), self.batch_shape)
        least, most = self.support()
        low, high = np.full(shape, least - 1.0), np.full(shape, most, float)
        for k in self._guesses(p, upper):
            inside = (k > low) & (k < high)
            yes = reached(np.where(inside, k, 0.0))
            low, high = np.where(inside & ~yes, k, low), np.where(inside & yes, k, high)
        return _first_count(reached, low, high)

    def _guesses(self, p: Numbers, upper: bool) -> tuple[Numbers, ...]:
        """Counts that may bracket a quantile, where each tail is costly."""
        return ()


def _first_count(reached: Callable[[Numbers], Numbers], low: Numbers, high: Numbers) -> Numbers:
    """The smallest whole number in (low, high] that is reached. Wide ranges are cut in logs."""
    while True:
        base = low + 2
        leap = np.minimum(np.sqrt(base) * np.sqrt(np.minimum(high, 1.7e308)), 4 * base**1.5)
        middle = np.floor(np.where(high > 4 * base, leap, low + (high - low) / 2))
        open_ = (middle > low) & (middle < high)
        if not open_.any():
            return high
        yes = reached(np.where(open_, middle, 0.0))
        low, high = np.where(open_ & ~yes, middle, low), np.where(open_ & yes, middle, high)


def _with_ends(log_tail: Numbers, below: Numbers, above: Numbers, upper: bool) -> Numbers:
    certain, impossible = (below, above) if upper else (above, below)
    return np.where(certain, 0.0, np.where(impossible, -math.inf, np.minimum(log_tail, 0.0)))


def moment_if(exists: Any, value: Numbers) -> Numbers:
    """A moment that is infinite unless `exists`."""
    return np.where(exists, value, math.inf)
