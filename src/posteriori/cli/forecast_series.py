"""`posteriori forecast --time`: from a table's columns to a model of each series, and a report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posteriori.cli import forecast_figures as figures
from posteriori.cli.forecast_options import Question
from posteriori.cli.forecast_sample import Sample
from posteriori.data.columns import MISSING, fault
from posteriori.data.times import read_times
from posteriori.distributions.rules import BadObservation, quietly
from posteriori.errors import DataError
from posteriori.forecasting.series.model import SeriesModel, each_series
from posteriori.printing.progress import tracked

_DRAWS = 10_000


def fitted(sample: Sample, season: float | None) -> list[SeriesModel]:
    """One model for each group. The column of times is the sample's only predictor."""
    if sample.by and (blank := sample.by.codes == MISSING).any():
        cause = "the series is missing. Fill it in, or drop the row."
        raise fault(sample.by, int(blank.argmax()), cause)
    timeline = read_times(sample.predictors[0], sample.codes)
    try:
        models = list(tracked(each_series(sample.values, timeline, season), len(sample.labels)))
    except BadObservation as error:
        raise fault(sample.column, error.position[0], error.fault) from None
    if not any(model.ready for model in models):
        raise DataError(
            f"There is too little in {sample.column.name!r} for a forecast in time: a series "
            f"needs {SeriesModel.needs}. Add data."
        )
    return models


def report(
    sample: Sample, models: Sequence[SeriesModel], steps: int, question: Question
) -> dict[str, Any]:
    """What `--json` prints."""
    groups = tracked(zip(sample.labels, models, strict=True), len(models))
    return {
        "column": sample.column.name,
        "time": sample.predictors[0].name,
        "by": sample.by.name if sample.by else None,
        "step": models[0].step,
        "notes": list(models[0].notes),
        "needs": SeriesModel.needs,
        "level": question.level,
        "limit": question.above,
        "below": question.below,
        "next": question.next,
        "count": sum(model.count for model in models),
        "left_out": int(np.isnan(sample.values).sum()),
        "groups": [
            {"group": figures.plain(label), "count": model.count}
            | (_answer(model, steps, question) if model.ready else {"forecasts": []})
            for label, model in groups
        ],
    }


@quietly
def _answer(model: SeriesModel, steps: int, question: Question) -> dict[str, Any]:
    ahead = np.arange(steps) + 1
    rows = figures.rows(figures.of_next(model.predictive(ahead), question, model.discrete))
    times = map(figures.plain, model.times(ahead))
    return {
        "forecasts": [{"time": time, **row} for time, row in zip(times, rows, strict=True)],
        "together": _together(model, question) if question.next > 1 else None,
        "changes": [{"after": figures.plain(time), "probability": p} for time, p in model.changes],
        "season": model.season,
        "weights": model.weights,
    }


def _together(model: SeriesModel, question: Question) -> dict[str, Any]:
    """What is asked of the next values jointly, from draws."""
    paths, found = model.sample(question.next, _DRAWS), dict[str, Any](draws=_DRAWS)
    for side, limit in question.limits.items():
        passes = paths > limit if side == "above" else paths < limit
        found[f"any_{side}"] = passes.any(axis=1).mean()
    if question.total:
        [found["total"]] = figures.rows(figures.of_draws([paths.sum(axis=1)], question.level))
    return found
