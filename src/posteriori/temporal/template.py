"""The nodes of a dynamic network, checked against each other and numbered."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from posteriori.compilation.compiled import Names
from posteriori.errors import DataError, ModelError
from posteriori.model.bound import check_numeric_parent
from posteriori.model.decision import Decision
from posteriori.model.graph import parents_first
from posteriori.model.node import Node, checked_parents
from posteriori.temporal.previous import Previous, name_and_lag
from posteriori.variables import Variable, checked_name, suggestion, unknown_variable

T = TypeVar("T")

Place = tuple[int, int]
"""A variable's number, and how many steps earlier. A static variable is in every step."""

First = Mapping[str, Node | Sequence[Node]]


class Family(NamedTuple):
    """A node, and the steps in which it defines its variable."""

    variable: int
    node: Node
    discrete: tuple[Place, ...]  # its parents that have states
    numeric: tuple[Place, ...]
    stages: range

    @property
    def parents(self) -> tuple[Place, ...]:
        return self.discrete + self.numeric


class Template:
    """The static variables are numbered first. Each of the first steps is a stage of its own, and
    all from `last_stage` on are alike. A static variable is defined in stage 0.
    """

    def __init__(self, nodes: Mapping[str, Node], first: First, static: Mapping[str, Node]) -> None:
        self._check_names(nodes, first, static)
        self._latest = {**static, **nodes}
        self.numbers = {name: number for number, name in enumerate(self._latest)}
        self.variables = [node.variable(name) for name, node in self._latest.items()]
        self.static = len(static)
        early = {name: _early(name, node, first.get(name, ())) for name, node in nodes.items()}
        self.last_stage = max(1, *[end for _, end in early.values()])
        self.families = [self._family(name, node, range(1)) for name, node in static.items()]
        for name, (listed, end) in early.items():
            starts = [*range(len(listed)), end, self.last_stage + 1]
            for node, *stages in zip([*listed, nodes[name]], starts, starts[1:], strict=False):
                self.families.append(self._family(name, node, range(*stages)))
        self.lag = max([lag for family in self.families for _, lag in family.parents], default=0)
        self._orders: dict[tuple[int, ...], list[int]] = {}
        self.stages = [self._in_order(stage) for stage in range(self.last_stage + 1)]
        """For each stage, the positions of its families, each after those of its parents."""
        self.nodes = [family.node for family in self.families]
        self.numeric = [v for v, variable in enumerate(self.variables) if not variable.states]
        self.decisions = [f.variable for f in self.families if isinstance(f.node, Decision)]
        self.scales: dict[int, Any] = {
            f.variable: scale for f in self.families if (scale := getattr(f.node, "scale", None))
        }
        self._derived: dict[object, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Template, self.parts(self.nodes)

    def parts(
        self, nodes: Sequence[Node]
    ) -> tuple[dict[str, Node], dict[str, tuple[Node, ...]], dict[str, Node]]:
        """From a node for each family, the arguments of the constructor."""
        listed: dict[str, tuple[Node, ...]] = dict.fromkeys(self.numbers, ())
        for family, node in zip(self.families, nodes, strict=True):
            listed[self.variables[family.variable].name] += (node,)
        latest = [(name, own[-1]) for name, own in listed.items()]
        first = {name: own[:-1] for name, own in listed.items() if own[1:]}
        return dict(latest[self.static :]), first, dict(latest[: self.static])

    def derived(self, make: Callable[["Template"], T]) -> T:
        """`make(self)`, made once and kept for as long as the template lives."""
        if make not in self._derived:
            self._derived[make] = make(self)
        result: T = self._derived[make]
        return result

    def number(self, name: str) -> int:
        if name in self.numbers:
            return self.numbers[name]
        raise unknown_variable(name, self.numbers)

    def each(self, names: Names | None) -> list[int]:
        """The number of each name. One name alone will do for a list, and None means all."""
        if not (listed := self.numbers if names is None else checked_parents(names, "Targets")):
            raise DataError("Name at least one variable.")
        return list(map(self.number, listed))

    @staticmethod
    def _check_names(nodes: Mapping[str, Node], first: First, static: Mapping[str, Node]) -> None:
        for what, given in ("nodes", nodes), ("first", first), ("static", static):
            if not isinstance(given, Mapping) or not nodes:
                raise ModelError(f"{what} must be a mapping from names to nodes, not {given!r}.")
        for name, node in [*static.items(), *nodes.items()]:
            if name_and_lag(checked_name(name))[1]:
                raise ModelError(f"{name!r} names an earlier step, so no variable can have it.")
            _checked_node(name, node)
        for name in static.keys() & nodes.keys():
            raise ModelError(f"{name!r} is static and is in every step. Choose one.")
        for name in first.keys() - nodes.keys():
            hint = suggestion(name, nodes)
            raise ModelError(f"`first` has {name!r}, which is not one of a step's nodes.{hint}")

    def _family(self, name: str, node: Node, stages: range) -> Family:
        number, places, parents = self.numbers[name], [], []
        own = self.variables[number]
        if _checked_node(name, node).states != own.states:
            raise ModelError(
                f"{name!r} has the states {list(own.states)}, but {list(node.states)} in `first`. "
                "Give both the same, in the same order."
            )
        if not own.states and _number_kind(node) != _number_kind(self._latest[name]):
            raise ModelError(f"The first nodes of {name!r} must be of its own kind and scale.")
        for parent in node.parents:
            places.append(place := self._place(name, parent, stages))
            parents.append(Variable(parent, self.variables[place[0]].states))
            if not parents[-1].states:
                source = self._latest[self.variables[place[0]].name]
                check_numeric_parent(name, node, parent, source)
        if isinstance(node, Decision):  # it is given, and tells nothing of what it saw
            places = []
        discrete = tuple([place for place in places if self.variables[place[0]].states])
        numeric = tuple([place for place in places if place not in discrete])
        return Family(number, node.bound(node.variable(name), parents), discrete, numeric, stages)

    def _place(self, child: str, parent: str, stages: range) -> Place:
        name, lag = name_and_lag(parent)
        opening = f"{child!r} has the parent {parent!r}"
        if name not in self.numbers:
            hint = suggestion(name, self.numbers)
            raise ModelError(f"{opening}, which is not in the network.{hint}")
        if self.numbers[child] < self.static <= self.numbers[name]:
            raise ModelError(f"{opening}, but a static variable can only have static parents.")
        if lag and self.numbers[name] < self.static:
            raise ModelError(f"{opening}, but {name!r} is static. Name it without Previous.")
        if lag > stages.start:
            raise ModelError(
                f"{opening} in `first`, but its step {stages.start} has no such earlier step."
            )
        return self.numbers[name], lag

    def _in_order(self, stage: int) -> list[int]:
        key = tuple([at for at, family in enumerate(self.families) if stage in family.stages])
        if key not in self._orders:
            own = {self.families[at].variable: at for at in key}
            parents = [
                [p for p, lag in self.families[own[v]].parents if not lag] if v in own else []
                for v in range(len(self.variables))
            ]
            self._orders[key] = [
                own[v] for v in parents_first(parents, [*self.numbers]) if v in own
            ]
        return self._orders[key]


def _early(name: str, node: Node, first: Node | Sequence[Node]) -> tuple[Sequence[Node], int]:
    """The nodes of the first steps, and the step from which `node` takes over."""
    listed: Sequence[Any] = first if isinstance(first, list | tuple) else [first]
    earlier = [Previous(*pair) for pair in map(name_and_lag, node.parents) if pair[1]]
    if earlier and not listed:
        raise ModelError(
            f"{name!r} has the parent {earlier[0]!r}, which its first step lacks. Say how it "
            f"starts, as in first={{{name!r}: a node without that parent}}."
        )
    return listed, max([len(listed), *[parent.lag for parent in earlier]])


def _checked_node(name: str, node: object) -> Node:
    if not isinstance(node, Node):
        raise ModelError(f"{name!r} must be a node such as po.Table(...), not {node!r}.")
    return node


def _number_kind(node: Node) -> tuple[object, ...]:
    return node.is_leaf, node.takes_numbers, getattr(node, "scale", None)
