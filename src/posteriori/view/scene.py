"""What the page draws: the network once, and its readings after each change of the findings."""

from contextlib import suppress
from typing import Any

from posteriori.compilation.outliers import remarks
from posteriori.decisions.strategy import Strategy, solve
from posteriori.display.cards import Reading, key
from posteriori.display.lettering import amount
from posteriori.errors import DataError, TooLarge
from posteriori.model.findings import Finding, Findings, Likelihood, OneOf
from posteriori.printing.text import printable
from posteriori.queries.beliefs import Beliefs
from posteriori.queries.drawing import drawing_of, prior_of, readings
from posteriori.queries.intervals import all_intervals
from posteriori.queries.ranking import from_log
from posteriori.queries.reasoner import Reasoner
from posteriori.view.address import Address, parse, readable, render, spellings

Json = dict[str, Any]

_MOST_FAULTS = 10


class Scene:
    """A model on show. Nothing here depends on an earlier request, so any tab may ask."""

    def __init__(self, model: Reasoner, title: str, work_limit: float) -> None:
        self.model, self.title, self.work_limit = model, title, work_limit
        self.drawing = drawing_of(model._model)
        self.titles = {card.name: card.title for card in self.drawing.cards}
        self.is_diagram = bool(model._model.decisions)
        self.prior = None
        with suppress(TooLarge, DataError):  # some diagrams can be solved only with findings
            self.prior = prior_of(self._answer({})[0])

    def read(self, address: str) -> tuple[Address, Beliefs]:
        asked = parse(address, self.model.variables)
        return asked, self._answer(asked.findings)[0]

    def strategy(self, findings: Findings) -> Strategy:
        return solve(self.model._model, findings, work_limit=self.work_limit)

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
        asked = parse(address, self.model.variables)
        beliefs, strategy = self._answer(asked.findings)
        return self._painted(readings(beliefs, self.prior, None)) | {
            "address": render(asked, self.model.variables),
            "status": _advice(strategy) if strategy else _status(beliefs),
            "warning": " ".join(remarks(self.model._model, asked.findings)),
            "findings": [
                [name, printable(stated(finding))] for name, finding in asked.findings.items()
            ],
        }

    def readable(self, address: str) -> Json:
        kept, faults = readable(address, self.model.variables)
        said = " ".join(["Some of the address is left out.", *faults[:_MOST_FAULTS]])
        return {"address": kept, "faults": said if faults else ""}

    def intervals(self, address: str) -> Json:
        _, beliefs = self.read(address)
        return self._painted(readings(beliefs, self.prior, all_intervals(beliefs)))

    def export(self, address: str) -> Json:
        beliefs, strategy = self._answer(parse(address, self.model.variables).findings)
        return {"svg": (strategy or beliefs).to_svg()}

    def _answer(self, findings: Findings) -> tuple[Beliefs, Strategy | None]:
        """The beliefs of a diagram are those under its best strategy from here on."""
        if not self.is_diagram:
            return self.model.given(findings, work_limit=self.work_limit), None
        strategy = self.strategy(findings)
        return strategy.beliefs, strategy

    def _painted(self, shown: list[Reading]) -> Json:
        pairs = zip(self.drawing.cards, shown, strict=True)
        return {"readings": [card.reading_svg(each) for card, each in pairs], "key": key(shown)}


def _advice(strategy: Strategy) -> str:
    """The expected utility, and what to do next."""
    text = f"Expected utility {amount(strategy.expected_utility)}"
    text += "" if strategy.is_optimal else " (a local optimum)"
    for name in strategy.decisions[:1]:
        if seen := strategy.policy(name).parents:
            text += f". {name} depends on {', '.join(seen)}"
        else:
            text += f". Best {name}: {' or '.join(map(str, strategy.policy(name).rule().best))}"
    return printable(text)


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
