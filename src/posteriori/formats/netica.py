"""Netica's DNET text format."""

import itertools
import math
import re
from functools import partial

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats.builder import Draft, LineError, numbers, position
from posteriori.formats.family import Definition, Family
from posteriori.formats.scanner import Block, Statement, cells, items, scan, text_of, words
from posteriori.network import Network

Fields = dict[str, Statement]

_KINDS = {
    "DECISION": "decision node",
    "UTILITY": "utility node",
    "DISCONNECTED": "disconnected node",
}
_MOST_NUMBERED_STATES = 1000


def parse(text: str) -> Network:
    draft = Draft()
    whole = scan(text, "/")
    for number, block in enumerate(whole.blocks):
        if number or words(block.heading)[:1] != ["bnet"]:
            raise block.unexpected("a single 'bnet'")
        fields = block.fields()
        draft.title = text_of(fields.get("title")) or " ".join(words(block.heading)[1:])
        draft.description = text_of(fields.get("comment"))
        _nodes(block, draft)
    return draft.network()


def _nodes(net: Block, draft: Draft) -> None:
    classes: dict[str, Fields] = {}
    for block in net.blocks:
        before, _, bases = block.heading.partition("(")
        match words(before):
            case ["define", "node", name]:
                classes[name] = _inherited(block, words(bases.rstrip(")")), classes)
            case ["node" | "param", name]:
                _node(block, name, _inherited(block, words(bases.rstrip(")")), classes), draft)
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


def _node(block: Block, name: str, fields: Fields, draft: Draft) -> None:
    kind = text_of(fields.get("kind")).upper() or "NATURE"
    if kind in ("CONSTANT", "ASSUME"):  # a caption, or a number for equations
        return
    continuous = text_of(fields.get("discrete")).upper() == "FALSE"
    levels = items(fields.get("levels"))
    states = _states(fields, levels, continuous)
    table = fields.get("probs") or fields.get("functable")
    if kind != "NATURE":
        draft.refuse(block.line, name, _KINDS.get(kind, f"{kind.lower()} node"))
    elif any(delay != "0" for delay in items(fields.get("delays"))):
        draft.refuse(block.line, name, "temporal arc")
    elif continuous and not states:
        draft.refuse(block.line, name, "continuous node")
    elif not table and "equation" in fields:
        draft.refuse(block.line, name, "equation node")
    else:
        centres = [_search(r"\bcenter\s*+=\s*+\(([^()]*+)\)", inner) for inner in block.blocks]
        draft.declare(
            block.line,
            name,
            states,
            title=text_of(fields.get("title")),
            description=text_of(fields.get("comment")),
            position=next((position(words(found[1])) for found in centres if found), None),
        )
        if table:
            results = partial(_results, table, levels, continuous)
            fill = partial(_probabilities, table) if "probs" in fields else results
            draft.define(name, Definition(table.line, items(fields.get("parents")), fill))


def _states(fields: Fields, levels: list[str], continuous: bool) -> list[str]:
    """The names of the states; else their titles, their intervals or values, or their numbers."""
    if names := items(fields.get("states")):
        return names
    titles = items(fields.get("statetitles"))
    if titles and all(titles) and len(set(titles)) == len(titles):
        return titles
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


def _probabilities(table: Statement, family: Family) -> Floats:
    """Old files leave out the last entry of a row, which is what the others leave of 1."""
    entries = cells(table)
    size, count = family.child.size, math.prod(family.shape[:-1])
    if entries.size >= size * count:
        return family.shaped(entries)
    rows = [numbers(words(row)).tolist() for row in re.findall(r"\(([^()]*+)\)", table.text)]
    if len(rows) != count or sum(map(len, rows)) != entries.size or not np.isfinite(entries).all():
        return family.shaped(entries)  # raises
    for row in rows:
        if len(row) == size - 1:
            row.append(max(0.0, round(1 - sum(row), 15)))
        family.check_count(len(row), size, "numbers in each row")
    return family.shaped(np.array(rows))


def _results(table: Statement, levels: list[str], continuous: bool, family: Family) -> Floats:
    """The table of a deterministic node, which lists states, their numbers or their values."""
    known = {f"#{number}": number for number in range(family.child.size)}
    known |= {str(label): number for number, label in enumerate(family.child.states)}
    results = items(table)
    if levels and len(levels) != family.child.size + continuous:
        raise ModelError(f"The levels of {family.child.name!r} do not fit its states.")
    edges = numbers(levels)
    for result in dict.fromkeys(results):
        if result not in known:
            holding = _holding(numbers([result])[0], edges, continuous) if levels else []
            if not len(holding):
                raise ModelError(f"{result[:60]!r} is no state of {family.child.name!r}.")
            known[result] = int(holding[0])
    return family.certain([known[result] for result in results])


def _holding(value: float, levels: Floats, continuous: bool) -> list[int]:
    """The states that hold a value. An interval holds its lower edge, and the top one both."""
    if not continuous:
        holds = levels == value
    else:
        low, high = np.minimum(levels[:-1], levels[1:]), np.maximum(levels[:-1], levels[1:])
        holds = (low == value) & (high == value)
        holds = holds if holds.any() else (low <= value) & (value < high)
        holds = holds if holds.any() else high == value
    return list(map(int, np.flatnonzero(holds)))
