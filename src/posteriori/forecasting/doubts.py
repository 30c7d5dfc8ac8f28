"""Do the data contradict a model, or its prior?

Given parameters drawn from the posterior, the data's normal scores are independent standard normals
if the model is right (Johnson, 2007). So the classical tests apply to them, whatever the family.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from posteriori.distributions.rules import Numbers, quietly

_ALARM = 0.002  # of each test's p-value, so that a right model seldom sets any off
_DRAWS, _MOST_ROWS, _FEWEST_ROWS = 15, 20_000, 4


class Doubt(NamedTuple):
    """One way in which the data contradict a model."""

    kind: str
    """One of "spread", "outliers", "shape", "trend" and "prior"."""
    text: str


@quietly
def doubts(
    model: Any, values: Numbers, codes: Numbers, covariates: Mapping[str, Numbers]
) -> list[Doubt]:
    """What these values, from which the model has learnt, say against it. `codes` are groups."""
    ready = np.atleast_1d(model.ready)
    rows = np.flatnonzero(~np.isnan(values) & ready[codes])
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    if len(rows) < _FEWEST_ROWS:
        return []
    values, codes = values[rows], (np.cumsum(ready) - 1)[codes[rows]]
    given = {name: each[rows] if np.ndim(each) else each for name, each in covariates.items()}
    scores = _normal_scores(model[ready] if model.batch_shape else model, values, codes, given)
    found = [*_of_spread(scores, codes), *_of_shape(scores, values)][:1]
    return [*_of_trend(scores), *found] if len(ready) == 1 else found


def _normal_scores(model: Any, x: Numbers, codes: Numbers, given: dict[str, Numbers]) -> Numbers:
    """Of shape (draws, values). A count, a rounded or a censored value is placed at random."""
    rng = np.random.default_rng(0)
    drawn = model.draw_parameters(_DRAWS, rng)
    each = {k: v[:, codes] if model.batch_shape else v[:, None] for k, v in drawn.items()}
    censored = given.pop("censored", 0)
    likelihood = (model[codes] if model.batch_shape else model).likelihood(each, **given)
    steps = np.diff(np.unique(x))
    step = 1 if model.discrete else steps.min() if 0 < len(steps) < len(x) - 1 else 0
    low, high = likelihood.cdf(x - step / 2), np.where(censored, 1, likelihood.cdf(x + step / 2))
    return special.ndtri(np.clip(low + (high - low) * rng.random(low.shape), 1e-15, 1 - 1e-15))


def _alarming(p_values: Numbers) -> bool:
    return bool(np.median(p_values) < _ALARM)


def _of_spread(scores: Numbers, codes: Numbers) -> Iterator[Doubt]:
    """Chi-squared, over all the values and within each group."""
    for groups, which in (0 * codes, "The values"), (codes, "Some groups"):
        sizes = np.bincount(groups)
        squares = np.array([np.bincount(groups, each**2) for each in scores])
        notable = np.abs(np.log(squares / sizes)) > 0.2
        for tail, how in (special.chdtrc, "more"), (special.chdtr, "less"):
            if _alarming(2 * len(sizes) * np.where(notable, tail(sizes, squares), 1).min(axis=1)):
                yield Doubt("spread", f"{which} vary {how} than the model allows.")


def _standardised(scores: Numbers) -> Numbers:
    return (scores - scores.mean(axis=-1, keepdims=True)) / scores.std(-1, ddof=1, keepdims=True)


def _of_shape(scores: Numbers, values: Numbers) -> Iterator[Doubt]:
    """Grubbs's test, and then Anderson and Darling's."""
    z, n = _standardised(scores), len(values)
    worst = np.abs(z).max(axis=1)
    t = worst * np.sqrt(n * (n - 2) / np.maximum((n - 1) ** 2 - n * worst**2, 0))
    if _alarming(2 * n * special.stdtr(n - 2, -t)):
        value = values[np.abs(z).mean(axis=0).argmax()]
        yield Doubt("outliers", f"Some values, such as {value:.15g}, lie too far from the rest.")
    u, ranks = special.ndtr(np.sort(z)), (np.arange(n) + 0.5) / n
    distance = -n - 2 * (np.log(u) + np.log1p(-u[:, ::-1])) @ ranks
    notable = np.median(np.abs(u - ranks).max(axis=1)) > 0.05
    if notable and _alarming(np.exp(1.29 - 5.7 * distance * (1 + 0.75 / n + 2.25 / n**2))):
        yield Doubt("shape", "The values are spread in another shape than the model's.")


def _of_trend(scores: Numbers) -> Iterator[Doubt]:
    n = scores.shape[1]
    r = _standardised(scores) @ _standardised(np.arange(n)) / (n - 1)
    t = np.abs(r) * np.sqrt((n - 2) / np.maximum(1 - r**2, 0))
    if abs(np.median(r)) > 0.1 and _alarming(2 * special.stdtr(n - 2, -t)):
        way = "rise" if np.median(r) > 0 else "fall"
        yield Doubt(
            "trend", f"The values {way} along the rows: a trend, if those are in time order."
        )


@quietly
def prior_doubts(prior: Any, unaided: Any) -> list[Doubt]:
    """Where a model before any data conflicts with one that has the data and the default prior."""
    if not np.any(ready := unaided.ready):
        return []
    unaided, believed = unaided[ready] if unaided.batch_shape else unaided, prior.marginals
    for name, shown in unaided.marginals.items():
        below = believed[name].cdf(shown.ppf((np.arange(100)[:, None] + 0.5) / 100)).mean(axis=0)
        worst = np.abs(below - 0.5).argmax()
        if (1 - 2 * abs(below[worst] - 0.5)) * len(below) < _ALARM:
            ours, theirs = believed[name].median(), np.ravel(shown.median())[worst]
            text = f"The prior puts the {name} near {ours:.3g}, but the data near {theirs:.3g}."
            return [Doubt("prior", text)]
    return []
