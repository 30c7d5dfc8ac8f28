import json
from pathlib import Path

import numpy as np
import pytest

import posteriori as po

# Never change these files: every release must open them.
SAVED, SAVED_2 = (Path(__file__).with_name(f"version_{version}.json") for version in (1, 2))


def every_kind():
    nodes = {
        "size": po.Table([10, 20], [0.25, 0.75], strength=8, title="Größe", position=(1, 2)),
        "on": po.Table([False, True], [0.5, 0.5], description="line\nbreak \x1b[2J"),
        "天気": po.Table(["晴", "1"], [[1, 0], [0.5, 0.5]] * 2, ["size", "on"], [[1, 2], [3, 4]]),
        "alarm": po.NoisyOr({"on": 0.5, "size": {20: 0.25}}, leak=0.125),
        "harm": po.NoisyMax(
            ["much", "some", "none"], {"on": {True: [0.25, 0.25, 0.5]}}, descending=True
        ),
        "count": po.Measurement(
            po.PoissonModel(po.Gamma(2, 1)).update([3, 5], groups=[0, 1]), ["on"]
        ),
    }
    learnt = po.learn(
        {"size": [10, 20, 20, 10], "x": [1, 2, 4, "?"]}, {"x": ["size"]}, measurements=["x"]
    )
    nodes["x"] = learnt.nodes["x"]
    return po.Network(nodes, title="All", learnt_arcs=True, training=learnt.training)


def assert_same(one, other):
    assert repr(one) == repr(other)
    assert repr(one.variables) == repr(other.variables)
    for name, node in one.nodes.items():
        assert (repr(node), node.annotations) == (
            repr(other.nodes[name]),
            other.nodes[name].annotations,
        )
    rows, findings = {"size": [20], "on": [True], "x": [7]}, {"count": 4, "x": 3, "alarm": True}
    first, second = (net.update(rows).given(findings) for net in (one, other))
    assert first.log_evidence == pytest.approx(second.log_evidence, rel=1e-14)
    assert first.interval("天気", "1") == pytest.approx(second.interval("天気", "1"))


def test_a_file_of_version_1_opens(tmp_path):
    net = po.read(SAVED)
    assert net.given({"size": 20, "on": True})["alarm"][False] == pytest.approx(0.5 * 0.75 * 0.875)
    assert net.given({"on": True})["count"].mean() == pytest.approx(3.5)
    assert net.given({"on": True})["harm"].array.tolist() == [0.25, 0.25, 0.5]
    assert net.given({"size": 20})["x"].median() == pytest.approx(25 / 9)
    assert net.nodes["天気"].counts[1, 1].tolist() == [2, 2]
    assert (net.nodes["size"].title, net.training.marked, net.learnt_arcs) == ("Größe", 1, True)
    po.write(net, tmp_path / "again.json")
    assert_same(po.read(tmp_path / "again.json"), net)


def test_a_file_of_version_2_opens_whole(tmp_path):
    net = po.read(SAVED_2)
    po.write(net, tmp_path / "again.json")
    before, after = (json.loads(path.read_bytes()) for path in (SAVED_2, tmp_path / "again.json"))
    assert after["nodes"] == before["nodes"]
    assert after["training"].items() >= before["training"].items()
    assert (net.variables["age"].edges, net.variables["age"].seen) == ((0, 18, np.inf), (3, 90))
    assert not net.nodes["sell"].remembers
    assert net.nodes["gain"].slopes["price"].tolist() == [1, 0]
    price = net.nodes["price"]
    assert (price.intercept.tolist(), price.sd.tolist()) == ([1, 2], [0.5, 0])
    assert net.nodes["weight"].coefficients[0] == pytest.approx(
        [0.0, -0.3753, 0.3753, 0.8618], abs=1e-4
    )


def test_saving_loses_nothing(tmp_path):
    po.write(every_kind(), tmp_path / "a.json.gz")
    assert_same(po.read(tmp_path / "a.json.gz"), every_kind())
    graph = po.FactorGraph({"a": [0, 1], "b": ["x", "y"]}, {("a", "b"): [[1, 2], [3, 4]]})
    po.write(graph, tmp_path / "b.json")
    assert po.read(tmp_path / "b.json").given({"a": 1})["b"]["y"] == pytest.approx(4 / 7)


def edited(tmp_path, edit, saved=SAVED):
    file = json.loads(saved.read_text("utf-8"))
    edit(file)
    (tmp_path / "edited.json").write_text(json.dumps(file))
    return po.read(tmp_path / "edited.json")


def test_rows_are_found_by_their_labels(tmp_path):
    net = edited(tmp_path, lambda file: file["nodes"]["天気"]["rows"].reverse())
    np.testing.assert_array_equal(net.nodes["天気"].counts, every_kind().nodes["天気"].counts)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file.update(version=99), "Upgrade"),
        (lambda file: file.pop("format"), "not a Posteriori model"),
        (lambda file: file["nodes"]["天気"]["rows"].pop(), r"'天気'.*\[20, True\] is missing"),
        (lambda file: file["nodes"]["on"].update(strenght=3), "Did you mean 'strength'"),
        (lambda file: file["nodes"]["on"]["rows"][0].update(p=[0.5, 0.3]), "'on' must sum to 1"),
        (lambda file: file["nodes"]["x"]["model"].update(model="os.system"), "is not one of"),
    ],
)
def test_slips_are_named(tmp_path, edit, message):
    with pytest.raises(po.ModelError, match=message):
        edited(tmp_path, edit)


def places(item, path=()):
    yield path
    parts = dict(enumerate(item)) if isinstance(item, list) else item
    for key, part in parts.items() if isinstance(parts, dict) else ():
        yield from places(part, (*path, key))


@pytest.mark.parametrize("saved", [SAVED, SAVED_2], ids=["1", "2"])
def test_no_wrong_value_gets_past_as_a_crash(tmp_path, saved):
    rng = np.random.default_rng(0)
    for *path, last in list(places(json.loads(saved.read_text("utf-8"))))[1:]:

        def edit(item, path=path, last=last):
            for key in path:
                item = item[key]
            item[last] = [None, -1, "x", [], {}, [[]], 1e400, True][rng.integers(8)]

        try:
            opened = edited(tmp_path, edit, saved)
        except po.ModelError:
            continue
        assert "variables" in repr(opened)


def test_broken_json_names_its_line(tmp_path):
    for text, message in ('{\n"a": 1,\n}', "line [23]"), ("[" * 10**6, "nested"):
        (tmp_path / "broken.json").write_text(text)
        with pytest.raises(po.ModelError, match=message):
            po.read(tmp_path / "broken.json")
