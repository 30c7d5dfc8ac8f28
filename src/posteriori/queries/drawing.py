"""Turns beliefs into the plain labels and numbers that the drawing is made of."""

import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.compilation.compiled import CompiledModel
from posteriori.display.cards import Bars, Curve, Reading
from posteriori.display.drawing import Drawing, Subject
from posteriori.errors import Error, TooLarge
from posteriori.inference.case import Case
from posteriori.inference.marginals import Marginals
from posteriori.model.findings import Finding, SoftFinding, heading
from posteriori.model.numeric import NumericVariable
from posteriori.printing.html import paragraph
from posteriori.queries.intervals import all_intervals
from posteriori.variables import Variable

Intervals = Mapping[str, Floats] | None

GLANCE_WORK = 1e10
"""The products, a few seconds' worth, that may go into what nobody asked to wait for."""

_CURVE_POINTS = 121
_CURVE_SHARE = 0.99  # of each group's values, which the axis spans
_FAINT = 0.02  # a group this much lighter than the heaviest does not stretch the axis


def beliefs_svg(case: Case) -> str:
    drawing = drawing_of(case.model)  # refuses a huge model before anything is computed
    case.marginals()  # under the caller's own limits
    try:
        intervals, remark = all_intervals(_at_a_glance(case)), ""
    except TooLarge:
        intervals, remark = None, "intervals left out: past the work limit"
    return drawing.svg(readings(case, prior_of(case), intervals), heading(case.findings), remark)


def beliefs_html(case: Case, is_solved: bool) -> str:
    """For a notebook, which must be able to show any object, and soon."""
    try:
        drawing = drawing_of(case.model)
    except TooLarge as error:
        return paragraph(error)
    try:
        svg, note = beliefs_svg(case if is_solved else _at_a_glance(case)), ""
    except Error as error:
        svg, note = drawing.svg([None] * len(drawing.cards), "Network"), paragraph(error)
    least = 0.6 * drawing.layout.size[0]  # narrower, it could not be read
    return (
        f'{note}<div class="tex2jax_ignore mathjax_ignore" style="overflow:auto;max-height:60em">'
        f'<div style="min-width:{least:.0f}px">{svg}</div></div>'
    )


def drawing_of(model: CompiledModel) -> Drawing:
    return model.derived(_drawing)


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
    numeric = case.model.numeric
    return [
        _curve(numeric[n], case, prior) if n in numeric else bars(v, case, prior, intervals)
        for n, v in enumerate(case.model.variables)
    ]


def bars(variable: Variable, case: Case, prior: Marginals | None, intervals: Intervals) -> Bars:
    name, findings = variable.name, case.findings
    return Bars(
        case[name].array.tolist(),
        None if prior is None else prior[name].array.tolist(),
        intervals[name].tolist() if intervals else None,
        _allowed(variable, findings[name]) if name in findings else None,
    )


def _curve(variable: NumericVariable, case: Case, prior: Marginals | None) -> Curve:
    """What the other findings predict. Each curve is a mixture over the parents' joint states."""
    name, groups, discrete = variable.name, variable.predictives, variable.model.discrete
    value: Any = case.findings.get(name)
    weights = np.array(
        [
            (case if value is None else case.without(name))[name].array,
            *([] if prior is None else [prior[name].array]),
        ]
    )
    visible = (weights >= _FAINT * weights.max(axis=1, keepdims=True)).any(axis=0)
    lows, highs = groups[visible].interval(_CURVE_SHARE)
    x = np.linspace(lows.min(), max(highs.max(), lows.min() + discrete), _CURVE_POINTS)
    if discrete:
        x = np.arange(x[0], x[-1] + 1, np.ceil(x[1] - x[0]))
    now, *before = (weights @ np.exp(groups.log_density(x[:, None])).T).tolist()
    return Curve(x.tolist(), now, before[0] if before else None, discrete, value)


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
        Subject(variable.name, title, variable.states, place)
        for variable, title, place in zip(model.variables, _titles(model), places, strict=True)
    ]
    return Drawing(subjects, arcs, directed=network is not None)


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
