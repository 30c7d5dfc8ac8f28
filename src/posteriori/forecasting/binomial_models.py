"""Models of an unknown chance of success, with a beta prior."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from posteriori.distributions.beta_counts import BetaBinomial, BetaNegativeBinomial
from posteriori.distributions.counts import Binomial, NegativeBinomial
from posteriori.distributions.dirichlet import log_best_multinomial
from posteriori.distributions.gammas import Beta
from posteriori.distributions.labels import checking
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.quadrature import log_beta_mean
from posteriori.distributions.rules import COUNT, FLAG, POSITIVE, Numbers, Shape
from posteriori.distributions.special import TINY
from posteriori.distributions.univariate import Discrete, Univariate
from posteriori.forecasting.covariates import TRIALS, Covariate
from posteriori.forecasting.learner import conjugate_prior
from posteriori.forecasting.model import ConjugateModel, Parameters
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.populations import Chances
from posteriori.forecasting.shape_families import NegativeBinomialShapeModel, OptionalShape
from posteriori.forecasting.shape_model import ShapeModel
from posteriori.forecasting.statistics import Outcomes

_UNIFORM = Beta(1, 1)
_NEARLY_ONE = 1 - 2.0**-53


class _BetaPriorModel(ConjugateModel[Beta, Discrete]):
    """Each observation adds successes to the beta's `a`, and failures to its `b`."""

    summary_type, _population_type = Outcomes, Chances
    discrete = True
    needs = "at least one trial"

    def _posterior_given(self, summary: Outcomes) -> Beta:
        successes, failures = np.moveaxis(summary.counts, -1, 0)
        return Beta.unchecked(self._prior.a + successes, self._prior.b + failures)

    def _marginals(self) -> dict[str, Univariate]:
        return {"p": self._posterior}

    def _estimate(self, summary: Outcomes) -> Parameters:
        return {"p": summary.counts[..., 0] / summary.counts.sum(axis=-1)}

    def _draw(self, size: Shape, rng: np.random.Generator) -> Parameters:
        return _uncertain(self._posterior.rvs(size, rng))

    def _log_evidence(self, summary: Outcomes) -> Numbers:
        return summary.log_evidence(_pairs(self._prior.a, self._prior.b))

    def _log_average(self, log_f: Callable[[Parameters], Numbers], limit: Numbers) -> Numbers:
        post = self._posterior
        return log_beta_mean(post.a, post.b, lambda p, _: log_f(_uncertain(p)), limit.shape)


def _pairs(successes: Numbers, failures: Numbers) -> Numbers:
    return np.stack(np.broadcast_arrays(successes, failures), axis=-1)


def _uncertain(p: Numbers) -> Parameters:
    """A chance that rounding has not turned into a certainty."""
    return {"p": np.clip(p, TINY, _NEARLY_ONE)}


class BinomialModel(_BetaPriorModel):
    """Successes in a known number of trials, which `update` and `predictive` take as `trials`.

    Parameters
    ----------
    p : Beta or Pooled, optional
        The prior of the chance of success. By default uniform.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    covariates: ClassVar[tuple[Covariate, ...]] = (TRIALS,)

    def __init__(self, p: Beta | Pooled | None = None) -> None:
        super().__init__(conjugate_prior("p", p, Beta, _UNIFORM), p=p)

    @classmethod
    def from_mean(cls, mean: Any, strength: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected share of successes.
        strength : float or array_like
            How many trials this belief is worth.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(Beta.from_mean(mean, strength))

    def _summarise(self, rows: Observations) -> Outcomes:
        successes, trials = rows.values, rows.covariates.get("trials", 1.0)
        rows.check_successes(trials)
        counts = _pairs(successes, trials - successes)
        return Outcomes(np.ones(len(rows)), counts, log_best_multinomial(counts)).pooled(rows.pool)

    def _predictive(self, **covariates: Numbers) -> Discrete:
        post = self._posterior
        return BetaBinomial.unchecked(covariates.get("trials", 1.0), post.a, post.b)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Discrete:
        return Binomial.unchecked(covariates.get("trials", 1.0), parameters["p"])


class BernoulliModel(BinomialModel):
    """Single trials: 1 or True for a success, else 0 or False.

    Parameters
    ----------
    p : Beta or Pooled, optional
        The prior of the chance of success. By default uniform.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    covariates = ()

    def _summarise(self, rows: Observations) -> Outcomes:
        rows.check("an outcome", rows.values, FLAG)
        return Outcomes.of_sequence(rows.pool.tally((rows.values == 0).astype(np.intp), 2))


class NegativeBinomialModel(OptionalShape, _BetaPriorModel):
    """The failures (0, 1, …) before some number of successes.

    Parameters
    ----------
    successes : float or array_like, optional
        Positive. With no arguments it is learnt too, by a `ShapeModel` of counts in bursts.
    p : Beta or Pooled, optional
        The prior of the chance of success. By default uniform.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    _shape_model: ClassVar[type[ShapeModel] | None] = NegativeBinomialShapeModel

    @checking(successes=POSITIVE)
    def __init__(self, successes: Any = None, p: Beta | Pooled | None = None) -> None:
        self._successes = self._known("successes", successes)
        super().__init__(conjugate_prior("p", p, Beta, _UNIFORM), successes=successes, p=p)

    @classmethod
    @checking(mean=POSITIVE, strength=POSITIVE, successes=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any, *, successes: Any) -> Self:
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected failures.
        strength : float or array_like
            How many observations this belief is worth.
        successes : float or array_like
            Positive.

        Returns
        -------
        model

        Raises
        ------
        ModelError
            If a parameter is out of range, or their shapes or labels differ.
        """
        return cls(successes, Beta(strength * successes, strength * mean))

    def _summarise(self, rows: Observations) -> Outcomes:
        rows.check("a count of failures", rows.values, COUNT)
        successes = rows.known(self._successes)
        counts = _pairs(successes, rows.values)
        log_fit = log_best_multinomial(counts) - np.log1p(rows.values / successes)
        return Outcomes(np.ones(len(rows)), counts, log_fit).pooled(rows.pool)

    def _predictive(self, **covariates: Numbers) -> Discrete:
        return BetaNegativeBinomial.unchecked(self._successes, self._posterior.a, self._posterior.b)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Discrete:
        return NegativeBinomial.unchecked(self._successes, (1 - parameters["p"]) / parameters["p"])


class GeometricModel(NegativeBinomialModel):
    """The failures (0, 1, …) before the first success.

    Parameters
    ----------
    p : Beta or Pooled, optional
        The prior of the chance of success. By default uniform.

    Raises
    ------
    ModelError
        If the prior is of another family.
    """

    _shape_model = None

    def __init__(self, p: Beta | Pooled | None = None) -> None:
        self._successes = np.float64(1)
        _BetaPriorModel.__init__(self, conjugate_prior("p", p, Beta, _UNIFORM), p=p)

    @classmethod
    @checking(mean=POSITIVE, strength=POSITIVE)
    def from_mean(cls, mean: Any, strength: Any) -> Self:  # type: ignore[override]
        """The model with a prior near `mean`.

        Parameters
        ----------
        mean : float or array_like
            The expected failures.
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
        return cls(Beta(strength, strength * mean))
