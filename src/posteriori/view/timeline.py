"""A dynamic network on the page: its steps side by side, and a table of the beliefs over time."""

from collections.abc import Iterator, Mapping
from typing import Any

from posteriori.display.cards import MOST_STATES, Bars, Curve, Reading
from posteriori.display.drawing import Drawing, Subject
from posteriori.display.lettering import figure, one_line, percent
from posteriori.display.packing import Point
from posteriori.network import Network
from posteriori.temporal.network import DynamicNetwork
from posteriori.temporal.template import Template
from posteriori.variables import Label

_GAP, _ABOVE = 60, 250  # between steps, and up to what is static


class Unrolled(Network):
    """The first steps of `dynamic`. `copies` has the name in each step of each of its variables."""

    dynamic: DynamicNetwork
    steps: int
    copies: dict[str, list[str]]

    def __init__(self, dynamic: DynamicNetwork, steps: int) -> None:
        copies = {name: [f"{name}[{step}]" for step in range(steps)] for name in dynamic.nodes}
        vars(self).update(dynamic=dynamic, steps=steps, copies=copies)
        nodes, places = dynamic.unroll(steps).nodes, dict(self._places())
        placed = {name: node.replace(position=places[name]) for name, node in nodes.items()}
        super().__init__(placed, title=dynamic.title, description=dynamic.description)

    def with_row(self, name: str, given: Mapping[str, Label], row: Any) -> "Unrolled":
        """The row changes in every step that has this table."""
        template = self.dynamic._template
        origins = {
            c: (own, at) for own, copies in self.copies.items() for at, c in enumerate(copies)
        }
        original, step = origins.get(name, (name, 0))
        number, stage = template.number(original), min(step, template.last_stage)
        nodes = []
        for variable, node, _, _, stages in template.families:
            if variable == number and stage in stages:
                parents = dict(zip(self.nodes[name].parents, node.parents, strict=True))
                own = {parents.get(parent, parent): label for parent, label in given.items()}
                node = node.with_row(template.variables[number], own, row)
            nodes.append(node)
        return Unrolled(
            self.dynamic.replace(_template=Template(*template.parts(nodes))), self.steps
        )

    def lines(self) -> Iterator[dict[str, Any]]:
        """One for each state or number: its words, its cards, and its part of those."""
        for name, copies in self.copies.items():
            title = one_line(self.dynamic.nodes[name].title or name)
            for at, state in enumerate(self.variables[copies[0]][:MOST_STATES] or [None]):
                words = title if state is None else one_line(f"{title} = {state}")
                yield {"words": words, "names": copies, "part": at + 1}

    def cells(self, readings: list[Reading]) -> list[tuple[str, float, bool]]:
        """Line by line: the text, the probability, and whether it is observed."""
        shown = dict(zip(self.variables, readings, strict=True))
        return [_cell(shown[n], line["part"] - 1) for line in self.lines() for n in line["names"]]

    def _places(self) -> Iterator[tuple[str, Point]]:
        """Every step is laid out as one alone would be. What is static stands above them."""
        nodes = self.dynamic.nodes
        numbers = {name: number for number, name in enumerate(nodes)}
        subjects = [
            Subject(name, own.title or name, own.states, None) for name, own in nodes.items()
        ]
        arcs = [(numbers[a], numbers[b]) for a, b in self.dynamic.arcs if a in numbers]
        one = Drawing(subjects, arcs, directed=True)
        across = one.layout.size[0] + _GAP
        for card, (x, y) in zip(one.cards, one.layout.corners, strict=True):
            for step, copy in enumerate(self.copies[card.name]):
                yield copy, (x + card.width / 2 + step * across, y + card.height / 2)
        for at, name in enumerate(self.dynamic.static):
            yield name, ((at + 0.5) / len(self.dynamic.static) * self.steps * across, -_ABOVE)


def _cell(reading: Reading, at: int) -> tuple[str, float, bool]:
    if isinstance(reading, Bars):
        p = reading.posterior[at]
        return percent(p), p, bool(reading.allowed and reading.allowed[at])
    if isinstance(reading, Curve):
        seen = reading.value
        return (figure(reading.median), 0, False) if seen is None else (f"{seen:.15g}", 0, True)
    return "", 0, False
