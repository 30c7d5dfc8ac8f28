import json
import pickle
from fractions import Fraction

import numpy as np
import pytest

import posteriori as po
from posteriori.cli.app import main
from posteriori.examples import adder, circuit, cold, five_nodes
from posteriori.printing.notation import in_text
from tests.diagnosis.cases import cases, some
from tests.naive import binary, margin


def results(solution):
    """The numbers that the working itself arrives at."""
    name = in_text(solution.title).split(" | ")[0].removesuffix(")")
    lines = (in_text(line) for line in solution.steps[-1].lines if isinstance(line, tuple))
    answers = [line for line in lines if line.startswith(name + "=")]
    return [float(Fraction(line.rpartition(" = ")[2])) for line in answers]


def test_the_working_agrees_with_enumeration():
    seen = set()
    for net, findings, joint, rng in cases(120):
        [name] = some(net, rng, 1)
        expected = margin(net, joint, name)
        for method in "chain", "joint":
            solution = net.given(findings).explain(name, method=method)
            found = [p for p in results(solution) if p]
            np.testing.assert_allclose(found, expected[expected > 0], rtol=1e-5)
            seen.add((method, solution.summarised))
    assert len(seen) == 4


def test_the_cold_by_bayes_rule_and_by_the_joint_table():
    beliefs = cold().given({"sore throat": "yes"})
    bayes, joint = beliefs.explain("cold"), beliefs.explain("cold", method="joint")
    assert bayes.method == "bayes"
    assert "P(cold=yes) P(sore throat=yes | cold=yes) = 0.1 × 0.6 = 0.06" in bayes.text()
    assert "0.06 + 0.18 = 0.24" in bayes.text()
    assert "P(cold) P(sore throat=yes | cold) / P(sore throat=yes)" in bayes.text()
    assert "P(sore throat=yes) = 0.06 + 0.18" in bayes.text()
    assert "no    yes          0.9 × 0.2 = 0.18" in joint.text()
    table = [float(row[-1][-1]) * 50 for row in joint.steps[1].table[1:]]
    assert table == pytest.approx([3, 2, 9, 36])
    for solution in bayes, joint:
        assert "P(cold=yes | sore throat=yes) = 0.06 / 0.24 = 1/4 = 0.25" in solution.text()


def test_five_nodes_from_four_terms():
    beliefs = five_nodes().given({"B": 1, "C": 0, "E": 1})
    chain, joint = (beliefs.explain("A", method=method).text() for method in ("chain", "joint"))
    assert "= P(A | B=1, E=1) P(C=0 | A) / Z\n" in chain
    assert "Z = 0.0475 + 0.285 = 0.3325" in chain
    assert "0.01 ×" not in chain  # P(B=1) has cancelled
    assert joint.count("P(B=1, E=1, A=") == 4
    assert "P(A=1, B=1, C=0, E=1) = 1.14e-05 + 4.56e-05 = 5.7e-05" in joint
    for text in chain, joint:
        assert "P(B, E, A, D, C) = P(B) P(E) P(A | B, E) P(D | E) P(C | A)" in text
        assert text.endswith("= 6/7 = 0.857143")


@pytest.mark.parametrize("method", ["chain", "joint"])
def test_two_dice_in_fractions_without_the_zeros(method):
    die, both = po.Table(range(1, 7), [1 / 6] * 6), ["first", "second"]
    sixes = po.Function([0, 1, 2], lambda *faces: faces.count(6), both)
    dice = po.Network(dict.fromkeys(both, die) | {"sixes": sixes})
    text = dice.given().explain("sixes", method=method).text()
    assert text.count("1/6 × 1/6 × 1 = 1/36") == 36
    assert text.endswith("P(sixes=1) = 10 × 1/36 = 10/36\n     P(sixes=2) = 1/36")
    text = dice.given({"sixes": po.Not(0)}).explain("sixes", method=method).text()
    assert "P(sixes=2 | sixes ∈ {1, 2}) = (1/36) / (11/36) = 1/11" in text


def test_the_urn_is_read_from_its_table_one_way_and_reversed_the_other():
    colours = ["red", "white"]
    second = po.Table(colours, [[2 / 5, 3 / 5], [3 / 5, 2 / 5]], ["first"])
    urn = po.Network({"first": po.Table(colours, [1 / 2, 1 / 2]), "second": second})
    drawn = urn.given({"first": "red"})
    assert len(drawn.explain("second").steps) == len(drawn.explain("first").steps) == 1
    assert results(drawn.explain("second")) == [0.4, 0.6]
    assert "0.2 / 0.5 = 2/5" in urn.given({"second": "red"}).explain("first").text()
    text = urn.given({"second": "red"}).explain("first", fractions=True).text()
    assert "1/2 × 2/5 = 2/10" in text
    assert "(2/10) / (5/10) = 2/5" in text


def test_the_circuit_is_written_out():
    solution = circuit().given({"a": 1, "b": 1, "e": 1}).explain("g2")
    assert not solution.summarised
    assert "= 100/199" in solution.text()
    assert "× 0 " not in solution.text()


def test_a_joint_table_of_counts_is_in_fractions():
    states = {"cold": ["yes", "no"], "sore": ["yes", "no"]}
    joint = pickle.loads(pickle.dumps(po.Joint(states, [[3, 2], [9, 36]])))
    text = joint.given({"sore": "yes"}).explain("cold").text()
    assert "no    no    36/50" in text
    assert "P(sore=yes) = 3/50 + 9/50 = 12/50" in text
    for mistyped in [[0.1, 0.2], [0.3, 4]], [[1, 0], [0, 1]], [[0, 0], [0, 0]], [[3, -1], [2, 2]]:
        with pytest.raises(po.ModelError, match="The joint table"):
            po.Joint(states, mistyped)


def test_an_uncertain_report_is_named_in_words():
    text = cold().given({"sore throat": po.Likelihood({"yes": 0.9, "no": 0.2})}).explain("cold")
    assert text.text().startswith("P(cold | report on sore throat)")
    assert "Likelihood(" not in text.text()


def test_a_number_is_a_density_but_cannot_be_summed_out():
    net = po.Network({"ill": binary(0.1), "heat": po.Gaussian([37, 39], 0.5, parents=["ill"])})
    assert "0.1 × 0.483941" in net.given({"heat": 38.5}).explain("ill").text()  # 2φ(1)
    with pytest.raises(po.ModelError, match="depends on the number 'heat'"):
        net.with_node("reading", po.Gaussian(0, 1, {"heat": 1})).given().explain("ill")


def test_the_command(tmp_path, capsys):
    po.write(cold(), path := tmp_path / "cold.json")
    question = ["explain", str(path), "--target", "cold", "--fractions", "--language", "ja"]
    assert main(question) == 0
    assert "P(cold=yes) = 1/10" in capsys.readouterr().out


def test_a_decision_must_be_taken_first():
    net = po.Network({"act": po.Decision([0, 1]), "B": binary([0.1, 0.7], ["act"])})
    with pytest.raises(po.ModelError, match="'act' is open"):
        net.given().explain("B")
    assert results(net.given({"act": 1}).explain("B")) == [0.3, 0.7]


def test_models_without_arcs_start_from_the_joint_table():
    states, cells = {"X": [0, 1], "Y": [0, 1]}, np.array([[0.1, 0.2], [0.3, 0.4]])
    for model in po.Joint(states, cells), po.FactorGraph(states, {("X", "Y"): 7 * cells}):
        assert "P(X=0 | Y=1) = 0.2 / 0.6 = 1/3" in model.given({"Y": 1}).explain("X").text()
        with pytest.raises(po.DataError, match="can be 'joint'"):
            model.given().explain("X", method="chain")


def test_a_large_problem_is_summarised_and_says_so():
    solution = adder(32).given({"s20": 1}).explain("c7")
    assert solution.summarised
    assert "summarised" in solution.text()
    assert len(solution.text()) < 2500
    nodes = {"H": binary(0.3)} | {f"c{i}": binary([0.001, 0.001], ["H"]) for i in range(200)}
    faint = po.Network(nodes).given({f"c{i}": 1 for i in range(200)}).explain("H")
    assert "3.00000e-601" in faint.text()
    assert results(faint) == [0.7, 0.3]


def test_japanese_and_the_notations():
    solution = five_nodes().given({"C": 1}).explain("B", language="ja")
    assert "P(証拠)、すなわち正規化定数" in solution.text()
    assert (
        "ベイズの規則" in cold().given({"sore throat": "no"}).explain("cold", language="ja").text()
    )
    assert "**1. 連鎖公式で同時確率を書く**" in solution.markdown()
    assert r"\mbox{C}=\mbox{1}) = \sum _{\mbox{\scriptsize\mbox{E, A}}}" in solution.latex()
    assert pickle.loads(pickle.dumps(solution)).text() == solution.text()
    assert json.loads(json.dumps(solution.to_dict()))["latex"] == solution.latex()
    with pytest.raises(po.DataError, match="'en' or 'ja'"):
        cold().given().explain("cold", language="fr")


@pytest.mark.parametrize("method", ["chain", "joint"])
def test_names_stay_text(method):
    name = "\\input{x}$<b>_|\x1b"
    net = po.Network({name: binary(0.2), "B": binary([0.1, 0.7], [name]), "C": binary(0.5)})
    solution = net.given({"B": 1, "C": 1}).explain(name, method=method)
    assert "\x1b" not in solution.text() + solution.markdown() + solution.latex()
    assert "\\input" not in solution.latex()
    assert r"\textbackslash{}input\{x\}\$" in solution.latex()
    assert "<b>" not in solution.markdown()


def test_every_question_with_a_measurement():
    heat = po.NormalModel(mean=po.Normal([37.0, 39.0], 0.6), variance=0.64)
    nodes = {"ill": binary(0.1), "cough": binary([0.2, 0.7], ["ill"])}
    net = po.Network(nodes | {"heat": po.Measurement(heat, ["ill"])})
    beliefs = net.given({"heat": 38.5})
    ill = beliefs["ill"][1]
    for method in "bayes", "chain":
        assert results(beliefs.explain("ill", method=method))[1] == pytest.approx(ill, rel=1e-5)
    for given in beliefs, net.given():
        [best] = given.most_probable()
        assert best.states == {"ill": 0, "cough": 0}
        assert best.probability == pytest.approx(0.8 * given["ill"][0])
    assert [test.name for test in beliefs.next_tests("ill")] == ["cough"]
    assert [test.name for test in net.given().next_tests("ill")] == ["heat", "cough"]
    assert beliefs.impact("ill")[0].distance == pytest.approx(ill - 0.1)
    assert not beliefs.given({"cough": 1}).conflict().in_conflict
    assert beliefs.sensitivity("ill", 1)[0].derivative ** 2 == pytest.approx(
        (ill * (1 - ill) / 0.09) ** 2
    )
    for question in beliefs.impact, beliefs.explain, beliefs.next_tests, lambda n: net.do({n: 1}):
        with pytest.raises(po.DataError, match="measurement"):
            question("heat")
