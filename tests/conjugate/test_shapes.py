"""The contract of the models that learn a shape, with their likelihoods written in SciPy."""

import pickle
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import posteriori as po
from posteriori.forecasting.shape_families import BetaBinomialModel, CensoredLogNormalModel
from tests.conjugate import test_contract as contract
from tests.conjugate.families import density, panels

SIZES = np.array([1.2, 0.7, 3.3, 2.1, 1.6, 5.0, 2.4, 0.9, 1.9, 2.8, 1.4, 3.9])
COUNTS = np.array([2, 15, 8, 20, 5, 12, 3, 0, 7, 1, 9, 4])


class Case(NamedTuple):
    start: Any
    data: Any
    likelihood: Callable
    """Of a location and the log of a spread."""
    prior: Callable = lambda m, s: 1
    past: dict = {}  # noqa: RUF012
    future: dict = {}  # noqa: RUF012


def half_cauchy(s):
    return 1 / np.cosh(s)


CENSORED, e = {"censored": SIZES > 3}, np.exp
CASES = {
    "weibull": Case(
        po.WeibullModel(), SIZES, lambda m, s: stats.weibull_min(e(-s), scale=e(m)), past=CENSORED
    ),
    "gamma": Case(po.GammaModel(), SIZES, lambda m, s: stats.gamma(e(-2 * s), scale=e(m + 2 * s))),
    "student": Case(po.StudentTModel(5), SIZES, lambda m, s: stats.t(5, m, e(s))),
    "log-normal": Case(
        CensoredLogNormalModel(), SIZES, lambda m, s: stats.lognorm(e(s), scale=e(m)), past=CENSORED
    ),
    "negative binomial": Case(
        po.NegativeBinomialModel(),
        COUNTS,
        lambda m, s: stats.nbinom(e(-2 * s), 1 / (1 + 2 * e(m + 2 * s))),
        lambda m, s: stats.norm(np.log(86.5 / 24), 3).pdf(m) * half_cauchy(s),
        *[{"exposure": 2}] * 2,
    ),
    "beta-binomial": Case(
        BetaBinomialModel(),
        COUNTS,
        lambda m, s: stats.betabinom(25, *(e(-2 * s) * special.expit([m, -m]))),
        lambda m, s: stats.logistic.pdf(m) * half_cauchy(s),
        *[{"trials": 25}] * 2,
    ),
}


@pytest.fixture(params=CASES)
def name(request):
    return request.param


@cache
def fitted(name):
    return CASES[name].start.update(CASES[name].data, **CASES[name].past)


def test_agrees_with_the_defining_integral(name):
    case, model = CASES[name], fitted(name)
    (m, dm), (s, ds) = panels([-5, -2, -1, 0, 1, 2, 3, 7]), panels([-4, -2, -1, 0, 2.5])
    m, s = (each.ravel() for each in np.meshgrid(m, s))
    each, x = case.likelihood(m, s), case.data[:, None]
    with np.errstate(all="ignore"):
        fits = density(each, x)
        if "censored" in case.past:
            fits = np.where(case.past["censored"][:, None], each.sf(x), fits)
        weights = np.nan_to_num(fits.prod(axis=0)) * case.prior(m, s) * np.outer(ds, dm).ravel()
        risk, masses = each.sf(4), np.nan_to_num(density(each, 4))
    weights /= weights.sum()
    predictive = model.predictive(**case.future)
    ours = [predictive.sf(4), density(predictive, 4), model.chance_above(4, 5, 5, **case.future)]
    assert_allclose(ours, np.array([risk, masses, risk**5]) @ weights, rtol=1e-4)
    drawn = (model.sample(5, 5000, **case.future) > 4).any(axis=1).mean()
    assert_allclose(drawn, 1 - (1 - risk) ** 5 @ weights, atol=0.02)


@pytest.mark.parametrize(
    "clause",
    [
        contract.test_quantiles_invert_the_tails,
        contract.test_ends_of_the_line,
        contract.test_draws_follow_the_cdf,
    ],
)
def test_the_predictive_keeps_the_contract_of_a_distribution(name, clause):
    clause(fitted(name).predictive(**CASES[name].future))


def test_plug_in_is_the_best_fit(name):
    case = CASES[name]
    model = case.start.update(case.data, **case.future)
    best = model.plug_in(**case.future).log_density(case.data).sum()
    drawn = model.likelihood(model.draw_parameters(2000), **case.future)
    assert 0 <= best - drawn.log_density(case.data[:, None]).sum(axis=0).max() < 0.2


def test_pieces_gaps_weights_and_groups_change_nothing(name):
    start, x, *_, future = CASES[name]
    first, second = (start.update(part, **future) for part in (x[:1], x[1:]))
    grouped = start.update([*x, x[0]], groups=["a"] * 12 + ["b"], **future)
    alike = [
        first.update([None, *x[1:]], **future),
        second.merge(first),
        start.update([*x, *x], weights=0.5, **future),
        grouped["a"],
        pickle.loads(pickle.dumps(grouped))[0],
    ]
    expected = start.update(x, **future).predictive(**future).sf(4)
    assert_allclose([each.predictive(**future).sf(4) for each in alike], expected, rtol=1e-12)
    assert_array_equal(grouped.ready, [True, start.discrete])
    with pytest.raises(po.DataError, match=r"position 2: .* but is inf"):
        start.update([np.nan, x[0], np.inf], **future)


@pytest.mark.parametrize("size", [2, 15, 50_000])
def test_the_lattice_matches_a_closed_form(size):
    x = np.random.default_rng(size).lognormal(30, 0.5, size)
    ours, exact = CensoredLogNormalModel().update(x), po.LogNormalModel().update(x)
    assert_allclose(ours.predictive().cdf(exact.predictive().ppf([0.05, 0.6])), [0.05, 0.6], 1e-4)
    if size > 2:
        for name, each in ours.marginals.items():
            assert_allclose(exact.marginals[name].cdf(each.interval(0.9)), [0.05, 0.95], atol=0.004)


def test_a_log_normal_takes_censored_values_after_a_prior_and_other_data():
    before = po.LogNormalModel.from_mean(1, 4, sd=0.5).update([*SIZES, None])
    after = before.update([1e-9], censored=True)  # which says nothing
    assert_allclose(after.predictive().interval(), before.predictive().interval(), rtol=1e-6)
    assert (after.count, after.gaps) == (13, (1, 1))
    assert ["censored", "1"] in [line.split() for line in after.describe().splitlines()]


def test_the_degrees_of_freedom_are_learnt():
    model = po.StudentTModel().update(np.random.default_rng(0).standard_t(2.5, 3000))
    assert_allclose(model.marginals["df"].median(), 2.5, rtol=0.01)
    assert not po.StudentTModel().update([1, 1, 1, 1, 2]).ready


def test_a_prior_needs_a_known_shape():
    with pytest.raises(po.ModelError, match="only if its shape is known"):
        po.WeibullModel(rate=po.Gamma(1, 1))
