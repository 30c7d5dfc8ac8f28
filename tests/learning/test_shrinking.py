"""The default prior, which shrinks sparse rows towards what the parents predict one at a time."""

import pickle

import numpy as np
import pytest

import posteriori as po


def trial(effect=0.0, confounders=6, rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    data = {f"x{i}": rng.integers(3, size=rows) for i in range(confounders)}
    data["t"] = rng.integers(2, size=rows)
    parents = {"y": list(data)}
    return data | {"y": (rng.random(rows) < 0.1 + effect * data["t"]).astype(int)}, parents


@pytest.mark.parametrize("effect", [0, 0.15])
def test_a_sparse_table_neither_invents_an_effect_nor_loses_one(effect):
    net = po.learn(*trial(effect))
    for t in 0, 1:
        low, high = net.do({"t": t}).given().interval("y", 1, draws=300)
        assert low < 0.1 + effect * t < high < low + 0.08


def test_gaps_in_a_sparse_table_shift_neither_its_level_nor_an_effect():
    (data, parents), rng = trial(0.3), np.random.default_rng(1)
    gappy = {name: np.where(rng.random(1500) < 0.3, np.nan, own) for name, own in data.items()}
    net = po.learn(gappy, parents)
    for t in 0, 1:
        low, high = net.do({"t": t}).given().interval("y", 1, draws=300)
        assert low < 0.1 + 0.3 * t < high < low + 0.2  # between data sets, its sd is up to 0.04


def test_draws_have_the_mean_of_the_answer_and_the_spread_of_its_rows():
    beliefs = po.learn(*trial(confounders=5, rows=400)).given({"t": 1})
    drawn = beliefs.next_cases("y", 1, 10**6)
    assert drawn.mean() / 10**6 == pytest.approx(beliefs["y"][1], abs=0.003)
    assert drawn.std() / 10**6 == pytest.approx(beliefs.uncertain_rows("y", 1).std, rel=0.15)


def test_an_interaction_survives():
    a, b = np.random.default_rng(0).integers(2, size=(2, 200))
    rows = po.learn({"a": a, "b": b, "y": a ^ b}, {"y": ["a", "b"]}).nodes["y"].rows
    np.testing.assert_allclose(rows[..., 1], [[0, 1], [1, 0]], atol=0.02)


def test_updating_a_saved_model_in_pieces_equals_learning_at_once(tmp_path):
    data, parents = trial(0.1, confounders=3, rows=300)
    po.write(po.learn({n: own[:100] for n, own in data.items()}, parents), tmp_path / "m.json")
    saved = pickle.loads(pickle.dumps(po.read(tmp_path / "m.json")))
    pieces, whole = saved.update({n: own[100:] for n, own in data.items()}), po.learn(data, parents)
    np.testing.assert_array_equal(pieces.nodes["y"].counts, whole.nodes["y"].counts)
    assert pieces.given().interval("y", 1) == pytest.approx(whole.given().interval("y", 1))


def test_the_order_of_the_parents_changes_nothing():
    data, parents = trial(0.1, confounders=3, rows=100)
    one, other = (po.learn(data, {"y": parents["y"][::step]}) for step in (1, -1))
    case = {"x0": 0, "x1": 2, "t": 1}
    assert one.given(case)["y"][1] == pytest.approx(other.given(case)["y"][1], rel=1e-9)


def test_edits_keep_the_other_rows():
    net = po.learn(*trial(confounders=1, rows=100))
    rows = net.nodes["y"].rows
    edited = net.with_row("y", {"x0": 0, "t": 0}, [0.5, 0.5]).nodes["y"].rows
    np.testing.assert_allclose(edited[1:], rows[1:])
    np.testing.assert_allclose(edited[0, 0], 0.5)
    np.testing.assert_allclose(net.with_state("y", 2).nodes["y"].rows[..., :2], rows)
    np.testing.assert_allclose(net.with_state("t", 2, like=0).nodes["y"].rows[:, 2], rows[:, 0])
    assert net.without_arc("t", "y").given()["y"][1] == pytest.approx(net.given()["y"][1])


def test_mortality_adjusted_for_nine_confounders(shared):
    parents = [
        "qsmk",
        "sex",
        "race",
        "age",
        "education",
        "smokeintensity",
        "smokeyrs",
        "exercise",
        "active",
        "wt71",
    ]
    net = po.learn(shared / "data" / "nhefs.csv", {"death": parents})
    for quits in 0, 1:
        assert net.do({"qsmk": quits}).given()["death"][1] == pytest.approx(0.186, abs=0.03)
