"""Inference with learnt numbers: predictives, outliers, intervals and filling gaps."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import posteriori as po
from posteriori.cli.app import main
from posteriori.data.cases import Cases
from posteriori.inference.batch import completed


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    kind, noise = rng.integers(2, size=rows), rng.standard_normal((3, rows))
    x = kind + noise[0]
    return pd.DataFrame({"k": kind, "x": np.exp(x), "y": x + kind + noise[1], "w": noise[2] + kind})


@pytest.fixture(scope="module")
def net():
    return po.learn(table(150), target="k")


def test_a_complete_family_is_weighed_by_its_predictive(net):
    row, logs = {"x": 2.0, "y": 0.3, "w": 1.0}, np.log(net.given()["k"].array)
    z = {name: net.nodes[name].scale.forward(np.full(2, value)) for name, value in row.items()}
    for name, value in row.items():
        node = net.nodes[name]
        parents = np.reshape([z[parent] for parent in node.numeric_parents], (-1, 2))
        logs += node.log_density(z[name], parents, np.arange(2) % node.group_count)
        logs += node.scale.log_slope(value)
    beliefs = net.given(row)
    assert beliefs["k"].array == pytest.approx(np.exp(logs - beliefs.log_evidence))


def test_a_belief_is_on_the_users_scale(net):
    belief, x = net.given({"y": 1.0})["x"], np.sinh(np.linspace(-5, 7, 20_001))
    mean = integrate.trapezoid(x * belief.pdf(x), x)
    assert integrate.trapezoid(belief.pdf(x), x) == pytest.approx(1, abs=1e-5)
    assert belief.mean() == pytest.approx(mean, rel=1e-3)
    assert belief.var() == pytest.approx(
        integrate.trapezoid((x - mean) ** 2 * belief.pdf(x), x), rel=1e-2
    )
    assert belief.cdf(belief.interval(0.8)) == pytest.approx([0.1, 0.9])


@pytest.mark.parametrize("target", ["x", "y", "k"])
def test_rows_get_the_answers_of_single_cases(net, target):
    rows = table(10, 1).drop(columns=target).astype(float)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)
    for (_, row), answers in zip(
        rows.iterrows(), net.predict(rows, target, 0.9).to_numpy(), strict=True
    ):
        beliefs = net.given(row.dropna())
        own = beliefs[target]
        expected = [
            x for label, p in own.items() for x in (p, *beliefs.interval(target, label, 0.9))
        ]
        expected = expected or [own.mean(), own.std(), *own.interval(0.9)]
        is_drawn = np.array([0, 1, 1] * len(own) + [0] * (1 if len(own) else 5), bool)
        errors = abs(answers - [*expected, beliefs.log_evidence])
        assert errors[~is_drawn].max() < 1e-9
        assert (errors[is_drawn] < 0.1 * (expected[2] - expected[1])).all()


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_a_measurement_is_a_target(family):
    data = table(100).assign(y=lambda d: d.y.abs().round())
    net = po.learn(data[["k", "w", "y"]], target="k", measurements={"y": family})
    own, result = net.given({"w": 0.5})["y"], net.predict({"w": [0.5]}, "y", level=0.8)
    assert list(result) == ["y mean", "y sd", "y low", "y high", "log_evidence"]
    assert np.ravel([*result.values()])[:-1] == pytest.approx(
        [own.mean(), own.std(), *own.interval(0.8)]
    )


def test_an_outlier_is_flagged_and_moves_no_belief(net):
    with pytest.warns(po.DataWarning, match=r"y=1000000 lies far outside"):
        beliefs = net.given({"y": 1e6, "w": 0.2})
    others = net.given({"w": 0.2})
    assert beliefs["k"].array == pytest.approx(others["k"].array)
    assert beliefs["x"].mean() == pytest.approx(others["x"].mean())
    assert beliefs.log_evidence < others.log_evidence - 20
    with pytest.warns(po.DataWarning, match=r"2 rows. Row 1 .* y=1000000") as caught:
        result = net.predict({"y": [0, 1e6, -1e6], "w": [0.2] * 3}, "k")
    assert len(caught) == 1
    assert result["k=0"][1] == pytest.approx(others["k"][0])
    assert result["log_evidence"][1] == pytest.approx(beliefs.log_evidence)


def test_the_commands_flag_outliers_and_give_intervals(net, tmp_path, capsys):
    po.write(net, model := str(tmp_path / "net.json"))
    (data := tmp_path / "rows.csv").write_text("y,w\n0,0\n1e6,0\n")
    assert not main(["predict", model, str(data), "--target", "x", "--level", "0.9"])
    out, err = capsys.readouterr()
    assert "x high" in out
    assert "y=1000000 lies far outside" in err
    assert not main(["query", model, "--given", "y=1e6"])
    assert "y=1000000 lies far outside" in capsys.readouterr().err


@pytest.mark.parametrize("findings", [{"x": 2.0, "y": 0.8}, {"x": 2.0}, {"y": 0.8}])
def test_intervals_cover_the_regressions_and_narrow_with_data(net, findings):
    widths = []
    for learnt in net, net.update(table(2250, 2)):
        beliefs = learnt.given(findings)
        low, high = beliefs.interval("k", 1, 0.683)
        rows = beliefs.uncertain_rows("k", 1)
        assert low < beliefs["k"][1] < high
        assert rows.std == pytest.approx((high - low) / 2, rel=0.2)
        assert sum(row.share for row in rows if row.variable != "k") > 0.2
        widths.append(high - low)
    assert 3 < widths[0] / widths[1] < 6


def test_gaps_are_filled_from_the_posterior(net):
    model, rows, beliefs = net._model, 5000, net.given({"y": 2.5})
    cases = Cases(
        np.full((4, rows), -1, np.int32), {model.number("y"): np.full(rows, 2.5)}, np.ones(rows)
    )
    filled = completed(model, cases, np.random.default_rng(0))
    assert filled.codes[model.number("k")].mean() == pytest.approx(beliefs["k"][1], abs=0.02)
    assert (filled.values[model.number("y")] == 2.5).all()
    for name in "xw":
        assert stats.kstest(filled.values[model.number(name)], beliefs[name].cdf).pvalue > 0.001


def test_a_learnt_number_can_be_set_but_takes_no_given_slope(net):
    [(parent, child)] = [arc for arc in net.arcs if set(arc) == {"x", "y"}]
    held, seen = net.do({parent: 2}, causal=True).given({"k": 0}), net.given({"k": 0, parent: 2})
    assert held[parent].mean() == pytest.approx(2)
    assert held[child].median() == pytest.approx(seen[child].median())
    with pytest.raises(po.ModelError, match="only one of them was learnt"):
        net.with_node("twice", po.Gaussian(0, 1, {"x": 2}))


def test_row_intervals_learn_from_the_row_as_single_cases_do():
    nodes = {
        "a": po.Table([0, 1], [0.3, 0.7]),
        "b": po.Table([0, 1], [[0.9, 0.1], [0.3, 0.7]], "a"),
    }
    certain = po.Network(nodes | {"c": po.Table([0, 1], [[1, 0], [1, 0]], "b")})
    rows = {"b": [0, 1, None, 0], "c": [0, 0, 0, 1]}
    result = certain.predict(rows, "a", 0.8)
    assert np.array_equal(result["a=0 low"], result["a=0"], equal_nan=True)
    for strength in 0.5, 4:
        net = certain.with_strength(strength)
        result = net.predict(rows, "a", 0.8)
        for row, findings in enumerate([{"b": 0}, {"b": 1}, {}]):
            expected = net.given(findings).interval("a", 0, 0.8, draws=20_000)
            assert (result["a=0 low"][row], result["a=0 high"][row]) == pytest.approx(
                expected, abs=0.04
            )
        assert np.isnan(result["a=0 low"][3])


@pytest.mark.parametrize(
    "options", [{"bins": {"y": po.Bins([-np.inf, 1, np.inf], seen=(-3, 5))}}, {"measurements": "y"}]
)
def test_bins_and_measurements_flag_outliers_too(options, recwarn):
    net = po.learn(table(100)[["k", "y"]], target="k", **options)
    net.given({"y": 2.5}), net.predict({"y": [2.5, None]}, "k")
    assert not recwarn
    for question in lambda: net.given({"y": 500}), lambda: net.predict({"y": [0.5, 500]}, "k"):
        with pytest.warns(po.DataWarning, match="y=500 lies far outside"):
            question()
