"""Changes to a network's nodes. Each returns new nodes, for a network to check."""

from collections.abc import Mapping
from typing import Any

from posteriori.errors import DataError, ModelError
from posteriori.model import averaging
from posteriori.model.gaussian import Gaussian
from posteriori.model.node import Marginal, Node
from posteriori.variables import Label, Variable, checked_name, checked_states, listing

Nodes = Mapping[str, Node]


def with_node(nodes: Nodes, name: str, node: Node) -> Nodes:
    if isinstance(node, Node) and name in nodes:
        old = nodes[name].annotations
        node = node.replace(**{k: v for k, v in old.items() if not getattr(node, k)})
    return {**nodes, name: node}


def without_node(nodes: Nodes, name: str, marginal: Marginal) -> Nodes:
    return {
        other: _averaged(nodes, other, name, marginal) if name in node.parents else node
        for other, node in nodes.items()
        if other != name
    }


def renamed(nodes: Nodes, names: Mapping[str, str]) -> Nodes:
    new = [checked_name(names.get(name, name)) for name in nodes]
    if len(set(new)) < len(new):
        twice = next(name for name in names.values() if new.count(name) > 1)
        raise ModelError(f"Two variables would be named {twice!r}. Choose another name.")
    return {name: node.renamed(names) for name, node in zip(new, nodes.values(), strict=True)}


def with_arc(nodes: Nodes, parent: Variable, child: str) -> Nodes:
    if parent.name in nodes[child].parents:
        raise ModelError(f"The arc {parent.name!r} → {child!r} is there already.")
    return {**nodes, child: nodes[child].with_parent(parent)}


def without_arc(nodes: Nodes, parent: str, child: str, marginal: Marginal) -> Nodes:
    if parent not in (parents := nodes[child].parents):
        raise ModelError(
            f"There is no arc {parent!r} → {child!r}. The parents of {child!r} are "
            f"{listing(parents) or 'none'}."
        )
    return {**nodes, child: _averaged(nodes, child, parent, marginal)}


def _averaged(nodes: Nodes, child: str, parent: str, marginal: Marginal) -> Node:
    if isinstance(nodes[child], Gaussian):  # its average depends on the numbers above it too
        return averaging.without_parent(nodes, child, parent, marginal)
    return nodes[child].without_parent(parent, marginal)


def with_row(nodes: Nodes, variable: Variable, given: Mapping[str, Any], row: Any) -> Nodes:
    return {**nodes, variable.name: nodes[variable.name].with_row(variable, given, row)}


def with_state(nodes: Nodes, variable: Variable, label: Label, like: Label | None) -> Nodes:
    name = variable.name
    wider = Variable(name, checked_states([*variable.states, label]))
    changed = {**nodes, name: nodes[name].with_state(name, wider.states[-1])}
    for child, node in nodes.items():
        if name in node.parents:
            if like is None:
                raise DataError(
                    f"{child!r} needs rows for {name}={label!r}. Say whose to copy, as in "
                    f"like={variable.states[0]!r}."
                )
            changed[child] = node.with_parent_state(wider, variable.index(like))
    return changed
