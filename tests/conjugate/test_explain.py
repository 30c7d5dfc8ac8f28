"""The printed formulas are evaluated, and must give the model's own numbers."""

import json
import math
import re

import numpy as np
import pytest
from scipy import integrate, special

import posteriori as po
from posteriori.distributions.pooled import Pooled
from posteriori.printing.notation import in_text
from tests.conjugate.families import CASES

FUNCTIONS = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "max": max, "I": float, "π": math.pi}
FUNCTIONS |= {"Γ": special.gamma, "B": special.beta, "factorial": special.factorial}
SPELLING = [
    ("σ²", "v"),
    ("τ²", "w"),
    ("₀", "0"),
    ("′", "_new"),
    ("\u0304", "_bar"),
    ("\u0302", "_hat"),
    ("²", "**2"),
    ("[", "("),
    ("]", ")"),
    ("^", "**"),
    ("−", "-"),
    ("×", "*"),
    ("≤", "<="),
    ("≥", ">="),
]
SHOPS = {"price": [5, 8, 10, 12, 15], "ads": [300, 100, 800, 400, 600]}


def python(formula):
    for ours, theirs in SPELLING:
        formula = formula.replace(ours, theirs)
    formula = re.sub(r"(\([^()]*\)|\w)!", r"factorial(\1)", formula)
    formula = re.sub(r"√(\w+)", r"sqrt(\1)", formula).replace("√", "sqrt")
    return re.sub(r"(?<=[\w)]) (?=[\w(])", "*", formula)


def evaluated(formula, values):
    return eval(python(formula), FUNCTIONS, values)


def formulas(step):
    return [in_text(line) for line in step.lines if isinstance(line, tuple)]


def printed_values(steps):
    """Reads each "symbol = formula = numbers = value", and checks that all its sides agree."""
    values = {}
    for line in (line for step in steps for line in formulas(step) if "∼" not in line):
        for equation in re.split(r", (?=[^\s()]+ = )", line):
            symbol, *sides = equation.split(" = ")
            if sides and re.fullmatch(r"\S+", symbol):
                for side in (side for side in sides if "ᵢ" not in side):
                    assert evaluated(side, values) == pytest.approx(float(sides[-1]), rel=2e-5), (
                        line
                    )
                values[python(symbol)] = float(sides[-1])
    return values


@pytest.mark.parametrize("name", CASES)
def test_the_printed_working_arrives_at_the_models_predictive(name):
    case = CASES[name]
    model = case.model.update(case.data, **case.details)
    solution = model.explain(above=2, **case.details)
    values, predictive = printed_values(solution.steps), model.predictive(**case.details)
    _, integral, *closed = (line[2:] for line in formulas(solution.steps[4]) if "∼" not in line)
    factor, integrand, unknown = re.fullmatch(r"(.*)∫(.*) d(\S+)", integral).groups()
    top = 1 if "Beta" in type(model.posterior).__name__ else np.inf
    for x in case.points:
        at, density = values | {"x": x}, np.exp(predictive.log_density(x))
        if "log-normal" in name:
            at, density = values | {"y": math.log(x)}, density * x
        code = compile(python(integrand), "integrand", "eval")
        area = integrate.quad(
            lambda t, at=at, code=code: eval(code, FUNCTIONS, at | {python(unknown): t}),
            -np.inf if unknown == "μ" else 0,
            top,
            epsabs=0,
            epsrel=1e-6,
            limit=200,
        )[0]
        assert evaluated(factor.strip(), at) * area == pytest.approx(density, rel=2e-4)
        for form in (form for form in closed if " = " not in form and form[0] != "="):
            assert evaluated(form, at) == pytest.approx(density, rel=2e-4)
    chances = [float(in_text(cell)) for cell in solution.steps[-1].table[-1][1:]]
    assert chances == pytest.approx([predictive.sf(2), model.plug_in(**case.details).sf(2)], 1e-5)
    assert model.explain("ja", **case.details).latex().count("\\frac") == solution.latex().count(
        "\\frac"
    )
    assert solution.latex().isascii()


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.prior])
def test_the_printed_density_prior_and_likelihood_are_the_models(name):
    case = CASES[name]
    steps = case.model.update(case.data, **case.details).explain(**case.details).steps
    values, thetas = printed_values(steps), case.prior.ppf([0.97, 0.99, 0.999])
    [density], [prior], [likelihood] = (
        [re.split(" = | ∝ ", line)[1] for line in formulas(step) if line.startswith("p(")]
        for step in steps[:3]
    )
    unknown = python(re.search(r"\| (.*?)\)", formulas(steps[0])[0])[1])

    def true(theta, x):
        given = case.likelihood(theta)
        return given.pmf(x) if case.model.discrete else given.pdf(x)

    ratios, x = [], case.data[0]
    for theta in thetas:
        at = values | {unknown: theta, "x": x, "y": math.log(x)}
        slope = x if "log-normal" in name else 1
        assert evaluated(density, at) == pytest.approx(true(theta, x) * slope, rel=1e-4)
        kernels = evaluated(prior, at), evaluated(likelihood, at)
        ratios.append(np.divide(kernels, [case.prior.pdf(theta), true(theta, case.data).prod()]))
    np.testing.assert_allclose(ratios / ratios[0], 1, rtol=1e-3)


@pytest.mark.parametrize("prior", [po.InverseGamma(2, 1), po.ScaledInverseChiSquared(4, 0.5)])
def test_the_normal_with_known_mean(prior):
    model = po.NormalModel(mean=0, variance=prior).update([1.2, -0.7, 0.3, 2.1])
    solution = model.explain(above=4)
    for line in "β′ = β + S/2 = 1 + 6.43 / 2 = 4.215", "τ² = β/α = 1/2 = 0.5", "(8, 0, 1.05375)":
        assert line in solution.text()
    assert solution.text().split()[-2:] == ["0.00228309", "0.000802788"]
    assert "スチューデントの t 分布" in model.explain("ja").markdown()
    assert json.loads(json.dumps(solution.to_dict()))["text"] == repr(solution)


def test_a_regression_is_least_squares_at_the_mean_or_the_given_x():
    sales = [191, 145, 201, 143, 141]
    model = po.RegressionModel().update(SHOPS, sales)
    design = np.c_[np.ones(5), SHOPS["price"], SHOPS["ads"]]
    slopes, [squares], *_ = np.linalg.lstsq(design, sales)
    z = np.array([1, 5, 300])
    scale = squares / 2 * (1 + z @ np.linalg.solve(design.T @ design, z))
    solution = model.explain(x={"ads": 300, "price": 5})
    assert f"StudentT(2, {z @ slopes:.6g}, {scale:.6g})" in solution.text()
    assert "intercept, price, ads" in solution.text()
    assert "z = (1, 10, 440)" in model.explain().text()
    assert solution.latex().isascii()


def test_values_far_from_zero_keep_the_digits_that_differ():
    text = po.NormalModel().update([299792.1, 299792.4, 299792.7]).explain().text()
    assert "[299790.91, 299793.89]" in text  # 4.30265 × 0.3 × √(4/3) either side


def test_vectors_and_categories():
    text = po.MultivariateNormalModel().update(SHOPS).explain().text()
    assert "StudentT(3, (10, 440), (23.2, 840; 840, 116800))" in text  # (1 + 1/n) S / (n − d)
    solution = po.CategoricalModel(categories=["a_{1}", "x"]).update(["x", "x", "a_{1}"]).explain()
    assert "P(x = a_{1})  0.4         0.333333" in solution.text()
    assert r"\mbox{a\_\{1\}}" in solution.latex()
    votes = po.MultinomialModel(categories=["yes", "no"]).update({"no": 9, "yes": 1})
    assert "DirichletMultinomial(10, (2, 10))" in votes.explain().text()


def test_an_improper_prior_censoring_and_a_missing_plug_in_are_told():
    text = po.ExponentialModel().update([3, 5, 9], censored=[0, 0, 1]).explain().text()
    assert "improper" in text
    assert "Gamma(2, 17)" in text
    assert "no plug-in" in po.NormalModel.from_mean(0, 1, sd=1).update([3]).explain().text()


@pytest.mark.parametrize(
    ("model", "options", "fault"),
    [
        (po.BernoulliModel(), {}, "no data"),
        (po.PoissonModel().update([[1, 2], [3, 4]]), {}, "one group"),
        (po.PoissonModel().update([1, 2]), {"exposure": [1, 2]}, "one exposure"),
        (po.NormalModel().update([1]), {}, "two different values"),
        (po.NormalModel().update([1, 2]), {"language": "fr"}, "'en' or 'ja'"),
        (po.MultivariateNormalModel().update(SHOPS), {"above": 1}, "one number"),
        (po.CategoricalModel(categories=500).update([1]), {}, "up to 40"),
        (po.WeibullModel().update([1, 2, 4]), {}, "closed form"),
        (po.PoissonModel(Pooled()).update([[1, 2], [3, 9], [0, 1]])[0], {}, "closed form"),
    ],
)
def test_what_has_no_worked_solution_is_refused(model, options, fault):
    with pytest.raises(po.Error, match=fault):
        model.explain(**options)
