"""How many of the next observations pass a limit. They share the unknown parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np

from posteriori.distributions.counts import log_binomial_tail
from posteriori.distributions.labels import Axes, aligned
from posteriori.distributions.rules import COUNT, Numbers, Shape, checked, common_shape, spell
from posteriori.distributions.special import log_binomial, log_complement
from posteriori.distributions.univariate import Discrete, Univariate
from posteriori.errors import DataError

OfRisk = Callable[..., Numbers]
"""A log value, from the log chances of passing the limit and of not, and any further arrays."""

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


class Exceedances(Discrete):
    """How many of the next observations pass a limit: a binomial count, averaged over its risk."""

    next: Numbers
    risk: Risk
    _rules = (COUNT,)

    @classmethod
    def of(cls, next: Any, risk: Risk, axes: Axes) -> Self:
        """With `next` checked, and read by the labels of the groups."""
        next = checked("next", aligned("next", next, axes), COUNT, DataError)
        return cls(next, risk).labelled(axes)

    @property
    def batch_shape(self) -> Shape:
        return common_shape("next and the groups", np.shape(self.next), self.risk.shape)

    def __getitem__(self, index: Any) -> NoReturn:
        raise DataError("Pick groups out of the model, as in model[group].exceedances(...).")

    def __repr__(self) -> str:
        return f"Exceedances(next={spell(self.next)})"

    def at_least(self, count: Any) -> Numbers:
        """The chance that so many or more pass the limit.

        Parameters
        ----------
        count : int or array_like

        Returns
        -------
        float or ndarray

        Raises
        ------
        DataError
            If it is not a whole number.
        """
        return self.sf(self._argument("at_least", count, COUNT) - 1)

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
