"""Normal and log-normal measurements, with the mean, the variance or both unknown."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from posteriori.distributions.distribution import Distribution
from posteriori.distributions.gammas import InverseGamma
from posteriori.distributions.labels import Axes, checking, is_prior
from posteriori.distributions.multivariate import NormalInverseGamma, draw_variance
from posteriori.distributions.normal import LogNormal, LogStudentT, Normal, StudentT
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.quadrature import (
    log_gamma_mean,
    log_normal_mean,
    rough_log_gamma_mean,
)
from posteriori.distributions.rules import FINITE, POSITIVE, Numbers, Shape, as_floats
from posteriori.distributions.special import HUGE, LOG_2PI, TINY, deviance, log_peak
from posteriori.distributions.univariate import Continuous, Univariate
from posteriori.errors import ModelError
from posteriori.forecasting.covariates import CENSORED, Covariate
from posteriori.forecasting.learner import conjugate_prior
from posteriori.forecasting.model import ConjugateModel, Parameters
from posteriori.forecasting.observations import Observations, column
from posteriori.forecasting.populations import Means
from posteriori.forecasting.record import Checksum, Record
from posteriori.forecasting.shape_families import CensoredLogNormalModel
from posteriori.forecasting.shape_model import Tally
from posteriori.forecasting.statistics import Moments, ratio

_REFERENCE = NormalInverseGamma.unchecked(0.0, 0.0, -0.5, 0.0)  # density 1 / variance
_REFERENCE_VARIANCE = InverseGamma.unchecked(0.0, 0.0)
_FLAT_MEAN = Normal.unchecked(0.0, math.inf)


class NormalModel(ConjugateModel[Any, Continuous]):
    """Normal measurements. What is not given is learnt, from the reference prior.

    Parameters
    ----------
    mean : float, Normal or Pooled, optional
        Known, or else its prior when the variance is known. `Pooled` groups share an unknown one.
    variance : float or InverseGamma, optional
        Known, or else its prior when the mean is known.
    prior : NormalInverseGamma, optional
        The joint prior, to learn both.

    Raises
    ------
    ModelError
        If both are known, or the priors are not conjugate.
    """

    summary_type, _population_type = Moments, Means
    needs = "two different values (one will do if the mean or the variance is known)"
    _normal: type[Normal | LogNormal] = Normal
    _student: type[StudentT | LogStudentT] = StudentT

    @checking(mean=FINITE, variance=POSITIVE)
    def __init__(
        self, mean: Any = None, variance: Any = None, *, prior: NormalInverseGamma | None = None
    ) -> None:
        self._mean = self._variance = None
        start: Distribution
        if isinstance(variance, Pooled):
            raise ModelError("Only the mean is pooled. Give mean=Pooled(), to share one variance.")
        if variance is None and (mean is None or (isinstance(mean, Pooled) and prior is None)):
            start = conjugate_prior("prior", prior, NormalInverseGamma, _REFERENCE)
        elif prior is not None:
            raise ModelError("prior covers both the mean and the variance. Leave those two out.")
        elif _is_known(mean):
            self._mean = mean
            if _is_known(variance):
                raise ModelError(
                    "With both mean and variance known, nothing is learnt. Use Normal."
                )
            start = conjugate_prior("variance", variance, InverseGamma, _REFERENCE_VARIANCE)
        elif _is_known(variance):
            self._variance = variance
            start = conjugate_prior("mean", mean, Normal, _FLAT_MEAN)
        else:
            raise ModelError(
                "Separate priors on the mean and the variance are not conjugate. Give one of them "
                "as a number, or prior=NormalInverseGamma(...) for both, or use CustomModel."
            )
        super().__init__(start, mean=mean, variance=variance, prior=prior)

    @classmethod
    @checking(mean=FINITE, strength=POSITIVE, sd=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any, *, sd: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean, sd : float or array_like
            The expected mean and standard deviation (of the logs, for a log-normal).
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
        return cls(prior=NormalInverseGamma(mean, strength, strength / 2, strength / 2 * sd**2))

    def _summarise(self, rows: Observations) -> Moments:
        rows.check("a measurement", rows.values, FINITE)
        return Moments.of_values(rows.values, rows.pool)

    @property
    def checksum(self) -> Checksum:
        """The summary holds these sums already, so an update need not take them."""
        n, mean, scatter = self._summary or (0.0, 0.0, 0.0)
        return Checksum(n * mean, scatter + n * mean**2)

    def _record_of(self, rows: Observations, given: Mapping[str, Any]) -> Record:
        return self._record

    def _posterior_given(self, summary: Moments) -> Distribution:
        n, prior = summary.observations, self._prior
        if self._variance is not None:
            worth = self._variance / prior.scale**2
            mean = weighted_mean(prior.loc, worth, summary.mean, n)
            return Normal.unchecked(mean, np.sqrt(self._variance / (worth + n)))
        shape, scale = prior.shape + n / 2, prior.scale + self._squares(summary) / 2
        if self._mean is not None:
            return InverseGamma.unchecked(shape, scale)
        mean = weighted_mean(prior.mean, prior.count, summary.mean, n)
        return NormalInverseGamma.unchecked(mean, prior.count + n, shape, scale)

    def _squares(self, summary: Moments) -> Numbers:
        """The sum of squares that the data add to the variance's prior."""
        if self._mean is not None:
            return _squares_about(summary, self._mean)
        n, prior = summary.observations, self._prior
        worth = ratio(prior.count * n, prior.count + n)
        return summary.scatter + worth * (summary.mean - prior.mean) ** 2

    def _predictive(self, **covariates: Numbers) -> Continuous:
        post = self._posterior
        if self._variance is not None:
            return self._normal.unchecked(post.loc, np.sqrt(self._variance + post.scale**2))
        if self._mean is not None:
            mean, inflation = self._mean, 1.0
        else:
            mean, inflation = post.mean, 1 + 1 / post.count
        scale = np.sqrt(post.scale / post.shape * inflation)
        return self._student.unchecked(2 * post.shape, mean, scale)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Continuous:
        variance = parameters.get("variance", self._variance)
        return self._normal.unchecked(parameters.get("mean", self._mean), np.sqrt(variance))

    def _marginals(self) -> dict[str, Univariate]:
        post = self._posterior
        if self._mean is None and self._variance is None:
            return {"mean": post.of_mean, "variance": post.of_variance}
        return {"mean" if self._mean is None else "variance": post}

    def _estimate(self, summary: Moments) -> Parameters:
        if self._variance is not None:
            return {"mean": summary.mean}
        mean = summary.mean if self._mean is None else self._mean
        return {"mean": mean, "variance": _squares_about(summary, mean) / summary.observations}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        post = self._posterior
        if self._variance is not None:
            return {"mean": post.rvs(size, rng)}
        if self._mean is not None:
            return {"variance": draw_variance(post.shape, post.scale, size, rng)}
        return dict(zip(("mean", "variance"), post.rvs(size, rng), strict=True))

    def _log_evidence(self, summary: Moments) -> Numbers:
        n, prior = summary.observations, self._prior
        if self._variance is not None:
            spread = self._variance + n * prior.scale**2
            misfit = summary.scatter / self._variance + n * (summary.mean - prior.loc) ** 2 / spread
            constant = n * (LOG_2PI + np.log(self._variance)) + np.log(spread / self._variance)
            return -(constant + misfit) / 2
        of_mean = 0.0 if self._mean is not None else np.log1p(n / prior.count) / 2
        return log_variance_evidence(n, self._squares(summary), prior.shape, prior.scale) - of_mean

    def _log_average(self, log_f: Callable[[Parameters], Numbers], limit: Numbers) -> Numbers:
        post = self._posterior
        if self._variance is not None:
            return log_normal_mean(
                lambda z: log_f({"mean": post.loc + post.scale * z}), limit.shape
            )

        def given_variance(gamma: Numbers) -> Numbers:
            variance = np.clip(post.scale / gamma, TINY, HUGE)
            if self._mean is not None:
                return log_f({"variance": variance})
            error = np.sqrt(variance) / np.sqrt(post.count)
            return log_normal_mean(
                lambda z: log_f({"mean": post.mean + error * z, "variance": variance}), error.shape
            )

        # A population has hundreds of nodes, and no far tails.
        log_mean = rough_log_gamma_mean if self._population else log_gamma_mean
        return log_mean(post.shape, given_variance, limit.shape)


class LogNormalModel(NormalModel):
    """Positive values whose logs follow a `NormalModel`. Every parameter is about the logs.

    `update` takes `censored` if both are unknown, and then gives a `ShapeModel`.

    Parameters
    ----------
    mean : float, Normal or Pooled, optional
        Known, or else its prior when the variance is known. `Pooled` groups share an unknown one.
    variance : float or InverseGamma, optional
        Known, or else its prior when the mean is known.
    prior : NormalInverseGamma, optional
        The joint prior, to learn both.

    Raises
    ------
    ModelError
        If both are known, or the priors are not conjugate.
    """

    _normal, _student = LogNormal, LogStudentT
    checksum, _record_of = ConjugateModel.checksum, ConjugateModel._record_of  # sums of x itself
    past_covariates = (CENSORED,)

    def _past_covariates(self) -> tuple[Covariate, ...]:
        return ()  # censored values go to another model

    def _updated(
        self,
        values: Numbers,
        ndim: int,
        axes: Axes,
        weights: Any,
        groups: Any,
        covariates: Mapping[str, Any],
    ) -> Any:
        given = dict(covariates)
        if np.any(as_floats("censored", column("censored", given.pop("censored", False), axes))):
            return self._censorable()._updated(values, ndim, axes, weights, groups, covariates)
        return super()._updated(values, ndim, axes, weights, groups, given)

    def _censorable(self) -> CensoredLogNormalModel:
        if self._arguments.keys() - {"prior"} or self._pooled or self._prior.batch_shape:
            raise ModelError(
                f"{self} cannot take censored values. Leave its mean and variance unknown, with "
                "one prior for all groups."
            )
        model = CensoredLogNormalModel(self._arguments.get("prior")).broadcast_to(self._shape)
        if self._summary:  # two values with the same moments stand for the earlier ones
            n, mean, scatter = (np.asarray(each)[..., None] for each in self._summary)
            pair = np.exp(mean + np.sqrt(ratio(scatter, n)) * [-1, 1])
            table = np.stack(np.broadcast_arrays(n / 2, 0, pair), axis=-1)
            model = model.including(Tally(self._summary.observations, table))
        return model._with(_axes=self._axes, _gaps=self._gaps)

    def _marginals(self) -> dict[str, Univariate]:
        of_logs = {f"{name} of logs": each for name, each in super()._marginals().items()}
        if (mean := of_logs.get("mean of logs")) is None:
            return of_logs
        family = LogNormal if isinstance(mean, Normal) else LogStudentT
        return {"median": family.unchecked(*mean.parameters.values()), **of_logs}

    def _summarise(self, rows: Observations) -> Moments:
        rows.check("a measurement", rows.values, POSITIVE)
        return Moments.of_values(np.log(rows.values), rows.pool)

    def _log_evidence(self, summary: Moments) -> Numbers:
        return super()._log_evidence(summary) - summary.observations * summary.mean


def weighted_mean(one: Numbers, weight: Numbers, other: Numbers, other_weight: Numbers) -> Numbers:
    """The weighted mean of two, exactly either one when the other has no weight."""
    total = weight + other_weight
    return one * ratio(weight, total) + other * ratio(other_weight, total)


def log_variance_evidence(n: Numbers, squares: Numbers, shape: Numbers, scale: Numbers) -> Numbers:
    """The log evidence of n normal residuals whose variance follows InverseGamma(shape, scale)."""
    shape_after = shape + n / 2
    precision = shape_after / (scale + squares / 2)
    fit = n / 2 * (np.log(precision) - LOG_2PI) - precision * squares / 2
    return fit + log_peak(shape) - log_peak(shape_after) - deviance(shape, precision * scale)


def _is_known(value: Any) -> bool:
    return value is not None and not is_prior(value)


def _squares_about(summary: Moments, mean: Numbers) -> Numbers:
    return summary.scatter + summary.observations * (summary.mean - mean) ** 2
