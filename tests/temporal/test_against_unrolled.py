"""Tracks agree with the unrolled network, on seeded random models."""

import numpy as np
import pytest

import posteriori as po
from posteriori.temporal import markov, states
from tests.temporal.models import (
    copy_of,
    hidden_markov,
    random_network,
    row_of,
    unrolled,
    with_gaps,
)

STEPS = 5
KINDS = {
    "states": {"discrete": 3},
    "readings": {"discrete": 2, "readings": 2},
    "linear": {"discrete": 0, "linear": 3},
    "side by side": {"discrete": 2, "linear": 2, "readings": 1},
    "seen switches": {"discrete": 2, "linear": 2, "switches": True},
    "seen numbers": {"discrete": 2, "linear": 2, "switches": True},
}


def case(kind, seed):
    rng = np.random.default_rng(seed)
    dynamic = random_network(rng, **KINDS[kind])
    whole = {"seen switches": ["s", "d0", "d1"], "seen numbers": ["sx", "x0", "x1"]}.get(kind, ())
    return dynamic, with_gaps(dynamic, rng, STEPS, whole)


def assert_row(frame, row, expected):
    assert {name: frame[name][row] for name in expected} == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", KINDS)
def test_filtering_smoothing_and_evidence(kind, seed):
    dynamic, rows = case(kind, seed)
    track, whole = dynamic.given(rows), unrolled(dynamic, rows, STEPS)
    filtered, smoothed = track.filtered(), track.smoothed()
    assert track.log_evidence == pytest.approx(whole.log_evidence, abs=1e-9)
    for step in range(STEPS):
        so_far = unrolled(dynamic, rows, step + 1)
        assert_row(filtered, step, row_of(dynamic, so_far, step))
        assert_row(smoothed, step, row_of(dynamic, whole, step))
        assert filtered["log_evidence"][: step + 1].sum() == pytest.approx(so_far.log_evidence)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", list(KINDS)[:4])
def test_forecasts(kind, seed):
    dynamic, rows = case(kind, seed)
    beliefs = unrolled(dynamic, rows, STEPS, STEPS + 3)
    name = dynamic.variables[-1]
    every, one = dynamic.given(rows).forecast(steps=3), dynamic.given(rows).forecast(name, 3)
    for ahead in range(3):
        expected = row_of(dynamic, beliefs, STEPS + ahead)
        assert_row(every, ahead, expected)
        assert_row(one, ahead, {heading: expected[heading] for heading in one})


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", KINDS)
def test_more_steps_equal_all_at_once(kind, seed):
    dynamic, rows = case(kind, seed)
    kept = forgetful = dynamic.given()
    for cut in slice(1), slice(1, 2), slice(2, 4), slice(4, 5):
        later = {name: column[cut] for name, column in rows.items()}
        kept, forgetful = kept.then(later), forgetful.then(later, keep=False)
    whole = dynamic.given(rows)
    assert len(kept) == len(forgetful) == STEPS
    assert [kept.log_evidence, forgetful.log_evidence] == pytest.approx([whole.log_evidence] * 2)
    for name, column in whole.smoothed().items():
        assert kept.smoothed()[name] == pytest.approx(column, abs=1e-7)
        assert forgetful.filtered()[name] == pytest.approx(column[-1:], abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["states", "readings"])
def test_the_best_path(kind, seed):
    dynamic, rows = case(kind, seed)
    path = dynamic.given(rows).most_probable()
    completed = rows | {name: own.tolist() for name, own in path.items() if name[0] != "r"}
    beliefs = unrolled(dynamic, rows, STEPS)
    has_gaps = any(None in column for name, column in rows.items() if name[0] != "r")
    best = beliefs.most_probable()[0].log_probability if has_gaps else 0
    assert dynamic.given(completed).log_evidence == pytest.approx(best + beliefs.log_evidence)


@pytest.mark.parametrize("kind", KINDS)
def test_many_series_equal_each_alone(kind):
    dynamic, rows = case(kind, 3)
    parts = {"b": STEPS, "a": 1, "c": 3}
    table = {name: [cell for n in parts.values() for cell in own[:n]] for name, own in rows.items()}
    table["id"] = [label for label, n in parts.items() for _ in range(n)]
    track = dynamic.given(table, series="id")
    frame = track.smoothed()
    assert frame["id"].tolist() == sorted(table["id"])
    for label, n in parts.items():
        alone = dynamic.given({name: own[:n] for name, own in rows.items()})
        assert track[label].log_evidence == pytest.approx(alone.log_evidence)
        for name, column in alone.smoothed().items():
            assert frame[name][frame["id"] == label] == pytest.approx(column, abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_hidden_switch_over_hidden_numbers_is_refused_or_estimated(seed):
    rng = np.random.default_rng(seed)
    regimes = po.Table([0, 1], rng.dirichlet([2, 2], 2), [po.Previous("d")])
    dynamic = po.DynamicNetwork(
        {
            "d": regimes,
            "x": po.Gaussian([0, 1], [0.5, 1.5], {po.Previous("x"): [0.9, 0.3]}, ["d"]),
            "y": po.Gaussian(0, 1, {"x": 1}),
        },
        first={"d": po.Table([0, 1], [0.5, 0.5]), "x": po.Gaussian(0, 1)},
    )
    rows = {"y": dynamic.sample(STEPS, rng=rng)["y"].tolist()}
    with pytest.raises(po.TooLarge, match=r"'d' drive hidden values of 'x'.*samples="):
        dynamic.given(rows).filtered()
    track, beliefs = dynamic.given(rows, samples=40_000), unrolled(dynamic, rows, STEPS, STEPS + 1)
    assert track.log_evidence == pytest.approx(beliefs.log_evidence, abs=0.05)
    for frame, row, step in (track.smoothed(), 1, 1), (track.forecast(), 0, STEPS):
        expected = row_of(dynamic, beliefs, step)
        assert {name: frame[name][row] for name in expected} == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("size", "zeros"), [(2, False), (3, True), (4, False), (21, False)])
def test_the_passes_of_hidden_markov_models_equal_the_general_ones(size, zeros, monkeypatch):
    rng = np.random.default_rng(size)
    dynamic = hidden_markov(rng, size, zeros=zeros).with_strength(5)
    rows = {key: own for key, own in dynamic.sample(40, 3, rng).items() if key != "x"}

    def answers():
        track = dynamic.given(rows, series="series", time="step")
        longer = track[0].then({"step": [40, 42], "y": [0, 1]}, keep=False)
        learnt = dynamic.update(rows, series="series", time="step")
        best = dynamic.given(track.most_probable() | {"y": rows["y"]}, series="series")
        frames = track.filtered(), track.smoothed(), longer.smoothed("x"), {"": [best.log_evidence]}
        tables = [node.rows.ravel() for node in (*learnt.nodes.values(), *learnt.first["x"])]
        return np.concatenate([own for frame in frames for own in frame.values()] + tables)

    general, ran, run = answers(), [], markov.HiddenMarkov.beliefs
    monkeypatch.setattr(states, "_LONG", 1)
    monkeypatch.setattr(markov.HiddenMarkov, "beliefs", lambda *a: ran.append(run(*a)) or ran[-1])
    assert answers() == pytest.approx(general, abs=1e-8)
    assert len(ran) >= 4
    assert all(ran[:4])


def test_a_steady_filter_equals_the_unrolled_network():
    rng = np.random.default_rng(0)
    slopes = {po.Previous("a"): 0.5, po.Previous("b"): 0.2}
    dynamic = po.DynamicNetwork(
        {
            "a": po.Gaussian(1, 1, slopes),
            "b": po.Gaussian(0, 2, slopes),
            "y": po.Gaussian(0, 1, {"a": 1, "b": -1}),
        },
        first={"a": po.Gaussian(0, 1), "b": po.Gaussian(0, 1)},
    )
    rows = {"y": rng.normal(size=200).tolist()}
    rows["y"][100] = None
    smoothed, beliefs = dynamic.given(rows).smoothed(), unrolled(dynamic, rows, 200)
    for step in range(200):
        assert_row(smoothed, step, row_of(dynamic, beliefs, step))


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_series_have_the_prior_moments(kind):
    dynamic, _ = case(kind, 5)
    rows, prior = dynamic.sample(4, 20_000, rng=0), dynamic.unroll(4).given()
    for name in dynamic.variables:
        last, belief = rows[name][rows["step"] == 3], prior[copy_of(dynamic, name, 3)]
        if last.dtype == float:
            assert [last.mean(), last.std()] == pytest.approx(
                [belief.mean(), belief.std()], abs=0.04 * belief.std()
            )
        else:
            assert np.mean(last == 0) == pytest.approx(belief[0], abs=0.015)
