"""Nodes checked against each other and numbered."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from posteriori.errors import ModelError
from posteriori.model.graph import parents_first, with_ancestors
from posteriori.model.linear import LinearNode
from posteriori.model.node import Node
from posteriori.variables import Variable, checked_name, suggestion


class BoundNodes(NamedTuple):
    """Variables are numbered in the declared order."""

    nodes: dict[str, Node]
    variables: list[Variable]
    parents: list[tuple[int, ...]]

    def above(self, numbers: Iterable[int]) -> "BoundNodes":
        """The network of these variables and their ancestors, which is all that bears on them."""
        kept = {old: new for new, old in enumerate(with_ancestors(self.parents, numbers))}
        variables = [self.variables[old] for old in kept]
        return BoundNodes(
            {variable.name: self.nodes[variable.name] for variable in variables},
            variables,
            [tuple([kept[parent] for parent in self.parents[old]]) for old in kept],
        )


def bind(nodes: Mapping[str, Node]) -> BoundNodes:
    """Check that the nodes form a network."""
    if not isinstance(nodes, Mapping) or not nodes:
        raise ModelError(f"A network needs a mapping from names to nodes, not {nodes!r}.")
    numbers = {checked_name(name): number for number, name in enumerate(nodes)}
    for name, node in nodes.items():
        if not isinstance(node, Node):
            raise ModelError(f"{name!r} must be a node such as po.Table(...), not {node!r}.")
        for parent in node.parents:
            if parent not in numbers:
                raise ModelError(
                    f"{name!r} has the parent {parent!r}, which is not in the network."
                    f"{suggestion(parent, numbers)}"
                )
            if isinstance(nodes[parent], Node) and not nodes[parent].states:
                check_numeric_parent(name, node, parent, nodes[parent])
    parents = [tuple([numbers[parent] for parent in node.parents]) for node in nodes.values()]
    parents_first(parents, list(numbers))  # refuses a cycle
    variables = [node.variable(name) for name, node in zip(numbers, nodes.values(), strict=True)]
    bound = {
        variable.name: node.bound(variable, [variables[parent] for parent in own_parents])
        for variable, node, own_parents in zip(variables, nodes.values(), parents, strict=True)
    }
    owners: dict[str, Node] = {}
    for name, node in bound.items():
        if node.shared is not None and not node.is_copy_of(owners.setdefault(node.shared, node)):
            raise ModelError(f"{name!r} shares the table {node.shared!r}, but has other rows.")
    # A number has its groups only once it is bound.
    variables = [v if v.states else bound[v.name].variable(v.name) for v in variables]
    return BoundNodes(bound, variables, parents)


def check_numeric_parent(name: str, node: Node, parent: str, number: Node) -> None:
    if number.is_leaf or not node.takes_numbers:
        rule = "has no children" if number.is_leaf else f"cannot be the parent of a {_kind(node)}"
        raise ModelError(
            f"{name!r} has the parent {parent!r}, but a {_kind(number)} {rule}. Turn the arc "
            "round, or cut it into states with po.Bins."
        )
    scales = [own.scale is None for own in (node, number) if isinstance(own, LinearNode)]
    if len(set(scales)) > 1:
        raise ModelError(
            f"{name!r} has a slope on {parent!r}, but only one of them was learnt, and a learnt "
            "number is linear on a scale of its own. Give both as Gaussians, or learn both."
        )


def _kind(node: Node) -> str:
    return type(node).__name__.lower()
