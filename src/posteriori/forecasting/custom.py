"""Any likelihood with any prior, on one or two parameters, by adaptive quadrature."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import product
from typing import Any, Self

import numpy as np

from posteriori.distributions import cubature
from posteriori.distributions.cubature import Range
from posteriori.distributions.integrated import Density, IntegratedContinuous, IntegratedDiscrete
from posteriori.distributions.labels import Axes
from posteriori.distributions.rules import FINITE, Numbers, as_floats, checked, quietly
from posteriori.errors import DataError, ModelError
from posteriori.forecasting.covariates import require_covariates
from posteriori.forecasting.numerical import CELLS_AT_ONCE, NumericalPosterior, from_line
from posteriori.forecasting.observations import Grouping, Observations, column
from posteriori.forecasting.record import Checksum
from posteriori.forecasting.summaries import Summarised


class CustomModel:
    """Any likelihood with any prior, on one or two parameters.

    Parameters
    ----------
    log_likelihood : callable
        `log_likelihood(x, *parameters, **covariates)` is the log density or mass of one
        observation. It gets NumPy arrays that broadcast.
    prior : distribution, or a pair of independent ones
        Continuous: ours or SciPy's.
    support : (low, high), optional
        The bounds of x.
    discrete : bool
        Whether x is a count.

    Raises
    ------
    ModelError
        If the prior or the support is not of that form.
    """

    value_ndim = 0

    def __init__(
        self,
        log_likelihood: Callable[..., Any],
        prior: Any,
        *,
        support: tuple[float, float] | None = None,
        discrete: bool = False,
    ) -> None:
        priors = tuple(prior) if isinstance(prior, Sequence) else (prior,)
        usable = all(hasattr(each, "logpdf") and hasattr(each, "ppf") for each in priors)
        if not (usable and len(priors) in (1, 2)) or any(np.ndim(p.ppf(0.5)) for p in priors):
            raise ModelError(
                f"The prior must be one continuous distribution or a pair, not {prior!r}. "
                "For more parameters, sample elsewhere and use from_draws."
            )
        self._support = Range(*(support or (0 if discrete else -math.inf, math.inf)))
        if not self._support.low < self._support.high or (discrete and self._support.low % 1 != 0):
            raise ModelError(f"support must be (low, high), whole if discrete, but is {support}.")
        self._log_likelihood, self._priors, self.discrete = log_likelihood, priors, discrete
        self._ranges = [Range(*map(float, each.support())) for each in priors]
        self._data: tuple[dict[str, Numbers], ...] = ()

    @property
    def count(self) -> int:
        """How many observations were used."""
        return sum(len(piece["x"]) for piece in self._data)

    @property
    @quietly
    def checksum(self) -> Checksum:
        """Sums by which `compare` tells different data apart."""
        values = (np.where(p.get("censored", 0), -p["x"], p["x"]) for p in self._data)
        return Checksum.of(np.concatenate([[], *values]), Grouping(), self.discrete)

    @property
    def required_covariates(self) -> set[str]:
        """The covariates that the data came with, and that must be given from now on."""
        return {name for piece in self._data for name in piece} - {"x"}

    def update(self, values: Any, **covariates: Any) -> Self:
        """The model after these observations too. It keeps them, having no smaller summary.

        Parameters
        ----------
        values : array_like
            One group. Missing ones are left out.
        **covariates : array_like
            For `log_likelihood`: one number for all, or one for each value.

        Returns
        -------
        CustomModel

        Raises
        ------
        DataError
            For a value outside the support, or a covariate that is missing or does not match.
        """
        require_covariates(self, self.required_covariates, covariates)
        axes: Axes = {}
        values = as_floats("Each observation", column("The data", values, axes))
        covariates = {name: column(name, value, axes) for name, value in covariates.items()}
        if values.ndim > 1 or any(np.ndim(covariate) > 1 for covariate in covariates.values()):
            raise DataError("CustomModel takes one group: a flat list of observations.")
        rows = Observations(
            values, 0, {f"covariate {name}": d for name, d in covariates.items()}, ()
        )
        x, (low, high) = rows.values, self._support
        rows.check("an observation", x, FINITE)
        rows.require((x >= low) & (x <= high), f"{{}} lies outside the support {low, high}.", x)
        if self.discrete:
            rows.require(x == np.floor(x), "a count must be a whole number, but is {}.", x)
        piece = {name: rows.covariates[f"covariate {name}"].copy() for name in covariates}
        for name, covariate in piece.items():
            rows.check(name, covariate, FINITE)
        return self._with_data((*self._data, piece | {"x": x.copy()}))

    def merge(self, other: Self) -> Self:
        """The model that has seen the data of both.

        Parameters
        ----------
        other : CustomModel

        Returns
        -------
        CustomModel

        Raises
        ------
        ModelError
            If the likelihoods or the priors differ.
        """
        if self._definition() != (isinstance(other, CustomModel) and other._definition()):
            raise ModelError("Models must share their likelihood and prior to merge.")
        return self._with_data(self._data + other._data)

    def _definition(self) -> tuple[Any, ...]:
        return self._log_likelihood, self._priors, self._support, self.discrete

    def _with_data(self, data: tuple[dict[str, Numbers], ...]) -> Self:
        model = type(self)(*self._definition()[:2], support=self._support, discrete=self.discrete)
        model._data = data
        return model

    @cached_property
    def posterior(self) -> NumericalPosterior:
        """The posterior. A `ModelError` if it cannot be integrated to a relative 1e-3."""
        return NumericalPosterior(self._log_joint, self._ranges, self._starts())

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood. `posterior.error` estimates its absolute error."""
        return self.posterior.log_mass if self.count else 0.0

    def predictive(self, **covariates: Any) -> IntegratedContinuous | IntegratedDiscrete:
        """The distribution of the next observation: the likelihood averaged over the posterior.

        Parameters
        ----------
        **covariates : float
            A number for each that the data came with.

        Returns
        -------
        IntegratedContinuous or IntegratedDiscrete

        Raises
        ------
        DataError
            If a covariate is bad or missing.
        """
        return self._distribution(partial(self.posterior.log_average, self._at(covariates)))

    @quietly
    def plug_in(self, **covariates: Any) -> IntegratedContinuous | IntegratedDiscrete:
        """The likelihood at its maximum within the prior's support.

        Parameters
        ----------
        **covariates : float
            A number for each that the data came with.

        Returns
        -------
        IntegratedContinuous or IntegratedDiscrete

        Raises
        ------
        DataError
            Without data, or if a covariate is bad or missing.
        """
        if not self.count:
            raise DataError("A maximum-likelihood estimate needs at least one observation.")

        def fit(t: Numbers) -> Numbers:
            return self._log_fit(from_line(self._ranges, t)[0])

        starts = self._starts()
        best = from_line(self._ranges, cubature.peaks(fit, starts)[0])[0]
        return self._distribution(partial(_at_point, self._at(covariates), best))

    explain = Summarised.explain

    def _at(self, covariates: Mapping[str, Any]) -> Callable[[Numbers, Numbers], Numbers]:
        require_covariates(self, self.required_covariates, covariates)
        given = {
            name: checked(name, value, FINITE, DataError) for name, value in covariates.items()
        }
        if any(value.ndim for value in given.values()):
            raise DataError(
                "CustomModel predicts one case at a time. Give each covariate one number."
            )
        return partial(self._each, given)

    def _each(self, covariates: Mapping[str, Numbers], theta: Numbers, x: Numbers) -> Numbers:
        """The log likelihood of each x, on a new last axis, at each point."""
        shape = (*theta.shape[:-1], len(x))
        try:
            logs = self._log_likelihood(x, *np.moveaxis(theta[..., None], -2, 0), **covariates)
        except (TypeError, ValueError) as error:
            raise ModelError(
                "log_likelihood must take x and each parameter as NumPy arrays, as np.log and "
                f"np.where do, but it failed: {error}"
            ) from error
        if np.shape(logs)[-1:] not in ((len(x),), (1,)) or np.ndim(logs) != len(shape):
            raise ModelError(
                f"log_likelihood must give a value for each x and parameter, of shape {shape}, "
                f"but gave {np.shape(logs)}. Write it for one observation, and do not sum."
            )
        return np.broadcast_to(logs, shape)

    def _distribution(self, density: Density) -> IntegratedContinuous | IntegratedDiscrete:
        if self.discrete:
            return IntegratedDiscrete(density, self._support)
        seen = np.concatenate([[], *(piece["x"][:100] for piece in self._data)])
        near = from_line(self._ranges, self.posterior.centre)[0]
        return IntegratedContinuous(density, self._support, np.append(seen, near))

    @quietly
    def _starts(self) -> Numbers:
        """A grid over the prior's quantiles, far into its tails."""
        odds = np.sinh(np.linspace(-3.8, 3.8, 401 if len(self._priors) == 1 else 41))
        sides = [
            np.clip(limits.to_line(prior.ppf(1 / (1 + np.exp(-odds)))), -1e150, 1e150)
            for prior, limits in zip(self._priors, self._ranges, strict=True)
        ]
        return np.array(list(product(*sides))).reshape(*map(len, sides), len(sides))

    def _log_fit(self, theta: Numbers) -> Numbers:
        total = np.zeros(theta.shape[:-1])
        step = 1 + CELLS_AT_ONCE // total.size
        for piece in self._data:
            for start in range(0, len(piece["x"]), step):
                part = {name: column[start : start + step] for name, column in piece.items()}
                x = part.pop("x")
                total += self._each(part, theta, x).sum(axis=-1)
        return total

    def _log_joint(self, theta: Numbers) -> Numbers:
        priors = (prior.logpdf(theta[..., i]) for i, prior in enumerate(self._priors))
        return sum(priors) + self._log_fit(theta)


def _at_point(
    log_f: Callable[[Numbers, Numbers], Numbers], theta: Numbers, x: Numbers, floor: Numbers
) -> tuple[Numbers, Numbers]:
    return np.fmax(log_f(theta[None], x)[0], -math.inf), np.zeros(len(x))
