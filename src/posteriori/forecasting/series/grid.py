"""The prior of a series: nodes of equal weight, each a setting of the ratios of its variances."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from posteriori.distributions.rules import Numbers

_NODES = 512  # without a season, and about as many again with one
_MOST_HARMONICS = 12

# A node takes one entry of each row, so that a repeated entry is likelier.
_CHOICES = {
    "logs": (0, 1),
    "noise": (1, 1, 1, 0.01),
    "level": (0, 0, 0, 0.003, 0.02, 0.1, 0.3, 1),
    "trend": (0, 0, 0.03, 1),
    "slope": (0, 0, 1e-4, 0.002, 0.03, 0.3),
    "damping": (1, 1, 0.9, 0.6),
    "swing": (0, 0, 0.3, 3),
    "persistence": (0.5, 0.75, 0.9),
    "season": (0, 0, 0, 0.1, 1, 1),
    "smoothness": (0, 2),
    "reshaping": (0, 0, 0.002, 0.02),
    "outliers": (0.001, 0.001, 0.01, 0.05),
    "jumps": (0.001, 0.006, 0.025),
    "kinks": (0, 1),
    "memory": (1, 1, 1, 0.96, 0.88),
}
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47)


@dataclass(frozen=True)
class Grid:
    """Arrays whose last axis runs over the nodes. Variances are multiples of the unknown one.

    The state is the level, the slope, a swing that dies away, and the waves of the season.
    """

    logs: Numbers
    """1 where the node is about the logs of the values, and else 0."""
    guess: Numbers
    """The guess at the unknown variance, which is worth one observation."""
    first: Numbers
    """The variance of each part of the state at the first step. The level's is unbounded."""
    drift: Numbers
    """The variance that each part gains in a step."""
    decay: Numbers
    """The shares of the slope and of the swing that last to the next step."""
    noise: Numbers
    outliers: Numbers
    """The chance that a value is an outlier."""
    jumps: Numbers
    """The chance that the level jumps in a step."""
    kink: Numbers
    """The variance that the slope gains at a jump."""
    memory: Numbers
    """The share of what is known of the unknown variance that lasts to the next value."""

    @property
    def is_seasonal(self) -> Numbers:
        return self.first[3:].any(axis=0)

    def __getitem__(self, nodes: Numbers) -> Self:
        return type(self)(*(getattr(self, each.name)[..., nodes] for each in fields(self)))


def loadings(steps: Numbers, period: float | None) -> Numbers:
    """What each part of the state adds to the value, in shape (steps, parts)."""
    harmonics = _harmonics(period)
    angles = 2 * np.pi * np.outer(steps, harmonics) / (period or 1)
    waves = np.where(np.arange(len(harmonics)) % 2, np.sin(angles), np.cos(angles))
    return np.hstack([np.tile([1.0, 0.0, 1.0], (len(steps), 1)), waves])


def _harmonics(period: float | None) -> Numbers:
    """That of each wave: a cosine and a sine for each, but for a sine that is always 0."""
    return np.arange(min(round(period or 1) - 1, 2 * _MOST_HARMONICS)) // 2 + 1.0


def grid_for(scales: Numbers, steps: Numbers, period: float | None, least: float) -> Grid:
    """`scales` has the values in a row, and any logs in another. `least` bounds the variance."""
    # Multiples of the roots of primes spread the nodes evenly over all the choices at once.
    spots = np.outer(np.sqrt(_PRIMES), 1 + np.arange(2 * _NODES if period else _NODES)) % 1
    pick = {
        name: np.take(choices, (len(choices) * spot).astype(int))
        for (name, choices), spot in zip(_CHOICES.items(), spots, strict=True)
    }
    logs = pick["logs"] * (len(scales) - 1)
    guess, move = np.transpose([_sizes(each, steps, period, least) for each in scales])[:, logs]

    trend, harmonics = move * pick["trend"], _harmonics(period)[:, None]
    shape = harmonics ** -pick["smoothness"] * (pick["season"] > 0)
    shape /= np.maximum(shape.sum(axis=0) / 2, 1)
    waves = move * pick["season"] * shape / (2 * np.sin(np.pi * harmonics / (period or 1))) ** 2
    drift = np.vstack(
        [pick["level"], pick["slope"] * (trend > 0), pick["swing"], pick["reshaping"] * shape]
    )
    total = pick["noise"] + drift[:3].sum(axis=0)
    swing = drift[2] / total / (1 - pick["persistence"] ** 2)
    return Grid(
        logs=logs,
        guess=guess,
        first=np.vstack([0 * trend, trend, swing, waves]),
        drift=drift / total,
        decay=np.vstack([pick["damping"], pick["persistence"]]),
        noise=pick["noise"] / total,
        outliers=pick["outliers"],
        jumps=pick["jumps"],
        kink=trend * pick["kinks"],
        memory=pick["memory"],
    )


def _sizes(y: Numbers, steps: Numbers, period: float | None, least: float) -> tuple[float, float]:
    """A rough variance of the noise, and the variance of a move as a multiple of it."""
    moves = np.diff(y) / np.sqrt(np.diff(steps))
    _, now, then = np.intersect1d(steps[1:], steps[1:] + round(period or 1), return_indices=True)
    noises = [_variance(moves) / 2, _variance(np.diff(moves)) / 6]
    noises += [_variance(moves[now] - moves[then]) / 4] if len(now) > 3 else []
    guess = max(min(noises), least)
    return guess, max(_variance(moves) / guess, 1)


def _variance(deviations: Numbers) -> float:
    """From the median square, which outliers do not move, unless most deviations are 0."""
    return float(np.median(deviations**2) / 0.455 or np.mean(deviations**2))


def likely_period(y: Numbers, steps: Numbers, longest: int = 60) -> int | None:
    """The shortest lag at which the moves clearly repeat, if there are three such cycles."""
    moves = np.diff(np.interp(np.arange(steps[-1] + 1), steps, y))
    moves = np.clip(moves - np.median(moves), *3 * np.sqrt(_variance(moves)) * np.array([-1, 1]))
    lags = range(1, min(len(moves) // 3, longest) + 2)
    alike = np.array([moves[lag:] @ moves[:-lag] for lag in lags])
    clear = max(0.7 * alike[1:].max(initial=0), 2.5 * (moves @ moves) / np.sqrt(len(moves)))
    peaks = np.flatnonzero(alike[1:-1] > np.maximum(np.maximum(alike[:-2], alike[2:]), clear))
    return int(peaks[0]) + 2 if len(peaks) else None
