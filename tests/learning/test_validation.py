import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import posteriori as po
from posteriori import learn_network
from posteriori.cli.app import main
from posteriori.data import datasets
from posteriori.learning import metrics


def table(rows=60, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    x = np.where(rng.random(rows) < 0.7, y, rng.integers(classes, size=rows))
    letters = np.array(list("abcdef"), object)
    return pd.DataFrame({"x": letters[x], "z": rng.choice(["u", "v"], rows), "y": letters[y]})


@pytest.fixture
def trained_on(monkeypatch):
    """The rows that each fold learnt from, as a frame."""
    frames, learn = [], learn_network.learn

    def watched(rows, **options):
        [batch] = rows.batches(rows.names)
        cells = {n: np.array([*c.labels, None], object)[c.codes] for n, c in batch.items()}
        frames.append(pd.DataFrame(cells))
        return learn(rows, **options)

    monkeypatch.setattr(learn_network, "learn", watched)
    return frames


@pytest.mark.parametrize("seed", range(6))
def test_scores_against_their_definitions(seed):
    rng, size = np.random.default_rng(seed), 2 + seed % 3
    chances = rng.dirichlet(np.ones(size), 8)[rng.integers(8, size=40)]  # with ties
    truth, weights = np.arange(40) % size, rng.random(40)
    found = metrics.state_scores(range(size), truth, weights, np.full(40, 0.5), chances.T)
    own = chances[range(40), truth]
    assert found["log_loss"] == pytest.approx(-weights @ np.log(own) / weights.sum())
    assert found["accuracy"] == pytest.approx(weights[own == chances.max(1)].sum() / weights.sum())
    areas = []
    for state, p in enumerate(chances.T):
        pairs = np.outer(weights * (truth == state), weights * (truth != state))
        areas.append(np.average((np.sign(p[:, None] - p) + 1) / 2, weights=pairs))
    assert found["auc"] == pytest.approx(np.mean(areas))
    events = [
        (chances[row, state], truth[row] == state, weights[row])
        for row in range(40)
        for state in range(size == 2, size)
    ]
    for low, high, cases, predicted, observed in found["calibration"]:
        p, came_true, w = np.transpose([event for event in events if low <= event[0] < high])
        assert (cases, predicted, observed) == pytest.approx(
            (w.sum(), w @ p / w.sum(), w @ came_true / w.sum())
        )
    assert sum(row.cases for row in found["calibration"]) == pytest.approx(
        sum(e[2] for e in events)
    )


def test_leaving_one_out_equals_a_plain_loop():
    data, losses, base = table(14, 3), [], []
    for row, (x, _, y) in data.iterrows():
        rest = data.drop(row)
        net = po.learn(rest, {"x": ["y"]}, {"y": list("abc")})
        losses.append(-math.log(net.given({"x": x})["y"][y]))
        base.append(-math.log(((rest.y == y).sum() + 1) / 16))
    found = po.cross_validate(data, "y", folds=14, parents={"x": ["y"]})
    assert (found.log_loss, found.baseline) == pytest.approx((np.mean(losses), np.mean(base)))


def test_each_row_is_held_out_once_and_folds_are_stratified(trained_on):
    data = table(53, 3).assign(row=range(53))
    data.loc[:2, "y"] = None
    assert po.cross_validate(data, "y", 4, columns=["x", "y"]).cases == 50
    held = [data.drop(frame.row) for frame in trained_on[1:]]
    assert sorted(pd.concat(held).row) == list(range(3, 53))
    counts = np.array([own.y.value_counts().sort_index() for own in held])
    assert np.ptp(counts, axis=0).max() == np.ptp(counts.sum(axis=1)) == 1


def test_the_seed_decides_and_the_source_does_not(tmp_path, monkeypatch):
    import dask.dataframe as dd

    data = table(classes=3)
    data.to_csv(path := tmp_path / "rows.csv", index=False)

    def scores(source, **options):
        found = po.cross_validate(source, "y", 3, **options)
        return found.log_loss, found.baseline, found.accuracy, found.auc

    expected = pytest.approx(scores(data), rel=1e-12)
    assert scores(data, rng=1) != expected
    for source in path, pl.read_csv(path), data.to_dict("list"), dd.from_pandas(data, 3):
        assert scores(source) == expected
    monkeypatch.setattr(datasets, "_batch_rows", lambda _: 7)
    with ThreadPoolExecutor(2) as executor:
        assert scores(data, executor=executor) == expected


def test_a_class_or_a_label_that_training_lacks():
    data = table()
    data.loc[0, "y"], data.loc[1, "x"] = "rare", "new"
    found = po.cross_validate(data, "y")
    assert found.log_loss < found.baseline < math.inf
    assert list(found.roc) == ["a", "b", "rare"]
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_a_table_of_counts_scores_as_its_cases_do():
    data = table(3000)
    counts = data.value_counts().reset_index()
    found, expected = po.cross_validate(counts, "y", weights="count"), po.cross_validate(data, "y")
    assert found.cases == 3000
    assert found.log_loss == pytest.approx(expected.log_loss, abs=0.003)


def test_rows_with_fractional_weights_stay_whole(trained_on):
    weights = np.arange(60) / 8
    found = po.cross_validate(table(), "y", 3, weights=weights)
    assert found.cases == weights.sum()
    used = pd.concat(trained_on[1:])["(weights)"].value_counts()
    assert used.to_dict() == dict.fromkeys(weights[1:], 2)


def test_a_number_is_scored_by_its_error_and_its_intervals(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    pd.DataFrame({"x": x, "y": 3 * x + noise}).to_csv(path := tmp_path / "rows.csv", index=False)
    found = po.cross_validate(path, "y")
    assert (found.rmse, found.baseline) == pytest.approx((noise.std(), np.std(3 * x + noise)), 0.02)
    assert found.coverage == pytest.approx(0.9, abs=0.02)
    assert list(json.loads(json.dumps(found.to_dict())))[-2:] == ["rmse", "coverage"]
    assert main(["validate", str(path), "--target=y", f"--plot={tmp_path / 'plot.png'}"]) == 0
    with pytest.raises(po.DataError, match="no ROC curve"):
        po.plot.roc(found)


def test_a_number_of_which_a_fold_sees_few_values():
    codes = np.append(np.arange(160) % 8, 8)  # without the last row, each value is a state
    found = po.cross_validate({"x": [f"k{code}" for code in codes], "y": codes + 0.5}, "y")
    assert found.rmse < found.baseline / 2
    assert found.coverage > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "whole number from 2"),
        ({"folds": 61}, "known in 60 cases"),
        ({"target": "yy"}, "no column 'yy'"),
        ({"parents": {"x": ["z"]}}, "no variable 'y'"),
        ({"weights": table().y.eq("a") * 1}, "never varies"),
    ],
)
def test_mistakes_get_a_message(options, message):
    with pytest.raises(po.DataError, match=message):
        po.cross_validate(table(), **{"target": "y"} | options)


def test_the_command(tmp_path, capsys):
    data = table(classes=3).replace("a", r"$\a$")
    data.to_csv(path := tmp_path / "rows.csv", index=False)
    command = ["validate", str(path), "--target", "y", "--folds", "3", "--ignore", "z"]
    assert main([*command, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["log_loss"] == po.cross_validate(data[["x", "y"]], "y", 3).log_loss
    plot = tmp_path / "plot.svg"
    assert main([*command, "--plot", str(plot)]) == 0
    assert f"{report['auc']:.4f}" in capsys.readouterr().out
    assert f"mean area {report['auc']:.3f}" in plot.read_text()
    for mistake, message in ([*command, "--plot", str(plot)], "--force"), (command[:2], "--target"):
        assert main(mistake) == 1
        assert message in capsys.readouterr().err
