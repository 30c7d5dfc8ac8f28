"""A posterior of one or two parameters that has no closed form."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np

from posteriori.distributions import cubature
from posteriori.distributions.cubature import Boxes, Chart, Range
from posteriori.distributions.rules import Numbers, Seed, quietly, require_room, whole
from posteriori.distributions.special import log_sum
from posteriori.errors import DataError, ModelError

_EDGES = np.array([-30, -8, -3.5, -1.75, 0, 1.75, 3.5, 8, 30])
CELLS_AT_ONCE = 1 << 19
_WORST_ERROR = 1e-3


class NumericalPosterior:
    """A `CustomModel`'s posterior, with boxes that are fine enough to integrate it."""

    @quietly
    def __init__(
        self, log_joint: cubature.LogDensity, ranges: Sequence[Range], starts: Numbers
    ) -> None:
        self._log_joint, self._ranges = log_joint, ranges
        self._tolerance = 1e-9 if len(ranges) == 1 else 1e-6
        if not (found := cubature.peaks(self._on_line, starts)):
            raise DataError(
                "The data are impossible under every parameter that the prior allows. Check the "
                "data and log_likelihood, or widen the prior."
            )
        self.centre = found[0]
        self._chart = Chart.around(self._on_line, self.centre)
        # An edge through each lesser peak puts a node on it, so that it cannot be overlooked.
        others = [u for u in map(self._chart.coordinates, found) if 1 < np.abs(u).max() < 30]
        edges = [np.append(_EDGES, [u[i] for u in others]) for i in range(len(ranges))]
        measure = partial(self._measure, lambda theta: np.zeros((*theta.shape[:-1], 1)))
        self._boxes = cubature.refined(measure(*cubature.grid(edges)), measure, self._tolerance)
        self._theta, self._heights = self._nodes(self._boxes.low, self._boxes.high)
        self.log_mass = float(self._boxes.total()[0])
        self.error = float(self._boxes.relative_error()[0]) + self._mass_at_ends()
        """The estimated relative error of the normalising integral."""
        if not self.error < _WORST_ERROR:
            raise ModelError(
                f"The posterior could be integrated only to a relative error of {self.error:.1g}. "
                "Give a less vague prior or a smoother likelihood, or use from_draws."
            )

    def _mass_at_ends(self) -> float:
        """Mass near the limits of floats stands for more that lies beyond them."""
        t = self._chart.point(cubature.nodes(self._boxes.low, self._boxes.high))[0]
        bounded = [np.isfinite(limits).any() for limits in self._ranges]
        far = ((np.abs(t) > cubature.REACH / 2) & bounded).any(axis=-1)
        for limit in np.array(self._ranges).T:
            far |= (np.abs(self._theta - limit) < 1e-15 * np.abs(limit)).any(axis=-1)
        heights = np.where(far, self._heights, -math.inf)[..., None]
        ends = cubature.measured(self._boxes.low, self._boxes.high, heights)
        return float(np.exp(ends.total()[0] - self.log_mass))

    def _on_line(self, t: Numbers) -> Numbers:
        theta, slope = from_line(self._ranges, t)
        heights = self._log_joint(theta) + slope
        return np.where(heights < math.inf, heights, -math.inf)

    def _nodes(self, low: Numbers, high: Numbers) -> tuple[Numbers, Numbers]:
        t, jacobian = self._chart.point(cubature.nodes(low, high))
        return from_line(self._ranges, t)[0], self._on_line(t) + jacobian

    def _measure(self, log_f: cubature.LogDensity, low: Numbers, high: Numbers) -> Boxes:
        theta, heights = self._nodes(low, high)
        return cubature.measured(low, high, heights[..., None] + log_f(theta))

    def log_average(
        self, log_f: Callable[..., Numbers], x: Numbers, floor: Numbers
    ) -> tuple[Numbers, Numbers]:
        """log E[f(parameters, x)] for each x, and its relative error. See `Density`."""
        values, errors = np.empty((2, len(x)))
        floors = np.broadcast_to(floor, x.shape) + self.log_mass
        step = 1 + CELLS_AT_ONCE // self._heights.size
        for start in range(0, len(x), step):
            part = slice(start, start + step)
            boxes = self._integrate(partial(log_f, x=x[part]), floors[part])
            values[part], errors[part] = boxes.total() - self.log_mass, boxes.relative_error()
        return values, errors + self.error

    def _integrate(self, log_f: cubature.LogDensity, floor: Numbers = -math.inf) -> Boxes:
        heights = self._heights[..., None] + log_f(self._theta)
        boxes = cubature.measured(self._boxes.low, self._boxes.high, heights)
        return cubature.refined(boxes, partial(self._measure, log_f), self._tolerance, floor)

    @quietly
    def mean(self) -> Numbers:
        """The mean of each parameter. A `ModelError` if both of its tails are too heavy."""
        centre = from_line(self._ranges, self.centre)[0]
        above = self._moment(lambda theta: theta - centre)
        below = self._moment(lambda theta: centre - theta)
        if np.any(np.isinf(above) & np.isinf(below)):
            raise ModelError("The posterior has no mean: both of its tails are too heavy.")
        return np.squeeze(centre + above - below)[()]

    @quietly
    def var(self) -> Numbers:
        """The variance of each parameter, which may be infinite."""
        mean = self.mean()
        spread = self._moment(lambda theta: (theta - mean) ** 2)
        return np.squeeze(np.where(np.isinf(mean), math.inf, spread))[()]

    def std(self) -> Numbers:
        """The square root of `var`."""
        return np.sqrt(self.var())

    def _moment(self, f: cubature.LogDensity) -> Numbers:
        boxes = self._integrate(lambda theta: np.log(np.maximum(f(theta), 0)))
        middle = self._chart.point((boxes.low + boxes.high) / 2)[0]
        bounded = [np.isfinite(limits).any() for limits in self._ranges]
        far = (np.abs(boxes.low + boxes.high) > 50) | ((np.abs(middle) > 170) & bounded)
        outer = log_sum(np.where(far.any(axis=1)[:, None], boxes.log_value, -math.inf))
        return np.where(outer > boxes.total() - 7, math.inf, np.exp(boxes.total() - self.log_mass))

    @quietly
    def rvs(self, size: int, rng: Seed = None) -> Numbers:
        """Approximate draws, from a fine grid within the boxes.

        Parameters
        ----------
        size : int
        rng : int or Generator, optional

        Returns
        -------
        ndarray
            Of shape (size,), or (2, size) for two parameters.

        Raises
        ------
        TooLarge
            Past 100,000,000 numbers.
        """
        rng, size = np.random.default_rng(rng), whole("size", size)
        require_room("The draws", size * len(self._ranges))
        boxes, dimensions = self._boxes.low.shape
        side = 1024 if dimensions == 1 else 32
        steps = np.array(list(product(range(side), repeat=dimensions)))
        width = np.repeat((self._boxes.high - self._boxes.low) / side, len(steps), axis=0)
        low = np.repeat(self._boxes.low, len(steps), axis=0) + np.tile(steps, (boxes, 1)) * width
        t, jacobian = self._chart.point(low + width / 2)
        logs = self._on_line(t) + jacobian + np.log(width).sum(axis=1)
        cell = rng.choice(len(logs), size, p=np.exp(logs - log_sum(logs)))
        t, _ = self._chart.point(low[cell] + width[cell] * rng.random((size, dimensions)))
        theta = from_line(self._ranges, t)[0].T
        return theta[0] if dimensions == 1 else theta

    def __repr__(self) -> str:
        mode = from_line(self._ranges, self.centre)[0]
        return f"NumericalPosterior(near {mode}, relative error {self.error:.1g})"


def from_line(ranges: Sequence[Range], t: Numbers) -> tuple[Numbers, Numbers]:
    mapped = [limits.from_line(t[..., i]) for i, limits in enumerate(ranges)]
    return np.stack([x for x, _ in mapped], axis=-1), sum(slope for _, slope in mapped)
