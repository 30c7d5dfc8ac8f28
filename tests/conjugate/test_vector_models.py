"""The contract for categories, vectors and regression."""

import json
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import posteriori as po
from posteriori.forecasting.saving import from_data, to_data
from tests.conjugate.families import panels

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(8, 2)), RNG.normal(size=8)
Y = 1 + X @ [2, -1] + NOISE
SCALE = np.array([[2, 0.5], [0.5, 1]])
WISHART = po.NormalInverseWishart([1, 0], 2, 7, SCALE)
SLOPES = po.MultivariateNormalInverseGamma([1, 0, 2], np.diag([1, 2, 3]) + 0.4, 3, 2)
TALLIES = RNG.multinomial(5, [0.2, 0.3, 0.5], 8)
LABELS = np.array(list("abacbbab"))

# Each is a prior, and the columns that its update takes.
CASES = {
    "categorical": (po.CategoricalModel(po.Dirichlet([1, 2, 0.5, 1]), list("abcd")), [LABELS]),
    "multinomial": (po.MultinomialModel(po.Dirichlet([1, 2, 0.5])), [TALLIES]),
    "multivariate": (po.MultivariateNormalModel(WISHART), [X]),
    "regression": (po.RegressionModel(SLOPES), [X, Y]),
    "through the origin": (po.RegressionModel.from_mean([0, 1], 2, sd=1, intercept=False), [X, Y]),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def updated(model, columns, rows, **options):
    return model.update(*(column[rows] for column in columns), **options)


def log_next(model, columns, row):
    if len(columns) == 2:
        return model.predictive(columns[0][row]).log_density(columns[1][row])
    details = {"trials": 5} if isinstance(model, po.MultinomialModel) else {}
    return model.predictive(**details).log_density(columns[0][row])


def assert_alike(one, other, columns):
    assert_allclose(one.log_evidence, other.log_evidence, rtol=1e-12, atol=1e-13)
    assert_allclose(log_next(one, columns, 0), log_next(other, columns, 0), rtol=1e-12)


def test_evidence_is_the_product_of_one_step_predictives(case):
    (prior, columns), total = case, 0
    stepped = prior
    for row in range(8):
        total += log_next(stepped, columns, row)
        stepped = updated(stepped, columns, row)
    assert_allclose(prior.update(*columns).log_evidence, total, rtol=1e-12)
    assert_alike(stepped, prior.update(*columns), columns)


def test_merging_weights_and_groups(case):
    prior, columns = case
    first, second = updated(prior, columns, slice(3)), updated(prior, columns, slice(3, 8))
    assert_alike(first.merge(second), prior.update(*columns), columns)
    assert_alike(first.update(*[[]] * len(columns)), first, columns)
    weighed = updated(prior, columns, [0, 1, 2], weights=[2, 0, 1])
    assert_alike(weighed, updated(prior, columns, [0, 0, 2]), columns)
    grouped = prior.update(*columns, groups=[2, 2, 2, 0, 0, 0, 0, 0])
    for group, alone in zip(grouped, [second, prior, first], strict=True):
        assert_alike(group, alone, columns)
    assert_allclose(log_next(grouped, columns, 0)[2], log_next(first, columns, 0))
    by_axis = updated(prior, columns, np.arange(6).reshape(2, 3))
    assert_alike(by_axis[0], first, columns)
    for model in prior, first, grouped:
        copy = from_data(json.loads(json.dumps(to_data(model), allow_nan=False)))
        assert_array_equal(log_next(copy, columns, 0), log_next(model, columns, 0))


def test_the_predictive_is_the_average_likelihood(case):
    prior, columns = case
    model = prior.update(*columns)
    details = {"x": X[0]} if len(columns) == 2 else {d.name: 5 for d in model.covariates}
    drawn = model.likelihood(model.draw_parameters(40_000), **details)
    average = np.exp(drawn.log_density(columns[-1][0])).mean()
    assert_allclose(average, np.exp(log_next(model, columns, 0)), rtol=0.02)


def test_categories_are_labels():
    model = po.CategoricalModel(categories=[3, 1, 2]).update([1, "1", 1.0, None, 2])
    predictive = model.predictive()
    assert_allclose(predictive.pmf([3, 1, 2]), np.array([1, 4, 2]) / 7)
    assert_allclose(
        [predictive.cdf(1), predictive.sf(1), predictive.mean()], [5 / 7, 2 / 7, 11 / 7]
    )
    assert predictive.ppf([0.1, 5 / 7, 0.9]).tolist() == [3, 1, 2]
    assert predictive.isf([0.9, 2 / 7, 0.1]).tolist() == [3, 1, 2]
    assert_allclose((predictive.rvs(9000, rng=0) == 1).mean(), 4 / 7, atol=0.02)
    assert model.plug_in().probabilities == {3: 0, 1: 0.75, 2: 0.25}
    assert model.check([1, 1, None, 2], lambda labels: (labels == 1).sum()).p_value > 0.5
    with pytest.raises(po.DataError, match=r"position 1: .* no state 0"):
        model.update([1, 0])


def test_dirichlet_multinomial_against_the_defining_integral():
    counts = np.array([2.0, 3, 4])
    predictive = po.MultinomialModel(po.Dirichlet(counts)).predictive(trials=4)
    tallies = np.array([t for t in product(range(5), repeat=3) if sum(t) == 4])
    u, du = panels([0, 1])
    first, share = np.array(list(product(u, u))).T
    p = np.stack([first, (1 - first) * share, (1 - first) * (1 - share)], axis=-1)
    assert_allclose(po.Dirichlet(counts).pdf(p), stats.dirichlet(counts).pdf(p.T))
    weights = np.outer(du, du).ravel() * (1 - first) * stats.dirichlet(counts).pdf(p.T)
    masses = predictive.pmf(tallies)
    assert_allclose(masses, stats.multinomial.pmf(tallies[:, None], 4, p) @ weights, rtol=1e-10)
    assert_allclose(masses.sum(), 1)
    assert predictive.pmf([1, 1, 1]) == 0
    assert_allclose(predictive.cov(), np.cov(tallies.T, aweights=masses, ddof=0))
    assert_allclose(predictive.marginal(1).pmf(2), masses[tallies[:, 1] == 2].sum())
    assert_allclose(np.cov(predictive.rvs(30_000, rng=0).T), predictive.cov(), atol=0.04)
    assert_allclose(predictive.to_scipy().pmf(tallies), masses)


def test_dirichlet_evidence_of_each_row():
    rows = po.Dirichlet([[1, 1], [0.5, 2]]).log_evidence([[2, 1], [0, 0]])
    assert_allclose(rows, [np.log(1 / 2 * 2 / 3 * 1 / 4), 0], atol=1e-15)


@pytest.mark.parametrize("informed", [True, False])
def test_one_dimension_is_the_univariate_model(informed):
    vectors = po.MultivariateNormalModel(
        po.NormalInverseWishart([0], 1, 4, [[2]]) if informed else None
    )
    numbers = po.NormalModel(prior=po.NormalInverseGamma(0, 1, 2, 1) if informed else None)
    vectors, numbers = vectors.update(Y[:, None]), numbers.update(Y)
    assert_allclose(vectors.predictive().pdf([9]), numbers.predictive().pdf(9), rtol=1e-12)
    assert_allclose(vectors.predictive().marginal(0).sf(9), numbers.predictive().sf(9), rtol=1e-12)
    assert_allclose(vectors.plug_in().pdf([9]), numbers.plug_in().pdf(9), rtol=1e-12)
    if informed:
        assert_allclose(vectors.log_evidence, numbers.log_evidence, rtol=1e-12)


def test_multivariate_predictive():
    predictive = po.MultivariateNormalModel().update(X).predictive()
    expected = stats.multivariate_t(X.mean(axis=0), np.cov(X.T) * 7 * 9 / 8 / 6, df=6)
    assert_allclose(predictive.logpdf(X), expected.logpdf(X))
    assert_allclose(predictive.to_scipy().logpdf(X), expected.logpdf(X))
    assert_allclose(
        np.cov(predictive.rvs(100_000, rng=0).T), predictive.cov(), rtol=0.05, atol=0.02
    )
    far = po.MultivariateNormalModel().update(X + 1e9).predictive()
    assert_allclose(far.pdf(X + 1e9), predictive.pdf(X), rtol=1e-5)
    with pytest.raises(po.ModelError, match="one plane"):
        po.MultivariateNormalModel().update(np.c_[Y, 0.1 * Y]).predictive()


def test_regression_gives_the_classical_prediction_interval():
    design, new = np.c_[np.ones(8), X], np.array([1, 2, -3])
    coefficients, [squares], *_ = np.linalg.lstsq(design, Y)
    covariance = np.linalg.inv(design.T @ design) * squares / 5
    expected = stats.t(5, new @ coefficients, np.sqrt(squares / 5 + new @ covariance @ new))
    model = po.RegressionModel().update(X, Y)
    assert_allclose(model.predictive(new[1:]).interval(0.9), expected.interval(0.9))
    assert_allclose(model.coefficients.loc, coefficients)
    assert_allclose(model.coefficients.matrix, covariance)
    assert_allclose(model.posterior.precision, design.T @ design)
    assert_allclose(model.plug_in(new[1:]).var(), squares / 8)
    assert_allclose(model.chance_above(12, x=new[1:]), expected.sf(12))
    assert model.check(Y, np.max, x=X).p_value > 0.1
    far = po.RegressionModel().update(X[:4] + 1e9, Y[:4] + 1e9).update(X[4:] + 1e9, Y[4:] + 1e9)
    assert_allclose(far.predictive(new[1:] + 1e9).cdf(1e9 + 8), expected.cdf(8), rtol=1e-5)


def test_regression_evidence_is_a_multivariate_t():
    design = np.c_[np.ones(8), X]
    shape = (np.eye(8) + design @ np.linalg.inv(SLOPES.precision) @ design.T) * 2 / 3
    expected = stats.multivariate_t(design @ SLOPES.mean, shape, df=6).logpdf(Y)
    assert_allclose(po.RegressionModel(SLOPES).update(X, Y).log_evidence, expected, rtol=1e-12)


def test_regression_with_a_nearly_perfect_fit():
    x = np.arange(8.0)
    tight, loose = (po.RegressionModel().update(x, 3 * x + size * NOISE) for size in (1e-8, 1))
    assert_allclose(tight.predictive([9, 10]).std(), 1e-8 * loose.predictive([9, 10]).std(), 1e-5)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X[:3], Y[:3]),
        (np.c_[Y, 0.3 * Y], NOISE),
        (np.c_[Y, [0.1] * 8], NOISE),
        (X, X @ [0.1, 3] + 1e4),
    ],
)
def test_regression_refuses_what_the_data_leave_open(x, y):
    with pytest.raises(po.ModelError, match="more rows than coefficients"):
        po.RegressionModel().update(x, y).predictive([1, 1])
