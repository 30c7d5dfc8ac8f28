"""What a table's parents predict one at a time, and how closely its rows follow that.

Each row is Dirichlet about a centre. The centre's log odds of each state are a sum of one term for
each parent's state, with normal priors. The terms are fitted by quasi-likelihood, in which a row
counts for less the more its cases resemble each other (Williams, 1982).
"""

import math
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.model.node import Cut

MOST_LEVELS = 64
"""A parent with more states has no terms, since their cost grows as the cube of their number."""

_INTERCEPT_VARIANCE, _TERM_VARIANCE = 4.0, 1.0  # of log odds, before any data
_MOST_STEPS, _TOLERANCE = 50, 0.02
_MOST_CORRELATION = 0.5  # so the centre is worth at least one case


class MainEffects(NamedTuple):
    """A normal approximation to the posterior of the terms. The first is the intercept."""

    shape: tuple[int, ...]  # of the parents' axes
    mode: Floats  # shape (states, terms)
    skew: Floats  # the mean less the mode
    covariance: Floats  # shape (states, terms, terms)
    strength: float  # how many cases the centre is worth in each row

    @classmethod
    def of(cls, seen: Floats) -> "MainEffects":
        """From counts of shape (*parent sizes, states)."""
        shape, states = seen.shape[:-1], seen.shape[-1]
        totals = seen.sum(axis=-1)
        filled = np.nonzero(totals)
        cases, terms = totals[filled], _terms(shape)
        shares, others = seen[filled].T / cases, np.maximum(cases - 1, 0)
        indicators = [filled[axis][:, None] == np.arange(shape[axis]) for axis in terms]
        design = np.hstack([np.ones((len(cases), 1)), *indicators])
        owner = np.repeat(range(len(terms) + 1), [1, *[shape[axis] for axis in terms]])
        siblings = owner[:, None] == owner  # the terms of one parent share a variance
        pooled = states * siblings.sum(axis=0) + 2  # whose prior is worth two of them
        origin, identity = -math.log(states - 1), np.eye(len(owner))
        mode, variances = np.zeros((states, len(owner))), np.full(len(owner), _TERM_VARIANCE)
        correlation = usual = 1 / (states + 1)  # of two cases in a row, as with a pseudo-count of 1
        for _ in range(_MOST_STEPS):
            variances[0] = _INTERCEPT_VARIANCE
            centres, weights = (
                _logistic(origin + mode @ design.T),
                cases / (1 + others * correlation),
            )
            spreads, errors = centres * (1 - centres), shares - centres
            information = np.array([design.T * own @ design for own in weights * spreads])
            covariance = np.linalg.inv(information + identity / variances)
            gradient = weights * errors @ design - mode / variances
            step = np.einsum("kij,kj->ki", covariance, gradient)
            largest = abs(step).max()
            mode += step / max(largest / 2, 1)
            squares = (mode**2 + covariance.diagonal(0, 1, 2)).sum(axis=0)
            variances = (2 * _TERM_VARIANCE + squares @ siblings) / pooled
            leverages = weights * spreads * [(design @ own * design).sum(1) for own in covariance]
            # Pearson's residuals beyond what chance explains, each weighted by its precision.
            free, precision = (1 - leverages).sum(axis=0), (correlation * weights / cases) ** 2
            excess = precision * others @ (cases * (errors**2 / spreads).sum(axis=0) - free)
            worth = 1 + precision * others**2 @ free * (states - 1) / states
            found = (usual + max(excess, 0) * (states - 1) / states) / worth
            change = math.log(min(found, _MOST_CORRELATION) / correlation) / 2
            correlation *= math.exp(change)
            if max(largest, abs(change)) < _TOLERANCE:
                break
        mode[:, 0] += origin
        skew = np.einsum("kij,kj->ki", covariance, leverages * (centres - 0.5) @ design)
        return cls(shape, mode, skew, covariance, 1 / correlation - 1)

    def centres(self, cut: Cut) -> Floats:
        """The centre of each row at these states of the parents, with the table's own axis last."""
        return _normalised(_logistic(self._summed(self.mode, cut)))

    def drawn_centres(self, draws: int, cut: Cut, rng: "np.random.Generator") -> Floats:
        """Draws of those, along a first axis. To first order, they are their mean."""
        centres, noise = self.centres(cut), rng.standard_normal((draws, *self.mode.shape))
        moves = np.einsum("kij,dkj->dki", np.linalg.cholesky(self.covariance), noise)
        # The states move independently, by as much as gives their odds the right variance.
        logs = np.sqrt(1 - centres) * self._summed(moves, cut)
        logs += (1 - centres) * self._summed(self.skew, cut)
        return _normalised(centres * np.exp(logs))

    def variance(self, derivatives: Floats) -> float:
        """That of an answer with these derivatives with respect to the centres, to first order."""
        axes = range(len(self.shape))
        centres = self.centres((slice(None),) * len(axes))
        spread = derivatives - (centres * derivatives).sum(axis=-1, keepdims=True)
        slopes = centres * np.sqrt(1 - centres) * spread
        margins = [slopes.sum(tuple({*axes} - {axis})) for axis in _terms(self.shape)]
        gradient = np.vstack([slopes.sum(tuple(axes)), *margins]).T
        return float(np.einsum("ki,kij,kj", gradient, self.covariance, gradient))

    def _summed(self, values: Floats, cut: Cut) -> Floats:
        """From shape (..., states, terms) to row sums, of shape (..., *free parents, states)."""
        values, terms = values.swapaxes(-1, -2), _terms(self.shape)
        total = values[..., :1, :]
        for axis, (size, at) in enumerate(zip(self.shape, cut, strict=True)):
            own = values[..., terms[axis], :] if axis in terms else np.zeros((size, 1))
            own = own[..., np.atleast_1d(np.arange(size)[at]), :]
            total = total[..., :, None, :] + own[..., None, :, :]
            total = total.reshape(*values.shape[:-2], -1, values.shape[-1])
        free = [size for size, at in zip(self.shape, cut, strict=True) if at == slice(None)]
        return total.reshape(*values.shape[:-2], *free, -1)


def _terms(shape: tuple[int, ...]) -> dict[int, slice]:
    """Where each parent's terms are. One with a state for every row would only repeat the rows."""
    terms, start = {}, 1
    for axis, size in enumerate(shape):
        if 1 < size <= min(MOST_LEVELS, math.prod(shape) - 1):
            terms[axis], start = slice(start, start + size), start + size
    return terms


def _logistic(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / np.einsum("...k->...", weights)[..., None])
