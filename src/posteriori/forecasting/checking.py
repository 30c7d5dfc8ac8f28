"""Does a model fit? Predictive checks of one model, and marginal likelihoods of several."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from posteriori.distributions.rules import (
    FINITE,
    POSITIVE,
    Numbers,
    Seed,
    checked,
    is_missing,
    spell,
    whole,
)
from posteriori.errors import DataError, ModelError

if TYPE_CHECKING:
    from posteriori.forecasting.model import ConjugateModel

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """A statistic of the data, and the same statistic of each replicate of the data."""

    observed: float
    replicated: NDArray[np.float64]

    @property
    def p_value(self) -> float:
        """Two-sided: twice the smaller of `p_above` and `p_below`, and at most 1."""
        return min(1.0, 2 * min(self.p_above, self.p_below))

    @property
    def p_above(self) -> float:
        """The chance that a replicate's statistic is at least the observed one."""
        return self._share(self.replicated >= self.observed)

    @property
    def p_below(self) -> float:
        """The chance that a replicate's statistic is at most the observed one."""
        return self._share(self.replicated <= self.observed)

    def _share(self, beyond: NDArray[np.bool_]) -> float:
        # The data count as one more replicate, since finitely many draws cannot show a 0.
        return (int(beyond.sum()) + 1) / (len(beyond) + 1)

    def __repr__(self) -> str:
        low, high = np.quantile(self.replicated, [0.025, 0.975], method="nearest")
        return (
            f"Observed {self.observed:.4g}; 95% of {len(self.replicated):,} simulated replicates "
            f"lie from {low:.4g} to {high:.4g}; two-sided p = {self.p_value:.2g}"
        )


def check(
    model: ConjugateModel[Any, Any],
    values: Any,
    statistic: Callable[[Any], float],
    draws: int,
    rng: Seed,
    details: Mapping[str, Any],
) -> PredictiveCheck:
    data = np.asarray(values, object)
    if model.batch_shape or data.ndim != 1 + model.value_ndim:
        raise DataError("A check takes one group and its data. Pick one out with model[group].")
    gaps = np.vectorize(is_missing, otypes=[bool])(data)
    present = ~gaps.any(axis=1) if model.value_ndim else ~gaps
    if not present.any():
        raise DataError("A check needs data, but every value is missing.")
    model.validate(values, **details)
    kept = {name: np.asarray(d)[present] if np.ndim(d) else d for name, d in details.items()}
    data = np.array(data[present].tolist())
    observed = float(checked("The statistic of the data", statistic(data), FINITE, DataError))
    rng, draws = np.random.default_rng(rng), whole("draws", draws)
    step = 1 + _VALUES_AT_ONCE // data.size
    replicated = np.array(
        [
            statistic(replicate)
            for start in range(0, draws, step)
            for replicate in model.sample(len(data), min(step, draws - start), rng, **kept)
        ],
        float,
    )
    if np.isnan(replicated).any():
        raise DataError("The statistic is NaN for some replicates. Define it for any data.")
    replicated.flags.writeable = False
    return PredictiveCheck(observed, replicated)


def compare(
    models: Mapping[str, Any], prior: Mapping[str, float] | None = None
) -> dict[str, Numbers]:
    """Each model's posterior probability, from its marginal likelihood of the same data.

    `prior` weighs the models beforehand; without it they start equal.
    """
    if not models or (prior is not None and prior.keys() != models.keys()):
        raise ModelError(f"compare needs models, and any prior must name them all: {list(models)}.")
    (first, reference), *others = models.items()
    for name, model in others:
        if not np.allclose(model.count, reference.count, rtol=1e-12, atol=0):
            raise DataError(
                f"Models must have seen the same data to be compared, but {first!r} has seen "
                f"{spell(reference.count)} observations and {name!r} {spell(model.count)}."
            )
        if model.discrete != reference.discrete:
            raise ModelError(
                f"{first!r} and {name!r} cannot be compared: one gives counts a probability, and "
                "the other a density, which depends on the unit. Compare models of one kind."
            )
    weights = {name: checked("prior", prior[name], POSITIVE) if prior else 1 for name in models}
    logs = [model.log_evidence + np.log(weights[name]) for name, model in models.items()]
    return dict(zip(models, special.softmax(np.broadcast_arrays(*logs), axis=0), strict=True))
