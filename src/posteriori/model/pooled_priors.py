"""Weak priors for measurements, on the scale of the data.

Each is a function of the groups' sufficient statistics alone, so data that come in pieces give
the prior that they would have given at once.
"""

from typing import Any

import numpy as np

from posteriori.distributions.gammas import Gamma
from posteriori.distributions.multivariate import NormalInverseGamma
from posteriori.forecasting.model import ConjugateModel
from posteriori.forecasting.normal_models import LogNormalModel, NormalModel
from posteriori.forecasting.observations import Grouping
from posteriori.forecasting.rate_models import ExponentialModel, PoissonModel
from posteriori.forecasting.statistics import Events, Moments

FAMILIES: dict[str, Any] = {
    "normal": NormalModel,
    "lognormal": LogNormalModel,
    "poisson": PoissonModel,
    "exponential": ExponentialModel,
}

_VARIANCE_WORTH = 3  # observations: the least with which an empty group has a finite variance


def before_data(family: Any) -> ConjugateModel[Any, Any]:
    """A model whose prior holds the place until there are data to take one from."""
    return _with_prior(family, NormalInverseGamma(0, 1, 2, 1), Gamma(1, 1))


def repooled(model: ConjugateModel[Any, Any]) -> ConjugateModel[Any, Any]:
    """The model with the same data, and the prior that suits them."""
    if not model.count.any():
        return model
    flat = type(model.summary)(*map(np.ravel, model.summary))
    prior = _of_moments(flat) if isinstance(flat, Moments) else _of_events(flat)
    return _with_prior(type(model), prior, prior).including(model.summary)


def _with_prior(family: Any, normal: object, rate: object) -> ConjugateModel[Any, Any]:
    model: ConjugateModel[Any, Any] = (
        family(prior=normal) if issubclass(family, NormalModel) else family(rate=rate)
    )
    return model


def _of_moments(groups: Moments) -> NormalInverseGamma:
    """Variances near that within the groups, and means that spread as widely as all the data."""
    whole = groups.pooled(Grouping())
    total = whole.scatter / whole.observations or whole.mean**2 or 1.0
    freedom = np.maximum(groups.observations - 1, 0)
    usual = (groups.scatter.sum() + total / (freedom.sum() + 1) ** 2) / max(freedom.sum(), 1)
    # A mean of precisions, so that a wide group does not swamp a narrow one.
    within = 1 / np.average((freedom + 1) / (groups.scatter + usual), weights=groups.observations)
    shape = _VARIANCE_WORTH / 2
    return NormalInverseGamma(whole.mean, min(within / total, 1.0), shape, shape * within)


def _of_events(groups: Events) -> Gamma:
    """One event, at the mean of the groups' rates."""
    exposed = groups.exposure > 0
    rates = (groups.events[exposed] + 0.5) / groups.exposure[exposed]
    return Gamma(1, 1 / rates.mean() if len(rates) else 1)
