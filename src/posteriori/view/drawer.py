"""The drawer that shows one variable. Its name follows the address, quoted, after a "#"."""

import itertools
from urllib.parse import unquote

from posteriori.display.lettering import amount, one_line, percent
from posteriori.errors import Error
from posteriori.inference.marginals import NumericBelief
from posteriori.printing.html import paragraph, table
from posteriori.printing.text import probability
from posteriori.queries.drawing import arc_chances
from posteriori.queries.intervals import all_intervals
from posteriori.view import wording
from posteriori.view.rows import columns_of, rows_of
from posteriori.view.scene import Json, Scene

_MOST_CELLS = 10_000
_LEAST_CHANCE = 0.01  # of an arc that is listed


def variable(scene: Scene, question: str) -> Json:
    """Its table needs no answer to the case, since changing the table may be the way to one."""
    name, address = _read(question)
    model = scene.edited(address)
    number = model._model.number(name)
    try:
        shown: Json = {"belief": _belief(scene, name, address, with_intervals=False)}
    except Error:
        shown = {}
    if not model._model.network:
        return shown
    node = model._model.nodes[number]
    shown |= {"description": node.description, "arcs": _arcs(scene, name)}
    if number in model._model.decisions:
        return shown | {"table": _policy(scene, name, address) if "belief" in shown else ""}
    most = 1 + _MOST_CELLS // max(len(node.states), 1)
    rows = itertools.islice(rows_of(node, model.variables), most)
    return shown | {
        "table": node.table_html([scene.titles[parent] for parent in node.parents], _MOST_CELLS),
        "columns": list(map(one_line, columns_of(node))),
        "rows": [[wording.row_name(scene, name, given), given, row] for given, row in rows],
    }


def belief_with_intervals(scene: Scene, question: str) -> Json:
    return {"belief": _belief(scene, *_read(question), with_intervals=True)}


def _read(question: str) -> tuple[str, str]:
    address, _, name = question.rpartition("#")
    return unquote(name), address


def _belief(scene: Scene, name: str, address: str, with_intervals: bool) -> str:
    answer = scene.read(address)
    beliefs = answer.beliefs
    if not scene.model.variables[name]:
        predicted = (beliefs.without(name) if name in beliefs.findings else beliefs)[name]
        assert isinstance(predicted, NumericBelief)
        lines = [["median", "2.5%", "97.5%"], list(map(amount, predicted.summary().values()))]
        others = "other " * (name in beliefs.findings)
        return table(lines, ">>>", caption=f"Given the {others}findings")
    columns = {"state": list(map(one_line, beliefs[name]))}
    columns["probability"] = list(map(probability, beliefs[name].array.tolist()))
    if answer.prior:
        columns["prior"] = list(map(probability, answer.prior[name].array.tolist()))
    if with_intervals and (found := all_intervals(beliefs, names=[name])):
        columns["95% interval"] = [" to ".join(map(probability, own)) for own in found[name]]
    cells = itertools.islice(zip(*columns.values(), strict=True), _MOST_CELLS)
    return table([list(columns), *cells], "<>>>", caption="Given the findings")


def _policy(scene: Scene, name: str, address: str) -> str:
    strategy = scene.read(address).strategy
    if strategy and name in strategy.decisions:
        return strategy.policy(name)._repr_html_()
    return paragraph("This decision is taken. Retract it to see its policy.")


def _arcs(scene: Scene, name: str) -> str:
    """Those at this variable that the data allow, drawn or not."""
    nodes = scene.model._model.directed("").nodes
    lines = [
        [f"{scene.titles[a]} → {scene.titles[b]}", percent(p), "drawn" * (a in nodes[b].parents)]
        for (a, b), p in arc_chances(scene.model._model).items()
        if name in (a, b) and (p >= _LEAST_CHANCE or a in nodes[b].parents)
    ]
    heading = ["arc", "probability", ""]
    return table([heading, *lines], "<><", caption="Learnt arcs") if lines else ""
