"""Beliefs in a network of Gaussians alone. One solution gives them all, in microseconds."""

import math
from typing import TYPE_CHECKING, Any

from posteriori.inference.marginals import CERTAIN, Belief, MarginalsGiven, NumericBelief
from posteriori.inference.numbers import Numbers
from posteriori.model.findings import Findings

if TYPE_CHECKING:
    from posteriori.distributions.univariate import Univariate

_new = object.__new__


class NormalBelief(NumericBelief):
    """The belief about a Gaussian that is not observed, and on which no state bears."""

    __slots__ = ("_mean", "_var")
    _mean: float
    _var: float
    _array, value, discrete = CERTAIN, None, False

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        return None, {"_variable": self._variable, "_mean": self._mean, "_var": self._var}

    def mean(self) -> float:
        return self._mean

    def var(self) -> float:
        return self._var

    def _mixture(self) -> "Univariate":
        from posteriori.inference.predictive import distribution_of

        return distribution_of(
            CERTAIN * math.inf, CERTAIN * self._mean, CERTAIN * self.std(), CERTAIN, None
        )


class NormalMarginals(MarginalsGiven):
    """They mean nothing if `log_evidence` is minus infinity."""

    def __init__(self, findings: Findings, numbers: Numbers) -> None:
        self.model = model = numbers.model
        self.by_slot, self._findings, self._numbers = CERTAIN, findings, numbers
        self.log_evidence, self._means, self._variances = numbers.system.solved_whole(numbers.known)
        self._places, self._variables = model.numbers, model.numeric

    def __getitem__(self, name: str) -> Belief:
        try:
            if name not in self._findings:
                v, belief = self._places[name], _new(NormalBelief)  # a third quicker than __init__
                belief._variable = self._variables[v]
                belief._mean = self._means[v]
                belief._var = self._variances[v]
                return belief
        except (KeyError, TypeError):
            pass
        return super().__getitem__(name)

    def moments(self) -> dict[str, tuple[float, float]]:
        return dict(zip(self._places, zip(self._means, self._variances, strict=True), strict=True))
