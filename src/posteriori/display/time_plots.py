"""One variable over time, on Matplotlib axes: what was, and what is to come."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posteriori.arrays import Floats
from posteriori.display.lettering import shortened
from posteriori.display.plot_style import BLUE, COLOURS, axes_or_new, plain_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 4000  # more than a page can tell apart
_MOST_CHANGES = 30  # of state, past which lines are a tangle
_LABEL_EMS = 14


class Course(NamedTuple):
    """A number, or the probability of each state, in each step. The last `ahead` are forecasts."""

    times: NDArray[Any]
    lines: Floats  # (states or 1, 3, steps): the value, and the ends of its interval
    ahead: int

    def thinned(self) -> "Course":
        """With each run of past steps as one point: its mean, inside all its intervals' span."""
        past = len(self.times) - self.ahead
        starts = np.r_[0 : past : past // _MOST_POINTS + 1, past : len(self.times)]
        value, low, high = self.lines.swapaxes(0, 1)
        mean = np.add.reduceat(value, starts, -1) / np.diff(starts, append=len(self.times))
        ends = np.minimum.reduceat(low, starts, -1), np.maximum.reduceat(high, starts, -1)
        return Course(self.times[starts], np.stack([mean, *ends], axis=1), self.ahead)


def over_time(
    course: Course, states: Sequence[object], name: str, time: str, ax: "Axes | None"
) -> "Axes":
    """A line in its band for a number or for each of a few states, and shades for many."""
    ax, (times, lines, ahead) = axes_or_new(ax, 3.2), course.thinned()
    names = [shortened(state, 1, _LABEL_EMS) for state in states]
    past, label = len(times) - ahead, shortened(name, 1, _LABEL_EMS)
    if not states:
        _line(ax, times, past, lines[0], BLUE)
    elif len(states) == 2:  # one line tells all
        shown = int(tuple(states) == (0, 1))
        _line(ax, times, past, lines[shown], BLUE)
        label = f"P({label} = {names[shown]})"
        ax.set_ylim(-0.03, 1.03)
    elif len(states) <= len(COLOURS) and abs(np.diff(lines[:, 0])).sum() < 2 * _MOST_CHANGES:
        drawn = [_line(ax, times, past, *own) for own in zip(lines, COLOURS, strict=False)]
        legend = ax.legend(drawn, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set(**plain_text())
        label = f"P({label})"
        ax.set_ylim(-0.03, 1.03)
    else:
        shades: dict[str, Any] = {"cmap": "Blues", "vmin": 0, "vmax": 1, "rasterized": True}
        ax.pcolormesh(times, range(len(states)), lines[:, 0], shading="nearest", **shades)
        marked = range(0, len(states), len(states) // 10 + 1)
        ax.set_yticks(marked, [names[at] for at in marked], **plain_text())
    if ahead and past:
        ax.axvline(times[past - 1], color="0.5", linewidth=0.8)
    _label_times(ax, times)
    ax.set_xlabel(shortened(time, 1, 2 * _LABEL_EMS), **plain_text())
    ax.set_ylabel(label, **plain_text())
    return ax


def readings(ax: "Axes", times: NDArray[Any], values: Floats) -> None:
    """A dot for each value. A crowd of them lies behind the line, as a picture."""
    is_crowd = len(values) > _MOST_POINTS
    style: dict[str, Any] = {"markersize": 2 if is_crowd else 5, "zorder": 1 if is_crowd else 3}
    ax.plot(times, values, ".", color="0.3", markeredgewidth=0, rasterized=is_crowd, **style)


def _line(ax: "Axes", times: NDArray[Any], past: int, figures: Floats, colour: str) -> Any:
    """Solid in the past, and dashed from its last step on."""
    (value, low, high), last = figures, max(past - 1, 0)
    ax.fill_between(times, low, high, color=colour, alpha=0.2, linewidth=0)
    style: dict[str, Any] = {"color": colour, "linewidth": 1.3, "marker": "o" * (len(times) == 1)}
    [line] = ax.plot(times[:past], value[:past], **style)
    if past < len(times):
        ax.plot(times[last:], value[last:], linestyle="--", **style)
    return line


def _label_times(ax: Any, times: NDArray[Any]) -> None:
    from matplotlib.dates import ConciseDateFormatter

    if times.dtype.kind in "MO":
        concise: Any = ConciseDateFormatter
        ax.xaxis.set_major_formatter(concise(ax.xaxis.get_major_locator(), ax.xaxis.get_units()))
    elif times.dtype.kind == "i":
        ax.locator_params("x", integer=True)
