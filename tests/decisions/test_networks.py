"""Diagrams with every kind of node, in every other call, and on the command line."""

import json
import math

import numpy as np
import pytest
from scipy import stats

import posteriori as po
from posteriori.cli.app import main

YES_NO = ["yes", "no"]


def shop():
    nodes = {
        "market": po.Table(["boom", "bust"], [0.6, 0.4]),
        "demand": po.Gaussian([100, 40], 20, parents=["market"]),
        "poll": po.Gaussian(0, 15, {"demand": 1}),
        "size": po.Decision(["small", "large"], ["poll"]),
        "sales": po.Gaussian(0, 4, {"demand": [1, 3]}, ["size"]),
        "profit": po.Utility([-30, -160], ["size"], {"sales": 1}),
    }
    return po.Network(nodes)


@pytest.mark.parametrize("poll", [20, 70, 95])
def test_a_utility_that_is_linear_in_a_gaussian(poll):
    weights = np.array([0.6, 0.4]) * stats.norm.pdf(poll, [100, 40], 25)
    weights, means = weights / weights.sum(), 0.36 * np.array([100, 40]) + 0.64 * poll
    options = {"small": weights @ means - 30, "large": 3 * weights @ means - 160}
    strategy = shop().solve({"poll": poll})
    assert strategy.options("size") == pytest.approx(options)
    slope, cost = (3, 160) if options["large"] > options["small"] else (1, 30)
    loss = weights @ stats.norm.cdf(0, slope * means - cost, math.hypot(12 * slope, 4))
    assert strategy.distribution.cdf(0) == pytest.approx(loss)
    assert strategy.given({"size": "small", "sales": 50}).expected_utility == pytest.approx(20)
    with pytest.raises(po.DataError, match="sees the number 'poll'"):
        shop().solve()
    with pytest.raises(po.DataError, match="'sales' depends on the decision 'size'"):
        strategy.given({"sales": 50})


def treating(net, cause):
    """Treating costs 1, and saves 4 in the cause's first state."""
    saved = [[4, *[0] * (len(net.variables[cause]) - 1)], [0] * len(net.variables[cause])]
    net = net.with_node("treat", po.Decision(YES_NO))
    return net.with_node("gain", po.Utility(np.subtract(saved, [[1], [0]]), ["treat", cause]))


def clinic():
    warmth = po.NormalModel(mean=po.Normal([37.8, 36.6], 0.1), variance=0.16)
    nodes = {
        "age": po.Table(po.Bins([0, 65, math.inf]), [0.8, 0.2], strength=50),
        "ill": po.Table(YES_NO, [[0.1, 0.9], [0.3, 0.7]], ["age"], strength=20),
        "smokes": po.Table(YES_NO, [0.3, 0.7]),
        "cough": po.NoisyOr({"ill": {"yes": 0.8}, "smokes": {"yes": 0.4}}, leak=0.05),
        "heat": po.Measurement(warmth, ["ill"]),
    }
    return po.Network(nodes), {"age": 70, "cough": True, "heat": 37.1}


def learnt():
    rng = np.random.default_rng(0)
    ill = rng.random(80) < 0.4
    x = rng.normal(ill)
    data = {"ill": np.where(ill, "a", "b"), "x": x, "y": rng.normal(x + ill)}
    return po.learn(data, target="ill"), {"y": 0.4}


@pytest.mark.parametrize("example", [clinic, learnt])
def test_chance_nodes_of_every_kind_agree_with_beliefs(example):
    net, findings = example()
    beliefs, strategy = net.given(findings), treating(net, "ill").solve(findings)
    assert strategy.options("treat")["yes"] == pytest.approx(4 * beliefs["ill"].array[0] - 1)
    ends = beliefs.interval("ill", net.variables["ill"][0], 0.8, draws=8000)
    own = strategy.intervals("treat", 0.8, draws=8000)["yes"]
    assert (np.array(own) + 1) / 4 == pytest.approx(ends, abs=0.015)
    assert strategy.value_of_learning().together > 0


@pytest.mark.parametrize("kind", ["gaussian", "measurement"])
def test_the_value_of_a_number_is_an_integral(kind):
    level = po.Gaussian([1, 0], 1, parents=["ill"])
    if kind == "measurement":
        level = po.Measurement(po.NormalModel(mean=po.Normal([1, 0], 0.6), variance=0.64), ["ill"])
    strategy = treating(
        po.Network({"ill": po.Table(YES_NO, [0.2, 0.8]), "x": level}), "ill"
    ).solve()
    cut = 0.5 + math.log(0.8 / 0.6)  # where treating starts to pay
    value = 0.6 * stats.norm.sf(cut - 1) - 0.8 * stats.norm.sf(cut)
    assert strategy.value_of("x") == pytest.approx(value, rel=1e-4)
    assert [test.name for test in strategy.next_tests()] == ["ill", "x"]
    with pytest.raises(po.DataError, match="no utility has slopes"):
        shop().solve({"poll": 1}).value_of("demand")


def test_a_decision_on_a_large_network(shared):
    net, seen = po.read(shared / "networks/bnlearn/alarm.bif.gz"), ["BP", "CVP", "HRBP"]
    diagram = treating(net, "HYPOVOLEMIA").with_node("treat", po.Decision(YES_NO, seen))
    joint = net.given({"SAO2": "LOW"}).joint("HYPOVOLEMIA", *seen).array
    best = (4 * joint[0] - joint.sum(axis=0)).clip(0).sum()
    assert diagram.solve({"SAO2": "LOW"}).expected_utility == pytest.approx(best)


def test_beliefs_need_every_decision_taken():
    net = po.examples.oil()
    for ask in net.given, lambda: net.given({"test": "yes"}), lambda: net.sample(1), net.estimate:
        with pytest.raises(po.ModelError, match=r"is open.*net\.solve\(\)\.beliefs"):
            ask()
    plan = {"test": "yes", "drill": "yes"}
    assert net.do(plan).given()["payoff"].mean() == pytest.approx(20)
    beliefs = net.given(plan | {"reading": "closed"})
    assert beliefs["payoff"].mean() == pytest.approx(87.5)
    assert beliefs.log_evidence == pytest.approx(math.log(0.24))


def test_editing():
    net = po.examples.oil()
    edits = [
        (net.renamed({"site": "ground", "test": "probe"}), 22.5),
        (net.with_arc("site", "drill"), 55),
        (net.with_arc("site", "fee"), 22.5),
        (net.without_node("fee"), 32.5),
        (net.without_node("site"), 20),
        (net.without_arc("site", "reading"), 20),
        (net.with_state("drill", "later", like="no"), 22.5),
        (net.with_row("site", {}, [0, 1, 0]), 50),
    ]
    assert [edited.solve().expected_utility for edited, _ in edits] == pytest.approx(
        [value for _, value in edits]
    )
    assert not net.without_node("site").nodes["payoff"].sd.any()


def test_update_learns_the_tables_and_not_the_decisions():
    rows = {"site": ["dry"] * 10 + [None], "test": ["yes"] * 11, "reading": ["open"] * 10 + [None]}
    net = po.examples.oil().with_strength(10).update(rows)
    assert net.nodes["site"].rows == pytest.approx([0.75, 0.15, 0.1], abs=0.01)
    assert net.solve().options("test")["no"] == 0


def decided(capsys, *arguments):
    assert main(["decide", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_the_command(capsys, tmp_path):
    po.write(po.examples.oil().with_strength(20), tmp_path / "oil.json")
    asked = tmp_path / "oil.json", "--cost", "s*=30", "--thresholds"
    data = json.loads(decided(capsys, *asked, "--json"))
    assert data["expected_utility"] == pytest.approx(22.5)
    assert [rule["best"] for rule in data["policies"]["drill"]["rules"]][2] == ["no"]
    assert data["tests"]["tests"][0]["net"] == pytest.approx(2.5)
    assert data["thresholds"]["thresholds"][0]["threshold"] == pytest.approx(-12.5)
    assert sum(option["chance_best"] for option in data["options"]) == pytest.approx(1)
    assert data["learning"]["tables"][0]["name"] == "site"
    assert f"{data['options'][0]['chance_best']:.1%}" in decided(capsys, *asked)
    done = decided(capsys, "example:oil", "--given", "test=no", "--given", "drill=yes")
    assert done.startswith("Expected utility given test='no', drill='yes': 20\n")


def test_query_needs_the_decisions_taken(capsys):
    assert main(["query", "example:oil"]) == 1
    assert "posteriori decide" in capsys.readouterr().err
