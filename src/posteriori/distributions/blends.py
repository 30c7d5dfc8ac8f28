"""Averages that a `Mixture` cannot hold: of several families, of vectors, and of points."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from scipy import special

from posteriori.distributions.categorical import Categorical
from posteriori.distributions.distribution import Distribution
from posteriori.distributions.gammas import Beta
from posteriori.distributions.mixture import draw_positions, mixed, picked, variance_of_mixture
from posteriori.distributions.normal import LogNormal, Normal
from posteriori.distributions.rules import Numbers, Shape, quietly
from posteriori.distributions.special import log_sum
from posteriori.distributions.univariate import Continuous, Discrete, Univariate
from posteriori.distributions.vector import Multivariate

SCALES: dict[str, tuple[Any, Any]] = {
    "line": (np.positive, np.positive),
    "positive": (np.log, np.exp),
    "chance": (special.logit, special.expit),
}
"""For each kind of support, the maps to the whole line and back."""
_KERNEL = 0.25  # in standard deviations: enough to hide the steps of a lattice


class Blend(Univariate):
    """The average of `parts` of any families, whose `weights` lie along a last axis."""

    parts: tuple[Univariate, ...]
    weights: Numbers

    @property
    def batch_shape(self) -> Shape:
        shapes = (part.batch_shape for part in self.parts)
        return np.broadcast_shapes(self.weights.shape[:-1], *shapes)

    def rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        parts = tuple(part.rearranged(shape, move) for part in self.parts)
        return self.unchecked(parts, move(np.broadcast_to(self.weights, (*shape, len(parts)))))

    def _each(self, ask: Callable[[Any], Numbers], idle: float = 0.0) -> Numbers:
        """Each part's answer along a last axis, or `idle` where it has no weight."""
        answers = np.stack(np.broadcast_arrays(*map(ask, self.parts)), axis=-1)
        return np.where(self.weights > 0, answers, idle)

    def support(self) -> tuple[Numbers, Numbers]:
        low = self._each(lambda part: part.support()[0], math.inf)
        return low.min(axis=-1), self._each(lambda part: part.support()[1], -math.inf).max(axis=-1)

    def _log_density(self, x: Numbers) -> Numbers:
        return log_sum(self._each(lambda part: part.log_density(x)) + np.log(self.weights), -1)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        return log_sum(self._each(lambda part: part.log_tail(x, upper)) + np.log(self.weights), -1)

    def _mean(self) -> Numbers:
        return np.vecdot(self.weights, self._each(Univariate.mean))

    def _var(self) -> Numbers:
        moments = self._each(Univariate.mean), self._each(Univariate.var)
        return variance_of_mixture(self.weights, *moments)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        chosen = draw_positions(self.weights, size, rng)
        return np.choose(chosen, [part.rvs(size, rng) for part in self.parts])

    def __repr__(self) -> str:
        return f"A blend of {len(self.parts)} families"


class ContinuousBlend(Blend, Continuous):
    """A `Blend` of continuous distributions."""

    def _quantile(self, p: Numbers, upper: bool) -> Numbers:
        heaviest = self.parts[self.weights.reshape(-1, len(self.parts)).sum(axis=0).argmax()]
        return self._refined(heaviest.quantile(p, upper), p, upper)


class DiscreteBlend(Blend, Discrete):
    """A `Blend` of distributions of counts."""


def blend(parts: Sequence[Any], weights: Numbers) -> Any:
    """The parts averaged with these weights, or the only one."""
    if len(parts) == 1:
        return parts[0]
    kind = DiscreteBlend if isinstance(parts[0], Discrete) else ContinuousBlend
    return kind.unchecked(tuple(parts), weights)


class VectorMixture(Multivariate):
    """The average of `components`, which lie along their batch's last axis, with `weights`."""

    components: Any
    weights: Numbers
    logpdf = logpmf = Multivariate.log_density
    pdf = pmf = Multivariate._density

    @property
    def batch_shape(self) -> Shape:
        return tuple(self.components.batch_shape[:-1])

    def rearranged(self, shape: Shape, move: Callable[[Numbers], Numbers]) -> Self:
        moved = self.components.rearranged((*shape, len(self.weights)), move)
        return self.unchecked(moved, self.weights)

    def _draw_shape(self) -> Shape:
        return tuple(self.components._draw_shape())

    def mean(self) -> Numbers:
        """The mean of each entry."""
        return self.weights @ self.components.mean()

    def var(self) -> Numbers:
        moments = self.components.mean().mT, self.components.var().mT
        return variance_of_mixture(self.weights, *moments)

    def _log_density(self, x: Numbers) -> Numbers:
        return log_sum(self.components.log_density(x[..., None, :]) + np.log(self.weights), -1)

    def _marginal(self, position: int) -> Univariate:
        return mixed(self.components._marginal(position), self.weights)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        chosen = draw_positions(self.weights, size, rng)
        return picked(self.components, chosen, len(self.weights)).rvs(size, rng)

    def __repr__(self) -> str:
        return f"A mixture of {len(self.weights):,} of {type(self.components).__name__}"


def averaged(components: Distribution, weights: Numbers) -> Any:
    """Distributions of any kind of value, averaged over their batch's last axis."""
    if isinstance(components, Univariate):
        return mixed(components, weights)
    if isinstance(components, Categorical):
        return Categorical.unchecked(weights @ components.p, components.categories)
    return VectorMixture.unchecked(components, weights)


@quietly
def smoothed(values: Numbers, weights: Numbers, support: str = "positive") -> Univariate:
    """Weighted points along a last axis, as a density on one of the `SCALES`.

    The kernels are drawn in towards the mean, so that they add no variance (Liu and West, 2001).
    """
    y = np.nan_to_num(SCALES[support][0](values), posinf=700, neginf=-700)
    mean = np.vecdot(weights, y)[..., None]
    sd = np.sqrt(np.vecdot(weights, (y - mean) ** 2))[..., None]
    centres, width = mean + math.sqrt(1 - _KERNEL**2) * (y - mean), _KERNEL * sd + 1e-15 * abs(mean)
    if support == "chance":
        pair = (1 + np.exp(centres)) / width**2, (1 + np.exp(-centres)) / width**2
        return mixed(Beta.unchecked(*pair), weights)
    return mixed((Normal if support == "line" else LogNormal).unchecked(centres, width), weights)
