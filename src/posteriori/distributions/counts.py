"""Distributions of counts whose tails are incomplete gamma and beta functions."""

from typing import Any

import numpy as np

from posteriori.distributions.labels import checking
from posteriori.distributions.rules import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    PROBABILITY,
    Numbers,
    Rule,
    Shape,
)
from posteriori.distributions.special import (
    deviance,
    log_beta_cdf,
    log_binomial,
    log_count_peak,
    log_gamma_tail,
)
from posteriori.distributions.univariate import Discrete
from posteriori.errors import ModelError

_POSSIBLE = Rule("above 0 and at most 1", lambda x: (x > 0) & (x <= 1))
_LARGEST_DRAWN = 1e18  # NumPy's integer draws stop a little above this


class Poisson(Discrete):
    """A count of independent events.

    Parameters
    ----------
    expected : float or array_like
        The mean, 0 or more.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    expected: Numbers
    _rules = (NON_NEGATIVE,)

    def _log_density(self, x: Numbers) -> Numbers:
        return log_count_peak(x) - deviance(x, self.expected)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return log_gamma_tail(x + 1, self.expected, not upper)

    def _mean(self) -> Numbers:
        return self.expected

    def _var(self) -> Numbers:
        return self.expected

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return draw_poisson(self.expected, size, rng)

    def _scipy(self, stats: Any) -> Any:
        return stats.poisson(self.expected)


def draw_poisson(expected: Numbers, size: Shape, rng: np.random.Generator) -> Numbers:
    """Integers or, if a heavy tail gives a mean too large for them, floats."""
    counts = rng.poisson(np.minimum(expected, _LARGEST_DRAWN), size)
    if np.all(fits := expected < _LARGEST_DRAWN):
        return counts
    return np.where(fits, counts, expected * (1 + rng.standard_normal(size) / np.sqrt(expected)))


class Binomial(Discrete):
    """The successes in independent trials.

    Parameters
    ----------
    trials : int or array_like
    p : float or array_like
        The chance of each success.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    trials: Numbers
    p: Numbers
    _rules = (COUNT, PROBABILITY)

    def support(self) -> tuple[Numbers, Numbers]:
        return 0.0, self.trials

    def _log_density(self, x: Numbers) -> Numbers:
        return log_binomial(x, self.trials - x, self.p, 1 - self.p)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return log_binomial_tail(x, self.trials - x, self.p, 1 - self.p, upper)

    def _mean(self) -> Numbers:
        return self.trials * self.p

    def _var(self) -> Numbers:
        return self.trials * self.p * (1 - self.p)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return rng.binomial(np.asarray(self.trials, np.int64), self.p, size)

    def _scipy(self, stats: Any) -> Any:
        return stats.binom(np.asarray(self.trials, np.int64), self.p)


def log_binomial_tail(k: Numbers, rest: Numbers, p: Numbers, q: Numbers, upper: bool) -> Numbers:
    """The log chance of more than k successes in k + rest trials or, unless `upper`, of no more."""
    return log_beta_cdf(k + 1, rest, p, q) if upper else log_beta_cdf(rest, k + 1, q, p)


class NegativeBinomial(Discrete):
    """The failures before the last of some successes.

    Parameters
    ----------
    successes : float or array_like
        Positive.
    p, odds : float or array_like
        Either the chance of success, or the odds of failure (1 − p) / p, which keep their digits
        when p is near 1.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    successes: Numbers
    odds: Numbers
    _rules = (POSITIVE, NON_NEGATIVE)

    @checking(successes=POSITIVE, p=_POSSIBLE, odds=NON_NEGATIVE)
    def __init__(self, successes: Any, p: Any = None, *, odds: Any = None) -> None:
        if (p is None) == (odds is None):
            raise ModelError("NegativeBinomial takes the chance p or the odds. Give one of them.")
        vars(self).update(successes=successes, odds=(1 - p) / p if odds is None else odds)
        self.__post_init__()

    @property
    def p(self) -> Numbers:
        """The chance of success."""
        return 1 / (1 + self.odds)

    def _log_density(self, x: Numbers) -> Numbers:
        ends_on_success = -np.log1p(x / self.successes)
        return ends_on_success + log_binomial(self.successes, x, self.p, self.odds * self.p)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return log_binomial_tail(x, self.successes, self.odds * self.p, self.p, upper)

    def _mean(self) -> Numbers:
        return self.successes * self.odds

    def _var(self) -> Numbers:
        return self._mean() * (1 + self.odds)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return draw_poisson(rng.standard_gamma(self.successes, size) * self.odds, size, rng)

    def _scipy(self, stats: Any) -> Any:
        return stats.nbinom(self.successes, self.p)
