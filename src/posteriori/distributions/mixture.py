"""Averages of distributions of one family: over weighted cases, or over posterior draws."""

import math
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from scipy import special

from posteriori.distributions.distribution import Distribution
from posteriori.distributions.exceedances import Exceedances, OfRisk, Risk, log_chances
from posteriori.distributions.labels import Axes, aligned
from posteriori.distributions.rules import (
    NUMBER,
    Numbers,
    Shape,
    checked,
    quietly,
    room_for_draws,
    whole,
)
from posteriori.distributions.seeds import OwnSeed, generator
from posteriori.distributions.special import log_sum
from posteriori.distributions.univariate import Continuous, Discrete, Univariate
from posteriori.errors import DataError, ModelError

_CELLS_AT_ONCE = 1 << 18
_Kind = TypeVar("_Kind", bound=Distribution)


class Mixture(Univariate):
    """The average of `components`, which lie along their batch's last axis, with `weights`."""

    components: Univariate
    weights: Numbers

    @property
    def batch_shape(self) -> Shape:
        return np.broadcast_shapes(self.components.batch_shape, self.weights.shape)[:-1]

    def rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        whole = (*shape, self.weights.shape[-1])
        weights = move(np.broadcast_to(self.weights, whole))
        return self.unchecked(self.components.rearranged(whole, move), weights)

    def support(self) -> tuple[Numbers, Numbers]:
        low, high = map(np.atleast_1d, self.components.support())
        return low.min(axis=-1), high.max(axis=-1)

    def log_average(self, log_f: Callable[..., Numbers], *arrays: Numbers) -> Numbers:
        """The log mean of log_f(components, *arrays), where the arrays have gained a last axis."""
        cells = math.prod(np.broadcast_shapes(self.batch_shape, *map(np.shape, arrays)))
        columns = [np.asarray(array)[..., None] for array in arrays]
        step, count = 1 + _CELLS_AT_ONCE // max(cells, 1), self.weights.shape[-1]
        total = np.float64(-math.inf)
        for start in range(0, count, step):
            part = (..., slice(start, start + step))
            terms = log_f(self.components if step >= count else self.components[part], *columns)
            total = np.logaddexp(total, log_sum(terms + np.log(self.weights[part]), -1))
        return total

    def _log_density(self, x: Numbers) -> Numbers:
        return self.log_average(Univariate.log_density, x)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return self.log_average(lambda each, x: each.log_tail(x, upper), x)

    def _mean(self) -> Numbers:
        return np.vecdot(self.weights, self.components.mean())

    def _var(self) -> Numbers:
        return variance_of_mixture(self.weights, self.components.mean(), self.components.var())

    def pick(self, size: Shape, rng: np.random.Generator) -> Univariate:
        """Components drawn by their weights."""
        chosen = draw_positions(self.weights, size, rng)
        return picked(self.components, chosen, self.weights.shape[-1])

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.pick(size, rng).rvs(size, rng)

    def __repr__(self) -> str:
        return f"A mixture of {self.weights.shape[-1]:,} of {type(self.components).__name__}"


class ContinuousMixture(Mixture, Continuous):
    """A `Mixture` of continuous distributions."""

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        heaviest = np.broadcast_to(self.weights.argmax(axis=-1), self.batch_shape)
        start = picked(self.components, heaviest, self.weights.shape[-1]).quantile(p, upper)
        return self._refined(start, p, upper)


class DiscreteMixture(Mixture, Discrete):
    """A `Mixture` of distributions of counts."""

    def _guesses(self, p: Numbers, upper: bool) -> tuple[Numbers, ...]:
        sd = np.sqrt(self._var())
        normal = self._mean() + sd * special.ndtri(p) * (-1 if upper else 1)
        return np.floor(normal - sd / 16 - 1), np.floor(normal + sd / 16 + 1)


def mixed(components: Univariate, weights: Numbers) -> Mixture:
    """The components averaged over their batch's last axis."""
    kind = DiscreteMixture if isinstance(components, Discrete) else ContinuousMixture
    return kind.unchecked(components, weights)


def mixture(components: Univariate, weights: Numbers) -> Univariate:
    """One row of components averaged with these weights, or the only one that has any."""
    possible = np.flatnonzero(weights)
    if len(possible) == 1:
        return components[possible[0]]
    return mixed(components[possible], weights[possible])


def variance_of_mixture(weights: Numbers, means: Numbers, variances: Numbers) -> Numbers:
    offsets = means - np.sum(weights * means, axis=-1, keepdims=True)
    within = np.sum(weights * variances, axis=-1)
    return within + np.where(within < math.inf, np.sum(weights * offsets**2, axis=-1), 0)


def draw_positions(weights: Numbers, size: Shape, rng: np.random.Generator) -> Numbers:
    """Positions along the weights' last axis. `size` ends with the shape of their other axes."""
    *batch, count = weights.shape
    rows = np.arange(math.prod(batch)).reshape(batch)
    # Each row of weights sums to 1, so that one search through them all serves every row.
    found = np.searchsorted(np.cumsum(weights), rows + rng.random(size), "right")
    return np.clip(found - rows * count, 0, count - 1)


def picked(components: _Kind, positions: Numbers, count: int) -> _Kind:
    """For each cell of `positions`, that one of the `count` along the batch's last axis."""
    at = (*np.indices(np.shape(positions), sparse=True), positions)
    return components.rearranged((*np.shape(positions), count), lambda each: each[at])


class DrawnPredictive(Mixture):
    """What `from_draws` gives: a `Mixture` with one component for each posterior draw."""

    @property
    def draws(self) -> int:
        """How many posterior draws are averaged."""
        return len(self.weights)

    def pick(self, size: Shape, rng: np.random.Generator) -> Univariate:
        return self.components[rng.integers(self.draws, size=size)]

    def sample(self, next: int, draws: int = 1000, rng: OwnSeed = "own") -> Numbers:
        """Joint draws of the next observations.

        Parameters
        ----------
        next : int
            How many observations.
        draws : int
        rng : int or Generator, optional
            By default the model's own seed, which is the same in every run.

        Returns
        -------
        ndarray
            Of shape (draws, next). A row shares its parameters.

        Raises
        ------
        TooLarge
            Past 100,000,000 numbers.
        """
        rng = generator(rng, self, self.components)
        shape = whole("draws", draws, 0), whole("next", next, 0)
        with room_for_draws(shape):
            return self.pick((shape[0], 1), rng).rvs(shape, rng)

    def exceedances(self, limit: Any, next: Any) -> Exceedances:
        """The distribution of how many of the next observations lie above a limit.

        Parameters
        ----------
        limit, next : float or array_like

        Returns
        -------
        Exceedances

        Raises
        ------
        DataError
            If `next` is not a whole number.
        """
        axes: Axes = {}
        limit = checked("limit", aligned("limit", limit, axes), NUMBER, DataError)
        return Exceedances.of(next, _DrawnRisk(self, limit), axes)

    def chance_above(self, limit: Any, next: Any = 1, at_least: Any = 1) -> Numbers:
        """The chance that `at_least` of the `next` observations lie above `limit`.

        Parameters
        ----------
        limit, next, at_least : float or array_like

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If a count is not a whole number.
        """
        return self.exceedances(limit, next).at_least(at_least)

    @quietly
    def sf_error(self, x: Any) -> Numbers:
        """The Monte Carlo standard error of `sf` or `cdf`, were the draws independent.

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        x = self._argument("x", x)
        square = self.log_average(lambda each, x: 2 * each.log_tail(x, True), x)
        spread = -np.expm1(np.fmin(2 * self._log_tail(x, True) - square, 0))
        return np.exp(square / 2) * np.sqrt(spread / max(self.draws - 1, 1))

    def __repr__(self) -> str:
        return f"An estimate: {type(self.components).__name__} averaged over {self.draws:,} draws"


class DrawnContinuous(DrawnPredictive, Continuous):
    """A `DrawnPredictive` of a continuous value."""


class DrawnDiscrete(DrawnPredictive, Discrete):
    """A `DrawnPredictive` of a count."""


class _DrawnRisk(Risk):
    def __init__(self, mixture: Mixture, limit: Numbers) -> None:
        self._mixture, self._limit, self.shape = mixture, limit, limit.shape

    def log_average(self, log_f: OfRisk, *arrays: Numbers) -> Numbers:
        def of_limit(each: Univariate, limit: Numbers, *others: Numbers) -> Numbers:
            return log_f(*log_chances(each, limit), *others)

        return self._mixture.log_average(of_limit, self._limit, *arrays)

    def draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self._mixture.pick(size, rng).sf(self._limit)


def from_draws(
    family: Callable[..., Any], /, *parameters: Any, **named: Any
) -> DrawnContinuous | DrawnDiscrete:
    """The predictive from posterior draws made elsewhere.

    Parameters
    ----------
    family : type
        One of Posteriori's distributions of a number, such as `Normal`.
    *parameters, **named : float or array_like
        Its parameters: numbers, or draws of any one shape, such as (chains, draws).

    Returns
    -------
    DrawnPredictive
        The average of the family over the draws.

    Raises
    ------
    ModelError
        If the draws break the family's rules, or differ in shape or labels.
    """
    each = family(*parameters, **named)
    if not isinstance(each, Univariate):
        raise ModelError(
            f"from_draws needs one of Posteriori's families, such as Normal: {family}."
        )
    shape = each.batch_shape
    shapes = {np.shape(value) for value in each.parameters.values()} - {()}
    if len(shapes) != 1 or not math.prod(shape):
        raise ModelError(
            f"The parameters' draws must be arrays of one shape, not empty, but have {shapes}."
        )
    components = each.rearranged(shape, np.ravel)
    weights = np.full(math.prod(shape), 1 / math.prod(shape))
    return (DrawnDiscrete if isinstance(each, Discrete) else DrawnContinuous)(components, weights)
