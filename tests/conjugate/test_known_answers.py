"""Published and worked examples, and the faults that other packages have."""

import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import posteriori as po
from posteriori.data.files import TableFile

DATA = [1.2, -0.7, 0.3, 2.1]


def test_the_sixty_digit_answers(shared):
    answers = json.loads((shared / "answers" / "predictive.json").read_text())
    assert answers
    for answer in answers:
        near_1e9 = "1000000003" in answer["call"]
        ours = eval(answer["call"], {"po": po})
        assert_allclose(
            ours, answer["value"], rtol=1e-6 if near_1e9 else 1e-9, err_msg=answer["call"]
        )


def test_plug_in_is_too_sure():
    model = po.NormalModel(mean=0, variance=po.InverseGamma(2, 1)).update(DATA)
    assert repr(model.posterior) == "InverseGamma(shape=4, scale=4.215)"
    assert_allclose(model.predictive().sf(4), 0.002283, atol=5e-7)
    assert_allclose(model.plug_in().sf(4), 0.000803, atol=5e-7)
    same = po.NormalModel(mean=0, variance=po.ScaledInverseChiSquared(4, 0.5)).update(DATA)
    assert same.predictive() == model.predictive()


def test_future_values_share_the_parameter():
    model = po.BernoulliModel(po.Beta(1, 1))
    assert_allclose(model.exceedances(0, next=10).pmf(0), 1 / 11, rtol=1e-9)
    assert_allclose(model.chance_above(0, next=10), 10 / 11, rtol=1e-9)
    assert_allclose(model.update([False] * 10).log_evidence, np.log(1 / 11))


def test_newcomb(shared):
    times = TableFile(shared / "data" / "newcomb.csv").read()["dat"].numbers()
    model = po.NormalModel().update(times)
    assert_allclose(model.posterior.of_mean.interval(0.95), [23.571, 28.854], atol=5e-4)
    assert_allclose(model.predictive().interval(0.95), [4.590, 47.834], atol=5e-4)
    assert 0 < model.check(times, np.min).p_value < 0.001
    assert model.check(times, np.var).p_value > 0.9


def test_pumps(shared):
    pumps = json.loads((shared / "data" / "pumps.json").read_text())
    x, t = np.array(pumps["x"]), np.array(pumps["t"])
    prior = po.PoissonModel(po.Gamma(0.7, 0.9))
    each = prior.update(x, exposure=t, groups=range(10))
    assert_allclose(
        each.predictive(exposure=2).sf(3), stats.nbinom.sf(3, 0.7 + x, (0.9 + t) / (2.9 + t))
    )
    pooled = prior.update(x, exposure=t)
    assert each.log_evidence.sum() > pooled.log_evidence + 30
    assert pooled.check(x, lambda counts: np.var(counts / t), exposure=t).p_value < 0.01


def test_scale_is_not_squared_scale():
    t = po.NormalModel(prior=po.NormalInverseGamma(0, 1, 2, 1)).update([1, 2, 3]).predictive()
    assert_allclose([t.df, t.mean(), t.var()], [7, 1.5, 1.75])


def test_parameters_mean_what_they_do_in_scipy():
    assert_allclose(po.NegativeBinomial(5, 0.3).pmf(4), stats.nbinom(5, 0.3).pmf(4))
    joint = po.NormalInverseGamma(1, 2, 3, 4)
    assert_allclose(joint.pdf(0.5, 2), joint.to_scipy().pdf(0.5, 2))


def test_exposure_scales_the_rate():
    assert_allclose(
        po.PoissonModel(po.Gamma(2, 1)).update([3, 2, 5]).predictive(exposure=2).var(), 9
    )


def test_sums_of_squares_do_not_cancel():
    centred = np.round(np.random.default_rng(0).normal(size=200_000) * 1024) / 1024
    far, expected = centred + 1e9, po.NormalModel().update(centred).predictive().sf(4)
    at_once = po.NormalModel().update(far)
    in_pieces = po.NormalModel().update(far[:7]).merge(po.NormalModel().update(far[7:]))
    grouped = po.NormalModel().update(far, groups=0)[0]
    for model in at_once, in_pieces, grouped:
        assert_allclose(model.predictive().sf(1e9 + 4), expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [1, 2.5])
def test_a_censored_lifetime_counts_by_its_tail(shape):
    prior = (
        po.WeibullModel(shape, po.Gamma(2, 3)) if shape > 1 else po.ExponentialModel(po.Gamma(2, 3))
    )
    first = prior.update(0.8)
    both = prior.update([0.8, 1.5], censored=[False, True])
    assert_allclose(both.log_evidence, first.log_evidence + first.predictive().logsf(1.5))
    assert_allclose(list(both.posterior.parameters.values()), [3, 3 + 0.8**shape + 1.5**shape])
    assert_allclose(both.plug_in().sf(1), np.exp(-1 / (0.8**shape + 1.5**shape)))


def test_a_lifetime_of_zero_is_an_event():
    prior = po.ExponentialModel(po.Gamma(2, 3))
    assert_allclose(prior.update([0, 0]).log_evidence, np.log(2 / 3 * 3 / 3))
    assert_allclose(prior.update(0).update(2).log_evidence, prior.update([2, 0]).log_evidence)


def test_default_priors():
    sizes = [1.0, 2, 4]
    assert po.NormalModel(mean=0).update(sizes).posterior == po.InverseGamma(1.5, 10.5)
    assert po.NormalModel(variance=12).update([1, 2, 6]).posterior == po.Normal(3, 2)
    assert po.PoissonModel().update([0, 0]).posterior == po.Gamma(0.5, 2)
    assert po.ExponentialModel().update(sizes).posterior == po.Gamma(3, 7)
    assert po.GammaModel(2).update(sizes).posterior == po.Gamma(6, 7)
    assert po.WeibullModel(2).update(sizes).posterior == po.Gamma(3, 21)
    assert_allclose(po.ParetoModel(1).update(sizes).posterior.rate, np.log(8))
    assert po.UniformModel().update(sizes).posterior == po.Pareto(3, 4)
    assert po.BinomialModel().update(3, trials=10).posterior == po.Beta(4, 8)
    assert po.GeometricModel().update([0, 4]).posterior == po.Beta(3, 5)


@pytest.mark.parametrize(
    ("family", "known"),
    [
        (po.NormalModel, {"sd": 2}),
        (po.BernoulliModel, {}),
        (po.GeometricModel, {}),
        (po.NegativeBinomialModel, {"successes": 3}),
        (po.PoissonModel, {}),
        (po.ExponentialModel, {}),
        (po.GammaModel, {"shape": 2}),
        (po.WeibullModel, {"shape": 2}),
        (po.UniformModel, {}),
    ],
)
def test_a_strong_prior_predicts_its_mean(family, known):
    assert_allclose(family.from_mean(0.4, 1e9, **known).predictive().mean(), 0.4, rtol=1e-7)


def test_a_strong_pareto_prior_has_the_shape_of_that_mean():
    assert_allclose(po.ParetoModel.from_mean(3, 1e9, minimum=1).prior.mean(), 1.5)


def test_comparing_models():
    counts = [0, 9, 1, 14, 0, 2]
    models = {"poisson": po.PoissonModel.from_mean(4, 1), "geometric": po.GeometricModel()}
    fitted = {name: model.update(counts) for name, model in models.items()}
    odds = np.exp(fitted["poisson"].log_evidence - fitted["geometric"].log_evidence)
    assert_allclose(po.compare(fitted)["poisson"], odds / (1 + odds))
    weighed = po.compare(fitted, prior={"poisson": 9, "geometric": 1})
    assert_allclose(weighed["poisson"], 9 * odds / (1 + 9 * odds))
    with pytest.raises(po.DataError, match="same data"):
        po.compare(fitted | {"other": models["poisson"].update([1])})
    with pytest.raises(po.ModelError, match="cannot be compared"):
        po.compare(fitted | {"other": po.ExponentialModel.from_mean(4, 1).update(counts)})


def test_scipy_stats_waits_until_it_is_asked_for():
    script = (
        "import sys, posteriori as po, posteriori.forecasting.saving\n"
        "po.CustomModel, po.from_draws\n"
        "t = po.NormalModel().update([1, 2, 4]).predictive(); t.interval(); t.sf(9)\n"
        "assert 'scipy.stats' not in sys.modules\n"
        "t.to_scipy()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
