"""Distributions known only by their density, whose tails are sums or integrals of it."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from posteriori.distributions import cubature
from posteriori.distributions.cubature import Boxes, Chart, Range
from posteriori.distributions.rules import Numbers, Shape, quietly
from posteriori.distributions.special import log_complement, log_sum
from posteriori.distributions.univariate import Continuous, Discrete, Univariate
from posteriori.errors import ModelError, TooLarge

Density = Callable[[Numbers, Numbers], tuple[Numbers, Numbers]]
"""From a flat array of x and a floor, the log densities and their relative errors.

A log density below its floor is negligible, and is not worth refining.
"""

MOST_COUNTS = 1 << 18
_TOLERANCE = 1e-7  # of the coarse rule; the fine one, which is reported, does far better
_EDGES = np.array([0, 1, 2, 3.5, 6, 12, 40, 170, cubature.REACH])


class _Integrated(Univariate):
    density: Density
    limits: Range

    def support(self) -> tuple[Numbers, Numbers]:
        return self.limits

    def _evaluate(self, x: Numbers) -> tuple[Numbers, Numbers]:
        values, errors = self.density(np.clip(np.ravel(x), -1e150, 1e150), -math.inf)
        return values.reshape(np.shape(x)), errors.reshape(np.shape(x))

    def _log_density(self, x: Numbers) -> Numbers:
        return self._evaluate(x)[0]

    @quietly
    def error(self, x: Any) -> Numbers:
        """The estimated relative error of the density or mass at x.

        Parameters
        ----------
        x : float or array_like

        Returns
        -------
        float or ndarray
        """
        return self._evaluate(self._argument("x", x))[1][()]

    def _require_unit_mass(self, log_mass: float) -> None:
        if not abs(log_mass) < 1e-4:
            raise ModelError(
                f"The likelihood must add up to 1 over x in {tuple(self.limits)}, but gives "
                f"{np.exp(log_mass):.6g}. Keep its constant terms, and give CustomModel the right "
                "support=(low, high), with discrete=True for counts."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(support={tuple(self.limits)})"


class IntegratedContinuous(_Integrated, Continuous):
    """A `CustomModel`'s predictive of a real number. Its tails are integrals of its density."""

    likely: Numbers
    """Values from which to look for the bulk of the mass."""

    @cached_property
    def _chart(self) -> Chart:
        def log_f(t: Numbers) -> Numbers:
            x, slope = self.limits.from_line(t[..., 0])
            return self.density(x.ravel(), math.inf)[0].reshape(x.shape) + slope

        guesses = np.append(self.limits.to_line(self.likely), np.sinh(np.arange(-20.0, 21)))
        guesses = guesses[np.isfinite(guesses), None]
        return Chart.around(log_f, guesses[np.argmax(log_f(guesses))])

    def _point(self, u: Numbers) -> tuple[Numbers, Numbers]:
        t, jacobian = self._chart.point(u[..., None])
        x, slope = self.limits.from_line(t[..., 0])
        return np.clip(x, -1e150, 1e150), jacobian + slope

    def _measure(
        self, low: Numbers, high: Numbers, log_scale: float, log_f: Any = np.zeros_like
    ) -> Boxes:
        """`log_scale` is about the size of the integral that these boxes are part of."""
        x, jacobian = self._point(cubature.nodes(low, high)[..., 0])
        weight = jacobian + log_f(x)
        values, _ = self.density(x.ravel(), (log_scale - 3 - weight).ravel())
        return cubature.measured(low, high, (values.reshape(x.shape) + weight)[..., None])

    @cached_property
    def _boxes(self) -> Boxes:
        measure = partial(self._measure, log_scale=0.0)
        start = measure(*cubature.grid([np.append(-_EDGES, _EDGES)]))
        boxes = cubature.refined(start, measure, _TOLERANCE, 0.0)
        self._require_unit_mass(boxes.total()[0])
        return boxes.where(np.argsort(boxes.low[:, 0]))

    def _tail(self, u: float, upper: bool) -> float:
        """The log mass on one side of u. The smaller side is the one integrated."""
        boxes, u = self._boxes, min(max(u, 1 - cubature.REACH), cubature.REACH - 1)
        side = bool(log_sum(boxes.log_value[:, 0] + np.log(boxes.high[:, 0] > u)) < -0.1)
        kept = boxes.where(boxes.high[:, 0] > u if side else boxes.low[:, 0] < u)
        low, high = (
            (np.maximum(kept.low, u), kept.high) if side else (kept.low, np.minimum(kept.high, u))
        )
        cut = ((low != kept.low) | (high != kept.high))[:, 0]
        x, jacobian = self._point(np.array([u]))
        log_scale = float(min(self.density(x, -math.inf)[0][0] + jacobian[0], 0))
        if log_scale < -7:  # the stored boxes were refined only to an absolute tolerance
            cut[:] = True
        measure = partial(self._measure, log_scale=log_scale if log_scale > -math.inf else 0.0)
        if cut.any():
            kept = kept.where(~cut).joined(measure(low[cut], high[cut]))
        tail = cubature.refined(kept, measure, _TOLERANCE).total()[0]
        return float(tail if side == upper else log_complement(tail))

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        u = self._chart.coordinates(np.asarray(self.limits.to_line(x))[..., None])[..., 0]
        tails = [self._tail(each, upper) if np.isfinite(each) else 0.0 for each in u.flat]
        return np.reshape(tails, u.shape)

    def quantile(self, p: Numbers, upper: bool) -> Numbers:
        return np.reshape([self._one_quantile(each, upper) for each in np.ravel(p)], np.shape(p))

    def _one_quantile(self, p: float, upper: bool) -> float:
        from scipy.optimize import brentq

        if p > 0.5:
            p, upper = 1 - p, not upper
        if p == 0:
            return self.limits[upper]

        def excess(u: float) -> float:
            return (max(self._tail(u, upper), -1e4) - math.log(p)) * (-1 if upper else 1)

        low, high = -1.0, 1.0
        while excess(low) > 0 and low > -cubature.REACH:
            low, high = 1.5 * low, low
        while excess(high) < 0 and high < cubature.REACH:
            low, high = high, max(1.5 * high, 1)
        if max(-low, high) >= cubature.REACH:
            return self.limits[high > 0]
        return float(self._point(np.array(brentq(excess, low, high, xtol=1e-11)))[0])

    def _moment(self, f: Callable[[Numbers], Numbers]) -> float:
        """The integral of f's positive part, or inf if the farthest reaches still add to it."""
        low, high = self._boxes.low, self._boxes.high
        measure = partial(self._measure, log_f=lambda x: np.log(np.maximum(f(x), 0)))
        rough = measure(low, high, math.inf).total()[0]
        measure = partial(measure, log_scale=rough)
        boxes = cubature.refined(measure(low, high), measure, _TOLERANCE)
        far = np.abs(self._point(boxes.low + (boxes.high - boxes.low) / 4)[0]) > 1e40
        outer = log_sum(np.where(far, boxes.log_value, -math.inf))[0]
        return math.inf if outer > boxes.total()[0] - 7 else math.exp(boxes.total()[0])

    def _mean(self) -> Numbers:
        centre = self._point(np.array(0.0))[0]
        above, below = self._moment(lambda x: x - centre), self._moment(lambda x: centre - x)
        if above == below == math.inf:
            raise ModelError("The predictive has no mean, as both tails are heavy. Use its median.")
        return centre + above - below

    def _var(self) -> Numbers:
        mean = self._mean()
        return math.inf if math.isinf(mean) else self._moment(lambda x: (x - mean) ** 2)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        """By inverting a table of the distribution function, with 128 steps to a box."""
        boxes = self._boxes.where(self._boxes.log_value[:, 0] > -25)
        u = np.linspace(boxes.low[:, 0], boxes.high[:, 0], 129).T
        x, jacobian = self._point((u[:, 1:] + u[:, :-1]) / 2)
        logs = (
            self.density(x.ravel(), -jacobian.ravel())[0] + (jacobian + np.log(np.diff(u))).ravel()
        )
        step = rng.choice(len(logs), size, p=np.exp(logs - log_sum(logs)))
        return self._point(u[:, :-1].ravel()[step] + np.diff(u).ravel()[step] * rng.random(size))[0]


class IntegratedDiscrete(_Integrated, Discrete):
    """A `CustomModel`'s predictive of a count. Its tails are sums of its masses."""

    def _block(self, start: float, done: int) -> Numbers:
        """The log masses that follow the first `done` from `start`. Blocks double in size."""
        if done >= MOST_COUNTS:
            raise TooLarge(
                f"The masses have not added up after {MOST_COUNTS:,} counts. Check that the "
                "likelihood keeps its constant terms; for a very long tail, use from_draws."
            )
        counts = np.arange(start + done, min(start + 2 * done + 32, self.limits.high + 1))
        return self.density(counts, -math.inf)[0]

    def _onwards(self, start: float, enough: float, depth: float = 25, power: int = 0) -> Numbers:
        """Log masses from `start`, until their log sum is `enough` and the rest is negligible.

        That is when the rest, times the count to the `power`, is `depth` below the sum in logs.
        """
        masses = np.empty(0)
        while len(block := self._block(start, len(masses))):
            masses = np.append(masses, block)
            total = log_sum(masses)
            rest = block[-8:].max() + (1 + power) * math.log(len(masses))
            if total >= enough and rest <= total - depth:
                break
        return masses

    @cached_property
    def _bulk(self) -> Numbers:
        masses = self._onwards(self.limits.low, -1e-4, depth=14)
        self._require_unit_mass(log_sum(masses))
        return masses

    def _tail(self, k: float, upper: bool) -> float:
        cut = int(min(k - self.limits.low + 1, len(self._bulk)))
        below = log_sum(self._bulk[:cut])
        if below < -1e-3:
            return float(log_complement(below) if upper else below)
        known = np.logaddexp.reduce(self._bulk[cut:])
        above = np.logaddexp.reduce(self._onwards(k + 1, known - 1e-4))
        return float(above if upper else log_complement(above))

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        counts, places = np.unique(x, return_inverse=True)
        return np.array([self._tail(k, upper) for k in counts])[places].reshape(np.shape(x))

    def _moment(self, power: int, about: float) -> Numbers:
        masses = self._onwards(self.limits.low, log_sum(self._bulk) - 1e-9, 18, power)
        return np.exp(masses) @ (self.limits.low + np.arange(len(masses)) - about) ** power

    def _mean(self) -> Numbers:
        return self._moment(1, 0)

    def _var(self) -> Numbers:
        return self._moment(2, self._mean())

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        chances = np.exp(self._bulk - log_sum(self._bulk))
        return int(self.limits.low) + rng.choice(len(chances), size, p=chances)
