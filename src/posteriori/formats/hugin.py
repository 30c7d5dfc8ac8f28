"""Hugin's NET language, which SamIam, GeNIe, UnBBayes, bnlearn and aGrUM write too."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.errors import ModelError
from posteriori.formats.binning import without_numbers
from posteriori.formats.builder import LineError, NetworkBuilder, as_bins, numbers, position
from posteriori.formats.equations import form_of, linear_text
from posteriori.formats.export import kind_of, lines, tables, variance_of, with_all_arcs_of_memory
from posteriori.formats.hugin_time import dynamic_network
from posteriori.formats.notes import KEY, restored_name
from posteriori.formats.probability import heading_of
from posteriori.formats.scanner import (
    Block,
    Statement,
    cells,
    items,
    quoted,
    scan,
    shown,
    text_of,
    words,
)
from posteriori.formats.scope import Definition, Kind, Scope
from posteriori.formats.spelling import Rules, heading, spelt
from posteriori.model.tables import Table
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork
from posteriori.variables import Label

_KINDS: dict[str, Kind] = {
    "node": "chance",
    "continuous node": "gaussian",
    "decision": "decision",
    "utility": "utility",
}
_UNSUPPORTED = {
    "function": "equation node",
    "instance": "class instance",
}
_RESERVED = (
    "class|continuous|data|decision|discrete|experience|function|instance|net|node|normal|"
    "potential|temporal|utility"
)
_LOWEST = "-1e38"  # stands for -infinity, at which aGrUM stops
_NORMAL = re.compile(r"normal\s*+\(([^(),]*+),([^(),]*+)\)")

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


def parse(text: str) -> Network | DynamicNetwork:
    builder = NetworkBuilder(remembers=False)
    whole = scan(text, "%")
    backwards = _backward_tables(text)
    headers = [b for b in whole.blocks if words(b.heading)[:1] in (["net"], ["class"])]
    if len(headers) > 1:
        raise LineError(
            headers[1].line, "A second network or class starts, which is not supported."
        )
    nodes: dict[str, Block] = {}
    clones = []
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
            elif block.heading.startswith("temporal"):
                clones.append(block)
            elif not (headers and block is headers[0]):
                nodes[_node(block, builder)] = block
    masters = dict(_clone(block, nodes, builder) for block in clones)
    net = builder.network(tables_optional=True)
    return dynamic_network(net, masters) if masters else net


def _clone(block: Block, nodes: dict[str, Block], builder: NetworkBuilder) -> tuple[str, str]:
    """Declare it with its master's states, and give both names. A master serves only once."""
    if not (found := re.fullmatch(r"temporal\s++(\w++)\s*+:\s*+(\w++)\s*+", block.heading)):
        raise block.unexpected("'temporal CLONE : NODE'")
    clone, name = found.groups()
    if not (master := nodes.pop(name, None)):
        raise LineError(
            block.line, f"{clone!r} is a clone of {name!r}, which is no node, or has a clone too."
        )
    _node(replace(master, line=block.line), builder, clone)
    return clone, restored_name(name, text_of(master.fields().get(KEY)))


def _node(block: Block, builder: NetworkBuilder, name: str = "") -> str:
    """Declare the node, under its own name unless another is given, and give that name."""
    terms = words(block.heading.partition(":")[0])
    if feature := next((_UNSUPPORTED[kind] for kind in terms[:-1] if kind in _UNSUPPORTED), None):
        builder.refuse(block.line, terms[-1], feature)
        return terms[-1]
    kind = _KINDS.get(" ".join(terms[:-1]).removeprefix("discrete "))
    if not kind:
        raise block.unexpected("'net', 'node' or 'potential'")
    block.only_text()
    fields = block.fields()
    builder.declare(
        block.line,
        name := name or terms[-1],
        _states(fields),
        text_of(fields.get(KEY)),
        kind,
        title=text_of(fields.get("label")),
        description=text_of(fields.get("hr_desc")),
        position=position(items(fields.get("position"))),
    )
    return name


def _states(fields: dict[str, Statement]) -> Sequence[Label]:
    """The labels. Hugin may leave them empty where the subtype says what the states are."""
    states, values = items(fields.get("states")), items(fields.get("state_values"))
    subtype = text_of(fields.get("subtype"))
    if subtype == "interval":
        spans = [f"{low} to {high}" for low, high in itertools.pairwise(values)]
        return as_bins(
            states if any(states) else spans, ["-inf" if v == _LOWEST else v for v in values]
        )
    if any(states):
        return states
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
    if scope.kind != "gaussian":
        return scope.shaped(cells(data), backwards=backwards)
    if rest := _NORMAL.sub("", data.text).replace("(", "").replace(")", "").strip():
        raise ModelError(f"Expected 'normal ( mean, variance )', but found {shown(rest)}.")
    normals, numeric = _NORMAL.findall(data.text), [p for p in scope.parents if not p.states]
    scope.check_count(len(normals), math.prod(scope.shape[:-1]), "distributions")
    forms = np.array([form_of(mean, numeric) for mean, _ in normals])
    variances = numbers([variance for _, variance in normals])
    if (variances < 0).any():
        raise ModelError(f"A variance of {scope.child.name!r} is {variances.min()}, below 0.")
    forms[:, -1] = np.sqrt(variances)
    return scope.shaped(forms)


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
    net = with_all_arcs_of_memory(without_numbers(net, "NET", gaussians=True))
    rows, written = tables(net, "NET", strengths=True, decisions=True), spelt(net, _RULES)
    keywords = {kind: keyword for keyword, kind in _KINDS.items()}
    yield "net\n{\n    node_size = (80 40);\n"
    yield from _attributes(*heading(net, _RULES))
    yield "}\n"
    for name, v in written.items():
        node = net.nodes[name]
        yield f"\n{keywords[kind_of(node)]} {v.name}\n{{\n"
        if v.states:
            yield f"    states = ({' '.join(map(quoted, v.states))});\n"
        if isinstance(node.states, Bins) and node.states.edges[0] <= node.states.edges[-1]:
            edges = " ".join(map(repr, node.states.edges))
            edges = edges.replace("-inf", _LOWEST).replace("inf", "infinity")
            yield f"    subtype = interval;\n    state_values = ({edges});\n"
        if v.position:
            yield "    position = ({:.0f} {:.0f});\n".format(*v.position)
        yield from _attributes(v.title, v.description, v.note)
        yield "}\n"
    for name, v in written.items():
        members = f"{v.name} | {' '.join(v.parents)}" if v.parents else v.name
        yield f"\npotential ( {members} )\n{{\n"
        node = net.nodes[name]
        if kind_of(node) == "chance":
            yield from _nested("data", rows[name])
        elif name in rows:
            yield from _by_group(rows[name], v.parents[rows[name].ndim - 1 :])
        if isinstance(node, Table) and node.strength is not None:
            yield from _nested("experience", node.strength.reshape(node.strength.shape or 1))
        yield "}\n"


def _attributes(title: str, description: str, note: str) -> Iterator[str]:
    for name, value in ("label", title), ("HR_Desc", description), (KEY, note):
        if value:
            yield f"    {name} = {quoted(value)};\n"


def _by_group(table: Floats, numeric: Sequence[str]) -> Iterator[str]:
    """The data of a utility or a Gaussian, which has no axis of its own."""
    rows = table.reshape(-1, table.shape[-1]).tolist()
    if table.shape[-1] == 1:
        texts = [repr(value) for [value] in rows]
    else:
        texts = [
            f"normal ( {linear_text(repr(a), b, numeric)}, {variance_of(sd)!r} )"
            for a, *b, sd in rows
        ]
    return _bracketed("data", texts, table.shape[:-1])


def _nested(name: str, table: Floats) -> Iterator[str]:
    return _bracketed(name, lines(table), (*table.shape[:-1], 1))


def _bracketed(name: str, texts: Iterable[str], shape: tuple[int, ...]) -> Iterator[str]:
    """The texts with one level of parentheses for each axis."""
    spans = [math.prod(shape[axis:]) for axis in range(len(shape))]
    yield f"    {name} ="
    for number, row in enumerate(texts):
        opened = sum([number % span == 0 for span in spans])
        closed = sum([(number + 1) % span == 0 for span in spans])
        yield f"\n    {'(' * opened:>{len(shape)}}{row}{')' * closed}"
    yield ";\n"
