"""Hugin's temporal clones, each of which stands for a variable one step earlier.

The clones' own tables describe the step before the first, which no row of data has. So they are
summed out of the first step, and one that cannot be summed out exactly stays, as a static variable.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from posteriori.errors import ModelError
from posteriori.model.gaussian import Gaussian
from posteriori.model.graph import parents_first
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork
from posteriori.temporal.previous import Previous

_MOST_CELLS = 2**22  # of the tables that take the place of one clone
_MOST_AXES = 30


def dynamic_network(net: Network, masters: Mapping[str, str]) -> DynamicNetwork:
    """From the network with the clones as nodes, and the variable that each stands for."""
    for clone in masters:
        for parent in set(net.nodes[clone].parents) - masters.keys():
            raise ModelError(f"The clone {clone!r} has the parent {parent!r}, which is no clone.")
    earlier = {clone: Previous(master) for clone, master in masters.items()}
    nodes = {name: node.renamed(earlier) for name, node in net.nodes.items() if name not in masters}
    place = {name: number for number, name in enumerate(net.nodes)}
    parents = [[place[parent] for parent in node.parents] for node in net.nodes.values()]
    names = list(place)
    order = sorted((names[at] for at in parents_first(parents, names)), key=nodes.__contains__)
    start = {name: net.nodes[name] for name in order}
    for clone in reversed(order[: len(masters)]):
        if (children := _without(clone, start)) is not None:
            start |= children
            del start[clone]
    first = {name: start[name] for name in nodes if masters.keys() & net.nodes[name].parents}
    static = {name: start[name] for name in masters if name in start}
    return DynamicNetwork(nodes, first, static, title=net.title, description=net.description)


def _without(clone: str, nodes: Mapping[str, Node]) -> dict[str, Node] | None:
    """The clone's children once it is summed out, if it can be. `nodes` has parents first."""
    children = [name for name, node in nodes.items() if clone in node.parents]
    if not children:
        return {}
    own, child = nodes[clone], nodes[children[0]]
    if isinstance(own, Gaussian) and isinstance(child, Gaussian):
        if own.parents or children[1:]:
            return None
        slopes = child.slopes
        slope = slopes.pop(clone)
        mean, sd = child.intercept + slope * own.intercept, np.hypot(child.sd, slope * own.sd)
        return {
            children[0]: Gaussian(mean, sd, slopes, child.discrete_parents, **child.annotations)
        }
    return _reversed_arcs(clone, children, nodes)


def _reversed_arcs(
    clone: str, children: Sequence[str], nodes: Mapping[str, Node]
) -> dict[str, Node] | None:
    """Shachter's removal: each child inherits the clone's parents and the earlier children."""
    tables = {n: table for n in (clone, *children) if isinstance(table := nodes[n], Table)}
    names = list(dict.fromkeys([own for n, table in tables.items() for own in (*table.parents, n)]))
    cells = math.prod(len(nodes[name].states) for name in names)
    if len(tables) <= len(children) or cells > _MOST_CELLS or len(names) > _MOST_AXES:
        return None

    def axes(*some: str) -> list[int]:
        return list(map(names.index, some))

    results: dict[str, Node] = {}
    given, belief = tables[clone].parents, tables[clone].rows  # P(clone | given)
    for name in children:
        table = tables[name]
        parents = [own for own in dict.fromkeys([*given, *table.parents]) if own != clone]
        factors: Any = belief, axes(*given, clone), table.rows, axes(*table.parents, name)
        joint = np.einsum(*factors, axes(*parents, name, clone))
        rows = joint.sum(axis=-1, keepdims=True)
        results[name] = Table(table.states, rows[..., 0], parents, **table.annotations)
        any_belief = np.full_like(joint, 1 / joint.shape[-1])  # where `given` cannot occur
        given, belief = (*parents, name), np.divide(joint, rows, any_belief, where=rows > 0)
    return results
