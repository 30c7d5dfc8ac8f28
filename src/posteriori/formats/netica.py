"""Netica's DNET text format."""

import itertools
import math
import re
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats.builder import LineError, NetworkBuilder, as_bins, numbers, position
from posteriori.formats.scanner import Block, Statement, items, plain, scan, text_of, words
from posteriori.formats.scope import Definition, Kind, Scope
from posteriori.network import Network

Fields = dict[str, Statement]
Reader = Callable[[Scope], tuple[Floats, list[bool]]]
"""Gives a table, and for each row whether the file has no value for it."""

_KINDS: dict[str, Kind] = {"NATURE": "chance", "DECISION": "decision", "UTILITY": "utility"}
_MOST_NUMBERED_STATES = 1000
_NO_VALUE = {"@imposs", "@undef"}  # the parents' states cannot occur, or nothing was entered


def parse(text: str) -> Network:
    builder = NetworkBuilder()
    whole = scan(text, "/")
    for number, block in enumerate(whole.blocks):
        if number or words(block.heading)[:1] != ["bnet"]:
            raise block.unexpected("a single 'bnet'")
        fields = block.fields()
        builder.title = text_of(fields.get("title")) or " ".join(words(block.heading)[1:])
        builder.description = text_of(fields.get("comment"))
        _nodes(block, builder)
    return builder.network()


def _nodes(net: Block, builder: NetworkBuilder) -> None:
    classes: dict[str, Fields] = {}
    for block in net.blocks:
        before, _, bases = block.heading.partition("(")
        match words(before):
            case ["define", "node", name]:
                classes[name] = _inherited(block, words(bases.rstrip(")")), classes)
            case ["node" | "param", name]:
                _node(block, name, _inherited(block, words(bases.rstrip(")")), classes), builder)
            case [] | ["node", *_]:
                raise block.unexpected("'node' and its name")
            case _ if _search(
                r"\b(kind|states|parents|probs|functable)\s*+=", block
            ):  # the rest is for display, unless it is a node
                raise block.unexpected("'node' and its name")


def _search(pattern: str, block: Block) -> re.Match[str] | None:
    """Look into a block that is only for display, and so need not be understood as a whole."""
    return re.search(pattern, " ".join(text for _, text in block.stretches))


def _inherited(block: Block, bases: list[str], classes: dict[str, Fields]) -> Fields:
    """The block's fields, and those of the classes that `define node` has declared for it."""
    own, fields = block.fields(), Fields()
    for base in bases:
        if base not in classes:
            raise LineError(block.line, f"The class {base!r} is not defined.")
        for name, value in classes[base].items():
            if name not in own and fields.setdefault(name, value).text != value.text:
                raise LineError(block.line, f"The classes of this node disagree on {name!r}.")
    return fields | own


def _node(block: Block, name: str, fields: Fields, builder: NetworkBuilder) -> None:
    kind = text_of(fields.get("kind")).upper() or "NATURE"
    if kind in ("CONSTANT", "ASSUME"):  # a caption, or a number for equations
        return
    continuous = text_of(fields.get("discrete")).upper() == "FALSE"
    levels = items(fields.get("levels"))
    states = _states(fields, levels, continuous)
    table = fields.get("probs") or fields.get("functable")
    if kind not in _KINDS:
        builder.refuse(block.line, name, f"{kind.lower()[:40]} node")
    elif any(delay != "0" for delay in items(fields.get("delays"))):
        builder.refuse(block.line, name, "temporal arc")
    elif continuous and not states and kind != "UTILITY":
        builder.refuse(block.line, name, "continuous node")
    elif not table and "equation" in fields:
        builder.refuse(block.line, name, "equation node")
    else:
        centres = [_search(r"\bcenter\s*+=\s*+\(([^()]*+)\)", inner) for inner in block.blocks]
        builder.declare(
            block.line,
            name,
            as_bins(states, levels) if continuous else states,
            kind=_KINDS[kind],
            title=text_of(fields.get("title")),
            description=text_of(fields.get("comment")),
            position=next((position(words(found[1])) for found in centres if found), None),
        )
        fill = None
        if table and kind != "DECISION":
            results = partial(_results, table, levels, continuous)
            read = partial(_probabilities, table) if "probs" in fields else results
            fill = partial(_completed, read, builder)
            if kind == "UTILITY":
                fill = partial(_values, table, builder)
            if text_of(fields.get("eqndirty")).upper() == "TRUE":
                builder.remark(
                    name,
                    "Netica marks the table of {} as out of date (EqnDirty). It is read as it "
                    "stands. If an equation gives it, build it again in Netica.",
                )
        line = table.line if table else block.line
        builder.define(name, Definition(line, items(fields.get("parents")), fill))


def _states(fields: Fields, levels: list[str], continuous: bool) -> list[str]:
    """The names of the states. Without them, their titles serve if they all differ."""
    if names := items(fields.get("states")):
        return names
    listed = fields["statetitles"].text.strip("() \t\n") if "statetitles" in fields else ""
    titles = [plain(title) for title in listed.split(",")] if listed else []
    untitled = _untitled(fields, levels, continuous) or list(map(str, range(len(titles))))
    names = [title or other for title, other in itertools.zip_longest(titles, untitled)]
    names = [name for name in names if name]  # a comma may end the list
    return names if len(set(names)) == len(names) else untitled


def _untitled(fields: Fields, levels: list[str], continuous: bool) -> list[str]:
    """The states by their intervals, their values or their numbers."""
    if continuous:
        return [
            low if low == high else f"{low} to {high}" for low, high in itertools.pairwise(levels)
        ]
    if levels or "numstates" not in fields:
        return levels
    line, count = fields["numstates"]
    if not (re.fullmatch("[0-9]{1,9}", count) and int(count) <= _MOST_NUMBERED_STATES):
        raise LineError(line, f"'numstates' must be a count up to {_MOST_NUMBERED_STATES:,}.")
    return list(map(str, range(int(count))))


def _completed(read: Reader, builder: NetworkBuilder, scope: Scope) -> Floats:
    """The table, with a uniform row in place of each that has no value."""
    rows, empty = read(scope)
    if any(empty):
        builder.remark(
            scope.child.name,
            "Rows of {} are marked as impossible or undefined, and are taken as uniform.",
        )
        rows[np.reshape(empty, scope.shape[:-1])] = 1 / scope.child.size
    return rows


def _values(table: Statement, builder: NetworkBuilder, scope: Scope) -> Floats:
    entries = items(table)
    if not _NO_VALUE.isdisjoint(entries):
        builder.remark(
            scope.child.name,
            "Values of {} are marked as impossible or undefined, and are taken as 0.",
        )
    return scope.shaped(numbers(["0" if entry in _NO_VALUE else entry for entry in entries]))


def _probabilities(table: Statement, scope: Scope) -> tuple[Floats, list[bool]]:
    entries, size, count = items(table), scope.child.size, math.prod(scope.shape[:-1])
    if len(entries) >= size * count and "@" not in table.text and "#" not in table.text:
        return scope.shaped(numbers(entries)), []
    rows = [words(row) for row in re.findall(r"\(([^()]*+)\)", table.text)]
    if len(rows) != count or sum(map(len, rows)) != len(entries):  # not nested by row
        flat = iter(entries)
        rows = [[word, *itertools.islice(flat, 0 if "#" in word else size - 1)] for word in flat]
        scope.check_count(
            sum(size if "#" in row[0] else len(row) for row in rows), size * count, "numbers"
        )
    empty = [bool(row) and _NO_VALUE.issuperset(row) for row in rows]
    found = [[0] * size if no else _row(row, scope) for row, no in zip(rows, empty, strict=True)]
    return scope.shaped(np.array(found, float)), empty


def _row(entries: list[str], scope: Scope) -> list[float]:
    """`#2` is certain of the third state. Old files leave out the last entry of a row."""
    if len(entries) == 1 and entries[0].startswith("#"):
        certain = [float(entries[0] == f"#{number}") for number in range(scope.child.size)]
        if not any(certain):
            raise ModelError(f"{entries[0][:60]!r} is no state of {scope.child.name!r}.")
        return certain
    row: list[float] = numbers(["0" if entry == "@imposs" else entry for entry in entries]).tolist()
    if len(row) == scope.child.size - 1:
        row.append(max(0.0, round(1 - sum(row), 15)))
    scope.check_count(len(row), scope.child.size, "numbers in each row")
    return row


def _results(
    table: Statement, levels: list[str], continuous: bool, scope: Scope
) -> tuple[Floats, list[bool]]:
    """The table of a deterministic node, which lists states, their numbers or their values."""
    known = dict.fromkeys(_NO_VALUE, 0)
    known |= {f"#{number}": number for number in range(scope.child.size)}
    known |= {str(label): number for number, label in enumerate(scope.child.states)}
    results = items(table)
    if levels and len(levels) != scope.child.size + continuous:
        raise ModelError(f"The levels of {scope.child.name!r} do not fit its states.")
    values = [result for result in dict.fromkeys(results) if result not in known]
    found = [-1] * len(values)
    if levels and values:
        found = _holding(numbers(values), numbers(levels), continuous)
    for result, state in zip(values, found, strict=True):
        if state < 0:
            raise ModelError(f"{result[:60]!r} is no state of {scope.child.name!r}.")
        known[result] = state
    rows = scope.deterministic([known[result] for result in results])
    return rows, [result in _NO_VALUE for result in results]


def _holding(values: Floats, levels: Floats, continuous: bool) -> list[int]:
    """The state that holds each value, or -1."""
    if continuous:
        return list(Bins(levels).find(values.clip(-sys.float_info.max, sys.float_info.max)))
    return [int(min(np.flatnonzero(levels == value), default=-1)) for value in values]
