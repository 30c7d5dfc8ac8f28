"""Our own model file: JSON that keeps everything. docs/model-file.md describes it."""

import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any, TypeVar

from posteriori.errors import Error, ModelError
from posteriori.formats import linear_json
from posteriori.formats.native_entries import entries_in, of_type, with_entries
from posteriori.formats.native_nodes import entries_of, node_from, states_in
from posteriori.model.node import Node, checked_parents
from posteriori.model.training import Training
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork
from posteriori.undirected import FactorGraph, Joint
from posteriori.variables import Variable

T = TypeVar("T")

VERSION = 2

_ABOUT = "title", "description", "learnt_arcs", "training"
_OF_TIME = "first", "static", "time", "series", "step"


def render(model: Network | DynamicNetwork | FactorGraph | Joint) -> Iterator[str]:
    yield f'{{\n  "format": "posteriori",\n  "version": {VERSION},\n'
    if isinstance(model, Network):
        yield from _about(model, learnt_arcs=model.learnt_arcs)
        yield from _nodes("nodes", model.nodes)
        if model._structures:
            from posteriori.formats.native_structures import entries_of_structures

            yield ',\n  "structures": {'
            yield from _entries(entries_of_structures(model._structures), "    ")
            yield "\n  }"
    elif isinstance(model, DynamicNetwork):
        learnt = any(node.learnt_arcs for node in model.nodes.values())
        times = {"time": model.time, "series": model.series, "step": model.step}
        yield from _about(model, **times, learnt_arcs=learnt)
        yield from [*_nodes("static", model.static), ",\n"] if model.static else ()
        yield from _nodes("nodes", model.nodes)
        yield ",\n"
        yield from _nodes("first", model.first)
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


def parse(text: str) -> Network | DynamicNetwork | FactorGraph:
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
    if "factors" in file:
        return _factor_graph(file)
    of_type(file.get("learnt_arcs", False), bool, "learnt_arcs")
    if "training" in file:
        file["training"] = _training(file["training"])
    return _dynamic_network(file) if file.keys() & _OF_TIME else _network(file)


def _about(model: Network | DynamicNetwork, **others: object) -> Iterator[str]:
    training = model.training and asdict(model.training)
    about = {"title": model.title, "description": model.description, **others, "training": training}
    return (f"  {_text(key)}: {_text(value)},\n" for key, value in about.items() if value)


def _nodes(key: str, nodes: Mapping[str, Node | tuple[Node, ...]]) -> Iterator[str]:
    yield f'  "{key}": {{'
    for comma, (name, own) in zip(_commas(), nodes.items(), strict=False):
        listed, opening, closing = (own, "[", "]") if isinstance(own, tuple) else ([own], "", "")
        yield f"{comma}\n    {_text(name)}: {opening}"
        for between, node in zip(_commas(), listed, strict=False):
            yield between + "{"
            yield from _entries(entries_of(node), "      ")
            yield "\n    }"
        yield closing
    yield "\n  }"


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
    with_entries(file, "A network", ("nodes",), (*_ABOUT, "structures"))
    structures, entries = file.pop("structures", None), file.pop("nodes")
    variables = _variables(entries, "nodes")
    nodes = _each(entries, "nodes", lambda _, entry: node_from(entry, variables))
    net = Network(nodes, **file)
    if structures is None:
        return net
    from posteriori.formats.native_structures import structures_from

    try:
        return net._with_structures(structures_from(structures, net._model))
    except Error as error:
        raise ModelError(f'In "structures", which you may delete: {error}') from None


def _dynamic_network(file: dict[str, Any]) -> DynamicNetwork:
    with_entries(file, "A dynamic network", ("nodes",), _ABOUT + _OF_TIME)
    nodes, first, static = (file.pop(key, {}) for key in ("nodes", "first", "static"))
    variables = _variables(static, "static nodes") | _variables(nodes, "nodes")
    learnt = file.pop("learnt_arcs", False)
    for key in file.keys() & {"time", "series", "step"}:
        of_type(file[key], str, key)

    def latest(_: str, entry: Any) -> Node:
        return node_from(entry, variables).replace(learnt_arcs=learnt)

    def earlier(name: str, entries: Any) -> list[Node]:
        for entry in of_type(entries, list, 'Its entry in "first"'):
            states_in(entry)
        return [latest(name, entry) for entry in entries]

    return DynamicNetwork(
        _each(nodes, "nodes", latest),
        _each(first, "first nodes", earlier),
        _each(static, "static nodes", latest),
        **file,
    )


def _variables(entries: Any, what: str) -> dict[str, Variable]:
    return _each(entries, what, lambda name, entry: Variable(name, states_in(entry)))


def _each(entries: Any, what: str, read: Callable[[str, Any], T]) -> dict[str, T]:
    """What is read from each entry. A fault gets the name of its node."""
    results = {}
    for name, entry in of_type(entries, dict, f"The {what}").items():
        try:
            results[name] = read(name, entry)
        except Error as error:
            raise ModelError(f"In the {what.removesuffix('s')} {name!r}: {error}") from None
    return results


def _training(entry: Any) -> Training:
    usual = {field.name: field.default for field in fields(Training)}
    given = with_entries(entry, "The training", ("rows",), tuple(usual))
    for key, value in given.items():
        if isinstance(usual[key], tuple):
            given[key] = checked_parents(value, f"The training's {key}")
        else:
            of_type(value, type(usual[key]), f"The training's {key}")
    return Training(**given)
