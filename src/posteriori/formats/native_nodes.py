"""How each kind of node is written in our model file, and read back. `_KINDS` lists them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats import native_numbers as numeric
from posteriori.formats.native_entries import of_type, with_entries
from posteriori.formats.native_rows import Entries, Variables, parent_named, rows_in, rows_of
from posteriori.model.decision import Decision
from posteriori.model.gaussian import Gaussian
from posteriori.model.measurement import Measurement
from posteriori.model.node import Annotations, Node
from posteriori.model.noisy import NoisyMax, NoisyOr
from posteriori.model.regression import Regression
from posteriori.model.rows import numbers, read_only
from posteriori.model.shrunk_table import ShrunkTable
from posteriori.model.tables import Table
from posteriori.model.utility import Utility
from posteriori.variables import Label, checked_states, listing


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
    if (ways := node.completions) is not None:
        by_row = ways.reshape(len(ways), -1, len(node.states)).swapaxes(0, 1)
        columns["completions"] = map(np.ndarray.tolist, by_row)
    given = {key: value for key, value in entries.items() if value is not None}
    return given | {"rows": rows_of(node, columns)}


def _read_table(_: object, entry: Entries, variables: Variables) -> Node:
    shape, rows = rows_in(entry, variables, ("p",), ("strength", "prior", "completions"))
    strengths, priors = (_of_each(rows, key, entry.pop(key, None)) for key in ("strength", "prior"))
    chances = [row["p"] for row in rows]
    strength = strengths and np.fromiter(strengths, object).reshape(shape)
    shared = of_type(entry.pop("shared"), str, "shared") if "shared" in entry else None
    table = Table(rows=chances if shape else chances[0], strength=strength, **entry)
    prior = _counts(priors, [*shape, len(table.states)], "prior") if priors and strengths else None
    ways = _of_each(rows, "completions", None)
    completions = _completions(ways, [*shape, len(table.states)]) if ways and strengths else None
    return table.replace(prior=prior, shared=shared, completions=completions)


def _completions(rows: list[Any], shape: list[int]) -> Floats:
    ways = numbers(rows, "The completions")
    if ways.shape[2:] != (shape[-1],) or not (
        np.isfinite(ways).all() and ways.min() >= 0 and ways.any(axis=-1).all()
    ):
        raise ModelError("A row's completions are lists of a count for each state, not all 0.")
    return read_only(ways.swapaxes(0, 1).reshape(-1, *shape))


def _write_shrunk(node: ShrunkTable) -> Entries:
    entries: Entries = {"states": node.states, "parents": node.parents}
    seen = map(np.ndarray.tolist, node.seen.reshape(-1, len(node.states)))
    shared = {} if node.shared is None else {"shared": node.shared}
    return entries | shared | {"rows": rows_of(node, {"seen": seen})}


def _read_shrunk(_: object, entry: Entries, variables: Variables) -> Node:
    shape, rows = rows_in(entry, variables, ("seen",), ())
    shared = of_type(entry.pop("shared"), str, "shared") if "shared" in entry else None
    table = Table(rows=(), **entry)
    if len(table.states) < 2 or not shape:
        raise ModelError("A shrunk table needs a parent and two states. Use the kind 'table'.")
    seen = _counts([row["seen"] for row in rows], [*shape, len(table.states)], "seen")
    states = tuple([parent_named(name, variables).states for name in table.parents])
    return ShrunkTable.of(table.replace(shared=shared, parent_states=states), seen)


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
        parent = parent_named(cause["parent"], variables)
        label = parent.states[parent.index(cause["state"])]
        if label in causes.setdefault(parent.name, {}):
            raise ModelError(f"The cause {parent.name}={label!r} is given twice.")
        causes[parent.name][label] = cause["p"]
    return node_type(causes=causes, **entry)


def _write_decision(node: Decision) -> Entries:
    return {"states": node.states, "parents": node.parents, "remembers": node.remembers}


def _read_decision(_: object, entry: Entries, variables: Variables) -> Node:
    return Decision(entry.pop("states"), **entry)


_KINDS = {
    "shrunk-table": _Kind(
        ShrunkTable, ("states", "parents", "rows"), ("shared",), _write_shrunk, _read_shrunk
    ),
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
        Measurement,
        ("model",),
        ("parents", "pooled"),
        numeric.write_measurement,
        numeric.read_measurement,
    ),
    "decision": _Kind(
        Decision, ("states",), ("parents", "remembers"), _write_decision, _read_decision
    ),
    "utility": _Kind(Utility, ("rows",), ("parents",), numeric.write_utility, numeric.read_utility),
    "gaussian": _Kind(
        Gaussian, ("rows",), ("parents", "scale"), numeric.write_gaussian, numeric.read_gaussian
    ),
    "regression": _Kind(
        Regression,
        ("scale", "prior_freedom", "prior", "products"),
        ("parents", "numeric_parents", "split"),
        numeric.write_regression,
        numeric.read_regression,
    ),
}


def _of_each(rows: list[Entries], key: str, usual: Any) -> list[Any] | None:
    """Each row's own entry, or else the node's."""
    values = [row.get(key, usual) for row in rows]
    if 0 < values.count(None) < len(rows):
        raise ModelError(f"Give every row a {key}, or none, or give the node one for the rest.")
    return None if None in values else values


def _counts(rows: list[Any], shape: list[int], key: str) -> Floats:
    wide = [row if isinstance(row, list) else [row] * shape[-1] for row in rows]
    counts = numbers(wide, f"The {key}")
    if counts.shape != (len(rows), shape[-1]) or not (np.isfinite(counts) & (counts >= 0)).all():
        raise ModelError(f"A row's {key} is a count for each state, or one for all, 0 or more.")
    return read_only(counts.reshape(shape))
