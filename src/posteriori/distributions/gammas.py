"""The gamma and beta distributions, and their reciprocals and ratios."""

import math
from typing import Any, Self

import numpy as np
from scipy import special

from posteriori.distributions.labels import checking
from posteriori.distributions.rules import POSITIVE, Numbers, Rule, Shape
from posteriori.distributions.special import (
    draw_log_gamma,
    log_beta_cdf,
    log_beta_kernel,
    log_gamma_kernel,
    log_gamma_tail,
)
from posteriori.distributions.univariate import Continuous, moment_if

PROPORTION = Rule("above 0 and below 1", lambda x: (x > 0) & (x < 1))


class Gamma(Continuous):
    """The gamma distribution, with mean `shape / rate`.

    Parameters
    ----------
    shape, rate : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    shape: Numbers
    rate: Numbers
    _rules = (POSITIVE, POSITIVE)

    @classmethod
    @checking(mean=POSITIVE, strength=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any) -> Self:
        """A rate of events near `mean`.

        Parameters
        ----------
        mean : float or array_like
            Positive.
        strength : float or array_like
            The exposure that this belief is worth.

        Returns
        -------
        Gamma

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(mean * strength, strength)

    def _log_density(self, x: Numbers) -> Numbers:
        inside = log_gamma_kernel(self.shape, self.rate * x) - np.log(x)
        return np.where(x > 0, inside, _log_edge(self.shape, self.rate))

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return log_gamma_tail(self.shape, self.rate * x, upper)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return (special.gammainccinv if upper else special.gammaincinv)(self.shape, p) / self.rate

    def _mean(self) -> Numbers:
        return self.shape / self.rate

    def _var(self) -> Numbers:
        return self.shape / self.rate / self.rate

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return rng.standard_gamma(self.shape, size) / self.rate

    def _scipy(self, stats: Any) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate)


class InverseGamma(Continuous):
    """The reciprocal of a `Gamma(shape, rate=scale)` variable.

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

    def _log_density(self, x: Numbers) -> Numbers:
        return np.where(x > 0, log_gamma_kernel(self.shape, self.scale / x) - np.log(x), -math.inf)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return log_gamma_tail(self.shape, self.scale / x, not upper)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return self.scale / (special.gammaincinv if upper else special.gammainccinv)(self.shape, p)

    def _mean(self) -> Numbers:
        return moment_if(self.shape > 1, self.scale / (self.shape - 1))

    def _var(self) -> Numbers:
        return moment_if(self.shape > 2, self._mean() ** 2 / (self.shape - 2))

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.scale / rng.standard_gamma(self.shape, size)

    def _scipy(self, stats: Any) -> Any:
        return stats.invgamma(self.shape, scale=self.scale)


@checking(df=POSITIVE, scale_squared=POSITIVE)
def ScaledInverseChiSquared(df: Any, scale_squared: Any) -> InverseGamma:
    """A variance near `scale_squared`, as if from `df` observations.

    Parameters
    ----------
    df, scale_squared : float or array_like
        Positive.

    Returns
    -------
    InverseGamma

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """
    return InverseGamma(df / 2, df / 2 * scale_squared)


class Beta(Continuous):
    """A chance, as if from `a` successes and `b` failures.

    Parameters
    ----------
    a, b : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    a: Numbers
    b: Numbers
    _rules = (POSITIVE, POSITIVE)

    @classmethod
    @checking(mean=PROPORTION, strength=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any) -> Self:
        """A chance near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected share of successes.
        strength : float or array_like
            How many trials this belief is worth.

        Returns
        -------
        Beta

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(mean * strength, (1 - mean) * strength)

    def support(self) -> tuple[Numbers, Numbers]:
        return 0.0, 1.0

    def _log_density(self, x: Numbers) -> Numbers:
        inside = log_beta_kernel(self.a, self.b, x, 1 - x) - np.log(x) - np.log1p(-x)
        edge = np.where(x > 0, _log_edge(self.b, self.a), _log_edge(self.a, self.b))
        return np.where((x > 0) & (x < 1), inside, edge)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        if upper:
            return log_beta_cdf(self.b, self.a, 1 - x, x)
        return log_beta_cdf(self.a, self.b, x, 1 - x)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        return (special.betainccinv if upper else special.betaincinv)(self.a, self.b, p)

    def _mean(self) -> Numbers:
        return self.a / (self.a + self.b)

    def _var(self) -> Numbers:
        return self._mean() * self.b / (self.a + self.b) / (self.a + self.b + 1)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return special.expit(draw_log_odds(self.a, self.b, size, rng))

    def _scipy(self, stats: Any) -> Any:
        return stats.beta(self.a, self.b)


class BetaPrime(Continuous):
    """`scale` times the odds of a `Beta(a, b)` chance.

    Parameters
    ----------
    a, b, scale : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    a: Numbers
    b: Numbers
    scale: Numbers
    _rules = (POSITIVE, POSITIVE, POSITIVE)

    def _split(self, x: Numbers) -> tuple[Numbers, Numbers]:
        return x / (x + self.scale), self.scale / (x + self.scale)

    def _log_density(self, x: Numbers) -> Numbers:
        inside = log_beta_kernel(self.a, self.b, *self._split(x)) - np.log(x)
        return np.where(x > 0, inside, _log_edge(self.a, self.b / self.scale))

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        p, q = self._split(x)
        return log_beta_cdf(self.b, self.a, q, p) if upper else log_beta_cdf(self.a, self.b, p, q)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        chance = Beta.unchecked(self.a, self.b)._quantile(p, upper)
        return self.scale * chance / Beta.unchecked(self.b, self.a)._quantile(p, not upper)

    def _mean(self) -> Numbers:
        return moment_if(self.b > 1, self.scale * self.a / (self.b - 1))

    def _var(self) -> Numbers:
        relative = (self.a + self.b - 1) / self.a / (self.b - 2)
        return moment_if(self.b > 2, self._mean() ** 2 * relative)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.scale * np.exp(draw_log_odds(self.a, self.b, size, rng))

    def _scipy(self, stats: Any) -> Any:
        return stats.betaprime(self.a, self.b, scale=self.scale)


def draw_log_odds(a: Numbers, b: Numbers, size: Shape, rng: np.random.Generator) -> Numbers:
    return draw_log_gamma(a, size, rng) - draw_log_gamma(b, size, rng)


def _log_edge(shape: Numbers, at_one: Numbers) -> Numbers:
    """The log density at 0 of one that goes as x^(shape − 1), and is `at_one` if shape is 1."""
    return special.xlogy(shape - 1, 0.0) + np.log(at_one)
