"""Kalman filters for all the nodes of a grid at once, through outliers and jumps.

Given a node and the times of the jumps, the state and the unknown variance are conjugate (West and
Harrison, 1997). Each node follows a few runs, which differ in when the level last jumped (Fearnhead
and Liu, 2007).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from posteriori.distributions.rules import Numbers, quietly
from posteriori.forecasting.series.grid import Grid

SIZES = np.array([0, 16, 1e3, 1e10])
"""The variance that is added by nothing, and by a small, a large and a wild outlier or jump."""
SIZE_CHANCES = np.array([0, 0.92, 0.07, 0.01])


@dataclass(frozen=True)
class Filtered:
    """The beliefs after the last value. The last axes of an array are (runs, nodes)."""

    log_weights: Numbers
    """log P(run, the values after the first | node, the first value)."""
    mean: Numbers
    covariance: Numbers
    """Of the state, as a multiple of the unknown variance."""
    variance: Numbers
    """The estimate of the unknown variance, which has `df` degrees of freedom."""
    df: Numbers
    jumped: Numbers
    """P(a jump since the value before | node, all the values), in shape (values, nodes)."""


def advance(grid: Grid, mean: Numbers, covariance: Numbers) -> None:
    """Move beliefs on by one step, in place."""
    for each in mean, covariance, covariance.swapaxes(0, 1):
        each[0] += each[1]
        each[1] *= grid.decay[0]
        each[2] *= grid.decay[1]
    for part, drift in enumerate(grid.drift):
        covariance[part, part] += drift


def size_chances(chance: Numbers) -> Numbers:
    """Those of the `SIZES`, along a new first axis, for an outlier or jump with this chance."""
    chances = np.multiply.outer(SIZE_CHANCES, chance)
    chances[0] = 1 - chance
    return chances


@quietly
def filtered(
    grid: Grid, y: Numbers, steps: Numbers, loadings: Numbers, least: float, runs: int
) -> Filtered:
    """`y` has a column for each scale. The unknown variance is never put below `least`."""
    nodes = np.arange(len(grid.noise))
    mean, covariance = _after_first(grid, y[0, grid.logs], loadings[0], runs)
    variance, df = np.tile(grid.guess, (runs, 1)), np.ones(len(nodes))
    shares, evidence = np.eye(runs, 1) * np.ones(len(nodes)), np.zeros(len(nodes))
    starts = np.zeros(shares.shape, np.int32)
    usual, history = np.log(size_chances(np.tile(grid.outliers, (runs, 1)))), []
    for t in range(1, len(y)):
        for _ in range(gap := steps[t] - steps[t - 1]):
            advance(grid, mean, covariance)
        history.append((starts.copy(), shares.astype(np.float32)))

        # A run that jumps now takes the place of the lightest, and sets out from the heaviest.
        new, heaviest = (..., shares.argmin(axis=0), nodes), (..., shares.argmax(axis=0), nodes)
        for each in mean, covariance, variance:
            each[new] = each[heaviest]
        jump = 1 - (1 - grid.jumps) ** gap
        shares *= (1 - jump) / (1 - shares[new])
        shares[new], starts[new] = jump, t
        log_chances = usual.copy()
        log_chances[new] = np.log(SIZE_CHANCES)[:, None]

        gain = (loadings[t] @ covariance.reshape(len(mean), -1)).reshape(mean.shape)
        spread = np.einsum("i,i...", loadings[t], gain) + grid.noise
        error = y[t, grid.logs] - np.einsum("i,i...", loadings[t], mean)
        df *= grid.memory
        precisions = 1 / (spread + SIZES[:, None, None])
        fit, sizes = _normalised(log_chances + _log_student(error, precisions / variance, df))
        total, shares = _normalised(np.log(shares) + fit)
        evidence += total

        # One size stands for them all. It keeps the mean of 1 / variance, and that of the state.
        sizes /= df * variance + error**2 * precisions
        precision = (sizes * precisions).sum(axis=0) / sizes.sum(axis=0)
        leap = (1 / precision - spread)[new]
        gain[0][new] += leap
        covariance[0, 0][new] += leap
        covariance[1, 1][new] += grid.kink
        mean += gain * (error * precision)
        for row, part in zip(covariance, gain * precision, strict=True):
            row -= part * gain
        variance = np.maximum((df * variance + error**2 * precision) / (df + 1), least)
        df += 1
    jumped = _jumped([*history, (starts, shares)])
    return Filtered(evidence + np.log(shares), mean, covariance, variance, df, jumped)


def _after_first(
    grid: Grid, value: Numbers, loadings: Numbers, runs: int
) -> tuple[Numbers, Numbers]:
    """Nothing was known of the level, so it is the value less the other parts and the noise."""
    mean = np.zeros((len(loadings), runs, len(value)))
    covariance = np.eye(len(loadings))[..., None, None] * (mean + grid.first[:, None])
    covariance[0] = covariance[:, 0] = -(loadings[:, None] * grid.first)[:, None]
    mean[0], covariance[0, 0] = value, loadings**2 @ grid.first + grid.noise
    return mean, covariance


def _log_student(error: Numbers, precision: Numbers, df: Numbers) -> Numbers:
    constant = special.gammaln((df + 1) / 2) - special.gammaln(df / 2) - np.log(np.pi * df) / 2
    return constant + (np.log(precision) - (df + 1) * np.log(1 + error**2 / df * precision)) / 2


def _normalised(logs: Numbers) -> tuple[Numbers, Numbers]:
    """The log of the sum along the first axis, and each term's share of it."""
    terms = np.exp(logs - (peak := logs.max(axis=0)))
    total = terms.sum(axis=0)
    return peak + np.log(total), terms / total


def _jumped(history: list[tuple[Numbers, Numbers]]) -> Numbers:
    """From the starts and shares of the runs after each value: a run ends where the next starts."""
    nodes = np.arange(history[0][0].shape[1])
    starts_at = np.zeros((len(history) + 1, len(nodes)))
    starts_at[-1] = 1
    for t, (starts, shares) in reversed(list(enumerate(history))):
        np.add.at(starts_at, (starts, nodes), shares * starts_at[t + 1])
    starts_at[0] = 0
    return starts_at[:-1]
