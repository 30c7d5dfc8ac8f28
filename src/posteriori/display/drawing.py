"""A whole network in SVG: the one drawing of the page, of notebooks and of files."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from posteriori.display.cards import Card, Kind, Reading, key
from posteriori.display.layout import arranged
from posteriori.display.lettering import length
from posteriori.display.packing import Arc, Point
from posteriori.printing.html import escaped

_MARGIN, _KEY_HEIGHT = 16, 32
_ARROW, _BEND = 8, 22
_CROWD, _LONG = 200, 800  # among so many arcs, those longer than this are paler
_FEW_CARDS = 12  # these have room for long bars
_LEAST_REVERSE = 0.05
_CLASSES = {"decision": "node decision", "utility": "node utility"}


class Subject(NamedTuple):
    """A variable to draw. A number has no states."""

    name: str
    title: str
    states: Sequence[object]
    position: Point | None
    kind: Kind = "plain"


class Drawing:
    """Cards and arcs, laid out once, on which any number of readings can be drawn.

    `chances` has the probability of each arc that was learnt.
    """

    def __init__(
        self,
        subjects: Sequence[Subject],
        arcs: Sequence[Arc],
        directed: bool,
        chances: Mapping[Arc, float] | None = None,
    ) -> None:
        bar = 90 if len(subjects) <= _FEW_CARDS else 50
        self.cards = [Card(each.name, each.title, each.states, bar, each.kind) for each in subjects]
        self.arcs, self._directed, self._chances = arcs, directed, chances or {}
        sizes = [(card.width, card.height) for card in self.cards]
        self.layout = arranged(sizes, arcs, [subject.position for subject in subjects])

    def body(self, readings: Sequence[Reading]) -> str:
        """The arcs and the cards, each in their given order."""
        longest = _LONG if len(self.arcs) > _CROWD else math.inf
        informs = [self.cards[child].kind == "decision" for _, child in self.arcs]
        arcs = "".join(
            _arc(route, self._directed, longest, dashed)
            for route, dashed in zip(self.layout.routes, informs, strict=True)
        )
        plates = "".join(
            _plate(route, self._chances[arc], self._chances.get(arc[::-1], 0))
            for arc, route in zip(self.arcs, self.layout.routes, strict=True)
            if arc in self._chances
        )
        cards = "".join(
            f'<g class="{_CLASSES.get(card.kind, "node")}" transform="translate({x:.0f} {y:.0f})">'
            f"{card.svg(reading)}</g>"
            for card, (x, y), reading in zip(self.cards, self.layout.corners, readings, strict=True)
        )
        return f'<g class="arcs">{arcs}</g><g class="nodes">{cards}</g>{plates}'

    def key(self, readings: Sequence[Reading], remark: str = "") -> tuple[str, float]:
        """A line that says what the marks mean, and its width."""
        return key(readings, remark, "arc: its probability + its reverse's" * bool(self._chances))

    def svg(self, readings: Sequence[Reading], title: str, remark: str = "") -> str:
        """A document that needs nothing else: with its style, a ground and a key."""
        legend, legend_width = self.key(readings, remark)
        across, down = self.layout.size
        width = math.ceil(max(across, legend_width)) + 2 * _MARGIN
        height = math.ceil(down) + 2 * _MARGIN + _KEY_HEIGHT
        left = round((width - across) / 2)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="posteriori" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}">'
            f"<title>{escaped(title)}</title><style>{style()}</style>"
            f'<rect class="ground" width="{width}" height="{height}" rx="8"/>'
            f'<g transform="translate({left} {_MARGIN})">{self.body(readings)}</g>'
            f'<g class="key" transform="translate({_MARGIN} {height - _MARGIN - 4})">{legend}</g>'
            "</svg>\n"
        )


@cache
def style() -> str:
    return files(__package__).joinpath("drawing.css").read_text("utf-8")


def _arc(route: Sequence[Point], directed: bool, longest: float, dashed: bool) -> str:
    """A line with rounded bends. Its head is a shape, since markers need ids, which would clash."""
    *points, tip = route
    end = _toward(tip, points[-1], _ARROW if directed else 0)
    steps = [f"M{_pair(points[0])}"]
    for before, bend, after in zip(points, points[1:], [*points[2:], end], strict=False):
        entry, leaving = (
            _toward(bend, to, min(_BEND, math.dist(bend, to) / 2)) for to in (before, after)
        )
        steps.append(f"L{_pair(entry)}Q{_pair(bend)} {_pair(leaving)}")
    dashes = ' class="information"' * dashed
    line = f'<path{dashes} d="{"".join(steps)}L{_pair(end)}"/>'
    opening = '<g class="long">' if math.dist(points[0], tip) > longest else "<g>"
    if not directed:
        return f"{opening}{line}</g>"
    x, y = 0.45 * (end[1] - tip[1]), 0.45 * (tip[0] - end[0])
    corners = tip, (end[0] + x, end[1] + y), (end[0] - x, end[1] - y)
    return f'{opening}{line}<polygon points="{" ".join(map(_pair, corners))}"/></g>'


def _plate(route: Sequence[Point], chance: float, reverse: float) -> str:
    """On the arc's longest piece. Without its reverse, a sure link could look like a toss-up."""
    shown = [chance, reverse] if reverse >= _LEAST_REVERSE else [chance]
    words = "+".join(">99%" if p >= 0.995 else "<1%" if p < 0.005 else f"{p:.0%}" for p in shown)
    start, end = max(itertools.pairwise(route), key=lambda piece: math.dist(*piece))
    (x, y), half = _toward(start, end, math.dist(start, end) / 2), length(words, 10.5) / 2 + 2
    return (
        f'<rect class="plate" x="{x - half:.1f}" y="{y - 7:.1f}" width="{2 * half:.1f}" '
        'height="14" rx="4"/>'
        f'<text class="chance" x="{x:.1f}" y="{y + 4:.1f}">{escaped(words)}</text>'
    )


def _toward(start: Point, goal: Point, distance: float) -> Point:
    share = distance / (math.dist(start, goal) or 1)
    return start[0] + share * (goal[0] - start[0]), start[1] + share * (goal[1] - start[1])


def _pair(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"
