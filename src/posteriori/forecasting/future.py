"""How many of the next observations pass a limit. They share the unknown parameters."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from posteriori.distributions.counts import log_binomial_tail
from posteriori.distributions.rules import (
    COUNT,
    NUMBER,
    Numbers,
    Shape,
    checked,
    common_shape,
    spell,
)
from posteriori.distributions.special import log_binomial, log_complement
from posteriori.distributions.univariate import Discrete, Univariate
from posteriori.errors import DataError

if TYPE_CHECKING:
    from posteriori.forecasting.model import ConjugateModel

OfRisk = Callable[..., Numbers]
"""A log value, from the log chances of passing the limit and of not, and any further arrays."""

_GROUPS_AT_ONCE = 64
_SMALLEST_LOG = -600.0  # a smaller chance is about to underflow


class Risk(ABC):
    """The chance that one observation passes a limit, uncertain because the parameters are."""

    shape: Shape

    @abstractmethod
    def log_average(self, log_f: OfRisk, *arrays: Numbers) -> Numbers: ...

    @abstractmethod
    def draw(self, size: Shape, rng: np.random.Generator) -> Numbers: ...


def log_chances(each: Univariate, limit: Numbers) -> tuple[Numbers, Numbers]:
    return each.log_tail(limit, True), each.log_tail(limit, False)


class ModelRisk(Risk):
    """Averages over a conjugate posterior by quadrature, a few groups at a time."""

    def __init__(
        self, model: ConjugateModel[Any, Any], limit: Any, details: Mapping[str, Numbers]
    ) -> None:
        self._model, self._details = model, details
        self._limit = checked("limit", limit, NUMBER, DataError)
        shapes = [value.shape for value in (self._limit, *details.values())]
        self.shape = common_shape("The limit and the groups", model.batch_shape, *shapes)

    def log_average(self, log_f: OfRisk, *arrays: Numbers) -> Numbers:
        shape = np.broadcast_shapes(self.shape, *map(np.shape, arrays))
        grid = shape or (1,)
        result = np.empty(math.prod(shape))
        for start in range(0, len(result), _GROUPS_AT_ONCE):
            cells = np.arange(start, min(start + _GROUPS_AT_ONCE, len(result)))
            result[cells] = self._piece(log_f, arrays, grid, np.unravel_index(cells, grid))
        return result.reshape(shape)

    def _piece(self, log_f: OfRisk, arrays: tuple[Numbers, ...], grid: Shape, at: Any) -> Numbers:
        def cut(array: Numbers) -> Numbers:
            return np.broadcast_to(array, grid)[at]

        groups = np.arange(math.prod(self._model.batch_shape)).reshape(self._model.batch_shape)
        if groups.ndim:
            model = self._model[np.unravel_index(cut(groups), groups.shape)]
        else:
            model = self._model.broadcast_to(at[0].shape)
        limit, others = cut(self._limit), [cut(array) for array in arrays]
        details = {name: cut(value) for name, value in self._details.items()}

        def of_parameters(parameters: Mapping[str, Numbers]) -> Numbers:
            return log_f(*log_chances(model.likelihood(parameters, **details), limit), *others)

        return model.log_average(of_parameters, limit)

    def draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        drawn = self._model.broadcast_to(size).draw_parameters(1, rng)
        return self._model.likelihood(drawn, **self._details).sf(self._limit)[0]


class Exceedances(Discrete):
    """A binomial count out of the `next` observations, averaged over their common risk."""

    next: Numbers
    risk: Risk
    _rules = (COUNT,)

    def __post_init__(self) -> None:
        checked("next", self.next, COUNT, DataError)
        super().__post_init__()

    @property
    def batch_shape(self) -> Shape:
        return common_shape("next and the groups", np.shape(self.next), self.risk.shape)

    def __getitem__(self, index: Any) -> NoReturn:
        raise DataError("Pick groups out of the model, as in model[group].exceedances(...).")

    def __repr__(self) -> str:
        return f"Exceedances(next={spell(self.next)})"

    def at_least(self, count: Any) -> Numbers:
        """The chance that `count` or more pass the limit."""
        return self.sf(checked("at_least", count, COUNT, DataError) - 1)

    def support(self) -> tuple[Numbers, Numbers]:
        return 0.0, self.next

    def _log_density(self, x: Numbers) -> Numbers:
        return self.risk.log_average(_log_exactly, x, self.next - x)

    def _log_tail(self, x: Numbers, upper: bool) -> Numbers:
        rest = np.maximum(self.next - x, 1)
        return self.risk.log_average(_log_more if upper else _log_no_more, x, rest)

    def _moment(self, order: int) -> Numbers:
        return np.exp(self.risk.log_average(lambda log_p, _: order * log_p))

    def _mean(self) -> Numbers:
        return self.next * self._moment(1)

    def _var(self) -> Numbers:
        mean = self._mean()
        return np.maximum(self.next * (self.next - 1) * self._moment(2) + mean * (1 - mean), 0)

    def _draw(self, size: Shape, rng: np.random.Generator) -> Numbers:
        return rng.binomial(np.asarray(self.next, np.int64), self.risk.draw(size, rng), size)


def _lifted(log_p: Numbers, power: Numbers) -> tuple[Numbers, Numbers]:
    """A chance kept from underflow, and the log factor that restores a value of this power."""
    lost = np.where(power > 0, power * np.minimum(log_p - _SMALLEST_LOG, 0), 0.0)
    return np.exp(np.maximum(log_p, _SMALLEST_LOG)), lost


def _log_exactly(log_p: Numbers, log_q: Numbers, k: Numbers, rest: Numbers) -> Numbers:
    (p, lost_p), (q, lost_q) = _lifted(log_p, k), _lifted(log_q, rest)
    return log_binomial(k, rest, p, q) + lost_p + lost_q


def _log_more(log_p: Numbers, log_q: Numbers, k: Numbers, rest: Numbers) -> Numbers:
    if not np.any(k):  # "any of them" is the usual question, and needs no incomplete beta
        return np.where(log_p > _SMALLEST_LOG, log_complement(rest * log_q), log_p + np.log(rest))
    p, lost = _lifted(log_p, k + 1)
    return log_binomial_tail(k, rest, p, np.exp(log_q), True) + lost


def _log_no_more(log_p: Numbers, log_q: Numbers, k: Numbers, rest: Numbers) -> Numbers:
    return _log_more(log_q, log_p, rest - 1, k + 1)
