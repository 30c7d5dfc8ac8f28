"""A choice among options, and what is known when it is made."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.model.bound import BoundNodes, bind
from posteriori.model.findings import Findings
from posteriori.model.graph import parents_first
from posteriori.model.node import Annotations, Conditional, Marginal, Node
from posteriori.model.rows import read_only
from posteriori.model.tables import Table
from posteriori.variables import Label, Variable


class Decision(Node):
    """A variable whose state is chosen. `net.solve` finds how to choose it.

    Parameters
    ----------
    options
        The labels of what can be done, in order. They are its `states`.
    parents
        What is seen before choosing.
    remembers
        Whether it also knows every earlier decision, and all that those knew. If not, it knows
        its parents alone, as in a limited-memory influence diagram.
    """

    remembers: bool
    takes_numbers = True

    def __init__(
        self,
        options: Iterable[Label],
        parents: Iterable[str] = (),
        *,
        remembers: bool = True,
        **annotations: Unpack[Annotations],
    ) -> None:
        super().__init__(options, parents, **annotations)
        vars(self).update(remembers=bool(remembers))

    def bound(self, variable: Variable, parents: Sequence[Variable]) -> Self:
        return self

    def conditionals(
        self, own: int, parents: tuple[int, ...], new_variable: Callable[[], int]
    ) -> list[Conditional]:
        """An option at random, which rules nothing out and tells nothing of the parents."""
        return [((own,), np.full(len(self.states), 1 / len(self.states)))]

    def with_parent(self, parent: Variable) -> Self:
        return self.replace(parents=(*self.parents, parent.name))

    def without_parent(self, parent: str, marginal: Marginal) -> Self:
        return self.replace(parents=tuple([name for name in self.parents if name != parent]))

    def with_parent_state(self, parent: Variable, like: int) -> Self:
        return self

    def with_state(self, name: str, label: Label) -> Self:
        return self.replace(states=(*self.states, label))

    def __repr__(self) -> str:
        memory = "" if self.remembers else ", remembers=False"
        return f"Decision({list(self.states)}, parents={list(self.parents)}{memory})"


class DecisionRule(Table):
    """A decision that follows a policy, and so has become a table of zeros and ones."""

    @classmethod
    def of(
        cls, decision: Node, variable: Variable, parents: Sequence[Variable], chosen: ArrayLike
    ) -> Table:
        """`chosen` has an axis for each parent, and holds the position of an option."""
        rows = read_only(one_hot(chosen, variable.size))
        return cls.already_checked(variable, parents, rows, **decision.annotations)


def one_hot(positions: ArrayLike, size: int) -> Floats:
    """A row for each position, which is certain of that state."""
    return np.asarray(np.asarray(positions)[..., None] == np.arange(size), float)


def taken(nodes: Mapping[str, Node], findings: Findings) -> dict[str, Node]:
    """The nodes, with each decision fixed at the option that its finding names."""
    fixed = dict(nodes)
    for name, node in nodes.items():
        if isinstance(node, Decision):
            if name not in findings:
                raise ModelError(
                    f"The decision {name!r} is open, so the network has no probabilities yet. For "
                    "those under the best policy, use net.solve().beliefs or `posteriori decide`. "
                    f"Or take each decision, with a finding or net.do: {name}={node.states[0]!r}."
                )
            variable = node.variable(name)
            fixed[name] = DecisionRule.of(node, variable, (), variable.index(findings[name]))
    return fixed


def decision_order(network: BoundNodes) -> list[int]:
    """The decisions, each after those that lead to it. If one remembers, no other order may fit."""
    names, nodes = list(network.nodes), list(network.nodes.values())
    order: list[int] = []
    latest: dict[int, int] = {}  # how many decisions there are, up to the last above a variable
    needs_order = any(isinstance(node, Decision) and node.remembers for node in nodes)
    for variable in parents_first(network.parents):
        latest[variable] = max([latest[p] for p in network.parents[variable]], default=0)
        if isinstance(nodes[variable], Decision):
            if needs_order and latest[variable] < len(order):
                one, other = names[order[-1]], names[variable]
                raise ModelError(
                    f"The decisions {one!r} and {other!r} are in no order: no arcs lead from one "
                    "to the other. Make the earlier a parent of the later."
                )
            order.append(variable)
            latest[variable] = len(order)
    return order


def information(nodes: Mapping[str, Node]) -> dict[str, tuple[str, ...]]:
    """All that each decision knows, its parents first. The decisions come in order."""
    names, past, known = list(nodes), dict[str, None](), {}
    for name in map(names.__getitem__, decision_order(bind(nodes))):
        node = nodes[name]
        assert isinstance(node, Decision)
        known[name] = tuple(dict.fromkeys(node.parents) | (past if node.remembers else {}))
        past |= dict.fromkeys([*node.parents, name])
    return known
