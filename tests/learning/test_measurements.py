import json
import math
import pickle

import numpy as np
import pytest

import posteriori as po
from posteriori.inference.mixture import drawn_marginals
from tests.naive import binary

MODEL = po.NormalModel.from_mean([0, 5], 6, sd=[1, 2])
NET = po.Network({"k": binary(0.7), "x": po.Measurement(MODEL, ["k"])})
WEIGHTS = np.array([0.3, 0.7])


def test_a_number_revises_the_parents_through_the_predictive():
    joint, beliefs = WEIGHTS * MODEL.predictive().pdf(1.5), NET.given({"x": 1.5})
    assert beliefs["k"].array == pytest.approx(joint / joint.sum())
    assert beliefs.log_evidence == pytest.approx(math.log(joint.sum()))


def test_an_unobserved_leaf_is_the_mixture_of_predictives():
    belief, each = pickle.loads(pickle.dumps(NET.given().marginals()))["x"], MODEL.predictive()
    assert belief.sf(2) == pytest.approx(WEIGHTS @ each.sf(2))
    assert belief.pdf(2) == pytest.approx(WEIGHTS @ each.pdf(2))
    assert belief.cdf(belief.interval(0.9)) == pytest.approx([0.05, 0.95])
    assert (belief.mean(), belief.var()) == pytest.approx((3.5, WEIGHTS @ each.var() + 0.21 * 25))
    assert np.mean(NET.sample(20_000, 0)["x"] > 2) == pytest.approx(belief.sf(2), abs=0.015)
    assert json.loads(json.dumps(NET.given().marginals().to_dict()))["x"] == belief.summary()


def test_an_observed_leaf_is_its_value():
    beliefs = NET.given({"x": 1.5})
    assert beliefs["x"].interval() == (1.5, 1.5)
    assert beliefs.marginals().to_dict()["x"] == {"value": 1.5}
    assert beliefs.sample(3)["x"].tolist() == [1.5] * 3
    assert NET.given().sample(3, 0)["x"].tolist() == NET.given().sample(3, 0)["x"].tolist()


def test_a_far_value_does_not_underflow_and_one_outside_the_support_is_impossible():
    sharp = po.Measurement(po.NormalModel(po.Normal([0, 1], 1e-9), 1), ["k"])
    count = po.Measurement(po.PoissonModel.from_mean(3, 2))
    net = po.Network({"k": binary(0.5), "x": sharp, "n": count})
    assert math.log(net.given({"x": 500})["k"][0]) == pytest.approx(-499.5)
    assert np.log(net.predict({"x": [500] * 20}, "k")["k=0"]) == pytest.approx(-499.5)
    with pytest.raises(po.ImpossibleFindings, match="n=-1"):
        net.given({"n": -1})["k"]


def test_groups_follow_the_labels_into_another_network():
    turned = po.Network({"k": po.Table([1, 0], [0.7, 0.3]), "x": NET.nodes["x"]})
    assert turned.given({"x": 1})["k"][1] == pytest.approx(NET.given({"x": 1})["k"][1])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: po.Measurement(po.NormalModel()), "proper prior"),
        (lambda: po.Measurement(po.Normal(0, 1)), "conjugate model of one number"),
        (lambda: po.Network({**NET.nodes, "y": binary([0.1, 0.2], ["x"])}), "no children"),
        (lambda: po.Network({"x": po.Measurement(MODEL)}), "groups of shape"),
        (lambda: NET.given({"x": "high"}), "takes a finite number"),
        (lambda: NET.given({"x": math.nan}), "takes a finite number"),
        (lambda: NET.given({"x": po.OneOf(1, 2)}), "takes a finite number"),
        (lambda: NET.given().joint("k", "x"), "needs a variable with states"),
        (lambda: NET.given().probability({"x": 1}), "needs a variable with states"),
        (lambda: NET.given().interval("x", 1), "needs a variable with states"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(po.Error, match=message):
        attempt()


def simulated(rows):
    rng = np.random.default_rng(0)
    k = rng.integers(2, size=rows)
    return {"k": k, "x": rng.poisson(3 + 200 * k) + 1.0}


def test_learning_is_the_conjugate_update():
    rows, prior = simulated(30), po.PoissonModel.from_mean(10, 1)
    node = po.learn(rows, {"x": ["k"]}, measurements={"x": prior}).nodes["x"]
    expected = prior.update(rows["x"], groups=rows["k"]).predictive().mean()
    assert node.model.predictive().mean() == pytest.approx(expected)


@pytest.mark.parametrize("family", ["normal", "lognormal", "poisson", "exponential"])
def test_the_default_prior_is_weak_and_the_same_in_pieces(family):
    rows, options = simulated(200), {"states": {"k": [0, 1, 2]}, "measurements": {"x": family}}
    first, rest = ({name: own[part] for name, own in rows.items()} for part in np.s_[:1, 1:])
    whole = po.learn(rows, {"x": ["k"]}, **options).nodes["x"].model
    pieces = po.learn(first, {"x": ["k"]}, **options).update(rest).nodes["x"].model
    assert pieces.predictive().median() == pytest.approx(whole.predictive().median())
    assert whole[:2].predictive().ppf(0.8) == pytest.approx(whole[:2].plug_in().ppf(0.8), rel=0.1)


@pytest.mark.parametrize("model", [MODEL, po.UniformModel.from_mean([0.3, 4], 3)])
def test_draws_average_to_the_answer(model):
    beliefs = po.Network({"k": binary(0.7), "x": po.Measurement(model, ["k"])}).given({"x": 2})
    drawn = drawn_marginals(beliefs, ["k"], 20_000, 0)["k"][:, 1]
    assert drawn.mean() == pytest.approx(beliefs["k"][1], abs=4 * drawn.std() / 140)


def test_values_whose_parent_is_missing_still_count():
    rng = np.random.default_rng(0)
    k = rng.random(600) < 0.3
    rows = {"k": np.where(np.arange(600) < 60, k, np.nan), "x": rng.normal(3 * k)}
    model = po.learn(rows, {"x": ["k"]}, measurements=["x"]).nodes["x"].model
    assert model.predictive().mean() == pytest.approx([0, 3], abs=0.25)
    assert 120 < model.count.sum() < 500  # more than the labelled rows, and fewer than all
