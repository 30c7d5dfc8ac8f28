"""Values that are uniform from 0 to an unknown bound."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from posteriori.distributions.labels import checking
from posteriori.distributions.lifetimes import Pareto, Uniform, UniformPareto
from posteriori.distributions.quadrature import log_gamma_mean
from posteriori.distributions.rules import NON_NEGATIVE, POSITIVE, Numbers, Shape
from posteriori.distributions.special import HUGE
from posteriori.distributions.univariate import Continuous, Univariate
from posteriori.forecasting.learner import conjugate_prior
from posteriori.forecasting.model import ConjugateModel, Parameters
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.statistics import Largest

_SCALE_FREE = Pareto.unchecked(0.0, 0.0)  # density 1 / bound


class UniformModel(ConjugateModel[Pareto, Continuous]):
    """Values that are uniform from 0 to an unknown bound.

    Parameters
    ----------
    bound : Pareto, optional
        Its prior. By default the density is 1/bound.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    summary_type = Largest
    needs = "a value above 0"

    def __init__(self, bound: Pareto | None = None) -> None:
        super().__init__(conjugate_prior("bound", bound, Pareto, _SCALE_FREE), bound=bound)

    @classmethod
    @checking(mean=POSITIVE, strength=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected value.
        strength : float or array_like
            How many observations this belief is worth.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(Pareto(strength, 2 * mean * strength / (strength + 1)))

    def _summarise(self, rows: Observations) -> Largest:
        rows.check("a value", rows.values, NON_NEGATIVE)
        return Largest(np.ones(len(rows)), rows.values).pooled(rows.pool)

    def _posterior_given(self, summary: Largest) -> Pareto:
        least = np.maximum(self._prior.minimum, summary.largest)
        return Pareto.unchecked(self._prior.shape + summary.observations, least)

    def _predictive(self, **covariates: Numbers) -> Continuous:
        return UniformPareto.unchecked(self._posterior.shape, self._posterior.minimum)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Continuous:
        return Uniform.unchecked(parameters["bound"])

    def _marginals(self) -> dict[str, Univariate]:
        return {"bound": self._posterior}

    def _estimate(self, summary: Largest) -> Parameters:
        return {"bound": summary.largest}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        return {"bound": np.minimum(self._posterior.rvs(size, rng), HUGE)}

    def _log_evidence(self, summary: Largest) -> Numbers:
        n, prior, least = summary.observations, self._prior, self._posterior.minimum
        return prior.log_tail(least, True) - np.log1p(n / prior.shape) - n * np.log(least)

    def _log_average(self, log_f: Callable[[Parameters], Numbers], limit: Numbers) -> Numbers:
        """Split where the bound equals the limit, since f has a corner there."""
        post = self._posterior
        corner = np.clip(limit, post.minimum, HUGE)

        def beyond(excess: Numbers) -> Numbers:
            return log_f({"bound": np.minimum(corner * np.exp(excess / post.shape), HUGE)})

        return np.logaddexp(
            post.log_tail(corner, False) + log_f({"bound": corner}),
            post.log_tail(corner, True) + log_gamma_mean(1.0, beyond, limit.shape),
        )
