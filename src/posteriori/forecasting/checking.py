"""Does a model fit? Predictive checks of one model, and marginal likelihoods of several."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from posteriori.distributions.labels import positions
from posteriori.distributions.rules import (
    FINITE,
    POSITIVE,
    Numbers,
    checked,
    common_shape,
    quietly,
    require_room,
    spell,
    whole,
)
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.record import Checksum

_VALUES_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class PredictiveCheck:
    """The result of `model.check`.

    Attributes
    ----------
    observed : float
        The statistic of the data.
    replicated : ndarray
        The same statistic of each replicate.
    """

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


def replicated(
    data: Any, statistic: Callable[[Any], float], draws: int, sample: Callable[[int], Any]
) -> PredictiveCheck:
    """The statistic of the data and of `draws` replicates, of which `sample(n)` gives n."""
    observed = float(checked("The statistic of the data", statistic(data), FINITE, DataError))
    require_room("The replicates' statistics", draws := whole("draws", draws))
    step = 1 + _VALUES_AT_ONCE // data.size
    batches = (sample(min(step, draws - start)) for start in range(0, draws, step))
    statistics = np.array([statistic(each) for batch in batches for each in batch], float)
    if np.isnan(statistics).any():
        raise DataError("The statistic is NaN for some replicates. Define it for any data.")
    statistics.flags.writeable = False
    return PredictiveCheck(observed, statistics)


@quietly
def compare(
    models: Mapping[str, Any], prior: Mapping[str, float] | None = None
) -> dict[str, Numbers]:
    """Each model's posterior probability, from its marginal likelihood of the same data.

    Parameters
    ----------
    models : mapping
        Updated forecasting models by name, all with proper priors.
    prior : mapping, optional
        A positive weight for each name. By default they start equal.

    Returns
    -------
    dict
        The probability by name, as an array if the models have groups.

    Raises
    ------
    DataError
        If the models have seen different data.
    ModelError
        For an improper prior, counts beside densities, or what is no forecasting model.
    """
    named = hasattr(models, "items") and len(models) > 0
    if not named or (prior is not None and set(prior.keys()) != set(models.keys())):
        raise ModelError(
            "compare takes models by name, as in {'a': model}. A prior must name them all."
        )
    for name, model in models.items():
        if not hasattr(type(model), "checksum"):
            raise ModelError(
                f"compare takes forecasting models, such as a PoissonModel, but {name!r} is a "
                f"{type(model).__name__}. To weigh networks, compare the log_evidence of findings."
            )
    (first, reference), *others = models.items()
    for name, model in others:
        common_shape("The models' groups", np.shape(model.count), np.shape(reference.count))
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
    for (one, model), (other, rival) in combinations(models.items(), 2):
        if _data_differ(model, rival):
            raise DataError(
                f"Models must have seen the same data to be compared, but {one!r} and {other!r} "
                "have seen different values. To set two groups against each other, compare their "
                "posteriors, as with draw_parameters."
            )
    weights = {n: 1 if prior is None else checked("prior", prior[n], POSITIVE) for n in models}
    logs = [model.log_evidence + np.log(weights[name]) for name, model in models.items()]
    return dict(zip(models, special.softmax(np.broadcast_arrays(*logs), axis=0), strict=True))


def _data_differ(one: Any, other: Any) -> bool:
    ours, theirs = one.checksum, other.checksum
    if one.required_covariates != other.required_covariates:
        theirs = theirs._replace(covariate=np.nan)
    if one.value_ndim and other.value_ndim and np.ndim(ours.total) and np.ndim(theirs.total):
        if ours.total.shape[-1] != theirs.total.shape[-1]:
            return True
        if one.labels and other.labels and set(one.labels) == set(other.labels):
            order = positions("The model", other.labels, one.labels)
            theirs = Checksum(theirs.total[..., order], theirs.squares[..., order])
    return bool(ours.differs(theirs, one.count))
