"""Random conditional Gaussian networks, and a slow twin with a full covariance for each state."""

import math
from fractions import Fraction

import numpy as np

import posteriori as po


def random_network(rng, sds=(0.5, 1, 2)):
    """Parameters are small dyadic numbers, so that exact findings are exact in floats too."""
    nodes, discrete, numeric = {}, [], []

    def some(names, most):
        return rng.permutation(names)[: rng.integers(most + 1)].tolist()

    for i in range(rng.integers(4)):
        parents, size = some(discrete, 2), int(rng.integers(2, 4))
        shape = [len(nodes[parent].states) for parent in parents]
        rows = rng.dirichlet(np.ones(size), shape)
        rows[rows < 0.1] = 0
        nodes[f"d{i}"] = po.Table(range(size), rows / rows.sum(-1, keepdims=True), parents)
        discrete.append(f"d{i}")
    for i in range(rng.integers(1, 7)):
        parents = some(discrete, 2)
        shape = [len(nodes[parent].states) for parent in parents]
        slopes = {name: rng.integers(-3, 4, shape) / 2 for name in some(numeric, 3)}
        intercept = rng.integers(-1, 2, shape)
        nodes[f"x{i}"] = po.Gaussian(intercept, rng.choice(sds, shape), slopes, parents)
        numeric.append(f"x{i}")
    return po.Network({name: nodes[name] for name in rng.permutation(list(nodes)).tolist()})


def random_findings(net, rng):
    row = net.sample(1, rng)
    return {name: cells.item() for name, cells in row.items() if rng.random() < 0.4}


def enumerated(net, findings, order=None):
    """The log evidence, and for each name its probabilities or its mean and variance.

    It works in fractions. The findings on numbers are entered one by one, in `order`.
    """
    discrete = [name for name, states in net.variables.items() if states]
    numeric = sorted(set(net.variables) - set(discrete))
    worlds = []
    for states in np.ndindex(*[len(net.variables[name]) for name in discrete]):
        world = dict(zip(discrete, states, strict=True))
        nodes = [net.nodes[name] for name in discrete]
        chance = math.prod(
            node.rows[*[world[parent] for parent in node.parents], state]
            for node, state in zip(nodes, states, strict=True)
        )
        labels = {name: net.variables[name][state] for name, state in world.items()}
        if chance and all(findings.get(name, label) == label for name, label in labels.items()):
            mean, cov = _joint(net, numeric, world)
            log, masses = Fraction(math.log(chance)), 0
            for name in order or numeric:
                if name in findings:
                    i = numeric.index(name)
                    gap, var = Fraction(findings[name]) - mean[i], cov[i, i]
                    if var:
                        log -= (Fraction(math.log(2 * math.pi * var)) + gap**2 / var) / 2
                        mean, cov = mean + cov[i] * gap / var, cov - np.outer(cov[i], cov[i]) / var
                    else:
                        log, masses = -math.inf if gap else log, masses + 1
            if log > -math.inf:
                worlds.append(
                    (masses, log, states, mean.astype(float), cov.diagonal().astype(float))
                )
    if not worlds:
        return -math.inf, {}
    most = max(world[0] for world in worlds)
    _, logs, states, means, variances = map(
        np.array, zip(*[w for w in worlds if w[0] == most], strict=True)
    )
    weights = np.exp((logs - logs.max()).astype(float))
    log_evidence, weights = logs.max() + math.log(weights.sum()), weights / weights.sum()
    mean = weights @ means
    var = weights @ (variances + (means - mean) ** 2)
    answers = {name: [mean[i], var[i]] for i, name in enumerate(numeric)}
    for i, name in enumerate(discrete):
        answers[name] = np.bincount(states[:, i], weights, len(net.variables[name]))
    return log_evidence, answers


def _joint(net, numeric, world):
    mean, root = np.full(len(numeric), Fraction(0)), np.full([len(numeric)] * 2, Fraction(0))
    for i, name in enumerate(numeric):
        node = net.nodes[name]
        at = tuple(world[parent] for parent in node.discrete_parents)
        mean[i], root[i, i] = Fraction(node.intercept[at]), Fraction(node.sd[at])
        for parent, slopes in node.slopes.items():
            mean[i] += Fraction(slopes[at]) * mean[numeric.index(parent)]
            root[i] += Fraction(slopes[at]) * root[numeric.index(parent)]
    return mean, root @ root.T


def read(belief):
    return belief.array if len(belief) else [belief.mean(), belief.var()]
