import math
import pickle
import tracemalloc

import numpy as np
import pytest

import posteriori as po
from posteriori import parallel
from posteriori.engine.limits import Limits
from posteriori.engine.problem import Product
from posteriori.engine.sampling import annealing, estimation
from tests.naive import binary, by_entry, grid, likelihood_case, random_findings, random_network
from tests.scale.calibration import (
    dense_model,
    flat,
    magnet,
    misses,
    unlikely_findings,
    wide_network,
)


@pytest.fixture
def coarse(monkeypatch):
    """Clusters as small as can be, so that even a small model gets uneven weights."""
    monkeypatch.setattr(estimation, "_CLUSTER_CELLS", (4,))


def assert_calibrated(cases, samples=4000):
    """Errors that are too large are no more honest than those that are too small."""
    found = [
        misses(model.estimate(findings, samples, seed), model.given(findings))
        for seed, (model, findings) in enumerate(cases)
    ]
    states = np.concatenate([of_states for of_states, _ in found])
    assert np.mean(abs(states) <= 3) >= 0.98
    assert 0.6 < np.sqrt(np.mean(states**2)) < 1.25
    assert max(abs(of_evidence) for _, of_evidence in found) < 4


@pytest.mark.parametrize("proposal", ["exact", "coarse"])
def test_random_networks_with_every_kind_of_finding(request, proposal):
    if proposal == "coarse":
        request.getfixturevalue("coarse")
    cases = []
    for seed in range(120):
        net = random_network(seed, variables=12)
        findings = random_findings(net, seed, share=0.3)
        try:
            net.given(findings).marginals()
        except po.ImpossibleFindings:
            with pytest.raises((po.ImpossibleFindings, po.TooFewSamples)):
                net.estimate(findings, 500)
        else:
            cases.append((net, findings))
    assert len(cases) > 40
    assert_calibrated(cases)


@pytest.mark.parametrize("name", ["andes", "hepar2", "pigs"])
def test_unlikely_findings(shared, monkeypatch, name):
    monkeypatch.setattr(estimation, "_CLUSTER_CELLS", (32,))  # larger ones would be exact
    net = po.read(shared / "networks" / "bnlearn" / f"{name}.bif.gz")
    assert_calibrated([(net, unlikely_findings(net, 8, seed)) for seed in range(6)], 10_000)


def test_both_modes_of_a_factor_graph_are_found(monkeypatch):
    monkeypatch.setattr(estimation, "_CLUSTER_CELLS", (64,))
    assert_calibrated([(magnet(12, 0.7, 0.1), {})] * 20)


@pytest.mark.parametrize(
    "case",
    [
        lambda seed: (dense_model(seed, 16), {}),
        lambda seed: (dense_model(seed, 16, 0.1, bias=1), {}),
        lambda seed: wide_network(seed, 14, 30),
    ],
    ids=["frustrated", "ferromagnet", "unlikely findings"],
)
def test_a_mode_that_the_proposal_misses_is_found(coarse, case):
    for seed in range(5):
        model, findings = case(seed)
        estimate = model.estimate(findings, 20_000, seed)
        of_states, of_evidence = misses(estimate, model.given(findings))
        assert max(*abs(of_states), abs(of_evidence)) < 4
        assert flat(estimate.standard_errors).max() < 0.05


def test_a_missed_mode_is_refused_where_beams_are_too_costly(coarse, monkeypatch):
    monkeypatch.setattr(estimation, "_BEAM_VARIABLES", 0)
    model = dense_model(1, 16)
    with pytest.raises(po.TooFewSamples):
        model.estimate(samples=20_000, rng=1)
    # The weights alone show nothing amiss.
    monkeypatch.setattr(annealing.Chains, "missed", lambda *_: 0)
    assert abs(misses(model.estimate(samples=20_000, rng=1), model.given())[0]).max() > 5


def test_narrow_beams_are_calibrated(coarse, monkeypatch):
    """So narrow that they are thinned at most steps, with zeros and unobserved leaves."""
    checked = estimation._cross_checked
    monkeypatch.setattr(
        estimation, "_cross_checked", lambda _, *rest: checked(estimation.Sampled(0.0), *rest)
    )
    cases = []
    for seed in range(8):
        net = random_network(seed, variables=20)
        cases.append((net, unlikely_findings(net, 3, seed)))
    assert_calibrated(cases)


def test_noisy_nodes(coarse):
    rng = np.random.default_rng(0)
    nodes = {f"cause {i}": binary(0.05) for i in range(10)}
    for i in range(8):
        causes = {f"cause {j}": rng.uniform(0.3, 0.9) for j in rng.permutation(10)[:4]}
        nodes[f"sign {i}"] = po.NoisyOr(causes, leak=0.01)
    assert_calibrated([(po.Network(nodes), {f"sign {i}": i < 4 for i in range(6)})] * 10)


def test_measurements(coarse):
    model = po.NormalModel(mean=po.Normal(np.array([[0.0, 1], [2, 3]]), 1), variance=1)
    leaves = {name: po.Measurement(model, ["a", "b"]) for name in "xy"}
    net = po.Network({"a": binary(0.3), "b": binary([0.2, 0.7], ["a"]), **leaves})
    assert_calibrated([(net, {"x": 2.5})] * 30)
    estimate = net.estimate({"x": 2.5})
    assert estimate["x"].value == 2.5
    assert estimate["y"].mean() == pytest.approx(net.given({"x": 2.5})["y"].mean(), abs=0.02)
    assert "2.5" in repr(estimate).splitlines()[-2]


@pytest.mark.parametrize("cells", [4, 2**20])
def test_likelihood_variables_give_the_joint_posterior_of_their_scope(monkeypatch, cells):
    monkeypatch.setattr(estimation, "_CLUSTER_CELLS", (cells,))
    for seed in range(40):
        factors, evidence, (used, log_weights) = likelihood_case(seed)
        if (total := np.logaddexp.reduce(log_weights)) == -math.inf:
            continue
        found = estimation.sampled(Product(factors).given(evidence), range(8), 2000, seed, Limits())
        exact = np.exp(by_entry(used, log_weights)[: factors.slots] - total)
        assert (abs(found.marginals - exact) <= 4 * found.errors + 1e-12).all()
        assert abs(found.log_weight - total) <= 4 * found.log_weight_error + 1e-12


def test_only_an_impossible_state_has_no_error():
    net = po.Network({"a": po.Table(["common", "rare", "never"], [1 - 1e-9, 1e-9, 0])})
    estimate = net.estimate(samples=1000)
    assert list(estimate["a"].values()) == [1, 0, 0]
    assert estimate.standard_error("a", "rare") >= 1 / 1000
    assert estimate.standard_error("a", "never") == 0


def test_nothing_underflows():
    rows = [[0.01, 0.99]] * 1000 + [[0.99, 0.01]] * 1000
    children = {f"c{i}": binary(row, ["h"]) for i, row in enumerate(rows)}
    estimate = po.Network({"h": binary(0.3), **children}).estimate(dict.fromkeys(children, 1), 4000)
    assert estimate["h"][1] == pytest.approx(0.3, abs=4 * estimate.standard_error("h", 1))
    assert estimate.log_evidence == pytest.approx(1000 * math.log(0.0099))


def test_every_variable_may_be_observed():
    estimate = grid(2).estimate(findings := dict.fromkeys(grid(2).variables, 1), 100)
    assert estimate.log_evidence == pytest.approx(grid(2).given(findings).log_evidence)


def test_the_seed_decides_and_the_cores_do_not(monkeypatch, coarse):
    def run(seed, cores):
        monkeypatch.setattr(parallel, "cores", lambda: cores)
        return flat(grid(6).estimate({"5,5": 1}, 100_001, seed).marginals()).tolist()

    assert run(1, cores=1) == run(1, cores=3) != run(2, cores=3)


def test_beams_repeat_with_the_seed(coarse):
    def run(seed):
        return flat(dense_model(0, 16, 1).estimate(samples=4000, rng=seed).marginals()).tolist()

    assert run(1) == run(1) != run(2)


def test_memory_does_not_grow_with_the_samples():
    net, peaks = grid(3), []
    for samples in 100, 200_000, 2_000_000:
        tracemalloc.start()
        net.estimate(samples=samples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 4 * peaks[1]


def test_a_grid_that_is_refused_can_be_estimated():
    net, findings = grid(40), {f"39,{column}": 1 for column in range(40)}
    with pytest.raises(po.TooLarge, match="estimate"):
        net.given(findings).marginals()
    estimate = net.estimate(findings, 4000)
    assert estimate.effective_sample_size > 2000
    # So far from the findings, the corner keeps its prior.
    prior = net.given()["0,0"][1]
    assert estimate["0,0"][1] == pytest.approx(prior, abs=4 * estimate.standard_error("0,0", 1))


def test_it_refuses_where_few_samples_count(coarse):
    with pytest.raises(po.TooFewSamples, match=r"Of 2,000 samples, only about \d+ count"):
        magnet(25, 0.6, 1).estimate(samples=2000)


def test_impossible_findings_are_named():
    net = po.Network({"a": binary(0.3), "b": binary([0, 1], ["a"]), "c": binary(0.5)})
    with pytest.raises(po.ImpossibleFindings) as caught:
        net.estimate({"a": 0, "c": 1, "b": 1})
    assert set(caught.value.conflict) == {"a", "b"}


@pytest.mark.parametrize("options", [{"samples": 0}, {"samples": 0.5}, {"memory_limit": 10}])
def test_bad_options_are_refused(options):
    with pytest.raises(po.Error):
        grid(3).estimate(**options)


def test_an_estimate_prints_and_pickles():
    estimate = pickle.loads(pickle.dumps(grid(2).estimate({"0,0": 1}, 1000)))
    assert repr(estimate).startswith("Estimate given 0,0=1, from 1,000 samples")
    assert "±" in repr(estimate)
    assert "±" in estimate._repr_html_()
