"""What `posteriori forecast` asks of a model, as plain figures for each group."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from posteriori.cli.forecast_options import Question
from posteriori.distributions.rules import Numbers, quietly
from posteriori.forecasting.averaging import AveragedModel
from posteriori.forecasting.ranking import rank
from posteriori.printing.progress import tracked

Figures = dict[str, Numbers]

_GROUPS_AT_ONCE, _INTEGRALS_AT_ONCE = 2048, 64
_MOST_RANKED = 8
_VALUES_DRAWN, _FEWEST_DRAWS, _MOST_DRAWS = 4_000_000, 1000, 20_000


def families(model: Any) -> list[Any]:
    return list(model.models.values()) if isinstance(model, AveragedModel) else [model]


@quietly
def by_group(model: Any, question: Question, future: Mapping[str, float]) -> list[dict[str, Any]]:
    """For each group, its figures of each kind, or None where its data are too few."""
    model = model if model.batch_shape else model[None]
    size = _INTEGRALS_AT_ONCE if question.next > 1 else _GROUPS_AT_ONCE

    def asked(ask: Callable[[Any], Any], present: Numbers) -> list[Any]:
        first, kind = _kinds(model)
        chosen = first[present[first]]
        starts = range(0, len(chosen), size)
        found: dict[int, Any] = {}
        for start in tracked(starts, len(starts)):
            part = chosen[start : start + size]
            found |= dict(zip(part.tolist(), rows(ask(model[part])), strict=True))
        return [found.get(each) for each in first[kind].tolist()]

    columns = {
        "predictive": asked(lambda part: _predictive(part, question, future), model.ready),
        "plug_in": asked(lambda part: _plug_in(part, question, future), model.has_plug_in),
        "parameters": asked(lambda part: parameters(part, question.level), model.ready),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _kinds(model: Any) -> tuple[Numbers, Numbers]:
    """The first group of each kind, and each group's kind. Pooled ones that agree are costly."""
    if not model.is_pooled:
        return (np.arange(*model.batch_shape),) * 2
    table = np.nan_to_num(np.hstack([each._statistics() for each in families(model)]))
    return np.unique(table, return_index=True, return_inverse=True, axis=0)[1:]


def rows(figures: Any) -> list[Any]:
    """From nested mappings of arrays to one for each cell. JSON has None for an infinity."""
    if not isinstance(figures, Mapping):
        return list(np.where(np.isinf(figures), np.array(None), figures).tolist())
    cells = zip(*map(rows, figures.values()), strict=True)
    return [dict(zip(figures, row, strict=True)) for row in cells]


def plain(label: Any) -> Any:
    """As JSON can hold it."""
    return label if label is None or isinstance(label, str | int | float) else str(label)


def _central(distribution: Any, level: float) -> Figures:
    low, high = distribution.interval(level)
    return {"median": distribution.median(), "low": low, "high": high}


def parameters(model: Any, level: float) -> dict[str, Figures]:
    return {name: _central(each, level) for name, each in model.marginals.items()}


def _under(limit: float, discrete: bool) -> float:
    """The highest value that lies below a limit."""
    return math.ceil(limit) - 1 if discrete else math.nextafter(limit, -math.inf)


def of_next(distribution: Any, question: Question, discrete: bool) -> Figures:
    figures = _central(distribution, question.level)
    for side, limit in question.limits.items():
        at = limit if side == "above" else _under(limit, discrete)
        figures[f"log_{side}"] = (
            distribution.logsf(at) if side == "above" else distribution.logcdf(at)
        )
        figures[side] = np.exp(figures[f"log_{side}"])
    return figures


def _plug_in(model: Any, question: Question, future: Mapping[str, float]) -> Figures:
    figures = of_next(model.plug_in(**future), question, model.discrete)
    for side in question.limits if question.next > 1 else ():
        figures[f"any_{side}"] = -np.expm1(question.next * np.log1p(-figures[side]))
    return figures


def _predictive(model: Any, question: Question, future: Mapping[str, float]) -> Figures:
    figures, m = of_next(model.predictive(**future), question, model.discrete), question.next
    if m > 1 and question.above is not None:
        figures["any_above"] = model.chance_above(question.above, m, **future)
    if m > 1 and question.below is not None:
        limit = _under(question.below, model.discrete)
        figures["any_below"] = model.exceedances(limit, m, **future).cdf(m - 1)
    if question.total:
        figures["total"] = _total(model, m, question.level, future)
    return figures


def _total(model: Any, m: int, level: float, future: Mapping[str, float]) -> Figures:
    """Exact where the values share one rate or chance, so that exposures or trials add up."""
    if all(type(each).__name__ in ("PoissonModel", "BinomialModel") for each in families(model)):
        return _central(model.predictive(**{k: m * v for k, v in future.items()}), level)
    draws = int(np.clip(_VALUES_DRAWN // m, _FEWEST_DRAWS, _MOST_DRAWS))
    groups = range(*model.batch_shape)
    totals = [model[each].sample(m, draws, 0, **future).sum(axis=-1) for each in groups]
    return of_draws(totals, level) | {"draws": np.full(len(groups), draws)}


def of_draws(draws: Any, level: float) -> Figures:
    """The median and the interval of each row."""
    levels = {"median": 0.5, "low": (1 - level) / 2, "high": (1 + level) / 2}
    return {k: np.quantile(draws, q, -1, method="nearest") * 1.0 for k, q in levels.items()}


def ranking(model: Any, question: Question) -> dict[str, Any] | None:
    """For a handful of groups that all have data. The gains are over the first."""
    if not (2 <= math.prod(model.batch_shape) <= _MOST_RANKED and np.all(model.ready)):
        return None
    ranked = rank(model, lowest=question.best == "lowest", level=question.level)
    gain = "lift" if ranked.has_lift else "difference"
    gains = np.array(list(getattr(ranked, gain).values()))
    figures = {
        "chance_best": np.array(list(ranked.chance_best.values())),
        "expected_loss": np.array(list(ranked.expected_loss.values())),
        gain: dict(zip(("median", "low", "high"), gains.T, strict=True)),
    }
    return {"parameter": ranked.parameter, "best": question.best, "groups": rows(figures)}
