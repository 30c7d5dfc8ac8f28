"""Tables from complete rows: priors, weights, updates, and every kind of data."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import posteriori as po
from posteriori.data import datasets as tables
from tests.naive import binary, random_network

ROWS = {"K": [*"aaaabb"], "C": ["red"] * 5 + ["blue"]}


def parents_of(net):
    return {name: node.parents for name, node in net.nodes.items()}


def assert_same(one, other):
    assert dict(one.variables) == dict(other.variables)
    for name, node in one.nodes.items():
        np.testing.assert_allclose(node.counts, other.nodes[name].counts, rtol=1e-12)


def test_a_declared_state_that_is_never_seen():
    net = po.learn(ROWS, {"C": ["K"]}, {"C": ["red", "blue", "green"]}, pseudo_count=1)
    assert net.given({"C": "green"})["K"]["a"] == pytest.approx(25 / 46)


def test_bdeu_spreads_its_cases_over_the_table():
    net = po.learn(ROWS, {"C": ["K"]}, equivalent_sample_size=2)
    np.testing.assert_allclose(net.nodes["C"].counts, [[0.5, 4.5], [1.5, 1.5]])
    np.testing.assert_allclose(net.nodes["K"].counts, [5, 3])


@pytest.mark.parametrize("seed", range(4))
def test_counts_match_a_loop_and_pieces_match_the_whole(seed, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_BATCH_ROWS", 70)
    truth = random_network(seed)
    rows, weights = truth.sample(200, seed), np.random.default_rng(seed).random(200) * 3
    whole = po.learn(rows, parents_of(truth), truth.variables, weights=weights, pseudo_count=1)
    for name, node in whole.nodes.items():
        counts = np.ones(node.rows.shape)
        for row, weight in enumerate(weights):
            counts[*[truth.variables[v].index(rows[v][row]) for v in (*node.parents, name)]] += (
                weight
            )
        np.testing.assert_allclose(node.counts, counts)
    frame = pd.DataFrame(rows).assign(w=weights)
    first = po.learn(frame[:50], parents_of(truth), truth.variables, weights="w", pseudo_count=1)
    assert_same(first.update(frame[50:], weights="w"), whole)
    assert first.update(frame[50:], weights="w").training == whole.training


def test_an_update_keeps_the_axes():
    nodes = {"Z": binary(0.5), "A": binary(0.5), "Y": binary([0.1, 0.2, 0.7, 0.9], ["Z", "A"])}
    net = po.Network(nodes).with_strength(4).update({"A": [0, 1], "Y": [0, 1], "Z": [0, 1]})
    np.testing.assert_allclose(net.nodes["Y"].rows[..., 1], [[0.08, 0.2], [0.7, 0.92]])


def test_only_tables_with_a_strength_learn():
    certain = po.Network({"A": binary(0.2), "B": po.NoisyOr({"A": 0.5}, 0.1)})
    with pytest.raises(po.ModelError, match="strength=10"):
        certain.update({"A": [1]})
    net = certain.with_strength(5).update({"A": [1], "B": [True]})
    np.testing.assert_allclose(net.nodes["A"].counts, [4, 2])
    assert not net.nodes["B"].is_uncertain


@pytest.mark.parametrize("a", [0, None])
def test_a_row_that_the_prior_rules_out_is_refused(a):
    nodes = {"A": binary(0.2), "B": binary([0.4, 0.5], ["A"]), "C": binary([0, 1], ["B"])}
    with pytest.raises(po.DataError, match=r"B=0, C=1.*impossible"):
        po.Network(nodes).with_strength(3).update({"A": [a], "B": [0], "C": [1]})


@pytest.mark.parametrize(
    "kind",
    [
        pd.DataFrame,
        pl.DataFrame,
        pl.LazyFrame,
        pa.table,
        lambda rows: pd.DataFrame(rows, index=range(9, 3, -1)).astype("category"),
        lambda rows: pl.DataFrame(rows).with_columns(pl.col("K").cast(pl.Categorical)),
        lambda rows: dict(pd.DataFrame(rows, index=range(9, 3, -1)).items()),
    ],
)
def test_every_kind_of_frame(kind):
    rows = ROWS | {"n": [10, 20, 10, None, 20, 3], "flag": [True, False, True, True, False, True]}
    parents = {"C": ["K"], "n": ["flag"]}
    net = po.learn(kind(rows), parents)
    assert_same(net, po.learn(rows, parents))
    assert [list(map(type, net.variables[name])) for name in ("n", "flag")] == [
        [int] * 3,
        [bool] * 2,
    ]


def test_ordered_categories_keep_their_order():
    frame = pd.DataFrame({"age": pd.cut([1, 5, 9], [0, 3, 10, 30])})
    assert po.learn(frame).variables["age"] == ("(0, 3]", "(3, 10]", "(10, 30]")
    levels = pl.Series(["low", "high"], dtype=pl.Enum(["low", "mid", "high"]))
    assert po.learn(pl.DataFrame({"x": levels})).variables["x"] == ("low", "mid", "high")


CLEAN = "état,n,x\noui,1,0.5\nnon,2,1.25\noui,,2\nNone,2,\noui,1,3\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("état;n;x\noui;1,0;0,5\nnon;2,0;1,25\noui;;2\nNone;2,0;\noui;1,0;3\n", "cp1252"),
        ("Survey\n\n" + CLEAN.replace("\nnon", "\n,,\n\nnon"), "utf-8-sig"),
        (" État , N ,X\nOUI ,1.0,0.5\n non,2.0,1.25\noui,NA,2\nNone,2,?\noui,1,3\n", "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "saved.csv").write_text(text, encoding)
    clean, saved = (
        po.learn(tmp_path / name, {"n": ["état"], "x": ["état"]}, measurements=["x"])
        for name in ("clean.csv", "saved.csv")
    )
    assert dict(saved.variables) == {"état": ("non", "None", "oui"), "n": (1, 2), "x": ()}
    assert (
        saved.given({"x": 1}).marginals().to_dict() == clean.given({"x": 1}).marginals().to_dict()
    )
    assert (saved.training.gaps, saved.training.marked) == (2, 2 * ("?" in text))


def test_markers_are_missing_unless_declared():
    rows = {"region": ["EU", "NA", "?", "NA", ""]}
    assert "3 of them marked" in repr(po.learn(rows, {"region": []}))
    net = po.learn(rows, {"region": []}, {"region": ["EU", "NA"]})
    assert net.nodes["region"].counts.tolist() == [2, 3]


def test_letter_case_is_joined_with_a_note_unless_it_is_all_that_differs():
    net = po.learn({"gene": ["AA", "Aa", "aa"], "ill": ["no", "No", "yes"]}, {"ill": ["gene"]})
    assert (net.variables["gene"], len(net.variables["ill"])) == (("AA", "Aa", "aa"), 2)
    assert "joined in 'ill'" in repr(net)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"id": [f"p{i}" for i in range(30)]}, {}, "'id' looks like an identifier"),
        ({"a": [1, 2], "h": [None, None]}, {"parents": {"h": []}}, "'h' has no value in any row"),
        ({"a": [1], "h": [None]}, {"states": {"h": [0, 1]}}, "'h' has no value in any row"),
        ({"a": [1]}, {"parents": {"a": ["h"]}, "states": {"h": [0, 1]}}, "hidden"),
        ({"rain": [1]}, {"parents": {"rian": []}}, "Did you mean 'rain'"),
        ({"a": ["x", "z"]}, {"states": {"a": ["x", "y"]}}, r"Row 1 .*column 'a'.*'z'"),
        ({"a": [1, 2]}, {"weights": [1, -1]}, "Row 1 .*weight"),
        ({"a": [1, 2], "b": [1]}, {}, "'b' has 1 rows"),
        ({"a": np.zeros((2, 2))}, {}, "flat list"),
        ({"a": [1]}, {"states": ["a"]}, "mapping"),
        ({"a": []}, {}, "no rows"),
        ({"a": [1]}, {"pseudo_count": 0}, "positive"),
        ({"a": [1]}, {"pseudo_count": math.nan}, "positive"),
        ({"a": [1], "b": [1]}, {"parents": {"a": ["b"], "b": ["a"]}}, "cycle"),
        ({"n": [1, -2]}, {"measurements": {"n": "poisson"}}, "Row 1 .*'n'.*whole number"),
        ([[1, 2]], {}, "not a list"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(po.Error, match=message):
        po.learn(rows, **options)


def test_an_executor_and_a_pickle_change_nothing():
    net = po.learn(ROWS, {"C": ["K"]})
    with ThreadPoolExecutor(2) as executor:
        assert_same(po.learn(ROWS, {"C": ["K"]}, executor=executor), net)
    assert repr(pickle.loads(pickle.dumps(net))) == repr(net)


def test_dask_frames_are_taken_partition_by_partition():
    dd = pytest.importorskip("dask.dataframe")
    truth = random_network(1)
    frame = pd.DataFrame(truth.sample(300, 0))
    parts = dd.from_pandas(frame, npartitions=4)
    net = po.learn(parts, parents_of(truth))
    assert_same(net, po.learn(frame, parents_of(truth)))
    assert parents_of(po.learn(parts)) == parents_of(po.learn(frame))
    lazy = net.predict(parts, "v2")
    assert lazy.npartitions == 4
    pd.testing.assert_frame_equal(lazy.compute(), net.predict(frame, "v2"))
