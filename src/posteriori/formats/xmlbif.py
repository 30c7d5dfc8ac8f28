"""XMLBIF 0.3, as Weka, SamIam, AIspace, aGrUM and pgmpy write it, and JavaBayes's older form."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from posteriori.arrays import Floats
from posteriori.formats.binning import without_numbers
from posteriori.formats.builder import LineError, NetworkBuilder, numbers
from posteriori.formats.elements import NOT_IN_XML, Element, escaped, root_of
from posteriori.formats.export import kind_of, lines, tables, with_all_arcs_of_memory
from posteriori.formats.properties import properties, read_properties
from posteriori.formats.scope import Definition, Kind, Scope
from posteriori.formats.spelling import Rules, heading, spelt
from posteriori.network import Network

_NAME = rf"(?!\s)[^{NOT_IN_XML}]+(?<!\s)"  # readers strip outer spaces
# pgmpy splits properties at each "=".
_RULES = Rules("XMLBIF", _NAME, _NAME, f"[={NOT_IN_XML}]", whole_positions=True)
_KINDS: dict[str, Kind] = {"decision": "decision", "utility": "utility"}


def parse(text: str) -> Network:
    root = root_of(text)
    if root.tag not in ("bif", "network") or root.all("header"):
        raise LineError(
            root.line,
            f"This <{root.tag}> is not XMLBIF 0.3. If it comes from UnBBayes, save it as .net.",
        )
    network = root if root.tag == "network" else root.one("network")
    builder, about = NetworkBuilder(remembers=False), _properties(network)
    builder.title = network.text_of("name")
    builder.description, builder.note = about.get("description", ""), about.get("note", "")
    # Before version 0.3, the tags were different and the child varied slowest.
    old = bool(network.all("probability"))
    if old and root.attributes.get("version", "").startswith("0.3"):
        raise LineError(
            network.all("probability")[0].line,
            "XMLBIF 0.3 has <DEFINITION>, not <PROBABILITY>, so the order of its rows is unknown.",
        )
    state_tag, table_tag = ("value", "probability") if old else ("outcome", "definition")
    for element in network.children:
        if element.tag == "variable":
            _variable(element, state_tag, builder)
        elif element.tag == table_tag:
            parents = [given.text for given in element.all("given")]
            definition = Definition(element.line, parents, partial(_table, element, old))
            builder.define(element.one("for").text, definition)
        elif element.tag not in ("name", "property"):
            raise LineError(element.line, f"<{element.tag}> has no place in this <network>.")
    return builder.network()


def _variable(element: Element, state_tag: str, builder: NetworkBuilder) -> None:
    name = element.one("name").text
    kind: Kind = "chance"
    for word in element.attributes.get("type", "").lower(), element.text_of("type").lower():
        if word not in ("", "nature", "chance", "discrete", *_KINDS):
            builder.refuse(element.line, name, f"{word[:40]} node")
            return
        kind = _KINDS.get(word, kind)
    states = [state.text for state in element.all(state_tag)]
    if not states and kind != "utility":
        raise LineError(element.line, f"{name!r} needs an <{state_tag}> for each state.")
    builder.declare(element.line, name, states, kind=kind, **_properties(element))


def _properties(element: Element) -> dict[str, Any]:
    return read_properties(child.text for child in element.all("property"))


def _table(element: Element, child_slowest: bool, scope: Scope) -> Floats:
    for child in element.children:
        if child.tag not in ("for", "given", "table", "property"):
            raise LineError(child.line, f"<{child.tag}> is not supported. Write one <table>.")
    cells = numbers(element.one("table").text.replace(",", " ").split())
    return scope.shaped(cells, child_slowest=child_slowest)


def render(net: Network) -> Iterator[str]:
    net = with_all_arcs_of_memory(without_numbers(net, "XMLBIF"))
    rows, written = tables(net, "XMLBIF", decisions=True), spelt(net, _RULES)
    title, description, note = heading(net, _RULES)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n'
    yield f"  <NAME>{escaped(title)}</NAME>\n"
    for name, value in properties("", description, None, note):
        yield f"  <PROPERTY>{name} = {escaped(value)}</PROPERTY>\n"
    for name, v in written.items():
        kind = kind_of(net.nodes[name]).replace("chance", "nature")
        yield f'  <VARIABLE TYPE="{kind}">\n    <NAME>{escaped(v.name)}</NAME>\n'
        for state in v.states or "0":  # aGrUM gives a utility one
            yield f"    <OUTCOME>{escaped(state)}</OUTCOME>\n"
        for key, value in properties(v.title, v.description, v.position, v.note):
            yield f"    <PROPERTY>{key} = {escaped(value)}</PROPERTY>\n"
        yield "  </VARIABLE>\n"
    for name, v in written.items():
        yield f"  <DEFINITION>\n    <FOR>{escaped(v.name)}</FOR>\n"
        for parent in v.parents:
            yield f"    <GIVEN>{escaped(parent)}</GIVEN>\n"
        if name in rows:
            yield "    <TABLE>\n"
            yield from (f"      {row}\n" for row in lines(rows[name]))
            yield "    </TABLE>\n"
        yield "  </DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"
