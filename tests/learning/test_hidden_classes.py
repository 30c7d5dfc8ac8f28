import json

import numpy as np
import pandas as pd
import pytest

import posteriori as po
from posteriori.cli.app import main

SIZES = [0.5, 0.3, 0.2]
YES = np.array([[9, 9, 9, 9, 1, 1], [1, 1, 9, 9, 9, 9], [9, 1, 1, 1, 9, 1]]) / 10
ITEMS = list("abcdef")


def survey(rows, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, rows, p=SIZES)
    return pd.DataFrame((rng.random((rows, 6)) < YES[kind]).astype(int), columns=ITEMS), kind


def chances(net):
    return np.transpose([net.nodes[name].rows[:, 1] for name in ITEMS])


def test_classes_are_found_through_gaps_and_labelled_by_size():
    data, kind = survey(3000)
    data = data.mask(np.random.default_rng(1).random(data.shape) < 0.15)
    net = po.learn(data, hidden={"kind": range(1, 6)})
    assert net.variables["kind"] == (1, 2, 3)
    about = [note for note in net.notes if "'kind'" in note]
    assert about == ["Hidden, and inferred from the columns: 'kind'."]
    assert net.nodes["kind"].rows == pytest.approx(SIZES, abs=0.03)
    assert chances(net) == pytest.approx(YES, abs=0.05)
    assert (net.training.rows, net.training.gaps) == (3000, data.isna().sum().sum())
    assert np.mean(net.predict(data, "kind").to_numpy()[:, :3].argmax(axis=1) == kind) > 0.9


def test_independent_columns_have_one_class():
    data = dict(zip(ITEMS, np.random.default_rng(0).integers(2, size=(6, 500)), strict=True))
    assert po.learn(data, hidden={"kind": range(1, 4)}).variables["kind"] == (1,)


def test_weights_are_repeated_rows_and_no_order_or_seed_matters():
    data, _ = survey(1000)
    net = po.learn(data, hidden={"kind": 3})
    counted = data[ITEMS[::-1]].value_counts().reset_index()
    other = po.learn(counted, hidden={"kind": 3}, weights="count", rng=5)
    for name, node in net.nodes.items():
        assert other.nodes[name].counts == pytest.approx(node.counts, rel=0.01)


def test_numbers_are_normal_or_lognormal_within_a_class():
    rng = np.random.default_rng(0)
    kind = rng.random(1500) < 0.3
    data = {"height": rng.normal(160 + 20 * kind, 6), "spend": rng.lognormal(3 + 2 * kind, 0.8)}
    net = po.learn(data | {"id": np.arange(1500)}, hidden={"kind": range(1, 4)})
    assert net.nodes["kind"].rows == pytest.approx([0.7, 0.3], abs=0.03)
    small = net.given({"kind": 2})
    assert (small["height"].mean(), small["height"].std()) == pytest.approx((180, 6), abs=0.7)
    assert isinstance(net.nodes["spend"].model, po.LogNormalModel)
    assert small["spend"].median() == pytest.approx(np.exp(5), rel=0.1)


def test_uncertainty_is_that_of_a_sampler_and_more_than_with_the_classes_seen():
    rng = np.random.default_rng(0)
    kind = rng.random(3000) < 0.35
    items = rng.random((5, 3000)) < np.where(kind, 0.75, 0.25)
    data = dict(zip("abcde", items.astype(int), strict=True))
    net = po.learn(data, hidden={"kind": 2})

    patterns, counts = np.unique(items.T, axis=0, return_counts=True)
    size, yes, draws = 0.35, np.repeat([[0.25], [0.75]], 5, axis=1), []
    for _ in range(4000):
        joint = np.where(patterns[:, None], yes, 1 - yes).prod(axis=2) * [1 - size, size]
        second = rng.binomial(counts, joint[:, 1] / joint.sum(axis=1))
        both = np.array([counts - second, second])
        size = rng.beta(*1 + both.sum(axis=1)[::-1])
        yes = rng.beta(1 + both @ patterns, 1 + both @ ~patterns)
        draws.append([size, yes[1, 0]])
    sizes, first = net.nodes["kind"].counts, net.nodes["a"].counts[1]
    sds = [np.sqrt(own.prod() / own.sum() ** 2 / (own.sum() + 1)) for own in (sizes, first)]
    assert sds == pytest.approx(np.std(draws, axis=0), rel=0.15)
    assert sizes.sum() < 3000 / 2


def test_parents_allow_a_cause_of_the_class_and_an_arc_between_columns():
    data, kind = survey(1500)
    rng = np.random.default_rng(1)
    data["old"] = rng.random(1500) < np.array([0.2, 0.5, 0.8])[kind]
    data["echo"] = data["a"] ^ (rng.random(1500) < 0.05)
    parents = dict.fromkeys(ITEMS, "kind") | {"kind": ["old"], "echo": ["kind", "a"]}
    net = po.learn(data, parents, hidden={"kind": range(2, 5)})
    assert net.nodes["kind"].parents == ("old",)
    assert chances(net) == pytest.approx(YES, abs=0.07)
    assert net.adjustment_sets("a", "echo") == []


@pytest.mark.filterwarnings("error")
def test_a_number_that_is_a_parent_gets_bins_and_spare_columns_give_no_warning():
    data, _ = survey(300)
    data["age"] = np.random.default_rng(0).normal(size=300)
    net = po.learn(data, dict.fromkeys("abcd", "kind") | {"kind": "age"}, hidden={"kind": 2})
    assert net.training.binned == ("age",)


def test_two_hidden_variables():
    (one, _), (other, _) = survey(1000), survey(1000, seed=1)
    data = one.join(other.rename(columns=str.upper))
    parents = {name: ["low" if name.islower() else "up"] for name in data}
    net = po.learn(data, parents, hidden={"low": 3, "up": 3})
    for name in "low", "up":
        assert net.nodes[name].rows == pytest.approx(SIZES, abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hidden": ["kind"]}, "a mapping"),
        ({"hidden": {"kind": 0}}, "1 or more"),
        ({"hidden": {"kind": 2.5}}, "1 or more"),
        ({"hidden": {"kind": range(1, 10**12)}}, "50 joint states"),
        ({"hidden": {"a": 2}}, "is a column"),
        ({"hidden": {"one": 2, "other": 2}}, "give the parents"),
        ({"hidden": {"kind": 2}, "parents": {"kind": ["a"]}}, "No column has"),
        ({"hidden": {"kind": 2}, "target": "a"}, "no arcs to search for"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(po.ModelError, match=message):
        po.learn(survey(50)[0], **arguments)


def test_the_command_saves_a_network_that_learns_on(tmp_path, capsys):
    data, table, model = survey(800)[0], tmp_path / "rows.csv", tmp_path / "kinds.json"
    data.to_csv(table, index=False)
    assert main(["learn", str(table), str(model), "--hidden", "kind=2-4", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["parents"]["a"] == ["kind"]
    net, direct = po.read(model), po.learn(data, hidden={"kind": range(2, 5)})
    assert net.nodes["a"].counts == pytest.approx(direct.nodes["a"].counts)
    assert net.notes == direct.notes
    later = net.update(survey(800, seed=1)[0])
    assert chances(later) == pytest.approx(YES, abs=0.06)
    assert later.nodes["kind"].strength > net.nodes["kind"].strength
    assert main(["learn", str(table), str(tmp_path / "other.json"), "--hidden", "kind"]) == 1
    assert "NAME=3" in capsys.readouterr().err
