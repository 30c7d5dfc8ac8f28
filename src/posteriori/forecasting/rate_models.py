"""Models of an unknown rate with a gamma prior: counts, lifetimes and Pareto tails."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from posteriori.distributions.counts import NegativeBinomial, Poisson
from posteriori.distributions.gammas import BetaPrime, Gamma, InverseGamma
from posteriori.distributions.labels import checking
from posteriori.distributions.lifetimes import Burr, LogLomax, Lomax, Pareto, Weibull
from posteriori.distributions.normal import log_ratio
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.quadrature import log_gamma_mean
from posteriori.distributions.rules import NON_NEGATIVE, POSITIVE, Numbers, Shape
from posteriori.distributions.special import (
    HUGE,
    TINY,
    draw_log_gamma,
    log_count_peak,
    log_gamma_kernel,
    log_peak,
)
from posteriori.distributions.univariate import Continuous, Discrete, Univariate
from posteriori.errors import ModelError
from posteriori.forecasting.covariates import CENSORED, EXPOSURE
from posteriori.forecasting.learner import conjugate_prior
from posteriori.forecasting.model import ConjugateModel, Parameters, Predictive
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.populations import Rates
from posteriori.forecasting.shape_families import GammaShapeModel, OptionalShape, WeibullShapeModel
from posteriori.forecasting.statistics import Events

_SCALE_FREE = Gamma.unchecked(0.0, 0.0)  # density 1 / rate
_JEFFREYS_POISSON = Gamma.unchecked(0.5, 0.0)


class _GammaPriorModel(ConjugateModel[Gamma, Predictive]):
    """Each observation adds events to the gamma's shape, and exposure to its rate."""

    summary_type, _population_type = Events, Rates
    _parameter: ClassVar[str] = "rate"

    def _posterior_given(self, summary: Events) -> Gamma:
        prior = self._prior
        return Gamma.unchecked(prior.shape + summary.events, prior.rate + summary.exposure)

    def _marginals(self) -> dict[str, Univariate]:
        return {self._parameter: self._posterior}

    def _estimate(self, summary: Events) -> Parameters:
        return {self._parameter: summary.events / summary.exposure}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        logs = draw_log_gamma(self._posterior.shape, size, rng) - np.log(self._posterior.rate)
        return {self._parameter: np.clip(np.exp(logs), TINY, HUGE)}

    def _log_evidence(self, summary: Events) -> Numbers:
        """Likelihood times prior over posterior, at the posterior mean."""
        prior, post = self._prior, self._posterior
        rate = post.shape / post.rate
        shrinkage = log_gamma_kernel(prior.shape, prior.rate * rate) - log_peak(post.shape)
        return summary.log_likelihood(rate) + shrinkage

    def _log_average(self, log_f: Callable[[Parameters], Numbers], limit: Numbers) -> Numbers:
        post = self._posterior
        return log_gamma_mean(
            post.shape, lambda gamma: log_f({self._parameter: gamma / post.rate}), limit.shape
        )


def _waiting_times(
    rows: Observations, exposure: Numbers, log_slope: Numbers, censored: Numbers
) -> Events:
    """Values whose `exposure` is exponential. `log_slope` is its log derivative by the value."""
    log_fit = np.where(censored, 0.0, log_slope - np.where(exposure > 0, np.log(exposure) + 1, 0))
    ones = np.ones(len(rows))
    return Events(ones, ones - censored, exposure, log_fit).pooled(rows.pool)


class PoissonModel(_GammaPriorModel[Discrete]):
    """Counts of events, each over an exposure, which `update` and `predictive` take.

    Parameters
    ----------
    rate : Gamma or Pooled, optional
        The prior of the events in a unit of exposure. By default Jeffreys', 1/√rate.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    covariates = (EXPOSURE,)
    discrete = True
    needs = "a count with some exposure"

    def __init__(self, rate: Gamma | Pooled | None = None) -> None:
        super().__init__(conjugate_prior("rate", rate, Gamma, _JEFFREYS_POISSON), rate=rate)

    @classmethod
    def from_mean(cls, mean: Any, strength: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected events in a unit of exposure.
        strength : float or array_like
            The exposure that this belief is worth.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(Gamma.from_mean(mean, strength))

    def _summarise(self, rows: Observations) -> Events:
        counts, exposure = rows.values, rows.covariates["exposure"]
        rows.check_events()
        return Events(np.ones(len(rows)), counts, exposure, log_count_peak(counts)).pooled(
            rows.pool
        )

    def _predictive(self, **covariates: Numbers) -> Discrete:
        post = self._posterior
        return NegativeBinomial.unchecked(post.shape, covariates["exposure"] / post.rate)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Discrete:
        return Poisson.unchecked(parameters["rate"] * covariates["exposure"])


class ExponentialModel(_GammaPriorModel[Continuous]):
    """Lifetimes with a constant hazard. `update` takes `censored`, true where one had not ended.

    Parameters
    ----------
    rate : Gamma or Pooled, optional
        Its prior. By default the density is 1/rate.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    past_covariates = (CENSORED,)
    needs = "a lifetime that is not censored, and a total time above 0"

    def __init__(self, rate: Gamma | Pooled | None = None) -> None:
        super().__init__(conjugate_prior("rate", rate, Gamma, _SCALE_FREE), rate=rate)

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
        return cls(Gamma(strength, strength * mean))

    def _summarise(self, rows: Observations) -> Events:
        rows.check("a lifetime", rows.values, NON_NEGATIVE)
        return _waiting_times(rows, rows.values, 0.0, rows.covariates["censored"])

    def _marginals(self) -> dict[str, Univariate]:
        post = self._posterior
        return {"mean": InverseGamma.unchecked(post.shape, post.rate), "rate": post}

    def _predictive(self, **covariates: Numbers) -> Continuous:
        return Lomax.unchecked(self._posterior.shape, self._posterior.rate)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Continuous:
        return Weibull.unchecked(1.0, 1 / parameters["rate"])


class GammaModel(OptionalShape, _GammaPriorModel[Continuous]):
    """Gamma values of unknown rate.

    Parameters
    ----------
    shape : float or array_like, optional
        Positive. With no arguments it is learnt too, by a `ShapeModel`.
    rate : Gamma or Pooled, optional
        Its prior. By default the density is 1/rate.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    _shape_model = GammaShapeModel

    @checking(shape=POSITIVE)
    def __init__(self, shape: Any = None, rate: Gamma | Pooled | None = None) -> None:
        self._known_shape = self._known("shape", shape)
        super().__init__(conjugate_prior("rate", rate, Gamma, _SCALE_FREE), shape=shape, rate=rate)

    @classmethod
    @checking(mean=POSITIVE, strength=POSITIVE, shape=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any, *, shape: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected value.
        strength : float or array_like
            How many observations this belief is worth.
        shape : float or array_like
            Positive.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(shape, Gamma(strength * shape, strength * mean))

    def _summarise(self, rows: Observations) -> Events:
        rows.check("a value", rows.values, POSITIVE)
        shape, ones = rows.known(self._known_shape), np.ones(len(rows))
        log_fit = log_peak(shape) - np.log(rows.values)
        return Events(ones, shape * ones, rows.values, log_fit).pooled(rows.pool)

    def _marginals(self) -> dict[str, Univariate]:
        post = self._posterior
        mean = InverseGamma.unchecked(post.shape, self._known_shape * post.rate)
        return {"mean": mean, "rate": post}

    def _predictive(self, **covariates: Numbers) -> Continuous:
        return BetaPrime.unchecked(self._known_shape, self._posterior.shape, self._posterior.rate)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Continuous:
        return Gamma.unchecked(self._known_shape, parameters["rate"])


class WeibullModel(OptionalShape, _GammaPriorModel[Continuous]):
    """Lifetimes with P(X > x) = exp(−rate × x^shape), and perhaps `censored`.

    Parameters
    ----------
    shape : float or array_like, optional
        Positive. With no arguments it is learnt too, by a `ShapeModel`.
    rate : Gamma or Pooled, optional
        Its prior. By default the density is 1/rate.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    past_covariates = ExponentialModel.past_covariates
    needs = "a lifetime that is not censored"
    _shape_model = WeibullShapeModel

    @checking(shape=POSITIVE)
    def __init__(self, shape: Any = None, rate: Gamma | Pooled | None = None) -> None:
        self._known_shape = self._known("shape", shape)
        super().__init__(conjugate_prior("rate", rate, Gamma, _SCALE_FREE), shape=shape, rate=rate)

    @classmethod
    @checking(mean=POSITIVE, strength=POSITIVE, shape=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any, *, shape: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected value.
        strength : float or array_like
            How many observations this belief is worth.
        shape : float or array_like
            Positive.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(
            shape, Gamma(strength, strength * (mean / special.gamma(1 + 1 / shape)) ** shape)
        )

    def _summarise(self, rows: Observations) -> Events:
        x, shape, censored = rows.values, rows.known(self._known_shape), rows.covariates["censored"]
        rows.check("a lifetime", x, NON_NEGATIVE)
        rows.require((x > 0) | (censored == 1), "a lifetime that ended must be above 0, not {}.", x)
        exposure = x**shape
        fault = "{} to the power {} is beyond a float's range. Give lifetimes in another unit."
        rows.require((x == 0) | ((exposure > TINY) & (exposure < HUGE)), fault, x, shape)
        return _waiting_times(rows, exposure, np.log(shape) + special.xlogy(shape - 1, x), censored)

    def _predictive(self, **covariates: Numbers) -> Continuous:
        post, power = self._posterior, self._known_shape
        return Burr.unchecked(post.shape, post.rate ** (1 / power), power)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Continuous:
        return Weibull.unchecked(self._known_shape, parameters["rate"] ** (-1 / self._known_shape))


class ParetoModel(_GammaPriorModel[Continuous]):
    """Sizes with P(X > x) = (minimum / x)^shape, from a known minimum up.

    Parameters
    ----------
    minimum : float or array_like
        Positive.
    shape : Gamma or Pooled, optional
        Its prior. By default the density is 1/shape.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    _parameter = "shape"
    needs = "a value above the minimum"

    @checking(minimum=POSITIVE)
    def __init__(self, minimum: Any, shape: Gamma | Pooled | None = None) -> None:
        self._minimum = minimum
        super().__init__(
            conjugate_prior("shape", shape, Gamma, _SCALE_FREE), minimum=minimum, shape=shape
        )

    @classmethod
    @checking(mean=POSITIVE, strength=POSITIVE, minimum=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any, *, minimum: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected value, above the minimum.
        strength : float or array_like
            How many observations this belief is worth.
        minimum : float or array_like
            Positive.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        if np.any(mean <= minimum):
            raise ModelError(f"The mean must be above the minimum, {minimum}, but is {mean}.")
        return cls(minimum, Gamma(strength, strength * (1 - minimum / mean)))

    def _summarise(self, rows: Observations) -> Events:
        x, minimum = rows.values, rows.known(self._minimum)
        rows.check("a value", x, POSITIVE)
        rows.require(
            x >= minimum, "a value must be at least the minimum {}, but is {}.", minimum, x
        )
        return _waiting_times(rows, log_ratio(x, minimum), -np.log(x), 0.0)

    def _predictive(self, **covariates: Numbers) -> Continuous:
        return LogLomax.unchecked(self._posterior.shape, self._posterior.rate, self._minimum)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Continuous:
        return Pareto.unchecked(parameters["shape"], self._minimum)
