"""Other programs read our files to the same marginals."""

import importlib
import shutil
import subprocess

import numpy as np
import pytest

import posteriori as po
from posteriori.formats import bif, hugin, spelling
from tests.formats.samples import BIF, awkward_network, opened, write_quietly


def pyagrum_marginals(path):
    pyagrum = pytest.importorskip("pyagrum")
    net = pyagrum.loadBN(str(path))
    engine = pyagrum.LazyPropagation(net)
    return {name: engine.posterior(name).tolist() for name in net.names()}


def pgmpy_marginals(path):
    readers = pytest.importorskip("pgmpy.readwrite")
    reader = readers.XDSLReader if path.suffix == ".xdsl" else readers.XMLBIFReader
    net = reader(str(path)).get_model()
    engine = importlib.import_module("pgmpy.inference").VariableElimination(net)
    return {name: engine.query([name], show_progress=False).values for name in net.nodes}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("ending", "module", "marginals_in", "tolerance"),
    [
        (".bif", "bif", pyagrum_marginals, 1e-6),  # it reads in single precision
        (".net", "hugin", pyagrum_marginals, 1e-6),
        (".xmlbif", "xmlbif", pgmpy_marginals, 1e-12),
        (".xdsl", "xdsl", pgmpy_marginals, 1e-12),
    ],
)
def test_a_peer_finds_our_marginals(tmp_path, ending, module, marginals_in, tolerance):
    rules = importlib.import_module(f"posteriori.formats.{module}")._RULES
    for seed in range(50):
        net = awkward_network(seed, fewest_states=2)  # pyAgrum needs two
        theirs = marginals_in(write_quietly(net, tmp_path / f"a{ending}"))
        ours = net.given().marginals()
        assert len(theirs) == len(ours)
        for name, written in spelling.spelt(net, rules).items():
            expected = list(ours[name].values())
            np.testing.assert_allclose(theirs[written.name], expected, rtol=0, atol=tolerance)


# A line for each node: its file, its name, its parents, its states and its table, child fastest.
BNLEARN = r"""
if (!requireNamespace("bnlearn", quietly = TRUE)) quit(status = 77)
options(warn = 2)
for (path in commandArgs(TRUE)) {
  read <- if (endsWith(path, ".bif")) bnlearn::read.bif else bnlearn::read.net
  for (node in read(path)) {
    parts <- list(node$parents, dimnames(node$prob)[[1]], sprintf("%.17g", node$prob))
    writeLines(paste(c(path, node$node, sapply(parts, paste, collapse = "\t")), collapse = "\v"))
  }
}
"""


@pytest.mark.filterwarnings("ignore::posteriori.FormatWarning")
def test_bnlearn_reads_our_tables_whatever_the_names(tmp_path):
    if not shutil.which("Rscript"):
        pytest.skip("Rscript is not on PATH")
    expected = {}
    for seed in range(40):
        net = awkward_network(seed, fewest_states=2)  # bnlearn drops a node with one state
        net = net.with_strength(5) if seed % 2 else net
        for ending, rules in (".bif", bif._RULES), (".net", hugin._RULES):
            po.write(net, path := tmp_path / f"{seed}{ending}")
            for name, v in spelling.spelt(net, rules).items():
                rows = np.moveaxis(net.nodes[name].rows, -1, 0).ravel(order="F")
                expected[str(path), v.name] = v.parents, list(v.states), pytest.approx(rows, 1e-12)
    (script := tmp_path / "read.R").write_text(BNLEARN)
    paths = dict.fromkeys(path for path, _ in expected)
    run = subprocess.run(["Rscript", script, *paths], capture_output=True, text=True)
    if run.returncode == 77:
        pytest.skip("R has no bnlearn")
    assert run.returncode == 0, run.stderr
    found = {}
    for line in run.stdout.split("\n")[:-1]:
        path, name, parents, states, cells = line.split("\v")
        found[path, name] = parents.split(), states.split("\t"), np.array(cells.split(), float)
    assert found == expected


@pytest.mark.parametrize("ending", [".xdsl", ".uai"])
def test_the_manual_is_right_that_pyagrum_misreads(tmp_path, ending):
    pyagrum = pytest.importorskip("pyagrum")
    if tuple(map(int, pyagrum.__version__.split(".")[:3])) > (3, 3, 1):
        pytest.skip("this version may have mended its order of rows")
    net = opened(tmp_path, ".bif", BIF)
    theirs = pyagrum.loadBN(str(write_quietly(net, tmp_path / f"a{ending}")))
    assert pyagrum.LazyPropagation(theirs).posterior(2).tolist() == pytest.approx([0.47, 0.53])
    assert net.given()["y"].array == pytest.approx([0.605, 0.395])


@pytest.mark.parametrize("ending", [".bif", ".net", ".bifxml", ".xdsl"])
def test_we_find_the_marginals_of_the_network_that_pyagrum_saved(tmp_path, ending):
    pyagrum = pytest.importorskip("pyagrum")
    if ending == ".xdsl" and tuple(map(int, pyagrum.__version__.split(".")[:3])) > (3, 3, 1):
        pytest.skip("the order of this version's XDSL tables is unknown, so they are refused")
    pyagrum.initRandom(1)
    net = pyagrum.fastBN("a[2]->d[3]<-b[3];c[4]->d;a->b")
    pyagrum.saveBN(net, str(path := tmp_path / f"a{ending}"))
    expected = pyagrum.LazyPropagation(net).posterior("d").tolist()
    assert list(po.read(path).given()["d"].values()) == pytest.approx(expected, abs=1e-5)
