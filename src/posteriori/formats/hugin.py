"""Hugin's NET language, which SamIam, GeNIe, UnBBayes, bnlearn and aGrUM write too."""

import itertools
import math
import re
from collections.abc import Iterator
from functools import partial

from posteriori.arrays import Floats
from posteriori.formats.builder import LineError, NetworkBuilder, position
from posteriori.formats.export import lines, tables
from posteriori.formats.notes import KEY
from posteriori.formats.probability import heading_of
from posteriori.formats.scanner import Block, Statement, cells, items, quoted, scan, text_of, words
from posteriori.formats.scope import Definition, Scope
from posteriori.formats.spelling import Rules, heading, spelt
from posteriori.model.tables import Table
from posteriori.network import Network

_UNSUPPORTED = {
    "continuous": "continuous node",
    "decision": "decision node",
    "utility": "utility node",
    "function": "equation node",
    "temporal": "temporal arc",
    "instance": "class instance",
}
_RESERVED = "|".join([*_UNSUPPORTED, "class|data|discrete|experience|net|node|normal|potential"])

# aGrUM drops letters outside ASCII from states, and takes no quotes inside a string. bnlearn looks
# for comments, brackets and keywords line by line, inside strings and at the ends of names too.
_KEYWORDS = r"node\s|(?:potential|states)[\s=]*\("
_RULES = Rules(
    "NET",
    rf"(?a)(?!(?:{_RESERVED})\Z)[A-Za-z_]\w*(?<!node)",
    rf'(?! +\Z)(?:(?!{_KEYWORDS}|["\\%){{}}])[ -~])+',
    r'["{}\x00-\x09\x0b-\x1f\ud800-\udfff]',
    keywords=_KEYWORDS,
    whole_positions=True,
)


def parse(text: str) -> Network:
    builder = NetworkBuilder()
    whole = scan(text, "%")
    backwards = _backward_tables(text)
    headers = [b for b in whole.blocks if words(b.heading)[:1] in (["net"], ["class"])]
    if len(headers) > 1:
        raise LineError(
            headers[1].line, "A second network or class starts, which is not supported."
        )
    for outer in whole, *headers:
        # The heading of an instance may hold a semicolon, so that it looks like a statement.
        for line, stretch in outer.stretches:
            if instance := re.search(r"(?m)^[ \t]*+instance\s++(\w++)", stretch):
                line += stretch.count("\n", 0, instance.start())
                raise LineError(line, f"Not supported: class instance {instance[1]!r}.")
        fields = outer.fields()
        builder.title = text_of(fields.get("label") or fields.get("name"))
        builder.description, builder.note = text_of(fields.get("hr_desc")), text_of(fields.get(KEY))
        for block in outer.blocks:
            if block.heading.startswith("potential"):
                _potential(block, builder, backwards)
            elif not (headers and block is headers[0]):
                _node(block, builder)
    return builder.network(tables_optional=True)


def _node(block: Block, builder: NetworkBuilder) -> None:
    terms = words(block.heading.partition(":")[0])
    if feature := next((_UNSUPPORTED[kind] for kind in terms[:-1] if kind in _UNSUPPORTED), None):
        builder.refuse(block.line, terms[-1], feature)
        return
    if terms[:-1] not in (["node"], ["discrete", "node"]):
        raise block.unexpected("'net', 'node' or 'potential'")
    block.only_text()
    fields = block.fields()
    builder.declare(
        block.line,
        terms[-1],
        _states(fields),
        text_of(fields.get(KEY)),
        title=text_of(fields.get("label")),
        description=text_of(fields.get("hr_desc")),
        position=position(items(fields.get("position"))),
    )


def _states(fields: dict[str, Statement]) -> list[str]:
    """The labels. Hugin may leave them empty where the subtype says what the states are."""
    states, values = items(fields.get("states")), items(fields.get("state_values"))
    if any(states):
        return states
    subtype = text_of(fields.get("subtype"))
    if subtype == "interval":
        return [f"{low} to {high}" for low, high in itertools.pairwise(values)]
    return (
        ["false", "true"] if subtype == "boolean" else values or list(map(str, range(len(states))))
    )


def _potential(block: Block, builder: NetworkBuilder, backwards: set[str]) -> None:
    child, parents = heading_of(block)
    if parents and "|" not in block.heading:
        raise block.unexpected("one variable and its parents, as in '( a | b c )'")
    block.only_text()
    fields = block.fields()
    if "data" in fields:
        counts = cells(fields["experience"]) if "experience" in fields else None
        # Hugin marks a row that is not to be learnt with a count of 0 or less.
        strength = counts if counts is not None and (counts > 0).all() else None
        fill = partial(_table, fields["data"], child in backwards)
        builder.define(child, Definition(block.line, parents, fill, strength))
    elif "model_data" in fields:
        builder.refuse(block.line, child, "equation node")
    else:
        builder.define(child, Definition(block.line, parents))


def _table(data: Statement, backwards: bool, scope: Scope) -> Floats:
    return scope.shaped(cells(data), backwards=backwards)


def _backward_tables(text: str) -> set[str]:
    """The tables in which the first parent varies fastest, as old versions of aGrUM wrote them.

    Only the comments on the rows tell: the first parent's state changes from one to the next.
    """
    if 'software = "aGrUM' not in text[:1000]:
        return set()
    row = r"[^%{}]*+% \2=(\S++)[^\n]*+"
    pattern = rf"potential \( (\w++) \| (\w++) [\w ]*+\) \{{{row}{row}"
    return {child for child, _, first, second in re.findall(pattern, text) if first != second}


def render(net: Network) -> Iterator[str]:
    rows, written = tables(net, "NET", strengths=True), spelt(net, _RULES)
    yield "net\n{\n    node_size = (80 40);\n"
    yield from _attributes(*heading(net, _RULES))
    yield "}\n"
    for v in written.values():
        yield f"\nnode {v.name}\n{{\n    states = ({' '.join(map(quoted, v.states))});\n"
        if v.position:
            yield "    position = ({:.0f} {:.0f});\n".format(*v.position)
        yield from _attributes(v.title, v.description, v.note)
        yield "}\n"
    for name, v in written.items():
        members = f"{v.name} | {' '.join(v.parents)}" if v.parents else v.name
        yield f"\npotential ( {members} )\n{{\n"
        yield from _nested("data", rows[name])
        node = net.nodes[name]
        if isinstance(node, Table) and node.strength is not None:
            yield from _nested("experience", node.strength.reshape(node.strength.shape or 1))
        yield "}\n"


def _attributes(title: str, description: str, note: str) -> Iterator[str]:
    for name, value in ("label", title), ("HR_Desc", description), (KEY, note):
        if value:
            yield f"    {name} = {quoted(value)};\n"


def _nested(name: str, table: Floats) -> Iterator[str]:
    """The numbers with one level of parentheses for each axis."""
    spans = [math.prod(table.shape[axis:-1]) for axis in range(table.ndim)]  # in rows
    yield f"    {name} ="
    for number, row in enumerate(lines(table)):
        opened = sum([number % span == 0 for span in spans])
        closed = sum([(number + 1) % span == 0 for span in spans])
        yield f"\n    {'(' * opened:>{table.ndim}}{row}{')' * closed}"
    yield ";\n"
