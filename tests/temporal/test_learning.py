"""Learning dynamic networks."""

import numpy as np
import pandas as pd
import pytest

import posteriori as po
from tests.temporal.models import umbrella

ARCS = {"rain": [po.Previous("rain")], "umbrella": ["rain"]}
KEYS = {"time": "step", "series": "series"}


def visits(series=200, steps=6):
    nodes = {
        "ill": po.Table(
            [0, 1],
            [[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.1, 0.9]]],
            [po.Previous("ill"), "smokes"],
        ),
        "marker": po.Gaussian([0, 2], 1, {po.Previous("marker"): 0.6}, ["ill"]),
        "noise": po.Table(["a", "b"], [0.5, 0.5]),
    }
    first = {"ill": po.Table([0, 1], [0.8, 0.2]), "marker": po.Gaussian(0, 1)}
    truth = po.DynamicNetwork(nodes, first, {"smokes": po.Table(["no", "yes"], [0.5, 0.5])})
    return truth, pd.DataFrame(truth.sample(steps, series, rng=0))


def test_tables_count_pairs_within_a_series_and_never_across_a_gap():
    rows = {"id": list("aaabb"), "t": [1, 2, 3, 1, 2], "x": list("uuvvv")}
    learnt = po.learn(rows, {"x": [po.Previous("x")]}, time="t", series="id", pseudo_count=1)
    assert learnt.nodes["x"].counts.tolist() == [[2, 2], [1, 2]]
    assert learnt.first["x"][0].counts.tolist() == [2, 2]
    assert (learnt.time, learnt.series, learnt.step) == ("t", "id", "1")
    apart = learnt.given({"t": [0, 2], "x": ["u", "v"]})
    assert apart.log_evidence == pytest.approx(learnt.given({"x": ["u", None, "v"]}).log_evidence)


def test_the_search_finds_arcs_within_and_between_steps_in_any_order_of_rows():
    truth, rows = visits()
    learnt, shuffled = (
        po.learn(rows, **KEYS),
        po.learn(rows.sample(frac=1, random_state=0).iloc[:, ::-1], **KEYS),
    )
    assert set(learnt.arcs) == set(shuffled.arcs) == set(truth.arcs)
    assert list(learnt.static) == ["smokes"]
    assert shuffled.given(rows).log_evidence == pytest.approx(learnt.given(rows).log_evidence)


def test_updating_in_parts_equals_learning_at_once():
    rows = pd.DataFrame(umbrella().sample(8, 20, rng=0))
    whole, parts = po.learn(rows, ARCS, **KEYS), po.learn(rows[:80], ARCS, **KEYS).update(rows[80:])
    assert parts.nodes["rain"].counts == pytest.approx(whole.nodes["rain"].counts)
    assert parts.training.rows == 160


def test_a_forecast_of_the_rows_that_were_learnt_from_does_not_count_them_twice():
    rows = {"y": list("aaaaaaaaaaa"), "x": list("uuuuuuuuuuv")[::-1]}
    learnt = po.learn(rows, {"y": [], "x": [po.Previous("x")]}, time=True)
    assert learnt.given(rows).forecast("x")["x=u"] == pytest.approx([10 / 11], abs=1e-3)


def test_gaps_are_filled_by_em_and_count_for_less():
    rows = pd.DataFrame(umbrella().sample(3000, rng=0))
    rows.loc[np.random.default_rng(1).random(3000) < 0.7, "rain"] = None
    table = po.learn(rows, ARCS, time=True).nodes["rain"]
    assert table.rows[:, 0] == pytest.approx([0.7, 0.3], abs=0.05)
    assert 3000 * 0.3**2 < table.strength.sum() < 3000 * 0.6


def test_hidden_states_and_their_number_are_found():
    regime = po.Table([0, 1], [[0.95, 0.05], [0.1, 0.9]], [po.Previous("regime")])
    nodes = {"regime": regime, "y": po.Gaussian(0, [1, 4], parents=["regime"])}
    rows = po.DynamicNetwork(nodes, {"regime": po.Table([0, 1], [1, 0])}).sample(1500, rng=0)
    learnt = po.learn({"y": rows["y"]}, time=True, hidden={"regime": range(1, 4)})
    assert not any("No row had" in note for note in learnt.notes)
    assert sorted(learnt.nodes["regime"].rows.diagonal()) == pytest.approx([0.9, 0.95], abs=0.03)
    agreement = np.mean(
        learnt.given({"y": rows["y"]}).most_probable()["regime"] - 1 == rows["regime"]
    )
    assert abs(agreement - 0.5) > 0.4


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_keeps_its_scale_and_growth_gets_a_curved_one(seed):
    walk = np.random.default_rng(seed).normal(size=500).cumsum()
    learnt = po.learn({"walk": walk, "grown": np.exp(walk[::-1] / 5)}, time=True)
    assert (learnt.training.normal, learnt.training.rescaled) == (("walk",), ("grown",))


def test_a_state_that_is_never_visited_gives_no_nan():
    rows = {"y": ["a", "b"] * 4}
    for learnt in (
        po.learn(rows, time=True, hidden={"h": 5}),
        po.learn(rows, states={"y": list("abc")}, time=True),
    ):
        assert np.isfinite([*learnt.given(rows).forecast(steps=3, level=0.9).values()]).all()


def test_forecast_intervals_of_numbers_hold_with_hidden_switches_ahead():
    _, rows = visits(150, 5)
    past, last = rows[rows["step"] < 3], rows[rows["step"] == 4]["marker"].to_numpy()
    frame = po.learn(past, **KEYS).given(past).forecast("marker", 2, level=0.9).query("step == 4")
    assert np.mean((frame["marker low"] < last) & (last < frame["marker high"])) == pytest.approx(
        0.9, abs=0.06
    )


@pytest.mark.parametrize(
    ("name", "keys", "target"),
    [
        ("nile", {"time": "time"}, "value"),
        ("geyser", {"time": True}, "waiting"),
        ("pbc_visits", {"time": "day", "series": "id"}, "bili"),
    ],
)
def test_public_series_run_from_file_to_forecast(shared, name, keys, target):
    path = shared / "data" / f"{name}.csv"
    track = po.learn(path, **keys).given(path)
    assert np.isfinite(track["27"].log_evidence if track.series else track.log_evidence)
    frame = (track["5"] if track.series else track).forecast(target, 2, level=0.9).to_pandas()
    assert (frame[f"{target} low"].between(0, frame[f"{target} mean"])).all()


def test_what_cannot_be_learnt_is_refused():
    rows = {"t": [1, 2, 2], "x": list("uvu")}
    with pytest.raises(po.DataError, match="time 2 comes twice"):
        po.learn(rows, time="t")
    with pytest.raises(po.DataError, match="No series has 2 steps"):
        po.learn(rows | {"t": [1, 2, 3]}, series="t")
    with pytest.raises(po.ModelError, match="leave out the target"):
        po.learn(rows, time=True, target="x")
    with pytest.raises(po.ModelError, match=r"earlier step\. Give time="):
        po.learn(rows, {"x": [po.Previous("x")]})
    with pytest.raises(po.DataError, match="past with the future"):
        po.cross_validate(rows, "x", time=True)
    with pytest.raises(po.ModelError, match="certain"):
        umbrella().update({"umbrella": ["yes"]})
