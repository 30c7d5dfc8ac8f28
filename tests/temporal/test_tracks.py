"""Worked examples, long series, tables as they come, and refusals."""

import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import posteriori as po
from posteriori.engine import jit
from tests.temporal.models import (
    YES_NO,
    hidden_markov,
    local_level,
    row_of,
    umbrella,
    unrolled,
    wear,
)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_two_days_with_an_umbrella(is_compiled, monkeypatch):
    monkeypatch.setattr(jit, "active", is_compiled)
    track = umbrella().given({"umbrella": ["yes", "yes"]})
    assert track.filtered("rain")["rain=yes"] == pytest.approx([0.8182, 0.8834], abs=5e-5)
    assert track.smoothed("rain")["rain=yes"] == pytest.approx([0.8834, 0.8834], abs=5e-5)
    assert track.most_probable()["rain"].tolist() == ["yes", "yes"]
    assert track.expected_counts()["umbrella"] == pytest.approx(
        np.array([[1.7667, 0], [0.2333, 0]]), abs=1e-4
    )
    assert jit.active == is_compiled


@pytest.mark.parametrize("is_compiled", [False, True])
def test_the_level_of_the_nile(shared, is_compiled, monkeypatch):
    monkeypatch.setattr(jit, "active", is_compiled)
    track = local_level().given(shared / "data" / "nile.csv", time="time")
    rows = track.smoothed("level").to_pandas().set_index("time")
    assert track.log_evidence == pytest.approx(-640.380541, abs=1e-6)
    assert rows["level mean"][[1871, 1898, 1970]].tolist() == pytest.approx(
        [1111.2199, 999.5851, 798.3703], abs=1e-4
    )
    assert track.forecast("value", 2)["time"].to_pylist() == [1971, 1972]


@pytest.mark.parametrize("seen", [0, 20])
def test_wear_averages_over_the_shared_row(seen):
    rows = wear().given({"part": ["sound"] * (1 + seen)}).forecast("part", 10, level=0.9)
    assert rows["part=sound"][-1] == pytest.approx((9 + seen) / (19 + seen), abs=5e-5)
    ends = rows["part=sound low"][-1], rows["part=sound high"][-1]
    assert ends == pytest.approx(stats.beta(9 + seen, 1).ppf([0.05, 0.95]) ** 10, abs=2e-3)


def test_unrolled_and_simulated_wear_share_the_row_too():
    ends = wear().unroll(11).given().interval("part[10]", "sound", 0.9)
    assert tuple(ends) == pytest.approx(stats.beta(9, 1).ppf([0.05, 0.95]) ** 10, abs=0.02)
    rows = wear().sample(11, 20_000, rng=0)
    assert np.mean(rows["part"][rows["step"] == 10] == "sound") == pytest.approx(9 / 19, abs=0.015)


def test_a_forecast_learns_from_hidden_steps_too():
    """Sound at steps 0 and 20 means that 20 steps were survived, though none was seen."""
    rows = wear().given({"part": ["sound", *[None] * 19, "sound"]}).forecast("part", 10)
    assert rows["part=sound"][-1] == pytest.approx(29 / 39, abs=0.02)


@pytest.mark.parametrize("steps", [1500, 3000])
def test_a_state_comes_back_from_far_below_the_smallest_number(steps):
    coin = po.Table(["fair", "bent"], np.eye(2), [po.Previous("coin")])
    toss = po.Table(["heads", "tails"], [[0.5, 0.5], [1, 0]], ["coin"])
    dynamic = po.DynamicNetwork(
        {"coin": coin, "toss": toss}, {"coin": po.Table(coin.states, [0.5, 0.5])}
    )
    heads = {"toss": ["heads"] * steps}
    for track in (
        dynamic.given({"toss": [*heads["toss"], "tails"]}),
        dynamic.given(heads).then({"toss": "tails"}),
    ):
        assert track.log_evidence == pytest.approx((steps + 2) * math.log(0.5))
        assert track.smoothed("coin")["coin=fair"] == pytest.approx(1)
        assert set(track.most_probable()["coin"]) == {"fair"}


@pytest.mark.parametrize("steps", [4, 3000])
def test_readings_far_from_every_state_do_not_underflow(steps):
    nodes = {"rain": umbrella().nodes["rain"], "flow": po.Gaussian([0, 1000], 1, parents=["rain"])}
    track = po.DynamicNetwork(nodes, umbrella().first).given(
        {"flow": np.resize([499.999, 1e3], steps)}
    )
    odds = 0.3 / 0.7 * math.exp(1)
    assert track.smoothed("rain")["rain=yes"][0] == pytest.approx(odds / (1 + odds))


def test_a_vague_start_and_exact_readings_keep_their_digits():
    vague = local_level(0, 1e8, 1e-3, 1e-3).given({"value": [5.0, 5.0]}).smoothed("level")
    assert vague["level sd"] == pytest.approx(1e-3 * math.sqrt(2 / 3), rel=1e-6)
    fixed = local_level(0, 1, 0, 0)
    assert fixed.given({"value": [2.0, None, 2.0]}).log_evidence == pytest.approx(
        stats.norm.logpdf(2)
    )
    with pytest.raises(po.ImpossibleFindings, match=r"step 2 .*value=3"):
        fixed.given({"value": [2.0, None, 3.0]}).filtered()


def test_an_explosive_number_grows_until_it_is_refused():
    track = po.DynamicNetwork(
        {"x": po.Gaussian(0, 0, {po.Previous("x"): 2})}, {"x": po.Gaussian(0, 1)}
    ).given()
    assert track.forecast("x", 401)["x sd"][-1] == pytest.approx(2.0**400)
    with pytest.raises(po.TooLarge, match="'x' grows past"):
        track.forecast("x", 600)
    with pytest.raises(po.TooLarge, match="steps ahead"):
        track.forecast("x", 10**12)


def test_impossible_findings_name_their_step_time_and_series():
    rows = {
        "id": ["a", "b", "b", "b"],
        "year": [2001, 2001, 2002, 2004],
        "part": ["sound", "sound", "failed", "sound"],
    }
    track, message = (
        wear().given(rows, time="year", series="id"),
        "step 3 .*year 2004, of series 'b'.*part='sound'",
    )
    for question in track.filtered, track.smoothed, track.most_probable, track.forecast:
        with pytest.raises(po.ImpossibleFindings, match=message):
            question()
    dynamic = wear()
    for _ in range(3):  # the third has a matrix for this row
        with pytest.raises(po.ImpossibleFindings, match="step 2 "):
            dynamic.given({"part": ["sound", "failed"]}).then({"part": "sound"})


def test_every_kind_of_node_serves_in_a_step():
    nodes = {
        "act": po.Decision(["wait", "mend"]),
        "worn": po.NoisyOr({po.Previous("worn"): 0.9, "act": {"wait": 0.2}}, leak=0.01),
        "alarm": po.Function([True, False], lambda worn: bool(worn), ["worn"]),
        "faults": po.Measurement(po.PoissonModel.from_mean(np.array([1.0, 4.0]), 5), ["worn"]),
        "cost": po.Utility([0, -5], ["act"]),
    }
    dynamic = po.DynamicNetwork(nodes, {"worn": po.Table(nodes["worn"].states, [0.8, 0.2])})
    rows = {"act": ["wait", "mend", "wait"], "faults": [1, None, 6]}
    frame, beliefs = dynamic.given(rows).smoothed(), unrolled(dynamic, rows, 3)
    assert frame["alarm=True"][1] == pytest.approx(beliefs["alarm[1]"][True])
    assert frame["faults sd"][1] == pytest.approx(beliefs["faults[1]"].std())
    assert frame["cost mean"].tolist() == [0, -5, 0]
    assert frame["log_evidence"].sum() == pytest.approx(beliefs.log_evidence)
    for samples in None, 1000:
        with pytest.raises(po.DataError, match="decision 'act' is open"):
            dynamic.given(rows, samples=samples).forecast("worn")


@pytest.mark.parametrize(
    "dynamic",
    [hidden_markov(np.random.default_rng(0), 3), local_level()],
    ids=["states", "numbers"],
)
def test_single_rows_equal_all_at_once_and_survive_a_pickle(dynamic):
    name = dynamic.variables[-1]
    cells = [
        None if at % 7 == 3 else cell
        for at, cell in enumerate(dynamic.sample(3000, rng=0)[name].tolist())
    ]
    track, whole = dynamic.given(), dynamic.given({name: cells})
    for cell in cells:
        track = track.then({name: [cell]})
    for own in track, pickle.loads(pickle.dumps(track)):
        assert own.log_evidence == pytest.approx(whole.log_evidence)
        assert np.allclose([*own.smoothed().values()], [*whole.smoothed().values()])


def test_a_track_that_forgets_does_not_grow():
    track, rows = local_level().given(), {"value": np.full(20_000, 900.0)}
    track.then(rows)
    tracemalloc.start()
    for _ in range(20):
        track = track.then(rows, keep=False)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(track) == 400_000
    assert held < 4 * 16 * 20_000


def test_a_step_costs_only_what_its_gaps_need():
    names = [f"x{at}" for at in range(60)]
    nodes = {
        name: po.Table(YES_NO, [[0.9, 0.1], [0.2, 0.8]], [po.Previous(other)])
        for name, other in zip(names, np.roll(names, 1).tolist(), strict=True)
    }
    dynamic = po.DynamicNetwork(nodes, dict.fromkeys(names, po.Table(YES_NO, [0.5, 0.5])))
    rows = {name: ["yes", "yes", "yes"] for name in names} | {"x1": ["yes", None, "yes"]}
    assert dynamic.given(rows).smoothed("x1")["x1=yes"][1] == pytest.approx(0.81 / 0.83)
    assert dynamic.given(rows).forecast("x1", 2)["x1=yes"] == pytest.approx([0.9, 0.83])
    with pytest.raises(po.TooLarge, match="samples="):
        dynamic.given({"x1": ["yes"]}).filtered()
    assert dynamic.given({"x1": ["yes"]}, samples=20_000).forecast("x2")["x2=yes"] == pytest.approx(
        0.9
    )


DAYS = pd.DataFrame(
    {"day": ["2024-03-04", "2024-03-01", "2024-03-02"], "umbrella": ["no", "yes", "YES"]}
)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_rows_come_in_any_order_and_a_skipped_step_is_a_gap(kind):
    track = umbrella().given(kind(DAYS.to_dict("list")), time="day")
    frame, plain = (
        track.smoothed("rain"),
        umbrella().given({"umbrella": ["yes", "yes", None, "no"]}),
    )
    assert isinstance(frame, kind)
    assert [str(day)[-2:] for day in frame["day"]] == ["01", "02", "03", "04"]
    assert list(frame["rain=yes"]) == pytest.approx(plain.smoothed("rain")["rain=yes"])
    assert track.observed("umbrella")["umbrella"].to_list()[::3] == ["yes", "no"]
    later = track.then({"day": "2024-03-07", "umbrella": "yes"})
    assert later.log_evidence == pytest.approx(
        plain.then({"umbrella": [None, None, "yes"]}).log_evidence
    )
    assert str(later.forecast()["day"][0]) == "2024-03-08"


def test_a_pandas_index_is_kept_where_the_rows_line_up():
    rows = pd.DataFrame({"umbrella": ["yes", None]}, index=["mon", "tue"])
    assert umbrella().given(rows).filtered().index.tolist() == ["mon", "tue"]


@pytest.mark.parametrize("time", ["step", None])
def test_the_series_of_a_dask_frame(time):
    import dask.dataframe as dd

    rows = pd.DataFrame(umbrella().sample(5, 12, rng=0)).drop(columns="rain").sort_values("step")
    rows = rows.reset_index(drop=True)[["series", "umbrella", *filter(None, [time])]]
    spread, whole = (
        umbrella().given(own, time=time, series="series")
        for own in (dd.from_pandas(rows, npartitions=4), rows)
    )
    assert spread.log_evidence == pytest.approx(whole.log_evidence)
    for question in "smoothed", "forecast", "most_probable":
        found = getattr(spread, question)("rain").compute().sort_values("series", kind="stable")
        pd.testing.assert_frame_equal(
            found.reset_index(drop=True), getattr(whole, question)("rain"), check_dtype=False
        )


def test_findings_that_do_not_fit_are_refused():
    track, place = umbrella().given(DAYS, time="day"), po.Table(["north", "south"], [0.5, 0.5])
    placed = po.DynamicNetwork(umbrella().nodes, umbrella().first, {"place": place})
    for job, message in [
        (lambda: umbrella().given({"umbrella": ["yes", "maybe"]}), "Row 1.*no state 'maybe'"),
        (
            lambda: umbrella().given(pd.concat([DAYS, DAYS[:1]]), time="day"),
            "2024-03-04 comes twice",
        ),
        (lambda: track.then({"day": "2024-03-03", "umbrella": "no"}), "before those"),
        (lambda: track.filtered("snow"), "no variable 'snow'"),
        (lambda: track.forecast(steps=0), "at least one step"),
        (lambda: placed.given({"place": ["north", "south"]}), "static, but is both"),
        (lambda: placed.given({"umbrella": ["no"]}).then({"place": "north"}), "'place' is static"),
        (lambda: umbrella().given(DAYS, series="day").then({"umbrella": "no"}), "one series"),
        (lambda: local_level().given({"value": [math.inf]}), "finite"),
    ]:
        with pytest.raises(po.DataError, match=message):
            job()


def test_nodes_that_do_not_fit_are_refused():
    nodes, first = dict(umbrella().nodes), dict(umbrella().first)
    late = po.Table(YES_NO, np.eye(2), [po.Previous("rain", 2)])
    for arguments, message in [
        ((nodes,), r"'rain\[t-1\]', which its first step lacks"),
        ((nodes, {"rain": late}), "step 0 has no such earlier step"),
        ((nodes, {"rain": po.Table(["no", "yes"], [0.5, 0.5])}), "same order"),
        ((nodes, first | {"rian": late}), "Did you mean 'rain'"),
        (({"umbrella": nodes["umbrella"]},), "not in the network"),
        ((nodes, first, {"mood": nodes["umbrella"]}), "only have static parents"),
        ((nodes | {"rain": po.Table(YES_NO, np.eye(2), ["umbrella"])},), "cycle"),
    ]:
        with pytest.raises(po.ModelError, match=message):
            po.DynamicNetwork(*arguments)
    with pytest.raises(po.ModelError, match="from 1 to 400"):
        po.Previous("rain", 0)


def test_smoothing_goes_on_from_a_wide_memory(monkeypatch):
    monkeypatch.setattr(jit, "active", False)  # plain Python checks every index
    lagged = po.Table([0, 1], [[0.9, 0.1], [0.2, 0.8]], [po.Previous("x", 6)])
    dynamic = po.DynamicNetwork({"x": lagged}, {"x": po.Table([0, 1], [0.5, 0.5])})
    track = dynamic.given({"x": [None] * 6}).then({"x": [0] * 6}, keep=False)
    assert track.smoothed()["log_evidence"] == pytest.approx(math.log(0.55))


def test_draws_are_weighed_where_states_are_hidden():
    answer = po.Table(YES_NO, [[0.8, 0.2], [0.3, 0.7]], ["kind"], strength=4)
    dynamic = po.DynamicNetwork({"answer": answer}, static={"kind": po.Table([0, 1], [0.5, 0.5])})
    odds = np.divide(*stats.betabinom(500, [3.2, 1.2], [0.8, 2.8]).pmf(300))
    frame = dynamic.given({"answer": ["yes"] * 300 + ["no"] * 200}).forecast("kind")
    assert frame["kind=0"] == pytest.approx(odds / (1 + odds), abs=0.02)


def test_a_level_changes_no_score_and_lets_no_later_row_into_filtering():
    dynamic, rows = umbrella().with_strength(4), ["yes", None, *["yes"] * 25]
    short, long = (dynamic.given({"rain": own}).filtered("rain", 0.9) for own in (rows[:2], rows))
    assert [short["rain=yes"][1], long["rain=yes"][1]] == pytest.approx([0.7, 0.7], abs=0.01)
    assert long["log_evidence"] == pytest.approx(
        dynamic.given({"rain": rows}).filtered()["log_evidence"]
    )


def trend(first_sds, noise=1.0):
    slope = po.Previous("slope")
    nodes = {
        "level": po.Gaussian(0, 0.3 * noise, {po.Previous("level"): 1, slope: 1}),
        "slope": po.Gaussian(0, 0.1 * noise, {slope: 1}),
        "y": po.Gaussian(0, noise, {"level": 1}),
    }
    return po.DynamicNetwork(
        nodes, {"level": po.Gaussian(5, first_sds[0]), "slope": po.Gaussian(0, first_sds[1])}
    )


@pytest.mark.parametrize("sds", [(1e3, 1), (1e4, 1e4), (1e6, 1e5)])
@pytest.mark.parametrize("y", [[None, 1.0, 2.5, None, 3.0], [None, 2.0, None, None, None]])
def test_a_vague_trend_is_smoothed_as_the_unrolled_network_does(sds, y):
    dynamic = trend(sds)
    frame, beliefs = dynamic.given({"y": y}).smoothed(), unrolled(dynamic, {"y": y}, 5)
    for step in range(5):
        for heading, value in row_of(dynamic, beliefs, step).items():
            assert frame[heading][step] == pytest.approx(
                value, rel=2e-3 if y[-1] is None else 1e-7, abs=1e-7
            )
    with pytest.raises(po.ModelError, match="first sd of 'level'"):
        trend((1e9, 1)).given({"y": y}).filtered()


def test_a_trend_that_hardly_moves_is_not_taken_for_vague():
    nodes = dict(trend((1, 1), 1e-9).nodes) | {"y": po.Gaussian(0, 1, {"level": 1})}
    dynamic, rows = po.DynamicNetwork(nodes, trend((1e4, 1)).first), {"y": [1.0, None, 2.0, 4.0]}
    first = {heading: own[0] for heading, own in dynamic.given(rows).smoothed().items()}
    expected = row_of(dynamic, unrolled(dynamic, rows, 4), 0)
    assert {heading: first[heading] for heading in expected} == pytest.approx(expected)


def test_rounding_neither_adds_evidence_nor_contradicts_exact_readings():
    frame = trend((3, 0.7), 0).given({"y": [0.1, None, None, 0.4, 0.5, 0.6]}).filtered()
    assert frame["log_evidence"][4:].tolist() == [0, 0]
    steady = po.DynamicNetwork(
        {"x": po.Gaussian(0.1, 0, {po.Previous("x"): 1})}, {"x": po.Gaussian(0, 1)}
    )
    for x in [-0.3, None, None, 0.0], [-0.3, -0.2, -0.1, 0.0]:
        assert steady.given({"x": x}).log_evidence == pytest.approx(stats.norm.logpdf(0.3))
    with pytest.raises(po.ImpossibleFindings, match="step 202"):
        wear().update({"part": ["sound"] * 200 + ["failed", None, "sound"]})
