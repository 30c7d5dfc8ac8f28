"""Each step beside those before it, as a table that the search for arcs can take."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.cases import Cases
from posteriori.errors import DataError
from posteriori.learning.numbers import with_scales_and_bins
from posteriori.learning.priors import Blueprint, CellPrior
from posteriori.learning.scales import FITTED_ROWS, fitted_scale
from posteriori.learning.search import Rules
from posteriori.learning.structure import model_with, search_share, searched_model
from posteriori.model.node import Node
from posteriori.model.scale import Scale
from posteriori.temporal.previous import Previous, name_and_lag
from posteriori.temporal.reading import extremes
from posteriori.temporal.steps import Steps
from posteriori.temporal.template import Template
from posteriori.variables import Variable

if TYPE_CHECKING:
    from numpy.random import Generator

Arcs = Sequence[tuple[str, str]]

_REPEATS = 20  # findings that repeat one of their series, before a column is taken to be static
_LONG = 50
_FEW = 4
_LONGER_LAG = 3


def static_names(variables: Sequence[Variable], steps: Steps, arcs: Arcs) -> set[str]:
    """Those that never change within any of several series, unless an arc says that they may."""
    names = set()
    for v, variable in enumerate(variables if steps.series > 1 else ()):
        low, high = extremes(steps, v)
        repeats = np.count_nonzero(steps.seen((v, 0))) - np.count_nonzero(low == low)
        names |= {variable.name} if repeats >= _REPEATS and not (low < high).any() else set()
    names -= {name for name, lag in (name_and_lag(parent) for parent, _ in arcs) if lag}
    while lost := {child for parent, child in arcs if child in names and parent not in names}:
        names -= lost
    return names if len(names) < len(variables) else set()


def settled_numbers(blueprint: Blueprint, steps: Steps, arcs: Arcs) -> tuple[Blueprint, Steps]:
    """With a scale or bins for each number, which are then the same at every lag."""
    numbers = {variable.name: v for v, variable in enumerate(blueprint.variables)}
    pairs = [(name_and_lag(parent)[0], child) for parent, child in arcs]
    known = [(numbers[p], numbers[c]) for p, c in pairs if p in numbers and c in numbers]
    cases = Cases(steps.codes, steps.values, np.ones(steps.rows))
    blueprint, cases = with_scales_and_bins(blueprint, cases, known, None)
    scales = {
        v: _refitted(own, cases.values[v], steps.ages()) for v, own in blueprint.scales.items()
    }
    values = {v: steps.values[v] for v in cases.values}
    return replace(blueprint, scales=scales), steps._replace(codes=cases.codes, values=values)


def _refitted(scale: Scale, x: Floats, ages: Ints) -> Scale:
    """The scale on which a number is normal given its last value, rather than over all time.

    A random walk may well look skewed, though its moves are not. Hinges let the last value act
    through any curve, so that they favour no scale.
    """
    rows = np.flatnonzero((ages > 0) & ~np.isnan(x + np.roll(x, 1)))
    if len(rows := rows[:: 1 + len(rows) // FITTED_ROWS]) < _LONG:
        return scale
    last = scale.forward(x[rows - 1])
    straight = (x[rows - 1] - scale.low) / (scale.high - scale.low or 1)
    hinges = np.maximum(last, np.quantile(last, [0, 0.1, 0.3, 0.5, 0.7, 0.9])[:, None])
    predictors = np.vstack([np.ones(len(rows)), 10 * straight, hinges])
    return fitted_scale(x[rows], np.ones(len(rows)), predictors, (scale.low, scale.high))


class Lagged(NamedTuple):
    """A table whose rows are steps, and whose columns are the variables at each lag."""

    blueprint: Blueprint
    cases: Cases
    own: int  # the columns of the step itself, which come first
    static: int

    @classmethod
    def of(
        cls,
        blueprint: Blueprint,
        steps: Steps,
        static: int,
        arcs: Arcs,
        is_searched: bool,
        rng: "Generator",
    ) -> "Lagged":
        variables, ages = blueprint.variables, steps.ages()
        numbers = {variable.name: v for v, variable in enumerate(variables)}
        places = [(v, 0) for v in range(len(variables))]
        is_rich = np.median(np.diff(steps.bounds)) >= _LONG and len(variables) - static <= _FEW
        for lag in range(1, 1 + is_searched * (_LONGER_LAG if is_rich else 1)):
            places += [
                (v, lag)
                for v in range(static, len(variables))
                if variables[v].name not in blueprint.measurements
            ]
        named = [name_and_lag(parent) for parent, _ in arcs]
        places = list(
            dict.fromkeys(places + [(numbers[n], lag) for n, lag in named if n in numbers])
        )
        is_seen = np.logical_or.reduce([steps.seen((v, 0)) for v in range(static, len(variables))])
        rows = np.flatnonzero(is_seen & (ages >= (longest := max(lag for _, lag in places))))
        if not len(rows):
            raise DataError(
                f"No series has {longest + 1} steps, so nothing shows how one follows another. "
                "Check `time` and `series`."
            )
        rows = rows[rng.random(len(rows)) < search_share(len(rows), len(places))]
        wide = replace(
            blueprint,
            variables=[
                Variable(Previous(variables[v].name, lag), variables[v].states)
                if lag
                else variables[v]
                for v, lag in places
            ],
            scales={
                at: blueprint.scales[v] for at, (v, _) in enumerate(places) if v in blueprint.scales
            },
        )
        return cls(wide, _cases(steps, places, rows), len(variables), static)

    def searched(
        self, prior: CellPrior | None, rules: Rules, firsts: Cases, rng: "Generator"
    ) -> Arcs:
        """The arcs into a step and, from a row for each series, those among static variables."""
        names, barred = [v.name for v in self.blueprint.variables], rules.forbidden.copy()
        barred[: self.static] = barred[self.own :] = True
        within = rules._replace(required=rules.required & ~barred, forbidden=barred)
        models = [searched_model(self.blueprint, prior, within, self.cases, rng)[0]]
        if static := list(range(self.static)):
            scales = {v: own for v, own in self.blueprint.scales.items() if v in static}
            blueprint = replace(
                self.blueprint, variables=self.blueprint.variables[: self.static], scales=scales
            )
            models.append(searched_model(blueprint, prior, rules.among(static), firsts, rng)[0])
        return [
            (p, child)
            for model in models
            for child, node in zip(names, model.nodes, strict=False)
            for p in node.parents
        ]

    def template(self, arcs: Arcs, rng: "Generator") -> Template:
        """Before any data. In the first steps, a node has those of its parents that exist."""
        names = [variable.name for variable in self.blueprint.variables[: self.own]]
        first: dict[str, list[Node]] = {}
        for lag in range(1 + max([name_and_lag(parent)[1] for parent, _ in arcs], default=0)):
            if not lag or any(name_and_lag(parent)[1] == lag for parent, _ in arcs):
                near = [arc for arc in arcs if name_and_lag(arc[0])[1] <= lag]
                nodes = dict(
                    zip(
                        names,
                        model_with(self.blueprint, near, lambda: self.cases, rng).nodes,
                        strict=False,
                    )
                )
            for child in {child for parent, child in arcs if name_and_lag(parent)[1] > lag}:
                first.setdefault(child, []).append(nodes[child])
        listed = list(nodes.items())
        return Template(dict(listed[self.static :]), first, dict(listed[: self.static]))


def first_rows(steps: Steps, static: int) -> Cases:
    """A case for each series, with what any of its rows says of the static variables."""
    found = np.array([extremes(steps, v)[0] for v in range(static)]).reshape(static, steps.series)
    codes = (
        np.where([[v in steps.values] for v in range(static)], np.nan, found) if static else found
    )
    values = {v: found[v] for v in steps.values if v < static}
    return Cases(np.nan_to_num(codes, nan=-1).astype(np.int32), values, np.ones(steps.series))


def _cases(steps: Steps, places: Sequence[tuple[int, int]], rows: Ints) -> Cases:
    codes = np.array([steps.codes[v, rows - lag] for v, lag in places])
    values = {
        at: steps.values[v][rows - lag] for at, (v, lag) in enumerate(places) if v in steps.values
    }
    return Cases(codes, values, np.ones(len(rows)))
