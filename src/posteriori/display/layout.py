"""Where the boxes of a graph go, and the way that each arc takes between them."""

import itertools
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from posteriori.display.packing import Arc, Point, packed
from posteriori.errors import TooLarge

MOST_BOXES = 5_000
MOST_ARCS = 10_000

_SCREEN = 1100, 800  # the shape that a layout should suit
_GAP = 18
MOST_LAYERED = 100  # boxes, or arcs: more hardly ever fit in layers, and dot grows slow
_MOST_SCREENS = 2  # layers read best, unless they must be shrunk further than this
_INCH = 72  # Graphviz takes sizes in inches, and gives places in points
_GRAPHVIZ = threading.Lock()  # it keeps its state in global variables


class Layout(NamedTuple):
    corners: list[Point]  # the top left of each box
    routes: list[list[Point]]  # from border to border
    size: Point


def arranged(sizes: Sequence[Point], arcs: Sequence[Arc], wishes: Sequence[Point | None]) -> Layout:
    """Boxes that do not overlap: as wished if each has a place, else in layers or packed."""
    if len(sizes) > MOST_BOXES or len(arcs) > MOST_ARCS:
        raise TooLarge(
            f"A drawing holds up to {MOST_BOXES:,} variables and {MOST_ARCS:,} arcs, not "
            f"{len(sizes):,} and {len(arcs):,}. Ask for the beliefs as text instead."
        )
    if None not in wishes and len(set(wishes)) > max(len(wishes) / 2, 1):
        return _straight(sizes, arcs, _spread(np.array(wishes), np.array(sizes)).tolist())
    layouts = []
    if max(len(sizes), len(arcs)) <= MOST_LAYERED:
        layouts = [layered(sizes, arcs, direction) for direction in ("TB", "LR")]
    if all(_screens(layout) > _MOST_SCREENS for layout in layouts):
        layouts.append(_from_origin(sizes, *packed(sizes, arcs)))
    return min(layouts, key=_screens)


def _screens(layout: Layout) -> float:
    """How many times too large for the screen. Of two layouts that fit, the first is taken."""
    return max(1, layout.size[0] / _SCREEN[0], layout.size[1] / _SCREEN[1])


def layered(sizes: Sequence[Point], arcs: Sequence[Arc], direction: str) -> Layout:
    """The layout of Graphviz's dot, which is given only numbers and never the user's text."""
    from pygraphviz import AGraph

    # Unconnected parts are packed into a grid, in their given order.
    gaps = {"ranksep": 44 / _INCH, "nodesep": _GAP / _INCH, "pack": _GAP, "packmode": "array_it"}
    with _GRAPHVIZ, AGraph(directed=True, rankdir=direction, splines="polyline", **gaps) as graph:
        graph.node_attr.update(shape="box", fixedsize=True, label="")
        graph.edge_attr.update(dir="none")  # or it would leave room for heads
        for box, (width, height) in enumerate(sizes):
            graph.add_node(box, width=width / _INCH, height=height / _INCH)
        graph.add_edges_from(arcs)
        graph.layout("dot")
        centres = [_points(graph.get_node(box).attr["pos"])[0] for box in range(len(sizes))]
        # Each straight piece comes as a Bézier curve, with two control points between its ends.
        routes = [_points(graph.get_edge(*arc).attr["pos"])[::3] for arc in arcs]
    return _from_origin(sizes, centres, routes)


def _points(text: str) -> list[Point]:
    """Graphviz's "x,y x,y …", in which y grows upward."""
    return [(float(x), -float(y)) for x, y in (pair.split(",") for pair in text.split())]


def _straight(sizes: Sequence[Point], arcs: Sequence[Arc], centres: Sequence[Point]) -> Layout:
    """Straight arcs, as the programs that save positions draw them."""

    def border(box: int, toward: int) -> Point:
        (x, y), (width, height) = centres[box], sizes[box]
        across, down = centres[toward][0] - x, centres[toward][1] - y
        share = 0.5 / max(abs(across) / width, abs(down) / height)
        return x + share * across, y + share * down

    return _from_origin(sizes, centres, [[border(a, b), border(b, a)] for a, b in arcs])


def _spread(wishes: NDArray[np.float64], sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Stretch the places until most boxes have room, and move the others down until all have."""
    wishes = wishes / np.abs(wishes).max()
    places = (wishes - wishes.min(axis=0)) / np.ptp(wishes, axis=0).max()
    rooms = sizes + 2 * _GAP
    sample = slice(None, None, 1 + len(places) // 200)
    apart = np.abs(places[sample, None] - places) / (rooms[sample, None] + rooms) * 2
    apart[~apart.any(axis=2)] = np.inf  # no stretch parts a box from itself or from its double

    def stretch(shape: NDArray[np.float64]) -> NDArray[np.float64]:
        nearest = (apart * shape).max(axis=2).min(axis=1)
        least = 1 / rooms.sum()  # or a few boxes that nearly coincide would scatter the rest
        return shape / max(float(np.quantile(nearest, 0.2, method="lower")), least)

    stretches = [stretch(np.array([1, tall])) for tall in (1, 0.8, 1.25, 0.6, 1.6, 2, 2.5)]
    centres: NDArray[np.float64] = places * min(stretches, key=lambda each: each.prod())
    order = np.argsort(centres[:, 1], kind="stable")
    for count, box in enumerate(order):
        earlier = order[:count]
        reach = (sizes[earlier] + sizes[box]) / 2 + (_GAP / 2, 1.5 * _GAP)
        in_column = np.abs(centres[earlier, 0] - centres[box, 0]) < reach[:, 0]
        centres[box, 1] = (centres[earlier, 1] + reach[:, 1])[in_column].max(
            initial=centres[box, 1]
        )
    return centres


def _from_origin(
    sizes: Sequence[Point], centres: Sequence[Point], routes: Sequence[Sequence[Point]]
) -> Layout:
    corners = np.array(centres) - np.array(sizes) / 2
    points = np.array([*corners, *(corners + sizes), *itertools.chain(*routes)])
    left, top = points.min(axis=0).tolist()
    width, height = np.ptp(points, axis=0).tolist()

    def moved(some: Sequence[Point]) -> list[Point]:
        return [(x - left, y - top) for x, y in some]

    return Layout(moved(corners.tolist()), [moved(route) for route in routes], (width, height))
