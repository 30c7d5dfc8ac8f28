"""The families that are learnt on a lattice.

Those of measurements have a prior that is flat in the location and in the log of the spread, on
the scale of the values or of their logs. So no answer depends on the unit.
"""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy import special

from posteriori.distributions.beta_counts import BetaBinomial
from posteriori.distributions.counts import NegativeBinomial
from posteriori.distributions.gammas import Gamma
from posteriori.distributions.lattice import Axis, LogDensity, Nodes, lattice
from posteriori.distributions.lifetimes import Weibull
from posteriori.distributions.multivariate import NormalInverseGamma
from posteriori.distributions.normal import LogNormal, StudentT
from posteriori.distributions.rules import FINITE, POSITIVE, Numbers, checked
from posteriori.distributions.univariate import Univariate
from posteriori.errors import ModelError
from posteriori.forecasting.covariates import CENSORED, EXPOSURE, TRIALS
from posteriori.forecasting.model import Parameters
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.populations import log_rate_prior
from posteriori.forecasting.shape_model import LatticePosterior, ShapeModel

_FREEDOMS = (1.5, 2.5, 4.0, 7.0, 15.0)
_POINTS = 24  # along each axis at least, so that the parameters' intervals are smooth


def _posterior(nodes: Nodes, *parameters: Numbers) -> LatticePosterior:
    values = np.array(np.broadcast_arrays(*parameters))
    return LatticePosterior.unchecked(values, nodes.weights, nodes.log_total)


def _location_and_spread(weights: Numbers, y: Numbers, log_density: Any) -> Nodes:
    """The lattice of `log_density(location, log spread)`, for values y about the location."""
    quartiles = np.quantile(y, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
    spread = (quartiles[2] - quartiles[0]) / 1.35
    error = min(max(weights.sum() ** -0.5, 0.03), 1)

    def rows(log_spread: Numbers) -> tuple[Axis, LogDensity]:
        return Axis(quartiles[1], error * np.exp(log_spread)), lambda at: log_density(
            at, log_spread
        )

    return lattice(Axis(np.log(spread or np.ptp(y)), error), rows, _POINTS)


class StudentTModel(ShapeModel):
    """Measurements with heavy tails. The median and the scale are learnt.

    Parameters
    ----------
    df : float, optional
        The degrees of freedom. By default they are learnt, among 1.5, 2.5, 4, 7 and 15.

    Raises
    ------
    ModelError
        If `df` is not one positive number.
    """

    past_covariates = (CENSORED,)
    needs = "two different values that are not censored, and none that is over half of the data"
    _supports: ClassVar = {"median": "line", "scale": "positive", "df": "positive"}

    def __init__(self, df: float | None = None) -> None:
        if df is not None and checked("df", df, POSITIVE).ndim:
            raise ModelError(f"df must be one number for all groups, but is {df}.")
        self._freedoms = _FREEDOMS if df is None else (float(df),)
        super().__init__(df=df)

    def _check(self, rows: Observations) -> None:
        rows.check("a measurement", rows.values, FINITE)

    def _suffices(self, table: Numbers) -> bool:
        """Too many ties would draw the scale to 0."""
        ended = table[table[:, 1] == 0, 0]
        ties = ended.max(initial=0)
        few_ties = ties - 1 < min(1, *self._freedoms) * (ended.sum() - ties)
        return super()._suffices(table) and few_ties

    def _fit(self, table: Numbers) -> LatticePosterior:
        def fit(df: float) -> LatticePosterior:
            nodes = _location_and_spread(
                table[:, 0],
                table[:, 2],
                lambda at, s: self._log_likelihood(table, at, np.exp(s), df),
            )
            return _posterior(nodes, nodes.location, np.exp(nodes.spread), df)

        fits = [fit(df) for df in self._freedoms]
        masses = np.concatenate([np.log(each.weights) + each.log_total for each in fits])
        values = np.hstack([each.values for each in fits])
        kept = Nodes.of(0.0, np.arange(len(masses)), masses - math.log(len(fits)))
        return _posterior(kept, *values[:, kept.location])

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Univariate:
        return StudentT.unchecked(parameters["df"], parameters["median"], parameters["scale"])


class _OfLogs(ShapeModel):
    """Positive values, whose logs have a location and a spread."""

    past_covariates = (CENSORED,)

    @abstractmethod
    def _parameters(self, location: Numbers, log_spread: Numbers) -> tuple[Numbers, Numbers]: ...

    def _log_prior(self, location: Numbers, log_spread: Numbers) -> Numbers:
        return 0.0

    def _check(self, rows: Observations) -> None:
        at_start = (rows.values == 0) & (rows.covariates["censored"] == 1)
        rows.check("a value", rows.values + at_start, POSITIVE)

    def _fit(self, table: Numbers) -> LatticePosterior:
        table = table[table[:, 2] > 0]

        def log_density(*at: Numbers) -> Numbers:
            return self._log_likelihood(table, *self._parameters(*at)) + self._log_prior(*at)

        nodes = _location_and_spread(table[:, 0], np.log(table[:, 2]), log_density)
        return _posterior(nodes, *self._parameters(nodes.location, nodes.spread))


class WeibullShapeModel(_OfLogs):
    """What `WeibullModel()` gives: P(X > x) = exp(−(x / scale)^shape), with both learnt."""

    _supports: ClassVar = {"shape": "positive", "scale": "positive"}

    def _parameters(self, location: Numbers, log_spread: Numbers) -> tuple[Numbers, Numbers]:
        return np.exp(-log_spread), np.exp(location)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Univariate:
        return Weibull.unchecked(parameters["shape"], parameters["scale"])


class GammaShapeModel(_OfLogs):
    """What `GammaModel()` gives: gamma values, with the shape and the rate learnt."""

    _supports: ClassVar = {"shape": "positive", "rate": "positive"}

    def _parameters(self, location: Numbers, log_spread: Numbers) -> tuple[Numbers, Numbers]:
        return np.exp(-2 * log_spread), np.exp(-2 * log_spread - location)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Univariate:
        return Gamma.unchecked(parameters["shape"], parameters["rate"])


class CensoredLogNormalModel(_OfLogs):
    """What a `LogNormalModel` with this `prior` becomes once a value is censored."""

    _supports: ClassVar = {"mean of logs": "line", "variance of logs": "positive"}

    def __init__(self, prior: NormalInverseGamma | None = None) -> None:
        super().__init__(prior=prior)

    def _parameters(self, location: Numbers, log_spread: Numbers) -> tuple[Numbers, Numbers]:
        return location, np.exp(2 * log_spread)

    def _log_prior(self, location: Numbers, log_spread: Numbers) -> Numbers:
        if (prior := self._arguments.get("prior")) is None:
            return 0.0
        squares = prior.scale + prior.count * (location - prior.mean) ** 2 / 2
        return -(2 * prior.shape + 1) * log_spread - squares * np.exp(-2 * log_spread)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Univariate:
        sd = np.sqrt(parameters["variance of logs"])
        return LogNormal.unchecked(parameters["mean of logs"], sd)


class _Overdispersed(ShapeModel):
    """Counts whose rate or chance varies from one to the next, by a half-Cauchy spread."""

    discrete = True

    def _suffices(self, table: Numbers) -> bool:
        return bool(table[:, 1].any())

    def _integrated(
        self, table: Numbers, centre: float, back: Any, log_prior: Any
    ) -> LatticePosterior:
        """`back` turns a location, which lies near `centre`, into the first parameter."""
        weights, _, counts = table.T

        def rows(spread: Numbers) -> tuple[Axis, LogDensity]:
            def log_density(location: Numbers) -> Numbers:
                fit = self._log_likelihood(table, back(location), spread**-2)
                return fit + log_prior(location) - np.log(math.pi / 2 * (1 + spread**2))

            width = np.sqrt(1 / (weights @ counts + 0.5) + spread**2 / weights.sum())
            return Axis(centre, np.minimum(width, 3)), log_density

        nodes = lattice(Axis(0.0, (1 + counts.max()) ** -0.5, from_zero=True), rows, _POINTS)
        return _posterior(nodes, back(nodes.location), nodes.spread**-2)


class NegativeBinomialShapeModel(_Overdispersed):
    """What `NegativeBinomialModel()` gives: counts of mean m = rate × exposure, in bursts.

    Their variance is m + m² / shape.
    """

    covariates = (EXPOSURE,)
    needs = "a count with some exposure"
    _supports: ClassVar = {"rate": "positive", "shape": "positive"}

    def _check(self, rows: Observations) -> None:
        rows.check_events()

    def _fit(self, table: Numbers) -> LatticePosterior:
        exposure, events = table[:, 0] @ table[:, 1:]
        centre = math.log((events + 0.5) / exposure)
        return self._integrated(table, centre, np.exp, lambda at: log_rate_prior(at, centre))

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Univariate:
        shape = parameters["shape"]
        return NegativeBinomial.unchecked(
            shape, parameters["rate"] * covariates["exposure"] / shape
        )


class BetaBinomialModel(_Overdispersed):
    """Successes in `trials`, each count with a chance of its own: a beta of mean p."""

    covariates = (TRIALS,)
    needs = "at least one trial"
    _supports: ClassVar = {"p": "chance", "strength": "positive"}

    def _check(self, rows: Observations) -> None:
        rows.check_successes(rows.covariates["trials"])

    def _fit(self, table: Numbers) -> LatticePosterior:
        trials, successes = table[:, 0] @ table[:, 1:]
        centre = special.logit((successes + 1) / (trials + 2))
        return self._integrated(
            table, centre, special.expit, lambda at: special.log_expit(at) + special.log_expit(-at)
        )

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Univariate:
        p, strength = parameters["p"], parameters["strength"]
        return BetaBinomial.unchecked(covariates["trials"], strength * p, strength * (1 - p))


class OptionalShape:
    """Makes a conjugate model's class give its `_shape_model`, when called with no arguments."""

    _shape_model: ClassVar[type[ShapeModel] | None]

    def __new__(cls, *arguments: Any, **named: Any) -> Any:
        if cls._shape_model and all(each is None for each in (*arguments, *named.values())):
            return cls._shape_model()
        return super().__new__(cls)

    def __getnewargs__(self) -> tuple[bool]:
        return (True,)  # a copy must not be taken for a call with no arguments

    def _known(self, name: str, shape: Any) -> Numbers:
        if shape is None:
            raise ModelError(
                f"{type(self).__name__} takes a prior only if its {name} is known. Give {name}=, "
                "or no arguments at all to learn both."
            )
        return checked(name, shape, POSITIVE)
