"""Small networks to learn from. On the command line they are `example:cold` and so on."""

from collections.abc import Callable

from posteriori.examples.circuits import adder, adder_findings, circuit
from posteriori.examples.textbook import cold, five_nodes, oil, umbrella
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork

__all__ = [
    "EXAMPLES",
    "adder",
    "adder_findings",
    "circuit",
    "cold",
    "five_nodes",
    "oil",
    "umbrella",
]

EXAMPLES: dict[str, Callable[[], Network | DynamicNetwork]] = {
    "cold": cold,
    "five-nodes": five_nodes,
    "circuit": circuit,
    "adder": adder,
    "oil": oil,
    "umbrella": umbrella,
}
