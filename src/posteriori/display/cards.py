"""One variable in SVG: a card that never changes, and the reading that is drawn on it."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from posteriori.display.lettering import (
    amount,
    figure,
    length,
    one_line,
    percent,
    told_apart,
    wrapped,
)
from posteriori.printing.html import escaped

MOST_STATES = 100
"""Rows on one card. Further states share one last row."""

_TITLE_SIZE, _LABEL_SIZE, _TICK_SIZE = 13 * 1.1, 12, 10.5  # as in drawing.css; bold is wider
_LINE, _ROW, _PAD, _GAP = 16, 18, 8, 6
_NUMBER_ROOM, _LABEL_ROOM, _TITLE_ROOM = 42, 170, 230
_CURVE_WIDTH, _CURVE_HEIGHT = 170, 64
_POINT, _AMOUNT_ROOM = 16, 120  # of a hexagon

Kind = Literal["plain", "chance", "decision", "utility"]
"""Among decisions and utilities, a chance node is rounder than in a plain network."""

_RADII = {"plain": 6, "chance": 14, "decision": 0}


class Bars(NamedTuple):
    """A value for each state of a variable."""

    posterior: Sequence[float]
    prior: Sequence[float] | None = None
    intervals: Sequence[Sequence[float]] | None = None
    allowed: Sequence[bool] | None = None  # by the finding, if there is one


class Curve(NamedTuple):
    """The predictive density of a number at the points `x`, and its observed value."""

    x: Sequence[float]
    posterior: Sequence[float]
    prior: Sequence[float] | None
    discrete: bool
    value: float | None
    median: float


Reading = Bars | Curve | float | None
"""A utility shows one number: its mean."""


class Card:
    """A title above a row for each state. With no states, it has room for a curve instead."""

    def __init__(
        self, name: str, title: str, states: Sequence[object], bar: int, kind: Kind = "plain"
    ) -> None:
        self.name, self.title, self.states, self._bar, self.kind = name, title, states, bar, kind
        self.full_name = name if title == name else f"{title} ({name})"
        self._labels = told_apart(states[:MOST_STATES], _LABEL_SIZE, _LABEL_ROOM)
        if len(states) > MOST_STATES:
            self._labels.append(f"{len(states) - MOST_STATES:,} more")
        widest = max((length(label, _LABEL_SIZE) for label in self._labels), default=0)
        inner = widest + 2 * _GAP + bar + _NUMBER_ROOM if states else _CURVE_WIDTH
        inner = _AMOUNT_ROOM if kind == "utility" else inner
        unbroken = length(title, _TITLE_SIZE)
        inner = math.ceil(max(inner, min(unbroken, max(160, unbroken / 2.5), _TITLE_ROOM)))
        self._lines = wrapped(title, _TITLE_SIZE, inner, most_lines=3)
        self._head = _LINE * len(self._lines) + _PAD
        self._top = self._head + 3
        self.width = inner + 2 * _PAD
        body = _ROW * len(self._labels) if states else _CURVE_HEIGHT + 2 * _ROW + 8
        if kind == "utility":
            self.width, body = self.width + _POINT, _ROW
        self.height = self._top + body + 4
        self._left = self.width - _PAD - _NUMBER_ROOM - _GAP - bar

    def svg(self, reading: Reading) -> str:
        """The whole card, with its top left corner at the origin."""
        shown = f'<g class="reading">{self.reading_svg(reading)}</g>'
        if self.kind == "utility":
            return self._hexagon() + shown
        return self._box() + shown + (self._rows() if self.states else self._field())

    def reading_svg(self, reading: Reading) -> str:
        """All that changes with the findings."""
        if isinstance(reading, Bars):
            return self._bars(reading)
        if isinstance(reading, float):
            return _text("value", self.width / 2, self._top + 13, f"expected {amount(reading)}")
        return "" if reading is None else self._curve(reading)

    def _box(self) -> str:
        radius, right = _RADII[self.kind], self.width - 1
        r = max(radius - 1, 0)
        band = f"M1 {self._head}V{r + 1}a{r} {r} 0 0 1 {r}-{r}H{right - r}a{r} {r} 0 0 1 {r} {r}"
        box = f'<rect class="card" width="{self.width}" height="{self.height}" rx="{radius}"/>'
        return box + self._heading(f"{band}V{self._head}z", _PAD)

    def _hexagon(self) -> str:
        """Its heading covers it, so that a click anywhere opens its table."""
        middle, right = self.height / 2, self.width - _POINT
        outline = (
            f"M0 {middle}L{_POINT} 0H{right}L{self.width} {middle}L{right} {self.height}H{_POINT}z"
        )
        return _path("card", outline) + self._heading(outline, self.width / 2)

    def _heading(self, band: str, x: float) -> str:
        lines = "".join(
            _text("name", x, _LINE * (i + 1) + 1, line) for i, line in enumerate(self._lines)
        )
        tip = escaped(one_line(self.full_name))
        return f'<g class="head"><title>{tip}</title><path d="{band}"/>{lines}</g>'

    def _rows(self) -> str:
        rows = []
        for i, label in enumerate(self._labels):
            y, is_state = self._top + _ROW * i, i < MOST_STATES
            cut = is_state and "…" in label
            rows.append(
                f'<g class="{"state" if is_state else "rest"}">'
                f"{f'<title>{escaped(one_line(self.states[i]))}</title>' if cut else ''}"
                f'<rect x="2" y="{y}" width="{self.width - 4}" height="{_ROW}" rx="3"/>'
                f'<text x="{_PAD}" y="{y + 13}">{escaped(label)}</text></g>'
            )
        return "".join(rows)

    def _field(self) -> str:
        return (
            f'<g class="field"><rect x="{_PAD}" y="{self.height - _ROW - 7}" '
            f'width="{self.width - 2 * _PAD}" height="{_ROW}" rx="3"/></g>'
        )

    def _bars(self, bars: Bars) -> str:
        """Marks of one kind share one path, since a browser's time goes by the element."""
        left, full = self._left, self._bar
        middles = [self._top + _ROW * i + _ROW / 2 for i in range(len(self._labels))]

        def strokes(values: Sequence[float]) -> str:
            pairs = zip(middles, values, strict=True)
            return "".join(f"M{left} {y}h{full * p:.1f}" for y, p in pairs if full * p >= 0.05)

        posterior, parts = _lumped(bars.posterior), []
        if bars.allowed is not None:
            chosen = zip(middles, _lumped(bars.allowed), strict=True)
            parts.append(
                _path("given", "".join(f"M1 {y}H{self.width - 1}" for y, a in chosen if a))
            )
        parts.append(_path("track", strokes([1] * len(middles))))
        parts.append(_path("bar" if bars.allowed is None else "bar seen", strokes(posterior)))
        if bars.prior is not None:
            marks = zip(middles, _lumped(bars.prior), strict=True)
            parts.append(_path("prior", "".join(_prior_mark(left + full * p, y) for y, p in marks)))
        if bars.intervals is not None:
            spans = zip(middles, bars.intervals[:MOST_STATES], strict=False)
            whiskers = (
                _whisker(left + full * a, left + full * b, y) for y, (a, b) in spans if a < b
            )
            parts.append(_path("interval", "".join(whiskers)))
        parts += [
            _text("number", self.width - _PAD, y + 4, percent(p))
            for y, p in zip(middles, posterior, strict=True)
        ]
        return "".join(parts)

    def _curve(self, curve: Curve) -> str:
        floor, inner = self._top + 4 + _CURVE_HEIGHT, self.width - 2 * _PAD
        low, high = curve.x[0], curve.x[-1]
        margin = 0.5 * (high - low) / (len(curve.x) - 1) if curve.discrete else 0
        tallest = max([*curve.posterior, *(curve.prior or ())]) or 1

        def across(x: float) -> float:
            return _PAD + inner * min(max((x - low + margin) / (high - low + 2 * margin), 0), 1)

        def outline(density: Sequence[float]) -> str:
            points = "".join(
                f"L{across(x + side):.1f} {floor - _CURVE_HEIGHT * y / tallest:.1f}"
                for x, y in zip(curve.x, density, strict=True)
                for side in dict.fromkeys((-margin, margin))
            )
            return f"M{_PAD} {floor}{points}V{floor}"

        parts = [_path("curve", outline(curve.posterior))]
        if curve.prior is not None:
            parts.append(_path("prior-curve", outline(curve.prior)))
        ticks = [(across(x), f"{x:.12g}") for x in _round_numbers(low, high, curve.discrete)]
        parts.append(_path("axis", "".join(f"M{x:.1f} {floor}v3" for x, _ in ticks)))
        free_from = 2.0
        for x, words in ticks:
            half = length(words, _TICK_SIZE) / 2
            if free_from <= x - half and x + half <= self.width - 2:
                parts.append(_text("tick", round(x, 1), floor + 13, words))
                free_from = x + half + _GAP
        kind, value = "value unknown", f"median {figure(curve.median)}"
        if curve.value is not None:
            kind, value = "value", f"{curve.value:.15g}"
            parts.append(_path("given", f"M{_PAD} {self.height - 7 - _ROW / 2}h{inner}"))
            x, beyond = across(curve.value), (curve.value > high) - (curve.value < low)
            if beyond:  # a line at the axis's end would claim that value
                arrow = f"M{x - 22 * beyond} {floor - 30}H{x}m{-6 * beyond} -5l{6 * beyond} 5l"
                parts.append(_path("beyond", f"{arrow}{-6 * beyond} 5"))
                value += " (off the axis)" * (len(value) < 12)
            else:
                parts.append(_path("measured", f"M{x:.1f} {floor}v-{_CURVE_HEIGHT}"))
        parts.append(_text(kind, self.width / 2, self.height - 12, value))
        return "".join(parts)


def key(readings: Sequence[Reading], *remarks: str) -> tuple[str, float]:
    """A line that says what the marks of these readings mean, and its width."""
    bars = [reading for reading in readings if isinstance(reading, Bars)]
    priors = any(each.prior is not None for each in bars)
    intervals = any(each.intervals is not None for each in bars)
    findings = any(each.allowed is not None for each in bars)
    entries = [
        (bool(bars), "probability", _path("bar", "M0 0h22")),
        (priors, "prior", _path("track", "M0 0h22") + _path("prior", _prior_mark(11, 0))),
        (intervals, "95% credible interval", _path("interval", _whisker(1, 21, 0))),
        (findings, "observed", _path("bar seen", "M0 0h22")),
        *[(bool(remark), escaped(remark), "") for remark in remarks],
    ]
    parts, x = [], 0.0
    for shown, words, mark in entries:
        if shown:
            left = 28 if mark else 0
            text = f'<text x="{left}" y="4">{words}</text>'
            parts.append(f'<g transform="translate({x:.0f})">{mark}{text}</g>')
            x += left + length(words, _LABEL_SIZE) + 16
    return "".join(parts), x - 16


def _round_numbers(low: float, high: float, whole: bool) -> list[float]:
    """Two to five, for an axis."""
    least = max((high - low) / 5, whole)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)
    return [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _lumped(values: Sequence[float]) -> Sequence[float]:
    if len(values) <= MOST_STATES:
        return values
    return [*values[:MOST_STATES], min(sum(values[MOST_STATES:]), 1)]


def _prior_mark(x: float, y: float) -> str:
    """A small wedge on the bar's upper edge, which leaves the middle to the interval."""
    return f"M{x:.1f} {y - 2}l-3.5-6h7z"


def _whisker(low: float, high: float, y: float) -> str:
    return f"M{low:.1f} {y - 3}v6m0-3H{high:.1f}m0-3v6"


def _text(kind: str, x: float, y: float, words: str) -> str:
    return f'<text class="{kind}" x="{x:g}" y="{y:g}">{escaped(words)}</text>'


def _path(kind: str, steps: str) -> str:
    return f'<path class="{kind}" d="{steps}"/>'
