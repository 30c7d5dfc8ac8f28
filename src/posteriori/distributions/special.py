"""Logs of gamma and beta densities and tails that neither cancel nor underflow.

A difference of log-gamma terms loses every digit when the arguments are large. As in Loader's
saddle-point method, each density here is a slowly varying peak less a deviance, and both are
small near the centre.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from posteriori.distributions.rules import Numbers

LOG_2PI = math.log(2 * math.pi)
TINY, HUGE = 1e-300, 1e300
_UNDERFLOWING = 1e-200


def log_peak(a: Numbers) -> Numbers:
    """log(aᵃ e⁻ᵃ / Γ(a))."""
    r = 1 / (a * a)
    stirling = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / a
    direct = special.xlogy(a, a) - a - special.gammaln(a)
    return np.where(a < 15, direct, (np.log(a) - LOG_2PI) / 2 - stirling)


def deviance(k: Numbers, mean: Numbers) -> Numbers:
    """k log(k / mean) + mean − k, which is never negative."""
    v = (k - mean) / (k + mean)
    w = v * v
    odd = v * w * (1 / 3 + w * (1 / 5 + w * (1 / 7 + w * (1 / 9 + w * (1 / 11 + w / 13)))))
    direct = np.where(mean < math.inf, special.rel_entr(k, mean) + mean - k, math.inf)
    return np.where(w < 0.004, (k - mean) * v + 2 * k * odd, direct)


def log_count_peak(k: Numbers) -> Numbers:
    """log(kᵏ e⁻ᵏ / k!): the Poisson mass of k when the mean is k too."""
    return np.where(k > 0, log_peak(k) - np.log(k), 0.0)


def log_gamma_kernel(a: Numbers, x: Numbers) -> Numbers:
    """log(xᵃ e⁻ˣ / Γ(a))."""
    return log_peak(a) - deviance(a, x)


def log_beta_peak(a: Numbers, b: Numbers) -> Numbers:
    return log_peak(a) + log_peak(b) - log_peak(a + b)


def log_beta_kernel(a: Numbers, b: Numbers, x: Numbers, y: Numbers) -> Numbers:
    """log(xᵃ yᵇ / B(a, b)). The caller gives y = 1 − x, so that both keep their digits."""
    return log_beta_peak(a, b) - deviance(a, (a + b) * x) - deviance(b, (a + b) * y)


def log_binomial(k: Numbers, rest: Numbers, p: Numbers, q: Numbers) -> Numbers:
    """The log chance of k successes and `rest` failures, with q = 1 − p."""
    n = k + rest
    peak = log_count_peak(k) + log_count_peak(rest) - log_count_peak(n)
    return peak - deviance(k, n * p) - deviance(rest, n * q)


def log_rising(a: Numbers, k: Numbers) -> Numbers:
    """log Γ(a + k) − log Γ(a), at a fraction of the cost of a peak and a deviance."""
    direct = special.gammaln(a + k) - special.gammaln(a)
    if np.max(a) < 1e6:
        return direct
    return np.where(a < 1e6, direct, (a - 0.5) * np.log1p(k / a) + k * (np.log(a + k) - 1))


def log_complement(log_p: Numbers) -> Numbers:
    """log(1 − p)."""
    log_p = np.minimum(log_p, 0.0)
    return np.where(log_p < -0.7, np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p)))


def log_sum(terms: Numbers, axis: int = 0) -> Numbers:
    """SciPy's logsumexp, at a tenth of its overhead."""
    top = np.max(terms, axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    return np.log(np.exp(terms - top).sum(axis=axis)) + top.squeeze(axis)


def log_beta_cdf(a: Numbers, b: Numbers, x: Numbers, y: Numbers) -> Numbers:
    """log P(Beta(a, b) ≤ x), with y = 1 − x. Swap both pairs for the upper tail."""
    a, b, x, y = np.broadcast_arrays(a, b, x, y)
    result = _log_beta_side(a, b, x, y)
    if (most := result > -0.01).any():
        result[most] = log_complement(_log_beta_side(b[most], a[most], y[most], x[most]))
    return result


def _log_beta_side(a: Numbers, b: Numbers, x: Numbers, y: Numbers) -> Numbers:
    tail: Numbers = np.array(special.betainc(a, b, x))
    # Rounding x costs the tail a + 1/y units in the last place. SciPy's complement needs no x, but
    # takes fifteen times as long, so it serves only where the other tail would lose digits too.
    if (rounded := (y < 0.01) & (a * y + 1 > 1e4 * y)).any():
        tail[rounded] = 1 - special.betainc(b[rounded], a[rounded], y[rounded])
        lost = rounded & ((tail < 0.01) | (a > 1e5))
        tail[lost] = special.betaincc(b[lost], a[lost], y[lost])
    result = np.array(np.log(tail))
    if (far := tail < np.where(np.minimum(a, b) > 1e6, 1e-4, _UNDERFLOWING)).any():
        result[far] = _log_beta_fraction(a[far], b[far], x[far], y[far])
    return result


def _log_beta_fraction(a: Numbers, b: Numbers, x: Numbers, y: Numbers) -> Numbers:
    """DiDonato and Morris's continued fraction, which converges quickly far from the mean."""
    gap = a * y - b * x + 1

    def terms(m: int) -> tuple[Numbers, Numbers]:
        share = (b - m) * x / (a + 2 * m - 1)
        above = m * share * (a + m - 1) / (a + 2 * m - 1) * (a + b + m - 1) * x
        return above, m + m * share + (a + m) / (a + 2 * m + 1) * (gap + m * (2 - x))

    return log_beta_kernel(a, b, x, y) - np.log(_fraction(a / (a + 1) * gap, terms))


def log_gamma_tail(a: Numbers, x: Numbers, upper: bool) -> Numbers:
    """log P(Gamma(a, 1) > x) if `upper`, else log P(Gamma(a, 1) ≤ x)."""
    a, x = np.broadcast_arrays(a, x)
    result = _log_gamma_side(a, x, upper)
    if (most := result > -0.01).any():
        result[most] = log_complement(_log_gamma_side(a[most], x[most], not upper))
    return result


def _log_gamma_side(a: Numbers, x: Numbers, upper: bool) -> Numbers:
    tail = (special.gammaincc if upper else special.gammainc)(a, x)
    result = np.array(np.log(tail))
    # With a large shape, SciPy stops its series too early beyond 4.5 standard deviations.
    far = (tail < np.where(a > 1e4, 1e-4, _UNDERFLOWING)) & (x > 0) & (x < math.inf)
    if not far.any():
        return result
    a, x = a[far], x[far]

    def lower_terms(m: int) -> tuple[Numbers, Numbers]:
        share = x / (a + 2 * m - 1)
        below = m + m * share + (a + m) / (a + 2 * m + 1) * (a - x + 1 + 2 * m)
        return (a + m - 1) * m * share * share, below

    if upper:
        fraction = _fraction(x - a + 1, lambda m: (m * (a - m), x - a + 1 + 2 * m))
    else:
        fraction = _fraction(a / (a + 1) * (a - x + 1), lower_terms)
    result[far] = log_gamma_kernel(a, x) - np.log(fraction)
    return result


def _fraction(first: Numbers, terms: Callable[[int], tuple[Numbers, Numbers]]) -> Numbers:
    """first + a₁ / (b₁ + a₂ / (b₂ + …)), by Lentz's method."""
    value, c, d = first, first, 0.0
    for m in range(1, 1000):
        above, below = terms(m)
        c, d = below + above / c, 1 / (below + above * d)
        value = value * (c * d)
        if not (np.abs(c * d - 1) > 1e-15).any():
            break
    return value


def draw_log_gamma(shape: Numbers, size: tuple[int, ...], rng: np.random.Generator) -> Numbers:
    """Logs of Gamma(shape, 1) draws, finite even where the draws themselves would round to 0."""
    return np.log(rng.standard_gamma(shape + 1, size)) - rng.standard_exponential(size) / shape
