"""Stand-ins for the names, labels and texts that a format cannot spell."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from posteriori.data.bins import Bins
from posteriori.formats.export import warn
from posteriori.formats.notes import note_of
from posteriori.model.node import Node
from posteriori.network import Network
from posteriori.variables import Label, listing

_SIGNS = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt ", "+": " plus ", "%": " percent "}


class Rules(NamedTuple):
    """What a format, and the programs that read it, can spell. The fields are patterns."""

    title: str
    name: str
    state: str
    not_in_text: str
    keywords: str = "(?!)"  # a reader finds these in strings too, unless they have a capital
    whole_positions: bool = False
    titles_on_diagram: bool = False  # whatever is placed or described needs a title


class Written(NamedTuple):
    """A variable as it is spelt in a file. `note` leads back to the original."""

    name: str
    states: tuple[str, ...]
    parents: list[str]
    title: str
    description: str
    position: tuple[float, float] | None
    note: str


def spelt(net: Network, rules: Rules) -> dict[str, Written]:
    """Each variable, by its own name, as the format can spell it."""
    names = dict(zip(net.nodes, _stand_ins(list(net.nodes), rules.name, "v"), strict=True))
    written = {name: _written(name, node, names, rules) for name, node in net.nodes.items()}
    changed = [
        name
        for name, variable in written.items()
        if (variable.name, variable.states) != (name, tuple(map(str, net.nodes[name].states)))
    ]
    if changed:
        warn(
            f"{rules.title} cannot spell the name or a state of {listing(changed)}. Other programs "
            "will show stand-ins; Posteriori reads the originals back."
        )
    return written


def heading(
    net: Network, rules: Rules, order: Sequence[str] = (), written_order: Sequence[str] = ()
) -> tuple[str, str, str]:
    """The title and the description as the format can spell them, and the network's note."""
    title, description = _text(net.title, rules), _text(net.description, rules)
    written = {"title": title, "description": description, "learnt_arcs": False}
    original = {key: getattr(net, key) for key in written}
    note = note_of(written | {"order": list(written_order)}, original | {"order": list(order)})
    return title, description, note


def _written(name: str, node: Node, names: dict[str, str], rules: Rules) -> Written:
    place = node.position
    on_diagram = rules.titles_on_diagram and (place or node.description)
    variable = Written(
        names[name],
        tuple(_stand_ins(node.states, rules.state, "s")),
        [names[parent] for parent in node.parents],
        _text(node.title or (name if names[name] != name or on_diagram else ""), rules),
        _text(node.description, rules),
        (_whole(place[0]), _whole(place[1])) if place and rules.whole_positions else place,
        note="",
    )
    original = {"name": name, "states": node.states, **node.annotations}
    if isinstance(node.states, Bins):
        original["bins"] = {"edges": node.states.edges, "seen": node.states.seen}
    fields = variable._asdict() | {"bins": {"states": variable.states}}
    return variable._replace(note=note_of(fields, original))


def _whole(coordinate: float) -> float:
    return float(round(max(-1e9, min(coordinate, 1e9))))


def _text(text: str, rules: Rules) -> str:
    if not text:
        return text
    text = re.sub(rules.not_in_text, lambda found: "'" if found[0] == '"' else " ", text)
    return re.sub(rules.keywords, lambda found: found[0].capitalize(), text).strip()


def _stand_ins(labels: Sequence[Label], pattern: str, prefix: str) -> list[str]:
    """Distinct spellings that match the pattern. A label that does so already keeps its own."""
    allowed = re.compile(pattern).fullmatch
    taken = {label for label in labels if isinstance(label, str) and allowed(label)}
    own, spellings = taken.copy(), []
    numbers = itertools.count(1)
    for label in labels:
        text = str(label)
        if label not in own:
            stem = text if allowed(text) else _identifier(text, allowed, prefix)
            text = stem
            while text in taken or text == prefix:
                text = f"{stem}_{next(numbers)}"
            taken.add(text)
        spellings.append(text)
    return spellings


def _identifier(text: str, allowed: Callable[[str], object], prefix: str) -> str:
    """The text's ASCII letters and digits, with words for the signs that carry meaning."""
    text = re.sub(r"(?<!\w)-(?=\d)", " minus ", unicodedata.normalize("NFKD", text))
    for sign, word in _SIGNS.items():
        text = text.replace(sign, word)
    text = "_".join(re.findall("[A-Za-z0-9]+", re.sub("[\u0300-\u036f]", "", text)))
    return next(filter(allowed, [text, f"{prefix}_{text}".rstrip("_"), f"{text}_"]), prefix)
