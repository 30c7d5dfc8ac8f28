"""The options of `posteriori forecast` that choose a model, and say more of each observation."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import posteriori as po
from posteriori.errors import DataError, ModelError

ModelName = Literal[
    "normal",
    "lognormal",
    "bernoulli",
    "binomial",
    "geometric",
    "negative-binomial",
    "poisson",
    "exponential",
    "gamma",
    "weibull",
    "uniform",
    "pareto",
]

# Each model's class, and the known parameter that it cannot do without.
_MODELS = {
    "normal": ("NormalModel", None),
    "lognormal": ("LogNormalModel", None),
    "bernoulli": ("BernoulliModel", None),
    "binomial": ("BinomialModel", None),
    "geometric": ("GeometricModel", None),
    "negative-binomial": ("NegativeBinomialModel", "successes"),
    "poisson": ("PoissonModel", None),
    "exponential": ("ExponentialModel", None),
    "gamma": ("GammaModel", "shape"),
    "weibull": ("WeibullModel", "shape"),
    "uniform": ("UniformModel", None),
    "pareto": ("ParetoModel", "minimum"),
}


def _number(_: type, tokens: Any) -> float:
    """As a cell would be read, so that a limit on a column of percentages can be 5%."""
    from posteriori.data.numerals import number_of

    number = number_of(tokens[0].value)
    return float(tokens[0].value) if number is None else number


Number = Annotated[float | None, Parameter(converter=_number)]


@Parameter(name="*", group="Prior and known parameters")
@dataclass(frozen=True, kw_only=True)
class PriorOptions:
    prior_mean: Number = None
    """What you expect a value to be (binomial: the chance; lognormal: the value's log)."""
    prior_strength: float | None = None
    """How many observations that expectation is worth."""
    prior_sd: Number = None
    """The standard deviation that you expect of the values (normal) or their logs (lognormal)."""
    shape: float | None = None
    """The known shape (gamma, weibull)."""
    minimum: Number = None
    """The known minimum (pareto)."""
    successes: float | None = None
    """The successes that end a count of failures (negative-binomial)."""

    def build(self, name: str) -> Any:
        """The model, before any data."""
        class_name, parameter = _MODELS[name]
        given = {option: value for option, value in asdict(self).items() if value is not None}
        needed = [parameter] if parameter else []
        if informed := any(option.startswith("prior_") for option in given):
            needed += ["prior_mean", "prior_strength"] + ["prior_sd"] * name.endswith("normal")
        for option in given.keys() - needed:
            raise ModelError(f"The {name} model takes no {flag(option)}. Leave it out.")
        if absent := [flag(option) for option in needed if option not in given]:
            raise ModelError(f"The {name} model needs {' and '.join(absent)} too.")
        family = getattr(po, class_name)
        arguments = {option.removeprefix("prior_"): value for option, value in given.items()}
        return family.from_mean(**arguments) if informed else family(**arguments)


@Parameter(name="*", group="More about each observation")
@dataclass(frozen=True, kw_only=True)
class CovariateOptions:
    exposure: str | None = None
    """The column of each count's exposure, or one number for all (poisson)."""
    next_exposure: Number = None
    """The exposure to forecast for. By default the data's, if they all have the same."""
    trials: str | None = None
    """The column of each count's trials, or one number for all (binomial)."""
    next_trials: Number = None
    """The trials to forecast for. By default the data's, if they all have the same."""
    censored: str | None = None
    """The column that is true or 1 where a lifetime had not ended (exponential, weibull)."""

    def given(self, name: str, model: Any) -> tuple[dict[str, str], dict[str, float]]:
        """The covariates of the past observations, and those of the future ones."""
        options = {option: value for option, value in asdict(self).items() if value is not None}
        taken = [covariate.name for covariate in model.covariates + model.past_covariates]
        for option in options:
            if option.removeprefix("next_") not in taken:
                raise DataError(f"The {name} model takes no {flag(option)}. Leave it out.")
        if "trials" in taken and self.trials is None:
            raise DataError("The binomial model needs --trials: a column, or one number for all.")
        past = {covariate: options[covariate] for covariate in taken if covariate in options}
        return past, {d: options[f"next_{d}"] for d in taken if f"next_{d}" in options}


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
