"""What the writers have in common: full tables, exact numbers, and reports of what is lost."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeGuard

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats.limits import MOST_CELLS
from posteriori.formats.scope import Kind
from posteriori.model.decision import Decision, information
from posteriori.model.gaussian import Gaussian
from posteriori.model.linear import LinearNode
from posteriori.model.node import Node
from posteriori.model.noisy import NoisyMax
from posteriori.model.utility import Utility
from posteriori.network import Network
from posteriori.variables import listing

MOST_EXPANDED = 2**20
"""The most entries in a table that is written in place of a noisy node."""


class FormatWarning(UserWarning):
    """A model file lacks something: its format cannot hold it, or its author left it out."""


def report(format_title: str, what: str, names: Sequence[object]) -> None:
    """Warn that the format does not hold `what` of these variables, if there are any."""
    if names:
        warn(f"{format_title} cannot hold {what} of {listing(names)}. A .json file can.")


def warn(message: str) -> None:
    warnings.warn(message, FormatWarning, stacklevel=2)


def require_network(model: object, format_title: str) -> None:
    if not isinstance(model, Network):
        raise ModelError(f"{format_title} holds a Network, not a {type(model).__name__}.")


def kind_of(node: Node) -> Kind:
    if isinstance(node, Decision | Utility):
        return "decision" if node.states else "utility"
    return "chance" if node.states else "gaussian"


def is_plain_gaussian(node: Node) -> TypeGuard[Gaussian]:
    """Whether it is normal in the user's own units, as other programs' Gaussians are."""
    return type(node) is Gaussian and not node.scale


def form_of_node(node: LinearNode) -> Floats:
    """The intercept, slopes and sd along a last axis, after one for each discrete parent."""
    return np.column_stack(node.linear_form()).reshape(*node.group_shape, -1)


def with_nodes(net: Network, nodes: Mapping[str, Node]) -> Network:
    """The network with these nodes in place of those of the same names."""
    if not nodes:
        return net
    about = {key: getattr(net, key) for key in ("title", "description", "learnt_arcs")}
    return Network({**net.nodes, **nodes}, **about)


def with_all_arcs_of_memory(net: Network) -> Network:
    """The network for a format in which a decision knows its parents and nothing else."""
    if not any(isinstance(node, Decision) for node in net.nodes.values()):
        return net
    known = information(net.nodes).items()
    return with_nodes(net, {name: net.nodes[name].replace(parents=own) for name, own in known})


def tables(
    net: Network,
    format_title: str,
    *,
    keep: Sequence[str] = (),
    strengths: bool = False,
    decisions: bool = False,
) -> dict[str, Floats]:
    """Each node's numbers, shaped as a reader's `Scope` is, but for those to `keep` as they are."""
    for name, node in () if decisions else net.nodes.items():
        if isinstance(node, Decision | Utility):
            raise ModelError(
                f"{format_title} cannot hold {name!r}, which is a {type(node).__name__}. "
                "Write a .json, .xdsl, .net or .bifxml file."
            )
    kept = {*keep, *[name for name, node in net.nodes.items() if isinstance(node, Decision)]}
    nodes = {name: node for name, node in net.nodes.items() if name not in kept}
    rows = {name: _rows(name, node, format_title) for name, node in nodes.items()}
    if sum(table.size for table in rows.values()) > MOST_CELLS:
        raise ModelError(f"The tables pass {MOST_CELLS:,} entries, so they could not be read back.")
    if noisy := [name for name, node in nodes.items() if isinstance(node, NoisyMax)]:
        warn(f"{format_title} holds the noisy nodes {listing(noisy)} as full tables.")
    if not strengths:
        report(format_title, "the strengths", [n for n, node in nodes.items() if node.is_uncertain])
    return rows


def _rows(name: str, node: Node, format_title: str) -> Floats:
    """The product of the node's conditionals, summed over the helper variables between them."""
    if isinstance(node, Utility):
        return node.values[..., None]
    if isinstance(node, Gaussian):
        return form_of_node(node)
    chain = node.conditionals(0, tuple(range(len(node.parents))), int)  # the numbers go unused
    rows, *links = [table for _, table in chain]
    if not links:
        return rows
    size = rows.size * math.prod(link.shape[1] for link in links)
    if size > MOST_EXPANDED or len(node.parents) > 62:
        raise ModelError(
            f"{format_title} needs a full table for the noisy node {name!r}, but with "
            f"{len(node.parents)} parents it would pass {MOST_EXPANDED:,} entries. "
            "Write a .json file."
        )
    for link in links:
        rows = np.tensordot(rows, link, 1)
    return rows


def variance_of(sd: float) -> float:
    """The square, without stray last digits if its root is the same without them."""
    short = float(f"{sd * sd:.15g}")
    return short if math.sqrt(short) == sd else sd * sd


def lines(rows: Floats, separator: str = " ") -> Iterator[str]:
    """Each row as text, with just the digits that give its numbers back exactly."""
    flat = rows.reshape(-1, rows.shape[-1])
    step = 1 + 2**14 // flat.shape[1]
    for start in range(0, len(flat), step):
        for row in flat[start : start + step].tolist():
            yield separator.join(map(repr, row))
