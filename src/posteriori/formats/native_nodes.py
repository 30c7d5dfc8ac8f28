"""How each kind of node is written in our model file, and read back. `_KINDS` lists them."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats.native_entries import of_type, with_entries
from posteriori.model.decision import Decision
from posteriori.model.gaussian import Gaussian
from posteriori.model.measurement import Measurement
from posteriori.model.node import Annotations, Node, checked_parents
from posteriori.model.noisy import NoisyMax, NoisyOr
from posteriori.model.rows import numbers, position_of, read_only
from posteriori.model.tables import Table
from posteriori.model.tabular import Tabular
from posteriori.model.utility import Utility
from posteriori.variables import Label, Variable, checked_states, listing, suggestion

Entries = dict[str, Any]
"""An iterator among the values is written with a line for each item."""

Variables = Mapping[str, Variable]


class _Kind(NamedTuple):
    node_type: type[Node]
    needed: tuple[str, ...]  # the entries that a node must have
    allowed: tuple[str, ...]  # and those that it may
    write: Callable[[Any], Entries]
    read: Callable[[Any, Entries, Variables], Node]
    states: tuple[Label, ...] = ()  # where the entries list none


def entries_of(node: Node) -> Entries:
    name, kind = next(pair for pair in _KINDS.items() if isinstance(node, pair[1].node_type))
    notes = {key: value for key, value in node.annotations.items() if value}
    bins = {"bins": _write_bins(node.states)} if isinstance(node.states, Bins) else {}
    return {"kind": name, **notes, **bins, **kind.write(node)}


def states_in(entry: Any) -> tuple[Label, ...]:
    """The states of a node's entries, which are checked. Bins replace their labels there."""
    name = of_type(entry, dict, "A node").get("kind", "table")
    if not isinstance(name, str) or name not in _KINDS:
        raise ModelError(f"The kind must be {listing(list(_KINDS), 'or')}, not {name!r:.60}.")
    kind = _KINDS[name]
    common = ("kind", *Annotations.__annotations__, *["bins"] * ("states" in entry))
    with_entries(entry, f"A {name}", kind.needed, (*common, *kind.allowed))
    for flag in "pooled", "descending", "remembers":
        of_type(entry.get(flag, False), bool, flag)
    if "states" not in entry:
        return kind.states
    states = checked_states(of_type(entry["states"], list, "The states"))
    if "bins" in entry:
        bins = with_entries(entry.pop("bins"), "The bins", ("edges",), ("seen",))
        states = entry["states"] = Bins(labels=states, **bins)
    return states


def node_from(entry: Entries, variables: Variables) -> Node:
    kind = _KINDS[entry.pop("kind", "table")]
    return kind.read(kind.node_type, entry, variables)


def _write_bins(bins: Bins) -> Entries:
    edges = [edge if math.isfinite(edge) else str(edge) for edge in bins.edges]  # as JSON must
    return {"edges": edges} | ({"seen": bins.seen} if bins.seen else {})


def _write_table(node: Table) -> Entries:
    entries: Entries = {"states": node.states, "parents": node.parents, "shared": node.shared}
    columns: Entries = {
        "p": map(np.ndarray.tolist, node.rows.reshape(-1, len(node.states))),
        "strength": node.strength is not None and node.strength.ravel().tolist(),
    }
    if node.prior is not None and np.ptp(node.prior) == 0:
        entries["prior"] = node.prior.item(0)
    elif node.prior is not None:
        columns["prior"] = node.prior.reshape(-1, len(node.states)).tolist()
    given = {key: value for key, value in entries.items() if value is not None}
    return given | {"rows": _rows(node, columns)}


def _read_table(_: object, entry: Entries, variables: Variables) -> Node:
    shape, rows = _rows_in(entry, variables, ("p",), ("strength", "prior"))
    strengths, priors = (_of_each(rows, key, entry.pop(key, None)) for key in ("strength", "prior"))
    chances = [row["p"] for row in rows]
    strength = strengths and np.fromiter(strengths, object).reshape(shape)
    shared = of_type(entry.pop("shared"), str, "shared") if "shared" in entry else None
    table = Table(rows=chances if shape else chances[0], strength=strength, **entry)
    prior = _prior(priors, [*shape, len(table.states)]) if priors and strengths else None
    return table.replace(prior=prior, shared=shared)


def _write_noisy(node: NoisyMax) -> Entries:
    causes = (
        {"parent": parent, "state": label, "p": row}
        for parent, rows in node.causes.items()
        for label, row in rows.items()
    )
    return {
        "states": node.states,
        "descending": node.descending,
        "leak": node.leak,
        "causes": causes,
    }


def _read_noisy(node_type: Callable[..., Node], entry: Entries, variables: Variables) -> Node:
    causes: dict[str, dict[Any, Any]] = {}
    for cause in of_type(entry.pop("causes"), list, "The causes"):
        with_entries(cause, "A cause", ("parent", "state", "p"))
        parent = _parent(cause["parent"], variables)
        label = parent.states[parent.index(cause["state"])]
        if label in causes.setdefault(parent.name, {}):
            raise ModelError(f"The cause {parent.name}={label!r} is given twice.")
        causes[parent.name][label] = cause["p"]
    return node_type(causes=causes, **entry)


def _write_measurement(node: Measurement) -> Entries:
    from posteriori.forecasting.saving import to_data

    return {"parents": node.parents, "pooled": node.pooled, "model": to_data(node.model)}


def _read_measurement(_: object, entry: Entries, variables: Variables) -> Node:
    from posteriori.forecasting.saving import from_data

    return Measurement(from_data(entry.pop("model")), **entry)


def _write_decision(node: Decision) -> Entries:
    return {"states": node.states, "parents": node.parents, "remembers": node.remembers}


def _read_decision(_: object, entry: Entries, variables: Variables) -> Node:
    return Decision(entry.pop("states"), **entry)


def _write_utility(node: Utility) -> Entries:
    return {"parents": node.parents, "rows": _rows(node, {"value": node.values.ravel().tolist()})}


def _read_utility(_: object, entry: Entries, variables: Variables) -> Node:
    shape, rows = _rows_in(entry, variables, ("value",), ())
    return Utility(_column([row["value"] for row in rows], shape), **entry)


def _write_gaussian(node: Gaussian) -> Entries:
    intercept, slopes, sd = (array.tolist() for array in node.linear_form())
    by_name = node.slopes and [dict(zip(node.slopes, row, strict=True)) for row in slopes]
    rows = _rows(node, {"intercept": intercept, "slopes": by_name, "sd": sd})
    return {"parents": node.discrete_parents, "rows": rows}


def _read_gaussian(_: object, entry: Entries, variables: Variables) -> Node:
    shape, rows = _rows_in(entry, variables, ("intercept", "sd"), ("slopes",))
    intercept, sd = (_column([row[key] for row in rows], shape) for key in ("intercept", "sd"))
    return Gaussian(intercept, sd, _slopes(rows, shape), **entry)


def _slopes(rows: list[Entries], shape: list[int]) -> dict[str, Floats]:
    each = [of_type(row.get("slopes", {}), dict, "A row's slopes") for row in rows]
    if any(slopes.keys() != each[0].keys() for slopes in each):
        raise ModelError("Every row needs a slope on the same parents, if only 0.")
    return {name: _column([slopes[name] for slopes in each], shape) for name in each[0]}


def _column(values: list[Any], shape: list[int]) -> Floats:
    """One number from each row, with an axis for each parent."""
    for value in values:
        if type(value) not in (int, float):
            raise ModelError(f"A row must hold a number in place of {value!r:.60}.")
    return numbers(values, "A row").reshape(shape)


_KINDS = {
    "table": _Kind(
        Table,
        ("states", "rows"),
        ("parents", "strength", "prior", "shared"),
        _write_table,
        _read_table,
    ),
    "noisy-or": _Kind(
        NoisyOr,
        ("causes",),
        ("leak", "states", "descending"),
        _write_noisy,
        _read_noisy,
        (False, True),
    ),
    "noisy-max": _Kind(
        NoisyMax, ("states", "causes"), ("leak", "descending"), _write_noisy, _read_noisy
    ),
    "measurement": _Kind(
        Measurement, ("model",), ("parents", "pooled"), _write_measurement, _read_measurement
    ),
    "decision": _Kind(
        Decision, ("states",), ("parents", "remembers"), _write_decision, _read_decision
    ),
    "utility": _Kind(Utility, ("rows",), ("parents",), _write_utility, _read_utility),
    "gaussian": _Kind(Gaussian, ("rows",), ("parents",), _write_gaussian, _read_gaussian),
}


def _of_each(rows: list[Entries], key: str, usual: Any) -> list[Any] | None:
    """Each row's own entry, or else the node's."""
    values = [row.get(key, usual) for row in rows]
    if 0 < values.count(None) < len(rows):
        raise ModelError(f"Give every row a {key}, or none, or give the node one for the rest.")
    return None if None in values else values


def _prior(rows: list[Any], shape: list[int]) -> Floats:
    wide = [row if isinstance(row, list) else [row] * shape[-1] for row in rows]
    prior = numbers(wide, "The prior")
    if prior.shape != (len(rows), shape[-1]) or not (np.isfinite(prior) & (prior >= 0)).all():
        raise ModelError("A row's prior is a count for each state, or one for all, 0 or more.")
    return read_only(prior.reshape(shape))


def _parent(name: Any, variables: Mapping[str, Variable]) -> Variable:
    if of_type(name, str, "A parent") not in variables or not variables[name].states:
        raise ModelError(
            f"The parent {name!r} is no node with states.{suggestion(name, variables)}"
        )
    return variables[name]


def _rows(node: Tabular, columns: Entries) -> Iterator[Entries]:
    """A row for each joint state of the parents, from those of the columns that hold anything."""
    given = node.parent_states and itertools.product(*node.parent_states)
    kept = {key: column for key, column in {"given": given, **columns}.items() if column}
    return (dict(zip(kept, row, strict=True)) for row in zip(*kept.values(), strict=True))


def _rows_in(
    entry: Entries, variables: Variables, needed: tuple[str, ...], allowed: tuple[str, ...]
) -> tuple[list[int], list[Entries]]:
    """The sizes of a node's parents, and its rows, which are taken out of its entries."""
    parents = [_parent(name, variables) for name in checked_parents(entry.get("parents", ()))]
    rows = of_type(entry.pop("rows"), list, "The rows")
    needed, allowed = ("given", *needed) if parents else needed, ("given", *allowed)
    for row in rows:
        with_entries(row, "A row", needed, allowed)
    return [parent.size for parent in parents], _in_order(rows, parents)


def _in_order(rows: list[Entries], parents: list[Variable]) -> list[Entries]:
    """The rows, found by their labels, with the last parent varying fastest."""
    given = [tuple(of_type(row.get("given", []), list, "A row's given")) for row in rows]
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
