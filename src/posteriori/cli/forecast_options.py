"""The options of `posteriori forecast` that choose a model, and say more of each observation."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import posteriori as po
from posteriori.errors import DataError, ModelError

ModelName = Literal[
    "normal",
    "lognormal",
    "student-t",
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

# Each model's class, its parameter that can be pooled, and the one that can be known.
_MODELS = {
    "normal": ("NormalModel", "mean", "known_mean"),
    "lognormal": ("LogNormalModel", "mean", None),
    "student-t": ("StudentTModel", None, "df"),
    "bernoulli": ("BernoulliModel", "p", None),
    "binomial": ("BinomialModel", "p", None),
    "geometric": ("GeometricModel", "p", None),
    "negative-binomial": ("NegativeBinomialModel", "p", "successes"),
    "poisson": ("PoissonModel", "rate", None),
    "exponential": ("ExponentialModel", "rate", None),
    "gamma": ("GammaModel", "rate", "shape"),
    "weibull": ("WeibullModel", "rate", "shape"),
    "uniform": ("UniformModel", None, None),
    "pareto": ("ParetoModel", "shape", "minimum"),
}


def _number(_: type, tokens: Any) -> float:
    """As a cell would be read, so that a limit on a column of percentages can be 5%."""
    from posteriori.data.numerals import number_of

    number = number_of(tokens[0].value)
    return float(tokens[0].value) if number is None else number


Number = Annotated[float | None, Parameter(converter=_number)]


@Parameter(name="*", group="What to ask")
@dataclass(frozen=True, kw_only=True)
class Question:
    above: Number = None
    """A limit: show the chance that the next value lies above it."""
    below: Number = None
    """A limit: show the chance that the next value lies below it."""
    next: int = 1
    """Show the chance that any of this many next values passes the limit too."""
    total: Annotated[bool, Parameter(negative=(), show_default=False)] = False
    """Show the total of the --next values."""
    level: float = 0.95
    """The chance that an interval holds its value."""
    best: Literal["highest", "lowest"] = "highest"
    """Which of a handful of groups counts as the best."""

    def check(self) -> None:
        if not 0 < self.level < 1:
            raise DataError(f"--level must lie between 0 and 1, as 0.95 does, not {self.level:g}.")
        for side, limit in self.limits.items():
            if not math.isfinite(limit):
                raise DataError(f"--{side} must be a finite number, not {limit}.")
        if not 1 <= self.next <= 10**15:
            raise DataError(f"--next must be a count from 1 to 1e15, not {self.next}.")
        if self.next > 1 and not (self.limits or self.total):
            raise DataError("--next asks about several values. Give --above, --below or --total.")
        if self.total and self.next == 1:
            raise DataError("--total adds up the next values. Give how many, as in --next 12.")

    @property
    def limits(self) -> dict[str, float]:
        sides = {"above": self.above, "below": self.below}
        return {side: limit for side, limit in sides.items() if limit is not None}


@Parameter(name="*", group="In time")
@dataclass(frozen=True, kw_only=True)
class TimeOptions:
    time: str | None = None
    """The column of times or dates. The level and the trend may then drift or jump."""
    steps: int | None = None
    """How many steps to forecast. By default 12, or with --by 3."""
    season: float | None = None
    """The steps in a season, or 1 for none. By default the times or the values suggest one."""

    def check(self, question: Question, others: Mapping[str, object]) -> None:
        """`others` are the options that are for values in no order."""
        if self.time is None:
            if (self.steps, self.season) != (None, None):
                raise DataError("--steps and --season need --time, the column of times. Give it.")
            return
        for option in filter(lambda name: others[name] is not None, others):
            raise DataError(
                f"{flag(option)} is for values in no order, whereas --time has a model of its own "
                "and follows each series by itself. Leave out one of the two."
            )
        for option, steps in ("steps", self.steps), ("next", question.next):
            if steps is not None and not 1 <= steps <= 1000:
                raise DataError(f"With --time, --{option} must be from 1 to 1,000, not {steps}.")


@Parameter(name="*", group="Prior and known parameters")
@dataclass(frozen=True, kw_only=True)
class PriorOptions:
    prior_mean: Number = None
    """What you expect a value to be (binomial: the chance)."""
    prior_strength: float | None = None
    """How many observations that expectation is worth."""
    prior_sd: Number = None
    """The standard deviation that you expect of the values (normal, lognormal)."""
    known_mean: Number = None
    """The known mean (normal)."""
    df: float | None = None
    """The known degrees of freedom (student-t)."""
    shape: float | None = None
    """The known shape (gamma, weibull)."""
    minimum: Number = None
    """The known minimum (pareto)."""
    successes: float | None = None
    """The successes that end a count of failures (negative-binomial)."""

    @property
    def given(self) -> dict[str, float]:
        return {option: value for option, value in asdict(self).items() if value is not None}

    @property
    def is_informed(self) -> bool:
        return any(option.startswith("prior_") for option in self.given)

    def build(self, name: str) -> Any:
        """The model, before any data."""
        self._check(name)
        if not self.is_informed:
            return self.unaided(name)
        arguments = {option.removeprefix("prior_"): value for option, value in self.given.items()}
        if self.known_mean is not None:
            joint = po.NormalModel.from_mean(0, arguments["strength"], sd=arguments["sd"])
            return po.NormalModel(self.known_mean, joint.prior.of_variance)
        if name == "lognormal":
            arguments |= _of_logs(arguments["mean"], arguments["sd"])
        return getattr(po, _MODELS[name][0]).from_mean(**arguments)

    def unaided(self, name: str, pool: bool = False) -> Any:
        """The model with the default prior or, if it can `pool` its groups, with theirs."""
        class_name, pooled, parameter = _MODELS[name]
        known = {k.removeprefix("known_"): v for k, v in self.given.items() if k == parameter}
        learns_shape = parameter in ("shape", "successes") and not known
        if pool and pooled and pooled not in known and not learns_shape:
            return getattr(po, class_name)(**known, **{pooled: po.Pooled()})
        return getattr(po, class_name)(**known)

    def _check(self, name: str) -> None:
        given, parameter = self.given, _MODELS[name][2]
        needed = ["minimum"] * (name == "pareto")
        if self.is_informed and name != "student-t":
            needed = ["prior_mean", "prior_strength"][self.known_mean is not None :]
            needed += ["prior_sd"] if name.endswith("normal") else [parameter] if parameter else []
        for option in given.keys() - {*needed, parameter}:
            raise ModelError(f"The {name} model takes no {flag(option)}. Leave it out.")
        if absent := [flag(option) for option in needed if option not in given]:
            raise ModelError(f"The {name} model needs {' and '.join(absent)} too.")


def _of_logs(mean: float, sd: float) -> dict[str, float]:
    """The mean and the sd of the logs, for log-normal values that have these."""
    if not (mean > 0 and sd > 0):
        raise ModelError(
            f"--prior-mean and --prior-sd are about the values themselves, so for the lognormal "
            f"model they must be above 0, but are {mean:g} and {sd:g}."
        )
    variance = 2 * math.log(math.hypot(1, sd / mean))
    return {"mean": math.log(mean) - variance / 2, "sd": math.sqrt(variance)}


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
    """The column that is true or 1 where a lifetime had not ended."""

    def given(self, name: str | None, model: Any) -> tuple[dict[str, str], dict[str, float]]:
        """The covariates of the past observations, and those of the future ones."""
        options = {option: value for option, value in asdict(self).items() if value is not None}
        if model is None:  # the data choose a model that takes the first of these
            taken = [str(each) for each in ("trials", "exposure", "censored") if each in options][
                :1
            ]
            name = "chosen"
        else:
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
