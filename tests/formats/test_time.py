"""Models with time, in our own file and in those of GeNIe and Hugin."""

import json
from pathlib import Path

import numpy as np
import pytest

import posteriori as po
from posteriori.cli.app import main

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
    about = {"title": "All", "description": "Kinds", "time": "day", "series": "id"}
    return po.DynamicNetwork(nodes, first, static, training=learnt.training, **about)


def test_saving_loses_nothing(tmp_path):
    po.write(net := every_kind(), tmp_path / "a.json")
    again = po.read(tmp_path / "a.json")
    for field in "title", "description", "time", "series", "training", "arcs", "notes":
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
