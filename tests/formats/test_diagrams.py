"""Decisions and utilities in other programs' files."""

import numpy as np
import pytest

import posteriori as po
from tests.formats.samples import DNE_DIAGRAM, MAU, edited, oil, opened, write_quietly


@pytest.mark.parametrize(
    ("name", "worth"),
    [
        ("xmlbif/agrum_id_clemen.xml", 4.6348),
        ("xdsl/genie20_nba_mau.xdsl", 68.7725),
        ("xdsl/genie21_bunces_farm.xdsl", 310.9564557),
        ("xdsl/genie23_pinball.xdsl", 276.25),
        ("dne/netica505_cost_of_testing.dne", 0.675),
    ],
)
def test_public_diagrams_keep_their_worth_in_every_format(shared, tmp_path, name, worth):
    net = po.read(shared / "networks" / name)
    assert net.solve().expected_utility == pytest.approx(worth, abs=1e-7)
    for ending in ".json", ".net", ".xdsl", ".bifxml":
        again = po.read(write_quietly(net, tmp_path / f"a{ending}"))
        assert again.solve().expected_utility == pytest.approx(worth, abs=1e-7)


@pytest.mark.parametrize("ending", [".json", ".net", ".xdsl", ".bifxml"])
def test_a_diagram_comes_back(tmp_path, ending):
    net = po.read(write_quietly(oil(), tmp_path / f"a{ending}"))
    assert repr(net.variables) == repr(oil().variables)
    assert [n.annotations for n in net.nodes.values()] == [
        n.annotations for n in oil().nodes.values()
    ]
    drill, forgets = net.nodes["drill"], ending in (".net", ".bifxml")
    assert (drill.remembers, drill.parents) == (not forgets, ("result", "test")[: 1 + forgets])
    assert net.solve().expected_utility == pytest.approx(22.5)


def test_a_forgetful_decision_gains_no_memory(tmp_path):
    for ending in ".json", ".net", ".bifxml":
        drill = po.read(write_quietly(oil(False), tmp_path / f"a{ending}")).nodes["drill"]
        assert (drill.remembers, drill.parents) == (False, ("result",))
    with pytest.raises(po.ModelError, match="'drill' does not know 'test'"):
        write_quietly(oil(False), tmp_path / "a.xdsl")


@pytest.mark.parametrize("ending", [".bif", ".uai"])
def test_a_format_without_decisions_refuses_them(tmp_path, ending):
    with pytest.raises(po.ModelError, match="'test', which is a Decision"):
        po.write(oil(), tmp_path / f"a{ending}")


def total_utility(net):
    """By the states of c, and then of d."""
    total = np.zeros((2, 2))
    for node in net.nodes.values():
        for c, d in np.ndindex(2, 2) if isinstance(node, po.Utility) else ():
            total[c, d] += node.values[tuple({"c": c, "d": d}[p] for p in node.parents)]
    return total


def test_weights_and_expressions_are_worked_into_the_utilities(tmp_path):
    u, v, w = np.array([[1, 2], [3, 4]]), np.array([[10], [20]]), np.array([5, 7])
    n = [1, 3] * (2 * u + 0.5 * v) + [0, -1] * v
    assert total_utility(opened(tmp_path, ".xdsl", MAU)) == pytest.approx(n * w - w / 2)
    weighted = opened(tmp_path, ".xdsl", MAU[: MAU.index("<maux")] + "</nodes></smile>")
    assert list(weighted.nodes) == ["d", "c", "u", "v", "w"]
    assert total_utility(weighted) == pytest.approx(n + w)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 0.5", "2", "line 6: In 'm': <weights> needs 2 numbers, but has 1"),
        ("c d<", "c c<", "line 4: .*'c' must be a node with states"),
        ("u v<", "u w<", "line 6: .*'w' must be a node with states"),
        ("n*w", "Sqrt(n)", "line 9: Not supported: equation node 'x'"),
        ("n*w", "Normal(n,1)", "line 9: Not supported: equation node 'x'"),
        ("5 7", "5 nan", "line 9: .*finite"),
    ],
)
def test_a_fault_among_the_utilities_is_named(tmp_path, old, new, message):
    with pytest.raises(po.ModelError, match=message):
        opened(tmp_path, ".xdsl", edited(MAU, (old, new)))


def test_neticas_stored_policy_is_passed_over(tmp_path):
    assert opened(tmp_path, ".dne", DNE_DIAGRAM).solve().expected_utility == pytest.approx(2.5)
    with pytest.warns(po.FormatWarning, match="Values of 'u' .* taken as 0"):
        net = opened(tmp_path, ".dne", edited(DNE_DIAGRAM, ("(4,", "(@imposs,")))
    assert net.nodes["u"].values.tolist() == [[0, -1], [0, 2]]


def test_pyagrum_solves_our_diagram_and_we_solve_its(tmp_path):
    pyagrum = pytest.importorskip("pyagrum")

    def worth(diagram):
        engine = pyagrum.ShaferShenoyLIMIDInference(diagram)
        engine.makeInference()
        return engine.MEU()["mean"]

    ours = pyagrum.loadID(str(write_quietly(oil(), tmp_path / "ours.bifxml")))
    assert worth(ours) == pytest.approx(22.5)
    pyagrum.initRandom(1)
    theirs = pyagrum.fastID("a[3]->b[2]->*d[3]->$u<-a;*e->d;e->b;e->$v;c[4]->u")
    pyagrum.saveID(theirs, str(path := tmp_path / "theirs.bifxml"))
    assert po.read(path).solve().expected_utility == pytest.approx(worth(theirs), rel=1e-5)
