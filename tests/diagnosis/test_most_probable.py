import json
import math
import pickle

import numpy as np
import pytest

import posteriori as po
from posteriori.engine.map import best_states
from posteriori.examples import adder, adder_findings, circuit
from tests.diagnosis.cases import cases, some, unobserved
from tests.naive import binary, grid, margin

GATES = ["g1", "g2", "g3"]


def check(found, net, joint, names, k):
    table = margin(net, joint, *names)
    ranked = np.sort(table[table > 0])[::-1]
    np.testing.assert_allclose([e.probability for e in found], ranked[:k], rtol=1e-10)
    assert found.tied == (len(ranked) > k and math.isclose(ranked[k - 1], ranked[k]))
    assert len({tuple(e.states.values()) for e in found}) == len(found)
    for explanation in found:
        assert list(explanation.states) == names
        at = [net.variables[name].index(state) for name, state in explanation.states.items()]
        assert explanation.log_probability == pytest.approx(math.log(table[*at]), abs=1e-10)


def test_over_all_unobserved_variables(either_way):
    for net, findings, joint, rng in cases(60):
        k = int(rng.choice([1, 2, 5, 12]))
        check(net.given(findings).most_probable(k), net, joint, unobserved(net, findings), k)


@pytest.mark.parametrize(("tabulated", "cells"), [(64, 256), (0, 256), (0, 12), (0, 1)])
def test_over_a_chosen_set(monkeypatch, tabulated, cells):
    monkeypatch.setattr(best_states, "MOST_TABULATED", tabulated)
    monkeypatch.setattr(best_states, "CLUSTER_CELLS", cells)
    for net, findings, joint, rng in cases(100):
        names, k = some(net, rng, 5), int(rng.choice([1, 2, 5, 1000]))
        check(net.given(findings).most_probable(k, names), net, joint, names, k)


def test_caps_dismiss_nothing_that_matters(monkeypatch):
    monkeypatch.setattr(best_states, "MOST_TABULATED", 0)
    monkeypatch.setattr(best_states, "CLUSTER_CELLS", 1)
    monkeypatch.setattr(best_states, "_FIRST_BATCH", 0)
    for net, findings, joint, rng in cases(100):
        names, k = some(net, rng, 5), int(rng.choice([1, 2, 5]))
        check(net.given(findings).most_probable(k, names), net, joint, names, k)


def test_equal_causes_are_not_examined_one_by_one():
    causes = {f"x{i}": binary(0.01) for i in range(200)}
    net = po.Network(causes | {"y": po.NoisyOr(dict.fromkeys(causes, 0.5), leak=0.001)})
    found = net.given({"y": True}, work_limit=1e6).most_probable(3)
    assert found.tied
    assert [sum(each.states.values()) for each in found] == [1, 1, 1]


@pytest.mark.parametrize("cells", [1, 16, 256])
def test_loose_bounds_on_a_grid_still_give_the_best(monkeypatch, cells):
    monkeypatch.setattr(best_states, "CLUSTER_CELLS", cells)
    net = grid(5).prepare() if cells == 16 else grid(5)
    beliefs, names = (
        net.given({"4,4": 1, "2,2": po.Likelihood({0: 1, 1: 3})}),
        [*net.variables][:-1:2],
    )
    expected = np.sort(beliefs.joint(*names).array.ravel())[::-1][:7]
    np.testing.assert_allclose([e.probability for e in beliefs.most_probable(7, names)], expected)


def test_impossible_findings_raise(monkeypatch):
    impossible = list(cases(100, possible=False))
    assert len(impossible) > 5
    for tabulated in 64, 0:
        monkeypatch.setattr(best_states, "MOST_TABULATED", tabulated)
        for net, findings, _, rng in impossible:
            for over in None, some(net, rng, 3):
                with pytest.raises(po.ImpossibleFindings):
                    net.given(findings).most_probable(2, over)


def test_summing_is_not_maximising():
    beliefs = po.Network({"A": binary(0.6), "B": binary([0.05, 0.55], ["A"])}).given()
    [both], [alone] = beliefs.most_probable(), beliefs.most_probable(over="A")
    assert (both.states, both.probability) == ({"A": 0, "B": 0}, pytest.approx(0.38))
    assert (alone.states, alone.probability) == ({"A": 1}, pytest.approx(0.6))


def test_the_two_best_diagnoses_of_the_circuit_tie():
    beliefs = circuit().given({"a": 1, "b": 1, "e": 1})
    best = beliefs.most_probable(2, GATES)
    assert [e.probability for e in best] == pytest.approx([0.4925125628] * 2, abs=1e-10)
    assert sorted(g for e in best for g in GATES if e.states[g] == "abnormal") == ["g2", "g3"]
    assert not best.tied
    for over in None, GATES:
        assert beliefs.most_probable(1, over).tied
    assert "ties" in repr(beliefs.most_probable())


def faults(explanation):
    return {gate for gate, state in explanation.states.items() if state == "abnormal"}


def test_a_small_adder_against_its_whole_table():
    net = adder(3)
    gates = [name for name in net.variables if name.startswith("g")]
    for total in range(16):
        beliefs = net.given(adder_findings(5, 3, total, bits=3))
        ranked = np.sort(beliefs.joint(*gates).array.ravel())[::-1]
        best = beliefs.most_probable(6, gates)
        np.testing.assert_allclose([e.probability for e in best], ranked[:6])
        assert best.tied == math.isclose(ranked[5], ranked[6])
        assert (not faults(best[0])) == (total == 8)


def test_the_top_five_of_a_32_bit_adder():
    net, a, b = adder(32), 0x9E3779B9, 0x7F4A7C15
    gates = [name for name in net.variables if name.startswith("g")]
    beliefs = net.given(adder_findings(a, b, (a + b) ^ (1 << 5 | 1 << 20)), work_limit=1e8)
    best = beliefs.most_probable(5, gates)
    assert (len(gates), len(best), faults(best[0])) == (160, 5, {"g_s5", "g_s20"})
    for explanation in best:
        assert explanation.probability == pytest.approx(beliefs.probability(explanation.states))


def test_a_search_past_the_work_limit_is_refused():
    net = grid(7)
    for over in None, list(net.variables)[::2]:
        beliefs = net.given(work_limit=2e5)
        assert beliefs.marginals()
        with pytest.raises(po.TooLarge, match=r"search.*work_limit"):
            beliefs.most_probable(5000, over)


def test_a_probability_below_the_smallest_float_keeps_its_log():
    [best] = po.Network({f"x{i}": binary(0.4) for i in range(2000)}).given().most_probable()
    assert best.log_probability == pytest.approx(2000 * math.log(0.6))
    assert "e-444" in repr(best)


def test_with_everything_observed_there_is_one_empty_explanation():
    [only] = po.Network({"A": binary(0.6)}).given({"A": 1}).most_probable(3)
    assert (only.states, only.probability) == ({}, pytest.approx(1))


def test_models_without_arcs():
    states, cells = {"X": [0, 1], "Y": [0, 1]}, np.array([[0.1, 0.2], [0.3, 0.4]])
    for model in po.Joint(states, cells), po.FactorGraph(states, {("X", "Y"): 70 * cells}):
        assert [e.probability for e in model.given().most_probable(2)] == pytest.approx([0.4, 0.3])
        assert model.given().most_probable(over="Y")[0].probability == pytest.approx(0.6)


def test_results_are_plain_values():
    best = circuit().given({"e": 1}).most_probable(3)
    assert pickle.loads(pickle.dumps(best)) == best
    assert json.loads(json.dumps(best.to_dict()))["explanations"][0]["states"] == best[0].states
    best[0].states.clear()
    assert best[0].states
    with pytest.raises(AttributeError):
        best.tied = True


@pytest.mark.parametrize(
    ("k", "over", "message"),
    [(0, None, "not 0"), (1.5, None, "1.5"), (1, [], "one or more"), (1, ["g11"], "mean 'g1'")],
)
def test_bad_questions(k, over, message):
    with pytest.raises(po.DataError, match=message):
        circuit().given().most_probable(k, over)
