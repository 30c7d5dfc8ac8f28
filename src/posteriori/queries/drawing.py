"""Turns beliefs into the plain labels and numbers that the drawing is made of."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.display.cards import Bars, Curve, Kind, Reading
from posteriori.display.drawing import Drawing, Subject
from posteriori.errors import Error, TooLarge
from posteriori.inference.case import Case
from posteriori.inference.marginals import Marginals, NumericBelief
from posteriori.model.decision import Decision, DecisionRule
from posteriori.model.findings import Finding, SoftFinding, heading
from posteriori.model.utility import Utility
from posteriori.printing.html import paragraph
from posteriori.queries.ensemble import Ensemble
from posteriori.queries.intervals import all_intervals
from posteriori.variables import Variable

Intervals = Mapping[str, Floats] | None

GLANCE_WORK = 1e10
"""The products, a few seconds' worth, that may go into what nobody asked to wait for."""

_CURVE_POINTS = 121
_CURVE_SHARE = 0.99  # of each group's values, which the axis spans
_STRETCH = 0.25  # of the axis, to take in an observed value
_FAINT = 0.02  # a group this much lighter than the heaviest does not stretch the axis
_MISSED = 0.05  # of the probability, by a curve through the density's points


def beliefs_svg(case: Case, model: CompiledModel | None = None, remark: str = "") -> str:
    """For a strategy, `model` is its diagram. Policies that suit the findings have no prior."""
    drawing = drawing_of(
        model or case.model.base
    )  # refuses a huge model before anything is computed
    case.marginals()  # under the caller's own limits
    try:
        intervals = all_intervals(_at_a_glance(case))
    except TooLarge:
        intervals, remark = None, f"{remark}  intervals left out: past the work limit".strip()
    prior = None if model else prior_of(case)
    return drawing.svg(readings(case, prior, intervals), heading(case.findings), remark)


def beliefs_html(case: Case, is_solved: bool) -> str:
    return _html(case.model.base, lambda: beliefs_svg(case if is_solved else _at_a_glance(case)))


def network_html(model: CompiledModel) -> str:
    """The cards and arcs alone, for a network whose open decisions leave it without beliefs."""
    return _html(model, lambda: _blank(drawing_of(model)))


def _html(model: CompiledModel, draw: Callable[[], str]) -> str:
    """For a notebook, which must be able to show any object, and soon."""
    try:
        drawing = drawing_of(model)
    except TooLarge as error:
        return paragraph(error)
    try:
        svg, note = draw(), ""
    except Error as error:
        svg, note = _blank(drawing), paragraph(error)
    least = 0.6 * drawing.layout.size[0]  # narrower, it could not be read
    return (
        f'{note}<div class="tex2jax_ignore mathjax_ignore" style="overflow:auto;max-height:60em">'
        f'<div style="min-width:{least:.0f}px">{svg}</div></div>'
    )


def _blank(drawing: Drawing) -> str:
    return drawing.svg([None] * len(drawing.cards), "Network")


def drawing_of(model: CompiledModel) -> Drawing:
    return model.derived(_drawing)


def arc_chances(model: CompiledModel) -> Mapping[tuple[str, str], float]:
    """As `net.arc_probabilities`, but empty where the arcs were not learnt."""
    return cast(Any, model._structures).probabilities if isinstance(model, Ensemble) else {}


def prior_of(case: Case) -> Marginals | None:
    """None if it would take long: findings can make easy a network that is not so without them."""
    try:
        unaware = _at_a_glance(case).without(*case.findings) if case.findings else case
        return unaware.marginals()
    except TooLarge:
        return None


def readings(case: Case, prior: Marginals | None, intervals: Intervals) -> list[Reading]:
    """What to draw on each card."""
    case.marginals()  # all in one pass
    return [
        bars(variable, case, prior, intervals)
        if variable.states
        else cast(NumericBelief, case[variable.name]).mean()
        if kind == "utility"
        else _curve(variable.name, case, prior)
        for variable, kind in zip(case.model.variables, _kinds(case.model), strict=True)
    ]


def bars(variable: Variable, case: Case, prior: Marginals | None, intervals: Intervals) -> Bars:
    name, findings = variable.name, case.findings
    return Bars(
        case[name].array.tolist(),
        None if prior is None else prior[name].array.tolist(),
        intervals[name].tolist() if intervals else None,
        _allowed(variable, findings[name]) if name in findings else None,
    )


def _curve(name: str, case: Case, prior: Marginals | None) -> Curve:
    """What the other findings predict."""
    value: Any = case.findings.get(name)
    now: Any = (case if value is None else case.without(name))[name]
    beliefs: list[Any] = [now] if prior is None else [now, prior[name]]
    shown = [belief.distribution for belief in beliefs]
    low, high = _span(shown[0])
    if prior is not None:
        spans = case.model.base.derived(_prior_spans)
        if name not in spans:
            spans[name] = _span(shown[1])
        low, high = min(low, spans[name][0]), max(high, spans[name][1])
    if value is not None and max(low - value, value - high) <= _STRETCH * (high - low):
        low, high = min(low, value), max(high, value)
    if now.discrete:
        x = np.arange(
            low, max(high, low + 1) + 1, np.ceil(max(high - low, 1) / (_CURVE_POINTS - 1))
        )
    else:
        margin = 0 if low < high else abs(low) / 10 or 1
        x = np.linspace(low - margin, high + margin, _CURVE_POINTS)
    heights = [_heights(each, x, now.discrete) for each in shown]
    before = heights[1].tolist() if prior is not None else None
    return Curve(x.tolist(), heights[0].tolist(), before, now.discrete, value, now.median())


def _prior_spans(_: CompiledModel) -> dict[str, tuple[float, float]]:
    """Filled as they are found, since no finding changes them."""
    return {}


def _heights(distribution: Any, x: Floats, discrete: bool) -> Floats:
    """The density, or its mean around each point if a narrow peak or a point mass lies between."""
    density: Floats = np.exp(distribution.log_density(x))
    if discrete:
        return density
    step = x[1] - x[0]
    masses = np.diff(distribution.cdf(np.append(x, x[-1] + step) - step / 2))
    return density if abs(density * step - masses).sum() < _MISSED else masses / step


def _span(distribution: Any) -> tuple[float, float]:
    """Where most values lie: in a mixture, most of those of each component that shows."""
    if (weights := getattr(distribution, "weights", None)) is not None:
        distribution = distribution.components[weights >= _FAINT * weights.max()]
    lows, highs = distribution.interval(_CURVE_SHARE)
    return np.min(lows), np.max(highs)


def _allowed(variable: Variable, finding: Finding) -> list[bool]:
    if isinstance(finding, SoftFinding):
        return [weight > 0 for weight in finding.weights(variable).tolist()]
    observed = variable.index(finding)
    return [position == observed for position in range(variable.size)]


def _drawing(model: CompiledModel) -> Drawing:
    """Without arcs, a line joins each pair of variables that share a factor."""
    if network := model.network:
        places = [node.position for node in network.nodes.values()]
        arcs = [(parent, child) for child, own in enumerate(network.parents) for parent in own]
    else:
        places = [None] * len(model.variables)
        factors: Any = model.source
        pairs = (itertools.combinations(sorted(scope), 2) for scope, _ in factors)
        arcs = sorted(set(itertools.chain.from_iterable(pairs)))
    subjects = [
        Subject(variable.name, title, variable.states, place, kind)
        for variable, title, place, kind in zip(
            model.variables, _titles(model), places, _kinds(model), strict=True
        )
    ]
    chances = {(model.number(a), model.number(b)): p for (a, b), p in arc_chances(model).items()}
    return Drawing(subjects, arcs, network is not None, chances)


def _kinds(model: CompiledModel) -> list[Kind]:
    shapes: dict[type, Kind] = {Decision: "decision", DecisionRule: "decision", Utility: "utility"}
    if not any(type(node) in shapes for node in model.nodes):
        return ["plain"] * len(model.variables)
    return [shapes.get(type(node), "chance") for node in model.nodes]


def _titles(model: CompiledModel) -> list[str]:
    """A variable goes by its title, unless another has the same."""
    if not model.network:
        return list(model.numbers)
    titles = {name: node.title.strip() or name for name, node in model.network.nodes.items()}
    uses = Counter(titles.values())
    return [title if uses[title] == 1 else name for name, title in titles.items()]


def _at_a_glance(case: Case) -> Case:
    limits = replace(case.limits, work=case.limits.work or GLANCE_WORK, track=None)
    return Case(case.model, case.findings, limits)
