"""The rows of a node in our model file, which are found by their parents' labels."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from posteriori.errors import ModelError
from posteriori.formats.native_entries import of_type, with_entries
from posteriori.model.node import checked_parents
from posteriori.model.rows import position_of
from posteriori.model.tabular import Tabular
from posteriori.temporal.previous import name_and_lag
from posteriori.variables import Variable, suggestion

Entries = dict[str, Any]
"""An iterator among the values is written with a line for each item."""

Variables = Mapping[str, Variable]


def parent_named(name: Any, variables: Mapping[str, Variable]) -> Variable:
    own = name if of_type(name, str, "A parent") in variables else name_and_lag(name)[0]
    if own not in variables or not variables[own].states:
        raise ModelError(f"The parent {name!r} is no node with states.{suggestion(own, variables)}")
    return variables[name] if own == name else Variable(name, variables[own].states)


def rows_of(node: Tabular, columns: Entries) -> Iterator[Entries]:
    """A row for each joint state of the parents, from those of the columns that hold anything."""
    given = node.parent_states and itertools.product(*node.parent_states)
    kept = {key: column for key, column in {"given": given, **columns}.items() if column}
    return (dict(zip(kept, row, strict=True)) for row in zip(*kept.values(), strict=True))


def rows_in(
    entry: Entries, variables: Variables, needed: tuple[str, ...], allowed: tuple[str, ...]
) -> tuple[list[int], list[Entries]]:
    """The sizes of a node's parents, and its rows, which are taken out of its entries."""
    parents = [parent_named(name, variables) for name in checked_parents(entry.get("parents", ()))]
    rows = of_type(entry.pop("rows"), list, "The rows")
    needed, allowed = ("given", *needed) if parents else needed, ("given", *allowed)
    keys = None
    for row in rows:
        if type(row) is not dict or row.keys() != keys:  # most rows have the entries of the last
            keys = with_entries(row, "A row", needed, allowed).keys()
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
