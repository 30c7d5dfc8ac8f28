"""From beliefs under each draw of the parameters to the columns of a frame."""

from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.model.linear import MonotoneScale
from posteriori.queries.intervals import tails_of

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate


def of_chances(chances: Floats, level: float | None) -> Floats:
    """From (draws, states, rows), each state's mean and, with a level, its two ends."""
    mean: Floats = chances[0] if len(chances) == 1 else chances.mean(axis=0)
    if not level:
        return mean
    ends = np.quantile(chances, tails_of(level), axis=0)
    return np.stack([mean, *ends], axis=1).reshape(3 * len(mean), -1)


def of_normals(
    means: Floats, variances: Floats, scale: MonotoneScale | None, level: float | None
) -> Floats:
    """As `of_mixtures`, for a normal in each draw and row."""
    if len(means) == 1 and not scale:
        mean, sd = means[0], np.sqrt(variances[0])
        scores = map(NormalDist().inv_cdf, tails_of(level) if level else ())
        return np.array([mean, sd, *[mean + score * sd for score in scores]])
    from posteriori.inference.predictive import Component

    each = Component.unchecked(np.inf, means[..., None], np.sqrt(variances[..., None]))
    return of_mixtures(each, np.ones((*means.shape, 1)), scale, level)


def of_mixtures(
    each: "Univariate", shares: Floats, scale: MonotoneScale | None, level: float | None
) -> Floats:
    """The mean, the sd and the ends in each row. `shares` is shaped (draws, rows, components)."""
    from posteriori.inference.predictive import rescaled_moments
    from posteriori.inference.rows import Mixtures

    def by_row(array: Floats) -> Floats:
        return array.swapaxes(0, 1)[is_possible]

    is_possible = shares.swapaxes(0, 1) > 0
    flat: Any = each.rearranged(shares.shape, by_row)
    means, variances = rescaled_moments(flat, scale) if scale else (flat.mean(), flat.var())
    weights, source = by_row(shares) / len(shares), is_possible.nonzero()[0]
    return Mixtures(flat, means, variances, weights, source).lines(level, scale)


def put_findings(lines: Floats, values: Floats) -> None:
    """A number that was observed is certain."""
    if (is_seen := values == values).any():
        np.copyto(lines, values, where=is_seen)
        lines[1, is_seen] = 0
