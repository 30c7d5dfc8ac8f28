"""Which finding to get next, and what those in hand have done."""

import json
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import posteriori as po
from posteriori.engine.dense import retractions
from posteriori.examples import adder, adder_findings, circuit
from posteriori.inference.case import Case
from posteriori.queries import next_tests
from tests.diagnosis.cases import cases, joint_of, some, unobserved
from tests.naive import binary, margin

GATES = ["g1", "g2", "g3"]


@pytest.fixture
def broken():
    return circuit().given({"a": 1, "b": 1, "e": 1})


def entropy(table):
    return -sum(p * math.log2(p) for p in table.flat if p)


def mutual_information(table):
    return entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table)


def test_next_tests_against_enumeration(either_way):
    for net, findings, joint, rng in cases(60):
        targets = some(net, rng, 4)
        costs = {name: rng.uniform(1, 9) for name in some(net, rng, 4)}
        ranked = net.given(findings).next_tests(targets, costs=costs)
        assert {test.name for test in ranked} == set(unobserved(net, findings)) - set(targets)
        for test in ranked:
            table = margin(net, joint, test.name, *targets)
            bits = mutual_information(table.reshape(len(table), -1))
            assert test.information == pytest.approx(bits, abs=1e-12)
            assert test.score == pytest.approx(bits / costs.get(test.name, 1), abs=1e-12)
        assert (np.diff([test.score for test in ranked]) < 1e-9).all()
        assert ranked.entropy == pytest.approx(entropy(margin(net, joint, *targets)))


def test_probe_d_next_unless_it_is_dear(broken):
    assert [test.name for test in broken.next_tests(GATES)] == ["d", "c"]
    assert [test.name for test in broken.next_tests(GATES, costs={"d": 100})] == ["c", "d"]
    assert [test.name for test in broken.next_tests(GATES, ["a", "c"])] == ["c"]
    assert broken.next_tests(GATES)[0].information <= 1


def test_a_target_can_be_a_candidate(either_way, broken):
    [test] = broken.next_tests(GATES, ["g2"])
    assert test.information == pytest.approx(entropy(broken["g2"].array))


@pytest.mark.parametrize(
    "model", [po.NormalModel.from_mean([0, 2], 5, sd=1), po.PoissonModel(po.Gamma([2, 9], 1))]
)
def test_a_measurement_can_be_a_candidate(model):
    net = po.Network({"T": binary(0.3), "m": po.Measurement(model, ["T"])})
    x = np.arange(200) if model.discrete else np.linspace(-40, 40, 40_001)
    table = np.exp(model.predictive().log_density(x[:, None])) * [0.7, 0.3]
    [test] = net.given().next_tests("T")
    assert test.information == pytest.approx(mutual_information(table / table.sum()), abs=1e-5)
    assert not net.given({"m": 1}).next_tests("T")


def test_draws_of_the_targets_are_within_their_errors(monkeypatch):
    scores = []
    for net, findings, _, _ in cases(40):
        targets = list(net.variables)[:4]
        exact = {test.name: test.information for test in net.given(findings).next_tests(targets)}
        with monkeypatch.context() as patch:
            patch.setattr(
                next_tests, "math", SimpleNamespace(prod=lambda _: math.inf, log=math.log)
            )
            drawn = net.given(findings).next_tests(targets)
        if drawn.draws:
            assert "seeded draws" in repr(drawn)
            scores += [abs(t.information - exact[t.name]) / (t.error + 1e-12) for t in drawn]
    assert len(scores) > 20
    assert max(scores) < 4


def test_hundreds_of_targets(either_way):
    net = adder(48)
    gates = [name for name in net.variables if name.startswith("g")]
    beliefs = net.given(adder_findings(1 << 9, 1 << 9, 0, bits=48))  # a carry is lost
    best = beliefs.next_tests(gates)[:2]
    assert (len(gates), {test.name for test in best}) == (240, {"m9", "c10"})
    for test in best:  # the gates all but settle every wire
        assert 0.97 < test.information / entropy(beliefs[test.name].array) <= 1 + 1e-12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"targets": []}, "one or more"),
        ({"targets": "g1", "candidates": ["dd"]}, "mean 'd'"),
        ({"targets": "g1", "costs": {"d": 0}}, "cost of 'd'"),
        ({"targets": "g1", "costs": {"d": math.nan}}, "cost of 'd'"),
        ({"targets": "g1", "costs": {"z": 1}}, "no variable 'z'"),
        ({"targets": "g1", "costs": [1]}, "Costs map"),
    ],
)
def test_bad_questions(broken, arguments, message):
    with pytest.raises(po.DataError, match=message):
        broken.next_tests(**arguments)


def retracted(findings, name):
    return {other: finding for other, finding in findings.items() if other != name}


@pytest.fixture(params=["one by one", "in reverse passes"])
def retracting(request, monkeypatch, either_way):
    if request.param == "in reverse passes":
        monkeypatch.setattr(retractions, "FINDINGS_PER_STATE", 0)
        monkeypatch.delattr(Case, "without")


def test_impact_against_enumeration(retracting):
    for net, findings, joint, rng in cases(30):
        [name] = some(net, rng, 1)
        impact = net.given(findings).impact(name)
        assert {row.name: row.finding for row in impact} == findings
        for row in impact:
            without = margin(net, joint_of(net, retracted(findings, row.name)), name)
            changes = margin(net, joint, name) - without
            np.testing.assert_allclose(row.without.array, without)
            assert row.distance == pytest.approx(changes.clip(0).sum())
            assert row.change == pytest.approx(changes[net.variables[name].index(row.label)])
            assert abs(row.change) == pytest.approx(abs(changes).max())
        assert (np.diff([row.distance for row in impact]) < 1e-12).all()


def test_impact_of_many_findings_is_that_of_each_retraction(either_way, monkeypatch):
    """Among them are measurements, and one that rules out a state of the target."""
    reading = po.Measurement(po.NormalModel.from_mean([0, 2], 5, sd=1), ["T"])
    signs = {f"s{i}": binary([1e-9, 2e-9][:: (-1) ** i], ["T"]) for i in range(60)}
    net = po.Network({"T": binary(0.3), "m": reading, "sure": binary([0, 0.5], ["T"]), **signs})
    for findings in {"m": 0.4}, {"m": 0.4, "sure": 1}, {"T": 0}:
        beliefs = net.given(dict.fromkeys(signs, 1) | findings)
        expected = {name: beliefs.without(name)["T"].array for name in beliefs.findings}
        with monkeypatch.context() as patch:
            patch.delattr(Case, "without")
            for row in beliefs.impact("T"):
                np.testing.assert_allclose(row.without.array, expected[row.name], rtol=1e-10)


def test_conflict_of_many_findings_is_that_of_each_retraction(either_way):
    reading = po.Measurement(po.NormalModel.from_mean([0, 2], 5, sd=1), ["T"])
    signs = {f"s{i}": binary([1e-30, 2e-30][:: (-1) ** i], ["T"]) for i in range(30)}
    net = po.Network({"T": binary(0.3), "m": reading, "one": po.Table(["only"], [1]), **signs})
    findings = dict.fromkeys(signs, 1) | {"m": 0.4, "one": "only", "T": po.Likelihood({0: 3, 1: 5})}
    beliefs = net.given(findings)
    for row in beliefs.conflict():
        given_others = beliefs.log_evidence - beliefs.without(row.name).log_evidence
        assert row.log_given_others == pytest.approx(given_others, abs=1e-9)
        assert row.log_alone == pytest.approx(net.given({row.name: row.finding}).log_evidence)


@pytest.mark.parametrize("least", [1, math.inf])
def test_conflict_against_enumeration(least, monkeypatch):
    monkeypatch.setattr(retractions, "FINDINGS_PER_STATE", least)
    for net, findings, joint, _ in cases(30):
        conflict = net.given(findings).conflict()
        alone = {name: joint_of(net, {name: f}).sum() for name, f in findings.items()}
        assert conflict.measure == pytest.approx(math.log(math.prod(alone.values()) / joint.sum()))
        assert len(conflict) == len(findings)
        for row in conflict:
            given_others = joint.sum() / joint_of(net, retracted(findings, row.name)).sum()
            assert row.log_given_others == pytest.approx(math.log(given_others))
            assert row.conflict == pytest.approx(math.log(alone[row.name] / given_others))
            assert row.conflict <= conflict.worst.conflict + 1e-9


def test_the_odd_sensor_out_fits_worst():
    net = po.Network({"H": binary(0.5)} | {name: binary([0.05, 0.95], ["H"]) for name in "xyz"})
    assert not net.given({"x": 1, "y": 1, "z": 1}).conflict().in_conflict
    odd = net.given({"x": 1, "y": 0, "z": 1}).conflict()
    assert (odd.in_conflict, odd.worst.name) == (True, "y")
    assert (net.given().conflict().in_conflict, net.given().conflict().worst) == (False, None)


@pytest.mark.parametrize("least", [1, math.inf])
def test_the_scale_of_a_factor_graph_does_not_matter(least, monkeypatch):
    monkeypatch.setattr(retractions, "FINDINGS_PER_STATE", least)
    graph = po.FactorGraph({"X": [0, 1], "Y": [0, 1]}, {("X", "Y"): [[10, 20], [30, 40]]})
    assert graph.given({"X": 0, "Y": 0}).conflict().measure == pytest.approx(math.log(1.2))
    assert graph.given({"Y": 1}).impact("X")[0].distance == pytest.approx(1 / 3 - 0.3)
    shared = mutual_information(np.array([[0.1, 0.2], [0.3, 0.4]]))
    assert graph.given().next_tests("X")[0].information == pytest.approx(shared)


@pytest.mark.parametrize("question", ["next_tests", "impact", "conflict", "sensitivity", "explain"])
def test_impossible_findings_raise(question):
    for net, findings, _, rng in cases(50, possible=False):
        [name] = some(net, rng, 1)
        arguments = {"conflict": [], "sensitivity": [name, "s0"]}.get(question, [name])
        with pytest.raises(po.ImpossibleFindings):
            getattr(net.given(findings), question)(*arguments)


def test_results_pickle_print_and_become_json():
    name = "<b>\x1b"
    net = po.Network(
        {"A": binary(0.2), name: binary([0.1, 0.7], ["A"]), "C": binary([0.3, 0.4], ["A"])}
    )
    seen, unseen = net.given({name: po.OneOf(1), "C": np.int64(0)}), net.given()
    results = unseen.next_tests("A"), seen.impact("A"), seen.conflict(), seen.sensitivity("A", 1)
    for result in (*results, unseen.most_probable(2)):
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
        assert json.dumps(result.to_dict(), allow_nan=False)
        assert "<b>\\x1b" in repr(result)
        assert "&lt;b&gt;" in result._repr_html_()
