"""The front door to dynamic networks: thin methods that delegate."""

import itertools
from collections.abc import Mapping
from types import MappingProxyType

from posteriori.model.node import Immutable, Node, checked_annotations
from posteriori.model.training import Training
from posteriori.network import Network, outline
from posteriori.printing.text import count, printable
from posteriori.temporal.template import First, Template
from posteriori.temporal.unrolling import unrolled


class DynamicNetwork(Immutable):
    """A network whose nodes repeat in every step, and may have parents in earlier steps.

    Parameters
    ----------
    nodes
        The node of each variable of a step. `po.Previous` names a parent in an earlier step.
    first
        For each node that looks back, the node that serves until its parents exist. A list gives
        one for step 0, one for step 1 and so on, and each may look back as far as step 0.
    static
        Nodes that exist once, and may be parents in every step.
    title, description
        What people read.
    time, series
        The columns that order and group the rows of a table, where a call names no others.
    training
        What it remembers of the data that it was learnt from.

    Raises
    ------
    ModelError
        For a cycle within a step, an unknown parent, a missing first node, or a node that does not
        fit its parents.
    """

    title: str
    description: str
    time: str | None
    series: str | None
    training: Training | None
    _template: Template

    def __init__(
        self,
        nodes: Mapping[str, Node],
        first: First | None = None,
        static: Mapping[str, Node] | None = None,
        *,
        title: str = "",
        description: str = "",
        time: str | None = None,
        series: str | None = None,
        training: Training | None = None,
    ) -> None:
        vars(self).update(
            checked_annotations({"title": title, "description": description}),
            _template=Template(nodes, first or {}, static or {}),
            time=time,
            series=series,
            training=training,
        )

    @property
    def variables(self) -> tuple[str, ...]:
        """The names, those of the static variables first."""
        return tuple(self._template.numbers)

    @property
    def nodes(self) -> Mapping[str, Node]:
        """The node of each variable of a step, once the first steps are over."""
        return MappingProxyType(self._parts()[0])

    @property
    def first(self) -> Mapping[str, tuple[Node, ...]]:
        """The nodes of the first steps, for the variables that have such."""
        return MappingProxyType(self._parts()[1])

    @property
    def static(self) -> Mapping[str, Node]:
        """The nodes that exist once."""
        return MappingProxyType(self._parts()[2])

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        """The (parent, child) pairs of `static` and `nodes`. A parent may be a `Previous`."""
        nodes = itertools.chain(self.static.items(), self.nodes.items())
        return tuple([(parent, child) for child, node in nodes for parent in node.parents])

    @property
    def is_uncertain(self) -> bool:
        """Whether the parameters of some node have a distribution."""
        return any(family.node.is_uncertain for family in self._template.families)

    @property
    def notes(self) -> list[str]:
        """Sentences on how it was learnt, which bear on how far its intervals can be trusted."""
        arcs = "The arcs were learnt: they need not be causes, and intervals take them as given."
        are_learnt = any(node.learnt_arcs for node in self.nodes.values())
        return (self.training.notes() if self.training else []) + [arcs] * are_learnt

    def unroll(self, steps: int) -> Network:
        """An ordinary network of so many steps, whose copies of a table are still one table.

        The copies are named "rain[0]", "rain[1]" and so on. A static variable keeps its name.
        """
        nodes = unrolled(self._template, steps)
        return Network(nodes, title=self.title, description=self.description)

    def with_strength(self, strength: float) -> "DynamicNetwork":
        """The network with each row of each certain table worth so many observations."""
        nodes = [family.node.with_strength(strength) for family in self._template.families]
        return self.replace(_template=Template(*self._template.parts(nodes)))

    def _parts(self) -> tuple[dict[str, Node], dict[str, tuple[Node, ...]], dict[str, Node]]:
        return self._template.parts([family.node for family in self._template.families])

    def __repr__(self) -> str:
        size = f"{count(len(self.nodes), 'variable')} a step, {count(len(self.arcs), 'arc')}"
        static = {f"{name} (static)": node for name, node in self.static.items()}
        heading = f"{printable(self.title or 'Dynamic network')}: {size}"
        return "\n".join([heading, outline({**static, **self.nodes}), *map(printable, self.notes)])
