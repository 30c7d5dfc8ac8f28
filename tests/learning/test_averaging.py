import itertools
import json
import math
import pickle
from collections import Counter

import numpy as np
import pytest

import posteriori as po
from posteriori.engine import jit
from posteriori.learning import orders
from posteriori.learning.directions import reversible_arcs
from posteriori.learning.search import Rules
from tests.naive import binary

TRUTH = po.Network(
    {
        "a": binary(0.4),
        "b": binary([0.3, 0.6], ["a"]),
        "c": binary([0.1, 0.5, 0.5, 0.9], ["a", "b"]),
        "d": binary([0.2, 0.8], ["c"]),
        "e": binary([0.4, 0.6], ["d"]),
    }
)
ROWS, NAMES = TRUTH.sample(120, 0), list(TRUTH.variables)


@pytest.fixture(scope="module")
def net():
    return po.learn(ROWS)


def every_structure(count):
    """Each as its tuple of parents, with the number of orders that it fits."""
    found = Counter()
    for order in itertools.permutations(range(count)):
        before = [sorted(order[: order.index(child)]) for child in range(count)]
        sets = [[s for k in range(count) for s in itertools.combinations(b, k)] for b in before]
        found.update(itertools.product(*sets))
    return found


def probability(arc, weighted):
    return sum(w for arcs, w in weighted if arc in arcs) / sum(w for _, w in weighted)


def counts_of(family, rows=ROWS):
    counts = np.zeros([2] * len(family))
    np.add.at(counts, tuple([np.asarray(rows[name], int) for name in family]), 1)
    return counts


@pytest.fixture(scope="module")
def enumerated():
    """Each structure: its arcs, its orders, and its weight in each under the documented prior."""
    structures, weights = every_structure(5), {}
    assert len(structures) == 29_281
    for child, parents in {family for own in structures for family in enumerate(own)}:
        counts = counts_of([NAMES[v] for v in (*parents, child)])
        evidence = po.Dirichlet(counts * 0 + 4 / counts.size).log_evidence(counts).sum()
        weights[child, parents] = math.exp(evidence + 70) / 5 ** len(parents)
    return [
        (
            {(NAMES[p], NAMES[c]) for c in range(5) for p in own[c]},
            times,
            math.prod(map(weights.get, enumerate(own))),
        )
        for own, times in structures.items()
    ]


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(("required", "forbidden"), [(set(), set()), ({("e", "b")}, {("a", "c")})])
def test_arc_probabilities_are_those_of_enumeration(
    enumerated, required, forbidden, sampled, monkeypatch
):
    if sampled:  # with every family a candidate, only the sampling error is left
        for name, value in {"MOST_SUMMED": 0, "_SWEEPS": 2400, "_HEATS": [30] * 200}.items():
            monkeypatch.setattr(orders, name, value)
    allowed = [(a, times * w) for a, times, w in enumerated if required <= a and not forbidden & a]
    found = po.learn(ROWS, required=required, forbidden=forbidden).arc_probabilities
    for arc in itertools.permutations(NAMES, 2):
        exact = probability(arc, allowed)
        assert found.get(arc, 0) == pytest.approx(exact, abs=0.05 if sampled else 1e-9)


def test_the_kept_structures_are_draws_from_the_tempered_posterior(enumerated, monkeypatch):
    monkeypatch.setattr(orders, "KEPT", 1000)
    net, shares = po.learn(ROWS), Counter()
    for model, share in net._model.members:
        shares.update(dict.fromkeys(po.Network(model.network.nodes).arcs, share))
    tempered = [(arcs, times * weight**0.5) for arcs, times, weight in enumerated]
    for arc in itertools.permutations(NAMES, 2):
        assert shares[arc] == pytest.approx(probability(arc, tempered), abs=0.05)


def test_reversible_arcs_are_those_that_an_equivalent_structure_turns():
    free, classes = np.zeros((4, 4), bool), {}
    for parents in every_structure(4):
        edges = frozenset(frozenset((p, c)) for c in range(4) for p in parents[c])
        pairs = [(*pair, c) for c in range(4) for pair in itertools.combinations(parents[c], 2)]
        colliders = frozenset(own for own in pairs if frozenset(own[:2]) not in edges)
        classes.setdefault((edges, colliders), []).append(parents)
    assert len(classes) == 185
    for equivalent in classes.values():
        for own in equivalent:
            turned = {
                (p, c) for c in range(4) for p in own[c] for other in equivalent if c in other[p]
            }
            assert {*reversible_arcs(own, Rules(free, free, np.full(4, 3), None))} == turned


def test_printing_marks_them_unless_tiers_tell():
    rows = {name: ROWS[name] for name in "cd"}
    assert "d*\nd         0, 1\n* The data cannot tell the direction" in repr(po.learn(rows))
    assert "*" not in repr(po.learn(rows, tiers=["c", "d"]))


def test_the_average_is_that_of_networks_learnt_one_by_one(net):
    findings, joint = {"a": 1, "e": 0}, np.zeros(2)
    for model, share in net._model.members:
        own = po.learn(ROWS, {name: node.parents for name, node in model.network.nodes.items()})
        joint += share * own.given().joint("a", "e", "b").array[1, 0]
    beliefs = net.averaged().given(findings)
    assert len(net._model.members) > 5
    assert beliefs["b"].array == pytest.approx(joint / joint.sum())
    assert beliefs.log_evidence == pytest.approx(math.log(joint.sum()))
    assert net.given(findings).next_cases("b", 1, 1, draws=5000).mean() == pytest.approx(
        beliefs["b"][1], abs=0.005
    )
    found = net.averaged().predict({"a": [1, None], "e": [0, 0]}, "b", 0.8)
    assert (found["b=1"][0], found["log_evidence"][0]) == pytest.approx(
        (beliefs["b"][1], beliefs.log_evidence)
    )
    assert found["b=1"][1] == pytest.approx(net.averaged().given({"e": 0})["b"][1])
    ends = beliefs.interval("b", 1, 0.8, draws=5000)
    assert (found["b=1 low"][0], found["b=1 high"][0]) == pytest.approx(ends, abs=0.015)


def test_intervals_allow_for_an_arc_that_was_left_out():
    rows = {"x": [0] * 40 + [1] * 40, "y": [0] * 24 + [1] * 16 + [0] * 15 + [1] * 25}
    net = po.learn(rows)
    assert not net.arcs
    alone = po.Network(net.nodes).given({"x": 1}).interval("y", 1)[1]
    assert net.given({"x": 1}).interval("y", 1)[1] > alone + 0.05
    assert net.predict({"x": [1]}, "y", 0.95)["y=1 high"][0] > alone + 0.05


def test_update_adds_to_each_family_and_gaps_count_less(net):
    more = TRUTH.sample(50, 1)
    after = net.update(more, weights=np.full(50, 2))._structures
    assert len({*after.families}) == len(after.families) > 5
    for family, counts in zip(after.families, after.counts, strict=True):
        assert np.array_equal(counts, (counts_of(family) + 2 * counts_of(family, more)).ravel())
    after = net.update(more | {"a": np.where(np.arange(50) < 20, np.nan, more["a"])})._structures
    totals = [own.sum() for own in after.counts]
    assert totals == pytest.approx([150 if "a" in own else 170 for own in after.families])


def test_files_pickles_and_new_names_keep_the_structures(net, tmp_path):
    po.write(net, path := tmp_path / "net.json")
    ends = net.given({"a": 1}).interval("e", 1, draws=200)
    there_and_back = net.renamed({"a": "z"}).renamed({"z": "a"})
    for copy in po.read(path), pickle.loads(pickle.dumps(net)), there_and_back:
        assert (copy.arc_probabilities, repr(copy)) == (net.arc_probabilities, repr(net))
        beliefs = pickle.loads(pickle.dumps(copy.given({"a": 1})))
        assert beliefs.interval("e", 1, draws=200) == pytest.approx(ends)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"draws": [[99]]}, "names the family 99"),
        ({"draws": []}, "1 to 1,000 draws"),
        ({"families": [{"variables": ["a"], "counts": [1]}]}, "each joint state"),
        ({"reversible": [["a", "z"]]}, "no variable 'z'"),
        ({"arcs": [{"arc": ["a"], "p": 1}]}, "pair of names"),
        (
            {
                "families": [{"variables": list(own), "counts": [1] * 4} for own in ("ab", "ba")],
                "draws": [[0, 1]],
            },
            "cycle",
        ),
    ],
)
def test_a_damaged_file_is_refused(net, tmp_path, entries, message):
    po.write(net, path := tmp_path / "net.json")
    file = json.loads(path.read_text())
    path.write_text(json.dumps(file | {"structures": file["structures"] | entries}))
    with pytest.raises(po.Error, match=message):
        po.read(path)


def test_edits_interventions_and_targets_leave_one_structure(net):
    edited = net.without_arc(*net.arcs[0])
    for own in edited, net.do({"c": 1}, causal=True), po.learn(ROWS, target="c"):
        assert "intervals take them as given" in repr(own)
        with pytest.raises(po.ModelError, match="knows no other structures"):
            own.averaged()


@pytest.mark.parametrize("measurements", [[], ["A"]])
def test_numbers_keep_their_parents_and_can_be_findings(measurements):
    rows = ROWS | {"A": np.random.default_rng(0).normal(3 * ROWS["d"])}
    net = po.learn(rows, measurements=measurements)
    assert net.arc_probabilities == pytest.approx(dict(po.learn(ROWS).arc_probabilities))
    low, high = net.given({"A": 3}).interval("c", 1, draws=200)
    assert low < (mean := net.averaged().given({"A": 3})["c"][1]) < high
    assert net.averaged().predict({"A": [3]}, "c", 0.9)["c=1"] == pytest.approx([mean])
    with pytest.raises(po.DataError, match="'A' is a number"):
        net.averaged().given()["A"]


def test_the_chain_draws_the_same_structures_compiled_or_not(monkeypatch):
    monkeypatch.setattr(orders, "MOST_SUMMED", 0)
    compiled = po.learn(ROWS).arc_probabilities
    monkeypatch.setattr(jit, "active", False)
    monkeypatch.setattr(jit, "PATIENCE", math.inf)
    assert po.learn(ROWS).arc_probabilities == compiled
