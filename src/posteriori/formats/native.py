"""Our own model file: JSON that keeps everything. docs/model-file.md describes it."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from posteriori.errors import Error, ModelError
from posteriori.formats.builder import LineError
from posteriori.model.measurement import Measurement
from posteriori.model.node import Annotations, Node, checked_parents
from posteriori.model.noisy import NoisyMax, NoisyOr
from posteriori.model.rows import position_of
from posteriori.model.tables import Table
from posteriori.model.training import Training
from posteriori.network import Network
from posteriori.undirected import FactorGraph, Joint
from posteriori.variables import Variable, checked_states, listing, suggestion

VERSION = 1

_NOTES = tuple(Annotations.__annotations__)
_KINDS = {  # the entries that a node must have, and those that it may
    "table": (("states", "rows"), ("parents", "strength")),
    "noisy-or": (("causes",), ("leak",)),
    "noisy-max": (("states", "causes"), ("leak", "descending")),
    "measurement": (("model",), ("parents", "pooled")),
}
_NOISY_OR_STATES = (False, True)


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
            yield from _entries(_plain(node, model), "      ")
            yield "\n    }"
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
    try:
        file = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise LineError(error.lineno, f"This is not JSON: {error.msg}.") from None
    except RecursionError:
        raise ModelError("Its lists are nested far deeper than a model's are.") from None
    except ValueError as error:
        raise ModelError(str(error)) from None
    if not isinstance(file, dict) or file.pop("format", None) != "posteriori":
        raise ModelError('It is not a Posteriori model, which has "format": "posteriori".')
    if (version := file.pop("version", None)) != VERSION:
        raise ModelError(
            f"Its version is {version!r:.40}, and this release reads version {VERSION}. "
            "Upgrade Posteriori."
        )
    return _factor_graph(file) if "factors" in file else _network(file)


def _plain(node: Node, net: Network) -> dict[str, Any]:
    """The node's entries. An iterator is written with a line for each item."""
    notes = {key: value for key, value in node.annotations.items() if value}
    if isinstance(node, Measurement):
        from posteriori.forecasting.saving import to_data

        own = {"parents": node.parents, "pooled": node.pooled, "model": to_data(node.model)}
        return {"kind": "measurement", **notes, **own}
    if isinstance(node, NoisyMax):
        causes = (
            {"parent": parent, "state": label, "p": node._plain(row)}
            for parent, rows in zip(node.parents, node.effects, strict=True)
            for label, row in zip(net.variables[parent], rows, strict=True)
        )
        shared = {"leak": node.leak, "causes": causes}
        if isinstance(node, NoisyOr):
            return {"kind": "noisy-or", **notes, **shared}
        own = {"states": node.states, "descending": node.descending}
        return {"kind": "noisy-max", **notes, **own, **shared}
    assert isinstance(node, Table)
    columns = {
        "given": node.parents and itertools.product(*node.parent_states or ()),
        "p": map(np.ndarray.tolist, node.rows.reshape(-1, len(node.states))),
        "strength": node.strength is not None and node.strength.ravel().tolist(),
    }
    kept: dict[str, Any] = {key: column for key, column in columns.items() if column}
    rows = (dict(zip(kept, row, strict=True)) for row in zip(*kept.values(), strict=True))
    return {"kind": "table", **notes, "states": node.states, "parents": node.parents, "rows": rows}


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


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ModelError(f"The entry {key!r} is given twice. Remove one.")
    return entries


def _checked(item: Any, what: str, needed: tuple[str, ...], allowed: tuple[str, ...] = ()) -> Any:
    """An object with these entries. A misspelt one must not be passed over."""
    if not isinstance(item, dict):
        raise ModelError(f"{what} must be an object with {listing(needed)}, not {item!r:.60}.")
    for key in item.keys() - needed - {*allowed}:
        raise ModelError(f"{what} takes no entry {key!r}.{suggestion(key, needed + allowed)}")
    for key in needed:
        if key not in item:
            raise ModelError(f"{what} needs the entry {key!r}.")
    return item


def _of_type(value: Any, kind: type, what: str) -> Any:
    if type(value) is not kind:
        words = {list: "a list", dict: "an object", bool: "true or false", int: "a whole number"}
        raise ModelError(f"{what} must be {words.get(kind, 'text')}, not {value!r:.60}.")
    return value


def _factor_graph(file: dict[str, Any]) -> FactorGraph:
    _checked(file, "A factor graph", ("variables", "factors"))
    listed = _of_type(file["factors"], list, "The factors")
    factors = [_checked(factor, "A factor", ("variables", "weights")) for factor in listed]
    return FactorGraph(file["variables"], [(f["variables"], f["weights"]) for f in factors])


def _network(file: dict[str, Any]) -> Network:
    _checked(file, "A network", ("nodes",), ("title", "description", "learnt_arcs", "training"))
    entries = _of_type(file.pop("nodes"), dict, "The nodes")
    variables: dict[str, Variable] = {}
    nodes = {}
    name = ""
    try:
        for name, entry in entries.items():
            variables[name] = Variable(name, _states(entry))
        for name, entry in entries.items():
            nodes[name] = _node(entry, variables)
    except Error as error:
        raise ModelError(f"In the node {name!r}: {error}") from None
    _of_type(file.get("learnt_arcs", False), bool, "learnt_arcs")
    if "training" in file:
        file["training"] = _training(file["training"])
    return Network(nodes, **file)


def _states(entry: Any) -> tuple[Any, ...]:
    kind = _of_type(entry, dict, "A node").get("kind", "table")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ModelError(f"The kind must be {listing(list(_KINDS), 'or')}, not {kind!r:.60}.")
    needed, allowed = _KINDS[kind]
    _checked(entry, f"A {kind}", needed, ("kind", *allowed, *_NOTES))
    for flag in "pooled", "descending":
        _of_type(entry.get(flag, False), bool, flag)
    if "states" in needed:
        return checked_states(_of_type(entry["states"], list, "The states"))
    return _NOISY_OR_STATES if kind == "noisy-or" else ()


def _node(entry: dict[str, Any], variables: Mapping[str, Variable]) -> Node:
    kind = entry.pop("kind", "table")
    if kind == "measurement":
        from posteriori.forecasting.saving import from_data

        return Measurement(from_data(entry.pop("model")), **entry)
    if kind == "table":
        parents = [_parent(name, variables) for name in checked_parents(entry.get("parents", ()))]
        rows = _in_order(_of_type(entry.pop("rows"), list, "The rows"), parents)
        usual = entry.pop("strength", None)
        strengths = [row.get("strength", usual) for row in rows]
        if 0 < strengths.count(None) < len(rows):
            raise ModelError(
                "Give every row a strength, or none, or give the node one for the rest."
            )
        shape = [parent.size for parent in parents]
        strength = None if None in strengths else np.fromiter(strengths, object).reshape(shape)
        chances = [row["p"] for row in rows]
        return Table(rows=chances if parents else chances[0], strength=strength, **entry)
    causes: dict[str, dict[Any, Any]] = {}
    for cause in _of_type(entry.pop("causes"), list, "The causes"):
        parent = _parent(_checked(cause, "A cause", ("parent", "state", "p"))["parent"], variables)
        label = parent.states[parent.index(cause["state"])]
        if label in causes.setdefault(parent.name, {}):
            raise ModelError(f"The cause {parent.name}={label!r} is given twice.")
        causes[parent.name][label] = cause["p"]
    return NoisyOr(causes, **entry) if kind == "noisy-or" else NoisyMax(causes=causes, **entry)


def _parent(name: Any, variables: Mapping[str, Variable]) -> Variable:
    if _of_type(name, str, "A parent") not in variables or not variables[name].states:
        raise ModelError(
            f"The parent {name!r} is no node with states.{suggestion(name, variables)}"
        )
    return variables[name]


def _in_order(rows: list[Any], parents: list[Variable]) -> list[dict[str, Any]]:
    """The rows, found by their labels, with the last parent varying fastest."""
    for row in rows:
        _checked(row, "A row", ("given", "p") if parents else ("p",), ("given", "strength"))
    given = [tuple(_of_type(row.get("given", []), list, "A row's given")) for row in rows]
    wanted = itertools.product(*[parent.states for parent in parents])
    if len(rows) == math.prod(parent.size for parent in parents) and given == list(wanted):
        return rows
    placed: dict[tuple[int, ...], Any] = {}
    for labels, row in zip(given, rows, strict=True):
        if placed.setdefault(position_of(labels, parents, "A row"), row) is not row:
            raise ModelError(f"The row for {list(labels)} is given twice.")
    for position in itertools.product(*[range(parent.size) for parent in parents]):
        if position not in placed:
            missing = [parent.states[i] for parent, i in zip(parents, position, strict=True)]
            raise ModelError(f"The row for {missing} is missing.")
    return [placed[position] for position in sorted(placed)]


def _training(entry: Any) -> Training:
    usual = {field.name: field.default for field in fields(Training)}
    given = _checked(entry, "The training", ("rows",), tuple(usual))
    for key, value in given.items():
        if isinstance(usual[key], tuple):
            given[key] = checked_parents(value, f"The training's {key}")
        else:
            _of_type(value, type(usual[key]), f"The training's {key}")
    return Training(**given)
