"""Turns the numbers of a network into bins, for the formats that cannot hold them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats.export import (
    MOST_EXPANDED,
    form_of_node,
    is_plain_gaussian,
    kind_of,
    require_network,
    warn,
    with_nodes,
)
from posteriori.formats.thinning import thinned
from posteriori.model.linear import LinearNode
from posteriori.model.measurement import Measurement
from posteriori.model.node import Node
from posteriori.model.tables import Table
from posteriori.model.utility import Utility
from posteriori.network import Network
from posteriori.queries.sampling import Columns
from posteriori.variables import Variable, listing

_MOST_BINS, _FEW_BINS, _FEWEST_BINS = 24, 12, 8
_USUAL_CELLS = 2**16  # a larger table gets fewer bins, and fewer parents rather than too few bins
_DRAWS = 2**14
_MOST_DRAWN = 2**24  # of all variables together


class Cut(NamedTuple):
    """A number's bins, and on its own scale their inner edges and the mean and variance in each."""

    bins: Bins
    inner_edges: Floats
    means: Floats
    variances: Floats


class _Family(NamedTuple):
    """The parents that a number keeps, and its form on them. A measurement has none."""

    parents: tuple[str, ...]
    form: Floats | None = None


def without_numbers(net: Network, format_title: str, *, gaussians: bool = False) -> Network:
    """The network with a table over bins for each number, unless it has only such `gaussians`."""
    require_network(net, format_title)
    numbers = {name: node for name, node in net.nodes.items() if kind_of(node) == "gaussian"}
    others = {n: node for n, node in net.nodes.items() if n not in numbers}
    children = {n: node for n, node in others.items() if numbers.keys() & node.parents}
    are_plain = not children and all(map(is_plain_gaussian, numbers.values()))
    if not numbers or (gaussians and are_plain):
        return net
    drawn = _draws(net)
    utilities = {name: node for name, node in children.items() if isinstance(node, Utility)}
    families = {name: _family(net, node, drawn) for name, node in (numbers | utilities).items()}
    counts = _bin_counts(net, families)
    cuts = {name: _cut(drawn[name], counts[name], node) for name, node in numbers.items()}
    thin = [name for name, own in families.items() if own.parents != net.nodes[name].parents]
    _report(format_title, cuts, thin)
    binned = {name: _binned(name, net.nodes[name], own, cuts) for name, own in families.items()}
    return with_nodes(net, binned)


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


def _draws(net: Network) -> Columns:
    """With each decision taken at random, so that the bins cover every option."""
    even = {
        name: Table(node.states, np.full(len(node.states), 1 / len(node.states)))
        for name, node in net.nodes.items()
        if kind_of(node) == "decision"
    }
    return with_nodes(net, even).sample(min(_DRAWS, 256 + _MOST_DRAWN // len(net.nodes)), rng=0)


def _family(net: Network, node: Node, drawn: Columns) -> _Family:
    """Without the weakest numeric parents, if the node's table would be large."""
    if not isinstance(node, LinearNode):
        return _Family(node.parents)
    form, numeric = form_of_node(node), node.numeric_parents
    most = max(1, int(math.log(_USUAL_CELLS / math.prod(node.group_shape), _FEW_BINS)) - 1)
    if len(numeric) <= most:
        return _Family(node.parents, form)
    z = np.column_stack([_on_scale(net.nodes[parent], drawn[parent]) for parent in numeric])
    groups = np.zeros(len(z), int)
    for parent in node.discrete_parents:
        variable = Variable(parent, net.variables[parent])
        groups = groups * variable.size + list(map(variable.index, drawn[parent].tolist()))
    form, kept = thinned(form, groups, z, most)
    return _Family((*node.discrete_parents, *[numeric[at] for at in kept]), form)


def _on_scale(node: Node, x: Floats) -> Floats:
    return node.scale.forward(x) if isinstance(node, LinearNode) and node.scale else x


def _binned(name: str, node: Node, family: _Family, cuts: dict[str, Cut]) -> Node:
    parents, form = family
    above = [cuts[parent] for parent in parents if parent in cuts]
    if form is None:
        rows = _measured_rows(node, cuts[name])
    elif isinstance(node, Utility):
        return Utility(_moments(form, above)[0], parents, **node.annotations)
    else:
        rows = normal_rows(form, above, cuts[name])
    return Table(cuts[name].bins, rows, parents, **node.annotations)


def _measured_rows(node: Node, own: Cut) -> Floats:
    assert isinstance(node, Measurement)
    just_below = np.nextafter(own.inner_edges, -math.inf)  # since a count may lie on an edge
    below = node.variable("").predictives.cdf(just_below[:, None]).T
    return np.asarray(np.diff(below, prepend=0, append=1).clip(0).reshape(*node.group_shape, -1))


def _bin_counts(net: Network, families: dict[str, _Family]) -> dict[str, int]:
    """As many bins for each number as the largest table that it is in can afford."""
    counts = dict.fromkeys(families, _MOST_BINS)
    for name, (parents, _) in families.items():
        numeric = [
            member for member in (*parents, name) if kind_of(net.nodes[member]) == "gaussian"
        ]
        groups = math.prod(len(net.variables[parent]) or 1 for parent in parents)
        affordable = max(_FEWEST_BINS, int((_USUAL_CELLS / groups) ** (1 / len(numeric))))
        if groups * affordable ** len(numeric) > MOST_EXPANDED:
            raise ModelError(
                f"{name!r} needs a table over bins, but with {groups:,} joint states of its "
                f"parents it would pass {MOST_EXPANDED:,} entries. Write a .json file."
            )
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
    drawn, edges = _on_scale(node, drawn), _on_scale(node, edges)
    sizes = np.bincount(at, minlength=len(bins)).clip(1)
    starts = np.r_[edges[0], edges]  # which is also where a bin without a draw lies
    means = starts + np.bincount(at, drawn - starts[at], len(bins)) / sizes
    return Cut(bins, edges, means, np.bincount(at, (drawn - means[at]) ** 2, len(bins)) / sizes)


def _report(format_title: str, cuts: dict[str, Cut], thin: list[str]) -> None:
    counts = [len(cut.bins) for cut in cuts.values()]
    span = " to ".join(map(str, sorted({min(counts), max(counts)})))
    arcs = f" The weakest arcs into {listing(thin)} are left out." if thin else ""
    warn(
        f"{format_title} cannot hold {listing(list(cuts))} as numbers, so each is cut into {span} "
        f"bins, and answers are approximate.{arcs} A .json file holds them exactly."
    )
