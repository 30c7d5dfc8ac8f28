"""`forecast`: which families suit some data, and how much weight each deserves."""

import math
import re
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from scipy import special

from posteriori.distributions.labels import Axes
from posteriori.distributions.pooled import Pooled
from posteriori.distributions.rules import (
    COUNT,
    Numbers,
    as_floats,
    common_shape,
    is_missing,
    quietly,
)
from posteriori.distributions.special import log_peak
from posteriori.errors import DataError
from posteriori.forecasting import shape_families as shapes
from posteriori.forecasting.averaging import AveragedModel
from posteriori.forecasting.binomial_models import BernoulliModel, BinomialModel
from posteriori.forecasting.category_models import CategoricalModel
from posteriori.forecasting.doubts import doubts
from posteriori.forecasting.groups import are_labels, coded
from posteriori.forecasting.hurdle_models import hurdles
from posteriori.forecasting.normal_models import LogNormalModel, NormalModel
from posteriori.forecasting.observations import column
from posteriori.forecasting.rate_models import ExponentialModel, PoissonModel
from posteriori.forecasting.shape_model import ShapeModel

if TYPE_CHECKING:
    from posteriori.forecasting.series.model import SeriesModel

Columns = Mapping[str, Numbers]
"""The values, and the keywords of `update`, as flat arrays of one length."""

_NUMERAL = r"\s*[-+]?[\d.]+(e[-+]?\d+)?\s*$"
_LARGE_COUNT = 100  # from here on, whole numbers are as good as measurements
_MOST_APART, _ENOUGH_APART = 1000, 5  # groups, and values in a group, to forecast each by itself


@overload
def forecast(values: Any, *, time: None = None, **keywords: Any) -> AveragedModel: ...
@overload
def forecast(values: Any, *, time: Any, season: float | None = None) -> "SeriesModel": ...
@overload
def forecast(
    values: Any, *, time: Any, groups: Any, season: float | None = None
) -> dict[Any, "SeriesModel"]: ...
def forecast(
    values: Any, *, time: Any = None, season: Any = None, pool: bool = True, **keywords: Any
) -> Any:
    """A model that averages over the families that suit these data, or follows them in time.

    Parameters
    ----------
    values : array_like, Series or frame
        Measurements, lifetimes, counts or labels. Missing ones are left out.
    time : array_like, optional
        The time of each value, in any order: numbers, dates, or text that spells them. The level
        and the trend may then drift or jump. Of the keywords, only `groups` goes with it.
    season : float, optional
        The steps in a season, or 1 for none. By default the times or the values suggest one.
    pool : bool
        Whether groups learn from each other, unless the data contradict the pooled model.
    **keywords : array_like
        `groups`, `weights`, `exposure`, `trials` or `censored`, as for `update`.

    Returns
    -------
    AveragedModel or SeriesModel
        The second with `time`; with `groups` too, a dict that has one for each label.

    Raises
    ------
    DataError
        For a value that no family can have, or keywords that do not go together. For a time
        that is missing, unreadable or repeated.
    TooLarge
        For a series of over 100,000 steps.
    """
    if time is not None:
        return _in_time(values, time, season, **keywords)
    if season is not None:
        raise DataError("A season needs the time of each value. Give time= too.")
    return _refit({}, pool, values, **keywords)


def _in_time(values: Any, time: Any, season: Any, groups: Any = None, **others: Any) -> Any:
    # These load Arrow, which other forecasts should not wait for.
    from posteriori.data.datasets import column_of
    from posteriori.data.times import read_times
    from posteriori.forecasting.series.model import each_series

    for name in others:
        raise DataError(f"A forecast in time takes no {name}=. Leave that out, or the time.")
    axes: Axes = {}
    given = {"values": values, "time": time} | ({} if groups is None else {"groups": groups})
    data = {name: column(name, each, axes) for name, each in given.items()}
    shapes = {name: np.shape(each) for name, each in data.items()}
    if len(set(shapes.values())) > 1 or len(shapes["time"]) != 1:
        raise DataError(f"A series needs flat columns of one length, but has the shapes {shapes}.")
    codes, labels = (None, ()) if groups is None else coded(data["groups"], ())
    cells = time if hasattr(time, "to_arrow") else np.asarray(data["time"])  # Polars keeps its zone
    timeline = read_times(column_of("time", cells, "Position {}".format), codes)
    models = each_series(as_floats("values", data["values"]), timeline, season)
    return dict(zip(labels, models, strict=True)) if labels else next(models)


@quietly
def _refit(earlier: Columns, pool: bool, values: Any, **keywords: Any) -> AveragedModel:
    data = _columns(values, keywords)
    if earlier:
        if earlier.keys() != data.keys():
            raise DataError(f"The earlier data had {' and '.join(earlier)}. Give just those again.")
        data = {name: np.concatenate([earlier[name], data[name]]) for name in data}
    refit = partial(_refit, data, pool)
    if pool and "groups" in data and (families := _families(data, Pooled())):
        pooled = AveragedModel(*_weighed(families, data), refit)
        if np.all(pooled.ready) and not _better_apart(pooled.best, data):
            return pooled
    if _has_spike_at_zero(data):
        spiked = AveragedModel(*_weighed(hurdles(), data), refit)
        if np.all(spiked.ready):
            return spiked
    return AveragedModel(*_weighed(_families(data, None), data), refit)


def _columns(values: Any, keywords: Mapping[str, Any]) -> dict[str, Numbers]:
    axes: Axes = {}
    given = {"values": values} | {k: v for k, v in keywords.items() if v is not None}
    data = {name: column(name, each, axes) for name, each in given.items()}
    for name, each in data.items():
        cells = np.asarray(each) if name in ("values", "groups") else None
        as_text = name == "groups" or (cells is not None and _are_words(cells))
        data[name] = cells if as_text else as_floats(name, each)
    shape = common_shape("The values and their keywords", *(each.shape for each in data.values()))
    if len(shape) > 1:
        data.setdefault("groups", np.arange(math.prod(shape[:-1])).reshape(*shape[:-1], 1))
    return {name: np.broadcast_to(each, shape).flatten() for name, each in data.items()}


def _are_words(cells: Numbers) -> bool:
    """Whether every cell is text that is no number. A slip among numbers must stay an error."""
    if cells.dtype.kind not in "OU":
        return False
    present = [each for each in set(cells.ravel().tolist()) if not is_missing(each)]
    return bool(present) and all(isinstance(x, str) and not re.match(_NUMERAL, x) for x in present)


def _families(data: Columns, prior: Pooled | None) -> dict[str, Any]:
    """The candidates, before any data. Only conjugate ones can be pooled."""
    values, apart = data["values"], prior is None
    if values.dtype != float:
        labels = [each for each in dict.fromkeys(values.tolist()) if not is_missing(each)]
        return {"categorical": CategoricalModel(prior, labels)}
    x = values[~np.isnan(values)]
    if "trials" in data:
        others: dict[str, Any] = {"beta-binomial": shapes.BetaBinomialModel()} if apart else {}
        return {"binomial": BinomialModel(prior), **others}
    if np.any(data.get("censored", 0)):
        if not apart:
            return {"exponential": ExponentialModel(prior)} if (x >= 0).all() else {}
        if not np.all((values > 0) | (values == 0) & (data["censored"] == 1) | np.isnan(values)):
            return {"student-t": shapes.StudentTModel()}
        return {"lognormal": shapes.CensoredLogNormalModel(), **_skewed()}
    if data.keys().isdisjoint(["exposure", "censored"]) and len(x) and np.isin(x, [0, 1]).all():
        return {"bernoulli": BernoulliModel(prior)}
    if "exposure" in data or ("censored" not in data and _are_counts(x)):
        others = {"negative-binomial": shapes.NegativeBinomialShapeModel()} if apart else {}
        return {"poisson": PoissonModel(prior), **others}
    families: dict[str, Any] = {"normal": NormalModel(prior)}
    if apart:
        families["student-t"] = shapes.StudentTModel()
    if (x > 0).all():
        families |= {"lognormal": LogNormalModel(prior), **(_skewed() if apart else {})}
    return families


def _skewed() -> dict[str, Any]:
    return {"gamma": shapes.GammaShapeModel(), "weibull": shapes.WeibullShapeModel()}


def _has_spike_at_zero(data: Columns) -> bool:
    """Whether measurements stop at 0, and are exactly that more than once."""
    values = data["values"]
    if (
        values.dtype != float
        or data.keys() & {"exposure", "trials"}
        or np.any(data.get("censored"))
    ):
        return False
    x = values[~np.isnan(values)]
    return bool((x == 0).sum() > 1 and x.min() == 0 and x.max() > 0 and not _are_counts(x))


def _are_counts(x: Numbers) -> bool:
    """Whole numbers that are small, and not clearly steadier than a Poisson's."""
    if len(x) < 2 or not COUNT.holds(x).all() or (np.median(x) >= _LARGE_COUNT and x.min() > 0):
        return False
    return not special.chdtr(len(x) - 1, len(x) * x.var() / x.mean()) < 0.01


def _weighed(families: Mapping[str, Any], data: Columns) -> tuple[dict[str, Any], Numbers]:
    """The families after the data, and their posterior probabilities along a last axis."""
    given = {k: v for k, v in data.items() if k != "censored" or v.any()}
    models = {name: family.update(**given) for name, family in families.items()}
    ready = np.any([model.ready for model in models.values()], axis=0)
    models = {name: model for name, model in models.items() if np.all(model.ready == ready)}
    if len(models) == 1 or not ready.any():
        return models, np.ones(len(models))
    logs = {name: _log_marginal(model) for name, model in models.items()}
    if "lognormal" in logs and "normal" in logs:
        # A prior that is flat in x matches one that is flat in log x at the geometric mean.
        count, log_unit, _ = _moments(models["lognormal"])
        logs["lognormal"] -= count * log_unit
        logs |= {name: logs[name] - log_unit for name in logs.keys() & {"normal", "student-t"}}
    return models, special.softmax(np.nan_to_num(np.stack([*logs.values()], -1), posinf=0), axis=-1)


def _moments(model: Any) -> Any:
    """Of all the groups together, if they are pooled."""
    if not model.is_pooled:
        return model.summary
    count, mean, scatter = model.summary
    return count.sum(), np.average(mean, weights=count), scatter.sum()


def _log_marginal(model: Any) -> Numbers:
    """Under a prior that is flat in the location, or the log of a rate, and the log of a spread."""
    if model.is_pooled:
        return model._population.nodes.log_total
    if isinstance(model, ShapeModel):
        return model._posterior.log_total
    if isinstance(model, NormalModel):
        n, _, scatter = model.summary
        half = (n - 1) / 2
        return special.gammaln(half) - half * np.log(math.pi * scatter) - np.log(4 * n) / 2
    if isinstance(model, PoissonModel):
        shape, rate = model._posterior.parameters.values()
        return model.summary.log_likelihood(shape / rate) - log_peak(shape)
    return model.log_evidence


def _better_apart(pooled: Any, data: Columns) -> bool:
    """Whether the data contradict the pooled model, and its groups can each stand alone."""
    sizes = pooled.count[pooled.count > 0]
    if (
        data["values"].dtype != float
        or len(sizes) > _MOST_APART
        or np.median(sizes) < _ENOUGH_APART
    ):
        return False
    groups = data["groups"]
    codes = coded(groups, ())[0] if are_labels(groups) else np.nan_to_num(groups.astype(float))
    given = {k: v for k, v in data.items() if k in ("exposure", "trials", "censored")}
    return bool(doubts(pooled, data["values"], codes.astype(np.intp), given))
