"""Models with time, in our own file and in those of GeNIe and Hugin."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import posteriori as po
from posteriori.cli.app import main
from tests.formats.samples import CLONES, PLATE, edited, opened, write_quietly

SAVED = Path(__file__).with_name("dynamic_2.json")  # never change it: every release must open it


def every_kind():
    rng = np.random.default_rng(0)
    state = rng.choice(["calm", "wild"], 200)
    level = rng.normal(size=200).cumsum()
    rows = {"state": state, "was": np.roll(state, 1), "level": level, "old": np.roll(level, 1)}
    earlier = {"was": po.Previous("state"), "old": po.Previous("level")}
    learnt = po.learn(
        rows | {"site": [1, 2] * 100}, {"state": ["was", "site"], "level": ["was", "old"]}
    )
    start = po.learn(rows, {"state": [], "level": []})
    nodes = {name: learnt.nodes[name].renamed(earlier) for name in ("state", "level")}
    counts = po.PoissonModel(po.Gamma(2, 1)).update([3, 5], groups=[0, 1])
    nodes["count"] = po.Measurement(counts, ["site"], title="Größe")
    nodes["echo"] = po.Gaussian(0, 1, {po.Previous("echo", 2): 0.5})
    nodes["alarm"] = po.NoisyOr({po.Previous("state"): {"wild": 0.5}}, leak=0.125)
    first = {name: start.nodes[name] for name in ("state", "level")}
    first["echo"] = [po.Gaussian(4, 2), po.Gaussian(0, 1, {po.Previous("echo"): 0.25})]
    first["alarm"] = po.Table([False, True], [1, 0])
    static = {"site": po.Table([1, 2], [0.25, 0.75], strength=8)}
    about = {"title": "All", "description": "Kinds", "time": "day", "series": "id", "step": "7"}
    return po.DynamicNetwork(nodes, first, static, training=learnt.training, **about)


def test_saving_loses_nothing(tmp_path):
    po.write(net := every_kind(), tmp_path / "a.json")
    again = po.read(tmp_path / "a.json")
    for field in "title", "description", "time", "series", "step", "training", "arcs", "notes":
        assert getattr(again, field) == getattr(net, field)
    for field in "nodes", "static":
        assert repr(getattr(again, field)) == repr(getattr(net, field))
    findings = {"level[0]": 1, "level[1]": 2, "count[1]": 4, "echo[2]": 1, "alarm[2]": True}
    one, other = (own.unroll(3).given(findings).log_evidence for own in (net, again))
    assert one == pytest.approx(other, rel=1e-13)


def test_a_file_of_version_2_opens_whole(tmp_path):
    po.write(net := po.read(SAVED), tmp_path / "again.json")
    before, after = (json.loads(path.read_bytes()) for path in (SAVED, tmp_path / "again.json"))
    assert after.pop("training").items() >= before.pop("training").items()
    assert after == before
    kinds = [type(node).__name__ for node in net.nodes.values()]
    assert kinds == ["ShrunkTable", "Regression", "Measurement", "Gaussian", "NoisyOr"]
    beliefs = net.unroll(4).given()
    assert [beliefs[f"echo[{step}]"].mean() for step in range(4)] == pytest.approx([4, 1, 2, 0.5])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file["first"].pop("echo"), "Say how it starts"),
        (lambda file: file["first"].update(echo={}), "first node 'echo'.*must be a list"),
        (lambda file: file["first"]["echo"][0].pop("rows"), "first node 'echo'.*'rows'"),
        (lambda file: file["nodes"]["state"].update(parents=["stat[t-1]"]), "mean 'state'"),
        (lambda file: file.update(time=3), "time must be text"),
        (lambda file: file.update(static=[]), "static nodes must be an object"),
    ],
)
def test_slips_are_named(tmp_path, edit, message):
    edit(file := json.loads(SAVED.read_bytes()))
    (tmp_path / "edited.json").write_text(json.dumps(file))
    with pytest.raises(po.ModelError, match=message):
        po.read(tmp_path / "edited.json")


def test_a_format_without_time_takes_the_unrolled_network(tmp_path, capsys):
    arguments = ["convert", "example:umbrella", str(tmp_path / "a.xmlbif")]
    assert main(arguments) == 1
    assert "--steps 10" in capsys.readouterr().err
    assert main([*arguments, "--steps", "2"]) == 0
    beliefs = po.read(tmp_path / "a.xmlbif").given({"umbrella[0]": "yes", "umbrella[1]": "yes"})
    assert beliefs["rain[0]"]["yes"] == pytest.approx(0.8834, abs=5e-5)
    assert main(["convert", "example:cold", str(tmp_path / "b.json"), "--steps", "2"]) == 1
    assert "no time to unroll" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command",
    [
        "query",
        "decide",
        "diagnose --faults rain",
        "explain --target rain",
        "effect rain yes no umbrella",
        "predict days.csv --target rain",
    ],
)
def test_a_command_without_time_says_what_to_use(command, capsys):
    name, *rest = command.split()
    assert main([name, "example:umbrella", *rest]) == 1
    assert "posteriori track" in capsys.readouterr().err


def test_a_plate_has_its_ordinary_parents_slowest(tmp_path):
    net = opened(tmp_path, ".xdsl", PLATE)
    assert (list(net.static), list(net.nodes)) == (["site"], ["rain", "mud"])
    steps = net.unroll(3)
    assert steps.given()["rain[0]"]["yes"] == pytest.approx(0.25 * 0.1 + 0.75 * 0.6)
    assert steps.given({"site": "dry", "mud[0]": "c"})["rain[1]"]["yes"] == pytest.approx(0.3)
    assert steps.given({"site": "wet", "mud[1]": "a"})["rain[2]"]["yes"] == pytest.approx(0.4)


def test_time_can_be_added_to_a_file_with_stand_ins(tmp_path):
    text = write_quietly(po.examples.cold(), tmp_path / "a.xdsl").read_text()
    later = '<cpt id="cold" order="1"><parents>sore_throat</parents><probabilities>1 0 0 1'
    later = f"</nodes><dynamic>{later}</probabilities></cpt></dynamic>"
    net = opened(
        tmp_path, ".xdsl", edited(text, ("<cpt", '<cpt dynamic="plate"'), ("</nodes>", later))
    )
    assert net.arcs == (("sore throat[t-1]", "cold"), ("cold", "sore throat"))


def test_a_latch_holds_its_state(shared):
    steps = po.read(shared / "networks/xdsl/genie21_rs_latch.xdsl").unroll(4)
    inputs = {"S": ["True", "False", "False", "False"], "R": ["False", "False", "True", "False"]}
    beliefs = steps.given({f"{n}[{t}]": own[t] for n, own in inputs.items() for t in range(4)})
    assert [beliefs[f"NOR1[{step}]"]["True"] for step in range(4)] == [1, 1, 0, 0]


def test_hugins_first_slice_is_step_0(shared):
    net = po.read(shared / "networks/net/hugin_class.oobn")
    beliefs = net.unroll(2).given({"smell[0]": "bad", "smell[1]": "good"})
    power = [beliefs[f"fan_power[{step}]"] for step in range(2)]
    assert [own.mean() for own in power] == pytest.approx([100, -90])
    assert [own.var() for own in power] == pytest.approx([2, 3])
    assert not net.static


def random_clones(rng):
    """A slice with its clones as ordinary nodes. A number has only later numbers as children."""
    sizes = {"a": 2, "b": 3, "c": 2, "x": 0, "y": 0}
    sizes = {f"old_{name}": size for name, size in sizes.items()} | sizes
    nodes = {}
    for name, size in sizes.items():
        parents = [p for p in nodes if (sizes[p] or not size) and rng.random() < 0.3]
        discrete = [p for p in parents if sizes[p]]
        shape = [sizes[p] for p in discrete]
        if size:
            rows = np.eye(size)[rng.integers(size, size=shape)] * 0.5  # some cells are 0
            rows += np.eye(size)[rng.integers(size, size=shape)] * 0.5
            nodes[name] = po.Table(list("uvw"[:size]), rows, discrete)
        else:
            slopes = {p: rng.normal(size=shape) for p in parents if not sizes[p]}
            nodes[name] = po.Gaussian(rng.normal(size=shape), 1 + rng.random(), slopes, discrete)
    return po.Network(nodes)


@pytest.mark.parametrize("seed", range(25))
def test_clones_are_summed_out_exactly(tmp_path, seed):
    flat = random_clones(rng := np.random.default_rng(seed))
    text = write_quietly(flat, tmp_path / "flat.net").read_text()
    text = re.sub(r"(?:continuous )?node old_(.)", r"temporal old_\1 : \1", text)
    net = opened(tmp_path, ".net", text)
    nodes = {name: node for name, node in flat.nodes.items() if name.startswith("old")}
    for step in range(2):
        names = {name: f"{name}[{step}]" for name in "abcxy"}
        names |= {f"old_{name}": f"{name}[0]" for name in "abcxy" if step}
        nodes |= {names[name]: flat.nodes[name].renamed(names) for name in "abcxy"}
    by_hand = po.Network(nodes)
    row = {name: own[0] for name, own in by_hand.sample(1, rng=rng).items() if "[" in name}
    assert net.unroll(2).given(row).log_evidence == pytest.approx(by_hand.given(row).log_evidence)


def test_discrete_clones_leave_no_variable_behind(tmp_path):
    net = opened(tmp_path, ".oobn", CLONES)
    assert net.variables == ("a", "b")
    chance = 0.25 * (0.5 + 0.5 * 0.2) + 0.75 * (0.125 + 0.25 * 0.2 + 0.625 * 0.6)
    assert net.unroll(1).given()["a[0]"]["x"] == pytest.approx(chance)


@pytest.mark.parametrize(
    ("text", "old", "new", "cause"),
    [
        (PLATE, 'order="1"', 'order="2"', "line 8: .*higher-order temporal arc 'rain'"),
        (PLATE, '"site">', '"site" dynamic="anchor">', "line 2: .*temporal anchor node 'site'"),
        (PLATE, "<parents>mud", "<parents>site", "line 8: .*off-plate temporal arc 'rain'"),
        (PLATE, " 0.8 0.2<", "<", "line 8: .*needs 12 numbers, but has 10"),
        (PLATE, " 0.8 0.2<", " 0.8 0.1<", "line 8: .*must sum to 1"),
        (CLONES, "old_b : b", "old_b : a", "line 5: .*has a clone too"),
        (CLONES, "old_b : b", "old_b", "line 5: .*'temporal CLONE : NODE'"),
        (
            CLONES.replace("temporal old_a : a", "node old_a"),
            "{ }",
            "{ states = (1 2); }",
            "no clone",
        ),
    ],
    ids=lambda text: text[:12],
)
def test_what_cannot_be_read_is_named(tmp_path, text, old, new, cause):
    with pytest.raises(po.ModelError, match=cause):
        opened(tmp_path, ".xdsl" if text is PLATE else ".net", edited(text, (old, new)))
