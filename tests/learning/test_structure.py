import itertools
import json

import numpy as np
import pandas as pd
import pytest

import posteriori as po
from posteriori.cli.app import main
from posteriori.data.cases import Cases
from posteriori.engine import jit
from posteriori.learning import structure
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.scores import Scores
from tests.naive import binary, random_network

TRUTH = po.Network(
    {
        "a": binary(0.4),
        "b": binary(0.5),
        "c": binary([0.05, 0.6, 0.7, 0.95], ["a", "b"]),
        "d": binary([0.1, 0.8], ["c"]),
        "lone": binary(0.5),
    }
)
ROWS = TRUTH.sample(3000, 0)


def arcs(net):
    return {(parent, child) for child, node in net.nodes.items() for parent in node.parents}


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("prior", [CellPrior(0.5), CellPrior(3, per_table=True)])
def test_gains_are_differences_of_dirichlet_evidence(prior, compiled, monkeypatch):
    monkeypatch.setattr(jit, "active", compiled)
    variables, rng = random_network(3, variables=5)._model.variables, np.random.default_rng(0)
    codes = np.array([rng.integers(v.size, size=60) for v in variables], np.int32)
    weights = rng.random(60)

    def evidence(family):
        counts = np.zeros([variables[v].size for v in family])
        np.add.at(counts, tuple(codes[family]), weights)
        return po.Dirichlet(counts * 0 + prior.of_cell(counts.size)).log_evidence(counts).sum()

    scores = Scores(Blueprint(variables, {}, prior), prior, Cases(codes, {}, weights))
    for child, other in itertools.permutations(range(5), 2):
        parents = {(child + 1) % 5, (child + 3) % 5}
        gain = evidence([*parents ^ {other}, child]) - evidence([*parents, child])
        assert scores.gains(child, tuple(sorted(parents)))[other] == pytest.approx(gain, abs=1e-9)


def test_the_true_arcs_are_found_and_remembered():
    net = po.learn(ROWS)
    assert arcs(net) == arcs(TRUTH)
    assert "intervals allow for other arcs" in repr(net.update(ROWS))
    assert not po.learn(ROWS, {"d": ["c"]}).learnt_arcs


def test_structural_em_finds_them_through_gaps():
    rng = np.random.default_rng(1)
    rows = {name: np.where(rng.random(3000) < 0.25, np.nan, own) for name, own in ROWS.items()}
    assert arcs(po.learn(rows)) == arcs(TRUTH)


def test_columns_that_are_mostly_gaps_erase_no_other_arcs():
    rng = np.random.default_rng(0)
    noise = np.where(rng.random((8, 600)) < 0.9, np.nan, rng.integers(2, size=(8, 600)))
    rows = TRUTH.sample(600, 0) | {f"noise {at}": own for at, own in enumerate(noise)}
    assert arcs(po.learn(rows)) == arcs(TRUTH)


def test_no_arc_points_to_an_earlier_tier(tmp_path, capsys):
    net = po.learn(ROWS, tiers=[["d"], "c", ["a", "b"]])
    assert arcs(net) >= {("d", "c"), ("c", "a"), ("c", "b")}
    assert not net.arc_probabilities.keys() & {("c", "d"), ("a", "c"), ("b", "d")}
    pd.DataFrame(ROWS).to_csv(data := tmp_path / "rows.csv", index=False)
    tiers = ["--tier", "d", "--tier", "c", "--tier", "a, b"]
    assert not main(["learn", str(data), str(tmp_path / "net.json"), *tiers, "--json"])
    report = json.loads(capsys.readouterr().out)
    assert {(p, c): own for p, c, own in report["arc_probabilities"]} == net.arc_probabilities


def test_a_number_in_an_earlier_tier_can_be_a_tables_parent():
    rows = {"d": ROWS["d"], "x": np.random.default_rng(0).normal(3 * ROWS["d"])}
    assert po.learn(rows, tiers=["x", "d"]).arcs == (("x", "d"),)


def test_every_sampled_structure_keeps_the_rules_however_heavy_the_rows():
    rows = dict(zip("abcdefghij", np.random.default_rng(0).integers(2, size=(10, 50)), strict=True))
    net = po.learn(rows, weights=np.full(50, 1e9), required=[("a", "b")], max_parents=2)
    for model, _ in net._model.members:
        assert "a" in model.network.nodes["b"].parents
        assert max(map(len, model.network.parents)) == 2


def test_a_long_table_is_sampled_for_the_arcs_and_counted_whole(monkeypatch):
    monkeypatch.setattr(structure, "SEARCH_ROWS", 1500)
    net = po.learn(ROWS)
    assert (arcs(net), net.nodes["a"].strength) == (arcs(TRUTH), 3002)
    assert "a random 1,500 of the rows" in repr(net)


def test_the_rules_are_kept():
    net = po.learn(
        ROWS, required=[("lone", "a")], forbidden=[("c", "d"), ("d", "c")], max_parents=1
    )
    assert ("lone", "a") in arcs(net)
    assert not arcs(net) & {("c", "d"), ("d", "c")}
    assert max(len(node.parents) for node in net.nodes.values()) == 1


def test_an_augmented_tree():
    found = arcs(po.learn(ROWS, target="c"))
    assert found == {("c", name) for name in ("a", "b", "d", "lone")} | {("a", "b")}


def test_a_measurement_finds_its_parent_and_stays_a_leaf():
    rows = ROWS | {"x": np.random.default_rng(0).normal(3 * ROWS["d"])}
    assert arcs(po.learn(rows, measurements=["x"])) == arcs(TRUTH) | {("d", "x")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "required and forbidden"),
        ({"required": [("a", "b")], "max_parents": 0}, "more than 0 parents"),
        ({"required": [("a", "b")], "tiers": [["b"], ["a"]]}, "against the tiers"),
        ({"tiers": [["a", "b"], ["a"]]}, "'a' is in two tiers"),
        ({"tiers": ["a", "b"], "target": "b"}, "fixes the form"),
        ({"tiers": [["a"], ["z"]]}, "no variable 'z'"),
        ({"required": ("a", "b")}, "pair of names"),
        ({"forbidden": [("a", "z")]}, "no variable 'z'"),
        ({"parents": {"a": []}, "target": "a"}, "no arcs to search for"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(po.Error, match=message):
        po.learn(ROWS, **options)
