"""Which of several models has the highest parameter, and what a wrong choice would lose."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from posteriori.distributions.rules import PROBABILITY, Numbers, Shape, checked, quietly
from posteriori.distributions.special import HUGE, TINY
from posteriori.errors import DataError, ModelError, TooLarge
from posteriori.printing.text import columns, probability

MOST_RANKED = 50

_REACH = 30.0
_EDGES = special.ndtr(np.arange(-6.0, 7.0))[:, None]
_POINTS, _LENGTHS = np.polynomial.legendre.leggauss(5)
_SCORES, _MASSES = np.polynomial.hermite_e.hermegauss(20)


class Gain(NamedTuple):
    """The median and the credible interval of a gain over the baseline."""

    median: float
    low: float
    high: float


class _Cases(NamedTuple):
    """Weighted cases, such as the nodes of a population, in which the rivals are independent."""

    rivals: Sequence[Any]
    weights: Numbers


class Ranking:
    """What `rank` gives. Each mapping is by name.

    Attributes
    ----------
    parameter : str
        What is compared: the first of each model's `marginals`.
    chance_best : dict
        The chance that its parameter is the best.
    expected_loss : dict
        How far it is expected to fall short of the best, in the parameter's unit.
    baseline : label
        The first name, against which `lift` and `difference` are measured.
    """

    @quietly
    def __init__(self, models: Mapping[Any, Any], lowest: bool, level: float) -> None:
        self._names, self._level = list(models), level
        self.baseline = self._names[0]
        self.parameter = _shared_parameter(models)
        self._cases = _cases(list(models.values()))
        parts = [_best(each.rivals, lowest) @ each.weights for each in self._cases]
        chances, losses = np.sum(parts, axis=0)
        self.chance_best = dict(zip(models, (chances / chances.sum()).tolist(), strict=True))
        self.expected_loss = dict(zip(models, losses.tolist(), strict=True))

    @cached_property
    def difference(self) -> dict[Any, Gain]:
        """Each parameter less the baseline's."""
        return self._gains(relative=False)

    @property
    def has_lift(self) -> bool:
        """Whether the parameters are positive, all but certainly."""
        return all(self._below_zero(rival) < 1e-4 for rival in range(len(self._names)))

    @cached_property
    def lift(self) -> dict[Any, Gain]:
        """Each parameter over the baseline's, less 1. A `ModelError` unless `has_lift`."""
        if not self.has_lift:
            raise ModelError(f"A {self.parameter} may be negative, so has no lift. Use difference.")
        return self._gains(relative=True)

    def _below_zero(self, rival: int) -> float:
        return float(sum(np.sum(rivals[rival].cdf(0) * weights) for rivals, weights in self._cases))

    @quietly
    def _gains(self, relative: bool) -> dict[Any, Gain]:
        levels = 0.5, (1 - self._level) / 2, (1 + self._level) / 2
        gains = {self.baseline: Gain(0.0, 0.0, 0.0)}
        for rival, name in enumerate(self._names[1:], 1):
            quantiles = _quantiles_of_gain(self._cases, rival, relative, levels)
            gains[name] = Gain(*(np.expm1(quantiles) if relative else quantiles).tolist())
        return gains

    def __repr__(self) -> str:
        rows = [
            (n, probability(p), f"{self.expected_loss[n]:.3g}") for n, p in self.chance_best.items()
        ]
        return columns([(self.parameter, "chance best", "expected loss"), *rows], "<>>")


def rank(models: Any, *, lowest: bool = False, level: float = 0.95) -> Ranking:
    """Compare models by their chance, rate, mean or median, as in an A/B test. Nothing is drawn.

    Parameters
    ----------
    models : mapping or model
        Models of one group each by name, or one model of several groups. The first is the baseline.
    lowest : bool
        Whether the lowest is the best, as of defects.
    level : float
        The chance that the interval of a lift holds it.

    Returns
    -------
    Ranking

    Raises
    ------
    ModelError
        Unless there are two or more, all `ready`, with a parameter in common.
    TooLarge
        Past 50 of them.
    """
    shape: Shape = getattr(models, "batch_shape", ())
    if len(shape) == 1 and shape[0] <= MOST_RANKED:
        [names] = models.group_labels or [range(shape[0])]
        models = {name: models[group] for group, name in enumerate(names)}
    if (size := len(models) if isinstance(models, Mapping) else math.prod(shape)) > MOST_RANKED:
        raise TooLarge(f"rank takes up to {MOST_RANKED}, not {size:,}. Pick out the contenders.")
    single = isinstance(models, Mapping) and all(
        getattr(each, "batch_shape", None) == () and hasattr(type(each), "marginals")
        for each in models.values()
    )
    if size < 2 or not single:
        raise ModelError(
            "rank takes two or more models of one group each, as in {'a': model, 'b': other}, or "
            "one model with a row of groups."
        )
    return Ranking(models, lowest, float(checked("level", level, PROBABILITY, DataError)))


def _first(marginals: Mapping[str, Any]) -> Any:
    return next(iter(marginals.values()))


def _shared_parameter(models: Mapping[Any, Any]) -> str:
    names = {next(iter(model.marginals)) for model in models.values()}
    if len(names) > 1:
        raise ModelError(f"The models estimate {' and '.join(sorted(names))}. Give one kind.")
    return str(names.pop())


def _cases(models: Sequence[Any]) -> list[_Cases]:
    """Groups that were pooled together are independent only given their family and population."""
    families = [getattr(model, "models", {"": model}) for model in models]
    populations = {tuple(id(each._population) for each in family.values()) for family in families}
    if len(populations) > 1 or not models[0].is_pooled:
        return [_Cases([_first(model.marginals) for model in models], np.ones(1))]
    return [
        _Cases(
            [_first(family[name]._at_every_node()._marginals()) for family in families],
            share * families[0][name]._population.nodes.weights,
        )
        for name, share in getattr(models[0], "weights", {"": 1.0}).items()
    ]


def _best(rivals: Sequence[Any], lowest: bool) -> Numbers:
    """The chance of being best and the expected loss, of shape (2, rivals, cases).

    Gauss's rule runs over the panels between all the rivals' quantiles, where each tail is smooth.
    """
    edges = _merged(np.array([np.nan_to_num(each._quantile(_EDGES, False)) for each in rivals]))
    half = np.diff(edges, axis=0) / 2
    x, lengths = edges[:-1] + half * (1 + _POINTS[:, None, None]), half * _LENGTHS[:, None, None]

    def log_beaten(rival: Any) -> Numbers:
        return np.maximum(rival.log_tail(x, lowest), -1e4)

    log_all = sum(map(log_beaten, rivals))
    results = []
    for rival in rivals:
        # A panel's mass is exact, so that a density which is infinite at an end does no harm.
        masses = np.diff(np.exp(rival.log_tail(edges, False)), axis=0)
        shares, own = special.softmax(rival.log_density(x) + np.log(lengths), 0), log_beaten(rival)
        chance = np.nansum(masses * shares * np.exp(log_all - own), axis=(0, 1))
        results.append([chance, np.nansum(lengths * (np.exp(own) - np.exp(log_all)), axis=(0, 1))])
    return np.swapaxes(results, 0, 1)


def _merged(quantiles: Numbers) -> Numbers:
    """From shape (rivals, edges, cases) to one rising list a case, padded with its last edge.

    Each moves a little, onto a binary grid. Rivals that overlap then share edges, and the work
    does not grow with their square.
    """
    widths = np.pad(np.diff(quantiles, axis=1), [(0, 0), (1, 1), (0, 0)], "edge")
    step = 2 ** np.floor(np.log2(np.minimum(widths[:, 1:], widths[:, :-1]) / 2))
    moved, ends = np.round(quantiles / step) * step, (quantiles.min((0, 1)), quantiles.max((0, 1)))
    moved = np.where(np.isfinite(moved), moved, quantiles).clip(*ends)
    edges = np.sort(np.vstack([*moved, *ends]), 0)
    edges = np.sort(np.where(np.diff(edges, axis=0, prepend=-math.inf) > 0, edges, edges[-1]), 0)
    return edges[: 1 + (edges < edges[-1]).sum(axis=0).max()]


def _quantiles_of_gain(
    cases: Sequence[_Cases], rival: int, relative: bool, levels: Sequence[float]
) -> Numbers:
    """Of a rival less the baseline or, if `relative`, of the log of their ratio."""
    from scipy.optimize import brentq

    p, masses = special.ndtr(_SCORES)[:, None], _MASSES / _MASSES.sum()
    back = np.exp if relative else np.positive

    def points(each: Any) -> Numbers:
        x = np.clip(each._quantile(p, False), TINY if relative else -HUGE, HUGE)
        return np.log(x) if relative else x

    pairs = [(points(each.rivals[0]), points(each.rivals[rival])) for each in cases]
    usual = cases[0].weights.argmax()
    scale = np.ptp([each[[8, 11], usual] for each in pairs[0]]) + TINY

    def excess(t: float, level: float) -> float:
        """Of the chance below a gain over the level. Under sinh, one bracket holds any gain."""
        gain, total = scale * math.sinh(t), -level
        for (rivals, weights), (base, own) in zip(cases, pairs, strict=True):
            # Averaging over the narrower of the two keeps the integrand smooth.
            if (base[11] - base[8] < own[11] - own[8]) @ weights > weights.sum() / 2:
                tails = rivals[rival].log_tail(back(base + gain), False)
            else:
                tails = rivals[0].log_tail(back(own - gain), True)
            total += masses @ np.exp(tails) @ weights
        return total

    def solved(level: float) -> float:
        if (lowest := excess(-_REACH, level)) * excess(_REACH, level) > 0:
            return math.copysign(math.inf, -lowest)
        return float(scale * math.sinh(brentq(excess, -_REACH, _REACH, (level,), xtol=1e-7)))

    return np.array([solved(level) for level in levels])
