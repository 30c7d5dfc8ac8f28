"""A predictive from posterior draws made elsewhere: the average of the likelihood over them."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from posteriori.distributions.rules import NUMBER, Numbers, Seed, Shape, checked, quietly, whole
from posteriori.distributions.special import log_sum
from posteriori.distributions.univariate import Continuous, Discrete, Univariate
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.future import Exceedances, OfRisk, Risk, log_chances

_CELLS_AT_ONCE = 1 << 18


class Averaged(Univariate):
    """An average of distributions of one family. A subclass says how they are weighed."""

    components: Univariate
    """Along the batch's only axis."""

    @abstractmethod
    def _log_mean(self, logs: Numbers) -> Numbers:
        """The log of the average over the last axis, which has one log for each component."""

    def support(self) -> tuple[Numbers, Numbers]:
        low, high = self.components.support()
        return np.min(low), np.max(high)

    def log_average(self, log_f: Callable[..., Numbers], *arrays: Numbers) -> Numbers:
        """The log mean over the components, for each cell of the arrays, which gain a last axis."""
        together = np.broadcast_arrays(*arrays)
        columns = [array.reshape(-1, 1) for array in together]
        result = np.empty(together[0].size)
        step = 1 + _CELLS_AT_ONCE // self.components.batch_shape[0]
        for start in range(0, len(result), step):
            part = slice(start, start + step)
            result[part] = self._log_mean(log_f(*(column[part] for column in columns)))
        return result.reshape(together[0].shape)[()]

    def _log_density(self, x: Numbers) -> Numbers:
        return self.log_average(self.components.log_density, x)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return self.log_average(lambda x: self.components.log_tail(x, upper), x)


class _Mixture(Averaged):
    """One component for each draw, all of equal weight."""

    @property
    def draws(self) -> int:
        return self.components.batch_shape[0]

    def _log_mean(self, logs: Numbers) -> Numbers:
        return log_sum(logs, axis=-1) - math.log(self.draws)

    def _mean(self) -> Numbers:
        return self.components.mean().mean()

    def _var(self) -> Numbers:
        means = self.components.mean()
        return self.components.var().mean() + (means.var() if np.isfinite(means).all() else 0)

    def pick(self, size: Shape, rng: np.random.Generator) -> Univariate:
        return self.components[rng.integers(self.draws, size=size)]

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.pick(size, rng).rvs(size, rng)

    def sample(self, next: int, draws: int = 1000, rng: Seed = 0) -> Numbers:
        """Joint draws of the next observations, shape (draws, next). A row shares parameters."""
        rng, draws = np.random.default_rng(rng), whole("draws", draws, 0)
        return self.pick((draws, 1), rng).rvs((draws, whole("next", next, 0)), rng)

    def exceedances(self, limit: Any, next: Any) -> Exceedances:
        """The distribution of how many of the next observations lie above `limit`."""
        return Exceedances(next, _DrawnRisk(self, checked("limit", limit, NUMBER, DataError)))

    def chance_above(self, limit: Any, next: Any = 1, at_least: Any = 1) -> Numbers:
        """The chance that any (or `at_least`) of the next observations lie above `limit`."""
        return self.exceedances(limit, next).at_least(at_least)

    @quietly
    def sf_error(self, x: Any) -> Numbers:
        """The Monte Carlo standard error of `sf` or `cdf`, were the draws independent."""
        x = self._argument("x", x)
        square = self.log_average(lambda x: 2 * self.components.log_tail(x, True), x)
        spread = -np.expm1(np.fmin(2 * self._log_tail(x, True) - square, 0))
        return np.exp(square / 2) * np.sqrt(spread / max(self.draws - 1, 1))

    def __repr__(self) -> str:
        return f"An estimate: {type(self.components).__name__} averaged over {self.draws:,} draws"


class ContinuousMixture(_Mixture, Continuous):
    pass


class DiscreteMixture(_Mixture, Discrete):
    pass


class _DrawnRisk(Risk):
    def __init__(self, mixture: _Mixture, limit: Numbers) -> None:
        self._mixture, self._limit, self.shape = mixture, limit, limit.shape

    def log_average(self, log_f: OfRisk, *arrays: Numbers) -> Numbers:
        def of_limit(limit: Numbers, *others: Numbers) -> Numbers:
            return log_f(*log_chances(self._mixture.components, limit), *others)

        return self._mixture.log_average(of_limit, self._limit, *arrays)

    def draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self._mixture.pick(size, rng).sf(self._limit)


def from_draws(
    family: Callable[..., Any], /, *parameters: Any, **named: Any
) -> ContinuousMixture | DiscreteMixture:
    """The predictive of `family(*parameters)`, averaged over posterior draws of the parameters.

    Each parameter is a number or an array of draws, of any shape, such as (chains, draws).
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
    return (DiscreteMixture if isinstance(each, Discrete) else ContinuousMixture)(components)
