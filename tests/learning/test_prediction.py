import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import posteriori as po
from posteriori.data import datasets as tables
from posteriori.engine import jit
from posteriori.engine.sparse import batch as lanes
from tests.naive import binary, enumerate_joint, margin, random_network

NET = po.Network({"A": binary(0.3), "B": binary([0, 1], ["A"]), "E": binary([0.2, 0.9], ["B"])})
ROWS = {"A": [0, 0, None], "B": [0, 1, None], "E": [1, 1, 0], "note": ["x", "y", "z"]}


@pytest.fixture(params=["lanes", "no circuit", "no compiler"])
def way(request, monkeypatch):
    monkeypatch.setattr(jit, "active", request.param != "no compiler")
    monkeypatch.setattr(jit, "PATIENCE", math.inf)
    monkeypatch.setattr(tables, "_MOST_BATCH_ROWS", 70)
    if request.param == "no circuit":
        monkeypatch.setattr(lanes, "MOST_PRODUCTS", 0)


@pytest.mark.parametrize("seed", range(5))
def test_every_row_matches_enumeration(seed, way):
    net, rng = random_network(seed, variables=6, most_states=3), np.random.default_rng(seed)
    targets, joint = ["v4", "v1"][: 1 + seed % 2], enumerate_joint(net)
    rows = {
        name: [None if rng.random() < 0.25 else rng.choice(states) for _ in range(90)]
        for name, states in list(net.variables.items())[seed % 3 // 2 :]
    }
    for row, found in enumerate(np.transpose(list(net.predict(rows, targets).values()))):
        weights = joint
        for axis, (name, states) in enumerate(net.variables.items()):
            if name in rows and name not in targets and rows[name][row]:
                agrees = np.array(states) == rows[name][row]
                weights = weights * agrees.reshape(-1, *[1] * (5 - axis))
        if weights.any():
            expected = [p for name in targets for p in margin(net, weights, name)]
            assert found == pytest.approx([*expected, math.log(weights.sum())], abs=1e-12)
        else:
            assert np.isnan(found[:-1]).all()
            assert found[-1] == -math.inf


@pytest.mark.parametrize("chances", [(0.001, 0.002), (0.01, 0.99)])
def test_nothing_underflows(chances, way):
    signs = {f"s{i}": binary(chances[:: 1 if i < 170 else -1], ["H"]) for i in range(340)}
    net = po.Network({"H": binary(0.3), "gap": binary([0.5, 0.5], ["H"]), **signs})
    found = net.predict({"gap": [None, 1] * 5} | {name: [1] * 10 for name in signs}, "H")
    assert found["H=1"] == pytest.approx(0.3)
    assert found["log_evidence"][0] == pytest.approx(170 * math.log(math.prod(chances)))


def test_measurements_and_noisy_nodes(way):
    reading = po.Measurement(po.NormalModel.from_mean([0, 2], 5, sd=1), ["N"])
    net = po.Network({**NET.nodes, "N": po.NoisyOr({"A": 0.5, "E": 0.7}, 0.1), "x": reading})
    rows = {"x": [0.3, None, 9] * 4, "E": [1, 0, None, None] * 3}
    found = net.predict(rows, "A")
    for row in range(12):
        beliefs = net.given({name: own[row] for name, own in rows.items() if own[row] is not None})
        assert found["A=1"][row] == pytest.approx(beliefs["A"][1])
        assert found["log_evidence"][row] == pytest.approx(beliefs.log_evidence, abs=1e-12)


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_the_caller_gets_their_own_kind_of_frame(kind):
    found = NET.predict(kind(ROWS), "E")
    assert type(found) is type(kind(ROWS))
    assert pa.table(found).to_pydict() == {
        "E=0": [pytest.approx(0.8), None, pytest.approx(0.59)],
        "E=1": [pytest.approx(0.2), None, pytest.approx(0.41)],
        "log_evidence": [pytest.approx(math.log(0.7)), -math.inf, pytest.approx(0)],
    }


def test_pandas_keeps_its_index_and_no_rows_give_no_rows():
    frame = pd.DataFrame(ROWS, index=[*"pqr"])
    assert NET.predict(frame, ["E"]).index.equals(frame.index)
    assert NET.predict(frame[:0], "E").shape == (0, 3)
    assert NET.predict(frame[["E"]], "E")["E=1"].tolist() == pytest.approx([0.41] * 3)


def test_refusals():
    with pytest.raises(po.DataError, match=r"Row 1 .*column 'A'.* no state 7"):
        NET.predict({"A": [0, 7]}, "E")
    with pytest.raises(po.DataError, match="None of the columns"):
        NET.predict({"other": [0]}, "E")
    with pytest.raises(po.DataError, match="no variable 'F'"):
        NET.predict(ROWS, "F")
