"""What is believed at the end of a series, and the values that follow from it."""

from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.distributions.mixture import draw_positions
from posteriori.distributions.normal import StudentT
from posteriori.distributions.rules import Numbers
from posteriori.distributions.special import log_sum
from posteriori.forecasting.series.filtering import SIZES, Filtered, advance, filtered, size_chances
from posteriori.forecasting.series.grid import Grid, grid_for, likely_period, loadings
from posteriori.forecasting.series.scales import Scales

_RUNS, _TRIAL_RUNS, _TRIAL_VALUES = 8, 3, (400, 1000)
_WORK, _FEWEST_NODES = 3_000_000, 16  # the work is about nodes × values × parts²
_MOST_CASES = 300
_FOUND_SEASON_ODDS = 0.05  # a season that was picked from many must earn more


class Posterior:
    """The beliefs at the step `last`: a mixture of cases, which lie along each array's last axis.

    A case is a run of a node. `jumped` has, for each value, the chance of a jump just before it.
    """

    def __init__(self, values: Numbers, steps: Numbers, last: int, period: float | None) -> None:
        """Without a `period`, the values may suggest one."""
        self.scales = Scales.of(values)
        y, steps, self._last = self.scales.scaled(values), steps - steps[0], last - steps[0]
        tried = period or likely_period(y[:, -1], steps)
        self.period = tried if tried and 2 <= tried <= steps[-1] else None
        grid, found, logs = self._filtered(y, steps, 1 if period else _FOUND_SEASON_ODDS)
        weights = np.exp(logs - log_sum(logs.ravel()))
        self.jumped = found.jumped @ weights.sum(axis=0)
        cases, self.weights = _thinned(weights.T.ravel())
        nodes, runs = np.divmod(cases, _RUNS)
        self.grid, self._df = grid[nodes], (found.df * grid.memory)[nodes]
        self._mean, self._covariance, self._variance = (
            each[..., runs, nodes] for each in (found.mean, found.covariance, found.variance)
        )
        for _ in range(steps[-1], self._last):
            advance(self.grid, self._mean, self._covariance)

    def _filtered(self, y: Numbers, steps: Numbers, odds: float) -> tuple[Grid, Filtered, Numbers]:
        """The nodes, their beliefs, and their runs' log weights at these prior odds of a season."""
        least, reads = self.scales.least, loadings(steps, self.period)
        grid = grid_for(y.T, steps, self.period, least)
        prior = np.where(grid.is_seasonal, np.log(odds), 0)
        affordable = max(_WORK // (len(y) * (len(grid.first) + 4) ** 2), _FEWEST_NODES)
        if affordable < len(prior):  # keep the nodes that do best in a trial on the latest values
            late = slice(-int(np.clip(2.5 * (self.period or 0), *_TRIAL_VALUES)), None)
            scores = prior + _tried(grid, y[late], steps[late], reads[late], least)
            best = np.argsort(-scores)[:affordable]
            grid, prior = grid[best], prior[best]
        found = filtered(grid, y, steps, reads, least, _RUNS)
        return grid, found, found.log_weights + prior

    def predictive(self, ahead: Numbers, zero: Numbers = None) -> Any:
        """The value at these steps ahead, which with the chance `zero` is 0 instead.

        All the outliers and jumps that would move a value count as one, of their total variance.
        """
        grid, mean, covariance = self.grid, self._mean.copy(), self._covariance.copy()
        reach = kinked = np.zeros(len(self.weights))  # what a turn in the slope adds to the level
        rows = []
        for step, reads in enumerate(self._loadings(ahead.max()), 1):
            advance(grid, mean, covariance)
            kinked, reach = kinked + grid.kink * reach**2, 1 + grid.decay[0] * reach
            chance = 1 - (1 - grid.jumps) ** step * (1 - grid.outliers)
            extra = (grid.jumps * step + grid.outliers) * SIZES[:-1, None]
            extra[1:] += grid.jumps * kinked
            spread = reads @ np.tensordot(reads, covariance, 1) + grid.noise + extra / chance
            row = (
                self._df,
                reads @ mean,
                np.sqrt(spread * self._variance),
                _tame(chance) * self.weights,
            )
            rows.append(np.reshape(np.broadcast_arrays(*row), (len(row), -1)))
        df, loc, scale, weights = np.moveaxis(np.array(rows)[ahead - 1], -2, 0)
        logs = np.tile(grid.logs, len(SIZES) - 1)
        return self.scales.mixture(StudentT.unchecked(df, loc, scale), weights, logs, zero)

    def sample(self, steps: int, draws: int, rng: np.random.Generator) -> Numbers:
        """The next values, in shape (draws, steps)."""
        cases = draw_positions(self.weights, (draws,), rng)
        grid, df = self.grid[cases], self._df[cases]
        sd = np.sqrt(self._variance[cases] * df / rng.chisquare(df))
        sizes, axes = np.linalg.eigh(self._covariance.T)
        roots = (axes * np.sqrt(np.maximum(sizes, 0))[:, None])[cases]
        state = self._mean[:, cases] + sd * np.vecdot(roots, rng.normal(size=roots[:, :1].shape)).T
        y = np.empty((steps, draws))
        for step, reads in enumerate(self._loadings(steps)):
            jump, outlier = (
                SIZES[draw_positions(_tame(chance).T, (draws,), rng)]
                for chance in (grid.jumps, grid.outliers)
            )
            drift = grid.drift.copy()
            drift[:2] += jump, grid.kink * (jump > 0)
            state[0] += state[1]
            state[1:3] *= grid.decay
            state += rng.normal(0, sd * np.sqrt(drift))
            y[step] = rng.normal(reads @ state, sd * np.sqrt(grid.noise + outlier))
        return self.scales.values(y, grid.logs).T

    def _loadings(self, steps: int) -> Numbers:
        return loadings(self._last + 1 + np.arange(steps), self.period)


def _tried(grid: Grid, y: Numbers, steps: Numbers, reads: Numbers, least: float) -> Numbers:
    """Each node's rough log evidence. Those without a season are spared its waves."""
    scores = np.empty(len(grid.noise))
    for is_seasonal in np.unique(grid.is_seasonal):
        own, parts = grid.is_seasonal == is_seasonal, slice(None if is_seasonal else 3)
        some = replace(grid, first=grid.first[parts], drift=grid.drift[parts])[own]
        found = filtered(some, y, steps, reads[:, parts], least, _TRIAL_RUNS)
        scores[own] = log_sum(found.log_weights)
    return scores


def _tame(chance: Numbers) -> Numbers:
    """The chances of the sizes but the wild one, which is for slips in the data."""
    chances = size_chances(chance)
    chances[-2] += chances[-1]
    return chances[:-1]


def _thinned(weights: Numbers) -> tuple[Numbers, Numbers]:
    """A few cases that stand for all, with their weights. Each heavy one stands for itself."""
    is_light = weights < 1 / _MOST_CASES
    mass = np.cumsum(weights * is_light)
    count = int(np.ceil(mass[-1] * _MOST_CASES))
    light = np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])
    heavy = np.flatnonzero(~is_light)
    return np.append(heavy, light), np.append(weights[heavy], np.full(count, mass[-1]) / count)
