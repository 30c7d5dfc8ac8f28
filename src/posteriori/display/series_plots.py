"""A series over time, with its forecast in bands and its probable changes."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from posteriori.display.lettering import shortened
from posteriori.display.plot_style import BLUE, ORANGE, saved_figure
from posteriori.errors import TooLarge
from posteriori.printing.text import printable

_MOST_SERIES = 12


def save(path: Path, models: Mapping[Any, Any], title: str, steps: int, level: float) -> None:
    """A panel for each `SeriesModel`, under its label unless that is None."""
    if len(models) > _MOST_SERIES:
        raise TooLarge(
            f"A plot holds up to {_MOST_SERIES} series, not {len(models):,}. Keep the rows of a "
            "few, or leave out --plot."
        )
    with saved_figure(path, (10, 2 + 2.2 * len(models))) as figure:
        figure.suptitle(textwrap.fill(printable(title), 100))
        panels = figure.subplots(len(models), squeeze=False).ravel()
        for ax, (label, model) in zip(panels, models.items(), strict=True):
            _draw(ax, model, np.arange(steps) + 1, level)
            ax.set_title("" if label is None else shortened(label, 1, 40), loc="left")
        entries = {each.get_label(): each for ax in panels for each in [*ax.lines, *ax.collections]}
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=5, frameon=False)


def _draw(ax: Any, model: Any, ahead: Any, level: float) -> None:
    (times, values), predictive = model.seen, model.predictive(ahead)
    ax.plot(times, values, ".-", color="0.3", linewidth=0.8, markersize=3, label="values")
    # The bands open from the last value, so that one step ahead has a width too.
    future = [times[-1], *model.times(ahead)]
    ax.plot(future[1:], predictive.median(), ".-", color=BLUE, markersize=3, label="median")
    for share, alpha in (level, 0.15), (0.5, 0.3):
        ends = (np.append(values[-1], end) for end in predictive.interval(share))
        label = f"{100 * share:.10g}% interval"
        ax.fill_between(future, *ends, color=BLUE, alpha=alpha, linewidth=0, label=label)
    for change in model.changes:
        ax.axvline(change.after, color=ORANGE, linestyle="--", linewidth=1, label="probable change")
