"""Random influence diagrams, and their slow twins: the decision tree, and every strategy."""

import itertools

import numpy as np

import posteriori as po
from posteriori.model.decision import information


def random_diagram(seed, remembers=True, chances=4, decisions=3, most_states=3):
    """A third of the probabilities are zero, and utilities are small integers, so options tie."""
    rng, nodes, last = np.random.default_rng(seed), {}, []

    def some(most):
        return [str(name) for name in rng.permutation(list(nodes))[: rng.integers(most + 1)]]

    def shape(names):
        return [len(nodes[name].states) for name in names]

    for at, kind in enumerate(rng.permutation(list("c" * chances + "d" * decisions))):
        name, states = f"{kind}{at}", range(rng.integers(2, most_states + 1))
        if kind == "d":
            parents = dict.fromkeys(some(2 if remembers else 1) + last * remembers)
            nodes[name], last = po.Decision(states, list(parents), remembers=remembers), [name]
        else:
            parents = some(3)
            rows = rng.random([*shape(parents), len(states)])
            rows *= (rng.random(rows.shape) > 0.4) | (rows == rows.max(-1, keepdims=True))
            nodes[name] = po.Table(states, rows / rows.sum(-1, keepdims=True), parents)
    scopes = [some(4) for _ in range(3)]
    utilities = {
        f"u{i}": po.Utility(rng.integers(-9, 9, shape(s)), s) for i, s in enumerate(scopes)
    }
    return po.Network(nodes | utilities)


class Tree:
    """The probability and the utility of every joint state."""

    def __init__(self, net, findings=()):
        self.net, self.findings = net, dict(findings)
        self.names = [name for name, states in net.variables.items() if states]
        self.grid = dict(zip(self.names, np.indices(self.sizes(self.names)), strict=True))
        self.known = {d: s for d, s in information(net.nodes).items() if d not in self.findings}
        self.p, self.u = np.ones(self.sizes(self.names)), np.zeros(self.sizes(self.names))
        for name, node in net.nodes.items():
            if isinstance(node, po.Utility):
                self.u += node.values[self.at(node.parents)]
            elif isinstance(node, po.Table):
                self.p *= node.rows[self.at([*node.parents, name])]
        for name, finding in self.findings.items():
            states = net.variables[name]
            weights = dict(finding.pairs) if isinstance(finding, po.Likelihood) else {finding: 1}
            self.p *= np.array([weights.get(state, 0) for state in states])[self.grid[name]]

    def sizes(self, names):
        return [len(self.net.variables[name]) for name in names]

    def at(self, names):
        return tuple(self.grid[name] for name in names)

    def rolled_back(self):
        total, left = self.p * self.u, set(self.names)
        weight = self.p
        for decision, seen in [*reversed(self.known.items()), (None, ())]:
            unseen = tuple(map(self.names.index, left - {decision, *seen}))
            total, weight = total.sum(unseen, keepdims=True), weight.sum(unseen, keepdims=True)
            if decision:
                axis = self.names.index(decision)
                total, weight = total.max(axis, keepdims=True), weight.max(axis, keepdims=True)
            left &= set(seen)
        return (total / weight).item()

    def weights(self, choices):
        """The joint, where `choices` has each decision's option in each joint state."""
        p = self.p
        for decision, chosen in choices.items():
            p = p * (self.grid[decision] == chosen)
        return p / p.sum()

    def earned(self, choices):
        return (self.weights(choices) * self.u).sum()

    def choices(self, strategy):
        """As the public policies have them. A case that they leave out gets no option."""
        choices = {}
        for decision in self.known:
            policy = strategy.policy(decision)
            assert set(policy.parents) <= set(self.known[decision])
            table = np.full(self.sizes(policy.parents), -1)
            for case, option in policy.items():
                table[case] = option
            choices[decision] = table[self.at(policy.parents)]
        return choices

    def every_policy(self, decision):
        shape, [options] = self.sizes(self.known[decision]), self.sizes([decision])
        every = itertools.product(range(options), repeat=int(np.prod(shape)))
        return [np.reshape(chosen, shape)[self.at(self.known[decision])] for chosen in every]

    def best_of_all(self):
        every = itertools.product(*map(self.every_policy, self.known))
        return max(self.earned(dict(zip(self.known, each, strict=True))) for each in every)


def random_findings(net, seed):
    """The first few decisions are taken, and some of what no open one affects is observed."""
    rng, findings = np.random.default_rng(seed), {}
    decisions = list(information(net.nodes))
    unsettled = set(decisions[rng.integers(len(decisions)) :])
    for name, node in net.nodes.items():
        if isinstance(node, po.Table) and unsettled.intersection(node.parents):
            unsettled.add(name)
        if name not in unsettled and node.states and (name in decisions or rng.random() < 0.4):
            is_soft = name not in decisions and rng.random() < 0.4
            weights = dict(zip(node.states, rng.random(len(node.states)), strict=True))
            findings[name] = po.Likelihood(weights) if is_soft else int(rng.integers(2))
    return findings
