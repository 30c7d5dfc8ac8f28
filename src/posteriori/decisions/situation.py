"""Where the one who decides stands: a network, the findings so far, and the limits."""

from collections.abc import Iterable
from typing import NamedTuple

from posteriori.compilation.compiled import CompiledModel
from posteriori.engine.limits import Limits
from posteriori.inference.case import Case
from posteriori.model.findings import Findings, checked_findings


class Situation(NamedTuple):
    model: CompiledModel
    findings: Findings
    limits: Limits

    def given(self, findings: Findings) -> "Situation":
        return self._replace(findings={**self.findings, **checked_findings(findings)})

    def case(self, *names: str) -> Case:
        """The findings in the part of the network above them and these names."""
        return Case(self.model.above([*names, *self.findings]), self.findings, self.limits)

    def renumbered(self, part: Case, variables: Iterable[int]) -> list[int]:
        """From the numbers of such a part to those of the whole."""
        return [self.model.number(part.model.variables[variable].name) for variable in variables]
