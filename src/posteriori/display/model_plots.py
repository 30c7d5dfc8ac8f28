"""Predictives and posteriors on Matplotlib axes: a few overlaid, or many ranked."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from posteriori.display.curves import LIMIT, POINTS, Curve, Seen, densities, tails
from posteriori.display.lettering import shortened
from posteriori.display.plot_style import (
    BLUE,
    COLOURS,
    GREEN,
    ORANGE,
    axes_or_new,
    plain_text,
    saved_figure,
)
from posteriori.display.variants import Question, Variants
from posteriori.distributions.univariate import Univariate
from posteriori.errors import DataError
from posteriori.printing.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 500
_MOST_NAMED = 30
_LABEL_EMS = 16

# Told apart by dash as well as by colour.
_OURS: dict[str, Any] = {"color": BLUE, "linewidth": 2.2}
_PRIOR: dict[str, Any] = {"color": GREEN, "linestyle": ":", "linewidth": 1.8}
_PLUG_IN: dict[str, Any] = {"color": ORANGE, "linestyle": "--", "linewidth": 1.4, "mfc": "none"}


def predictive(
    variants: Variants,
    seen: Seen,
    above: float | None,
    level: float,
    future: Mapping[str, Any],
    ax: "Axes | None",
) -> "Axes":
    """The next value's distribution beside the plug-in's, or each of many groups' intervals."""
    if _are_many(variants):
        ax = _ranked(variants, lambda model: _of_a_number(model.predictive(**future)), level, ax)
    else:
        ax = densities(_predictives(variants, future), seen, above, ax)
    if above is not None:
        edge = (
            math.floor(above) + 0.5 if getattr(variants.first, "discrete", False) else above
        )  # between two counts
        ax.axvline(edge, label=f"limit, {above:.15g}", **LIMIT)
    return _finished(ax, "next value", variants, "posterior predictive")


def posterior(variants: Variants, name: str | None, level: float, ax: "Axes | None") -> "Axes":
    """One parameter's distribution beside its prior, or each of many groups' intervals."""

    def marginal(model: Any) -> Any:
        if name not in (marginals := getattr(model, "marginals", {})):
            raise DataError(f"The parameters of {model!r} are {[*marginals]}, not {name!r}.")
        return marginals[name]

    if name is None:
        name = next(iter(getattr(variants.first, "marginals", ())), None)
    if _are_many(variants):
        return _finished(_ranked(variants, marginal, level, ax), name, variants, "posterior")
    models = variants.each()
    curves = _leading(variants, [marginal(model) for model in models], "posterior")
    if len(models) == 1 and (start := _before_data(models[0])):
        curves.append(Curve(marginal(start), "prior", _PRIOR))
    ax = densities(curves, Seen(), None, ax)
    for distribution, _, style in curves[: len(models)]:
        low, high = np.ravel(distribution.interval(level))
        x = np.linspace(low, high, POINTS)
        shade = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
        ax.fill_between(x, distribution.pdf(x), label=f"{100 * level:.10g}% interval", **shade)
    return _finished(ax, name, variants, "posterior")


def save(
    path: Path,
    models: Any,
    seen: Seen,
    *,
    title: str,
    column: str,
    above: float | None,
    level: float,
    future: Mapping[str, Any],
) -> None:
    """The predictives, and beside them the tail of one model, or the parameter of several."""
    variants = Variants(models)
    with saved_figure(path, (11, 5.2)) as figure:
        figure.suptitle(textwrap.fill(printable(title), 110))  # Matplotlib's own wrap reads $…$
        left, right = figure.subplots(1, 2)
        predictive(variants, seen, above, level, future, left)
        left.set(title="The next value", xlabel=printable(column))
        if len(variants.labels) == 1:
            tails(_predictives(variants, future), seen, above, right)
            _finished(right, column, variants, "").set(
                title="The chance that it lies above each value"
            )
        else:
            posterior(variants, None, level, right).set(title="What is learnt of each group")
        if not variants.first.has_proper_prior:
            note = "no prior predictive: the prior is improper"
            figure.supxlabel(note, x=0.01, ha="left", color="0.4", fontsize=9)


def _of_a_number(distribution: Any) -> Any:
    if not isinstance(distribution, Univariate):
        raise DataError(
            f"A plot shows the distribution of one number, but this is {distribution!r}. "
            "Plot the posterior of one parameter instead."
        )
    return distribution


def _before_data(model: Any) -> Any:
    """The model as it was built, if it could predict then."""
    is_plain = getattr(model, "has_proper_prior", False) and getattr(model, "summary", None)
    return type(model)(**model.arguments) if is_plain and not model.labels else None


def _leading(variants: Variants, distributions: Sequence[Any], alone: str) -> list[Curve]:
    for each in map(_of_a_number, distributions):
        if math.prod(each.batch_shape) != 1:
            raise DataError(f"A plot is for one next value, not {each.batch_shape}. Ask for one.")
    names = [alone if x is None else shortened(x, 1, _LABEL_EMS) for x in variants.labels]
    styles = (_OURS | {"color": colour} for colour in COLOURS)
    return [*map(Curve, distributions, names, styles)]


def _predictives(variants: Variants, future: Mapping[str, Any]) -> list[Curve]:
    models = variants.each()
    curves = _leading(variants, [m.predictive(**future) for m in models], "posterior predictive")
    style = _PLUG_IN if len(models) == 1 else _PLUG_IN | {"color": "0.5", "linewidth": 1}
    for model in models:
        if getattr(model, "has_plug_in", False):
            curves.append(Curve(model.plug_in(**future), "plug-in", style))
    if len(models) == 1 and (start := _before_data(models[0])):
        curves.append(Curve(start.predictive(**future), "prior predictive", _PRIOR))
    return curves


def _are_many(variants: Variants) -> bool:
    return len(variants.labels) > len(COLOURS)


def _ranked(variants: Variants, question: Question, level: float, ax: Any) -> Any:
    """A row for each variant, the highest median at the top. Past `_MOST_ROWS`, evenly thinned."""
    low, median, high = variants.intervals(question, level)
    order = np.lexsort([-high, -median])
    ranks = np.unique(np.linspace(0, len(order) - 1, _MOST_ROWS).round().astype(int))
    shown, are_named = order[ranks], len(order) <= _MOST_NAMED
    ax = axes_or_new(ax, 1.3 + 0.2 * min(len(order), _MOST_NAMED))
    style = {"color": BLUE, "alpha": 0.45, "linewidth": 2 if are_named else 0.8}
    ax.hlines(ranks + 1, low[shown], high[shown], label=f"{100 * level:.10g}% interval", **style)
    ax.plot(median[shown], ranks + 1, "o", color=BLUE, ms=5 if are_named else 1.5, label="median")
    names = [shortened(variants.labels[each], 1, _LABEL_EMS) for each in order[:_MOST_NAMED]]
    if are_named:
        ax.set_yticks(ranks + 1, names, **plain_text())
    else:
        ax.set_ylabel(f"rank among {len(order):,} groups")
        ax.hlines([], [], [], alpha=0, label="\n".join(["highest:", *names[:5]]))
    ax.invert_yaxis()
    return ax


def _finished(ax: Any, name: object, variants: Variants, kind: str) -> "Axes":
    """Names the axis. The legend is inside, where no layout can cut it off."""
    ax.set_xlabel(shortened(name, 1, 2 * _LABEL_EMS), **plain_text())
    drawn = [*ax.containers, *ax.lines, *ax.collections]
    entries = {
        label: each for each in drawn if not (label := each.get_label()).startswith("_child")
    }
    legend = ax.legend(
        entries.values(),
        entries,
        title=kind if len(variants.labels) > 1 else None,
        loc="lower right" if _are_many(variants) else "best",
        fontsize=9,
        edgecolor="none",
    )
    for text in legend.get_texts():
        text.set(**plain_text())
    return cast("Axes", ax)
