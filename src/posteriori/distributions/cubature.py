"""Adaptive quadrature in logs, in one or two dimensions, for integrands that users write.

Space is first straightened: each axis is mapped onto the whole line, centred on the peak and
compressed by sinh. It is then cut into boxes. The difference between two nested Clenshaw–Curtis
rules estimates each box's error, and the worst boxes are halved.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from posteriori.distributions.rules import Numbers
from posteriori.distributions.special import log_sum

LogDensity = Callable[[Numbers], Numbers]
"""Takes points with their coordinates on the last axis."""

REACH = 340.0  # exp of this is near 1e148, which can still be squared
MOST_BOXES = 3000
_ORDER = 16


class Boxes(NamedTuple):
    """Corners of shape (boxes, dimensions), and results of shape (boxes, integrands)."""

    low: Numbers
    high: Numbers
    log_value: Numbers
    log_error: Numbers

    def where(self, chosen: Numbers) -> "Boxes":
        return Boxes(*(field[chosen] for field in self))

    def joined(self, other: "Boxes") -> "Boxes":
        return Boxes(*map(np.concatenate, zip(self, other, strict=True)))

    def total(self) -> Numbers:
        return log_sum(self.log_value)

    def relative_error(self) -> Numbers:
        return np.nan_to_num(np.exp(log_sum(self.log_error) - self.total()))


@cache
def _rule(dimensions: int) -> tuple[Numbers, Numbers]:
    """Nodes in the unit box; and weights, of the fine rule and of its excess over the coarse."""
    nodes = np.cos(np.pi * np.arange(_ORDER + 1) / _ORDER)
    weights = np.zeros((2, _ORDER + 1))
    for row, step in enumerate((1, 2)):
        basis = np.polynomial.legendre.legvander(nodes[::step], _ORDER // step)
        weights[row, ::step] = np.linalg.inv(basis)[0]
    fine, coarse = (np.prod(list(product(row, repeat=dimensions)), axis=1) for row in weights)
    return np.array(list(product((1 - nodes) / 2, repeat=dimensions))), np.stack(
        [fine, fine - coarse]
    )


def nodes(low: Numbers, high: Numbers) -> Numbers:
    """Shape (boxes, nodes, dimensions)."""
    return low[:, None] + (high - low)[:, None] * _rule(low.shape[1])[0]


def measured(low: Numbers, high: Numbers, heights: Numbers) -> Boxes:
    """Apply the rules to log integrands of shape (boxes, nodes, integrands)."""
    heights = np.where(heights < math.inf, heights, -math.inf)  # NaN too counts as impossible
    top = np.maximum(heights.max(axis=1), -1e308)
    sums = np.abs(_rule(low.shape[1])[1] @ np.exp(heights - top[:, None]))
    scale = top + np.log(high - low).sum(axis=1, keepdims=True)
    return Boxes(low, high, np.log(sums[:, 0]) + scale, np.log(sums[:, 1]) + scale)


def refined(
    boxes: Boxes,
    measure: Callable[[Numbers, Numbers], Boxes],
    tolerance: float,
    floor: Numbers = -math.inf,
) -> Boxes:
    """Halve boxes until each integral is within `tolerance` of itself, or of exp(floor)."""
    for _ in range(60):
        total = np.maximum(boxes.total(), floor)
        allowed = total + np.log(tolerance + 1e-14 * np.abs(total))
        unfinished = log_sum(boxes.log_error) > allowed
        share = boxes.log_error[:, unfinished] - allowed[unfinished]
        worst = (share > np.maximum(share.max(axis=0) - 5, -math.log(len(share)))).any(axis=1)
        if not worst.any() or len(share) > MOST_BOXES:
            break
        low, half = boxes.low[worst], (boxes.high - boxes.low)[worst] / 2
        corners = [low + half * side for side in product((0, 1), repeat=low.shape[1])]
        low, half = np.concatenate(corners), np.tile(half, (len(corners), 1))
        boxes = boxes.where(~worst).joined(measure(low, low + half))
    return boxes


def grid(edges: Sequence[Numbers]) -> tuple[Numbers, Numbers]:
    """The low and high corners of the boxes between these edges on each axis."""
    edges = [np.unique(axis) for axis in edges]
    low, high = ([axis[part] for axis in edges] for part in (slice(-1), slice(1, None)))
    return np.array(list(product(*low))), np.array(list(product(*high)))


class Range(NamedTuple):
    """An open interval, and a smooth map of the real line onto it."""

    low: float
    high: float

    def from_line(self, t: Numbers) -> tuple[Numbers, Numbers]:
        """The point, and the log derivative, which is −inf where floats cannot follow."""
        low, high = self
        if math.isinf(low) and math.isinf(high):
            return t, np.zeros_like(t)
        near = np.clip(t, -REACH, REACH)
        if math.isinf(high) or math.isinf(low):
            x, slope = (low + np.exp(near), t) if math.isinf(high) else (high - np.exp(-near), -t)
        else:
            x = low + (high - low) * special.expit(near)
            slope = math.log(high - low) + special.log_expit(t) + special.log_expit(-t)
        inside = np.clip(x, np.nextafter(low, high), np.nextafter(high, low))
        return inside, np.where(near == t, slope, -math.inf)

    def to_line(self, x: Numbers) -> Numbers:
        low, high = self
        if math.isinf(low) and math.isinf(high):
            return x
        above = 0 if math.isinf(low) else np.log(x - low)
        return above - (0 if math.isinf(high) else np.log(high - x))


class Chart(NamedTuple):
    """Coordinates u in which a peak is round and of unit size: t = centre + axes @ sinh(u)."""

    centre: Numbers
    axes: Numbers

    @classmethod
    def around(cls, log_f: LogDensity, centre: Numbers) -> Self:
        steps = np.outer(2.0 ** np.arange(-150, 150), [1, -1])
        top, widths = log_f(centre[None])[0], []
        for direction in np.eye(len(centre)):
            heights = log_f(centre + steps[..., None] * direction).max(axis=1)
            widths.append(steps[np.argmax(~(heights > top - 0.5)), 0])
        axes = np.diag(widths)
        if len(centre) == 2:  # follow a slanting ridge
            f = log_f(centre + np.array(list(product((-0.5, 0, 0.5), repeat=2))) * widths)
            cross = f[2] + f[6] - f[0] - f[8]
            curvature = np.array(
                [[4 * (2 * top - f[1] - f[7]), cross], [cross, 4 * (2 * top - f[3] - f[5])]]
            )
            if np.isfinite(curvature).all() and np.linalg.eigvalsh(curvature)[0] > 1e-9:
                axes = axes @ np.linalg.cholesky(np.linalg.inv(curvature))
        return cls(centre, axes)

    def point(self, u: Numbers) -> tuple[Numbers, Numbers]:
        """t, and the log Jacobian."""
        volume = np.log(np.diag(self.axes)).sum()
        return self.centre + np.sinh(u) @ self.axes.T, np.log(np.cosh(u)).sum(axis=-1) + volume

    def coordinates(self, t: Numbers) -> Numbers:
        return np.arcsinh((t - self.centre) @ np.linalg.inv(self.axes).T)


def peaks(log_f: LogDensity, starts: Numbers, most: int = 6) -> list[Numbers]:
    """Climb from the local maxima of a grid of shape (*sides, dimensions). The highest is first."""
    from scipy import ndimage, optimize

    heights = np.fmax(log_f(starts), -math.inf)
    local = (heights == ndimage.maximum_filter(heights, 3)) & np.isfinite(heights)
    found = []
    for point in starts[local][np.argsort(-heights[local])[:most]]:
        for _ in range(2):  # the second climb is in coordinates that suit the peak
            chart = Chart.around(log_f, point)

            def depth(u: Numbers, chart: Chart = chart) -> float:
                return float(np.fmin(-log_f(chart.point(u[None])[0])[0], 1e308))

            simplex = np.vstack([np.zeros(len(point)), np.eye(len(point))])
            options: Any = {"initial_simplex": simplex, "xatol": 1e-7, "fatol": math.inf}
            best = optimize.minimize(depth, simplex[0], method="Nelder-Mead", options=options)
            point = chart.point(best.x)[0]
        found.append(point)
    return sorted(found, key=lambda point: -log_f(point[None])[0])
