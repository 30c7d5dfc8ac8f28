import itertools
import json
import pickle

import numpy as np
import pytest

import posteriori as po
from posteriori.queries import repair


def device(worlds, chances):
    """Each world is a row of the parts' states, where 0 is sound."""
    nodes = {"world": po.Table(range(len(worlds)), chances)}
    for part, states in enumerate(np.transpose(worlds)):
        nodes[f"p{part}"] = po.Table([0, 1, 2], np.eye(3)[states], ["world"])
    return po.Network(nodes).given(), dict.fromkeys(list(nodes)[1:], 0)


def played(steps, worlds, chances, costs, replacements):
    total = 0
    for world, chance in zip(worlds, chances, strict=True):
        for name, action in steps:
            total += chance * (costs if action == "inspect" else replacements)[name]
            if world[int(name[1:])]:
                total += chance * replacements.get(name, 0) * (action == "inspect")
                break
    return total


def exhaustive(names, worlds, chances, costs, replacements):
    """Every order and action, with no step whose part is known to be sound by then."""
    prices = {"inspect": costs, "replace": replacements}
    for order in itertools.permutations(names):
        left, needed = worlds, []
        for name in order:
            if (faulty := left[:, int(name[1:])] > 0).any():
                left, needed = left[~faulty], [*needed, name]
        choices = [[(name, a) for a in prices if name in prices[a]] for name in needed]
        for steps in itertools.product(*choices):
            yield played(steps, worlds, chances, costs, replacements)


def random_problem(seed, single, choices):
    rng = np.random.default_rng(seed)
    parts = rng.integers(1, 5)
    worlds = np.eye(parts + seed % 2, parts, dtype=int) if single else rng.random((6, parts)) < 0.4
    worlds = worlds * rng.integers(1, 3, worlds.shape)
    kinds = rng.integers(3 if choices else 2, size=parts)
    costs = {f"p{i}": rng.uniform(1, 10) for i in range(parts) if kinds[i] != 0}
    replacements = {f"p{i}": rng.uniform(1, 30) for i in range(parts) if kinds[i] != 1}
    return worlds, rng.dirichlet(np.ones(len(worlds))), costs, replacements


@pytest.mark.parametrize("searched", [True, False])
@pytest.mark.parametrize("choices", [True, False])
@pytest.mark.parametrize("single", [True, False])
def test_against_exhaustive_search(monkeypatch, single, choices, searched):
    if not searched:
        monkeypatch.setattr(repair, "_MOST_SEARCHED", 0)
    for seed in range(25):
        worlds, chances, *prices = problem = random_problem(seed, single, choices)
        beliefs, faults = device(worlds, chances)
        plan, least = beliefs.repair_plan(faults, *prices), min(exhaustive(faults, *problem))
        steps = [(step.name, step.action) for step in plan]
        assert plan.expected_cost == pytest.approx(played(steps, *problem), rel=1e-12)
        faulty = (worlds > 0).sum(axis=1)
        assert plan.further_faults == pytest.approx(chances @ np.maximum(faulty - 1, 0))
        assert (plan[-1].found if plan else 0) == pytest.approx(chances @ (faulty > 0))
        assert plan.optimal or not (searched or (single and not choices))
        assert plan.expected_cost <= least * (1 + 1e-12 if plan.optimal else 2)


def test_dependent_faults_can_defeat_the_greedy_order(monkeypatch):
    worlds = [[1, 1, 0], [1, 0, 1], [0, 1, 0], [0, 0, 1]]
    beliefs, faults = device(worlds, [0.26, 0.26, 0.24, 0.24])
    best = beliefs.repair_plan(faults, dict.fromkeys(faults, 1))
    assert ([step.name for step in best], best.expected_cost) == (["p1", "p2"], pytest.approx(1.5))
    monkeypatch.setattr(repair, "_MOST_SEARCHED", 0)
    greedy = beliefs.repair_plan(faults, dict.fromkeys(faults, 1))
    assert (greedy.expected_cost, greedy.optimal) == (pytest.approx(1.72), False)
    assert "heuristic" in repr(greedy)


def test_the_adder_starts_with_the_gates_that_could_lose_the_carry():
    adder = po.examples.adder(32)
    gates = [name for name in adder.variables if name.startswith("g")]
    beliefs = adder.given(po.examples.adder_findings(512, 512, total=0))
    plan = beliefs.repair_plan(gates, dict.fromkeys(gates, 1))
    assert sorted(step.name for step in plan[:3]) == ["g_c10", "g_m9", "g_s10"]
    assert (plan[-1].found, plan.optimal) == (1, False)
    assert 1.9 < plan.expected_cost < 2.1


def test_a_part_that_was_seen_is_no_step():
    beliefs = po.examples.circuit().given({"a": 1, "b": 1, "e": 1, "g2": "abnormal"})
    plan = beliefs.repair_plan(["g1", "g2", "g3"], {"g1": 2, "g3": 1})
    assert [step.name for step in plan] == ["g3", "g1"]
    assert plan[-1].found == pytest.approx(1 - 0.99**2)
    assert pickle.loads(pickle.dumps(plan)) == plan
    assert json.loads(json.dumps(plan.to_dict()))["steps"][0]["action"] == "inspect"


def test_very_rare_faults_keep_their_chances():
    rare = {"a": 1e-30, "b": 1e-20}
    net = po.Network({name: po.Table(["ok", "bad"], [1, p]) for name, p in rare.items()})
    plan = net.given().repair_plan(list(rare), {"a": 1, "b": 1})
    assert {step.name: step.probability / rare[step.name] for step in plan} == pytest.approx(
        {"a": 1, "b": 1}
    )


@pytest.mark.parametrize(
    ("faults", "costs", "message"),
    [
        ([], {}, "one or more"),
        (["g1", "g2"], {"g1": 1}, "'g2' may be at fault, but has no cost"),
        ("g1", {"g1": 0}, "positive"),
        ("g1", [1], "map names"),
        ({"g1": "fine"}, {"g1": 1}, "no state 'fine'"),
        ("g9", {}, "no variable"),
    ],
)
def test_mistakes_get_a_message(faults, costs, message):
    with pytest.raises(po.DataError, match=message):
        po.examples.circuit().given().repair_plan(faults, costs)
