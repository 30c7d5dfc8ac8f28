import gzip
import os
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

import posteriori as po
from posteriori.atomic import replacing
from posteriori.formats import files
from posteriori.formats.export import FormatWarning
from tests.formats.samples import BIF, WRITTEN, awkward_network, edited, opened, write_quietly

every_writer = pytest.mark.parametrize("ending", WRITTEN)


def contents(net):
    """Everything in a network. `repr` tells 1 from True, and the bytes hold every digit."""
    nodes = [
        (name, repr(node.states), node.parents, node.annotations, node.rows.tobytes())
        for name, node in net.nodes.items()
    ]
    return net.title, net.description, nodes


def noisy_or(parents):
    causes = {f"c{i}": po.Table([False, True], [0.9, 0.1]) for i in range(parents)}
    chances = {name: (1 + i) / 50 for i, name in enumerate(causes)}
    below = po.Table(["x", "y"], [[0.2, 0.8], [0.7, 0.3]], ["effect"])
    return po.Network({**causes, "effect": po.NoisyOr(chances, leak=1e-20), "below": below})


@every_writer
def test_awkward_networks_come_back_exactly(tmp_path, ending):
    for seed in range(60):
        net = awkward_network(seed)
        assert contents(po.read(write_quietly(net, tmp_path / f"a{ending}"))) == contents(net), seed


@every_writer
def test_a_plain_network_needs_no_note_and_no_warning(tmp_path, ending):
    net, path = opened(tmp_path, ".bif", BIF), tmp_path / f"a{ending}"
    with warnings.catch_warnings(action="error"):
        po.write(net, path)
    assert "posteriori" not in path.read_text()
    assert contents(po.read(path)) == contents(net)


@every_writer
def test_a_name_that_ends_in_gz_is_gzipped(tmp_path, ending):
    net = opened(tmp_path, ".bif", BIF)
    po.write(net, plain := tmp_path / f"a{ending}")
    po.write(net, zipped := tmp_path / f"A{ending}.GZ")
    assert gzip.decompress(zipped.read_bytes()) == plain.read_bytes()
    assert contents(po.read(zipped)) == contents(net)


@pytest.mark.parametrize("learnt", [False, True])
@pytest.mark.parametrize("ending", [*WRITTEN, ".uai", ".json"])
def test_learnt_arcs_are_no_causes_after_a_round_trip(tmp_path, ending, learnt):
    net = po.Network(noisy_or(21 if ending == ".xdsl" else 2).nodes, learnt_arcs=learnt)
    again = po.read(write_quietly(net, tmp_path / f"a{ending}"))
    assert again.learnt_arcs == learnt
    name, states = next(iter(again.variables.items()))
    with pytest.raises(po.Error, match="causal=True") if learnt else nullcontext():
        again.do({name: states[0]})


def test_xmlbif_positions_are_integers(tmp_path):
    net = po.Network({"a": po.Table(["x"], [1], position=(40.0, -20.4))})
    po.write(net, path := tmp_path / "a.xmlbif")
    assert "position = (40, -20)<" in path.read_text()
    assert po.read(path).nodes["a"].position == (40, -20.4)


def test_stand_ins_are_readable_and_reported(tmp_path):
    net = po.Network({"CO₂ état": po.Table(["<7.5", ">=7.5", -1], [0.2, 0.3, 0.5])})
    with pytest.warns(FormatWarning, match=r"'CO₂ état'.*stand-ins"):
        po.write(net, path := tmp_path / "a.bif")
    assert "CO2_etat {\n  type discrete [ 3 ] { lt_7_5, ge_7_5, -1 }" in path.read_text()


def test_edits_made_in_another_program_win_over_the_note(tmp_path):
    net = po.Network({"a b": po.Table(["x y", "u v", "p q"], [0.2, 0.3, 0.5])})
    text = write_quietly(net, tmp_path / "a.bif").read_text()
    text = edited(text, ("x_y, u_v, p_q", "u_v, x_y, other"), (" a_b ", " renamed "))
    assert dict(opened(tmp_path, ".bif", text).variables) == {"renamed": ("u v", "x y", "other")}


def test_a_variable_added_in_another_program_is_kept(tmp_path):
    net = po.Network({"child": po.Table(["x"], [[1]], ["parent"]), "parent": po.Table(["x"], [1])})
    text = write_quietly(net, tmp_path / "a.xdsl").read_text()
    extra = '<cpt id="new"><state id="x"/><probabilities>1</probabilities></cpt></nodes>'
    assert len(opened(tmp_path, ".xdsl", edited(text, ("</nodes>", extra))).variables) == 3


@every_writer
def test_strengths_are_kept_or_reported(tmp_path, ending):
    child = po.Table(["x", "y"], [[0.1, 0.9], [0.3, 0.7]], ["a"], strength=[2, 30.5])
    net = po.Network({"a": po.Table(["x", "y"], [0.5, 0.5], strength=7), "b": child})
    if ending != ".net":
        with pytest.warns(FormatWarning, match="strengths of 'a' and 'b'"):
            po.write(net, tmp_path / f"a{ending}")
        return
    po.write(net, path := tmp_path / "a.net")
    assert [node.strength.tolist() for node in po.read(path).nodes.values()] == [7, [2, 30.5]]


@every_writer
def test_a_small_noisy_node_becomes_a_table(tmp_path, ending):
    with pytest.warns(FormatWarning, match="'effect' as full tables"):
        po.write(noisy_or(2), path := tmp_path / f"a{ending}")
    rows = po.read(path).nodes["effect"].rows
    np.testing.assert_allclose(rows[..., 1], [[1e-20, 0.04], [0.02, 1 - 0.98 * 0.96]], rtol=1e-12)


@pytest.mark.parametrize("ending", [".bif", ".xmlbif", ".net"])
def test_a_large_noisy_node_is_refused_and_the_old_file_stays(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    path.write_text("old")
    with pytest.raises(po.ModelError, match=r"'effect', but with 40 parents.*\.json"):
        po.write(noisy_or(40), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_xdsl_holds_a_large_noisy_node_with_its_states_reversed(tmp_path):
    net = noisy_or(40)
    with pytest.warns(FormatWarning, match="order of the states of 'effect'"):
        po.write(net, tmp_path / "a.xdsl")
    before, after = [n.given({"below": "x"}) for n in (net, po.read(tmp_path / "a.xdsl"))]
    for name in "effect", "c0", "c39":
        assert dict(after[name]) == pytest.approx(dict(before[name]), abs=1e-14)


def test_xdsl_keeps_a_descending_noisy_max(tmp_path):
    causes = {"a": {"y": [0.5, 0.3, 0.2], "z": [0.1, 0.1, 0.8]}}
    effect = po.NoisyMax(["bad", "mild", "none"], causes, [0, 0.1, 0.9], descending=True)
    net = po.Network({"a": po.Table(["x", "y", "z"], [0.2, 0.3, 0.5]), "b": effect})
    po.write(net, tmp_path / "a.xdsl")
    assert "<strengths>1 2 0</strengths>" in (tmp_path / "a.xdsl").read_text()
    assert repr(po.read(tmp_path / "a.xdsl").nodes["b"]) == repr(net.nodes["b"])


@pytest.mark.parametrize("name", ["a.dne", "a.dsc", "a.txt", "a", "a.gz"])
def test_a_format_that_cannot_be_written_is_refused(tmp_path, name):
    with pytest.raises(po.ModelError, match=r"written with a name that ends in '\.json', '\.bif'"):
        po.write(noisy_or(1), tmp_path / name)


@every_writer
def test_a_model_that_is_no_network_is_refused(tmp_path, ending):
    graph = opened(tmp_path, ".uai", "MARKOV 1 2 1 1 0 2 3 4")
    with pytest.raises(po.ModelError, match="holds a Network, not a FactorGraph"):
        po.write(graph, tmp_path / f"a{ending}")


def test_swapped_arguments_are_explained():
    with pytest.raises(po.ModelError, match=r"write\(net, path\)"):
        po.write("a.bif", noisy_or(1))


def test_no_file_is_written_that_is_too_large_to_read(tmp_path, monkeypatch):
    net = opened(tmp_path, ".bif", BIF)
    monkeypatch.setattr(files, "MOST_BYTES", 100)
    with pytest.raises(po.ModelError, match="could not be read back"):
        po.write(net, tmp_path / "a.net")
    assert not (tmp_path / "a.net").exists()


def test_a_missing_folder_is_named_as_the_caller_named_it(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.a\.bif"):
        po.write(opened(tmp_path, ".bif", BIF), tmp_path / "nowhere" / "a.bif")


def test_a_killed_run_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "a.bif").write_text("old")
    script = """import os, sys
from posteriori.atomic import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("half")
    os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_run_leaves_no_hidden_file(tmp_path, name):
    (path := tmp_path / "a.bif").write_text("old")
    script = f"""import os, signal, sys
from posteriori.atomic import replacing
signal.signal(signal.{name}, signal.SIG_DFL)
with replacing(sys.argv[1]) as temporary, replacing(sys.argv[1] + ".too"):
    temporary.write_text("half")
    os.kill(os.getpid(), signal.{name})"""
    assert (
        subprocess.run([sys.executable, "-c", script, path]).returncode
        == 128 + signal.Signals[name]
    )
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_writing_leaves_the_handling_of_signals_as_it_was(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    write_quietly(noisy_or(1), tmp_path / "a.bif")
    with ThreadPoolExecutor() as threads:  # only the main thread may handle signals
        threads.submit(po.write, noisy_or(1), tmp_path / "a.json").result()
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_replacing_follows_links_and_keeps_permissions(tmp_path):
    (path := tmp_path / "real").write_text("old")
    path.chmod(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
