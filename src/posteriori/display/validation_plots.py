"""Calibration and ROC plots, on Matplotlib axes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from posteriori.arrays import Floats
from posteriori.display.lettering import shortened
from posteriori.display.plot_style import BLUE, GREEN, ORANGE, axes_or_new, plain_text
from posteriori.variables import Label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9"  # more curves go unnamed
_LABEL_EMS = 16


def calibration(bins: Sequence[Sequence[float]], event: str, ax: "Axes | None") -> "Axes":
    """A point for each bin of (low, high, cases, predicted, observed), with Jeffreys' interval."""
    from scipy.special import betaincinv

    ax = _unit_square(ax)
    _, _, cases, predicted, observed = np.transpose(bins)
    ends = betaincinv(cases * observed + 0.5, cases * (1 - observed) + 0.5, [[0.025], [0.975]])
    ax.vlines(predicted, *ends, color=BLUE, alpha=0.35, linewidth=2, label="95% interval")
    ax.plot(predicted, observed, "o", color=BLUE, label="held-out cases")
    ax.set_xlabel(f"predicted probability of {shortened(event, 1, _LABEL_EMS)}", **plain_text())
    ax.set(title="Calibration", ylabel="share that came true")
    ax.legend(loc="best")
    return ax


def scatter(predicted: Floats, observed: Floats, name: str, ax: "Axes | None") -> "Axes":
    """The calibration of a number: each row's value against its predicted mean."""
    ax, middle = axes_or_new(ax, 4.8), float(np.median(observed))
    ax.axline((middle, middle), slope=1, linestyle="--", color="0.5", linewidth=1)
    fade = np.clip(20 / len(observed) ** 0.5, 0.02, 0.8)
    ax.plot(predicted, observed, ".", color=BLUE, alpha=fade, markeredgewidth=0, rasterized=True)
    ax.set_title(shortened(name, 1, 2 * _LABEL_EMS), **plain_text())
    ax.set(xlabel="predicted mean", ylabel="held-out value")
    return ax


def roc(curves: Mapping[Label, tuple[Floats, Floats]], auc: float, ax: "Axes | None") -> "Axes":
    """A line for each state, from its false and true positive rates."""
    ax = _unit_square(ax)
    if len(curves) > len(_COLOURS):
        lines = [ax.plot(*rates, color=BLUE, alpha=0.3)[0] for rates in curves.values()][:1]
        names = [f"each of {len(curves)} states against the rest"]
    else:
        ax.set_prop_cycle(color=_COLOURS)
        lines = [ax.plot(*rates)[0] for rates in curves.values()]
        names = [shortened(name, 1, _LABEL_EMS) for name in curves]
    for text in ax.legend(lines, names, loc="lower right", frameon=False).get_texts():
        text.set(**plain_text())
    title = f"ROC: {'mean ' * (len(curves) > 1)}area {auc:.3f}"
    ax.set(title=title, xlabel="false positive rate", ylabel="true positive rate")
    return ax


def _unit_square(ax: "Axes | None") -> "Axes":
    ax = axes_or_new(ax, 4.8)
    ax.plot([0, 1], [0, 1], "--", color="0.5", linewidth=1, zorder=0)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return ax
