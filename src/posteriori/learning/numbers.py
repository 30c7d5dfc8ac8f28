"""Decides what each column of numbers becomes: a regression on a fitted scale, or bins."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.bins import Bins
from posteriori.data.cases import Cases
from posteriori.learning.priors import Blueprint
from posteriori.learning.scales import (
    FITTED_ROWS,
    bin_edges,
    fitted_scale,
    has_spike,
    span_of,
    without_slips,
)
from posteriori.variables import Variable

_FEW_BINS, _MOST_BINS = 3, 10


def with_scales_and_bins(
    blueprint: Blueprint, cases: Cases, arcs: Collection[tuple[int, int]], target: int | None
) -> tuple[Blueprint, Cases]:
    """Settle the numbers of a blueprint, whose scales so far only hold the place.

    A number gets bins if it has a spike and needs no numeric parent, or if one of the `arcs`
    leads from it to anything but a regression.
    """
    if all(math.isfinite(scale.low) for scale in blueprint.scales.values()):
        return blueprint, cases  # they are settled already
    seen = {v: cases.values[v] == cases.values[v] for v in blueprint.scales}
    rows = {v: (cases.values[v][own], cases.weights[own]) for v, own in seen.items() if own.any()}
    with_numeric_parent = {child for parent, child in arcs if parent in rows}
    smooth = {v for v in rows if v in (target, *with_numeric_parent) or not has_spike(*rows[v])}
    while lost := {parent for parent, child in arcs if parent in smooth and child not in smooth}:
        smooth -= lost

    variables, codes, values = list(blueprint.variables), cases.codes, dict(cases.values)
    binned = rows.keys() - smooth
    for number in binned:
        most = _most_bins(blueprint, arcs, number, binned, cases.weights.sum())
        edges, own = bin_edges(*rows[number], most), rows[number][0]
        bins = Bins(edges, seen=(own.min(), own.max()))
        variables[number] = Variable(variables[number].name, bins)
        codes[number, seen[number]] = bins.find(own)
        del values[number]
    scales = {v: own for v, own in blueprint.scales.items() if v in smooth or v not in rows}

    for number in smooth:
        values[number] = without_slips(values[number], cases.weights)
    cases = Cases(codes, values, cases.weights)
    some = cases.take(np.arange(0, cases.rows, 1 + cases.rows // FITTED_ROWS))
    classes = [np.ones(some.rows)]
    if target is not None and variables[target].states:
        classes = [some.codes[target] == state for state in range(-1, variables[target].size)]
    z: dict[int, Floats] = {}
    # For a target, scales are fitted again so that the numbers are linear in each other.
    is_refitted = target is not None and 1 < len(smooth) < min(some.rows / 3, 200)
    for is_second in (False, True)[: 1 + is_refitted]:
        for number in sorted(smooth):
            others: Iterable[Floats] = [own for v, own in z.items() if is_second and v != number]
            x, span = some.values[number], span_of(values[number])
            scales[number] = fitted_scale(
                x, some.weights, np.array([*classes, *others], float), span
            )
            z[number] = np.nan_to_num(scales[number].forward(x))
    return replace(blueprint, variables=variables, scales=scales), cases


def _most_bins(
    blueprint: Blueprint,
    arcs: Collection[tuple[int, int]],
    number: int,
    binned: set[int],
    cases: float,
) -> float:
    """Fewer, where the table of a child would have more rows than there are cases."""
    most = float(_MOST_BINS)
    for child in {child for parent, child in arcs if parent == number}:
        parents = {parent for parent, own in arcs if own == child}
        others = math.prod(blueprint.variables[parent].size or 1 for parent in parents)
        most = min(most, (cases / others) ** (1 / len(parents & binned)))
    return max(most, _FEW_BINS)
