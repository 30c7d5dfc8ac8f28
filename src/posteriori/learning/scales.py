"""Fits a scale to a column of numbers, or cuts it into bins. Neither depends on its unit."""

import math

import numpy as np

from posteriori.arrays import Floats, weighted_counts
from posteriori.model.scale import Scale

SPIKE = 0.3
"""A number of which one value has this share of the cases is cut into bins."""

FITTED_ROWS = 2000
"""So many rows, from all over the table, show a column's shape."""

_LEAST_GAIN = 0.01  # nats a row, for which a curve is worth losing straight-line relations
_FEWEST_TO_JUDGE = 20
_JUST_BELOW_HALF = 0.5 - 1e-9  # so that no unit's rounding moves a value that lies midway


def has_spike(values: Floats, weights: Floats) -> bool:
    rows = slice(None, None, 1 + len(values) // FITTED_ROWS)
    shares = weighted_counts(np.unique(values[rows], return_inverse=True)[1], weights[rows], 0)
    return bool(shares.max() >= SPIKE * shares.sum())


def bin_edges(values: Floats, weights: Floats, most: float) -> list[float]:
    """Bins of about equal weight, more with more data. A spike gets one of its own."""
    distinct, positions = np.unique(values, return_inverse=True)
    cases = weighted_counts(positions, weights, 0)
    is_spike, count = cases >= SPIKE * cases.sum(), int(np.clip(np.cbrt(cases.sum()) / 2, 2, most))
    rest = np.where(is_spike, 0, cases)
    bins = (rest.cumsum() - rest / 2) * count // (rest.sum() or 1)
    cuts = (np.diff(bins) > 0) | is_spike[1:] | is_spike[:-1]
    return [-math.inf, *np.compress(cuts, edges_between(distinct)[1:-1]).tolist(), math.inf]


def edges_between(distinct: Floats) -> list[float]:
    """One bin for each of these rising values."""
    return [-math.inf, *(distinct[:-1] + _JUST_BELOW_HALF * np.diff(distinct)).tolist(), math.inf]


def span_of(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def without_slips(values: Floats, weights: Floats) -> Floats:
    """With gaps for the very few values that are wild beside the rest, unless those are skewed."""
    some = np.sort(values[:: 1 + len(values) // FITTED_ROWS])
    few = 1 + (count := np.count_nonzero(some == some)) // 100
    if count < _FEWEST_TO_JUDGE or some[few] == some[count - 1 - few]:
        return values
    is_wild = Scale(0, 1, some[few], some[count - 1 - few]).is_wild(values)
    if not is_wild.any():
        return values
    rest = np.where(is_wild, np.nan, values)
    scale = fitted_scale(rest, weights, np.ones((1, len(rest))), span_of(rest))
    return values if scale.is_curved else np.where(scale.is_wild(values), np.nan, values)


def fitted_scale(
    values: Floats, weights: Floats, predictors: Floats, span: tuple[float, float]
) -> Scale:
    """The scale within `span` on which the values are likeliest to be normal about a regression."""
    (low, high), seen = span, values == values
    if not seen.any():
        return Scale(low, high - low or 1.0, low, high)
    x, weights, predictors = values[seen], weights[seen], predictors[:, seen]
    cases, weighted = weights.sum(), predictors * weights
    order = x.argsort()
    at = weights[order].cumsum().searchsorted(np.multiply([0.1, 0.15, 0.5, 0.9], cases - 1e-9))
    first, lower, middle, last = x[order[at]].tolist()
    spread = (last - first) / 2.56 or high - low or abs(middle) or 1.0  # an sd that outliers leave
    slopes = np.linalg.solve(weighted @ predictors.T + 1e-3 * np.eye(len(weighted)), weighted)

    def residuals(z: Floats) -> Floats:
        return np.asarray(z - slopes @ z @ predictors)

    def log_likelihood(scale: Scale) -> float:
        z = scale.forward(x)
        z -= weights @ z / cases
        variance = weights @ (residuals(z) ** 2 + 1e-4 * z * z) / cases  # a copy fits perfectly
        return float(weights @ scale.log_slope(x) - cases / 2 * math.log(variance + 1e-300))

    best = straight = Scale(middle, spread, low, high)
    if _negentropy(residuals(straight.forward(x)), weights) > _LEAST_GAIN / 2 and x.min() < x.max():
        step = float(np.median(np.diff(np.unique(x))))  # narrower, a curve would reward ties
        widths = {low: (0.03, 0.1, 0.3, 1, 2, 4), high: (0.1, 0.3, 1, 3), middle: (0.1, 0.3, 1, 2)}
        widths = {lower: (0.1, 0.3, 1), **widths} | {low - k * spread: (0.01,) for k in (0.3, 1, 3)}
        curves = [
            Scale(centre, max(width * spread, step), low, high, is_curved=True)
            for centre, own in widths.items()
            for width in own
        ]
        curve = max(curves, key=log_likelihood)
        gain = log_likelihood(curve) - log_likelihood(straight)
        best = curve if gain > math.log(cases + 1) + _LEAST_GAIN * cases else straight
    z = best.forward(x)
    offset = float(weights @ z / cases)
    return best._replace(offset=offset, unit=math.sqrt(weights @ (z - offset) ** 2 / cases) or 1.0)


def _negentropy(residuals: Floats, weights: Floats) -> float:
    """About the most that any curve could gain a row, from the skewness and the kurtosis."""
    squares = residuals * residuals
    second, third, fourth = (
        np.array([squares, squares * residuals, squares**2]) @ weights / weights.sum()
    )
    return (
        float(third**2 / second**3 / 12 + (fourth / second**2 - 3) ** 2 / 48)
        if second > 1e-20
        else 0
    )
