"""Fewer numeric parents for a number, so that its table can afford narrow bins."""

import math

import numpy as np

from posteriori.arrays import Floats, Ints


def thinned(form: Floats, groups: Ints, parents: Floats, most: int) -> tuple[Floats, list[int]]:
    """The form on the `most` parents that predict the number best, and their positions.

    `groups` and `parents` are draws, a row each. Each parent that goes gives way to its regression
    on all that stay, the discrete ones included, and what that leaves of it joins the noise.
    """
    sizes, flat = form.shape[:-1], form.reshape(-1, form.shape[-1])
    intercept, slopes, sd = flat[:, 0], flat[:, 1:-1], flat[:, -1]
    states = np.indices(sizes).reshape(len(sizes), math.prod(sizes))
    each = [own[:, None] == np.arange(size) for size, own in zip(sizes, states, strict=True)]
    indicators = np.hstack([np.ones((len(flat), 1)), *each])
    centre, unit = parents.mean(axis=0), parents.std(axis=0)
    unit[unit == 0] = 1
    standard, standard_slopes = (parents - centre) / unit, slopes * unit
    mean = (standard_slopes[groups] * standard).sum(axis=1)
    kept = _best(_fit(indicators[groups], np.column_stack([standard, mean]))[1], most)
    coefficients, left = _fit(np.hstack([standard[:, kept], indicators[groups]]), standard)
    new_slopes = standard_slopes @ coefficients[:most].T / unit[kept]
    shifts = (standard_slopes * (indicators @ coefficients[most:])).sum(axis=1)
    noise = (standard_slopes @ (left.T @ left / len(left)) * standard_slopes).sum(axis=1)
    intercept = intercept + slopes @ centre - new_slopes @ centre[kept] + shifts
    new = np.column_stack([intercept, new_slopes, np.sqrt(sd**2 + noise.clip(0))])
    return new.reshape(*sizes, -1), kept


def _fit(terms: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The coefficients of least squares, and the residuals."""
    coefficients = np.asarray(np.linalg.lstsq(terms, values)[0], float)
    return coefficients, values - terms @ coefficients


def _best(columns: Floats, count: int) -> list[int]:
    """Forward selection of the columns that explain the last one."""
    kept: list[int] = []
    for _ in range(count):
        sizes = (columns[:, :-1] ** 2).sum(axis=0)
        gains = (columns[:, -1] @ columns[:, :-1]) ** 2 / sizes.clip(1e-9)
        gains[kept] = -1
        kept.append(int(gains.argmax()))
        columns = _fit(columns[:, kept[-1:]], columns)[1]
    return sorted(kept)
