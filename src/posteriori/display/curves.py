"""Distributions of one number as curves on Matplotlib axes, over the data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.display.plot_style import GREY, axes_or_new
from posteriori.distributions.rules import as_floats, quietly
from posteriori.errors import DataError
from posteriori.printing.text import probability

POINTS = 300
LIMIT: dict[str, Any] = {"color": "0.2", "linewidth": 0.9}
_MOST_MARKS = 500
_HEADROOM = 1.6  # how far above the rest a plug-in may rise before it is cut off


class Seen(NamedTuple):
    """The data to draw under one model's predictive."""

    values: Floats = np.empty(0)
    censored: Any = np.empty(0, bool)
    label: str = "data"

    @classmethod
    def of(cls, values: Any, past: Mapping[str, Any], future: Mapping[str, Any]) -> "Seen":
        """A count is drawn as if it had had the future's exposure or trials."""
        values, label = as_floats("Each value", values).ravel(), "data"
        for name in past.keys() & future.keys():
            if np.any(past[name] != future[name]):
                values, label = values / past[name] * future[name], "data, rescaled to the forecast"
        censored = np.broadcast_to(np.asarray(past.get("censored", 0)) == 1, values.shape)
        return cls(values[np.isfinite(values)], censored[np.isfinite(values)], label)


class Curve(NamedTuple):
    distribution: Any
    label: str
    style: Mapping[str, Any]

    @property
    def leads(self) -> bool:
        """Whether the axes must fit it."""
        return "linestyle" not in self.style


def _grid(curves: Sequence[Curve], seen: Seen, above: float | None) -> Floats:
    """The data, the limit and the bulk of each leading curve, however heavy its tails."""
    leading = [curve.distribution for curve in curves if curve.leads]
    are_counts = hasattr(leading[0], "pmf")
    if any(hasattr(each, "pmf") != are_counts for each in leading):
        raise DataError("Counts and measurements have no common scale. Plot them apart.")

    def bulk(distribution: Any) -> Floats:
        low, first, third, high = distribution.ppf([0.002, 0.25, 0.75, 0.998])
        reach = 5 * (third - first) + 3 * are_counts
        return np.linspace(max(low, first - reach), min(high, third + reach), POINTS)

    marks = np.concatenate([*map(bulk, leading), seen.values, [] if above is None else [above]])
    marks = marks[abs(marks) < 1e300]
    least, most = np.transpose([np.ravel(each.support()) for each in leading])
    ends = np.add([marks.min(), marks.max()], np.ptp(marks) * np.array([-0.06, 0.06]))
    low, high = np.clip(ends, least.min(), most.max())
    # A narrow curve would fall between even points, so each brings its own.
    x = np.concatenate([np.linspace(low, high, POINTS), *(bulk(c.distribution) for c in curves)])
    x = x[(x >= low) & (x <= high)]
    return np.unique(np.rint(x) if are_counts else x)


@quietly
def densities(curves: Sequence[Curve], seen: Seen, above: float | None, ax: Any) -> Any:
    ax, x = axes_or_new(ax, 4.2), _grid(curves, seen, above)
    are_counts = hasattr(curves[0].distribution, "pmf")
    heights = [np.exp(curve.distribution.log_density(x)) for curve in curves]
    # A density may be infinite at either end of its support.
    inside = (x > x[0] + np.ptp(x) / 200) & (x < x[-1] - np.ptp(x) / 200) | are_counts
    peaks = [y[np.isfinite(y) & (inside | (y < 3 * np.median(y)))].max() for y in heights]
    rest = max(
        _data(ax, seen, x, are_counts), *(p for p, c in zip(peaks, curves, strict=True) if c.leads)
    )
    top = min(max(rest, *peaks), _HEADROOM * rest)
    for curve, y in zip(curves, heights, strict=True):
        marker = "o" if are_counts and len(x) <= 40 else None
        ax.plot(x, y, label=curve.label, marker=marker, **curve.style)
        if above is not None and curve.leads and not are_counts:
            tail = np.append(above, x[x > above])
            ax.fill_between(
                tail, np.interp(tail, x, y), color=curve.style["color"], alpha=0.3, lw=0
            )
    ax.set(ylim=(0, 1.2 * top), ylabel="probability" if are_counts else "density")
    ax.locator_params("x", nbins=6, integer=are_counts)
    return ax


def _data(ax: Any, seen: Seen, x: Floats, are_counts: bool) -> float:
    """Bars where they are honest, and otherwise a mark for each value. Returns the tallest bar."""
    data, censored, label = seen
    unit_bars = are_counts and x[-1] - x[0] <= 60
    if not censored.any() and len(data) >= (5 if unit_bars else 30):
        width = (x[-1] - x[0]) / min(60, round(2 * math.sqrt(len(data))))
        if are_counts:
            width = 1 if unit_bars else math.ceil(width)
        edges = np.arange(x[0] - 0.5 * are_counts, x[-1] + width, width)
        heights = np.histogram(data, edges)[0] / len(data) / width
        ax.bar(edges[:-1] + width / 2, heights, 0.92 * width, color=GREY, label=label)
        return float(heights.max())
    floor = {"transform": ax.get_xaxis_transform(), "color": "0.15", "alpha": 0.6}
    for name, values, marker in (label, data[~censored], "o"), ("censored", data[censored], ">"):
        if len(shown := values[:: 1 + len(values) // _MOST_MARKS]):
            ax.plot(shown, np.full(len(shown), 0.025), marker, label=name, **floor)
    return 0.0


@quietly
def tails(curves: Sequence[Curve], seen: Seen, above: float | None, ax: Any) -> None:
    from matplotlib.ticker import FormatStrFormatter, NullFormatter

    x, ours = _grid(curves, seen, above), curves[0].distribution
    steps = "steps-post" if hasattr(ours, "pmf") else "default"
    lowest = min(np.min(chances := ours.sf(x), where=chances > 0, initial=1) / 30, 0.01)
    for curve in curves:
        label = curve.label
        if above is not None:
            chance = curve.distribution.sf(above).item()
            label += f": {probability(chance)} above the limit"
            ax.plot(above, chance, "o", color=curve.style["color"])
            lowest = min(lowest, max(chance / 5, lowest / 1e4))
        ax.plot(x, curve.distribution.sf(x), label=label, drawstyle=steps, **curve.style)
    if above is not None:
        ax.axvline(above, **LIMIT)
    ax.set(yscale="log", ylim=(max(lowest, 1e-300), 1.5))
    ax.yaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
    ax.grid(axis="y", color="0.92")
