"""Numbers in other programs' files: as Gaussians where a format has them, and else as bins."""

import json

import numpy as np
import pytest
from scipy.stats import norm, poisson

import posteriori as po
from tests.formats.samples import (
    EQUATIONS,
    WITH_INTERVALS,
    WRITTEN,
    edited,
    opened,
    plant,
    write_quietly,
)

EQUATION = "If(zone=&quot;hot&quot;,Normal(2*x,3),x)"


def forms(net):
    return {
        name: (node.parents, node.annotations, np.column_stack(node.linear_form()).tolist())
        for name, node in net.nodes.items()
        if isinstance(node, po.Gaussian)
    }


@pytest.mark.parametrize("ending", [".json", ".net", ".xdsl"])
def test_gaussians_come_back_exactly(tmp_path, ending):
    assert forms(po.read(write_quietly(plant(), tmp_path / f"a{ending}"))) == forms(plant())


def test_public_gaussians(shared):
    hugin = forms(po.read(shared / "networks/net/hugin_clg_example.net"))["D"]
    assert (hugin[0], hugin[2]) == (("B", "C"), [[2, 2, 1], [0.5, 1.5, 2**0.5]])
    genie = forms(po.read(shared / "networks/xdsl/genie40_sachs_gaussian.xdsl"))["PKA"]
    assert genie[2] == [[659.3166504, -1.106007934, 636.1786533]]
    pgmpy = forms(po.read(shared / "networks/gaussian/ecoli70.json"))["yheI"]
    assert (pgmpy[0], pgmpy[2]) == (("atpD", "yedE"), [[-0.2137, -0.9633, 0.3382, 0.1406**0.5]])


@pytest.mark.parametrize("name", ["ecoli70", "magic-niab"])
def test_pgmpy_reads_what_we_write_as_it_reads_the_original(shared, tmp_path, name):
    models = pytest.importorskip("pgmpy.models")
    original, copy = shared / f"networks/gaussian/{name}.json", tmp_path / "a.pgmpy.json"
    po.write(po.read(original), copy)
    assert forms(po.read(copy)) == forms(po.read(original))
    first, second = (models.LinearGaussianBayesianNetwork.load(str(p)) for p in (original, copy))
    for cpd in first.get_cpds():
        other = second.get_cpds(cpd.variable)
        assert [*other.beta, other.std] == pytest.approx([*cpd.beta, cpd.std])
        assert other.evidence == cpd.evidence


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda file: file["arcs"].clear(), r"disagree on \['a', 'b'\]"),
        (lambda file: file["cpds"]["b"].update(variance=[-1]), "'b': The variance must be 0"),
        (lambda file: file["cpds"]["b"]["coefficients"].pop("a"), "needs the entry 'a'"),
    ],
)
def test_slips_in_pgmpys_json_are_named(tmp_path, edit, message):
    net = po.Network({"a": po.Gaussian(1, 2), "b": po.Gaussian(0, 1, {"a": 3})})
    file = json.loads(write_quietly(net, tmp_path / "a.pgmpy.json").read_text())
    edit(file)
    with pytest.raises(po.ModelError, match=message):
        opened(tmp_path, ".json", json.dumps(file))


def test_pgmpys_json_holds_no_table(tmp_path):
    with pytest.raises(po.ModelError, match="'soil' is not one"):
        po.write(plant(), tmp_path / "a.pgmpy.json")


@pytest.mark.parametrize(
    ("text", "mild", "hot"),
    [
        (EQUATION, [0, 1, 0], [0, 2, 3]),
        ('zone=="mild" ? 1e1 : -x', [10, 0, 0], [0, -1, 0]),
        ("Normal(1,3) - Normal(2,4)", [-1, 0, 5], [-1, 0, 5]),
        ("-(x+normal(1,2))*3/2 - -x*.5 - 1 - 1", [-3.5, -1, 3], [-3.5, -1, 3]),
        ('x*If(zone="hot",2,3)', [0, 3, 0], [0, 2, 0]),
    ],
)
def test_linear_equations(tmp_path, text, mild, hot):
    net = opened(tmp_path, ".xdsl", edited(EQUATIONS, (EQUATION, text)))
    assert forms(net)["y"][2] == [mild, hot]


@pytest.mark.parametrize(
    "text",
    [
        *["x*x", "1/x", "x^2", "x*Normal(0,1)", "Normal(0,x)", "Uniform(0,1)", "If(x,1,2)"],
        *["x>1 ? 1 : 0", "zone", "2 x", "(x", "", "__import__('os')"],
    ],
)
def test_any_other_equation_is_refused_by_name(tmp_path, text):
    with pytest.raises(po.ModelError, match="line 5: Not supported: equation node 'y'"):
        opened(tmp_path, ".xdsl", edited(EQUATIONS, (EQUATION, text)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hot&quot;", "hit&quot;", '"hit" is no state of'),
        (",3)", ",-3)", "must be 0 or more"),
        ("2*x", "1/0", "finite"),
        ("2*x", "(" * 500, "nests more than 100"),
        ("<smile>", '<smile rejectoutliers="true">', "truncated equation nodes 'x' and 'y'"),
    ],
)
def test_a_fault_in_an_equation_is_named(tmp_path, old, new, message):
    with pytest.raises(po.ModelError, match=message):
        opened(tmp_path, ".xdsl", edited(EQUATIONS, (old, new)))


def test_genies_intervals_are_bins_where_a_table_needs_them(tmp_path):
    with pytest.warns(po.FormatWarning, match="'x' and 'y' are cut into their intervals"):
        net = opened(tmp_path, ".xdsl", WITH_INTERVALS)
    assert (net.variables["x"], net.variables["y"]) == (("-1 to 1", "1 or more"), ("lo", "hi"))
    assert net.given({"y": 4.5})["felt"]["warm"] == pytest.approx(0.8)
    below = norm.cdf(1, 0, (9 + 4 / 3) ** 0.5)  # x is even from -1 to 1
    assert net.given({"zone": "hot", "x": 0.3})["y"]["lo"] == pytest.approx(below)


def test_binned_gaussians_give_nearly_the_same_answers(tmp_path):
    net = plant()
    with pytest.warns(po.FormatWarning) as caught:
        po.write(net, path := tmp_path / "a.xmlbif")
    assert "'height' and 'inches' as numbers" in str(caught[0].message)
    binned, rows = po.read(path), net.sample(30, rng=1)
    for seen in ["inches"], ["water"], ["height", "sun hours"]:
        cases = [{name: rows[name][row] for name in seen} for row in range(30)]
        errors = [binned.given(c)["soil"].array - net.given(c)["soil"].array for c in cases]
        assert np.abs(errors).mean() < 0.02


@pytest.mark.parametrize("ending", [*WRITTEN, ".uai"])
def test_a_count_is_binned_exactly(tmp_path, ending):
    count = po.Measurement(po.PoissonModel(rate=po.Gamma(3e9, 1e9)), ["a"])
    net = po.Network({"a": po.Table(["x", "y"], [0.5, 0.5]), "count": count})
    *_, binned = po.read(write_quietly(net, tmp_path / f"a{ending}")).nodes.values()
    assert binned.rows[0, :6] == pytest.approx(poisson.pmf(range(-1, 5), 3), abs=1e-6)


def test_a_learnt_network_with_many_arcs_keeps_its_predictions(tmp_path):
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=1500)
    z = rng.normal(size=(1500, 6)) + rng.normal(size=(1500, 1)) + np.outer(kind, [0, 1, 2] * 2)
    data = {f"x{i}": np.exp(z[:, i] / 4) if i % 2 else z[:, i] for i in range(6)}
    net = po.learn(data | {"kind": kind}, target="kind")
    with pytest.warns(po.FormatWarning) as caught:
        po.write(net, tmp_path / "a.net")
    assert "weakest arcs" in str(caught[0].message)
    binned = po.read(tmp_path / "a.net")
    assert max(node.rows.size for node in binned.nodes.values()) <= 2**16
    exact, near = (np.array(model.predict(data, "kind")["kind=1"]) for model in (net, binned))
    assert abs(exact - near).mean() < 0.05 < exact.std() / 3


def test_leaving_out_parents_keeps_the_mean_and_the_variance(tmp_path):
    nodes = {"x0": po.Gaussian(1e6, 2)}
    nodes |= {f"x{i}": po.Gaussian(i, 1, {f"x{i - 1}": 0.8}) for i in range(1, 6)}
    net = po.Network(nodes | {"y": po.Gaussian(0, 1, dict.fromkeys(nodes, 1))})
    binned = po.read(write_quietly(net, tmp_path / "a.xmlbif"))
    assert len(binned.nodes["y"].parents) == 3
    exact = net.given()["y"].cdf(np.array(binned.variables["y"].edges[1:]))
    assert binned.given()["y"].array.cumsum() == pytest.approx(exact, abs=0.02)


def test_a_decision_that_sees_a_number_is_binned_with_its_utility(tmp_path):
    nodes = {
        "price": po.Gaussian(0, 1),
        "sell": po.Decision(["yes", "no"], ["price"]),
        "gain": po.Utility([0, 0], ["sell"], slopes={"price": [1, 0]}),
    }
    for ending in ".net", ".xdsl", ".bifxml":
        binned = po.read(write_quietly(po.Network(nodes), tmp_path / f"a{ending}"))
        assert binned.solve().expected_utility == pytest.approx(norm.pdf(0), abs=0.02)


def test_an_intervention_on_a_learnt_number_keeps_its_scale(tmp_path):
    x = np.random.default_rng(0).lognormal(size=300)
    net = po.learn({"x": x}).do({"x": 7.5}, causal=True)
    assert po.read(write_quietly(net, tmp_path / "a.json")).given()["x"].mean() == pytest.approx(
        7.5
    )
    assert po.read(write_quietly(net, tmp_path / "a.net")).given()["x"][7.5] == 1
