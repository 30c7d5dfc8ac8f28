"""Conditional Gaussian networks against enumeration with a full covariance."""

import math

import numpy as np
import pytest
from scipy import stats

import posteriori as po
from posteriori.compilation.equations import LinearSystem
from posteriori.engine import jit
from posteriori.inference import expansion
from tests.gaussian.twin import enumerated, random_findings, random_network, read

CLOSE = {"rel": 1e-9, "abs": 1e-9}


def check(net, findings, at_once):
    names = list(net.variables)
    order = [names[v] for v in net._model.derived(LinearSystem).order]
    log_evidence, expected = enumerated(net, findings, order)
    beliefs = net.given(findings)
    if not expected:
        with pytest.raises(po.ImpossibleFindings):
            beliefs.marginals()
        return
    source = beliefs.marginals() if at_once else beliefs
    for name, own in expected.items():
        assert read(source[name]) == pytest.approx(own, **CLOSE)
    assert beliefs.log_evidence == pytest.approx(log_evidence, **CLOSE)
    numbers = {name: tuple(read(beliefs[name])) for name in names if not net.variables[name]}
    assert not at_once or source.moments() == numbers


def rounded(findings, rng):
    """Whole numbers often meet a point mass, and often contradict one."""
    return {n: float(rng.integers(-1, 2)) if n[0] == "x" else f for n, f in findings.items()}


@pytest.mark.parametrize("compiled", [False, True])
def test_random_networks(compiled, monkeypatch):
    monkeypatch.setattr(jit, "active", compiled)
    for seed in range(30):
        rng = np.random.default_rng([seed, compiled])
        net = random_network(rng)
        check(net, random_findings(net, rng), seed % 2)


@pytest.mark.parametrize("sds", [(0, 0, 1), (2**-30, 1), (0, 2**-60, 1)])
def test_zero_and_tiny_variances(sds):
    for seed in range(70):
        rng = np.random.default_rng(seed)
        net = random_network(rng, sds)
        check(net, rounded(random_findings(net, rng), rng), seed % 2)


@pytest.mark.parametrize("most_supposed", [1, 4096])
def test_rows_agree_with_enumeration(most_supposed, monkeypatch):
    monkeypatch.setattr(expansion, "_MOST_SUPPOSED", most_supposed)
    for seed in range(16):
        rng = np.random.default_rng(seed)
        net = random_network(rng, (0, 1, 2) if seed % 2 else (0.5, 1))
        names = list(net.variables)
        order = [names[v] for v in net._model.derived(LinearSystem).order]
        targets, others = names[:2], names[2:] or names
        rows = [rounded(random_findings(net, rng), rng) for _ in range(4)]
        result = net.predict({name: [row.get(name) for row in rows] for name in others}, targets)
        for row, (*answers, log) in zip(rows, np.transpose([*result.values()]), strict=True):
            findings = {name: own for name, own in row.items() if name not in targets}
            log_evidence, expected = enumerated(net, findings, order)
            assert log == pytest.approx(log_evidence, **CLOSE)
            powers = [2 if heading.endswith(" sd") else 1 for heading in result][:-1]
            if expected:
                joined = np.concatenate([expected[name] for name in targets])
                assert np.power(answers, powers) == pytest.approx(joined, **CLOSE)
            else:
                assert np.isnan(answers).all()


def test_a_tiny_variance_keeps_its_digits():
    net = po.Network(
        {
            "a": po.Gaussian(5, 100),
            "b": po.Gaussian(0, 1e-12, {"a": 1}),
            "gap": po.Gaussian(0, 0, {"b": 1, "a": -1}),
        }
    )
    assert net.given()["gap"].std() == pytest.approx(1e-12, rel=1e-9, abs=0)
    assert net.given({"b": 3})["a"].std() == pytest.approx(1e-12, rel=1e-9, abs=0)


def test_data_far_from_zero_give_the_same_answers():
    def beliefs(origin):
        nodes = {
            "k": po.Table(["a", "b"], [0.3, 0.7]),
            "x": po.Gaussian([origin, origin + 1], [0.7, 1.1], parents="k"),
            "y": po.Gaussian(0.25, 0.3, {"x": 1}),
        }
        return po.Network(nodes).given({"y": origin + 0.5})

    near, far = beliefs(0), beliefs(1e12)
    assert far["k"].array == pytest.approx(near["k"].array, **CLOSE)
    assert far.log_evidence == pytest.approx(near.log_evidence, **CLOSE)
    assert far["x"].mean() - 1e12 == pytest.approx(near["x"].mean(), abs=2e-4)


def test_exact_findings_are_redundant_or_in_conflict():
    net = po.Network(
        {
            "x": po.Gaussian(0, 1),
            "y": po.Gaussian(0.2, 0, {"x": 1}),
            "z": po.Gaussian(0, 1, {"x": 1}),
        }
    )
    assert net.given({"x": 0.1, "y": 0.3}).log_evidence == pytest.approx(stats.norm.logpdf(0.1))
    with pytest.raises(po.ImpossibleFindings) as caught:
        net.given({"z": 1, "x": 0.1, "y": 0.3 + 1e-12})["z"]
    assert set(caught.value.conflict) == {"x", "y"}


def test_a_belief_with_a_point_mass_is_a_distribution():
    net = po.Network(
        {
            "claim": po.Table(["no", "yes"], [0.6, 0.4]),
            "paid": po.Gaussian([0, 9], [0, 2], parents="claim"),
        }
    )
    paid, below = net.given()["paid"], 0.4 * stats.norm.cdf(0, 9, 2)
    assert paid.cdf([-1e-9, 0]) == pytest.approx([below, 0.6 + below])
    assert (paid.median(), paid.ppf(0.8)) == pytest.approx((0, 9))
    assert paid.pdf([0, 9]) == pytest.approx([math.inf, 0.4 * stats.norm.pdf(0, 0, 2)])
    assert net.given({"paid": 0})["claim"]["no"] == 1
    assert net.given({"paid": 1e-300})["claim"]["yes"] == 1
    assert net.given({"claim": "no"})["paid"].interval() == (0, 0)


def test_a_long_chain_is_cheap_and_right():
    length = 3000
    links = {f"x{i}": po.Gaussian(0, 0.6, {f"x{i - 1}": 0.8}) for i in range(1, length)}
    net = po.Network({"x0": po.Gaussian(0, 1), **links})
    beliefs = net.given({f"x{length - 1}": 2.0}).marginals()
    correlations = 0.8 ** np.arange(length)[::-1]
    expected = np.c_[2 * correlations, 1 - correlations**2]
    assert np.array([*map(read, beliefs.values())]) == pytest.approx(expected, **CLOSE)
    assert net.plan().work < 20 * length * math.log2(length)


@pytest.mark.parametrize("density", [0.04, 0.15, 1])
def test_large_networks_agree_with_a_dense_covariance(density):
    rng, count = np.random.default_rng(0), 50
    slopes = np.tril(
        rng.normal(0, 0.3, (count, count)) * (rng.random((count, count)) < density), -1
    )
    nodes = {
        f"x{i}": po.Gaussian(1, 1, {f"x{j}": slopes[i, j] for j in np.flatnonzero(slopes[i])})
        for i in rng.permutation(count)
    }
    root, seen = np.linalg.inv(np.eye(count) - slopes), rng.permutation(count)[:10]
    mean, cov = root.sum(axis=1), root @ root.T
    gain = np.linalg.solve(cov[np.ix_(seen, seen)], cov[seen]).T
    expected = np.c_[mean - gain @ mean[seen], (cov - gain @ cov[seen]).diagonal()]
    beliefs = po.Network(nodes).given({f"x{i}": 0 for i in seen})
    assert np.array([read(beliefs[f"x{i}"]) for i in range(count)]) == pytest.approx(
        expected, **CLOSE
    )
