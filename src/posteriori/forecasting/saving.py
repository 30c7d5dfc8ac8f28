"""A model as plain data for JSON: its class, its arguments, and its sufficient statistics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from posteriori.distributions.dirichlet import Dirichlet
from posteriori.distributions.distribution import Distribution
from posteriori.distributions.gammas import Beta, Gamma, InverseGamma
from posteriori.distributions.lifetimes import Pareto
from posteriori.distributions.multivariate import (
    MultivariateNormalInverseGamma,
    NormalInverseGamma,
    NormalInverseWishart,
)
from posteriori.distributions.normal import Normal
from posteriori.distributions.rules import FINITE, NON_NEGATIVE, checked, quietly
from posteriori.errors import Error, ModelError
from posteriori.forecasting import (
    binomial_models,
    category_models,
    multivariate_model,
    normal_models,
    rate_models,
    regression_model,
    uniform_model,
)
from posteriori.forecasting.model import ConjugateModel
from posteriori.forecasting.statistics import VectorMoments
from posteriori.variables import checked_states

_MODELS: dict[str, Any] = {
    name: model
    for module in (
        *(normal_models, multivariate_model, regression_model, uniform_model),
        *(binomial_models, category_models, rate_models),
    )
    for name, model in vars(module).items()
    if name.endswith("Model") and not name.startswith("_") and model.__module__ == module.__name__
}
_PRIORS: dict[str, Any] = {
    prior.__name__: prior
    for prior in (
        *(Normal, Gamma, InverseGamma, Beta, Dirichlet, Pareto),
        *(NormalInverseGamma, NormalInverseWishart, MultivariateNormalInverseGamma),
    )
}
_SIGNED = ("mean", "root", "log_fit")


def to_data(model: ConjugateModel[Any, Any]) -> dict[str, Any]:
    """Dicts, lists, text and finite numbers, from which `from_data` rebuilds the model exactly."""
    data = {"model": type(model).__name__, "arguments": _plain(model.arguments)}
    if model.batch_shape:
        data["groups"] = list(model.batch_shape)
    if model.summary:
        data["summary"] = _plain(model.summary._asdict())
    if model.labels and "categories" not in model.arguments:
        data["columns"] = list(model.labels)
    if model.required_covariates:
        data["covariates"] = sorted(model.required_covariates)
    return data


@quietly
def from_data(data: Mapping[str, Any]) -> ConjugateModel[Any, Any]:
    """The model that `to_data` described. Everything is checked, since people edit files."""
    try:
        arguments = {name: _argument(value) for name, value in data["arguments"].items()}
        model: ConjugateModel[Any, Any] = _named(data["model"], _MODELS)(**arguments)
        model = model.broadcast_to(tuple(data.get("groups", ())))
        if "columns" in data:
            model = model.named(checked_states(data["columns"]))
        if "summary" not in data:
            return model
        fields = {
            name: checked(
                f"The summary's {name}", value, FINITE if name in _SIGNED else NON_NEGATIVE
            )
            for name, value in data["summary"].items()
        }
        batch, vectors = model.batch_shape, model.summary_type is VectorMoments
        for name, field in fields.items():
            axes = {"counts": 1, "mean": vectors, "root": 2}.get(name, 0)
            if field.shape != batch + field.shape[-1:] * axes:
                raise ModelError(f"The summary's {name} does not fit groups of shape {batch}.")
        return model.including(model.summary_type(**fields), data.get("covariates", ()))
    except Error:
        raise
    except KeyError as error:
        raise ModelError(f"A saved model must have the entry {error}.") from None
    except (TypeError, ValueError, AttributeError, IndexError) as error:
        raise ModelError(f"A saved model has an entry that does not fit: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, Distribution):
        return {"family": type(value).__name__} | _plain(value.parameters)
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value


def _argument(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    parameters = dict(value)
    return _named(parameters.pop("family"), _PRIORS)(**parameters)


def _named(name: str, known: Mapping[str, Any]) -> Any:
    if name not in known:
        raise ModelError(f"{name!r} is not one of {', '.join(known)}.")
    return known[name]
