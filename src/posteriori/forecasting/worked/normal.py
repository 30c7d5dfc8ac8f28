"""The lessons of the normal family: one number, a regression and a vector."""

from typing import Any

import numpy as np

from posteriori.forecasting.worked.lesson import Equations, Lesson, estimated, hyperparameters

_DENSITY = "÷{1}{√{2·π·σ²}}·exp[−÷{(x − μ)²}{2·σ²}]"
_MOMENTS = {"x̄": "÷{1}{n}·Σxᵢ", "S": "Σ(xᵢ − x̄)²"}
_LIKELIHOOD = "exp[−÷{S + n·(x̄ − μ)²}{2·σ²}]"
_MEAN_UPDATES = {"m": "÷{κ·m + n·x̄}{κ + n}", "κ": "κ + n"}


def normal(model: Any, predictive: Any) -> Lesson:
    n, mean, scatter = model.summary
    values = {"n": n, "x̄": mean, "S": scatter} | estimated(model, mean="μ̂", variance="σ̂²")
    values["s²"] = predictive.scale**2
    if model._variance is not None:
        return _known_variance(model, values)
    values |= hyperparameters(model, α="shape", β="scale") | {"ν": predictive.df}
    return (_both_unknown if model._mean is None else _known_mean)(model, values)


def log_normal(model: Any, predictive: Any) -> Lesson:
    return normal(model, predictive)._replace(variable="y")


def _to_student(centre: str, inflation: str = "") -> list[str]:
    """Integrates the variance out of a normal whose own is σ² times `inflation`."""
    return [
        f"÷{{β′^{{α′}}}}{{Γ(α′)·√{{2·π{inflation}}}}}·∫(σ²)^{{−α′ − 3/2}}"
        f"·exp[−÷{{β′ + (x − {centre})²/{f'(2{inflation})' if inflation else 2}}}{{σ²}}]·dσ²",
        f"÷{{Γ(α′ + 1/2)}}{{Γ(α′)·√{{2·π·β′{inflation}}}}}"
        f"·[1 + ÷{{(x − {centre})²}}{{2·β′{inflation}}}]^{{−α′ − 1/2}}",
    ]


def _known_mean(model: Any, values: dict[str, Any]) -> Lesson:
    values |= {"μ": model._mean, "S": model._squares(model.summary)}
    notes: dict[str, list[str | Equations]] = {}
    if model.has_proper_prior:
        values |= {"ν₀": 2 * values["α"], "τ²": values["β"] / values["α"]}
        notes["prior"] = ["chi-squared", {"ν₀": "2·α", "τ²": "÷{β}{α}"}]
        notes["posterior"] = ["chi-squared", {"ν": "ν₀ + n", "s²": "÷{ν₀·τ² + S}{ν₀ + n}"}]
    return Lesson(
        unknown="σ²",
        known=["μ"],
        density=_DENSITY,
        prior="InverseGamma(α, β)",
        kernel="(σ²)^{−α − 1}·exp[−÷{β}{σ²}]",
        statistics={"S": "Σ(xᵢ − μ)²"},
        likelihood="(σ²)^{−n/2}·exp[−÷{S}{2·σ²}]",
        updates={"α": "α + ÷{n}{2}", "β": "β + ÷{S}{2}"},
        integral=_to_student("μ"),
        family="student",
        parameters={"ν": "2·α′", "s²": "÷{β′}{α′}"},
        law="StudentT(ν, μ, s²)",
        estimates={"σ̂²": "÷{S}{n}"},
        plug_in="Normal(μ, σ̂²)",
        notes=notes,
        values=values,
    )


def _known_variance(model: Any, values: dict[str, Any]) -> Lesson:
    values |= hyperparameters(model, m="loc") | {"σ²": model._variance}
    values["τ²"] = model._prior.scale**2
    values["κ"], values["κ′"] = model._variance / np.square(
        [model._prior.scale, model.posterior.scale]
    )
    return Lesson(
        unknown="μ",
        known=["σ²"],
        density=_DENSITY,
        prior="Normal(m, σ²/κ)",
        kernel="exp[−÷{κ·(μ − m)²}{2·σ²}]",
        statistics={"x̄": _MOMENTS["x̄"]},
        likelihood="exp[−÷{n·(x̄ − μ)²}{2·σ²}]",
        updates=_MEAN_UPDATES,
        integral=[
            "÷{√{κ′}}{2·π·σ²}·∫exp[−÷{(x − μ)² + κ′·(μ − m′)²}{2·σ²}]·dμ",
            "÷{1}{√{2·π·σ²·(1 + 1/κ′)}}·exp[−÷{(x − m′)²}{2·σ²·(1 + 1/κ′)}]",
        ],
        family="normal",
        parameters={"s²": "σ²·(1 + 1/κ′)"},
        law="Normal(m′, s²)",
        estimates={"μ̂": "x̄"},
        plug_in="Normal(μ̂, σ²)",
        notes={"prior": ["worth", {"τ²": "", "κ": "÷{σ²}{τ²}"}] * model.has_proper_prior},
        values=values,
    )


def _both_unknown(model: Any, values: dict[str, Any]) -> Lesson:
    return Lesson(
        unknown="μ, σ²",
        density=_DENSITY,
        prior="NormalInverseGamma(m, κ, α, β)",
        kernel="(σ²)^{−α − 3/2}·exp[−÷{2·β + κ·(μ − m)²}{2·σ²}]",
        statistics=_MOMENTS,
        likelihood="(σ²)^{−n/2}·" + _LIKELIHOOD,
        updates=_MEAN_UPDATES
        | {"α": "α + ÷{n}{2}", "β": "β + ÷{S}{2} + ÷{κ·n·(x̄ − m)²}{2·(κ + n)}"},
        integral=_to_student("m′", "·(1 + 1/κ′)"),
        family="student",
        parameters={"ν": "2·α′", "s²": "÷{β′·(1 + 1/κ′)}{α′}"},
        law="StudentT(ν, m′, s²)",
        estimates={"μ̂": "x̄", "σ̂²": "÷{S}{n}"},
        plug_in="Normal(μ̂, σ̂²)",
        values=values | hyperparameters(model, m="mean", κ="count"),
    )


def regression(model: Any, predictive: Any, x: Any) -> Lesson:
    """Its x is called z, and its y is the formulas' x."""
    values = hyperparameters(model, m="mean", Λ="precision", α="shape", β="scale")
    values |= estimated(model, coefficients="ŵ", variance="σ̂²")
    row = model._future({"x": x}, {})["x"].ravel()
    if not model.has_proper_prior:
        values |= {"m": 0, "Λ": 0, "α": -len(row) / 2}
    values |= {"n": model.count, "d": len(row), "z": row, "h": model._line(row)[1]}
    values |= {"ν": predictive.df, "μ": predictive.loc, "s²": predictive.scale**2}
    if model.has_plug_in:
        values["μ̂"] = model.plug_in(x).loc
    return Lesson(
        unknown="w, σ²",
        known=["d", "z"],
        density=_DENSITY.replace("μ", "zᵀw"),
        prior="NormalInverseGamma(m, Λ, α, β)",
        kernel="(σ²)^{−α − d/2 − 1}·exp[−÷{2·β + (w − m)ᵀΛ·(w − m)}{2·σ²}]",
        statistics={},
        likelihood="(σ²)^{−n/2}·exp[−÷{Σ(xᵢ − zᵢᵀw)²}{2·σ²}]",
        updates={
            "Λ": "Λ + Σzᵢ·zᵢᵀ",
            "m": "(Λ′)^{−1}·(Λ·m + Σzᵢ·xᵢ)",
            "α": "α + ÷{n}{2}",
            "β": "β + ÷{Σ(xᵢ − zᵢᵀm′)² + (m′ − m)ᵀΛ·(m′ − m)}{2}",
        },
        integral=_to_student("μ", "·(1 + h)"),
        family="student",
        parameters={"ν": "2·α′", "s²": "÷{β′·(1 + h)}{α′}"},
        law="StudentT(ν, μ, s²)",
        estimates={
            "ŵ": "(Σzᵢ·zᵢᵀ)^{−1}·Σzᵢ·xᵢ",
            "σ̂²": "÷{1}{n}·Σ(xᵢ − zᵢᵀŵ)²",
            "μ̂": "zᵀŵ",
        },
        plug_in="Normal(μ̂, σ̂²)",
        notes={"model": ["regression"], "posterior": ["line", {"μ": "zᵀm′", "h": "zᵀ(Λ′)^{−1}·z"}]},
        variable="y",
        values=values,
    )


def multivariate(model: Any, predictive: Any) -> Lesson:
    n, mean, root = model.summary
    values = hyperparameters(model, m="mean", κ="count", ν="df", Ψ="scale")
    values |= estimated(model, mean="μ̂", covariance="V̂")
    if not model.has_proper_prior:
        values |= {"m": 0, "Ψ": 0}
    values |= {"n": n, "d": len(mean), "x̄": mean, "S": root.T @ root}
    return Lesson(
        unknown="μ, V",
        known=["d"],
        density="det(2·π·V)^{−1/2}·exp[−÷{(x − μ)ᵀV^{−1}·(x − μ)}{2}]",
        prior="NormalInverseWishart(m, κ, ν, Ψ)",
        kernel="det(V)^{−(ν + d + 2)/2}·exp[−÷{tr(Ψ·V^{−1})}{2}]"
        "·exp[−÷{κ·(μ − m)ᵀV^{−1}·(μ − m)}{2}]",
        statistics=_MOMENTS | {"S": "Σ(xᵢ − x̄)(xᵢ − x̄)ᵀ"},
        likelihood="det(V)^{−n/2}·exp[−÷{tr(S·V^{−1}) + n·(x̄ − μ)ᵀV^{−1}·(x̄ − μ)}{2}]",
        updates=_MEAN_UPDATES | {"ν": "ν + n", "Ψ": "Ψ + S + ÷{κ·n}{κ + n}·(x̄ − m)(x̄ − m)ᵀ"},
        integral=[
            "∫Normal(x | m′, (1 + 1/κ′)·V)·InverseWishart(V | ν′, Ψ′)·dV",
            "÷{Γ((ν′ + 1)/2)}{Γ((ν′ − d + 1)/2)·√{det(π·(1 + 1/κ′)·Ψ′)}}"
            "·[1 + ÷{(x − m′)ᵀ(Ψ′)^{−1}·(x − m′)}{1 + 1/κ′}]^{−(ν′ + 1)/2}",
        ],
        family="multivariate t",
        parameters={"k": "ν′ − d + 1", "C": "÷{(1 + 1/κ′)·Ψ′}{k}"},
        law="StudentT(k, m′, C)",
        estimates={"μ̂": "x̄", "V̂": "÷{S}{n}"},
        plug_in="Normal(μ̂, V̂)",
        values=values | {"k": predictive.df, "C": predictive.matrix},
    )
