"""The normal distribution, Student's t, and their exponentials."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import special

from posteriori.distributions.rules import FINITE, POSITIVE, Numbers, Shape, everywhere, spell
from posteriori.distributions.special import LOG_2PI, draw_log_gamma, log_beta_cdf, log_peak
from posteriori.distributions.univariate import Continuous, moment_if
from posteriori.errors import ModelError


class Normal(Continuous):
    """The normal distribution.

    Parameters
    ----------
    loc : float or array_like
        The mean.
    scale : float or array_like
        The standard deviation, above 0.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    loc: Numbers
    scale: Numbers
    _rules = (FINITE, POSITIVE)

    def support(self) -> tuple[Numbers, Numbers]:
        return -math.inf, math.inf

    def _log_density(self, x: Numbers) -> Numbers:
        return -(((x - self.loc) / self.scale) ** 2 + LOG_2PI) / 2 - np.log(self.scale)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return special.log_ndtr((self.loc - x if upper else x - self.loc) / self.scale)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        offset = self.scale * special.ndtri(p)
        return self.loc - offset if upper else self.loc + offset

    def _mean(self) -> Numbers:
        return self.loc

    def _var(self) -> Numbers:
        return self.scale**2

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.loc + self.scale * rng.standard_normal(size)

    def _scipy(self, stats: Any) -> Any:
        return stats.norm(self.loc, self.scale)


class StudentT(Continuous):
    """Student's t, as `loc + scale * T`. Its variance is larger than `scale` squared.

    Parameters
    ----------
    df : float or array_like
        The degrees of freedom, above 0.
    loc, scale : float or array_like
        The centre, and a positive scale.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    df: Numbers
    loc: Numbers
    scale: Numbers
    _rules = (POSITIVE, FINITE, POSITIVE)

    def support(self) -> tuple[Numbers, Numbers]:
        return -math.inf, math.inf

    def _log_density(self, x: Numbers) -> Numbers:
        distance = np.abs(x - self.loc) / self.scale
        return log_student(self.df, 1, distance) - np.log(self.scale)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        z = (x - self.loc if upper else self.loc - x) / self.scale
        reach = np.abs(z) / np.sqrt(self.df)
        square = np.minimum(reach, 1e100) ** 2  # beyond that, the tail is a plain power
        both = log_beta_cdf(self.df / 2, 0.5, 1 / (1 + square), square / (1 + square))
        further = np.maximum(np.log(np.abs(z) / 1e100) - np.log(self.df) / 2, 0)
        one = both - self.df * further - math.log(2)
        return np.where(z > 0, one, np.log1p(-np.exp(one)))

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        if not everywhere(self.df > 0.1):  # SciPy's inverse stops short of such heavy tails
            return self._solve(p, upper)
        offset = self.scale * special.stdtrit(self.df, p)
        return self.loc - offset if upper else self.loc + offset

    def _mean(self) -> Numbers:
        require_mean(self.df)
        return self.loc

    def _var(self) -> Numbers:
        require_mean(self.df)
        return moment_if(self.df > 2, self.scale**2 * self.df / (self.df - 2))

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.loc + self.scale * draw_t_scale(self.df, size, rng) * rng.standard_normal(size)

    def _scipy(self, stats: Any) -> Any:
        return stats.t(self.df, self.loc, self.scale)


def log_student(df: Numbers, dimensions: int, distance: Numbers) -> Numbers:
    """The log density of a standard t vector at a distance from its centre."""
    a, extra = df / 2, dimensions / 2
    constant = log_peak(a) - log_peak(a + extra) + (a + extra) * np.log1p(extra / a) - extra
    reach = distance / np.sqrt(df)
    decay = np.where(reach < 1e100, np.log1p(reach**2), 2 * np.log(distance) - np.log(df))
    return constant - extra * LOG_2PI - (a + extra) * decay


def draw_t_scale(df: Numbers, size: Shape, rng: np.random.Generator) -> Numbers:
    """The random factor that turns a normal draw into a t draw."""
    return np.exp((np.log(df / 2) - draw_log_gamma(df / 2, size, rng)) / 2)


def require_mean(df: Numbers) -> None:
    if not everywhere(df > 1):
        raise ModelError(
            "Student's t has a mean and a variance only above 1 degree of freedom, but this has "
            f"{spell(np.min(df))}. Use the median and an interval, or add data."
        )


class Exponentiated(Continuous):
    """`_unit() * exp(Y)`, where Y follows `_of_log()`."""

    @abstractmethod
    def _of_log(self) -> Continuous: ...

    def _unit(self) -> Numbers:
        return 1.0

    def _log_density(self, x: Numbers) -> Numbers:
        inner = self._of_log()._log_density(log_ratio(x, self._unit()))
        return np.where(x > 0, inner - np.log(x), -math.inf)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return self._of_log().log_tail(log_ratio(x, self._unit()), upper)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self._unit() * np.exp(self._of_log().quantile(p, upper))

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self._unit() * np.exp(self._of_log()._draw(size, rng))


def log_ratio(x: Numbers, unit: Numbers) -> Numbers:
    """log(x / unit), with all its digits when the two are close, and when they are far apart."""
    excess = (x - unit) / unit
    return np.where((excess > -0.5) & (excess < 1e300), np.log1p(excess), np.log(x) - np.log(unit))


class LogNormal(Exponentiated):
    """A value whose logarithm is normal.

    Parameters
    ----------
    loc, scale : float or array_like
        The mean and the standard deviation of the logarithm.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    loc: Numbers
    scale: Numbers
    _rules = (FINITE, POSITIVE)

    def _of_log(self) -> Continuous:
        return Normal.unchecked(self.loc, self.scale)

    def _mean(self) -> Numbers:
        return np.exp(self.loc + self.scale**2 / 2)

    def _var(self) -> Numbers:
        return np.expm1(self.scale**2) * self._mean() ** 2

    def _scipy(self, stats: Any) -> Any:
        return stats.lognorm(self.scale, scale=np.exp(self.loc))


class LogStudentT(Exponentiated):
    """A value whose logarithm follows `StudentT(df, loc, scale)`. Every moment is infinite.

    Parameters
    ----------
    df : float or array_like
        The degrees of freedom, above 0.
    loc, scale : float or array_like
        The centre, and a positive scale.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    df: Numbers
    loc: Numbers
    scale: Numbers
    _rules = (POSITIVE, FINITE, POSITIVE)

    def _of_log(self) -> Continuous:
        return StudentT.unchecked(self.df, self.loc, self.scale)

    def _mean(self) -> Numbers:
        return math.inf

    def _var(self) -> Numbers:
        return math.inf
