"""Vectors of normal measurements."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from posteriori.distributions.labels import checking
from posteriori.distributions.multivariate import (
    VECTOR,
    MultivariateNormal,
    MultivariateT,
    NormalInverseWishart,
)
from posteriori.distributions.rules import COVARIANCE, POSITIVE, Numbers, Shape
from posteriori.distributions.univariate import Univariate
from posteriori.errors import DataError
from posteriori.forecasting.learner import conjugate_prior
from posteriori.forecasting.model import ConjugateModel, Parameters
from posteriori.forecasting.normal_models import weighted_mean
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.statistics import VectorMoments, ratio

# Its zeros broadcast to whatever dimension the data have.
_JEFFREYS = NormalInverseWishart.unchecked(np.zeros(1), np.float64(0), -1.0, np.zeros((1, 1)))


class MultivariateNormalModel(
    ConjugateModel[NormalInverseWishart, MultivariateNormal | MultivariateT]
):
    """Normal vectors of unknown mean and covariance, one in each row. Named columns go by name.

    Parameters
    ----------
    prior : NormalInverseWishart, optional
        By default Jeffreys', which is improper.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    value_ndim = 1
    _parameter_ndim: ClassVar[Mapping[str, int]] = {"mean": 1, "covariance": 2}
    summary_type = VectorMoments
    needs = "more vectors than dimensions, which do not all lie in one plane"

    def __init__(self, prior: NormalInverseWishart | None = None) -> None:
        super().__init__(
            conjugate_prior("prior", prior, NormalInverseWishart, _JEFFREYS), prior=prior
        )

    @classmethod
    @checking(mean=VECTOR, strength=POSITIVE, covariance=COVARIANCE)
    def from_mean(cls, mean: Any, strength: Any, *, covariance: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : array_like or mapping
            The expected vector.
        strength : float or array_like
            How many observations this belief is worth.
        covariance : array_like or frame
            The expected covariance.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        scale = covariance * strength[..., None, None]
        return cls(NormalInverseWishart(mean, strength, strength + mean.shape[-1] - 1, scale))

    def _summarise(self, rows: Observations) -> VectorMoments:
        length, width = self._prior.mean.shape[-1], rows.values.shape[-1]
        if length != width and self.has_proper_prior:
            raise DataError(f"The prior is for {length} dimensions, but the data have {width}.")
        return VectorMoments.of_vectors(rows)

    def _posterior_given(self, summary: VectorMoments) -> NormalInverseWishart:
        n, prior = summary.observations, self._prior
        offset = summary.mean - prior.mean
        worth = ratio(prior.count * n, prior.count + n)[..., None, None]
        surprise = worth * offset[..., :, None] * offset[..., None, :]
        mean = weighted_mean(prior.mean, prior.count[..., None], summary.mean, n[..., None])
        scale = prior.scale + summary.root.mT @ summary.root + surprise
        return NormalInverseWishart.unchecked(mean, prior.count + n, prior.df + n, scale)

    def _predictive(self, **covariates: Numbers) -> MultivariateT:
        post = self._posterior
        inflation = (1 + 1 / post.count) / post.t_df
        return MultivariateT.unchecked(
            post.mean, post.scale * inflation[..., None, None], post.t_df
        )

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> MultivariateNormal:
        return MultivariateNormal.unchecked(parameters["mean"], parameters["covariance"])

    def _marginals(self) -> dict[str, Univariate]:
        means = self._posterior.of_mean
        labels = self.labels or range(means.loc.shape[-1])
        return {f"mean({label})": means._marginal(i) for i, label in enumerate(labels)}

    def _estimate(self, summary: VectorMoments) -> Parameters:
        covariance = summary.root.mT @ summary.root / summary.observations[..., None, None]
        return {"mean": summary.mean, "covariance": covariance}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        return dict(zip(("mean", "covariance"), self._posterior.rvs(size, rng), strict=True))

    def _log_evidence(self, summary: VectorMoments) -> Numbers:
        constant = summary.observations * summary.mean.shape[-1] / 2 * math.log(math.pi)
        return self._posterior.log_normaliser() - self._prior.log_normaliser() - constant
