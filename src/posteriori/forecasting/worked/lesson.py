"""What is particular to one family's worked solution."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

Equations = Mapping[str, str]
"""The formula of each of some symbols."""


class Lesson(NamedTuple):
    """Formulas are in the notation of `printing.notation`. Every number is the model's own."""

    unknown: str
    """The symbols of what is learnt."""
    density: str
    """Of one observation x, given those."""
    prior: str
    """Its family and hyperparameters, which gain a prime in the posterior."""
    kernel: str
    """What the prior's density is proportional to."""
    statistics: Equations
    likelihood: str
    updates: Equations
    """Each hyperparameter's new value."""
    integral: Sequence[str]
    """The stages of the integral. The last is the predictive's density."""
    family: str
    """The predictive's name, as a key of the phrases."""
    estimates: Equations
    values: Mapping[str, Any]
    """The value of each symbol."""
    known: Sequence[str] = ()
    """The symbols that were given, the future's covariates among them."""
    law: str = ""
    """The predictive, where its name and `parameters` say more than its density."""
    parameters: Equations = MappingProxyType({})
    plug_in: str = ""
    """Likewise. By default it is the density at the estimates."""
    notes: Mapping[str, Sequence[str | Equations]] = MappingProxyType({})
    """More for the "prior" or the "posterior": keys of the phrases, and equations."""
    variable: str = "x"
    """What the formulas call x."""


def hyperparameters(model: Any, **attributes: str) -> dict[str, Any]:
    """The value of each symbol in the prior, and with a prime in the posterior."""
    stages = {"": model._prior, "′": model.posterior}
    return {
        symbol + prime: getattr(distribution, name)
        for symbol, name in attributes.items()
        for prime, distribution in stages.items()
    }


def estimated(model: Any, **symbols: str) -> dict[str, Any]:
    """The maximum-likelihood value of each named parameter, by its symbol."""
    estimates = model._estimate(model.summary) if model.has_plug_in else {}
    return {symbols[name]: value for name, value in estimates.items() if name in symbols}
