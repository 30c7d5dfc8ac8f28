"""Parameters keep the prior apart from the data, and can be shared."""

import numpy as np
import pytest

import posteriori as po


def wear(steps):
    """A sound part fails with chance 0.1 a step, by one row that all the steps share."""
    nodes = {"s0": po.Table(["sound", "failed"], [1, 0])}
    for step in range(1, steps + 1):
        table = po.Table(["sound", "failed"], [[0.9, 0.1], [0, 1]], [f"s{step - 1}"], 10)
        nodes[f"s{step}"] = table.replace(shared="wear")
    return po.Network(nodes)


def test_the_prior_stays_apart_from_the_data(tmp_path):
    rows = {"a": [0, 0, 1], "b": [0, 1, 1]}
    expert = po.Network({"a": po.Table([0, 1], [0.25, 0.75], strength=8)}).update({"a": [0, 0]})
    for net, name, prior, seen in [
        (po.learn(rows, {"b": ["a"]}).update(rows), "b", [[1, 1], [1, 1]], [[2, 2], [0, 2]]),
        (expert, "a", [2, 6], [2, 0]),
    ]:
        po.write(net, tmp_path / "m.json")
        for node in net.nodes[name], po.read(tmp_path / "m.json").nodes[name]:
            np.testing.assert_allclose(node.prior, prior)
            np.testing.assert_allclose(node.seen, seen, atol=1e-12)


def test_a_shared_table_learns_from_every_use(tmp_path):
    rows = {"s0": ["sound"] * 2, "s1": ["sound"] * 2, "s2": ["sound", "failed"]}
    po.write(wear(2), tmp_path / "m.json")
    learnt = po.read(tmp_path / "m.json").update(rows)
    for name in "s1", "s2":
        np.testing.assert_allclose(learnt.nodes[name].counts[0], [12, 2])
    with_gaps = wear(2).update({"s0": ["sound"] * 3, "s1": [None] * 3, "s2": ["sound"] * 3})
    np.testing.assert_allclose(with_gaps.nodes["s2"].counts[0], [15, 1])


def test_a_shared_table_is_drawn_once():
    survivors = wear(10).given().next_cases("s10", "sound", 1, draws=20_000)
    assert survivors.mean() == pytest.approx(9 / 19, abs=0.01)


def test_tables_that_differ_cannot_be_shared():
    with pytest.raises(po.ModelError, match="'s2' shares the table 'wear'"):
        wear(2).with_row("s2", {"s1": "sound"}, [0.5, 0.5])


def test_a_table_too_large_to_learn_is_refused():
    rows = {f"x{i}": [0, 1, 2, 3] * 3 for i in range(13)} | {"y": [0, 1] * 6}
    with pytest.raises(po.TooLarge, match="'y' would have 134,217,728 entries"):
        po.learn(rows, {"y": [f"x{i}" for i in range(13)]})


def test_a_measurement_costs_one_entry_for_each_group():
    parents = {f"x{i}": po.Table([0, 1], [0.5, 0.5]) for i in range(12)}
    means = np.indices([2] * 12).sum(axis=0)
    model = po.NormalModel.from_mean(means, 1e9, sd=0.1)
    net = po.Network(parents | {"m": po.Measurement(model, list(parents))})
    assert net.plan({"m": 3}).memory < 1e6
    assert net.given({"m": 3})["x0"][1] == pytest.approx(0.25)
