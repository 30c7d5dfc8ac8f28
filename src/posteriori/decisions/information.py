"""What it is worth to know a variable before a decision."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from posteriori.compilation.compiled import CompiledModel, Names
from posteriori.decisions.diagram import diagram_of
from posteriori.decisions.rollback import TIE, optimum
from posteriori.decisions.situation import Situation
from posteriori.display.lettering import amount
from posteriori.errors import DataError
from posteriori.model.decision import Decision
from posteriori.model.findings import SoftFinding
from posteriori.model.graph import children_of, with_ancestors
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

    _NOUN, _HEADING, _ALIGN = "tests", ("variable", "value", "cost", "net"), "<>>>"

    def caption(self) -> str:
        return f"What knowing each would be worth before {self.before}"

    def _cells(self, row: ObservationValue) -> Sequence[object]:
        return row.name, *map(amount, row[1:])

    def _summary(self) -> dict[str, Any]:
        return {"before": self.before}


def values_of(situation: Situation, numbers: Sequence[int], decision: int) -> list[float]:
    model, later = situation.model, _consequences(situation.model, decision)
    nodes, before = model.directed("").nodes, model.variables[decision].name

    def value(number: int) -> float:
        variable = model.variables[number]
        if number in later:
            raise DataError(
                f"{variable.name!r} comes of the decision {before!r}, so it cannot be known before "
                "it. Name a later decision."
            )
        if variable.name in nodes[before].parents:
            return 0.0
        informed = CompiledModel.of({**nodes, before: nodes[before].with_parent(variable)})
        then = float(optimum(diagram_of(situation._replace(model=informed))))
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
        settled.update(
            model.number(n) for n, f in situation.findings.items() if not isinstance(f, SoftFinding)
        )
        chances = (
            n
            for n, node in enumerate(model.nodes)
            if node.states and not isinstance(node, Decision)
        )
        numbers = [number for number in chances if number not in settled]
    rows = []
    for number, value in zip(numbers, values_of(situation, numbers, decision), strict=True):
        cost = float(prices.get(name := model.variables[number].name, 0))
        rows.append(ObservationValue(name, value, cost, value - cost))
    rows.sort(key=lambda row: -float(f"{row.net:.10e}"))  # ties keep their order
    return ObservationValues(tuple(rows), model.variables[decision].name)


def _consequences(model: CompiledModel, decision: int) -> set[int]:
    return set(with_ancestors(children_of(model.directed("").parents), [decision]))
