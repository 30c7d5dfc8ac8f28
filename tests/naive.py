"""Slow, obviously right twins: seeded random networks, and answers by plain enumeration."""

import itertools
import math

import numpy as np

import posteriori as po
from posteriori.engine.factors import Evidence, Factors


def random_network(seed, variables=7, most_states=4, most_parents=3, zeros=0.2):
    """With zeros, one-state variables, disconnected parts, and children declared before parents."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, most_states + 1, variables)
    nodes = {}
    for child, size in enumerate(sizes):
        parents = rng.permutation(child)[: rng.integers(0, most_parents + 1)]
        rows = rng.random((*sizes[parents], size))
        rows[(rng.random(rows.shape) < zeros) & (rows < rows.max(axis=-1, keepdims=True))] = 0
        states = [f"s{state}" for state in range(size)]
        rows /= rows.sum(axis=-1, keepdims=True)
        nodes[f"v{child}"] = po.Table(states, rows, [f"v{parent}" for parent in parents])
    return po.Network({f"v{number}": nodes[f"v{number}"] for number in rng.permutation(variables)})


def random_findings(net, seed, share=0.35):
    """Findings of every kind, which may be impossible."""
    rng = np.random.default_rng([seed, 1])
    findings = {}
    for name, states in net.variables.items():
        if rng.random() < share:
            one, other = (states[i] for i in rng.integers(len(states), size=2))
            likelihood = po.Likelihood({state: 3 * rng.random() for state in states})
            kinds = [one, one, one, po.OneOf(one, other), po.Not(one), likelihood]
            findings[name] = kinds[rng.integers(len(kinds))]
    return findings


def weight_of(finding, label):
    if isinstance(finding, po.Likelihood):
        return dict(finding.pairs)[label]
    if isinstance(finding, po.OneOf | po.Not):
        return (label in finding.labels) == isinstance(finding, po.OneOf)
    return label == finding


def enumerate_joint(net, findings=None):
    """P(each joint state and the findings), with the variables' axes in the declared order."""
    states = net.variables
    joint = np.zeros([len(labels) for labels in states.values()])
    for positions in itertools.product(*map(range, joint.shape)):
        at = dict(zip(states, positions, strict=True))
        entries = [n.rows[*[at[p] for p in n.parents], at[name]] for name, n in net.nodes.items()]
        weights = [weight_of(f, states[name][at[name]]) for name, f in (findings or {}).items()]
        joint[positions] = math.prod(entries + weights)
    return joint


def margin(net, joint, *names):
    """The joint summed down to these variables, with their axes in this order, and normalised."""
    axes = [list(net.variables).index(name) for name in names]
    return np.einsum(joint, range(joint.ndim), axes) / joint.sum()


def binary(ones, parents=()):
    """A 0/1 variable, from P(1) for each combination of 0/1 parents, the last varying fastest."""
    rows = np.array([[1 - p, p] for p in np.atleast_1d(ones)])
    return po.Table([0, 1], rows.reshape((2,) * len(parents) + (2,)), parents)


def grid(side, seed=0):
    """Each variable depends on the one above and the one to its left."""
    rng = np.random.default_rng(seed)
    nodes = {}
    for row, column in itertools.product(range(side), repeat=2):
        parents = [f"{r},{c}" for r, c in [(row - 1, column), (row, column - 1)] if min(r, c) >= 0]
        nodes[f"{row},{column}"] = binary(rng.uniform(0.05, 0.95, 2 ** len(parents)), parents)
    return po.Network(nodes)


def likelihood_case(seed):
    """The engine's factors with three likelihood variables, evidence, and the joint with it.

    Odd seeds are undirected. Every third has log likelihoods too far apart for plain numbers.
    """
    rng = np.random.default_rng([seed, 2])
    sizes, tables = rng.integers(1, 4, 5).tolist(), []
    for child, size in enumerate(sizes):
        parents = rng.permutation(child)[:2].tolist()
        rows = rng.random([sizes[parent] for parent in parents] + [size])
        rows[(rng.random(rows.shape) < 0.15) & (rows < rows.max(axis=-1, keepdims=True))] = 0
        tables.append(([*parents, child], rows / rows.sum(axis=-1, keepdims=True)))
    scopes = {v: rng.permutation(5)[: rng.integers(0, 4)].tolist() for v in (5, 6, 7)}
    sizes += [1, 1, 1]
    if directed := seed % 2 == 0:
        tables += [([*s, v], np.ones([sizes[p] for p in [*s, v]])) for v, s in scopes.items()]
    factors = Factors.of(sizes, tables, directed, scopes)

    hard = [factors.value_start[v] + rng.integers(sizes[v]) for v in range(4) if rng.random() < 0.3]
    soft = {}
    for variable in range(4, 8):
        logs = rng.normal(0, 600 if seed % 3 == 2 else 2, factors.slot_counts[variable])
        if rng.random() < 0.6 and seed % 7:
            soft[variable] = np.where(rng.random(len(logs)) < 0.15, -math.inf, logs)
    evidence = Evidence(np.array(hard, "<u4").tobytes(), soft)
    return factors, evidence, enumerate_factors(factors, evidence)


def enumerate_factors(factors, evidence):
    """For each joint state, the entry that it uses in each factor, and its log weight."""
    with np.errstate(divide="ignore"):
        logs = np.log(factors.values)
    for variable, own in evidence.soft.items():
        logs[factors.value_start[variable] :][: len(own)] = own
    scopes = np.split(factors.scopes, factors.scope_start[1:-1])
    used, log_weights = [], []
    for states in itertools.product(*map(range, factors.sizes)):
        entries = []
        for first, scope in zip(factors.value_start, scopes, strict=False):
            position = 0
            for variable in scope:
                position = position * factors.sizes[variable] + states[variable]
            entries.append(first + position)
        agrees = set(evidence.slots) <= set(entries)
        used.append(entries)
        log_weights.append(logs[entries].sum() if agrees else -math.inf)
    return np.array(used), np.array(log_weights)


def by_entry(used, log_weights, join=np.logaddexp):
    """The log weights of the joint states that use each entry of the factors, joined."""
    logs = np.full(used.max() + 1, -math.inf)
    join.at(logs, used, log_weights[:, None])
    return logs
