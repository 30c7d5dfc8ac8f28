import numpy as np
import pytest

import posteriori as po
from posteriori.examples import cold
from tests.diagnosis.cases import cases, some
from tests.naive import binary


def rescaled(row, position, value):
    changed = np.array(row) * (1 - value) / (1 - row[position])
    changed[position] = value
    return changed


def with_entry(net, entry, value):
    """The network with that entry changed, and the rest of its row scaled."""
    node = net.nodes[entry.variable]
    state = node.states.index(entry.state)
    if entry.kind == "table":
        rows = node.rows.copy()
        at = tuple(net.variables[parent].index(entry.given[parent]) for parent in node.parents)
        rows[at] = rescaled(rows[at], state, value)
        return po.Network({**net.nodes, entry.variable: po.Table(node.states, rows, node.parents)})
    causes, leak = dict(node.causes), node.leak
    if entry.kind == "leak":
        leak = rescaled(leak, state, value)
    for parent, label in entry.given.items():
        causes[parent][label] = rescaled(causes[parent][label], state, value)
    changed = po.NoisyMax(node.states, causes, leak, descending=node.descending)
    return po.Network({**net.nodes, entry.variable: changed})


def questions(count):
    for net, findings, _, rng in cases(count):
        [name] = some(net, rng, 1)
        label = str(rng.choice(net.variables[name]))

        def answer(entry, value, net=net, findings=findings, name=name, label=label):
            return with_entry(net, entry, value).given(findings)[name][label]

        yield net, net.given(findings).sensitivity(name, label), answer, rng


def test_derivatives_against_finite_differences():
    kinds = set()
    for net, found, answer, rng in questions(50):
        arrays = [
            array
            for node in net.nodes.values()
            for array in (
                [node.rows] if isinstance(node, po.Table) else [node.leak_row, *node.effects]
            )
        ]
        assert len(found) == sum(((array > 0) & (array < 1)).sum() for array in arrays)
        assert (np.diff([abs(entry.derivative) for entry in found]) < 1e-6).all()
        for entry in (*found[:3], *[found[i] for i in rng.permutation(len(found))[:5]]):
            step = 1e-4 * min(entry.value, 1 - entry.value)
            slope = (answer(entry, entry.value + step) - answer(entry, entry.value - step)) / (
                2 * step
            )
            assert entry.derivative == pytest.approx(slope, rel=1e-6, abs=1e-8)
            assert entry.answer_at(0.9) == pytest.approx(answer(entry, 0.9), abs=1e-10)
            kinds |= {entry.kind} if abs(slope) > 0.01 else set()
    assert kinds == {"table", "cause", "leak"}


def test_a_prepared_network_gives_the_same():
    for net, findings, _, _ in cases(8):
        before = net.given(findings).sensitivity("v1", "s0").rows.derivatives
        after = net.prepare().given(findings).sensitivity("v1", "s0").rows.derivatives
        np.testing.assert_allclose(after, before, atol=1e-12)


def test_the_smallest_change_works_and_none_is_smaller():
    outcomes = set()
    for _, found, answer, rng in questions(40):
        wanted = rng.uniform(0.05, 0.95)
        change = found.smallest_change(wanted)
        outcomes.add(change is None)
        if change:
            assert answer(change.entry, change.value) == pytest.approx(wanted)
        # The answer is monotonic in each entry, so it is enough to look at both ends.
        reach = 0.9999 * abs(change.change) if change else 1
        for entry in found:
            for value in np.clip([entry.value - reach, entry.value + reach], 1e-6, 1 - 1e-6):
                assert (entry.answer_at(value) < wanted) == (found.probability < wanted)
    assert outcomes == {True, False}


def test_the_cold_by_hand():
    found = cold().given({"sore throat": "yes"}).sensitivity("cold", "yes")
    assert found.probability == pytest.approx(0.25)
    assert (found[0].name, found[0].derivative) == ("P(cold=yes)", pytest.approx(0.12 / 0.24**2))
    change = found.smallest_change(0.5)
    assert (change.entry.given, abs(change.change)) == (
        {"cold": "no"},
        pytest.approx(0.2 - 0.06 / 0.9),
    )


def test_an_answer_near_one_keeps_the_digits_of_its_derivatives():
    net = po.Network({"A": binary(0.5), "B": binary([1e-30, 0.5], ["A"])})
    found = {e.name: e.derivative for e in net.given({"B": 1}).sensitivity("A", 1)}
    assert found["P(A=1)"] == pytest.approx(8e-30, rel=1e-9, abs=0)
    assert found["P(B=1 | A=0)"] == pytest.approx(-2)


def test_a_change_that_makes_the_findings_impossible_is_no_answer():
    found = (
        po.Network({"A": binary(0.3), "B": binary(0.4)}).given({"A": 1, "B": 1}).sensitivity("A", 1)
    )
    assert found.smallest_change(0.5) is None
    with pytest.raises(po.ImpossibleFindings):
        next(entry for entry in found if entry.name == "P(B=1)").answer_at(0)


def test_bad_questions():
    with pytest.raises(po.DataError, match="no state 'maybe'"):
        cold().given().sensitivity("cold", "maybe")
    with pytest.raises(po.DataError, match="from 0 to 1, not 50"):
        cold().given().sensitivity("cold", "yes").smallest_change(50)
    with pytest.raises(po.ModelError, match="needs a Network"):
        po.Joint({"X": [0, 1]}, [0.5, 0.5]).given().sensitivity("X", 0)


@pytest.mark.parametrize("findings", [8, 400])
def test_strong_evidence_loses_no_digits(findings):
    signs = {f"e{i}": binary([0.01, 0.9], ["H"]) for i in range(findings)}
    net = po.Network({"H": binary(0.3), **signs, "Y": binary([0.2, 0.7], ["H"])})
    beliefs = net.given(dict.fromkeys(signs, 1))
    for name, without_h in ("H", 0), ("Y", 0.2):
        found = beliefs.sensitivity(name, 1)
        prior = next(entry for entry in found if entry.name == "P(H=1)")
        assert prior.answer_at(0) == pytest.approx(without_h)
    if findings == 8:
        change = beliefs.sensitivity("H", 1).smallest_change(0.999)
        assert change.entry.name == "P(H=1)"
        assert change.value == pytest.approx(999 / 90**8, rel=1e-9, abs=0)
