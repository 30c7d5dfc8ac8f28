"""The posterior of a spread and a location, as weighted nodes that adapt to its shape.

Each spread has a row of locations with bounds of its own, so that the nodes follow a funnel or a
ridge. Along each axis the midpoint rule converges geometrically. It converges as quickly for a
spread that starts at 0, since the density is an even function of it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from posteriori.distributions.rules import Numbers, quietly
from posteriori.distributions.special import log_sum

_DEPTH = 20.0  # in natural logs below the peak: nodes any lower are dropped
_ACCURACY = 15.0  # minus the log of the error that the steps aim for
_SCOUTS, _MOST_POINTS, _MOST_ROUNDS = 12, 160, 14
_LONGEST_STEP = 0.45
_REACH = 30.0  # of the argument of sinh


class Axis(NamedTuple):
    """A guess at where a density lies. The steps widen as sinh away from its centre."""

    centre: Numbers
    width: Numbers
    from_zero: bool = False

    def at(self, u: Numbers) -> tuple[Numbers, Numbers]:
        """The values at these coordinates, and the log of their slope."""
        bend = 1 if self.from_zero else 2
        values = self.centre + self.width * bend * np.sinh(u / bend)
        return values, np.log(self.width * np.cosh(u / bend))


LogDensity = Callable[[Numbers], Numbers]
Rows = Callable[[Numbers], tuple[Axis, LogDensity]]
"""For some spreads, the axis of their locations, and the log density at (locations, spreads)."""


class Nodes(NamedTuple):
    spread: Numbers
    location: Numbers
    weights: Numbers
    """They sum to 1."""
    log_total: float
    """The log of the density's integral."""

    @classmethod
    def of(cls, spread: Numbers, location: Numbers, log_masses: Numbers) -> "Nodes":
        """The nodes that matter, among all those of these masses."""
        kept, total = log_masses > log_masses.max() - _DEPTH, log_sum(log_masses.ravel())
        weights = np.exp(log_masses[kept] - total)
        spread = np.broadcast_to(spread, kept.shape)[kept]
        return cls(spread, location[kept], weights / weights.sum(), float(total))


@quietly
def lattice(axis: Axis, rows: Rows, points: int = 16) -> Nodes:
    """Integrate over a spread along `axis`, and a location, with at least `points` along each."""
    spread, log_steps = line(axis, lambda each: log_sum(_scouted(*rows(each))[0]), points)
    inner, log_density = rows(spread)
    location, log_masses = _resolved(inner, log_density, points, log_steps)
    return Nodes.of(spread, location, log_masses + log_steps)


def line(axis: Axis, log_density: LogDensity, points: int = 16) -> tuple[Numbers, Numbers]:
    """The nodes of an integral along one axis, and the log of the length that each stands for."""
    return _resolved(axis, log_density, points, 0.0, lengths=True)


def _evaluated(
    axis: Axis, log_density: LogDensity, low: Numbers, high: Numbers, points: int
) -> tuple[Numbers, Numbers, Numbers]:
    """Midpoints along a new first axis, and the logs of their lengths and masses."""
    step = (high - low) / points
    values, log_slope = axis.at(low + np.multiply.outer(np.arange(points) + 0.5, step))
    log_lengths = log_slope + np.log(step)
    return values, log_lengths, np.fmax(log_density(values) + log_lengths, -math.inf)


def _scouted(axis: Axis, log_density: LogDensity) -> tuple[Numbers, Numbers, Numbers]:
    """Widen or narrow each row's bounds until they just hold it. Gives rough masses, and them."""
    floor, shape = 0 if axis.from_zero else -_REACH, np.shape(axis.centre + axis.width)
    low, high = np.full(shape, max(floor, -5.5)), np.full(shape, 5.5)
    settled = np.zeros(shape, bool)
    for _ in range(_MOST_ROUNDS):
        masses = _evaluated(axis, log_density, low, high, _SCOUTS)[2]
        matters, span = masses >= masses.max(axis=0) - _DEPTH, high - low
        spare = np.array([matters.argmax(axis=0), matters[::-1].argmax(axis=0)])
        outward = np.where(masses[[0, -1]] == masses.max(axis=0), 1.5, 0.5)  # further for the peak
        inward = np.where(spare > 0, (spare - 0.5) / _SCOUTS, -outward) * span
        lower, higher = np.maximum(low + inward[0], floor), np.minimum(high - inward[1], _REACH)
        settled |= (lower >= low) & (higher <= high) & (higher - lower > span / 2)
        if settled.all():
            break
        low, high = np.where(settled, low, lower), np.where(settled, high, higher)
    return masses, lower, higher


def _resolved(
    axis: Axis, log_density: LogDensity, points: int, log_shares: Numbers, lengths: bool = False
) -> tuple[Numbers, Numbers]:
    """Nodes close enough for rows of these shares, with their log masses or log `lengths`."""
    _, low, high = _scouted(axis, log_density)
    while True:
        values, log_lengths, masses = _evaluated(axis, log_density, low, high, points)
        # A bell that bends by b between neighbours is summed to a relative exp(−2π² / b).
        bend, heights = np.abs(np.diff(masses, 2, axis=0)), (masses + log_shares)[1:-1]
        strain = bend * (_ACCURACY + heights - heights.max())
        needed = points * math.sqrt(np.nanmax(strain, initial=0) / 2) / math.pi
        if axis.from_zero:  # a likelihood has poles near this axis, which no bend betrays
            needed = max(needed, (high - low) / _LONGEST_STEP)
        if needed <= points or points >= _MOST_POINTS:
            return values, log_lengths if lengths else masses
        points = int(min(1.1 * needed + 1, 2 * points, _MOST_POINTS))
