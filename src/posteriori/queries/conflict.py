"""Whether the findings fit the model together (Jensen, Chamberlain, Nordahl and Jensen, 1990).

Findings with a common explanation make each other more likely. If they are less likely together
than they would be if independent, one may be wrong, or the case lies outside the model.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from posteriori.engine.dense.retractions import log_chances
from posteriori.inference.case import Case
from posteriori.model.findings import Finding, plain
from posteriori.queries.ranking import Ranking, from_log

_ROUNDING = 1e-9


@dataclass(frozen=True)
class FindingFit:
    name: str
    finding: Finding
    log_alone: float  # log P(this finding)
    log_given_others: float  # log P(this finding given the others)
    conflict: float  # the first less the second: positive if the others speak against it

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "finding": plain(self.finding)}


@dataclass(frozen=True, repr=False)
class Conflict(Ranking[FindingFit]):
    """The worst fit first. `measure` is log(product of P(each finding) / P(all findings))."""

    measure: float

    _NOUN, _HEADING, _ALIGN = "findings", ("finding", "alone", "given others", "conflict"), "<>>>"

    @property
    def in_conflict(self) -> bool:
        """Whether the findings are less likely together than if they were independent."""
        return self.measure > 0

    @property
    def worst(self) -> FindingFit | None:
        """None if there are no findings."""
        return self[0] if self else None

    def caption(self) -> str:
        verdict = "conflict" if self.in_conflict else "fit together"
        return f"The findings {verdict}: the measure of conflict is {self.measure:.4g}"

    def _cells(self, row: FindingFit) -> Sequence[object]:
        chances = from_log(row.log_alone), from_log(row.log_given_others)
        return f"{row.name}={row.finding}", *chances, f"{row.conflict:+z.4f}"

    def _summary(self) -> dict[str, Any]:
        return {"measure": self.measure, "in_conflict": self.in_conflict}


def conflict(case: Case) -> Conflict:
    model, log_all, prior = case.model, case.log_evidence, case.without(*case.findings)
    log_total = prior.log_evidence  # not zero for a factor graph
    at_once = (
        None if model.linear else log_chances(model.solver.product, case.evidence, case.limits)
    )
    rows = []
    for name, finding in case.findings.items():
        if at_once is None:
            alone = prior.given({name: finding}).log_evidence - log_total
            given_others = log_all - case.without(name).log_evidence
        else:
            alone, given_others = at_once[model.numbers[name]].tolist()
        rows.append(FindingFit(name, finding, alone, given_others, _cleaned(alone - given_others)))
    # Two findings always tie, and then the rarer is the likelier to be wrong.
    rows.sort(key=lambda row: (-round(row.conflict, 9), row.log_given_others))
    measure = math.fsum(row.log_alone for row in rows) - (log_all - log_total)
    return Conflict(tuple(rows), _cleaned(measure))


def _cleaned(log_ratio: float) -> float:
    return log_ratio if abs(log_ratio) > _ROUNDING else 0.0
