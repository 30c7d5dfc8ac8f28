"""What a model keeps of its data. Each kind is centred on the data's own best fit.

A single observation is a summary too, so one method, `pooled`, serves to update and to merge.
The first field is always the number of observations, and has the shape of the batch.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from posteriori.distributions.dirichlet import log_misfit, log_shrinkage
from posteriori.distributions.rules import FINITE, Numbers, require_room
from posteriori.distributions.special import deviance
from posteriori.forecasting.observations import Grouping, Observations


def ratio(top: Numbers, bottom: Numbers) -> Numbers:
    """top / bottom, but `top` where the bottom is 0, as it is in an empty group."""
    return top / (bottom + (bottom == 0))


class Moments(NamedTuple):
    observations: Numbers
    mean: Numbers
    scatter: Numbers
    """The sum of squared deviations from the mean."""

    @classmethod
    def of_values(cls, values: Numbers, pool: Grouping) -> "Moments":
        count = pool.count(len(values))
        mean = _mean(values, count, pool)
        offsets = values - pool.spread(mean)
        offsets *= offsets
        return cls(count, mean, pool.sum(offsets))

    def pooled(self, pool: Grouping) -> "Moments":
        between = self.of_values(self.mean, pool.weighted(self.observations))
        return between._replace(scatter=between.scatter + pool.sum(self.scatter))


def _mean(values: Numbers, count: Numbers, pool: Grouping) -> Numbers:
    """A second pass removes the first one's rounding, which matters far from zero."""
    divisor = ratio(1.0, count)
    mean = pool.sum(values) * divisor
    return mean + pool.sum(values - pool.spread(mean)) * divisor


class Events(NamedTuple):
    """For a likelihood in proportion to rate^events × exp(−rate × exposure)."""

    observations: Numbers
    events: Numbers
    exposure: Numbers
    log_fit: Numbers
    """The log likelihood at the best rate or, where the exposure is 0, at a rate of 1."""

    def log_likelihood(self, rate: Numbers) -> Numbers:
        loss = deviance(self.events, rate * self.exposure)
        return self.log_fit - np.where(self.exposure > 0, loss, -special.xlogy(self.events, rate))

    def pooled(self, pool: Grouping) -> "Events":
        if self.observations.shape == (1,) and pool.codes is None and pool.weights is None:
            return Events(*(field[0] for field in self))  # already at its own best fit
        events, exposure = pool.sum(self.events), pool.sum(self.exposure)
        best = np.where(exposure > 0, events / exposure, 1.0)
        log_fit = pool.sum(self.log_likelihood(pool.spread(best)))
        return Events(pool.sum(self.observations), events, exposure, log_fit)


class Outcomes(NamedTuple):
    """For a likelihood in proportion to the product of chance^count over the last axis."""

    observations: Numbers
    counts: Numbers
    log_fit: Numbers
    """The log likelihood at the counts' own proportions."""

    @classmethod
    def of_sequence(cls, counts: Numbers) -> "Outcomes":
        """Single outcomes, in one order, of which each category has these counts."""
        total = counts.sum(axis=-1)
        return cls(
            total, counts, special.xlogy(counts, ratio(counts, total[..., None])).sum(axis=-1)
        )

    def log_evidence(self, prior: Numbers) -> Numbers:
        """Likelihood times Dirichlet prior over posterior, at the posterior mean."""
        after = prior + self.counts
        p = after / after.sum(axis=-1, keepdims=True)
        return self.log_likelihood(p) + log_shrinkage(prior, after, p)

    def proportions(self) -> Numbers:
        return ratio(self.counts, self.counts.sum(axis=-1, keepdims=True))

    def log_likelihood(self, p: Numbers) -> Numbers:
        return self.log_fit - log_misfit(self.counts, p)

    def pooled(self, pool: Grouping) -> "Outcomes":
        total = Outcomes(pool.sum(self.observations), pool.sum(self.counts), 0.0)
        log_fit = pool.sum(self.log_likelihood(pool.spread(total.proportions())))
        return total._replace(log_fit=log_fit)


class Largest(NamedTuple):
    observations: Numbers
    largest: Numbers

    def pooled(self, pool: Grouping) -> "Largest":
        return Largest(pool.sum(self.observations), pool.max(self.largest))


class VectorMoments(NamedTuple):
    """Vectors: their mean, and a square root of their scatter matrix, which is rootᵀ root."""

    observations: Numbers
    mean: Numbers
    root: Numbers

    @classmethod
    def of_vectors(cls, rows: Observations) -> "VectorMoments":
        rows.check("each value", rows.values, FINITE)
        require_room("The scatter", math.prod(rows.pool.shape) * rows.values.shape[-1] ** 2)
        no_scatter = np.empty((len(rows), 0, rows.values.shape[-1]))
        return cls(np.ones(len(rows)), rows.values, no_scatter).pooled(rows.pool)

    def pooled(self, pool: Grouping) -> "VectorMoments":
        count = pool.sum(self.observations)
        mean = _mean(self.mean, count[..., None], pool.weighted(self.observations))
        offsets = np.sqrt(self.observations)[..., None] * (self.mean - pool.spread(mean))
        rows = np.concatenate([self.root, offsets[..., None, :]], axis=-2)
        if pool.weights is not None:
            rows = rows * np.sqrt(pool.weights)[:, None, None]
        return VectorMoments(count, mean, _pooled_root(rows, pool))


def _pooled_root(rows: Numbers, pool: Grouping) -> Numbers:
    if pool.codes is None:
        return _stacked_root(np.moveaxis(rows, 0, -3))
    width = rows.shape[-1]
    sizes = np.bincount(pool.codes, minlength=math.prod(pool.shape))
    order, starts = np.argsort(pool.codes, kind="stable"), np.cumsum(sizes) - sizes
    roots = np.empty((len(sizes), width, width))
    for size in np.unique(sizes):  # groups of one size are factorised in one call
        alike = sizes == size
        roots[alike] = _stacked_root(rows[order[starts[alike, None] + np.arange(size)]])
    return roots.reshape(*pool.shape, width, width)


def _stacked_root(blocks: Numbers) -> Numbers:
    *batch, count, height, width = blocks.shape
    return triangle(blocks.reshape(*batch, count * height, width))


def triangle(*blocks: Numbers) -> Numbers:
    """The square, upper triangular R of the QR factorisation of blocks, one above another."""
    width = blocks[0].shape[-1]
    batch = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
    padded = (*blocks, np.zeros((width, width)))
    rows = [np.broadcast_to(block, batch + block.shape[-2:]) for block in padded]
    return np.linalg.qr(np.concatenate(rows, axis=-2), mode="r")
