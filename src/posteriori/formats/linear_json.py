"""The JSON in which pgmpy saves a linear Gaussian network."""

import json
import math
from collections.abc import Iterator
from typing import Any

from posteriori.errors import Error, ModelError
from posteriori.formats.export import is_plain_gaussian, report, require_network, variance_of
from posteriori.formats.native_entries import entries_in, number, of_type, with_entries
from posteriori.model.gaussian import Gaussian
from posteriori.network import Network

_INTERCEPT = "(Intercept)"


def parse(text: str) -> Network:
    return network_of(entries_in(text))


def network_of(file: Any) -> Network:
    with_entries(file, "A network of pgmpy's", ("nodes", "arcs", "cpds"))
    names = [of_type(name, str, "A name") for name in of_type(file["nodes"], list, "The nodes")]
    cpds, nodes = with_entries(file["cpds"], "The entry 'cpds'", tuple(names)), {}
    for name in names:
        try:
            nodes[name] = _gaussian(cpds[name])
        except Error as error:
            raise ModelError(f"In the node {name!r}: {error}") from None
    net = Network(nodes)
    listed = {repr(arc) for arc in of_type(file["arcs"], list, "The arcs")}
    for arc in sorted(listed ^ {repr(list(arc)) for arc in net.arcs}):
        raise ModelError(f"The arcs and the parents disagree on {arc:.100}. Make them agree.")
    return net


def _gaussian(cpd: Any) -> Gaussian:
    with_entries(cpd, "A cpd", ("coefficients", "variance", "parents"))
    parents = [of_type(p, str, "A parent") for p in of_type(cpd["parents"], list, "The parents")]
    given = with_entries(cpd["coefficients"], "The entry 'coefficients'", (_INTERCEPT, *parents))
    if (variance := _only(cpd["variance"])) < 0:
        raise ModelError(f"The variance must be 0 or more, not {variance}.")
    slopes = {parent: _only(given[parent]) for parent in parents}
    return Gaussian(_only(given[_INTERCEPT]), math.sqrt(variance), slopes)


def _only(values: Any) -> float:
    return number(values[0] if isinstance(values, list) and len(values) == 1 else values)


def render(net: Network) -> Iterator[str]:
    require_network(net, "pgmpy's JSON")
    if _INTERCEPT in net.nodes:
        raise ModelError(f"pgmpy's JSON cannot hold the name {_INTERCEPT!r}. Rename the variable.")
    cpds = {}
    for name, node in net.nodes.items():
        if not is_plain_gaussian(node) or node.discrete_parents:
            raise ModelError(
                f"pgmpy's JSON holds only Gaussians whose parents are Gaussians, and {name!r} is "
                "not one. End the file's name in .json alone."
            )
        terms = {_INTERCEPT: node.intercept, **node.slopes}
        cpds[name] = {
            "coefficients": {term: [value.item()] for term, value in terms.items()},
            "variance": [variance_of(node.sd.item())],
            "parents": node.parents,
        }
    annotated = [name for name, node in net.nodes.items() if any(node.annotations.values())]
    report("pgmpy's JSON", "the titles, descriptions and positions", annotated)
    yield json.dumps({"nodes": list(cpds), "arcs": list(net.arcs), "cpds": cpds}, indent=2) + "\n"
