"""The Bayesian Interchange Format, as bnlearn, JavaBayes, aGrUM and pgmpy write it."""

import itertools
import re
import string
from collections.abc import Iterator
from typing import Any

from posteriori.formats.binning import without_numbers
from posteriori.formats.builder import LineError, NetworkBuilder
from posteriori.formats.export import lines, tables
from posteriori.formats.probability import Probabilities, labels
from posteriori.formats.properties import properties, read_properties
from posteriori.formats.scanner import Block, plain, quoted, scan, shown
from posteriori.formats.spelling import Rules, heading, spelt
from posteriori.network import Network

_TYPE = re.compile(r"(?i:type[\s:]*+discrete)\s*+\[\s*+([0-9]{1,9})\s*+\][\s=]*+(?:choice\s+of)?\Z")

# Quoted names are good BIF, but bnlearn, aGrUM and pgmpy read only bare ones. bnlearn looks for
# comments and keywords line by line, inside strings too.
_NO_KEYWORD = r"(?a)(?!(?:network|variable|probability|property|type|discrete|table|default)\Z)"
_RULES = Rules(
    "BIF",
    rf"{_NO_KEYWORD}[A-Za-z_]\w*",
    rf"{_NO_KEYWORD}[A-Za-z_][\w.-]*|-?\d+",
    r'[";{}\x00-\x09\x0b-\x1f\ud800-\udfff]|(?<=/)/',
    keywords=r"variable\s|type\s+discrete|probability\s*\(",
)


def parse(text: str) -> Network:
    builder = NetworkBuilder()
    probabilities = Probabilities()
    whole = scan(text, "/")
    for line, statement in whole.statements():
        raise LineError(line, f"Expected a block, but found {shown(statement)}.")
    blocks = [(keyword(block.heading), block) for block in whole.blocks]
    networks = [block for kind, block in blocks if kind == "network"]
    if len(networks) > 1:
        raise LineError(networks[1].line, "A second network starts. Give each its own file.")
    for network in networks:
        name = network.heading[len("network") :].strip()
        about = _properties(network)
        builder.title = "" if name == "unknown" else plain(name)  # bnlearn's word for no title
        builder.description, builder.note = about.get("description", ""), about.get("note", "")
        # Some programs close the network's block only at the end of the file.
        blocks[:0] = [(keyword(block.heading), block) for block in network.blocks]
    for kind, block in blocks:
        if kind == "variable":
            name = plain(block.heading[len(kind) :])
            builder.declare(block.line, name, states_of(block, name, builder), **_properties(block))
        elif kind == "probability":
            builder.define(*probabilities.definition(block))
        elif kind != "property" and not (networks and block is networks[0]):
            raise block.unexpected("'network', 'variable' or 'probability'")
    return builder.network()


def keyword(text: str) -> str:
    """The letters that the text starts with, in lower case."""
    return text.removesuffix(text.lstrip(string.ascii_letters)).lower()


def states_of(variable: Block, name: str, builder: NetworkBuilder) -> list[str]:
    """The states in the variable's `type discrete [ 2 ] { yes, no }`."""
    lists = []
    for block in variable.blocks:
        if found := _TYPE.search(block.heading):
            lists.append((block, int(found[1])))
    if len(lists) == 1:
        block, count = lists[0]
        states = labels(block.only_text(), count)
        if len(states) != count:
            raise LineError(block.line, f"{name!r} has {len(states)} states, not {count}.")
        return states
    if any(re.match(r"type[\s:]*+continuous", text) for _, text in variable.statements()):
        builder.refuse(variable.line, name, "continuous node")
        return [""]
    raise LineError(variable.line, f"{name!r} needs one 'type discrete [ 2 ] {{ yes, no }};'.")


def _properties(block: Block) -> dict[str, Any]:
    if not block.stretches:
        return {}
    texts = []
    for line, text in block.statements():
        if keyword(text) not in ("property", "type"):
            raise LineError(line, f"Expected 'property', but found {shown(text)}.")
        texts.append(plain(text[len("property") :]))
    return read_properties(texts)


def render(net: Network) -> Iterator[str]:
    net = without_numbers(net, "BIF")
    rows, written = tables(net, "BIF"), spelt(net, _RULES)
    title, description, note = heading(net, _RULES)
    yield f"network {quoted(title) if title else 'unknown'} {{\n"
    yield from _property_lines("", description, None, note)
    yield "}\n"
    for v in written.values():
        yield f"variable {v.name} {{\n"
        yield f"  type discrete [ {len(v.states)} ] {{ {', '.join(v.states)} }};\n"
        yield from _property_lines(v.title, v.description, v.position, v.note)
        yield "}\n"
    for name, v in written.items():
        members = f"{v.name} | {', '.join(v.parents)}" if v.parents else v.name
        yield f"probability ( {members} ) {{\n"
        keys = itertools.product(*[written[parent].states for parent in net.nodes[name].parents])
        for key, row in zip(keys, lines(rows[name], ", "), strict=True):
            yield f"  ({', '.join(key)}) {row};\n" if key else f"  table {row};\n"
        yield "}\n"


def _property_lines(
    title: str, description: str, position: tuple[float, float] | None, note: str
) -> Iterator[str]:
    for name, value in properties(title, description, position, note):
        yield f"  property {name} = {value if name == 'position' else quoted(value)};\n"
