import pickle
from collections import Counter

import numpy as np
import pytest

import posteriori as po
from posteriori.decisions import expectation, stages
from tests.decisions.trees import Tree, random_diagram, random_findings

YES_NO = ["yes", "no"]


@pytest.fixture(params=["enumerated", "engine"])
def either_way(request, monkeypatch):
    if request.param == "engine":
        monkeypatch.setattr(expectation, "_MOST_ENUMERATED", 0)


def test_oil():
    strategy = po.examples.oil().solve()
    assert strategy.expected_utility == pytest.approx(22.5)
    assert strategy.options("test") == pytest.approx({"yes": 22.5, "no": 20})
    drill = strategy.policy("drill")
    assert drill == {("closed",): "yes", ("open",): "yes", ("diffuse",): "no", ("none",): "yes"}
    assert drill.rule({"reading": "closed"}).utilities == pytest.approx({"yes": 87.5, "no": 0})
    assert strategy.beliefs["drill"]["yes"] == pytest.approx(0.59)
    assert strategy.outcomes == pytest.approx({-80: 0.2, -10: 0.41, 40: 0.21, 190: 0.18})
    assert strategy.given({"test": "no"}).options("drill") == pytest.approx({"yes": 20, "no": 0})
    late = strategy.given({"test": "yes", "reading": "closed"})
    assert late.options("drill") == pytest.approx({"yes": 77.5, "no": -10})
    assert repr(pickle.loads(pickle.dumps(strategy))) == repr(strategy)


@pytest.mark.parametrize(
    ("file", "value"),
    [
        ("xmlbif/agrum_id_clemen.xml", 4.6348),
        ("xdsl/genie20_nba_mau.xdsl", 68.7725),
        ("xdsl/genie21_bunces_farm.xdsl", 310.9564557),
        ("xdsl/genie23_pinball.xdsl", 276.25),
        ("dne/netica505_cost_of_testing.dne", 0.675),
        ("net/hugin_car_buyer.net", 42.8),  # by the tree; its second test is not Howard's
    ],
)
def test_published_diagrams(shared, file, value):
    assert po.read(shared / "networks" / file).solve().expected_utility == pytest.approx(
        value, abs=1e-7
    )


def solved_and_tree(net, findings):
    """The policies must earn what the strategy says, in the outcomes that it lists."""
    tree = Tree(net, findings)
    if not tree.p.any():
        with pytest.raises(po.ImpossibleFindings):
            net.solve(findings)
        return None, tree
    strategy = net.solve(findings)
    choices, chances = tree.choices(strategy), Counter()
    assert tree.earned(choices) == pytest.approx(strategy.expected_utility)
    for u, p in zip(tree.u.flat, tree.weights(choices).flat, strict=True):
        chances[u] += p
    assert strategy.outcomes == pytest.approx(dict(+chances))
    return strategy, tree


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("seed", range(60))
def test_equals_rolling_back_the_tree(seed):
    net = random_diagram(seed)
    strategy, tree = solved_and_tree(net, random_findings(net, seed) if seed % 3 else {})
    assert not strategy or strategy.expected_utility == pytest.approx(tree.rolled_back())


@pytest.mark.parametrize("seed", range(60))
def test_limited_memory_equals_trying_every_strategy(seed):
    net = random_diagram(seed, remembers=False, most_states=2)
    strategy, tree = solved_and_tree(net, random_findings(net, seed) if seed % 3 == 0 else {})
    if strategy:
        assert strategy.is_optimal
        assert strategy.expected_utility == pytest.approx(tree.best_of_all())


def test_a_local_optimum_says_so_and_no_one_policy_betters_it(monkeypatch):
    monkeypatch.setattr(stages, "MOST_STRATEGIES", 1)
    local = 0
    for seed in range(30):
        strategy, tree = solved_and_tree(random_diagram(seed, False, most_states=2), {})
        choices = tree.choices(strategy)
        if strategy.is_optimal:
            assert strategy.expected_utility == pytest.approx(tree.best_of_all())
            continue
        local += 1
        assert "local optimum" in repr(strategy)
        with pytest.raises(po.TooLarge, match="compares optimal strategies"):
            strategy.next_tests()
        for decision in choices:
            others = {d: own for d, own in choices.items() if d != decision and own.min() >= 0}
            replies = [others | {decision: policy} for policy in tree.every_policy(decision)]
            if len(others) == len(choices) - 1:
                assert max(map(tree.earned, replies)) <= strategy.expected_utility + 1e-9
    assert local > 5


def test_simulating_the_policy_earns_its_expected_utility():
    strategy = random_diagram(7).solve()
    rows = strategy.beliefs.sample(20_000, rng=0)
    total = rows["u0"] + rows["u1"] + rows["u2"]
    assert abs(total.mean() - strategy.expected_utility) < 4 * total.std() / len(total) ** 0.5


def test_a_policy_shows_ties_and_only_what_matters():
    net = po.Network(
        {
            "gossip": po.Table(YES_NO, [0.5, 0.5]),
            "sky": po.Table(["clear", "grey", "green"], [0.7, 0.3, 0]),
            "go": po.Decision(YES_NO, ["gossip", "sky"]),
            "fun": po.Utility([[3, 0.1 + 0.2, 9], [1, 0.3, 0]], ["go", "sky"]),
        }
    )
    policy = net.with_arc("gossip", "fun").solve().policy("go")
    assert policy == {("clear",): "yes", ("grey",): "yes"}
    assert policy.rule("grey").best == ("yes", "no")
    assert "yes or no" in repr(policy)
    with pytest.raises(po.DataError, match="cannot arise"):
        policy["green"]


def test_a_huge_penalty_hides_no_small_difference():
    net = po.Network({"d": po.Decision(range(3)), "u": po.Utility([-1e30, 1, 1.001], ["d"])})
    assert net.solve().policy("d").rule().best == (2,)


@pytest.mark.usefixtures("either_way")
def test_a_case_too_rare_for_a_float_still_gets_its_best_option():
    rare = [[1e-200, 1], [3e-200, 1]]
    nodes = {"h": po.Table([0, 1], [0.5, 0.5])}
    nodes |= {name: po.Table([0, 1], rare, ["h"]) for name in "abc"}
    nodes |= {"d": po.Decision([0, 1], [*"abc"]), "u": po.Utility(np.eye(2), [*"dh"])}
    policy = po.Network(nodes).solve().policy("d")
    assert policy.rule((0, 0, 0)).utilities == pytest.approx({0: 1 / 28, 1: 27 / 28})


def chain(stages, sees_state):
    rng, nodes = np.random.default_rng(0), {}
    moves, gains = rng.dirichlet([1, 1], (2, 2)), rng.integers(-3, 4, (2, 2))
    for t in range(stages):
        before = [f"s{t - 1}", f"d{t - 1}"][: 2 * (t > 0)]
        nodes[f"s{t}"] = po.Table([0, 1], moves if t else [0.5, 0.5], before)
        nodes[f"r{t}"] = po.Table([0, 1], moves[0], [f"s{t}"])
        nodes[f"d{t}"] = po.Decision([0, 1], [f"{'s' if sees_state else 'r'}{t}"])
        nodes[f"u{t}"] = po.Utility(gains, [f"s{t}", f"d{t}"])
    return po.Network(nodes), moves, gains


def test_a_long_chain_equals_value_iteration():
    net, moves, gains = chain(1500, sees_state=True)
    values = np.zeros(2)
    for _ in range(1500):
        values = (gains + moves @ values).max(axis=1)
    strategy = net.solve()
    assert strategy.expected_utility == pytest.approx(values.mean(), rel=1e-12)
    assert strategy.policy("d700").parents == ("s700",)


def test_whole_rewards_over_many_stages_have_few_outcomes():
    strategy = chain(40, sees_state=True)[0].solve()
    assert sum(u * p for u, p in strategy.outcomes.items()) == pytest.approx(
        strategy.expected_utility
    )


@pytest.mark.parametrize(
    ("stages", "limits"), [(40, {}), (5, {"memory_limit": 1e4}), (5, {"work_limit": 100})]
)
def test_limits(stages, limits):
    with pytest.raises(po.TooLarge, match="limit"):
        chain(stages, sees_state=False)[0].solve(**limits)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.without_arc("reading", "drill").solve(), "are in no order"),
        (lambda net: net.with_node("x", po.Decision([1], ["fee"])), "a utility has no children"),
        (lambda net: net.solve({"reading": "open"}), "'reading' depends on the decision 'test'"),
        (lambda net: net.solve({"fee": 0}), "takes no finding"),
        (lambda net: net.solve({"test": po.Not("no")}), "one of its options"),
        (lambda net: net.solve({"test": "no", "reading": "open"}), "impossible together"),
        (lambda net: net.solve().options("drill"), "depends on 'reading'"),
        (lambda net: net.solve({"test": "no"}).policy("test"), "open ones are 'drill'"),
        (lambda net: net.solve().policy("drill")["open", 1], "gives 'reading'"),
        (lambda net: net.solve().value_of("reading"), "comes of the decision 'test'"),
        (lambda net: net.solve().next_tests(costs={"site": -1}), "from 0 up"),
        (lambda net: net.with_node("fee", po.Utility([1, np.nan], ["test"])), "finite"),
        (lambda _: po.examples.cold().solve(), "no utility"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(po.Error, match=message):
        ask(po.examples.oil())
