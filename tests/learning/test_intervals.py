import numpy as np
import pytest

import posteriori as po
from benchmarks.calibration import holds_the_truth
from posteriori.inference import mixture
from posteriori.queries.intervals import all_intervals
from tests.naive import binary, random_findings, random_network

NET = po.Network({"A": binary(0.2), "B": binary([0.1, 0.7], ["A"])})


def test_one_row_has_the_interval_of_its_beta():
    found = NET.with_strength(10).given({"A": 1}).interval("B", 1, 0.9, draws=40_000)
    assert found == pytest.approx(po.Beta(7, 3).interval(0.9), abs=0.005)


@pytest.mark.parametrize("seed", range(12))
def test_the_draws_average_to_the_printed_answer(seed, monkeypatch):
    """Only draws that have learnt from the case's own findings do."""
    monkeypatch.setattr(mixture, "_ENTRIES_AT_ONCE", 200_000)
    net = random_network(seed, zeros=0.1).with_strength([1e-3, 0.5, 3][seed % 3])
    beliefs = net.given(random_findings(net, seed))
    try:
        expected = beliefs.marginals()
    except po.ImpossibleFindings:
        with pytest.raises(po.ImpossibleFindings):
            all_intervals(beliefs)
        return
    for name, drawn in mixture.drawn_marginals(beliefs, list(expected), 4000, 0).items():
        error = abs(drawn.mean(axis=0) - expected[name].array)
        assert (error <= 4.5 * drawn.std(axis=0) / 4000**0.5 + 1e-3).all()


def test_intervals_are_reproducible_and_the_same_for_one_as_for_all():
    net = po.Network(
        {**NET.nodes, "C": po.NoisyOr({"A": 0.8, "B": 0.3}), "D": binary([0.2, 0.9], ["B"])}
    )
    beliefs = net.with_strength(8).given({"C": True})
    assert beliefs.interval("A", 1) == beliefs.interval("A", 1) != beliefs.interval("A", 1, rng=1)
    assert all_intervals(beliefs)["A"][1] == pytest.approx(beliefs.interval("A", 1), rel=1e-12)
    assert beliefs.interval("C", True) == (1, 1)


def test_draws_solved_in_pieces_give_the_same_intervals(monkeypatch):
    net = random_network(3, zeros=0).with_strength(20)
    beliefs = net.given({"v1": net.variables["v1"][0]})
    whole = all_intervals(beliefs, draws=50)
    monkeypatch.setattr(mixture, "_BYTES_AT_ONCE", 4000)
    for name, ends in all_intervals(beliefs, draws=50).items():
        np.testing.assert_allclose(ends, whole[name], atol=1e-12)


def test_certain_tables_leave_no_doubt():
    beliefs = NET.given({"B": 1})
    assert beliefs.interval("A", 1) == pytest.approx([7 / 11] * 2)
    assert all_intervals(beliefs) is None
    assert not beliefs.uncertain_rows("A", 1)
    assert beliefs.next_cases("A", 1, 3).pmf(3) == pytest.approx((7 / 11) ** 3)


def test_many_findings_do_not_underflow():
    signs = {
        f"s{i}": binary([0.001, 0.002] if i % 2 else [0.002, 0.001], ["H"]) for i in range(220)
    }
    net = po.Network({"H": binary(0.3), **signs}).with_strength(1e7)
    low, high = net.given(dict.fromkeys(signs, 1)).interval("H", 1, draws=100)
    assert 0.15 < low < 0.3 < high < 0.45


def test_the_next_cases_share_their_tables():
    coin = po.Network({"A": binary(0.5)}).with_strength(2)
    assert coin.given().next_cases("A", 1, 10, 40_000).pmf(0) == pytest.approx(1 / 11, rel=0.04)


def test_uncertain_rows_add_up_to_the_spread_of_the_draws():
    reading = po.Measurement(po.NormalModel.from_mean([0, 1], 300, sd=1), ["A"])
    net = po.Network({**NET.nodes, "x": reading, "far": binary([0.3, 0.4], ["B"])}).with_strength(
        400
    )
    beliefs = net.given({"B": 1, "x": 1.5})
    rows = beliefs.uncertain_rows("A", 1)
    drawn = mixture.drawn_marginals(beliefs, ["A"], 20_000, 0)["A"][:, 1]
    assert rows.std == pytest.approx(drawn.std(), rel=0.04)
    assert (rows[0].variable, rows[0].given, rows[0].cases) == ("B", {"A": 0}, 400)
    assert {row.variable for row in rows} == {"A", "B", "x"}
    assert sum(row.share for row in rows) == pytest.approx(1)


@pytest.mark.parametrize(("missing", "repeats"), [(0, 300), (0.3, 50)])
def test_calibration(missing, repeats):
    """Half intervals, whose misses show in few repeats."""
    held = np.mean([holds_the_truth(seed, 40, missing, 0.5, 200) for seed in range(repeats)])
    assert held == pytest.approx(0.5, abs=2.6 * 0.5 / repeats**0.5)


@pytest.mark.parametrize(
    "options", [{"level": 95}, {"draws": 1}, {"draws": 1.5}, {"draws": 10**12}]
)
def test_refusals(options):
    with pytest.raises(po.Error):
        NET.with_strength(3).given().interval("A", 1, **options)
