import pickle
from dataclasses import replace
from datetime import date
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

import posteriori as po
from posteriori.forecasting.series.filtering import SIZE_CHANCES, SIZES, filtered
from posteriori.forecasting.series.grid import grid_for, loadings


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def in_order(values, **keywords):
    return po.forecast(values, time=range(len(values)), **keywords)


def dense_log_evidence(node, y, steps, period, jumps=()):
    """The values less the first are a multivariate t: linear in the shocks of all the steps."""
    parts, span = len(node.first), steps[-1] + 1
    move = linalg.block_diag([[1, 1], [0, node.decay[0]]], node.decay[1], np.eye(parts - 3))
    shocks = np.array([node.first, *[node.drift] * (span - 1)])
    for step, size in zip(steps[1:], jumps, strict=False):
        shocks[step, :2] += size, node.kink * (size > 0)
    effects = np.zeros((len(y), span, parts))
    for row, reads, step in zip(effects, loadings(steps, period), steps, strict=True):
        row[: step + 1] = [reads @ np.linalg.matrix_power(move, step - s) for s in range(step + 1)]
    covariance = np.einsum("isp,sp,jsp->ij", effects, shocks, effects)
    covariance += np.eye(len(y)) * node.noise
    less_first = np.eye(len(y))[1:] - np.eye(len(y))[0]
    shape = node.guess * less_first @ covariance @ less_first.T
    return stats.multivariate_t(shape=shape, df=1).logpdf(less_first @ y)


@pytest.mark.parametrize("period", [None, 4, 5.3])
def test_without_outliers_and_jumps_the_filter_is_a_dense_multivariate_t(period):
    steps = np.array([0, 1, 2, 4, 5, 6, 7, 11, 12, 13, 15, 16])
    y = noise(12).cumsum() + steps / 2
    grid = grid_for(y[None], steps, period, 0)[np.arange(20)]
    grid = replace(grid, outliers=np.zeros(20), jumps=np.zeros(20), memory=np.ones(20))
    found = filtered(grid, y[:, None], steps, loadings(steps, period), 0, 3)
    expected = [dense_log_evidence(grid[node], y, steps, period) for node in range(20)]
    assert_allclose(special.logsumexp(found.log_weights, axis=0), expected, rtol=1e-10)


@pytest.mark.parametrize("node", [0, 1, 2, 3])
def test_the_chances_of_jumps_are_near_those_of_a_sum_over_all_histories(node):
    steps, y = np.arange(6), np.array([0.3, -0.4, 0.1, 3.2, 2.7, 3.5])
    grid = grid_for(y[None], steps, None, 0)[[node]]
    grid = replace(grid, outliers=np.zeros(1), jumps=np.full(1, 0.05), memory=np.ones(1))
    found = filtered(grid, y[:, None], steps, loadings(steps, None), 0, 8)
    histories = np.array(list(product(range(3), repeat=5)))  # the wild size has no weight here
    logs = np.log(np.where(histories, 0.05 * SIZE_CHANCES[histories], 0.95)).sum(axis=1)
    logs += [dense_log_evidence(grid[0], y, steps, None, SIZES[each]) for each in histories]
    assert_allclose(found.jumped[1:, 0], special.softmax(logs) @ (histories > 0), atol=0.02)
    assert_allclose(special.logsumexp(found.log_weights), special.logsumexp(logs), atol=0.1)


def test_the_nile_drops_after_1898(shared):
    nile = pd.read_csv(shared / "data" / "nile.csv")
    model = po.forecast(nile["value"], time=nile["time"])
    assert [change.after for change in model.changes] == [1898]
    assert model.times([1, 2]) == [1971, 1972]
    assert "change after 1898" in model.describe()


def test_no_answer_depends_on_the_unit_or_on_the_order_of_the_rows():
    y, order = 20 + noise(40).cumsum(), np.random.default_rng(0).permutation(40)
    expected = in_order(y).predictive([1, 5]).interval(0.9)
    for unit in 1e-150, 1e9:
        model = pickle.loads(pickle.dumps(po.forecast(y[order] * unit, time=order / 10)))
        assert_allclose(np.divide(model.predictive([1, 5]).interval(0.9), unit), expected)


SERIES = {
    "trend": np.arange(40) - 20 + noise(40),
    "season": np.tile([3, -4, 0, 1, 6], 9) + noise(45),
    "growth": np.exp(np.arange(30) / 5 + noise(30) / 10),
    "counts": np.random.default_rng(0).poisson(2, 40),
    "rain": np.exp(noise(60)) * (noise(60, 1) > 0.3),
    "orders": np.rint(30 + 5 * noise(60)) * (noise(60, 1) > 0),
}


@pytest.mark.parametrize("name", SERIES)
def test_the_predictive_is_that_of_the_paths_that_are_drawn(name):
    model = in_order(SERIES[name])
    paths, predictive = model.sample(8, 20_000), model.predictive([1, 8])
    ends = predictive.ppf([[0.1], [0.5], [0.9]])
    assert_allclose((paths[:, None, [0, 7]] <= ends).mean(axis=0), predictive.cdf(ends), atol=0.015)
    if SERIES[name].min() >= 0:
        assert paths.min() >= 0
        assert predictive.ppf(1e-9).min() >= 0
    if model.discrete:
        assert_allclose(predictive.pmf(np.arange(41)[:, None]).sum(axis=0), predictive.cdf(40))


@pytest.mark.parametrize(
    ("name", "part", "following"),
    [("trend", "trend", 20), ("season", "season", 3), ("growth", "log scale", np.exp(6))],
)
def test_what_a_series_has_is_found(name, part, following):
    model = in_order(SERIES[name])
    assert model.weights[part] > 0.95
    assert model.predictive().median() == pytest.approx(following, rel=0.1, abs=0.7)
    assert not model.changes


def test_noise_has_no_trend_no_season_and_no_change():
    model = po.forecast(noise(120), time=pd.period_range("2000-01", periods=120, freq="M"))
    assert (model.season, model.times(), model.changes) == (12, [date(2010, 1, 1)], [])
    assert max(model.weights["trend"], model.weights["season"]) < 0.2


@pytest.mark.parametrize(("at", "value"), [(0, 9999), (30, -999), (30, 1e9), (58, 0)])
def test_one_wild_value_hardly_moves_the_forecast(at, value):
    y = 50 + noise(60)
    expected = in_order(y).predictive().interval(0.8)
    y[at] = value
    assert_allclose(in_order(y).predictive().interval(0.8), expected, atol=0.25)


def test_a_long_series_finds_each_of_its_jumps():
    model = in_order(noise(900) + np.repeat([0, 8, 2], 300), season=1)
    assert [change.after for change in model.changes] == [299, 599]
    assert_allclose(model.predictive().interval(0.9), [2 - 1.645, 2 + 1.645], atol=0.2)


def test_days_with_nothing_are_foreseen():
    y = (100 + 5 * noise(56)) * (np.arange(56) % 7 != 6)
    week = po.forecast(y, time=pd.date_range("2024-01-01", periods=56)).predictive(range(1, 8))
    assert_allclose(week.cdf(0), [0] * 6 + [1], atol=0.1)


def test_a_missing_value_is_a_skipped_step():
    y, kept = noise(30).cumsum(), np.arange(30) % 4 != 1
    expected = po.forecast(y[kept], time=np.flatnonzero(kept)).predictive(2).interval()
    assert in_order(np.where(kept, y, np.nan)).predictive(2).interval() == expected


def test_each_group_is_a_series_of_its_own():
    y = noise(22)
    models = po.forecast(
        y, time=[*range(12), *range(5, 13), 0, 1], groups=[*"a" * 12, *"b" * 8, *"cc"]
    )
    assert models["b"].predictive().median() == in_order(y[12:20]).predictive().median()
    assert models["b"].times() == [13]
    with pytest.raises(po.ModelError, match="three values"):
        models["c"].predictive()


def test_times_are_matched_to_values_by_their_index():
    frame = pd.DataFrame({"y": np.arange(10) + noise(10) / 9, "t": range(10)})
    assert po.forecast(frame["y"], time=frame["t"][::-1]).predictive().median() > 9


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: po.forecast([1, 2, 4], time=[1, 2]), po.DataError, "of one length"),
        (lambda: po.forecast([1, 2, 4], season=2), po.DataError, "Give time="),
        (lambda: in_order([1, 2, np.inf]), po.DataError, "position 2.* finite"),
        (lambda: in_order([1, 2, 4], exposure=2), po.DataError, "no exposure="),
        (lambda: in_order([1, 2, 4], season=1.5), po.DataError, "season must be"),
        (lambda: in_order([1, 2, 4]).predictive(0), po.DataError, "from 1 to 1,000"),
        (lambda: in_order([1, 2, 4]).predictive().mean(), po.ModelError, "Use the median"),
        (lambda: in_order([4, 4, 4]).changes, po.ModelError, "not all the same"),
        (lambda: in_order(noise(100_001)), po.TooLarge, "limit is 100,000"),
    ],
)
def test_a_bad_call_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
