"""Input that carries labels is read by them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import posteriori as po
from tests.naive import binary

YES_NO = ["yes", "no"]
BACKWARDS = pd.Series({"no": 0.9, "yes": 0.1})
ROOTS = {"a": po.Table(YES_NO, [0.3, 0.7]), "b": po.Table(YES_NO, [0.6, 0.4])}
CASES = pd.DataFrame(np.random.default_rng(0).choice(YES_NO, (200, 3)), columns=[*"abc"])
CROSSTAB = pd.crosstab([CASES.a, CASES.b], CASES.c, normalize="index")
ROWS = np.array([[[CROSSTAB.loc[(a, b), c] for c in YES_NO] for b in YES_NO] for a in YES_NO])
PLAIN = pd.DataFrame(ROWS.reshape(4, 2)[:, ::-1], columns=["no", "yes"])


@pytest.mark.parametrize(
    "row",
    [
        BACKWARDS,
        BACKWARDS.to_frame("p"),
        BACKWARDS.to_frame().T,
        BACKWARDS.rename_axis("x").reset_index(),
        pl.DataFrame({"no": [0.9], "yes": [0.1]}),
        pd.Series(["no"] * 9 + ["yes"]).value_counts(normalize=True),
        pd.Series([0.1, 0.9]),
    ],
)
def test_one_row(row):
    assert po.Network({"x": po.Table(YES_NO, row)}).given()["x"]["yes"] == 0.1
    assert po.Joint({"x": YES_NO}, row).given()["x"]["yes"] == pytest.approx(0.1)
    net = po.Network({"x": po.Table(YES_NO, [0.5, 0.5])})
    assert net.do({"x": row}).given()["x"]["yes"] == 0.1
    assert net.with_row("x", {}, row).given()["x"]["yes"] == 0.1


@pytest.mark.parametrize(
    "rows",
    [
        CROSSTAB,
        CROSSTAB.T,
        CROSSTAB.swaplevel(),
        CROSSTAB.stack(),
        CROSSTAB.unstack("a"),
        CROSSTAB.rename_axis([None, None]).rename_axis(columns=None),
        CROSSTAB.reset_index()[["yes", "b", "no", "a"]],
        CROSSTAB.stack().reset_index(),
        pl.from_pandas(CROSSTAB.reset_index()),
        pl.from_pandas(CROSSTAB.reset_index()).to_arrow(),
        PLAIN,
        pl.from_pandas(PLAIN),
        pd.DataFrame(ROWS.reshape(4, 2)),
        [row for _, row in PLAIN.iterrows()],
        [CROSSTAB.loc["yes"], CROSSTAB.loc["no"]],
        dict(CROSSTAB.iterrows()),
    ],
)
def test_a_table(rows):
    net = po.Network(ROOTS | {"c": po.Table(YES_NO, rows, ["a", "b"])})
    np.testing.assert_allclose(net.nodes["c"].rows, ROWS)


def test_strengths_joints_factors_causes_and_results():
    strength = CASES.groupby(["b", "a"]).size()
    net = po.Network(ROOTS | {"c": po.Table(YES_NO, ROWS, ["a", "b"], strength)})
    assert net.nodes["c"].strength[0, 1] == ((CASES.a == "yes") & (CASES.b == "no")).sum()
    both, variables = pd.crosstab(CASES.b, CASES.a, normalize=True), dict.fromkeys("ab", YES_NO)
    for model in po.Joint(variables, both), po.FactorGraph(variables, {("a", "b"): both}):
        assert model.given()["a"]["yes"] == pytest.approx((CASES.a == "yes").mean())
    effects = pd.DataFrame({"yes": [0.9, 0.1], "no": [0.1, 0.9]}, index=["no", "yes"])
    for node in (
        po.NoisyOr({"a": BACKWARDS}, states=YES_NO),
        po.NoisyMax(["no", "yes"], {"a": effects}),
        po.NoisyMax(["no", "yes"], {"a": {"yes": BACKWARDS[::-1]}}),
        po.Function(YES_NO, lambda a: BACKWARDS, ["a"]),
    ):
        beliefs = po.Network(ROOTS | {"c": node}).given({"a": "yes"})
        assert beliefs["c"]["yes"] == pytest.approx(0.1)


def test_the_groups_of_a_measurement():
    means = CASES.assign(m=np.arange(200.0)).groupby(["b", "a"]).m.mean()
    for labelled in means, means.unstack():
        node = po.Measurement(po.NormalModel.from_mean(labelled, 5, sd=1), ["a", "b"])
        found = po.Network(ROOTS | {"m": node}).given({"a": "yes", "b": "no"})["m"]
        assert found.mean() == pytest.approx(means["no", "yes"])


def test_integer_labels_are_labels():
    assert po.Network({"x": po.Table([1, 0], pd.Series([0.9, 0.1]))}).given()["x"][1] == 0.1
    assert po.Network({"x": po.Table([1, 2], pd.Series([0.9, 0.1]))}).given()["x"][1] == 0.9


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (CROSSTAB.rename(columns={"no": "nope"}), "no state 'nope'"),
        (CROSSTAB.rename_axis(["a", "z"]), "labelled by 'a', 'z' and 'c'"),
        (CROSSTAB.loc["yes"], "its variables are 'a', 'b' and 'c'"),
        (pd.concat([CROSSTAB, CROSSTAB]), "once"),
        (PLAIN[:3], "3 unlabelled entries for 'a' and 'b'"),
    ],
)
def test_a_mismatch_is_named(rows, message):
    with pytest.raises(po.ModelError, match=message):
        po.Network(ROOTS | {"c": po.Table(YES_NO, rows, ["a", "b"])})


def test_a_cell_of_the_training_frame_is_a_finding():
    frame = pd.DataFrame(
        {0: pd.cut([5, 30, 70, 80], [0, 18, 65, 99]), 1: np.float32([0.1, 0.1, 2, 2])}
    )
    net = po.learn(frame, {1: [0]})
    assert net.given({"0": frame[0][2]})["1"][frame[1][2]] == pytest.approx(0.75)
    assert net.given(frame.iloc[0][[0]])["1"][frame[1][0]] == pytest.approx(2 / 3)


def test_a_renamed_column_is_reported():
    net = po.learn(CASES, {"c": ["a", "b"]})
    renamed = CASES.rename(columns={"a": "age"})
    for call in lambda: net.predict(renamed, "c"), lambda: net.update(renamed):
        with pytest.warns(po.DataWarning, match="no column for 'a'.*'age' went unused"):
            call()


def test_beliefs_about_different_numbers_differ():
    nodes = {f"m{x}": po.Measurement(po.NormalModel.from_mean(x, 5, sd=1)) for x in (0, 100)}
    net = po.Network(nodes | {"c": binary(0.5)})
    assert net.given()["m0"]
    assert net.given()["m0"] != net.given()["m100"]
    assert net.given()["m0"] == net.given({"c": 1})["m0"]
    assert net.given({"m0": 1}).marginals() != net.given({"m0": 2}).marginals()
