import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import posteriori as po
from tests.conjugate.families import panels

EFFECTS, ERRORS = np.array([[28, 8, -3, 7, -1, 1, 18, 12], [15, 10, 16, 11, 9, 11, 10, 18]], float)
SITES = list("aaabbbcccddd")
COUNTS = np.array([0, 1, 3, 6, 4, 9, 2, 2, 1, 0, 5, 3])
POOLED = po.Pooled()
MODELS = {
    "chances": po.BinomialModel(POOLED).update(COUNTS, trials=10, groups=SITES),
    "rates": po.PoissonModel(POOLED).update(COUNTS, groups=SITES),
    "means": po.NormalModel(POOLED).update(COUNTS, groups=SITES),
    "logs": po.LogNormalModel(POOLED, 0.3).update(COUNTS + 1, groups=SITES),
    "lifetimes": po.ExponentialModel(POOLED).update(COUNTS + 1, censored=COUNTS > 5, groups=SITES),
}


def test_rat_tumours(shared):
    tumours, rats = np.loadtxt(shared / "data" / "rat_tumors.csv", delimiter=",", skiprows=6).T
    model = po.BinomialModel(p=POOLED).update(tumours[:, None], trials=rats[:, None])
    means = [each.posterior.mean() for each in (model[0], model[-1], model.new_group())]
    assert_allclose(means, [0.06357, 0.21086, 0.14430], rtol=0, atol=5e-6)


def test_eight_schools():
    model = po.NormalModel(mean=POOLED, variance=ERRORS**2).update(EFFECTS[:, None])
    expected = [11.400, 7.895, 6.131, 7.645, 5.126, 6.139, 10.667, 8.457]
    assert_allclose(model.posterior.mean(), expected, rtol=0, atol=5e-4)
    assert not model.has_weak_hyperprior


def test_rates_agree_with_the_defining_integral():
    (t, dt), (m, dm) = panels(np.linspace(-12, 5, 12)), panels(np.linspace(-12, 14, 30))
    shape, totals = np.exp(-2 * t)[:, None, None], COUNTS.reshape(4, 3).sum(axis=1)
    rate = shape / np.exp(m)[:, None]
    fits = stats.nbinom(shape, rate / (rate + 3)).pmf(totals).prod(axis=-1)
    weights = fits * np.outer(np.exp(t) * dt, stats.norm(np.log(36.5 / 12), 3).pdf(m) * dm)
    each = stats.nbinom(shape + totals, (rate + 3) / (rate + 4)).sf(4)
    expected = np.tensordot(weights / weights.sum(), each)
    assert_allclose(MODELS["rates"].predictive().sf(4), expected, rtol=2e-4)


def test_means_with_a_shared_variance_agree_with_the_defining_integral():
    (t, dt), averages = panels(np.linspace(-16, 12, 15)), COUNTS.reshape(4, 3).mean(axis=1)
    offsets, between = averages - COUNTS.mean(), 1 / 3 + np.exp(2 * t)
    squares = np.sum((COUNTS - averages.repeat(3)) ** 2) + offsets @ offsets / between
    shrinkage = np.average(1 / 3 / between, weights=between**-1.5 * squares**-5.5 * np.exp(t) * dt)
    assert_allclose(MODELS["means"].posterior.mean(), averages - shrinkage * offsets, rtol=1e-6)


def test_categories_agree_with_the_defining_integral():
    counts = np.array([[5, 1, 0], [2, 2, 3], [7, 0, 1], [1, 4, 2]])
    model = po.MultinomialModel(POOLED, 3).update(counts[:, None])
    (t, dt), (u, du) = panels(np.linspace(-7, 5, 5)), panels([0, 1])
    first, rest = np.meshgrid(u, u, indexing="ij")
    means = np.stack([first, (1 - first) * rest, (1 - first) * (1 - rest)], axis=-1).reshape(-1, 3)
    prior = np.multiply.outer(np.exp(-2 * t), means)[:, :, None]
    after = prior + counts
    logs = [
        special.gammaln(a).sum(axis=-1) - special.gammaln(a.sum(axis=-1)) for a in (after, prior)
    ]
    weights = np.exp((logs[0] - logs[1]).sum(axis=-1))
    weights *= np.outer(np.exp(t) * dt, np.outer((1 - u) * du, du))
    expected = np.tensordot(weights / weights.sum(), after / after.sum(axis=-1, keepdims=True))
    assert_allclose(model.posterior.mean(), expected, atol=0.003)
    squares = model.posterior.var() + model.posterior.mean() ** 2
    assert_allclose(model.predictive(trials=2).pmf([2, 0, 0]), squares[:, 0])
    assert_allclose(model.posterior.rvs((4000, 4), 0).mean(axis=0), expected, atol=0.02)
    labels = po.CategoricalModel(POOLED, 3).update(
        np.tile([0, 1, 2], 4), weights=counts.ravel(), groups=SITES
    )
    assert_allclose(labels.predictive().p, model.posterior.mean())


@pytest.mark.parametrize("name", MODELS)
def test_every_question_averages_over_the_same_population(name):
    model, future = MODELS[name], {"trials": 10} if name == "chances" else {}
    chances = model.predictive(**future).sf(3)
    assert_allclose(model["b"].predictive(**future).sf(3), chances[1])
    assert_allclose(model["b"].chance_above(3, **future), chances[1], rtol=1e-7)
    assert_allclose((model.sample(1, 8000, **future) > 3).mean(axis=(0, 2)), chances, atol=0.02)
    assert_allclose(model.posterior.cdf(model.posterior.ppf(0.1)), 0.1, rtol=1e-9)
    assert model.new_group().count == 0
    assert np.ptp(model.new_group().posterior.interval()) > np.ptp(model["c"].posterior.interval())
    assert_array_equal(pickle.loads(pickle.dumps(model)).predictive(**future).sf(3), chances)


def test_pieces_give_the_same_as_all_at_once():
    start, whole = po.PoissonModel(POOLED), MODELS["rates"].posterior.mean()
    early = start.update(COUNTS[:9], groups=SITES[:9])
    assert_allclose(early.update(COUNTS[9:], groups=SITES[9:]).posterior.mean(), whole)
    assert_allclose(early.new_group().update(COUNTS[9:]).posterior.mean(), whole[3])
    most = start.update(COUNTS[:-1], groups=SITES[:-1])
    assert_allclose(most["d"].update(COUNTS[-1]).posterior.mean(), whole[3])


def test_two_hundred_suppliers():
    rng = np.random.default_rng(0)
    truth, parts = rng.beta(4, 170, 200), rng.integers(3, 15, (200, 1))
    defects = rng.binomial(parts, truth[:, None])
    pooled, apart = (po.BinomialModel(p).update(defects, trials=parts) for p in (POOLED, None))
    errors = [np.mean((each.posterior.mean() - truth) ** 2) for each in (pooled, apart)]
    assert errors[0] < errors[1] / 10
    assert np.count_nonzero(pooled.posterior.sf(0.05) > 0.5) <= np.count_nonzero(truth > 0.05)


@pytest.mark.parametrize(
    ("successes", "trials", "low", "high", "weak"),
    [
        ([30] * 40, 100, 0.299, 0.301, False),
        ([3e8] * 4, 1e9, 0.29999, 0.30001, False),
        ([0] * 40, 10, 1e-5, 0.003, True),
        ([2, 3], 10, 0.2, 0.32, True),
    ],
)
def test_no_spread_all_zeros_and_two_groups(successes, trials, low, high, weak):
    values = np.array(successes)[:, None]
    chances = po.BinomialModel(POOLED).update(values, trials=trials)
    rates = po.PoissonModel(POOLED).update(values, exposure=trials)
    for model in chances, rates:
        assert low < model[0].posterior.mean() < high
        assert np.isfinite(model.new_group().posterior.interval()).all()
        assert ("a weak prior" in model[0].describe()) == weak


def test_groups_have_labels():
    frame = pd.DataFrame({"site": ["north", "south", "North"], "x": [1, 5, 2]})
    model = po.PoissonModel().update(frame.x, groups=frame.site[::-1]).update(7, groups="west")
    assert model.group_labels == (("north", "south", "west"),)
    assert model["north"].posterior == po.Gamma(3.5, 2)
    assert model.predictive(exposure={"west": 2, "north": 1, "south": 1}).mean()[2] == 15


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (lambda: MODELS["rates"]["e"], "has no state 'e'"),
        (lambda: po.PoissonModel().update([[1], [2]])["a"], "have no labels"),
        (lambda: po.PoissonModel().update([[1], [2]]).update(1, groups="a"), "cannot gain one"),
        (lambda: po.PoissonModel().update([1, 2], groups=["a", None]), "1: the group is missing"),
        (lambda: po.UniformModel(POOLED), "cannot pool"),
        (lambda: po.NormalModel(0, POOLED), "Only the mean"),
        (lambda: po.PoissonModel().new_group(), "no population"),
        (lambda: po.PoissonModel(POOLED).predictive(), "no posterior"),
        (lambda: MODELS["rates"].log_evidence, "pooled prior is learnt"),
    ],
)
def test_mistakes(call, fault):
    with pytest.raises(po.Error, match=fault):
        call()
