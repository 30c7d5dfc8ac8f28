"""What the page draws: the network once, and its readings after each change of the findings."""

from typing import Any

from posteriori.display.cards import Reading, key
from posteriori.model.findings import Finding, Likelihood, OneOf
from posteriori.printing.text import printable
from posteriori.queries.beliefs import Beliefs
from posteriori.queries.drawing import drawing_of, prior_of, readings
from posteriori.queries.intervals import all_intervals
from posteriori.queries.ranking import from_log
from posteriori.queries.reasoner import Reasoner
from posteriori.view.address import Address, parse, render, spellings

Json = dict[str, Any]


class Scene:
    """A model on show. Nothing here depends on an earlier request, so any tab may ask."""

    def __init__(self, model: Reasoner, title: str, work_limit: float) -> None:
        self.model, self.title, self.work_limit = model, title, work_limit
        self.drawing = drawing_of(model._model)
        self.titles = {card.name: card.title for card in self.drawing.cards}
        self.prior = prior_of(model.given(work_limit=work_limit))

    def read(self, address: str) -> tuple[Address, Beliefs]:
        asked = parse(address, self.model.variables)
        return asked, self.model.given(asked.findings, work_limit=self.work_limit)

    def outline(self) -> Json:
        """All that never changes."""
        drawing = self.drawing
        variables = [
            {
                "name": card.name,
                "title": printable(card.title),
                "fullName": printable(card.full_name),
                "states": spellings(self.model.variables[card.name]),
                "box": [*corner, card.width, card.height],
            }
            for card, corner in zip(drawing.cards, drawing.layout.corners, strict=True)
        ]
        return {
            "title": self.title,
            "svg": drawing.body([None] * len(variables)),
            "size": drawing.layout.size,
            "variables": variables,
            "arcs": drawing.arcs,
            "directed": self.model._model.network is not None,
            "uncertain": self.model._model.is_uncertain,
        }

    def beliefs(self, address: str) -> Json:
        """The readings without their intervals, which take longer."""
        asked, beliefs = self.read(address)
        return self._painted(readings(beliefs, self.prior, None)) | {
            "address": render(asked, self.model.variables),
            "status": _status(beliefs),
            "findings": [
                [name, printable(stated(finding))] for name, finding in asked.findings.items()
            ],
        }

    def intervals(self, address: str) -> Json:
        _, beliefs = self.read(address)
        return self._painted(readings(beliefs, self.prior, all_intervals(beliefs)))

    def export(self, address: str) -> Json:
        return {"svg": self.read(address)[1].to_svg()}

    def _painted(self, shown: list[Reading]) -> Json:
        pairs = zip(self.drawing.cards, shown, strict=True)
        return {"readings": [card.reading_svg(each) for card, each in pairs], "key": key(shown)}


def _status(beliefs: Beliefs) -> str:
    findings = beliefs.findings.values()
    if not findings:
        return ""
    if beliefs.model.network and not any(isinstance(f, Likelihood | float) for f in findings):
        return f"P(findings) = {from_log(min(beliefs.log_evidence, 0))}"
    return f"log evidence = {beliefs.log_evidence:.6g}"  # a density or a weight


def stated(finding: Finding) -> str:
    """A finding, as it reads after its variable's name and an equals sign."""
    if isinstance(finding, OneOf):
        return " or ".join(map(str, finding.labels))
    if isinstance(finding, Likelihood):
        return ", ".join(f"{label}: {weight:g}" for label, weight in finding.pairs)
    return f"{finding:.15g}" if isinstance(finding, float) else str(finding)
