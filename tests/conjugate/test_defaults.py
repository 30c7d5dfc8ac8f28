"""Calls with no options that must not mislead: seeds, comparisons, exposures and sizes."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import posteriori as po
from posteriori.forecasting.saving import from_data, to_data
from tests.conjugate.families import CASES

COUNTS, HOURS = [5, 1, 14, None, 30], [94.3, 15.7, 126, 1, 500]


@pytest.mark.parametrize(("successes", "chance"), [(505, 0.564), (500, 0.5)])
def test_separate_models_draw_independently(successes, chance):
    a, b = (po.BinomialModel().update(k, trials=10_000) for k in (500, successes))
    first, second = (model.draw_parameters(20_000)["p"] for model in (a, b))
    assert_allclose((second > first).mean(), chance, atol=0.015)
    futures = (model.sample(1, 20_000, trials=10_000)[:, 0] for model in (a, b))
    assert abs(np.corrcoef(*futures)[0, 1]) < 0.03
    assert_array_equal(a.draw_parameters(20_000)["p"], first)
    assert not np.array_equal(a.update([], trials=1).draw_parameters(20_000)["p"], first)
    assert_array_equal(a.draw_parameters(9, 3)["p"], a.posterior.rvs(9, 3))


def test_predictives_from_draws_are_independent_too():
    a, b = (po.from_draws(po.Normal, [0, 1], 1).sample(1, 20_000)[:, 0] for _ in range(2))
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.03


def test_a_fresh_process_draws_what_a_busy_one_does():
    call = "[po.PoissonModel().update([4, 711]).sample(2, 2).tolist() for _ in 'AA']"
    script = [sys.executable, "-c", f"import posteriori as po; print({call})"]
    po.PoissonModel().update([4, 712]).sample(2, 2)
    assert subprocess.check_output(script, text=True).strip() == str(eval(call))


@pytest.mark.parametrize("name", CASES)
def test_only_models_of_the_same_data_are_compared(name):
    prior, data, covariates = CASES[name].model, CASES[name].data, CASES[name].details
    whole = prior.update(data, **covariates)
    pieces = prior.update(data[:1:-1], **covariates).merge(prior.update(data[:2], **covariates))
    grouped = prior.update(data * 2, groups=[0] * 4 + [1] * 4, **covariates)
    chances = po.compare({"whole": whole, "pieces": pieces, "group": grouped[1]})
    assert_allclose(list(chances.values()), 1 / 3)
    with pytest.raises(po.DataError, match="'a' and 'b' have seen different values"):
        po.compare({"a": whole, "b": prior.update([data[1], *data[1:]], **covariates)})


def test_data_that_differ_only_a_little():
    rate, life = po.PoissonModel.from_mean(2, 1), po.ExponentialModel.from_mean(2, 1)
    tallies = po.MultinomialModel(categories=2)
    custom = po.CustomModel(stats.poisson.logpmf, po.Gamma(2, 1), discrete=True)
    for a, b in [
        (rate.update([0, 3, 3]), rate.update([1, 1, 4])),
        (rate.update([0, 3, 3]), custom.update([1, 1, 4])),
        (rate.update(3, exposure=10), rate.update(3, exposure=1000)),
        (life.update([1, 2]), life.update([1, 2], censored=[0, 1])),
        (tallies.update([5, 1]), tallies.update([1, 5])),
    ]:
        with pytest.raises(po.DataError, match="different values"):
            po.compare({"a": a, "b": b})


def test_the_same_data_in_models_of_other_layouts():
    y, counts = [1, 2, 4], {"a": 5, "b": 1}
    line = po.RegressionModel.from_mean([0, 0], 1, sd=1).update([7, 8, 9], y)
    pairs = [(line, po.NormalModel.from_mean(0, 1, sd=1).update(y))]
    for family in po.CategoricalModel, po.MultinomialModel:
        pairs.append([family(categories=list(order)).update(counts) for order in ("ab", "ba")])
    for a, b in pairs:
        odds = np.exp(a.log_evidence - b.log_evidence)
        assert_allclose(po.compare({"a": a, "b": b})["a"], odds / (1 + odds))


def test_networks_are_not_compared():
    with pytest.raises(po.ModelError, match="'a' is a Network"):
        po.compare({"a": po.examples.circuit(), "b": po.examples.circuit()})


@pytest.mark.parametrize(
    ("prior", "name"), [(po.PoissonModel(), "exposure"), (po.BinomialModel(), "trials")]
)
def test_exposures_and_trials_are_never_taken_for_one(prior, name):
    given = {name: np.ceil(HOURS)}
    model = prior.update(COUNTS, **given)
    for each in model, prior.merge(model), model.broadcast_to((2,))[1], from_data(to_data(model)):
        for ask in (
            each.predictive,
            each.plug_in,
            lambda each=each: each.sample(2),
            lambda each=each: each.chance_above(3),
            lambda each=each: each.update(1),
            lambda each=each: each.check([1, 0], max),
        ):
            with pytest.raises(po.DataError, match=f"Give {name}="):
                ask()
    pieces = prior.update(COUNTS[:2], **{name: given[name][:2]})
    pieces = pieces.update(COUNTS[2:], **{name: given[name][2:]})
    grouped = prior.update([[0] * 5, COUNTS], **given)
    expected = model.check(COUNTS, max, 200, 0, **given).replicated
    for each in model, pieces, grouped[1]:
        assert_array_equal(each.check(COUNTS, max, 200, 0).replicated, expected)


def test_nor_are_the_totals_of_counts_or_a_custom_model_s_covariates():
    data = [[3, 4], [10, 0]]
    model = po.MultinomialModel(categories=2).update(data)
    assert set(model.check(data, lambda counts: counts[1].sum(), 20).replicated) == {10}
    with pytest.raises(po.DataError, match="Give trials="):
        model.predictive()
    custom = po.CustomModel(lambda x, m, t=1: -((x - m * t) ** 2), po.Normal(0, 1))
    with pytest.raises(po.DataError, match="Give t="):
        custom.update([1, 2], t=[3, 4]).predictive()


NORMAL = po.NormalModel().update([1, 2, 4])


@pytest.mark.parametrize(
    "ask",
    [
        lambda: NORMAL.sample(10**6),
        lambda: NORMAL.draw_parameters(10**10),
        lambda: NORMAL.check([1, 2, 4], max, 10**10),
        lambda: NORMAL.predictive().rvs((10**6, 10**6)),
        lambda: NORMAL.exceedances(3, 5).rvs(10**10),
        lambda: po.Dirichlet(np.ones(10**4)).rvs(10**6),
        lambda: po.from_draws(po.Normal, [0, 1], 1).sample(10**7),
        lambda: po.Normal(np.zeros(10**5), 1).pdf(np.zeros((10**5, 1))),
        lambda: po.CategoricalModel(categories=10**10),
        lambda: po.CategoricalModel(categories=1000).update([0, 0], groups=[0, 10**7]),
        lambda: po.MultivariateNormalModel().update(np.zeros(10**5)),
    ],
)
def test_what_memory_cannot_hold_is_refused(ask):
    with pytest.raises(po.TooLarge, match="limit is"):
        ask()
