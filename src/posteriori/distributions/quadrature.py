"""Many one-dimensional integrals at once, in logs, for smooth integrands with a single peak.

The integrand takes points along a new first axis. Its peak is found first, wherever a far tail
has pushed it. The trapezoid rule then converges geometrically, on a grid that widens as sinh.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from posteriori.distributions.rules import Numbers, Shape
from posteriori.distributions.special import (
    HUGE,
    LOG_2PI,
    TINY,
    log_beta_cdf,
    log_beta_peak,
    log_peak,
    log_sum,
)

Integrand = Callable[[Numbers], Numbers]

_NEGLIGIBLE = 40.0  # in natural logs below the peak
_CELLS_AT_ONCE = 1 << 18
_HALVINGS = 12


def log_integral(log_f: Integrand, width: Numbers, shape: Shape) -> Numbers:
    """log ∫ exp(log_f(t)) dt over the real line. `width` is a first guess at the peak's."""

    def heights(t: Numbers) -> Numbers:
        return np.fmax(log_f(t), -math.inf)  # overflow far from the peak gives NaN

    def column(u: Numbers) -> Numbers:
        return u.reshape(-1, *[1] * len(shape))

    first = np.sinh(column(np.linspace(-24, 24, 33))) * np.broadcast_to(width, shape)
    centre, width = _find_peak(heights, first)

    def terms(u: Numbers) -> Numbers:
        return heights(centre + width * np.sinh(column(u))) + np.log(np.cosh(column(u)))

    u = np.arange(-16.0, 17.0)
    coarse = terms(u)
    matters = (coarse > coarse.max(axis=0) - _NEGLIGIBLE).reshape(len(u), -1).any(axis=1)
    matters[len(u) // 2] = True
    low, high = u[matters][0] - 1, u[matters][-1] + 1
    total, step = log_sum(coarse), 1.0
    at_once = 1 + _CELLS_AT_ONCE // max(1, centre.size)
    for _ in range(_HALVINGS):
        between = np.arange(low + step / 2, high, step)
        pieces = (between[i : i + at_once] for i in range(0, len(between), at_once))
        added = log_sum(np.stack([log_sum(terms(piece)) for piece in pieces])) + math.log(step)
        change = np.abs(added - total)
        total, step = np.logaddexp(total, added) - math.log(2), step / 2
        if not ((change > 1e-8 - 1e-11 * total) & (total > -1e12)).any():
            break
    return total + np.log(width)


def _find_peak(heights: Integrand, points: Numbers) -> tuple[Numbers, Numbers]:
    """Zoom in on the highest point until its neighbours are nearly as high."""
    for _ in range(25):
        values = heights(points)
        best = np.clip(values.argmax(axis=0), 1, len(points) - 2)
        around = np.stack([best - 1, best, best + 1])
        left, centre, right = np.take_along_axis(points, around, axis=0)
        near = np.take_along_axis(values, around, axis=0)
        steep = (near[1] - near.min(axis=0) > 2 - 1e-11 * near[1]) & (near[1] > -1e12)
        if not steep.any():
            break
        reach = 2 * (right - left)  # keeps the spacing where the peak is already found
        points = np.linspace(
            np.where(steep, left, centre - reach), np.where(steep, right, centre + reach), 9
        )
    return centre, (right - left) / 2


def log_normal_mean(log_f: Integrand, shape: Shape) -> Numbers:
    """log E[f(z)] for a standard normal z."""
    return log_integral(lambda z: log_f(z) - (z * z + LOG_2PI) / 2, 1.0, shape)


def log_gamma_mean(a: Numbers, log_f: Integrand, shape: Shape) -> Numbers:
    """log E[f(g)] for g ~ Gamma(a, 1), integrated over log g."""
    peak = log_peak(a)

    def integrand(t: Numbers) -> Numbers:
        return peak - a * (np.expm1(t) - t) + log_f(np.clip(a * np.exp(t), TINY, HUGE))

    return log_integral(integrand, 1 / np.sqrt(a), shape)


def rough_log_gamma_mean(a: Numbers, log_f: Integrand, shape: Shape) -> Numbers:
    """The same for a smooth f of at most 1, to about 1e-9, from 25 fixed normal scores of g."""
    z = np.linspace(-6, 6, 25).reshape(-1, *[1] * len(shape))
    return log_sum(log_f(special.gammaincinv(a, special.ndtr(z))) - z * z / 2) - log_sum(-z * z / 2)


def log_beta_mean(
    a: Numbers, b: Numbers, log_f: Callable[[Numbers, Numbers], Numbers], shape: Shape
) -> Numbers:
    """log E[f(p, 1 − p)] for p ~ Beta(a, b), integrated over the log odds."""
    flipped = a > b
    small, n = np.minimum(a, b), a + b
    share, log_odds, peak = small / n, np.log(small / np.maximum(a, b)), log_beta_peak(a, b)

    def integrand(t: Numbers) -> Numbers:
        growth = np.where(t < 600, np.log1p(share * np.expm1(t)), t + np.log(share))
        x, y = 1 / (1 + np.exp(-log_odds - t)), 1 / (1 + np.exp(log_odds + t))
        value = log_f(np.where(flipped, y, x), np.where(flipped, x, y))
        return peak + small * t - n * growth + value

    return log_integral(integrand, np.sqrt(1 / a + 1 / b), shape)


def log_beta_below(a: Numbers, b: Numbers, c: Numbers, d: Numbers) -> Numbers:
    """log P(Beta(a, b) < Beta(c, d)), which is a tail of either beta mixture of counts."""
    # Averaging over the narrower of the two keeps the integrand smooth.
    swap = 1 / a + 1 / b < 1 / c + 1 / d
    a, b, c, d = (np.where(swap, *pair) for pair in ((d, a), (c, b), (b, c), (a, d)))
    return np.minimum(log_beta_mean(c, d, lambda x, y: log_beta_cdf(a, b, x, y), a.shape), 0.0)
