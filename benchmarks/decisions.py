"""Influence diagrams, from the built diagram to every policy, side by side with pyAgrum."""

import numpy as np
import pyagrum as gum
import pyagrum.influence_diagram as gumid

import posteriori as po
from benchmarks.timing import duration, median_seconds, print_table, seconds
from posteriori.engine import jit
from posteriori.model.decision import information


def hidden_chain(stages, rng):
    """A hidden state of four, a binary reading and a binary decision. Nothing is forgotten."""
    nodes = {}
    for t in range(stages):
        nodes[f"s{t}"] = _state(4, t, rng)
        nodes[f"r{t}"] = po.Table(range(2), rng.dirichlet([1, 1], 4), [f"s{t}"])
        nodes[f"d{t}"] = po.Decision(range(2), [f"r{t}", f"d{t - 1}"][: 1 + (t > 0)])
        nodes[f"u{t}"] = po.Utility(rng.normal(size=(4, 2)), [f"s{t}", f"d{t}"])
    return po.Network(nodes)


def seen_chain(stages, rng):
    """A state of eight that each binary decision sees."""
    nodes = {}
    for t in range(stages):
        nodes[f"s{t}"] = _state(8, t, rng)
        nodes[f"d{t}"] = po.Decision(range(2), [f"s{t}"])
        nodes[f"u{t}"] = po.Utility(rng.normal(size=(8, 2)), [f"s{t}", f"d{t}"])
    return po.Network(nodes)


def _state(size, t, rng):
    parents = [f"s{t - 1}", f"d{t - 1}"] if t else []
    return po.Table(range(size), rng.dirichlet(np.ones(size), (size, 2) if t else ()), parents)


def ours(net):
    strategy = net.solve()
    for name in strategy.decisions:
        strategy.policy(name)
    return strategy.expected_utility


def agrum_diagram(net, remembered):
    """pyAgrum forgets the past. A seen state needs none of it, which is its best case."""
    built = gumid.InfluenceDiagram()
    adders = {po.Table: built.addChanceNode, po.Decision: built.addDecisionNode}
    for name, node in net.nodes.items():
        variable = gum.LabelizedVariable(name, name, len(node.states) or 1)
        adders.get(type(node), built.addUtilityNode)(variable)
    known = information(net.nodes) if remembered else {}
    for name, node in net.nodes.items():
        for parent in reversed(known.get(name, node.parents)):
            built.addArc(parent, name)
        if isinstance(node, po.Utility):
            built.utility(name).fillWith(node.values.ravel().tolist())
        elif isinstance(node, po.Table):
            built.cpt(name).fillWith(node.rows.ravel().tolist())
    return built


def theirs(diagram):
    inference = gumid.ShaferShenoyLIMIDInference(diagram)
    inference.makeInference()
    for node in filter(diagram.isDecisionNode, diagram.nodes()):
        inference.optimalDecision(node)
    return inference.MEU()["mean"]


def raced(build, stages):
    net = build(stages, np.random.default_rng(stages))
    diagram = agrum_diagram(net, remembered=build is hidden_chain)
    gap = theirs(diagram) - ours(net)
    own, peer = median_seconds(lambda: ours(net), lambda: theirs(diagram), budget=2, least=5)
    answer = "the same" if abs(gap) < 1e-9 else f"{gap:+.3g}"
    return f"{build.__name__}, {stages}", duration(own), duration(peer), f"{peer / own:.1f}", answer


def scaled(stages):
    net = seen_chain(stages, np.random.default_rng(stages))
    taken = min(seconds(lambda: ours(net)) for _ in range(3))
    return f"{stages:,}", duration(taken), duration(taken / stages)


if __name__ == "__main__":
    jit.activate(eagerly=True)
    po.examples.cold().prepare()  # loads the kernels, as any busy process does
    races = [(hidden_chain, 6), (hidden_chain, 8), (hidden_chain, 9), (seen_chain, 100)]
    heading = ["stages", "Posteriori", "pyAgrum", "times as fast", "its answer"]
    print_table(heading, [raced(*race) for race in races])
    print_table(["seen stages", "time", "a stage"], map(scaled, (100, 1000, 10_000)))
