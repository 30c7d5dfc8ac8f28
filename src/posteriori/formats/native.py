"""Our own model file: JSON that keeps everything. docs/model-file.md describes it."""

import itertools
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any

from posteriori.errors import Error, ModelError
from posteriori.formats import linear_json
from posteriori.formats.native_entries import entries_in, of_type, with_entries
from posteriori.formats.native_nodes import entries_of, node_from, states_in
from posteriori.model.node import checked_parents
from posteriori.model.training import Training
from posteriori.network import Network
from posteriori.undirected import FactorGraph, Joint
from posteriori.variables import Variable

VERSION = 2


def render(model: Network | FactorGraph | Joint) -> Iterator[str]:
    yield f'{{\n  "format": "posteriori",\n  "version": {VERSION},\n'
    if isinstance(model, Network):
        training = model.training and asdict(model.training)
        about: dict[str, Any] = {"title": model.title, "description": model.description}
        about |= {"learnt_arcs": model.learnt_arcs, "training": training}
        yield from (f"  {_text(key)}: {_text(value)},\n" for key, value in about.items() if value)
        yield '  "nodes": {'
        for comma, (name, node) in zip(_commas(), model.nodes.items(), strict=False):
            yield f"{comma}\n    {_text(name)}: {{"
            yield from _entries(entries_of(node), "      ")
            yield "\n    }"
        yield "\n  }"
        if model._structures:
            from posteriori.formats.native_structures import entries_of_structures

            yield ',\n  "structures": {'
            yield from _entries(entries_of_structures(model._structures), "    ")
            yield "\n  }"
    else:
        factors = (
            model.factors
            if isinstance(model, FactorGraph)
            else [(tuple(model.variables), model.probabilities)]
        )
        listed = ({"variables": names, "weights": cells.tolist()} for names, cells in factors)
        yield f'  "variables": {_text(dict(model.variables))},'
        yield from _entries({"factors": listed}, "  ")
    yield "\n}\n"


def parse(text: str) -> Network | FactorGraph:
    file = entries_in(text)
    if isinstance(file, dict) and "cpds" in file and "format" not in file:
        return linear_json.network_of(file)
    if not isinstance(file, dict) or file.pop("format", None) != "posteriori":
        raise ModelError('It is not a Posteriori model, which has "format": "posteriori".')
    if (version := file.pop("version", None)) not in range(1, VERSION + 1):  # 2 only added entries
        raise ModelError(
            f"Its version is {version!r:.40}, and this release reads up to {VERSION}. "
            "Upgrade Posteriori."
        )
    return _factor_graph(file) if "factors" in file else _network(file)


def _entries(entries: Mapping[str, Any], indent: str) -> Iterator[str]:
    for comma, (key, value) in zip(_commas(), entries.items(), strict=False):
        yield f"{comma}\n{indent}{_text(key)}: "
        if isinstance(value, Iterator):
            yield "["
            yield from (
                f"{c}\n{indent}  {_text(i)}" for c, i in zip(_commas(), value, strict=False)
            )
            yield f"\n{indent}]"
        else:
            yield _text(value)


def _commas() -> Iterator[str]:
    return itertools.chain([""], itertools.repeat(","))


def _text(value: object) -> str:
    """Letters of any script stay readable, but nothing that could steer a terminal does."""
    text = _readable(value)
    return text if text.isprintable() else json.dumps(value)


_readable = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _factor_graph(file: dict[str, Any]) -> FactorGraph:
    with_entries(file, "A factor graph", ("variables", "factors"))
    listed = of_type(file["factors"], list, "The factors")
    factors = [with_entries(factor, "A factor", ("variables", "weights")) for factor in listed]
    return FactorGraph(file["variables"], [(f["variables"], f["weights"]) for f in factors])


def _network(file: dict[str, Any]) -> Network:
    allowed = "title", "description", "learnt_arcs", "training", "structures"
    structures = with_entries(file, "A network", ("nodes",), allowed).pop("structures", None)
    entries = of_type(file.pop("nodes"), dict, "The nodes")
    variables: dict[str, Variable] = {}
    nodes = {}
    name = ""
    try:
        for name, entry in entries.items():
            variables[name] = Variable(name, states_in(entry))
        for name, entry in entries.items():
            nodes[name] = node_from(entry, variables)
    except Error as error:
        raise ModelError(f"In the node {name!r}: {error}") from None
    of_type(file.get("learnt_arcs", False), bool, "learnt_arcs")
    if "training" in file:
        file["training"] = _training(file["training"])
    net = Network(nodes, **file)
    if structures is None:
        return net
    from posteriori.formats.native_structures import structures_from

    try:
        return net._with_structures(structures_from(structures, net._model))
    except Error as error:
        raise ModelError(f'In "structures", which you may delete: {error}') from None


def _training(entry: Any) -> Training:
    usual = {field.name: field.default for field in fields(Training)}
    given = with_entries(entry, "The training", ("rows",), tuple(usual))
    for key, value in given.items():
        if isinstance(usual[key], tuple):
            given[key] = checked_parents(value, f"The training's {key}")
        else:
            of_type(value, type(usual[key]), f"The training's {key}")
    return Training(**given)
