"""A model on show, and its answer to the case in an address."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from posteriori.decisions.strategy import Strategy, solve
from posteriori.display.lettering import one_line
from posteriori.errors import DataError, TooLarge
from posteriori.inference.marginals import Marginals
from posteriori.model.findings import Findings
from posteriori.network import Network
from posteriori.queries.beliefs import Beliefs
from posteriori.queries.drawing import drawing_of, prior_of
from posteriori.queries.reasoner import Reasoner
from posteriori.view.address import Address, matching, parse, parse_row
from posteriori.view.rows import row_argument

Json = dict[str, Any]


class Answer(NamedTuple):
    asked: Address
    targets: list[str]  # with the patterns spelt out
    beliefs: Beliefs  # of a diagram, under its best strategy from here on
    strategy: Strategy | None
    prior: Marginals | None


class Scene:
    """Nothing here depends on an earlier request, so any tab may ask."""

    def __init__(self, model: Reasoner, title: str, work_limit: float) -> None:
        self.model, self.title, self.work_limit = model, title, work_limit
        self.drawing = drawing_of(model._model)
        self.titles = {card.name: one_line(card.title) for card in self.drawing.cards}
        self.is_diagram = bool(model._model.decisions)
        self.prior = _prior(self, model)

    def read(self, address: str) -> Answer:
        return _read(self, address)

    def edited(self, address: str) -> Reasoner:
        """The model with the rows that the address changes."""
        return _edited(self, parse(address, self.model.variables).rows)

    def solved(self, model: Reasoner, findings: Findings) -> tuple[Beliefs, Strategy | None]:
        if not self.is_diagram:
            return model.given(findings, work_limit=self.work_limit), None
        strategy = solve(model._model, findings, work_limit=self.work_limit)
        return strategy.beliefs, strategy


@lru_cache(1)  # the page asks several questions about each case
def _read(scene: Scene, address: str) -> Answer:
    asked = parse(address, scene.model.variables)
    model = _edited(scene, asked.rows)
    targets = {name: None for own in asked.targets for name in matching(own, model.variables)}
    prior = _prior(scene, model) if asked.rows else scene.prior
    return Answer(asked, list(targets), *scene.solved(model, asked.findings), prior)


@lru_cache(4)
def _edited(scene: Scene, rows: tuple[str, ...]) -> Reasoner:
    model = scene.model
    for name, given, row in (parse_row(text, model.variables) for text in rows):
        if not isinstance(model, Network):
            raise DataError("A model without arcs has no rows to change.")
        model = model.with_row(name, given, row_argument(model.nodes[name], row))
    return model


@lru_cache(4)
def _prior(scene: Scene, model: Reasoner) -> Marginals | None:
    with suppress(TooLarge, DataError):  # some diagrams can be solved only with findings
        return prior_of(scene.solved(model, {})[0])
    return None
