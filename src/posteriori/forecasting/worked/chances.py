"""The lessons of unknown chances, with a beta or a Dirichlet prior."""

from typing import Any

from posteriori.forecasting.worked.lesson import Lesson, estimated, hyperparameters


def _chance(
    model: Any,
    family: str,
    ways: str,
    outcomes: tuple[str, str],
    sums: tuple[str, str],
    **known: Any,
) -> Lesson:
    """An observation is so many successes and failures, which can come in so many `ways`."""
    (successes, failures), (n, counts, _) = outcomes, model.summary
    values = hyperparameters(model, a="a", b="b") | estimated(model, p="θ̂")
    return Lesson(
        unknown="θ",
        known=[*known],
        density=f"{ways}θ^{{{successes}}}·(1 − θ)^{{{failures}}}",
        prior="Beta(a, b)",
        kernel="θ^{a − 1}·(1 − θ)^{b − 1}",
        statistics=dict(zip("SF", sums, strict=True)),
        likelihood="θ^{S}·(1 − θ)^{F}",
        updates={"a": "a + S", "b": "b + F"},
        integral=[
            f"{ways}÷{{1}}{{B(a′, b′)}}"
            f"·∫θ^{{a′ + {successes} − 1}}·(1 − θ)^{{b′ + {failures} − 1}}·dθ",
            f"{ways}÷{{B(a′ + {successes}, b′ + {failures})}}{{B(a′, b′)}}",
        ],
        family=family,
        estimates={"θ̂": "÷{S}{S + F}"},
        notes={"model": [f"{family} value"], "predictive": ["beta function"]},
        values=values | known | {"n": n, "S": counts[0], "F": counts[1]},
    )


def binomial(model: Any, predictive: Any, trials: float) -> Lesson:
    ways, sums = "÷{N!}{x!·(N − x)!}·", ("Σxᵢ", "Σ(Nᵢ − xᵢ)")
    return _chance(model, "beta-binomial", ways, ("x", "N − x"), sums, N=trials)


def bernoulli(model: Any, predictive: Any) -> Lesson:
    lesson = _chance(model, "Bernoulli", "", ("x", "1 − x"), ("Σxᵢ", "n − S"))
    values = {**lesson.values, "q": predictive.pmf(1)}
    parameters = {"q": "÷{a′}{a′ + b′}"}
    return lesson._replace(
        parameters=parameters, law="Bernoulli(q)", plug_in="Bernoulli(θ̂)", values=values
    )


def negative_binomial(model: Any, predictive: Any) -> Lesson:
    ways, r = "÷{Γ(r + x)}{Γ(r)·x!}·", model.arguments["successes"]
    return _chance(model, "beta negative binomial", ways, ("r", "x"), ("n·r", "Σxᵢ"), r=r)


def geometric(model: Any, predictive: Any) -> Lesson:
    return _chance(model, "beta-geometric", "", ("1", "x"), ("n", "Σxᵢ"))


def categorical(model: Any, predictive: Any) -> Lesson:
    n, counts, _ = model.summary
    values = hyperparameters(model, α="counts") | estimated(model, p="θ̂")
    return Lesson(
        unknown="θ",
        density="θ_{x}",
        prior="Dirichlet(α)",
        kernel="Πⱼθⱼ^{αⱼ − 1}",
        statistics={"c": ""},
        likelihood="Πⱼθⱼ^{cⱼ}",
        updates={"α": "α + c"},
        integral=["÷{1}{B(α′)}·∫θ_{x}·Πⱼθⱼ^{α′ⱼ − 1}·dθ", "÷{α′_{x}}{Σⱼα′ⱼ}"],
        family="categorical",
        parameters={"q": "÷{α′}{Σⱼα′ⱼ}"},
        law="Categorical(q)",
        estimates={"θ̂": "÷{c}{Σⱼcⱼ}"},
        plug_in="Categorical(θ̂)",
        notes={"data": ["counts"], "predictive": ["beta function"]},
        values=values | {"n": n, "c": counts, "q": model.posterior.mean()},
    )


def multinomial(model: Any, predictive: Any, trials: float) -> Lesson:
    lesson, ways = categorical(model, predictive), "÷{N!}{Πⱼxⱼ!}·"
    return lesson._replace(
        known=["N"],
        density=ways + "Πⱼθⱼ^{xⱼ}",
        integral=[ways + "÷{1}{B(α′)}·∫Πⱼθⱼ^{α′ⱼ + xⱼ − 1}·dθ", ways + "÷{B(α′ + x)}{B(α′)}"],
        family="Dirichlet-multinomial",
        parameters={},
        law="DirichletMultinomial(N, α′)",
        plug_in="Multinomial(N, θ̂)",
        values={**lesson.values, "N": trials},
    )
