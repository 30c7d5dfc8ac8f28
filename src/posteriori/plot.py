"""Matplotlib plots. Each draws on `ax`, or else on a new figure, and returns the axes."""

import heapq
from collections import defaultdict
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.compilation.compiled import Names
from posteriori.display import model_plots, plots, time_plots, validation_plots
from posteriori.display.curves import Seen
from posteriori.display.variants import Variants
from posteriori.errors import DataError
from posteriori.learning.metrics import NumberValidation, StateValidation
from posteriori.queries import drawing
from posteriori.queries.beliefs import Beliefs
from posteriori.queries.intervals import all_intervals
from posteriori.queries.prediction import headings_of
from posteriori.queries.sensitivity import Entry, Sensitivity

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from posteriori.forecasting.checking import PredictiveCheck
    from posteriori.temporal.track import Track

__all__ = [
    "beliefs",
    "calibration",
    "check",
    "posterior",
    "predictive",
    "roc",
    "sensitivity",
    "track",
]

MOST_BARS = 250


def beliefs(beliefs: Beliefs, names: Names | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """A bar for each state of these variables (by default, all), with its prior and interval."""
    model = beliefs.model
    if names is None:
        names = [variable.name for variable in model.variables if variable.states]
    variables = [model.variables[number] for number in model.each(names, discrete=True)]
    if not 0 < (bars := sum(variable.size for variable in variables)) <= MOST_BARS:
        raise DataError(f"A plot holds 1 to {MOST_BARS} bars, not {bars:,}. Name the variables.")
    prior = drawing.prior_of(beliefs)
    intervals = all_intervals(beliefs, names=[variable.name for variable in variables])
    groups = {v.name: (v.states, drawing.bars(v, beliefs, prior, intervals)) for v in variables}
    return plots.belief_bars(groups, ax)


def sensitivity(
    sensitivity: Sensitivity, top: int = 10, change: float = 0.2, *, ax: "Axes | None" = None
) -> "Axes":
    """A tornado of the `top` table rows that move the answer most, each by its weightiest entry.

    An entry moves either way by the share `change` of its distance from 0 or 1, whichever is
    nearer: by default 0.1 to 0.08 and 0.12, and 0.9 to 0.88 and 0.92.
    """
    if not 0 < change < 1 or not 0 < top <= MOST_BARS:
        raise DataError(
            f"change lies between 0 and 1, and top from 1 to {MOST_BARS}, not {change} and {top}."
        )

    def swing(entry: Entry) -> plots.Swing:
        step = change * min(entry.value, 1 - entry.value)
        ends = entry.answer_at(entry.value - step), entry.answer_at(entry.value + step)
        return plots.Swing(f"{entry.name} =\xa0{entry.value:.3g}\xa0±\xa0{step:.2g}", *ends)

    def width(swing: plots.Swing) -> float:
        return float(f"{abs(swing.raised - swing.lowered):.8e}")  # ties keep their order

    by_row = defaultdict(list)
    for entry in takewhile(lambda entry: entry.derivative, sensitivity):
        by_row[entry.variable, entry.kind, *entry.given.items()].append(swing(entry))
    question = f"P({sensitivity.name}={sensitivity.label})"
    if not by_row:
        raise DataError(f"No table entry affects {question}, so there is nothing to plot.")
    widest = heapq.nlargest(top, (max(row, key=width) for row in by_row.values()), key=width)
    return plots.tornado(widest, sensitivity.probability, question, ax)


def check(check: "PredictiveCheck", *, ax: "Axes | None" = None) -> "Axes":
    """The statistic of the data, against its distribution in replicates from the model."""
    return plots.replicates(check.replicated, check.observed, check.p_value, ax)


def calibration(result: StateValidation | NumberValidation, *, ax: "Axes | None" = None) -> "Axes":
    """What came true against what `cross_validate` predicted. The diagonal is honest."""
    if isinstance(result, NumberValidation):
        return validation_plots.scatter(result.predicted, result.observed, result.target, ax)
    return validation_plots.calibration(result.calibration, result.event, ax)


def roc(result: StateValidation | NumberValidation, *, ax: "Axes | None" = None) -> "Axes":
    """The ROC curve of each state against the rest, from `cross_validate`."""
    if isinstance(result, NumberValidation):
        raise DataError(
            f"{result.target!r} is a number, so it has no ROC curve. Plot its calibration."
        )
    return validation_plots.roc(result.roc, result.auc, ax)


def predictive(
    models: Any,
    data: Any = None,
    *,
    censored: Any = False,
    above: float | None = None,
    level: float = 0.95,
    ax: "Axes | None" = None,
    **covariates: Any,
) -> "Axes":
    """The distribution of the next value, beside the plug-in and the prior predictive.

    Parameters
    ----------
    models
        A forecasting model of one number, with or without groups, or a mapping from names to
        models. Up to six are overlaid, and more are ranked as intervals.
    data, censored
        Values to draw under the curves, and which of them had not ended.
    above
        A limit to mark.
    level
        The chance that each ranked interval holds.
    **covariates
        The future `exposure`, `trials` or `x`.

    Returns
    -------
    Axes

    Raises
    ------
    DataError
        If the next value is not one number, or no model has enough data.
    """
    seen = Seen() if data is None else Seen.of(data, {"censored": censored}, {})
    return model_plots.predictive(Variants(models), seen, above, level, covariates, ax)


def posterior(
    models: Any, parameter: str | None = None, *, level: float = 0.95, ax: "Axes | None" = None
) -> "Axes":
    """The distribution of one parameter with its credible interval, beside its prior.

    Parameters
    ----------
    models
        As for `predictive`.
    parameter
        A name among the model's `marginals`. By default the first.
    level
        The chance that the interval holds.

    Returns
    -------
    Axes

    Raises
    ------
    DataError
        If there is no such parameter, or no model has enough data.
    """
    return model_plots.posterior(Variants(models), parameter, level, ax)


def track(
    track: "Track",
    name: str,
    *,
    smooth: bool = False,
    steps: int = 0,
    level: float = 0.9,
    readings: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One variable over time: a number's mean, or the states' probabilities, each in its band.

    Parameters
    ----------
    track
        Of one series. Choose one of several with `track[label]`.
    name
        The variable.
    smooth
        Whether each step is judged from all the findings, or from those up to it.
    steps
        How many steps of forecast follow, dashed.
    level
        The chance that a band holds. The probabilities of certain tables have none.
    readings
        A number whose findings to draw as dots. By default, the variable's own.

    Returns
    -------
    Axes

    Raises
    ------
    DataError
        If the track has several series, there is no step to draw, or the readings have states.
    """
    if len(track.labels) > 1:
        raise DataError(f"A plot shows one series. Choose it, as in track[{track.labels[0]!r}].")
    template = track.network._template
    variable, dotted = (template.variables[template.number(n)] for n in (name, readings or name))
    if readings and (variable.states or dotted.states):
        raise DataError(f"Readings need {name!r} and {readings!r} to be numbers, without states.")
    frames = [(track.smoothed if smooth else track.filtered)(name, level)] if len(track) else []
    frames += [track.forecast(name, steps, level)] if steps or not frames else []

    def column(heading: str) -> Any:
        parts = [frame[heading] for frame in frames]
        if heading == track.time:  # as an array, a column would lose its time zone
            parts = [own.to_pylist() if hasattr(own, "to_pylist") else list(own) for own in parts]
        return np.concatenate(parts)

    headings = [own for own in headings_of(variable, level) if own != f"{name} sd"]
    lines = np.array([*map(column, headings)]).reshape(len(variable.states) or 1, 3, -1)
    end = len(track) + steps
    times = column(track.time) if track.time else np.arange(end - lines.shape[-1], end)
    course = time_plots.Course(times, lines, steps)
    ax = time_plots.over_time(course, variable.states, name, track.time or "step", ax)
    if not dotted.states and len(track):
        values = np.asarray(track.observed(dotted.name)[dotted.name], float)
        time_plots.readings(ax, times[: len(values)], values)
    return ax
