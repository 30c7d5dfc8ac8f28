"""Models and findings that are hard to sample, and how far estimates lie from the exact answers."""

import itertools

import numpy as np

import posteriori as po


def unlikely_findings(net, count, seed):
    """Random leaves, each in the least likely state that the ones before it leave possible."""
    parents = {parent for node in net.nodes.values() for parent in node.parents}
    leaves = [name for name in net.variables if name not in parents]
    findings = {}
    for position in np.random.default_rng(seed).permutation(len(leaves))[:count]:
        belief = net.given(findings)[leaves[position]]
        findings[belief.name] = min((label for label in belief if belief[label]), key=belief.get)
    return findings


def flat(beliefs):
    return np.concatenate([belief.array for belief in beliefs.values() if len(belief)])


def misses(estimate, exact):
    """In standard errors: for each state that is in doubt, and for the log evidence.

    A state that is given no error must be right.
    """
    difference = flat(estimate.marginals()) - flat(exact.marginals())
    errors = flat(estimate.standard_errors)
    np.testing.assert_allclose(difference[errors == 0], 0, atol=1e-12)
    evidence = (estimate.log_evidence - exact.log_evidence) / (estimate.log_evidence_error + 1e-13)
    return difference[errors > 0] / errors[errors > 0], evidence


def magnet(side, coupling, field, seed=0):
    """Neighbours like to agree, so there are two modes, and a weak field favours one."""
    cells = list(itertools.product(range(side), repeat=2))
    rng, agreement = np.random.default_rng(seed), np.exp(coupling * (2 * np.eye(2) - 1))
    factors = [([str(cell)], np.exp(rng.normal(0, field, 2))) for cell in cells]
    for r, c in cells:
        later = [other for other in ((r + 1, c), (r, c + 1)) if max(other) < side]
        factors += [([str((r, c)), str(other)], agreement) for other in later]
    return po.FactorGraph({str(cell): [0, 1] for cell in cells}, factors)


def dense_model(seed, variables=26, coupling=4.0, states=2, bias=0.0):
    """Every pair is coupled. With no `bias`, half would agree and half differ: it is frustrated.

    With a `bias` well above `coupling` it is a ferromagnet, with one mode for each state.
    """
    rng, names = np.random.default_rng(seed), [f"v{number}" for number in range(variables)]
    agreement = 2 * np.eye(states) - 1
    factors = [
        (pair, np.exp(rng.normal(bias, coupling) * agreement + rng.normal(0, 0.1, agreement.shape)))
        for pair in itertools.combinations(names, 2)
    ]
    return po.FactorGraph(dict.fromkeys(names, range(states)), factors)


def wide_network(seed, causes=24, effects=60, parents=4, states=2, concentration=0.3):
    """A random network, with every effect observed in a state that is chosen blindly.

    The smaller the `concentration`, the nearer to deterministic are the tables.
    """
    rng, nodes = np.random.default_rng(seed), {}
    for number in range(causes + effects):
        chosen = rng.permutation(min(number, causes))[:parents]
        rows = rng.dirichlet([concentration] * states, (states,) * len(chosen)) + 1e-12
        rows /= rows.sum(axis=-1, keepdims=True)
        nodes[f"v{number}"] = po.Table(range(states), rows, [f"v{parent}" for parent in chosen])
    findings = {f"v{causes + number}": int(rng.integers(states)) for number in range(effects)}
    return po.Network(nodes), findings
