"""Every way of running a step, against plain enumeration."""

import functools
import itertools
import math

import numpy as np
import pytest

import posteriori as po
from tests.engine.ways import ways_without
from tests.naive import binary, enumerate_joint, margin, random_findings, random_network

close = functools.partial(np.testing.assert_allclose, rtol=1e-10, atol=0)


@functools.cache
def solved(seed):
    wide = seed % 5 == 4  # enough states for the vector loops
    net = random_network(seed, *((4, 18, 3) if wide else (7, 4, 3)))
    findings = random_findings(net, seed, 0.15 if wide else 0.35)
    return net, findings, enumerate_joint(net, findings)


def cases(count, possible=True):
    for net, findings, joint in map(solved, range(count)):
        if joint.any() == possible:
            yield po.Network(net.nodes), findings, joint  # a fresh one, with nothing prepared


def test_all_marginals(given):
    for net, findings, joint in cases(40):
        beliefs = given(net, findings)
        for name, belief in beliefs.marginals().items():
            close(belief.array, margin(net, joint, name))
        assert beliefs.log_evidence == pytest.approx(math.log(joint.sum()), abs=1e-12)


@ways_without("split")
def test_one_marginal_and_the_evidence_alone(given):
    for net, findings, joint in cases(20):
        for name in list(net.variables)[:3]:
            close(given(net, findings)[name].array, margin(net, joint, name))
        assert given(net, findings).log_evidence == pytest.approx(math.log(joint.sum()), abs=1e-12)


@ways_without("enumeration", "split")
def test_joint_tables_and_events(given):
    for seed, (net, findings, joint) in enumerate(cases(15)):
        beliefs, names = given(net, findings), list(net.variables)[::-1][:3]
        expected = margin(net, joint, *names)
        close(beliefs.joint(*names).array, expected)
        sums = expected.sum(axis=0)
        close(beliefs.joint(names[0], given=names[1:]).array, expected / np.where(sums, sums, 1))
        event = random_findings(net, seed + 1000)
        event = {n: part for n, part in event.items() if not isinstance(part, po.Likelihood)}
        both = joint[enumerate_joint(net, event) > 0].sum()
        close(beliefs.probability(event), both / joint.sum())


def test_impossible_findings_name_a_conflict_with_nothing_to_spare(given):
    impossible = list(cases(70, possible=False))
    assert len(impossible) > 5
    for net, findings, _ in impossible:
        with pytest.raises(po.ImpossibleFindings):
            given(net, findings).marginals()
        with pytest.raises(po.ImpossibleFindings) as raised:
            given(net, findings)[next(iter(net.variables))]
        conflict = {name: findings[name] for name in raised.value.conflict}
        assert not enumerate_joint(net, conflict).any()
        for spared in conflict:
            assert enumerate_joint(net, {n: f for n, f in conflict.items() if n != spared}).any()


@ways_without("enumeration", "split", "circuit")
def test_draws_follow_the_posterior(given):
    for net, findings, joint in cases(4):
        columns = given(net, findings).sample(3000, rng=0)
        positions = [list(map(s.index, columns[name])) for name, s in net.variables.items()]
        assert joint[*positions].all()
        counts = np.zeros(joint.shape)
        np.add.at(counts, tuple(positions), 1)
        names = list(net.variables)
        for pair in itertools.pairwise(names):
            p = margin(net, joint, *pair)
            assert (abs(margin(net, counts, *pair) - p) <= 5 * np.sqrt(p / 3000) + 1e-3).all()


@ways_without("enumeration", "split")
def test_posterior_of_every_table_entry(given):
    for net, findings, joint in cases(15):
        beliefs = given(net, findings)
        solver = net._model.solver
        _, entries = solver.entries(beliefs.evidence, beliefs.limits)
        for number, (name, node) in enumerate(net.nodes.items()):
            close(solver.factors.table(number, entries), margin(net, joint, *node.parents, name))


@ways_without("enumeration", "split", "matrices", "weights")
def test_max_in_place_of_sum(given):
    for net, findings, joint in cases(15):
        beliefs, solver = given(net, findings), net._model.solver
        log_weight, slots, bests = solver.best(beliefs.evidence, beliefs.limits)
        close([math.exp(log_weight), joint[*slots - solver.product.first_slots]], joint.max())
        best = [
            np.moveaxis(joint, axis, 0).reshape(size, -1).max(axis=1)
            for axis, size in enumerate(joint.shape)
        ]
        close(np.exp(bests), np.concatenate(best))


@ways_without("enumeration", "split")
def test_wide_factor_graphs(given):
    """Tables long enough for several tiles and for two lists of offsets."""
    rng = np.random.default_rng(5)
    sizes = dict(zip("abcde", [40, 3, 110, 2, 9], strict=True))
    for scopes in (["abc", "cde", "eab", "ac"], ["abce", "ecba", "d"], ["acd", "db", "ceab"]):
        arrays = [1e4 * rng.random([sizes[name] for name in scope]) for scope in scopes]
        graph = po.FactorGraph(
            {n: range(s) for n, s in sizes.items()}, zip(map(list, scopes), arrays, strict=True)
        )
        joint = np.einsum(",".join(scopes) + "->abcde", *arrays)
        beliefs = given(graph, {})
        for name, belief in beliefs.marginals().items():
            close(belief.array, margin(graph, joint, name))
        close(beliefs.log_evidence, math.log(joint.sum()))


def tug_of_war(pulls):
    nodes = {"H": binary(0.3)} | {f"c{i}": binary(p, ["H"]) for i, p in enumerate(pulls)}
    return po.Network(nodes), {f"c{i}": 1 for i in range(len(pulls))}


@ways_without("enumeration", "split")
def test_evidence_below_the_smallest_float(given):
    beliefs = given(*tug_of_war([(0.001, 0.002)] * 110 + [(0.002, 0.001)] * 110))
    close(beliefs.marginals()["H"][1], 0.3)
    assert beliefs.log_evidence / math.log(10) == pytest.approx(-626.8867, abs=1e-4)


@pytest.mark.parametrize("count", [161, 1000])
@ways_without("enumeration", "split")
def test_underflow_inside_one_table(given, count):
    for order in (1, -1):
        pulls = ([(0.01, 0.99)] * count + [(0.99, 0.01)] * count)[::order]
        close(given(*tug_of_war(pulls)).marginals()["H"][1], 0.3)


@ways_without("enumeration", "split")
def test_a_tiny_posterior_keeps_its_digits(given):
    beliefs = given(*tug_of_war([(0.5, 0.001)] * 108))
    close(beliefs.marginals()["H"][1], 0.3 / 0.7 * 0.002**108)


@ways_without("enumeration", "split", "matrices")
def test_tiny_entries_and_likelihoods(given):
    copy = [[1, 1e-250], [1e-250, 1]]
    net = po.Network({"A": po.Table([0, 1], [1, 1e-280]), "B": po.Table([0, 1], copy, "A")})
    beliefs = given(net, {"A": po.Likelihood({0: 1e-300, 1: 1e230}), "B": 0})
    close(beliefs.marginals()["A"].array, [0.5, 0.5])
    close(beliefs.log_evidence, math.log(2e-300))
    close(given(net, {}).joint("B", given="A").array, copy)
    close(given(tug_of_war([])[0], {"H": po.Likelihood({0: 1, 1: 1e-200})})["H"][1], 3e-200 / 7)


def test_tiny_entries_keep_a_tiny_model_from_being_enumerated():
    test_tiny_entries_and_likelihoods(po.Network.given)
