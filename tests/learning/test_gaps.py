"""Rows with gaps, against the exact posterior: a sum over every way of filling them."""

import itertools

import numpy as np
import pytest
from scipy.special import gammaln

import posteriori as po
from posteriori.engine.sparse import batch as lanes
from posteriori.engine.sparse.batch import Batch, BatchSolver
from posteriori.inference import mixture
from posteriori.learning import em
from tests.naive import binary, enumerate_joint, margin, random_network


def test_a_gap_in_a_leaf_leaves_the_posterior_exact():
    net = po.learn({"A": [0, 0, 1, 1, 1, 1], "B": [0, 1, 0, 1, None, None]}, {"B": ["A"]})
    assert net.given()["A"][1] == pytest.approx(5 / 8)
    assert net.nodes["B"].counts.tolist() == [[2, 2], [2, 2]]
    assert "approximation" not in repr(net)


def exact_moments(complete, lone):
    """Of P(A=1) in A→B, given counts of (A, B) and of each B whose A is missing."""
    ones = np.array(list(itertools.product(range(lone[0] + 1), range(lone[1] + 1))))
    counts = complete + np.stack([lone - ones, ones], axis=1)
    of_a = counts.sum(axis=2)
    ways = -(gammaln(ones + 1) + gammaln(lone - ones + 1)).sum(axis=1)
    logs = (
        ways + gammaln(counts + 1).sum(axis=(1, 2)) + (gammaln(of_a + 1) - gammaln(of_a + 2)).sum(1)
    )
    weights = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    total = of_a[0].sum() + 2
    means = (of_a[:, 1] + 1) / total
    mean = weights @ means
    return mean, weights @ (means * (1 - means) / (total + 1) + (means - mean) ** 2)


@pytest.mark.parametrize(
    ("lone", "most_products"),
    [((3, 6), 1000), ((150, 60), 1000), ((1, 2), 0)],  # light rows, heavy rows, and no circuit
)
def test_the_summary_has_the_mean_and_spread_of_the_exact_posterior(
    lone, most_products, monkeypatch
):
    monkeypatch.setattr(lanes, "MOST_PRODUCTS", most_products)
    rows = {"A": [0, 0, 1, 1, None, None], "B": [0, 1, 0, 1, 0, 1]}
    net = po.learn(rows, {"B": ["A"]}, weights=[20, 5, 6, 14, *lone])
    mean, variance = exact_moments(np.array([[20, 5], [6, 14]]), np.array(lone))
    learnt = po.Dirichlet(net.nodes["A"].counts).marginal(1)
    assert learnt.mean() == pytest.approx(mean, abs=0.3 * variance**0.5)
    assert learnt.std() == pytest.approx(variance**0.5, rel=0.15)
    assert net.training.converged
    assert "independent draws" in repr(net)


PAIRS = {"A": [0, 0, 1, 1, None, None], "B": [0, 1, 0, 1, 0, 1]}


@pytest.fixture(scope="module")
def mostly_missing():
    return po.learn(PAIRS, {"B": ["A"]}, weights=[4, 1, 1, 4, 10_000, 10_000])


def assert_near_the_exact_posterior(net, complete, lone):
    """With so many rows that lack A, P(B) is one half, and the rest lies on that surface."""
    a, b0 = np.random.default_rng(0).random((2, 200_000))
    b1 = (0.5 - (1 - a) * b0) / a
    a, b0, b1 = (own[(b1 > 0) & (b1 < 1)] for own in (a, b0, b1))
    joint = np.array([(1 - a) * (1 - b0), (1 - a) * b0, a * (1 - b1), a * b1])
    weights = np.exp(complete @ np.log(joint)) / a
    exact = np.quantile(a, [0.1, 0.9], weights=weights, method="inverted_cdf")
    assert net.given().interval("A", 1, 0.8) == pytest.approx(exact, abs=0.07)
    low, high = net.given().interval("B", 1)
    assert low < net.given()["B"][1] < high
    assert high - low == pytest.approx(1.96 / lone**0.5, rel=0.2)


def test_rows_that_lack_a_cause_pin_its_effect_and_leave_it_open(mostly_missing):
    assert_near_the_exact_posterior(mostly_missing, [4, 1, 1, 4], 20_000)


def test_a_saved_posterior_is_updated_in_parts(mostly_missing, tmp_path):
    po.write(mostly_missing, tmp_path / "model.json")
    net = po.read(tmp_path / "model.json")
    assert net.given().interval("B", 1) == pytest.approx(mostly_missing.given().interval("B", 1))
    for _ in range(3):
        net = net.update(PAIRS, weights=[0, 0, 0, 0, 10_000, 10_000])
    net = net.update(PAIRS, weights=[0, 0, 0, 2, 0, 0])
    assert_near_the_exact_posterior(net, [4, 1, 1, 6], 80_000)


def test_rows_that_outweigh_the_completions_take_over(mostly_missing):
    net = mostly_missing.update(PAIRS, weights=[2000, 500, 3000, 4500, 0, 0])
    assert net.given().interval("A", 1) == pytest.approx((0.7415, 0.7585), abs=0.002)


def test_draws_in_blocks_keep_the_tables_in_step(mostly_missing, monkeypatch):
    monkeypatch.setattr(mixture, "_ENTRIES_AT_ONCE", 100)
    assert_near_the_exact_posterior(mostly_missing, [4, 1, 1, 4], 20_000)


def test_a_chain_that_has_not_mixed_says_so(monkeypatch):
    monkeypatch.setattr(em, "_PRODUCTS_TO_SPARE", 0)
    net = po.learn(PAIRS, {"B": ["A"]}, weights=[4, 1, 1, 4, 10_000, 10_000])
    assert not net.training.converged
    assert "did not converge" in repr(net)


def test_the_same_seed_gives_the_same_network():
    rows = {"A": [0, 1, None, 1], "B": [0, 1, 1, 0]}
    one, same, other = (po.learn(rows, {"B": ["A"]}, rng=s).nodes["A"].counts for s in (0, 0, 1))
    assert one.tolist() == same.tolist() != other.tolist()


def hidden_cause(chances, prior=0.5):
    signs = {name: binary(chances, ["h"]) for name in "xyz"}
    return po.Network({"h": binary(prior), **signs})


def test_a_hidden_variable_is_learnt_where_the_prior_anchors_it():
    rows = hidden_cause([0.1, 0.85], 0.3).sample(3000, 0)
    del rows["h"]
    net = hidden_cause([0.3, 0.7]).with_strength(5).update(rows)
    assert net.given()["h"][1] == pytest.approx(0.3, abs=0.04)
    np.testing.assert_allclose(net.nodes["x"].rows[:, 1], [0.1, 0.85], atol=0.04)
    assert "No row had a value for 'h'" in repr(net)
    with pytest.raises(po.DataError, match="'h' is never observed"):
        hidden_cause([0.4, 0.4]).with_strength(5).update(rows)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_expected_counts_and_completions_match_enumeration(seed, compiled):
    net, rng = random_network(seed, variables=5), np.random.default_rng(seed)
    factors, rows = net._model.solver.factors, net.sample(5, seed)
    codes = np.array([[s.index(x) for x in rows[n]] for n, s in net.variables.items()], np.int32)
    codes[rng.random(codes.shape) < 0.6] = -1
    weights, counted = rng.random(5), rng.random((5, 5)) < 0.8
    engine = BatchSolver(factors, np.arange(0), np.arange(5))
    if compiled:
        engine.compile(100, draws=True)
    counts = engine.posteriors(Batch(codes, {}), None, weights, counted).counts
    copies = 3000 if compiled else 20
    drawn = engine.completions(Batch(codes.repeat(copies, axis=1), {}), factors.values, seed)
    expected = np.zeros(len(counts))
    for row, own in enumerate(codes.T):
        pairs = zip(net.variables.items(), own, strict=True)
        joint = enumerate_joint(net, {name: s[code] for (name, s), code in pairs if code >= 0})
        shares = (
            np.bincount(drawn[:, row * copies :][:, :copies].ravel(), None, len(counts)) / copies
        )
        for table, (name, node) in enumerate(net.nodes.items()):
            posterior = margin(net, joint, *node.parents, name)
            factors.table(table, expected)[...] += posterior * weights[row] * counted[table, row]
            error = abs(factors.table(table, shares) - posterior)
            assert (error <= 2.5 / copies**0.5 * (posterior > 0)).all()
    np.testing.assert_allclose(counts, expected, atol=1e-12)
