"""Input that carries labels gives the answer of the same input in order, or an error."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import posteriori as po
from posteriori.forecasting.saving import from_data, to_data

X = {"price": [5, 8, 10, 12, 15], "ads": [300, 100, 800, 400, 600]}
SWAPPED = {"ads": X["ads"], "price": X["price"]}
Y = [191, 145, 201, 143, 141]
SALES = po.RegressionModel().update(pd.DataFrame(X), Y)
ANSWERS = po.MultinomialModel(categories=["yes", "no"])


def records(columns):
    return pd.DataFrame(columns).to_dict("records")


def series(**cells):
    return pd.Series(cells)


FRAMES = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, dict]
frames = pytest.mark.parametrize("frame", [*FRAMES, records])
vectors = pytest.mark.parametrize("vector", [pd.Series, dict])


@frames
def test_a_regression_knows_its_columns(frame):
    model = po.RegressionModel().update(frame(X), Y)
    saved = from_data(json.loads(json.dumps(to_data(model))))
    for each in model, saved, pickle.loads(pickle.dumps(model)), model.broadcast_to((2,))[0]:
        assert_allclose(each.predictive(frame(SWAPPED)).mean()[0], 190.34, atol=0.005)
    twice = po.RegressionModel().update(np.tile(pd.DataFrame(X), (2, 1)), Y + Y)
    other = po.RegressionModel().update(frame(SWAPPED), Y)
    for each in model.update(frame(SWAPPED), Y), model.merge(other):
        assert_allclose(each.coefficients.loc, twice.coefficients.loc)
    assert model.check(Y, max, 50, x=frame(SWAPPED)).p_value == (
        model.check(Y, max, 50, x=frame(X)).p_value
    )


@vectors
def test_one_row_of_a_regression(vector):
    row = vector({"shop": "north", "ADS": 300, "price": 5})
    assert SALES.predictive(row).mean() == SALES.predictive([5, 300]).mean()
    assert SALES.plug_in(row).mean() == SALES.plug_in([5, 300]).mean()
    assert SALES.chance_above(195, 3, x=row) == SALES.chance_above(195, 3, x=[5, 300])
    added = SALES.update(vector({"ads": 300, "price": 5}), 191)
    assert added.posterior == SALES.update([5, 300], 191).posterior
    assert SALES.coefficients.marginal("ads") == SALES.coefficients.marginal(2)


def test_rows_are_matched_by_their_index():
    x, y = pd.DataFrame(X, index=list("abcde")), pd.Series(Y, index=list("abcde"))
    assert_allclose(po.RegressionModel().update(x, y[::-1]).posterior.mean, SALES.posterior.mean)
    assert_allclose(SALES.predictive(x).logpdf(y[::-1]), SALES.predictive(x).logpdf(Y))
    line = po.RegressionModel().update(x["price"], y)
    for new in x["price"], x, X["price"]:
        assert_allclose(line.predictive(new).mean(), line.predictive(X["price"]).mean())
    assert line.predictive(x.loc["a"]).mean() == line.predictive(5).mean()


def test_the_prior_of_a_regression_is_read_by_its_labels():
    named = po.RegressionModel.from_mean({"ads": 0.1, "intercept": 200, "price": -5}, 2, sd=9)
    plain = po.RegressionModel.from_mean([200, -5, 0.1], 2, sd=9)
    assert_allclose(*(m.update(pd.DataFrame(X), Y).log_evidence for m in (named, plain)))


@pytest.mark.parametrize(
    "counts",
    [
        series(no=9, yes=1),
        {"No": 9, "yes": 1},
        pd.Series(["no"] * 9 + ["yes", None]).value_counts(dropna=False),
        pd.DataFrame({"answer": ["no"] * 9 + ["yes"]}).value_counts(),
        pl.Series(["no"] * 9 + ["yes"]).value_counts(),
    ],
)
def test_counts_of_categories(counts):
    for model in ANSWERS, po.CategoricalModel(categories=["yes", "no"]):
        assert model.update(counts).posterior == po.Dirichlet([2, 10])


def test_a_crosstab_and_counts_that_lack_a_category():
    crosstab = pd.crosstab(pd.Series(list("aabb")), pd.Series(["no", "no", "no", "yes"]))
    assert ANSWERS.update(crosstab).posterior == po.Dirichlet([2, 4])
    assert ANSWERS.update({"no": 3}).posterior == po.Dirichlet([1, 4])
    assert ANSWERS.update(pd.Series([1, 9])).posterior == po.Dirichlet([2, 10])
    rolls = pd.Series([2, 2, 0])
    for data in rolls, rolls.value_counts():
        assert po.CategoricalModel(categories=3).update(data).posterior == po.Dirichlet([2, 1, 3])


@vectors
def test_priors_and_densities_of_categories(vector):
    shares = vector({"no": 0.9, "yes": 0.1})
    model = po.MultinomialModel.from_mean(shares, 10, categories=["yes", "no"])
    assert model.prior == po.Dirichlet([1, 9])
    assert model.prior.pdf(shares) == model.prior.pdf([0.1, 0.9])
    for each in model.predictive(trials=3), model.likelihood({"p": shares}, trials=3):
        assert each.pmf(vector({"no": 2, "yes": 1})) == each.pmf([1, 2])
        assert_allclose(each.marginal("yes").mean(), 0.3)
    assert po.CategoricalModel(po.Dirichlet(shares)).predictive().pmf("yes") == 0.1
    assert po.Categorical(shares, ["yes", "no"]).pmf("yes") == 0.1


@frames
def test_vectors_of_measurements(frame):
    table = pd.DataFrame(X)
    prior = po.MultivariateNormalModel.from_mean(
        table.mean(), 3, covariance=pd.DataFrame(SWAPPED).cov()
    )
    plain = po.MultivariateNormalModel.from_mean(
        table.mean().to_numpy(), 3, covariance=table.cov().to_numpy()
    )
    ours, expected = prior.update(frame(SWAPPED)), plain.update(table.to_numpy())
    assert_allclose(ours.predictive().logpdf(frame(SWAPPED)), expected.predictive().logpdf(table))
    twice = po.MultivariateNormalModel().update(frame(X)).update(frame(SWAPPED))
    assert_allclose(twice.broadcast_to((2, 3))[1][2].predictive().mean(), [10, 440])


@pytest.mark.parametrize("frame", FRAMES)
def test_one_column_is_one_group(frame):
    model = po.PoissonModel().update(frame({"n": [10, 11, 12]}), exposure=frame({"t": [1, 2, 3]}))
    assert model.posterior == po.Gamma(33.5, 6)


@pytest.mark.parametrize(
    ("model", "name", "cells"),
    [
        (po.PoissonModel.from_mean(1, 1), "exposure", [1, 2, 9]),
        (po.BinomialModel(), "trials", [3, 9, 20]),
        (po.WeibullModel.from_mean(1, 1, shape=2), "censored", [1, 0, 0]),
        (po.GeometricModel(), "weights", [1, 2, 9]),
        (po.GeometricModel(), "groups", [0, 1, 1]),
        (po.CustomModel(lambda x, m, t: -((x - m * t) ** 2), po.Normal(0, 1)), "t", [1, 2, 9]),
    ],
)
def test_what_goes_with_the_values_follows_their_index(model, name, cells):
    values, other = pd.Series([3, 1, 7], [5, 6, 7]), pd.Series(cells, [5, 6, 7])
    expected = model.update([3, 1, 7], **{name: cells}).log_evidence
    assert_allclose(model.update(values, **{name: other[::-1]}).log_evidence, expected)
    with pytest.raises(
        po.DataError, match=f"{name} has the label 0. The labels must be 5, 6 and 7"
    ):
        model.update(values, **{name: pd.Series(cells)})


def test_parameters_and_questions_by_group():
    first, second = series(a=1, b=2), series(b=30, a=10)
    assert po.Gamma(first, second) == po.Gamma([1, 2], [10, 30])
    assert po.Beta.from_mean(first / 4, second) == po.Beta.from_mean([0.25, 0.5], [10, 30])
    assert po.GammaModel(second, po.Gamma(first, 1)).arguments["shape"].tolist() == [10, 30]
    assert po.from_draws(po.Normal, first, second).components == po.Normal([1, 2], [10, 30])
    model = po.PoissonModel.from_mean(first, second)
    assert_allclose(model.predictive(exposure=second).mean(), [10, 60])
    assert_allclose(model.predictive().sf(second), model.predictive().sf([10, 30]))
    assert_allclose(model.chance_above(second, second), model.chance_above([10, 30], [10, 30]))
    coded = po.PoissonModel().update([1, 2], groups=[0, 1])
    assert_allclose(coded.predictive(exposure=pd.Series({1: 10, 0: 2})).mean(), [3, 25])


MISMATCHES = {
    "has the label 'maybe'": lambda: ANSWERS.update({"yes": 1, "maybe": 2}),
    "repeats the label 'YES'": lambda: ANSWERS.update({"yes": 1, "YES": 2}),
    "lacks the label 'no'": lambda: po.CategoricalModel(po.Dirichlet({"yes": 1}), ["yes", "no"]),
    "lacks the label 'ads'": lambda: SALES.predictive({"price": 5, "adverts": 300}),
    "has the label 'shop'": lambda: SALES.update(X | {"shop": Y}, Y),
    "needs the label 'intercept'": lambda: po.RegressionModel.from_mean({"price": 1}, 1, sd=1),
    "one column, but has 'price' and 'ads'": lambda: po.NormalModel().update(pd.DataFrame(X)),
    "has the label 'c'": lambda: po.Normal(series(a=1, b=2), series(a=1, c=2)),
    "has the label 'a'. The labels must be 0 and 1": lambda: (
        po.PoissonModel().update([[1], [2]]).predictive(exposure=series(a=1, b=2))
    ),
}


@pytest.mark.parametrize("message", MISMATCHES)
def test_a_mismatch_is_named(message):
    with pytest.raises(po.Error, match=message):
        MISMATCHES[message]()
