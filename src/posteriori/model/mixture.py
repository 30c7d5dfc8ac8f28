"""The distribution of a measurement whose parents are uncertain."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.distributions.rules import Numbers, Shape
from posteriori.distributions.special import log_sum
from posteriori.distributions.univariate import Continuous, Discrete, Univariate
from posteriori.forecasting.mixture import Averaged


class _Weighted(Averaged):
    weights: Floats
    """All positive, and one for each component."""

    def _log_mean(self, logs: Numbers) -> Numbers:
        return log_sum(logs + np.log(self.weights), axis=-1)

    def _mean(self) -> Numbers:
        return self.weights @ self.components.mean()

    def _var(self) -> Numbers:
        means, within = self.components.mean(), self.weights @ self.components.var()
        return within + (self.weights @ (means - self._mean()) ** 2 if within < np.inf else 0)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return self.components[rng.choice(len(self.weights), size, p=self.weights)].rvs(size, rng)

    def __repr__(self) -> str:
        return f"A mixture of {len(self.weights):,} of {type(self.components).__name__}"


class WeightedContinuous(_Weighted, Continuous):
    pass


class WeightedDiscrete(_Weighted, Discrete):
    pass


def mixture(components: Univariate, weights: Floats) -> Univariate:
    """The components averaged with these weights, or the only one that has any."""
    possible = np.flatnonzero(weights)
    if len(possible) == 1:
        return components[possible[0]]
    kind = WeightedDiscrete if isinstance(components, Discrete) else WeightedContinuous
    return kind(components[possible], weights[possible])
