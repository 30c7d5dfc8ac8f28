"""The block `probability ( child | parents ) { ... }`, which BIF and DSC have in common."""

import itertools
import math
import re
from functools import partial

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats.builder import LineError, numbers
from posteriori.formats.scanner import Block, shown, words
from posteriori.formats.scope import Definition, Scope
from posteriori.model.rows import describe_row, position_of
from posteriori.variables import Label, Variable

States = tuple[tuple[Label, ...], ...]

_STRETCH = 2**20
_LABEL = re.compile(r"(?:[][(][^][()]*+[][)]|[^,])++")  # the comma of "(0, 18]" parts nothing
_KEYWORD = r"([A-Za-z]*+)[\s:=]*+"


class Probabilities:
    """Reads the blocks of one file, whose rows name the parents' states or number them from 0.

    Pedigrees and unrolled networks repeat their tables, so each distinct one is read once.
    """

    def __init__(self, *, by_position: bool = False) -> None:
        self._by_position = by_position
        self._tables: dict[object, Floats] = {}

    def definition(self, block: Block) -> tuple[str, Definition]:
        """The child's name, and how to read its table."""
        child, parents = heading_of(block)
        fill = partial(self._table, block, block.only_text())
        return child, Definition(block.line, parents, fill)

    def _table(self, block: Block, text: str, scope: Scope) -> Floats:
        if self._by_position:
            numbered = [Variable(p.name, tuple(map(str, range(p.size)))) for p in scope.parents]
            scope = scope._replace(parents=numbered)
        states = tuple([parent.states for parent in scope.parents])
        key = text, states, scope.shape
        if (rows := self._tables.get(key)) is None:
            rows = self._usual_rows(text, states, scope.shape)
            rows = self._tables[key] = _any_rows(block, scope) if rows is None else rows
        return rows

    def _usual_rows(self, text: str, states: States, shape: tuple[int, ...]) -> Floats | None:
        """The table, if it is just its rows, in an order and a spelling that programs write.

        This is only a short cut: `_any_rows` gives the same result, or says what is wrong.
        """
        count = math.prod(shape[:-1])
        if text.count(";") != count or text.rpartition(";")[2].strip():
            return None
        if count > 100 and _letters_in_a_key(states) * count > len(text):
            return None  # and long labels cannot make the expected keys outgrow the file
        # The first row shows the spelling: "(a, b)", "( a, b )" or "(a,b)", with ":" in DSC.
        first = text[: text.find(")")].lstrip()
        pad, comma = " " if first.startswith("( ") else "", ", " if ", " in first else ","
        colon = ("):" if "):" in text else ") :") if self._by_position else ""
        closer = (colon or pad + ")") if states else "table "
        keys, parts, start, last = [], [], 0, text.rfind(";")
        while start <= last:  # in stretches that fit the processor's cache
            end = text.find(";", start + _STRETCH) if last - start > _STRETCH else last
            rows = []
            for statement in text[start:end].split(";"):
                key, _, row = statement.rpartition(closer)
                keys.append(key.lstrip())
                rows.append(row)
            part, start = _numbers_by_row(rows), end + 1
            if part is None or part.shape[1] != shape[-1]:
                return None
            parts.append(part)
        first_fastest = keys == _keys(states, pad, comma, True)
        if not first_fastest and keys != _keys(states, pad, comma, False):
            return None
        table = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if len(states) > 1:
            return table.reshape(shape, order="F" if first_fastest else "C")
        return table if states else table[0]


def _keys(states: States, pad: str, comma: str, first_fastest: bool) -> list[str]:
    """What stands before the closing parenthesis in each row."""
    keys = [f"({pad}{label}" for label in states[0]] if states else [""]
    for own in states[1:]:
        if first_fastest:
            keys = [f"{key}{comma}{label}" for label in own for key in keys]
        else:
            keys = [f"{key}{comma}{label}" for key in keys for label in own]
    return keys


def _letters_in_a_key(states: States) -> float:
    return sum(len("".join(map(str, own))) / len(own) for own in states)


def _numbers_by_row(rows: list[str]) -> Floats | None:
    """A matrix, unless the rows differ in length or hold something else than numbers."""
    try:
        if len(rows) < 32:
            return np.array([row.replace(",", " ").split() for row in rows], dtype=np.float64)
        distinct = dict(zip(dict.fromkeys(rows), itertools.count()))  # rows often repeat
        spaced = [row.replace(",", " ") for row in distinct]
        if not all(map(str.strip, spaced)):  # loadtxt would skip such a row
            return None
        table = np.loadtxt(spaced, comments=None, ndmin=2)
    except ValueError:
        return None
    return table.take(list(map(distinct.__getitem__, rows)), axis=0)


def heading_of(block: Block) -> tuple[str, list[str]]:
    """The child and the parents in `keyword ( child | parents )`. JavaBayes writes no bar."""
    inside = block.heading.partition("(")[2]
    before, bar, after = inside.removesuffix(")").partition("|")
    names = words(before)
    if not inside.endswith(")") or not names or (bar and len(names) > 1):
        raise block.unexpected("one variable and its parents, as in '( a | b, c )'")
    return names[0], words(after) if bar else names[1:]


def labels(text: str, count: int) -> list[str]:
    """A list of `count` labels. Where commas part them, they may hold spaces without quotes."""
    if '"' not in text:
        parts = text.split(",", count)
        found = [*map(str.strip, parts if len(parts) <= count else _LABEL.findall(text))]
        if len(found) == count and all(found):
            return found
    return words(text)


def _any_rows(block: Block, scope: Scope) -> Floats:
    """The table from any mix of labelled rows, a `table` of all entries, and a `default` row."""
    name = scope.child.name
    whole = default = None
    labelled: dict[tuple[int, ...], Floats] = {}
    for line, text in block.statements():
        _, keyword, rest = re.split(_KEYWORD, text, maxsplit=1)
        keyword = keyword.lower()
        try:
            if text.startswith("(") and whole is None:
                _add_labelled(text, scope, labelled)
            elif keyword == "default" and default is None:
                default = _row(rest, scope, f"The default row of {name!r}")
            elif (keyword == "table" or not (keyword or scope.parents)) and whole is None:
                whole = scope.shaped(numbers(words(rest)), child_slowest=True)
            elif keyword == "function" or (
                keyword == "property" and words(rest)[:1] == ["function"]
            ):
                raise ModelError(
                    f"{name!r} has a table of the kind {shown(text)}, which is not supported. "
                    "Save it as a plain table."
                )
            elif keyword != "property" or re.search(r"\n[ \t]*+(\(|table\b|default\b)", rest):
                raise ModelError(f"{shown(text)} is no further row of the table of {name!r}.")
            if whole is not None and labelled:
                raise ModelError(f"{name!r} has both labelled rows and a whole table.")
        except ModelError as error:
            raise LineError(line, error) from None
    return _filled(scope, labelled, default) if whole is None else whole


def _add_labelled(text: str, scope: Scope, rows: dict[tuple[int, ...], Floats]) -> None:
    name = scope.child.name
    key, _, row = text[1:].rpartition(")")  # the last, since labels such as (0-5] occur
    key_labels = tuple(labels(key, len(scope.parents)))
    position = position_of(key_labels, scope.parents, f"The table of {name!r}")
    place = describe_row(name, scope.parents, position)
    if position in rows:
        raise ModelError(f"{place} is given twice.")
    rows[position] = _row(row.lstrip().removeprefix(":"), scope, place)


def _row(text: str, scope: Scope, place: str) -> Floats:
    row = numbers(words(text))
    if row.size != scope.child.size:
        raise ModelError(f"{place} needs {scope.child.size} numbers, but has {row.size}.")
    return row


def _filled(
    scope: Scope, labelled: dict[tuple[int, ...], Floats], default: Floats | None
) -> Floats:
    if default is None:
        for position in itertools.product(*map(range, scope.shape[:-1])):
            if position not in labelled:
                place = describe_row(scope.child.name, scope.parents, position)
                raise ModelError(f"{place} is missing, and there is no default row.")
    rows = np.full(scope.shape, 0.0 if default is None else default)
    for position, row in labelled.items():
        rows[position] = row
    return rows
