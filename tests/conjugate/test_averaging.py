import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import posteriori as po
from posteriori.forecasting.doubts import doubts
from tests.conjugate import test_contract as contract

SIZES = np.array([1.2, 0.7, 3.3, 2.1, 1.6, 5.0, 2.4, 0.9, 1.9, 2.8, 1.4, 3.9])


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("normal", lambda rng: rng.normal(0, 1, 300)),
        ("student-t", lambda rng: 100 + rng.standard_t(2, 300)),
        ("lognormal", lambda rng: rng.lognormal(0, 1, 300)),
        ("weibull", lambda rng: rng.weibull(9, 300)),
        ("poisson", lambda rng: rng.poisson(4, 300)),
        ("negative-binomial", lambda rng: rng.negative_binomial(1, 0.1, 300)),
        ("bernoulli", lambda rng: rng.random(300) < 0.3),
        ("categorical", lambda rng: rng.choice(["a", "b"], 300)),
    ],
)
def test_the_true_family_carries_the_weight(family, draw):
    assert po.forecast(draw(np.random.default_rng(0))).weights[family] > 0.5


@pytest.mark.parametrize("keywords", [{}, {"censored": SIZES > 3}, {"groups": list("abc") * 4}])
def test_no_answer_depends_on_the_unit(keywords):
    one, other = (po.forecast(SIZES * unit, **keywords) for unit in (1, 1.37e-30))
    assert one.weights == pytest.approx(other.weights, rel=1e-6)
    assert min(one.weights.values()) > 0.001
    assert_allclose(one.predictive().ppf(0.9) * 1.37e-30, other.predictive().ppf(0.9), rtol=1e-6)


def test_two_values_cannot_tell_families_of_one_kind_apart():
    """Every location-scale family gives them the marginal likelihood 1 / (2 × their distance)."""
    weights = po.forecast([10.0, 10.01]).weights
    assert_allclose(list(weights.values()), 0.2, rtol=0.01)


def test_the_average_answers_as_a_model_does():
    model = po.forecast(SIZES[:5]).update(SIZES[5:])
    assert model.weights == po.forecast(SIZES).weights
    predictive = pickle.loads(pickle.dumps(model)).predictive()
    contract.test_quantiles_invert_the_tails(predictive)
    contract.test_draws_follow_the_cdf(predictive)
    each = sum(model.weights[name] * one.predictive().sf(4) for name, one in model.models.items())
    assert_allclose([predictive.sf(4), model.chance_above(4)], each, rtol=1e-7)
    any_of_five = (model.sample(5, 5000) > 4).any(axis=1).mean()
    assert_allclose(model.exceedances(4, 5).sf(0), any_of_five, atol=0.02)
    assert "normal" in po.forecast([1, 2, 3]).update([-1.5]).weights


def test_groups_are_pooled_unless_the_data_object():
    x, groups = np.random.default_rng(0).normal(0, 1, 60), np.repeat(["a", "b"], 30)
    assert po.forecast(x, groups=groups).is_pooled
    unequal = po.forecast(x * np.repeat([1, 10], 30), groups=groups)
    assert not unequal.is_pooled
    assert_allclose(
        unequal["a"].predictive().interval(), po.forecast(x[:30]).predictive().interval()
    )


def test_a_spread_far_from_the_first_guess_is_found():
    assert po.forecast([0, 10**12, 5 * 10**11]).predictive().cdf(10**9) > 0.2


def kinds(start, x):
    return [each.kind for each in doubts(start.update(x), x, np.zeros(len(x), int), {})]


def test_doubts_name_what_is_wrong():
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, 100)
    assert kinds(po.NormalModel(), x + np.arange(100) / 30) == ["trend"]
    assert kinds(po.NormalModel(), np.insert(x, 50, 9)) == ["outliers"]
    assert kinds(po.NormalModel(), x + rng.choice([0, 7], 100)) == ["shape"]
    assert kinds(po.PoissonModel(), np.round(50 + x)) == ["spread"]
    assert kinds(po.NormalModel(), np.round(rng.normal(0, 1, 2000))) == []


def test_data_that_fit_seldom_raise_a_doubt():
    rng = np.random.default_rng(0)
    alarms = [bool(kinds(po.NormalModel(), rng.normal(0, 1, 15))) for _ in range(100)]
    alarms += [bool(kinds(po.PoissonModel(), rng.poisson(2, 40) * 1.0)) for _ in range(100)]
    assert sum(alarms) <= 4


def test_the_chance_that_the_second_is_better():
    models = {k: po.BinomialModel().update(k, trials=10_000) for k in (500, 505)}
    assert_allclose(po.rank(models).chance_best[505], 0.564249, rtol=0, atol=5e-7)
    assert_allclose(po.rank(models, lowest=True).chance_best[500], 0.564249, rtol=0, atol=5e-7)


def test_a_ranking_agrees_with_closed_forms():
    means = {k: po.NormalModel(po.Normal(*v), 1) for k, v in {"a": (0, 4), "b": (1, 0.01)}.items()}
    ranking, gap = po.rank(means), stats.norm(1, np.hypot(4, 0.01))
    assert_allclose(ranking.chance_best["b"], gap.sf(0), rtol=1e-7)
    assert_allclose(ranking.expected_loss["a"], gap.expect(lb=0), rtol=1e-6)
    assert_allclose(ranking.difference["b"], gap.ppf([0.5, 0.025, 0.975]), rtol=1e-5)
    with pytest.raises(po.ModelError, match="Use difference"):
        ranking.lift  # noqa: B018
    rates = po.rank({"a": po.PoissonModel(po.Gamma(3, 2)), "b": po.PoissonModel(po.Gamma(40, 9))})
    ratio = stats.betaprime(40, 3, scale=2 / 9)
    assert_allclose(rates.lift["b"], ratio.ppf([0.5, 0.025, 0.975]) - 1, rtol=1e-4)


def test_forecasts_are_ranked_by_their_medians_whatever_their_families():
    flat = np.linspace(-1, 1, 400)
    ranking = po.rank({"flat": po.forecast(flat), "skewed": po.forecast(SIZES)})
    assert (ranking.parameter, round(ranking.chance_best["skewed"], 3)) == ("median", 1)


def test_many_rivals_of_any_width_share_their_panels():
    rng = np.random.default_rng(0)
    means, sds = rng.normal(size=40), np.exp(rng.normal(-0.5, 1, 40))
    models = [po.NormalModel(po.Normal(*own), 1) for own in zip(means, sds, strict=True)]
    ranking, x = po.rank(dict(enumerate(models))), np.linspace(-5, 60, 20_000)[:, None]
    below = stats.norm.logcdf(x, means, sds)
    best = np.exp(stats.norm.logpdf(x, means, sds) + below.sum(axis=1, keepdims=True) - below)
    assert_allclose([*ranking.chance_best.values()], np.trapezoid(best, x, axis=0), atol=1e-7)


def test_groups_of_zeros_tie():
    ranking = po.rank(po.BinomialModel(po.Pooled()).update([0, 0], trials=10, groups=["a", "b"]))
    assert_allclose(ranking.chance_best["a"], 0.5)
    assert ranking.lift["b"].low < 0 < ranking.lift["b"].high


def test_pooled_groups_are_ranked_jointly():
    model = po.PoissonModel(po.Pooled()).update([9, 14, 11], groups=list("abc"))
    ranking, drawn = po.rank(model), model.draw_parameters(100_000, 0)["rate"]
    wins, losses = np.bincount(drawn.argmax(axis=1)), drawn.max(axis=1)[:, None] - drawn
    assert_allclose(list(ranking.chance_best.values()), wins / 100_000, atol=0.005)
    assert_allclose(list(ranking.expected_loss.values()), losses.mean(axis=0), rtol=0.02)
    lifts = drawn[:, 1] / drawn[:, 0] - 1
    assert_allclose(ranking.lift["b"], np.quantile(lifts, [0.5, 0.025, 0.975]), rtol=0.03)


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (lambda: po.rank({"a": po.BernoulliModel()}), "two or more"),
        (lambda: po.rank({"a": po.BernoulliModel(), "b": 3}), "two or more models"),
        (
            lambda: po.rank({"a": po.BernoulliModel(), "b": po.PoissonModel().update(1)}),
            "p and rate",
        ),
        (lambda: po.rank(po.BernoulliModel().broadcast_to((51,))), "up to 50"),
        (lambda: po.forecast(["1.5", "2,5", "3"]), "must be numeric"),
        (lambda: po.forecast([1, 2], trials=3, exposure=2), "takes no 'exposure'"),
        (lambda: po.forecast([1, 2], trials=3).update([1]), "had values and trials"),
        (lambda: po.forecast([1.5]).predictive(), "two different values"),
        (lambda: po.forecast([]).predictive(), "two different values"),
    ],
)
def test_mistakes(call, fault):
    with pytest.raises(po.Error, match=fault):
        call()


def rainfall(days, seed=0):
    rng = np.random.default_rng(seed)
    return rng.gamma(0.8, 8, days) * (rng.random(days) < 0.4)


@pytest.mark.parametrize("days", [20, 20_000])
def test_amounts_with_a_spike_at_zero_are_its_chance_and_a_positive_family(days):
    rain = rainfall(days)
    model, dry = po.forecast(rain), ((rain == 0).sum() + 0.5) / (days + 1)
    predictive, wet = model.predictive(), po.GammaModel().update(rain[rain > 0]).predictive()
    assert predictive.cdf(-1e-300) == 0
    assert predictive.cdf(0) == pytest.approx(dry, abs=1e-5)
    assert predictive.ppf(dry - 0.01) == 0
    assert predictive.cdf(predictive.ppf(dry + 0.01)) == pytest.approx(dry + 0.01)
    gamma = model.models["zero-or-gamma"].predictive()
    assert gamma.sf(5) == pytest.approx((1 - dry) * wet.sf(5), rel=1e-4)
    draws = model.sample(3, 20_000, rng=0)
    assert (draws == 0).mean() == pytest.approx(dry, abs=0.01)
    assert (draws > 5).any(axis=1).mean() == pytest.approx(model.chance_above(5, 3), abs=0.015)


def test_groups_with_a_spike_at_zero_are_ranked_by_their_means():
    spent = np.concatenate([rainfall(300, 1), 2 * rainfall(300, 2)])
    ranked = po.rank(po.forecast(spent, groups=["a"] * 300 + ["b"] * 300))
    assert ranked.parameter == "mean"
    assert ranked.chance_best["b"] > 0.95


@pytest.mark.parametrize("keyword", ["exposure", "trials"])
def test_each_value_of_a_group_has_its_own_exposure_or_trials(keyword):
    rng, groups = np.random.default_rng(0), np.repeat(["a", "b", "c"], 20)
    sizes = rng.integers(20, 200, 60)
    steady, bursty = rng.binomial(sizes, 0.05), rng.binomial(sizes, rng.beta(0.5, 4, 60))
    assert po.forecast(steady, groups=groups, **{keyword: sizes}).is_pooled
    assert not po.forecast(bursty, groups=groups, **{keyword: sizes}).is_pooled
