"""What pooled groups are drawn from: a population whose location and spread are unknown.

Each kind gives the groups' marginal likelihood at a location and a spread, and a group's conjugate
posterior there. The hyperpriors are those of Gelman and others, Bayesian Data Analysis, chapter 5.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from posteriori.distributions.blends import smoothed
from posteriori.distributions.dirichlet import Dirichlet
from posteriori.distributions.distribution import Distribution
from posteriori.distributions.gammas import Beta, Gamma
from posteriori.distributions.lattice import Axis, LogDensity, Nodes, lattice, line
from posteriori.distributions.multivariate import NormalInverseGamma
from posteriori.distributions.normal import Normal
from posteriori.distributions.rules import Numbers, quietly
from posteriori.distributions.special import LOG_2PI, log_rising, log_sum
from posteriori.distributions.tallies import condensed, summed, tallied
from posteriori.distributions.univariate import Univariate

_ENOUGH_GROUPS = 3  # for a flat prior on the spread to leave a proper posterior
_SHARES_DRAWN = 128


class Population(ABC):
    """The statistics of every group, a row each, and what they say of the hyperparameters."""

    def __init__(self, table: Numbers) -> None:
        self.table = table
        self._seen = table[self._sizes(table) > 0]

    @staticmethod
    @abstractmethod
    def statistics(summary: Any, known: Mapping[str, Any]) -> Numbers:
        """What the population needs of each group, along a last axis."""

    @abstractmethod
    def posterior(self, statistics: Numbers, node: Any) -> Distribution:
        """A group's, at these positions among the `nodes`."""

    @abstractmethod
    def _integrate(self) -> Nodes: ...

    @abstractmethod
    def _location(self) -> dict[str, Univariate]: ...

    def _sizes(self, table: Numbers) -> Numbers:
        return table.sum(axis=-1)

    @property
    def ready(self) -> bool:
        return len(self._seen) > 0

    @cached_property
    def has_weak_prior(self) -> bool:
        """Whether the spread's prior is a weak one, since a flat one would be improper."""
        return len(self._seen) < _ENOUGH_GROUPS or not self._bounds_spread()

    def _bounds_spread(self) -> bool:
        """Whether some group has shown two outcomes, without which any spread fits."""
        return bool((np.count_nonzero(self._seen, axis=1) > 1).any())

    def _log_prior(self, spread: Numbers) -> Numbers:
        """Half-normal, if weak. A heavier tail would explain a run of zeros by all or nothing."""
        return -2 * spread**2 * self.has_weak_prior

    @cached_property
    @quietly
    def nodes(self) -> Nodes:
        return self._integrate()

    def marginals(self) -> dict[str, Univariate]:
        return self._location() | {"spread": smoothed(self.nodes.spread, self.nodes.weights)}

    def _spread_axis(self, information: Numbers) -> Axis:
        """A spread begins to show at the sampling error of the best-known group."""
        return Axis(0.0, 1 / math.sqrt(1 + np.max(information)), from_zero=True)


def _log_rising_sum(a: Numbers, table: Numbers) -> Numbers:
    return summed(lambda k: log_rising(a[..., None], k), table, a.size)


class Chances(Population):
    """Beta(a, b). The location is log(a / b), and the spread is 1 / √(a + b)."""

    @staticmethod
    def statistics(summary: Any, known: Mapping[str, Any]) -> Numbers:
        return summary.counts

    def _integrate(self) -> Nodes:
        sizes = self._sizes(self._seen)
        successes, failures, trials = (tallied([each]) for each in (*self._seen.T, sizes))
        share = (self._seen[:, 0].sum() + 1) / (sizes.sum() + 2)

        def rows(spread: Numbers) -> tuple[Axis, LogDensity]:
            total = spread**-2
            shared = self._log_prior(spread) - _log_rising_sum(total, trials)

            def log_density(location: Numbers) -> Numbers:
                p, q = special.expit(location), special.expit(-location)
                fit = _log_rising_sum(total * p, successes) + _log_rising_sum(total * q, failures)
                return shared + fit + np.log(p * q)

            worth = summed(lambda n: n / (1 + (n - 1) / (total[:, None] + 1)), trials, len(total))
            width = 1 / np.sqrt(1 + worth * share * (1 - share))
            return Axis(special.logit(share), width), log_density

        return lattice(self._spread_axis(sizes), rows)

    def posterior(self, statistics: Numbers, node: Any) -> Beta:
        total, location = self.nodes.spread[node] ** -2, self.nodes.location[node]
        a, b = total * special.expit(location), total * special.expit(-location)
        return Beta.unchecked(a + statistics[..., 0], b + statistics[..., 1])

    def _location(self) -> dict[str, Univariate]:
        return {"mean": smoothed(special.expit(self.nodes.location), self.nodes.weights, "chance")}


def log_rate_prior(log_rate: Numbers, centre: float) -> Numbers:
    """Nearly flat about the log of the data's own rate, yet proper where they are all zeros."""
    return -(((log_rate - centre) / 3) ** 2) / 2


class Rates(Population):
    """A gamma. The location is the log of its mean, and the spread is its sd over its mean."""

    @staticmethod
    def statistics(summary: Any, known: Mapping[str, Any]) -> Numbers:
        return np.stack([summary.events, summary.exposure], axis=-1)

    def _sizes(self, table: Numbers) -> Numbers:
        return table[:, 1]

    def _bounds_spread(self) -> bool:
        return int(np.count_nonzero(self._seen[:, 0])) >= _ENOUGH_GROUPS

    def _integrate(self) -> Nodes:
        total, time = self._seen.sum(axis=0)
        events, groups = tallied([self._seen[:, 0]]), condensed(tallied(self._seen.T))
        centre = math.log((total + 0.5) / time)

        def rows(spread: Numbers) -> tuple[Axis, LogDensity]:
            shape = spread**-2
            shared = self._log_prior(spread) + _log_rising_sum(shape, events)

            def log_density(location: Numbers) -> Numbers:
                scale, k = np.exp(location) / shape, shape[:, None]
                decay = summed(
                    lambda n, t: (k + n) * np.log1p(t * scale[..., None]), groups, scale.size
                )
                return shared + total * np.log(scale) - decay + log_rate_prior(location, centre)

            width = np.sqrt(1 / (total + 0.5) + spread**2 / len(self._seen))
            return Axis(centre, np.minimum(width, 3)), log_density

        return lattice(self._spread_axis(self._seen[:, 0]), rows)

    def posterior(self, statistics: Numbers, node: Any) -> Gamma:
        shape, mean = self.nodes.spread[node] ** -2, np.exp(self.nodes.location[node])
        return Gamma.unchecked(shape + statistics[..., 0], shape / mean + statistics[..., 1])

    def _location(self) -> dict[str, Univariate]:
        return {"mean": smoothed(np.exp(self.nodes.location), self.nodes.weights)}


class Means(Population):
    """A normal about the location. The spread is its sd over that of a value within a group.

    Unless the variances are known, the groups share one, which is integrated out in closed form.
    """

    @staticmethod
    def statistics(summary: Any, known: Mapping[str, Any]) -> Numbers:
        return np.stack(np.broadcast_arrays(*summary, known.get("variance", math.nan)), axis=-1)

    def __init__(self, table: Numbers) -> None:
        super().__init__(table)
        self._count, _, self._scatter, _ = self._seen.sum(axis=0)
        self._learns_variance = bool(np.isnan(table[:, 3]).any())
        self._unit = 1.0 if self._learns_variance else table[:, 3].sum() / max(len(table), 1)

    def _sizes(self, table: Numbers) -> Numbers:
        return table[:, 0]

    @property
    def ready(self) -> bool:
        if not (self._learns_variance and super().ready):
            return super().ready
        # Groups that never vary would put the variance at 0, unless each has a single value.
        return bool(self._scatter > 0 or (self._seen[:, 0].max() <= 1 and np.ptp(self._seen[:, 1])))

    def _bounds_spread(self) -> bool:
        return bool(self._scatter > 0) or not self._learns_variance

    def _log_prior(self, spread: Numbers) -> Numbers:
        """Half-Cauchy, if weak, since means can lie any distance apart."""
        return -np.log1p(spread**2) * self.has_weak_prior

    def _errors(self, statistics: Numbers) -> Numbers:
        """The variance of each group's average: relative to the shared one, if that is learnt."""
        return (1.0 if self._learns_variance else statistics[..., 3]) / statistics[..., 0]

    def _line_up(self, spread: Numbers) -> Numbers:
        """For each spread: the precision and the mean of the location, its misfit, and a volume."""
        errors, means = self._errors(self._seen), self._seen[:, 1]

        def at(between: float) -> list[float]:
            precision = 1 / (errors + between)
            centre = precision @ means / precision.sum()
            misfit = precision @ (means - centre) ** 2
            return [precision.sum(), centre, misfit, np.log1p(between / errors).sum()]

        return np.array([at(each) for each in self._unit * spread**2]).T

    def _integrate(self) -> Nodes:
        half = self._count / 2

        def rows(spread: Numbers) -> tuple[Axis, LogDensity]:
            precision, centre, misfit, volume = self._line_up(spread)
            shared = self._log_prior(spread) - volume / 2 - half * LOG_2PI

            def log_density(location: Numbers) -> Numbers:
                squares = misfit + precision * (location - centre) ** 2
                if not self._learns_variance:
                    return shared - squares / 2
                return shared + special.gammaln(half) - half * np.log((self._scatter + squares) / 2)

            variance = (self._scatter + misfit) / self._count if self._learns_variance else 1
            return Axis(centre, np.sqrt(variance / precision)), log_density

        return lattice(self._spread_axis(self._unit / self._errors(self._seen)), rows)

    @cached_property
    def _squares(self) -> Numbers:
        """At each node, the sum of squares from which the shared variance is learnt."""
        spreads, row = np.unique(self.nodes.spread, return_inverse=True)
        precision, centre, misfit, _ = self._line_up(spreads)[:, row]
        return self._scatter + misfit + precision * (self.nodes.location - centre) ** 2

    def posterior(self, statistics: Numbers, node: Any) -> Distribution:
        own, location = 1 / self._errors(statistics), self.nodes.location[node]
        precision = own + 1 / (self._unit * self.nodes.spread[node] ** 2)
        mean = location + (statistics[..., 1] - location) * (own / precision)
        if not self._learns_variance:
            return Normal.unchecked(mean, precision**-0.5)
        shape, scale = self._count / 2, self._squares[node] / 2
        return NormalInverseGamma.unchecked(mean, precision, shape, scale)

    def _location(self) -> dict[str, Univariate]:
        return {"mean": smoothed(self.nodes.location, self.nodes.weights, "line")}


class Shares(Population):
    """A Dirichlet. The location is its mean, and the spread is one over the root of its total.

    The mean has too many dimensions for a lattice, so each spread has a seeded importance sample.
    """

    @staticmethod
    def statistics(summary: Any, known: Mapping[str, Any]) -> Numbers:
        return summary.counts

    def _integrate(self) -> Nodes:
        sizes = self._sizes(self._seen)
        columns, trials = [tallied([each]) for each in self._seen.T], tallied([sizes])
        strata = (np.arange(_SHARES_DRAWN) + 0.5) / _SHARES_DRAWN
        uniforms = np.random.default_rng(0).permuted(np.tile(strata, (len(columns), 1)), axis=1)

        def sample(spread: Numbers) -> tuple[Numbers, Numbers]:
            """Means of shape (draws, spreads, categories), and their log importance weights."""
            total = spread**-2
            proposal = _near_the_mean(total, columns)
            means = special.gammaincinv(proposal.counts, uniforms.T[:, None])
            means /= means.sum(axis=-1, keepdims=True)
            fit = sum(_log_rising_sum(total * means[..., k], c) for k, c in enumerate(columns))
            fit += self._log_prior(spread) - _log_rising_sum(total, trials)
            return means, fit - proposal.log_density(means)

        spread, log_steps = line(self._spread_axis(sizes), lambda each: log_sum(sample(each)[1]))
        means, log_weights = sample(spread)
        return Nodes.of(spread, means, log_weights + log_steps)

    def posterior(self, statistics: Numbers, node: Any) -> Dirichlet:
        prior = self.nodes.location[node] / self.nodes.spread[node][..., None] ** 2
        return Dirichlet.unchecked(prior + statistics)

    def _location(self) -> dict[str, Univariate]:
        return {"mean": smoothed(self.nodes.location.T, self.nodes.weights, "chance")}


def _near_the_mean(total: Numbers, columns: list[Numbers]) -> Dirichlet:
    """For each total, a little wider than the mean's posterior. Minka's fixed point centres it."""

    def worth(a: Numbers, table: Numbers) -> Numbers:
        return a * (_log_rising_slope(a[:, None], table[:, 1]) @ table[:, 0])

    counts = np.ones((len(total), len(columns)))
    for _ in range(20):
        prior = total * counts.T / counts.sum(axis=1)
        counts = 1 + np.array([worth(*pair) for pair in zip(prior, columns, strict=True)]).T
    return Dirichlet.unchecked(0.8 * counts)


def _log_rising_slope(a: Numbers, k: Numbers) -> Numbers:
    return np.where(a < 1e8, special.digamma(a + k) - special.digamma(a), np.log1p(k / a))
