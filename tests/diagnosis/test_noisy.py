import math
import tracemalloc

import numpy as np
import pytest

import posteriori as po
from tests.diagnosis.cases import cases
from tests.naive import binary, margin


def test_against_full_tables(either_way):
    for net, findings, joint, _ in cases(60):
        beliefs = net.given(findings)
        assert beliefs.log_evidence == pytest.approx(math.log(joint.sum()))
        assert list(beliefs.marginals()) == list(net.variables)
        for name, belief in beliefs.marginals().items():
            np.testing.assert_allclose(belief.array, margin(net, joint, name))


def alarm(priors, chances, leak=0.01):
    causes = {f"x{i}": binary(prior) for i, prior in enumerate(priors)}
    return po.Network(causes | {"y": po.NoisyOr(dict(zip(causes, chances, strict=True)), leak)})


@pytest.mark.parametrize("parents", [40, 1000])
def test_many_parents_against_closed_forms(parents):
    rng = np.random.default_rng(parents)
    priors, chances = rng.uniform(0.1, 2, parents) / parents, rng.uniform(0.1, 0.9, parents)
    net, quiet = alarm(priors, chances), 0.99 * np.prod(1 - priors * chances)
    beliefs = net.given({"y": True})
    assert math.exp(beliefs.log_evidence) == pytest.approx(1 - quiet)
    quiet_if_present = quiet * (1 - chances) / (1 - priors * chances)
    posteriors = [beliefs.marginals()[f"x{i}"][1] for i in range(parents)]
    np.testing.assert_allclose(posteriors, priors * (1 - quiet_if_present) / (1 - quiet))

    # The causes are so rare that the best explanations have one at most.
    ratios = [0.01, *priors / (1 - priors) * (1 - 0.99 * (1 - chances))]
    expected = np.sort(ratios)[::-1][:3] * np.prod(1 - priors) / (1 - quiet)
    np.testing.assert_allclose([e.probability for e in beliefs.most_probable(3)], expected)

    derivatives = {e.name: e.derivative for e in net.given().sensitivity("y", True)}
    assert derivatives["P(y=True | the leak alone)"] == pytest.approx(quiet / 0.99)
    slope = quiet * priors[7] / (1 - priors[7] * chances[7])
    assert derivatives["P(y=True | x7=1 alone)"] == pytest.approx(slope)
    assert net.do({"x7": 1}).given()["y"][False] == pytest.approx(quiet_if_present[7])
    assert net.do({"y": True}).given()["x7"][1] == pytest.approx(priors[7])
    assert beliefs.explain("x7").posterior[1] == pytest.approx(posteriors[7])


def test_the_best_explanation_sums_over_which_cause_acted():
    """Both present has 0.36 * 0.75 = 0.27, though no one way for them to act beats 0.24 * 0.5."""
    [best] = alarm([0.6, 0.6], [0.5, 0.5], leak=0).given({"y": True}).most_probable()
    assert (best.states, best.probability) == ({"x0": 1, "x1": 1}, pytest.approx(0.27 / 0.51))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (po.NoisyOr({"cause": 0.5}), "say which"),
        (po.NoisyOr({"cause": {"high": 1.5}}), "from 0 to 1"),
        (po.NoisyOr({"cause": {"hihg": 0.5}}), "mean 'high'"),
        (po.NoisyOr({}, leak=-1), "leak of 'y'"),
        (po.NoisyMax([0, 1, 2], {"cause": {"high": [0.5, 0.5]}}), "3 numbers"),
    ],
)
def test_bad_nodes(node, message):
    with pytest.raises(po.ModelError, match=message):
        po.Network({"cause": po.Table(["low", "high"], [0.5, 0.5]), "y": node})


def test_many_equal_causes_do_not_prolong_the_search():
    best = alarm([0.01] * 200, [0.5] * 200).given({"y": True}, work_limit=1e7).most_probable(3)
    assert best.tied
    assert [sum(e.states.values()) for e in best] == [0, 1, 1]


@pytest.mark.parametrize("states", [["no", "yes"], ["yes", "no"]])
def test_a_noisy_or_with_its_own_states(states, tmp_path):
    node = po.NoisyOr({"cause": 0.8}, 0.1, states=states)
    po.write(po.Network({"cause": po.Table([0, 1], [0.5, 0.5]), "y": node}), tmp_path / "m.json")
    belief = po.read(tmp_path / "m.json").given({"cause": 1})["y"]
    assert (list(belief), belief["yes"]) == (states, pytest.approx(1 - 0.2 * 0.9))


def test_many_states_take_little_memory():
    even, causes = np.full(400, 1 / 400), dict.fromkeys("ab", po.Table([0, 1], [0.5, 0.5]))
    tracemalloc.start()
    net = po.Network(causes | {"y": po.NoisyMax(range(400), {n: {1: even} for n in "ab"})})
    highest = net.given({"a": 1}, memory_limit=50e6)["y"][399]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert highest == pytest.approx(1 - 399 / 400 * (1 - 0.5 / 400))
    assert peak < 50e6
