"""What every model of a single number must do."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import posteriori as po
from posteriori.forecasting.saving import from_data, to_data
from tests.conjugate.families import CASES, by_integration, density, panels


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def model(case):
    return case.model.update(case.data, **case.details)


@pytest.fixture(params=["prior predictive", "predictive", "plug-in"])
def distribution(request, case, model):
    if request.param == "plug-in":
        return model.plug_in(**case.details)
    return (model if request.param == "predictive" else case.model).predictive(**case.details)


def assert_alike(one, other, case):
    assert_allclose(one.log_evidence, other.log_evidence, rtol=1e-12)
    for name, value in one.posterior.parameters.items():
        assert_allclose(value, other.posterior.parameters[name], rtol=1e-12)
    plug_ins = (each.plug_in(**case.details).cdf(case.points[-1]) for each in (one, other))
    assert_allclose(*plug_ins, rtol=1e-12)


def test_agrees_with_the_defining_integral(case, model):
    each, weights = by_integration(case)
    predictive = model.predictive(**case.details)
    assert_allclose(model.log_evidence, np.log(weights.sum()), rtol=1e-10)
    for x in case.points:
        ours = [density(predictive, x), predictive.cdf(x), predictive.sf(x)]
        expected = np.array([density(each, x), each.cdf(x), each.sf(x)]) @ weights / weights.sum()
        assert_allclose(ours, expected, rtol=1e-9)


def test_exceedances_agree_with_the_defining_integral(case, model):
    each, weights = by_integration(case)
    limit, counts = case.points[len(case.points) // 2], np.arange(6)
    risk = np.where(each.sf(limit) < 1e-200, 0, each.sf(limit))
    expected = stats.binom.pmf(counts[:, None], 5, risk) @ weights / weights.sum()
    ours = model.exceedances(limit, 5, **case.details)
    assert_allclose(ours.pmf(counts), expected, rtol=1e-8)
    assert_allclose(ours.cdf([0, 3]), np.cumsum(expected)[[0, 3]], rtol=1e-8)
    assert_allclose(model.chance_above(limit, 5, **case.details), expected[1:].sum(), rtol=1e-8)
    assert_allclose(ours.at_least(4), expected[4:].sum(), rtol=1e-8)
    assert_allclose(ours.var(), expected @ (counts - ours.mean()) ** 2, rtol=1e-8)
    for drawn in (model.sample(5, 5000, **case.details) > limit).sum(axis=1), ours.rvs(5000, 0):
        assert_allclose(np.bincount(drawn, minlength=6) / 5000, expected, atol=0.025)


def test_one_exceedance_is_the_predictive_tail_however_far(case, model):
    predictive = model.predictive(**case.details)
    limits = np.minimum(predictive.isf([1e-3, 1e-30]), min(predictive.support()[1] - 1, 1e100))
    assert_allclose(model.chance_above(limits, **case.details), predictive.sf(limits), rtol=1e-8)


def quadrature(distribution):
    if hasattr(distribution, "pmf"):
        x = np.arange(20_000)
        return x, distribution.pmf(x)
    tails = np.geomspace(1e-14, 0.5, 400)
    edges = np.concatenate([distribution.ppf(tails), distribution.isf(tails)])
    corner = getattr(distribution, "knee", edges[0])
    coarse = edges[(np.abs(edges) < 1e300) & (np.abs(edges) > 1e-300)]
    wide = np.geomspace(coarse.min(), coarse.max(), 700) if coarse.min() > 0 else []
    x, weights = panels(np.concatenate([coarse, wide, [corner] if corner > 0 else []]))
    return x, weights * distribution.pdf(x)


def test_total_mass_is_one(distribution):
    x, masses = quadrature(distribution)
    # A logarithmic tail keeps some mass beyond the range of floats.
    beyond = distribution.sf(x.max()) if isinstance(distribution, po.LogLomax) else 0
    assert_allclose(masses.sum() + beyond, 1, atol=1e-9)


def test_moments(distribution):
    if isinstance(distribution, po.LogLomax | po.LogStudentT) or np.isinf(distribution.var()):
        assert distribution.std() == np.inf
        return
    x, masses = quadrature(distribution)
    assert_allclose(distribution.mean(), masses @ x, rtol=1e-6)
    assert_allclose(distribution.var(), masses @ (x - masses @ x) ** 2, rtol=2e-3)


def test_quantiles_invert_the_tails(distribution):
    p = np.array([1e-6, 0.025, 0.3, 0.5, 0.9, 0.9999])
    low, high = distribution.ppf(p), distribution.isf(p)
    if hasattr(distribution, "pmf"):
        assert np.all((distribution.cdf(low) >= p - 1e-12) & (distribution.cdf(low - 1) < p))
        assert np.all((distribution.sf(high) <= p + 1e-12) & (distribution.sf(high - 1) > p))
        assert_array_equal(distribution.ppf(distribution.cdf(low)), low)
    else:
        assert_allclose(distribution.cdf(low), p, rtol=1e-9)
        assert_allclose(distribution.sf(high), p, rtol=1e-9)
    assert_allclose(distribution.interval(0.95), [low[1], high[1]], rtol=1e-13)
    assert_array_equal(distribution.ppf([0, 1]), distribution.support())
    assert_array_equal(distribution.isf([1, 0]), distribution.support())


def test_ends_of_the_line(distribution):
    ends = [-np.inf, np.inf]
    assert_array_equal(distribution.cdf(ends), [0, 1])
    assert_array_equal(distribution.logsf(ends), [0, -np.inf])
    assert_array_equal(density(distribution, ends), [0, 0])
    x = np.array([-1e300, -1, 0, 1e-300, 1, 1e15, 1e300])
    assert_allclose(distribution.cdf(x) + distribution.sf(x), 1, rtol=1e-12)
    assert not np.isnan(distribution.log_density(x)).any()
    with pytest.raises(po.DataError, match="x must be a number, but is nan at position 1"):
        distribution.sf([1, np.nan])


def test_draws_follow_the_cdf(distribution):
    draws = distribution.rvs(20_000, rng=1)
    x = distribution.ppf(np.linspace(0.02, 0.98, 13))
    assert_allclose((draws[:, None] <= x).mean(axis=0), distribution.cdf(x), atol=0.013)
    assert_array_equal(distribution.rvs(3, random_state=5), distribution.rvs(3, rng=5))


def test_scipy_has_the_same_distribution(case, distribution):
    own = isinstance(distribution, po.LogLomax | po.LogStudentT | po.UniformPareto)
    if own or (isinstance(distribution, po.BetaNegativeBinomial) and distribution.successes % 1):
        with pytest.raises(po.ModelError, match="SciPy has no"):
            distribution.to_scipy()
        return
    theirs = distribution.to_scipy()
    assert_allclose(density(distribution, case.points), density(theirs, case.points), rtol=1e-10)
    assert_allclose(distribution.mean(), theirs.mean(), rtol=1e-10)
    if np.isfinite(distribution.var()):
        assert_allclose(distribution.var(), theirs.var(), rtol=1e-10)


def test_evidence_is_the_product_of_one_step_predictives(case, model):
    stepped, total = case.model, 0
    for x in case.data:
        total += stepped.predictive(**case.details).log_density(x)
        stepped = stepped.update(x, **case.details)
    assert_allclose(model.log_evidence, total, rtol=1e-12)
    assert_alike(stepped, model, case)
    assert case.model.log_evidence == 0


def test_plug_in_is_the_best_fit(case, model):
    best = model.plug_in(**case.details).log_density(case.data).sum()
    drawn = model.likelihood(model.draw_parameters(4000), **case.details)
    fits = drawn.log_density(np.array(case.data)[:, None]).sum(axis=0)
    assert 0 <= best - fits.max() < 0.05


def test_merging_equals_updating_at_once(case, model):
    first, second = (case.model.update(x, **case.details) for x in (case.data[:1], case.data[1:]))
    assert_alike(first.merge(second), model, case)
    assert_alike(case.model.merge(model).merge(case.model.update([])), model, case)
    assert case.model.count == 0


def test_missing_values_are_left_out(case, model):
    gappy = case.model.update([None, *case.data, np.nan], **case.details)
    assert gappy.count == len(case.data)
    assert_alike(gappy, model, case)


def test_weights_count_as_copies(case):
    halves = case.model.update(
        case.data * 2, weights=[1.5, 0, 0.25, 1, 0.5, 0, 0.75, 0], **case.details
    )
    copies = np.repeat(case.data, [2, 0, 1, 1])
    assert_alike(halves, case.model.update(copies, **case.details), case)


def test_groups_equal_separate_models(case):
    first, second = case.data[:2], case.data[1:]
    padded = [[*first, np.nan], [np.nan] * 3, second]
    by_axis = case.model.update(padded, **case.details)
    by_code = case.model.update(second + first, groups=[2, 2, 2, 0, 0], **case.details)
    x = np.array(case.points)[:, None]
    for grouped in by_axis, by_code:
        assert_array_equal(grouped.count, [2, 0, 3])
        assert_array_equal(grouped.has_plug_in, [True, False, True])
        together = grouped.predictive(**case.details)
        for group, data in enumerate(padded):
            alone = case.model.update(data, **case.details)
            predictive = alone.predictive(**case.details)
            assert_allclose(grouped.log_evidence[group], alone.log_evidence, atol=1e-12)
            assert_allclose(together.log_density(x)[:, group], predictive.log_density(x[:, 0]))
            assert_allclose(together.ppf(0.9)[group], predictive.ppf(0.9))
            assert_allclose(grouped[group].predictive(**case.details).sf(x), predictive.sf(x))
        chances = grouped.chance_above(case.points[0], 4, **case.details)
        assert_allclose(chances[2], alone.chance_above(case.points[0], 4, **case.details))
        assert grouped.sample(4, 7, **case.details).shape == (7, 3, 4)


def test_saving_loses_nothing(case, model):
    grouped = case.model.broadcast_to((2, 3)).update(case.data, groups=[5, 0, 5, 1], **case.details)
    for original in case.model, case.model.broadcast_to((2,)), model, grouped:
        saved = json.loads(json.dumps(to_data(original), allow_nan=False))
        for copy in from_data(saved), pickle.loads(pickle.dumps(original)):
            assert to_data(copy) == saved
            assert copy.batch_shape == original.batch_shape
            assert copy.posterior == original.posterior
            assert_array_equal(copy.log_evidence, original.log_evidence)


def test_infinity_is_refused_with_its_position(case):
    with pytest.raises(po.DataError, match=r"position 2: .* but is inf"):
        case.model.update([np.nan, case.data[0], np.inf], **case.details)
