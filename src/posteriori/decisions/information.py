"""What it is worth to know a variable before a decision."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.decisions.diagram import diagram_of
from posteriori.decisions.outcome import has_slopes, unused_name
from posteriori.decisions.rollback import TIE, optimum
from posteriori.decisions.situation import Situation
from posteriori.display.lettering import amount
from posteriori.errors import DataError
from posteriori.model.findings import SoftFinding
from posteriori.model.graph import children_of, with_ancestors
from posteriori.model.tables import Table
from posteriori.model.utility import Utility
from posteriori.queries.next_tests import narrow_bins
from posteriori.queries.ranking import Ranking


class ObservationValue(NamedTuple):
    name: str
    value: float  # the gain in expected utility from knowing it
    cost: float
    net: float

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


@dataclass(frozen=True, repr=False)
class ObservationValues(Ranking[ObservationValue]):
    """What could be observed, each alone. The one that gains most, net of its cost, is first."""

    before: str
    is_binned: bool  # whether some are numbers, whose values rest on narrow bins

    _NOUN, _HEADING, _ALIGN = "tests", ("variable", "value", "cost", "net"), "<>>>"

    def caption(self) -> str:
        bins = " (a number, to within narrow bins)" * self.is_binned
        return f"What knowing each would be worth before {self.before}{bins}"

    def _cells(self, row: ObservationValue) -> Sequence[object]:
        return row.name, *map(amount, row[1:])

    def _summary(self) -> dict[str, Any]:
        return {"before": self.before, "is_binned": self.is_binned}


def values_of(situation: Situation, numbers: Sequence[int], decision: int) -> list[float]:
    model, later = situation.model, _consequences(situation.model, decision)
    nodes, before = model.directed("").nodes, model.variables[decision].name

    def value(number: int) -> float:
        name = model.variables[number].name
        if number in later:
            raise DataError(
                f"{name!r} comes of the decision {before!r}, so it cannot be known before it. "
                "Name a later decision."
            )
        if name in nodes[before].parents or _is_observed(situation, name):
            return 0.0
        seen = _in_bins(situation, name) if number in model.numeric else nodes[name]
        name = name if seen is nodes[name] else unused_name(nodes)
        informed = {**nodes, name: seen, before: nodes[before].with_parent(seen.variable(name))}
        then = float(optimum(diagram_of(situation._replace(model=CompiledModel.of(informed)))))
        return then - now if then - now > TIE * abs(now) else 0.0

    now = float(optimum(diagram_of(situation)))
    return list(map(value, numbers))


def next_tests(
    situation: Situation, decision: int, candidates: Names | None, costs: Mapping[str, float] | None
) -> ObservationValues:
    model, prices = situation.model, dict(costs or {})
    for name, cost in prices.items():
        model.number(name)
        if not (isinstance(cost, Real) and 0 <= float(cost) < math.inf):
            raise DataError(f"The cost of {name!r} is a finite number from 0 up, not {cost!r}.")
    if candidates is not None or prices:
        numbers = model.each(prices if candidates is None else candidates)
    else:
        settled = {*_consequences(model, decision), *model.directed("").parents[decision]}
        settled.update(model.decisions, model.numeric if has_slopes(model) else ())
        numbers = [
            number
            for number, (name, node) in enumerate(model.directed("").nodes.items())
            if not (number in settled or isinstance(node, Utility) or _is_observed(situation, name))
        ]
    rows = []
    for number, value in zip(numbers, values_of(situation, numbers, decision), strict=True):
        cost = float(prices.get(name := model.variables[number].name, 0))
        rows.append(ObservationValue(name, value, cost, value - cost))
    rows.sort(key=lambda row: -float(f"{row.net:.10e}"))  # ties keep their order
    is_binned = not model.numeric.keys().isdisjoint(numbers)
    return ObservationValues(tuple(rows), model.variables[decision].name, is_binned)


def _in_bins(situation: Situation, name: str) -> Table:
    """The narrow bin that a number falls in, given the findings and the states that bear on it."""
    if has_slopes(situation.model) or isinstance(situation.model.directed("").nodes[name], Utility):
        raise DataError(
            f"The value of knowing the number {name!r} is found only if it is no utility, and no "
            "utility has slopes. Cut it into po.Bins, or ask about a variable with states."
        )
    case = situation.case(name)
    number = case.model.number(name)
    scope = case.model.directed("").parents[number]
    if case.numbers and number in case.model.linear:
        scope = case.numbers.components(number).scope
    parents = [case.model.variables[variable] for variable in scope]
    rows = narrow_bins(case, number, math.prod([parent.size for parent in parents]))
    return Table(range(rows.shape[1]), rows, [parent.name for parent in parents])


def _is_observed(situation: Situation, name: str) -> bool:
    return name in situation.findings and not isinstance(situation.findings[name], SoftFinding)


def _consequences(model: CompiledModel, decision: int) -> set[int]:
    return set(with_ancestors(children_of(model.directed("").parents), [decision]))
