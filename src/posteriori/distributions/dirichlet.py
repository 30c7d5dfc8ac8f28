"""The Dirichlet distribution, and counts of categories. The last axis runs over the categories."""

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from scipy import special

from posteriori.distributions.beta_counts import BetaBinomial
from posteriori.distributions.counts import Binomial
from posteriori.distributions.gammas import Beta
from posteriori.distributions.labels import checking
from posteriori.distributions.rules import (
    COUNT,
    NON_NEGATIVE,
    POSITIVE,
    Numbers,
    Rule,
    Shape,
    quietly,
    require_room,
)
from posteriori.distributions.special import deviance, draw_log_gamma, log_count_peak, log_peak
from posteriori.distributions.vector import Multivariate


def _sums_to_one(p: Numbers) -> Any:
    return (p >= 0) & (np.abs(p.sum(axis=-1, keepdims=True) - 1) < 1e-9)


SIMPLEX = Rule("chances that sum to 1", _sums_to_one, 1)


class Dirichlet(Multivariate):
    """The chances of several categories.

    Parameters
    ----------
    counts : array_like or mapping
        Positive pseudo-counts along the last axis. Leading axes are independent rows.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    counts: Numbers
    _rules = (POSITIVE.of_vectors(),)

    @classmethod
    @checking(mean=SIMPLEX, strength=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any) -> Self:
        """Chances near `mean`.

        Parameters
        ----------
        mean : array_like or mapping
            Chances that sum to 1.
        strength : float or array_like
            How many observations this belief is worth.

        Returns
        -------
        Dirichlet

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(mean * strength[..., None])

    def mean(self) -> Numbers:
        """The expected chance of each category."""
        return self.counts / self.counts.sum(axis=-1, keepdims=True)

    def var(self) -> Numbers:
        total = self.counts.sum(axis=-1, keepdims=True)
        return self.mean() * (total - self.counts) / total / (total + 1)

    def _marginal(self, category: int) -> Beta:
        return Beta(self.counts[..., category], np.delete(self.counts, category, -1).sum(axis=-1))

    def _log_density(self, x: Numbers) -> Numbers:
        edge = special.xlogy(self.counts - 1, x) - special.gammaln(self.counts)
        on_edge = edge.sum(axis=-1) + special.gammaln(self.counts.sum(axis=-1))
        inside = log_dirichlet_kernel(self.counts, x) - np.log(x).sum(axis=-1)
        density = np.where((x > 0).all(axis=-1), inside, on_edge)
        return np.where(_sums_to_one(x).all(axis=-1), np.fmax(density, -math.inf), -math.inf)

    logpdf, pdf = Multivariate.log_density, Multivariate._density

    @quietly
    def log_evidence(self, counts: Any) -> Numbers:
        """The log marginal likelihood of one sequence of cases.

        Parameters
        ----------
        counts : array_like or mapping
            How many of them fell in each category.

        Returns
        -------
        float or ndarray
            One for each row.

        Raises
        ------
        DataError
            If a count is negative, or the categories differ.
        """
        counts = self._argument("counts", counts, NON_NEGATIVE, counts=True)
        after = self.counts + counts
        p = after / after.sum(axis=-1, keepdims=True)
        return special.xlogy(counts, p).sum(axis=-1) + log_shrinkage(self.counts, after, p)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        logs = draw_log_gamma(self.counts, (*size, self.counts.shape[-1]), rng)
        return special.softmax(logs, axis=-1)

    def _scipy(self, stats: Any) -> Any:
        return stats.dirichlet(self.counts)


def log_dirichlet_kernel(counts: Numbers, p: Numbers) -> Numbers:
    """The log density times the product of the chances."""
    total = counts.sum(axis=-1)
    return log_peak(counts).sum(axis=-1) - log_peak(total) - log_misfit(counts, p)


def log_shrinkage(before: Numbers, after: Numbers, p: Numbers) -> Numbers:
    """log(prior density / posterior density) at p."""
    return log_dirichlet_kernel(before, p) - log_dirichlet_kernel(after, p)


def log_misfit(counts: Numbers, p: Numbers) -> Numbers:
    """How much lower the log likelihood of the counts is at p than at their own proportions."""
    return deviance(counts, counts.sum(axis=-1, keepdims=True) * p).sum(axis=-1)


def log_best_multinomial(counts: Numbers) -> Numbers:
    """The multinomial log mass of the counts at their own proportions."""
    return log_count_peak(counts).sum(axis=-1) - log_count_peak(counts.sum(axis=-1))


class _Counts(Multivariate):
    """How many of `trials` cases fall in each category."""

    trials: Numbers

    @abstractmethod
    def _chances(self) -> Numbers: ...

    @abstractmethod
    def _log_mass(self, x: Numbers) -> Numbers: ...

    def _overdispersion(self) -> Numbers:
        return np.float64(1)

    @quietly
    def log_density(self, x: Any) -> Numbers:
        return self._log_density(self._argument("x", x, counts=True))[()]

    logpmf, pmf = log_density, Multivariate._density

    def _log_density(self, x: Numbers) -> Numbers:
        possible = COUNT.holds(x).all(axis=-1) & (x.sum(axis=-1) == self.trials)
        return np.where(possible, self._log_mass(x), -math.inf)

    def mean(self) -> Numbers:
        """The expected count of each category."""
        return self.trials[..., None] * self._chances()

    def cov(self) -> Numbers:
        """The covariance matrix of the counts."""
        p = self._chances()
        require_room("The covariance", p.size * p.shape[-1])
        one = p[..., :, None] * (np.eye(p.shape[-1]) - p[..., None, :])
        return (self.trials * self._overdispersion())[..., None, None] * one

    def var(self) -> Numbers:
        return self.mean() * (1 - self._chances()) * self._overdispersion()[..., None]


class Multinomial(_Counts):
    """How many of some independent cases fall in each category.

    Parameters
    ----------
    trials : int or array_like
    p : array_like or mapping
        Chances that sum to 1, along the last axis.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    p: Numbers
    _rules = (COUNT, SIMPLEX)

    def _marginal(self, category: int) -> Binomial:
        return Binomial(self.trials, self.p[..., category])

    def _chances(self) -> Numbers:
        return self.p

    def _log_mass(self, x: Numbers) -> Numbers:
        return log_best_multinomial(x) - log_misfit(x, self.p)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return rng.multinomial(np.asarray(self.trials, np.int64), self.p, size)

    def _scipy(self, stats: Any) -> Any:
        return stats.multinomial(np.asarray(self.trials, np.int64), self.p)


class DirichletMultinomial(_Counts):
    """A `Multinomial` whose chances follow `Dirichlet(counts)`.

    Parameters
    ----------
    trials : int or array_like
    counts : array_like or mapping
        Positive, along the last axis.

    Raises
    ------
    ModelError
        If a parameter is out of range, or their shapes or labels differ.
    """

    counts: Numbers
    _rules = (COUNT, POSITIVE.of_vectors())

    def _marginal(self, category: int) -> BetaBinomial:
        chance = Dirichlet.unchecked(self.counts)._marginal(category)
        return BetaBinomial(self.trials, chance.a, chance.b)

    def _chances(self) -> Numbers:
        return Dirichlet.unchecked(self.counts).mean()

    def _overdispersion(self) -> Numbers:
        total = self.counts.sum(axis=-1)
        return (self.trials + total) / (1 + total)

    def _log_mass(self, x: Numbers) -> Numbers:
        p = Dirichlet.unchecked(self.counts + x).mean()
        likelihood = log_best_multinomial(x) - log_misfit(x, p)
        return likelihood + log_shrinkage(self.counts, self.counts + x, p)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        p = Dirichlet.unchecked(self.counts)._draw(size, rng)
        return Multinomial.unchecked(self.trials, p)._draw(size, rng)

    def _scipy(self, stats: Any) -> Any:
        return stats.dirichlet_multinomial(self.counts, np.asarray(self.trials, np.int64))
