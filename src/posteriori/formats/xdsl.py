"""GeNIe's and SMILE's XDSL format."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import ModelError
from posteriori.formats import xdsl_utilities
from posteriori.formats.binning import without_numbers
from posteriori.formats.builder import LineError, NetworkBuilder, numbers, position
from posteriori.formats.elements import NOT_IN_XML, Element, escaped, root_of
from posteriori.formats.export import MOST_EXPANDED, kind_of, lines, report, tables, with_nodes
from posteriori.formats.notes import KEY
from posteriori.formats.scope import Definition, Scope
from posteriori.formats.spelling import Rules, Written, heading, spelt
from posteriori.formats.xdsl_equations import Equations, definition
from posteriori.formats.xdsl_time import Plate
from posteriori.model.decision import Decision, information
from posteriori.model.graph import parents_first
from posteriori.model.noisy import NoisyMax
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork
from posteriori.variables import listing

_ID = r"[^\W\d_]\w*"
# GeNIe writes a line break as a backslash and an "n", and has no way to write those two.
_RULES = Rules(
    "XDSL", _ID, _ID, rf"[{NOT_IN_XML}]|\\(?=n)", whole_positions=True, titles_on_diagram=True
)


def parse(text: str) -> Network | DynamicNetwork:
    root = root_of(text)
    if root.tag != "smile":
        raise LineError(root.line, f"An XDSL file starts with <smile>, not <{root.tag}>.")
    builder = NetworkBuilder()
    about: dict[str, dict[str, Any]] = {}
    app = ""
    builder.note = "".join(map(_note, root.all("properties")))
    for extensions in root.all("extensions"):
        for genie in extensions.all("genie"):
            builder.title, builder.description = genie.attributes.get("name", ""), _comment(genie)
            app = genie.attributes.get("app", "")
            about |= dict(_annotations(genie))
    plate = Plate(root, builder)
    fillers: dict[str, Callable[..., Floats]]
    fillers = {"cpt": partial(_table, app), "deterministic": _deterministic, "noisymax": _noisy_max}
    elements = root.one("nodes").children
    equations, utilities = Equations(root, builder), xdsl_utilities.Utilities(elements, builder)
    for element in elements:
        name = element.attributes.get("id", "")
        declare: Callable[..., None] = partial(
            builder.declare, element.line, name, note=_note(element), **about.get(name, {})
        )
        if element.tag == "equation":
            equations.add(element, name, declare)
        elif element.tag in xdsl_utilities.TAGS:
            utilities.add(element, name, declare)
        elif element.tag == "decision":
            declare(_states(element, name), kind="decision")
            builder.define(name, Definition(element.line, element.words("parents")))
        elif element.tag in fillers:
            declare(_states(element, name))
            fill, noisy = partial(fillers[element.tag], element), element.tag == "noisymax"
            builder.define(
                name, Definition(element.line, element.words("parents"), fill, noisy=noisy)
            )
        else:
            builder.refuse(element.line, name, f"{element.tag} node")
    utilities.finish()
    return plate.model(builder.network(), _note)


def _annotations(model: Element) -> Iterator[tuple[str, dict[str, Any]]]:
    """What GeNIe shows of each node, by id. Submodels only group the nodes on the screen."""
    for node in model.all("node"):
        box = node.text_of("position").split()
        corner, opposite = position(box[:2]), position(box[2:])
        centre = None
        if corner and opposite:
            centre = corner[0] / 2 + opposite[0] / 2, corner[1] / 2 + opposite[1] / 2
        about = {"title": node.text_of("name"), "description": _comment(node), "position": centre}
        yield node.attributes.get("id", ""), about
    for submodel in model.all("submodel"):
        yield from _annotations(submodel)


def _comment(element: Element) -> str:
    return element.text_of("comment").replace("\\n", "\n")


def _note(element: Element) -> str:
    return "".join(p.text for p in element.all("property") if p.attributes.get("id") == KEY)


def _states(element: Element, name: str) -> list[str]:
    states = [state.attributes.get("id", "") for state in element.all("state")]
    if not all(states):
        raise LineError(element.line, f"Each state of {name!r} needs an id.")
    return states


def _table(app: str, element: Element, scope: Scope) -> Floats:
    """aGrUM varies the first parent fastest, against the format, at least up to version 3.3.1."""
    cells = numbers(element.one("probabilities").text.split())
    backwards = app.startswith("aGrUM")
    rows = scope.shaped(cells, backwards=backwards)
    known = backwards and [0] < list(map(int, re.findall(r"\d{1,9}", app))) <= [3, 3, 1]
    if backwards and not known and not np.array_equal(rows, scope.shaped(cells)):
        raise ModelError(
            f"The order in which {app[:40]} lists the rows of {scope.child.name!r} is unknown. "
            "Save the network from it as .bif."
        )
    return rows


def _deterministic(element: Element, scope: Scope) -> Floats:
    known = {label: number for number, label in enumerate(scope.child.states)}
    try:
        return scope.deterministic(
            [known[label] for label in element.one("resultingstates").text.split()]
        )
    except KeyError as error:
        raise ModelError(f"{error} is no state of {scope.child.name!r}.") from None


def _noisy_max(element: Element, scope: Scope) -> Floats:
    """The rows of each parent come in the order of `strengths`, which lists its states' numbers."""
    name, sizes = scope.child.name, scope.shape[:-1]
    cells = numbers(element.one("parameters").text.split())
    scope.check_count(cells.size, (sum(sizes) + 1) * scope.child.size, "parameters")
    rows = cells.reshape(-1, scope.child.size)
    strengths = numbers(element.text_of("strengths").split())
    scope.check_count(strengths.size, sum(sizes), "strengths")
    for parent, end in zip(scope.parents, itertools.accumulate(sizes), strict=True):
        own = slice(end - parent.size, end)
        if sorted(strengths[own]) != list(range(parent.size)):
            raise ModelError(
                f"The strengths of {name!r} must list each state of {parent.name!r} once."
            )
        rows[own] = rows[own][strengths[own].argsort()]
    return rows


def render(net: Network) -> Iterator[str]:
    net = _with_large_noisy_nodes_descending(without_numbers(net, "XDSL", gaussians=True))
    _require_memory(net)
    noisy = {
        n: node
        for n, node in net.nodes.items()
        if isinstance(node, NoisyMax) and node.descending and _has_idle_states(node)
    }
    rows, written = tables(net, "XDSL", keep=list(noisy), decisions=True), spelt(net, _RULES)
    order = _parents_first(net)
    title, description, note = heading(
        net, _RULES, [v.name for v in written.values()], [written[name].name for name in order]
    )
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="Network">\n'
    if note:
        yield f'  <properties><property id="{KEY}">{note}</property></properties>\n'
    yield "  <nodes>\n"
    for name in order:
        node, v = net.nodes[name], written[name]
        match kind_of(node):
            case "decision":
                yield from _node_lines("decision", v, ())
            case "utility":
                yield from _node_lines("utility", v, _list("utilities", rows[name]))
            case "gaussian":
                parents = [written[parent] for parent in node.parents]
                yield from _node_lines("equation", v, [definition(v, rows[name], parents)])
            case _ if name in noisy:
                yield from _node_lines("noisymax", v, _parameters(noisy[name]))
            case _:
                yield from _node_lines("cpt", v, _list("probabilities", rows[name]))
    yield "  </nodes>\n  <extensions>\n"
    yield f'    <genie version="1.0" app="Posteriori" name="{escaped(title)}">\n'
    if description:
        yield f"      {_comment_element(description)}\n"
    for v in written.values():
        yield from _annotation_lines(v)
    yield "    </genie>\n  </extensions>\n</smile>\n"


def _require_memory(net: Network) -> None:
    """In GeNIe a decision knows all that the earlier ones did, which must add nothing."""
    nodes = net.nodes
    if forgetful := [n for n in nodes if isinstance(d := nodes[n], Decision) and not d.remembers]:
        known = information({**nodes, **{n: nodes[n].replace(remembers=True) for n in forgetful}})
        for name in forgetful:
            if forgotten := known[name][len(nodes[name].parents) :]:
                raise ModelError(
                    f"In XDSL a decision remembers the past, but {name!r} does not know "
                    f"{listing(forgotten)}. Add those arcs, or write a .net or .json file."
                )


def _parents_first(net: Network) -> list[str]:
    """SMILE needs each node after its parents. An order that has this already is kept."""
    names = list(net.nodes)
    number = {name: place for place, name in enumerate(names)}
    parents = [[number[parent] for parent in node.parents] for node in net.nodes.values()]
    if all(parent < child for child, own in enumerate(parents) for parent in own):
        return names
    return [names[place] for place in parents_first(parents, names)]


def _with_large_noisy_nodes_descending(net: Network) -> Network:
    """In GeNIe the last state means no effect. Reverse the states where no table could serve."""
    turned = {}
    for name, node in net.nodes.items():
        if not isinstance(node, NoisyMax) or node.descending:
            continue
        if math.prod(map(len, node.effects)) * len(node.states) > MOST_EXPANDED:
            causes = {
                parent: dict(zip(net.variables[parent], effect[:, ::-1], strict=True))
                for parent, effect in zip(node.parents, node.effects, strict=True)
            }
            turned[name] = NoisyMax(
                node.states[::-1], causes, node.leak_row[::-1], descending=True, **node.annotations
            )
    report("XDSL", "the order of the states", list(turned))
    return with_nodes(net, turned)


def _has_idle_states(node: NoisyMax) -> bool:
    """Whether each cause has a state without effect, as GeNIe demands."""
    return all((~effect[:, :-1].any(axis=1)).any() for effect in node.effects)


def _parameters(node: NoisyMax) -> Iterator[str]:
    """Each cause lists a state without effect last."""
    orders = [np.argsort(~effect[:, :-1].any(axis=1), kind="stable") for effect in node.effects]
    if orders:
        yield from _list("strengths", np.concatenate(orders))
    rows = [effect[order] for effect, order in zip(node.effects, orders, strict=True)]
    yield from _list("parameters", np.vstack([*rows, node.leak_row]))


def _list(tag: str, values: Floats) -> Iterator[str]:
    yield f"      <{tag}>"
    for number, row in enumerate(lines(values)):
        yield f" {row}" if number else row  # pgmpy splits at single spaces
    yield f"</{tag}>\n"


def _node_lines(tag: str, v: Written, body: Iterable[str]) -> Iterator[str]:
    yield f'    <{tag} id="{v.name}">\n'
    for state in v.states:
        yield f'      <state id="{state}" />\n'
    if v.parents:
        yield f"      <parents>{' '.join(v.parents)}</parents>\n"
    yield from body
    if v.note:
        yield f'      <property id="{KEY}">{v.note}</property>\n'
    yield f"    </{tag}>\n"


def _annotation_lines(v: Written) -> Iterator[str]:
    if not (v.title or v.description or v.position):
        return
    yield f'      <node id="{v.name}">\n        <name>{escaped(v.title)}</name>\n'
    yield '        <interior color="e5f6f7" />\n        <outline color="000080" />\n'
    yield '        <font color="000000" name="Arial" size="8" />\n'
    if v.position:
        x, y = map(int, v.position)
        yield f"        <position>{x - 40} {y - 20} {x + 40} {y + 20}</position>\n"
    if v.description:
        yield f"        {_comment_element(v.description)}\n"
    yield "      </node>\n"


def _comment_element(text: str) -> str:
    return "<comment>{}</comment>".format(escaped(text.replace("\n", "\\n")))
