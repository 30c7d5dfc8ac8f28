"""How good the predictions were on rows that were held out."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Flags, Floats
from posteriori.model.training import Training
from posteriori.printing.text import columns, printable, probability
from posteriori.variables import Label

LEVEL = 0.9  # of the intervals for a number
_BINS = 10


class CalibrationBin(NamedTuple):
    """The predicted probabilities from `low` up to `high`."""

    low: float
    high: float
    cases: float
    predicted: float  # their mean
    observed: float  # the share that came true


class RocCurve(NamedTuple):
    """The rates for one state against the rest, as the threshold falls."""

    false_positives: Floats
    true_positives: Floats

    @property
    def auc(self) -> float:
        """The area under the curve."""
        heights = (self.true_positives[1:] + self.true_positives[:-1]) / 2
        return float(np.diff(self.false_positives) @ heights)


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """What `cross_validate` found, pooled over the folds.

    Attributes
    ----------
    target, folds, cases
        The variable, the number of folds, and the total weight of the rows that were scored.
    training
        What learning made of the whole table, as `net.training`.
    baseline
        The main score, for a prediction that ignores every other column.
    """

    target: str
    folds: int
    cases: float
    training: Training
    baseline: float

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `json.dumps` wants it."""
        return {name: own for name, own in vars(self).items() if isinstance(own, str | int | float)}

    def _heading(self) -> str:
        return printable(f"{self.target}: {self.cases:,.10g} cases held out in {self.folds} folds")


@dataclass(frozen=True, repr=False, eq=False)
class StateValidation(Validation):
    """The scores for a target with states.

    Attributes
    ----------
    log_loss
        The mean of -log P(the true state), in nats. `baseline` is that of the base rate.
    accuracy
        How often the likeliest state was the true one.
    roc, auc
        The ROC curve of each state against the rest, and their mean area. Of two states, only the
        second has one.
    calibration
        The probabilities of the states in `roc`, in ten bins, against how often they came true.
    """

    log_loss: float
    accuracy: float
    auc: float
    calibration: tuple[CalibrationBin, ...]
    roc: dict[Label, RocCurve]

    @property
    def event(self) -> str:
        """What the calibration is of."""
        return f"{self.target}={next(iter(self.roc))}" if len(self.roc) == 1 else "each state"

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "log_loss": self.log_loss if self.log_loss < math.inf else None,
            "calibration": [row._asdict() for row in self.calibration],
            "roc": [{"state": state, "auc": curve.auc} for state, curve in self.roc.items()],
        }

    def __repr__(self) -> str:
        scores = [
            ["log loss", f"{self.log_loss:.4f}", f"against {self.baseline:.4f} for the base rate"],
            ["accuracy", f"{self.accuracy:.4f}"],
            ["AUC", f"{self.auc:.4f}", "each state against the rest" * (len(self.roc) > 1)],
        ]
        bins = [
            [f"{low:.1f} to {high:.1f}", f"{cases:,.6g}", *map(probability, chances)]
            for low, high, cases, *chances in self.calibration
        ]
        table = columns([["probability", "cases", "predicted", "observed"], *bins], "<>>>")
        title = printable(f"Calibration of {self.event}")
        return f"{self._heading()}\n{columns(scores, '<>')}\n\n{title}\n{table}"


@dataclass(frozen=True, repr=False, eq=False)
class NumberValidation(Validation):
    """The scores for a numeric target.

    Attributes
    ----------
    rmse
        The root mean squared error of the predicted mean. `baseline` is that of the plain mean.
    coverage
        How often the 90% interval held the true value.
    observed, predicted
        The true value and the predicted mean of each row that was scored, fold by fold.
    """

    rmse: float
    coverage: float
    observed: Floats
    predicted: Floats

    def __repr__(self) -> str:
        scores = [
            ["RMSE", f"{self.rmse:.5g}", f"against {self.baseline:.5g} for the mean"],
            ["coverage", f"{self.coverage:.4f}", f"of the {LEVEL:.0%} intervals"],
        ]
        return f"{self._heading()}\n{columns(scores, '<>')}"


def state_scores(
    states: tuple[Label, ...], truth: Floats, weights: Floats, base_rates: Floats, chances: Floats
) -> dict[str, Any]:
    """The fields of a `StateValidation`. `chances` has the shape (states, rows)."""
    came_true = truth == np.arange(len(states))[:, None]
    shown = np.flatnonzero(came_true.any(axis=1))
    shown = shown[1:] if len(shown) == 2 else shown  # the other's curve is its mirror image
    roc = {states[i]: _roc(chances[i], came_true[i], weights) for i in shown}
    with np.errstate(divide="ignore"):
        losses = -np.log(chances.T[came_true.T])
    return {
        "baseline": float(np.average(-np.log(base_rates), weights=weights)),
        "log_loss": float(np.average(losses, weights=weights)),
        "accuracy": float(np.average(chances.argmax(axis=0) == truth, weights=weights)),
        "auc": float(np.mean([curve.auc for curve in roc.values()])),
        "calibration": _calibration(chances[shown], came_true[shown], weights),
        "roc": roc,
    }


def number_scores(
    truth: Floats, weights: Floats, base_means: Floats, predictions: Floats
) -> dict[str, Any]:
    """The fields of a `NumberValidation`. `predictions` are the means and the intervals' ends."""
    means, low, high = predictions
    return {
        "baseline": math.sqrt(np.average((base_means - truth) ** 2, weights=weights)),
        "rmse": math.sqrt(np.average((means - truth) ** 2, weights=weights)),
        "coverage": float(np.average((low <= truth) & (truth <= high), weights=weights)),
        "observed": truth,
        "predicted": means,
    }


def _roc(chances: Floats, came_true: Flags, weights: Floats) -> RocCurve:
    """Chances that differ only by rounding share a point, so a tie counts half."""
    mantissas, exponents = np.frexp(chances)
    ranks = np.unique(-np.ldexp(mantissas.round(12), exponents), return_inverse=True)[1] + 1
    totals = [np.bincount(ranks, weights * own).cumsum() for own in (~came_true, came_true)]
    return RocCurve(*[own / own[-1] for own in totals])


def _calibration(chances: Floats, came_true: Flags, weights: Floats) -> tuple[CalibrationBin, ...]:
    bins = np.minimum(chances * _BINS, _BINS - 1).astype(int).ravel()
    terms = np.ones_like(chances), chances, came_true
    sums = [np.bincount(bins, (own * weights).ravel()).tolist() for own in terms]
    return tuple(
        CalibrationBin(i / _BINS, (i + 1) / _BINS, cases, predicted / cases, observed / cases)
        for i, (cases, predicted, observed) in enumerate(zip(*sums, strict=True))
        if cases
    )
