"""Tables that mix numbers and categories, with no options."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

import posteriori as po
from posteriori.model.scale import Scale


def pumps(rows, seed=0):
    rng = np.random.default_rng(seed)
    worn, site = rng.random(rows) < 0.4, rng.integers(3, size=rows)
    load = rng.normal(50 + 8 * site, 6)
    return pd.DataFrame(
        {
            "site": np.array(["north", "south", "west"])[site],
            "load": load,
            "heat": rng.normal(20 + 0.8 * load + 5 * worn, 3),
            "noise": np.exp(rng.normal(worn, 0.9)),
            "leak": np.where(rng.random(rows) < 0.2 + 0.4 * worn, rng.gamma(2, size=rows), 0),
            "repairs": rng.poisson(0.4 + worn).clip(0, 3),
            "bearing": np.where(worn, "worn", "sound"),
        }
    )


ROWS, NEW = pumps(400), pumps(50, 1)
PARENTS = {"load": ["site"], "heat": ["load", "bearing"], "noise": ["bearing"]}


def chances(net, rows=NEW):
    return net.predict(rows, "bearing")["bearing=worn"].to_numpy()


@pytest.mark.parametrize("curved", [False, True])
def test_a_scale_has_an_inverse_and_a_slope_everywhere(curved):
    scale, x = Scale(1, 0.5, 0, 9, curved, 0.3, 2), np.linspace(-20, 40, 601) + 0.003
    np.testing.assert_allclose(scale.inverse(scale.forward(x)), x, atol=1e-12)
    slopes = (scale.forward(x + 1e-6) - scale.forward(x - 1e-6)) / 2e-6
    np.testing.assert_allclose(np.exp(scale.log_slope(x)), slopes, rtol=1e-6)


def test_each_column_gets_what_its_data_support():
    rows = ROWS.assign(
        row=np.random.default_rng(0).permutation(400),
        owner_id=np.arange(400) // 4 * 1000,
        serial=[f"P-{i}" for i in range(400)],
        seen=pd.date_range("2020-01-01", periods=400).astype(str),
        checked=pd.to_datetime(["2021-03-01", "2021-03-02", "2021-03-03", None] * 100),
        remark=[f"it was looked at {i} times" for i in range(400)],
        spare=None,
    )
    net = po.learn(rows)
    assert list(net.variables) == list(ROWS)
    fates = {"rescaled": ("noise",), "binned": ("leak",), "nearest": ("repairs",)}
    fates |= {"normal": ("load", "heat"), "identifiers": ("row", "owner_id", "serial")}
    fates |= {"dates": ("seen", "checked"), "texts": ("remark",), "empty": ("spare",)}
    assert {field: getattr(net.training, field) for field in fates} == fates
    assert "Left out as dates: 'seen', 'checked'." in net.notes
    assert net.given({"leak": 1.234, "repairs": 1.2, "heat": 70})["bearing"]["worn"] > 0


def test_arcs_are_found_among_all_kinds():
    skeleton = {frozenset(arc) for arc in po.learn(pumps(3000)).arcs}
    effects = [("bearing", name) for name in ("heat", "noise", "leak", "repairs")]
    assert skeleton == set(map(frozenset, [("site", "load"), ("load", "heat"), *effects]))


def test_a_regression_is_the_conjugate_one():
    node = po.learn(ROWS, PARENTS).nodes["heat"]
    scales = po.learn(ROWS, PARENTS).nodes["load"].scale, node.scale
    precision = node.prior[:-1, :-1]
    prior = po.MultivariateNormalInverseGamma(
        np.zeros(len(precision)), precision, node.prior_freedom / 2, node.prior[-1, -1] / 2
    )

    def terms(rows):
        worn = (rows.bearing == "worn").to_numpy()
        return np.column_stack([~worn, worn, scales[0].forward(rows.load)])

    twin = po.RegressionModel(prior).update(terms(ROWS), scales[1].forward(ROWS.heat))
    location, scale, freedom = node.student(terms(NEW)[:, 2:].T, terms(NEW)[:, 1].astype(int))
    expected = twin.predictive(terms(NEW))
    np.testing.assert_allclose(po.StudentT(freedom, location, scale).ppf(0.9), expected.ppf(0.9))
    assert node.log_evidence == pytest.approx(twin.log_evidence)


def test_the_density_of_a_learnt_number_integrates_to_one():
    net = po.learn(ROWS, PARENTS)
    node, group = net.nodes["noise"], np.array([1])

    def density(x):
        z = node.scale.forward([x])
        return np.exp(node.log_density(z, np.empty((0, 1)), group) + node.scale.log_slope(x))[0]

    pieces = [(-np.inf, 0), (0, 50), (50, np.inf)]
    assert sum(integrate.quad(density, *piece)[0] for piece in pieces) == pytest.approx(1, abs=1e-4)


def test_groups_with_their_own_slopes_get_their_own_regressions():
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=300), rng.integers(2, size=300)
    rows = {"x": x, "kind": kind, "y": rng.normal(x * (2 * kind - 1), 0.2)}
    net = po.learn(rows, {"y": ["x", "kind"]})
    means = [net.given({"x": 1, "kind": kind})["y"].mean() for kind in (0, 1)]
    assert means == pytest.approx([-1, 1], abs=0.08)


@pytest.mark.parametrize("target", [None, "bearing"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_units_and_the_order_of_the_columns_change_nothing(target, gaps):
    def converted(rows):
        rows = rows.assign(heat=rows.heat * 1.8 + 32, load=rows.load + 1e6, noise=rows.noise / 1e9)
        return rows.assign(leak=rows.leak * 60, repairs=rows.repairs * 2.54)[rows.columns[::-1]]

    rows = ROWS.mask(np.random.default_rng(0).random(ROWS.shape) < gaps)
    found = chances(po.learn(converted(rows), target=target), converted(NEW))
    np.testing.assert_allclose(found, chances(po.learn(rows, target=target)), atol=1e-6)


def test_pieces_weights_and_sources_give_one_model(tmp_path):
    import dask.dataframe as dd

    start = po.learn(ROWS[:200], target="bearing")
    expected = chances(start.update(ROWS[200:]))
    np.testing.assert_allclose(chances(start.update(ROWS[200:250]).update(ROWS[250:])), expected)
    twice = start.update(pd.concat([ROWS[200:]] * 2))
    np.testing.assert_allclose(chances(start.update(ROWS[200:], weights=[2] * 200)), chances(twice))
    ROWS[:200].to_csv(tmp_path / "rows.csv", index=False)
    for source in tmp_path / "rows.csv", dd.from_pandas(ROWS[:200], npartitions=3):
        np.testing.assert_allclose(chances(po.learn(source, target="bearing")), chances(start))
    po.write(start, tmp_path / "net.json")
    np.testing.assert_allclose(chances(po.read(tmp_path / "net.json").update(ROWS[200:])), expected)


def test_gaps_that_depend_on_what_was_seen_do_not_bias():
    rows = pumps(1500)
    holed = rows.assign(load=rows.load.mask(rows.heat > rows.heat.median()))
    net = po.learn(holed, {"heat": ["load"]})
    assert rows.load.mean() - holed.load.mean() > 5
    assert net.given()["load"].mean() == pytest.approx(rows.load.mean(), abs=1)
    assert "stochastic EM" in repr(net)


@pytest.mark.parametrize("name", ["heat", "load", "noise"])
def test_no_outlying_value_makes_an_answer_certain(name):
    net, case = po.learn(ROWS, target="bearing"), NEW.iloc[0].drop("bearing").to_dict()
    with pytest.warns(po.DataWarning, match=name):
        found = chances(net, pd.DataFrame([case | {name: x} for x in np.sinh(range(-30, 30))]))
    assert 1e-4 < found.min() <= found.max() < 1 - 1e-4


def test_a_numeric_target_has_intervals_that_hold():
    new = pumps(1000, 2)
    found = po.learn(ROWS, target="heat").predict(new, "heat", level=0.9)
    assert new.heat.between(found["heat low"], found["heat high"]).mean() == pytest.approx(
        0.9, abs=0.03
    )
    assert np.std(found["heat mean"] - new.heat) < 3.2


def test_bins_and_measurements_overrule():
    net = po.learn(ROWS, bins={"load": [0, 55, 200]}, measurements={"noise": "lognormal"})
    assert net.variables["load"] == ("0 to 55", "55 to 200")
    assert isinstance(net.nodes["noise"], po.Measurement)
    assert po.learn(ROWS, {"bearing": ["heat"], "heat": ["load"]}).training.binned == (
        "load",
        "heat",
    )


def test_a_learnt_number_can_be_edited():
    net, case = po.learn(ROWS, PARENTS), {"load": 60, "bearing": "worn"}
    expected = net.given(case)["heat"].mean()
    backwards = po.Table(["worn", "sound"], [0.4, 0.6])
    for edited, more in [
        (net.with_arc("site", "heat"), {"site": "west"}),
        (net.with_arc("noise", "heat"), {"noise": 3}),
        (net.with_node("bearing", backwards), {}),
        (
            net.with_state("bearing", "gone", "worn").with_row("bearing", {}, [0, 0, 1]),
            {"bearing": "gone"},
        ),
    ]:
        assert edited.given(case | more)["heat"].mean() == pytest.approx(expected)
    alone = net.without_arc("load", "heat").given(case)["heat"].mean()
    assert alone == pytest.approx(ROWS.heat[ROWS.bearing == "worn"].mean(), abs=0.01)


@pytest.mark.parametrize("rows", [1, 2, 9, 12, 30])
@pytest.mark.parametrize("target", [None, "bearing"])
@pytest.mark.filterwarnings("ignore::posteriori.DataWarning")
def test_tiny_tables_and_copied_columns(rows, target):
    small = ROWS[:rows].assign(copy=ROWS.heat, twice=2 * ROWS.heat, same=7.5)
    assert np.isfinite(po.learn(small, target=target).predict(small, "bearing")).all(axis=None)


def test_many_columns_of_noise_are_not_believed():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(240, 80))).assign(y=rng.integers(2, size=240))
    found = po.learn(rows[:40], target="y").predict(rows[40:], "y")
    assert -np.log(np.where(rows.y[40:], found["y=1"], found["y=0"])).mean() < 0.8


@pytest.mark.parametrize("weight", [0.002, 1000])
def test_weights_of_any_size(weight):
    assert np.isfinite(chances(po.learn(ROWS, target="bearing", weights=[weight] * 400))).all()


def test_a_slip_in_the_data_is_flagged_and_does_no_harm():
    slipped = ROWS.assign(heat=ROWS.heat.mask(ROWS.index == 7, 9999))
    clean = po.learn(ROWS, PARENTS)
    for learn in lambda: po.learn(slipped, PARENTS), lambda: clean.update(slipped[7:8]):
        with pytest.warns(po.DataWarning, match="'heat' lie far outside"):
            np.testing.assert_allclose(chances(learn()), chances(clean), atol=0.02)


@pytest.mark.parametrize(("table", "logistic"), [("wine", 0.063), ("crabs", 0.227)])
def test_real_tables(shared, table, logistic):
    rows = pd.read_csv(shared / "data" / "mixed" / f"{table}.csv")
    assert po.cross_validate(rows, rows.columns[-1]).log_loss < 0.85 * logistic


def test_a_clear_effect_is_kept_though_whole_rows_do_without_it():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=400)
    rows = {"kind": kind} | {name: rng.normal(4 * kind) for name in "abcd"}
    net, truth = po.learn(rows, target="kind"), po.learn(rows, dict.fromkeys("abcd", "kind"))
    for name in "abcd":
        expected = truth.given({name: 1})["kind"][1]
        assert net.given({name: 1})["kind"][1] == pytest.approx(expected, rel=0.5)


def test_the_limit_on_work_counts_each_draw_of_a_mixture():
    rng = np.random.default_rng(0)
    rows = {name: rng.integers(3, size=100) for name in "abcdef"}
    numbers = {f"x{i}": ["abcdef"[i % 6], *[f"x{j}" for j in range(i)]] for i in range(20)}
    net = po.learn(rows | {name: rng.normal(size=100) for name in numbers}, numbers)
    beliefs = net.given({"x19": 0}, work_limit=2e9)
    assert beliefs["a"][0] == pytest.approx(1 / 3, abs=0.15)
    with pytest.raises(po.TooLarge, match="1,000 draws"):
        beliefs.interval("a", 0)
