"""Turns the numbers of a network into bins, for the formats that cannot hold them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats.export import MOST_EXPANDED, kind_of, require_network, warn, with_nodes
from posteriori.model.gaussian import Gaussian
from posteriori.model.linear import LinearNode
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.model.utility import Utility
from posteriori.network import Network
from posteriori.variables import listing

_MOST_BINS = 24
_USUAL_CELLS = 2**16  # a number gets fewer bins where a table would be larger
_DRAWS = 2**14
_MOST_DRAWN = 2**24  # of all variables together


class Cut(NamedTuple):
    """A number's bins, and on its own scale their inner edges and the mean and variance in each."""

    bins: Bins
    inner_edges: Floats
    means: Floats
    variances: Floats


def without_numbers(net: Network, format_title: str, *, gaussians: bool = False) -> Network:
    """The network with a table over bins for each number, unless it has only such `gaussians`."""
    require_network(net, format_title)
    numbers = {name: node for name, node in net.nodes.items() if kind_of(node) == "gaussian"}
    others = {name: node for name, node in net.nodes.items() if name not in numbers}
    children = {n: node for n, node in others.items() if numbers.keys() & node.parents}
    are_plain = not children and all(isinstance(node, Gaussian) for node in numbers.values())
    if not numbers or (gaussians and are_plain):
        return net
    counts = _bin_counts(net, {**numbers, **children}, format_title)
    drawn = net.sample(min(_DRAWS, 256 + _MOST_DRAWN // len(net.nodes)), rng=0)
    cuts = {name: _cut(drawn[name], counts[name], node) for name, node in numbers.items()}
    warn(
        f"{format_title} cannot hold {listing(list(numbers))} as numbers, so they are cut into "
        f"{_span([len(cut.bins) for cut in cuts.values()])} bins, and answers are approximate. "
        "A .json file holds them exactly."
    )
    changed: dict[str, Node] = {}
    for name, node in (numbers | children).items():
        parents = [cuts[parent] for parent in node.parents if parent in cuts]
        if name in cuts:
            rows = _rows(name, node, parents, cuts[name])
            changed[name] = Table(cuts[name].bins, rows, node.parents, **node.annotations)
        elif isinstance(node, Utility):
            values, _ = _moments(_form(node), parents)
            changed[name] = Utility(values, node.parents, **node.annotations)
    return with_nodes(net, changed)


def normal_rows(form: Floats, parents: Sequence[Cut], own: Cut) -> Floats:
    """P(each bin given the discrete parents and then the bins of the numeric ones)."""
    from scipy.special import ndtr

    mean, variance = (array[..., None] for array in _moments(form, parents))
    gaps = np.r_[-math.inf, own.inner_edges, math.inf] - mean
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.where(variance > 0, gaps / np.sqrt(variance), np.where(gaps > 0, np.inf, -np.inf))
    return np.where(z[..., :-1] < 0, np.diff(ndtr(z)), np.diff(-ndtr(-z)))  # keeps both tails


def _moments(form: Floats, parents: Sequence[Cut]) -> tuple[Floats, Floats]:
    """What a parent may vary within its bin counts as noise."""
    form = form.reshape(*form.shape[:-1], *[1] * len(parents), -1)
    mean, variance = form[..., 0], form[..., -1] ** 2
    for at, parent in enumerate(parents, 1):
        shape = [-1] + [1] * (len(parents) - at)
        mean = mean + form[..., at] * parent.means.reshape(shape)
        variance = variance + form[..., at] ** 2 * parent.variances.reshape(shape)
    return mean, variance


def _form(node: LinearNode) -> Floats:
    return np.column_stack(node.linear_form()).reshape(*node.group_shape, -1)


def _rows(name: str, node: Node, parents: Sequence[Cut], own: Cut) -> Floats:
    if isinstance(node, LinearNode):
        return normal_rows(_form(node), parents, own)
    assert isinstance(node, Measurement)
    just_below = np.nextafter(own.inner_edges, -math.inf)  # since a count may lie on an edge
    below = node.variable(name).predictives.cdf(just_below[:, None]).T
    return np.asarray(np.diff(below, prepend=0, append=1).clip(0).reshape(*node.group_shape, -1))


def _bin_counts(net: Network, nodes: dict[str, Node], format_title: str) -> dict[str, int]:
    """As many bins for each number as the largest table that it is in can afford."""
    counts = dict.fromkeys(nodes, _MOST_BINS)
    for name, node in nodes.items():
        if kind_of(node) == "decision":
            continue
        family = [*node.parents, name]
        numeric = [member for member in family if kind_of(net.nodes[member]) == "gaussian"]
        groups = math.prod(len(net.nodes[member].states) or 1 for member in family)
        if groups * 2 ** len(numeric) > MOST_EXPANDED:
            raise ModelError(
                f"{format_title} needs a table over bins for {name!r}, but with "
                f"{len(node.parents)} parents it would pass {MOST_EXPANDED:,} entries. "
                "Write a .json file."
            )
        affordable = max(2, int((_USUAL_CELLS / groups) ** (1 / len(numeric))))
        counts |= {member: min(counts[member], affordable) for member in numeric}
    return counts


def _cut(drawn: Floats, count: int, node: Node) -> Cut:
    """Edges at quantiles that are closer in the tails, where a bin would else be very wide."""
    even = np.arange(1, count) / count
    edges = np.unique(np.quantile(drawn, even**2 * (3 - 2 * even), method="inverted_cdf"))
    gaps = np.diff(np.unique([drawn.min(), *edges, drawn.max()])).tolist()
    digits = 1 - math.floor(math.log10(min(gaps, default=1)))  # a tenth of the narrowest bin
    edges = np.unique([round(float(edge), digits) for edge in edges])
    bins = Bins([-math.inf, *edges, math.inf])
    at = bins.find(drawn)
    if isinstance(node, LinearNode) and node.scale:
        drawn, edges = node.scale.forward(drawn), node.scale.forward(edges)
    sizes = np.bincount(at, minlength=len(bins)).clip(1)
    starts = np.r_[edges[0], edges]  # which is also where a bin without a draw lies
    means = starts + np.bincount(at, drawn - starts[at], len(bins)) / sizes
    return Cut(bins, edges, means, np.bincount(at, (drawn - means[at]) ** 2, len(bins)) / sizes)


def _span(counts: list[int]) -> str:
    return " to ".join(map(str, sorted({min(counts), max(counts)})))
