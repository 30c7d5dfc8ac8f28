"""GeNIe's temporal plate. Its nodes hold the tables of step 0, and <dynamic> the later ones."""

from collections.abc import Callable, Mapping

from posteriori.errors import ModelError
from posteriori.formats.builder import LineError, NetworkBuilder, numbers
from posteriori.formats.elements import Element
from posteriori.formats.notes import restored_name
from posteriori.formats.scope import Scope
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork
from posteriori.temporal.previous import Previous
from posteriori.variables import Variable


class Plate:
    """Refuses what we have seen in no file of GeNIe's, since its layout would be a guess."""

    def __init__(self, root: Element, builder: NetworkBuilder) -> None:
        self._repeated: dict[str, Element] = {}
        for element in root.one("nodes").children:
            name, kind = element.attributes.get("id", ""), element.attributes.get("dynamic")
            if kind == "plate" and element.tag in ("cpt", "deterministic", "noisymax", "equation"):
                self._repeated[name] = element
            elif kind not in (None, "normal"):
                feature = element.tag if kind == "plate" else kind[:20]
                builder.refuse(element.line, name, f"temporal {feature} node")
        self._later: dict[str, Element] = {}
        for table in [table for dynamic in root.all("dynamic") for table in dynamic.children]:
            name = table.attributes.get("id", "")
            if {name, *table.words("parents")} - self._repeated.keys():
                builder.refuse(table.line, name, "off-plate temporal arc")
            elif table.attributes.get("order") != "1":
                builder.refuse(table.line, name, "higher-order temporal arc")
            elif table.tag != "cpt":
                builder.refuse(table.line, name, f"temporal {table.tag} node")
            elif self._later.setdefault(name, table) is not table:
                raise LineError(table.line, f"{name!r} has two temporal tables. Remove one.")

    def model(self, net: Network, note: Callable[[Element], str]) -> Network | DynamicNetwork:
        """From the network of step 0, whose names a node's `note` may have restored."""
        if not self._repeated:
            return net
        names = {name: restored_name(name, note(own)) for name, own in self._repeated.items()}
        repeated = set(names.values())
        static = {name: node for name, node in net.nodes.items() if name not in repeated}
        nodes = {name: node for name, node in net.nodes.items() if name in repeated}
        first = {names[name]: nodes[names[name]] for name in self._later}
        for name, table in self._later.items():
            try:
                nodes[names[name]] = _later_node(table, net, names)
            except ModelError as error:
                raise LineError(table.line, error) from None
        return DynamicNetwork(nodes, first, static, title=net.title, description=net.description)


def _later_node(table: Element, net: Network, names: Mapping[str, str]) -> Node:
    """The parents in its own step vary slowest, and then those that the table lists."""
    name, states = names[table.attributes["id"]], net.variables
    parents = [Variable(parent, states[parent]) for parent in net.nodes[name].parents]
    parents += [Variable(Previous(names[p]), states[names[p]]) for p in table.words("parents")]
    members = [*parents, child := Variable(name, states[name])]
    if not all(member.states for member in members):
        raise ModelError(f"The temporal table of {name!r} covers a number, which has no states.")
    cells = numbers(table.one("probabilities").text.split())
    rows = Scope.of(members, "chance", noisy=False).shaped(cells)
    node = Table(child.states, rows, [p.name for p in parents], **net.nodes[name].annotations)
    return node.bound(child, parents)
