"""Averages of distributions of one family: over weighted cases, or over posterior draws."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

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


class Mixture(Univariate):
    """The average of `components`, which lie along their batch's only axis, with `weights`."""

    components: Univariate
    weights: Numbers

    def support(self) -> tuple[Numbers, Numbers]:
        low, high = self.components.support()
        return np.min(low), np.max(high)

    def log_average(self, log_f: Callable[..., Numbers], *arrays: Numbers) -> Numbers:
        """The log mean over the components, for each cell of the arrays, which gain a last axis."""
        together = np.broadcast_arrays(*arrays)
        columns = [array.reshape(-1, 1) for array in together]
        result = np.empty(together[0].size)
        step = 1 + _CELLS_AT_ONCE // len(self.weights)
        log_weights = np.log(self.weights)
        for start in range(0, len(result), step):
            part = slice(start, start + step)
            result[part] = log_sum(log_f(*(column[part] for column in columns)) + log_weights, -1)
        return result.reshape(together[0].shape)[()]

    def _log_density(self, x: Numbers) -> Numbers:
        return self.log_average(self.components.log_density, x)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return self.log_average(lambda x: self.components.log_tail(x, upper), x)

    def _mean(self) -> Numbers:
        return self.weights @ self.components.mean()

    def _var(self) -> Numbers:
        means, within = self.components.mean(), self.weights @ self.components.var()
        return within + (self.weights @ (means - self._mean()) ** 2 if within < np.inf else 0)

    def pick(self, size: Shape, rng: np.random.Generator) -> Univariate:
        """Components drawn by their weights."""
        return self.components[rng.choice(len(self.weights), size, p=self.weights)]

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.pick(size, rng).rvs(size, rng)

    def __repr__(self) -> str:
        return f"A mixture of {len(self.weights):,} of {type(self.components).__name__}"


class ContinuousMixture(Mixture, Continuous):
    """A `Mixture` of continuous distributions."""


class DiscreteMixture(Mixture, Discrete):
    """A `Mixture` of distributions of counts."""


def mixture(components: Univariate, weights: Numbers) -> Univariate:
    """The components averaged with these weights, or the only one that has any."""
    possible = np.flatnonzero(weights)
    if len(possible) == 1:
        return components[possible[0]]
    kind = DiscreteMixture if isinstance(components, Discrete) else ContinuousMixture
    return kind(components[possible], weights[possible])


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
        square = self.log_average(lambda x: 2 * self.components.log_tail(x, True), x)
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
        def of_limit(limit: Numbers, *others: Numbers) -> Numbers:
            return log_f(*log_chances(self._mixture.components, limit), *others)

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
