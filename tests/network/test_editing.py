import numpy as np
import pytest

import posteriori as po
from tests.diagnosis.cases import joint_of, with_noisy_nodes
from tests.naive import binary, margin, random_network


@pytest.fixture
def net():
    nodes = {
        "a": po.Table(["x", "y"], [0.2, 0.8], strength=4, title="A", position=(1, 2)),
        "b": po.Table([0, 1], [[0.9, 0.1], [0.3, 0.7]], ["a"], [5, 15], description="B"),
        "n": po.NoisyOr({"b": 0.5}, 0.1),
        "m": po.Measurement(po.PoissonModel(po.Gamma(2, 1)).update([3, 8], groups=[0, 1]), ["b"]),
    }
    training = po.Training(rows=7, joined=("a",))
    return po.Network(nodes, title="All", learnt_arcs=True, training=training)


def answers(net):
    return net.given({"n": True, "m": 4}).joint("a", "b").array


def test_every_edit_keeps_the_notes(net):
    for edited in (
        net.with_node("a", po.Table(["y", "x"], [0.5, 0.5], strength=4)),
        net.without_node("n"),
        net.renamed({"m": "M"}),
        net.with_arc("a", "m"),
        net.without_arc("a", "b"),
        net.with_row("a", {}, [0.5, 0.5]),
        net.with_state("a", "z", like="x"),
    ):
        assert (edited.title, edited.notes) == ("All", net.notes)
        assert edited.nodes["a"].annotations == net.nodes["a"].annotations
        assert (edited.nodes["a"].strength, edited.nodes["b"].description) == (4, "B")
    assert net.arcs == (("a", "b"), ("b", "n"), ("b", "m"))


@pytest.mark.parametrize("child", "nm")
def test_a_new_arc_changes_no_answer_and_can_be_removed(net, child):
    wider = net.with_arc("a", child)
    assert ("a", child) in wider.arcs
    np.testing.assert_allclose(answers(wider), answers(net))
    np.testing.assert_allclose(answers(wider.without_arc("a", child)), answers(net))


@pytest.mark.parametrize("seed", range(12))
def test_removing_an_arc_averages_over_the_parent(seed):
    net = random_network(seed, 5, 3)
    for parent, child in net.arcs:
        thinner = net.without_arc(parent, child)
        family = [*thinner.nodes[child].parents, child]
        joint = margin(net, joint_of(net), *family)
        found = thinner.nodes[child].rows * joint.sum(axis=-1, keepdims=True)
        np.testing.assert_allclose(found, joint, atol=1e-14)


@pytest.mark.parametrize("seed", range(12))
def test_removing_a_root_with_one_child_sums_it_out(seed):
    net = with_noisy_nodes(seed)
    for name in net.nodes:
        if not net.nodes[name].parents and sum(p == name for p, _ in net.arcs) <= 1:
            joint = joint_of(net).sum(axis=list(net.nodes).index(name))
            np.testing.assert_allclose(joint_of(net.without_node(name)), joint, atol=1e-14)


def test_a_measurement_that_loses_a_parent_pools_its_data(net):
    assert net.without_node("b").given()["m"].mean() == pytest.approx((2 + 3 + 8) / 3)


def test_renaming_may_swap(net):
    swapped = net.renamed({"a": "b", "b": "a"})
    found = swapped.given({"n": True, "m": 4}).joint("b", "a").array
    np.testing.assert_allclose(found, answers(net))
    assert swapped.training.joined == ("b",)


def test_rows_and_states(net):
    edited = net.with_row("b", {"a": "Y"}, {1: 1}).with_row("n", {"b": 1}, 0.75)
    assert edited.nodes["b"].rows.tolist() == [[0.9, 0.1], [0, 1]]
    assert edited.nodes["b"].strength.tolist() == [5, 15]
    assert edited.with_row("n", {}, 0).given({"a": "y"})["n"][True] == pytest.approx(0.75)
    wider = net.with_state("b", 2, like=1)
    np.testing.assert_allclose(answers(wider)[:, :2], answers(net))
    moved = wider.with_row("b", {"a": "y"}, [0.3, 0, 0.7])
    np.testing.assert_allclose(answers(moved)[1, [0, 2]], answers(net)[1])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda net: net.with_arc("n", "a"), "cycle"),
        (lambda net: net.with_arc("a", "b"), "there already"),
        (lambda net: net.with_arc("m", "n"), "a measurement has no children"),
        (lambda net: net.without_arc("b", "a"), "no arc 'b' → 'a'"),
        (lambda net: net.without_node("z"), "no variable 'z'"),
        (lambda net: net.renamed({"a": "b"}), "would be named 'b'"),
        (lambda net: net.with_row("b", {}, [1, 0]), "each of its parents"),
        (lambda net: net.with_row("b", {"a": "x"}, [0.5, 0.4]), "for a='x' must sum to 1"),
        (lambda net: net.with_row("m", {"b": 0}, [1]), "has no rows"),
        (lambda net: net.with_state("a", "z"), "like='x'"),
        (lambda net: net.with_state("a", "x", like="y"), "listed twice"),
        (lambda net: net.with_node("a", binary(0.5)), "no state 'x'"),
    ],
)
def test_bad_edits(net, edit, message):
    with pytest.raises(po.Error, match=message):
        edit(net)


def test_learnt_arcs_go_with_the_nodes(net):
    with pytest.raises(po.ModelError, match="causal=True"):
        po.Network({**net.nodes}).do({"a": "x"})
    assert po.Network(net.nodes, learnt_arcs=False).do({"a": "x"}).given()["a"]["x"] == 1
