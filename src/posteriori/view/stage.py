"""What the page draws: the network once, and its readings after each change of the case."""

from typing import Any

from posteriori.compilation.outliers import remarks
from posteriori.display.cards import MOST_STATES, Reading
from posteriori.display.lettering import one_line
from posteriori.formats import native
from posteriori.queries.drawing import readings
from posteriori.queries.intervals import all_intervals
from posteriori.variables import StatesOfNumber
from posteriori.view import address, panel, wording
from posteriori.view.scene import Json, Scene
from posteriori.view.timeline import Unrolled

_MOST_FAULTS = 10


def outline(scene: Scene) -> Json:
    """All that never changes."""
    drawing = scene.drawing
    variables = [
        {
            "name": card.name,
            "title": scene.titles[card.name],
            "fullName": one_line(card.full_name),
            "kind": card.kind,
            "states": address.spellings(scene.model.variables[card.name]),
            "isBinned": isinstance(card.states, StatesOfNumber),
            "isCut": len(card.states) > MOST_STATES,
            "box": [*corner, card.width, card.height],
        }
        for card, corner in zip(drawing.cards, drawing.layout.corners, strict=True)
    ]
    return {
        "title": scene.title,
        "svg": drawing.body([None] * len(variables)),
        "size": drawing.layout.size,
        "variables": variables,
        "arcs": drawing.arcs,
        "timeline": list(scene.model.lines()) if isinstance(scene.model, Unrolled) else [],
        "directed": scene.model._model.network is not None,
        "uncertain": scene.model._model.is_uncertain,
    }


def beliefs(scene: Scene, text: str) -> Json:
    """The readings without their intervals, which take longer."""
    answer, variables = scene.read(text), scene.model.variables
    asked, rows = answer.asked, [address.parse_row(row, variables) for row in answer.asked.rows]
    shown = readings(answer.beliefs, answer.prior, None)
    return _painted(scene, shown) | {
        "address": address.render(asked, variables),
        "status": wording.status(scene, answer),
        "warning": " ".join(remarks(scene.model._model, asked.findings)),
        "findings": [[name, wording.finding(scene, name, f)] for name, f in asked.findings.items()],
        "rows": [[row.name, wording.changed_row(scene, row)] for row in rows],
        "targets": [[own, address.matching(own, variables)] for own in asked.targets],
        "timeline": scene.model.cells(shown) if isinstance(scene.model, Unrolled) else [],
        "sections": panel.sections(answer),
    }


def intervals(scene: Scene, text: str) -> Json:
    answer = scene.read(text)
    return _painted(scene, readings(answer.beliefs, answer.prior, all_intervals(answer.beliefs)))


def readable(scene: Scene, text: str) -> Json:
    kept, faults = address.readable(text, scene.edited)
    said = " ".join(["Some of the address is left out.", *faults[:_MOST_FAULTS]])
    return {"address": kept, "faults": said if faults else ""}


def svg_file(scene: Scene, text: str) -> Json:
    answer = scene.read(text)
    return {"text": (answer.strategy or answer.beliefs).to_svg()}


def model_file(scene: Scene, text: str) -> Json:
    """For the browser to save. The server writes no file."""
    model: Any = scene.edited(text)
    return {"text": "".join(native.render(model.dynamic if isinstance(model, Unrolled) else model))}


def _painted(scene: Scene, shown: list[Reading]) -> Json:
    pairs = zip(scene.drawing.cards, shown, strict=True)
    marks = [card.reading_svg(each) for card, each in pairs]
    return {"readings": marks, "key": scene.drawing.key(shown)}
