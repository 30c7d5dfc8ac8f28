"""One table gives one model, wherever it comes from and however it is spelt."""

import csv
import io
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import posteriori as po
from posteriori.data import datasets, delimited

dd = pytest.importorskip("dask.dataframe")

PARENTS = {"ward": [], "grade": ["ward"], "dose": ["ward"], "flag": ["ward"], "cost": ["ward"]}
MARKERS = ["", "NA", "N/A", "#N/A", "NaN", "null", "*", "?"]


def model_of(data):
    net = po.learn(data, PARENTS, measurements=["cost"])
    answers = net.given({"cost": 1500.0}).marginals().to_dict()
    states = {name: repr(own) for name, own in net.variables.items()}
    return states, net.training.rows, [list(own.values()) for own in answers.values()]


def random_table(rng):
    rows = int(rng.integers(12, 60))
    table = {
        "ward": rng.choice(["north", "Zürich", "east wing", "None"], rows).tolist(),
        "grade": rng.choice([1, 2, 10], rows).tolist(),
        "dose": rng.choice([0.1, 2.5, 3.0], rows).tolist(),
        "flag": (rng.random(rows) < 0.5).tolist(),
        "cost": rng.uniform(500, 3000, rows).round(2).tolist(),
    }
    for name in list(table)[1:]:
        table[name][rng.integers(rows)] = None
    return table


def as_text(table, rng):
    """The table as some program or person might have written it."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    separator, is_european, money = pick(*",;\t|"), pick(False, True), pick("{}", "{} €", "${}")
    styles = {
        "ward": pick("{}", " {} "),
        "grade": pick("{}", "{:.1f}"),
        "dose": pick("{}", "{:.2f}", "{:g}"),
        "flag": "{}",
        "cost": money.format(pick("{}", "{:,.2f}")),
    }

    def spelt(name, cell):
        if cell is None:
            return pick(*MARKERS)
        text = styles[name].format(cell)
        text = pick(str.upper, str.lower)(text) if name == "flag" else text
        return text.translate(str.maketrans(".,", ",.")) if is_european else text

    rows = [[spelt(name, cell) for cell in cells] for name, cells in table.items()]
    rows = [list(row) for row in zip(*rows, strict=True)]
    for extra in pick([], [[]], [[""] * 5], [list(table)]):
        rows.insert(rng.integers(1, len(rows)), extra)
    above = pick([], [["Costs by ward"]], [["Exported", "2024-01-05"], ["User", "Bo"], []])
    total = ["Insgesamt", "", "", "", spelt("cost", round(sum(filter(None, table["cost"])), 2))]
    below = pick([], [], [], [[], ["Source: the wards"]], [total])
    sink, quoting = io.StringIO(), pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(
        sink, delimiter=separator, quoting=quoting, lineterminator=pick("\n", "\r\n")
    )
    writer.writerows([*above, list(table), *rows, *below])
    return sink.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")), total in below


@pytest.mark.parametrize("seed", range(4))
def test_every_source_and_spelling_gives_one_model(seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    states, rows, answers = model_of(table)

    def assert_same(data):
        found = model_of(data)
        assert found[:2] == (states, rows)
        for own, expected in zip(found[2], answers, strict=True):
            np.testing.assert_allclose(own, expected, rtol=1e-9)

    monkeypatch.setattr(datasets, "_MOST_BATCH_ROWS", [7, 1000][seed % 2])
    monkeypatch.setattr(delimited, "BLOCK_BYTES", [256, 4096][seed % 2])
    frame, arrow = pd.DataFrame(table), pa.table(table)
    texts = {name: [None if c is None else str(c) for c in own] for name, own in table.items()}
    pq.write_table(arrow, tmp_path / "run-10:00.parquet", row_group_size=5)
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.to_csv(tmp_path / "t.csv")
    monkeypatch.chdir(tmp_path)
    for data in [
        *(frame, frame.astype({"dose": "float32"}), frame.convert_dtypes(), texts),
        *(arrow, pl.DataFrame(table), dd.from_pandas(frame, npartitions=2)),
        *("run-10:00.parquet", "t.xlsx", "t.csv"),
    ]:
        assert_same(data)
    for _ in range(12):
        content, has_total = as_text(table, rng)
        (tmp_path / "t.csv").write_bytes(content)
        if has_total:
            with pytest.raises(po.DataError, match="looks like a total"):
                model_of("t.csv")
        else:
            assert_same("t.csv")


def states_from(data):
    return po.learn(data, {"x": []}).variables["x"]


def test_categories_are_declared_states_in_every_source(tmp_path):
    levels = ("low", "NA", "unused", "high")
    frame = pd.DataFrame({"x": pd.Categorical(["high", "low", "NA", None], levels, ordered=True)})
    frame.to_parquet(tmp_path / "t", row_group_size=2)
    for data in (frame, dd.from_pandas(frame, npartitions=2), tmp_path / "t"):
        assert states_from(data) == levels
        assert po.learn(data, {"x": []}).training.gaps == 1


def test_unusual_types_give_their_values(tmp_path):
    pq.write_table(pa.table({"x": pa.array(["a ", "a", ""], pa.string_view())}), tmp_path / "t")
    assert states_from(tmp_path / "t") == ("a",)
    assert states_from({"x": np.array([0.1, 0.7], np.float32)}) == ("0.1", "0.7")
    assert states_from(pl.DataFrame({"x": pl.Series(["b", "a"], dtype=pl.Object)})) == ("a", "b")
    assert states_from({"x": pd.to_datetime(["2024-01-05"]).to_series()}) == ("2024-01-05",)
    assert states_from({"x": ["1.10", "1.2", "007"]}) == ("1.10", "1.2", "007")


@pytest.mark.parametrize("marker", MARKERS[1:])
def test_a_marker_is_a_gap(saved, marker):
    net = po.learn(saved(f"x\n1\n2\n{marker}\n10\n").path, {"x": []})
    assert (net.variables["x"], net.training.gaps) == ((1, 2, 10), 1)


def test_a_marker_is_not_taken_for_a_state_that_it_resembles():
    assert po.learn({"x": ["Na", "K", "NA"]}, {"x": []}).training.gaps == 1


@pytest.mark.parametrize("labels", [("old", "old."), ("old", "old*"), ("1.1", "1.10")])
def test_labels_that_nearly_agree_are_refused_unless_declared(saved, labels):
    path = saved("x\nnew\n{}\n{}\n".format(*labels)).path
    with pytest.raises(po.DataError, match=r"line 4.*another spelling"):
        states_from(path)
    assert po.learn(path, {"x": []}, {"x": ["new", *labels]}).training.rows == 3


def test_columns_may_be_numbered():
    assert po.learn(pd.DataFrame([[0, 1], [1, 1]]), {1: [0]}).nodes["1"].parents == ("0",)


def test_series_are_matched_by_their_labels():
    frame = pd.DataFrame({"x": ["a", "b"], "y": ["p", "q"]}, index=[7, 3])
    weights = pd.Series({3: 1.0, 7: 9.0})
    counts = [
        po.learn(data, {"y": ["x"]}, weights=own, pseudo_count=1).nodes["y"].counts.tolist()
        for data, own in [(frame, weights), ({"x": frame.x, "y": frame.y[::-1]}, [9, 1])]
    ]
    assert counts == [[[10, 1], [1, 2]]] * 2
    with pytest.raises(po.DataError, match=r"index of .* only one of them has"):
        po.learn(frame, {"y": ["x"]}, weights=pd.Series([9.0, 1.0]))


def test_a_file_is_counted_in_other_processes(saved):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        path = saved("x,y\na,1\n,\nb,2\n").path
        assert po.learn(path, {"x": []}, executor=executor).training.rows == 2
        with pytest.raises(po.DataError, match="line 4, column 'x'"):
            po.learn(path, {"x": []}, {"x": ["a"]}, executor=executor)
