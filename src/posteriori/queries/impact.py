"""How far each finding moved one belief: what would be believed with that finding retracted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from posteriori.engine.dense.retractions import retractions
from posteriori.inference.case import Case
from posteriori.inference.marginals import Belief
from posteriori.model.findings import Finding, plain
from posteriori.printing.text import printable, probability
from posteriori.queries.ranking import Ranking
from posteriori.variables import Label


@dataclass(frozen=True)
class FindingImpact:
    name: str
    finding: Finding
    without: Belief  # the belief given every other finding
    distance: float  # total variation: the most that the chance of any set of states moved
    label: Label  # the state that moved most
    change: float  # in its probability, when the finding joins the others

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "finding": plain(self.finding), "without": dict(self.without)}

    def __repr__(self) -> str:
        moved = f"P({self.without.name}={self.label}) by {self.change:+.4f}"
        return printable(f"{self.name}={self.finding} moved {moved}")


@dataclass(frozen=True, repr=False)
class Impact(Ranking[FindingImpact]):
    """The finding that moved `belief` farthest is first."""

    belief: Belief

    _NOUN, _HEADING, _ALIGN = "findings", ("finding", "state", "without", "with", "change"), "<<>>>"
    _SPREAD = "without"

    def caption(self) -> str:
        return f"How far each finding moved {self.belief.name}"

    def _cells(self, row: FindingImpact) -> Sequence[object]:
        chances = probability(row.without[row.label]), probability(self.belief[row.label])
        return f"{row.name}={row.finding}", row.label, *chances, f"{row.change:+z.4f}"

    def _summary(self) -> dict[str, Any]:
        return {"name": self.belief.name, "belief": dict(self.belief)}


def impact(case: Case, name: str) -> Impact:
    model, target = case.model, case.model.discrete(name)
    belief, rows = case[name], []
    problem = None if model.linear else model.solver.product.given(case.evidence)
    at_once = problem and retractions(problem, target, case.limits)
    for retracted, finding in case.findings.items():
        if at_once is None:
            without = case.without(retracted)[name]
        else:
            without = Belief(model.variables[target], at_once[model.numbers[retracted]])
        changes = belief.array - without.array
        # Two states move equally far, so name the likelier one in every row.
        moved = int(belief.array.argmax() if len(belief) == 2 else abs(changes).argmax())
        distance = float(abs(changes).sum() / 2)
        label, change = list(belief)[moved], changes.item(moved)
        rows.append(FindingImpact(retracted, finding, without, distance, label, change))
    rows.sort(key=lambda row: -round(row.distance, 11))
    return Impact(tuple(rows), belief)
