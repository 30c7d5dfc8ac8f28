"""A drawing whose cards stand in captioned bands, from left to right: the steps of time."""

from collections.abc import Sequence

from posteriori.display.cards import Reading
from posteriori.display.drawing import Drawing, Subject
from posteriori.display.layout import MOST_LAYERED, Layout, layered
from posteriori.display.packing import Arc, Point
from posteriori.printing.html import escaped

_PAD, _CAPTION = 14, 22
_FRAME = 'rx="10" fill="#7d8b9c" fill-opacity="0.13"'  # shows on a light ground and on a dark one


class BandedDrawing(Drawing):
    """Each subject has the number of its band. Too many for layers are drawn without bands."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        arcs: Sequence[Arc],
        bands: Sequence[int],
        captions: Sequence[str],
    ) -> None:
        super().__init__(subjects, arcs, directed=True)
        self._bands, self._captions = bands, list[str]()
        if len(arcs) <= 2 * MOST_LAYERED and len(subjects) <= MOST_LAYERED:
            self.layout, self._captions = self._banded(len(captions)), list(captions)

    def _banded(self, count: int) -> Layout:
        """An unseen box between each two bands keeps all of one to the left of all of the next."""
        sizes, bands = [(card.width, card.height) for card in self.cards], self._bands
        rightward = [(b, a) if bands[a] > bands[b] else (a, b) for a, b in self.arcs]
        within = [(a, b) for a, b in self.arcs if bands[a] == bands[b]]
        parents, children = {a for a, _ in within}, {b for _, b in within}
        fences = range(len(sizes), len(sizes) + count + 1)
        unseen = [(fences[own], at) for at, own in enumerate(bands) if at not in children]
        unseen += [(at, fences[own + 1]) for at, own in enumerate(bands) if at not in parents]
        layout = layered(sizes + [(1, 1)] * len(fences), rightward + unseen, "LR")

        def lowered(points: Sequence[Point]) -> list[Point]:
            return [(x, y + _PAD + _CAPTION) for x, y in points]

        routes = [
            lowered(route if arc == own else route[::-1])
            for arc, own, route in zip(self.arcs, rightward, layout.routes, strict=False)
        ]
        size = layout.size[0], layout.size[1] + 2 * _PAD + _CAPTION
        return Layout(lowered(layout.corners[: len(sizes)]), routes, size)

    def body(self, readings: Sequence[Reading]) -> str:
        frames = []
        for band, caption in enumerate(self._captions):
            own = [at for at, number in enumerate(self._bands) if number == band]
            left = min(self.layout.corners[at][0] for at in own) - _PAD
            right = max(self.layout.corners[at][0] + self.cards[at].width for at in own) + _PAD
            frames.append(
                f'<rect x="{left:.0f}" width="{right - left:.0f}" '
                f'height="{self.layout.size[1]:.0f}" {_FRAME}/>'
                f'<text class="unknown" x="{left + _PAD:.0f}" y="{_CAPTION}">'
                f"{escaped(caption)}</text>"
            )
        return "".join(frames) + super().body(readings)
