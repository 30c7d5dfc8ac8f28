"""Binomial and negative binomial counts whose chance of success follows a beta distribution."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from posteriori.distributions.counts import draw_poisson
from posteriori.distributions.gammas import Beta, draw_log_odds
from posteriori.distributions.quadrature import log_beta_below
from posteriori.distributions.rules import COUNT, POSITIVE, Numbers, Shape
from posteriori.distributions.special import (
    draw_log_gamma,
    log_beta_kernel,
    log_beta_peak,
    log_binomial,
    log_complement,
    log_sum,
)
from posteriori.distributions.univariate import Discrete, moment_if

_SUMMED = 2000  # tails are sums up to this many terms, and integrals beyond
_CELLS_AT_ONCE = 1 << 16  # a table of this size stays in the processor's cache


class BetaBinomial(Discrete):
    """The successes in some trials whose common chance follows `Beta(a, b)`.

    Parameters
    ----------
    trials : int or array_like
    a, b : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    trials: Numbers
    a: Numbers
    b: Numbers
    _rules = (COUNT, POSITIVE, POSITIVE)

    def support(self) -> tuple[Numbers, Numbers]:
        return 0.0, self.trials

    def _log_density(self, x: Numbers) -> Numbers:
        return _log_mass(x, self.trials - x, self.a, self.b)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        n, a, b = self.trials, self.a, self.b
        if (terms := np.max(n, initial=0) + 1) > _SUMMED:
            return _in_pieces(_integrated_tail, 128, upper, x, n - x, a, b)
        return _in_pieces(_summed_tail, terms, upper, x, n, a, b)

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        terms = np.max(self.trials, initial=0) + 1
        if terms > _SUMMED or np.any((p < 1e-290) | (p > 0.999)):
            return super()._quantile(p, upper)
        return _in_pieces(_summed_quantile, terms, upper, p, self.trials, self.a, self.b)

    def _mean(self) -> Numbers:
        return self.trials * self.a / (self.a + self.b)

    def _var(self) -> Numbers:
        spread = Beta.unchecked(self.a, self.b)._var()
        return self.trials * (self.a + self.b + self.trials) * spread

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        p = special.expit(draw_log_odds(self.a, self.b, size, rng))
        return rng.binomial(np.asarray(self.trials, np.int64), p, size)

    def _scipy(self, stats: Any) -> Any:
        return stats.betabinom(np.asarray(self.trials, np.int64), self.a, self.b)


class BetaNegativeBinomial(Discrete):
    """The failures before the last of some successes, whose chance follows `Beta(a, b)`.

    Parameters
    ----------
    successes, a, b : float or array_like
        Positive.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    successes: Numbers
    a: Numbers
    b: Numbers
    _rules = (POSITIVE, POSITIVE, POSITIVE)

    def _log_density(self, x: Numbers) -> Numbers:
        return _log_mass(self.successes, x, self.a, self.b) - np.log1p(x / self.successes)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        r, a, b = self.successes, self.a, self.b
        if np.all(COUNT.holds(r) & (r <= 50)):
            return _in_pieces(_short_of_successes, np.max(r, initial=1), upper, x, r, a, b)
        return _in_pieces(_integrated_tail, 128, upper, x, r, b, a)

    def _mean(self) -> Numbers:
        return moment_if(self.a > 1, self.successes * self.b / (self.a - 1))

    def _var(self) -> Numbers:
        r, a, b = self.successes, self.a, self.b
        return moment_if(a > 2, self._mean() * (r + a - 1) / (a - 1) * (b + a - 1) / (a - 2))

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        log_odds = draw_log_odds(self.b, self.a, size, rng)
        return draw_poisson(np.exp(draw_log_gamma(self.successes, size, rng) + log_odds), size, rng)

    def _scipy(self, stats: Any) -> Any:
        if not np.all(COUNT.holds(self.successes)):
            return super()._scipy(stats)
        return stats.betanbinom(np.asarray(self.successes, np.int64), self.a, self.b)


def _log_mass(k: Numbers, rest: Numbers, a: Numbers, b: Numbers) -> Numbers:
    """Likelihood times prior over posterior, all at the posterior mean, where none is extreme."""
    total = a + b + k + rest
    p, q = (a + k) / total, (b + rest) / total
    prior = log_beta_kernel(a, b, p, q)
    return log_binomial(k, rest, p, q) + prior - log_beta_peak(a + k, b + rest)


def _in_pieces(
    compute: Callable[..., Numbers], terms: float, upper: bool, *arrays: Numbers
) -> Numbers:
    """Run over flat slices of the broadcast arrays, so that memory stays bounded."""
    together = np.broadcast_arrays(*arrays)
    flat = [array.ravel() for array in together]
    result = np.empty(together[0].size)
    step = 1 + int(_CELLS_AT_ONCE // terms)
    for start in range(0, len(result), step):
        piece = slice(start, start + step)
        result[piece] = compute(*(array[piece] for array in flat), upper)
    return result.reshape(together[0].shape)


def _log_masses(n: Numbers, a: Numbers, b: Numbers) -> Numbers:
    """The log mass of each count along the first axis, up to a constant, from their ratios."""
    k = np.arange(n.max())[:, None]
    rest = np.maximum(n - k, 0)
    ratios = (a + k) / (b + np.maximum(rest - 1, 0)) * (rest / (k + 1))
    masses = np.zeros((len(k) + 1, len(n)))
    np.cumsum(np.log(ratios), axis=0, out=masses[1:])
    return masses


def _summed_tail(k: Numbers, n: Numbers, a: Numbers, b: Numbers, upper: bool) -> Numbers:
    masses = _log_masses(n, a, b)
    wanted = (np.arange(len(masses))[:, None] > k) == upper
    tail, rest = (log_sum(np.where(side, masses, -np.inf)) for side in (wanted, ~wanted))
    return -np.logaddexp(0, rest - tail)


def _summed_quantile(p: Numbers, n: Numbers, a: Numbers, b: Numbers, upper: bool) -> Numbers:
    masses = _log_masses(n, a, b)
    masses = np.exp(masses - masses.max(axis=0))
    sums = np.cumsum(masses[::-1] if upper else masses, axis=0)
    if upper:
        return np.count_nonzero(sums[:-1] > p * sums[-1], axis=0)
    return np.count_nonzero(sums < p * sums[-1], axis=0)


def _integrated_tail(k: Numbers, rest: Numbers, a: Numbers, b: Numbers, upper: bool) -> Numbers:
    """More than k of k + rest trials succeed when the (k + 1)th smallest uniform is below p."""
    rest = np.where(rest > 0, rest, 1.0)  # no trials at all: the caller discards the result
    more = log_beta_below(k + 1, rest, a, b)
    return _either_tail(more, upper, lambda at: log_beta_below(rest[at], k[at] + 1, b[at], a[at]))


def _short_of_successes(k: Numbers, r: Numbers, a: Numbers, b: Numbers, upper: bool) -> Numbers:
    """There are more than k failures when k + r trials bring fewer than r successes."""
    j = np.arange(r.max())[:, None]
    more = log_sum(np.where(j < r, _log_mass(j, k + (r - j), a, b), -np.inf))
    return _either_tail(more, upper, lambda at: log_beta_below(r[at], k[at] + 1, a[at], b[at]))


def _either_tail(more: Numbers, upper: bool, no_more: Callable[[Numbers], Numbers]) -> Numbers:
    """Take the lower tail from the upper one, except where that would lose its digits."""
    result = more if upper else log_complement(more)
    if (small := more > -1e-3).any():
        direct = no_more(small)
        result[small] = log_complement(direct) if upper else direct
    return result
