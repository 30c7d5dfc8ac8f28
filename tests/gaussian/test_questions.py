"""Building and editing Gaussians, and every other question about them."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import posteriori as po
from posteriori.cli.app import main
from tests.gaussian.twin import enumerated, read

KIND = po.Table(["a", "b"], [0.3, 0.7])


@pytest.fixture(scope="module")
def net():
    return po.Network(
        {
            "k": KIND,
            "m": po.Table(["u", "v"], [[0.9, 0.1], [0.4, 0.6]], ["k"]),
            "x": po.Gaussian({"b": 2, "a": 0}, [1, 0.5], parents=["k"]),
            "y": po.Gaussian(1, 0.5, {"x": pd.Series({"v": -1, "u": 2})}, ["m"]),
            "z": po.Gaussian(0, 1, {"x": 1, "y": 0.5}),
        }
    )


def switching(length):
    nodes = {"other": KIND}
    for i in range(length):
        nodes[f"s{i}"] = KIND
        nodes[f"x{i}"] = po.Gaussian([0, 1], 1, {f"x{i - 1}": 0.5} if i else {}, [f"s{i}"])
    return po.Network(nodes)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (po.Gaussian(0, -1), "sd of 'n' must be 0, or positive"),
        (po.Gaussian(math.nan, 1), "intercept of 'n' must be finite"),
        (po.Gaussian(0, {"a": 1}, parents="k"), "gives 1 of the 2 numbers"),
        (po.Gaussian([0, 1, 2], 1, parents="k"), r"needs one number, or the shape \(2,\)"),
        (po.Gaussian(0, 1, {"k": 1}), "slope on 'k', which has states"),
        (po.Gaussian(0, 1, parents="x"), "lists 'x' in `parents`, but it is a number"),
        (po.Table(["a", "b"], [[0.5, 0.5]], ["x"]), "cannot be the parent of a table"),
    ],
)
def test_a_node_that_does_not_fit_is_refused(net, node, message):
    with pytest.raises(po.ModelError, match=message):
        net.with_node("n", node)


@pytest.mark.parametrize("finding", ["3", math.nan, math.inf, 10**400, po.OneOf(1)])
def test_a_finding_is_a_finite_number(net, finding):
    with pytest.raises(po.DataError, match="'x' is a number"):
        net.given({"x": finding})


def test_draws_follow_the_posterior(net):
    for findings in {}, {"z": 1.5}:
        rows = net.given(findings).sample(20_000, 0) if findings else net.sample(20_000, 0)
        for name in "xy":
            assert stats.kstest(rows[name], net.given(findings)[name].cdf).pvalue > 0.001


def test_discrete_questions_weigh_the_numbers(net):
    beliefs, (log_evidence, _) = net.given({"z": 1.5}), enumerated(net, {"z": 1.5})
    logs = [[enumerated(net, {"z": 1.5, "k": k, "m": m})[0] for m in "uv"] for k in "ab"]
    joint = np.exp(np.subtract(logs, log_evidence))
    assert beliefs.joint("k", "m").array == pytest.approx(joint)
    assert beliefs.most_probable()[0].probability == pytest.approx(joint.max())
    assert beliefs.probability({"k": "a", "m": "v"}) == pytest.approx(joint[0, 1])
    assert beliefs.impact("k")[0].distance == pytest.approx(abs(joint[0].sum() - 0.3))
    alone = enumerated(net, {"x": 3})[0] + log_evidence
    conflict = alone - enumerated(net, {"x": 3, "z": 1.5})[0]
    assert beliefs.given({"x": 3}).conflict().measure == pytest.approx(conflict)
    estimate = net.estimate({"z": 1.5}, 20_000)
    assert read(estimate["x"]) == pytest.approx(read(beliefs["x"]), rel=0.03)


def test_a_number_is_ranked_as_a_test(net):
    beliefs, y = net.given({"z": 1.5}), np.linspace(-8, 10, 4001)
    parts = [beliefs["k"][k] * beliefs.given({"k": k})["y"].pdf(y) for k in "ab"]
    nats = sum(
        p * np.log(p / sum(parts) / beliefs["k"][k]) for k, p in zip("ab", parts, strict=True)
    )
    [test] = beliefs.next_tests("k", "y")
    assert test.information == pytest.approx(integrate.trapezoid(nats, y) / math.log(2), rel=1e-3)
    assert {test.name for test in beliefs.next_tests("k")} == {"m", "x", "y"}
    assert (
        beliefs.given({"k": "a", "x": 0, "y": 0}).without("z").next_tests("m")[0].information == 0
    )


def test_an_intervention_sets_a_number(net):
    beliefs = net.do({"y": 4}).given()
    assert read(beliefs["y"]) == [4, 0]
    assert read(beliefs["z"]) == pytest.approx([1.4 + 2, net.given()["x"].var() + 1])


def test_an_arc_that_is_added_and_removed_changes_nothing(net):
    wider = net.with_node("w", po.Gaussian(1, 2, {"x": 1})).with_arc("w", "y").with_arc("k", "y")
    assert read(wider.given({"z": 1})["y"]) == pytest.approx(read(net.given({"z": 1})["y"]))
    back = wider.without_arc("k", "y").without_node("w").nodes["y"]
    assert np.column_stack(back.linear_form()) == pytest.approx(
        np.array([[1, 2, 0.5], [1, -1, 0.5]])
    )


@pytest.mark.parametrize(("parent", "child"), [("k", "x"), ("m", "y"), ("x", "y"), ("y", "z")])
def test_removing_an_arc_keeps_the_childs_moments(net, parent, child):
    after = net.without_arc(parent, child)
    assert parent not in after.nodes[child].parents
    assert read(after.given()[child]) == pytest.approx(read(net.given()[child]))


def test_renaming_and_new_states_keep_the_equations(net):
    edited = net.renamed({"x": "w"}).with_state("m", "new", like="u")
    assert edited.nodes["y"].slopes["w"].tolist() == [2, -1, 2]


def test_everything_pickles(net):
    plain = po.Network({"x": po.Gaussian(1, 2), "z": po.Gaussian(0, 1, {"x": 1})})
    for beliefs in net.given({"z": 1.5}), plain.given({"z": 1.5}):
        copies = pickle.loads(pickle.dumps([beliefs, beliefs.marginals(), {"x": beliefs["x"]}]))
        assert [copy["x"].cdf(1) for copy in copies] == pytest.approx([beliefs["x"].cdf(1)] * 3)


def test_a_large_mixture_is_refused_and_the_rest_is_answered():
    net, small = switching(100), switching(3)
    assert not net.plan().within_limits
    assert small.plan().components == 8
    for beliefs in net.given(), net.given({"x2": 1.0, "x99": 0.0}):
        own = {name: value for name, value in beliefs.findings.items() if name != "x99"}
        for name in "other", "s0", "x1":
            assert read(beliefs[name]) == pytest.approx(read(small.given(own)[name]))
        for question in beliefs.marginals, lambda b=beliefs: b["x98"]:
            with pytest.raises(po.TooLarge, match="mixture of at least"):
                question()
    observed = {f"x{i}": 0.0 for i in range(99)}
    assert net.given(observed).marginals()["x99"].mean() == pytest.approx(0.7)
    assert net.given()["x13"].mean() == pytest.approx(1.4 * (1 - 0.5**14))
    with pytest.raises(po.TooLarge, match="memory"):
        net.given(memory_limit=1e5)["x13"]


def test_a_query_takes_decisions_from_its_findings(capsys):
    assert not main(
        ["query", "example:oil", "--given", "test=yes", "--given", "drill=yes", "--target", "site"]
    )
    assert "prior" in capsys.readouterr().out
