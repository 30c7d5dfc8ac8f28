"""`posteriori forecast --on`: a regression on named columns, of numbers or of categories."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from posteriori.cli.forecast_sample import Sample, as_categories
from posteriori.data.columns import MISSING, Column
from posteriori.data.numerals import number_of
from posteriori.distributions.rules import Numbers
from posteriori.errors import DataError, TooLarge, UnknownName
from posteriori.forecasting.averaging import AveragedModel
from posteriori.forecasting.normal_models import LogNormalModel
from posteriori.forecasting.regression_model import RegressionModel
from posteriori.variables import Variable

_MOST_CATEGORIES = 200


class Regressed(NamedTuple):
    fitted: RegressionModel
    """That of the heavier family: of the values, or of their logs."""
    forecast: AveragedModel
    """With a group for each new row."""


def designs(sample: Sample, new: Sequence[Column]) -> tuple[dict[str, Numbers], dict[str, Numbers]]:
    """The predictors of the data and of the new rows. Each category but the first has a column."""
    if not len(new[0].codes):
        raise DataError("The table of --at has no rows. Add one for each forecast that you want.")
    past, future = {}, {}
    for old, fresh in zip(sample.predictors, new, strict=True):
        if _holds_numbers(old):
            past[old.name], future[old.name] = old.numbers(), fresh.numbers()
            continue
        old, fresh = as_categories(old), fresh.without_markers()
        used = np.unique(old.codes[(old.codes != MISSING) & ~np.isnan(sample.values)])
        if len(used) > _MOST_CATEGORIES:
            raise TooLarge(
                f"{old.name!r} has {len(used):,} categories, but --on takes up to "
                f"{_MOST_CATEGORIES}. Leave it out, or pool them with --by."
            )
        labels = old.labels
        variable = Variable(old.name, tuple(labels[code] for code in used))
        seen = np.append(np.searchsorted(used, np.arange(len(labels))), np.nan)[old.codes]
        asked = np.array([*_positions(variable, fresh), np.nan])[fresh.codes]
        for position, label in enumerate(variable.states[1:], 1):
            for design, at in (past, seen), (future, asked):
                design[f"{old.name}={label}"] = np.where(np.isnan(at), np.nan, at == position)
    if not past:
        raise DataError("The columns of --on never vary. Leave the option out.")
    for name, values in future.items():
        if not np.isfinite(values).all():
            where = new[0].where(int(np.argmin(np.isfinite(values))))
            raise DataError(f"{where}: a forecast needs a value for {name!r}. Fill it in.")
    return past, future


def _holds_numbers(column: Column) -> bool:
    """If most of its labels are numbers, so that a slip among them is an error, not a category."""
    labels = column.without_markers().labels
    numbers = sum(any(number_of(str(each), mark) is not None for mark in ".,") for each in labels)
    return not column.is_categorical and 2 * numbers > len(labels)


def _positions(variable: Variable, column: Column) -> list[int]:
    positions = []
    for code, label in enumerate(column.labels):
        try:
            positions.append(variable.index(label))
        except UnknownName as error:
            raise DataError(
                f"{column.where(int(np.argmax(column.codes == code)))}: {error}"
            ) from None
    return positions


def regress(name: str | None, values: Numbers, past: Any, future: Any) -> Regressed:
    """With no model named, positive values are averaged over lines in them and in their logs."""
    fits = {}
    if name != "lognormal":
        fits["normal"] = RegressionModel().update(past, values)
    if name == "lognormal" or (name is None and np.nanmin(values) > 0):
        LogNormalModel().validate(values)
        fits["lognormal"] = RegressionModel().update(past, np.log(values))
    if not all(fit.ready for fit in fits.values()):
        raise DataError(f"A regression needs {RegressionModel.needs}. Add rows, or drop a column.")
    # In the unit of the geometric mean, the two have the same prior and the same Jacobian.
    units = {k: fit.summary.mean[-1] * (k == "lognormal") for k, fit in fits.items()}
    logs = [
        -f.posterior.shape * (np.log(f.posterior.scale) + 2 * units[k]) for k, f in fits.items()
    ]
    models: dict[str, Any] = {k: fit.at(future) for k, fit in fits.items()}
    if "lognormal" in models:
        models["lognormal"] = LogNormalModel(prior=models["lognormal"].prior)
    forecast = AveragedModel(models, special.softmax(logs))
    return Regressed(fits[next(iter(forecast.models))], forecast)
