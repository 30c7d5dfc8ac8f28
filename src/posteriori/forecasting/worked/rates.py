"""The lessons of an unknown rate with a gamma prior, and of a uniform's unknown bound."""

from typing import Any

from posteriori.forecasting.worked.lesson import Lesson, estimated, hyperparameters


def _rate(
    model: Any,
    family: str,
    density: str,
    statistics: dict[str, str],
    integral: list[str],
    **known: Any,
) -> Lesson:
    """The likelihood is λ^K exp(−λT), for K events in an exposure T."""
    n, events, exposure, _ = model.summary
    values = hyperparameters(model, α="shape", β="rate") | estimated(model, rate="λ̂", shape="λ̂")
    return Lesson(
        unknown="λ",
        known=[*known],
        density=density,
        prior="Gamma(α, β)",
        kernel="λ^{α − 1}·exp(−β·λ)",
        statistics=statistics,
        likelihood="λ^{K}·exp(−T·λ)",
        updates={"α": "α + K", "β": "β + T"},
        integral=integral,
        family=family,
        estimates={"λ̂": "÷{K}{T}"},
        values=values | known | {"n": n, "K": events, "T": exposure},
    )


def _one_event(slope: str, exposure: str) -> tuple[str, list[str]]:
    """The density and the integral of a value whose `exposure` is exponential."""
    return f"{slope}λ·exp(−λ·{exposure})", [
        f"{slope}÷{{β′^{{α′}}}}{{Γ(α′)}}·∫λ^{{α′}}·exp(−(β′ + {exposure})·λ)·dλ",
        f"{slope}÷{{α′}}{{β′}}·[1 + ÷{{{exposure}}}{{β′}}]^{{−α′ − 1}}",
    ]


def poisson(model: Any, predictive: Any, exposure: float) -> Lesson:
    integral = [
        "÷{t^{x}}{x!}·÷{β′^{α′}}{Γ(α′)}·∫λ^{α′ + x − 1}·exp(−(β′ + t)·λ)·dλ",
        "÷{Γ(α′ + x)}{Γ(α′)·x!}·[÷{β′}{β′ + t}]^{α′}·[÷{t}{β′ + t}]^{x}",
    ]
    density, statistics = "÷{(λ·t)^{x}}{x!}·exp(−λ·t)", {"K": "Σxᵢ", "T": "Σtᵢ"}
    lesson = _rate(model, "negative binomial", density, statistics, integral, t=exposure)
    return lesson._replace(notes={"model": ["exposure"]})


def gamma(model: Any, predictive: Any) -> Lesson:
    integral = [
        "÷{x^{k − 1}}{Γ(k)}·÷{β′^{α′}}{Γ(α′)}·∫λ^{α′ + k − 1}·exp(−(β′ + x)·λ)·dλ",
        "÷{Γ(α′ + k)}{Γ(α′)·Γ(k)}·÷{β′^{α′}·x^{k − 1}}{(β′ + x)^{α′ + k}}",
    ]
    density, statistics = "÷{λ^{k}·x^{k − 1}}{Γ(k)}·exp(−λ·x)", {"K": "n·k", "T": "Σxᵢ"}
    return _rate(model, "beta prime", density, statistics, integral, k=model.arguments["shape"])


def _lifetimes(model: Any, family: str, slope: str, exposure: str, **known: Any) -> Lesson:
    density, integral = _one_event(slope, exposure)
    statistics = {"K": "", "T": "Σ" + exposure.replace("x", "xᵢ")}
    lesson = _rate(model, family, density, statistics, integral, **known)
    return lesson._replace(notes={"data": ["censored"]})


def exponential(model: Any, predictive: Any) -> Lesson:
    return _lifetimes(model, "Lomax", "", "x")


def weibull(model: Any, predictive: Any) -> Lesson:
    return _lifetimes(model, "Burr", "k·x^{k − 1}·", "x^{k}", k=model.arguments["shape"])


def pareto(model: Any, predictive: Any) -> Lesson:
    density, integral = _one_event("÷{1}{x}·", "log(x/m)")
    statistics, minimum = {"K": "n", "T": "Σlog(xᵢ/m)"}, model.arguments["minimum"]
    lesson = _rate(model, "log-Lomax", density, statistics, integral, m=minimum)
    return lesson._replace(notes={"model": ["minimum"]})


def uniform(model: Any, predictive: Any) -> Lesson:
    n, largest = model.summary
    values = hyperparameters(model, α="shape", m="minimum") | estimated(model, bound="θ̂")
    return Lesson(
        unknown="θ",
        density="÷{1}{θ}·I(0 ≤ x ≤ θ)",
        prior="Pareto(α, m)",
        kernel="θ^{−α − 1}·I(θ ≥ m)",
        statistics={"M": "max·xᵢ"},
        likelihood="θ^{−n}·I(θ ≥ M)",
        updates={"α": "α + n", "m": "max(m, M)"},
        integral=[
            "α′·m′^{α′}·∫θ^{−α′ − 2}·I(θ ≥ max(m′, x))·dθ",
            "÷{α′}{α′ + 1}·÷{m′^{α′}}{max(m′, x)^{α′ + 1}}",
        ],
        family="uniform Pareto",
        estimates={"θ̂": "M"},
        notes={"model": ["indicator"]},
        values=values | {"n": n, "M": largest},
    )
