"""Amounts with a spike at zero: the chance of 0, and a positive family for the rest."""

from typing import ClassVar

import numpy as np
from scipy import special

from posteriori.distributions.blends import smoothed
from posteriori.distributions.hurdle import Hurdle
from posteriori.distributions.rules import NON_NEGATIVE, Numbers
from posteriori.distributions.univariate import Univariate
from posteriori.forecasting import shape_families as shapes
from posteriori.forecasting.covariates import CENSORED
from posteriori.forecasting.model import Parameters
from posteriori.forecasting.observations import Observations
from posteriori.forecasting.shape_model import LatticePosterior, ShapeModel, Tally

_CHANCE = {"chance of 0": "chance"}
_CHANCE_NODES = 9
_MOST_MEAN = 10  # times the largest value: a log-normal's mean has no finite expectation
_ZERO = 2  # in the place of a row's censoring, so that zeros are never condensed with other values


class HurdleModel(ShapeModel):
    """The chance of 0 has Jeffreys's prior. It is alike in every family, so it weighs none."""

    past_covariates = (CENSORED,)
    needs = "two different values above 0"
    _positive: ClassVar[ShapeModel]

    def _check(self, rows: Observations) -> None:
        rows.check("an amount", rows.values, NON_NEGATIVE)

    def _tables(self, summary: Tally) -> list[Numbers]:
        tables = super()._tables(summary)
        for table in tables:
            table[table[:, 2] == 0, 1] = _ZERO
        return tables

    def _fit(self, table: Numbers) -> LatticePosterior:
        is_zero = table[:, 1] == _ZERO
        rest, (others, zeros) = (
            self._positive._fit(table[~is_zero]),
            np.bincount(is_zero, table[:, 0], 2),
        )
        scores, weights = special.roots_hermitenorm(_CHANCE_NODES)
        chances = special.betaincinv(zeros + 0.5, others + 0.5, special.ndtr(scores))
        values = np.vstack(
            [rest.values.repeat(len(chances), 1), np.tile(chances, len(rest.weights))]
        )
        weights = np.outer(rest.weights, weights / weights.sum()).ravel()
        return LatticePosterior.unchecked(values, weights, rest.log_total)

    def _likelihood(self, parameters: Parameters, **covariates: Numbers) -> Univariate:
        return Hurdle.unchecked(parameters["chance of 0"], self._positive._likelihood(parameters))

    def _marginals(self) -> dict[str, Univariate]:
        """The median is often 0, so it is the mean that tells groups apart."""
        means = self._likelihood(self._named(self._posterior.values)).mean()
        largest = self._summary.table[..., 2].max(axis=-1, keepdims=True)
        return {"mean": smoothed(np.fmin(means, _MOST_MEAN * largest), self._posterior.weights)}


class LogNormalHurdleModel(HurdleModel):
    _positive = shapes.CensoredLogNormalModel()
    _supports: ClassVar = {**_positive._supports, **_CHANCE}


class GammaHurdleModel(HurdleModel):
    _positive = shapes.GammaShapeModel()
    _supports: ClassVar = {**_positive._supports, **_CHANCE}


class WeibullHurdleModel(HurdleModel):
    _positive = shapes.WeibullShapeModel()
    _supports: ClassVar = {**_positive._supports, **_CHANCE}


def hurdles() -> dict[str, HurdleModel]:
    return {
        "zero-or-lognormal": LogNormalHurdleModel(),
        "zero-or-gamma": GammaHurdleModel(),
        "zero-or-weibull": WeibullHurdleModel(),
    }
